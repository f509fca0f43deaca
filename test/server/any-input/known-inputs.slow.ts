/** Inputs that once stopped a process, and what the audit log must say. */
import { CATALOG } from '../../../dist/mcp-adapter/catalog/index.js';
import { listingOf } from '../../../dist/mcp-adapter/catalog/listing.js';
import { connectHttp, type Mcp } from '../../support/mcp.js';
import { ROOT } from '../../support/processes.js';
import { startStack, type Stack } from '../../support/stack.js';
import { until } from '../../support/until.js';
import { startServe, tokenFor, type Serve } from '../serving.js';

const HALF = 'Thanks \ud83d';
const ESCAPED = 'Thanks \\ud83d';
const CENTS = { type: 'number', multipleOf: 0.01 };

const FILES = {
  'actions/raise.ts': `
    import { ActionError, defineAction } from 'steptrail/action';
    export default defineAction({ run({ text }: any) { throw new ActionError(text, { type: text, body: text }); } });`,
  'flows/code.ts': `
    import * as workflow from '@temporalio/workflow';

    export async function names(name: string) {
      const calls = [
        () => workflow.executeChild('names', { workflowId: name }),
        () => workflow.executeChild('names', { memo: { [name]: 1 } }),
        () => workflow.getExternalWorkflowHandle('other').signal(name),
        () => workflow.scheduleActivity('raise', [], { activityId: name, startToCloseTimeout: '1m' }),
        () => workflow.scheduleLocalActivity(name, [], { startToCloseTimeout: '1m' }),
        () => workflow.makeContinueAsNewFunc({ taskQueue: name })(),
      ];
      const errors: string[] = [];
      for (const call of calls) await call().catch((error) => errors.push(error.message));
      await workflow.getExternalWorkflowHandle(name).cancel().catch(() => undefined);
      workflow.upsertMemo({ [name]: 1 });
      return errors;
    }

    export async function typed(type: any) {
      throw workflow.ApplicationFailure.create({ message: 'Refused', type });
    }

    export async function buggy(text: string) {
      throw new Error(text);
    }`,
};

let stack: Stack, serve: Serve, admin: Mcp;
beforeAll(async () => {
  const shop = { command: process.execPath, args: [`${ROOT}test/activities/shop-server.js`] };
  stack = await startStack({ files: FILES, settings: { mcpServers: { shop } } });
  const token = await tokenFor(stack.dir, 'admin', 'read,run,operate');
  serve = await startServe(stack);
  admin = await connectHttp(serve.url, token);
});

describe('half of a surrogate pair', () => {
  test('is an escape in a failure, and stays as it is in data', async () => {
    const text = '${{ inputs.text }}';
    const raise = { uses: 'raise', with: { text }, continueOnError: true };
    stack.flow('thanks', {
      inputs: { text: {} },
      steps: [
        { id: 'remote', ...raise },
        { id: 'local', ...raise, local: true },
      ],
      output: ['${{ steps.remote.error }}', '${{ steps.local.error }}'],
    });
    const error = { message: ESCAPED, type: ESCAPED, body: HALF };
    expect((await admin.run('thanks', { text: HALF })).result).toMatchObject([error, error]);
    stack.flow('refuses', { inputs: { text: {} }, steps: [{ id: 'no', fail: text }] });
    expect(await admin.run('refuses', { text: HALF })).toMatchObject({ status: 'FAILED', error: { message: ESCAPED } });
  });

  test("in a list that is given as an error's type is JSON text", async () => {
    expect((await admin.run('typed', [HALF])).error.type).toBe(`["${ESCAPED}"]`);
  });

  test("in a workflow task's error leaves the worker running", async () => {
    const executionId = await admin.start('buggy', HALF);
    await until(async () => JSON.stringify(await admin.diagnose(executionId)).includes('Thanks \\\\ud83d'));
    await admin.call('workflow_execution_stop', { executionId, mode: 'terminate' });
  });

  test('in an id or a name fails the call that workflow code makes', async () => {
    const executionId = await admin.start('names', HALF);
    const { result } = await admin.finish(executionId);
    expect(result).toEqual(Array(6).fill(expect.stringContaining(`"${ESCAPED}" holds half of a surrogate pair`)));
    expect((await stack.history(executionId)).json).toContain(`${JSON.stringify(ESCAPED)}:`);
  });

  test.each([
    ['workflow_execute', { workflowIdentifier: 'names', executionId: HALF.padStart(50) }, 'executionId'],
    ['workflow_execution_stop', { executionId: 'any', reason: HALF }, 'reason'],
    ['workflow_batch', { action: 'cancel', executionIds: ['whole', HALF] }, 'executionIds'],
  ])('is refused by %s', async (tool, args, name) => {
    expect(await admin.refusal(tool, args)).toMatch(new RegExp(`^INVALID_INPUT: ${name}: .* half of a surrogate pair`));
  });
});

