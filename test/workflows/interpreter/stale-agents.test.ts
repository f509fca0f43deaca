/** A retry judges an agent by its prompt and by what its tools would send, also where history is encrypted and offloaded. */
import { randomBytes } from 'node:crypto';
import { handler, helpersFor } from '../../support/flows.js';
import { post, startStack, type Stack } from '../../support/stack.js';

let stack: Stack;
const { bodies, broken, keys, retry } = helpersFor(() => stack);

const CALL = { id: 'c', type: 'function', function: { name: 'label', arguments: '{}' } };

beforeAll(async () => {
  stack = await startStack({ env: { STEPTRAIL_ENCRYPTION_KEYS: `first:${randomBytes(32).toString('base64')}` } });
  stack.configure({ models: { default: { provider: 'openai-compatible', baseUrl: stack.receiver.url, model: 'm' } } });
  stack.receiver.on('/chat/completions', ({ body }) => {
    const message = body.messages.at(-1).role === 'tool' ? { content: 'Done.' } : { tool_calls: [CALL] };
    return { body: { choices: [{ index: 0, message: { role: 'assistant', ...message }, finish_reason: 'stop' }] } };
  });
});

/** The agent labels a hold, and the last step fails once. */
async function retriedAfterLabel(base: string, ofHold: object) {
  const page = 'A long page. '.repeat(25_000);
  stack.receiver.on(`${base}/hold`, () => ({ body: { id: new Set(keys(`${base}/hold`)).size, page } }));
  const tool = {
    name: 'label',
    description: 'Labels.',
    ...handler(`${base}/label`, '${{ [steps.hold.output.body.id] }}'),
  };
  const mend = broken(`${base}/mail`);
  const steps = [
    post('hold', `${base}/hold`, ofHold),
    { id: 'clerk', agent: { prompt: 'Label it. ${{ steps.hold.output.body.page }}', tools: [tool] } },
    post('mail', `${base}/mail`),
  ];
  const { executionId } = await stack.mcp.run(stack.flow(base.slice(1), { steps }));
  mend();
  const ended = await retry(executionId);
  expect(bodies(`${base}/label`)).toEqual([[1]]);
  return ended;
}

test('an agent for which nothing has changed is kept', async () => {
  expect((await retriedAfterLabel('/same', {})).status).toBe('COMPLETED');
});

test('an agent whose tool used a hold that has been undone is stale', async () => {
  const { status, error } = await retriedAfterLabel('/undone', { undo: handler('/undone/release') });
  expect([status, error?.type]).toEqual(['FAILED', 'STALE']);
});
