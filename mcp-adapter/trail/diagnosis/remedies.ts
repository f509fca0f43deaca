/**
 * What can be done about a finding. MCP and the CLI each show these as their own calls or commands. An agent makes the
 * call exactly as offered, so each remedy states its risk, and what must be fixed before it can help.
 */
import { requiredFields, type ApprovalForm } from '../../../core/approval.js';
import { questionIdOf } from '../../../core/question-id.js';
import { truncateLine } from '../../../core/text.js';
import { DEBOUNCE_REFUSAL } from '../debounce.js';
import type { Execution, InputWait, Retry } from '../execution.js';
import { nearestPossibleReset, type OpenChildren } from '../reset-plan.js';
import type { Step } from '../step.js';

export const RISKS = ['none', 'repeats_work', 'loses_work', 'needs_decision'] as const;
export type Risk = (typeof RISKS)[number];

export type Repair =
  | { readonly action: 'retry_now' | 'abandon_attempt' | 'unpause' | 'reset'; readonly step?: number }
  | { readonly action: 'move'; readonly version: string }
  | { readonly action: 'restart'; readonly taskQueue?: string; readonly workflowType?: string };

type ExecutionRemedy = { readonly executionId: string; readonly runId?: string } & (
  | { readonly kind: 'wait' }
  | { readonly kind: 'readStep'; readonly ordinal?: number }
  | {
      readonly kind: 'retry';
      readonly fromStep?: number;
      readonly useLatestDefinition?: true;
      readonly repeat?: readonly string[];
      readonly keep?: readonly string[];
    }
  | { readonly kind: 'repair'; readonly repair: Repair }
  | { readonly kind: 'stop'; readonly mode: 'cancel' | 'terminate' }
  | { readonly kind: 'signal'; readonly name: string }
  | { readonly kind: 'approve'; readonly path: string; readonly questionId: string }
);

export type BatchAction = 'retry' | 'retry_now' | 'reset' | 'cancel' | 'terminate';

export type Remedy = {
  readonly risk: Risk;
  readonly reason: string;
  /** The task queues on which it starts work. Not every caller may use each. */
  readonly usesQueues?: readonly string[];
  /** It fails a step's last attempt, or starts that attempt early. */
  readonly decidesOutcome?: boolean;
  /** Only a caller who may also approve can make the call. */
  readonly needsApprove?: boolean;
} & (
  | ExecutionRemedy
  | { readonly kind: 'readQueue'; readonly taskQueue: string }
  | { readonly kind: 'diagnose'; readonly executionId: string }
  | { readonly kind: 'resumeSchedule'; readonly scheduleId: string }
  | { readonly kind: 'awaitJobs'; readonly projectId: string }
  | {
      readonly kind: 'batch';
      readonly action: BatchAction;
      readonly groupId: string;
      readonly atMost?: number;
      readonly useLatestDefinition?: true;
    }
);

export function waitAgain({ id }: Execution, reason = 'Wait for it to go on.'): Remedy {
  return { kind: 'wait', executionId: id, risk: 'none', reason };
}

/** Gives a closed run's runId, since its execution id may later refer to another run. */
export function readStep({ id, close, run }: Execution, step?: Step): Remedy {
  return {
    kind: 'readStep',
    executionId: id,
    runId: (close && run.runId) ?? undefined,
    ordinal: step?.ordinal,
    risk: 'none',
    reason: step ? "Read the step's whole input and error." : "Read the run's input and whole error.",
  };
}

export function readQueue(taskQueue: string): Remedy {
  return { kind: 'readQueue', taskQueue, risk: 'none', reason: 'See its workers and its backlog.' };
}

export function terminate({ id, run }: Execution, reason: string): Remedy {
  return {
    kind: 'stop',
    executionId: id,
    runId: run.runId ?? undefined,
    mode: 'terminate',
    risk: 'loses_work',
    reason,
  };
}

export function offerRepair({ id, run, taskQueue }: Execution, repair: Repair, risk: Risk, reason: string): Remedy {
  const target = repair.action === 'restart' ? (repair.taskQueue ?? taskQueue) : taskQueue;
  return {
    kind: 'repair',
    executionId: id,
    runId: run.runId ?? undefined,
    repair,
    risk,
    reason,
    usesQueues: [taskQueue, target],
  };
}

