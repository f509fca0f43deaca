/** `retry.if`, `sleep.until` and `detach`, in YAML and in TypeScript. */
import { checkDefinition } from '../../workflows/language/definition/check.js';
import { readWakeTime } from '../../workflows/language/wake-time.js';
import { post, startStack, type Stack } from '../support/stack.js';
import { until } from '../support/until.js';

const RETRY = 'workflow_execution_retry';
const quick = { attempts: 3, delay: '1ms' };

const SETTINGS = { http: { allow: ['127.0.0.1'] }, environments: { staging: {} } };

let s: Stack;

beforeAll(async () => {
  s = await startStack({
    settings: SETTINGS,
    files: {
      'flows/later.yaml': {
        name: 'later',
        inputs: { order: { type: 'string' } },
        labels: { order: '${{ inputs.order }}' },
        steps: [{ id: 'go', wait: { signal: 'go' } }],
        output: ['${{ inputs.order }}', '${{ execution.trigger }}'],
      },
      'flows/coded.ts': `
        import { defineWorkflow, step } from 'steptrail/workflow';
        import { z } from 'zod';
        export const double = defineWorkflow({ input: z.object({ n: z.number() }), run: async ({ n }) => n * 2 });
        export const single = (options: any) => step('only', options);
        export async function coded({ url }: any) {
          await step('past', { sleep: { until: new Date(0) } });
          const started = await step('start', { workflow: 'later', with: { order: 'coded' }, detach: true });
          const retry = { attempts: 5, delay: '1ms', if: (error) => error.status === 404 };
          await step('call', { uses: 'http', with: { url }, retry });
          return started;
        }`,
    },
  });
  const modelAt = (path: string) => ({ provider: 'openai-compatible', baseUrl: s.receiver.url + path, model: 'm' });
  s.configure({ ...SETTINGS, models: { default: modelAt(''), wordy: modelAt('/wordy') } });
});

function answerWith(path: string, ...statuses: number[]) {
  s.receiver.on(path, (_, count) => ({ status: statuses[count - 1] ?? 200 }));
}

async function retried(executionId: string, more = {}) {
  await s.mcp.call(RETRY, { executionId, ...more });
  return s.mcp.finish(executionId);
}

async function release(executionId: string) {
  await s.mcp.call('workflow_interact', { executionId, action: 'signal', name: 'go' });
  return s.mcp.finish(executionId);
}

const startedBy = async (parent: string) =>
  (await s.mcp.steps(parent)).filter(({ type }) => type === 'detach').map((step) => step.childExecutionId);

