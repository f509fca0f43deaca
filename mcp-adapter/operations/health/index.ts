/** What is failing or stuck in a namespace, grouped by cause. It examines everything, over as many calls as that takes. */
import { LRUCache } from 'lru-cache';
import { hasCode } from '../../../core/errors.js';
import { truncate, messageOf } from '../../../core/json.js';
import { memoized } from '../../../core/memoized.js';
import type { IgnoreRule } from '../../../project/settings/ignore.js';
import type { Project } from '../../../project/project.js';
import { serverNow } from '../../../project/temporal/server-clock.js';
import type { Temporal } from '../../temporal/connect.js';
import type { RunInfo } from '../../temporal/run-info.js';
import type { DiagnosisClients } from '../diagnosis/diagnoser.js';
import { COUNTED, readCursor, type Cursor } from './cursor.js';
import { scheduleDrift } from './drift.js';
import { examineRuns } from './examine-runs.js';
import { Examiner } from './examiner.js';
import { reportOf, type Report } from './report.js';
import { countIn } from './scan.js';
import { examineSchedules } from './schedule-scan.js';
import { completedIn, missedRuns, MAX_COMPLETED, withStatuses } from './tally.js';
import { toToken } from './token.js';
import { preventsHealthy, sumUnchecked, type Unchecked } from './unchecked.js';

const SCAN_MS = 30_000;
/** With no more open runs than this, every history is read. */
export const SMALL_NAMESPACE = 500;
/** A run that started longer ago than this is taken to be in Temporal's lists. */
const LIST_LAG_MS = 30_000;

type Clients = DiagnosisClients & Pick<Temporal, 'payloads' | 'schedules'>;

/**
 * By the cursor that continues each scan. An examiner has learnt which types need every history read, and which samples it has.
 * On another replica the scan goes on with a new one.
 */
const pausedExaminers = memoized<Clients['executions'], [], LRUCache<string, Examiner>>(
  () => new LRUCache({ max: 10, ttl: 60_000, ttlAutopurge: true }),
);

export interface HealthRequest {
  readonly workflowName?: string;
  /** Open executions count however old they are, since their faults show now. */
  readonly since: number;
  /** The search attribute to count groups by. The cursor keeps it. */
  readonly by?: string;
  readonly cursor?: string;
  /** The most runs to examine in this call. */
  readonly limit?: number;
}

/** `groups`, `warnings` and `examined` are of this call. The rest is of all calls so far. */
export interface Health extends Report {
  readonly since: number;
  readonly by?: string;
  readonly counts: Cursor['counts'];
  readonly examined: number;
  readonly remaining: number;
  readonly cursor?: string;
  readonly faults: number;
  readonly isHealthy: boolean;
  /** Only on a watcher's findings: none is older than this. */
  readonly asOf?: number;
  readonly notices: readonly string[];
}

async function firstCursor({ endpoint, visibility }: Clients, request: HealthRequest): Promise<Cursor> {
  const { workflowName: type, since } = request;
  return {
    namespace: endpoint.namespace,
    type,
    since,
    by: request.by,
    readsAllHistories: type !== undefined || (await countIn(visibility, [{ state: 'open' }])) <= SMALL_NAMESPACE,
    slices: [
      { state: 'open', type },
      { state: 'closed', type, from: since },
    ],
    schedulesAfter: '',
    listed: { at: Math.floor(serverNow()) - LIST_LAG_MS, before: 0, after: 0 },
    counts: Object.fromEntries(COUNTED.map((status) => [status, 0])) as Cursor['counts'],
    faults: 0,
    ignored: 0,
    unchecked: [],
  };
}

function withOpenRows({ at, before, after }: Cursor['listed'], rows: readonly RunInfo[]): Cursor['listed'] {
  const open = rows.filter(({ closedAs }) => closedAs === undefined);
  const older = open.filter(({ startedAt }) => startedAt < at).length;
  return { at, before: before + older, after: after + open.length - older };
}

