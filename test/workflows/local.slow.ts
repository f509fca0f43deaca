/**
 * Local steps through a crash, past the end of a workflow task, and on replay. These wait on Temporal's timeouts.
 *
 * @waits
 */
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { failuresIn, runTests } from '../test-runner/support.js';
import { helpersFor, QUICKLY } from '../support/flows.js';
import { launch, ROOT } from '../support/processes.js';
import { makeProject } from '../support/project.js';
import { gate } from '../support/receiver.js';
import { post, startStack, type Stack } from '../support/stack.js';
import { until } from '../support/until.js';
import { temporalClientOf } from './support.js';

let stack: Stack;
const { bodies, outline, stop } = helpersFor(() => stack);

beforeAll(async () => {
  stack = await startStack({ settings: { history: { maxEvents: 30_000 } } });
});

/** Why a run's history does not replay, or null. */
async function replayError(executionId: string) {
  const file = join(makeProject({ 'run.json': (await stack.history(executionId)).json }), 'run.json');
  const replay = launch(process.execPath, [`${ROOT}test/compatibility/histories/replay.js`, file]);
  if ((await replay.exited) !== 0) throw new Error(replay.output);
  return JSON.parse(replay.stdout.trim().split('\n').at(-1)!)[file];
}

const each = (id: string, items: number, steps: object[]) => ({
  id,
  forEach: `\${{ range(${items}) }}`,
  concurrency: 50,
  steps,
});

test.concurrent(
  'local steps that end in any order, beside ordinary ones and notes, give right values and replay',
  async () => {
    let [running, mostRunning] = [0, 0];
    stack.receiver.on('/any', async ({ body }, count) => {
      mostRunning = Math.max(mostRunning, ++running);
      await delay((count * 7) % 40);
      running--;
      return count % 31 === 0 ? { status: 503 } : { body };
    });
    const item = [
      post(
        'one',
        '/any',
        { retry: { attempts: 9, ...QUICKLY }, verify: [{ that: 'output.body == item' }] },
        '${{ item }}',
      ),
      { id: 'twice', set: '${{ steps.one.output.body * 2 }}' },
    ];
    const beside = each('beside', 20, [post('two', '/beside', { local: false })]);
    const steps = [{ id: 'both', parallel: [each('all', 300, item), beside] }];
    const run = await stack.mcp.run(stack.flow('mixed', { local: true, steps, output: '${{ steps.all.output }}' }));
    expect(run.result).toEqual(Array.from({ length: 300 }, (_, n) => n * 2));
    expect(mostRunning).toBeGreaterThan(1);
    expect(mostRunning).toBeLessThanOrEqual(10);
    expect(await replayError(run.executionId)).toBeNull();
  },
);

test.concurrent(
  'a local step that outlasts its workflow task keeps its place in the tree, and the run replays',
  async () => {
    const held = gate();
    stack.receiver.on('/held', () => held.opened);
    const steps = [{ id: 'both', parallel: [post('held', '/held'), post('quick', '/quick')] }, post('after', '/after')];
    const executionId = await stack.mcp.start(stack.flow('outlasting', { local: true, steps }));
    await until(async () => (await outline(executionId)).length > 0);
    expect(await outline(executionId)).toEqual([
      '(local step, not recorded until it ends) RUNNING',
      'both/quick COMPLETED',
    ]);
    expect((await stack.mcp.diagnose(executionId)).code).toBe('PROGRESSING');
    held.open();
    expect((await stack.mcp.finish(executionId)).status).toBe('COMPLETED');
    const [first, second] = await stack.mcp.steps(executionId);
    expect([first.path, first.durationMs > 5000, second.durationMs < first.durationMs]).toEqual([
      'both/held',
      true,
      true,
    ]);
    expect(bodies('/held')).toHaveLength(1);
    expect(await replayError(executionId)).toBeNull();
  },
);

