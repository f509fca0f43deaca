import { startForeign, type Foreign } from '../support/foreign.js';
import { connectStdio } from '../support/mcp.js';
import { until } from '../support/until.js';

const ODD_IDS = [
  `x' OR WorkflowId != 'y`,
  'a\\',
  'a\\b',
  '"quoted"',
  'tab\there',
  '100%_sure',
  'naïve 語/1',
  `teachers'`,
  `'tis`,
];

let f: Foreign;
const list = async (filter = {}) => (await f.mcp.call('workflow_execution_list', filter)).executions;
const ids = async (filter) => (await list(filter)).map(({ executionId }) => executionId).sort();

beforeAll(async () => {
  f = await startForeign();
  const runs: [string, string, string, unknown[]?, object?][] = [
    ['backoff-1', 'STEP_RETRYING', 'backsOff', ['order 17 timed out on host-4a']],
    ['backoff-2', 'STEP_RETRYING', 'backsOff', ['order 90210 timed out on host-7c']],
    ['family', 'STEP_RETRYING', 'parent', ['backsOff', 'order 3 timed out on host-1b']],
    ['denied', 'STEP_FAILED', 'fails', ['The service answered 403']],
    ['down', 'STEP_FAILED', 'fails', ['The service answered 503']],
    ['orphan-1', 'NO_WORKER', 'greets', [], { taskQueue: 'nobody' }],
    ['orphan-2', 'NO_WORKER', 'sleeps', [], { taskQueue: 'nobody' }],
    ['healthy-chain', 'COMPLETED', 'continues', [3]],
    ['healthy-timer', 'WAITING_FOR_TIMER', 'recoversThenSleeps'],
    ['healthy-work', 'PROGRESSING', 'worksLong'],
    ['healthy-wait', 'WAITING_FOR_INPUT', 'awaitsInput'],
    ...ODD_IDS.map((id) => [id, 'COMPLETED', 'greets'] as [string, string, string]),
  ];
  await Promise.all(
    runs.map(async ([workflowId, code, type, args, options]) =>
      f.diagnosed(await f.start(type, args, { workflowId, ...options }), code),
    ),
  );
  await until(async () => (await f.mcp.steps('healthy-work'))[0].status === 'RUNNING');
  const count = async (query: string) => (await f.client.workflow.count(query)).count;
  await until(async () => (await count(`ExecutionStatus = 'Running'`)) === 9 && (await count('')) === 24);
});

describe('workflow_execution_list', () => {
  test('filters by the statuses that Temporal does not know', async () => {
    const retrying = ['backoff-1', 'backoff-2', 'family/child'];
    expect(await ids({ status: 'RETRYING_AFTER_ERROR' })).toEqual(retrying);
    expect(await ids({ status: 'PENDING' })).toEqual([...retrying, 'orphan-1', 'orphan-2']);
    expect(await ids({ status: 'RUNNING' })).toEqual([
      ...['family', 'healthy-timer', 'healthy-wait', 'healthy-work', 'orphan-1', 'orphan-2'],
    ]);
  });

  test('gives one row for a chain, with its first start, and the root error of a failure', async () => {
    const { start_time } = await f.mcp.call('workflow_status', { executionId: 'healthy-chain' });
    expect(await list({ workflowId: 'continues' })).toMatchObject([{ status: 'COMPLETED', startTime: start_time }]);
    expect(await ids({ status: 'CONTINUED_AS_NEW' })).toEqual(['healthy-chain']);
    expect(await list({ status: 'FAILED', search: 'de' })).toMatchObject([
      { executionId: 'denied', error: { message: 'The service answered 403' } },
    ]);
  });

  test.each([[undefined], ['PENDING']])('gives pages that join to the whole, with status %s', async (status) => {
    const joined: any[] = [];
    for (let offset = 0; offset !== null;) {
      const page = await f.mcp.call('workflow_execution_list', { status, limit: 4, offset });
      joined.push(...page.executions);
      offset = page.nextOffset;
    }
    expect(joined).toHaveLength(status ? 5 : 21);
    expect(joined).toEqual(await list({ status, limit: 100 }));
  });

  test.each(ODD_IDS)('takes %j as a value', async (id) => {
    expect(await ids({ workflowId: id })).toEqual([id]);
    const prefix = id.slice(0, 5);
    expect(await ids({ search: prefix })).toEqual(ODD_IDS.filter((other) => other.startsWith(prefix)).sort());
  });

  test('takes no character as a wildcard', async () => {
    expect(await ids({ search: '%' })).toEqual([]);
    expect(await ids({ search: 'd_wn' })).toEqual([]);
  });

  test("filters by dates and by Temporal's syntax, and says why a query is refused", async () => {
    expect(await ids({ startDateTo: '2020-01-01' })).toEqual([]);
    expect(await ids({ startDateFrom: '2020-01-01', query: `TaskQueue = 'nobody'` })).toEqual(['orphan-1', 'orphan-2']);
    expect(await f.mcp.refusal('workflow_execution_list', { query: 'Colour = 1' })).toMatch(/^INVALID_INPUT.*Colour/);
    for (const query of ['ORDER BY StartTime', `TaskQueue = 'nobody' order by StartTime desc`])
      expect(await f.mcp.refusal('workflow_execution_list', { query })).toMatch(/^INVALID_INPUT.*cannot be sorted/);
    const unpaired = { startDateFrom: '2999-01-01', query: `TaskQueue = 'nobody') OR (TaskQueue = 'other'` };
    expect(await f.mcp.refusal('workflow_execution_list', unpaired)).toMatch(/^INVALID_INPUT.*a \) with no \(/);
    expect(await ids({ query: `(TaskQueue = 'nobody' OR TaskQueue = 'it\\'s :)')` })).toEqual(['orphan-1', 'orphan-2']);
  });

  test('says what a namespace lacks for the projectId filter', async () => {
    expect(await f.mcp.refusal('workflow_execution_list', { projectId: 'film' })).toContain('search-attribute create');
  });
});

