import type { StorageDriverTargetInfo } from '@temporalio/common';
import { LRUCache } from 'lru-cache';

/** Smaller payloads stay in history: 1,500 of them, as many as can be pending, fit beside a run that is due to continue as new. */
export const MIN_BUDGETED_BYTES = 16_384;
/** Each worker counts for itself, so this leaves room for several. */
const BYTES_PER_RUN = 4_000_000;

/**
 * Offloads payloads under the threshold too, once a run has had many. A run cannot know how large the outputs of
 * its running steps will be, and 500 of 200 KB would pass Temporal's 50 MiB before it could continue as new.
 */
export class InlineBudget {
  readonly #usedBytesByRun = new LRUCache<string, number>({ max: 10_000 });

  /** @param codeFlows The TypeScript flows. They have no budget, since they may call workers that have no store. */
  constructor(private readonly codeFlows: ReadonlySet<string>) {}

  /** Whether a payload may stay in the history of its target. If so, it is counted. */
  admits(target: StorageDriverTargetInfo | undefined, bytes: number): boolean {
    if (bytes < MIN_BUDGETED_BYTES || target?.runId === undefined || this.codeFlows.has(target.type ?? '')) return true;
    const usedBytes = (this.#usedBytesByRun.get(target.runId) ?? 0) + bytes;
    if (usedBytes > BYTES_PER_RUN) return false;
    this.#usedBytesByRun.set(target.runId, usedBytes);
    return true;
  }
}
