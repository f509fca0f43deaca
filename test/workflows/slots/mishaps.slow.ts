/** A slot through all that can befall its holder, its waiters and its keeper. */
import { post, startStack, temporal, type Stack } from '../../support/stack.js';
import { useStockServer } from '../../support/stock-server.js';
import { until } from '../../support/until.js';
import { temporalClientOf, type TemporalClient } from '../support.js';
import { keeperOf, slotHelpers } from './support.js';

let stack: Stack;
let raw: TemporalClient;
const {
  begun,
  bodies,
  broken,
  diagnosed,
  holdingFlow,
  outline,
  release,
  signal,
  start,
  startHolder,
  startWaiter,
  stop,
} = slotHelpers(() => stack);

const code = (concurrency: string) => `
  import { condition, continueAsNew, defineSignal, setHandler, workflowInfo } from '@temporalio/workflow';
  import { defineWorkflow, step } from 'steptrail/workflow';
  import { z } from 'zod';

  const post = (url: string, path: string, more = {}) =>
    step(path, { uses: 'http', with: { method: 'POST', url: url + '/' + path, body: { id: workflowInfo().workflowId } }, ...more });
  const go = () => new Promise<void>((resolve) => setHandler(defineSignal('go'), resolve));
  const input = z.object({ url: z.string(), key: z.string().default('code'), laps: z.number().default(0) });

  export const coded = defineWorkflow({
    input,
    concurrency: { key: ({ key }) => key, limit: 1 },
    async run({ url, key, laps }) {
      if (laps > 0) return continueAsNew({ url, key, laps: laps - 1 });
      await post(url, 'begin');
      await go();
      await post(url, 'end');
    },
  });
  export const pair = defineWorkflow({
    input,
    concurrency: { key: 'pair', limit: 1 },
    run: ({ url }) => Promise.all([post(url, 'left'), post(url, 'first').then(() => post(url, 'right'))]),
  });
  export const changing = defineWorkflow({
    input,
    ${concurrency}
    async run({ url }) {
      await post(url, 'begin');
      await go();
    },
  });
  export const caller = defineWorkflow({ input, run: (given) => coded(given) });
  export const limited = (url: string, rateLimit: string) => post(url, 'limited', { rateLimit });
`;

const withUrl = (more = {}) => ({ url: stack.receiver.url, ...more });

async function replaceWorker() {
  await stack.worker.kill();
  stack.worker = await stack.startWorker();
}

beforeAll(useStockServer);
beforeAll(async () => {
  stack = await startStack({
    files: { 'flows/code.ts': code('') },
    settings: {
      http: { allow: ['127.0.0.1'] },
      history: { maxEvents: 20 },
      rateLimits: { api: { limit: 50, per: '1s' } },
    },
  });
  raw = await temporalClientOf(stack);
});

test.concurrent('a holder that is terminated or times out frees its slot, and so does a waiter its place', async () => {
  holdingFlow('ends', { key: 'ends', limit: 1 });
  holdingFlow('expires', { key: 'ends', limit: 1 }, { timeout: '8s' });
  await startHolder('ends', 't-1');
  for (const id of ['t-2', 't-3']) await startWaiter('ends', id);
  await stop('t-2', 'terminate');
  await stop('t-1', 'terminate');
  await until(() => begun('t-').length === 2, 30_000);
  expect(begun('t-')).toEqual(['t-1', 't-3']);
  await release('t-3');

  await startHolder('expires', 't-4');
  await startHolder('ends', 't-5');
  expect(await stack.mcp.status('t-4')).toBe('TIMED_OUT');
});

test.concurrent(
  'a YAML run that is started by name, has a timeout and continues as new holds one slot throughout',
  async () => {
    const steps = [
      post('begin', '/begin', {}, { id: '${{ execution.id }}' }),
      { id: 'laps', forEach: '${{ range(12) }}', concurrency: 1, steps: [post('lap', '/lap')] },
      { id: 'hold', wait: { signal: 'go' } },
    ];
    stack.flow('long', { concurrency: { limit: 1 }, timeout: '1h', steps });
    for (const workflowId of ['l-1', 'l-2']) {
      await raw.client.workflow.start('long', { workflowId, taskQueue: 'steptrail' });
      await diagnosed(workflowId, workflowId === 'l-1' ? 'WAITING_FOR_INPUT' : 'WAITING_FOR_SLOT');
    }
    expect((await stack.history('l-1')).text).not.toContain('steptrail.slots.ask');
    expect(begun('l-')).toEqual(['l-1']);
    for (const id of ['l-1', 'l-2']) expect((await release(id)).status).toBe('COMPLETED');
  },
);

