import { readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { Client, Connection } from '@temporalio/client';
import { onCleanup } from '../support/cleanup.js';
import { connectHttp, connectStdio } from '../support/mcp.js';
import { ROOT } from '../support/processes.js';
import { timesOf } from '../support/schedule-times.js';
import { post, startStack, temporal, type Stack } from '../support/stack.js';
import { until } from '../support/until.js';
import { startServe } from '../server/serving.js';

const YEARLY = { cron: '0 0 1 1 *' };

let stack: Stack;
let client: Client;

beforeAll(async () => {
  const starter = ['flows/shout.ts', 'actions/upper-case.ts'];
  stack = await startStack({
    files: Object.fromEntries(starter.map((file) => [file, readFileSync(`${ROOT}starter/${file}`)])),
    env: { STEPTRAIL_PAYLOAD_STORE: 'store' },
  });
  client = new Client({
    connection: Connection.lazy({ address: process.env.TEST_ADDRESS }),
    namespace: stack.namespace,
  });
  onCleanup(() => client.connection.close());
  stack.flow('plain', { inputs: { n: { type: 'number', default: 1 } }, steps: [{ id: 'a', set: 1 }] });
  stack.flow('idle', { steps: [{ id: 'nap', wait: { signal: 'go' } }] });
});

const manage = (action: string, scheduleId: string, more = {}) =>
  stack.mcp.call('workflow_schedule_manage', { action, scheduleId, ...more });
const set = (scheduleId: string, workflowIdentifier: string, more: object = YEARLY) =>
  manage('set', scheduleId, { workflowIdentifier, ...more });
const listed = (scheduleId: string) =>
  until(async () =>
    (await stack.mcp.call('workflow_schedule_list')).schedules.find((each) => each.scheduleId === scheduleId),
  );
const described = async (scheduleId: string) =>
  JSON.parse(await temporal(stack.namespace, 'schedule', 'describe', '--schedule-id', scheduleId, '-o', 'json'));

/** Gives the id of the run that a trigger starts. */
async function fire(scheduleId: string) {
  const { recentRuns } = await manage('trigger', scheduleId);
  return (recentRuns[0] ?? (await until(async () => (await listed(scheduleId)).recentRuns[0]))).executionId;
}

test.concurrent('a schedule fires, pauses and resumes', async () => {
  const times = (path) => stack.receiver.callsTo(path).map(({ body }) => Date.parse(body.at));
  for (const name of ['tick', 'clock']) {
    stack.flow(name, { steps: [post('a', `/${name}`, {}, { at: '${{ execution.scheduledAt }}' })] });
    await set(name, name, { every: '2s', overlap: 'allow_all' });
  }
  await until(() => times('/tick').length >= 2);
  expect(times('/tick').map((time) => time % 2000)).toEqual(times('/tick').map(() => 0));

  const paused = await manage('pause', 'tick');
  expect(paused).toMatchObject({ paused: true, nextRuns: [], note: expect.stringMatching(/^Paused by /) });
  const pausedAt = Date.now();
  await until(() => times('/clock').filter((time) => time > pausedAt).length >= 2);
  await manage('delete', 'clock');
  const resumedAt = Date.now();
  expect((await manage('resume', 'tick')).paused).toBe(false);
  await until(() => times('/tick').some((time) => time > resumedAt));
  expect(times('/tick').filter((time) => time > pausedAt && time < resumedAt)).toEqual([]);

  const deleted = await manage('delete', 'tick');
  expect(deleted.deleted).toBe(true);
  expect((await stack.mcp.finish(deleted.recentRuns[0].executionId)).status).toBe('COMPLETED');
});

test.concurrent('a run uses the definition and the defaults as they are when it fires', async () => {
  const version = (word) => ({
    inputs: { given: { type: 'string' }, usual: { type: 'string', default: word } },
    steps: [{ id: 'a', set: `${word} \${{ inputs.given }} \${{ inputs.usual }}` }],
    output: '${{ steps.a.output }}',
  });
  await set('edited', stack.flow('edited', version('old')), { ...YEARLY, input: { given: 'x' } });
  stack.flow('edited', version('new'));
  expect((await stack.mcp.finish(await fire('edited'))).result).toBe('new x new');
});

test.concurrent('a run whose flow has gone fails, and says so', async () => {
  await set('gone', stack.flow('gone', { steps: [{ id: 'a', set: 1 }] }));
  rmSync(join(stack.dir, 'flows/gone.yaml'));
  const { status, error } = await stack.mcp.finish(await fire('gone'));
  expect(status).toBe('FAILED');
  expect(JSON.stringify(error)).toContain('gone');
});

test.concurrent("a flow's timeout holds for a scheduled run", async () => {
  await set('late', stack.flow('late', { timeout: '3s', steps: [{ id: 'nap', wait: { signal: 'go' } }] }));
  expect(await stack.mcp.finish(await fire('late'))).toMatchObject({ diagnosis: { code: 'TIMED_OUT' } });
});

test.concurrent('a TypeScript flow runs on a schedule, with its defaults', async () => {
  await set('shout', 'shout');
  expect((await stack.mcp.finish(await fire('shout'))).result).toBe('HELLO!');
});

test.concurrent('an input past the offload threshold reaches the run, and is shown in short', async () => {
  const flow = { inputs: { text: { type: 'string' } }, steps: [{ id: 'a', set: 1 }] };
  stack.flow('bulky', { ...flow, output: '${{ size(inputs.text) }}' });
  const reply = await set('bulky', 'bulky', { ...YEARLY, input: { text: 'x'.repeat(400_000) } });
  expect(JSON.stringify(reply).length).toBeLessThan(3000);
  expect((await stack.mcp.finish(await fire('bulky'))).result).toBe(400_000);
});

test.concurrent('a cron time follows its zone through summer time', async () => {
  const cron = '0 9 1 1,7 *';
  const reply = await set('paris', 'plain', { cron, timezone: 'Europe/Paris' });
  expect(reply).toMatchObject({ cron, every: null, timezone: 'Europe/Paris' });
  expect(new Set(reply.nextRuns.map((time) => time.slice(5, 16)))).toEqual(new Set(['01-01T08:00', '07-01T07:00']));
});

test.concurrent(
  'a cron with a day and a weekday means what it says, also after an edit that leaves the cron',
  async () => {
    const cron = '0 9 8-14 * MON';
    const inMarch = async () =>
      (await timesOf(client, 'days', '2027-03-01', 31)).map((time) => new Date(time).getUTCDate());
    for (const [dayAndWeekday, days] of [
      ['both', [8]],
      ['either', [1, 8, 9, 10, 11, 12, 13, 14, 15, 22, 29]],
    ]) {
      await set('days', 'plain', { cron, dayAndWeekday });
      expect(await inMarch()).toEqual(days);
      expect(await set('days', 'plain', { cron, overlap: 'buffer_one' })).toMatchObject({ cron, dayAndWeekday });
      expect(await inMarch()).toEqual(days);
    }
    await expect(set('days', 'plain', { cron: '0 9 1-7 * MON' })).rejects.toThrow(/dayAndWeekday/);
  },
);

test.concurrent('a stored cron with a day and a weekday goes on, and a new one in a file is refused', async () => {
  const cron = '0 9 8-14 * MON';
  const scheduleId = 'stored.old';
  // As the first releases wrote it.
  await client.schedule.create({
    scheduleId,
    spec: { cronExpressions: [`${cron} # ${cron}`] },
    action: {
      ...{ type: 'startWorkflow', workflowType: 'stored', workflowId: scheduleId, taskQueue: 'steptrail' },
      memo: { steptrail: { format: 1, declared: { scheduleId, inputHash: '' } } },
    },
  });
  const sync = async (...schedule: object[]) => {
    stack.flow('stored', { on: { schedule }, steps: [{ id: 'a', set: 1 }] });
    const { schedules } = JSON.parse((await stack.cli('schedule', 'sync', '--json')).stdout);
    return schedules.map(({ change, notices }) => [change, ...notices].join(' '));
  };
  expect(await sync({ id: 'old', cron }, { id: 'new', cron })).toEqual([
    'none',
    expect.stringMatching(/^fail .*dayAndWeekday/),
  ]);
  expect((await stack.cli('validate')).stdout).toMatch(/flows\/stored.yaml:\d+:\d+: .*dayAndWeekday/);
  expect((await stack.mcp.finish(await fire(scheduleId))).status).toBe('COMPLETED');

  await manage('pause', scheduleId);
  const edited = { id: 'old', cron, overlap: 'buffer_one' };
  expect(await sync(edited)).toEqual(['update Changed: overlap. It stays paused.']);
  expect(await timesOf(client, scheduleId, '2027-03-01', 31)).toEqual(['2027-03-08T09:00Z']);
  expect(await sync({ ...edited, dayAndWeekday: 'both' })).toEqual(['none']);
});

test.concurrent(
  'by default a time is skipped while the last run is open, and terminate_other replaces that run',
  async () => {
    await set('overlap', 'idle', { every: '1s' });
    await until(async () => Number((await described('overlap')).info.overlapSkipped) >= 1);
    const { recentRuns } = await listed('overlap');
    expect(recentRuns).toHaveLength(1);
    expect(await manage('trigger', 'overlap')).toMatchObject({
      recentRuns,
      notices: [expect.stringContaining('skip')],
    });

    await set('overlap', 'idle', { ...YEARLY, overlap: 'terminate_other' });
    await manage('trigger', 'overlap');
    expect((await stack.mcp.finish(recentRuns[0].executionId)).diagnosis.code).toBe('TERMINATED');
  },
);

test.concurrent('set replaces every setting, and leaves a paused schedule paused', async () => {
  await set('again', 'plain', { ...YEARLY, timezone: 'Asia/Tokyo', overlap: 'buffer_one', input: { n: 2 } });
  await manage('pause', 'again');
  expect(await set('again', 'idle', { every: '90m' })).toMatchObject({
    workflowIdentifier: 'idle',
    cron: null,
    every: '90m',
    timezone: 'UTC',
    overlap: 'skip',
    input: null,
    paused: true,
  });
});

test.concurrent.each([
  [{}, /exactly one of cron and every/],
  [{ ...YEARLY, every: '1h' }, /exactly one of cron and every/],
  [{ cron: '61 * * * *' }, /^INVALID_INPUT.*Minute/i],
  [{ cron: '0 */5 * * * *' }, /^INVALID_INPUT.*five fields/],
  [{ cron: 'CRON_TZ=Asia/Tokyo 0 9 * * *' }, /^INVALID_INPUT.*five fields/],
  [{ cron: '*/90 * * * *' }, /^INVALID_INPUT.*cannot count 90 minutes.*every/],
  [{ cron: '0 */36 * * *' }, /^INVALID_INPUT.*cannot count 36 hours/],
  [{ cron: '0 0 30 2 *' }, /^INVALID_INPUT.*matches no date/],
  [{ cron: '0 9 1 * MON' }, /^INVALID_INPUT.*dayAndWeekday/],
  [{ ...YEARLY, dayAndWeekday: 'either' }, /^INVALID_INPUT: dayAndWeekday/],
  [{ ...YEARLY, input: { n: '${{ vars.N }}' } }, /^INVALID_INPUT.*holds an expression/],
  [{ cron: '' }, /^INVALID_INPUT/],
  [{ cron: '0 9 * * MON#2' }, /^INVALID_INPUT.*#/],
  [{ ...YEARLY, timezone: 'Europe/Atlantis' }, /^INVALID_INPUT: timezone.*IANA/],
  [{ every: '1d', timezone: 'Europe/Paris' }, /^INVALID_INPUT.*timezone/],
  [{ every: 'often' }, /^INVALID_INPUT: every/],
  [{ every: '500ms' }, /whole number of seconds/],
  [{ ...YEARLY, input: { n: 'two' } }, /^INVALID_INPUT.*\bn\b/],
  [{ ...YEARLY, workflowIdentifier: 'plian' }, /^NOT_FOUND.*plain/],
])('%j is refused, and sets nothing', async (more, why) => {
  const scheduleId = `bad-${Math.random().toString(36).slice(2)}`;
  const refusal = (args) => stack.mcp.refusal('workflow_schedule_manage', { scheduleId, ...args });
  expect(await refusal({ action: 'set', workflowIdentifier: 'plain', ...more })).toMatch(why);
  expect(await refusal({ action: 'pause' })).toMatch(/^NOT_FOUND.*workflow_schedule_list/);
});

test.concurrent(
  "another's schedule is listed but never replaced, and over HTTP its queue must be allowed",
  async () => {
    const create = ['schedule', 'create', '--schedule-id', 'theirs', '--interval', '1000h', '--workflow-id', 'w'];
    await temporal(stack.namespace, ...create, '--type', 'Payroll', '--task-queue', 'hr');
    expect(await listed('theirs')).toMatchObject({ workflowIdentifier: 'Payroll', every: '1000h' });
    await expect(set('theirs', 'plain')).rejects.toThrow(/Steptrail did not make it/);

    const [remote, sibling] = await Promise.all([
      startServe(stack).then(({ url }) => connectHttp(url)),
      connectStdio(stack.dir, { ...stack.env, TEMPORAL_TASK_QUEUE: 'hr' }),
    ]);
    const trigger = { action: 'trigger', scheduleId: 'theirs' };
    expect(await remote.refusal('workflow_schedule_manage', trigger)).toMatch(/^FORBIDDEN.*taskQueues.allow/);
    const setting = { action: 'set', scheduleId: 'siblings', workflowIdentifier: 'plain', ...YEARLY };
    await sibling.call('workflow_schedule_manage', setting);
    expect(await remote.refusal('workflow_schedule_manage', setting)).toMatch(/^ALREADY_STARTED.*task queue "hr"/);
  },
);

test.concurrent(
  'a schedule under a key that this process lacks hides no other, and can be paused and deleted',
  async () => {
    const key = `other:${Buffer.alloc(32, 7).toString('base64')}`;
    const keyed = await connectStdio(stack.dir, { ...stack.env, STEPTRAIL_ENCRYPTION_KEYS: key });
    const setting = { action: 'set', scheduleId: 'sealed', workflowIdentifier: 'plain', ...YEARLY };
    for (const n of [2, 3])
      expect((await keyed.call('workflow_schedule_manage', { ...setting, input: { n } })).input).toEqual({ n });
    expect((await listed('sealed')).input).toHaveProperty('$encoded');
    await expect(set('sealed', 'plain')).rejects.toThrow(/key that this process lacks/);
    expect((await manage('pause', 'sealed')).paused).toBe(true);
    expect((await manage('delete', 'sealed')).deleted).toBe(true);
  },
);

test.concurrent('the schedule command sets, lists and deletes', async () => {
  stack.flow('report', { inputs: { n: { type: 'number' } }, steps: [{ id: 'a', set: 1 }] });
  const timing = ['--cron', '0 9 1 1 *', '--timezone', 'Asia/Tokyo'];
  const made = await stack.cli('schedule', 'set', 'new year', 'report', ...timing, '--input', '{"n": 2}');
  expect(made.stdout).toMatch(/^new year: report 0 9 1 1 \* \(Asia\/Tokyo\) · overlap skip · next \d{4}-01-01T00:00/);
  await listed('new year');
  const { stdout } = await stack.cli('schedule', 'list', '--workflow', 'report', '--json');
  expect(JSON.parse(stdout).schedules).toMatchObject([{ scheduleId: 'new year', input: { n: 2 } }]);
  expect(await stack.cli('schedule', 'delete', 'new year')).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('deleted'),
  });
});

test.concurrent('a long number in inputJson reaches a flow as text, by a start, a signal and a schedule', async () => {
  const inputJson = '{"id": 7203918465502817331}';
  const id = '7203918465502817331';
  const inputs = { id: { type: 'string' } };
  const steps = [{ id: 'a', wait: { signal: 'go' } }];
  stack.flow('exact', { inputs, steps, output: ['${{ inputs.id }}', '${{ steps.a.output }}'] });
  await set('exact', 'exact', { ...YEARLY, inputJson, every: '' });
  const started = [await stack.mcp.start('exact', undefined, { inputJson }), await stack.mcp.start('exact', inputJson)];
  for (const executionId of [...started, await fire('exact')]) {
    const sent = await stack.mcp.call('workflow_interact', { action: 'signal', executionId, name: 'go', inputJson });
    expect(sent.notices).toEqual([]);
    expect((await stack.mcp.finish(executionId)).result).toEqual([id, { id }]);
  }
});
