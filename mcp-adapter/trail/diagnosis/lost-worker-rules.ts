/** Whether the worker that took an activity is still there. */
import { isHeartbeatTimeout } from '../failure.js';
import type { Step, Substep } from '../step.js';
import { lastSeen, POLL_SILENCE_MS, silenceLimitMs, type TaskQueue, type WorkerHeartbeat } from '../task-queue.js';
import { capitalized, quote, stepTitle, timeAndAge } from '../words.js';
import type { Facts, Finding, Rule } from './diagnosis.js';
import { withAnotherHost } from './host-queue.js';
import { offerLastAttempt, offerRepair, retryNow, waitAgain } from './remedies.js';
import {
  isQuiet,
  lastSignOfLife,
  noActivityWorker,
  noWorkflowWorker,
  openActivities,
  type OpenActivity,
} from './worker-rules.js';

/** A heartbeat has the worker's time, and an attempt the server's. */
const CLOCK_SKEW_MS = 5000;

/** The heartbeats of the exact process that took the attempt. A container that restarts can keep its identity. */
function holderOf(queue: TaskQueue, { pending }: Substep): WorkerHeartbeat | undefined {
  return queue.workers
    ?.filter(
      ({ identity, startedAt }) =>
        identity === pending?.worker && startedAt <= (pending.startedAt ?? Infinity) + CLOCK_SKEW_MS,
    )
    .sort((a, b) => b.at - a.at)[0];
}

/** Whether the worker sent a heartbeat after it took the attempt, and reported no running activity. */
export function wasHandedOff({ queues }: Facts, { substep, taskQueue }: OpenActivity): boolean {
  const queue = queues.get(taskQueue);
  const holder = queue && holderOf(queue, substep);
  const takenAt = substep.pending?.startedAt ?? Infinity;
  return (
    holder !== undefined &&
    !holder.hasShutDown &&
    holder.at > takenAt + CLOCK_SKEW_MS &&
    holder.activitySlots?.used === 0 &&
    !substep.label
  );
}

/**
 * `gone` is certain. `silent` means no heartbeats and no polls, which is also how a worker with no free slots can look.
 */
function absenceOf(facts: Facts, activity: OpenActivity): 'gone' | 'silent' | undefined {
  const { execution, now, queues } = facts;
  const { substep, taskQueue } = activity;
  const queue = queues.get(taskQueue);
  const worker = substep.pending?.worker;
  if (!queue || worker === undefined || !isQuiet(substep, now) || wasHandedOff(facts, activity)) return undefined;
  const holder = holderOf(queue, substep);
  // A worker whose clock is ahead also seems to have started after it took the attempt, but it has that one running.
  const startedLater = ({ startedAt, activitySlots }: WorkerHeartbeat): boolean =>
    holder ? startedAt > holder.at : startedAt > lastSignOfLife(substep) + CLOCK_SKEW_MS && !activitySlots?.used;
  const wasReplaced = queue.workers?.some((other) => other.identity === worker && startedLater(other));
  if (wasReplaced || (holder?.hasShutDown && holder.at >= lastSignOfLife(substep))) return 'gone';

  const polls = [...queue.workflowPollers, ...queue.activityPollers].filter(({ identity }) => identity === worker);
  const silentMs = now - Math.max(lastSeen(polls), lastSignOfLife(substep), holder?.at ?? 0);
  if (holder && silentMs > silenceLimitMs(holder)) return 'gone';
  if (silentMs <= POLL_SILENCE_MS) return undefined;
  // One that ran this run's workflow tasks would still poll for those, however full it is.
  if (worker === execution.run.lastWorker && taskQueue === execution.taskQueue) return 'gone';
  return holder ? undefined : 'silent';
}

export function attemptTimesOutAt(substep: Substep): number | undefined {
  const { operation, pending } = substep;
  const limits = [
    operation?.heartbeatTimeoutMs && lastSignOfLife(substep) + operation.heartbeatTimeoutMs,
    operation?.startToCloseMs && (pending?.startedAt ?? substep.startedAt) + operation.startToCloseMs,
    pending?.expiresAt,
  ].filter((limit) => limit !== undefined);
  return limits.length > 0 ? Math.min(...limits) : undefined;
}

