import { once } from 'node:events';
import { createServer } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { onCleanup } from '../support/cleanup.js';
import { gate } from '../support/receiver.js';
import { post, startStack } from '../support/stack.js';
import { until } from '../support/until.js';

test('an action is not called again while a slow store takes its output', async () => {
  const stored = gate();
  const objects = new Map<string, Buffer>();
  const store = createServer(async (request, response) => {
    const [path] = request.url!.split('?');
    if (request.method === 'PUT') objects.set(path, await buffer(request));
    await stored.opened;
    response.end(request.method === 'GET' ? objects.get(path) : undefined);
  });
  await once(store.listen(0, '127.0.0.1'), 'listening');
  onCleanup(() => store.close().closeAllConnections());
  const env = {
    STEPTRAIL_PAYLOAD_STORE: 's3://slow',
    AWS_ENDPOINT_URL: `http://127.0.0.1:${(store.address() as { port: number }).port}`,
    AWS_ACCESS_KEY_ID: 'id',
    AWS_SECRET_ACCESS_KEY: 'key',
  };
  const { mcp, receiver, flow } = await startStack({ env });
  receiver.on('/large', () => ({ body: 'x'.repeat(300_000) }));
  const executionId = await mcp.start(flow('slow', { steps: [post('a', '/large', { heartbeatTimeout: '5s' })] }));

  await until(async () => {
    const [first] = await mcp.steps(executionId);
    const { takenAt, lastHeartbeatAt } = first?.openAttempt ?? {};
    const hasOutlastedTimeout = Date.parse(lastHeartbeatAt) - Date.parse(takenAt) > 7000;
    return hasOutlastedTimeout || first?.completedAt;
  });
  stored.open();
  expect([(await mcp.finish(executionId)).status, receiver.calls.length]).toEqual(['COMPLETED', 1]);
  expect(await mcp.steps(executionId)).toHaveLength(1);
});
