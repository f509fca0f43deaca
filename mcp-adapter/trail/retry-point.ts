/** Where a retry of a closed workflow goes back to, when that takes a reset. The diagnosis and the retry both ask here. */
import type { Execution } from './execution.js';
import { unresolvedFailures, stepAtFault } from './failed-steps.js';
import {
  isMessage,
  lastEventOf,
  planReset,
  nearestPossibleReset,
  type ResetOptions,
  type ResetPlan,
} from './reset-plan.js';
import type { Step } from './step.js';
import { stepList } from './words.js';

export type RetryPoint =
  | { readonly kind: 'default'; readonly plan: ResetPlan }
  /** The failed step is not a safe place to resume from, so the caller must name a step. `step` is one that works. */
  | { readonly kind: 'choice'; readonly why: string; readonly step: Step }
  | { readonly kind: 'impossible'; readonly why: string };

/** The last attempt of the step that failed, or else the one that the run's end interrupted. */
function failedOrInterruptedStep(execution: Execution): Step | undefined {
  const { run, trail } = execution;
  const isOfThisRun = ({ runId }: Step): boolean => runId === run.runId;
  const wasInterrupted = ({ status }: Step): boolean =>
    status === 'UNFINISHED' || (status === 'CANCELED' && run.close?.status === 'CANCELED');
  const interrupted = trail.steps.find((step) => isOfThisRun(step) && wasInterrupted(step));
  const failed = unresolvedFailures(execution).findLast(isOfThisRun);
  // A run that fails by itself leaves steps unfinished only as a result.
  return stepAtFault(execution) ?? (run.close?.status === 'FAILED' ? (failed ?? interrupted) : (interrupted ?? failed));
}

/** Going back to its first attempt gives a Steptrail step all its attempts again. */
function firstAttemptOf({ trail }: Execution, step: Step): Step {
  return step.operation
    ? step
    : (trail.steps.find(({ runId, path }) => runId === step.runId && path === step.path) ?? step);
}

/**
 * The first failure, message or cancellation that may have changed the run's path, among those that a reset to its
 * failed step would drop.
 */
function turningPoint(execution: Execution, reapplySignals = false): { eventId: number; what: string } | undefined {
  const { run, trail } = execution;
  const broken = failedOrInterruptedStep(execution);
  const since = broken ? firstAttemptOf(execution, broken).eventId : Infinity;
  const messages = trail.steps.filter((step) => isMessage(step) && !(reapplySignals && step.type === 'signal'));
  const turns = [...unresolvedFailures(execution), ...messages]
    .filter((step) => step.runId === run.runId)
    .map((step) =>
      isMessage(step) ? { eventId: step.eventId, what: step.type } : { eventId: lastEventOf(step), what: 'failure' },
    )
    .filter(({ eventId }) => eventId >= since);
  // A retry always goes back to before a cancellation, however the run then ended.
  if (run.cancelRequest) turns.push({ eventId: run.cancelRequest.id, what: 'cancellation' });
  return turns.sort((a, b) => a.eventId - b.eventId)[0];
}

/** The steps that began after the turning point, and that may have undone earlier ones. */
export function cleanupOf(execution: Execution, reapplySignals?: boolean): Step[] {
  const { run, status, trail } = execution;
  const turn = status === 'COMPLETED' ? undefined : turningPoint(execution, reapplySignals);
  if (!turn) return [];
  return trail.steps.filter(
    (step) => step.runId === run.runId && step.eventId > turn.eventId && !isMessage(step) && step.type !== 'timer',
  );
}

export function retryPointOf(execution: Execution, given: Omit<ResetOptions, 'cleanup'>): RetryPoint {
  const broken = failedOrInterruptedStep(execution);
  const cleanup = cleanupOf(execution, given.reapplySignals);
  const options = { ...given, cleanup };
  const usual = planReset(execution, broken && firstAttemptOf(execution, broken), options);
  if (usual.kind === 'plan' && cleanup.length === 0) return { kind: 'default', plan: usual.plan };
  if (usual.kind === 'impossible' && !usual.earlier) return usual;

  // What the cleanup undid cannot be known, so only the run's first step is sure to come before all of it.
  const first = execution.trail.steps.find((step) => step.runId === execution.run.runId && !isMessage(step));
  const from = usual.kind === 'impossible' && cleanup.length === 0 ? usual.earlier : first;
  const { step, planned } = nearestPossibleReset(execution, from, options);
  if (planned.kind === 'impossible') return planned;
  const why =
    usual.kind === 'impossible' && cleanup.length === 0
      ? usual.why
      : `${stepList(cleanup)} ran after the ${turningPoint(execution, given.reapplySignals)?.what ?? 'failure'}, and may have undone earlier steps`;
  return step ? { kind: 'choice', why, step } : { kind: 'impossible', why };
}
