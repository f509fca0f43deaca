/**
 * A TypeScript child keeps its idempotency keys when its YAML parent starts it again. If its code has compensated for a
 * call, the receiver would treat the repeated call as a duplicate, and the work would stay undone. So such a child
 * tells its parent to stop.
 */
import { TemporalFailure } from '@temporalio/common';
import { workflowInfo, type WorkflowInterceptors } from '@temporalio/workflow';
import { asRunMemo, MEMO_KEY } from '../core/names.js';
import { reportToParent } from './recorder/undo-report.js';

// Temporal evaluates this module anew for each run.
const writes = { succeeded: 0, hasFailed: false, beganAfterFailure: false };

/** Counts a `step()` that may write. */
export function watchWrite(running: Promise<unknown>): void {
  writes.beganAfterFailure ||= writes.hasFailed;
  running.then(
    () => writes.succeeded++,
    () => (writes.hasFailed = true),
  );
}

/**
 * Nothing marks a step as compensation. If no step failed, the code itself threw, and any step but the first may have
 * compensated.
 */
const mayHaveCompensated = (): boolean => (writes.hasFailed ? writes.beganAfterFailure : writes.succeeded > 1);

export function interceptors(): WorkflowInterceptors {
  return {
    inbound: [
      {
        execute(input, next) {
          const path = asRunMemo(workflowInfo().memo?.[MEMO_KEY])?.reportsAs;
          if (path === undefined) return next(input);
          return next(input).catch(async (error: unknown) => {
            // Any other error fails only the workflow task, or continues as new.
            if (error instanceof TemporalFailure && mayHaveCompensated())
              await reportToParent({ path, renewed: {}, hasFailed: true });
            throw error;
          });
        },
      },
    ],
  };
}
