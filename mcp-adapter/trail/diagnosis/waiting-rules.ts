import { fieldList } from '../../../core/approval.js';
import { formatDuration } from '../../../core/duration.js';
import { HEARTBEAT } from '../../../core/heartbeats.js';
import { truncate } from '../../../core/json.js';
import { asRecord, asText } from '../../../core/loose.js';
import { truncateStart } from '../../../core/truncate-value.js';
import { truncateLine } from '../../../core/text.js';
import { hasTimedItselfOut } from '../flow-timeout.js';
import type { Execution } from '../execution.js';
import { hideCredentials } from '../hide-credentials.js';
import { shownForm } from '../shown-form.js';
import type { Substep } from '../step.js';
import { isFull, type TaskQueue, type TaskType } from '../task-queue.js';
import { readValues } from '../value.js';
import { capitalized, stepCountEvidence, inQuotes, quote, stepTitle, timeAndAge } from '../words.js';
import type { Finding, Rule } from './diagnosis.js';
import { attemptTimesOutAt, wasHandedOff } from './lost-worker-rules.js';
import { failedNotifications, hasNotificationNews } from './notifications.js';
import { answer, waitAgain } from './remedies.js';
import { nexusEvidence, openActivities, servingQueue } from './worker-rules.js';

/** Runs in which nothing is wrong: they work, or wait for a worker, a time or an answer. */

export const cancelPending: Rule = ({ execution, now }) => {
  const request = execution.run.cancelRequest;
  if (!request) return undefined;
  const step = execution.openWork[0]?.step;
  return {
    code: 'CANCEL_PENDING',
    summary: `Cancellation was requested, and the run has not ended${step ? `: ${stepTitle(step)} is still open` : ''}. It may be cleaning up, and it can still complete.`,
    step,
    evidence: [
      `Requested in event ${request.id} at ${timeAndAge(request.time, now)}.`,
      `An activity hears of a cancellation only when it heartbeats, which a Steptrail action does every ${formatDuration(HEARTBEAT.intervalMs)} by default.`,
    ],
    remedies: [waitAgain(execution, 'Wait for it to end.')],
  };
};

export function startsAt({ run }: Execution): number | undefined {
  return run.start?.delayMs !== undefined && run.resetPoints.length === 0 && !run.task
    ? run.start.time + run.start.delayMs
    : undefined;
}

export const waitingToStart: Rule = ({ execution, now }) => {
  const due = startsAt(execution);
  const { run, previousFailure } = execution;
  if (due === undefined) return undefined;
  return {
    code: 'WAITING_TO_START',
    summary: `The run waits for ${run.start?.isCron ? 'its next cron time' : 'its start delay'}, until ${timeAndAge(due, now)}.`,
    evidence: [
      'No workflow task has been scheduled yet.',
      previousFailure && `The run before it failed with ${quote(previousFailure)}.`,
    ],
    remedies: [waitAgain(execution, 'Wait for it when its start is near.')],
  };
};

export const waitingForInput: Rule = ({ execution, now }) => {
  const waits = execution.waits.toSorted(
    (a, b) => Number(b.wait.for === 'approval') - Number(a.wait.for === 'approval'),
  );
  const [first] = waits;
  // With a task open, the answer may already have come.
  if (!first || (execution.task && !hasNotificationNews(execution))) return undefined;
  const { step, wait, since } = first;
  const caution = failedNotifications(execution).length > 0 ? ' A notification failed.' : '';
  return {
    code: 'WAITING_FOR_INPUT',
    summary: `${capitalized(stepTitle(step))} waits for ${wait.for === 'approval' ? `approval: ${inQuotes(truncate(execution.credentials.hideIn(wait.message), 400))}` : `the signal "${wait.signal}"`}.${caution}`,
    step,
    evidence: [
      `Waiting since ${timeAndAge(since, now)}.`,
      wait.for === 'approval' && wait.approvers && `Approvers: ${wait.approvers.join(', ')}.`,
      wait.for === 'approval' && wait.fields && `Fields: ${fieldList(shownForm(wait, execution.credentials), 280)}.`,
      wait.until !== undefined && `It gives up at ${timeAndAge(wait.until, now)}.`,
      stepCountEvidence(waits.length, 'wait for input'),
    ],
    remedies: waits.slice(0, 3).map((each) => answer(execution, each.wait)),
  };
};

