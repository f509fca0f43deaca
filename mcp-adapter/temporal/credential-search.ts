/**
 * Finds an execution's credentials where its steps do not show them: in the runs that were not read, in the payload
 * store, in its ancestors, and in the children that may have returned one. It builds no trail, so it costs little once
 * each of those has been read.
 */
import { LRUCache } from 'lru-cache';
import { unlessNotFound } from '../../core/errors.js';
import { asRecord } from '../../core/loose.js';
import { mapLimited } from '../../core/map-limited.js';
import { finishesBefore, withTimeLimit } from '../async.js';
import { previousRunId, type Execution } from '../trail/execution.js';
import {
  childrenThatMayReturnCredentials,
  credentialsInPayloads,
  credentialsInRun,
  payloadsOf,
  readsCredentialField,
  type EndedChild,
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
const MAX_EARLIER_RUNS_OF_CODE = 20;
const MAX_CHILDREN_OF_A_TYPE = 20;
const MAX_KEPT_CHARACTERS = 20_000_000;
const ENTRY_CHARACTERS = 200;

interface Search {
  readonly found: (readonly string[])[];
  readonly deadline: AbortSignal;
  readonly storeDeadline: AbortSignal;
}

interface SearchedRun {
  readonly credentials: readonly string[];
  readonly previousRunId: string | undefined;
  readonly children: readonly EndedChild[];
}

/** What a run's definitions say of where a credential can be copied. */
interface Copying {
  /** Code may copy anything. A YAML flow must name a credential's field to take the value out of it. */
  readonly mayCopy: boolean;
  /** The flows that `mayCopy` speaks for. */
  readonly yamlFlows: readonly string[];
}

const OF_CODE: Copying = { mayCopy: true, yamlFlows: [] };

function latestOfEachType(children: readonly EndedChild[]): EndedChild[] {
  const counts = new Map<string, number>();
  return children.toReversed().filter(({ name }) => {
    const count = counts.get(name) ?? 0;
    counts.set(name, count + 1);
    return count < MAX_CHILDREN_OF_A_TYPE;
  });
}

const offloadedIn = (run: RunHistory): PayloadValue[] => payloadsOf(run).filter(({ isOffloaded }) => isOffloaded);

export class CredentialSearch {
  /** By run id. It is far smaller than the histories, so a chain that overflows their cache is still read only once. */
  readonly #closedRuns = new LRUCache<string, SearchedRun>({
    maxSize: MAX_KEPT_CHARACTERS,
    sizeCalculation: ({ credentials, children }) =>
      credentials.reduce((sum, each) => sum + each.length, ENTRY_CHARACTERS * (1 + children.length)),
  });
  readonly #inOffloaded = new WeakMap<PayloadValue, readonly string[]>();
  /** By the payload that holds a run's definitions. */
  readonly #copying = new WeakMap<PayloadValue, Copying>();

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

  /** Searches the offloaded values of `runs`, the last of which is `run`, the runs before them, and the children of both. */
  async #searchChain(id: string, run: RunHistory, runs: readonly RunHistory[], search: Search): Promise<void> {
    const [first = run] = runs;
    // A cron's run shows the failure of the one before, though that is no part of its chain.
    const runId = first.start?.previousFailure ? first.start.previousRunId : previousRunId(first);
    const offloaded = runs.flatMap(offloadedIn);
    const children = runs.flatMap(childrenThatMayReturnCredentials);
    if (runId === undefined && offloaded.length + children.length === 0) return;
    const { mayCopy, yamlFlows } = await this.#copyingOf(run, search);
    if (!mayCopy)
      return this.#searchChildren(
        children.filter(({ name }) => !yamlFlows.includes(name)),
        search,
      );
    search.found.push((await this.#searchStore(offloaded, search)).credentials);
    const mostRuns = run.isInterpreted ? Infinity : MAX_EARLIER_RUNS_OF_CODE;
    const earlierChildren = await this.#searchClosedRuns(id, runId, mostRuns, search);
    await this.#searchChildren([...earlierChildren, ...children], search);
  }

  /** A child may return a credential under any name. */
  async #searchChildren(children: readonly EndedChild[], search: Search): Promise<void> {
    const below = await mapLimited(latestOfEachType(children), ({ executionId, runId }) =>
      this.#searchClosedRuns(executionId, runId, 1 + MAX_EARLIER_RUNS_OF_CODE, search),
    );
    if (below.some((each) => each.length > 0)) await this.#searchChildren(below.flat(), search);
  }

  /** Searches a run and those before it. Gives their children, the earliest first. */
  async #searchClosedRuns(
    id: string,
    lastRunId: string | undefined,
    most: number,
    search: Search,
  ): Promise<EndedChild[]> {
    const children: (readonly EndedChild[])[] = [];
    for (let runId = lastRunId; runId !== undefined && children.length < most && !search.deadline.aborted;) {
      const searched = this.#closedRuns.get(runId) ?? (await this.#searchClosedRun(id, runId, search));
      search.found.push(searched?.credentials ?? []);
      children.unshift(searched?.children ?? []);
      runId = searched?.previousRunId;
    }
    return children.flat();
  }

  async #copyingOf({ isInterpreted, loadedFlow, start }: RunHistory, search: Search): Promise<Copying> {
    const holder = loadedFlow ?? start?.input[1];
    if (!isInterpreted || !holder) return OF_CODE;
    if (!this.#copying.has(holder)) {
      await this.#fetch(holder, search, (fetched) => {
        const { plan } = asRecord(fetched.read());
        const mayCopy = readsCredentialField(JSON.stringify(plan ?? null));
        this.#copying.set(holder, { mayCopy, yamlFlows: Object.keys(asRecord(asRecord(plan).flows)) });
      });
    }
    return this.#copying.get(holder) ?? OF_CODE;
  }

  /** Undefined when it is past retention. */
  async #searchClosedRun(executionId: string, runId: string, search: Search): Promise<SearchedRun | undefined> {
    const run = await this.histories.read(executionId, runId).catch(unlessNotFound);
    if (!run) return undefined;
    const { credentials, isWhole } = await this.#searchStore(offloadedIn(run), search);
    const searched = {
      credentials: [...new Set([...credentialsInRun(run), ...credentials])],
      previousRunId: previousRunId(run),
      children: childrenThatMayReturnCredentials(run),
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
