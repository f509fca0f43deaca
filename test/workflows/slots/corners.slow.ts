/** Limits where they meet children, retries, crons, agents and changed code. Payloads are encrypted throughout. */
import { postTool, startAgentStack, type AgentStack } from '../../activities/model/agent-stack.js';
import { inOrder } from '../../activities/model/model-server.js';
import { gate } from '../../support/receiver.js';
import { post } from '../../support/stack.js';
import { useStockServer } from '../../support/stock-server.js';
import { until } from '../../support/until.js';
import { temporalClientOf } from '../support.js';
import { slotHelpers } from './support.js';

let stack: AgentStack;
const { begun, bodies, broken, diagnosed, holdingFlow, release, start, startHolder, stop } = slotHelpers(() => stack);

const code = (limits: readonly (string | undefined)[]) => `
  import { defineSignal, executeChild, makeContinueAsNewFunc, setHandler, sleep, startChild, workflowInfo } from '@temporalio/workflow';
  import { defineWorkflow, step } from 'steptrail/workflow';
  import { z } from 'zod';

  const post = (url: string, path: string, rateLimit?: string | null) =>
    step(path, {
      uses: 'http',
      with: { method: 'POST', url: url + '/' + path, body: { id: workflowInfo().workflowId } },
      rateLimit: rateLimit ?? undefined,
    });
  const go = () => new Promise<void>((resolve) => setHandler(defineSignal('go'), resolve));
  const input = z.object({ url: z.string(), isLast: z.boolean().default(false) });

  export const relay = defineWorkflow({
    input,
    concurrency: { limit: 1 },
    async run({ url, isLast }) {
      await post(url, 'begin');
      if (isLast) return;
      await startChild('relay', { workflowId: 'relay-2', args: [{ url, isLast: true }], parentClosePolicy: 'ABANDON' });
      await go();
    },
  });
  export const first = defineWorkflow({
    input,
    concurrency: { limit: 1 },
    run: (given) => makeContinueAsNewFunc({ workflowType: 'second' })(given),
  });
  export const second = defineWorkflow({ input, concurrency: { limit: 1 }, run: ({ url }) => post(url, 'begin') });
  export const overdue = defineWorkflow({ concurrency: { limit: 1 }, run: () => sleep('1h') });
  export async function codedRelease(url: string) {
    await post(url, 'build');
    await executeChild('rollout', { workflowId: workflowInfo().workflowId + '/rollout' });
  }
  export const pair = defineWorkflow({
    input,
    concurrency: { limit: 1 },
    async run({ url }) {
      await Promise.all([post(url, 'left'), post(url, 'first').then(() => post(url, 'right'))]);
      await post(url, 'last');
    },
  });
  export async function tuned(url: string) {
    const limits = ${JSON.stringify(limits)};
    await Promise.all([post(url, 'a', limits[0]), post(url, 'b', limits[1]), post(url, 'c', limits[2])]);
    await post(url, 'd', limits[3]);
    await go();
    await post(url, 'e', limits[4]);
  }
  export async function misspelt(url: string) {
    const ends = await Promise.allSettled([post(url, 'a', 'apo'), post(url, 'b', 'apo'), post(url, 'c', 'api')]);
    return ends.map(({ status }) => status);
  }
`;

const withUrl = () => ({ url: stack.receiver.url });
const startPlain = (name: string, executionId: string) =>
  stack.mcp.start(name, undefined, { executionId, args: [stack.receiver.url] });

beforeAll(useStockServer);
beforeAll(async () => {
  stack = await startAgentStack(() => ({
    files: { 'flows/code.ts': code(['api', 'api', undefined, undefined, undefined]) },
    env: { STEPTRAIL_ENCRYPTION_KEYS: `one:${btoa('k'.repeat(32))}` },
    settings: {
      http: { allow: ['127.0.0.1'] },
      rateLimits: { api: { limit: 50, per: '1s' }, other: { limit: 50, per: '1s' } },
    },
  }));
});

test.concurrent('a newcomer is not skipped for a holder that was terminated during an action', async () => {
  const stuck = gate();
  stack.receiver.on('/sync', () => stuck.opened);
  stack.flow('sync', { concurrency: { limit: 1, onFull: 'skip' }, steps: [post('sync', '/sync')] });
  await start('sync', 'sync-1');
  await until(() => bodies('/sync').length > 0);
  stack.receiver.on('/sync', () => undefined);
  await stop('sync-1', 'terminate');
  expect((await stack.mcp.finish(await start('sync', 'sync-2'))).status).toBe('COMPLETED');
  stuck.open();
});

test.concurrent('a child that its parent abandons waits for the slot of that parent', async () => {
  await startHolder('relay', 'relay-1', withUrl());
  await until(() => stack.mcp.status('relay-2').catch(() => undefined));
  await diagnosed('relay-2', 'WAITING_FOR_SLOT', /key "relay".*holder relay-1/);
  await release('relay-1');
  expect((await stack.mcp.finish('relay-2')).status).toBe('COMPLETED');
});

