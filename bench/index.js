// Measures Steptrail beside its baselines, and prints a Markdown table. docs/internals/performance.md gives the method.
import { cpus, loadavg, totalmem } from 'node:os';
import { parseArgs } from 'node:util';
import { printHeadings, printRow, time } from './measure.js';
import { runPage, script } from './rows/console.js';
import { dbos, dbosBurst, dbosShort } from './rows/dbos.js';
import { GROWTH } from './rows/growth.js';
import { health } from './rows/health.js';
import { jobs } from './rows/jobs.js';
import { mapping } from './rows/mapping.js';
import { PAYLOADS } from './rows/payloads.js';
import { again, bytes, cold, page, status, tail, tailFailed } from './rows/reading.js';
import { burst, foreach, large, local, sequence, settings, short, shortLocal, shortWorker } from './rows/running.js';
import { crowd, slot } from './rows/slots.js';
import { diagnose, diagnoseBesideNode, launch, restart } from './rows/starting.js';
import { stats } from './rows/stats.js';
import { waiters, wake } from './rows/waiting.js';
import { watch, watchMemory } from './rows/watch.js';
import { sweep, SWEEP_CASES } from './sweep/index.js';

const ROWS = {
  sequence,
  settings,
  foreach,
  local,
  short,
  'short-local': shortLocal,
  'short-worker': shortWorker,
  burst,
  slot,
  status,
  page,
  tail,
  'tail-failed': tailFailed,
  cold,
  again,
  wake,
  waiters,
  bytes,
  launch,
  restart,
  diagnose,
  'diagnose-node': diagnoseBesideNode,
  mapping,
  script,
  large,
  crowd,
  health,
  stats,
  watch,
  'watch-memory': watchMemory,
  console: runPage,
  dbos,
  'dbos-short': dbosShort,
  'dbos-burst': dbosBurst,
  ...GROWTH,
  ...PAYLOADS,
  jobs,
};

const options = { quick: { type: 'boolean' }, case: { type: 'string', multiple: true } };
const { values, positionals } = parseArgs({ options, allowPositionals: true });
const unknownCase = values.case?.find((name) => !Object.hasOwn(SWEEP_CASES, name));
if (unknownCase !== undefined) {
  console.error(`The sweep has no case "${unknownCase}". Its cases are: ${Object.keys(SWEEP_CASES).join(', ')}.`);
  process.exit(2);
}
const unknown = positionals.find((name) => name !== 'sweep' && !Object.hasOwn(ROWS, name));
if (unknown !== undefined) {
  console.error(`There is no row "${unknown}". The rows are: ${Object.keys(ROWS).join(', ')}, and sweep.`);
  process.exit(2);
}
const names = positionals.length > 0 ? positionals : Object.keys(ROWS).filter((name) => !ROWS[name].isOptIn);
const rounds = (full) => (values.quick ? Math.ceil(full / 5) : full);
const verdictOf = (isMet) => (isMet === undefined ? 'too close to tell' : isMet ? 'met' : '**missed**');

console.log(
  `${cpus().length} × ${cpus()[0]?.model}, ${Math.round(totalmem() / 2 ** 30)} GiB, ${process.platform}, ` +
    `Node ${process.versions.node}. Load average at the start: ${loadavg()[0].toFixed(2)}.\n`,
);
const rows = names.filter((name) => name !== 'sweep');
if (rows.length > 0) printHeadings('Row', 'Work', 'Baseline', 'Steptrail', "Baseline's", 'Result', 'Target', 'Met');
for (const name of rows) {
  const { work, against, measure } = ROWS[name];
  const { ours, baseline, result, target, isMet } = await measure(rounds);
  printRow(`\`${name}\``, work, against, ours, baseline, result, target, target && verdictOf(isMet));
}
if (names.includes('sweep')) {
  if (rows.length > 0) console.log();
  await sweep(rounds, values.case);
}
console.log(`\nThe run took ${time(performance.now())}${values.quick ? ', with --quick' : ''}.`);
process.exit(0);
