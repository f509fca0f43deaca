/** A decision is for one question, and what Temporal took is neither doubled nor reported as refused. */
import { countingProxy } from '../../bench/support/grpc-proxy.js';
import { APPROVE_UPDATE } from '../../core/names.js';
import { onCleanup } from '../support/cleanup.js';
import { helpersFor } from '../support/flows.js';
import { connectStdio, type Mcp } from '../support/mcp.js';
import { post, startStack, type Stack } from '../support/stack.js';
import { until } from '../support/until.js';
import { temporalClientOf } from '../workflows/support.js';

const CODE = `
  import { condition, continueAsNew, defineSignal, defineUpdate, setHandler } from '@temporalio/workflow';
  import { approval, step } from 'steptrail/workflow';
  const call = (url: string, body?: unknown): Promise<any> => step('call', { uses: 'http', with: { method: 'POST', url, body } });

  export async function paysInCode(url: string) {
    const { body } = await call(url + '/quote');
    await approval('ok', { message: 'Pay ' + body.price + '?', approvers: body.approvers });
    await call(url + '/pay', body);
  }
  /** Books what it is sent, and continues as new each time. */
  export async function books(url: string) {
    const entries: unknown[] = [];
    setHandler(defineSignal<[unknown]>('book'), (entry) => void entries.push(entry));
    setHandler(defineUpdate<string, [unknown]>('bookNow'), (entry) => entries.push(entry) && 'booked ' + entry);
    await condition(() => entries.length > 0);
    while (entries.length > 0) await call(url, { entry: entries.shift() });
    await continueAsNew(url);
  }
  export const callsOnce = async (url: string) => call(url);
  export async function asksAgain(url: string) {
    await approval('ok');
    await call(url);
    await continueAsNew(url);
  }`;

let stack: Stack;
let proxy: Awaited<ReturnType<typeof countingProxy>>;
/** Reaches Temporal through the proxy. */
let distant: Mcp;
const { bodies, stop, waitingAt } = helpersFor(() => stack);

beforeAll(async () => {
  stack = await startStack({ files: { 'flows/code.ts': CODE }, settings: { http: { allow: ['127.0.0.1'] } } });
  proxy = await countingProxy(stack.env.TEMPORAL_ADDRESS);
  onCleanup(proxy.close);
  distant = await connectStdio(stack.dir, { ...stack.env, TEMPORAL_ADDRESS: proxy.address });
});

const statusOf = (executionId: string) => stack.mcp.call('workflow_status', { executionId });
const waitOf = (executionId: string) => until(async () => (await statusOf(executionId)).waiting_for[0]);
const hasLeft = (executionId: string, runId: string) =>
  until(async () => (await statusOf(executionId)).run_id !== runId);

test.each(['YAML', 'TypeScript'])('in %s, a yes to one question does not answer the next', async (kind) => {
  stack.receiver.on(`/${kind}/quote`, (_, count) => ({ body: { price: count === 1 ? 10 : 9999 } }));
  const steps = [
    post('quote', `/${kind}/quote`),
    { id: 'ok', approval: { message: 'Pay ${{ steps.quote.output.body.price }}?' } },
    post('pay', `/${kind}/pay`, {}, '${{ steps.quote.output.body }}'),
  ];
  const executionId = await (kind === 'YAML'
    ? stack.mcp.start(stack.flow('pays', { steps }))
    : stack.mcp.start('paysInCode', `${stack.receiver.url}/${kind}`));
  const read = await waitOf(executionId);
  const [offer] = (await stack.mcp.diagnose(executionId)).nextActions;
  expect(offer.arguments).toEqual({ executionId, path: 'ok', questionId: read.questionId });
  await stop(executionId, 'terminate');
  await stack.mcp.call('workflow_execution_retry', { executionId, fromStep: 1 });
  const { message, questionId } = await waitOf(executionId);
  expect([read.message, message]).toEqual(['Pay 10?', 'Pay 9999?']);

  const yes = { executionId, path: 'ok', approved: true };
  for (const stale of [yes, { ...yes, questionId: read.questionId }])
    expect(await stack.mcp.refusal('workflow_approve', stale)).toMatch(new RegExp(`"Pay 9999\\?".* ${questionId}`));
  // Only a YAML run can ask twice at one path, so only it checks the id itself.
  if (kind === 'YAML') {
    const { handle } = await temporalClientOf(stack);
    const args: [object] = [{ path: 'ok', approved: true, by: 'ana', questionId: read.questionId }];
    await expect(handle(executionId).executeUpdate(APPROVE_UPDATE, { args })).rejects.toMatchObject({
      cause: { message: expect.stringContaining('asks another question') },
    });
  }
  expect(bodies(`/${kind}/pay`)).toEqual([]);

  expect((await stack.cli('approve', executionId, '--question-id', questionId)).code).toBe(0);
  await stack.mcp.finish(executionId);
  expect(bodies(`/${kind}/pay`)).toEqual([{ price: 9999 }]);
});

