import { setMaxListeners } from 'node:events';
import { setTimeout as delay } from 'node:timers/promises';
import pRetry from 'p-retry';
import type { Logger } from 'pino';
import { messageOf } from '../core/json.js';
import { finishesBefore } from '../mcp-adapter/async.js';
import { RetryLaterError, type Alert, type Receiver } from './alert.js';

const BACKOFF = { minTimeout: 500, maxTimeout: 30_000, randomize: true };

/**
 * Holds a receiver's alerts until it accepts them. Each cause has its own queue, so a refused alert blocks no other
 * cause.
 */
export class Outbox {
  /** The delivery of each cause's last alert, while that has not ended. */
  readonly #deliveries = new Map<string, Promise<void>>();
  readonly #closed = new AbortController();
  #waiting = 0;

  constructor(
    readonly receiver: Receiver,
    private readonly log: Pick<Logger, 'warn'>,
  ) {
    setMaxListeners(0, this.#closed.signal);
  }

  /** How many alerts the receiver has not accepted yet. */
  get waiting(): number {
    return this.#waiting;
  }

  add(alert: Alert): void {
    this.#waiting++;
    const delivery = (this.#deliveries.get(alert.cause) ?? Promise.resolve())
      .then(() => this.#deliver(alert))
      // Only closing ends the retries.
      .catch(() => undefined)
      .finally(() => {
        this.#waiting--;
        if (this.#deliveries.get(alert.cause) === delivery) this.#deliveries.delete(alert.cause);
      });
    this.#deliveries.set(alert.cause, delivery);
  }

  /** Sends a firing alert again, if the receiver needs that. Repeats do not pile up while it is down. */
  repeat(alert: Alert): void {
    if (this.receiver.needsRepeats && !this.#deliveries.has(alert.cause)) this.add(alert);
  }

  /** Keeps delivering for up to `graceMs`, and then gives up. */
  async close(graceMs: number): Promise<void> {
    if (!(await finishesBefore(Promise.all(this.#deliveries.values()), AbortSignal.timeout(graceMs))))
      this.log.warn({ receiver: this.receiver.name }, `Stopping with ${this.#waiting} alert(s) not delivered.`);
    this.#closed.abort();
  }

  #deliver(alert: Alert): Promise<void> {
    const { receiver, log } = this;
    const { signal } = this.#closed;
    const attempt = (): Promise<void> =>
      receiver.send(alert, signal).catch(async (error: unknown) => {
        signal.throwIfAborted();
        log.warn({ receiver: receiver.name, cause: alert.cause }, `An alert will be sent again: ${messageOf(error)}`);
        if (error instanceof RetryLaterError) await delay(error.waitMs, undefined, { signal });
        // p-retry would give up on a TypeError.
        throw new Error('The alert was not delivered.', { cause: error });
      });
    return pRetry(attempt, { ...BACKOFF, retries: Infinity, signal });
  }
}
