/**
 * Running steps under the default heartbeats, while a process stalls or stops. The times here are the faults themselves.
 *
 * @waits
 * @maxConcurrency 16
 */
import { setTimeout as delay } from 'node:timers/promises';
import { gate } from '../../support/receiver.js';
import { post, startStack, type Stack, type StackOptions } from '../../support/stack.js';
import { until } from '../../support/until.js';
import { temporalClientOf } from '../../workflows/support.js';
import { ownTemporal, stall } from './support.js';

const STALL_MS = 15_000;
/** Just before the first heartbeat is due, which is the worst moment for a stall to begin. */
const QUIET_MS = 9000;
const ONCE = { retry: { attempts: 1 } };

const withDefaults = ({ settings, ...options }: StackOptions = {}) =>
  startStack({ ...options, settings: { worker: {}, ...settings } });

/** Starts a flow, and holds its call to the path of its name. */
async function startHeld({ mcp, receiver, flow }: Stack, name: string, more = {}, after: object[] = []) {
  const held = gate();
  receiver.on(`/${name}`, () => held.opened);
  const executionId = await mcp.start(flow(name, { steps: [post('held', `/${name}`, more), ...after] }));
  const call = await until(() => receiver.callsTo(`/${name}`)[0]);
  return { executionId, call, answer: held.open };
}

async function expectToSurvive(stack: Stack, fault: () => Promise<unknown>) {
  const runs = await Promise.all([startHeld(stack, 'retried'), startHeld(stack, 'once', ONCE)]);
  await delay(runs[0].call.at + QUIET_MS - Date.now());
  await fault();
  for (const { answer } of runs) answer();
  for (const { executionId } of runs) {
    expect((await stack.mcp.finish(executionId)).status).toBe('COMPLETED');
    expect(await stack.mcp.steps(executionId)).toMatchObject([{ attempt: 1 }]);
  }
  expect(stack.receiver.calls).toHaveLength(2);
}

const BLOCKS = `
  import { defineAction } from 'steptrail/action';
  export default defineAction({ run: () => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ${STALL_MS}) });
`;

const retriedByTemporal = `
  import { proxyActivities } from '@temporalio/workflow';
  const { http } = proxyActivities({
    // Ends the attempt in the rare case that the worker was stopped between two polls.
    scheduleToStartTimeout: '30s',
    startToCloseTimeout: '1m',
    heartbeatTimeout: '3s',
    retry: { initialInterval: '5s', maximumAttempts: 2 },
  });
  export const plain = (url) => http({ method: 'POST', url });
`;

let stacks: Record<'stopped' | 'blocked' | 'cutOff' | 'calm' | 'leaving', Stack>;
let temporal: Awaited<ReturnType<typeof ownTemporal>>;

// All start first, so that no start competes with a process that is waking, and in turn, since each bundles its workflows.
beforeAll(async () => {
  temporal = await ownTemporal();
  stacks = {
    stopped: await withDefaults({
      files: { 'flows/plain.ts': retriedByTemporal },
      settings: { http: { allow: ['127.0.0.1'] } },
    }),
    blocked: await withDefaults({ files: { 'actions/blocks.ts': BLOCKS } }),
    cutOff: await withDefaults({ env: temporal.env }),
    calm: await withDefaults(),
    leaving: await withDefaults({ settings: { worker: { shutdownGrace: '2m' } } }),
  };
}, 240_000);

test.concurrent('steps survive 15 s of a stopped worker, which then begins no attempt that was given up', async () => {
  const { mcp, receiver, worker } = stacks.stopped;
  await expectToSurvive(stacks.stopped, () => stall(worker, STALL_MS));

  // Temporal's own retry needs no workflow task, so it reaches the poll that the stopped worker has open.
  const { handle } = await temporalClientOf(stacks.stopped);
  receiver.on('/late', () => ({ status: 503 }));
  const executionId = await mcp.start('plain', `${receiver.url}/late`);
  const pending = async () => (await handle(executionId).describe()).raw.pendingActivities![0];
  await until(async () => (await pending()).attempt === 2);
  worker.child.kill('SIGSTOP');
  await until(async () => !(await pending())).finally(() => worker.child.kill('SIGCONT'));
  expect((await mcp.finish(executionId)).status).toBe('FAILED');
  await worker.kill('SIGTERM');
  expect(receiver.callsTo('/late')).toHaveLength(1);
});

test.concurrent('steps survive an action that blocks the event loop for 15 s', async () => {
  const { mcp, flow } = stacks.blocked;
  await expectToSurvive(stacks.blocked, async () => {
    const blocker = flow('blocker', { steps: [{ id: 'block', uses: 'blocks', ...ONCE }] });
    expect((await mcp.run(blocker)).status).toBe('COMPLETED');
  });
});

test.concurrent('steps survive 15 s of a stopped Temporal, and of a killed one', async () => {
  await expectToSurvive(stacks.cutOff, () => stall(temporal.running, STALL_MS));
  stacks.cutOff.receiver.calls.length = 0;
  await expectToSurvive(stacks.cutOff, async () => {
    await temporal.running.kill();
    await delay(STALL_MS - 2000);
    await temporal.start();
    // An answer would end the attempts before their timeout could.
    await delay(10_000);
  });
});

