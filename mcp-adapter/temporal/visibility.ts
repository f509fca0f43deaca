import { setTimeout as delay } from 'node:timers/promises';
import { asInteger, asRecord, asRecords, type Loose } from '../../core/loose.js';
import { finishesBefore, withTimeLimit } from '../async.js';
import type { PayloadDecoder } from './decode.js';
import type { Gateway } from './gateway.js';
import type { ListPace } from './pace.js';
import type { ValueReader } from './parse/raw.js';
import { parseRunInfo, parseRunWithMemo, parseStatusCounts } from './parse/run-info.js';
import { allOf, differs, oneOf } from './query.js';
import type { RunInfo, RunWithMemo, StatusCounts } from './run-info.js';
import { INTERNAL_TYPES } from './subjects.js';

const LISTING_MS = 5000;
const MAX_AWAITED_AT_ONCE = 100;
/** One execution can have any number of runs, so a list of executions stops after this many rows for each. */
const RUNS_PER_EXECUTION = 20;

/** Locks, receipts and keepers are workflows, but nobody's runs: a released lock would read as terminated work. */
function withoutInternal(query: string): string {
  return allOf(query, ...INTERNAL_TYPES.map((type) => differs('WorkflowType', type)));
}

/** Temporal's lists. They lag a little, and have a row for each run, not for each execution. */
export class Visibility {
  /** The runs that callers wait to see listed, by run id. */
  readonly #awaited = new Map<string, (() => void)[]>();
  #isWatching = false;

  constructor(
    private readonly gateway: Gateway,
    private readonly decoder: PayloadDecoder,
    private readonly pace: ListPace,
  ) {}

  /** The runs that match, page by page. Open ones come first, and then the latest. */
  listRuns(query: string, pageSize: number): AsyncGenerator<RunInfo[]> {
    return this.#pages(query, pageSize, parseRunInfo);
  }

  listRunsWithMemos(query: string, pageSize: number): AsyncGenerator<RunWithMemo[]> {
    return this.#pages(query, pageSize, parseRunWithMemo);
  }

  async *#pages<Run>(
    query: string,
    pageSize: number,
    parse: (raw: Loose, read: ValueReader) => Run,
  ): AsyncGenerator<Run[]> {
    let nextPageToken: Uint8Array | undefined;
    do {
      const request = { namespace: this.gateway.namespace, query: withoutInternal(query), pageSize, nextPageToken };
      const page = await this.pace.run(() =>
        this.gateway.call('The list', (service) => service.listWorkflowExecutions(request)),
      );
      const { parsed } = await this.decoder.decode((read) => asRecords(page.executions).map((raw) => parse(raw, read)));
      yield parsed;
      nextPageToken = page.nextPageToken;
    } while (nextPageToken.length > 0);
  }

  /** The first runs that match, in one call. Temporal gives at most 1,000. */
  async firstRuns(query: string, most: number): Promise<RunInfo[]> {
    const page = await this.listRuns(query, most).next();
    return page.done ? [] : page.value;
  }

  /** One row for each of the first `most` executions that match: that of its latest run among them. */
  async listExecutions(
    query: string,
    most: number,
    keep: (row: RunInfo) => boolean = () => true,
  ): Promise<{ rows: RunInfo[]; isCut: boolean }> {
    const rows = new Map<string, RunInfo>();
    let read = 0;
    for await (const page of this.listRuns(query, Math.min(1000, most + 1))) {
      for (const row of page.filter(keep)) {
        const known = rows.get(row.executionId);
        if (!known && rows.size === most) return { rows: [...rows.values()], isCut: true };
        if (!known || row.startedAt > known.startedAt) rows.set(row.executionId, row);
      }
      read += page.length;
      if (read > RUNS_PER_EXECUTION * most) return { rows: [...rows.values()], isCut: true };
    }
    return { rows: [...rows.values()], isCut: false };
  }

  async countRuns(query: string): Promise<number> {
    return asInteger((await this.#count(withoutInternal(query))).count);
  }

  /** In one call. The status is all that Temporal can group by. */
  async countByStatus(query: string): Promise<StatusCounts> {
    const { groups } = await this.#count(`${withoutInternal(query)} GROUP BY ExecutionStatus`);
    const { parsed } = await this.decoder.decode((read) => parseStatusCounts(asRecords(groups), read));
    return parsed;
  }

  async #count(query: string): Promise<Loose> {
    const request = { namespace: this.gateway.namespace, query };
    return asRecord(
      await this.pace.run(() => this.gateway.call('The count', (service) => service.countWorkflowExecutions(request))),
    );
  }

  /** Waits until lists show a run, since jobs are found through them. False when they still do not. It never throws: the run exists. */
  async awaitListing(runId: string): Promise<boolean> {
    const listed = new Promise<void>((resolve) =>
      this.#awaited.set(runId, [...(this.#awaited.get(runId) ?? []), resolve]),
    );
    if (!this.#isWatching) void this.#watch();
    const isListed = await withTimeLimit(LISTING_MS, undefined, (late) => finishesBefore(listed, late));
    this.#awaited.delete(runId);
    return isListed;
  }

  /** One list serves all who wait, so that many starts at once stay within the namespace's limit. */
  async #watch(): Promise<void> {
    this.#isWatching = true;
    for (let pauseMs = 5; this.#awaited.size > 0; pauseMs = Math.min(250, pauseMs * 2)) {
      const runIds = [...this.#awaited.keys()].slice(0, MAX_AWAITED_AT_ONCE);
      const page = await this.listRuns(oneOf('RunId', runIds), MAX_AWAITED_AT_ONCE)
        .next()
        .catch(() => undefined);
      for (const { runId } of page?.done === false ? page.value : []) {
        for (const resolve of this.#awaited.get(runId) ?? []) resolve();
        this.#awaited.delete(runId);
      }
      if (this.#awaited.size > 0) await delay(pauseMs);
    }
    this.#isWatching = false;
  }
}
