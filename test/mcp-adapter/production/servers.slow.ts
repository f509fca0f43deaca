/** Servers that are too old or too busy, what is no Temporal at all, and queues with several partitions. */
import { once, setMaxListeners } from 'node:events';
import { createServer, type ServerHttp2Stream } from 'node:http2';
import proto from '@temporalio/proto';
import { onCleanup } from '../../support/cleanup.js';
import { observe, type Foreign } from '../../support/foreign.js';
import { connectStdio } from '../../support/mcp.js';
import { cli } from '../../support/processes.js';
import { makeProject } from '../../support/project.js';
import { startStockServer } from '../../support/stock-server.js';
import { until } from '../../support/until.js';

let f: Foreign;
beforeAll(async () => void (f = await observe(await startStockServer(['history.maxInFlightUpdates=1']))));

/** What an MCP client and a worker are told by something at Temporal's address that answers every call so. */
async function errorsOf(answer: (stream: ServerHttp2Stream, method: string) => void) {
  const server = createServer().on('stream', (stream, headers) =>
    answer(stream.on('error', () => undefined).resume(), headers[':path']!.split('/').at(-1)!),
  );
  server.on('session', (session) => onCleanup(() => session.destroy()));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onCleanup(() => server.close());
  const env = { TEMPORAL_ADDRESS: `127.0.0.1:${(server.address() as { port: number }).port}` };
  const dir = makeProject();
  return {
    ofTool: async () => (await connectStdio(dir, env)).refusal('workflow_health'),
    ofWorker: async () => (await cli(['worker', '--dir', dir], { env })).stderr,
  };
}

const GRPC = { 'content-type': 'application/grpc' };

const unimplemented = (stream: ServerHttp2Stream, message = '') =>
  stream.respond({ ...GRPC, 'grpc-status': '12', 'grpc-message': message }, { endStream: true });

const serverOfVersion = (serverVersion: string) =>
  errorsOf((stream, method) => {
    if (method !== 'GetSystemInfo') return unimplemented(stream, `unknown method ${method}`);
    const body = proto.temporal.api.workflowservice.v1.GetSystemInfoResponse.encode({ serverVersion }).finish();
    stream.respond(GRPC, { waitForTrailers: true });
    stream.once('wantTrailers', () => stream.sendTrailers({ 'grpc-status': '0' }));
    stream.end(Buffer.concat([Buffer.from([0, 0, 0, 0, body.length]), body]));
  });

test('a server before 1.27 is refused by name', async () => {
  const { ofTool, ofWorker } = await serverOfVersion('1.26.2');
  for (const text of await Promise.all([ofTool(), ofWorker()]))
    expect(text).toMatch(/Temporal at 127.0.0.1:\d+ is version 1.26.2, and Steptrail needs 1.27 or later/);
});

test.each(['1.27.0', '1.100.0-rc.1', '2.0.0', ''])('a server of version "%s" is called', async (version) => {
  const { ofTool } = await serverOfVersion(version);
  expect(await ofTool()).toMatch(/too old for that, or has it turned off: unknown method/);
});

test("a proxy's 404 is not taken for an old server", async () => {
  const { ofTool, ofWorker } = await errorsOf((stream) => stream.respond({ ':status': 404 }, { endStream: true }));
  for (const text of await Promise.all([ofTool(), ofWorker()]))
    expect(text).toMatch(/^UNAVAILABLE: The call did not reach Temporal.*404.*proxy/);
});

test("nor is a gRPC proxy's answer that it has no route", async () => {
  const { ofTool } = await errorsOf((stream) => unimplemented(stream));
  expect(await ofTool()).toMatch(/^UNAVAILABLE: The call did not reach Temporal/);
});

test('an update that Temporal throttles says so, and does not blame the worker', async () => {
  const executionId = await f.start('awaitsInput');
  // With no worker, whichever comes first stays in flight, and the other is refused.
  const updates = [1, 2].map((input) =>
    f.mcp.refusal('workflow_interact', { action: 'update', executionId, name: 'reprice', input }),
  );
  expect(await Promise.race(updates)).toMatch(/^UNAVAILABLE: Temporal is too busy: .*in-flight updates/);
  await f.handle(executionId).terminate();
  await Promise.all(updates);
});

test('pollers are listed whichever partition they reached, each once', async () => {
  const { namespace, client } = f;
  const identities = Array.from({ length: 12 }, (_, index) => `poller-${index}`);
  const over = new AbortController();
  setMaxListeners(0, over.signal);
  onCleanup(() => over.abort());
  // Each partition passes one poll at a time on to the root, so the root alone does not see them all.
  for (const identity of identities) {
    const poll = () => f.service.pollActivityTaskQueue({ namespace, identity, taskQueue: { name: 'wide' } });
    client.withDeadline(Date.now() + 60_000, () => client.withAbortSignal(over.signal, poll)).catch(() => undefined);
  }
  const listed = await until(async () => {
    const { pollers } = (await f.mcp.call('workflow_task_queues', { taskQueue: 'wide' })).activityTasks;
    return pollers.length >= identities.length && pollers;
  });
  expect(listed.map(({ identity }) => identity).sort()).toEqual(identities.toSorted());
});