test.concurrent('a run replays whose local step outlasted a workflow task that did nothing else', async () => {
  const [second, held] = [gate(), gate()];
  stack.receiver.on('/second', () => second.opened);
  stack.receiver.on('/alone', () => held.opened);
  const both = [post('first', '/first', { local: false }), post('second', '/second', { local: false })];
  const steps = [{ id: 'both', parallel: both }, post('alone', '/alone'), post('after', '/after-alone')];
  const executionId = await stack.mcp.start(stack.flow('alone', { local: true, steps }));
  const { events } = await temporalClientOf(stack);
  const hasEnded = (event) => event.workflowTaskCompletedEventAttributes;
  const tasksEnded = (count: number) => until(async () => (await events(executionId)).filter(hasEnded).length >= count);
  // The task that takes in the first result has nothing to do. Replay joins empty tasks only after such a one.
  await tasksEnded(2);
  second.open();
  await tasksEnded(3);
  held.open();
  expect((await stack.mcp.finish(executionId)).status).toBe('COMPLETED');
  expect(await replayError(executionId)).toBeNull();
});

test.concurrent('a cancellation stops a local step that is running', async () => {
  stack.receiver.on('/endless', () => gate().opened);
  const executionId = await stack.mcp.start(stack.flow('endless', { local: true, steps: [post('a', '/endless')] }));
  await until(() => bodies('/endless').length > 0);
  await stop(executionId);
  expect((await stack.mcp.finish(executionId)).status).toBe('CANCELED');
  expect(await outline(executionId)).toEqual(['a CANCELED']);
  expect(await replayError(executionId)).toBeNull();
});

test.concurrent('a terminated run says that it may have run local steps which history lacks', async () => {
  stack.receiver.on('/cut', () => gate().opened);
  const steps = [post('a', '/before-cut'), post('b', '/cut')];
  const executionId = await stack.mcp.start(stack.flow('cut', { local: true, steps }));
  await until(() => bodies('/cut').length > 0);
  await stop(executionId, 'terminate');
  expect((await stack.mcp.diagnose(executionId)).evidence.join()).toContain('they may have had their effect');
});

test.concurrent('large outputs do not overfill a workflow task, and one past the limit says what to do', async () => {
  const own = await startStack({ env: { STEPTRAIL_PAYLOAD_STORE: 'off' } });
  own.receiver.on('/large', ({ body }) => ({ body: 'x'.repeat(body) }));
  const sized = (name: string, items: number, bytes: number) =>
    own.mcp.run(own.flow(name, { local: true, steps: [each('all', items, [post('one', '/large', {}, bytes)])] }));
  expect((await sized('large', 40, 250_000)).status).toBe('COMPLETED');
  expect((await sized('larger', 1, 300_000)).error.message).toMatch(/for a local step\. Give the step `local: false`/);
});

test.concurrent('a crash repeats finished local steps with their keys, and values stay right across runs', async () => {
  const own = await startStack({ settings: { history: { maxEvents: 20 } }, env: { STEPTRAIL_PAYLOAD_STORE: 'store' } });
  own.receiver.on('/early', () => ({ body: 'y'.repeat(400_000) }));
  own.receiver.on('/late', (_, count) => (count === 1 ? gate().opened : undefined));
  const steps = [post('early', '/early'), post('late', '/late'), each('all', 60, [post('one', '/item')])];
  const output = '${{ size(steps.early.output.body) + size(steps.all.output) }}';
  const executionId = await own.mcp.start(own.flow('crashing', { local: true, steps, output }));
  await until(() => own.receiver.callsTo('/late').length > 0);
  await own.worker.kill();
  await own.startWorker();
  expect(await own.mcp.finish(executionId)).toMatchObject({ status: 'COMPLETED', result: 400_060 });
  const keysOf = (path: string) => own.receiver.callsTo(path).map(({ key }) => key);
  expect([keysOf('/late').length, new Set(keysOf('/late')).size, new Set(keysOf('/early')).size]).toEqual([2, 1, 1]);
  expect(await own.mcp.steps(executionId)).toHaveLength(62);
});

