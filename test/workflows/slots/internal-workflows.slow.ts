/** Locks, receipts and keepers, on a Temporal that refuses the search attribute with which it hides its own workflows. */
import { createHash } from 'node:crypto';
import { countingProxy } from '../../../bench/support/grpc-proxy.js';
import { mapLimited } from '../../../core/map-limited.js';
import { startServe } from '../../server/serving.js';
import { deliver, ENV, hook } from '../../server/webhooks/senders.js';
import { onCleanup } from '../../support/cleanup.js';
import { post, startStack, type Stack } from '../../support/stack.js';
import { until } from '../../support/until.js';
import { temporalClientOf } from '../support.js';
import { slotHelpers } from './support.js';

const DIVISION = 'TemporalNamespaceDivision';

let stack: Stack;
let direct: Awaited<ReturnType<typeof temporalClientOf>>;
const { begun, holdingFlow, release, startHolder, startWaiter } = slotHelpers(() => stack);

beforeAll(async () => {
  const proxy = await countingProxy(process.env.TEST_ADDRESS, undefined, { refusedText: DIVISION });
  onCleanup(proxy.close);
  stack = await startStack({ env: { ...ENV, TEMPORAL_ADDRESS: proxy.address } });
  direct = await temporalClientOf({ ...stack, env: { ...stack.env, TEMPORAL_ADDRESS: process.env.TEST_ADDRESS } });
});

const HIDDEN = { typedSearchAttributes: [{ key: { name: DIVISION, type: 'KEYWORD' as const }, value: 'Steptrail' }] };

test('the proxy refuses a start with the attribute', async () => {
  const { client } = await temporalClientOf(stack);
  await expect(client.workflow.start('any', { workflowId: 'any', taskQueue: 'any', ...HIDDEN })).rejects.toMatchObject({
    cause: { details: `${DIVISION} is refused` },
  });
});

test('a limit, a retry and a callback work, and their workflows are in no list, health or batch', async () => {
  const { mcp, receiver } = stack;
  const callback = hook('token', { path: 'paid', signal: { name: 'paid', executionId: '${{ request.query.run }}' } });
  stack.flow('order', {
    concurrency: { limit: 1 },
    on: { webhook: [callback] },
    steps: [post('ask', '/ask'), { id: 'paid', wait: { signal: 'paid' } }],
  });
  receiver.on('/ask', (_, count) => ({ status: count === 1 ? 404 : 200 }));
  const { base } = await startServe(stack);

  await mcp.start('order', {}, { executionId: 'order-1' });
  expect((await mcp.finish('order-1')).status).toBe('FAILED');
  await mcp.call('workflow_execution_retry', { executionId: 'order-1' });
  const pay = () => deliver(`${base}/hooks/paid?run=order-1`, 'token', {}, { id: 'once' });
  expect(await pay()).toMatchObject({ status: 202, reused: false });
  expect(await pay()).toMatchObject({ status: 202, reused: true });
  expect((await mcp.finish('order-1')).status).toBe('COMPLETED');

  for (const query of [
    "WorkflowType = 'steptrail.lock' AND ExecutionStatus = 'Terminated'",
    "WorkflowType = 'steptrail.receipt' AND ExecutionStatus = 'TimedOut'",
    "WorkflowType = 'steptrail.slots'",
    "WorkflowType = 'order' AND ExecutionStatus = 'Completed'",
    "WorkflowType = 'order' AND ExecutionStatus = 'Failed'",
  ])
    await until(async () => (await direct.client.workflow.count(query)).count);
  const listed = async (filter: object) =>
    (await mcp.call('workflow_execution_list', filter)).executions.map(({ executionId }) => executionId);
  expect(await listed({})).toEqual(['order-1']);
  expect(await listed({ query: "WorkflowType = 'steptrail.slots' OR WorkflowType = 'order'" })).toEqual(['order-1']);
  expect(await listed({ status: 'TIMED_OUT' })).toEqual([]);
  // A batch acts on one of health's groups.
  expect(await mcp.call('workflow_health')).toMatchObject({
    counts: { RUNNING: 0, COMPLETED: 1, TERMINATED: 0, TIMED_OUT: 0 },
    groups: [],
  });
});

test('a keeper that has the attribute keeps its line, and continues as new without it', async () => {
  const hash = createHash('sha256')
    .update(JSON.stringify(['steptrail', 'old']))
    .digest('hex');
  const workflowId = `steptrail.slots/${hash.slice(0, 32)}`;
  const keeper = await direct.client.workflow.start('steptrail.slots', {
    workflowId,
    taskQueue: 'steptrail',
    ...HIDDEN,
  });
  holdingFlow('deploy', { key: 'old', limit: 1 });
  await startHolder('deploy', 'old-1');
  await startWaiter('deploy', 'old-2');
  expect((await keeper.describe()).searchAttributes[DIVISION]).toEqual(['Steptrail']);

  const stranger = { workflowId: 'none', firstRunId: 'none', leavingRunId: 'none' };
  await until(async () => {
    await mapLimited(Array(200).fill(stranger), (each) => keeper.signal('steptrail.slots.leave', each));
    return (await keeper.describe()).runId !== keeper.firstExecutionRunId;
  }, 150_000);
  expect((await keeper.describe()).searchAttributes[DIVISION]).toBeUndefined();

  expect(begun('old-')).toEqual(['old-1']);
  for (const id of ['old-1', 'old-2']) expect((await release(id)).status).toBe('COMPLETED');
}, 240_000);
