/** The time by Temporal's clock. A time that Temporal gave must be compared with this, since this machine's clock may be off. */
import { randomUUID } from 'node:crypto';
import type { Connection } from '@temporalio/client';
import { CLOCK_QUEUE } from '../../core/names.js';
import { PollerList, PollRefusedError } from './poller-list.js';

/** How long a reading is kept. Clocks drift, and get adjusted. */
const KEPT_MS = 60_000;
/** Temporal's own worker, which runs schedules and batches, polls this queue in every namespace. */
export const SYSTEM_QUEUE = 'temporal-sys-per-ns-tq';
/** An idle worker renews its long poll each minute. */
const POLL_RENEWED_MS = 70_000;
/** A worker that has stopped stays listed for five minutes. */
const POLL_LISTED_MS = 310_000;

// A process talks to one Temporal, so this state is global.
let state: 'untried' | 'unknown' | 'estimated' | 'exact' = 'untried';
/** How far the server's clock is ahead of this machine's: the likely value, and a lower bound. */
let offset = { likelyMs: 0, leastMs: 0 };

/** Uses this machine's clock until the server's has been read. */
export function serverNow(): number {
  return Date.now() + offset.likelyMs;
}

/** A time that the server's clock has surely reached, to judge that something has taken too long. */
export function earliestServerNow(): number {
  return Date.now() + offset.leastMs;
}

/** Whether the server's clock could be neither read nor estimated, so that this machine's is still used. */
export function isClockUnknown(): boolean {
  return state === 'unknown';
}

/** Keeps `serverNow()` right. Temporal has no call that tells its time, so this reads the time of a poll. */
export class ServerClock {
  readonly #list: PollerList;
  readonly #systemList: PollerList;
  #reading: Promise<void> | undefined;
  #dueAt = 0;

  constructor(connection: Connection, namespace: string) {
    this.#list = new PollerList(connection, namespace, CLOCK_QUEUE);
    this.#systemList = new PollerList(connection, namespace, SYSTEM_QUEUE, false);
  }

  /** Reads the clock if that has never worked. It does not throw. */
  async readOnce(): Promise<void> {
    if (state === 'untried' || state === 'unknown') await this.#start();
  }

  /** Reads the clock in the background, unless that was tried lately. */
  refresh(): void {
    if (performance.now() >= this.#dueAt) void this.#start();
  }

  #start(): Promise<void> {
    this.#dueAt = performance.now() + KEPT_MS;
    return (this.#reading ??= this.#read()
      // A server that is slow has kept the first call waiting long enough.
      .catch((error: unknown) => (error instanceof PollRefusedError ? this.#estimate() : undefined))
      .catch(() => undefined)
      .finally(() => {
        this.#reading = undefined;
        if (state === 'untried') state = 'unknown';
      }));
  }

  async #read(): Promise<void> {
    const before = Date.now();
    const { at } = await this.#list.enter(randomUUID());
    // The poll came at some moment during that call, most likely early. A slow answer must not move a clock that is right.
    const [least, most] = [at - Date.now(), at - before];
    const likelyMs = offset.likelyMs < least || offset.likelyMs > most ? most : offset.likelyMs;
    offset = { likelyMs, leastMs: likelyMs };
    state = 'exact';
  }

  /** For credentials that may only read: the server's time is within about a minute after its own worker's last poll. */
  async #estimate(): Promise<void> {
    const pollers = await this.#systemList.read();
    if (pollers.length === 0 || state === 'exact') return;
    const leastMs = Math.max(...pollers.map(({ lastSeenAt }) => lastSeenAt)) - Date.now();
    const fits = (offsetMs: number, withinMs: number): boolean => offsetMs >= leastMs && offsetMs <= leastMs + withinMs;
    // Keep an earlier estimate while that worker is down, or the estimate would fall further behind each minute.
    const isKept = state === 'estimated' && fits(offset.likelyMs, POLL_LISTED_MS);
    // Prefer this machine's clock whenever it is within the possible range.
    const likelyMs = fits(0, POLL_RENEWED_MS) ? 0 : isKept ? offset.likelyMs : leastMs;
    offset = { likelyMs, leastMs };
    state = 'estimated';
  }
}
