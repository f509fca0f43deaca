/** Who holds a key's slots and who waits for one, and the rules by which that changes. It does no I/O. */
import { jsonBytes } from '../../core/json.js';
import {
  beganLater,
  SLOT_LIMITS,
  SUPERSEDED_REASON,
  type Claim,
  type Claimant,
  type ClosedClaimant,
  type Dismissal,
  type KeeperMemory,
  type SlotRelease,
  type SlotStanding,
} from '../../core/slots.js';
import { supersederOf, type Rival } from './latest.js';

const HOLDERS_SHOWN = 10;
const IDS_IN_A_REASON = 3;

export interface Entry extends Claim {
  /** The run that said that it is about to close. */
  leavingRunId?: string;
  /** This holder has closed, and its slot is kept a little longer for actions that may still be running. */
  isStopping?: boolean;
  /** Why this holder was cancelled. It keeps its slot until it has closed. */
  replacedBecause?: string;
}

/** Plain data, so that it can cross continue-as-new. */
export interface SlotQueueState extends KeeperMemory {
  readonly format: 1;
  readonly holders: readonly Entry[];
  /** In the order in which they get a slot. */
  readonly waiters: readonly Entry[];
}

export interface Refusal {
  readonly claim: Claim;
  readonly refusal: string;
}

/** Temporal generates run ids, and never reuses one. */
const idOf = ({ firstRunId }: Claimant): string => firstRunId;

const byArrival = (a: Claim, b: Claim): number => a.arrivedAt - b.arrivedAt;

/** A holder was cancelled to make room for a `replace`, so no earlier waiter may take that slot. */
function goesBefore(a: Claim, b: Claim): boolean {
  const [aReplaces, bReplaces] = [a.onFull === 'replace', b.onFull === 'replace'];
  return aReplaces === bReplaces ? byArrival(a, b) < 0 : aReplaces;
}

function named(claims: readonly Claimant[]): string {
  const ids = claims.slice(0, IDS_IN_A_REASON).map(({ workflowId }) => workflowId);
  return ids.join(', ') + (claims.length > ids.length ? ` and ${claims.length - ids.length} more` : '');
}

const dismissal = ({ workflowId, firstRunId }: Claimant, reason: string): Dismissal => ({
  workflowId,
  firstRunId,
  reason,
});

export class SlotQueue {
  #holders: Entry[];
  #waiters: Entry[];
  readonly #entries = new Map<string, { readonly entry: Entry; readonly bytes: number }>();
  #bytes = 0;
  #limit: KeeperMemory['limit'];
  #newest: KeeperMemory['newest'];