test.concurrent('a retry that is cancelled while it waits can be retried again, and repeats nothing', async () => {
  const mend = broken('/fragile');
  const steps = [post('once', '/once'), post('fragile', '/fragile')];
  stack.flow('fragile', { concurrency: { key: 'fragile', limit: 1 }, steps });
  holdingFlow('blocker', { key: 'fragile', limit: 1 });
  expect((await stack.mcp.finish(await start('fragile', 'f-1'))).status).toBe('FAILED');
  mend();
  await startHolder('blocker', 'f-2');
  await stack.mcp.call('workflow_execution_retry', { executionId: 'f-1' });
  await diagnosed('f-1', 'WAITING_FOR_SLOT');
  await stop('f-1');
  await stack.mcp.finish('f-1');
  await release('f-2');
  await stack.mcp.call('workflow_execution_retry', { executionId: 'f-1' });
  expect((await stack.mcp.finish('f-1')).status).toBe('COMPLETED');
  expect(bodies('/once')).toHaveLength(1);
});

test.concurrent("a cron's run gives its slot up between two ticks", async () => {
  stack.flow('ticks', { concurrency: { key: 'cron', limit: 1 }, steps: [post('tick', '/tick')] });
  holdingFlow('between', { key: 'cron', limit: 1 });
  await raw.client.workflow.start('ticks', { workflowId: 'ticks', taskQueue: 'steptrail', cronSchedule: '@every 3s' });
  await until(() => bodies('/tick').length > 0);
  await startHolder('between', 'between');
  await diagnosed('ticks', 'WAITING_FOR_SLOT', /holder between/);
  await raw.handle('ticks').terminate();
});

test.concurrent('a waiter whose keeper was terminated from outside is a fault, and the offer mends it', async () => {
  holdingFlow('orphaned', { limit: 1 });
  await startHolder('orphaned', 'o-1');
  await startWaiter('orphaned', 'o-2');
  await raw.handle(await keeperOf(raw.handle('o-2'))).terminate();
  await release('o-1');
  const [offer] = (await diagnosed('o-2', 'SLOT_LOST')).nextActions;
  await stack.mcp.call(offer.tool, offer.arguments);
  expect((await release('o-2')).status).toBe('COMPLETED');
});

