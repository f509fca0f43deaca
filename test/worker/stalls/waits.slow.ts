/**
 * Many waits, while Temporal restarts or stalls.
 *
 * @waits
 */
import { setMaxListeners } from 'node:events';
import { setTimeout as delay } from 'node:timers/promises';
import { countingProxy } from '../../../bench/support/grpc-proxy.js';
import { startServe, tokenFor } from '../../server/serving.js';
import { onCleanup } from '../../support/cleanup.js';
import { connectHttp, connectStdio } from '../../support/mcp.js';
import { steptrail } from '../../support/processes.js';
import { startStack, type Stack } from '../../support/stack.js';
import { until } from '../../support/until.js';
import { ownTemporal, stall } from './support.js';

let temporal: Awaited<ReturnType<typeof ownTemporal>>;
let stack: Stack;

beforeAll(async () => {
  // The client's transport adds a listener for each request that waits for the pipe.
  setMaxListeners(0);
  temporal = await ownTemporal();
  stack = await startStack({ env: temporal.env });
  stack.flow('parked', { steps: [{ id: 'go', wait: { signal: 'go' } }], output: 'done' });
});

const park = (count: number) => Promise.all(Array.from({ length: count }, () => stack.mcp.start('parked')));

/** Each outcome once, so that a failure shows what went wrong and not 500 lines. */
const outcomesOf = async (waits: Promise<any>[]) =>
  new Set(await Promise.all(waits.map((wait) => wait.then(({ result }) => result, String))));

async function release(ids: string[]) {
  for (const executionId of ids)
    await until(() => stack.mcp.call('workflow_interact', { action: 'signal', executionId, name: 'go' }));
}

test('300 waits over HTTP, and a wait of each other kind, ride out a restart', async () => {
  const token = await tokenFor(stack.dir, 'agent', 'read,run');
  const [ids, serve] = await Promise.all([park(10), startServe(stack)]);
  const [executionId] = ids;
  const job = await stack.mcp.start('parked', {}, { projectId: 'film' });
  const mcp = await connectHttp(serve.url, token);
  await until(async () => (await stack.mcp.diagnose(executionId)).code === 'WAITING_FOR_INPUT');
  const { revision } = await stack.mcp.call('workflow_execution_get_steps', { executionId });
  const command = steptrail(['wait', executionId, '--dir', stack.dir], { env: stack.env });

  const waits = Array.from({ length: 300 }, (_, index) =>
    mcp.call('workflow_run_wait', { executionId: ids[index % ids.length], waitSeconds: 55 }),
  );
  const overApi = fetch(`${serve.base}/api/workflow_run_wait`, {
    method: 'POST',
    headers: { authorization: `Bearer ${token}`, 'content-type': 'application/json' },
    body: JSON.stringify({ executionId, waitSeconds: 55 }),
  }).then((reply) => reply.json());
  const start = { workflowIdentifier: 'parked', executionId: 'started', waitForResult: true, timeoutSeconds: 55 };
  const outcomes = outcomesOf([...waits, overApi, mcp.call('workflow_execute', start)]);
  const jobs = mcp.raw('await_jobs', { project_id: 'film', timeout_seconds: 55 });
  const steps = mcp.raw('workflow_execution_get_steps', { executionId, sinceRevision: revision, waitSeconds: 55 });
  await until(async () => (await serve.metric('steptrail_open_waits')) === 304 && stack.mcp.status('started'));

  await temporal.running.kill();
  const late = outcomesOf([stack.mcp.call('workflow_run_wait', { executionId, waitSeconds: 55 })]);
  const [tooShort] = await Promise.all([
    stack.mcp.refusal('workflow_run_wait', { executionId: ids[1], waitSeconds: 1 }),
    delay(3000),
  ]);
  await temporal.start();
  await release([...ids, job, 'started']);

  expect(tooShort).toMatch(/^UNAVAILABLE: Temporal at/);
  expect([await outcomes, await late]).toEqual([new Set(['done']), new Set(['done'])]);
  expect((await jobs).structuredContent).toMatchObject({ done: true, jobs: [{}] });
  expect((await steps).structuredContent.revision).not.toBe(revision);
  expect(await command.exited).toBe(0);
});

test('500 waits that begin while Temporal is stalled all end well, and share their calls', async () => {
  const ids = await park(10);
  const proxy = await countingProxy(temporal.env.TEMPORAL_ADDRESS);
  onCleanup(proxy.close);
  const mcp = await connectStdio(stack.dir, { ...stack.env, TEMPORAL_ADDRESS: proxy.address });
  await mcp.status(ids[0]);

  // Longer than any one call may take.
  const stalled = stall(temporal.running, 13_500);
  // Its second call would be answered, but too long after its time has run out.
  const tooShort = stack.mcp.refusal('workflow_run_wait', { executionId: ids[0], waitSeconds: 8.2 });
  const outcomes = outcomesOf(
    Array.from({ length: 500 }, (_, index) =>
      mcp.call('workflow_run_wait', { executionId: ids[index % ids.length], waitSeconds: 55 }),
    ),
  );
  await stalled;
  expect(await tooShort).toMatch(/^UNAVAILABLE: .* did not (answer|send a history) in time/);
  expect(proxy.counts.byMethod['DescribeWorkflowExecution']).toBeLessThan(50);
  await release(ids);
  expect(await outcomes).toEqual(new Set(['done']));
});
