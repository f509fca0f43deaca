/** Schedules that do not do what they were made for. */
import { unlessNotFound } from '../../../core/errors.js';
import { truncate } from '../../../core/json.js';
import { SUPERSEDED } from '../../../core/slots.js';
import { iso } from '../../../core/time.js';
import { serverNow } from '../../../project/temporal/server-clock.js';
import type { Temporal } from '../../temporal/connect.js';
import type { DescribedRun } from '../../temporal/run-info.js';
import type { Schedule } from '../../temporal/schedules.js';
import { theSchedule } from '../../temporal/subjects.js';
import { examine } from '../../trail/diagnosis/index.js';
import type { Remedy } from '../../trail/diagnosis/remedies.js';
import { quote } from '../../trail/words.js';
import { failureToShow } from '../credentials.js';
import { wasRejectedOrSuperseded } from '../diagnosis/handled.js';
import { groupOfSchedule, type Group } from './groups.js';

type Clients = Pick<Temporal, 'executions' | 'schedules'>;
type ScheduleFault = Pick<Group, 'code' | 'summary' | 'firstSeen' | 'executionIds'>;

/** One slow run, or one failure, is nothing unusual. */
const MIN_IN_A_ROW = 2;
const RUNS_LOOKED_AT = 3;

/** Whether a further time fell due during each of its last runs, so that those which wait never become fewer. */
async function isFallingBehind(
  { executions, schedules }: Clients,
  { scheduleId, recentRuns }: Schedule,
): Promise<boolean> {
  let slowRuns = 0;
  // The first is the open one.
  for (const { executionId } of recentRuns.slice(1, 1 + RUNS_LOOKED_AT)) {
    const run = await executions.describe({ executionId }).catch(unlessNotFound);
    if (run?.closedAt === undefined) continue;
    const due = await schedules.timesBetween(scheduleId, await executions.startOf(run), run.closedAt);
    if (due.length === 0) return false;
    slowRuns++;
  }
  return slowRuns >= MIN_IN_A_ROW;
}

async function blocked(clients: Clients, schedule: Schedule): Promise<ScheduleFault | undefined> {
  const { executions, schedules } = clients;
  const {
    scheduleId,
    openRunIds: [executionId],
    started,
    skipped,
    buffered,
  } = schedule;
  if (executionId === undefined || skipped + buffered < MIN_IN_A_ROW) return undefined;
  const run = await executions.describe({ executionId }).catch(unlessNotFound);
  if (!run || run.closedAs) return undefined;
  const since = await executions.startOf(run);
  const due = await schedules.countTimesSince(scheduleId, since);
  // Temporal counts skips over the schedule's whole life, so only as many as have fallen due behind this run are its.
  const skips = started === 1 ? skipped : Math.min(skipped, due);
  // A backfill's times wait their turn by design, so as a rule only those that fell due behind this run count.
  // Under buffer_all, regular times also pile up behind many runs that are each a little too slow.
  const isBacklog =
    schedule.overlap === 'BUFFER_ALL' && (!schedule.hasTimes || (await isFallingBehind(clients, schedule)));
  const waiting = isBacklog ? buffered : Math.min(buffered, Math.max(0, due - skips));
  if (skips + waiting < MIN_IN_A_ROW) return undefined;
  const held = skips > 0 ? `has skipped ${skips} times` : `has ${buffered} runs waiting`;
  const summary = `${theSchedule(scheduleId)} ${held} behind the run "${truncate(executionId, 200)}", which has been open since ${iso(since)}.`;
  return { code: 'SCHEDULE_BLOCKED', summary, firstSeen: since, executionIds: [executionId] };
}

async function endedByRejection(executions: Clients['executions'], run: DescribedRun): Promise<boolean> {
  const type = (await executions.closingFailure(run))?.at(-1)?.type;
  if (type !== 'REJECTED' && type !== SUPERSEDED) return false;
  return wasRejectedOrSuperseded(
    examine({ execution: await executions.loadDescribed(run), now: serverNow(), queues: new Map() }),
  );
}

