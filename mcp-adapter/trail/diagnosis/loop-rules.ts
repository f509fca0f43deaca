/** Workflows that catch a failure and try again by themselves, so that Temporal shows no retry. */
import { isMessage } from '../reset-plan.js';
import type { Execution } from '../execution.js';
import { recordedErrorOf } from '../failure.js';
import { groupBy } from '../stats/samples.js';
import { hasFailed, isOpen, type Step } from '../step.js';
import { capitalized, quote, stepTitle, timeAndAge } from '../words.js';
import { haveSameInput, isCallStep, isTimer, sequentialCount } from './calls.js';
import type { Rule } from './diagnosis.js';
import { readStep, waitAgain } from './remedies.js';

const MIN_FAILURES = 3;
/** Calls with different inputs may be a list that has a few bad items in a row. */
const MIN_FAILED_ITEMS = 10;
/** A backoff grows, but a timer that is this much longer than the last is for something else. */
const MAX_BACKOFF_GROWTH = 10;

const isFailure = (step: Step): boolean => hasFailed(step) && !step.failure?.some(({ isBenign }) => isBenign);

/** Without the attempts and backoffs of a retry policy, which are one call of the workflow's. */
function ownSteps({ trail: { steps } }: Execution): Step[] {
  const backedOff = new Set(steps.flatMap(({ operation }) => operation?.retries ?? []));
  const attempts = [...groupBy(steps, ({ path }) => path).values()];
  const triedAgain = new Set(
    attempts.flatMap((each) => each.filter((_, index) => (each[index + 1]?.attempt ?? 1) > 1)),
  );
  return steps.filter((step) =>
    step.operation ? !step.operation.retries && !backedOff.has(step.operation) : !triedAgain.has(step),
  );
}

const isRequest = (step: Step): boolean =>
  isMessage(step) || step.substeps.some(({ wait }) => wait?.for === 'signal' || wait?.for === 'approval');

function failsTooOften(failed: readonly Step[], hasEverSucceeded: boolean): boolean {
  const latest = failed.slice(-MIN_FAILURES);
  const messages = new Set(latest.map(({ failure }) => failure && recordedErrorOf(failure).message));
  const isOneCause = haveSameInput(latest) || (!hasEverSucceeded && messages.size === 1);
  return sequentialCount(failed) >= (isOneCause ? MIN_FAILURES : MIN_FAILED_ITEMS);
}

function plannedMs({ operation, substeps, startedAt }: Step): number {
  return operation?.durationMs ?? (substeps.at(-1)?.wait?.until ?? startedAt) - startedAt;
}

/**
 * Whether the loop is still running: since the last failure, the run has only repeated what it did after the one
 * before.
 */
function isStillLooping(execution: Execution, steps: readonly Step[], failed: readonly Step[]): boolean {
  const [previous = 0, last = 0] = failed.slice(-2).map((step) => steps.indexOf(step));
  const [between, since] = [steps.slice(previous + 1, last), steps.slice(last + 1)];
  // It is not a retry loop if each call answered a request, as when a person gives a wrong code three times.
  const hasSlept = between.some((step) => isTimer(step) && step.status === 'COMPLETED');
  if (between.some(isRequest) && !hasSlept) return false;
  if (since.some((step) => step.nodeId === steps[last]?.nodeId && isOpen(step))) return true;
  const isAsBefore = (step: Step): boolean =>
    between.some(
      (earlier) =>
        earlier.nodeId === step.nodeId &&
        (!isTimer(step) || plannedMs(step) <= MAX_BACKOFF_GROWTH * plannedMs(earlier)),
    );
  const own = since.filter((step) => !isMessage(step));
  return own.every(isAsBefore) && (own.some(isOpen) || execution.task !== undefined);
}

/** Describe cannot show it: each call is on its first attempt, and between them only a timer is open. */
export const stepFailing: Rule = ({ execution, now }) => {
  if (!execution.trail.steps.some(hasFailed)) return undefined;
  const steps = ownSteps(execution);
  const endedCalls = steps.filter((step) => isCallStep(step) && (hasFailed(step) || step.status === 'COMPLETED'));
  for (const calls of groupBy(endedCalls, ({ nodeId }) => nodeId).values()) {
    const failed = calls.slice(calls.findLastIndex((call) => !isFailure(call)) + 1);
    const [first, step] = [failed[0], failed.at(-1)];
    if (!first || !step || !failsTooOften(failed, failed.length < calls.length)) continue;
    if (!isStillLooping(execution, steps, failed)) continue;
    const atLeast = failed.length === calls.length && execution.hasUnreadRuns ? 'at least ' : '';
    return {
      code: 'STEP_FAILING',
      summary: `${capitalized(stepTitle(step))} has failed ${atLeast}${failed.length} times in a row, and the workflow's own code keeps calling it: ${quote(step.failure)}.`,
      step,
      failure: step.failure,
      since: first.completedAt,
      failedAt: step.completedAt,
      evidence: [
        `The first of these failures was at ${timeAndAge(first.completedAt ?? now, now)}.`,
        'If it polls, and fails on purpose until the answer is there, give that failure the category BENIGN.',
      ],
      remedies: [
        { ...readStep(execution, step), reason: "Fix the cause first. This shows the call's input and error." },
        waitAgain(execution, 'Once the cause is fixed, the next call succeeds.'),
      ],
    };
  }
  return undefined;
};
