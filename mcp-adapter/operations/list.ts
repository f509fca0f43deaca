import { unlessNotFound } from '../../core/errors.js';
import { mapLimited } from '../../core/map-limited.js';
import { LABELS_ATTRIBUTE, PROJECT_ATTRIBUTE } from '../../core/names.js';
import { hasAllLabels, labelItems, type RunLabels } from '../../core/run-labels.js';
import { withCost, type TokenUsage } from '../../core/usage.js';
import type { Temporal } from '../temporal/connect.js';
import type { Executions } from '../temporal/executions.js';
import { allOf, closedAs, equals, IS_OPEN, startsWith, timeBound } from '../temporal/query.js';
import { memoOf, type DescribedRun, type RunInfo } from '../temporal/run-info.js';
import type { ClosedStatus } from '../trail/events.js';
import type { Execution, Status } from '../trail/execution.js';
import type { Failure } from '../trail/failure.js';
import { failureToShow, withQuotedCredentials } from './credentials.js';
import { ReusedIds, type LastRun } from './reused-ids.js';
import { hiddenAttributes, shownLabels } from './shown-attributes.js';
import { checkUserQuery, comparesAttribute } from './user-query.js';

export type StatusFilter = Status | 'PENDING' | 'WAITING_FOR_INPUT';

export interface Filter {
  readonly nameOrId?: string;
  readonly idPrefix?: string;
  readonly status?: StatusFilter;
  readonly from?: number;
  readonly to?: number;
  /** Open, or closed at this time or later, which is what health counts. */
  readonly since?: number;
  readonly projectId?: string;
  readonly labels?: RunLabels;
  readonly query?: string;
}

export interface Row {
  readonly info: RunInfo;
  readonly status: Status;
  readonly isPending: boolean;
  readonly startedAt: number;
  readonly failure?: Failure;
  readonly usage: TokenUsage | null;
  readonly waits: Execution['waits'];
  readonly hasLaterRun?: boolean;
}

export interface FoundRows {
  readonly rows: readonly Row[];
  readonly hasMore: boolean;
  readonly examined: number;
  /** Whether the search stopped short. */
  readonly isCut: boolean;
  readonly notices?: readonly string[];
}

const FILTER_BATCH = 32;

/** What one call examines. Filters that Temporal cannot answer cost a read of each open run. */
const MAX = { examined: 5000, ms: 40_000 };

const OPEN_FILTERS: readonly unknown[] = [
  'RUNNING',
  'RETRYING_AFTER_ERROR',
  'PENDING',
  'WAITING_FOR_INPUT',
] satisfies StatusFilter[];

export function queryOf(filter: Filter): string {
  const { nameOrId, idPrefix, status, from, to, since, projectId, labels = {}, query } = filter;
  if (query !== undefined) checkUserQuery(query);
  return allOf(
    nameOrId !== undefined && [equals('WorkflowType', nameOrId), equals('WorkflowId', nameOrId)].join(' OR '),
    idPrefix !== undefined && startsWith('WorkflowId', idPrefix),
    status && (OPEN_FILTERS.includes(status) ? IS_OPEN : closedAs(status as ClosedStatus)),
    timeBound('StartTime', '>=', from),
    timeBound('StartTime', '<=', to),
    since !== undefined && [IS_OPEN, timeBound('CloseTime', '>=', since)].join(' OR '),
    equals(PROJECT_ATTRIBUTE, projectId),
    ...labelItems(labels).map((item) => equals(LABELS_ATTRIBUTE, item)),
    query,
  );
}

/**
 * Temporal may match more than was asked for. On SQLite, it compares labels in any letter case. It also compares values that
 * replies hide, so a run with such a value is left out whether the comparison held or not.
 */
export function passesFilter(run: RunInfo, filter: Filter): boolean {
  const { executionId, name, jobLabels } = run;
  const { nameOrId = name, idPrefix = '', projectId = jobLabels.projectId, labels, query } = filter;
  return (
    (nameOrId === name || nameOrId === executionId) &&
    executionId.startsWith(idPrefix) &&
    projectId === jobLabels.projectId &&
    (labels === undefined || hasAllLabels(shownLabels(run), labels)) &&
    (query === undefined || !hiddenAttributes(run).some((attribute) => comparesAttribute(query, attribute)))
  );
}

