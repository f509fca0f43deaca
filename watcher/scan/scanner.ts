/** Keeps what is known of a namespace current, with health's own operations. Its adapter holds every call to the budget. */
import { setTimeout as delay } from 'node:timers/promises';
import type { Logger } from 'pino';
import { OutageError } from '../../core/errors.js';
import { messageOf } from '../../core/json.js';
import type { Adapter } from '../../mcp-adapter/adapter.js';
import { scheduleDrift } from '../../mcp-adapter/operations/health/drift.js';
import { Examiner } from '../../mcp-adapter/operations/health/examiner.js';
import type { Group } from '../../mcp-adapter/operations/health/groups.js';
import { SMALL_NAMESPACE } from '../../mcp-adapter/operations/health/index.js';
import { examineSchedules } from '../../mcp-adapter/operations/health/schedule-scan.js';
import type { Unchecked } from '../../mcp-adapter/operations/health/unchecked.js';
import type { Temporal } from '../../mcp-adapter/temporal/connect.js';
import { serverNow } from '../../project/temporal/server-clock.js';
import { listEverything, listRecent } from './lists.js';
import { WatchedRuns, type WatchedRun } from './runs.js';

const RECENT_EVERY_MS = 3000;
const MIN_REST_MS = 10_000;
/** A list of 10,000 runs is made once a minute. */
const REST_PER_ROW_MS = 6;
/** Schedules take at most a quarter of the time. */
const REST_PER_SCHEDULE_SCAN = 3;
const RETRY_MS = 2000;
const IDLE_MS = 200;
/**
 * One concurrent examination for this many calls of the budget, so that Temporal's latency does not leave the budget
 * unused.
 */
const CALLS_PER_LANE = 5;
const MAX_LANES = 16;
/** After this many unreadable runs in a row, the problem is with Temporal and not with the runs. */
const MAX_UNREAD = 10;

type Work = 'all' | 'recent' | 'schedules' | 'runs';

/** Why the watcher cannot read Temporal. */
export interface Outage {
  readonly error: unknown;
  /** When it last happened. */
  readonly at: number;
}

export interface ScheduleState {
  readonly groups: readonly Group[];
  /** When each of their causes was last seen. */
  readonly seenAt: ReadonlyMap<string, number>;
  readonly knownUntil: number;
  readonly unread: number;
  readonly notices: readonly string[];
}

/**
 * A fault that was found in a history must not seem to end because the run is not sampled this time. Approvals are left
 * to the second pass, so that the first finds a large namespace's faults quickly.
 */
function needsHistory({ record, mayAsk }: WatchedRun): boolean {
  return record !== undefined && (mayAsk || record.fault !== undefined || record.warnings.length > 0);
}

export class Scanner {
  readonly runs = new WatchedRuns();
  schedules: ScheduleState = { groups: [], seenAt: new Map(), knownUntil: -Infinity, unread: 0, notices: [] };
  /** Undefined until everything has been listed once. */
  listing: { readonly openCount: number; readonly missed: readonly Unchecked[] } | undefined;
  readonly #outages = new Map<Work, Outage>();
  #examiner: { readonly of: Temporal['gateway']; readonly examiner: Examiner } | undefined;
  #recentSince: number | undefined;
  /** The execution of each examination that has failed since the last that did not. */
  #unreadInARow: string[] = [];

  constructor(
    private readonly adapter: Adapter,
    private readonly log: Logger,
    private readonly stopping: AbortSignal,
  ) {}

  /** The latest outage, while any part of the work keeps failing. */
  get outage(): Outage | undefined {
    return [...this.#outages.values()].sort((a, b) => b.at - a.at)[0];
  }

  /** Every run and schedule has been examined since this time. Undefined until there is such a time. */
  get fullScanSince(): number | undefined {
    const since = Math.min(this.runs.fullScanSince, this.schedules.knownUntil);
    return since === -Infinity ? undefined : since;
  }

  start(callsPerSecond: number): void {
    void this.#repeat('all', (temporal) => this.#listAll(temporal));
    void this.#repeat('recent', (temporal) => this.#listRecent(temporal));
    void this.#repeat('schedules', (temporal) => this.#examineSchedules(temporal));
    const lanes = Math.min(MAX_LANES, Math.ceil(callsPerSecond / CALLS_PER_LANE));
    for (let lane = 0; lane < lanes; lane++) void this.#examineInTurn();
  }

  /** @param work Returns how long to wait before it runs again. */
  async #repeat(name: Work, work: (temporal: Temporal) => Promise<number>): Promise<void> {
    while (!this.stopping.aborted) {
      let restMs = RETRY_MS;
      try {
        restMs = await work(await this.adapter.temporal());
        this.#noteSuccess(name);
      } catch (error) {
        this.#noteFailure(name, error);
      }
      await delay(restMs);
    }
  }

