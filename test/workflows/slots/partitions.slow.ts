/**
 * Rate limits on a server with four partitions, each of which lets a burst through.
 *
 * @waits
 */
import { setTimeout as delay } from 'node:timers/promises';
import { jest } from '@jest/globals';
import { post, startStack, type Stack } from '../../support/stack.js';
import { useStockServer } from '../../support/stock-server.js';
import { until } from '../../support/until.js';

jest.setTimeout(300_000);

/** Longer than a worker that is alive and has room goes without a poll. */
const PAST_POLL_SILENCE_MS = 80_000;
const rateLimits = { rare: { limit: 1, per: '1h' }, usual: { limit: 5, per: '1s' } };

async function startCalls(stack: Stack, rateLimit: string, count: number) {
  const call = post('call', `/${rateLimit}`, { rateLimit, retry: { attempts: 1 } });
  const each = { id: 'each', forEach: `\${{ range(${count}) }}`, concurrency: count, steps: [call] };
  return stack.mcp.start(stack.flow(`${rateLimit}-${count}`, { steps: [each] }));
}

beforeAll(useStockServer);

test.concurrent('one call an hour is one call, as workers come and go, and the rest wait in good health', async () => {
  const stack = await startStack({ settings: { rateLimits } });
  const id = await startCalls(stack, 'rare', 16);
  await until(() => stack.receiver.callsTo('/rare').length > 0);
  await Promise.all([stack.startWorker(), stack.startWorker()]);
  await stack.worker.kill('SIGTERM');

  await delay(PAST_POLL_SILENCE_MS);
  expect(stack.receiver.callsTo('/rare')).toHaveLength(1);
  await until(async () => (await stack.mcp.diagnose(id)).code === 'QUEUED');
});

test.concurrent('every call is made, also once the share of a killed worker must be taken over', async () => {
  const stack = await startStack({ settings: { rateLimits: { ...rateLimits, single: { limit: 1, per: '1s' } } } });
  const second = await stack.startWorker();
  expect((await stack.mcp.finish(await startCalls(stack, 'usual', 30))).status).toBe('COMPLETED');
  expect(stack.receiver.callsTo('/usual')).toHaveLength(30);

  // The oldest worker has the one call of each period.
  await stack.worker.kill();
  expect((await stack.mcp.finish(await startCalls(stack, 'single', 3))).status).toBe('COMPLETED');
  expect(await second.kill('SIGTERM')).toBe(0);
});
