/**
 * `onFull: latest` and `debounce`, on one stack with two replicas.
 *
 * @waits
 * @maxConcurrency 12
 */
import { sha256 } from '../../../dist/platform/hash.js';
import { deliver, ENV, hook } from '../../server/webhooks/senders.js';
import { startServe, type Serve } from '../../server/serving.js';
import { post, startStack, type Stack } from '../../support/stack.js';
import { until } from '../../support/until.js';
import { temporalClientOf } from '../support.js';
import { NEWEST_IN_CODE, slotHelpers } from './support.js';

let stack: Stack;
let replicas: Serve[];
const { approve, bodies, broken, diagnosed, retry, signal, stop, waitingAt } = slotHelpers(() => stack);

const range = (count: number) => Array.from({ length: count }, (_, n) => n);
const N = { n: { type: 'integer' } };
const record = (path: string) => post('record', path, {}, '${{ {"n": inputs.n} }}');
const recorded = (path: string) => bodies(path).map(({ n }) => n);
const inputOf = async (executionId: string) =>
  (await stack.mcp.call('workflow_execution_get_step', { executionId })).value.input;

beforeAll(async () => {
  stack = await startStack({
    env: { ...ENV, STEPTRAIL_ENCRYPTION_KEYS: `k1:${Buffer.alloc(32, 1).toString('base64')}` },
    files: { 'flows/coded.ts': NEWEST_IN_CODE },
  });
  replicas = await Promise.all([startServe(stack), startServe(stack)]);
}, 300_000);

/** A release whose deploy is a child that starts only after the approval. */
function releaseFlow(name: string, deploySteps: object[]) {
  stack.flow(`${name}-deploy`, { inputs: N, concurrency: { limit: 1, onFull: 'latest' }, steps: deploySteps });
  stack.flow(name, {
    inputs: N,
    on: { webhook: hook('github') },
    steps: [
      { id: 'gate', approval: {} },
      { id: 'production', workflow: `${name}-deploy`, with: { n: '${{ inputs.n }}' } },
    ],
  });
}

