/** What can be told of a run without reading its history. */
import { serverNow } from '../../../project/temporal/server-clock.js';
import type { Executions } from '../../temporal/executions.js';
import { memoOf, type DescribedRun } from '../../temporal/run-info.js';

/** A workflow task that is renewed for longer than this is held by a local activity. */
const TASK_MS = 5000;
/** A history no longer than this has no workflow task that completed. */
const EVENTS_BEFORE_WORK = 3;

export function hasCompletedTask({ historyLength }: DescribedRun): boolean {
  return historyLength > EVENTS_BEFORE_WORK;
}

/** Describe does not list the children that were started before continue-as-new. */
export function mayHaveOpenChildren({ pending, runId, firstRunId = runId }: DescribedRun): boolean {
  return pending.childCount > 0 || firstRunId !== runId;
}

/** Signs of trouble in Describe, which only the history can confirm. */
export function hasSignsOfFault(run: DescribedRun): boolean {
  const { runId, firstRunId = runId, startedAt, dueAt = startedAt } = run;
  const { task, childCount, nexus, activities, isCancelRequested = false } = run.pending;
  const taskIsTroubled =
    task !== undefined &&
    (task.attempt > 1 || (task.state === 'started' && serverNow() - (task.firstScheduledAt ?? task.since) > TASK_MS));
  // A retry of the whole workflow, and a cron's next run, begin with a wait.
  const mayFollowAFailure = firstRunId !== runId && dueAt > startedAt;
  const mayHaveLostChild = run.wasReset && childCount > 0;
  const hasQueuedNexus = [...nexus.values()].some(({ isRunning }) => !isRunning);
  // Server 1.27 does not say which queue an activity is on.
  const hasUnknownQueue = [...activities.values()].some(({ taskQueue }) => taskQueue === undefined);
  // A YAML run that an earlier release began does not mark its retries.
  const mayRetryUnmarked = !run.marksRetries && hasCompletedTask(run) && memoOf(run)?.interpreted === true;
  return [
    run.isPaused,
    run.hasRetried,
    run.hasFailedUndo,
    isCancelRequested,
    taskIsTroubled,
    mayFollowAFailure,
    mayHaveLostChild,
    hasQueuedNexus,
    hasUnknownQueue,
    mayRetryUnmarked,
  ].includes(true);
}

/** Whether a closed run is plainly no fault. With `includesChildren`, a child's failed undo would be its fault too. */
export async function closedWithoutFault(
  executions: Executions,
  run: DescribedRun,
  includesChildren: boolean,
): Promise<boolean> {
  const { closedAs } = run;
  // The memo tells nothing of the undos of children, or of those that failed before a retry.
  const memo = memoOf(run);
  const mayHideUndos = !run.marksUndos || includesChildren || memo?.before !== undefined;
  if (run.hasFailedUndo || (memo?.interpreted && closedAs !== 'COMPLETED' && mayHideUndos)) return false;
  if (closedAs !== 'TERMINATED') return closedAs !== 'FAILED' && closedAs !== 'TIMED_OUT';
  // Temporal's own terminations all speak of a limit.
  const reason = (await executions.closingFailure(run))?.[0]?.message ?? '';
  return !/exceed|too ?large|larger than/i.test(reason);
}
