import type { Gauge } from 'prom-client';
import { SteptrailError } from '../core/errors.js';
import type { Caller } from '../mcp-adapter/caller.js';

/** Counts each caller's waiting calls, so that one caller cannot hold all of the server's connections. */
export class OpenWaits {
  readonly #countByCaller = new Map<string, number>();

  constructor(
    private readonly maxPerCaller: number,
    private readonly gauge: Gauge,
  ) {}

  /** Returns the function to call when the wait ends. */
  open({ name }: Caller): () => void {
    if ((this.#countByCaller.get(name) ?? 0) >= this.maxPerCaller) {
      throw new SteptrailError(
        'UNAVAILABLE',
        `${name} has ${this.maxPerCaller} waits open, which is the limit (STEPTRAIL_MAX_WAITS). Let one end, then try again.`,
      );
    }
    this.#add(name, 1);
    return () => {
      this.#add(name, -1);
    };
  }

  #add(name: string, change: number): void {
    const count = (this.#countByCaller.get(name) ?? 0) + change;
    if (count === 0) this.#countByCaller.delete(name);
    else this.#countByCaller.set(name, count);
    this.gauge.inc(change);
  }
}
