/**
 * Keeps results from filling a run's history. A run cannot know how large the results of its running steps will be, and
 * at 50 MiB Temporal terminates it, with no undo. So the worker refuses a result that would come too close to that.
 */
import { Context } from '@temporalio/activity';
import { LRUCache } from 'lru-cache';
import { formatBytes, LIMITS } from '../../core/limits.js';
import { ActionError } from '../action.js';

/** Other workers add to the same history, so its size is read again after this worker has added this much. */
const BYTES_BETWEEN_CHECKS = 1_000_000;
const CALL_TIMEOUT_MS = 5000;

export interface RunRef {
  readonly workflowId: string;
  readonly runId: string;
}

interface Tally {
  /** The size of history, including the results that are still being sent to it. */
  bytes: number;
  bytesSinceLook: number;
  look?: Promise<void>;
}

const tallies = new LRUCache<string, Tally>({ max: 10_000, memoMethod: () => ({ bytes: 0, bytesSinceLook: 0 }) });

async function readHistorySize(run: RunRef, tally: Tally): Promise<void> {
  const { client } = Context.current();
  try {
    const { historySize = 0 } = await client.withAbortSignal(AbortSignal.timeout(CALL_TIMEOUT_MS), () =>
      client.workflow.getHandle(run.workflowId, run.runId).describe(),
    );
    tally.bytes = Math.max(tally.bytes, historySize);
  } catch {
    // The worker's own count still holds, and a result must not be lost for want of a better one.
  }
}

/** Counts a result towards a run's history, or throws TOO_LARGE. For workers with no payload store. */
export async function reserveHistoryBytes(run: RunRef, what: string, bytes: number): Promise<void> {
  const tally = tallies.memo(run.runId);
  tally.bytesSinceLook += bytes;
  if (tally.bytesSinceLook > BYTES_BETWEEN_CHECKS && !tally.look) {
    tally.bytesSinceLook = 0;
    tally.look = readHistorySize(run, tally).finally(() => (tally.look = undefined));
  }
  await tally.look;
  // Small results always fit, so that undos and alerts get through.
  if (bytes > LIMITS.smallResultBytes && tally.bytes + bytes > LIMITS.historyBytesForResults) {
    throw new ActionError(
      `${what} is ${formatBytes(bytes)}, and the run's history already holds ${formatBytes(tally.bytes)} of the 50 MB that Temporal allows. ` +
        'The work was done, but its result is not kept. Turn on the payload store (STEPTRAIL_PAYLOAD_STORE), or lower `concurrency`.',
      { type: 'TOO_LARGE' },
    );
  }
  tally.bytes += bytes;
}
