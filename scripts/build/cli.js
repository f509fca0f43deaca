// Bundles the commands into dist/bundle/, after tsc. Node takes longer to find and read a thousand modules than to run them.
import { chmodSync, readFileSync } from 'node:fs';
import { bundle } from './bundle.js';

const { dependencies } = JSON.parse(readFileSync('package.json', 'utf8'));

/** What `mcp` and the short commands load. The other libraries stay in node_modules, where users can update them. */
const BUNDLED = [
  '@exodus/bytes',
  '@grpc/grpc-js',
  '@marcbachmann/cel-js',
  '@modelcontextprotocol/sdk',
  '@noble/hashes',
  '@temporalio/client',
  '@temporalio/common',
  '@temporalio/envconfig',
  '@temporalio/proto',
  '@temporalio/workflow',
  'ajv',
  'ajv-formats',
  'commander',
  'lru-cache',
  'p-map',
  'p-retry',
  'p-throttle',
  're2js',
  'temporal-polyfill',
  'yaml',
  'zod',
];

await bundle({
  entryPoints: ['dist/cli/run.js'],
  outdir: 'dist/bundle',
  platform: 'node',
  format: 'esm',
  // Each `import()` stays a file of its own, so a command reads only the code that it runs.
  splitting: true,
  external: Object.keys(dependencies).filter((name) => !BUNDLED.includes(name)),
  // Names are kept, for stack traces.
  minifyWhitespace: true,
  // The bundled CommonJS libraries call `require` for Node's own modules.
  banner: { js: "import{createRequire as makeRequire}from'node:module';const require=makeRequire(import.meta.url);" },
});

// tsc writes a new file without this mode, and a link to it from `npm link` would stop working.
chmodSync('dist/cli/main.js', 0o755);
