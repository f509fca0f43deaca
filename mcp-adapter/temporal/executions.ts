import { LRUCache } from 'lru-cache';
import { unlessNotFound } from '../../core/errors.js';
import { asInteger, asRecord } from '../../core/loose.js';
import type { Started } from '../trail/events.js';
import { closingFailure, Execution, previousRunId } from '../trail/execution.js';
import type { Failure } from '../trail/failure.js';
import { RunHistoryBuilder } from '../trail/run-history-builder.js';
import type { Operation, RunHistory } from '../trail/run-history.js';
import { pollForClose } from './close-poll.js';
import { CredentialSearch } from './credential-search.js';
import type { PayloadDecoder } from './decode.js';
import type { Gateway } from './gateway.js';
import type { Histories } from './histories.js';
import { ENUMS } from './parse/enums.js';
import { parseEvent } from './parse/event.js';
import { parsePending } from './parse/pending.js';
import { millis } from './parse/raw.js';
import { parseRunInfo } from './parse/run-info.js';
import { memoOf, type DescribedRun, type ExecutionRef, type RunInfo } from './run-info.js';
import { SharedReads } from './shared-reads.js';
import { assertNotInternal, theExecution } from './subjects.js';
import { mayBeReadFromTail, readTail } from './tail-reader.js';

/** How much of a chain one call reads. A YAML run's ordinals do not depend on it. */
const MAX = { runs: 200, events: 400_000, ms: 35_000 };
const MAX_RELOADS = 50;

export interface SizedRun extends DescribedRun {
  readonly historyBytes: number;
}

/** How far back in a chain to read. By default only the run itself is read. */
export interface Reach {
  /** Read back to the run that has the step with this ordinal. */
  readonly fromStep?: number;
  /** Lifts the limit on runs and events, for work that is wrong without the whole chain. */
  readonly isUnlimited?: boolean;
  /** A lower limit on the earlier runs. */
  readonly mostRuns?: number;
  /** The run's last steps are enough, if they hold all its open work. `unreadSteps` then says so. */
  readonly acceptsTail?: boolean;
}

/** A YAML run says how many steps came before it. Any other must be counted from its chain's start. */
function reachesBackTo(run: RunHistory, ordinal: number): boolean {
  return run.isInterpreted && ordinal > 1 && (run.memo?.before?.steps ?? Infinity) < ordinal;
}

/** Reads executions: one Describe, and then the events that the cache lacks. */
export class Executions {
  /** When each chain's first run started, which never changes. */
  readonly #chainStarts = new LRUCache<string, number>({ max: 5000 });
  /** How many retries came before each chain, which never changes either. */
  readonly #retryCounts = new LRUCache<string, number>({ max: 5000 });
  /** What Describe said of runs that a list shows closed, which never changes. By run id. */
  readonly #closedRuns = new LRUCache<string, DescribedRun>({ max: 5000 });
  /** On a slow server, a Describe for each of a run's waiters would queue until all had missed their deadlines. */
  readonly #describes = new SharedReads<unknown>();
  readonly credentialSearch: CredentialSearch;

