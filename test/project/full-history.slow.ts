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
  stack = await startStack();
  stack.receiver.on('/large', () => ({ body: 'x'.repeat(1_000_000) }));
  stack.flow('fetch', { steps: [post('a', '/large')], output: '${{ steps.a.output.body }}' });
});

async function runMany(name: string, step: object) {
  const steps = [
    post('hold', '/hold', { undo: handler(`/${name}/release`) }),
    { id: 'all', forEach: '${{ range(80) }}', concurrency: 80, steps: [{ id: 'one', ...step }] },
  ];
  const executionId = await stack.mcp.start(stack.flow(name, { steps }));
  return until(async () => {
    const reply = await stack.mcp.finish(executionId);
    return reply.done && reply;
  });
}

test.each([
  ['actions', post('one', '/large')],
  ['children', { workflow: 'fetch' }],
])('the outputs of 80 %s fail the run, which names the store and undoes its work', async (name, step) => {
  const before = stack.receiver.callsTo('/large').length;
  const { status, error } = await runMany(name, step);
  expect([status, error.message]).toEqual(['FAILED', expect.stringContaining('STEPTRAIL_PAYLOAD_STORE')]);
  expect(stack.receiver.callsTo(`/${name}/release`)).toHaveLength(1);
  expect(stack.receiver.callsTo('/large').length - before).toBe(80);
});

test('as many large values of `set` are spread over several runs', async () => {
  const set = "${{ range(1000).map(n, '').join(range(1000).map(m, 'x').join('')) }}";
  expect((await runMany('values', { set })).status).toBe('COMPLETED');
});
