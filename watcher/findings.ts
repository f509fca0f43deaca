/** What the scanner knows, as health reports it. */
import { LRUCache } from 'lru-cache';
import type { Adapter } from '../mcp-adapter/adapter.js';
import { COUNTED } from '../mcp-adapter/operations/health/cursor.js';
import { groupOf, type Group, type GroupScope } from '../mcp-adapter/operations/health/groups.js';
import { ignoreRulesOf, type Health } from '../mcp-adapter/operations/health/index.js';
import { withOrigins } from '../mcp-adapter/operations/health/origin.js';
import { byPriority } from '../mcp-adapter/operations/health/priority.js';
import type { RunRecord } from '../mcp-adapter/operations/health/record.js';
import { reportOf, type Report } from '../mcp-adapter/operations/health/report.js';
import { completedIn, withStatuses, type Completed } from '../mcp-adapter/operations/health/tally.js';
import { preventsHealthy, sumUnchecked } from '../mcp-adapter/operations/health/unchecked.js';
import type { IgnoreRule } from '../project/settings/ignore.js';
import { serverNow } from '../project/temporal/server-clock.js';
import type { Sighting } from './firing.js';
import { CLOSED_KEPT_MS } from './scan/lists.js';
import { liveCauseOf } from './scan/runs.js';
import type { Scanner } from './scan/scanner.js';

const MINUTE_MS = 60_000;
const COMPLETED_KEPT_MS = 15_000;
const ORIGINS = { most: 100, keptMs: 300_000 };
/** As many as a reply shows. */
const MAX_DETAILED = 25;

type Origin = Pick<Group, 'firstSeen' | 'beganWith' | 'summary'>;

export interface Fault extends Sighting {
  /** It lacks what `Findings.detailed` adds. */
  readonly group: Group;
}

export interface Snapshot {
  /** The causes that are active. */
  readonly faults: readonly Fault[];
  readonly warnings: readonly Group[];
  /** When the oldest approval that waits was asked for, by Temporal's clock. */
  readonly approvalSince?: number;
}