async function failing(
  { executions }: Clients,
  { scheduleId, recentRuns }: Schedule,
): Promise<ScheduleFault | undefined> {
  const failed: DescribedRun[] = [];
  for (const { executionId } of recentRuns) {
    // Its latest run, so one that was retried to completion counts as completed.
    const run = await executions.describe({ executionId }).catch(unlessNotFound);
    if (!run?.closedAs) continue;
    if (run.closedAs !== 'FAILED' && run.closedAs !== 'TIMED_OUT') break;
    // A person's no is an answer, and breaks the series as a success does.
    if (await endedByRejection(executions, run)) break;
    failed.push(run);
    if (failed.length === RUNS_LOOKED_AT) break;
  }
  const [latest] = failed;
  if (!latest || failed.length < MIN_IN_A_ROW) return undefined;
  const summary = `${theSchedule(scheduleId)} has had its last ${failed.length} runs fail, the latest with ${quote(await failureToShow(executions, latest))}.`;
  return {
    code: 'SCHEDULE_FAILING',
    summary,
    firstSeen: failed.at(-1)?.closedAt ?? 0,
    executionIds: failed.map(({ executionId }) => executionId),
  };
}

function exhausted({ scheduleId, hasTimes, nextRuns, started, createdAt }: Schedule): ScheduleFault | undefined {
  if (!hasTimes || nextRuns.length > 0 || started > 0) return undefined;
  const summary = `${theSchedule(scheduleId)} has never fired, and no date matches it. Correct its timing.`;
  return { code: 'SCHEDULE_EXHAUSTED', summary, firstSeen: createdAt, executionIds: [] };
}

/** The note that Temporal writes under `pauseOnFailure`, in its older and newer words. A person's pause replaces it. */
const PAUSED_ON_FAILURE = /^paused( due to|,) workflow /;

async function pausedOnFailure({ executions }: Clients, schedule: Schedule): Promise<ScheduleFault | undefined> {
  const { scheduleId, note, recentRuns, createdAt } = schedule;
  if (!PAUSED_ON_FAILURE.test(note ?? '')) return undefined;
  const named = recentRuns.find(({ executionId }) => note?.includes(executionId)) ?? recentRuns[0];
  const run = named && (await executions.describe({ executionId: named.executionId }).catch(unlessNotFound));
  const hasFailed = run?.closedAs === 'FAILED' || run?.closedAs === 'TIMED_OUT';
  const error = hasFailed ? ` with ${quote(await failureToShow(executions, run))}` : '';
  return {
    code: 'SCHEDULE_PAUSED',
    summary: `${theSchedule(scheduleId)} was paused by Temporal when a run failed${error}. It starts nothing until someone resumes it. Fix the cause first.`,
    firstSeen: (hasFailed ? run.closedAt : undefined) ?? (named ? Date.parse(named.scheduledAt) : createdAt),
    executionIds: run ? [run.executionId] : [],
  };
}

/** A person who pauses a schedule has dealt with it. */
export async function faultOfSchedule(clients: Clients, schedule: Schedule): Promise<ScheduleFault | undefined> {
  if (schedule.paused) return pausedOnFailure(clients, schedule);
  return exhausted(schedule) ?? (await blocked(clients, schedule)) ?? (await failing(clients, schedule));
}

export async function scheduleGroup(clients: Clients, scheduleId: string): Promise<Group | undefined> {
  const schedule = await clients.schedules.find(scheduleId);
  if (!schedule) return undefined;
  const fault = await faultOfSchedule(clients, schedule);
  if (!fault) return undefined;
  const remedies = fault.executionIds.slice(0, 1).map((executionId): Remedy => ({
    kind: 'diagnose',
    executionId,
    risk: 'none',
    reason: 'See first why that run stands as it does.',
  }));
  if (fault.code === 'SCHEDULE_PAUSED')
    remedies.push({
      kind: 'resumeSchedule',
      scheduleId,
      risk: 'needs_decision',
      reason: 'Once the cause is fixed, let it start runs again. The times that it missed are not made up.',
      usesQueues: [schedule.taskQueue],
    });
  return groupOfSchedule(scheduleId, { ...fault, workflowName: schedule.name, remedies });
}
