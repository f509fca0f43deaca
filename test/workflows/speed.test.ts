/** What the speed of running a flow rests on. Each test counts something, and none takes a time. */
import { execFile } from 'node:child_process';
import { existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { countingProxy } from '../../bench/support/grpc-proxy.js';
import { onCleanup } from '../support/cleanup.js';
import { startStack, temporal, type Stack } from '../support/stack.js';
import { until } from '../support/until.js';

let stack: Stack;
let callsByMethod: Record<string, number>;

beforeAll(async () => {
  const proxy = await countingProxy(process.env.TEST_ADDRESS);
  onCleanup(proxy.close);
  callsByMethod = proxy.counts.byMethod;
  stack = await startStack({
    env: { TEMPORAL_ADDRESS: proxy.address },
    files: {
      'flows/gated.yaml': { name: 'gated', steps: [{ id: 'gate', approval: {} }] },
      'flows/napping.ts': `
        import { sleep } from '@temporalio/workflow';
        export async function napping() {
          await sleep('1h');
        }`,
    },
  });
});

/** Runs a flow to its end, and gives how often Temporal's methods were called meanwhile. */
async function callsOf(name: string, steps: object[]) {
  const before = { ...callsByMethod };
  const request = { workflowIdentifier: stack.flow(name, { steps }), waitForResult: true };
  expect((await stack.mcp.call('workflow_execute', request)).status).toBe('COMPLETED');
  const after = { ...callsByMethod };
  return (method: string) => (after[method] ?? 0) - (before[method] ?? 0);
}

test("a YAML run keeps no stack traces of its promises, and a TypeScript run beside it keeps the SDK's", async () => {
  const { mcp, namespace } = stack;
  async function framesOf(flow: string) {
    const executionId = await mcp.start(flow);
    await until(async () => (await mcp.steps(executionId)).some(({ status }) => status === 'WAITING'));
    return (await temporal(namespace, 'workflow', 'stack', '-w', executionId)).match(/\bat \S+( \(.*?\))?/g);
  }

  // The workflow function's own promise is made before its first line runs.
  expect(await framesOf('gated')).toHaveLength(1);
  expect(await framesOf('napping')).toContainEqual(expect.stringContaining('napping.ts'));
});

test('a run that completes while its start waits is answered from its first and last events', async () => {
  const calls = await callsOf('unread', [{ id: 'one', set: 1 }]);
  expect([calls('GetWorkflowExecutionHistory'), calls('DescribeWorkflowExecution')]).toEqual([2, 0]);
});

test('a start whose time ran out while it polled for completion does not wait again', async () => {
  const workflowIdentifier = stack.flow('parked', { steps: [{ id: 'go', wait: { signal: 'go' } }] });
  const before = callsByMethod.GetWorkflowExecutionHistory ?? 0;
  const reply = await stack.mcp.call('workflow_execute', {
    workflowIdentifier,
    waitForResult: true,
    timeoutSeconds: 1,
  });
  expect(reply.sync).toBe(false);
  // The first event, the poll for the last, and one read of the run.
  expect(callsByMethod.GetWorkflowExecutionHistory - before).toBeLessThanOrEqual(3);
});

test("the embedded server hands a worker its run's activities with no poll, and keeps a write-ahead log", async () => {
  stack.write({ 'data/note.txt': 'Hello' });
  const read = { id: 'read', uses: 'file.read', with: { path: 'note.txt' } };
  const calls = await callsOf('eager', [{ id: 'each', forEach: '${{ range(20) }}', concurrency: 1, steps: [read] }]);
  expect(calls('RespondActivityTaskCompleted')).toBe(20);
  // An idle worker renews its polls now and then.
  expect(calls('PollActivityTaskQueue')).toBeLessThan(10);
  expect(existsSync(join(process.env.TEST_SCRATCH!, '.steptrail/temporal.db-wal'))).toBe(true);
});

test('a second worker takes the bundle that the first one made', async () => {
  const folder = join(stack.dir, '.steptrail/bundles');
  const bundles = () => readdirSync(folder).map((name) => [name, statSync(join(folder, name)).ino]);
  const before = bundles();
  await stack.startWorker();
  expect(before).toHaveLength(1);
  expect(bundles()).toEqual(before);
});

test("runs share the modules that load large libraries, and none of those keeps a run's state", async () => {
  const { stdout } = await promisify(execFile)(process.execPath, ['test/workflows/shared-modules.js']);
  const shared: string[] = JSON.parse(stdout);
  expect(shared).toEqual(
    expect.arrayContaining([
      ...['parse', 'text', 'csv-libraries'].map((name) => `dist/workflows/language/expressions/${name}.js`),
      'dist/core/digest.js',
    ]),
  );

  const variable =
    /^(?:(?:export )?(?:(?:let|var) \w+|const (?:\w+(?= = new )|[a-z]\w*(?= = [[{])))| {4}static #?\w+(?= =|;))/gm;
  const found = shared.flatMap((file) => readFileSync(file, 'utf8').match(variable) ?? []);
  // A parser's settings, and caches of pure functions.
  const allowed = ['cache', 'compiledPatterns', 'mapsWithPlainKeys', 'parser'];
  expect(found.map((declaration) => declaration.split(' ').at(-1)).sort()).toEqual(allowed);
});
