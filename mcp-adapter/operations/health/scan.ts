/**
 * Goes through every run that matches, newest first, and can stop and go on in another call. Slices of the runs take turns.
 * After its turn, a slice of mixed types gives its commonest type a slice of its own, so one busy type cannot hide the others.
 */
import { z } from 'zod';
import { mapLimited } from '../../../core/map-limited.js';
import { allOf, closedAs, differs, equals, IS_OPEN, isMatchable, timeBound } from '../../temporal/query.js';
import type { RunInfo } from '../../temporal/run-info.js';
import type { Visibility } from '../../temporal/visibility.js';

/** Each list has Temporal sort the runs anew, so turns are short only while they may bring up another type. */
const RUNS_A_TURN = { beforeSplit: 200, otherwise: 990 };
/** A page has a few more than a turn takes, since a turn ends only between two milliseconds. Temporal gives at most 1,000. */
const SPARE_ROWS = 10;
/** These bound the size of a query, and of a cursor. */
const MAX_TYPES = 8;
const MAX_TYPE_LENGTH = 100;

/** Times are those by which Temporal orders a list: the start of an open run, and the close of a closed one. */
export const sliceSchema = z.object({
  state: z.enum(['open', 'closed']),
  type: z.string().optional(),
  /** The types that it leaves out, since they have slices of their own. */
  otherTypes: z.array(z.string()).max(MAX_TYPES).optional(),
  from: z.int().min(0).max(8e15).optional(),
  before: z.int().min(0).max(8e15).optional(),
});

export type Slice = z.infer<typeof sliceSchema>;

/** A run that completed or continued as new needs no look. */
const ENDED_BADLY = (['FAILED', 'TIMED_OUT', 'TERMINATED', 'CANCELED'] as const).map(closedAs).join(' OR ');

export function queryOf({ state, type, otherTypes = [], from, before }: Slice): string {
  const time = state === 'open' ? 'StartTime' : 'CloseTime';
  return allOf(
    state === 'open' ? IS_OPEN : ENDED_BADLY,
    equals('WorkflowType', type),
    ...otherTypes.map((other) => differs('WorkflowType', other)),
    timeBound(time, '>=', from),
    timeBound(time, '<', before),
  );
}

const timeOf = ({ closedAt, startedAt }: RunInfo): number => closedAt ?? startedAt;

const canSplit = ({ type, otherTypes = [] }: Slice): boolean => type === undefined && otherTypes.length < MAX_TYPES;

const turnOf = (slice: Slice): number => (canSplit(slice) ? RUNS_A_TURN.beforeSplit : RUNS_A_TURN.otherwise);

async function* runsOf(visibility: Visibility, slice: Slice): AsyncGenerator<RunInfo> {
  for await (const page of visibility.listRuns(queryOf(slice), turnOf(slice) + SPARE_ROWS))
    // A query cannot hold every name, and then matches more.
    yield* page.filter(({ name }) => name === (slice.type ?? name));
}

function commonestType(runs: readonly RunInfo[]): string | undefined {
  const counts = new Map<string, number>();
  for (const { name } of runs)
    if (isMatchable(name) && name.length <= MAX_TYPE_LENGTH) counts.set(name, (counts.get(name) ?? 0) + 1);
  return [...counts].sort(([, a], [, b]) => b - a)[0]?.[0];
}

/** The slice without its commonest type, and then that type alone. */
function splitByType(slice: Slice, seen: readonly RunInfo[]): Slice[] {
  const { otherTypes = [] } = slice;
  const type = commonestType(seen);
  if (type === undefined || !canSplit(slice)) return [slice];
  return [
    { ...slice, otherTypes: [...otherTypes, type] },
    { ...slice, type, otherTypes: undefined },
  ];
}

/** Gives a turn's runs of the first slice in the line, puts the rest of it at the back, and so on until `isOver`. */
async function* takeTurns(visibility: Visibility, line: Slice[], isOver: () => boolean): AsyncGenerator<RunInfo> {
  for (let slice = line.shift(); slice; slice = isOver() ? undefined : line.shift()) {
    const seen: RunInfo[] = [];
    for await (const run of runsOf(visibility, slice)) {
      const last = seen.at(-1);
      // A turn ends between two milliseconds, so that a time alone says where the rest begins.
      if (last && timeOf(run) < timeOf(last) && (seen.length >= turnOf(slice) || isOver())) {
        line.push(...splitByType({ ...slice, before: timeOf(last) }, seen));
        break;
      }
      seen.push(run);
      yield run;
    }
  }
}

/** Visits each run of the slices once, a few at a time, until `isOver`. Gives the slices that are left. */
export async function scan(
  visibility: Visibility,
  slices: readonly Slice[],
  visit: (row: RunInfo) => Promise<void>,
  isOver: () => boolean,
): Promise<Slice[]> {
  const line = [...slices];
  await mapLimited(takeTurns(visibility, line, isOver), visit);
  return line;
}

/** About how many runs the slices hold. */
export async function countIn(visibility: Visibility, slices: readonly Slice[]): Promise<number> {
  const counts = await mapLimited(slices, (slice) => visibility.countRuns(queryOf(slice)));
  return counts.reduce((sum, each) => sum + each, 0);
}