test.concurrent('a run that continues as another flow waits for the slot of that flow', async () => {
  holdingFlow('secondBlocker', { key: 'second', limit: 1 });
  await startHolder('secondBlocker', 'n-1');
  await diagnosed(await start('first', 'n-2', withUrl()), 'WAITING_FOR_SLOT', /key "second"/);
  expect(begun('n-')).toEqual(['n-1']);
  await release('n-1');
  expect((await stack.mcp.finish('n-2')).status).toBe('COMPLETED');
});

test.concurrent('a run that timed out does not keep its slot until Temporal tries it again', async () => {
  const raw = await temporalClientOf(stack);
  const options = { workflowRunTimeout: '20s', retry: { initialInterval: '1h' } } as const;
  await raw.client.workflow.start('overdue', { workflowId: 'overdue', taskQueue: 'steptrail', ...options });
  await diagnosed('overdue', 'WAITING_FOR_TIMER');
  holdingFlow('afterOverdue', { key: 'overdue', limit: 1 });
  await start('afterOverdue', 'after-overdue');
  expect((await release('after-overdue')).status).toBe('COMPLETED');
});

test.concurrent('a waiter that times out says that it waited for a slot', async () => {
  holdingFlow('patient', { key: 'timed', limit: 1 });
  holdingFlow('impatient', { key: 'timed', limit: 1 }, { timeout: '15s' });
  await startHolder('patient', 'w-1');
  const { diagnosis } = await stack.mcp.finish(await start('impatient', 'w-2'));
  expect(diagnosis.summary).toContain('reached its timeout while it waited for a concurrency slot');
});

test.concurrent('the child of a retried parent does not replace newer work', async () => {
  const mend = broken('/build');
  holdingFlow('rollout', { limit: 1, onFull: 'replace' });
  stack.flow('release', { steps: [post('build', '/build'), { id: 'rollout', workflow: 'rollout' }] });
  const olds = [await start('release', 'old'), await startPlain('codedRelease', 'old-code')];
  for (const id of olds) expect((await stack.mcp.finish(id)).status).toBe('FAILED');
  mend();
  await startHolder('rollout', 'newer');
  for (const executionId of olds) {
    await stack.mcp.call('workflow_execution_retry', { executionId });
    await diagnosed(executionId, 'WAITING_FOR_SLOT', /holder newer/);
  }
  expect((await release('newer')).status).toBe('COMPLETED');

  await until(() => begun('old/').length > 0);
  await start('release', 'newest');
  expect((await stack.mcp.finish('old/rollout')).diagnosis.summary).toContain('Replaced by newest/rollout');
});

test.concurrent('a retry that waits for its slot cannot be reset to where an activity was open', async () => {
  broken('/last');
  stack.receiver.on('/left', () => until(() => bodies('/right').length > 0).then(() => undefined));
  expect((await stack.mcp.finish(await start('pair', 'p-1', withUrl()))).status).toBe('FAILED');
  holdingFlow('pairBlocker', { key: 'pair', limit: 1 });
  await startHolder('pairBlocker', 'p-2');
  await stack.mcp.call('workflow_execution_retry', { executionId: 'p-1' });
  await diagnosed('p-1', 'WAITING_FOR_SLOT');
  const { ordinal } = (await stack.mcp.steps('p-1')).find(({ path }) => path === 'right');
  const reset = { executionId: 'p-1', action: 'reset', step: ordinal, reason: 'test' };
  expect(await stack.mcp.refusal('workflow_execution_repair', reset)).toContain(
    'before the execution has its concurrency slot',
  );
});

test.concurrent("an agent's turns go through its rate limit, and its tools do not", async () => {
  const script = inOrder({ calls: [{ name: 'weather', args: { city: 'Oslo' } }] }, { text: 'Cold.' });
  const tools = [postTool('weather', '/weather')];
  const { id, status, result } = await stack.runAgent('asks', script, { tools }, { rateLimit: 'api' });
  expect([status, result]).toEqual(['COMPLETED', 'Cold.']);
  const scheduled = (await stack.history(id)).events.flatMap(
    (event) => event.activityTaskScheduledEventAttributes ?? [],
  );
  expect(scheduled.map(({ taskQueue }) => taskQueue.name)).toEqual([
    'steptrail.rate.api',
    'steptrail',
    'steptrail.rate.api',
  ]);
});

describe('in TypeScript', () => {
  test('each of the steps that name an unknown rate limit at once fails', async () => {
    const { result } = await stack.mcp.finish(await startPlain('misspelt', 'misspelt'));
    expect(result).toEqual(['rejected', 'rejected', 'fulfilled']);
  });

  test('a run in flight replays after its steps gain, lose or change their rate limits', async () => {
    await diagnosed(await startPlain('tuned', 'tuned'), 'WAITING_FOR_INPUT');
    stack.write({ 'flows/code.ts': code([undefined, 'other', 'api', 'other', 'other']) });
    await stack.worker.kill();
    stack.worker = await stack.startWorker();
    expect((await release('tuned')).status).toBe('COMPLETED');
    expect((await stack.history('tuned')).text).toContain('steptrail.rate.other');
  });
});