describe('retry.if', () => {
  const retry = { ...quick, if: 'error.status == 404' };

  test.concurrent.each([
    ['call', (path: string) => post('a', path, { retry })],
    ['write', (path: string) => ({ id: 'a', set: 1, retry, write: [{ ...post('w', path), id: undefined }] })],
    ['group', (path: string) => ({ id: 'a', retry, steps: [post('b', path, { retry: { attempts: 1 } })] })],
  ])('it stands in for the default of a %s, within the attempts and with one key', async (name, stepFor) => {
    for (const [statuses, status, calls] of [
      [[404, 404], 'COMPLETED', 3],
      [[404, 503], 'FAILED', 2],
      [[404, 404, 404], 'FAILED', 3],
    ] as const) {
      const flow = `${name}-${statuses.join('-')}`;
      answerWith(`/${flow}`, ...statuses);
      expect((await s.mcp.run(s.flow(flow, { steps: [stepFor(`/${flow}`)] }))).status).toBe(status);
      const keys = s.receiver.callsTo(`/${flow}`).map(({ key }) => key);
      expect(keys).toEqual(Array(calls).fill(keys[0]));
    }
  });

  test.concurrent('a condition that fails is no refusal: the step fails, and quotes both errors', async () => {
    answerWith('/unsure', 503);
    const steps = [post('a', '/unsure', { retry: { ...quick, if: 'error.body.code == 7' } })];
    const { executionId, error } = await s.mcp.run(s.flow('unsure', { steps }));
    expect(error).toMatchObject({ type: 'EXPRESSION', message: expect.stringMatching(/decided.*code[^]*503/) });
    expect(await s.mcp.steps(executionId)).toMatchObject([{ status: 'FAILED' }]);
  });

  test.concurrent('it has no say over a write that has returned, and whose output cannot be stored', async () => {
    s.receiver.on('/huge', () => ({ body: 'x'.repeat(3_000_000) }));
    const steps = [post('pay', '/huge', { retry: { ...quick, if: 'error.status == null' } })];
    const { error } = await s.mcp.run(s.flow('huge', { steps }));
    expect([error.type, s.receiver.callsTo('/huge').length]).toEqual(['TOO_LARGE', 1]);
  });

  test.concurrent("it judges an agent's turns and tool calls", async () => {
    const call = { id: 'c', type: 'function', function: { name: 'look', arguments: '{}' } };
    s.receiver.on('/chat/completions', ({ body }, count) => {
      if (count === 1) return { status: 404 };
      const last = body.messages.at(-1);
      const message = last.role === 'tool' ? { content: last.content } : { tool_calls: [call] };
      return { body: { choices: [{ index: 0, message: { role: 'assistant', ...message }, finish_reason: 'stop' }] } };
    });
    answerWith('/look', 404, 503);
    const tools = [{ ...post('look', '/look'), id: undefined, name: 'look', description: 'Looks.' }];
    const steps = [{ id: 'ask', agent: { prompt: 'Look.', tools }, retry }];
    const { result } = await s.mcp.run(s.flow('asking', { steps, output: '${{ steps.ask.output }}' }));
    expect(result).toContain('503');
    expect(['/chat/completions', '/look'].map((path) => s.receiver.callsTo(path).length)).toEqual([3, 2]);
  });

  test.concurrent('it has no say once an agent has spent its tokens', async () => {
    const choices = [{ index: 0, message: { role: 'assistant', content: 'And so' }, finish_reason: 'length' }];
    const usage = { prompt_tokens: 100, completion_tokens: 100, total_tokens: 200 };
    s.receiver.on('/wordy/chat/completions', () => ({ body: { choices, usage } }));
    const agent = { model: 'wordy', prompt: 'Talk.', maxTokens: 100 };
    const steps = [{ id: 'ask', agent, retry: { attempts: 3, delay: '1ms', backoff: 1e9, maxDelay: '1h', if: true } }];
    expect((await s.mcp.run(s.flow('wordy', { steps }))).error.message).toContain('over maxTokens');
  });

  test.concurrent('to repeat a write whose outcome is unknown, against the condition, is a hazard', async () => {
    s.receiver.on('/slow', () => new Promise(() => undefined));
    const steps = [post('pay', '/slow', { timeout: '1s', retry })];
    const { executionId } = await s.mcp.run(s.flow('slow', { steps }));
    expect((await s.mcp.call(RETRY, { executionId, dryRun: true })).hazards).toMatchObject([
      { code: 'outcome_unknown' },
    ]);
  });
});

describe('sleep.until', () => {
  test.concurrent('it wakes at the time and no sooner, and a retry keeps it', async () => {
    answerWith('/woken', 404);
    const steps = [
      { id: 'past', sleep: { until: '2020-01-01T09:00+01:00' } },
      { id: 'soon', sleep: { until: "${{ timestamp(execution.startedAt) + duration('2s') }}" } },
      post('tell', '/woken', {}, { since: '${{ execution.startedAt }}' }),
    ];
    const { executionId } = await s.mcp.run(s.flow('alarm', { steps }));
    const [{ at, body }] = s.receiver.callsTo('/woken');
    expect(at).toBeGreaterThanOrEqual(Date.parse(body.since) + 2000);
    expect((await retried(executionId)).status).toBe('COMPLETED');
    expect((await s.mcp.steps(executionId)).map(({ path }) => path)).toEqual(['past', 'soon', 'tell', 'tell']);
  });

  test.concurrent('a retry sleeps again when the time has moved', async () => {
    answerWith('/moved', 404);
    const define = (time: string) =>
      s.flow('moved', { steps: [{ id: 'nap', sleep: { until: time } }, post('tell', '/moved')] });
    const { executionId } = await s.mcp.run(define('2020-01-01T00:00:00Z'));
    define('2099-01-01T00:00:00Z');
    await s.mcp.call(RETRY, { executionId, useLatestDefinition: true });
    await until(async () => (await s.mcp.diagnose(executionId)).summary.includes('2099-01-01'));
    expect(s.receiver.callsTo('/moved')).toHaveLength(1);
  });

  test.each([
    ['2026-01-31T09:00:00.5+01:00', Date.UTC(2026, 0, 31, 8, 0, 0, 500)],
    ['2026-01-31 09:00Z', Date.UTC(2026, 0, 31, 9)],
    ['2026-01-31T09:00:00', expect.stringContaining('has no time zone')],
    ['2026-01-31', expect.stringContaining('has no time zone')],
    ['2026-02-30T09:00:00Z', expect.stringContaining('is not a time')],
    [1769850000, expect.stringContaining('seconds or milliseconds')],
    [null, expect.stringContaining('null is not a time')],
  ])('the time %j', (value, read) => {
    expect(readWakeTime(value)).toEqual(read);
  });
});

