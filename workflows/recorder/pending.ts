import { patched, Trigger } from '@temporalio/workflow';
import { LIMITS } from '../../core/limits.js';
import { PATCHES } from '../../core/patches.js';

/**
 * Counts a run's pending activities, or its pending children. A workflow task that would pass Temporal's limit on
 * either fails for ever. Each child that is cancelled is one pending request, so the limit on those is kept too.
 */
export class Pending {
  #count = 0;
  readonly #waiting = new Set<Trigger<void>>();

  /** Calls `issue` if there is room for one more. It adds no `await`, which would reorder the commands of stored runs. */
  tryToIssue<T>(issue: () => Promise<T>): Promise<T> | undefined {
    if (this.#count >= LIMITS.pending && patched(PATCHES.pendingLimit)) return undefined;
    const release = (): void => {
      this.#count--;
      this.#wakeNext();
    };
    const result = issue();
    this.#count++;
    result.then(release, release);
    return result;
  }

  /** Resolves when it is worth trying again. Throws if the caller is cancelled first. */
  async untilRoom(): Promise<void> {
    if (this.#count < LIMITS.pending) return;
    const turn = new Trigger<void>();
    this.#waiting.add(turn);
    try {
      await turn;
    } catch (error) {
      const wasWoken = !this.#waiting.delete(turn);
      if (wasWoken) this.#wakeNext();
      throw error;
    }
  }

  #wakeNext(): void {
    const [next] = this.#waiting;
    if (!next) return;
    this.#waiting.delete(next);
    next.resolve();
  }
}
