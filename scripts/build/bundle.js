import { readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { build } from 'esbuild';

/** zod's messages in other languages are a third of it, and nothing uses them. It imports English by itself. */
const withoutZodLocales = {
  name: 'without-zod-locales',
  setup: (bundler) => bundler.onLoad({ filter: /zod.v4.locales.index\.js$/ }, () => ({ contents: 'export {};' })),
};

function licenceOf(folder) {
  const { name, license } = JSON.parse(readFileSync(`${folder}/package.json`, 'utf8'));
  const file = readdirSync(folder).find((entry) => /^licen[cs]e/i.test(entry));
  return `${name}\n\n${file ? readFileSync(`${folder}/${file}`, 'utf8') : license}`;
}

/** Fills `outdir` afresh with esbuild, and with the licences of the packages whose code the bundle holds. */
export async function bundle({ plugins = [], ...options }) {
  rmSync(options.outdir, { recursive: true, force: true });
  const { metafile } = await build({
    bundle: true,
    metafile: true,
    target: 'es2023',
    logLevel: 'warning',
    plugins: [withoutZodLocales, ...plugins],
    ...options,
  });
  const folders = Object.keys(metafile.inputs).flatMap(
    (path) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(path) ?? [],
  );
  writeFileSync(`${options.outdir}/LICENSES.txt`, [...new Set(folders)].sort().map(licenceOf).join('\n\n'));
}
