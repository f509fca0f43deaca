/** The retry to offer for a closed execution. Its plan later adds what it repeats, and any hazards. */
import { ON_FAILURE } from '../../../core/label.js';
import { SUPERSEDED } from '../../../core/slots.js';
import type { StaleStep } from '../../../workflows/resume-format.js';
import type { Execution } from '../execution.js';
import { stepAtFault } from '../failed-steps.js';
import type { Failure } from '../failure.js';
import type { OpenChildren } from '../reset-plan.js';
import { retryPointOf } from '../retry-point.js';
import { staleOf } from '../stale.js';
import { stepList } from '../words.js';
import { CHOOSE_HOST_AGAIN, stepThatChoseQueue } from './host-queue.js';
import type { Remedy } from './remedies.js';

function hasExpressionFault(failure: Failure | undefined): boolean {
  return failure?.some(({ type }) => type === 'EXPRESSION') ?? false;
}

export interface RetryOffer {
  readonly remedies: readonly Remedy[];
  /** Why the usual retry is not offered. */
  readonly caveat?: string;
}

type Retry = Extract<Remedy, { kind: 'retry' }>;

/** A plain retry would fail in the same way, and only a person can say what is to become of the write. */
function staleRemedies(
  { rootId, id }: Execution,
  { path, mayBeKept }: StaleStep,
  retry: Omit<Retry, 'reason'>,
): Remedy[] {
  if (rootId !== id)
    return [
      {
        kind: 'diagnose',
        executionId: rootId,
        risk: 'none',
        reason: 'Decide in the root execution, which the retry applies to.',
      },
    ];
  const choice = { ...retry, risk: 'needs_decision' } as const;
  const repeat = {
    ...choice,
    repeat: [path],
    reason: 'Treats the step as not done. Its earlier effect is not undone.',
  };
  const keep = { ...choice, keep: [path], reason: 'Keeps its earlier result, and goes on with that.' };
  return mayBeKept ? [repeat, keep] : [repeat];
}

export function retryOffer(execution: Execution, openChildren: OpenChildren = new Set()): RetryOffer {
  const { id, run, status, failure, trail, taskQueue } = execution;
  // Someone stopped it on purpose.
  const wasStopped = status === 'TERMINATED' || status === 'CANCELED';
  const base = {
    kind: 'retry',
    executionId: id,
    runId: run.runId ?? undefined,
    usesQueues: [taskQueue],
    risk: wasStopped ? 'needs_decision' : 'repeats_work',
  } as const;
  const first = wasStopped ? 'Only if it should not have been stopped.' : 'Fix the cause first.';

  if (run.isInterpreted) {
    const handlers = trail.steps.filter((step) => step.runId === run.runId && step.path.startsWith(`${ON_FAILURE}/`));
    const caveat =
      handlers.length > 0
        ? `onFailure ran ${stepList(handlers)}. If it reversed a step, retry with fromStep at that step: a plain retry does not repeat it.`
        : undefined;
    const stale = staleOf(execution);
    if (stale) return { remedies: staleRemedies(execution, stale, base), caveat };
    if (failure?.at(-1)?.type === SUPERSEDED) {
      const reason = 'Nothing needs fixing: a later start took its place. Retry only to run this older one after it.';
      return { remedies: [{ ...base, risk: 'needs_decision', reason }], caveat };
    }
    const remedy: Remedy = hasExpressionFault(failure)
      ? { ...base, useLatestDefinition: true, reason: "Correct the expression in the flow's file first." }
      : { ...base, reason: `${first} Add useLatestDefinition if the fix is in the YAML.` };
    return { remedies: [remedy], caveat };
  }

  const point = retryPointOf(execution, { openChildren });
  // A retry from the step that timed out would send it to the same task queue.
  const atFault = stepAtFault(execution) ?? trail.steps.findLast((step) => step.status === 'UNFINISHED');
  const chooser = atFault?.status === 'FAILED' ? undefined : stepThatChoseQueue(execution, atFault);
  const elsewhere: Remedy[] = chooser
    ? [{ ...base, risk: 'needs_decision', fromStep: chooser.ordinal, reason: CHOOSE_HOST_AGAIN }]
    : [];
  switch (point.kind) {
    case 'default':
      return { remedies: [{ ...base, reason: first }, ...elsewhere] };
    case 'choice': {
      const reason = `${first} Go back to the earliest step that must run again. The retry undoes nothing.`;
      const choice: Remedy = { ...base, risk: 'needs_decision', fromStep: point.step.ordinal, reason };
      return {
        remedies: point.step === chooser ? [choice] : [choice, ...elsewhere],
        caveat: `A retry needs fromStep: ${point.why}.`,
      };
    }
    case 'impossible':
      return { remedies: [], caveat: `It cannot be retried: ${point.why}.` };
  }
}
