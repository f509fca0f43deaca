/** A caller who may run and operate, and not approve, finds no way round an approval that is in or under TypeScript. */
import { APPROVE_UPDATE } from '../../core/names.js';
import { startServe, tokenFor } from '../server/serving.js';
import { helpersFor } from '../support/flows.js';
import { connectHttp, type Mcp } from '../support/mcp.js';
import { post, startStack, type Stack } from '../support/stack.js';
import { until } from '../support/until.js';
import { temporalClientOf } from '../workflows/support.js';

const RETRY = 'workflow_execution_retry';
const REPAIR = 'workflow_execution_repair';
const NEVER = new Promise<never>(() => {});

const HELPERS = `
  import { step } from 'steptrail/workflow';
  export const call = (id: string, url: string) => step(id, { uses: 'http', with: { method: 'POST', url: url + '/' + id } });
`;

const FILES = {
  'lib/call.ts': HELPERS,
  'lib/review.ts': `export { approval as review } from 'steptrail/workflow';`,
  'flows/asking.ts': `
    import { condition, continueAsNew, executeChild } from '@temporalio/workflow';
    import { call } from '../lib/call.js';
    import { review } from '../lib/review.js';

    export async function payment(url: string) {
      await review('gate');
      await call('pay', url);
      await call('notify', url);
    }
    export async function standing(url: string) {
      await payment(url);
      await condition(() => false);
    }
    export async function passes(url: string) {
      for (let pass = 0; pass < 2; pass++) await payment(url);
    }
    export async function continuing(url: string, isApproved = false) {
      if (!isApproved) return review('gate').then(() => continueAsNew(url, true));
      await call('pay', url);
      await condition(() => false);
    }
    export async function ifDear(url: string) {
      const { body }: any = await call('quote', url);
      if (body.price > 100) await review('gate');
    }
    export async function above(url: string) {
      await review('gate');
      await executeChild('unasked', { args: [url], workflowId: url.split('/').pop() + '-child' });
    }
    export const onlyAsks = () => review('gate');
  `,
  'flows/unasked.ts': `
    import { call } from '../lib/call.js';
    export async function unasked(url: string) {
      await call('quote', url);
    }
  `,
  'flows/declared.ts': `
    import { executeChild } from '@temporalio/workflow';
    import { approval, defineWorkflow } from 'steptrail/workflow';
    export const declared = defineWorkflow({
      mayAsk: false,
      run: (url: any) => executeChild('unasked', { args: [url], workflowId: 'declared/child' }),
    });
    export const misdeclared = defineWorkflow({ mayAsk: false, run: () => approval('gate') });
  `,
  'flows/parent.ts': `
    import { executeChild } from '@temporalio/workflow';
    import { call } from '../lib/call.js';
    export async function codeParent(url: string) {
      await call('quote', url);
      await executeChild('yamlAsks', { args: [{}], workflowId: url.split('/').pop() + '/child' });
      await call('pay', url);
    }
  `,
  'flows/yamlAsks.yaml': { name: 'yamlAsks', steps: [{ id: 'gate', approval: { fields: { n: { default: 1 } } } }] },
  'flows/yamlParent.yaml': {
    name: 'yamlParent',
    steps: [
      post('quote', '/${{ execution.id }}/quote'),
      { id: 'child', workflow: 'onlyAsks' },
      post('pay', '/${{ execution.id }}/pay'),
    ],
  },
};

let stack: Stack, agent: Mcp;
const { approve, broken, outline, waitingAt } = helpersFor(() => stack);

beforeAll(async () => {
  stack = await startStack({ files: FILES, settings: { http: { allow: ['127.0.0.1'] } } });
  const token = await tokenFor(stack.dir, 'agent', 'read,run,operate');
  agent = await connectHttp((await startServe(stack)).url, token);
});

const start = (flow: string, executionId: string) =>
  agent.start(flow, flow === 'yamlParent' ? {} : `${stack.receiver.url}/${executionId}`, { executionId });
const count = (id: string, name: string) => stack.receiver.callsTo(`/${id}/${name}`).length;
const hasDone = (id: string, path: string) => until(async () => (await outline(id)).includes(`${path} COMPLETED`));
const approveChild = (id: string) =>
  until(async () => (await agent.diagnose(id)).code === 'WAITING_FOR_INPUT').then(() => approve(`${id}/child`, 'gate'));

test.concurrent('no tool but workflow_approve decides one, and a retry after a rejection asks again', async () => {
  const executionId = await start('payment', 'rejected');
  await waitingAt(executionId, 'gate');
  const input = { path: 'gate', approved: true, by: 'agent' };
  expect(await agent.refusal('workflow_approve', { executionId, path: 'gate', approved: true })).toMatch(/^FORBIDDEN/);
  const update = { executionId, action: 'update', name: APPROVE_UPDATE, input };
  expect(await agent.refusal('workflow_interact', update)).toMatch(/^FORBIDDEN/);
  const completion = { executionId, action: 'complete_step', step: 1, output: input };
  expect(await agent.refusal(REPAIR, completion)).toMatch(/has no action/);

  await approve(executionId, 'gate', { approved: false });
  await agent.finish(executionId);
  await agent.call(RETRY, { executionId });
  await waitingAt(executionId, 'gate');
  expect(count(executionId, 'pay')).toBe(0);
});

