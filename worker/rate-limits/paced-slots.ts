import { EventEmitter, once } from 'node:events';
import type { ActivitySlotInfo, CustomSlotSupplier, SlotPermit, SlotReleaseContext } from '@temporalio/worker';
import { LIMITS } from '../../core/limits.js';
import { serverNow } from '../../project/temporal/server-clock.js';

const ENDING_MS = 2000;
/** The longest that `setTimeout` can wait. */
const MAX_MS = 2 ** 31 - 1;

/**
 * Spreads a worker's share of calls evenly over each period, and allows a burst of one second's worth. The SDK reserves
 * a slot before each poll, and an open poll may receive a call at any moment, so it counts as a call. A call that must
 * wait thus stays in Temporal, where its timeout has not started.
 */
export class PacedSlots implements CustomSlotSupplier<ActivitySlotInfo> {
  readonly type = 'custom';
  // Each of the SDK's pollers adds a listener.
  readonly #events = new EventEmitter().setMaxListeners(0);
  #burst = 0;
  /** How long a call counts towards the burst. */
  #countsMs: number;
  #polling = 0;
  #running = 0;
  #recent = 0;
  #busyUntil = 0;

  constructor(private readonly periodMs: number) {
    this.#countsMs = Math.min(MAX_MS, periodMs);
  }

  /** The calls that have just begun, or may at any moment. */
  get used(): number {
    return this.#polling + this.#recent;
  }

  /** When the calls that have begun no longer hold others back, by the server's clock. */
  get busyUntil(): number {
    return this.#busyUntil;
  }

  /** @param calls The calls allowed in each period. */
  setShare(calls: number): void {
    this.#burst = Math.min(calls, Math.max(1, Math.floor((calls * 1000) / this.periodMs)));
    if (calls > 0) this.#countsMs = Math.min(MAX_MS, Math.ceil((this.#burst * this.periodMs) / calls));
    this.#events.emit('change');
  }

  /** Waits until a call has begun that holds others back beyond `time`, or `signal` aborts. */
  async busyBeyond(time: number, signal: AbortSignal): Promise<void> {
    while (this.#busyUntil <= time && !signal.aborted) await this.#change(signal);
  }

  /**
   * Waits for the SDK to end its open polls, as it does when it shuts down. A worker that has failed may never do so.
   */
  async pollsEnded(): Promise<void> {
    const signal = AbortSignal.timeout(ENDING_MS);
    while (this.#polling > 0 && !signal.aborted) await this.#change(signal);
  }

  async reserveSlot(_: unknown, signal: AbortSignal): Promise<SlotPermit> {
    while (this.used >= this.#burst || this.#polling + this.#running >= LIMITS.concurrency) {
      await this.#change(signal);
      signal.throwIfAborted();
    }
    this.#polling++;
    return {};
  }

  /** Only eager activities call this, and a rate limit's queue has none. */
  tryReserveSlot(): null {
    return null;
  }

  markSlotUsed(): void {
    this.#polling--;
    this.#running++;
    this.#recent++;
    this.#busyUntil = Math.max(this.#busyUntil, serverNow() + this.#countsMs);
    const forget = (): void => {
      this.#recent--;
      this.#events.emit('change');
    };
    setTimeout(forget, this.#countsMs).unref();
    this.#events.emit('change');
  }

  releaseSlot({ slotInfo }: SlotReleaseContext<ActivitySlotInfo>): void {
    if (slotInfo) this.#running--;
    else this.#polling--;
    this.#events.emit('change');
  }

  /** Resolves when the share or its use changes, or `signal` aborts. */
  #change(signal: AbortSignal): Promise<unknown> {
    return once(this.#events, 'change', { signal }).catch(() => undefined);
  }
}
