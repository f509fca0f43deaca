/** Limits under many runs, with two workers and two replicas of `serve`. */
import { setTimeout as delay } from 'node:timers/promises';
import { send, startServe, type Serve } from '../../server/serving.js';
import { connectHttp, type Mcp } from '../../support/mcp.js';
import type { Running } from '../../support/processes.js';
import { gate } from '../../support/receiver.js';
import { post, startStack, type Stack } from '../../support/stack.js';
import { until } from '../../support/until.js';
import { temporalClientOf, type TemporalClient } from '../support.js';
import { keeperOf } from './support.js';

const SECRET = 'a secret that only this test knows';
const RATE = 5;

let stack: Stack;
let raw: TemporalClient;
let workers: Running[];
let replicas: Serve[];
let clients: Mcp[];

const work = (path: string, more = {}) =>
  post(
    'work',
    path,
    { retry: { attempts: 20, delay: '100ms', backoff: 1 }, ...more },
    { id: '${{ execution.id }}', n: '${{ inputs.n }}' },
  );
const inputs = { n: { type: 'integer' } };

beforeAll(async () => {
  stack = await startStack({
    settings: { rateLimits: { api: { limit: RATE, per: '1s' } } },
    env: { STEPTRAIL_SECRET_HOOK: SECRET },
  });
  const on = { webhook: { verify: 'token', secret: '${{ secrets.HOOK }}' } };
  stack.flow('job', { inputs, on, concurrency: { limit: 3 }, steps: [work('/job')] });
  stack.flow('parent', { inputs, steps: [{ id: 'child', workflow: 'job', with: { n: '${{ inputs.n }}' } }] });
  workers = [stack.worker, await stack.startWorker()];
  replicas = await Promise.all([startServe(stack), startServe(stack)]);
  clients = await Promise.all(replicas.map(({ url }) => connectHttp(url)));
  raw = await temporalClientOf(stack);
});

const range = (count: number, from = 0) => Array.from({ length: count }, (_, index) => from + index);
const count = async (query: string) => (await raw.client.workflow.count(query)).count;

