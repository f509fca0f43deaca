/** A step that runs again after a new decision keeps its idempotency key only if the values are the same. */
import { helpersFor } from '../support/flows.js';
import { post, startStack, type Stack } from '../support/stack.js';
import { until } from '../support/until.js';

let stack: Stack;
const { approve, bodies, broken, keys, retry, waitingAt } = helpersFor(() => stack);

const AMOUNT = '${{ steps.gate.output.values.amount }}';
const gate = (more = {}) => ({ id: 'gate', approval: { fields: { amount: { type: 'integer' } }, ...more } });
const pay = (amount: unknown) => post('pay', '/${{ execution.id }}', {}, { amount });
const callChild = { id: 'child', workflow: 'pays', with: { amount: AMOUNT } };
const hold = { id: 'hold', wait: { signal: 'never' } };

const STEPS = {
  direct: [gate(), pay('${{ steps.gate.output.values }}')],
  derived: [
    gate(),
    { id: 'cents', set: '${{ steps.gate.output.values.amount * 100 }}' },
    pay('${{ steps.cents.output }}'),
  ],
  item: [gate(), { id: 'each', forEach: '${{ [steps.gate.output.values.amount] }}', steps: [pay('${{ item }}')] }],
  write: [{ ...gate(), write: [{ uses: 'http', with: pay('${{ output.values.amount }}').with }] }],
  child: [gate(), callChild],
  unrelated: [gate(), pay('${{ steps.gate.output.by }}')],
};

const FILES = {
  'flows/code.ts': `
    import { condition } from '@temporalio/workflow';
    import { approval, step } from 'steptrail/workflow';
    import { z } from 'zod';

    export async function code(url: string) {
      const { values } = await approval('gate', { fields: { amount: z.int() } });
      await step('pay', { uses: 'http', with: { method: 'POST', url, body: values } });
      await condition(() => false);
    }
    export async function nulls() {
      const fields = { owner: z.string().nullish(), count: z.coerce.number().optional() };
      return (await approval('gate', { fields })).values;
    }
  `,
  'flows/pays.yaml': { name: 'pays', inputs: { amount: {} }, steps: [pay('${{ inputs.amount }}')] },
};

beforeAll(async () => {
  stack = await startStack({ files: FILES, settings: { http: { allow: ['127.0.0.1'] } } });
});

/** For each call, the number of the first call that had its key. */
const firstUses = (path: string) => keys(path).map((key, _index, all) => all.indexOf(key));

test.concurrent.each(['code', ...Object.keys(STEPS)])('after a reset: %s', async (kind) => {
  const executionId = `reset-${kind}`;
  const path = kind === 'child' ? `/${executionId}%2Fchild` : `/${executionId}`;
  if (kind === 'code') await stack.mcp.start('code', stack.receiver.url + path, { executionId });
  else await stack.mcp.start(stack.flow(kind, { steps: [...STEPS[kind], hold] }), {}, { executionId });

  for (const [pass, amount] of [10, 20, 10].entries()) {
    if (pass > 0) await stack.mcp.call('workflow_execution_repair', { executionId, action: 'reset', step: 1 });
    await approve(executionId, 'gate', { values: { amount }, comment: `Pass ${pass}` });
    await until(() => keys(path).length > pass);
    if (kind !== 'code') await waitingAt(executionId, 'hold');
  }
  expect(firstUses(path)).toEqual(kind === 'unrelated' ? [0, 0, 0] : [0, 1, 0]);
});

test.concurrent.each(['direct', 'derived', 'child'])('after a retry that asks again: %s', async (kind) => {
  const executionId = `retry-${kind}`;
  const path = kind === 'child' ? `/${executionId}%2Fchild` : `/${executionId}`;
  const save = (message: string) => stack.flow(`again_${kind}`, { steps: STEPS[kind].with(0, gate({ message })) });
  broken(path);
  await stack.mcp.start(save('Pay?'), {}, { executionId });
  for (const [pass, amount] of [10, 10, 20].entries()) {
    save(`Pay, pass ${pass}?`);
    if (pass > 0) await stack.mcp.call('workflow_execution_retry', { executionId, useLatestDefinition: true });
    await approve(executionId, 'gate', { values: { amount } });
    await stack.mcp.finish(executionId);
  }
  await retry(executionId);
  expect(firstUses(path)).toEqual([0, 0, 2, 2]);
});

test.concurrent('in TypeScript, null reaches a field that takes it, and empties one that does not', async () => {
  const executionId = await stack.mcp.start('nulls');
  await approve(executionId, 'gate', { values: { owner: null, count: null } });
  expect((await stack.mcp.finish(executionId)).result).toEqual({ owner: null });
});

test.concurrent('a new decision for a value that a finished step has used makes that step stale', async () => {
  const notify = post('notify', '/used/notify');
  const save = (message: string) =>
    stack.flow('used', { steps: [...STEPS.derived.with(0, gate({ message })), notify] });
  const mend = broken('/used/notify');
  const executionId = await stack.mcp.start(save('Pay?'), {}, { executionId: 'used' });
  await approve(executionId, 'gate', { values: { amount: 10 } });
  await stack.mcp.finish(executionId);

  mend();
  save('Pay now?');
  await stack.mcp.call('workflow_execution_retry', { executionId, useLatestDefinition: true });
  await approve(executionId, 'gate', { values: { amount: 20 } });
  expect((await stack.mcp.finish(executionId)).error).toMatchObject({
    type: 'STALE',
    message: expect.stringMatching(/^pay /),
  });

  // The payment is to be made a second time, which its approval did not cover.
  await stack.mcp.call('workflow_execution_retry', { executionId, repeat: ['pay'] });
  await approve(executionId, 'gate', { values: { amount: 20 } });
  expect((await stack.mcp.finish(executionId)).status).toBe('COMPLETED');
  expect(bodies('/used')).toEqual([{ amount: 1000 }, { amount: 2000 }]);
});
