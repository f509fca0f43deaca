/**
 * Reads an execution after a change. A call that has had its effect must not report failure, or its caller would repeat
 * it.
 */
import { truncate, messageOf } from '../../core/json.js';
import { serverNow } from '../../project/temporal/server-clock.js';
import type { Execution } from '../trail/execution.js';
import { sketchOf, type SketchedRun } from '../trail/sketch.js';

export interface StateAfterChange {
  readonly execution: Execution;
  readonly notices: readonly string[];
}

export const NOT_LISTED_NOTICE =
  'The job has started, but Temporal does not list it yet, so the job tools may miss it for a moment. Wait with workflow_run_wait.';

/** @param known What is known without reading, which is used if the read fails. */
export async function readAfterChange(read: () => Promise<Execution>, known: Execution): Promise<StateAfterChange> {
  try {
    return { execution: await read(), notices: [] };
  } catch (error) {
    const notice = `The call took effect, so do not repeat it. The status here may be out of date, since reading it failed: ${truncate(messageOf(error), 300)}`;
    return { execution: known, notices: [notice] };
  }
}

export function justStarted({
  executionId,
  runId,
  name,
  taskQueue,
}: Omit<SketchedRun, 'startedAt' | 'pending'>): Execution {
  return sketchOf({ executionId, runId, name, taskQueue, startedAt: serverNow() });
}