/** A repair of a step's last attempt, whose failure is the step's. */
export function offerLastAttempt(execution: Execution, repair: Repair, reason: string): Remedy {
  return { ...offerRepair(execution, repair, 'loses_work', reason), decidesOutcome: true };
}

function valuesToAdd(form: ApprovalForm): string {
  if (!form.fields) return '';
  const required = requiredFields(form);
  return required.length > 0
    ? `, and, if they approve, their \`values\` for ${truncateLine(required.join(', '), 150)}`
    : ', and what they correct as `values`';
}

/** The signal or approval that a Steptrail run waits for. */
export function answer({ id }: Execution, wait: InputWait): Remedy {
  const base = { executionId: id, risk: 'needs_decision' } as const;
  return wait.for === 'signal'
    ? {
        ...base,
        kind: 'signal',
        name: wait.signal,
        reason: 'Send it once the event that it reports has happened, with `input` if it takes one.',
      }
    : {
        ...base,
        kind: 'approve',
        path: wait.path,
        questionId: questionIdOf(wait),
        reason: `Ask the person, then add their decision as \`approved\`${valuesToAdd(wait)}.`,
      };
}

/** @param first What must change outside, as a sentence. */
export function retryNow(
  execution: Execution,
  { step, attempt, maxAttempts, nextAt }: Retry,
  now: number,
  first: string,
): Remedy[] {
  if (!canRetryNow({ step, nextAt }, now)) return [];
  const repair = { action: 'retry_now', step: step.ordinal } as const;
  return [
    attempt === maxAttempts
      ? offerLastAttempt(
          execution,
          repair,
          `${first} Then make the next attempt now. It is the last: if it fails, so does the step.`,
        )
      : offerRepair(execution, repair, 'none', `${first} Then make the next attempt now, to save the wait.`),
  ];
}

/** A remedy must still apply when it is called, so none is offered for a backoff that is about to end. */
const MIN_BACKOFF_MS = 5000;

/** The backoff of a local activity or a Nexus operation is a timer that no call can end. */
function canRetryNow({ step, nextAt = 0 }: Pick<Retry, 'step' | 'nextAt'>, now: number): boolean {
  return nextAt - now > MIN_BACKOFF_MS && (step.operation?.type ?? 'activity') === 'activity';
}

/**
 * Offers to reset an open run to before `from`, or to the nearest earlier point that works. With no step, it resets to
 * the failing workflow task. Planning it later adds its risk, and what it repeats.
 */
export function offerReset(
  { execution, openChildren = new Set() }: { readonly execution: Execution; readonly openChildren?: OpenChildren },
  from: Step | undefined,
  reason: string,
): Remedy[] {
  const { step, planned } = nearestPossibleReset(execution, from, { openChildren });
  if (planned.kind === 'impossible') return [];
  return [
    offerRepair(execution, { action: 'reset', step: step?.ordinal }, 'loses_work', `${reason} It replaces the run.`),
  ];
}

/** Why a run cannot be ended and started again as it was, if it cannot. */
export function whyNotRestartable({ run, trail }: Execution): string | undefined {
  if (run.start?.parentId !== undefined)
    return 'it is a child, and its parent would see it fail and never hear of the new run';
  if (run.cancelRequest) return 'its cancellation has been requested, which the new run would not know of';
  if (run.start?.hasCallbacks) return 'a Nexus operation waits for it, and would fail';
  if (run.memo?.debounce) return DEBOUNCE_REFUSAL;
  if (run.isInterpreted && trail.totalSteps > 0) return 'its steps have begun. Stop it, and retry it';
  return undefined;
}

/**
 * Offers to restart a run that no worker has picked up, under a similar name that is in use. The name is a guess, so a
 * person decides.
 */
export function offerRestart(execution: Execution, change: { taskQueue?: string; workflowType?: string }): Remedy[] {
  if (execution.run.resetPoints.length > 0 || whyNotRestartable(execution) !== undefined) return [];
  const reason = `Only if "${change.taskQueue ?? change.workflowType ?? ''}" was meant: restart it under that name, with the same id and input. Nothing has run yet.`;
  return [offerRepair(execution, { action: 'restart', ...change }, 'needs_decision', reason)];
}
