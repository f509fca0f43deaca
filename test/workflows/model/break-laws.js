/**
 * Shows that the model test can fail. It breaks one law at a time in a copy of the built code, and expects the test to
 * name that law. Arguments choose among the breaks by name.
 */
import { execFileSync, spawnSync } from 'node:child_process';
import { cpSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

const ROOT = fileURLToPath(new URL('../../../', import.meta.url));
const COPIED = [
  'dist',
  'test/support',
  ...['model-server', 'anthropic-stream', 'wire-formats'].map((name) => `test/activities/model/${name}.ts`),
  'test/workflows/model',
  'bench/support',
  'scripts/build',
  'package.json',
  'jest.config.js',
  'jest.slow.config.js',
];

/** Each makes a function return at once. */
const BREAKS = [
  ['key-ignores-input', 'Law 1', 'core/digest.js', 'inputSuffix', "''"],
  ['key-outlives-undo', 'Law 1', 'workflows/interpreter/interpreted-run.js', 'nextGeneration', '0'],
  ['never-stale', 'Law 2', 'workflows/interpreter/reuse.js', 'isUnchanged', 'true'],
  ['always-stale', 'Law 2', 'workflows/interpreter/sent.js', 'digestNow', "'other'"],
  ['undo-only-after-checks', 'Law 3', 'workflows/interpreter/undo.js', 'markCallSucceeded', 'undefined'],
  ['silent-attempts', 'Law 3', 'mcp-adapter/trail/earlier-attempts.js', 'writesLeftBehind', '[]'],
  ['signals-not-carried', 'Law 4', 'mcp-adapter/trail/untaken-signals.js', 'untakenSignals', '[]'],
  ['signal-keys-ignored', 'Law 4', 'mcp-adapter/temporal/messages.js', 'requestIdOf', 'randomUUID()'],
  ['any-run', 'Law 5', 'mcp-adapter/operations/seen-run.js', 'assertRunWasSeen', 'undefined'],
  ['any-question', 'Law 5', 'core/question-id.js', 'questionIdOf', "'same'"],
  ['corrections-ignored', 'Law 5', 'core/tool-approval.js', 'argumentsOf', 'call.arguments'],
  ['token-not-renewed', 'The connection', 'activities/connections/shared-token.js', 'refused', 'false'],
  ['first-start-wins', 'The order', 'core/debounce-start.js', 'isOutOfOrder', 'true'],
  ['never-superseded', 'The order', 'mcp-adapter/trail/superseded.js', 'supersededBy', '[]'],
  ['silent-plan', 'The plan', 'mcp-adapter/trail/rework.js', 'plannedSteps', '[]'],
];

/** Gives the first report of a case that blames the law. */
function reportAfterBreaking(law, file, name, value) {
  const copy = mkdtempSync(join(tmpdir(), 'steptrail-broken-'));
  try {
    for (const path of COPIED) cpSync(join(ROOT, path), join(copy, path), { recursive: true });
    symlinkSync(join(ROOT, 'node_modules'), join(copy, 'node_modules'), 'junction');
    const path = join(copy, 'dist', file);
    const header = new RegExp(`(function |^ +)${name}\\(.*\\) \\{$`, 'm');
    const code = readFileSync(path, 'utf8');
    if (!header.test(code)) throw new Error(`${file} no longer has ${name}.`);
    writeFileSync(path, code.replace(header, `$& return ${value};`));
    execFileSync(process.execPath, ['scripts/build/cli.js'], { cwd: copy });
    const jest = ['--experimental-vm-modules', 'node_modules/jest/bin/jest.js', '--config', 'jest.slow.config.js'];
    const env = { MODEL_CASES: '300', ...process.env, MODEL_STOP_AT: law };
    const { stderr } = spawnSync(process.execPath, jest, { cwd: copy, env, encoding: 'utf8', maxBuffer: 1e9 });
    return new RegExp(`${law} is broken: .*\\s+Seed \\d+`).exec(stderr)?.[0].replace(/\s+/g, ' ');
  } finally {
    rmSync(copy, { recursive: true });
  }
}

const chosen = process.argv.slice(2);
for (const [title, ...how] of BREAKS.filter(([each]) => chosen.length === 0 || chosen.includes(each))) {
  const report = reportAfterBreaking(...how);
  console.log(`${title}: ${report ?? 'NOT NOTICED'}`);
  if (!report) process.exitCode = 1;
}
