import { CancellationScope, condition, isCancellation, patched, sleep, workflowInfo } from '@temporalio/workflow';
import { timerSummary } from '../../core/label.js';
import { PATCHES } from '../../core/patches.js';
import type { Journal } from '../recorder/journal.js';
import type { OpenNodeState } from '../run-state.js';

/** What the gate reads of the node that is about to make a call. */
interface CallingNode {
  readonly env: { readonly mode: { readonly kind: 'main' | 'nested' | 'restoring' } };
  readonly open: OpenNodeState;
}

/** Thrown up through every open node when the run is to continue as new. Each leaves its state as it is. */
export class UnwindToContinueAsNew extends Error {}

const MAX_HISTORY_BYTES = 16_000_000;
/** History shows a command only once it is sent, so this limits the commands that are still queued. */
const MAX_QUEUED_BYTES = 6_000_000;
/** How long new steps are held back the first time. */
const FIRST_WAIT_MS = 10_000;
/** How many of the latest calls tell how long a running one is likely to take. */
const CALLS_REMEMBERED = 20;
/** A long child that has just ended says little about the one that still runs. */
const MAX_EXPECTED_MS = 600_000;
const MIN_POSTPONED_EVENTS = 500;
/** Past this, a run waits for its running steps however long they take, or it would reach Temporal's limits. */
const OVERDUE = { events: 24_000, bytes: 24_000_000 };

function historyReaches({ events, bytes }: { events: number; bytes: number }): boolean {
  const { historyLength, historySize } = workflowInfo();
  return historyLength >= events || historySize >= bytes;
}

/**
 * Decides when a run continues as new. An activity or a child cannot cross to another run, so once
 * history is long, new steps are held back until the running ones have ended. One of those may take
 * days, or wait for a step that is held back, so the gate opens again after a while and tries later.
 */
export class ContinueAsNewGate {
  /** Whether this run has made progress. One that has not would continue as new for ever. */
  hasProgressed = false;
  /** Whether it has called an action or a child. */
  #hasCalled = false;
  #limit: { events: number; bytes: number };
  #running = 0;
  /** Set once a branch has unwound, after which continuing as new cannot be put off. */
  #isUnwinding = false;
  /** While `draining`, items that have begun go on and no others begin. It is `drained` once they have all ended. */
  #items: 'flowing' | 'draining' | 'drained' = 'flowing';
  #hasWaitTimer = false;
  #nextWaitMs = FIRST_WAIT_MS;
  #recentCallsMs: number[] = [];

  constructor(
    maxEvents: number,
    private readonly journal: Journal,
  ) {
    this.#limit = { events: maxEvents, bytes: MAX_HISTORY_BYTES };
  }

  get isUnwinding(): boolean {
    return this.#isUnwinding;
  }

  get isDraining(): boolean {
    return this.#items === 'draining';
  }

