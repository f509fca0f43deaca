/** Removes the offloaded values that nothing in the namespace refers to. Whatever is in doubt stays. */
import { SteptrailError } from '../../../core/errors.js';
import { messageOf } from '../../../core/json.js';
import { mapLimited } from '../../../core/map-limited.js';
import { truncateLine } from '../../../core/text.js';
import { hashOfKey } from '../../../project/payloads/offload.js';
import { ORIGIN_BYTES, splitOrigin } from '../../../project/payloads/origin.js';
import type { BlobEntry, BlobStore } from '../../../project/payloads/store.js';
import { PruneRefusal, References, refuseAsUnreadable, type Clients } from './references.js';

export interface PruneOptions {
  /** A value is stored before Temporal hears of it, so a recent one may be about to be referred to. */
  readonly olderThanMs: number;
  /** Confirms that the values with no recorded origin belong to this namespace. */
  readonly includeUnmarked?: boolean;
  /** The ids of namespaces that no longer exist. Their values count as this one's. */
  readonly retiredNamespaces?: readonly string[];
  /** Accepts that archived runs lose their values. */
  readonly ignoreArchive?: boolean;
}

export interface StoredValue extends BlobEntry {
  readonly hash: string;
}

/** Each of the store's values is in one of these. */
export type PrunePlan = Readonly<Record<'unused' | 'referenced' | 'recent' | 'unmarked', readonly StoredValue[]>>;

export interface Pruned {
  readonly removed: readonly StoredValue[];
  /** Why the store stopped taking removals, if it did. */
  readonly error?: string;
}

export class Pruner {
  readonly store: BlobStore;
  readonly #references: References;
  /** Each value's namespace, by its hash. Undefined for an unmarked one. */
  readonly #origins = new Map<string, string | undefined>();
  /** Fixed at the start, so that nothing grows old enough during a long scan. */
  readonly #oldBefore: number;

  constructor(
    private readonly clients: Clients,
    private readonly options: PruneOptions,
  ) {
    const { store } = clients.payloads;
    if (!store)
      throw new SteptrailError(
        'INVALID_INPUT',
        "There is no payload store. Set STEPTRAIL_PAYLOAD_STORE to the workers' one.",
      );
    this.store = store;
    this.#references = new References(clients, store);
    this.#oldBefore = Date.now() - options.olderThanMs;
  }

  /** Changes nothing. Throws if anything cannot be read, or if others may need the store's values. */
  async plan(): Promise<PrunePlan> {
    const { id, hasArchive } = await this.clients.contents
      .describeNamespace()
      .catch(refuseAsUnreadable('The namespace'));
    if (hasArchive && !this.options.ignoreArchive)
      throw new PruneRefusal(
        'FORBIDDEN',
        'The namespace has an archive, and archived runs may refer to these values. To let those runs lose them, give --ignore-archive.',
      );
    // The store is listed first: a value that is stored during the scan is then no candidate.
    const entries = await this.store.list().catch(refuseAsUnreadable(`The store ${this.store.location}`));
    const values = entries.flatMap((entry) => {
      const hash = hashOfKey(entry.key);
      return hash === undefined ? [] : { ...entry, hash };
    });
    await this.#assertNotShared(values, id);

    const isRecent = ({ storedAt }: StoredValue): boolean => storedAt >= this.#oldBefore;
    const hashesOf = (some: readonly StoredValue[]): string[] => some.map(({ hash }) => hash);
    await this.#references.scan(new Set(hashesOf(values)), hashesOf(values.filter(isRecent)));

    const plan: Record<keyof PrunePlan, StoredValue[]> = { unused: [], referenced: [], recent: [], unmarked: [] };
    for (const value of values) {
      if (this.#references.found.has(value.hash)) plan.referenced.push(value);
      else if (isRecent(value)) plan.recent.push(value);
      else if (this.#origins.get(value.hash) === undefined && !this.options.includeUnmarked) plan.unmarked.push(value);
      else plan.unused.push(value);
    }
    // From the wrong namespace or server every value looks unused, and --include-unmarked would then remove them all.
    const isOurStore = plan.referenced.length > 0 || [...this.#origins.values()].includes(id);
    if (plan.unused.length > 0 && !isOurStore)
      throw new PruneRefusal(
        'FORBIDDEN',
        `Nothing shows that this namespace uses ${this.store.location}: it has stored none of the values, and refers to none. ` +
          'Check TEMPORAL_ADDRESS and TEMPORAL_NAMESPACE. If they are right, prune once it has stored a value.',
      );
    return plan;
  }

  async #assertNotShared(values: readonly StoredValue[], namespaceId: string): Promise<void> {
    const unread = values.filter(({ hash }) => !this.#origins.has(hash));
    await mapLimited(unread, async ({ key, hash }) => {
      const start = await this.store.getStart(key, ORIGIN_BYTES).catch(refuseAsUnreadable(`The stored value ${hash}`));
      this.#origins.set(hash, splitOrigin(start).namespaceId);
    });
    const shared = (namespace: string, more = ''): PruneRefusal =>
      new PruneRefusal(
        'FORBIDDEN',
        `${this.store.location} is shared: it has values of ${namespace}. ` +
          `Check TEMPORAL_ADDRESS and TEMPORAL_NAMESPACE, and give each namespace its own store.${more}`,
      );
    const others = [...new Set(this.#origins.values())].flatMap((id) => (id === namespaceId ? [] : (id ?? [])));
    for (const id of others) {
      const name = await this.clients.contents.nameOfNamespace(id);
      if (name !== undefined) throw shared(`the namespace "${truncateLine(name)}", which still exists`);
    }
    const unknown = others.filter((id) => !this.options.retiredNamespaces?.includes(id));
    if (unknown.length === 0) return;
    throw shared(
      `another namespace, with the id ${truncateLine(unknown.join(', '))}`,
      ' If that namespace no longer exists on any server, name its id in --retired-namespace.',
    );
  }

  /** Scans again, since runs have started meanwhile, and removes those of the agreed values that are still unused. */
  async remove(agreed: readonly StoredValue[]): Promise<Pruned> {
    await this.clients.contents.awaitCurrentList().catch(refuseAsUnreadable('The list of runs'));
    const agreedHashes = new Set(agreed.map(({ hash }) => hash));
    const unused = (await this.plan()).unused.filter(({ hash }) => agreedHashes.has(hash));
    const removed: StoredValue[] = [];
    let error: string | undefined;
    await mapLimited(unused, async (value) => {
      try {
        if (error === undefined && (await this.store.removeIfUnchanged(value))) removed.push(value);
      } catch (cause) {
        error ??= messageOf(cause);
      }
    });
    return { removed, error };
  }
}
