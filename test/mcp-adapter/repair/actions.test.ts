/** Each repair's own rules, and who may make it. stuck-states.slow.ts follows the offers to their end. */
import { startServe, tokenFor, type Serve } from '../../server/serving.js';
import { scheduleActivity, startByHand } from '../../support/by-hand.js';
import { observe, type Foreign } from '../../support/foreign.js';
import { connectHttp, type Mcp } from '../../support/mcp.js';
import { post, startStack, type Stack } from '../../support/stack.js';
import { useStockServer } from '../../support/stock-server.js';
import { until } from '../../support/until.js';

const REPAIR = 'workflow_execution_repair';
const ACTIONS = ['retry_now', 'abandon_attempt', 'complete_step', 'unpause', 'reset', 'move', 'restart'];
const NEVER = new Promise<never>(() => {});

let stack: Stack, f: Foreign, serve: Serve, runner: Mcp, operator: Mcp;

beforeAll(useStockServer);
beforeAll(async () => {
  stack = await startStack();
  const tokens = [await tokenFor(stack.dir, 'runner', 'read,run'), await tokenFor(stack.dir, 'ops', 'read,operate')];
  [f, serve] = await Promise.all([observe(stack.env), startServe(stack)]);
  [runner, operator] = await Promise.all(tokens.map((token) => connectHttp(serve.url, token)));
});

const repair = (executionId: string, action: string, more = {}) =>
  stack.mcp.call(REPAIR, { executionId, action, ...more });
const refusal = (executionId: string, action: string, more = {}, mcp = stack.mcp) =>
  mcp.refusal(REPAIR, { executionId, action, ...more });
const diagnosed = (id: string, code: string, mcp = stack.mcp) =>
  until(async () => {
    const diagnosis = await mcp.diagnose(id);
    return diagnosis.code === code && diagnosis;
  });
const eventCount = async (id: string) => (await f.events(id)).length;

/** Starts a flow whose step `/NAME` fails `failures` times, with an hour between attempts. */
async function inBackoff(name: string, { failures = 1, attempts = 5 } = {}) {
  stack.receiver.on(`/${name}`, (_call, count) => ({ status: count > failures ? 200 : 503 }));
  const steps = [post('first', `/${name}-first`), post('pay', `/${name}`, { retry: { attempts, delay: '1h' } })];
  const id = await stack.mcp.start(stack.flow(name, { steps }));
  return { id, diagnosis: await diagnosed(id, 'STEP_RETRYING') };
}

/** Starts a flow whose first call to `/NAME` is never answered. */
async function hanging(name: string, more: object, rest: object[] = []) {
  stack.receiver.on(`/${name}`, (_call, count) => (count === 1 ? NEVER : undefined));
  const steps = [post('pay', `/${name}`, more), ...rest];
  const id = await stack.mcp.start(stack.flow(name, { steps, output: '${{ steps.pay.output.body }}' }));
  await until(() => stack.receiver.callsTo(`/${name}`).length === 1);
  return id;
}

test.concurrent('a dry run gives the same reply as the repair, and changes nothing', async () => {
  const { id } = await inBackoff('dry');
  const events = await eventCount(id);
  const dry = await repair(id, 'reset', { step: 1, dryRun: true });
  expect(dry.repeated_steps).toMatchObject([{ ordinal: 1 }]);
  expect(dry.summary).toMatch(/^This was a dry run/);
  expect(await eventCount(id)).toBe(events);

  const { effect, repeated_steps: repeated, summary } = await repair(id, 'reset', { step: 1 });
  expect(summary).not.toContain('dry run');
  expect([effect, repeated]).toEqual([dry.effect, dry.repeated_steps]);
  expect((await stack.mcp.finish(id)).status).toBe('COMPLETED');
  expect(stack.receiver.callsTo('/dry-first')).toHaveLength(2);
});

test.concurrent('retry_now keeps the count of attempts, and the last one is offered as losing work', async () => {
  const { id, diagnosis } = await inBackoff('counted', { failures: 3, attempts: 3 });
  expect(diagnosis.nextActions[0]).toMatchObject({ tool: REPAIR, arguments: { action: 'retry_now' }, risk: 'none' });
  await repair(id, 'retry_now');
  const [offer] = await until(async () => {
    const { summary, nextActions } = await stack.mcp.diagnose(id);
    return summary.includes('attempt 3 of 3') && nextActions;
  });
  expect(offer.risk).toBe('loses_work');
  await stack.mcp.call(offer.tool, offer.arguments);
  expect((await stack.mcp.finish(id)).status).toBe('FAILED');
  expect(stack.receiver.callsTo('/counted')).toHaveLength(3);
});