  /** Called before each step. Throws UnwindToContinueAsNew when the step is left to the next run. */
  async pass(): Promise<void> {
    if (this.#isDue() && !this.#canUnwind()) {
      this.#limitTheWait();
      await condition(() => !this.#isDue() || this.#canUnwind());
    }
    if (this.#isDue()) throw this.#unwind();
  }

  /**
   * Called before an item begins while the run `isDraining`. Throws UnwindToContinueAsNew once the others have ended.
   */
  async passItem(): Promise<void> {
    this.#limitTheWait();
    await condition(() => !this.isDraining || this.#canUnwind());
    if (this.isDraining && !this.#isDue()) this.#items = 'drained';
    if (this.#items !== 'flowing') throw this.#unwind();
  }

  /**
   * Runs work that continue-as-new must wait for, except while it is in `pause`.
   *
   * @param isCall Set for work that cannot be moved for most of its time, unlike a sleep or an approval.
   */
  async hold<T>(work: () => Promise<T>, isCall = false): Promise<T> {
    const began = Date.now();
    this.#running++;
    try {
      return await work();
    } finally {
      this.#running--;
      if (isCall) this.#recentCallsMs = [Date.now() - began, ...this.#recentCallsMs].slice(0, CALLS_REMEMBERED);
    }
  }

  /**
   * Two things can fill a history after steps have got through `pass`: the attempts of steps that go on failing, and
   * the large inputs of many steps that passed at one moment. So a call may have to `waitToCall`. If not, it must
   * follow with no `await` in between.
   */
  mustWaitToCall({ env, open }: CallingNode): boolean {
    const isLateRetry = (open.current?.attempt ?? 1) > 1 && this.#isFull();
    const mustWait = env.mode.kind === 'main' && (isLateRetry || this.#isBacklogged()) && patched(PATCHES.heldCalls);
    if (mustWait || this.journal.isTaskBudgetSpent) return true;
    this.#hasCalled = true;
    return false;
  }

  /** Called inside `hold`. Throws UnwindToContinueAsNew when the call is left to the next run. */
  waitToCall(): Promise<void> {
    if (this.journal.isTaskBudgetSpent) return this.journal.nextTask();
    return this.pause(async () => {
      await condition(() => !this.#isBacklogged() || this.#isFull());
      if (!this.#isFull()) return;
      this.hasProgressed = true;
      if (!this.#canUnwind()) this.#limitTheWait();
      await condition(() => !this.#isFull());
    });
  }

  /** Inside `hold`, runs a wait that a new run can resume, and abandons it when it is time to continue as new. */
  readonly pause = async (wait: () => Promise<void>): Promise<void> => {
    const outer = CancellationScope.current();
    const scope = new CancellationScope();
    const cancel = (): void => {
      scope.cancel();
    };
    this.#running--;
    scope.run(() => condition(() => this.#isDue() && this.#canUnwind())).then(cancel, () => undefined);
    try {
      await scope.run(wait);
    } catch (error) {
      throw isCancellation(error) && !outer.consideredCancelled ? this.#unwind() : error;
    } finally {
      this.#running++;
      cancel();
    }
  };

  /**
   * Called when the state is too large to carry. The cause may be outputs inside unfinished items, so those items
   * finish first.
   */
  postponeForSize(): void {
    const mayShrink = this.#items !== 'drained' && patched(PATCHES.drainsItems);
    this.#postpone();
    if (mayShrink) this.#items = 'draining';
  }

  /** Lets history grow by a quarter before the next try at continuing as new. */
  #postpone(): void {
    const { historyLength, historySize } = workflowInfo();
    this.#isUnwinding = false;
    this.#items = 'flowing';
    this.#limit = {
      events: Math.max(this.#limit.events, historyLength * 1.25, historyLength + MIN_POSTPONED_EVENTS),
      bytes: Math.max(this.#limit.bytes, historySize * 1.25),
    };
  }

  /** A run makes at least one call, or it could continue as new for ever. */
  #isFull(): boolean {
    return (this.#hasCalled || this.hasProgressed) && historyReaches(this.#limit);
  }

  #isBacklogged(): boolean {
    return this.journal.queuedBytes > MAX_QUEUED_BYTES;
  }

  #isDue(): boolean {
    return this.#items === 'drained' || (this.hasProgressed && historyReaches(this.#limit));
  }

  #canUnwind(): boolean {
    return this.#isUnwinding || this.#running === 0;
  }

  #unwind(): UnwindToContinueAsNew {
    this.#isUnwinding = true;
    return new UnwindToContinueAsNew();
  }

  /** Stops waiting for the running steps, and lets new ones start until history reaches OVERDUE. */
  #giveUpWaiting(): void {
    this.#postpone();
    const { events, bytes } = this.#limit;
    if ((events > OVERDUE.events || bytes > OVERDUE.bytes) && patched(PATCHES.heldCalls))
      this.#limit = { events: Math.min(events, OVERDUE.events), bytes: Math.min(bytes, OVERDUE.bytes) };
  }

  /**
   * Each wait is twice the last, so that a run whose steps are all slow still gets to continue as new. It is also
   * twice as long as the latest calls took. Replay does not compare the lengths of timers.
   */
  #limitTheWait(): void {
    if (this.#hasWaitTimer || historyReaches(OVERDUE)) return;
    this.#hasWaitTimer = true;
    void CancellationScope.nonCancellable(async () => {
      const expectedMs = Math.min(2 * Math.max(0, ...this.#recentCallsMs), MAX_EXPECTED_MS);
      const waitMs = Math.max(this.#nextWaitMs, expectedMs);
      await sleep(waitMs, { summary: timerSummary('Let running steps end, to continue as new') });
      this.#hasWaitTimer = false;
      this.#nextWaitMs *= 2;
      if (!this.#isUnwinding) this.#giveUpWaiting();
    });
  }
}
