import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { Client, Connection } from '@temporalio/client';
import { onCleanup } from '../support/cleanup.js';
import { connectStdio } from '../support/mcp.js';
import { cli } from '../support/processes.js';
import { makeProject, writeFiles } from '../support/project.js';
import { gate } from '../support/receiver.js';
import { post, startStack, type Stack } from '../support/stack.js';
import { until } from '../support/until.js';
import { syncSchedules } from '../../dist/mcp-adapter/operations/schedules/sync.js';
import { connectTemporal } from '../../dist/mcp-adapter/temporal/connect.js';
import { Project } from '../../dist/project/project.js';

const YEARLY = { cron: '0 0 1 1 *' };

let stack: Stack;
let client: Client;

beforeAll(async () => {
  stack = await startStack();
  const connection = await Connection.connect({ address: process.env.TEST_ADDRESS });
  onCleanup(() => connection.close());
  client = new Client({ connection, namespace: stack.namespace });
});

const flowFile = (name: string, schedule: object[], more = {}) => ({
  [`flows/${name}.yaml`]: {
    name,
    inputs: { n: { type: 'number', default: 1 } },
    on: { schedule },
    steps: [{ id: 'a', set: 1 }],
    ...more,
  },
});

/** A project with a task queue of its own. It syncs in this process, which is quicker than the command. */
function team(taskQueue: string, files = {}) {
  const dir = makeProject(files);
  const env = { ...stack.env, TEMPORAL_TASK_QUEUE: taskQueue };
  const target = { connection: { address: process.env.TEST_ADDRESS! }, namespace: stack.namespace, taskQueue };
  const project = new Project(dir);
  const temporal = connectTemporal(project, { ...target, uiUrl: null, isEmbedded: false });
  onCleanup(() => temporal.gateway.close());
  return {
    dir,
    env,
    write: (more) => writeFiles(dir, more),
    remove: (file: string) => rmSync(join(dir, file)),
    async sync(options = {}) {
      const { schedules } = await syncSchedules(temporal, project, options);
      return Object.fromEntries(
        schedules.map(({ scheduleId, change, notices }) => [scheduleId, [change, ...notices].join(' ')]),
      );
    },
  };
}

const handle = (scheduleId: string) => client.schedule.getHandle(scheduleId);
const exists = (scheduleId: string) =>
  handle(scheduleId)
    .describe()
    .then(
      () => true,
      (error) => (error.name === 'ScheduleNotFoundError' ? false : Promise.reject(error)),
    );

test.concurrent('a sync creates, updates and removes, and keeps a pause', async () => {
  const paris = {
    id: 'paris',
    cron: '0 9 1-7 JAN,jul 7',
    dayAndWeekday: 'both',
    timezone: 'Europe/Paris',
    input: { n: 2 },
  };
  const ours = team('life', flowFile('life', [paris, { id: 'often', every: '1000h' }]));
  expect(await ours.sync({ dryRun: true })).toEqual({ 'life.paris': 'create', 'life.often': 'create' });
  expect(await exists('life.paris')).toBe(false);
  await ours.sync();
  expect((await handle('life.paris').describe()).action).toMatchObject({ taskQueue: 'life', args: [{ n: 2 }] });

  // A run loads its definition as it fires, so a change of steps is no change of the schedule.
  ours.write(flowFile('life', [paris, { id: 'often', every: '1000h' }], { steps: [{ id: 'b', set: 2 }] }));
  expect(await ours.sync()).toEqual({ 'life.paris': 'none', 'life.often': 'none' });

  await handle('life.paris').pause('Incident');
  ours.write(flowFile('life', [{ ...paris, cron: '30 2 1-7 * 7', overlap: 'buffer_one', input: { n: 3 } }]));
  expect(await ours.sync()).toEqual({
    'life.paris': 'update Changed: timing, overlap, input. It stays paused.',
    'life.often': 'remove',
  });
  expect(await handle('life.paris').describe()).toMatchObject({
    state: { paused: true, note: 'Incident' },
    action: { args: [{ n: 3 }] },
  });
  expect(await exists('life.often')).toBe(false);
  expect(await ours.sync({ rewrite: true })).toEqual({ 'life.paris': 'update It stays paused.' });
});