describe('onFull: latest', () => {
  test.concurrent.each([
    ['mixed', [2, 0, 5, 3, 7, 1, 8, 4, 6], 9],
    ['reversed', [9, 8, 7, 6, 5, 4, 3, 2, 1, 0], undefined],
  ])(
    'ten pushes, approved in %s order, leave production on the newest approved, and no deploy is cut off',
    async (name, order, rejected) => {
      const edge = (at: string) => post(at, `/${name}`, {}, { at, n: '${{ inputs.n }}' });
      releaseFlow(name, [edge('begin'), { id: 'roll', sleep: '1s' }, edge('end')]);
      const ids: string[] = [];
      for (const n of range(10))
        ids.push((await deliver(`${replicas[n % 2].base}/hooks/${name}`, 'github', { n })).executionId);
      for (const n of order) await approve(ids[n], 'gate');
      if (rejected) await approve(ids[rejected], 'gate', { approved: false });
      const ends = await Promise.all(ids.map((id) => stack.mcp.finish(id)));

      const landed = range(10).filter((n) => ends[n].status === 'COMPLETED');
      expect(landed.at(-1)).toBe(Math.max(...order));
      expect(bodies(`/${name}`)).toEqual(landed.flatMap((n) => ['begin', 'end'].map((at) => ({ at, n }))));
      const skipped = order.filter((n) => !landed.includes(n));
      expect(skipped.length).toBeGreaterThan(0);
      for (const n of skipped)
        expect(ends[n].error).toMatchObject({ type: 'SUPERSEDED', message: expect.stringContaining('Superseded by') });
      expect((await stack.mcp.diagnose(`${ids[skipped[0]]}/production`)).summary).toContain('Superseded by');
      const offer = JSON.stringify(await stack.mcp.diagnose(ids[skipped[0]]));
      expect(offer).toMatch(new RegExp(`Nothing needs fixing.*${ids[Math.max(...order)]}/production.. began later`));
      expect((await stack.mcp.call('workflow_health', { workflowIdentifier: name })).groups).toEqual([]);
    },
    200_000,
  );

  test.concurrent('a retry never lands on a newer release, unless its caller accepts that', async () => {
    const mend = broken('/again', ({ n }) => n === 1);
    releaseFlow('again', [record('/again')]);
    for (const n of range(3)) await stack.mcp.start('again', { n }, { executionId: `again-${n}` });
    await waitingAt('again-0', 'gate');
    await stop('again-0');
    for (const executionId of ['again-1', 'again-2']) {
      await approve(executionId, 'gate');
      await stack.mcp.finish(executionId);
    }
    mend();

    // Its deploy had not started, so only the keeper can tell.
    await stack.mcp.call('workflow_execution_retry', { executionId: 'again-0' });
    await approve('again-0', 'gate');
    expect((await stack.mcp.finish('again-0')).error.type).toBe('SUPERSEDED');
    for (const executionId of ['again-0', 'again-1', 'again-1/production'])
      expect(await stack.mcp.refusal('workflow_execution_retry', { executionId })).toMatch(/superseded: .*again-2/);
    expect(recorded('/again')).toEqual([1, 2]);
    expect((await retry('again-0', { accept: ['superseded'] })).status).toBe('COMPLETED');
    expect(recorded('/again')).toEqual([1, 2, 0]);
  });

  test.concurrent('in TypeScript, the holder goes on and only the newest waits', async () => {
    await stack.mcp.start('newest', { n: 0 }, { executionId: 'code-0' });
    await diagnosed('code-0', 'WAITING_FOR_INPUT');
    for (const n of [1, 2]) await stack.mcp.start('newest', { n }, { executionId: `code-${n}` });
    expect((await stack.mcp.finish('code-1')).diagnosis.summary).toContain('Superseded by code-2');
    for (const id of ['code-0', 'code-2']) {
      await signal(id, 'go');
      expect((await stack.mcp.finish(id)).status).toBe('COMPLETED');
    }
    expect(await stack.mcp.refusal('workflow_execution_retry', { executionId: 'code-1' })).toContain('superseded');
    await stack.mcp.call('workflow_execution_retry', { executionId: 'code-1', accept: ['superseded'] });
    await signal('code-1', 'go');
    expect((await stack.mcp.finish('code-1')).status).toBe('COMPLETED');
  });

  test.concurrent('to accept an old release for staging does not open production to it', async () => {
    const concurrency = { key: 'to-${{ inputs.to }}', limit: 1, onFull: 'latest' };
    stack.flow('put', { inputs: { ...N, to: { type: 'string' } }, concurrency, steps: [record('/put')] });
    const deploys = ['staging', 'production'].map((to) => ({
      id: to,
      workflow: 'put',
      with: { to, n: '${{ inputs.n }}' },
    }));
    stack.flow('staged', { inputs: N, steps: [{ id: 'gate', approval: {} }, ...deploys] });
    for (const n of range(2)) await stack.mcp.start('staged', { n }, { executionId: `staged-${n}` });
    for (const id of ['staged-1', 'staged-0']) {
      await approve(id, 'gate');
      await stack.mcp.finish(id);
    }
    const accept = ['superseded'];
    expect((await retry('staged-0', { accept })).error.type).toBe('SUPERSEDED');
    expect(recorded('/put')).toEqual([1, 1, 0]);
    expect((await retry('staged-0', { accept })).status).toBe('COMPLETED');
    expect(recorded('/put')).toEqual([1, 1, 0, 0]);
  });

  test.concurrent(
    'a keeper that has closed hands its newest holder on to the next',
    async () => {
      releaseFlow('idle', [record('/idle')]);
      for (const n of range(2)) await stack.mcp.start('idle', { n }, { executionId: `idle-${n}` });
      await approve('idle-1', 'gate');
      await stack.mcp.finish('idle-1');

      // A keeper that remembers a holder closes only after months. This one is told that they have passed.
      const { client, handle } = await temporalClientOf(stack);
      const workflowId = `steptrail.slots/${sha256(JSON.stringify(['steptrail', 'idle-deploy']), 32)}`;
      await handle(workflowId).terminate();
      const memory = { newest: { workflowId: 'idle-1/production', began: [Date.now()], arrivedAt: 1 } };
      const options = { workflowId, taskQueue: 'steptrail', args: [memory] };
      const keeper = await client.workflow.start('steptrail.slots', options);
      await until(async () => (await keeper.describe()).status.name === 'COMPLETED', 150_000);

      await approve('idle-0', 'gate');
      expect((await stack.mcp.finish('idle-0')).error.message).toContain('Superseded by idle-1/production');
      expect(recorded('/idle')).toEqual([1]);
    },
    200_000,
  );
});

