import { nextHeartbeatMs } from '../../activities/attempt/heartbeat-interval.js';
import { parseSettings } from '../../dist/project/settings/index.js';
import { post, startStack, type Stack } from '../support/stack.js';

const coded = `
  import { step } from 'steptrail/workflow';
  export const coded = ({ url, heartbeatTimeout }) => step('call', { uses: 'http', with: { url }, heartbeatTimeout });
`;

let stack: Stack;
beforeAll(async () => {
  const settings = { worker: { heartbeatTimeout: '45s' }, http: { allow: ['127.0.0.1'] } };
  stack = await startStack({ settings, files: { 'flows/coded.ts': coded } });
});

async function timeoutsOf(flow: string, input?: object) {
  const { events } = await stack.history((await stack.mcp.run(flow, input)).executionId);
  return events.flatMap((event) => event.activityTaskScheduledEventAttributes?.heartbeatTimeout ?? []);
}

test("an attempt has the project's timeout, a last attempt four times that, and a step may have its own", async () => {
  stack.receiver.on('/flaky', (_, count) => ({ status: count === 1 ? 503 : 200 }));
  const steps = [
    post('flaky', '/flaky', { retry: { attempts: 2, delay: '1ms' } }),
    post('once', '/', { retry: { attempts: 1 } }),
    post('own', '/', { retry: { attempts: 1 }, heartbeatTimeout: '7s' }),
  ];
  expect(await timeoutsOf(stack.flow('timeouts', { steps }))).toEqual(['45s', '180s', '180s', '7s']);
});

test('step() takes heartbeatTimeout, and refuses one that is too short', async () => {
  const { url } = stack.receiver;
  expect(await timeoutsOf('coded', { url, heartbeatTimeout: '1m' })).toEqual(['60s']);
  expect((await stack.mcp.run('coded', { url, heartbeatTimeout: '1s' })).error.message).toMatch(/2s or longer/);
});

test('heartbeatTimeout is refused on a step that calls no action', async () => {
  const flow = stack.flow('naps', { steps: [{ id: 'nap', sleep: '1s', heartbeatTimeout: '1m' }] });
  expect(await stack.mcp.refusal('workflow_execute', { workflowIdentifier: flow })).toMatch(/heartbeatTimeout.*beside/);
});

test.each([
  ['heartbeatTimeout: 1s', /2s or longer/],
  ['heartbeatTimeout: 30', /heartbeatTimeout.*duration/],
  ['heartbeatInterval: 100ms', /from 1s to 5m/],
  ['shutdownGrace: soon', /shutdownGrace.*duration/],
  ['shutdownGrace: 2d', /at most 1d/],
])('steptrail.yaml refuses %s', (setting, problem) => {
  expect(() => parseSettings('steptrail.yaml', `worker: { ${setting} }`)).toThrow(problem);
});

test.each([
  ['an interval away', 30_000, undefined, 11_000],
  ['sooner under a short timeout', 5000, undefined, 2000],
  ['an interval away when a cancellation is far off', 30_000, 60_000, 11_000],
  ['just after a cancellation that is near', 30_000, 4000, 4300],
  ['a second away while that is overdue', 30_000, -300, 1000],
  ['an interval away once it is long overdue', 30_000, -11_000, 11_000],
])('the next heartbeat is %s', (_, heartbeatTimeoutMs, cancelsAt, ms) => {
  const timeouts = { heartbeatTimeoutMs, startToCloseTimeoutMs: 300_000 };
  expect(nextHeartbeatMs(timeouts, { intervalMs: 11_000, cancelsAt }, 0)).toBe(ms);
});
