/**
 * Finds an execution's credentials where its steps do not show them: in the runs that were not read, in the payload
 * store, and in its ancestors. It builds no trail, so it costs little once each of those has been read.
 */
import { LRUCache } from 'lru-cache';
import { unlessNotFound } from '../../core/errors.js';
import { asRecord } from '../../core/loose.js';
import { mapLimited } from '../../core/map-limited.js';
import { finishesBefore, withTimeLimit } from '../async.js';
import { previousRunId, type Execution } from '../trail/execution.js';
import {
  credentialsInPayloads,
  credentialsInRun,
  payloadsOf,
  readsCredentialField,
} from '../trail/find-credentials.js';
import type { RunHistory } from '../trail/run-history.js';
import type { PayloadValue } from '../trail/value.js';
import type { PayloadDecoder } from './decode.js';
import type { Histories } from './histories.js';
import type { DescribedRun, ExecutionRef } from './run-info.js';

/** A reply must not wait for ever on a long chain or a slow store. What was searched is kept, so the next call goes on. */
const SEARCH_MS = 25_000;
const STORE_MS = 8000;
/** Other programs' workflows may continue as new without end, and nothing tells whether they copy a credential. */
const MOST_EARLIER_RUNS_OF_CODE = 20;
const MOST_KEPT_CHARACTERS = 20_000_000;
const ENTRY_CHARACTERS = 200;

interface Search {
  readonly found: (readonly string[])[];
  readonly deadline: AbortSignal;
  readonly storeDeadline: AbortSignal;
}

interface SearchedRun {
  readonly credentials: readonly string[];
  readonly previousRunId: string | undefined;
}

const offloadedIn = (run: RunHistory): PayloadValue[] => payloadsOf(run).filter(({ isOffloaded }) => isOffloaded);

export class CredentialSearch {
  /** By run id. It is far smaller than the histories, so a chain that overflows their cache is still read only once. */
  readonly #closedRuns = new LRUCache<string, SearchedRun>({
    maxSize: MOST_KEPT_CHARACTERS,
    sizeCalculation: ({ credentials }) => credentials.reduce((sum, each) => sum + each.length, ENTRY_CHARACTERS),
  });
  readonly #inOffloaded = new WeakMap<PayloadValue, readonly string[]>();
  /** By the payload that holds a run's definitions. */
  readonly #readsCredentialField = new WeakMap<PayloadValue, boolean>();

  constructor(
    private readonly decoder: PayloadDecoder,
    private readonly histories: Histories,
    private readonly describe: (ref: ExecutionRef) => Promise<DescribedRun>,
  ) {}

  async find({ id, run, runs }: Execution, { inAncestors }: { readonly inAncestors: boolean }): Promise<string[]> {
    const found: Search['found'] = [];
    await withTimeLimit(SEARCH_MS, undefined, (deadline) =>
      withTimeLimit(STORE_MS, deadline, (storeDeadline) => {
        const search = { found, deadline, storeDeadline };
        const work = [this.#searchChain(id, run, runs, search)];
        if (inAncestors) work.push(this.#searchAncestors(run, search));
        return finishesBefore(Promise.all(work), deadline);
      }),
    );
    return found.flat();
  }

  /** A parent may hand a credential down under any name. */
  async #searchAncestors({ start }: RunHistory, search: Search): Promise<void> {
    if (start?.parentId === undefined || search.deadline.aborted) return;
    const parent = await this.describe({ executionId: start.parentId, runId: start.parentRunId }).catch(unlessNotFound);
    if (!parent) return;
    const { executionId, runId, historyLength } = parent;
    const run = await this.histories.read(executionId, runId, historyLength).catch(unlessNotFound);
    if (!run) return;
    search.found.push(credentialsInRun(run));
    await this.#searchChain(executionId, run, [run], search);
    await this.#searchAncestors(run, search);
  }

  /** Searches the offloaded values of `runs`, the last of which is `run`, and all of the runs before them. */
  async #searchChain(id: string, run: RunHistory, runs: readonly RunHistory[], search: Search): Promise<void> {
    let runId = previousRunId(runs[0] ?? run);
    const offloaded = runs.flatMap(offloadedIn);
    if ((runId === undefined && offloaded.length === 0) || !(await this.#mayCopyCredentials(run, search))) return;
    search.found.push((await this.#searchStore(offloaded, search)).credentials);
    const mostRuns = run.isInterpreted ? Infinity : MOST_EARLIER_RUNS_OF_CODE;
    for (let count = 0; runId !== undefined && count < mostRuns && !search.deadline.aborted; count++) {
      const searched = this.#closedRuns.get(runId) ?? (await this.#searchClosedRun(id, runId, search));
      search.found.push(searched?.credentials ?? []);
      runId = searched?.previousRunId;
    }
  }

  /** Code may copy anything. A YAML flow must name a credential's field to take the value out of it. */
  async #mayCopyCredentials({ isInterpreted, loadedFlow, start }: RunHistory, search: Search): Promise<boolean> {
    const holder = loadedFlow ?? start?.input[1];
    if (!isInterpreted || !holder) return true;
    if (!this.#readsCredentialField.has(holder)) {
      await this.#fetch(holder, search, (fetched) => {
        const { plan } = asRecord(fetched.read());
        this.#readsCredentialField.set(holder, readsCredentialField(JSON.stringify(plan ?? null)));
      });
    }
    return this.#readsCredentialField.get(holder) ?? true;
  }

  /** Undefined when it is past retention. */
  async #searchClosedRun(executionId: string, runId: string, search: Search): Promise<SearchedRun | undefined> {
    const run = await this.histories.read(executionId, runId).catch(unlessNotFound);
    if (!run) return undefined;
    const { credentials, isWhole } = await this.#searchStore(offloadedIn(run), search);
    const searched = {
      credentials: [...new Set([...credentialsInRun(run), ...credentials])],
      previousRunId: previousRunId(run),
    };
    if (isWhole && !this.histories.isIncomplete(executionId, runId)) this.#closedRuns.set(runId, searched);
    return searched;
  }

  async #searchStore(values: PayloadValue[], search: Search): Promise<{ credentials: string[]; isWhole: boolean }> {
    await mapLimited(
      values.filter((value) => !this.#inOffloaded.has(value)),
      (value) =>
        this.#fetch(value, search, (fetched) => this.#inOffloaded.set(value, credentialsInPayloads([fetched]))),
    );
    return {
      credentials: values.flatMap((value) => this.#inOffloaded.get(value) ?? []),
      isWhole: values.every((value) => this.#inOffloaded.has(value)),
    };
  }

  /** Calls `use` if the value comes, however late. A store that is down must not hold up the diagnosis that says so. */
  async #fetch(value: PayloadValue, { storeDeadline }: Search, use: (fetched: PayloadValue) => void): Promise<void> {
    if (storeDeadline.aborted) return;
    await finishesBefore(
      this.decoder.fetch(value).then(use, () => undefined),
      storeDeadline,
    );
  }
}
