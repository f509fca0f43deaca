/** A flow that uses up the memory of the SDK's workflow thread stops its worker, as any fatal error of the SDK does. */
import { startDev } from '../support/dev.js';
import { connectHttp } from '../support/mcp.js';
import { cli } from '../support/processes.js';
import { makeProject } from '../support/project.js';
import { gate, startReceiver } from '../support/receiver.js';
import { post, QUICK_HEARTBEATS, startStack } from '../support/stack.js';
import { until } from '../support/until.js';

const SMALL_HEAP = { NODE_OPTIONS: '--max-old-space-size=400' };
const FILES = {
  'flows/hoard.ts':
    'export default async () => { const kept = []; for (;;) kept.push(new Array(100_000).fill(1.5)); };',
  'flows/limited.yaml': { name: 'limited', steps: [post('a', '/limited', { rateLimit: 'api' })], output: 'done' },
  'flows/deaf.yaml': { name: 'deaf', steps: [{ id: 'a', uses: 'deaf', with: { url: '${{ vars.URL }}/deaf' } }] },
  // The SDK does not report a failure until such an action has ended.
  'actions/deaf.ts': `
    import { defineAction } from 'steptrail/action';
    export default defineAction({ run: async ({ url }) => (await fetch(url)).status });`,
};
const SETTINGS = { rateLimits: { api: { limit: 100, per: '1s' } } };
const FAILED = /The worker of the task queue "steptrail" has failed/;

test('dev fails /readyz, restarts its workers, and stays up so that the run can be stopped', async () => {
  const receiver = await startReceiver();
  receiver.on('/deaf', () => gate().opened);
  const settings = { ...SETTINGS, vars: { URL: receiver.url }, worker: QUICK_HEARTBEATS };
  const dev = await startDev(makeProject({ ...FILES, 'steptrail.yaml': settings }), 0, SMALL_HEAP);
  const mcp = await connectHttp(dev.state.ready.mcpUrl);
  await mcp.start('deaf');
  await until(() => receiver.callsTo('/deaf').length);

  const executionId = await mcp.start('hoard');
  await until(async () => (await dev.readiness()) === 503);
  await mcp.call('workflow_execution_stop', { executionId, mode: 'terminate' });
  await dev.waitFor(/Restarted the worker/);
  expect(dev.stderr).toMatch(FAILED);
  expect(await dev.readiness()).toBe(200);
  expect((await mcp.run('limited')).result).toBe('done');
  expect(await dev.kill('SIGTERM')).toBe(0);
}, 240_000);

test('worker exits with 1, though an action of it never ends', async () => {
  const settings = { ...SETTINGS, worker: { ...QUICK_HEARTBEATS, shutdownGrace: '1s' } };
  const { mcp, receiver, worker } = await startStack({ files: FILES, settings, env: SMALL_HEAP });
  receiver.on('/deaf', () => gate().opened);
  await mcp.start('deaf');
  await until(() => receiver.callsTo('/deaf').length);
  await mcp.start('hoard');
  await until(() => worker.child.exitCode !== null);
  expect([await worker.exited, worker.stderr]).toEqual([1, expect.stringMatching(FAILED)]);
}, 240_000);

test('steptrail test ends, and does not wait out the time of each later case', async () => {
  const dir = makeProject({
    'flows/hoard.ts': FILES['flows/hoard.ts'],
    'tests/hoard.test.yaml': {
      flow: 'hoard',
      cases: ['first', 'second'].map((name) => ({ name, expect: { status: 'COMPLETED' } })),
    },
  });
  expect(await cli(['test', '--dir', dir], { env: SMALL_HEAP })).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(FAILED),
  });
}, 240_000);