test.concurrent('a broken file, a stray copy, another folder and another task queue remove nothing', async () => {
  const files = { ...flowFile('shared', [{ id: 'a', ...YEARLY }]), ...flowFile('own', [{ id: 'a', ...YEARLY }]) };
  const ours = team('careful', files);
  await ours.sync();
  const prune = { prune: true };
  const kept = (why: RegExp) => expect.stringMatching(new RegExp(`^keep .*${why.source}`));

  expect(await team('careful').sync(prune)).toEqual({ 'shared.a': kept(/no flows/), 'own.a': kept(/no flows/) });
  const starter = flowFile('shared', []);
  expect(await team('careful', starter).sync()).toEqual({ 'shared.a': kept(/--prune/), 'own.a': kept(/--prune/) });
  expect(await team('other', starter).sync(prune)).toEqual({});

  ours.remove('flows/own.yaml');
  ours.write({ 'flows/renamed.yaml': 'name: own\nsteps: [', 'flows/a copy.yaml': starter['flows/shared.yaml'] });
  expect(await ours.sync(prune)).toEqual({ 'shared.a': kept(/does not load/), 'own.a': kept(/does not load/) });
  expect([await exists('shared.a'), await exists('own.a')]).toEqual([true, true]);

  for (const file of ['flows/renamed.yaml', 'flows/a copy.yaml']) ours.remove(file);
  expect(await ours.sync(prune)).toEqual({ 'shared.a': 'none', 'own.a': 'remove' });
});

test.concurrent('two task queues with one flow each get their own schedule, and keep it', async () => {
  const files = flowFile('stages', [{ id: 'a', ...YEARLY }]);
  const [production, staging] = ['production', 'staging'].map((queue) => team(queue, files));
  expect(await production.sync()).toEqual({ 'stages.a': 'create' });
  expect(await staging.sync()).toEqual({ 'stages.a@staging': 'create' });
  expect(await production.sync({ prune: true })).toEqual({ 'stages.a': 'none' });

  const mcp = await connectStdio(staging.dir, staging.env);
  const paused = await mcp.call('workflow_schedule_manage', { action: 'pause', scheduleId: 'stages.a' });
  expect(paused).toMatchObject({ scheduleId: 'stages.a@staging', paused: true });
  expect((await handle('stages.a').describe()).state.paused).toBe(false);
  const removal = { action: 'delete', scheduleId: 'stages.a@staging' };
  expect(await mcp.refusal('workflow_schedule_manage', removal)).toMatch(/comes from on.schedule/);

  production.write(flowFile('stages', []));
  expect(await production.sync()).toEqual({ 'stages.a': 'remove' });
  expect(await staging.sync()).toEqual({ 'stages.a@staging': 'none' });
  staging.write(flowFile('stages', []));
  expect(await staging.sync()).toEqual({ 'stages.a@staging': 'remove' });
});

test.concurrent('health reports drift, and the tool leaves to a file what the file owns', async () => {
  const ours = team('owned', flowFile('owned', []));
  const mcp = await connectStdio(ours.dir, ours.env);
  const set = (scheduleId: string) => ({ action: 'set', scheduleId, workflowIdentifier: 'owned', every: '999h' });
  const drift = async () => {
    const { groups } = await mcp.call('workflow_health', { workflowIdentifier: 'owned' });
    return Object.fromEntries(groups.map(({ scheduleId, code, summary }) => [scheduleId, `${code} ${summary}`]));
  };
  for (const id of ['owned.mine', 'owned.unrelated']) await mcp.call('workflow_schedule_manage', set(id));
  ours.write(
    flowFile(
      'owned',
      ['a', 'mine'].map((id) => ({ id, ...YEARLY })),
    ),
  );
  expect(await drift()).toEqual({
    'owned.a': expect.stringMatching(/^SCHEDULE_DRIFT .*flows\/owned.yaml.*does not fire.*schedule sync/),
    'owned.mine': expect.stringMatching(/set by hand/),
  });
  expect(await mcp.refusal('workflow_schedule_manage', set('owned.a'))).toMatch(/flows\/owned.yaml.*Edit its entry/);

  const synced = await cli(['schedule', 'sync', '--dir', ours.dir], { env: ours.env });
  expect(synced).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/^Created the schedule owned.a.\nCould not .*set by hand/),
  });
  expect((await handle('owned.mine').describe()).spec.intervals).toHaveLength(1);
  await mcp.call('workflow_schedule_manage', { action: 'delete', scheduleId: 'owned.mine' });
  expect(await ours.sync()).toEqual({ 'owned.a': 'none', 'owned.mine': 'create' });
  expect(await drift()).toEqual({});
  expect(await mcp.refusal('workflow_schedule_manage', { action: 'delete', scheduleId: 'owned.a' })).toMatch(
    /Remove its entry.*pause it/,
  );

  // As Temporal's own tools edit it: the cron's text stays, as a comment.
  await handle('owned.a').update((old) => ({ ...old, spec: { calendars: [{ ...old.spec.calendars![0], hour: 5 }] } }));
  ours.write(flowFile('owned', [{ id: 'a', ...YEARLY }]));
  expect(await drift()).toEqual({
    'owned.a': expect.stringMatching(/differs .* timing/),
    'owned.mine': expect.stringMatching(/no longer declared/),
  });
  await ours.sync();
  expect(await drift()).toEqual({});
  expect(await exists('owned.unrelated')).toBe(true);
});