  #noteFailure(name: Work, error: unknown): void {
    if (!this.outage && !this.stopping.aborted) this.log.warn(`The watcher cannot read Temporal: ${messageOf(error)}`);
    this.#outages.set(name, { error, at: Date.now() });
    this.runs.noteOutage(Date.now());
  }

  #noteSuccess(name: Work): void {
    if (this.#outages.delete(name) && !this.outage) this.log.info('The watcher can read Temporal again.');
  }

  async #listAll(temporal: Temporal): Promise<number> {
    const beganAt = Date.now();
    const { open, closed, missed } = await listEverything(temporal);
    this.runs.noteAll(open, closed, beganAt, missed.length === 0);
    this.listing = { openCount: open.length, missed };
    if (!this.runs.all.some(({ unread }) => unread)) this.#noteSuccess('runs');
    return Math.max(MIN_REST_MS, REST_PER_ROW_MS * (open.length + closed.length));
  }

  async #listRecent({ visibility }: Temporal): Promise<number> {
    // Until the first full list, every run would look recent.
    if (!this.listing) return IDLE_MS;
    const now = serverNow();
    this.runs.noteRecent(await listRecent(visibility, this.#recentSince ?? now), Date.now());
    this.#recentSince = now;
    return RECENT_EVERY_MS;
  }

  async #examineSchedules(temporal: Temporal): Promise<number> {
    const beganAt = Date.now();
    const { groups, unread } = await examineSchedules(temporal);
    const drift = await scheduleDrift(temporal, this.adapter.project);
    const found = new Map([...groups, ...drift.groups].map((group) => [group.cause, group]));
    const last = this.schedules;
    // What could not be read may still be at fault.
    const kept = last.groups.filter(
      ({ cause, code }) => !found.has(cause) && (code === 'SCHEDULE_DRIFT' ? drift.unread !== undefined : unread > 0),
    );
    this.schedules = {
      groups: [...found.values(), ...kept],
      seenAt: new Map([
        ...[...found.keys()].map((cause) => [cause, beganAt] as const),
        ...kept.map(({ cause }) => [cause, last.seenAt.get(cause) ?? 0] as const),
      ]),
      // A flow that does not load is no reason to keep every other alert from resolving.
      knownUntil: unread > 0 ? last.knownUntil : beganAt,
      unread: unread + (drift.unread === undefined ? 0 : 1),
      notices: [drift.unread, drift.notice].filter((notice) => notice !== undefined),
    };
    return Math.max(MIN_REST_MS, REST_PER_SCHEDULE_SCAN * (Date.now() - beganAt));
  }

  async #examineInTurn(): Promise<void> {
    while (!this.stopping.aborted) {
      // While Temporal is down, the lists are enough to learn when it is back.
      const run = this.#outages.has('recent') ? undefined : this.runs.take(Date.now());
      await (run ? this.#examine(run) : delay(IDLE_MS));
    }
  }

  async #examine(run: WatchedRun): Promise<void> {
    const { row } = run;
    const beganAt = Date.now();
    const readsHistory = (this.listing?.openCount ?? 0) <= SMALL_NAMESPACE || needsHistory(run);
    try {
      const record = await this.#examinerOf(await this.adapter.temporal()).examine(row, readsHistory);
      if (record?.unchecked.includes('UNREADABLE') && !record.fault)
        throw new OutageError('Runs, or their task queues, cannot be read in time.');
      this.runs.noteExamined(run, row, record, beganAt, Date.now());
      this.#unreadInARow = [];
      this.#noteSuccess('runs');
    } catch (error) {
      if (!run.unread && !this.outage && !this.stopping.aborted)
        this.log.warn(
          { executionId: row.executionId },
          `This run cannot be examined, which delays the resolving of alerts by up to five minutes: ${messageOf(error)}`,
        );
      this.runs.noteUnread(run, Date.now());
      this.#unreadInARow = [...this.#unreadInARow, row.executionId].slice(-MAX_UNREAD);
      // One run that fails again and again is itself to blame.
      if (this.#unreadInARow.length === MAX_UNREAD && new Set(this.#unreadInARow).size > 1)
        this.#noteFailure('runs', error);
    }
  }

  /** `dev` may come back on other ports, and then has another connection. */
  #examinerOf(temporal: Temporal): Examiner {
    if (this.#examiner?.of !== temporal.gateway)
      this.#examiner = { of: temporal.gateway, examiner: new Examiner(temporal) };
    return this.#examiner.examiner;
  }
}
