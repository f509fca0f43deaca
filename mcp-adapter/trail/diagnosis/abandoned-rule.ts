/** Warns of a run that waits for input after a failure of the work that may have been meant to send it. */
import { truncate } from '../../../core/json.js';
import type { Execution } from '../execution.js';
import { isMessage } from '../reset-plan.js';
import { hasFailed, type Step } from '../step.js';
import { quote, stepTitle, timeAndAge } from '../words.js';
import { haveSameInput, isCallStep, isTimer, servesRequests } from './calls.js';
import type { Facts, Warning, WarningRule } from './diagnosis.js';
import { readStep, type Remedy } from './remedies.js';

/** CANCELED is left out: a cancelled workflow runs its cleanup, and so can still answer. */
const ABNORMAL_ENDINGS: Readonly<Record<string, string>> = {
  TERMINATED: 'was terminated',
  TIMED_OUT: 'timed out',
  FAILED: 'failed',
};

type Cause = Pick<Warning, 'step' | 'since' | 'failure' | 'remedies'> & { readonly what: string };

const diagnose = (executionId: string): Remedy => ({
  kind: 'diagnose',
  executionId,
  risk: 'none',
  reason: 'See how it ended, and what it left unfinished.',
});

const ownSteps = ({ trail }: Execution): Step[] => trail.steps.filter((step) => !isMessage(step));

/** Whether the code started an operation in the same workflow task in which it learnt of the step's end. */
function wasHandled({ run }: Execution, { runId, operation }: Step): boolean {
  const endId = operation?.end?.eventId;
  if (runId !== run.runId || endId === undefined) return false;
  const [told = Infinity, next = Infinity] = run.resetPoints.filter((id) => id > endId);
  return run.operations.some(({ type, eventId }) => type !== 'signal' && eventId > told && eventId < next);
}

/** Code that went on after an earlier failure of the same step expects such failures. */
function expectsFailures(execution: Execution, { nodeId }: Step): boolean {
  return execution.trail.steps.some((step) => step.nodeId === nodeId && hasFailed(step) && wasHandled(execution, step));
}

/** The last thing that the run did, if that was to signal another workflow which has not answered. */
export function unansweredSignal(execution: Execution): Step | undefined {
  const { steps } = execution.trail;
  const sent = ownSteps(execution).findLast((step) => !isTimer(step));
  if (sent?.operation?.targetId === undefined || sent.status !== 'COMPLETED') return undefined;
  const [before, since] = [steps.slice(0, steps.indexOf(sent)), steps.slice(steps.indexOf(sent) + 1)];
  // In a mutex workflow, the first message requests the lock. Further requests are not an answer from the holder.
  const request = before.find(isMessage)?.nodeId;
  const isAnswer = (step: Step): boolean => (isMessage(step) ? step.nodeId !== request : step.status !== 'WAITING');
  return since.some(isAnswer) ? undefined : sent;
}

function signalledWorkflow({ execution, signalled }: Facts): Cause | undefined {
  const step = unansweredSignal(execution);
  const ending = ABNORMAL_ENDINGS[signalled?.status ?? ''];
  const id = step?.operation?.targetId;
  if (!step || id === undefined || ending === undefined) return undefined;
  // With a timer, it may only have told that workflow something and gone to sleep.
  if (execution.openWork.length > 0 && signalled?.status !== 'TERMINATED') return undefined;
  const what = `the workflow "${truncate(id, 120)}", which it signalled in ${stepTitle(step)}, ${ending}`;
  return { what, step, since: signalled?.at, remedies: [diagnose(id)] };
}

/** How a child ended. A run is not told of the end of one that an earlier run of its chain started. */
function endOfChild({ closedChildren }: Facts, { operation }: Step): { status: string; at?: number } | undefined {
  const end = operation?.end;
  if (!end) return closedChildren?.get(operation?.childRunId ?? '');
  return { at: end.at, status: end.failure?.[0]?.type === 'TerminatedFailure' ? 'TERMINATED' : end.status };
}

function endedChild(facts: Facts): Cause | undefined {
  const { execution } = facts;
  const steps = ownSteps(execution);
  for (const step of steps.filter(({ operation }) => operation?.childRunId !== undefined).reverse()) {
    const { status = '', at = 0 } = endOfChild(facts, step) ?? {};
    const [ending, id = ''] = [ABNORMAL_ENDINGS[status], step.operation?.childId];
    if (ending === undefined) continue;
    // A batch starts further children as others report, and waits for the missing one only at its end.
    const isSibling = (other: Step): boolean =>
      other.nodeId === step.nodeId && other.operation?.childId !== id && !haveSameInput([step, other]);
    const hasMovedOn = steps.some((other) => other.startedAt > at && !isSibling(other));
    if (hasMovedOn || expectsFailures(execution, step)) return undefined;
    const what = `its child "${truncate(id, 120)}" of ${stepTitle(step)} ${ending}`;
    return { what, step, since: at, remedies: [diagnose(id)] };
  }
  return undefined;
}

function failedStep({ execution }: Facts): Cause | undefined {
  const { steps } = execution.trail;
  // Steptrail's own steps are skipped, since they declare whether the flow continues after a failure.
  const step = steps.findLast(
    (each) => each.operation && each.type !== 'child_workflow' && isCallStep(each) && hasFailed(each),
  );
  const failedAt = step?.completedAt;
  if (!step || failedAt === undefined || step.failure?.[0]?.isBenign) return undefined;
  const isLater = (other: Step): boolean =>
    other.startedAt >= failedAt || (other.type === 'update' && (other.completedAt ?? 0) >= failedAt);
  const hasMovedOn = steps.some((other) => other !== step && isLater(other));
  if (hasMovedOn || step.runId !== execution.run.runId) return undefined;
  if (expectsFailures(execution, step) || servesRequests(execution)) return undefined;
  const what = `${stepTitle(step)} failed with ${quote(step.failure, 150)}`;
  return { what, step, since: failedAt, failure: step.failure, remedies: [readStep(execution, step)] };
}

/** Whether nothing but a message or a timer can move it. */
export function waitsForMessageOrTimer({ openWork, task, run }: Execution): boolean {
  return !task && !run.isInterpreted && !run.cancelRequest && openWork.every(({ step }) => step.type === 'timer');
}

/** Needs the history: in Describe, such a run looks like any run with nothing pending. */
export const mayBeAbandoned: WarningRule = (facts) => {
  const { execution, now } = facts;
  if (!waitsForMessageOrTimer(execution)) return undefined;
  const hasTimer = execution.openWork.length > 0;
  const cause = signalledWorkflow(facts) ?? (hasTimer ? undefined : (endedChild(facts) ?? failedStep(facts)));
  if (!cause) return undefined;
  const { what, ...found } = cause;
  return {
    ...found,
    code: 'MAY_BE_ABANDONED',
    summary: `The run waits for input${hasTimer ? ' or a timer' : ''}, and ${what}. If the input depended on that, it will not come.`,
    evidence: [found.since !== undefined && `That was at ${timeAndAge(found.since, now)}.`],
  };
};