test.concurrent('heartbeats are over 10 s apart, and a cancellation arrives with the next', async () => {
  const { mcp } = stacks.calm;
  const { handle } = await temporalClientOf(stacks.calm);
  const { executionId, call } = await startHeld(stacks.calm, 'long');
  const beats = new Set<number>();
  await until(async () => {
    const [{ lastHeartbeatTime }] = (await handle(executionId).describe()).raw.pendingActivities!;
    if (lastHeartbeatTime) beats.add(Number(lastHeartbeatTime.seconds) * 1000);
    return beats.size === 2;
  });
  // The second is due at 22 s. At one a second, it would come at 2 s.
  expect(Math.max(...beats) - call.at).toBeGreaterThan(15_000);

  await mcp.call('workflow_execution_stop', { executionId });
  expect((await mcp.finish(executionId)).status).toBe('CANCELED');
  expect(call.aborted).toBe(true);
});

test.concurrent('an action that ends before it hears of a cancellation is undone, and no step follows', async () => {
  const { mcp, receiver } = stacks.calm;
  const undo = { ...post('undo', '/undo'), id: undefined };
  const runs = await Promise.all([
    startHeld(stacks.calm, 'middle', { undo }, [post('next', '/next')]),
    startHeld(stacks.calm, 'last', { undo }),
  ]);
  const ends = runs.map(async ({ executionId, answer }) => {
    await mcp.call('workflow_execution_stop', { executionId });
    answer();
    return (await mcp.finish(executionId)).status;
  });
  expect(await Promise.all(ends)).toEqual(['CANCELED', 'CANCELED']);
  expect([receiver.callsTo('/undo').length, receiver.callsTo('/next').length]).toEqual([2, 0]);
});

test.concurrent("a group's timeout stops its action long before the first heartbeat is due", async () => {
  const { mcp, receiver, flow } = stacks.calm;
  receiver.on('/overrun', () => delay(10_000));
  const steps = [{ id: 'group', timeout: '4s', steps: [post('slow', '/overrun')] }];
  expect(await mcp.run(flow('overrun', { steps }))).toMatchObject({ status: 'FAILED', error: { type: 'TIMEOUT' } });
  await until(() => receiver.callsTo('/overrun').every(({ aborted }) => aborted));
});

test.concurrent('a paused action is handed back at its next heartbeat, and uses up no attempt', async () => {
  const { mcp, receiver, namespace } = stacks.calm;
  const { client, handle } = await temporalClientOf(stacks.calm);
  const { executionId, call, answer } = await startHeld(stacks.calm, 'paused', ONCE);
  const pending = async () => (await handle(executionId).describe()).raw.pendingActivities![0];
  const id = (await pending()).activityId;
  await client.workflowService.pauseActivity({ namespace, execution: { workflowId: executionId }, id });
  await until(async () => call.aborted && (await pending()).lastFailure);
  answer();
  await mcp.call('workflow_execution_repair', { executionId, action: 'unpause' });
  expect((await mcp.finish(executionId)).status).toBe('COMPLETED');
  expect(receiver.callsTo('/paused').map(({ key }) => key)).toEqual([call.key, call.key]);
});

test.concurrent('an abandoned attempt is followed at once, and is aborted at its next heartbeat', async () => {
  const { mcp, receiver } = stacks.calm;
  const { executionId, call } = await startHeld(stacks.calm, 'abandoned');
  receiver.on('/abandoned', () => undefined);
  await mcp.call('workflow_execution_repair', { executionId, action: 'abandon_attempt' });
  expect((await mcp.finish(executionId)).status).toBe('COMPLETED');
  await until(() => call.aborted);
  expect(receiver.callsTo('/abandoned').map(({ key }) => key)).toEqual([call.key, call.key]);
});

test.concurrent("a terminated holder's slot is kept until its action has heard", async () => {
  const { mcp, receiver, flow } = stacks.calm;
  const calls = () => receiver.callsTo('/slot');
  let overlapped: boolean | undefined;
  receiver.on('/slot', (_, count) => (count === 1 ? gate().opened : void (overlapped = !calls()[0].aborted)));
  flow('slot', { concurrency: { limit: 1 }, steps: [post('work', '/slot')] });
  const executionId = await mcp.start('slot');
  await until(() => calls().length === 1);
  await mcp.call('workflow_execution_stop', { executionId, mode: 'terminate' });
  expect((await mcp.run('slot')).status).toBe('COMPLETED');
  expect(overlapped).toBe(false);
});

test.concurrent('a longer shutdownGrace lets an action finish, and it is never said to be lost', async () => {
  const { mcp, worker } = stacks.leaving;
  const { executionId, answer } = await startHeld(stacks.leaving, 'slow', ONCE);
  const exited = worker.kill('SIGTERM');
  await worker.waitFor(/Running actions have 2m to finish/);
  // Past the default's 20 s, and the 5 s that follow it.
  for (const end = Date.now() + 26_000; Date.now() < end; await delay(2000))
    expect((await mcp.diagnose(executionId)).code).not.toBe('WORKER_LOST');
  answer();
  expect(await exited).toBe(0);
  expect(await mcp.steps(executionId)).toMatchObject([{ status: 'COMPLETED', attempt: 1 }]);
});
