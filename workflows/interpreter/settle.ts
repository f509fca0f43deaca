import { isCancellation } from '@temporalio/workflow';
import { followsCurrentRules } from '../current-rules.js';
import { StepFailure } from '../recorder/failure.js';
import { UnwindToContinueAsNew } from './continue-as-new-gate.js';

/** Thrown to unwind a container that a retry has to run again. See reopen.ts. */
export class Reopened extends Error {}

/**
 * A bug of ours or a stale write outranks a cancellation, which outranks continue-as-new, which outranks a step's
 * failure.
 */
function rank(error: unknown): number {
  // A container's retry must not get past a rejection because another branch failed too.
  if (error instanceof StepFailure) return error.isFinal && followsCurrentRules() ? 0.5 : 0;
  if (error instanceof UnwindToContinueAsNew) return 1;
  // Its container goes on, so it must not hide a stale write in another branch.
  if (error instanceof Reopened) return 1.5;
  return isCancellation(error) ? 2 : 3;
}

/** Like `Promise.all`, but lets every branch end before it throws. */
export async function settleAll<T>(branches: readonly Promise<T>[]): Promise<T[]> {
  const errors = (await Promise.allSettled(branches)).flatMap((settled) =>
    settled.status === 'rejected' ? [settled.reason as unknown] : [],
  );
  if (errors.length > 0) throw errors.reduce((worst, error) => (rank(error) > rank(worst) ? error : worst));
  return Promise.all(branches);
}
