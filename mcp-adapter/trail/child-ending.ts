import type { Execution } from './execution.js';
import { plainFailure, withCredentials } from './failure.js';
import type { ChildEnding } from './step.js';

/** How a child ended, or undefined while it is open. A cancellation has no failure, so its reason is used as one. */
export function childEndingOf({ close, failure, run, credentials }: Execution): ChildEnding | undefined {
  if (!close) return undefined;
  const reason = close.status === 'CANCELED' ? run.cancelRequest?.reason : undefined;
  const why = reason === undefined ? failure : plainFailure(reason, 'CanceledFailure');
  return { status: close.status, failure: withCredentials(why, credentials) };
}
