import { setTimeout as delay } from 'node:timers/promises';
import pThrottle from 'p-throttle';
import { SteptrailError } from '../../core/errors.js';
import type { Env } from '../../project/project.js';
import type { Endpoint } from '../../project/temporal/target.js';
import { isBusy } from './errors.js';

/** A namespace allows 10 list or count calls a second by default, which the Web UI and other clients share. */
const CALLS_PER_SECOND = { usual: 8, embedded: 80 };
const PATIENCE_MS = 25_000;
const RETRY_MS = { least: 200, spread: 600 };

function rateOf(env: Env, { isEmbedded }: Endpoint): number {
  const rate = Number(env.STEPTRAIL_LIST_CALLS_PER_SECOND ?? CALLS_PER_SECOND[isEmbedded ? 'embedded' : 'usual']);
  if (rate > 0 && Number.isFinite(rate)) return rate;
  throw new SteptrailError('INVALID_INPUT', 'STEPTRAIL_LIST_CALLS_PER_SECOND must be a number above 0.');
}

/** Spaces out this process's list and count calls, and repeats those that the server finds too many all the same. */
export class ListPace {
  readonly #turn: () => Promise<void>;

  constructor(env: Env, endpoint: Endpoint) {
    const rate = rateOf(env, endpoint);
    // A second's calls may go at once, so that a tool which makes only a few never waits.
    const limit = Math.ceil(rate);
    const throttle = pThrottle({ limit, interval: (limit * 1000) / rate, strict: true });
    this.#turn = throttle(() => Promise.resolve());
  }

  async run<T>(call: () => Promise<T>): Promise<T> {
    const until = Date.now() + PATIENCE_MS;
    for (;;) {
      await this.#turn();
      try {
        return await call();
      } catch (error) {
        if (!isBusy(error) || Date.now() > until) throw error;
        await delay(RETRY_MS.least + Math.random() * RETRY_MS.spread);
      }
    }
  }
}