describe('workflow_health', () => {
  const groupsOf = ({ groups }) => groups.map(({ code, executionIds }) => `${code} ${executionIds.sort()}`).sort();

  test('groups faults by cause under their roots, and leaves out healthy runs', async () => {
    const health = await f.mcp.call('workflow_health');
    expect(groupsOf(health)).toEqual([
      'NO_WORKER orphan-1,orphan-2',
      'STEP_FAILED denied',
      'STEP_FAILED down',
      'STEP_RETRYING backoff-1,backoff-2,family',
    ]);
    expect(health).toMatchObject({
      namespace: f.namespace,
      counts: { RUNNING: 6, RETRYING_AFTER_ERROR: 3, COMPLETED: 10, FAILED: 2 },
      examined: 11,
      notices: [],
    });
    expect(health.groups[0].count).toBe(3);
  });

  test('narrows by workflow, and `since` leaves out only closed runs', async () => {
    expect(groupsOf(await f.mcp.call('workflow_health', { workflowIdentifier: 'sleeps' }))).toEqual([
      'NO_WORKER orphan-2',
    ]);
    const since = new Date().toISOString();
    expect((await f.mcp.call('workflow_health', { since })).groups.map(({ code }) => code)).toEqual([
      'STEP_RETRYING',
      'NO_WORKER',
    ]);
  });

  test.each([`fails' OR WorkflowType != '`, 'fails"', '\\'])('takes the name %j as a value', async (name) => {
    const { groups, counts, examined } = await f.mcp.call('workflow_health', { workflowIdentifier: name });
    expect([groups.length, examined, counts.FAILED, counts.RUNNING]).toEqual([0, 0, 0, 0]);
  });

  test('goes on by a cursor, and says that nothing is wrong only at the end', async () => {
    const first = await f.mcp.call('workflow_health', { limit: 1 });
    expect(first).toMatchObject({ healthy: false, remaining: 11 - first.examined });
    const { cursor } = first;
    expect(await f.mcp.call('workflow_health', { cursor })).toMatchObject({
      examined: first.remaining,
      cursor: null,
      counts: { RUNNING: 6, RETRYING_AFTER_ERROR: 3, COMPLETED: 10, FAILED: 2 },
    });
    for (const args of [{ cursor: 'junk' }, { cursor: cursor.slice(0, -9) }, { cursor, workflowIdentifier: 'fails' }])
      expect(await f.mcp.refusal('workflow_health', args)).toMatch(/^INVALID_INPUT: That cursor is damaged/);
  });

  test('is what `steptrail health` prints, and --check exits with 1', async () => {
    const { code, stdout } = await f.cli('health', '--since', '1h', '--check');
    expect(stdout).toContain('STEP_RETRYING × 3 · backsOff');
    expect(stdout).toContain('steptrail batch retry_now --group');
    expect(code).toBe(1);
  });
});

