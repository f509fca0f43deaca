import { jest } from '@jest/globals';
import { countingProxy } from '../../bench/support/grpc-proxy.js';
import { Project } from '../../dist/project/project.js';
import { mapLimited } from '../../dist/core/map-limited.js';
import { Adapter } from '../../dist/mcp-adapter/adapter.js';
import { assessHealth } from '../../dist/mcp-adapter/operations/health/index.js';
import { connectTemporal } from '../../dist/mcp-adapter/temporal/connect.js';
import { Gateway } from '../../dist/mcp-adapter/temporal/gateway.js';
import { waitFor } from '../../dist/mcp-adapter/operations/wait.js';
import { restsUntil } from '../../dist/mcp-adapter/trail/rest.js';
import { onCleanup } from '../support/cleanup.js';
import { connectStdio } from '../support/mcp.js';
import { makeProject, writeFiles } from '../support/project.js';
import { makeNamespace } from '../support/stack.js';
import { until } from '../support/until.js';
import { COMPLETE, startByHand } from '../support/by-hand.js';
import { observe, type Foreign } from '../support/foreign.js';

let f: Foreign;
beforeAll(async () => void (f = await observe((await makeNamespace()).env)));

/** A reader of the real server, and the event ids of each page that it has been sent. */
function reader(dotEnv = '') {
  const endpoint = { connection: { address: process.env.TEST_ADDRESS }, namespace: f.namespace, taskQueue: 'unused' };
  const project = new Project(makeProject({ '.env': dotEnv }));
  const temporal = connectTemporal(project, endpoint);
  onCleanup(() => temporal.gateway.close());
  const requests = jest.spyOn(temporal.gateway.connection.workflowService, 'getWorkflowExecutionHistory');
  // Between pages, a wait asks only for the close event.
  const asked = () => requests.mock.results.filter((_, at) => !requests.mock.calls[at][0].historyEventFilterType);
  const pages = async () =>
    (await Promise.all(asked().map(({ value }) => value))).map((page: any) =>
      page.history.events.map(({ eventId }) => Number(eventId)),
    );
  return { temporal, project, requests, asked, pages };
}

test.concurrent('an open run is read from where the last read ended, and a closed one never again', async () => {
  const { temporal, pages } = reader();
  const run = await startByHand(f, 'growing');
  const read = () => temporal.executions.load({ executionId: run.id });
  await Promise.all([read(), read(), read()]);
  await read();
  await run.step([COMPLETE]);
  for (let again = 0; again < 3; again++) expect((await read()).status).toBe('COMPLETED');
  expect(await pages()).toEqual([
    [1, 2],
    [3, 4, 5],
  ]);
});

test.concurrent('all waiters share one long poll, which outlives any one of them and an empty page', async () => {
  const { temporal, requests, asked, pages } = reader();
  const run = await startByHand(f, 'awaited');
  const impatient = new AbortController();
  const wait = (signal?: AbortSignal) => waitFor(temporal, { executionId: run.id }, { ms: 110_000, signal });
  const first = wait(impatient.signal);
  await until(() => asked().length === 2);
  const others = Promise.all(Array.from({ length: 50 }, () => wait()));
  // Temporal answers a long poll with an empty page after 20 s.
  await until(() => asked().length === 3);
  impatient.abort();
  expect((await first).execution.status).toBe('RUNNING');
  expect(temporal.histories.openRequests).toBe(1);

  await run.step([COMPLETE]);
  expect(new Set((await others).map(({ execution }) => execution.status))).toEqual(new Set(['COMPLETED']));
  expect((await pages())[1]).toEqual([]);
  expect((await pages()).flat()).toEqual([1, 2, 3, 4, 5]);
  expect(requests.mock.calls.length).toBeLessThanOrEqual(2 * asked().length);
  expect(temporal.histories.openRequests).toBe(0);
});

test.concurrent('the next page of a history is asked for before this one is parsed', async () => {
  const { temporal, requests } = reader();
  const { id } = await startByHand(f, 'paged');
  // A page has at most 256 batches of events, and each of these signals is one.
  await mapLimited([...Array(260).keys()], () => f.client.workflow.getHandle(id).signal('note'));
  const described = await temporal.executions.describe({ executionId: id });
  const parses = jest.spyOn(temporal.decoder, 'decode');
  await temporal.executions.loadDescribed(described);
  expect(requests).toHaveBeenCalledTimes(2);
  expect(requests.mock.invocationCallOrder[1]).toBeLessThan(parses.mock.invocationCallOrder[0]);
});

test.concurrent("a repair's wait ends once the run rests, and not while it has a task or a short timer", async () => {
  const { temporal } = reader();
  const run = await startByHand(f, 'resting');
  const time = Date.now() + 3_600_000;
  const options = { ms: 3_600_000, until: (history) => restsUntil(time, history) };
  const waited = waitFor(temporal, { executionId: run.id }, options);
  const timer = (seconds: number) => ({
    commandType: 3,
    startTimerCommandAttributes: { timerId: `${seconds}`, startToFireTimeout: { seconds } },
  });
  await run.step([timer(1)]);
  await run.step([timer(86_400)]);
  const { operations } = (await waited).execution.run;
  expect(operations.map(({ end }) => end?.status)).toEqual(['COMPLETED', undefined]);
});

