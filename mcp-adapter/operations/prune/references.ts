/** Collects the offloaded values that are still referred to: by runs, by schedules, and by other values that stay. */
import { SteptrailError, type ErrorCode } from '../../../core/errors.js';
import { messageOf } from '../../../core/json.js';
import { mapLimited } from '../../../core/map-limited.js';
import { fetchOffloaded } from '../../../project/payloads/offload.js';
import type { BlobStore } from '../../../project/payloads/store.js';
import type { Temporal } from '../../temporal/connect.js';
import { theExecution, theSchedule } from '../../temporal/subjects.js';

export type Clients = Pick<Temporal, 'contents' | 'payloads' | 'schedules'>;

/** Says that nothing was removed, and why. */
export class PruneRefusal extends SteptrailError {
  constructor(code: ErrorCode, reason: string, options?: ErrorOptions) {
    super(code, `Nothing was removed. ${reason}`, options);
  }
}

/** For `.catch`. */
export function refuseAsUnreadable(subject: string): (cause: unknown) => never {
  return (cause) => {
    if (cause instanceof PruneRefusal) throw cause;
    const reason = messageOf(cause).replace(/\.?$/, '.');
    throw new PruneRefusal('UNAVAILABLE', `${subject} cannot be read: ${reason}`, { cause });
  };
}

export class References {
  readonly found = new Set<string>();
  /** A closed run's history never changes, so a later scan passes over it. */
  readonly #closedRunIds = new Set<string>();
  readonly #searchedValues = new Set<string>();
  /** The store's values at the last scan. A history may hold any number of other hashes. */
  #stored: ReadonlySet<string> = new Set();

  constructor(
    private readonly clients: Clients,
    private readonly store: BlobStore,
  ) {}

  readonly #visit = async (message: object): Promise<void> => {
    for (const hash of await this.clients.contents.hashesIn(message)) if (this.#stored.has(hash)) this.found.add(hash);
  };

  /**
   * Adds to `found` what the namespace refers to now.
   *
   * @param kept Values that stay in any case, and so keep those that they refer to.
   */
  async scan(stored: ReadonlySet<string>, kept: readonly string[]): Promise<void> {
    this.#stored = stored;
    // Schedules come first: one that is replaced meanwhile may have started a run with its old input.
    await this.#scanSchedules();
    await this.#scanRuns().catch(refuseAsUnreadable('The list of runs'));
    await this.#scanValues(kept);
  }

  async #scanSchedules(): Promise<void> {
    const { contents, schedules } = this.clients;
    const ids = await schedules.listIds(undefined).catch(refuseAsUnreadable('The list of schedules'));
    await mapLimited(ids, (id) => contents.readSchedule(id, this.#visit).catch(refuseAsUnreadable(theSchedule(id))));
  }

  async #scanRuns(): Promise<void> {
    const { contents } = this.clients;
    for await (const page of contents.listRuns()) {
      const unread = page.filter(({ runId }) => !this.#closedRunIds.has(runId));
      await mapLimited(unread, async (run) => {
        const failed = refuseAsUnreadable(theExecution(run.executionId));
        const state = await contents.readRun(run, this.#visit).catch(failed);
        if (state === 'closed') this.#closedRunIds.add(run.runId);
        // A reset or a restart copies references into a new run, which may not be listed yet.
        if (state === 'gone') await contents.readRun({ executionId: run.executionId }, this.#visit).catch(failed);
      });
    }
  }

  /** One at a time, since a value may have 64 MB. Iterating over `found` takes in what is added meanwhile. */
  async #scanValues(kept: readonly string[]): Promise<void> {
    for (const hashes of [kept, this.found]) {
      for (const hash of hashes) {
        if (this.#searchedValues.has(hash)) continue;
        await fetchOffloaded(this.store, hash)
          .then(this.#visit)
          .catch(refuseAsUnreadable(`The stored value ${hash}`));
        this.#searchedValues.add(hash);
      }
    }
  }
}
