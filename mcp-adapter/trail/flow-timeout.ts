/**
 * A YAML flow with undos enforces its own timeout: it cancels its steps and runs its undos. Only Temporal can end an
 * execution as TIMED_OUT, so it then continues as new, into an empty run with a timeout of one second.
 */
import type { Execution } from './execution.js';
import { mayHaveUndos } from './flow-keys.js';
import type { Step } from './step.js';
import { runsSinceRetry } from './untaken-signals.js';

const LAST_RUN_MS = 1000;
const TIMER_SUMMARY = 'Timeout of the flow [steptrail]';

/** Whether this is the empty run that follows such a timeout. */
export function hasTimedItselfOut(execution: Execution): boolean {
  const { previousRunId, runTimeoutMs = Infinity } = execution.run.start ?? {};
  return previousRunId !== undefined && runTimeoutMs <= LAST_RUN_MS && mayHaveUndos(execution);
}

/** The steps that were open when the time was up. Those that it cut off come first. */
export function stepsOpenAtTimeout(execution: Execution): Step[] {
  const runs = runsSinceRetry(execution);
  const timer = runs.flatMap(({ operations }) => operations).findLast(({ summary }) => summary === TIMER_SUMMARY);
  // A run that began after the time was up set no timer.
  const at = timer?.end?.status === 'COMPLETED' ? timer.end.at : (runs.at(-2)?.start?.time ?? Infinity);
  const open = execution.trail.steps.filter(({ startedAt, completedAt = 0 }) => startedAt <= at && at <= completedAt);
  return open.toSorted((a, b) => Number(b.status === 'CANCELED') - Number(a.status === 'CANCELED'));
}