test.concurrent('what Steptrail reads in a cron is what Temporal reads', async () => {
  const crons = ['@weekly', '5/20  */7 1-31/9 feb-Sept/2 5-7', '0,0 00 29 2 */2', '1 1 * * Monday,0', '1-1 2 3 4 1/3'];
  const entries = crons.map((cron, index) => ({ id: `c${index}`, cron }));
  const saysBoth = (entry, index) => ([1, 2, 4].includes(index) ? { ...entry, dayAndWeekday: 'both' } : entry);
  const ours = team('crons', flowFile('crons', entries.map(saysBoth)));
  expect(Object.values(await ours.sync())).toEqual(crons.map(() => 'create'));
  for (const { id, cron } of entries)
    await handle(`crons.${id}`).update((old) => ({ ...old, spec: { cronExpressions: [`${cron} # ${cron}`] } }));
  expect(Object.values(await ours.sync())).toEqual(crons.map(() => 'none'));
});

test.concurrent('a sync corrects a stored cron that a change of the clocks would skip, once', async () => {
  const [cron, timezone] = ['30 2 * * *', 'America/New_York'];
  const ours = team('night', flowFile('night', [{ id: 'a', cron, timezone }]));
  await ours.sync();
  await handle('night.a').update((old) => ({ ...old, spec: { cronExpressions: [`${cron} # ${cron}`], timezone } }));
  expect(await ours.sync()).toEqual({ 'night.a': 'update Changed: timing.' });
  expect(await ours.sync()).toEqual({ 'night.a': 'none' });
});

describe('backfill', () => {
  const manage = (scheduleId: string, more: object) => ({ action: 'backfill', scheduleId, ...more });

  test.concurrent('it runs every time in between, one at a time and in order, and is healthy meanwhile', async () => {
    const steps = [post('a', '/days', {}, '${{ execution.trigger }} ${{ execution.scheduledAt }}')];
    stack.flow('days', { on: { schedule: [{ id: 'a', cron: '0 0 1-12 3 *', timezone: 'Asia/Tokyo' }] }, steps });
    expect((await stack.cli('schedule', 'sync')).code).toBe(0);
    const first = gate();
    stack.receiver.on('/days', () => first.opened);
    const { stdout } = await stack.cli('schedule', 'backfill', 'days.a', '--from', '2024-03-01', '--to', '2024-03-12');
    expect(stdout).toContain('12 run(s) in order, from 2024-02-29T15:00:00.000Z to 2024-03-11T15:00:00.000Z');

    await until(() => stack.receiver.callsTo('/days').length > 0);
    expect((await stack.mcp.call('workflow_health', { workflowIdentifier: 'days' })).groups).toEqual([]);
    expect(stack.receiver.callsTo('/days')).toHaveLength(1);
    first.open();
    await until(() => stack.receiver.callsTo('/days').length === 12, 100_000);
    expect(stack.receiver.callsTo('/days').map(({ body }) => body)).toEqual(
      Array.from({ length: 12 }, (_, day) => `schedule ${new Date(Date.UTC(2024, 1, 29 + day, 15)).toISOString()}`),
    );
  });

  test.concurrent('a range that is wrong, or that the schedule would cut short, starts nothing', async () => {
    stack.flow('hourly', { steps: [{ id: 'a', set: 1 }] });
    for (const overlap of ['skip', 'cancel_other']) {
      const settings = { workflowIdentifier: 'hourly', cron: '0 * * 2 *', overlap };
      await stack.mcp.call('workflow_schedule_manage', { action: 'set', scheduleId: overlap, ...settings });
    }
    const refusal = (id, from, to) => stack.mcp.refusal('workflow_schedule_manage', manage(id, { from, to }));
    expect(await refusal('skip', '2024-02-01', undefined)).toMatch(/needs from and to/);
    expect(await refusal('skip', '2024-02-03', '2024-02-01')).toMatch(/later than to/);
    expect(await refusal('skip', '2024-03-01', '2024-03-09')).toMatch(/no past time/);
    expect(await refusal('skip', '2090-02-01', '2090-02-02')).toMatch(/no past time/);
    expect(await refusal('skip', '2024-02-01', '2025-03-01')).toMatch(/^TOO_LARGE.*500.*up to 2024-02-21T19:00/);
    expect(await refusal('cancel_other', '2024-02-01', '2024-02-01')).toMatch(/Pause it first/);
    for (const id of ['skip', 'cancel_other']) {
      const { recentActions } = (await handle(id).describe()).info;
      expect(recentActions.filter(({ scheduledAt }) => scheduledAt < new Date('2025-03-02'))).toEqual([]);
    }
  });
});
