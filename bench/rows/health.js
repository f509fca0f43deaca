/** What it costs to find four old faults among many open runs of varied types. */
import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { FAN_OUT } from '../../dist/core/map-limited.js';
import { packageFile } from '../../dist/project/package.js';
import { baseline, dev } from '../fixtures.js';
import { atMost, figure, interleave, whole } from '../measure.js';
import { countingProxy } from '../support/grpc-proxy.js';
import { until } from '../support/lab.js';
import { connectStdio } from '../support/mcp.js';

const RUNS = 10_000;
const AT_ONCE = 50;
const MAX = { callsARun: 1.3, time: 1.2 };
const TYPES = ['sleeper', 'entity', 'shipment', 'cart', 'trial', 'reminder', 'review', 'renewal', 'account'];
/** How many steps a run has done: as a rule few, and now and then many. */
const STEPS = [0, 1, 0, 2, 1, 0, 3, 1, 2, 0, 5, 1, 12];

const STAY_OPEN = ['handOff', 'sync'];

/** Starts the faulty runs first, so that they are the oldest. Gives their ids. */
async function fill(runs) {
  const [{ mcp, client }, { taskQueue }] = await Promise.all([dev(), baseline()]);
  const startPlain = async (type, workflowId, options) =>
    (await client.workflow.start(type, { workflowId, taskQueue, workflowTaskTimeout: '1m', ...options })).workflowId;
  const faulty = [
    await startPlain('backsOff', 'backs-off'),
    await startPlain('sleeper', 'unserved', { taskQueue: 'nobody' }),
    await startPlain('syncs', 'fails-in-a-loop', { args: [{ steps: 8, isFaulty: true }] }),
    await mcp.start('stuck'),
  ];

  // The inputs differ in size, and the histories in length, since runs that look alike are cheaper to examine.
  function startHealthy(n) {
    const input = { steps: STEPS[n % STEPS.length], note: 'x'.repeat((n * 797) % 2000) };
    if (n % 10 === 0) return mcp.start('parked');
    if (n % 10 === 1) return startPlain('sleeper', `delayed-${n}`, { startDelay: '30 days' });
    if (n % 100 === 2) return startPlain('syncs', `syncs-${n}`, { args: [{ ...input, steps: input.steps + 1 }] });
    return startPlain(TYPES[n % TYPES.length], `run-${n}`, { args: [input] });
  }
  const isAtRest = async (id) => {
    const { pendingWorkflowTask, pendingActivities } = (await client.workflow.getHandle(id).describe()).raw;
    return !pendingWorkflowTask && pendingActivities.every(({ activityType }) => STAY_OPEN.includes(activityType.name));
  };
  for (let from = faulty.length; from < runs; from += AT_ONCE) {
    const ids = await Promise.all(
      Array.from({ length: Math.min(AT_ONCE, runs - from) }, (_, n) => startHealthy(from + n)),
    );
    await until('the workers to keep up', () => isAtRest(ids.at(-1)));
  }
  await until('all to be listed', async () => (await client.workflow.count('CloseTime IS NULL')).count >= runs);
  return faulty;
}

/** A whole scan by a new process, which has cached no history. Gives the replies, and how long they took. */
async function scanAnew(env) {
  const mcp = await connectStdio((await dev()).dir, env);
  await mcp.call('workflow_execution_list', { limit: 1 });
  const began = performance.now();
  const replies = [await mcp.call('workflow_health', {})];
  while (replies.at(-1).cursor) replies.push(await mcp.call('workflow_health', { cursor: replies.at(-1).cursor }));
  const took = performance.now() - began;
  await mcp.client.close();
  return { replies, took };
}

/** In a new process too, with as many calls at a time as health makes. Gives how long it took. */
async function listAndDescribe() {
  const args = [packageFile('bench/baseline/describe-all.js'), (await dev()).address, `${FAN_OUT}`];
  return Number((await promisify(execFile)(process.execPath, args)).stdout);
}

export const health = {
  isOptIn: true,
  work: '`workflow_health` on 10,000 open runs of 13 types, of which the four oldest are at fault',
  against: 'A list, and a Describe of each',
  async measure(rounds) {
    const faulty = await fill(rounds(RUNS));
    const proxy = await countingProxy((await dev()).address);
    const { replies } = await scanAnew({ TEMPORAL_ADDRESS: proxy.address });
    const examined = replies.reduce((sum, reply) => sum + reply.examined, 0);
    const found = replies.flatMap(({ groups }) => groups).flatMap(({ executionIds }) => executionIds);
    assert.deepEqual(found.sort(), faulty.sort());
    assert(examined >= rounds(RUNS));

    const byMethod = Object.entries(proxy.counts.byMethod).sort(([, a], [, b]) => b - a);
    const callsARun = byMethod.reduce((sum, [, count]) => sum + count, 0) / examined;
    const calls = byMethod.map(([method, count]) => `${whole(count)} ${method}`).join(', ');
    const times = await interleave(rounds(5), async () => (await scanAnew()).took, listAndDescribe);
    const row = atMost(MAX.time, times);
    return {
      ...row,
      ours: `${row.ours}: ${calls}`,
      result: `${row.result}, ${figure(callsARun)} calls a run`,
      target: `${row.target}, and ${MAX.callsARun} calls`,
      isMet: callsARun <= MAX.callsARun && row.isMet,
    };
  },
};
