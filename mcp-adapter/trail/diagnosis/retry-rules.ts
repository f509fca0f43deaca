/** Work that has failed and has another attempt. */
import { formatDuration } from '../../../core/duration.js';
import { truncateLine } from '../../../core/text.js';
import type { Retry } from '../execution.js';
import { recordedErrorOf, type Failure } from '../failure.js';
import { hasFailed } from '../step.js';
import { capitalized, stepCountEvidence, quote, stepTitle, timeAndAge } from '../words.js';
import type { Rule } from './diagnosis.js';
import { PAYLOAD_UNAVAILABLE, UNKNOWN_ACTIVITY } from './error-wording.js';
import { readStep, retryNow, waitAgain } from './remedies.js';
import { startsAt } from './waiting-rules.js';
import { nexusEvidence } from './worker-rules.js';

const isBenign = ({ failure }: Retry): boolean => failure?.[0]?.isBenign === true;

function nextAttemptEvidence({ nextAt }: Retry, now: number): string {
  return nextAt === undefined
    ? 'That attempt is queued or running now.'
    : `That attempt is due at ${timeAndAge(nextAt, now)}.`;
}

function lackingWorker(failure: Failure | undefined): string {
  const worker = failure?.[0]?.worker;
  const lacksIt = failure && worker && UNKNOWN_ACTIVITY.test(recordedErrorOf(failure).message);
  return lacksIt ? ` The worker ${truncateLine(worker.identity, 100)} does not have that activity.` : '';
}

export const stepRetrying: Rule = (facts) => {
  const { execution, now } = facts;
  const retries = execution.retries.filter((retry) => !isBenign(retry));
  const [worst] = retries.toSorted((a, b) => b.attempt - a.attempt);
  if (!worst) return undefined;
  const { step, substep, attempt, maxAttempts, failure, failedAt } = worst;
  const failed = step.operation
    ? [step]
    : execution.trail.steps.filter((other) => other.path === step.path && hasFailed(other));
  const lacksPayload = failure !== undefined && PAYLOAD_UNAVAILABLE.test(recordedErrorOf(failure).message);
  const first = lacksPayload
    ? "Restore the worker's access to the payload store, the key or the codec first."
    : 'Fix the cause first.';
  return {
    code: lacksPayload ? 'PAYLOAD_UNAVAILABLE' : 'STEP_RETRYING',
    summary: `${capitalized(stepTitle(step))} is on attempt ${attempt}${maxAttempts ? ` of ${maxAttempts}` : ''} after failing with ${quote(failure)}.${lackingWorker(failure)}`,
    step,
    failure,
    since: failed[0]?.completedAt ?? step.startedAt,
    failedAt,
    evidence: [
      nextAttemptEvidence(worst, now),
      step.operation?.type === 'activity' && maxAttempts === undefined && 'Its retry policy sets no limit on attempts.',
      nexusEvidence(facts, substep),
      stepCountEvidence(retries.length, 'are being retried'),
    ],
    remedies: [
      ...retryNow(execution, worst, now, first),
      readStep(execution, failed.at(-1) ?? step),
      waitAgain(execution, 'If the cause is temporary or gets fixed, it goes on by itself.'),
    ],
  };
};

/** An activity that polls fails on purpose until its answer is there. */
export const stepPolling: Rule = ({ execution, now }) => {
  const retry = execution.retries.find(isBenign);
  return (
    retry && {
      code: 'PROGRESSING',
      summary: `${capitalized(stepTitle(retry.step))} is on attempt ${retry.attempt}, after a failure that its code marks as expected: ${quote(retry.failure)}.`,
      step: retry.step,
      evidence: [nextAttemptEvidence(retry, now), `It began at ${timeAndAge(retry.step.startedAt, now)}.`],
      remedies: [waitAgain(execution)],
    }
  );
};

export const localActivityRetrying: Rule = ({ execution, now }) => {
  const held = execution.run.localActivity;
  if (!held || held.retries === 0) return undefined;
  return {
    code: 'STEP_RETRYING',
    summary: `A local activity has held the workflow task for ${formatDuration(now - held.since)}, and has been tried again at least ${held.retries} time(s).`,
    since: held.since,
    evidence: [
      `Since ${timeAndAge(held.since, now)}.`,
      "Temporal learns its name and its error only when it ends. The worker's log has them.",
    ],
    remedies: [waitAgain(execution, 'If the cause is temporary or gets fixed, it goes on by itself.')],
  };
};

export const workflowRetrying: Rule = ({ execution, now }) => {
  const { start } = execution.run;
  if (!start || start.attempt === 1) return undefined;
  const due = startsAt(execution);
  return {
    code: 'WORKFLOW_RETRYING',
    summary: `The whole workflow is on attempt ${start.attempt}${start.maxAttempts ? ` of ${start.maxAttempts}` : ''}. The last one failed with ${quote(execution.previousFailure)}.`,
    failure: execution.previousFailure,
    since: start.time,
    evidence: [
      due === undefined ? 'This attempt is under way.' : `This attempt starts at ${timeAndAge(due, now)}.`,
      `The failed run is ${start.previousRunId ?? 'unknown'}.`,
    ],
    remedies: [readStep(execution), waitAgain(execution)],
  };
};

export const cronFailing: Rule = ({ execution, now, cronKeepsFailing }) => {
  const { start } = execution.run;
  const due = startsAt(execution);
  if (!cronKeepsFailing || !start) return undefined;
  return {
    code: 'SCHEDULE_FAILING',
    summary: `The last runs of this cron schedule all failed, the latest with ${quote(execution.previousFailure)}.`,
    failure: execution.previousFailure,
    since: start.time,
    evidence: [
      `The failed run is ${start.previousRunId ?? 'unknown'}.`,
      due !== undefined && `The next starts at ${timeAndAge(due, now)}.`,
    ],
    remedies: [waitAgain(execution, 'Fix the cause first. The next run starts at its time.')],
  };
};
