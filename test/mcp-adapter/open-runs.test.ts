import { RawValue } from '@temporalio/common';
import { useStockServer } from '../support/stock-server.js';
import { until } from '../support/until.js';
import { startForeign, type Foreign } from '../support/foreign.js';

let f: Foreign;
beforeAll(useStockServer);
beforeAll(async () => void (f = await startForeign(['--replaying'])));

const lastEvent = async (id: string) => (await f.events(id)).at(-1)!;
const hasStep = (reply) => reply.diagnosis.step !== null;

describe('a history that ends at a scheduled activity', () => {
  test.concurrent('is PROGRESSING while a long activity runs', async () => {
    const id = await f.start('worksLong');
    const found = await f.diagnosed(id, 'PROGRESSING', hasStep);
    expect(found).toMatchObject({ status: 'RUNNING', pending: false, step: { stepName: 'heartbeat', eventId: 5 } });
    expect((await lastEvent(id)).activityTaskScheduledEventAttributes).toBeTruthy();
  });

  test.concurrent('is STEP_RETRYING on attempt 21', async () => {
    const id = await f.start('hangsOnAttempt21');
    const found = await f.diagnosed(
      id,
      'STEP_RETRYING',
      ({ diagnosis: { step } }) => step.attempt === 21 && step.status === 'RUNNING',
    );
    expect(found).toMatchObject({ status: 'RETRYING_AFTER_ERROR', pending: false });
    expect(found.summary).toBe('Step 1 "flakyThenSlow" is on attempt 21 after failing with "connection reset".');
    expect(found.evidence).toContain('no limit on attempts');
    expect((await lastEvent(id)).activityTaskScheduledEventAttributes).toBeTruthy();
  });

  test.concurrent('is pending in backoff, and workflow_run_wait says the same', async () => {
    const executionId = await f.start('backsOff', ['503 from the bank']);
    const found = await f.diagnosed(executionId, 'STEP_RETRYING');
    expect(found).toMatchObject({ status: 'RETRYING_AFTER_ERROR', pending: true });
    expect(found.summary).toContain('attempt 2 of 5 after failing with "503 from the bank"');
    const [step] = await f.mcp.steps(executionId);
    expect(step).toMatchObject({ status: 'PENDING', attempt: 2, substeps: [{ kind: 'recovery' }, { kind: 'tool' }] });
    expect(Date.parse(step.nextAttemptAt) - Date.now()).toBeGreaterThan(50 * 60_000);
    expect(await f.mcp.call('workflow_run_wait', { executionId, waitSeconds: 1 })).toMatchObject({
      done: false,
      changed: false,
      error: { message: '503 from the bank' },
      diagnosis: { code: 'STEP_RETRYING', summary: found.summary },
    });
  });

  test.concurrent("is NO_WORKER when nobody polls the activity's queue", async () => {
    // The task that scheduled the activity may be read as still running.
    const isQueued = (reply) => hasStep(reply) && reply.pending;
    const found = await f.diagnosed(await f.start('usesQueue', ['gpu']), 'NO_WORKER', isQueued);
    expect(found).toMatchObject({ status: 'RUNNING', step: { status: 'PENDING' } });
    expect(found.summary).toContain('task queue "gpu"');
  });

  test.concurrent('is WORKER_LOST once heartbeats have stopped', async () => {
    const found = await f.diagnosed(await f.start('losesHeartbeat'), 'WORKER_LOST');
    expect(found).toMatchObject({ status: 'RETRYING_AFTER_ERROR', step: { stepName: 'ignore' } });
  });
});