/** Whether a substep is its call's last allowed attempt. */
export function isLastAttempt(step: Step, { label, pending }: Substep): boolean {
  if (!label) return pending !== undefined && pending.attempt === pending.maxAttempts;
  const attempt = label.try ?? (label.fatal ? step.attempt : 1);
  // A label from an earlier release has no `attempts`, so assume that this is the last.
  return attempt >= (label.attempts ?? attempt);
}

function lostAttemptFinding(
  { execution, now }: Facts,
  { step, substep }: OpenActivity,
  absence: 'gone' | 'silent',
): Finding {
  const since = lastSignOfLife(substep);
  const timeoutAt = attemptTimesOutAt(substep);
  // Steptrail's own actions never complete asynchronously.
  const alternatives = [
    !substep.label && 'it awaits asynchronous completion',
    absence === 'silent' && "the worker's slots are all taken",
  ].filter(Boolean);
  const doubt =
    alternatives.length > 0 ? `, unless ${alternatives.join(' or ')}, which looks the same to Temporal` : '';
  const check = alternatives.length > 0 ? 'First make sure that nothing is still working on it. ' : '';
  const repair = { action: 'abandon_attempt', step: step.ordinal } as const;
  return {
    code: 'WORKER_LOST',
    summary: `The worker ${substep.pending?.worker ?? ''} took ${stepTitle(step)} and ${absence === 'gone' ? 'is gone or cut off' : 'no longer polls'}. The attempt is lost${doubt}. Temporal gives up on it only at its timeout${timeoutAt === undefined ? '' : `, at ${timeAndAge(timeoutAt, now)}`}.`,
    step,
    since,
    failedAt: since,
    evidence: [`Its last sign of life was at ${timeAndAge(since, now)}.`, 'The attempt may have had its effect.'],
    remedies: [
      isLastAttempt(step, substep)
        ? offerLastAttempt(execution, repair, `${check}This fails the attempt. It is the last, so the step fails.`)
        : offerRepair(
            execution,
            repair,
            'repeats_work',
            `${check}This fails the attempt, so that the next starts. The step may then have its effect twice.`,
          ),
    ],
  };
}

function missedHeartbeats(facts: Facts): Finding | undefined {
  const { execution, now } = facts;
  const retry = execution.retries.find(({ step, failure }) => isHeartbeatTimeout(failure) && step.status === 'PENDING');
  // Where the workflow retries, the next attempt cannot even be opened while no worker runs it.
  const last =
    execution.task?.state === 'scheduled'
      ? execution.trail.steps.findLast((step) => step.substeps.length > 0)
      : undefined;
  const unseen = last?.substeps.findLast(
    ({ failure, completedAt = 0 }) => isHeartbeatTimeout(failure) && completedAt >= execution.run.lastTaskAt,
  );
  const step = retry?.step ?? (unseen && last);
  if (!step) return undefined;
  const failure = retry?.failure ?? unseen?.failure;
  const first = 'Make sure that a worker runs.';
  // Steptrail sends the heartbeats of its own actions.
  const orCode = step.operation ? ', or its code does not send them often enough' : '';
  const noWorker = noWorkflowWorker(facts) ?? noActivityWorker(facts);
  const found: Finding = {
    code: 'WORKER_LOST',
    summary: `${capitalized(stepTitle(step))} stopped sending heartbeats. Its worker died, was cut off or is blocked${orCode}: ${quote(failure)}.`,
    step,
    failure,
    since: unseen?.completedAt ?? step.startedAt,
    failedAt: retry?.failedAt ?? unseen?.completedAt,
    evidence: ['The attempt may have had its effect.', noWorker?.summary],
    remedies: [
      ...(retry ? retryNow(execution, retry, now, first) : []),
      waitAgain(execution, `${first} It then goes on by itself.`),
    ],
  };
  return noWorker?.step === step ? withAnotherHost(facts, found) : found;
}

export const workerLost: Rule = (facts) => {
  for (const activity of openActivities(facts.execution, 'RUNNING')) {
    const absence = absenceOf(facts, activity);
    if (absence) return withAnotherHost(facts, lostAttemptFinding(facts, activity, absence));
  }
  return missedHeartbeats(facts);
};
