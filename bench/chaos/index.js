// Kills and stalls Steptrail's processes while runs execute, then holds the runs against a ledger. docs/internals/performance.md has more.
import { createHash } from 'node:crypto';
import { setTimeout as delay } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import { time } from '../measure.js';
import { makeProject, until } from '../support/lab.js';
import { KINDS, projectFiles } from './flows.js';
import { judge, SLOTS } from './invariants.js';
import { startLedger } from './ledger.js';
import { startSystem } from './system.js';

const { seed, short } = parseArgs({
  options: { seed: { type: 'string', default: '1' }, short: { type: 'boolean' } },
}).values;
const rounds = short ? 1 : 5;
/** How long runs may take to close after the last fault. One that is still open then counts as lost. */
const DRAIN_MS = 240_000;
/** A killed worker's last attempt is given up after four times this. */
const QUICK_HEARTBEATS = { heartbeatTimeout: '3s' };
/** Long enough that the attempts of a stalled worker are given up, but for last ones. */
const STALL_MS = 4500;
const BOUND_MS = 20 * 60_000;

/** Numbers in [0, 1). Each use has a stream of its own, so that timing cannot change the plan. */
function stream(use) {
  let count = 0;
  return () => createHash('sha256').update(`${seed} ${use} ${count++}`).digest().readUInt32BE() / 2 ** 32;
}

const random = stream('plan');

function shuffled(list) {
  const ranked = list.map((item) => ({ item, rank: random() }));
  return ranked.sort((a, b) => a.rank - b.rank).map(({ item }) => item);
}

setTimeout(() => {
  console.error(`Not done within ${time(BOUND_MS)}.`);
  process.exit(1);
}, BOUND_MS);

const ledger = await startLedger(stream('ledger'));
const system = await startSystem(makeProject(projectFiles(ledger.url, QUICK_HEARTBEATS)), STALL_MS);
let deadline = Infinity;

/** The calls to the ledger that a run's tree shows, a child's among them. */
async function attemptsOf(executionId) {
  const { steps } = await system.call('workflow_execution_get_steps', { executionId });
  return steps
    .flatMap(({ substeps }) => substeps)
    .filter(({ processData }) => processData?.body?.step !== undefined)
    .map(({ processData, status, stepOutput }) => ({
      step: processData.body.step,
      status,
      serial: stepOutput?.body?.serial,
    }));
}

/** Starts a run and sees it to its end, as an agent would. */
async function drive(id, kind, n) {
  const start = { workflowIdentifier: kind, input: { run: id, n }, idempotencyKey: id };
  const { execution_id: executionId } = await system.call('workflow_execute', start);
  try {
    for (;;) {
      const { done, status, result, error, diagnosis } = await system.call('workflow_run_wait', { executionId });
      if (done || Date.now() > deadline)
        return { id, kind, n, status, result: result ?? error?.message, attempts: await attemptsOf(executionId) };
      if (diagnosis.code !== 'WAITING_FOR_INPUT') continue;
      // A decision whose answer was lost to a kill is refused when it is sent again. The next wait tells.
      await system.call('workflow_approve', { executionId, path: 'gate', approved: true }).catch(() => delay(200));
    }
  } catch ({ message }) {
    return { id, kind, n, status: `unreadable (${message})`, attempts: [] };
  }
}

const driven = [];
let interrupted = 0;
const kinds = Object.keys(KINDS);
const plan = Array.from({ length: rounds }, () => shuffled(Object.keys(system.faults))).flat();
console.log(`Seed ${seed}: ${plan.length * (kinds.length + SLOTS + 1)} runs, ${plan.length} faults.`);

for (const name of plan) {
  const fault = system.faults[name];
  const held = ledger.hold();
  // Each batch has every kind, and more runs that need a slot than there are slots.
  const batch = [...kinds, ...Array(SLOTS + 1).fill('slotted')];
  for (const kind of shuffled(batch)) driven.push(drive(`${kind}-${driven.length}`, kind, Math.floor(random() * 1000)));
  // The adapter dies while it starts runs. The others are struck with calls in flight.
  const holdsA = (kind) => held.calls.some((call) => call[kind]);
  if (fault.isDuringStarts) await delay(random() * 150);
  else await until('a local call, and one that may not be repeated', () => holdsA('local') && holdsA('once'));
  await fault.strike();
  console.log(`${name}, with ${held.calls.length} calls in flight.`);
  interrupted += held.calls.length;
  held.release();
  await fault.revive?.();
  await delay(random() * 1000);
}

deadline = Date.now() + DRAIN_MS;
const runs = (await Promise.all(driven)).map((run) => ({
  ...run,
  expected: KINDS[run.kind].expected(run.n, run),
  calls: ledger.calls.filter((call) => call.run === run.id),
}));

const answered = ledger.calls.filter(({ isRefused }) => !isRefused);
const repeatsAmong = (calls) => calls.length - new Set(calls.map(({ run, step }) => `${run} ${step}`)).size;
const repeats = repeatsAmong(answered.filter(({ local }) => !local));
const localRepeats = repeatsAmong(answered.filter(({ local }) => local));
console.log(
  `\n${runs.length} runs made ${ledger.calls.length} calls in ${time(performance.now())}. ` +
    `${interrupted} were in flight at a fault, and ${repeats} repeated a call whose answer was lost. ` +
    `${localRepeats} more repeated a local step.\n`,
);
const verdicts = judge(runs);
for (const { name, breaches } of verdicts)
  console.log([`${breaches.length === 0 ? 'held  ' : 'BROKEN'} ${name}`, ...breaches.slice(0, 10)].join('\n         '));
const showsRepeats = repeats > 0 && localRepeats > 0;
if (!showsRepeats) console.error('The kills did not cut off calls of both kinds, so this run shows too little.');
process.exit(showsRepeats && verdicts.every(({ breaches }) => breaches.length === 0) ? 0 : 1);