test.concurrent('two callers who take one offer spend one attempt', async () => {
  const { id, diagnosis } = await inBackoff('twice', { failures: 9 });
  const [offer] = diagnosis.nextActions;
  const replies = await Promise.all([stack.mcp, operator].map((mcp) => mcp.raw(offer.tool, offer.arguments)));
  // The second is refused, unless it comes before a worker has taken the first in. Then both end the same backoff.
  expect(replies.some(({ isError }) => !isError)).toBe(true);
  await until(async () => (await stack.mcp.diagnose(id)).summary.includes('attempt 3 of 5'));
  expect(stack.receiver.callsTo('/twice')).toHaveLength(2);
});

test.concurrent('abandon_attempt ends an attempt that hangs, and the next has the same key', async () => {
  const id = await hanging('abandoned', { retry: { attempts: 2, delay: '1ms' } });
  await repair(id, 'abandon_attempt');
  expect((await stack.mcp.finish(id)).status).toBe('COMPLETED');
  const [first, second] = stack.receiver.callsTo('/abandoned');
  expect(second.key).toBe(first.key);
});

test.concurrent.each([
  ['passes', 7, { status: 'COMPLETED', result: { total: 7 } }],
  ['fails', 0, { status: 'FAILED' }],
])("the output of complete_step is the step's, and %s its checks", async (name, total, end) => {
  const id = await hanging(`done-${name}`, { retry: { attempts: 1 }, verify: [{ that: 'output.body.total > 0' }] });
  await repair(id, 'complete_step', { output: { status: 200, body: { total } } });
  expect(await stack.mcp.finish(id)).toMatchObject(end);
  expect(stack.receiver.callsTo(`/done-${name}`)).toHaveLength(1);
});

test.concurrent("complete_step completes another workflow's queued activity", async () => {
  const run = await startByHand(f, 'queued');
  await run.step([scheduleActivity('nobody')]);
  await repair(run.id, 'complete_step', { output: null });
  expect(await stack.mcp.steps(run.id)).toMatchObject([{ status: 'COMPLETED' }]);
});

test.concurrent('restart keeps the input, the options and the signals that no worker saw', async () => {
  const options = { taskQueue: 'blling', memo: { team: 'ops' }, workflowExecutionTimeout: '2h' };
  const id = await f.start('invoice', [{ order: 7 }, 'eur'], options);
  await f.handle(id).signal('hurry', 1);
  const [before] = await f.events(id);
  await repair(id, 'restart', { taskQueue: 'billing', workflowIdentifier: 'invoices' });
  const [after, ...later] = await f.events(id);
  const { input, memo, workflowExecutionTimeout } = before.workflowExecutionStartedEventAttributes!;
  expect(after.workflowExecutionStartedEventAttributes).toMatchObject({
    ...{ input, memo, workflowExecutionTimeout },
    taskQueue: { name: 'billing' },
    workflowType: { name: 'invoices' },
  });
  expect(later.flatMap((event) => event.workflowExecutionSignaledEventAttributes?.signalName ?? [])).toEqual(['hurry']);
});

test.concurrent('a repair that does not fit changes nothing, and says why', async () => {
  const { id } = await inBackoff('unfit');
  const events = await eventCount(id);
  for (const [action, more, why] of [
    ['abandon_attempt', {}, /has no attempt that a worker has taken.*STEP_RETRYING: retry_now fits/],
    ['complete_step', { output: 1 }, /has no action that is running or queued/],
    ['complete_step', {}, /needs output/],
    ['complete_step', { output: { token: '[hidden]' } }, /in place of a credential/],
    ['unpause', {}, /is not paused/],
    ['move', {}, /not pinned/],
    ['restart', {}, /its steps have begun/],
    ['retry_now', { step: 1 }, /has ended as COMPLETED/],
    ['retry_now', { step: 99 }, /none with the ordinal 99/],
    ['retry_now', { version: 'v2' }, /version belongs only to move/],
  ] as const)
    expect(await refusal(id, action, more)).toMatch(why);
  expect(await eventCount(id)).toBe(events);

  await f.handle(id).terminate();
  expect(await refusal(id, 'retry_now')).toMatch(/^NOT_RUNNING: .*workflow_execution_retry/);
});

