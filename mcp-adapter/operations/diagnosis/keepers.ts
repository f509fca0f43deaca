/** Why a run will never get the concurrency slot that it waits for. All who wait for one key share the answers. */
import { LRUCache } from 'lru-cache';
import { unlessNotFound } from '../../../core/errors.js';
import { earliestServerNow } from '../../../project/temporal/server-clock.js';
import type { Temporal } from '../../temporal/connect.js';
import type { BlockedHolder, SlotBlock } from '../../trail/diagnosis/diagnosis.js';
import type { Execution } from '../../trail/execution.js';

/** Longer than a keeper's answer takes to reach a run, even if a worker dies meanwhile. */
const ANSWERED_WITHIN_MS = 30_000;
/** A keeper refuses a child that waits for its own ancestor, but needs a moment for that. */
const DEADLOCK_GRACE_MS = 10_000;
const CACHE_TTL_MS = 5000;
const MAX_READS = 100;
const NOBODY = { workflowId: '', firstRunId: '' };

type Clients = Pick<Temporal, 'executions' | 'messages'>;

type KeeperState =
  | { readonly kind: 'gone' }
  | Extract<SlotBlock, { kind: 'failing' }>
  /** `since` is undefined once its first run is past retention. */
  | { readonly kind: 'open'; readonly since?: number };

/** Whether it has waited for long with no answer. It may have had its slot, and ended, since its history was read. */
export async function isStillUnanswered(executions: Clients['executions'], execution: Execution): Promise<boolean> {
  const { id, run, awaitedSlot } = execution;
  if (!awaitedSlot || earliestServerNow() - awaitedSlot.askedAt < ANSWERED_WITHIN_MS) return false;
  const now = await executions.describe({ executionId: id });
  return now.runId === run.runId && now.historyLength === run.last.id;
}

export class Keepers {
  readonly #states = new LRUCache<string, KeeperState>({
    max: 1000,
    ttl: CACHE_TTL_MS,
    fetchMethod: (keeperId) => this.#stateOf(keeperId),
  });
  readonly #deadlocks = new LRUCache<string, BlockedHolder[]>({
    max: 1000,
    ttl: CACHE_TTL_MS,
    fetchMethod: async (keeperId) => (await this.#blockedHolders(keeperId, [], { reads: MAX_READS })) ?? [],
  });

  constructor(private readonly clients: Clients) {}

  async blockOf(execution: Execution): Promise<SlotBlock | undefined> {
    const { keeperId, askedAt = 0 } = execution.awaitedSlot ?? {};
    if (keeperId === undefined || execution.task) return undefined;
    const state = await this.#states.forceFetch(keeperId);
    if (state.kind === 'failing') return state;
    // A request starts the keeper, so a keeper that started after the run stored its request has never seen that
    // request.
    if (state.kind === 'gone' || (state.since ?? 0) > execution.run.lastTaskAt)
      return (await isStillUnanswered(this.clients.executions, execution)) ? { kind: 'lost' } : undefined;
    const holders = earliestServerNow() - askedAt < DEADLOCK_GRACE_MS ? [] : await this.#deadlocks.forceFetch(keeperId);
    return holders.length > 0 ? { kind: 'deadlock', holders } : undefined;
  }

  async #stateOf(keeperId: string): Promise<KeeperState> {
    const { executions } = this.clients;
    const keeper = await executions.describeKeeper(keeperId);
    if (!keeper || keeper.closedAs) return { kind: 'gone' };
    const attempt = keeper.pending.task?.attempt ?? 1;
    const fault = attempt > 1 ? (await executions.keeperRuns(keeperId)).at(-1)?.taskFault : undefined;
    const timesOut = fault?.fault.kind === 'timeout';
    // A worker that dies causes one timeout, so only repeated timeouts count.
    if (fault && (!timesOut || attempt > 2))
      return { kind: 'failing', timesOut, failure: fault.failure, since: fault.time };
    const { runId, firstRunId = runId } = keeper;
    const first = firstRunId === runId ? keeper : await executions.describeKeeper(keeperId, firstRunId);
    return { kind: 'open', since: first?.startedAt };
  }

  /**
   * The holders of a key and of the keys that those wait for, if each of them waits for a key that cannot come free.
   *
   * @param path The keepers whose holders led here. To reach one of them again is to have found the cycle.
   */
  async #blockedHolders(
    keeperId: string,
    path: string[],
    budget: { reads: number },
  ): Promise<BlockedHolder[] | undefined> {
    if (path.includes(keeperId)) return [];
    const standing = await this.clients.messages.askKeeper(keeperId, NOBODY);
    if (typeof standing === 'string' || standing.holding === 0 || standing.holding > standing.holders.length)
      return undefined;
    const blocked: BlockedHolder[] = [];
    for (const holderId of standing.holders) {
      const found = await this.#blockedBelow(holderId, holderId, [...path, keeperId], budget);
      if (!found) return undefined;
      blocked.push(...found);
    }
    return blocked;
  }

  /** Looks for an execution that a holder waits for, and that waits for a key which cannot come free. */
  async #blockedBelow(
    holderId: string,
    executionId: string,
    path: string[],
    budget: { reads: number },
  ): Promise<BlockedHolder[] | undefined> {
    if (budget.reads-- <= 0) return undefined;
    const { executions } = this.clients;
    const described = await executions.describe({ executionId }).catch(unlessNotFound);
    if (!described || described.closedAs || described.pending.task) return undefined;
    if (executionId === holderId && described.pending.childCount === 0) return undefined;
    const { awaitedSlot, run } = await executions.loadDescribed(described);
    if (awaitedSlot?.keeperId !== undefined) {
      if (earliestServerNow() - awaitedSlot.askedAt < DEADLOCK_GRACE_MS) return undefined;
      const behind = await this.#blockedHolders(awaitedSlot.keeperId, path, budget);
      return behind && [{ holderId, waiterId: executionId, key: awaitedSlot.key ?? '' }, ...behind];
    }
    for (const { childId, childOptions, end } of run.operations) {
      if (childId === undefined || end || childOptions?.parentClosePolicy === 'ABANDON') continue;
      const found = await this.#blockedBelow(holderId, childId, path, budget);
      if (found) return found;
    }
    return undefined;
  }
}