  constructor(state?: Partial<SlotQueueState>) {
    this.#limit = state?.limit;
    this.#newest = state?.newest;
    this.#holders = [...(state?.holders ?? [])];
    this.#waiters = [...(state?.waiters ?? [])];
    for (const entry of [...this.#holders, ...this.#waiters]) this.#index(entry);
  }

  get holders(): readonly Entry[] {
    return this.#holders;
  }

  get waiters(): readonly Entry[] {
    return this.#waiters;
  }

  get memory(): KeeperMemory {
    return { limit: this.#limit, newest: this.#newest };
  }

  get state(): SlotQueueState {
    return { format: 1, ...this.memory, holders: this.#holders, waiters: this.#waiters };
  }

  /** An execution may ask again, after a reset or a lost workflow task. It then keeps its slot or its place. */
  join(claim: Claim): 'holds' | 'waits' | Refusal {
    const { limit, definedAt } = claim;
    if (definedAt !== undefined && definedAt >= (this.#limit?.definedAt ?? 0))
      this.#limit = { value: limit, definedAt };
    const known = this.#entries.get(idOf(claim))?.entry;
    if (known) {
      Object.assign(known, { runId: claim.runId, leavingRunId: undefined, isStopping: undefined });
      return this.#holders.includes(known) ? 'holds' : 'waits';
    }
    if (this.#waiters.length >= SLOT_LIMITS.waiters || this.#bytes + jsonBytes(claim) > SLOT_LIMITS.lineBytes) {
      const refusal = `${this.#waiters.length} executions already wait for its concurrency key, and no more can. Retry it once fewer do.`;
      return { claim, refusal };
    }
    const entry: Entry = { ...claim };
    this.#waiters.splice(this.#waiters.findLastIndex((waiter) => !goesBefore(entry, waiter)) + 1, 0, entry);
    this.#index(entry);
    return 'waits';
  }

  /** Records that an execution is about to close. Returns its entry, if it has one. */
  noteLeaving(leaving: SlotRelease): Entry | undefined {
    const entry = this.#entries.get(idOf(leaving))?.entry;
    if (entry) entry.leavingRunId = leaving.leavingRunId;
    return entry;
  }

  /** Records which of the `checked` have closed. Those leave the queue, except a holder that is still stopping. */
  noteClosed(checked: readonly Entry[], closed: readonly ClosedClaimant[]): void {
    const holders = new Set(this.#holders.map(idOf));
    const keepsSlot = (each: ClosedClaimant): boolean => each.isStopping === true && holders.has(idOf(each));
    const stopping = new Set(closed.filter(keepsSlot).map(idOf));
    for (const entry of checked) entry.isStopping = stopping.has(idOf(entry)) ? true : undefined;
    this.remove(closed.filter((each) => !keepsSlot(each)));
  }

  remove(claimants: readonly Claimant[]): void {
    if (claimants.length === 0) return;
    for (const claimant of claimants) {
      this.#bytes -= this.#entries.get(idOf(claimant))?.bytes ?? 0;
      this.#entries.delete(idOf(claimant));
    }
    const remains = (entry: Entry): boolean => this.#entries.has(idOf(entry));
    this.#holders = this.#holders.filter(remains);
    this.#waiters = this.#waiters.filter(remains);
  }

  /** Gives free slots to those at the front, and returns them. */
  admit(): Entry[] {
    const admitted: Entry[] = [];
    const mayBegin = (waiter: Entry): boolean => !waiter.began || !supersederOf(waiter, this.#everHolders());
    for (let next = this.#waiters.find(mayBegin); next && this.#hasRoomFor(next); next = this.#waiters.find(mayBegin)) {
      this.#waiters.splice(this.#waiters.indexOf(next), 1);
      this.#holders.push(next);
      admitted.push(next);
    }
    return admitted;
  }

  /** Records that these have been told of their slots. One that had closed by then supersedes nobody. */
  noteBegun(holders: readonly Entry[]): void {
    for (const { workflowId, began, arrivedAt } of holders)
      if (began && !(this.#newest && beganLater(this.#newest.began, began)))
        this.#newest = { workflowId, began, arrivedAt };
  }

  /** The waiters with `onFull: latest` that began before another waiter, or before one that holds or has held a slot. */
  superseded(): Dismissal[] {
    const waiters = this.#waiters.filter(({ began }) => began);
    const rivals = [...this.#everHolders(), ...waiters];
    return waiters.flatMap((waiter) => {
      const newer = supersederOf(waiter, rivals);
      if (!newer) return [];
      const reason = `${SUPERSEDED_REASON} ${newer.workflowId}, which has the same concurrency key and belongs to a later start.`;
      return dismissal(waiter, reason);
    });
  }

  /** The child that must fail, when every holder waits for a descendant that waits for a slot. */
  deadlocked(): Refusal | undefined {
    const descendants = this.#waiters.filter((waiter) => this.#ancestorsOf(waiter).length > 0);
    const blocked = new Set(descendants.flatMap((waiter) => this.#ancestorsOf(waiter)));
    const newest = descendants.toSorted(byArrival).at(-1);
    if (!newest || blocked.size < this.#holders.length) return undefined;
    return {
      claim: newest,
      refusal: `Its own ancestor ${named(this.#ancestorsOf(newest))} holds a slot of its concurrency key, and no other can come free, so it would wait for ever. Give the child another key.`,
    };
  }

  /** The waiters with `onFull: skip`. Those that are next for the slot of a closed holder stay. */
  toSkip(): Dismissal[] {
    const open = this.#openHolders();
    const comingFree = this.#holders.length - open.length;
    const ahead = [...open, ...this.#waiters.slice(0, comingFree)];
    const reason = `Skipped, since ${named(ahead)} held the ${ahead.length === 1 ? 'slot' : 'slots'} of its concurrency key.`;
    return this.#waiters
      .slice(comingFree)
      .filter(({ onFull }) => onFull === 'skip')
      .map((waiter) => dismissal(waiter, reason));
  }

  /**
   * The executions to cancel so that the newest get the slots. That can include a waiter that asked to replace, if a
   * newer one has come or its request arrived sooner.
   */
  toReplace(): Dismissal[] {
    const replacers = this.#waiters.filter(({ onFull }) => onFull === 'replace');
    if (replacers.length === 0) return [];
    const staying = this.#openHolders().filter(({ replacedBecause }) => replacedBecause === undefined);
    const contenders = [...staying, ...replacers].sort(byArrival);
    const limit = this.#limit?.value ?? Math.min(...contenders.map((each) => each.limit));
    // To cancel an ancestor would cancel the newcomer with it.
    const ancestors = new Set(replacers.flatMap((replacer) => this.#ancestorsOf(replacer)));
    const reason = `Replaced by ${named(contenders.slice(-1))}, which has the same concurrency key.`;
    return contenders
      .filter((contender) => !ancestors.has(contender))
      .slice(0, Math.max(0, contenders.length - limit))
      .map((contender) => dismissal(contender, reason));
  }

  /** A waiter that was cancelled is gone at once. A holder has undos to run. */
  noteDismissed(dismissals: readonly Dismissal[]): void {
    const holders = new Map(this.#holders.map((holder) => [idOf(holder), holder]));
    for (const each of dismissals) {
      const holder = holders.get(idOf(each));
      if (holder) holder.replacedBecause = each.reason;
    }
    this.remove(dismissals.filter((each) => !holders.has(idOf(each))));
  }

  /** The holders that were cancelled, and have not closed. */
  beingReplaced(): Dismissal[] {
    return this.#holders.flatMap((holder) =>
      holder.replacedBecause === undefined ? [] : dismissal(holder, holder.replacedBecause),
    );
  }

  standingOf(claimant: Claimant): SlotStanding {
    const entry = this.#entries.get(idOf(claimant))?.entry;
    return {
      place: entry ? this.#waiters.indexOf(entry) + 1 : null,
      waiting: this.#waiters.length,
      holding: this.#holders.length,
      holders: this.#holders.slice(0, HOLDERS_SHOWN).map(({ workflowId }) => workflowId),
      limit: this.#limit?.value,
    };
  }

  #hasRoomFor(waiter: Entry): boolean {
    if (this.#limit) return this.#holders.length < this.#limit.value;
    // It is not known how old its definition is, so the smallest limit applies, as it did in earlier releases.
    return [waiter, ...this.#holders].every(({ limit }) => this.#holders.length < limit);
  }

  #everHolders(): Rival[] {
    return this.#newest ? [this.#newest, ...this.#holders] : this.#holders;
  }

  #openHolders(): Entry[] {
    return this.#holders.filter(({ isStopping }) => !isStopping);
  }

  /** The open holders that a claim descends from. */
  #ancestorsOf({ ancestors }: Claim): Entry[] {
    if (!ancestors) return [];
    return this.#holders.filter(({ workflowId, isStopping }) => !isStopping && ancestors.includes(workflowId));
  }

  #index(entry: Entry): void {
    const bytes = jsonBytes(entry);
    this.#entries.set(idOf(entry), { entry, bytes });
    this.#bytes += bytes;
  }
}
