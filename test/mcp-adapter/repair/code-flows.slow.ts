/** Keys, hazards and questions in TypeScript flows, whose code runs again on every attempt, replay and reset. */
import { helpersFor } from '../../support/flows.js';
import { startStack, type Stack } from '../../support/stack.js';
import { useStockServer } from '../../support/stock-server.js';
import { until } from '../../support/until.js';

const NEVER = new Promise<never>(() => {});

const flows = (question: string) => ({
  'flows/code.ts': `
    import { condition, executeChild } from '@temporalio/workflow';
    import { approval, step } from 'steptrail/workflow';

    const post = (id: string, url: string, more = {}) =>
      step(id, { uses: 'http', with: { method: 'POST', url: url + '/' + id }, retry: { attempts: 2, delay: '10ms' }, ...more });

    export async function stamped(url: string) {
      await post('charge', url, { write: [{ uses: 'http', with: () => ({ url: url + '/book', body: { at: Date.now() } }) }] });
    }
    export const parent = ({ child, url }: any) => executeChild(child, { args: [url] });
    export const slow = (url: string) => post('charge', url, { timeout: '500ms' });
    export const unchecked = (url: string) => post('charge', url, { verify: [{ that: () => false }] });
    export const once = (url: string) => post('charge', url, { retry: { attempts: 1 } });
    export const open = (url: string) => post('charge', url).then(() => condition(() => false));
    export async function looking(url: string) {
      await post('search', url, { readOnly: true });
      await post('charge', url);
    }
    export async function checked(url: string) {
      await post('reserve', url, { verify: [{ that: () => true }] });
      await post('charge', url);
    }
    export const asking = () => approval('gate', { message: '${question}' });
  `,
});

let stack: Stack;
const { approve, broken, keys, waitingAt } = helpersFor(() => stack);
const urlOf = (base: string) => `${stack.receiver.url}/${base}`;

async function hazardsOfRetry(flow: string, input: unknown) {
  const { executionId, status } = await stack.mcp.run(flow, input);
  expect(status).toBe('FAILED');
  const { hazards } = await stack.mcp.call('workflow_execution_retry', { executionId, dryRun: true });
  return hazards.map(({ code }) => code);
}

beforeAll(useStockServer);
beforeAll(async () => {
  stack = await startStack({ settings: { http: { allow: ['127.0.0.1'] } }, files: flows('Pay?') });
});

test("a write's input is made once, so its attempts have one key", async () => {
  stack.receiver.on('/stamped/book', (_, count) => ({ status: count === 1 ? 503 : 200 }));
  expect((await stack.mcp.run('stamped', urlOf('stamped'))).status).toBe('COMPLETED');
  expect(keys('/stamped/book')).toEqual([keys('/stamped/book')[0], keys('/stamped/book')[0]]);
});

test('a write that timed out is a hazard only where it would get a new key', async () => {
  stack.receiver.on('/slow/charge', () => NEVER);
  expect(await hazardsOfRetry('slow', urlOf('slow'))).toEqual([]);
  expect(await hazardsOfRetry('parent', { child: 'slow', url: urlOf('slow') })).toEqual(['outcome_unknown']);
});

test('so is a write that succeeded and failed its check', async () => {
  expect(await hazardsOfRetry('unchecked', urlOf('unchecked'))).toEqual([]);
  expect(await hazardsOfRetry('parent', { child: 'unchecked', url: urlOf('unchecked') })).toEqual(['outcome_unknown']);
});

test('and one that a restart would cut off', async () => {
  stack.receiver.on('/open/charge', () => NEVER);
  const executionId = await stack.mcp.start('open', urlOf('open'));
  await until(() => keys('/open/charge').length > 0);
  const request = { executionId, action: 'restart', reason: 'Stuck.', dryRun: true };
  expect((await stack.mcp.call('workflow_execution_repair', request)).hazards).toMatchObject([
    { code: 'outcome_unknown' },
  ]);
});

test('the only attempt of a write is in doubt when its answer cannot be read', async () => {
  stack.receiver.on('/once/charge', () => ({ headers: { 'content-encoding': 'gzip' }, body: 'Not gzip.' }));
  expect(await hazardsOfRetry('once', urlOf('once'))).toEqual(['outcome_unknown']);
});

test('a step that declares readOnly is repeated with no hazard', async () => {
  broken('/looking/charge');
  expect(await hazardsOfRetry('parent', { child: 'looking', url: urlOf('looking') })).toEqual([]);
});

test('a finished step whose inline check comes after the reset point is kept', async () => {
  const mend = broken('/checked/charge');
  const { executionId } = await stack.mcp.run('checked', urlOf('checked'));
  mend();
  const { repeated_count, kept_count } = await stack.mcp.call('workflow_execution_retry', { executionId });
  expect([repeated_count, kept_count, (await stack.mcp.finish(executionId)).status]).toEqual([0, 1, 'COMPLETED']);
  expect(keys('/checked/reserve')).toHaveLength(1);
});

test('an open approval can be decided after a deploy that rewords its message', async () => {
  const executionId = await stack.mcp.start('asking');
  await waitingAt(executionId, 'gate');
  await stack.worker.kill('SIGTERM');
  stack.write(flows('Shall we pay?'));
  await stack.startWorker();
  await approve(executionId, 'gate');
  expect((await stack.mcp.finish(executionId)).status).toBe('COMPLETED');
});
