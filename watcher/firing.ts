/** Decides when a cause fires and when it resolves. It has no clock, and does no I/O. */

/** Half the time after which Alertmanager drops an alert that is not repeated. */
const MAX_SILENCE_MS = 1_800_000;

/** A cause that the watcher's records hold. */
export interface Sighting {
  readonly cause: string;
  /** When Temporal last showed it. A record that has not been examined again does not prove that the cause persists. */
  readonly seenAt: number;
}

export interface Change<T extends Sighting> {
  readonly state: 'firing' | 'resolved';
  /** The latest sighting. */
  readonly sighting: T;
}

export interface Observation<T extends Sighting> {
  readonly now: number;
  readonly sightings: readonly T[];
  /** Everything has been examined since this time. Undefined if there is no such time. */
  readonly fullScanSince: number | undefined;
}

interface Tracked<T> {
  sighting: T;
  /** When it was first seen, moved forward for each period in which it was absent. */
  since: number;
  goneAt?: number;
  isFiring: boolean;
  /** When it fired, or was last repeated. */
  alertedAt?: number;
}

export class Firing<T extends Sighting> {
  readonly #causes = new Map<string, Tracked<T>>();

  /** @param forMs How long a cause must last before it fires, and be gone before it resolves. */
  constructor(private readonly forMs: number) {}

  /** The causes that have fired and not resolved. */
  get firing(): T[] {
    return [...this.#causes.values()].filter(({ isFiring }) => isFiring).map(({ sighting }) => sighting);
  }

  /** How many causes are present, but have not lasted long enough to fire. */
  get pendingCount(): number {
    return [...this.#causes.values()].filter(({ isFiring, goneAt }) => !isFiring && goneAt === undefined).length;
  }

  /**
   * The firing causes to send again. One that is gone is left out for as long as possible: another watcher may have
   * resolved it already, and a repeat would then page someone again.
   */
  takeRepeats(now: number): T[] {
    const due = [...this.#causes.values()].filter(
      ({ isFiring, goneAt, alertedAt = now }) =>
        isFiring && (goneAt === undefined || now - alertedAt >= MAX_SILENCE_MS),
    );
    for (const tracked of due) tracked.alertedAt = now;
    return due.map(({ sighting }) => sighting);
  }

  update({ now, sightings, fullScanSince = -Infinity }: Observation<T>): Change<T>[] {
    const present = new Set(sightings.map(({ cause }) => cause));
    const changes = sightings.flatMap((sighting) => this.#notePresent(sighting, now) ?? []);
    for (const [cause, tracked] of this.#causes) {
      if (present.has(cause)) continue;
      const goneAt = (tracked.goneAt ??= now);
      // The runs that were known to have it may be only some of those that do.
      const isOver = tracked.isFiring
        ? fullScanSince >= goneAt && now - goneAt >= this.forMs
        : now - goneAt >= goneAt - tracked.since;
      if (!isOver) continue;
      this.#causes.delete(cause);
      if (tracked.isFiring) changes.push({ state: 'resolved', sighting: tracked.sighting });
    }
    return changes;
  }

  #notePresent(sighting: T, now: number): Change<T> | undefined {
    const tracked = this.#causes.get(sighting.cause) ?? { sighting, since: sighting.seenAt, isFiring: false };
    this.#causes.set(sighting.cause, tracked);
    // Time absent does not count, and is also subtracted. So a flapping cause fires if it is present most of the time.
    if (tracked.goneAt !== undefined)
      tracked.since = Math.min(sighting.seenAt, tracked.since + 2 * (now - tracked.goneAt));
    tracked.goneAt = undefined;
    tracked.sighting = sighting;
    if (tracked.isFiring || sighting.seenAt - tracked.since < this.forMs) return undefined;
    tracked.isFiring = true;
    tracked.alertedAt = now;
    return { state: 'firing', sighting };
  }
}