export async function rowOf(executions: Executions, info: DescribedRun): Promise<Row> {
  const { closedAs: status } = info;
  if (status) {
    const failure =
      status === 'FAILED' || status === 'TIMED_OUT' || status === 'TERMINATED'
        ? await failureToShow(executions, info)
        : undefined;
    const memo = memoOf(info);
    // The interpreter writes its total as it ends, which a run that is ended from outside never does.
    const isTotalMissing = memo?.interpreted && (status === 'TERMINATED' || status === 'TIMED_OUT');
    return {
      info,
      status,
      isPending: false,
      startedAt: await executions.startOf(info),
      failure,
      usage: isTotalMissing ? (await executions.loadDescribed(info)).usage : withCost(memo?.tokenUsage),
      waits: [],
    };
  }
  const execution = await withQuotedCredentials(executions, await executions.loadDescribed(info));
  return {
    info,
    status: execution.status,
    isPending: execution.isPending,
    startedAt: execution.startedAt,
    failure: execution.failure,
    usage: execution.usage,
    waits: execution.waits,
  };
}

function matches(row: Row, status: StatusFilter | undefined): boolean {
  if (status === 'PENDING') return row.isPending;
  return status === 'WAITING_FOR_INPUT' ? row.waits.length > 0 : status === undefined || row.status === status;
}

/** For each run, the row of its execution as it is now, if that still matches. */
export async function rowsOf(
  { executions }: Pick<Temporal, 'executions'>,
  ids: ReusedIds,
  runs: readonly RunInfo[],
  { status, from = -Infinity, to = Infinity }: Filter,
): Promise<(Row | undefined)[]> {
  const describeItself = async (run: RunInfo): Promise<LastRun | undefined> => {
    const info = await executions.describe(run).catch(unlessNotFound);
    return info && { info, hasLaterRun: true };
  };
  const described = await (status === 'CONTINUED_AS_NEW' ? mapLimited(runs, describeItself) : ids.lastRunsOf(runs));
  return mapLimited(described, async (run) => {
    const row = run && (await rowOf(executions, run.info).catch(unlessNotFound));
    // Temporal filters runs by their own start, and a row has its execution's.
    const isInTime = row !== undefined && row.startedAt >= from && row.startedAt <= to;
    return isInTime && matches(row, status) ? { ...row, hasLaterRun: run?.hasLaterRun } : undefined;
  });
}

/** Only a run of Steptrail's says what it waits for. */
const mayMatch = ({ memo, hasAsked }: RunInfo, { status }: Filter): boolean =>
  status !== 'WAITING_FOR_INPUT' || memo !== undefined || hasAsked;

/** A page of executions, one row each however many runs it has. An id that was used again has a row for each use. */
export async function listRows(
  clients: Pick<Temporal, 'executions' | 'visibility'>,
  filter: Filter,
  offset: number,
  limit: number,
): Promise<FoundRows> {
  const until = Date.now() + MAX.ms;
  const ids = new ReusedIds(clients);
  const rows: Row[] = [];
  let examined = 0;
  // With no status or time to check, the rows before the page need not be read.
  const checksRows = (filter.status ?? filter.from ?? filter.to) !== undefined;
  const skipped = checksRows ? 0 : offset;
  // One more than the page, to tell whether there is a next.
  const wanted = offset - skipped + limit + 1;
  const found = (isCut: boolean): FoundRows => ({
    rows: rows.slice(offset - skipped, wanted - 1),
    hasMore: rows.length >= wanted,
    examined,
    isCut,
  });

  const pageSize = Math.min(1000, Math.max(50, offset + limit + 1));
  for await (const page of clients.visibility.listRuns(queryOf(filter), pageSize)) {
    const left = page.filter((listed) => passesFilter(listed, filter));
    while (left.length > 0) {
      const batch: RunInfo[] = [];
      for (const listed of left.splice(0, checksRows ? FILTER_BATCH : wanted - rows.length)) {
        if ((await ids.isNewAmongLastRuns(listed)) && ++examined > skipped && mayMatch(listed, filter))
          batch.push(listed);
      }
      rows.push(...(await rowsOf(clients, ids, batch, filter)).filter((row) => row !== undefined));
      if (rows.length >= wanted) return found(false);
      if (Date.now() > until) return found(true);
    }
    if (examined - skipped >= MAX.examined || Date.now() > until) return found(true);
  }
  return found(false);
}
