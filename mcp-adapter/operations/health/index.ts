/** What is failing or stuck in a namespace, grouped by cause. It examines everything, over as many calls as that takes. */
import { z } from 'zod';
import { hasCode, SteptrailError } from '../../../core/errors.js';
import { mapLimited } from '../../../core/map-limited.js';
import type { Project } from '../../../project/project.js';
import type { Temporal } from '../../temporal/connect.js';
import { allOf, closedAs, equals, timeBound } from '../../temporal/query.js';
import type { RunInfo } from '../../temporal/run-info.js';
import type { Visibility } from '../../temporal/visibility.js';
import type { DiagnosisClients } from '../diagnosis/diagnoser.js';
import { scheduleDrift } from './drift.js';
import { Examiner } from './examiner.js';
import { causeOf, groupOf, memberOf, type Group, type Member } from './groups.js';
import { countIn, scan, sliceSchema, type Slice } from './scan.js';
import { scheduleGroup } from './schedules.js';
import { fromToken, toToken } from './token.js';

const SCAN_MS = 30_000;
/** Past this many, completed runs are counted by Temporal, which cannot tell runs from executions. */
const MOST_COMPLETED = 5000;

type Clients = DiagnosisClients & Pick<Temporal, 'endpoint' | 'payloads' | 'schedules' | 'visibility'>;

const COUNTED = [
  'RUNNING',
  'RETRYING_AFTER_ERROR',
  'COMPLETED',
  'FAILED',
  'CANCELED',
  'TERMINATED',
  'TIMED_OUT',
] as const;

const cursorSchema = z.object({
  namespace: z.string(),
  type: z.string().optional(),
  since: z.int().min(0).max(8e15),
  slices: z.array(sliceSchema).max(50),
  /** The last schedule that was examined. Null once all have been. */
  schedulesAfter: z.string().nullable(),
  /** Of the executions that were examined. COMPLETED counts down, for each whose earlier run had completed. */
  counts: z.record(z.enum(COUNTED), z.int()),
  faults: z.int(),
  unread: z.int(),
});

type Cursor = z.infer<typeof cursorSchema>;

export interface HealthRequest {
  readonly workflowName?: string;
  /** Open executions count however old they are, since their faults show now. */
  readonly since: number;
  readonly cursor?: string;
  /** The most runs to examine in this call. */
  readonly limit?: number;
}

export interface Health {
  readonly since: number;
  readonly counts: Readonly<Record<(typeof COUNTED)[number], number>>;
  /** Those that this call found, the largest first. */
  readonly groups: readonly Group[];
  readonly examined: number;
  readonly remaining: number;
  readonly cursor?: string;
  /** Over all calls so far. */
  readonly faults: number;
  readonly unread: number;
  readonly notices: readonly string[];
}

function cursorOf(namespace: string, { workflowName: type, since, cursor }: HealthRequest): Cursor {
  if (cursor === undefined) {
    const counts = Object.fromEntries(COUNTED.map((status) => [status, 0])) as Cursor['counts'];
    const slices: Slice[] = [
      { state: 'open', type },
      { state: 'closed', type, from: since },
    ];
    return { namespace, type, since, slices, schedulesAfter: '', counts, faults: 0, unread: 0 };
  }
  const read = fromToken(cursorSchema, cursor);
  if (read?.namespace === namespace && (type ?? read.type) === read.type) return read;
  throw new SteptrailError(
    'INVALID_INPUT',
    "That cursor is damaged, or is another namespace's or workflow's. Give the last reply's whole, or leave it out to begin again.",
  );
}

/** Gives the faults, and the schedules that are left for a later call. */
async function examineSchedules(
  clients: Clients,
  { type, schedulesAfter }: Cursor,
  isOver: () => boolean,
): Promise<{ groups: Group[]; after: string | null; left: number; unread: number }> {
  if (schedulesAfter === null) return { groups: [], after: null, left: 0, unread: 0 };
  const ids = (await clients.schedules.listIds(type)).filter((id) => id > schedulesAfter);
  let begun = 0;
  let unread = 0;
  const groups = await mapLimited(ids, async (id) => {
    if (isOver()) return [];
    begun++;
    try {
      return (await scheduleGroup(clients, id)) ?? [];
    } catch (error) {
      if (!hasCode(error, 'UNAVAILABLE')) throw error;
      unread++;
      return [];
    }
  });
  return {
    groups: groups.flat(),
    after: begun === ids.length ? null : (ids[begun - 1] ?? schedulesAfter),
    left: ids.length - begun,
    unread,
  };
}