describe('a workflow task that fails', () => {
  test.concurrent('is WORKFLOW_CODE_FAILING, with the time of the error, and holds up a cancellation', async () => {
    const id = await f.start('throws');
    await f.diagnosed(id, 'WORKFLOW_CODE_FAILING');
    await f.mcp.call('workflow_execution_stop', { executionId: id });
    const found = await f.diagnosed(id, 'WORKFLOW_CODE_FAILING', ({ diagnosis }) =>
      diagnosis.evidence.join().includes('A cancellation waits too'),
    );
    expect(found.status).toBe('RETRYING_AFTER_ERROR');
    expect(found.summary).toContain('"TypeError: order.lines is undefined"');
    expect(found.evidence).toMatch(/Recorded in event \d+ at 20\d\d-/);
    await f.take(found, 'workflow_execution_stop');
    expect(await f.mcp.status(id)).toBe('TERMINATED');
  });

  test.concurrent.each([
    ['UNKNOWN_WORKFLOW_TYPE', 'misspelt', 'theirs', /does not have the workflow type "misspelt"/],
    ['NONDETERMINISM', 'drifts', 'replaying', /TMPRL1100/],
    ['PAYLOAD_TOO_LARGE', 'sendsTooMuch', 'theirs', /limit/],
  ])('is %s for the workflow %s', async (code, type, taskQueue, words) => {
    // A worker that is asked to replay may show the fault before any task has failed.
    const hasFailed = ({ status }) => status === 'RETRYING_AFTER_ERROR';
    const found = await f.diagnosed(await f.start(type, [], { taskQueue }), code, hasFailed);
    expect(found.summary).toMatch(words);
  });
});

describe('a run with one event', () => {
  test.concurrent.each([
    [{ startDelay: '1h' }, 'its start delay'],
    [{ cronSchedule: '0 0 29 2 *' }, 'its next cron time'],
  ])('is WAITING_TO_START with %j, even with no worker', async (options, words) => {
    const id = await f.start('greets', [], { ...options, taskQueue: 'nobody' });
    const found = await f.diagnosed(id, 'WAITING_TO_START');
    expect(found).toMatchObject({ status: 'RUNNING', pending: true, summary: expect.stringContaining(words) });
    expect(await f.events(id)).toHaveLength(1);
  });

  test.concurrent("is WORKFLOW_RETRYING in a retry's backoff, and the failed run is not final", async () => {
    const id = await f.start('givesUp', ['out of stock'], { retry: { initialInterval: '1h', maximumAttempts: 3 } });
    const found = await f.diagnosed(id, 'WORKFLOW_RETRYING');
    expect(found).toMatchObject({ status: 'RETRYING_AFTER_ERROR', pending: true });
    expect(found.summary).toContain('attempt 2 of 3. The last one failed with "GaveUp: out of stock"');
    expect((await f.mcp.call('workflow_run_wait', { executionId: id, waitSeconds: 0 })).done).toBe(false);

    const [started] = await f.events(id);
    const runId = started.workflowExecutionStartedEventAttributes!.continuedExecutionRunId!;
    expect(await f.mcp.call('workflow_status', { executionId: id, runId })).toMatchObject({
      status: 'FAILED',
      next_run_id: (await f.handle(id).describe()).runId,
    });
    expect((await f.diagnosed(id, 'WORKFLOW_FAILED', undefined, { runId })).evidence).toContain('This is not final');
  });
});

test.concurrent('a run that is asleep and no longer replays is NONDETERMINISM, though no task has failed', async () => {
  const id = await f.start('driftsAsleep', [], { taskQueue: 'replaying' });
  const found = await f.diagnosed(id, 'NONDETERMINISM');
  expect(found).toMatchObject({ step: { ordinal: 1 }, summary: expect.stringContaining('TMPRL1100') });
  expect((await lastEvent(id)).timerStartedEventAttributes).toBeTruthy();
});

