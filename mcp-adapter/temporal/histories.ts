import { LRUCache } from 'lru-cache';
import type { Env } from '../../project/project.js';
import { withTimeLimit } from '../async.js';
import type { RunHistory } from '../trail/run-history.js';
import type { PayloadDecoder } from './decode.js';
import { unreachable } from './errors.js';
import type { Gateway } from './gateway.js';
import { HistoryReader, PAGE_MS } from './history-reader.js';

const DEFAULT_CACHE_MB = 256;
/** What a history costs in memory before its first event, which is most of the cost of a short one. */
const HISTORY_BYTES = 7000;
/** How long a history is kept that was read while a codec or the store failed. */
const INCOMPLETE_MS = 5000;

const keyOf = (workflowId: string, runId: string): string => `${runId} ${workflowId}`;

/** The histories that have been read, bounded in bytes. A closed run is read once, and an open one from where the last read ended. */
export class Histories {
  readonly #cache: LRUCache<string, HistoryReader>;
  /** Those being read or waited on, which must not be evicted meanwhile. */
  readonly #inUse = new Map<string, HistoryReader>();

  constructor(
    private readonly gateway: Gateway,
    private readonly decoder: PayloadDecoder,
    env: Env,
    defaultCacheMb = DEFAULT_CACHE_MB,
  ) {
    const megabytes = Number(env.STEPTRAIL_HISTORY_CACHE_MB);
    this.#cache = new LRUCache({
      maxSize: Math.ceil((megabytes > 0 ? megabytes : defaultCacheMb) * 1e6),
      sizeCalculation: ({ bytes }) => bytes + HISTORY_BYTES,
    });
  }

  get openRequests(): number {
    return [...this.#inUse.values()].filter(({ isRequesting }) => isRequesting).length;
  }

  /** Whether a run was read while a codec or the store failed, so that reading it again may show more. */
  isIncomplete(workflowId: string, runId: string): boolean {
    const key = keyOf(workflowId, runId);
    return (this.#inUse.get(key) ?? this.#cache.peek(key, { allowStale: true }))?.isIncomplete ?? false;
  }

  /** Whether `read` would make no call. */
  isCached(workflowId: string, runId: string, length: number): boolean {
    return (this.#cache.peek(keyOf(workflowId, runId))?.run.last.id ?? 0) >= length;
  }

  /** Whether any of a run has been read, so that `read` would go on from there. */
  hasBegun(workflowId: string, runId: string): boolean {
    const key = keyOf(workflowId, runId);
    return this.#inUse.has(key) || this.#cache.has(key);
  }

  /** A run with at least `length` events. Leave `length` out only for a run that is known to have closed. */
  read(workflowId: string, runId: string, length = Infinity): Promise<RunHistory> {
    return this.#using(workflowId, runId, async (history) => {
      history.knownLength = length;
      while (!history.run.close && history.run.last.id < length) {
        if (!(await withTimeLimit(PAGE_MS, undefined, (signal) => history.advance(signal))))
          throw unreachable(this.gateway.endpoint, 'did not send a history in time');
      }
      return history.run;
    });
  }

  /** Waits until a run closes or `isEnough` holds after new events, or until `signal` ends the wait. */
  follow(
    workflowId: string,
    runId: string,
    signal: AbortSignal,
    isEnough: (run: RunHistory) => boolean,
  ): Promise<RunHistory> {
    return this.#using(workflowId, runId, async (history) => {
      while (!history.run.close && !isEnough(history.run) && !signal.aborted) {
        const seen = history.run.last.id;
        await history.gather(signal);
        // Another call may have read on meanwhile.
        if (history.run.last.id === seen) await history.advance(signal);
      }
      return history.run;
    });
  }

  async #using<T>(workflowId: string, runId: string, work: (history: HistoryReader) => Promise<T>): Promise<T> {
    const key = keyOf(workflowId, runId);
    const history =
      this.#inUse.get(key) ?? this.#cache.get(key) ?? new HistoryReader(this.gateway, this.decoder, workflowId, runId);
    const { bytes } = history;
    this.#inUse.set(key, history);
    history.users++;
    try {
      return await work(history);
    } catch (error) {
      // After a failover or a reset, Temporal may refuse the token for good.
      history.isIncomplete = true;
      this.#cache.delete(key);
      throw error;
    } finally {
      history.users--;
      if (history.users === 0) this.#inUse.delete(key);
      if (history.bytes !== bytes) {
        // The cache measures an entry only when it is new.
        this.#cache.delete(key);
        this.#cache.set(key, history, { ttl: history.isIncomplete ? INCOMPLETE_MS : 0 });
      }
    }
  }
}
