/**
 * Stalls that raise no error, each found by health alone, and the healthy runs that look like them.
 *
 * @waits
 * @maxConcurrency 30
 */
import { randomUUID } from 'node:crypto';
import { jest } from '@jest/globals';
import { findSlotHolders } from '../../../dist/mcp-adapter/operations/diagnosis/slot-holders.js';
import { connectTemporal } from '../../../dist/mcp-adapter/temporal/connect.js';
import { Project } from '../../../dist/project/project.js';
import { onCleanup } from '../../support/cleanup.js';
import { fillWorker, observe, startForeign, startForeignWorker, type Foreign } from '../../support/foreign.js';
import { writeFiles } from '../../support/project.js';
import { startReceiver, type Receiver } from '../../support/receiver.js';
import { useStockServer } from '../../support/stock-server.js';
import { until } from '../../support/until.js';
import { startLookAlikes } from './look-alikes.js';
import { completeSome, found, hasSteps, heldMutex, nextHealth, PATIENCE_MS } from './stall-support.js';

jest.setTimeout(400_000);

/** The namespace of the stalled runs, and that of the healthy ones. */
let sick: Foreign;
let well: Foreign;
let receiver: Receiver;

/** A warning that health finds, as the diagnosis gives it. */
async function warned(code: string, id: string) {
  await found(sick, 'warnings', code, id);
  return until(async () => (await sick.mcp.diagnose(id)).warnings.find((warning) => warning.code === code));
}

beforeAll(async () => {
  await useStockServer();
  [sick, well, receiver] = await Promise.all([startForeign(), startForeign(), startReceiver()]);
  receiver.on('/hangs', () => new Promise(() => undefined));
  const expectations = (limit: string) => ({
    'steptrail.yaml': {
      expect: {
        waitsTooLong: { waiting: limit },
        runsTooLong: { duration: limit },
        pollsTooLong: { steps: { poll: limit } },
      },
    },
  });
  writeFiles(sick.dir, expectations('5s'));
  writeFiles(well.dir, expectations('1h'));
  await Promise.all([sick, well].map((f) => completeSome(f, 5, 'usuallyQuick', [receiver.url])));
}, 200_000);

test.concurrent.each(['callsDeadService', 'callsOncePerRun'])('%s is STEP_FAILING', async (type) => {
  const id = await sick.start(type);
  const { summary } = await found(sick, 'groups', 'STEP_FAILING', id);
  expect(summary).toMatch(/"reject" has failed (at least )?\d+ times in a row.*connection refused/);
  await sick.diagnosed(id, 'STEP_FAILING');
});

test.concurrent.each([
  ['waitsTooLong', /^The run has waited for .*allows 5s/],
  ['runsTooLong', /^The execution has run for .*allows 5s.*waits for a timer/],
  ['pollsTooLong', /^Step 1 "poll" has been open for .*allows 5s/],
])('%s is OVERDUE', async (type, summary) => {
  const id = await sick.start(type);
  expect((await found(sick, 'groups', 'OVERDUE', id)).summary).toMatch(summary);
  expect((await sick.diagnosed(id, 'OVERDUE')).evidence).toContain(`expect.${type}.`);
});

test.concurrent('full workers that finish nothing are WORKERS_STALLED, with what holds their slots', async () => {
  const holder = await fillWorker(sick, 'narrow');
  const id = await sick.start('usesQueue', ['narrow']);
  const group = await found(sick, 'groups', 'WORKERS_STALLED', id);
  expect(group.summary).toMatch(/"narrow".*held by 1 of "ignore"/);
  const { nextActions, evidence } = await sick.diagnosed(id, 'WORKERS_STALLED');
  expect(evidence).toMatch(/"ignore" has no recent heartbeat.*may be stuck, or only long/);
  expect(nextActions[0]).toMatchObject({ tool: 'workflow_diagnose', arguments: { executionId: holder } });

  // A holder is also found if it began after the oldest task that waits.
  const endpoint = { connection: { address: sick.env.TEMPORAL_ADDRESS }, namespace: sick.namespace, taskQueue: 'q' };
  const clients = connectTemporal(new Project(sick.dir), endpoint);
  onCleanup(() => clients.gateway.close());
  const blocked = { taskQueue: 'narrow', since: Date.now() - 3_600_000, workers: [{ activitySlots: { used: 1 } }] };
  expect(await findSlotHolders(clients, blocked as never, 'theirs', () => undefined)).toMatchObject([
    { executionId: holder },
  ]);
});

