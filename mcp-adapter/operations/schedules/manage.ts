import { setTimeout as delay } from 'node:timers/promises';
import { SteptrailError } from '../../../core/errors.js';
import { valueLimit } from '../../../core/limits.js';
import type { RunMemo } from '../../../core/names.js';
import type { Project } from '../../../project/project.js';
import { serverNow } from '../../../project/temporal/server-clock.js';
import type { Temporal } from '../../temporal/connect.js';
import type { Schedule, Schedules, ScheduleSettings } from '../../temporal/schedules.js';
import { assertWithinSize } from '../../temporal/sdk-clients.js';
import { assertMayBeChosen, theSchedule } from '../../temporal/subjects.js';
import type { StoredTiming } from '../../temporal/timing/spec.js';
import { PayloadValue } from '../../trail/value.js';
import { idOnQueue } from '../queue-ids.js';
import { unambiguousTiming } from './unambiguous-timing.js';
import { syncMarkOf, whyNotOurs } from './ownership.js';

const REACTION_MS = 5000;

export interface ChangedSchedule {
  readonly schedule: Schedule;
  readonly notices: readonly string[];
}

const UNREAD_NOTICE =
  'The call took effect, so do not repeat it. The schedule could not be read back: its times and runs here may be out of date.';

/** What is known of a schedule that was just written, without reading it back. */
function asWritten(
  scheduleId: string,
  { name, input, overlap }: Omit<ScheduleSettings, 'memo'>,
  timing: StoredTiming,
  taskQueue: string,
): Schedule {
  return {
    ...{ scheduleId, name, taskQueue, overlap, input: [PayloadValue.of(input)], memo: undefined },
    ...timing,
    ...{ createdAt: serverNow(), paused: false, note: null },
    ...{ nextRuns: [], recentRuns: [], openRunIds: [], started: 0, skipped: 0, buffered: 0 },
  };
}

/** The project's file that declares a schedule, if one that loads does. */
async function declaringFile(project: Project, scheduleId: string, taskQueue: string): Promise<string | undefined> {
  const [{ loadFlows }, { declaredSchedules }] = await Promise.all([
    import('../../../project/flows/index.js'),
    import('../../../project/triggers/declared-schedules.js'),
  ]);
  return declaredSchedules(await loadFlows(project)).find(({ scheduleId: id }) =>
    [id, idOnQueue(id, taskQueue)].includes(scheduleId),
  )?.flow.file;
}

/** The id in a flow's file means this project's schedule, even if another task queue was first to take that id. */
export async function describeSchedule(
  { schedules, endpoint }: Pick<Temporal, 'schedules' | 'endpoint'>,
  scheduleId: string,
): Promise<Schedule> {
  return (await schedules.find(idOnQueue(scheduleId, endpoint.taskQueue))) ?? schedules.describe(scheduleId);
}

/** A manual change would seem to succeed, and the next sync would revert it. */
function ownedByFile(scheduleId: string, file: string | undefined, instead: string): SteptrailError {
  return new SteptrailError(
    'INVALID_INPUT',
    `${theSchedule(scheduleId)} comes from on.schedule in ${file ?? "a flow's file"}, so nothing was changed. ${instead}: \`steptrail dev\` or \`steptrail schedule sync\` applies that. To stop it for now, pause it.`,
  );
}

