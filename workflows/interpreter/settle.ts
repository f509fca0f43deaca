import { isCancellation } from '@temporalio/workflow';
import { StepFailure } from '../recorder/failure.js';
import { Handover } from './handover-gate.js';

/** A fault of ours outranks a cancellation, which outranks a handover, which outranks a step's failure. */
function rank(error: unknown): number {
  return error instanceof StepFailure ? 0 : error instanceof Handover ? 1 : isCancellation(error) ? 2 : 3;
}

/** Like `Promise.all`, but lets every branch end before it throws. */
export async function settleAll<T>(branches: readonly Promise<T>[]): Promise<T[]> {
  const errors = (await Promise.allSettled(branches)).flatMap((settled) =>
    settled.status === 'rejected' ? [settled.reason as unknown] : [],
  );
  if (errors.length > 0) throw errors.reduce((worst, error) => (rank(error) > rank(worst) ? error : worst));
  return Promise.all(branches);
}