test.concurrent('a write that a crash lost, and that then failed and was recovered from, is named', async () => {
  const own = await startStack();
  own.receiver.on('/book', (_, count) => (count === 1 ? undefined : { status: 409 }));
  own.receiver.on('/late', (_, count) => (count === 1 ? gate().opened : undefined));
  const steps = [
    post('book', '/book', { recover: { uses: 'http', with: { url: '${{ vars.URL }}/instead' } } }),
    post('late', '/late'),
  ];
  const executionId = await own.mcp.start(own.flow('booking', { local: true, steps }));
  await until(() => own.receiver.callsTo('/late').length > 0);
  await own.worker.kill();
  await own.startWorker();
  expect((await own.mcp.finish(executionId)).status).toBe('COMPLETED');
  expect((await own.mcp.diagnose(executionId)).evidence.join()).toMatch(/may have had its effect: .*book/);

  // Without a crash, the refusal says that nothing was booked.
  const { executionId: refused } = await own.mcp.run('booking');
  expect((await own.mcp.diagnose(refused)).evidence.join()).not.toContain('may have had its effect');
});

const SENDS_ON = `
import { step } from 'steptrail/workflow';
export async function quoted({ url }) {
  const quote: any = await step('quote', { uses: 'http', with: { url: url + '/quote' }, local: true });
  await step('pay', { uses: 'http', with: { url: url + '/pay', body: { price: quote.body } }, local: true });
}`;

test.concurrent.each(['YAML', 'TypeScript'])(
  'a crash gives no new key to a write of what %s has read',
  async (kind) => {
    const files = kind === 'YAML' ? {} : { 'flows/quoted.ts': SENDS_ON };
    const own = await startStack({ files, settings: { http: { allow: ['127.0.0.1'] } } });
    own.receiver.on('/quote', (_, count) => ({ body: count }));
    own.receiver.on('/pay', (_, count) => (count === 1 ? gate().opened : undefined));
    const steps = [
      { id: 'quote', uses: 'http', with: { url: '${{ vars.URL }}/quote' } },
      post('pay', '/pay', {}, { price: '${{ steps.quote.output.body }}' }),
    ];
    const executionId = await (kind === 'YAML'
      ? own.mcp.start(own.flow('quoted', { local: true, steps }))
      : own.mcp.start('quoted', { url: own.receiver.url }));
    await until(() => own.receiver.callsTo('/pay').length > 0);
    await own.worker.kill();
    await own.startWorker();
    expect((await own.mcp.finish(executionId)).status).toBe('COMPLETED');
    const calls = own.receiver.callsTo('/pay');
    expect([calls.map(({ body }) => body.price), new Set(calls.map(({ key }) => key)).size]).toEqual([[1, 1], 1]);
  },
);

test.concurrent('`steptrail test` stubs and counts local calls like any other', async () => {
  const call = (id: string, more = {}) => ({ id, uses: 'http', with: { url: 'https://example.com' }, ...more });
  const steps = [call('fetch', { write: [{ uses: 'http', with: { url: 'https://example.com/log' } }] })];
  const ok = { output: { status: 200, body: 5 } };
  const stubs = { fetch: [{ error: { status: 503 } }, ok], 'fetch/write[0]': ok };
  const { problems, cases } = await runTests({
    'flows/quick.yaml': { name: 'quick', local: true, steps, output: '${{ steps.fetch.output.body }}' },
    'tests/quick.yaml': {
      flow: 'quick',
      cases: [
        {
          name: 'retries',
          stubs,
          expect: { output: 5, steps: { fetch: { attempts: 2 }, 'fetch/write[0]': { attempts: 1 } } },
        },
      ],
    },
  });
  expect([cases.length, failuresIn(problems)]).toEqual([1, []]);
});