test('a decision that is sent again does not reach the question of a run that has begun meanwhile', async () => {
  stack.receiver.on('/race/quote', (_, count) => ({
    body: count === 1 ? { price: 10, approvers: ['ana'] } : { price: 9999 },
  }));
  const executionId = await stack.mcp.start('paysInCode', `${stack.receiver.url}/race`);
  const { questionId } = await waitOf(executionId);
  proxy.loseNextAnswer('UpdateWorkflowExecution', async () => {
    await stop(executionId, 'terminate');
    await stack.mcp.call('workflow_execution_retry', { executionId, fromStep: 1 });
    await waitOf(executionId);
  });
  const yes = { executionId, path: 'ok', approved: true, questionId };
  expect(await distant.refusal('workflow_approve', yes)).toContain('"Pay 9999?"');
  expect(bodies('/race/pay')).toEqual([]);
});

test('of two who decide at once, one is told what the other decided', async () => {
  const steps = [
    { id: 'ok', approval: { message: 'Half an emoji \ud83d?' }, continueOnError: true },
    { id: 'rest', sleep: '1h' },
  ];
  const executionId = await stack.mcp.start(stack.flow('contested', { steps }));
  const { questionId } = await waitOf(executionId);
  const decide = (approved: boolean) =>
    stack.mcp.raw('workflow_approve', { executionId, path: 'ok', questionId, approved });
  const results = await Promise.all([decide(true), decide(false)]);
  const { by, approved } = results.find(({ isError }) => !isError).structuredContent;
  const told = `${by} ${approved ? 'approved' : 'rejected'} it at`;
  expect(results.find(({ isError }) => isError).content[0].text).toContain(told);
  await stop(executionId, 'terminate');
  expect((await decide(true)).content[0].text).toContain(told);
});

test.each([
  ['signal', 'book', 'SignalWorkflowExecution'],
  ['update', 'bookNow', 'UpdateWorkflowExecution'],
])('a %s reaches the execution once, through a lost answer and continue-as-new', async (action, name, method) => {
  const executionId = await stack.mcp.start('books', `${stack.receiver.url}/${name}`);
  const send = async (mcp: Mcp, input: string, idempotencyKey?: string) =>
    mcp.call('workflow_interact', { action, executionId, name, input, idempotencyKey });
  const { run_id: first } = await statusOf(executionId);
  proxy.loseNextAnswer(method, () => hasLeft(executionId, first));
  expect((await send(distant, 'lost')).result).toBe(action === 'update' ? 'booked lost' : undefined);
  expect(proxy.counts.byMethod[method]).toBeGreaterThan(1);

  const { run_id: second } = await statusOf(executionId);
  const keyed = await send(stack.mcp, 'keyed', 'k1');
  await hasLeft(executionId, second);
  expect((await send(distant, 'keyed', 'k1')).result).toBe(keyed.result);
  await expect(send(stack.mcp, 'other', 'k1')).rejects.toThrow('was used for another message');

  await send(stack.mcp, 'last');
  await until(() => bodies(`/${name}`).some(({ entry }) => entry === 'last'));
  expect(bodies(`/${name}`).map(({ entry }) => entry)).toEqual(['lost', 'keyed', 'last']);
});

test('an approval whose answer was lost is reported as given, and does not answer the next run', async () => {
  const executionId = await stack.mcp.start('asksAgain', `${stack.receiver.url}/again`);
  await waitOf(executionId);
  const { run_id: first } = await statusOf(executionId);
  proxy.loseNextAnswer('UpdateWorkflowExecution', () => hasLeft(executionId, first).then(() => waitOf(executionId)));
  expect((await distant.call('workflow_approve', { executionId, path: 'ok', approved: true })).approved).toBe(true);
  expect((await stack.mcp.steps(executionId)).map(({ status }) => status)).toEqual([
    'COMPLETED',
    'COMPLETED',
    'WAITING',
  ]);
  expect(bodies('/again')).toHaveLength(1);

  proxy.loseNextAnswer('TerminateWorkflowExecution');
  expect((await distant.call('workflow_execution_stop', { executionId, mode: 'terminate' })).status).toBe('TERMINATED');
  expect(proxy.counts.byMethod.TerminateWorkflowExecution).toBe(2);
});

test.each([
  // The first start is that of the retry's lock.
  ['YAML', 'StartWorkflowExecution', 1],
  ['TypeScript', 'ResetWorkflowExecution', 0],
])('in %s, a retry whose answer was lost is reported as done, and makes one run', async (kind, method, passes) => {
  stack.configure({ http: { allow: ['127.0.0.1'] }, history: { maxEvents: 10 } });
  const path = `/retried/${kind}`;
  const ticks = { id: 'ticks', forEach: [1, 2, 3, 4], steps: [{ id: 'tick', sleep: '1ms' }] };
  const executionId = await (kind === 'YAML'
    ? stack.mcp.start(stack.flow('retried', { steps: [post('call', path), ticks] }))
    : stack.mcp.start('callsOnce', stack.receiver.url + path));
  const { run_id: first } = await stack.mcp.finish(executionId).then(() => statusOf(executionId));
  proxy.loseNextAnswer(method, () => hasLeft(executionId, first).then(() => stack.mcp.finish(executionId)), passes);
  await distant.call('workflow_execution_retry', { executionId, fromStep: 1 });
  await stack.mcp.finish(executionId);
  expect(bodies(path)).toHaveLength(2);
});

