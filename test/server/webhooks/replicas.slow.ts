import { connect, createServer, type Socket } from 'node:net';
import { Connection } from '@temporalio/client';
import { onCleanup } from '../../support/cleanup.js';
import { helpersFor } from '../../support/flows.js';
import { freePort } from '../../support/processes.js';
import { makeNamespace, post, startStack, temporal, type Stack } from '../../support/stack.js';
import { until } from '../../support/until.js';
import { startServe } from '../serving.js';
import { deliver, ENV, hook } from './senders.js';

const LANES = 10;
let stack: Stack;

const range = (count: number) => Array.from({ length: count }, (_, n) => n);
const countOf = async (query: string) =>
  Number(/\d+/.exec(await temporal(stack.namespace, 'workflow', 'count', '--query', query))![0]);

beforeAll(async () => {
  stack = await startStack({
    settings: { history: { maxEvents: 30 } },
    // Receipts and signals must work through a codec too.
    env: { ...ENV, STEPTRAIL_ENCRYPTION_KEYS: `k1:${Buffer.alloc(32, 1).toString('base64')}` },
    files: {
      'flows/tally.ts': `
        import { condition, continueAsNew, defineSignal, setHandler } from '@temporalio/workflow';
        import { defineWorkflow } from 'steptrail/workflow';
        import { z } from 'zod';
        const hook = ${JSON.stringify(hook('token'))};
        export default defineWorkflow({
          input: z.object({ seen: z.array(z.int()) }),
          on: {
            tool: true,
            webhook: [hook, { ...hook, path: 'tally/add', signal: { name: 'add', executionId: '\${{ request.query.run }}' } }],
          },
          async run({ seen }) {
            const before = seen.length;
            setHandler(defineSignal<[number]>('add'), (n) => void seen.push(n));
            await condition(() => seen.length > before || seen.length >= 2);
            return seen.length >= 2 ? seen : continueAsNew({ seen });
          },
        });
      `,
    },
  });
  await stack.startWorker();
}, 300_000);

/**
 * Sends each of `count` deliveries to two replicas at once, and kills one of them a third of the way through. What got
 * no answer, or a 503, is sent again to the other. Gives each delivery's two answers.
 */
async function sendEachTwice(count: number, sendTo: (base: string, n: number) => Promise<any>) {
  const [doomed, survivor] = await Promise.all([startServe(stack), startServe(stack)]);
  let unanswered = 0;
  async function untilAnswered(base: string, n: number) {
    const answer = await sendTo(base, n).catch(() => undefined);
    if (answer && answer.status !== 503) return answer;
    unanswered++;
    return untilAnswered(survivor.base, n);
  }
  const answers: any[][] = [];
  const queue = range(count).values();
  async function lane() {
    for (const n of queue) {
      if (n === Math.floor(count / 3)) void doomed.running.kill();
      answers[n] = await Promise.all([doomed, survivor].map(({ base }) => untilAnswered(base, n)));
    }
  }
  await Promise.all(range(LANES).map(lane));
  await survivor.running.kill();
  expect(unanswered).toBeGreaterThan(0);
  expect(doomed.auditLines().length).toBeGreaterThan(0);
  expect(answers.flat().filter(({ status }) => status !== 202)).toEqual([]);
  expect(answers.filter((pair) => pair.every(({ reused }) => !reused))).toEqual([]);
  return answers;
}

test('200 deliveries, each sent to two replicas while one is killed, make exactly 200 runs', async () => {
  stack.flow('push', {
    inputs: { n: { type: 'integer' } },
    on: { webhook: hook('github') },
    steps: [post('record', '/pushed', {}, { n: '${{ inputs.n }}' })],
  });
  const answers = await sendEachTwice(200, (base, n) =>
    deliver(`${base}/hooks/push`, 'github', { n }, { id: `d${n}` }),
  );
  expect(answers.filter(([first, second]) => first.executionId !== second.executionId)).toEqual([]);
  expect(new Set(answers.map(([{ executionId }]) => executionId)).size).toBe(200);

  await until(async () => (await countOf("WorkflowType='push' AND ExecutionStatus='Completed'")) >= 200, 200_000);
  expect(await countOf("WorkflowType='push'")).toBe(200);
  const recorded = stack.receiver.callsTo('/pushed').map(({ body }) => body.n);
  expect([...new Set(recorded)].sort((a, b) => a - b)).toEqual(range(200));
  // A slow worker may try a call again, with the key of its first try.
  expect(new Set(stack.receiver.callsTo('/pushed').map(({ key }) => key)).size).toBe(200);
}, 400_000);