// These change the runs, so they come last.
describe('workflow_batch', () => {
  const batch = (args) => f.mcp.call('workflow_batch', args);
  const runIdOf = async (id: string) => (await f.handle(id).describe()).runId;
  const groupIdOf = async (id: string) =>
    (await f.mcp.call('workflow_health')).groups.find(({ executionIds }) => executionIds.includes(id)).groupId;

  test('changes nothing on bad input or without atMost, and says why', async () => {
    const [groupId, before] = [await groupIdOf('down'), await runIdOf('down')];
    const retry = { action: 'retry', groupId, atMost: 1 };
    const refusals: [object, RegExp][] = [
      [{ groupId: undefined }, /Exactly one of groupId and executionIds/],
      [{ executionIds: ['down'] }, /Exactly one of groupId and executionIds/],
      [{ groupId: groupId.slice(0, -9) }, /That is no groupId/],
      [{ atMost: 0 }, /1 executions match, which is over atMost \(0\)/],
      [{ groupId: undefined, executionIds: ['down', 'denied'] }, /over atMost \(1\)/],
      [{ action: 'terminate' }, /closed, so terminate does not fit/],
    ];
    for (const [args, why] of refusals)
      expect(await f.mcp.refusal('workflow_batch', { ...retry, ...args })).toMatch(why);
    const elsewhere = await connectStdio(f.dir, { ...f.env, TEMPORAL_NAMESPACE: 'default' });
    expect(await elsewhere.refusal('workflow_batch', retry)).toContain(`is of the namespace "${f.namespace}"`);
    expect(await batch({ action: 'retry', groupId })).toMatchObject({ matched: 1, done: 0, remaining: 1 });
    expect((await f.cli('batch', 'retry', '--group', groupId)).stdout).toContain('This is a preview');
    expect(await runIdOf('down')).toBe(before);
  });

  test('retries a group, but not a run that has failed again, nor one of another cause', async () => {
    const retry = { action: 'retry', groupId: await groupIdOf('down'), atMost: 1 };
    const [down, denied] = [await runIdOf('down'), await runIdOf('denied')];
    expect(await batch(retry)).toMatchObject({ matched: 1, done: 1, remaining: 0 });
    await f.diagnosed('down', 'STEP_FAILED');
    const retried = await runIdOf('down');
    expect(retried).not.toBe(down);
    expect(await batch(retry)).toMatchObject({ done: 0, notices: [expect.stringContaining('has failed again')] });
    expect([await runIdOf('down'), await runIdOf('denied')]).toEqual([retried, denied]);
  });

  test("retry_now spends one attempt of each, a child's too, however often it is called", async () => {
    const retryNow = { action: 'retry_now', groupId: await groupIdOf('family'), atMost: 3 };
    const attemptOf = async (id: string) => (await f.handle(id).describe()).raw.pendingActivities![0].attempt;
    expect(await batch(retryNow)).toMatchObject({ matched: 3, done: 3 });
    for (const id of ['backoff-1', 'backoff-2', 'family/child']) await until(async () => (await attemptOf(id)) === 3);
    expect(await batch(retryNow)).toMatchObject({ matched: 0, done: 0 });
  });

  test('terminates a group, and cancels a list, skipping what is closed or unknown', async () => {
    expect(await batch({ action: 'terminate', groupId: await groupIdOf('orphan-1'), atMost: 2 })).toMatchObject({
      done: 2,
    });
    expect([await f.mcp.status('orphan-1'), await f.mcp.status('orphan-2')]).toEqual(['TERMINATED', 'TERMINATED']);
    const executionIds = ['healthy-timer', 'orphan-1', 'no-such-run'];
    expect(await batch({ action: 'cancel', executionIds, atMost: 3 })).toMatchObject({
      done: 1,
      skipped: 2,
      failed: 0,
    });
    expect((await f.mcp.finish('healthy-timer')).status).toBe('CANCELED');
  });
});
