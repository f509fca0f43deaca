import { post, startStack, type Stack } from '../support/stack.js';

let stack: Stack;
let executionId: string;
const page = (args: object) => stack.mcp.call('workflow_execution_get_steps', { executionId, ...args });
const ordinals = (list) => list.map(({ ordinal }) => ordinal);
const long = 'é'.repeat(30_000);

beforeAll(async () => {
  stack = await startStack();
  const steps = [
    { id: 'checked', set: 1, verify: Array(104).fill({ that: 'output == 1' }) },
    { id: 'b', set: { long } },
    { id: 'c', if: false, set: 3 },
    { id: 'd', set: 4 },
  ];
  ({ executionId } = await stack.mcp.run(stack.flow('paged', { steps })));
});

test('steps page rightly at the edges', async () => {
  const summary = async (args: object) =>
    page(args).then(({ steps, totalSteps, nextOffset }) => [ordinals(steps), totalSteps, nextOffset]);
  expect(await summary({ offset: 2 })).toEqual([[1, 2, 3, 4], 4, null]);
  expect(await summary({ limit: 3 })).toEqual([[1, 2, 3], 4, 3]);
  expect(await summary({ limit: 2, offset: 2 })).toEqual([[3, 4], 4, null]);
  expect(await summary({ limit: 2, offset: 4 })).toEqual([[], 4, null]);
  expect(await summary({ limit: 2, offset: 99 })).toEqual([[], 4, null]);
  expect(await summary({ status: 'SKIPPED' })).toEqual([[3], 1, null]);
  expect(await summary({ nodeId: 'd' })).toEqual([[4], 1, null]);
  expect(await stack.mcp.refusal('workflow_execution_get_steps', { executionId, limit: 0 })).toMatch(
    /^INVALID_INPUT: limit/,
  );
});

test('substeps page rightly at the edges', async () => {
  const first = async (args: object) => (await page({ limit: 1, ...args })).steps[0];
  expect(await first({})).toMatchObject({ totalSubsteps: 105, substeps: { length: 100 } });
  expect(ordinals((await first({ substepOffset: 102 })).substeps)).toEqual([103, 104, 105]);
  expect(await first({ substepOffset: 105 })).toMatchObject({ totalSubsteps: 105, substeps: [] });
  expect((await first({ substepLimit: 500 })).substeps).toHaveLength(105);
  expect(await stack.mcp.refusal('workflow_execution_get_steps', { executionId, substepLimit: 501 })).toMatch(
    /^INVALID_INPUT: substepLimit.*500/,
  );
});

test('a large value is cut in the tree, and whole in the pages of get_step', async () => {
  const { content, structuredContent } = await stack.mcp.raw('workflow_execution_get_steps', { executionId });
  expect(structuredContent.steps[1].stepOutput).toMatchObject({ $truncated: true, bytes: 60_011 });
  expect(Buffer.byteLength(JSON.stringify(structuredContent))).toBeLessThan(45_000);
  expect(Buffer.byteLength(content[0].text)).toBeLessThanOrEqual(10_000);

  let json = '';
  for (let offset = 0; offset !== null;) {
    const reply = await stack.mcp.call('workflow_execution_get_step', {
      executionId,
      ordinal: 2,
      pointer: '/stepOutput/long',
      offset,
    });
    json += reply.json;
    offset = reply.nextOffset;
  }
  expect(JSON.parse(json)).toBe(long);
  expect(await stack.mcp.refusal('workflow_execution_get_step', { executionId, ordinal: 5 })).toMatch(
    /^NOT_FOUND: .*4 step/,
  );
});

test('a client that drops the text still reads first what failed, on any page, and what is left out', async () => {
  const failing = { id: 'charge', fail: 'Card declined', retry: { attempts: 7, delay: '1ms' } };
  const failed = await stack.mcp.run(stack.flow('declined', { steps: [{ id: 'first', set: 1 }, failing] }));
  const reply = await page({ executionId: failed.executionId, limit: 1 });
  expect(Object.entries(reply).slice(0, 3)).toEqual([
    ['summary', 'FAILED. 1 of 8 step(s): 1 COMPLETED. Next page: offset 1, with a limit.'],
    [
      'failures',
      [8, 7, 6, 5, 4].map((ordinal) => ({
        ordinal,
        path: 'charge',
        attempt: ordinal - 1,
        status: 'FAILED',
        undone: null,
        message: 'Card declined',
      })),
    ],
    ['notices', [expect.stringContaining('the last 5 of 7')]],
  ]);
  expect(Object.keys(reply).at(-1)).toBe('steps');
  expect(Object.keys(failed).slice(0, 4)).toEqual(['summary', 'error', 'diagnosis', 'notices']);
});

test('a page that does not read the earlier runs says that their failures are left out', async () => {
  stack.receiver.on('/once', (_call, count) => ({ status: count === 1 ? 400 : 200 }));
  const steps = [post('send', '/once'), { id: 'last', set: 1 }];
  const { executionId } = await stack.mcp.run(stack.flow('retried', { steps }));
  await stack.mcp.call('workflow_execution_retry', { executionId });
  await stack.mcp.finish(executionId);
  const read = (offset: number) => page({ executionId, limit: 1, offset });
  expect(await read(2)).toMatchObject({
    failures: [],
    notices: [expect.stringContaining('not cover the first 1 step')],
  });
  expect(await read(0)).toMatchObject({ failures: [{ ordinal: 1, path: 'send' }], notices: [] });
});
