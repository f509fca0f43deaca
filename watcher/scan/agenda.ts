/** Says which run to examine next. It has no clock, and does no I/O. */
import { Queue } from './queue.js';

/** The shortest time before a run is examined again, so a small namespace uses only part of the budget. */
const REST_MS = { trouble: 3000, young: 5000, open: 10_000, closed: 600_000 };

/** Why a run is queued. */
export type Reason =
  /** It has just failed or been retried, or another with its cause has recovered. */
  | 'changed'
  /** It has just started. Most faults show in a run's first steps. */
  | 'young'
  | 'open'
  /** Only a retry changes a closed run, and lists nearly always show that. */
  | 'closed';

/**
 * Each reason has a queue, and these take turns with the runs that have known faults, so none can starve another. In
 * effect a short queue is served first: its runs wait for one run of each other queue, and not for all the open runs.
 */
export class Agenda<Run> {
  readonly #queues: Record<Reason, Queue<Run>> = {
    changed: new Queue(),
    young: new Queue(),
    open: new Queue(),
    closed: new Queue(),
  };
  /** One run is enough to show that a cause persists, so the causes are queued, and the runs of each take turns. */
  readonly #causes = new Queue<string>();
  readonly #runsOfCause = new Map<string, Set<Run>>();
  readonly #causeOfRun = new Map<Run, string>();
  readonly #turns: ((now: number) => Run | undefined)[] = [
    (now) => this.#takeTrouble(now),
    ...Object.values(this.#queues).map((queue) => (now: number) => queue.take(now)),
  ];

  /** Queues a run to be examined as soon as possible. */
  add(run: Run, reason: Reason): void {
    this.#queues[reason].add(run, 0);
  }

  /** Undefined while nothing is due. */
  take(now: number): Run | undefined {
    for (const [index, turn] of this.#turns.entries()) {
      const run = turn(now);
      if (run === undefined) continue;
      this.#turns.push(...this.#turns.splice(0, index + 1));
      for (const queue of Object.values(this.#queues)) queue.delete(run);
      return run;
    }
    return undefined;
  }

  /** Puts a run that was examined at the back of its queues. */
  putBack(run: Run, reasons: readonly Exclude<Reason, 'changed'>[], cause: string | undefined, now: number): void {
    for (const reason of reasons) this.#queues[reason].add(run, now + REST_MS[reason]);
    if (cause === this.#causeOfRun.get(run)) return;
    this.#leaveCause(run);
    if (cause === undefined) return;
    this.#causeOfRun.set(run, cause);
    this.#runsOfCause.set(cause, (this.#runsOfCause.get(cause) ?? new Set<Run>()).add(run));
    this.#causes.add(cause, now + REST_MS.trouble);
  }

  remove(run: Run): void {
    for (const queue of Object.values(this.#queues)) queue.delete(run);
    this.#leaveCause(run);
  }

  #takeTrouble(now: number): Run | undefined {
    const cause = this.#causes.take(now);
    const runs = cause === undefined ? undefined : this.#runsOfCause.get(cause);
    const [run] = runs ?? [];
    if (cause === undefined || !runs || run === undefined) return undefined;
    this.#causes.add(cause, now + REST_MS.trouble);
    runs.delete(run);
    runs.add(run);
    return run;
  }

  #leaveCause(run: Run): void {
    const cause = this.#causeOfRun.get(run);
    if (cause === undefined) return;
    this.#causeOfRun.delete(run);
    const runs = this.#runsOfCause.get(cause);
    runs?.delete(run);
    const [next] = runs ?? [];
    if (next !== undefined) {
      this.add(next, 'changed');
      return;
    }
    this.#runsOfCause.delete(cause);
    this.#causes.delete(cause);
  }
}
