/**
 * Goes through every run that matches, a page at a time, and can stop and go on in another call. The runs are cut into slices
 * by workflow type and by age, which take turns, so that a scan that stops early has seen some of each.
 */
import { z } from 'zod';
import { hasCode } from '../../../core/errors.js';
import { mapLimited } from '../../../core/map-limited.js';
import { serverNow } from '../../../project/server-clock.js';
import { allOf, closedAs, differs, equals, IS_OPEN, isMatchable, timeBound } from '../../temporal/query.js';
import type { RunInfo } from '../../temporal/run-info.js';
import type { Visibility } from '../../temporal/visibility.js';

const PAGE = 200;
const MOST_SLICES = 12;
const MOST_TYPES = 5;
const LONGEST_TYPE = 100;
/** A slice is cut in two by age while its oldest run can be this many times as old as its youngest. */
const AGE_RATIO = 4;
const OLDEST_MS = 10 * 365 * 86_400_000;

/** Times are those by which Temporal orders a list: the start of an open run, and the close of a closed one. */
export const sliceSchema = z.object({
  state: z.enum(['open', 'closed']),
  /** Whether Temporal has flagged the run for a workflow task that keeps failing. */
  isFlagged: z.boolean().optional(),
  type: z.string().optional(),
  otherTypes: z.array(z.string()).max(MOST_TYPES).optional(),
  from: z.int().min(0).max(8e15).optional(),
  before: z.int().min(0).max(8e15).optional(),
});

export type Slice = z.infer<typeof sliceSchema>;

/** A run that completed or continued as new needs no look. */
const ENDED_BADLY = (['FAILED', 'TIMED_OUT', 'TERMINATED', 'CANCELED'] as const).map(closedAs).join(' OR ');

export function queryOf({ state, isFlagged, type, otherTypes = [], from, before }: Slice): string {
  const time = state === 'open' ? 'StartTime' : 'CloseTime';
  return allOf(
    state === 'open' ? IS_OPEN : ENDED_BADLY,
    isFlagged !== undefined && `TemporalReportedProblems IS ${isFlagged ? 'NOT NULL' : 'NULL'}`,
    equals('WorkflowType', type),
    ...otherTypes.map((other) => differs('WorkflowType', other)),
    timeBound(time, '>=', from),
    timeBound(time, '<', before),
  );
}

const timeOf = ({ closedAt, startedAt }: RunInfo): number => closedAt ?? startedAt;

/** The first rows of a slice. They end between two milliseconds, so that a time alone says where the rest begins. */
async function firstRows(visibility: Visibility, slice: Slice): Promise<{ rows: RunInfo[]; restBefore?: number }> {
  const rows: RunInfo[] = [];
  for await (const page of visibility.listRuns(queryOf(slice), PAGE)) {
    rows.push(...page);
    const edge = Math.min(...page.map(timeOf));
    const whole = rows.filter((row) => timeOf(row) > edge);
    if (rows.length >= PAGE && whole.length > 0) return { rows: whole, restBefore: edge + 1 };
  }
  return { rows };
}

function commonestType(rows: readonly RunInfo[]): string | undefined {
  const counts = new Map<string, number>();
  for (const { name } of rows) counts.set(name, (counts.get(name) ?? 0) + 1);
  return [...counts].sort(([, a], [, b]) => b - a)[0]?.[0];
}

/** Two slices that together are this one, the less familiar first. It stays whole where no cut would help. */
function split(slice: Slice, seen: readonly RunInfo[], mayFlag: boolean): Slice[] {
  const { state, isFlagged, type, otherTypes = [], from, before = serverNow() } = slice;
  if (state === 'open' && isFlagged === undefined && mayFlag)
    return [true, false].map((flag) => ({ ...slice, isFlagged: flag }));

  const common = commonestType(seen);
  if (
    type === undefined &&
    otherTypes.length < MOST_TYPES &&
    common !== undefined &&
    isMatchable(common) &&
    common.length <= LONGEST_TYPE
  )
    return [
      { ...slice, otherTypes: [...otherTypes, common] },
      { ...slice, type: common, otherTypes: undefined },
    ];

  const now = serverNow();
  const [youngest, oldest] = [Math.max(1000, now - before), from ? now - from : OLDEST_MS];
  if (oldest / youngest <= AGE_RATIO) return [slice];
  // Ages span orders of magnitude, so the cut is at their geometric mean.
  const middle = Math.round(now - Math.sqrt(youngest * oldest));
  return [
    { ...slice, before: middle },
    { ...slice, from: middle },
  ];
}

/** Visits rows in order until `isOver`. Gives the time before which rows are left, if any are. */
async function visitRows(
  rows: readonly RunInfo[],
  visit: (row: RunInfo) => Promise<void>,
  isOver: () => boolean,
): Promise<number | undefined> {
  let lastTime: number | undefined;
  let restBefore: number | undefined;
  await mapLimited(rows, async (row) => {
    if (timeOf(row) !== lastTime && isOver()) restBefore ??= timeOf(row) + 1;
    if (restBefore !== undefined) return;
    lastTime = timeOf(row);
    await visit(row);
  });
  return restBefore;
}

/** Visits each run of the slices once, until `isOver`. Gives the slices that are left. */
export async function scan(
  visibility: Visibility,
  slices: readonly Slice[],
  visit: (row: RunInfo) => Promise<void>,
  isOver: () => boolean,
): Promise<Slice[]> {
  const left = [...slices];
  let knowsFlags = true;
  for (let slice = left.shift(); slice; slice = isOver() ? undefined : left.shift()) {
    const page = await firstRows(visibility, slice).catch((error: unknown) => {
      if (!hasCode(error, 'INVALID_INPUT') || slice.isFlagged === undefined) throw error;
    });
    if (!page) {
      // An older server has no such flag, so all its runs are in the slice of the unflagged.
      knowsFlags = false;
      if (!slice.isFlagged) left.push({ ...slice, isFlagged: undefined });
      continue;
    }
    // A query cannot hold every name, and then matches more.
    const rows = page.rows.filter(({ name }) => name === (slice.type ?? name));
    const before = (await visitRows(rows, visit, isOver)) ?? page.restBefore;
    if (before === undefined) continue;
    const rest = { ...slice, before };
    left.push(...(left.length + 2 <= MOST_SLICES ? split(rest, rows, knowsFlags) : [rest]));
  }
  return left;
}

/** About how many runs the slices hold. */
export async function countIn(visibility: Visibility, slices: readonly Slice[]): Promise<number> {
  // On a server that has no flags, the slice of the flagged is empty, and that of the others is all.
  const count = (slice: Slice): Promise<number> =>
    visibility.countRuns(queryOf(slice)).catch((error: unknown) => {
      if (!hasCode(error, 'INVALID_INPUT') || slice.isFlagged === undefined) throw error;
      return slice.isFlagged ? 0 : count({ ...slice, isFlagged: undefined });
    });
  return (await mapLimited(slices, count)).reduce((sum, each) => sum + each, 0);
}
