import { mkdtempSync, readdirSync, readFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { fileURLToPath } from 'node:url';
import { ROOT, steptrail, type Env } from './processes.js';

/** Runs a command to its end. Gives its output, and each file of code that it loaded, from the package's root. */
export async function filesLoadedBy(args: string[], env: Env, input = '') {
  const reports = mkdtempSync(join(process.env.TEST_SCRATCH!, 'coverage-'));
  const running = steptrail(args, { env: { ...env, NODE_V8_COVERAGE: reports } });
  running.child.stdin.end(input);
  if ((await running.exited) !== 0) throw new Error(running.output);
  const files = readdirSync(reports)
    .flatMap((name) => JSON.parse(readFileSync(join(reports, name), 'utf8')).result as { url: string }[])
    .filter(({ url }) => url.startsWith('file:'))
    .map(({ url }) => relative(ROOT, fileURLToPath(url)));
  return { stdout: running.stdout, files };
}
