/** Steptrail's processes, and workers, on machines whose clocks differ from Temporal's. */
import { randomUUID } from 'node:crypto';
import { observe, type Foreign } from '../../support/foreign.js';
import { connectStdio, type Mcp } from '../../support/mcp.js';
import { cli, ROOT } from '../../support/processes.js';
import { post, startStack, type Stack } from '../../support/stack.js';
import { useStockServer } from '../../support/stock-server.js';
import { until } from '../../support/until.js';

/** So far that no load on the machine can pass for it, or hide it. */
const HOURS = 3 * 3_600_000;

beforeAll(useStockServer);

describe.each([
  ['ahead', HOURS],
  ['behind', -HOURS],
])('with a clock that is %s', (_, offsetMs) => {
  const wrongClock = {
    NODE_OPTIONS: `--import "${ROOT}test/mcp-adapter/production/wrong-clock.js"`,
    CLOCK_OFFSET_MS: String(offsetMs),
  };
  let stack: Stack;
  let mcp: Mcp;
  let f: Foreign;

  beforeAll(async () => {
    stack = await startStack({ settings: { rateLimits: { slow: { limit: 1, per: '1h' } } }, worker: false });
    [mcp, f] = await Promise.all([
      connectStdio(stack.dir, { ...stack.env, ...wrongClock }),
      observe(stack.env),
      stack.startWorker(wrongClock),
    ]);
  });

  const diagnosed = (executionId: string, code: string) =>
    until(async () => {
      const diagnosis = await mcp.diagnose(executionId);
      return diagnosis.code === code && diagnosis;
    });

  test('a run that waits for a live worker is healthy', async () => {
    const limited = { rateLimit: 'slow' };
    stack.flow('paced', { steps: [post('first', '/paced', limited), post('second', '/paced', limited)] });
    const id = await mcp.start('paced');
    await until(async () => (await mcp.steps(id)).some(({ path }) => path === 'second'));
    expect((await diagnosed(id, 'QUEUED')).summary).toContain('held back by the rate limit');
    expect((await mcp.call('workflow_health', { workflowIdentifier: 'paced' })).groups).toEqual([]);
  });

  test('a step that no worker takes is a fault, with its true age', async () => {
    const id = await f.start('anything', [], { taskQueue: 'nobody' });
    const { evidence } = await diagnosed(id, 'NO_WORKER');
    expect(evidence.join('\n')).toMatch(/Queued since \S+ \((in )?[\dms. ]+( ago)?\)/);
  });

  test('a backoff of an hour is still to come, and can be ended', async () => {
    stack.receiver.on('/flaky', (_, count) => ({ status: count === 1 ? 503 : 200 }));
    stack.flow('flaky', { steps: [post('call', '/flaky', { retry: { attempts: 2, delay: '1h', maxDelay: '1h' } })] });
    const executionId = await mcp.start('flaky');
    await until(async () => {
      const { nextActions } = await mcp.diagnose(executionId);
      const offer = nextActions.find((action) => action.arguments.action === 'retry_now');
      return offer && mcp.call(offer.tool, offer.arguments);
    });
    expect((await mcp.finish(executionId)).status).toBe('COMPLETED');
  });

  test('"the last hour" is that of the server', async () => {
    stack.flow('fails', { steps: [{ id: 'end', fail: 'No.' }] });
    const executionId = await mcp.start('fails');
    const groupsSince = async (since: string) =>
      (await mcp.call('workflow_health', { workflowIdentifier: 'fails', since })).groups;
    await until(async () => (await groupsSince('1h')).length === 1);
    await until(async () => (await groupsSince('1s')).length === 0);
    const env = { ...stack.env, ...wrongClock };
    const listedSince = async (since: string) =>
      (await cli(['list', '--since', since], { env, cwd: stack.dir })).stdout;
    expect(await listedSince('1h')).toContain(executionId);
    expect(await listedSince('1s')).not.toContain(executionId);
  });

  test('the slot of a holder that was terminated in a step is kept for a while, and then freed', async () => {
    stack.receiver.on('/held', (_, count) => (count === 1 ? new Promise<void>(() => undefined) : {}));
    stack.flow('alone', { concurrency: { limit: 1 }, steps: [post('call', '/held')] });
    const holder = await mcp.start('alone');
    await until(() => stack.receiver.callsTo('/held').length === 1);
    await f.handle(holder).terminate();
    const next = await mcp.start('alone');
    expect((await mcp.finish(next)).status).toBe('COMPLETED');
    const { closeTime } = await f.handle(holder).describe();
    expect(stack.receiver.callsTo('/held')[1].at - closeTime!.getTime()).toBeGreaterThan(9000);
  });

  test("a worker's heartbeats are read by the server's clock", async () => {
    const { namespace, service } = f;
    const [identity, taskQueue] = ['their-worker', 'skewed'];
    const itsTime = { seconds: Math.floor((Date.now() + offsetMs) / 1000) as never };
    await f.start('anything', [], { taskQueue });
    await f.client.withDeadline(Date.now() + 60_000, () =>
      service.pollWorkflowTaskQueue({ namespace, identity, taskQueue: { name: taskQueue } }),
    );
    const beat = { workerInstanceKey: randomUUID(), workerIdentity: identity, taskQueue, status: 1 };
    await service.recordWorkerHeartbeat({
      namespace,
      identity,
      workerHeartbeat: [{ ...beat, startTime: itsTime, heartbeatTime: itsTime }],
    });
    const worker = await until(async () => (await f.mcp.call('workflow_task_queues', { taskQueue })).workers[0]);
    expect(worker.state).toBe('running');
    expect(Math.abs(Date.parse(worker.lastHeartbeatAt) - Date.now())).toBeLessThan(HOURS / 10);
  });
});