test('19.99 is a multiple of 0.01 for an input, a check, a child and the result of an MCP tool', async () => {
  const price = '${{ inputs.price }}';
  stack.flow('child', { inputs: { price: CENTS }, steps: [{ id: 'price', set: price, verify: [{ schema: CENTS }] }] });
  stack.flow('priced', {
    inputs: { price: CENTS },
    steps: [
      { id: 'child', workflow: 'child', with: { price } },
      { id: 'asked', uses: 'mcp', with: { server: 'shop', tool: 'price' } },
    ],
  });
  expect(await admin.run('priced', { price: 19.99 })).toMatchObject({ status: 'COMPLETED' });
  await expect(admin.start('priced', { price: 19.999 })).rejects.toThrow('must be multiple of 0.01');
});

test('other calls are answered while a definition is checked', async () => {
  const allOf = Array.from({ length: 300 }, (_, index) => ({ pattern: `(a?){1000}${index}` }));
  const definition = JSON.stringify({ name: 'slow', inputs: { a: { allOf } }, steps: [{ id: 'a', set: '${{ b }}' }] });
  await admin.call('workflow_validate', { definition: '' });
  await admin.call('workflow_list');
  let isChecked = false;
  const checked = admin.raw('workflow_validate', { definition }).then(() => (isChecked = true));
  for (let calls = 0; calls < 5; calls++) await admin.call('workflow_list');
  expect(isChecked).toBe(false);
  await checked;
});

describe('the audit log', () => {
  const linesOf = (tool: string, who = 'admin') =>
    serve.auditLines().filter((line) => line.tool === tool && line.who === who);

  test('has a line for a refused call, whatever its arguments are', async () => {
    const reader = await connectHttp(serve.url, await tokenFor(stack.dir, 'reader', 'read'));
    expect(await reader.refusal('workflow_batch', { executionIds: [{ toString: 1 }] })).toMatch(/^FORBIDDEN/);
    expect(await until(() => linesOf('workflow_batch', 'reader')[0])).toMatchObject({ executionIds: ['[not logged]'] });
    await reader.call('workflow_list');
  });

  test('names each execution of a group that a batch acted on, and the options of a retry', async () => {
    stack.flow('broken', { steps: [{ id: 'no', fail: 'Out of stock' }] });
    const ids = await Promise.all([1, 2].map(() => admin.start('broken')));
    const { groupId } = await until(async () => {
      const { groups } = await admin.call('workflow_health');
      return groups.find(({ executionIds }) => ids.every((id) => executionIds.includes(id)));
    });
    await admin.call('workflow_batch', { action: 'retry', groupId, atMost: 2, useLatestDefinition: true });
    await until(() => linesOf('workflow_batch').some(({ done }) => done === 2));
    const ofEach = linesOf('workflow_batch').filter(({ executionId }) => executionId);
    expect(ofEach.map(({ executionId }) => executionId).sort()).toEqual(ids.toSorted());
    expect(ofEach[0]).toMatchObject({ action: 'retry', groupId, useLatestDefinition: true, outcome: 'DONE' });

    await admin.finish(ids[0]);
    await admin.call('workflow_execution_retry', { executionId: ids[0], useLatestDefinition: 'True' });
    expect(await until(() => linesOf('workflow_execution_retry')[0])).toMatchObject({ useLatestDefinition: true });
  });

  test("has every argument of every tool that changes something, but for users' data and prose", async () => {
    const unlogged = new Set<string>();
    for (const tool of CATALOG.filter(({ effect }) => effect !== 'reads')) {
      const names = Object.keys(listingOf(tool).inputSchema.properties as object);
      await admin.refusal(tool.name, { ...Object.fromEntries(names.map((name) => [name, 'probe'])), unknown: 1 });
      const line = await until(() => linesOf(tool.name).find((each) => Object.values(each).includes('probe')));
      for (const name of names) if (line[name] !== 'probe') unlogged.add(name);
    }
    expect([...unlogged].sort()).toEqual([
      'args',
      'comment',
      'input',
      'inputJson',
      'output',
      'outputJson',
      'reason',
      'values',
    ]);
  });
});