test('callbacks sent that way each arrive once, at an execution that keeps continuing as new', async () => {
  stack.flow('collect', {
    on: { webhook: hook('standard', { signal: { name: 'item', executionId: 'collector' } }) },
    steps: [
      { id: 'items', forEach: '${{ range(61) }}', concurrency: 1, steps: [{ id: 'item', wait: { signal: 'item' } }] },
    ],
    output: '${{ steps.items.output }}',
  });
  const executionId = await stack.mcp.start('collect', {}, { executionId: 'collector' });
  await sendEachTwice(60, (base, n) => deliver(`${base}/hooks/collect`, 'standard', n, { id: `m${n}` }));
  // Any repeat would have taken the last place.
  await stack.mcp.call('workflow_interact', { action: 'signal', executionId, name: 'item', input: 60 });
  const { result } = await stack.mcp.finish(executionId);
  expect(result.map((item) => item.item ?? item).sort((a, b) => a - b)).toEqual(range(61));
  expect(await countOf("WorkflowType='collect'")).toBeGreaterThan(3);
}, 400_000);

test('a TypeScript flow is started, signalled once across its own continue-as-new, and offered as a tool', async () => {
  const { base } = await startServe(stack);
  expect((await deliver(`${base}/hooks/tally`, 'token', { seen: 'none' })).status).toBe(422);
  const start = () => deliver(`${base}/hooks/tally`, 'token', { seen: [] }, { id: 'start' });
  const { executionId } = await start();
  const add = (n: number) => deliver(`${base}/hooks/tally/add?run=${executionId}`, 'token', n, { id: `n${n}` });
  await add(1);
  await until(async () => (await countOf("WorkflowType='tally'")) === 2);
  expect(await add(1)).toMatchObject({ status: 202, reused: true });
  expect(await start()).toEqual({ status: 202, executionId, reused: true });
  await add(2);
  expect((await stack.mcp.finish(executionId)).result).toEqual([1, 2]);
  expect((await stack.mcp.call('run_tally', { seen: [3, 4] })).result).toEqual([3, 4]);
});

test('a retry carries over the callback that was accepted and that no step took', async () => {
  const { broken, waitingAt, retry } = helpersFor(() => stack);
  const mend = broken('/between');
  const wait = (id: string) => ({ id, wait: { signal: id } });
  stack.flow('early', {
    on: { webhook: hook('token', { signal: { name: '${{ request.body }}', executionId: 'early' } }) },
    // The sleeps make it continue as new between the callback and the failure.
    steps: [
      wait('taken'),
      { id: 'pass', forEach: '${{ range(8) }}', concurrency: 1, steps: [{ id: 'nap', sleep: '1ms' }] },
      post('between', '/between'),
      wait('done'),
    ],
  });
  const { base } = await startServe(stack);
  const executionId = await stack.mcp.start('early', {}, { executionId: 'early' });
  await waitingAt(executionId, 'taken');
  for (const name of ['done', 'taken'])
    expect((await deliver(`${base}/hooks/early`, 'token', JSON.stringify(name))).status).toBe(202);
  expect((await stack.mcp.finish(executionId)).status).toBe('FAILED');
  expect(await countOf("WorkflowType='early'")).toBeGreaterThan(1);

  expect((await retry(executionId)).status).toBe('FAILED');
  mend();
  expect((await retry(executionId)).status).toBe('COMPLETED');
});

test("a namespace that takes no new runs is not the sender's fault", async () => {
  const { namespace, env } = await makeNamespace();
  const connection = await Connection.connect({ address: process.env.TEST_ADDRESS });
  const DEPRECATED = 2;
  await connection.workflowService.updateNamespace({ namespace, updateInfo: { state: DEPRECATED } });
  await connection.close();
  const { base, running } = await startServe(stack, env);
  // Temporal takes a moment to notice.
  const refused = await until(async () => {
    const answer = await deliver(`${base}/hooks/tally`, 'token', { seen: [] });
    return answer.status !== 202 && answer;
  });
  expect(refused.status).toBe(503);
  await running.waitFor(/Temporal refused the delivery/);
});

test('a read-only server serves no hook', async () => {
  const { base } = await startServe(stack, {}, ['--read-only']);
  expect(await deliver(`${base}/hooks/tally`, 'token', { seen: [] })).toEqual({
    status: 404,
    message: expect.stringContaining('read-only'),
  });
});

test('while Temporal is down, or lacks the namespace, the sender is asked to try again', async () => {
  const port = await freePort();
  const [cutOff, lost] = await Promise.all([
    startServe(stack, { TEMPORAL_ADDRESS: `127.0.0.1:${port}` }),
    startServe(stack, { TEMPORAL_NAMESPACE: 'absent' }),
  ]);
  const send = (base: string, path: string) => deliver(`${base}/hooks/${path}`, 'token', { seen: [1, 2] }, { id: 'x' });
  const refused = [cutOff, lost].flatMap(({ base }) => ['tally', 'tally/add?run=a'].map((path) => send(base, path)));
  expect((await Promise.all(refused)).map(({ status }) => status)).toEqual([503, 503, 503, 503]);

  const [host, realPort] = process.env.TEST_ADDRESS!.split(':');
  const relay = createServer((client: Socket) => {
    const server = connect(Number(realPort), host).on('error', () => client.destroy());
    client
      .on('error', () => server.destroy())
      .pipe(server)
      .pipe(client);
  }).listen(port, '127.0.0.1');
  onCleanup(() => void relay.close());
  await until(async () => (await send(cutOff.base, 'tally')).status === 202);
});
