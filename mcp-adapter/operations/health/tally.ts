/** Holds a scan against Temporal's own counts. */
import { allOf, closedAs, equals, isMatchable, timeBound } from '../../temporal/query.js';
import type { Visibility } from '../../temporal/visibility.js';
import type { Cursor } from './cursor.js';
import type { RunRecord } from './record.js';
import { queryOf } from './scan.js';
import type { Unchecked } from './unchecked.js';

/** Past this many, completed runs are counted by Temporal, which cannot tell runs from executions. */
export const MAX_COMPLETED = 5000;

export interface Completed {
  /** Absent when there are too many, and `count` is then of runs. */
  readonly ids?: ReadonlySet<string>;
  readonly count: number;
}

/** The executions that have a completed run. */
export async function completedIn(
  visibility: Visibility,
  { type, since }: Pick<Cursor, 'type' | 'since'>,
): Promise<Completed> {
  const query = allOf(closedAs('COMPLETED'), equals('WorkflowType', type), timeBound('CloseTime', '>=', since));
  const runs = await visibility.countRuns(query);
  if (runs > MAX_COMPLETED) return { count: runs };
  if (runs === 0) return { ids: new Set(), count: 0 };
  const { rows } = await visibility.listExecutions(query, MAX_COMPLETED, ({ name }) => name === (type ?? name));
  return { ids: new Set(rows.map(({ executionId }) => executionId)), count: rows.length };
}

/** An execution's latest run speaks for it, so one that was examined no longer counts as completed for an earlier run. */
export function withStatuses(
  before: Cursor['counts'],
  records: readonly RunRecord[],
  completed: Completed,
): Cursor['counts'] {
  const counts = { ...before };
  for (const { row, status } of records) {
    if (status === undefined) continue;
    counts[status === 'CONTINUED_AS_NEW' ? 'RUNNING' : status]++;
    if (completed.ids?.has(row.executionId)) counts.COMPLETED--;
  }
  return counts;
}

/**
 * The open runs that a finished scan did not come across. A run that started well before the scan, and is open now, was open
 * all the while, so the list should have given it. Runs that close meanwhile only lower the count, and raise no false alarm.
 */
export async function missedRuns(
  visibility: Visibility,
  { type, listed }: Pick<Cursor, 'type' | 'listed'>,
): Promise<Unchecked[]> {
  // A count of such a name takes in other names too.
  if (!isMatchable(type)) return [];
  const [before, after] = await Promise.all([
    visibility.countRuns(queryOf({ state: 'open', type, before: listed.at })),
    visibility.countRuns(queryOf({ state: 'open', type, from: listed.at })),
  ]);
  return [
    { reason: 'NOT_LISTED', count: before - listed.before, workflowNames: [] },
    { reason: 'JUST_STARTED', count: after - listed.after, workflowNames: [] },
  ];
}
