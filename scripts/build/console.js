// Bundles the console into dist/console/, after tsc: it imports the built client.
import { readFileSync } from 'node:fs';
import { bundle } from './bundle.js';

const { version } = JSON.parse(readFileSync('package.json', 'utf8'));

await bundle({
  entryPoints: {
    console: 'console/entries/console.tsx',
    file: 'console/entries/file.tsx',
    app: 'console/entries/app.tsx',
    style: 'console/styles/index.css',
  },
  outdir: 'dist/console',
  minify: true,
  define: { STEPTRAIL_VERSION: JSON.stringify(version) },
});