test.concurrent('the scope run can neither repair nor batch, and is offered neither', async () => {
  const { id } = await inBackoff('scoped');
  expect(await refusal(id, 'retry_now', {}, runner)).toMatch(/^FORBIDDEN: .*operate/);
  const batch = { action: 'retry_now', executionIds: [id], atMost: 1 };
  expect(await runner.refusal('workflow_batch', batch)).toMatch(/^FORBIDDEN: .*operate/);
  const { nextActions, evidence } = await runner.diagnose(id);
  expect(nextActions.map(({ tool }) => tool)).not.toContain(REPAIR);
  expect(evidence.join()).toContain('the scope "operate"');
  expect(stack.receiver.callsTo('/scoped')).toHaveLength(1);

  await operator.call(REPAIR, { executionId: id, action: 'retry_now' });
  expect((await stack.mcp.finish(id)).status).toBe('COMPLETED');
  const allowed = await until(() => serve.auditLines().findLast((line) => JSON.stringify(line).includes(id)));
  expect(JSON.stringify(allowed)).toMatch(/^(?=.*"ops")(?=.*workflow_execution_repair)(?=.*retry_now)/);
});

test.concurrent("over HTTP, another queue's run needs taskQueues.allow", async () => {
  const id = await f.start('invoice', [], { taskQueue: 'payroll' });
  expect(await refusal(id, 'restart', {}, operator)).toMatch(/^FORBIDDEN: .*taskQueues\.allow/);
});

test.concurrent('the scope operate gets past an approval by no action', async () => {
  const steps = [post('quote', '/quote'), { id: 'ok', approval: {} }, post('ship', '/ship')];
  const id = await stack.mcp.start(stack.flow('gated', { steps }));
  await diagnosed(id, 'WAITING_FOR_INPUT');
  for (const action of ACTIONS) {
    for (const step of action === 'move' || action === 'restart' ? [undefined] : [undefined, 1, 2, 3]) {
      const output = action === 'complete_step' ? { approved: true, by: 'ops' } : undefined;
      await operator.raw(REPAIR, { executionId: id, action, step, output });
      await diagnosed(id, 'WAITING_FOR_INPUT');
    }
  }
  for (const action of ['retry_now', 'terminate', 'retry'])
    await operator.call('workflow_batch', { action, executionIds: [id], atMost: 1 });
  await diagnosed(id, 'WAITING_FOR_INPUT');
  expect(await operator.refusal('workflow_approve', { executionId: id, path: 'ok', approved: true })).toMatch(
    /^FORBIDDEN/,
  );
  expect(stack.receiver.callsTo('/ship')).toEqual([]);
});

test.concurrent('the scope operate cannot choose the output on which an approval depends', async () => {
  const rest = [{ id: 'ok', if: 'steps.pay.output.body.total > 100', approval: {} }];
  const id = await hanging('steered', { retry: { attempts: 1 }, continueOnError: true }, rest);
  const small = { output: { body: { total: 1 } } };
  expect(await refusal(id, 'complete_step', small, operator)).toMatch(/^FORBIDDEN: .*"approve"/);
  expect(await refusal(id, 'abandon_attempt', {}, operator)).toMatch(/^FORBIDDEN: .*"approve"/);
  expect(await stack.mcp.status(id)).toBe('RUNNING');
});

test.concurrent('the scope operate cannot stop a child whose failure would skip its approval', async () => {
  const ask = stack.flow('ask', { steps: [{ id: 'ok', approval: {} }] });
  const steps = [{ id: 'gate', workflow: ask, continueOnError: true }, post('ship', '/ship-anyway')];
  const id = await stack.mcp.start(stack.flow('lenient', { steps }));
  await diagnosed(id, 'WAITING_FOR_INPUT');
  const reply = await operator.call('workflow_batch', { action: 'terminate', executionIds: [`${id}/gate`], atMost: 1 });
  expect(reply).toMatchObject({ done: 0, examples: [{ reason: expect.stringContaining('"approve"') }] });
  expect((await stack.mcp.diagnose(`${id}/gate`)).code).toBe('WAITING_FOR_INPUT');
});

test.concurrent.each([
  ['its own', { approval: {} }, ''],
  ["a child's", { workflow: 'asks' }, '/gate'],
])('a reset does not pay twice on %s approval', async (_whose, gate, suffix) => {
  const name = `approved${suffix.length}`;
  stack.flow('asks', { steps: [{ id: 'ok', approval: {} }] });
  const steps = [{ id: 'gate', ...gate }, post('log', '/log'), post('pay', `/${name}`), { id: 'nap', sleep: '1h' }];
  const id = await stack.mcp.start(stack.flow(name, { steps }));
  await diagnosed(id, 'WAITING_FOR_INPUT');
  await stack.mcp.call('workflow_approve', { executionId: id + suffix, path: suffix ? 'ok' : 'gate', approved: true });
  await diagnosed(id, 'WAITING_FOR_TIMER');
  expect(await refusal(id, 'reset', { step: 3 })).toMatch(/without asking again. Give step 1/);
  await repair(id, 'reset', { step: 1 });
  await diagnosed(id, 'WAITING_FOR_INPUT');
  expect(stack.receiver.callsTo(`/${name}`)).toHaveLength(1);
});