test('100 runs of one key, however started and ended, are never more than 3 at once', async () => {
  const open = new Set<{ aborted: boolean; body: any }>();
  const stillOpen = () => [...open].filter(({ aborted }) => !aborted);
  let most = 0;
  let held = gate();
  let refuses = true;
  const done = new Set<number>();
  stack.receiver.on('/job', async (call) => {
    if (refuses) return { status: 404 };
    open.add(call);
    most = Math.max(most, stillOpen().length);
    await held.opened;
    // Long enough that a fourth run would overlap.
    await delay(50);
    open.delete(call);
    if (!call.aborted) done.add(call.body.n);
  });
  const full = () => until(() => stillOpen().length === 3 && stillOpen().map(({ body }) => body));

  const failed = await Promise.all(range(20).map((n) => clients[n % 2].run('job', { n })));
  expect(failed.map(({ status }) => status)).toEqual(Array(20).fill('FAILED'));
  refuses = false;
  const called = await Promise.all(range(20, 20).map((n) => clients[n % 2].start('job', { n })));
  for (const n of range(20)) {
    const headers = { authorization: `Bearer ${SECRET}`, 'content-type': 'application/json' };
    const scheduleId = `schedule-${n}`;
    const [hooked] = await Promise.all([
      send(`${replicas[n % 2].base}/hooks/job`, { method: 'POST', headers, body: JSON.stringify({ n: 40 + n }) }),
      clients[n % 2].call('workflow_execution_retry', { executionId: failed[n].executionId }),
      clients[n % 2].start('parent', { n: 60 + n }),
      stack.mcp
        .call('workflow_schedule_manage', {
          action: 'set',
          scheduleId,
          workflowIdentifier: 'job',
          cron: '0 0 1 1 *',
          input: { n: 80 + n },
        })
        .then(() => stack.mcp.call('workflow_schedule_manage', { action: 'trigger', scheduleId })),
    ]);
    expect(hooked.status).toBe(202);
  }
  await until(async () => (await count('WorkflowType = "job" AND ExecutionStatus = "Running"')) === 100);

  const stopped = new Set<number>();
  const stop = async ({ id, n }, mode: string) => {
    stopped.add(n);
    await clients[n % 2].call('workflow_execution_stop', { executionId: id, mode });
  };
  const holders = await full();
  const waiters = called
    .map((id, index) => ({ id, n: 20 + index }))
    .filter(({ id }) => !holders.some((each) => each.id === id));
  await Promise.all([
    stop(holders[0], 'terminate'),
    stop(holders[1], 'cancel'),
    ...waiters.slice(0, 6).map((waiter, index) => stop(waiter, index % 2 ? 'cancel' : 'terminate')),
  ]);
  await until(() => stillOpen().filter(({ body }) => !stopped.has(body.n)).length === 3);

  // Each kill comes while slots pass from run to run, and finds calls in flight.
  for (const [victims, progress] of [
    [[0], 15],
    [[0, 1], 40],
  ] as const) {
    held.open();
    await until(() => done.size >= progress);
    held = gate();
    await Promise.all(victims.map((index) => workers[index].kill()));
    await Promise.all(victims.map(async (index) => (workers[index] = await stack.startWorker())));
    const [holder] = await full();
    if (victims.length === 1) await stop(holder, 'terminate');
  }
  held.open();
  await until(
    async () => (await count('ExecutionStatus = "Running" AND WorkflowType != "steptrail.slots"')) === 0,
    180_000,
  );

  expect(most).toBe(3);
  expect(range(100).filter((n) => !done.has(n) && !stopped.has(n))).toEqual([]);
  const keeper = raw.handle(await keeperOf(raw.handle(called[19])));
  await until(async () => {
    const { holding, waiting } = await keeper.query<any, [object]>('steptrail.slots.standing', {});
    return holding + waiting === 0;
  });
}, 420_000);

test('with a limit of 1, runs go in the order in which they were started', async () => {
  const held = gate();
  stack.receiver.on('/single', () => held.opened);
  stack.flow('single', { inputs, concurrency: { limit: 1 }, steps: [work('/single')] });
  await stack.mcp.start('single', { n: 0 });
  await until(() => stack.receiver.callsTo('/single').length === 1);
  const ids: string[] = [];
  for (const n of range(29, 1)) ids.push(await clients[n % 2].start('single', { n }));
  await until(async () => /of 29 in line/.test((await stack.mcp.diagnose(ids[0])).summary));
  held.open();
  await stack.mcp.finish(ids.at(-1)!);
  expect(stack.receiver.callsTo('/single').map(({ body }) => body.n)).toEqual(range(30));
});

test('ten runs that share a rate limit keep to it, and none times out for waiting', async () => {
  const call = post('call', '/api', { rateLimit: 'api', timeout: '10s', retry: { attempts: 1 } });
  stack.flow('sync', { steps: [{ id: 'pages', forEach: '${{ range(15) }}', concurrency: 15, steps: [call] }] });
  const runs = await Promise.all(range(10).map((n) => clients[n % 2].run('sync')));
  expect(runs.map(({ status }) => status)).toEqual(Array(10).fill('COMPLETED'));

  const times = stack.receiver.callsTo('/api').map(({ at }) => at);
  expect(times).toHaveLength(150);
  // The last calls waited for longer than their timeout.
  expect(times.at(-1)! - times[0]).toBeGreaterThan(20_000);
  const afterBurst = times.slice(2 * RATE);
  const rate = (1000 * (afterBurst.length - 1)) / (afterBurst.at(-1)! - afterBurst[0]);
  expect(Math.abs(rate / RATE - 1)).toBeLessThan(0.1);
});
