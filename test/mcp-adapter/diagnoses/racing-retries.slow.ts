import { setTimeout as delay } from 'node:timers/promises';
import { jest } from '@jest/globals';
import { startForeign } from '../../support/foreign.js';
import { connectStdio, type Mcp } from '../../support/mcp.js';
import { startReceiver, type Receiver } from '../../support/receiver.js';
import { post, startStack } from '../../support/stack.js';
import { useStockServer } from '../../support/stock-server.js';

jest.setTimeout(400_000);

const ROUNDS = 25;

/** Each round, the second adapter calls a little later, until the retried run has ended before it does. */
async function race([first, second]: Mcp[], receiver: Receiver, start: () => Promise<string>) {
  for (let round = 0; round < ROUNDS; round++) {
    const before = receiver.calls.length;
    receiver.on('/pay', (_call, count) => ({ status: count === before + 1 ? 402 : 200 }));
    const executionId = await start();
    expect((await first.finish(executionId)).status).toBe('FAILED');

    const retry = (mcp: Mcp) => mcp.raw('workflow_execution_retry', { executionId });
    const results = await Promise.all([retry(first), delay(round * 4).then(() => retry(second))]);
    const refusals = results.filter(({ isError }) => isError).map(({ content }) => content[0].text);
    expect(refusals).toEqual([expect.stringMatching(/by another caller|is still open|completed, so it has no failed/)]);
    expect((await first.finish(executionId)).status).toBe('COMPLETED');
    expect(receiver.calls.length - before).toBe(2);
  }
}

beforeAll(useStockServer);

test.concurrent('of two adapters that resume one YAML run at once, one acts and the other is told', async () => {
  const stack = await startStack();
  const flow = stack.flow('pays', { steps: [post('pay', '/pay', { retry: { attempts: 1 } })] });
  await race([stack.mcp, await connectStdio(stack.dir, stack.env)], stack.receiver, () => stack.mcp.start(flow));
});

test.concurrent('of two adapters that reset one run at once, one acts and the other is told', async () => {
  const [f, receiver] = await Promise.all([startForeign(), startReceiver()]);
  await race([f.mcp, await connectStdio(f.dir, f.env)], receiver, () => f.start('pays', [`${receiver.url}/pay`]));
});