test.concurrent('a reset does not go back into a run that a retry has replaced', async () => {
  stack.receiver.on('/replaced', () => ({ status: 400 }));
  const { executionId } = await stack.mcp.run(stack.flow('replaced', { steps: [post('pay', '/replaced')] }));
  stack.flow('replaced', { steps: [{ id: 'ok', approval: {} }, post('pay', '/replaced')] });
  await stack.mcp.call('workflow_execution_retry', { executionId, useLatestDefinition: true });
  await diagnosed(executionId, 'WAITING_FOR_INPUT');
  expect(await refusal(executionId, 'reset', { step: 1 })).toContain('a retry has replaced');
});

test.concurrent('a restart neither changes the type for operate alone, nor forgets a cancellation', async () => {
  const id = await f.start('invoice', [], { taskQueue: 'steptrail', startDelay: '1h' });
  expect(await refusal(id, 'restart', { workflowIdentifier: 'pay' }, operator)).toMatch(/^FORBIDDEN: .*"run"/);
  const run = await startByHand(f, 'cancelled');
  await run.step([scheduleActivity('nobody')]);
  await f.handle(run.id).cancel();
  expect(await refusal(run.id, 'restart')).toContain('cancellation');
  expect(await refusal(run.id, 'reset', { step: 1 })).toContain('cancellation');
});

describe('the reset of a failing workflow task', () => {
  const offeredReset = async (id) =>
    (await stack.mcp.diagnose(id)).nextActions.find((offer) => offer.arguments.action === 'reset')?.arguments;

  async function failOnce(id: string) {
    const run = await startByHand(f, id, { workflowTaskTimeout: '2m' });
    const failure = { message: 'order.lines is undefined' };
    await f.service.respondWorkflowTaskFailed({ namespace: f.namespace, taskToken: await run.take(), failure });
    await diagnosed(id, 'WORKFLOW_CODE_FAILING');
    return run;
  }

  test.concurrent('is offered and made only while Temporal waits between attempts', async () => {
    const { id, take } = await failOnce('task-waits');
    expect(await offeredReset(id)).toBeUndefined();
    expect(await refusal(id, 'reset')).toContain('may be tried again at any moment');
    await take();
    const offered = await until(() => offeredReset(id));
    await stack.mcp.call(REPAIR, offered);
    expect((await f.handle(id).describe()).runId).not.toBe(offered.runId);
  });

  test.concurrent('is refused once the task has succeeded, so the step that it began does not run twice', async () => {
    const run = await failOnce('task-recovers');
    const attempt = await run.take();
    const offered = await until(() => offeredReset(run.id));
    await run.answer(attempt, [scheduleActivity(run.id)]);
    await run.takeActivity();
    expect(await stack.mcp.refusal(REPAIR, offered)).toContain('no workflow task is failing');
    expect((await f.handle(run.id).describe()).runId).toBe(offered.runId);
  });
});

test.concurrent("complete_step gives no output to another item, nor the action's to a write", async () => {
  stack.receiver.on('/items', () => NEVER);
  const items = [{ id: 'each', forEach: ['ann', 'bob'], steps: [post('pay', '/items')] }];
  const id = await stack.mcp.start(stack.flow('items', { steps: items }));
  await until(() => stack.receiver.callsTo('/items').length === 2);
  expect(await refusal(id, 'complete_step', { output: 1 })).toContain('Give step');

  stack.receiver.on('/stores', () => NEVER);
  const write = [{ uses: 'http', with: post('store', '/stores').with }];
  const writing = await stack.mcp.start(stack.flow('writes', { steps: [post('pay', '/paid', { write })] }));
  await until(() => stack.receiver.callsTo('/stores').length === 1);
  expect(await refusal(writing, 'complete_step', { output: { status: 200 } })).toContain('in one of its writes');
});

test.concurrent('the command that diagnose prints makes the repair, and wait follows the run to its end', async () => {
  const { id } = await inBackoff('typed');
  const [, words] = /steptrail (repair .*? --step \d+)/.exec((await stack.cli('diagnose', id)).stdout)!;
  expect(await stack.cli(...words.split(' '))).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('starts now'),
  });
  expect(await stack.cli('wait', id)).toMatchObject({ code: 0, stdout: expect.stringContaining('COMPLETED') });
});
