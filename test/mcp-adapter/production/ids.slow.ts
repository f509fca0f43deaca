/** On a server that holds ids to the 255 bytes that its SQL store would. */
import { helpersFor } from '../../support/flows.js';
import { post, startStack, type Stack } from '../../support/stack.js';
import { useStockServer } from '../../support/stock-server.js';
import { cli } from '../../support/processes.js';

let stack: Stack;
const { bodies, broken, retry } = helpersFor(() => stack);

const CODE = `
  import { executeChild } from '@temporalio/workflow';
  export async function spawns(workflowId: string) {
    return executeChild('leaf', { workflowId });
  }
`;

beforeAll(useStockServer);
beforeAll(async () => {
  stack = await startStack({
    files: { 'flows/spawns.ts': CODE },
    settings: { rateLimits: { api: { limit: 5, per: '1s' } } },
  });
  const ID = { id: '${{ execution.id }}' };
  stack.flow('leaf', { steps: [post('first', '/first', {}, ID), post('second', '/second', {}, ID)] });
  stack.flow('middle', { steps: [{ id: 'leaf', workflow: 'leaf' }] });
  stack.flow('root', {
    steps: [{ id: 'each', forEach: [1, 2], concurrency: 1, steps: [{ id: 'middle', workflow: 'middle' }] }],
  });
});

test.each([
  ['ASCII', 'a'.repeat(255)],
  ['characters of four bytes', '😀'.repeat(63)],
])('the children of a run whose id is %s get ids that fit, and keep them in a retry', async (_, executionId) => {
  const mend = broken('/second');
  const sentBefore = bodies('/first').length;
  expect((await stack.mcp.run('root', undefined, { executionId })).status).toBe('FAILED');
  mend();
  expect((await retry(executionId)).status).toBe('COMPLETED');

  const idsAt = (path: string) => bodies(path).map(({ id }) => id);
  const leaves = idsAt('/first').slice(sentBefore);
  expect(leaves).toHaveLength(2);
  expect(leaves[0]).not.toBe(leaves[1]);
  expect(idsAt('/second').slice(-2)).toEqual(leaves);
  for (const id of leaves) {
    expect(Buffer.byteLength(id)).toBeLessThanOrEqual(255);
    expect(id).toMatch(/^(a{222}|(😀){55}.*)~[\da-f]{32}$/u);
    expect(await stack.mcp.status(id)).toBe('COMPLETED');
  }
});

test("a child's id of 255 bytes is left as it is", async () => {
  const executionId = 'b'.repeat(250);
  await stack.mcp.run('middle', undefined, { executionId });
  expect(await stack.mcp.status(`${executionId}/leaf`)).toBe('COMPLETED');
});

test.each<[object, string]>([
  [{ executionId: 'c'.repeat(256) }, 'The execution id "c+…" has 256 bytes, and Temporal can store at most 255'],
  [{ executionId: 'é'.repeat(128) }, 'The execution id "é+…" has 256 bytes'],
  [{ workflowIdentifier: 'w'.repeat(256), taskQueue: 'theirs', executionId: 'w' }, 'The workflow\'s name "w+…"'],
  [{ workflowIdentifier: 'w'.repeat(240), taskQueue: 'theirs', idempotencyKey: 'k' }, 'The execution id "w+…"'],
  [{ taskQueue: 'q'.repeat(246) }, 'The task queue "q+…" has 246 bytes, and Temporal can store at most 245'],
])('a start with an id that is too long is refused by name (%#)', async (more, why) => {
  const refusal = await stack.mcp.refusal('workflow_execute', { workflowIdentifier: 'leaf', ...more });
  expect(refusal).toMatch(new RegExp(`^INVALID_INPUT: ${why}`));
});

test("a schedule's id leaves room for what Temporal adds to it", async () => {
  const set = { action: 'set', workflowIdentifier: 'leaf', every: '1000d' };
  await stack.mcp.call('workflow_schedule_manage', { ...set, scheduleId: 'é'.repeat(116) });
  expect(await stack.mcp.refusal('workflow_schedule_manage', { ...set, scheduleId: 'é'.repeat(117) })).toMatch(
    /The schedule id "é+…" has 234 bytes, and Temporal can store at most 232/,
  );
});

test('code that gives a child too long an id fails, and says so', async () => {
  const { status, error } = await stack.mcp.run('spawns', 'd'.repeat(256));
  expect(status).toBe('FAILED');
  expect(error.message).toMatch(/The workflow id "d+…" has 256 bytes/);
});

test("a worker does not start if a rate limit's queue would have too long a name", async () => {
  const env = { ...stack.env, TEMPORAL_TASK_QUEUE: 'q'.repeat(240) };
  const { code, stderr } = await cli(['worker', '--dir', stack.dir], { env });
  expect(code).not.toBe(0);
  expect(stderr).toMatch(/The task queue "q+…" has 249 bytes/);
});
