/** The two ways in which the watcher learns of runs. */
import { queryOf } from '../../mcp-adapter/operations/health/scan.js';
import { missedRuns } from '../../mcp-adapter/operations/health/tally.js';
import { preventsHealthy, sumUnchecked, type Unchecked } from '../../mcp-adapter/operations/health/unchecked.js';
import type { Temporal } from '../../mcp-adapter/temporal/connect.js';
import { allOf, timeBound } from '../../mcp-adapter/temporal/query.js';
import type { RunInfo } from '../../mcp-adapter/temporal/run-info.js';
import type { Visibility } from '../../mcp-adapter/temporal/visibility.js';
import { serverNow } from '../../project/temporal/server-clock.js';

/** Closed runs are kept for as long as health looks back by default, so that a group has the same members in both. */
export const CLOSED_KEPT_MS = 24 * 3_600_000;
const MAX_PAGE_SIZE = 1000;
const RECENT_PAGE = 200;
/** How late a list may show a run. */
const LAG_MS = { usual: 10_000, most: 30_000 };

export interface Listed {
  readonly open: readonly RunInfo[];
  /** The runs that ended badly, the latest first. */
  readonly closed: readonly RunInfo[];
  /** Open runs that Temporal counts, and did not list. */
  readonly missed: readonly Unchecked[];
}

async function allRows(visibility: Visibility, query: string): Promise<RunInfo[]> {
  const rows: RunInfo[] = [];
  for await (const page of visibility.listRuns(query, MAX_PAGE_SIZE)) rows.push(...page);
  return rows;
}

async function firstPage(visibility: Visibility, query: string): Promise<RunInfo[]> {
  const page = await visibility.listRuns(query, RECENT_PAGE).next();
  return page.done ? [] : page.value;
}

export async function listEverything({
  gateway,
  visibility,
}: Pick<Temporal, 'gateway' | 'visibility'>): Promise<Listed> {
  await gateway.readClock();
  const now = Math.floor(serverNow());
  // In this order, a run that closes meanwhile is in at least one of the lists.
  const open = await allRows(visibility, queryOf({ state: 'open' }));
  const closed = await allRows(visibility, queryOf({ state: 'closed', from: now - CLOSED_KEPT_MS }));
  const at = now - LAG_MS.most;
  const before = open.filter(({ startedAt }) => startedAt < at).length;
  const missed = await missedRuns(visibility, { listed: { at, before, after: open.length - before } });
  return { open, closed, missed: sumUnchecked(missed).filter(preventsHealthy) };
}

/**
 * The runs that have ended badly or started since a time. A retry counts as a start, so retries that have already
 * completed are included. It reads one page of each, however busy the namespace is, and leaves the rest to the next
 * full list.
 */
export async function listRecent(visibility: Visibility, since: number): Promise<RunInfo[]> {
  const from = Math.floor(since) - LAG_MS.usual;
  const ended = await firstPage(visibility, queryOf({ state: 'closed', from }));
  return [...ended, ...(await firstPage(visibility, allOf(timeBound('StartTime', '>=', from))))];
}