/** The executions that have a completed run, or only the number of such runs when there are too many. */
async function completedIn(
  visibility: Visibility,
  { type, since }: Cursor,
): Promise<{ ids?: Set<string>; count: number }> {
  const query = allOf(closedAs('COMPLETED'), equals('WorkflowType', type), timeBound('CloseTime', '>=', since));
  const runs = await visibility.countRuns(query);
  if (runs > MOST_COMPLETED) return { count: runs };
  const listed =
    runs === 0
      ? []
      : (await visibility.listExecutions(query, MOST_COMPLETED, ({ name }) => name === (type ?? name))).rows;
  return { ids: new Set(listed.map(({ executionId }) => executionId)), count: listed.length };
}

export async function assessHealth(clients: Clients, project: Project, request: HealthRequest): Promise<Health> {
  const {
    endpoint: { namespace },
    visibility,
  } = clients;
  const cursor = cursorOf(namespace, request);
  const until = Date.now() + SCAN_MS;
  const isLate = (): boolean => Date.now() > until;
  const examiner = new Examiner(clients, cursor.type !== undefined);
  const completed = await completedIn(visibility, cursor);

  const counts = { ...cursor.counts };
  const members = new Map<string, [Member, ...Member[]]>();
  const judged = new Set<string>();
  const tally = { begun: 0, unread: cursor.unread };
  const visit = async (row: RunInfo): Promise<void> => {
    tally.begun++;
    const examined = await examiner.examine(row);
    if (examined.kind === 'unread') tally.unread++;
    // One that closes during the scan is listed both as open and as closed.
    if (examined.kind !== 'judged' || judged.has(row.executionId)) return;
    judged.add(row.executionId);
    const { status, fault } = examined;
    counts[status === 'CONTINUED_AS_NEW' ? 'RUNNING' : status]++;
    if (completed.ids?.has(row.executionId)) counts.COMPLETED--;
    if (!fault) return;
    const [cause, member] = [causeOf(namespace, fault), memberOf(row, fault)];
    const others = members.get(cause);
    if (others) others.push(member);
    else members.set(cause, [member]);
  };
  const [slices, ofSchedules, drift] = await Promise.all([
    scan(visibility, cursor.slices, visit, () => isLate() || tally.begun >= (request.limit ?? Infinity)),
    examineSchedules(clients, cursor, isLate),
    request.cursor === undefined ? scheduleDrift(clients, project, cursor.type) : undefined,
  ]);

  const remaining = (await countIn(visibility, slices)) + ofSchedules.left;
  const isCounted = remaining + tally.unread === 0 && request.cursor === undefined;
  const ofRuns = [...members].map(([cause, each]) =>
    groupOf(cause, each, { namespace, since: cursor.since, type: cursor.type, isCounted }),
  );
  const groups = [...ofRuns, ...ofSchedules.groups, ...(drift?.groups ?? [])].sort(
    (a, b) => b.count - a.count || a.firstSeen - b.firstSeen,
  );
  const faults = groups.reduce((sum, { count }) => sum + count, cursor.faults);
  const unread = tally.unread + ofSchedules.unread + examiner.unreadQueues.length + (drift?.unread ? 1 : 0);
  const next: Cursor = { ...cursor, slices, schedulesAfter: ofSchedules.after, counts, faults, unread };
  return {
    since: cursor.since,
    counts: { ...counts, COMPLETED: Math.max(0, completed.count + counts.COMPLETED) },
    groups,
    examined: judged.size,
    remaining,
    cursor: remaining > 0 ? toToken(next) : undefined,
    faults,
    unread,
    notices: [
      remaining > 0 &&
        `About ${remaining} remain to be examined, so there may be more faults, and the counts are those so far. Call again with cursor.`,
      unread > 0 &&
        `${unread} execution(s), schedule(s) or task queue(s) could not be read in time, so there may be more faults. Call again without cursor.`,
      drift?.unread !== undefined && drift.unread,
      drift?.notice !== undefined && drift.notice,
      !completed.ids &&
        `With over ${MOST_COMPLETED} completed runs, COMPLETED counts runs, so a cron counts once for each.`,
    ].filter((notice) => notice !== false),
  };
}
