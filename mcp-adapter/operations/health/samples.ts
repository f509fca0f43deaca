/**
 * Chooses the histories to read among runs in which Describe shows nothing wrong. A loop of failing calls shows only in a
 * history, and reading them all would more than double the cost of a scan. A failed call takes as many events and state
 * transitions as one that succeeds, so the only sign of it in Describe is the history's size.
 */
import { LRUCache } from 'lru-cache';
import type { SizedRun } from '../../temporal/executions.js';
import type { RunInfo } from '../../temporal/run-info.js';
import type { RunHistory } from '../../trail/run-history.js';

/** Sizes that differ by less than this factor count as the same. */
const SIZE_TOLERANCE = 1.03;
/** After the start and a workflow task, a backoff takes two events, and each of a loop's three calls takes five or more. */
const MIN_EVENTS = { backoff: 6, loop: 19 };
/** A watcher takes new samples this often. */
const SAMPLES_CACHE = { max: 10_000, ttl: 600_000, noUpdateTTL: true };
const TYPES_CACHE = { max: 10_000, ttl: 3_600_000 };

/** One workflow's code: two teams may use one name on different task queues. */
export const typeKeyOf = ({ name, taskQueue }: RunInfo): string => JSON.stringify([name, taskQueue]);

/** The same for values within about this factor of each other. */
const bucketOf = (value: number, factor: number): number => Math.round(Math.log(value) / Math.log(factor));

/** The same for runs that Describe shows alike. A loop grows, so sooner or later it has a length that its peers lack. */
function peerKeyOf(run: SizedRun): string {
  const { runId, firstRunId = runId, historyLength, historyBytes, marksRetries, pending } = run;
  const shape =
    historyLength < MIN_EVENTS.loop ? historyLength : [bucketOf(historyLength, 1.05), bucketOf(historyBytes, 1.25)];
  const activities = [...new Set([...pending.activities.values()].map((activity) => activity.name))].sort();
  const traits = [pending.childCount > 0, pending.deadline !== undefined, firstRunId === runId, marksRetries];
  return JSON.stringify([typeKeyOf(run), shape, activities, traits]);
}

/**
 * A local activity's backoff is a timer, which Describe does not show, and so is that of a step in a run that does not mark
 * its retries. One failure adds too little to a history to be told by its size.
 */
export function mayHideBackoff({ marksRetries }: RunInfo, { operations, isInterpreted }: RunHistory): boolean {
  return operations.some(({ type, note, label }) =>
    label ? !marksRetries : type === 'local_activity' && !note && !isInterpreted,
  );
}

export class Samples {
  /** In bytes an event: the smallest and the largest history that was read among each set of peers. */
  readonly #sizes = new LRUCache<string, { min: number; max: number }>(SAMPLES_CACHE);
  /** Each type and build of which a history was read. A deploy can break the runs of one build alone. */
  readonly #builds = new LRUCache<string, true>(SAMPLES_CACHE);
  /** The types that cannot be sampled, each with the length from which all its histories are read. */
  readonly #readFromLength = new LRUCache<string, number>(TYPES_CACHE);

  /** Whether to read this run's history: it is the first of its build, or larger or smaller than all its peers that were read. */
  take(run: SizedRun): boolean {
    if (this.mustRead(run)) return true;
    const [peers, build] = [peerKeyOf(run), typeKeyOf(run) + (run.buildId ?? '')];
    const size = run.historyBytes / run.historyLength;
    const { min, max } = this.#sizes.get(peers) ?? { min: Infinity, max: -Infinity };
    if (size >= min / SIZE_TOLERANCE && size <= max * SIZE_TOLERANCE && this.#builds.has(build)) return false;
    this.#builds.set(build, true);
    this.#sizes.set(peers, { min: Math.min(min, size), max: Math.max(max, size) });
    return true;
  }

  mustRead(run: RunInfo): boolean {
    return run.historyLength >= (this.#readFromLength.get(typeKeyOf(run)) ?? Infinity);
  }

  /** From now on, reads every history of this run's type that is long enough to hold such trouble. */
  stopSampling(run: RunInfo, trouble: 'backoff' | 'any'): void {
    const type = typeKeyOf(run);
    const length = trouble === 'backoff' ? MIN_EVENTS.backoff : 0;
    if (length <= (this.#readFromLength.get(type) ?? Infinity)) this.#readFromLength.set(type, length);
  }
}