test.concurrent('a search attribute that is not registered is COMMAND_REJECTED, and needs no deploy', async () => {
  const { summary } = await f.diagnosed(await f.start('setsAttribute', ['Tier']), 'COMMAND_REJECTED');
  expect(summary).toMatch(/search-attribute create`, which needs no deploy.*Tier/);
});

test.concurrent("a Nexus operation that no worker handles is NO_WORKER, with the handler's queue", async () => {
  const endpoint = await f.nexusEndpoint('handlers');
  const { summary } = await f.diagnosed(await f.start('callsNexus', [endpoint, 'quote']), 'NO_WORKER');
  for (const name of [endpoint, 'billing', 'handlers', f.namespace]) expect(summary).toContain(`"${name}"`);
});

describe('a healthy run', () => {
  test.concurrent('whose activity polls with BENIGN failures is no fault, and keeps its status', async () => {
    const id = await f.start('polls');
    const found = await f.diagnosed(id, 'PROGRESSING', ({ status }) => status === 'RETRYING_AFTER_ERROR');
    expect(found.summary).toContain('expected: "not ready yet"');
    const health = await until(async () => {
      const reply = await f.mcp.call('workflow_health', { workflowIdentifier: 'polls' });
      return reply.examined > 0 && reply;
    });
    expect(health).toMatchObject({ healthy: true, groups: [] });
  });

  test.concurrent('is WAITING_FOR_TIMER on a long timer', async () => {
    const found = await f.diagnosed(await f.start('sleeps'), 'WAITING_FOR_TIMER');
    expect(found).toMatchObject({ status: 'RUNNING', pending: false, step: { status: 'WAITING' } });
  });

  test.concurrent('is RUNNING again after a retry has recovered', async () => {
    const id = await f.start('recoversThenSleeps');
    expect((await f.diagnosed(id, 'WAITING_FOR_TIMER')).status).toBe('RUNNING');
    expect((await f.mcp.steps(id))[0]).toMatchObject({
      status: 'COMPLETED',
      attempt: 3,
      substeps: [{ kind: 'recovery', stepOutput: { error: { message: 'connection reset' } } }, { kind: 'tool' }],
    });
  });

  test.concurrent('that waits for input names its signals and updates as evidence, and offers neither', async () => {
    const id = await f.start('awaitsInput');
    const found = await f.diagnosed(id, 'WAITING_FOR_INPUT', ({ diagnosis }) => diagnosis.summary.includes('ship'));
    expect(found.summary).toContain('It accepts the signals ship and the updates reprice.');
    expect(found.nextActions).toMatchObject([{ tool: 'workflow_run_wait', risk: 'none' }]);
    const interact = (action, name) => f.mcp.call('workflow_interact', { executionId: id, action, name });
    expect((await interact('update', 'reprice')).result).toBe('repriced');
    await interact('signal', 'ship');
    expect((await f.mcp.finish(id)).result).toBe('shipped');
  });
});

test.concurrent('a run whose queue has no poller is NO_WORKER', async () => {
  const found = await f.diagnosed(await f.start('greets', [], { taskQueue: 'thiers' }), 'NO_WORKER');
  expect(found).toMatchObject({ status: 'RUNNING', pending: true, step: null });
  expect(found.summary).toContain('"thiers"');
});

test.concurrent('a run that was told to cancel is CANCEL_PENDING, and can still complete', async () => {
  const id = await f.start('outlivesCancel');
  await f.diagnosed(id, 'WAITING_FOR_INPUT');
  await f.handle(id).cancel();
  expect((await f.diagnosed(id, 'CANCEL_PENDING')).status).toBe('RUNNING');
  await f.handle(id).signal('ship');
  expect(await f.mcp.finish(id)).toMatchObject({ status: 'COMPLETED', result: 'done anyway' });
});

test.concurrent('a local activity in backoff is STEP_RETRYING, not a timer', async () => {
  // Describe is read before the history, and may still show the task that wrote the backoff.
  const found = await f.diagnosed(await f.start('backsOffLocally'), 'STEP_RETRYING', ({ pending }) => pending);
  expect(found).toMatchObject({ status: 'RETRYING_AFTER_ERROR', step: { stepName: 'flaky' } });
  expect(found.summary).toContain('"the cache is cold"');
});

test.concurrent('a Nexus operation that keeps failing is STEP_RETRYING', async () => {
  const id = await f.start('callsNexus', [await f.nexusEndpoint(), 'refund']);
  const found = await f.diagnosed(id, 'STEP_RETRYING');
  expect(found).toMatchObject({ status: 'RETRYING_AFTER_ERROR', step: { stepName: 'refund' } });
  expect(found.summary).toContain('the ledger is locked');
});

test.concurrent('the diagnosis descends to the grandchild at fault, while the parent is only RUNNING', async () => {
  const id = await f.start('parent', ['parent', 'backsOff', 'disk full']);
  const found = await f.diagnosed(id, 'STEP_RETRYING');
  expect(found).toMatchObject({ status: 'RUNNING', executionId: `${id}/child/child` });
  expect(found.summary).toContain('"disk full"');
  expect(await f.mcp.call('workflow_status', { executionId: found.executionId })).toMatchObject({
    root_execution_id: id,
    parent_execution_id: `${id}/child`,
  });
});

test.concurrent('a parent is as healthy as the child that it waits for', async () => {
  const id = await f.start('parent', ['sleeps']);
  expect((await f.diagnosed(id, 'WAITING_FOR_TIMER')).executionId).toBe(`${id}/child`);
});

test.concurrent('`steptrail diagnose` needs only the address', async () => {
  const id = await f.start('backsOff', ['no route to host']);
  await until(async () => (await f.mcp.status(id)) === 'RETRYING_AFTER_ERROR');
  const { stdout } = await f.cli('diagnose', id);
  expect(stdout).toContain(`[${id}] — RETRYING_AFTER_ERROR\nSTEP_RETRYING: Step 1 "flaky"`);
  const missing = await f.cli('diagnose', 'no-such-id');
  expect(missing.code).not.toBe(0);
  expect(missing.stderr).toContain(f.namespace);
});

describe('a long number', () => {
  const JSON_TEXT = '{"account": 7203918465502817331, "rate": 1.0}';
  const READ = { account: '7203918465502817331', rate: 1 };
  const payload = { metadata: { encoding: Buffer.from('json/plain') }, data: Buffer.from(JSON_TEXT) };
  const stored = ({ payloads }: any) => payloads.map(({ data }) => Buffer.from(data).toString());
  const theirs = { workflowIdentifier: 'sleeps', taskQueue: 'nobody' };
  const inputOf = async (id: string) => stored((await f.events(id))[0].workflowExecutionStartedEventAttributes!.input);

  test.concurrent("in another workflow's payloads keeps its digits wherever it is read", async () => {
    const executionId = await f.start('answersExactly', [RawValue.fromPayload(payload), JSON_TEXT]);
    const pending = () => until(async () => (await f.handle(executionId).describe()).raw.pendingActivities![0]);
    await pending();
    for (const [action, name] of Object.entries({ query: 'peek', update: 'poke' }))
      expect((await f.mcp.call('workflow_interact', { action, executionId, name })).result).toEqual(READ);

    const { namespace } = f;
    const { taskToken } = await f.client.withDeadline(Date.now() + 60_000, () =>
      f.service.pollActivityTaskQueue({ namespace, taskQueue: { name: 'by-hand' } }),
    );
    await f.service.recordActivityTaskHeartbeat({ namespace, taskToken, details: { payloads: [payload] } });
    await until(async () =>
      JSON.stringify(await f.mcp.steps(executionId)).includes(`"heartbeat":${JSON.stringify(READ)}`),
    );
    await f.service.respondActivityTaskCompleted({ namespace, taskToken, result: { payloads: [payload] } });
    await until(async () => (await pending()).activityType!.name === 'charge');
    await f.mcp.call('workflow_execution_repair', {
      ...{ executionId, action: 'complete_step', outputJson: JSON_TEXT },
      step: (await f.mcp.steps(executionId)).find(({ stepName }) => stepName === 'charge').ordinal,
    });

    expect((await f.mcp.finish(executionId)).result).toEqual(READ);
    const completed = (await f.events(executionId)).flatMap(
      (event) => event.activityTaskCompletedEventAttributes ?? [],
    );
    expect(completed.flatMap(({ result }) => stored(result))).toEqual([JSON_TEXT, JSON_TEXT]);
    const steps = await f.mcp.steps(executionId);
    expect(steps.find(({ stepName }) => stepName === 'lookUp')).toMatchObject({ processData: READ, stepOutput: READ });
    const whole = await f.mcp.call('workflow_execution_get_step', { executionId });
    expect(JSON.stringify(whole.value)).toContain(`[${JSON.stringify(READ)},`);
  });

  test.concurrent('is stored as it is from inputJson and from --input', async () => {
    const { execution_id: executionId, notices } = await f.mcp.call('workflow_execute', {
      ...theirs,
      inputJson: JSON_TEXT,
    });
    expect(notices).toEqual([expect.stringContaining('A worker in JavaScript or TypeScript')]);
    expect(await inputOf(executionId)).toEqual([JSON_TEXT]);
    await f.mcp.call('workflow_interact', { action: 'signal', executionId, name: 'a', inputJson: JSON_TEXT });
    await f.cli('signal', executionId, 'b', '--input', JSON_TEXT);
    const signals = (await f.events(executionId)).flatMap(
      (event) => event.workflowExecutionSignaledEventAttributes ?? [],
    );
    expect(signals.flatMap(({ input }) => stored(input))).toEqual([JSON_TEXT, JSON_TEXT]);
  });

  const rounded = JSON.parse(JSON_TEXT);
  const signal = { action: 'signal', executionId: 'any', name: 'a' };
  const schedule = { action: 'set', scheduleId: 'any', workflowIdentifier: 'any', every: '1h' };
  test.concurrent.each([
    ['workflow_execute', { ...theirs, input: rounded }, /input\.account is a whole number beyond 2\^53.* inputJson/],
    ['workflow_execute', { ...theirs, args: `[1, ${JSON_TEXT}]` }, /args\.1\.account is a whole number/],
    ['workflow_interact', { ...signal, input: -(2 ** 53) }, /input is a whole number/],
    ['workflow_schedule_manage', { ...schedule, input: rounded }, /input\.account is a whole number/],
    ['workflow_execution_repair', { executionId: 'any', action: 'complete_step', output: rounded }, /in outputJson/],
    ['workflow_execute', { ...theirs, input: 1, inputJson: '1' }, /Both input and inputJson/],
    ['workflow_interact', { ...signal, inputJson: '{"a":' }, /inputJson is not JSON/],
    ['workflow_interact', { ...signal, inputJson: '"\ud800"' }, /half of a surrogate pair/],
    ['workflow_interact', { ...signal, inputJson: '['.repeat(999) + ']'.repeat(999) }, /^TOO_LARGE: inputJson nests/],
    ['workflow_execute', { ...theirs, inputJson: `1${' '.repeat(2_500_000)}` }, /^TOO_LARGE: The input/],
  ])('or other data that would not arrive whole is refused by %s (%#)', async (tool, args, reason) => {
    expect(await f.mcp.refusal(tool, args)).toMatch(reason);
  });
});

describe('an argument that a client sent as text', () => {
  const theirs = { workflowIdentifier: 'greets', taskQueue: 'theirs' };

  test.concurrent('is read as its type, and an empty one as left out', async () => {
    const given = { ...theirs, args: '["a",1]', waitForResult: 'True', executionId: 4711, idempotencyKey: '' };
    expect(await f.mcp.call('workflow_execute', given)).toMatchObject({ execution_id: '4711', sync: true });
    const executionId = '4711';
    expect((await f.mcp.call('workflow_run_wait', { executionId, waitSeconds: '1' })).result).toBe('Hello, a and 1');
    expect(await f.mcp.steps(executionId, { runId: '' })).toHaveLength(1);
  });

  test.concurrent.each([
    [{ executionId: 'any', waitSeconds: 'soon' }, 'waitSeconds: Invalid input: expected number, received string'],
    [{ executionId: '' }, 'executionId: Too small'],
    [{ executionId: 2 ** 60 }, 'executionId: Invalid input: expected string'],
  ])('is refused when it has no one meaning: %j', async (args, reason) => {
    expect(await f.mcp.refusal('workflow_run_wait', args)).toContain(reason);
  });

  test.concurrent('stays text in input, with a notice if it holds JSON', async () => {
    for (const [input, notices] of [
      ['{"a":1}', [expect.stringContaining('is sent as text')]],
      ['', []],
    ] as const) {
      const started = await f.mcp.call('workflow_execute', { ...theirs, input });
      expect(started.notices).toEqual(notices);
      expect((await f.mcp.finish(started.execution_id)).result).toBe(`Hello, ${input}`);
    }
  });
});
