/**
 * Finds the files that make up a project's TypeScript by scanning their text, since a file that does not load has
 * imports too. A path in a comment may add an extra file, which does no harm. A missed file would leave old code
 * running after an edit, and esbuild's metafile does miss some: it omits what a `require` from `createRequire` loads.
 */
import { readFileSync, realpathSync, statSync, type Stats } from 'node:fs';
import { dirname, relative, resolve } from 'node:path';
import { isRecord } from '../../core/json.js';
import { decodeText } from '../../platform/files.js';
import { sha256 } from '../../platform/hash.js';
import type { Project } from '../project.js';
import { sourceFiles } from './typescript.js';

/** Matches the import of a relative path, or of an alias such as `#lib/a`. */
const OWN_IMPORT = /\b(?:from|import|require)\s*\(?\s*['"`](\.\.?(?:\/[^'"`\n]*)?|#[^'"`\n]+)['"`]/g;
const EXTENSIONS = ['.ts', '.tsx', '.mts', '.cts', '.js', '.mjs', '.cjs', '.json'];

interface ReadFile {
  readonly stamp: string;
  readonly hash: string;
  /** Every path that one of its relative imports could mean, whether or not it exists. */
  readonly candidates: readonly string[];
  /** Its imports that begin with `#`. */
  readonly aliases: readonly string[];
}

const lastRead = new Map<string, ReadFile>();

/** TypeScript imports `a.ts` as `./a.js` or `./a`. */
function candidatesOf(path: string): string[] {
  if (/\.([cm]?[jt]s|json)$/.test(path)) return [path, path.replace(/js$/, 'ts')];
  return EXTENSIONS.flatMap((extension) => [path + extension, resolve(path, `index${extension}`)]);
}

/** `imports` in the project's package.json. Node's resolver reads that once, so two processes would disagree after an edit. */
function aliasTable(root: string): object {
  try {
    const manifest: unknown = JSON.parse(decodeText(readFileSync(resolve(root, 'package.json'))));
    return isRecord(manifest) && isRecord(manifest.imports) ? manifest.imports : {};
  } catch {
    // The loader will say why the alias does not resolve.
    return {};
  }
}

/** An alias has one target, or several under conditions. */
function targetsIn(entry: unknown): string[] {
  if (typeof entry === 'string') return [entry];
  return typeof entry === 'object' && entry !== null ? Object.values(entry).flatMap(targetsIn) : [];
}

function candidatesOfAlias(root: string, alias: string): string[] {
  return Object.entries(aliasTable(root)).flatMap(([pattern, entry]) => {
    const [prefix = '', suffix = ''] = pattern.split('*');
    const matches = pattern.includes('*') ? alias.startsWith(prefix) && alias.endsWith(suffix) : alias === pattern;
    if (!matches) return [];
    const starred = alias.slice(prefix.length, alias.length - suffix.length);
    return targetsIn(entry).flatMap((target) => candidatesOf(resolve(root, target.split('*').join(starred))));
  });
}

function read(path: string, { size, mtimeMs, ctimeMs }: Stats): ReadFile {
  const stamp = `${size} ${mtimeMs} ${ctimeMs}`;
  const known = lastRead.get(path);
  if (known?.stamp === stamp) return known;
  const bytes = readFileSync(path);
  const folder = dirname(realpathSync(path));
  const imports = [...bytes.toString().matchAll(OWN_IMPORT)].map(([, specifier = '']) => specifier);
  const aliases = imports.filter((specifier) => specifier.startsWith('#'));
  const relatives = imports.filter((specifier) => specifier.startsWith('.'));
  const candidates = relatives.flatMap((specifier) => candidatesOf(resolve(folder, specifier)));
  const file = { stamp, hash: sha256(bytes, 16), candidates, aliases };
  lastRead.set(path, file);
  return file;
}

function readIfThere(path: string): ReadFile | undefined {
  try {
    const stats = statSync(path, { throwIfNoEntry: false });
    return stats?.isFile() ? read(path, stats) : undefined;
  } catch {
    // The loader will say why it cannot be read.
    return undefined;
  }
}

/**
 * The hash of each TypeScript file in these folders and of each project file that they import, keyed by its path from
 * the project's folder.
 */
export function codeHashes(project: Project, folders: readonly ('flows' | 'actions')[]): Map<string, string> {
  const hashes = new Map<string, string>();
  const root = realpathSync(project.dir);
  const paths = new Set(
    folders.flatMap((folder) => sourceFiles(project, folder).map(({ file }) => resolve(root, file))),
  );
  // A file that lacked a package loads once that is installed.
  if (paths.size > 0) paths.add(resolve(root, 'package.json')).add(resolve(root, 'node_modules/.package-lock.json'));
  for (const path of paths) {
    const file = readIfThere(path);
    if (!file) continue;
    hashes.set(relative(root, path), file.hash);
    const aliased = file.aliases.flatMap((alias) => candidatesOfAlias(root, alias));
    for (const candidate of [...file.candidates, ...aliased]) paths.add(candidate);
  }
  return hashes;
}