  constructor(
    private readonly gateway: Gateway,
    private readonly decoder: PayloadDecoder,
    private readonly histories: Histories,
  ) {
    this.credentialSearch = new CredentialSearch(decoder, histories, (ref) => this.#describe(ref));
  }

  /** What Temporal knows of a run now. Unlike a list, it never lags. */
  async describe(ref: ExecutionRef): Promise<SizedRun> {
    assertNotInternal(ref.executionId);
    return this.#describe(ref);
  }

  async #describe({ executionId, runId }: ExecutionRef): Promise<SizedRun> {
    const subject = `${theExecution(executionId)}${runId === undefined ? '' : ` with the run ${runId}`}`;
    const request = { namespace: this.gateway.namespace, execution: { workflowId: executionId, runId } };
    const response = asRecord(
      await this.#describes.read(JSON.stringify([executionId, runId]), () =>
        this.gateway.call(subject, (service) => service.describeWorkflowExecution(request)),
      ),
    );
    const { parsed } = await this.decoder.decode((read) => ({
      ...parseRunInfo(asRecord(response.workflowExecutionInfo), read),
      historyBytes: asInteger(asRecord(response.workflowExecutionInfo).historySizeBytes),
      pending: parsePending(response, read),
      wasReset: millis(asRecord(response.workflowExtendedInfo).lastResetTime) !== undefined,
    }));
    return parsed;
  }

  async load(ref: ExecutionRef, reach?: Reach): Promise<Execution> {
    // A run can continue as new between Describe and the read of its history.
    for (let loads = 1; ; loads++) {
      const execution = await this.loadDescribed(await this.describe(ref), reach);
      const isSuperseded = ref.runId === undefined && execution.close?.nextRunId !== undefined;
      if (!isSuperseded || loads === MAX_RELOADS) return execution;
    }
  }

  /** The execution of a list's row. It is as late as the list: a closed run is described only once. */
  async loadListed({ executionId, runId, closedAs }: RunInfo, reach?: Reach): Promise<Execution> {
    if (closedAs === undefined) return this.load({ executionId }, reach);
    const described = this.#closedRuns.get(runId) ?? (await this.describe({ executionId }));
    const execution = await this.loadDescribed(described, reach);
    if (execution.close?.nextRunId !== undefined) return this.load({ executionId }, reach);
    if (described.closedAs !== undefined && described.runId === runId) this.#closedRuns.set(runId, described);
    return execution;
  }

  async loadDescribed(described: DescribedRun, reach: Reach = {}): Promise<Execution> {
    const { executionId, runId, historyLength, pending, rootId, hasFailedUndo } = described;
    const triesTail = reach.acceptsTail && !this.histories.hasBegun(executionId, runId) && mayBeReadFromTail(described);
    const tail = triesTail ? await readTail(this.gateway, this.decoder, described) : undefined;
    const run = tail ?? (await this.histories.read(executionId, runId, historyLength));
    const earlier = await this.#earlierRuns(executionId, run, reach);
    const hasUnreadRuns = previousRunId(earlier[0] ?? run) !== undefined && !run.start?.isCron;
    const startedAt = hasUnreadRuns || run.reset ? await this.startOf(described) : undefined;
    return new Execution({ executionId, run, earlier, pending, rootId, startedAt, hasFailedUndo });
  }

  /**
   * Waits for an execution's first run to complete, and reads only its first and last events. So the result has its
   * status, times and output, and **no steps**. Gives undefined if the run ends another way, or `signal` aborts first.
   */
  async outcomeOnCompletion(executionId: string, runId: string, signal: AbortSignal): Promise<Execution | undefined> {
    const execution = { workflowId: executionId, runId };
    const request = { namespace: this.gateway.namespace, execution, maximumPageSize: 1 };
    const [{ history }, last] = await Promise.all([
      this.gateway.call(theExecution(executionId), (service) => service.getWorkflowExecutionHistory(request), {
        signal,
      }),
      pollForClose(this.gateway, execution, signal),
    ]);
    if (!last?.workflowExecutionCompletedEventAttributes) return undefined;
    const ends = [asRecord(history?.events?.[0]), last];
    const { parsed: events } = await this.decoder.decode((read) => ends.map((raw) => parseEvent(raw, read)));
    const folder = new RunHistoryBuilder(runId);
    for (const event of events) folder.add(event);
    const run = folder.history;
    return run.close?.nextRunId === undefined ? new Execution({ executionId, run }) : undefined;
  }

  /** The child that an operation started, or undefined when it never began or is past retention. */
  async loadChild({ childId, childRunId, end }: Operation, reach?: Reach): Promise<Execution | undefined> {
    if (childId === undefined || childRunId === undefined) return undefined;
    // A closed child's id may since have been used again. An open one may have continued as new.
    return this.load({ executionId: childId, runId: end ? childRunId : undefined }, reach).catch(unlessNotFound);
  }

  /** The same execution, with more of its chain. */
  async extend(execution: Execution, reach: Reach): Promise<Execution> {
    const { id: executionId, run } = execution;
    if (run.unreadSteps !== undefined && reach.fromStep !== undefined)
      return this.load({ executionId, runId: run.runId ?? undefined }, reach);
    const earlier = await this.#earlierRuns(executionId, run, reach);
    return earlier.length < execution.runs.length ? execution : new Execution({ ...execution.source, earlier });
  }

  /** When an execution's first run started or, as Temporal's lists have it, when its latest was reset. */
  async startOf(info: DescribedRun): Promise<number> {
    const { executionId, runId, firstRunId = runId } = info;
    if (info.wasReset) return info.startedAt;
    const carried = memoOf(info)?.before?.startedAt;
    if (carried !== undefined || firstRunId === runId) return carried ?? info.startedAt;
    const key = `${firstRunId} ${executionId}`;
    const known =
      this.#chainStarts.get(key) ??
      (await this.describe({ executionId, runId: firstRunId }).catch(unlessNotFound))?.startedAt;
    if (known !== undefined) this.#chainStarts.set(key, known);
    return known ?? info.startedAt;
  }

  /** How many retries came before a YAML run. It reads no history, and stops short at runs that are past retention. */
  async retriesBefore(executionId: string, run: RunHistory): Promise<number> {
    const describe = (runId: string | undefined): Promise<DescribedRun | undefined> =>
      runId === undefined ? Promise.resolve(undefined) : this.describe({ executionId, runId }).catch(unlessNotFound);
    const count = async (firstRunId: string | undefined): Promise<number> => {
      const key = `${firstRunId ?? ''} ${executionId}`;
      const known = this.#retryCounts.get(key);
      if (known !== undefined) return known;
      const first = await describe(firstRunId);
      const resumedFrom = first && memoOf(first)?.resumedFrom;
      const retries = resumedFrom === undefined ? 0 : 1 + (await count((await describe(resumedFrom))?.firstRunId));
      this.#retryCounts.set(key, retries);
      return retries;
    };
    return count(run.start?.firstRunId);
  }

  /** A run's first event, with its input. It costs one call, however long the history is. */
  async startEventOf({ executionId, runId }: Required<ExecutionRef>): Promise<Started | undefined> {
    const execution = { workflowId: executionId, runId };
    const request = { namespace: this.gateway.namespace, execution, maximumPageSize: 1 };
    const { history } = await this.gateway.call(theExecution(executionId), (service) =>
      service.getWorkflowExecutionHistory(request),
    );
    const { parsed: event } = await this.decoder.decode((read) => parseEvent(asRecord(history?.events?.[0]), read));
    return event.kind === 'started' ? event : undefined;
  }

  /** Why a closed run failed, from its last event alone. */
  async closingFailure(run: Required<ExecutionRef>): Promise<Failure | undefined> {
    const close = await this.#closeOf(run);
    return close && closingFailure(close);
  }

  /** The run that Temporal began when this one closed: by continue-as-new, a retry policy or a cron schedule. */
  async nextRunId(run: Required<ExecutionRef>): Promise<string | undefined> {
    return (await this.#closeOf(run))?.nextRunId;
  }

  /** The keeper of a concurrency key, which `describe` refuses as nobody's run. */
  describeKeeper(keeperId: string, runId?: string): Promise<DescribedRun | undefined> {
    return this.#describe({ executionId: keeperId, runId }).catch(unlessNotFound);
  }

  /** The latest run of the keeper of a concurrency key, after the one before it. They hold the latest requests for a slot. */
  async keeperRuns(keeperId: string): Promise<RunHistory[]> {
    const described = await this.describeKeeper(keeperId);
    if (!described) return [];
    const run = await this.histories.read(keeperId, described.runId, described.historyLength);
    const runId = previousRunId(run);
    const before = runId === undefined ? undefined : await this.histories.read(keeperId, runId).catch(unlessNotFound);
    return before ? [before, run] : [run];
  }

  async #closeOf({ executionId, runId }: Required<ExecutionRef>): Promise<RunHistory['close']> {
    const request = {
      namespace: this.gateway.namespace,
      execution: { workflowId: executionId, runId },
      historyEventFilterType: ENUMS.HistoryEventFilterType.HISTORY_EVENT_FILTER_TYPE_CLOSE_EVENT,
    };
    const { history } = await this.gateway.call(theExecution(executionId), (service) =>
      service.getWorkflowExecutionHistory(request),
    );
    const { parsed: event } = await this.decoder.decode((read) => parseEvent(asRecord(history?.events?.at(-1)), read));
    return event.kind === 'closed' ? event : undefined;
  }

  async #earlierRuns(
    executionId: string,
    run: RunHistory,
    { fromStep, isUnlimited, mostRuns = MAX.runs }: Reach,
  ): Promise<RunHistory[]> {
    if (fromStep === undefined) return [];
    const earlier: RunHistory[] = [];
    const until = Date.now() + MAX.ms;
    let events = run.last.id;
    while (Date.now() < until) {
      const oldest = earlier[0] ?? run;
      const runId = previousRunId(oldest);
      const isOverLimit = !isUnlimited && (earlier.length >= mostRuns || events >= MAX.events);
      if (runId === undefined || reachesBackTo(oldest, fromStep) || isOverLimit) break;
      const previous = await this.histories.read(executionId, runId).catch(unlessNotFound);
      if (!previous) break;
      earlier.unshift(previous);
      events += previous.last.id;
    }
    return earlier;
  }
}
