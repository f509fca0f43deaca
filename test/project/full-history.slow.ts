/**
 * With no payload store, results that would fill a history fail their steps before Temporal terminates the run.
 *
 * @alone
 */
import { handler } from '../support/flows.js';
import { post, startStack, type Stack } from '../support/stack.js';
import { until } from '../support/until.js';

let stack: Stack;

beforeAll(async () => {
  // With quick heartbeats, a busy machine would give up some of the 500 calls and repeat them.
  stack = await startStack({ settings: { worker: {} } });
  stack.receiver.on('/large', () => ({ body: 'x'.repeat(1_000_000) }));
  stack.receiver.on('/medium', () => ({ body: 'x'.repeat(200_000) }));
  stack.flow('fetch', { steps: [post('a', '/large')], output: '${{ steps.a.output.body }}' });
});

async function runMany(name: string, count: number, step: object) {
  const steps = [
    post('hold', '/hold', { undo: handler(`/${name}/release`) }),
    { id: 'all', forEach: `\${{ range(${count}) }}`, concurrency: count, steps: [{ id: 'one', ...step }] },
  ];
  const executionId = await stack.mcp.start(stack.flow(name, { steps }));
  return until(async () => {
    const reply = await stack.mcp.finish(executionId);
    return reply.done && reply;
  });
}

test.each([
  [80, 'large-actions', '/large', post('one', '/large')],
  [80, 'children', '/large', { workflow: 'fetch' }],
  [500, 'medium-actions', '/medium', post('one', '/medium')],
])('the outputs of %i %s fail the run, which names the store and undoes its work', async (count, name, path, step) => {
  const before = stack.receiver.callsTo(path).length;
  const { status, error } = await runMany(name, count, step);
  expect([status, error.message]).toEqual(['FAILED', expect.stringContaining('STEPTRAIL_PAYLOAD_STORE')]);
  expect(stack.receiver.callsTo(`/${name}/release`)).toHaveLength(1);
  expect(stack.receiver.callsTo(path).length - before).toBe(count);
});

test('as many large values of `set` are spread over several runs', async () => {
  const set = "${{ range(1000).map(n, '').join(range(1000).map(m, 'x').join('')) }}";
  expect((await runMany('values', 80, { set })).status).toBe('COMPLETED');
});