export class Findings {
  readonly #startedAt = Date.now();
  /** When each active cause was first found. */
  #foundAt = new Map<string, number>();
  /** Counts of completed runs, by how many minutes back they reach. All open pages share one count. */
  readonly #completed = new LRUCache<number, Completed>({
    max: 10,
    ttl: COMPLETED_KEPT_MS,
    fetchMethod: async (minutes) =>
      completedIn((await this.adapter.temporal()).visibility, { since: Math.floor(serverNow()) - minutes * MINUTE_MS }),
  });
  /** An origin takes calls to find, and seldom changes. */
  readonly #origins = new LRUCache<string, Promise<Origin>>({ max: ORIGINS.most, ttl: ORIGINS.keptMs });

  /** The last rules that loaded, so that a mistake in the settings does not fire every ignored cause. */
  #ignore: readonly IgnoreRule[] = [];
  /** The last time that the settings did not load, and why if they still do not. */
  #badSettings: { readonly at: number; readonly notice?: string } = { at: -Infinity };

  constructor(
    private readonly adapter: Adapter,
    private readonly namespace: string,
    private readonly scanner: Scanner,
  ) {}

  /** Like the scanner's time, except that a run which was examined without `expect` may have an unseen fault. */
  get fullScanSince(): number | undefined {
    const { fullScanSince = -Infinity } = this.scanner;
    return fullScanSince > this.#badSettings.at ? fullScanSince : undefined;
  }

  /** What a cause resolves by: as `fullScanSince`, without waiting for ever for a run that cannot be read. */
  get triedSince(): number | undefined {
    const { runs, schedules } = this.scanner;
    const since = Math.min(runs.triedSince, schedules.knownUntil);
    return since > this.#badSettings.at ? since : undefined;
  }

  snapshot(): Snapshot {
    this.#readSettings();
    const runs = this.scanner.runs.all;
    const seenAt = new Map(this.scanner.schedules.seenAt);
    for (const run of runs) {
      const cause = liveCauseOf(run);
      if (cause !== undefined) seenAt.set(cause, Math.max(seenAt.get(cause) ?? 0, run.examinedAt ?? 0));
    }
    const now = Date.now();
    this.#foundAt = new Map([...seenAt.keys()].map((cause) => [cause, this.#foundAt.get(cause) ?? now]));

    const records = runs.flatMap(({ record }) => record ?? []);
    const troubled = records.filter(({ fault, warnings }) => warnings.length > 0 || (fault && seenAt.has(fault.cause)));
    const { groups, warnings } = this.#report(troubled, this.#scope(false));
    const approvalSince = records.reduce(
      (oldest, record) => Math.min(oldest, record.approvalSince ?? oldest),
      Infinity,
    );
    return {
      faults: groups.map((group) => ({ cause: group.cause, seenAt: seenAt.get(group.cause) ?? 0, group })),
      warnings,
      approvalSince: approvalSince === Infinity ? undefined : approvalSince,
    };
  }

  /**
   * A group as health would show it: with its origin and, once its count is complete, with the offers that depend on
   * the count. The count is complete once every run has been examined since the cause was found.
   */
  async detailed(found: Group, since?: number): Promise<{ group: Group; isCounted: boolean }> {
    const { cause, members } = found;
    const [first, ...others] = members;
    if (!first) return { group: found, isCounted: true };
    const foundAt = this.#foundAt.get(cause);
    const isCounted = (this.scanner.fullScanSince ?? -Infinity) >= (foundAt ?? 0);
    const group = isCounted ? groupOf(cause, [first, ...others], this.#scope(true, since)) : found;
    if (this.scanner.outage) return { group, isCounted };

    const key = JSON.stringify([cause, foundAt, isCounted, group.firstSeen]);
    const origin = this.#origins.get(key) ?? this.#originOf(group, isCounted);
    if (!this.#origins.has(key)) this.#origins.set(key, origin);
    return { group: { ...group, ...(await origin) }, isCounted };
  }

  /** Undefined when the watcher cannot say: it has only just started, or does not look so far back. */
  async health(since: number): Promise<Health | undefined> {
    const { runs, schedules, listing, outage, fullScanSince } = this.scanner;
    const reachMs = serverNow() - since;
    if (!listing || reachMs > CLOSED_KEPT_MS + MINUTE_MS) return undefined;
    if (outage) throw outage.error;
    const completed = await this.#completed.forceFetch(Math.ceil(reachMs / MINUTE_MS - 0.5));

    const inPeriod = runs.all.filter(({ row }) => (row.closedAt ?? Infinity) >= since);
    const records = inPeriod.flatMap(({ record }) => (record && record.status !== 'COMPLETED' ? record : []));
    const unread = inPeriod.filter((run) => run.unread).length + schedules.unread;
    const unexamined = inPeriod.filter((run) => run.examinedAt === undefined && !run.unread).length;
    const report = this.#report(records, this.#scope(false, since));
    const unchecked = sumUnchecked([
      ...report.unchecked,
      ...listing.missed,
      { reason: 'UNREADABLE', count: unread, workflowNames: [] },
      { reason: 'BAD_SETTINGS', count: this.#badSettings.notice === undefined ? 0 : 1, workflowNames: [] },
      { reason: 'JUST_STARTED', count: fullScanSince === undefined ? 0 : unexamined, workflowNames: [] },
    ]);
    const none = Object.fromEntries(COUNTED.map((status) => [status, 0])) as Health['counts'];
    const counts = withStatuses({ ...none, COMPLETED: completed.count }, records, completed);
    const faults = report.groups.reduce((sum, { count }) => sum + count, 0);
    return {
      ...report,
      groups: await Promise.all(
        byPriority(report.groups).map(async (group, place) =>
          place < MAX_DETAILED ? (await this.detailed(group, since)).group : group,
        ),
      ),
      unchecked,
      since,
      asOf: (fullScanSince ?? this.#startedAt) + serverNow() - Date.now(),
      counts,
      examined: records.length,
      // The first scan may still have the schedules to examine.
      remaining: fullScanSince === undefined && !unchecked.some(preventsHealthy) ? Math.max(1, unexamined) : 0,
      faults,
      isHealthy: fullScanSince !== undefined && faults === 0 && !unchecked.some(preventsHealthy),
      notices: [this.#badSettings.notice, ...schedules.notices].filter((notice) => notice !== undefined),
    };
  }

  /** An alert must go out even if this fails. */
  async #originOf(group: Group, isCounted: boolean): Promise<Origin> {
    const [{ firstSeen, beganWith, summary } = group] = await this.adapter
      .temporal()
      .then((temporal) => withOrigins(temporal, [group], isCounted))
      .catch(() => []);
    return { firstSeen, beganWith, summary };
  }

  #readSettings(): void {
    const { rules, notice } = ignoreRulesOf(this.adapter.project);
    if (notice === undefined) this.#ignore = rules;
    this.#badSettings = { at: notice === undefined ? this.#badSettings.at : Date.now(), notice };
  }

  #scope(isCounted: boolean, since = Math.floor(serverNow()) - CLOSED_KEPT_MS): GroupScope {
    return { namespace: this.namespace, since, isCounted };
  }

  #report(records: readonly RunRecord[], scope: GroupScope): Report {
    const ofSchedules = this.scanner.schedules.groups;
    return reportOf({ records, ofSchedules }, scope, this.#ignore);
  }
}