test.concurrent('a wait on a busy run listens only for its close between pages', async () => {
  const { temporal, requests, asked } = reader();
  const run = await startByHand(f, 'busy');
  const waited = waitFor(temporal, { executionId: run.id }, { ms: 110_000 });
  await until(async () => {
    await f.client.workflow.getHandle(run.id).signal('note');
    return requests.mock.calls.length > asked().length;
  });
  await run.step([COMPLETE]);
  expect((await waited).execution.status).toBe('COMPLETED');
});

test.concurrent(
  '`mcp` connects before its first call, which uses that connection unless .env has changed',
  async () => {
    const executionId = await f.start('fresh');
    async function callAfterConnecting(edit: string) {
      const proxy = await countingProxy(process.env.TEST_ADDRESS);
      onCleanup(proxy.close);
      const dotEnv = `TEMPORAL_ADDRESS=${proxy.address}\nTEMPORAL_NAMESPACE=${f.namespace}\n`;
      const dir = makeProject({ '.env': dotEnv });
      const mcp = await connectStdio(dir);
      await until(() => proxy.counts.byMethod['GetSystemInfo']);
      expect(proxy.counts.byMethod).toEqual({ GetSystemInfo: 1 });
      writeFiles(dir, { '.env': dotEnv + edit });
      const { web_url: webUrl } = await mcp.call('workflow_status', { executionId });
      return { webUrl, connections: proxy.counts.byMethod['GetSystemInfo'] };
    }
    expect(await callAfterConnecting('')).toEqual({ webUrl: null, connections: 1 });
    const edited = await callAfterConnecting('STEPTRAIL_UI_URL=https://ui.example.com');
    expect(edited).toEqual({ webUrl: expect.stringContaining('ui.example.com'), connections: 2 });
  },
);

test.concurrent('the cache keeps to its bytes by dropping the run that was read longest ago', async () => {
  const { temporal, requests } = reader('STEPTRAIL_HISTORY_CACHE_MB=1');
  const start = (kilobytes: number) => f.start('big', ['x'.repeat(kilobytes * 1000)]);
  const [a, b, c, huge] = await Promise.all([400, 400, 400, 1200].map(start));
  const isFetched = async (executionId: string) => {
    requests.mockClear();
    await temporal.executions.load({ executionId });
    return requests.mock.calls.length > 0;
  };
  const fetched: boolean[] = [];
  for (const id of [a, b, a, c, a, b, huge, huge, b]) fetched.push(await isFetched(id));
  expect(fetched).toEqual([true, true, false, true, false, true, true, true, false]);
});

test.concurrent(
  'a short history counts for more than its events, so that many of them keep to the bytes too',
  async () => {
    const { temporal, requests } = reader('STEPTRAIL_HISTORY_CACHE_MB=0.02');
    const ids = await Promise.all([1, 2, 3].map(() => f.start('big', ['x'])));
    for (const executionId of [...ids, ids[0]]) await temporal.executions.load({ executionId });
    expect(requests).toHaveBeenCalledTimes(4);
  },
);

// Health imports a module on first use, which jest refuses once a test that runs beside it has ended.
test('health reads only the last four runs of a healthy chain, in which a loop that fails would show', async () => {
  const { temporal, project, requests } = reader();
  const run = await startByHand(f, 'entity');
  const next = { workflowType: { name: 'entity' } };
  for (let runs = 0; runs < 5; runs++)
    await run.step([{ commandType: 10, continueAsNewWorkflowExecutionCommandAttributes: next }]);
  await run.step();
  const { groups } = await until(async () => {
    const health = await assessHealth(temporal, project, { workflowName: 'entity', since: 0 });
    return health.examined === 1 ? health : undefined;
  });
  expect(groups).toEqual([]);
  expect(requests).toHaveBeenCalledTimes(4);
});

test.concurrent('a run is readable the moment it has started, before any list shows it', async () => {
  const { temporal } = reader();
  for (let round = 0; round < 20; round++)
    expect((await temporal.executions.load({ executionId: await f.start('fresh') })).status).toBe('RUNNING');
});

test('an early connection that fails is closed, and the first call makes its own', async () => {
  const proxy = await countingProxy(process.env.TEST_ADDRESS);
  onCleanup(proxy.close);
  const target = { connection: { address: proxy.address }, namespace: f.namespace, taskQueue: 'unused' };
  const adapter = new Adapter(new Project(makeProject()), { target });
  const closes = jest.spyOn(Gateway.prototype, 'close');
  const PERMISSION_DENIED = 7;
  proxy.refuse(() => PERMISSION_DENIED);
  await expect(adapter.preload()).rejects.toThrow('refused');
  expect(closes.mock.contexts.map(({ endpoint }: any) => endpoint.connection.address)).toContain(proxy.address);

  proxy.refuse(() => undefined);
  const { gateway } = await adapter.temporal();
  onCleanup(() => gateway.close());
  expect((await gateway.describeNamespace()).namespaceInfo?.name).toBe(f.namespace);
});

test.each([undefined, 20])(
  'a call whose connection closes between its attempts fails, at a budget of %s',
  async (budget) => {
    const proxy = await countingProxy(process.env.TEST_ADDRESS);
    onCleanup(proxy.close);
    const gateway = new Gateway({ connection: { address: proxy.address }, namespace: f.namespace }, budget);
    await gateway.connect();
    const UNAVAILABLE = 14;
    proxy.refuse(() => {
      setImmediate(() => gateway.close());
      return UNAVAILABLE;
    });
    const call = gateway.connection.workflowService.describeNamespace({ namespace: f.namespace });
    await expect(call).rejects.toThrow('The connection is closed.');
  },
);