test('a deletion whose answer was lost is reported as done, and that of an unknown schedule is not', async () => {
  const manage = 'workflow_schedule_manage';
  const workflowIdentifier = stack.flow('nightly', { steps: [post('report', '/report')] });
  await stack.mcp.call(manage, { action: 'set', scheduleId: 'nightly', workflowIdentifier, every: '24h' });
  proxy.loseNextAnswer('DeleteSchedule');
  await distant.call(manage, { action: 'delete', scheduleId: 'nightly' });
  expect(proxy.counts.byMethod.DeleteSchedule).toBe(2);
  expect(await distant.refusal(manage, { action: 'delete', scheduleId: 'nightly' })).toMatch(/^NOT_FOUND/);
});

test('approvals that wait in a run which keeps continuing as new can be decided', async () => {
  stack.configure({ http: { allow: ['127.0.0.1'] }, history: { maxEvents: 10 } });
  const asks = {
    id: 'each',
    forEach: [0, 1, 2, 3, 4, 5],
    concurrency: 6,
    steps: [{ id: 'ok', approval: {} }, post('pay', '/six', {}, { n: '${{ item }}' })],
  };
  const ticks = { id: 'ticks', loop: { until: false, max: 1000 }, steps: [{ id: 'tick', sleep: '1ms' }] };
  const executionId = await stack.mcp.start(stack.flow('six', { steps: [{ id: 'both', parallel: [asks, ticks] }] }));
  await waitingAt(executionId, 'both/each[5]/ok');
  const { run_id: first } = await statusOf(executionId);
  await hasLeft(executionId, first);
  for (const item of [5, 4, 3, 2, 1, 0])
    await stack.mcp.call('workflow_approve', { executionId, path: `both/each[${item}]/ok`, approved: true });
  await until(() => bodies('/six').length === 6);
  await stop(executionId, 'terminate');
  expect(
    bodies('/six')
      .map(({ n }) => n)
      .sort(),
  ).toEqual([0, 1, 2, 3, 4, 5]);
});

test("a status gives every wait whole and each decision, and a stop's dry run changes nothing", async () => {
  const message = `${'Small print. '.repeat(1500)}End`;
  const asks = {
    id: 'each',
    forEach: '${{ range(11) }}',
    concurrency: 11,
    steps: [{ id: 'ok', approval: { message } }],
  };
  const steps = [post('hold', '/dry/hold', { undo: { set: 1 } }), post('tell', '/dry/tell'), asks];
  const executionId = await stack.mcp.start(stack.flow('eleven', { steps }));
  const status = (more = {}) => stack.mcp.call('workflow_status', { executionId, ...more });
  await until(async () => (await status()).waiting_count === 11);
  expect((await status()).waiting_for.map(({ isCut }) => isCut)).toEqual(Array(10).fill(true));
  const rest = (await status({ waitsFrom: 10 })).waiting_for;
  expect(rest).toMatchObject([{ message, isCut: false, mayDecide: true }]);

  const { plan } = await stack.mcp.call('workflow_execution_stop', { executionId, dryRun: true });
  expect(plan).toMatchObject({ interruptedCount: 11, undone: [{ path: 'hold' }], standing: [{ path: 'tell' }] });
  const printed = await stack.cli('stop', executionId, '--terminate', '--dry-run');
  expect(printed.stdout).toContain('Finished writes that are not undone (2)');

  const [{ path, questionId }] = rest;
  await stack.mcp.call('workflow_approve', { executionId, path, questionId, approved: true, comment: 'Read it' });
  expect(await status({ decidedAt: path })).toMatchObject({
    status: 'RUNNING',
    decisions: [{ questionId, approved: true, comment: 'Read it' }],
  });
  await stop(executionId, 'terminate');
});

test('a run that completes at once is answered from its first and last events', async () => {
  const workflowIdentifier = stack.flow('instant', { steps: [{ id: 'a', set: 1 }], output: '${{ steps.a.output }}' });
  // On a slow machine a run can outlast the wait for its end alone. A read of its steps begins with a Describe.
  await until(async () => {
    proxy.counts.byMethod = {};
    const { result } = await distant.call('workflow_execute', { workflowIdentifier, waitForResult: true });
    expect(result).toBe(1);
    expect(proxy.counts.byMethod).toMatchObject({ GetWorkflowExecutionHistory: 2 });
    return proxy.counts.byMethod['DescribeWorkflowExecution'] === undefined;
  });
});