test.concurrent('a schedule that Temporal paused is SCHEDULE_PAUSED, until a person pauses it', async () => {
  const schedule = await sick.client.schedule.create({
    scheduleId: 'nightly',
    spec: { intervals: [{ every: '2s' }] },
    policies: { pauseOnFailure: true },
    action: { type: 'startWorkflow', workflowType: 'givesUp', taskQueue: 'theirs', args: ['no report'] } as never,
  });
  expect((await found(sick, 'groups', 'SCHEDULE_PAUSED', 'nightly')).summary).toContain('no report');
  await schedule.pause('We know.');
  await until(async () => (await nextHealth(sick)).groups.every(({ scheduleId }) => scheduleId !== 'nightly'));
});

test.concurrent('a failing child is found from a parent that has continued as new', async () => {
  const id = await sick.start('continuesPastChild', ['backsOff']);
  await until(async () => {
    const [{ workflowExecutionStartedEventAttributes: start }] = await sick.events(id);
    return Buffer.from(start!.input!.payloads![1]?.data ?? []).toString() === '0';
  }, PATIENCE_MS);
  expect((await sick.diagnosed(id, 'STEP_RETRYING')).diagnosis.executionId).toBe(`${id}/child`);
  await until(async () => {
    const { groups } = await sick.mcp.call('workflow_health', { workflowIdentifier: 'continuesPastChild' });
    return groups.some(({ code, executionIds }) => code === 'STEP_RETRYING' && executionIds.includes(id));
  });
});

test.concurrent('the failure of a child that its parent abandoned counts', async () => {
  const id = await sick.start('forgetsChild');
  expect((await found(sick, 'groups', 'STEP_FAILED', id)).summary).toContain('nobody looks');
});

test.concurrent.each([
  ['NO_WORKER', 'emptied', []],
  ['VERSION_UNAVAILABLE', 'retired', ['--build', 'v1']],
])('%s is given for a run that is asleep', async (code, taskQueue, flags) => {
  const worker = await startForeignWorker(sick.env, ['--queue', taskQueue, '--beat', '1s', ...flags]);
  if (flags.length > 0) await sick.makeCurrent(taskQueue, 'v1');
  const id = await sick.start('sleeps', [], { taskQueue });
  expect((await sick.diagnosed(id, 'WAITING_FOR_TIMER')).warnings).toEqual([]);
  await worker.kill();
  expect((await warned(code, id)).summary).toMatch(new RegExp(`"${taskQueue}".*when it wakes`));
  expect((await sick.mcp.diagnose(id)).code).toBe('WAITING_FOR_TIMER');
});

test.concurrent.each([
  ['sleeps', 'timer of step 1'],
  ['pollsLater', 'next attempt of step 2'],
])('NEAR_LIMIT is given when %s times out before its %s', async (type, what) => {
  const id = await sick.start(type, [], { workflowRunTimeout: 3_630_000 });
  expect((await warned('NEAR_LIMIT', id)).summary).toContain(`before the ${what}`);
});

test.concurrent('MAY_BE_ABANDONED names a step that failed', async () => {
  const id = await sick.start('waitsAfterFailure');
  expect((await warned('MAY_BE_ABANDONED', id)).summary).toMatch(/step 1 "reject" failed.*mail server/);
  expect((await sick.cli('diagnose', id)).stdout).toMatch(/Warning MAY_BE_ABANDONED: .*mail server/);
});

test.concurrent.each(['awaitsChildsSignal', 'continuesPastChild'])(
  'MAY_BE_ABANDONED names the terminated child of %s',
  async (type) => {
    const id = await sick.start(type, ['sleeps']);
    await until(async () => (await sick.mcp.diagnose(`${id}/child`)).code === 'WAITING_FOR_TIMER');
    await sick.diagnosed(id, type === 'awaitsChildsSignal' ? 'WAITING_FOR_TIMER' : 'WAITING_FOR_INPUT');
    await sick.handle(`${id}/child`).terminate();
    expect((await warned('MAY_BE_ABANDONED', id)).summary).toMatch(new RegExp(`"${id}/child".* was terminated`));
  },
);