/** Creates a schedule of one of the project's flows, or replaces what an existing one runs and when. */
export async function setSchedule(
  { schedules, endpoint, payloads }: Pick<Temporal, 'schedules' | 'endpoint' | 'payloads'>,
  project: Project,
  scheduleId: string,
  given: Omit<ScheduleSettings, 'memo'>,
): Promise<ChangedSchedule> {
  assertMayBeChosen(scheduleId);
  const [{ loadFlows }, { checkInput, coerceInput }, { checkSlotKey }, { readScheduleInput }] = await Promise.all([
    import('../../../project/flows/index.js'),
    import('../../../project/flows/input.js'),
    import('../../../project/flows/slot-key.js'),
    import('../../../project/triggers/schedules.js'),
  ]);
  const flows = await loadFlows(project);
  const flow = flows.get(given.name);
  const { value: input, problems } = readScheduleInput(coerceInput(flow, given.input));
  if (problems[0]) throw new SteptrailError('INVALID_INPUT', `The input holds an expression: ${problems[0].message}`);
  // Defaults are left for each run to fill in, from the definition as it is then.
  checkSlotKey(flow, checkInput(flow, input), flows.settings);
  assertWithinSize('The input', input, valueLimit(false));
  const existing = await schedules.find(scheduleId);
  const why = existing && whyNotOurs(existing, endpoint.taskQueue);
  if (why !== undefined)
    throw new SteptrailError(
      'ALREADY_STARTED',
      `${theSchedule(scheduleId)} exists, and ${why}. Choose another scheduleId.`,
    );
  const file = await declaringFile(project, scheduleId, endpoint.taskQueue);
  if (file !== undefined || (existing && syncMarkOf(existing))) throw ownedByFile(scheduleId, file, 'Edit its entry');
  const timing = unambiguousTiming(given, existing);
  if ('problem' in timing) throw new SteptrailError('INVALID_INPUT', timing.problem);
  const settings = { ...given, input, timing };
  const memo: RunMemo = { format: 1, offloadAbove: payloads.offloadAbove };
  await schedules.write(existing ? 'replace' : 'create', scheduleId, { ...settings, memo });

  const schedule = await schedules.describe(scheduleId).catch(() => undefined);
  if (!schedule)
    return {
      schedule: asWritten(scheduleId, settings, schedules.timingOf(settings), endpoint.taskQueue),
      notices: [UNREAD_NOTICE],
    };
  return { schedule, notices: [] };
}

/** Temporal takes a request before it acts on it, so this waits a little for the schedule to show that it has. */
export async function awaitScheduleChange(
  schedules: Schedules,
  before: Schedule,
  hasReacted: (now: Schedule) => boolean,
  noticeIfNot: string,
): Promise<ChangedSchedule> {
  const until = Date.now() + REACTION_MS;
  for (;;) {
    const schedule = await schedules.describe(before.scheduleId).catch(() => undefined);
    if (!schedule) return { schedule: before, notices: [UNREAD_NOTICE] };
    if (hasReacted(schedule)) return { schedule, notices: [] };
    if (Date.now() > until) return { schedule, notices: [noticeIfNot] };
    await delay(200);
  }
}

export async function triggerSchedule(schedules: Schedules, before: Schedule): Promise<ChangedSchedule> {
  await schedules.trigger(before);
  const notStarted = `No new run has started so far. While an earlier one is open, the overlap policy, ${before.overlap.toLowerCase()}, decides whether one will.`;
  const hasStarted = ({ started }: Schedule): boolean => started > before.started;
  const wasSkipped = (now: Schedule): boolean => !hasStarted(now) && now.skipped > before.skipped;
  const changed = await awaitScheduleChange(schedules, before, (now) => hasStarted(now) || wasSkipped(now), notStarted);
  return wasSkipped(changed.schedule) ? { ...changed, notices: [notStarted] } : changed;
}

export async function deleteSchedule(
  { schedules, endpoint }: Pick<Temporal, 'schedules' | 'endpoint'>,
  project: Project,
  before: Schedule,
): Promise<ChangedSchedule> {
  const { scheduleId, taskQueue } = before;
  const isSynced = syncMarkOf(before) !== undefined;
  const file =
    isSynced && taskQueue === endpoint.taskQueue ? await declaringFile(project, scheduleId, taskQueue) : undefined;
  if (file !== undefined) throw ownedByFile(scheduleId, file, 'Remove its entry');
  await schedules.delete(scheduleId);
  const notices = isSynced ? ["A sync made it, and makes it again while a flow's file declares it."] : [];
  return { schedule: { ...before, nextRuns: [] }, notices };
}

export async function pauseOrResume(
  schedules: Schedules,
  before: Schedule,
  action: 'pause' | 'resume',
  by: string,
): Promise<ChangedSchedule> {
  await schedules.change(before.scheduleId, action, by);
  const schedule = await schedules.describe(before.scheduleId).catch(() => undefined);
  return schedule
    ? { schedule, notices: [] }
    : { schedule: { ...before, paused: action === 'pause' }, notices: [UNREAD_NOTICE] };
}