/** A mistake in the settings must not keep health from answering. */
export function ignoreRulesOf(project: Project): { rules: readonly IgnoreRule[]; notice?: string } {
  try {
    return { rules: project.settings().ignore };
  } catch (error) {
    if (!hasCode(error, 'INVALID_DEFINITION')) throw error;
    return { rules: [], notice: `The settings do not load: ${truncate(messageOf(error), 1000)}` };
  }
}

export async function assessHealth(clients: Clients, project: Project, request: HealthRequest): Promise<Health> {
  const { visibility } = clients;
  const until = Date.now() + SCAN_MS;
  const isFirstCall = request.cursor === undefined;
  const cursor = isFirstCall
    ? await firstCursor(clients, request)
    : readCursor(request.cursor, clients.endpoint.namespace, request.workflowName);
  const { namespace, type, since, readsAllHistories } = cursor;

  const paused = pausedExaminers(clients.executions);
  const examiner =
    paused.get(request.cursor ?? '') ??
    new Examiner(clients, { entersOpenChildren: type !== undefined, readsAllHistories });
  const completed = await completedIn(visibility, cursor);
  const [runs, schedules, drift] = await Promise.all([
    examineRuns(visibility, examiner, cursor.slices, { until, limit: request.limit }),
    examineSchedules(clients, { type, after: cursor.schedulesAfter, isOver: () => Date.now() > until }),
    isFirstCall ? scheduleDrift(clients, project, type) : undefined,
  ]);
  const { records } = runs;
  const listed = withOpenRows(cursor.listed, runs.rows);
  const remaining = (await countIn(visibility, runs.left)) + schedules.left;
  const missed = remaining === 0 ? await missedRuns(visibility, { type, listed }) : [];

  const examined = records.filter(({ status }) => status !== undefined).length;
  const isCounted = isFirstCall && remaining === 0 && examined === records.length;
  const ignore = ignoreRulesOf(project);
  const ofSchedules = [...schedules.groups, ...(drift?.groups ?? [])];
  const report = reportOf({ records, ofSchedules }, { namespace, since, type, isCounted }, ignore.rules);
  const unreadSchedules = schedules.unread + (drift?.unread === undefined ? 0 : 1);
  const soFar = {
    counts: withStatuses(cursor.counts, records, completed),
    faults: report.groups.reduce((sum, { count }) => sum + count, cursor.faults),
    ignored: cursor.ignored + report.ignored,
    unchecked: sumUnchecked([
      ...cursor.unchecked,
      ...report.unchecked,
      ...missed,
      { reason: 'UNREADABLE', count: unreadSchedules, workflowNames: [] },
    ]),
  };
  // It is not carried in the cursor, since each call reads the settings anew.
  const badSettings: Unchecked = {
    reason: 'BAD_SETTINGS',
    count: ignore.notice === undefined ? 0 : 1,
    workflowNames: [],
  };
  const unchecked = sumUnchecked([...soFar.unchecked, badSettings]);
  const next: Cursor = { ...cursor, ...soFar, listed, slices: runs.left, schedulesAfter: schedules.after };
  const nextCursor = remaining > 0 ? toToken(next) : undefined;
  if (nextCursor !== undefined) paused.set(nextCursor, examiner);
  return {
    ...report,
    ...soFar,
    since,
    by: request.by ?? cursor.by,
    counts: { ...soFar.counts, COMPLETED: Math.max(0, completed.count + soFar.counts.COMPLETED) },
    unchecked,
    examined,
    remaining,
    cursor: nextCursor,
    isHealthy: soFar.faults + remaining === 0 && !unchecked.some(preventsHealthy),
    notices: [
      remaining > 0 &&
        `About ${remaining} remain to be examined, so there may be more faults, and the counts are those so far. Call again with cursor.`,
      ignore.notice,
      drift?.unread,
      drift?.notice,
      !completed.ids &&
        `With over ${MAX_COMPLETED} completed runs, COMPLETED counts runs, so a cron counts once for each.`,
    ].filter((notice) => typeof notice === 'string'),
  };
}
