/** Turns many causes that fire together into one summary. It has no clock, and does no I/O. */
import type { Change, Sighting } from './firing.js';

/** More causes than this within the window are a storm. */
const MAX_CAUSES = 10;
const WINDOW_MS = 60_000;
/** A scan finds a storm's causes one by one, so the first ones wait this long for others that are about to fire. */
const GATHER_MS = 30_000;
/** Once a storm has had no more than this many causes for a window's time, each is worth its own alert. */
export const FEW = 5;

export interface StormUpdate<T extends Sighting> {
  /** The changes that get an alert of their own. */
  readonly changes: readonly Change<T>[];
  /** The summary's change of state. It fires again when another storm joins one that has not resolved. */
  readonly summary?: 'firing' | 'resolved';
}

export class Storm<T extends Sighting> {
  /** The causes that the summary stands for. */
  readonly #covered = new Map<string, T>();
  readonly #gathered = new Map<string, { readonly sighting: T; readonly at: number }>();
  /** When each cause of the last window fired. */
  #firedAt: number[] = [];
  #isRaging = false;
  #isSummaryFiring = false;
  #fewSince: number | undefined;

  get isSummaryFiring(): boolean {
    return this.#isSummaryFiring;
  }

  /** Whether a firing cause has had no alert of its own. */
  holds(cause: string): boolean {
    return this.#covered.has(cause) || this.#gathered.has(cause);
  }

  /** @param pendingCount How many more causes may fire soon. */
  update(now: number, given: readonly Change<T>[], pendingCount: number): StormUpdate<T> {
    this.#firedAt = this.#firedAt.filter((at) => now - at < WINDOW_MS);
    const changes = given.flatMap((change) => this.#take(change, now));
    const isNews = !this.#isRaging || !this.#isSummaryFiring;
    this.#isRaging = this.#firedAt.length > MAX_CAUSES;

    if (this.#isRaging && this.#gathered.size > 0) {
      for (const [cause, { sighting }] of this.#gathered) this.#covered.set(cause, sighting);
      this.#gathered.clear();
      this.#isSummaryFiring = true;
      this.#fewSince = undefined;
      return { changes, summary: isNews ? 'firing' : undefined };
    }

    const mayBecomeStorm = this.#firedAt.length + pendingCount > MAX_CAUSES;
    for (const [cause, { sighting, at }] of this.#gathered) {
      if (mayBecomeStorm && now - at < GATHER_MS) continue;
      this.#gathered.delete(cause);
      changes.push({ state: 'firing', sighting });
    }
    if (!this.#hasPassed(now)) return { changes };
    for (const sighting of this.#covered.values()) changes.push({ state: 'firing', sighting });
    this.#covered.clear();
    this.#isSummaryFiring = false;
    return { changes, summary: 'resolved' };
  }

  /** Returns what must be sent at once. */
  #take(change: Change<T>, now: number): Change<T>[] {
    const { state, sighting } = change;
    if (state === 'firing') {
      this.#firedAt.push(now);
      this.#gathered.set(sighting.cause, { sighting, at: now });
      return [];
    }
    if (this.#covered.delete(sighting.cause)) return [];
    return this.#gathered.delete(sighting.cause) ? [{ state: 'firing', sighting }, change] : [change];
  }

  #hasPassed(now: number): boolean {
    if (!this.#isSummaryFiring || this.#covered.size > FEW) return false;
    this.#fewSince ??= now;
    return this.#covered.size === 0 || now - this.#fewSince >= WINDOW_MS;
  }
}