test.concurrent('MAY_BE_ABANDONED names the terminated holder of a mutex, among mutexes like it', async () => {
  const [{ mutex, holder }, other] = [await heldMutex(sick), await heldMutex(sick)];
  await sick.handle(holder).terminate();
  for (const id of [mutex, other.mutex]) await sick.handle(id).signal('lock', 'the-next');
  const warning = await warned('MAY_BE_ABANDONED', mutex);
  expect(warning.summary).toMatch(new RegExp(`"${holder}", which it signalled.* was terminated`));
  expect((await sick.mcp.diagnose(other.mutex)).warnings).toEqual([]);
});

test.concurrent('CANCEL_IGNORED offers a way out, which works', async () => {
  const id = await sick.start('swallowsCancel');
  await hasSteps(sick, id, 2);
  await sick.handle(id).cancel();
  const warning = await warned('CANCEL_IGNORED', id);
  expect(warning.nextActions).toMatchObject([{ arguments: { mode: 'terminate' }, risk: 'loses_work' }]);
  await sick.take(warning, 'workflow_execution_stop');
  expect(await sick.mcp.status(id)).toBe('TERMINATED');
});

test.concurrent('CANCEL_IGNORED tells a new call that completed runs make from one that they do not', async () => {
  await completeSome(sick, 1, 'shipsAnyway', [receiver.url, 1]);
  const cancelled = async (cleansUp: boolean) => {
    const id = await sick.start('shipsAnyway', [receiver.url, 86_400_000, cleansUp]);
    await hasSteps(sick, id, 1);
    await sick.handle(id).cancel();
    await hasSteps(sick, id, 3);
    return id;
  };
  const [cleansUp, goesOn] = [await cancelled(true), await cancelled(false)];
  expect((await warned('CANCEL_IGNORED', goesOn)).summary).toContain('has gone on to step 2 "post"');
  expect((await sick.mcp.diagnose(cleansUp)).warnings).toEqual([]);
});

test.concurrent.each([
  ['a step', 'step', /^Step 1 "post" has run for .*Its 5 completed calls typically took .*, and at most/],
  ['a run whose signal does not come', 'signal', /^The run has been open for .*5 completed runs of its type typically/],
])('UNUSUALLY_SLOW gives both figures for %s', async (_what, waitsFor, summary) => {
  const id = await sick.start('usuallyQuick', [receiver.url, waitsFor]);
  expect((await warned('UNUSUALLY_SLOW', id)).summary).toMatch(summary);
});

test.concurrent('healthy runs that look like stalls raise no fault and no warning', async () => {
  const ids = await startLookAlikes(well, receiver.url);

  // By the time that a later run in the other namespace is slow, these are old enough to be taken for slow too.
  await found(sick, 'warnings', 'UNUSUALLY_SLOW', await sick.start('usuallyQuick', [receiver.url, 'signal']));
  for (const id of ids) {
    const { code, warnings } = await well.mcp.diagnose(id);
    expect({ id, code, warnings }).toEqual({
      id,
      code: expect.stringMatching(/^(WAITING_FOR|PROGRESSING|QUEUED|COMPLETED|CANCEL_PENDING)/),
      warnings: [],
    });
  }
  const health = await until(async () => {
    const reply = await nextHealth(well);
    return reply.counts.FAILED === 3 && reply.unchecked.every(({ reason }) => reason !== 'UNREADABLE') && reply;
  }, PATIENCE_MS);
  expect(health).toMatchObject({ groups: [], warnings: [] });
});

test.concurrent('a bad `expect` is refused with its place, and keeps nobody from a diagnosis', async () => {
  const { dir, mcp, cli } = await observe(sick.env);
  const id = await sick.start('awaitsInput', [], { workflowId: randomUUID() });
  writeFiles(dir, { 'steptrail.yaml': 'expect:\n  Ship: { duration: 30 }\n' });
  const refusal = /steptrail\.yaml:2.*30 is not a duration/;
  const { stdout, stderr } = await cli('validate');
  expect(stdout + stderr).toMatch(refusal);
  expect((await mcp.diagnose(id)).evidence.join()).toMatch(refusal);
});