describe('debounce', () => {
  test.concurrent(
    '100 starts in a burst, over two replicas, make one run with the last input',
    async () => {
      stack.flow('burst', {
        inputs: N,
        on: { webhook: hook('github') },
        debounce: { period: '20s' },
        steps: [record('/burst')],
      });
      const send = (n: number, replica = n % 2) =>
        deliver(`${replicas[replica].base}/hooks/burst`, 'github', { n }, { id: `d${n}` });
      const lanes = range(9).map(async (lane) => {
        const answers = [];
        for (const n of range(11)) answers.push(await send(lane * 11 + n));
        return answers;
      });
      const answers = [...(await Promise.all(lanes)).flat(), await send(99)];
      const { executionId } = answers[0];
      expect(answers).toMatchObject(range(100).map(() => ({ status: 202, executionId, reused: false })));
      for (const n of [0, 50]) expect(await send(n, 1)).toMatchObject({ executionId, reused: true });

      expect(await stack.mcp.finish(executionId)).toMatchObject({ status: 'COMPLETED' });
      const { notices } = await stack.mcp.call('workflow_status', { executionId });
      expect(notices).toEqual([expect.stringContaining('100 starts were debounced')]);
      expect(await send(7)).toMatchObject({ executionId, reused: true });
      expect(await inputOf(executionId)).toEqual({ n: 99 });
      expect(recorded('/burst')).toEqual([99]);
      const { executions } = await stack.mcp.call('workflow_execution_list', { workflowId: 'burst' });
      expect(executions).toHaveLength(1);
    },
    200_000,
  );

  test.concurrent(
    'no start is lost as periods end: each run has the last input that was given its id',
    async () => {
      stack.flow('edge', {
        inputs: N,
        debounce: { period: '100ms', max: '150ms' },
        steps: [{ id: 'n', set: 1 }],
        output: '${{ inputs.n }}',
      });
      const lastOf = new Map<string, number>();
      for (let n = 0; n < 30 || lastOf.size < 4; n++)
        lastOf.set(await stack.mcp.start('edge', { n }, n % 2 ? { idempotencyKey: `${n}` } : {}), n);
      for (const [id, n] of lastOf)
        expect(await stack.mcp.finish(id)).toMatchObject({ status: 'COMPLETED', result: n });
    },
    200_000,
  );

  test.concurrent(
    'a run that waits says so, has the labels of its last start, and no repair takes it back',
    async () => {
      const labels = { n: '${{ inputs.n }}' };
      stack.flow('held', { inputs: N, labels, debounce: { period: '1h', max: '1h' }, steps: [record('/held')] });
      const executionId = await stack.mcp.start('held', { n: 1 });
      await stack.mcp.start('held', { n: 2 });
      const labelled = async (n: string) =>
        (await stack.mcp.call('workflow_execution_list', { workflowId: 'held', labels: { n } })).executions;
      await until(async () => (await labelled('2')).length > 0);
      expect(await labelled('1')).toEqual([]);

      const waiting = expect.stringMatching(/waits until (\S+) .* It has had 2, .* to \1 at the latest/);
      expect(await stack.mcp.call('workflow_status', { executionId })).toMatchObject({
        pending: true,
        notices: [waiting],
      });
      expect(await stack.mcp.call('workflow_execution_get_steps', { executionId })).toMatchObject({
        steps: [],
        notices: [waiting],
      });
      expect((await diagnosed(executionId, 'WAITING_TO_START')).summary).toEqual(waiting);
      expect((await stack.mcp.call('workflow_health', { workflowIdentifier: 'held' })).groups).toEqual([]);
      expect(await stack.mcp.refusal('workflow_execution_repair', { executionId, action: 'restart' })).toContain(
        'its first input',
      );
      expect(await inputOf(executionId)).toEqual({ n: 2 });
    },
  );

  test.concurrent("a schedule's start joins the run that waits, and a child runs at once", async () => {
    stack.flow('ticked', { inputs: N, debounce: { period: '1h' }, timeout: '1m', steps: [record('/ticked')] });
    stack.flow('calling', { steps: [{ id: 'child', workflow: 'ticked', with: { n: 9 } }] });
    const executionId = await stack.mcp.start('ticked', { n: 1 });
    const schedule = { scheduleId: 'tick', workflowIdentifier: 'ticked', input: { n: 2 }, cron: '0 0 1 1 *' };
    await stack.mcp.call('workflow_schedule_manage', { action: 'set', ...schedule });
    await stack.mcp.call('workflow_schedule_manage', { action: 'trigger', scheduleId: 'tick' });
    await until(async () => (await inputOf(executionId)).n === 2);
    const done = { workflowId: 'ticked', status: 'COMPLETED' };
    const tick = await until(async () => (await stack.mcp.call('workflow_execution_list', done)).executions[0]);
    const { notices } = await stack.mcp.call('workflow_status', { executionId: tick.executionId });
    expect(notices).toEqual([expect.stringContaining(`debounced into the execution "${executionId}"`)]);
    expect((await stack.mcp.run('calling')).status).toBe('COMPLETED');
    expect(recorded('/ticked')).toEqual([9]);

    let waiting = executionId;
    for (const mode of ['cancel', 'terminate']) {
      await stop(waiting, mode);
      const next = await stack.mcp.start('ticked', { n: 3 });
      expect(next).not.toBe(waiting);
      await stack.mcp.finish(waiting);
      expect(await stack.mcp.refusal('workflow_execution_retry', { executionId: waiting })).toContain(
        'Start a new execution',
      );
      waiting = next;
    }
  });
});