/** Only Describe tells a queued activity from one that runs or retries. */
export const unknownFromFile: Rule = ({ execution }) => {
  const step = execution.openWork.find(
    ({ substep }) => substep?.operation && substep.status === 'PENDING' && substep.operation.type !== 'child_workflow',
  )?.step;
  if (execution.source.pending || !step) return undefined;
  return {
    code: 'UNKNOWN',
    summary: `${capitalized(stepTitle(step))} is open. A history file cannot tell whether it is queued, running or being retried: ask the server with \`steptrail diagnose\`.`,
    step,
    evidence: [`It was scheduled in event ${step.eventId}, and Temporal records its attempts only when it ends.`],
  };
};

/** The end of what a running activity last reported, such as a command's log. */
function heartbeatEvidence({ pending, credentials }: Substep, now: number): string | undefined {
  if (pending?.heartbeatAt === undefined) return undefined;
  const details = hideCredentials(readValues(pending.heartbeatDetails), credentials);
  const log = asText(asRecord(details).log)?.replace(/\s+/g, ' ').trim();
  const other = details === null ? '' : JSON.stringify(details);
  const said = log === undefined ? other : truncateStart(log, 200);
  return `Its last heartbeat was at ${timeAndAge(pending.heartbeatAt, now)}${said === '' ? '.' : `: ${truncateLine(said, 200)}`}`;
}

export const stepRunning: Rule = (facts) => {
  const { execution, now } = facts;
  const running = execution.openWork.filter(({ step, substep }) => (substep ?? step).status === 'RUNNING');
  if (!running[0]) return undefined;
  const { step, substep } = running[0];
  const activity = openActivities(execution, 'RUNNING').find((open) => open.substep === substep);
  const isHandedOff = activity !== undefined && wasHandedOff(facts, activity);
  const timeoutAt = activity && attemptTimesOutAt(activity.substep);
  return {
    code: 'PROGRESSING',
    summary: `${capitalized(stepTitle(step))} ${isHandedOff ? 'is not running on the worker that took it, and has no result. Either it awaits asynchronous completion, or its task or its outcome was lost on the way, as happens to a result that is too large' : 'is running'}.`,
    step,
    evidence: [
      `Since ${timeAndAge(substep?.startedAt ?? step.startedAt, now)}.`,
      substep && heartbeatEvidence(substep, now),
      isHandedOff && timeoutAt !== undefined && `It times out at ${timeAndAge(timeoutAt, now)}.`,
      isHandedOff && "These look the same to Temporal. The worker's log shows which it is.",
      nexusEvidence(facts, substep),
      stepCountEvidence(running.length, 'are running'),
    ],
    remedies: [waitAgain(execution)],
  };
};

export const taskRunning: Rule = ({ execution, now }) => {
  const { task, run } = execution;
  if (task?.state !== 'started') return undefined;
  const held = run.localActivity;
  return {
    code: 'PROGRESSING',
    summary: held
      ? `A local activity has held the workflow task for ${formatDuration(now - held.since)}, or else the worker is slow.`
      : 'A worker is running the workflow code.',
    evidence: [
      `Since ${timeAndAge(held?.since ?? task.since, now)}.`,
      held
        ? 'Temporal learns its name only when it ends.'
        : 'Local steps and local activities show only once the workflow task has ended.',
    ],
    remedies: [waitAgain(execution)],
  };
};