describe('detach', () => {
  const start = (order: string) => ({ id: 'start', workflow: 'later', with: { order }, detach: true });

  test.concurrent('the flow outlives its parent, has its labels, and is started again only by `repeat`', async () => {
    answerWith('/after', 503, 404);
    const group = { id: 'group', retry: { ...quick, attempts: 2 } };
    const steps = [{ ...group, steps: [start('A-1'), post('after', '/after', { retry: { attempts: 1 } })] }];
    s.flow('parent', { labels: { team: 'ops' }, steps, output: '${{ steps.start.output }}' });
    const { executionId, status } = await s.mcp.run('parent');
    expect(status).toBe('FAILED');
    const { result } = await retried(executionId);
    expect(await startedBy(executionId)).toEqual([result.executionId, result.executionId]);
    expect(await release(result.executionId)).toMatchObject({ status: 'COMPLETED', result: ['A-1', 'child'] });

    const again = (await retried(executionId, { repeat: ['group/start'] })).result;
    const ids = [result.executionId, again.executionId].sort();
    const listed = async () =>
      (await s.mcp.call('workflow_execution_list', { labels: { team: 'ops', order: 'A-1' } })).executions;
    await until(async () => (await listed()).length >= 2);
    expect((await listed()).map((row) => row.executionId).sort()).toEqual(ids);
  });

  test.concurrent('cancelling the parent leaves the flow running, and an undo is told of it', async () => {
    const undo = { ...post('undo', '/unstart', {}, '${{ output }}'), id: undefined };
    const steps = [
      { ...start('A-2'), undo },
      { id: 'stay', sleep: '1h' },
    ];
    const executionId = await s.mcp.start(s.flow('cancelled', { steps }));
    await until(async () => (await s.mcp.steps(executionId)).length === 2);
    await s.mcp.call('workflow_execution_stop', { executionId, mode: 'cancel' });
    expect((await s.mcp.finish(executionId)).status).toBe('CANCELED');
    const [{ body }] = s.receiver.callsTo('/unstart');
    expect((await release(body.executionId)).status).toBe('COMPLETED');
  });

  test.concurrent('a start with another input is STALE', async () => {
    answerWith('/stale', 404);
    const define = (order: string) => s.flow('stale', { steps: [start(order), post('after', '/stale')] });
    const { executionId } = await s.mcp.run(define('A-3'));
    define('A-4');
    expect((await retried(executionId, { useLatestDefinition: true })).error.type).toBe('STALE');
  });

  test.concurrent('a TypeScript flow can be detached', async () => {
    const steps = [{ id: 'start', workflow: 'double', with: { n: 4 }, detach: true }];
    const { result } = await s.mcp.run(s.flow('doubling', { steps, output: '${{ steps.start.output }}' }));
    expect((await s.mcp.finish(result.executionId)).result).toBe(8);
  });

  test.concurrent('as a child, it is not debounced', async () => {
    s.flow('settling', { debounce: { period: '1h' }, steps: [{ id: 'a', set: 1 }], output: 'ran' });
    const { result } = await s.mcp.run('single', { workflow: 'settling', detach: true });
    expect((await s.mcp.finish(result.executionId)).result).toBe('ran');
  });

  test.concurrent("as a child, it counts from its parent's start under `onFull: latest`", async () => {
    s.flow('deploy', { concurrency: { limit: 1, onFull: 'latest' }, steps: [{ id: 'a', set: 1 }] });
    const steps = [
      { id: 'go', wait: { signal: 'go' } },
      { id: 'start', workflow: 'deploy', detach: true },
    ];
    s.flow('push', { steps, output: '${{ steps.start.output.executionId }}' });
    const [older, newer] = [await s.mcp.start('push'), await s.mcp.start('push')];
    const deployOf = async (push: string) => (await s.mcp.finish((await release(push)).result)).status;
    expect([await deployOf(newer), await deployOf(older)]).toEqual(['COMPLETED', 'CANCELED']);
  });

  test.concurrent('as a child, it replaces no newer run when a retry starts it', async () => {
    const steps = [{ id: 'go', wait: { signal: 'go' } }];
    s.flow('publish', { concurrency: { limit: 1, onFull: 'replace' }, steps });
    answerWith('/built', 404);
    s.flow('build', {
      steps: [post('build', '/built'), { id: 'start', workflow: 'publish', detach: true }],
      output: '${{ steps.start.output.executionId }}',
    });
    const { executionId } = await s.mcp.run('build');
    const newer = await s.mcp.start('publish');
    await until(async () => (await s.mcp.steps(newer)).some(({ path }) => path === 'go'));
    const older = (await retried(executionId)).result;
    await until(async () => (await s.history(older)).text.includes('steptrail.slots.ask'));
    expect([(await release(newer)).status, (await release(older)).status]).toEqual(['COMPLETED', 'COMPLETED']);
  });

  test.concurrent('a worker of another environment does not start it', async () => {
    const input = JSON.stringify({ workflow: 'later', with: { order: 'staged' }, detach: true });
    await s.cli('run', 'single', '--env', 'staging', '--id', 'staged', '--input', input);
    expect((await s.mcp.finish('staged')).error?.message).toMatch(/later was not called.*staging/);
  });

  test.concurrent('a label that the flow could not have fails the step', async () => {
    const { error } = await s.mcp.run(s.flow('mislabelled', { steps: [start('x'.repeat(300))] }));
    expect(error.message).toMatch(/later was not started.*over the limit of 255/);
  });
});

