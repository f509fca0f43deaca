import type { Execution } from './execution.js';
import { detailsOf, recordedErrorOf } from './failure.js';
import { hasFailed, lastAttempts, type Step } from './step.js';

/** The steps whose last attempt failed. */
export function unresolvedFailures({ trail }: Execution): Step[] {
  return lastAttempts(trail.steps).filter(hasFailed);
}

/** The step whose failure the run's own failure carries. */
export function stepAtFault(execution: Execution): Step | undefined {
  const { close, run, trail } = execution;
  if (!close?.failure) return undefined;
  const { ordinal, step: path } = detailsOf(close.failure.slice(0, 1));
  if (run.isInterpreted) return ordinal === undefined ? undefined : execution.step(ordinal);
  const failed = trail.steps.filter((step) => step.runId === run.runId && hasFailed(step));
  const source = close.failure.find(({ sourceEventId }) => sourceEventId)?.sourceEventId;
  const { message } = recordedErrorOf(close.failure);
  return (
    failed.findLast((step) => step.path === path && !step.operation) ??
    failed.find((step) => [step, ...step.substeps].some(({ eventId }) => eventId === source)) ??
    // Code often throws an error of its own that only quotes the one that it caught.
    failed.findLast(({ failure }) => failure && message.includes(recordedErrorOf(failure).message))
  );
}