/** Why work waits on a queue that has workers. */
function queueEvidence(queue: TaskQueue | undefined, type: TaskType): { isFull: boolean; line: string } {
  if (!queue) return { isFull: false, line: 'Whether a worker polls its queue is not known.' };
  const slots = (queue.workers ?? []).flatMap((worker) => {
    const { used = 0, available } = worker[`${type}Slots`] ?? {};
    return used > 0 ? { identity: worker.identity, used, available } : [];
  });
  if (slots.length === 0)
    return {
      isFull: false,
      line: 'A worker polled its queue within the last minute or so, so it is busy, or has only just stopped.',
    };
  const each = slots
    .slice(0, 3)
    .map(({ identity, used, available = 0 }) => `${identity} runs ${used} of ${used + available}`);
  return {
    isFull: slots.every(isFull),
    line: `${capitalized(type)} tasks, by the workers' last heartbeats: ${each.join(', ')}.`,
  };
}

export const queued: Rule = (facts) => {
  const { execution, now } = facts;
  const waiting = execution.openWork.filter(({ step, substep }) => (substep ?? step).status === 'PENDING');
  const { task } = execution;
  if (!waiting[0] && !task) return undefined;
  const { step, substep } = waiting[0] ?? {};
  const taskQueue =
    openActivities(execution, 'PENDING').find((open) => open.substep === substep)?.taskQueue ?? execution.taskQueue;
  const workers = queueEvidence(servingQueue(facts, taskQueue), step ? 'activity' : 'workflow');
  return {
    code: 'QUEUED',
    summary: `${step ? capitalized(stepTitle(step)) : 'The workflow task'} is queued for a worker${workers.isFull ? `, since those of "${taskQueue}" are full` : ''}.`,
    step,
    evidence: [
      `Since ${timeAndAge(substep?.startedAt ?? task?.since ?? now, now)}.`,
      nexusEvidence(facts, substep) ?? workers.line,
      stepCountEvidence(waiting.length, 'are queued'),
    ],
    remedies: [waitAgain(execution)],
  };
};

export const waitingForTimer: Rule = ({ execution, now }) => {
  const timers = execution.openWork.map(({ step, substep }) => ({
    step,
    until: substep?.wait?.until ?? step.startedAt + (step.operation?.durationMs ?? 0),
  }));
  const [first] = timers.sort((a, b) => a.until - b.until);
  if (!first) return undefined;
  return {
    code: 'WAITING_FOR_TIMER',
    summary: `${capitalized(stepTitle(first.step))} waits for a timer, until ${timeAndAge(first.until, now)}.`,
    step: first.step,
    evidence: [
      `Set at ${timeAndAge(first.step.startedAt, now)}.`,
      first.step.operation && 'History does not show whether a signal or an update would end the wait sooner.',
    ],
    remedies: [waitAgain(execution)],
  };
};

export const idle: Rule = ({ execution, now }) => {
  const { run } = execution;
  if (run.resetPoints.length === 0 || run.isInterpreted) return undefined;
  return {
    code: 'WAITING_FOR_INPUT',
    summary: 'The run has no activity, timer or child open, so only a signal or an update can move it.',
    evidence: [`Its last event was ${run.last.id}, at ${timeAndAge(run.last.time, now)}.`],
    remedies: [waitAgain(execution, 'Its owner must send the input first. Then wait for it.')],
  };
};

export function unknown(execution: Execution): Finding {
  return {
    code: 'UNKNOWN',
    summary: 'The run is open, and its history does not show what it waits for.',
    evidence: [`Its last event is ${execution.run.last.id}.`],
    remedies: [waitAgain(execution)],
  };
}

export const timingOut: Rule = ({ execution }) =>
  hasTimedItselfOut(execution)
    ? {
        code: 'PROGRESSING',
        summary: 'The execution reached its timeout and has run its undos. Temporal ends it in a moment.',
        remedies: [waitAgain(execution)],
      }
    : undefined;