test.concurrent('step() has all three, and a reset starts no second execution', async () => {
  answerWith('/coded', 404, 503);
  const { executionId, status } = await s.mcp.run('coded', { url: `${s.receiver.url}/coded` });
  expect([status, s.receiver.callsTo('/coded').length]).toEqual(['FAILED', 2]);
  expect((await s.mcp.steps(executionId)).map(({ type }) => type)).toEqual(['sleep', 'detach', 'http', 'http']);
  const [first] = await startedBy(executionId);
  const { result } = await retried(executionId, { fromStep: 1 });
  expect(result).toEqual({ executionId: first });
  expect((await release(first)).result).toEqual(['coded', 'child']);
});

test.concurrent.each([
  [{ workflow: 'latr', detach: true }, /latr was not started.*later/],
  [{ workflow: 'double', with: { n: 'four' }, detach: true }, /double was not started.*input\.n/],
  [{ workflow: 'later' }, /executeChild.*detach: true/],
  [{ sleep: { until: '2030-01-01T09:00' } }, /has no time zone/],
  [{ sleep: { untill: '2030-01-01T09:00Z' } }, /cannot have "untill"/],
  [{ sleep: { until: '9999-01-01T09:00Z' } }, /too far off/],
  [{ uses: 'http', retry: { if: 'error.status == 404' } }, /must be a function/],
])('step(%j) fails, and says why', async (options, reason) => {
  expect((await s.mcp.run('single', options)).error.message).toMatch(reason);
});

test.each([
  [{ sleep: { until: '2030-01-01T09:00' } }, 'has no time zone'],
  [{ sleep: { untill: '2030-01-01T09:00Z' } }, 'Did you mean "until"'],
  [{ sleep: '2030-01-01T09:00:00Z' }, 'sleep: { until'],
  [{ set: 1, retry: { if: 'true' } }, 'has one attempt'],
  [{ set: 1, retry: { attempts: 2, if: 'output.ok' } }, 'output'],
  [{ set: 1, detach: true }, 'beside `workflow`'],
  [{ workflow: 'other', detach: true, timeout: '1h' }, 'in the detached flow itself'],
  [{ workflow: 'other', detach: true, readOnly: true }, 'starting a flow is a write'],
])('the step %j does not load', (step, reason) => {
  const { problems } = checkDefinition({ name: 'x', steps: [{ id: 'a', ...step }] }, {});
  expect(problems.map(({ message }) => message)).toContainEqual(expect.stringContaining(reason));
});
