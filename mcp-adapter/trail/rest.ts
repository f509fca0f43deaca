import type { RunHistory } from './run-history.js';
import { unansweredSlotRequest } from './slot-request.js';

/** Whether the run has taken in all its events, and does nothing by itself before `time`. */
export function restsUntil(time: number, run: RunHistory): boolean {
  if (run.task ?? run.taskFault ?? unansweredSlotRequest(run)) return false;
  return run.operations.every(
    ({ type, end, openedAt, durationMs = 0 }) =>
      end !== undefined || (type === 'timer' && openedAt + durationMs > time),
  );
}