describe('in TypeScript', () => {
  test('a slot outlasts continue-as-new, and the tree shows only the steps', async () => {
    await startHolder('coded', 'c-1', withUrl({ laps: 2 }));
    await startWaiter('coded', 'c-2', withUrl());
    await release('c-1');
    await until(() => begun('c-2').length > 0);
    await release('c-2');
    expect(await outline('c-2')).toEqual(['begin COMPLETED', 'go COMPLETED', 'end COMPLETED']);
  });

  test('a retry, which is a reset, waits for a slot again, and replays so on a new worker', async () => {
    const mend = broken('/end');
    await startHolder('coded', 'x-1', withUrl());
    expect((await release('x-1')).status).toBe('FAILED');
    mend();
    await startHolder('coded', 'x-2', withUrl());
    const calls = bodies('/end').length;
    await stack.mcp.call('workflow_execution_retry', { executionId: 'x-1' });
    await diagnosed('x-1', 'WAITING_FOR_SLOT', /holder x-2/);
    expect(bodies('/end')).toHaveLength(calls);
    await replaceWorker();
    await release('x-2');
    expect((await stack.mcp.finish('x-1')).status).toBe('COMPLETED');
    expect(bodies('/end').slice(calls)).toEqual([{ id: 'x-2' }, { id: 'x-1' }]);
  });

  test("a reset by Temporal's own tools does not take the old answer for a slot", async () => {
    await startHolder('coded', 'y-1', withUrl());
    await startWaiter('coded', 'y-2', withUrl());
    await release('y-1');
    await until(() => begun('y-2').length > 0);
    await release('y-2');
    await startHolder('coded', 'y-3', withUrl());
    const { events } = await stack.history('y-2');
    const afterAsking = events.filter(({ eventType }) => eventType.endsWith('WORKFLOW_TASK_COMPLETED'))[1].eventId;
    await temporal(
      stack.namespace,
      'workflow',
      'reset',
      '--workflow-id',
      'y-2',
      '--event-id',
      afterAsking,
      '--reason',
      'test',
    );
    await diagnosed('y-2', 'WAITING_FOR_SLOT', /holder y-3/);
    expect(begun('y-')).toEqual(['y-1', 'y-2', 'y-3']);
    await release('y-3');
    expect((await stack.mcp.finish('y-2')).status).toBe('COMPLETED');
  });

  test('a retry goes back to before an activity that Temporal would start without a slot', async () => {
    const mend = broken('/right');
    let isOver = false;
    stack.receiver.on('/left', () => until(() => isOver).then(() => undefined));
    expect((await stack.mcp.finish(await start('pair', 'p-1', withUrl()))).status).toBe('FAILED');
    mend();
    isOver = true;
    holdingFlow('pairBlocker', { key: 'pair', limit: 1 });
    await startHolder('pairBlocker', 'p-2');
    const [offer] = (await stack.mcp.diagnose('p-1')).nextActions.filter(({ tool }) => tool.endsWith('retry'));
    await stack.mcp.call(offer.tool, offer.arguments);
    await diagnosed('p-1', 'WAITING_FOR_SLOT');
    expect(bodies('/left')).toHaveLength(1);
    await release('p-2');
    expect((await stack.mcp.finish('p-1')).status).toBe('COMPLETED');
  });

  test('runs in flight replay after their flow gains or loses `concurrency`', async () => {
    await startHolder('changing', 'g-1', withUrl());
    stack.write({ 'flows/code.ts': code('concurrency: { limit: 1 },') });
    await replaceWorker();
    await startHolder('changing', 'g-2', withUrl());
    await startWaiter('changing', 'g-3', withUrl());
    expect((await release('g-1')).status).toBe('COMPLETED');
    stack.write({ 'flows/code.ts': code('') });
    await replaceWorker();
    await signal('g-3', 'go');
    expect((await release('g-2')).status).toBe('COMPLETED');
    expect((await stack.mcp.finish('g-3')).status).toBe('COMPLETED');
  });

  test('a flow that is called as a function does not pass over its limit', async () => {
    expect((await stack.mcp.run('caller', withUrl())).error.message).toContain('Run it with executeChild');
  });

  test('a key that is empty starts nothing, and a limit of 0 does not load', async () => {
    const call = { workflowIdentifier: 'coded', input: withUrl({ key: '' }) };
    expect(await stack.mcp.refusal('workflow_execute', call)).toContain('must be some text or a number');
    stack.write({ 'flows/code.ts': code('concurrency: { limit: 0 },') });
    expect((await stack.cli('validate')).stdout).toContain('concurrency.limit');
    stack.write({ 'flows/code.ts': code('') });
  });

  test('step() calls under a rate limit, and fails under one that does not exist', async () => {
    const run = (name: string) => stack.mcp.run('limited', undefined, { args: [stack.receiver.url, name] });
    const { executionId, status } = await run('api');
    expect(status).toBe('COMPLETED');
    expect(await outline(executionId)).toEqual(['limited COMPLETED']);
    expect((await stack.history(executionId)).text).toContain('steptrail.rate.api');
    expect((await run('apo')).error.message).toMatch(/no entry of `rateLimits` in steptrail.yaml named "apo".*api/);
  });
});

test('a rate limit that the workers do not know yet is a fault that says to restart them', async () => {
  stack.configure({ rateLimits: { added: { limit: 5, per: '1s' } } });
  stack.flow('early', { steps: [post('call', '/early', { rateLimit: 'added' })] });
  await diagnosed(await start('early', 'early'), 'NO_WORKER', /rate limit "added".*restart the workers/);
  await replaceWorker();
  expect((await stack.mcp.finish('early')).status).toBe('COMPLETED');
});