test.concurrent('a retry repeats a finished step only by going back to its approval', async () => {
  const mend = broken('/closed/notify');
  const executionId = await start('payment', 'closed');
  await approve(executionId, 'gate');
  await agent.finish(executionId);
  expect(await agent.refusal(RETRY, { executionId, fromStep: 2 })).toMatch(/without asking again. Give fromStep 1/);

  mend();
  await agent.call(RETRY, { executionId });
  expect((await agent.finish(executionId)).status).toBe('COMPLETED');
  expect(await agent.refusal(RETRY, { executionId, fromStep: 1 })).toMatch(/^FORBIDDEN.*repeats finished work/);
  await stack.mcp.call(RETRY, { executionId, fromStep: 1 });
  await waitingAt(executionId, 'gate');
  expect(count(executionId, 'pay')).toBe(1);
});

test.concurrent('so does a reset, and a restart asks again', async () => {
  const executionId = await start('standing', 'open');
  await approve(executionId, 'gate');
  await hasDone(executionId, 'notify');
  expect(await agent.refusal(REPAIR, { executionId, action: 'reset', step: 2 })).toMatch(/Give step 1/);
  const restart = { executionId, action: 'restart', accept: ['repeats_finished_work'] };
  expect(await agent.refusal(REPAIR, restart)).toMatch(/^FORBIDDEN/);
  await stack.mcp.call(REPAIR, restart);
  await waitingAt(executionId, 'gate');
  expect(count(executionId, 'pay')).toBe(1);
});

test.concurrent("in a loop it goes back to the same pass's approval", async () => {
  const executionId = await start('passes', 'looped');
  for (const path of ['gate', 'gate[1]']) await approve(executionId, path);
  await agent.finish(executionId);
  expect(await agent.refusal(RETRY, { executionId, fromStep: 2 })).toMatch(/Give fromStep 1/);
  expect(await agent.refusal(RETRY, { executionId, fromStep: 5 })).toMatch(/Give fromStep 4/);
  await stack.mcp.call(RETRY, { executionId, fromStep: 4 });
  await waitingAt(executionId, 'gate[1]');
  expect(count(executionId, 'pay')).toBe(2);
});

test.concurrent('an approval in an earlier run of the chain counts', async () => {
  const executionId = await start('continuing', 'chained');
  await approve(executionId, 'gate');
  await hasDone(executionId, 'pay');
  for (const repair of [{ action: 'restart' }, { action: 'reset', step: 2 }])
    expect(await agent.refusal(REPAIR, { executionId, ...repair })).toMatch(/"gate" approved.*without asking again/);
});

test.concurrent.each(['ifDear', 'codeParent', 'yamlParent', 'unasked'])(
  'in %s, complete_step needs the scope',
  async (flow) => {
    stack.receiver.on(`/steered-${flow}/quote`, () => NEVER);
    const executionId = await start(flow, `steered-${flow}`);
    await until(() => count(executionId, 'quote') === 1);
    const completion = { executionId, action: 'complete_step', output: { body: { price: 1 } } };
    const { content } = await agent.raw(REPAIR, completion);
    expect(content[0].text).toMatch(/^FORBIDDEN.*"approve"/);
  },
);

test.concurrent('it needs none below a flow that declared that it does not ask, which then cannot', async () => {
  stack.receiver.on('/declared/quote', () => NEVER);
  await start('declared', 'declared');
  await until(() => count('declared', 'quote') === 1);
  await agent.call(REPAIR, { executionId: 'declared/child', action: 'complete_step', output: {} });
  expect((await agent.finish('declared')).status).toBe('COMPLETED');
  expect((await agent.run('misdeclared')).error.message).toContain('cannot ask for approval');
});

test.concurrent("a child alone does not repeat what its parent's approval let through", async () => {
  const executionId = await start('above', 'parental');
  await approve(executionId, 'gate');
  await agent.finish(executionId);
  const refusal = await agent.refusal(RETRY, { executionId: 'parental-child', fromStep: 1 });
  expect(refusal).toMatch(/after the approval "gate" of "parental".*fromStep 1/);
});

test.concurrent.each(['codeParent', 'yamlParent'])(
  "%s repeats work under its child's approval only with the scope",
  async (flow) => {
    const executionId = await start(flow, `kept-${flow}`);
    await approveChild(executionId);
    await until(async () => (await agent.status(executionId)) === 'COMPLETED');
    expect(await agent.refusal(RETRY, { executionId, fromStep: 3 })).toMatch(/^FORBIDDEN.*repeats finished work/);
    await stack.mcp.call(RETRY, { executionId, fromStep: 3 });
    await agent.finish(executionId);
    await stack.mcp.call(RETRY, { executionId, fromStep: 2 });
    await until(async () => (await agent.diagnose(executionId)).code === 'WAITING_FOR_INPUT');
    expect(count(executionId, 'pay')).toBe(2);
  },
);

test('another worker takes the decision, and a decision that comes with the first task of a run is checked', async () => {
  const waiting = await start('payment', 'moved');
  await waitingAt(waiting, 'gate');
  await stack.worker.kill('SIGKILL');
  const { handle } = await temporalClientOf(stack);
  const args: [object] = [{ path: 'none', approved: true, by: 'ana' }];
  const early = handle(await agent.start('yamlAsks'))
    .executeUpdate(APPROVE_UPDATE, { args })
    .catch((error) => error);
  await stack.startWorker();
  expect(((await early) as any).cause.message).toBe('"none" is not waiting for approval.');
  await approve(waiting, 'gate');
  expect((await agent.finish(waiting)).status).toBe('COMPLETED');
});
