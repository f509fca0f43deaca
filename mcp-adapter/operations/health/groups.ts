/** Faults, or warnings, that have one cause. */
import { sha256 } from '../../../platform/hash.js';
import { serverNow } from '../../../project/temporal/server-clock.js';
import type { Remedy } from '../../trail/diagnosis/remedies.js';
import { MAX_EXAMPLES, MAX_VARIANTS } from '../../trail/group-limits.js';
import { groupBy } from '../../trail/stats/samples.js';
import type { Verdict } from '../diagnosis/diagnoser.js';
import { batchOffer } from './batch-offer.js';
import { fingerprintOf } from './fingerprint.js';
import type { GroupKey } from './group-id.js';
import type { GroupCode, Member } from './member.js';
import { variantsOf } from './variants.js';

const hashOf = (parts: readonly unknown[]): string => sha256(JSON.stringify(parts), 12);

/**
 * The same for all faults of one cause, in any call and any process. A batch on staging's group must not take in
 * production's runs of that flow.
 */
export function causeOf(namespace: string, { execution, finding }: Verdict<GroupCode>): string {
  const { code, step, failure, unserved } = finding;
  if (unserved) return hashOf([namespace, code, unserved.taskQueue, unserved.version]);
  // One change of code breaks runs wherever each has got to, and the error quotes that place.
  const place = code === 'NONDETERMINISM' ? [] : [step?.nodeId, failure && fingerprintOf(failure)];
  return hashOf([namespace, code, execution.taskQueue, execution.name, ...place]);
}

/** How many root executions have a value. Null counts those that have none. */
export interface Tally {
  readonly value: string | null;
  readonly count: number;
}

export interface Variant {
  /** With `…` where its members differ. */
  readonly error: string;
  readonly count: number;
  readonly key: GroupKey;
}

export interface Group {
  /** Absent for a schedule, which no batch acts on. */
  readonly key?: GroupKey;
  readonly cause: string;
  readonly code: GroupCode;
  readonly workflowName: string;
  /** That of the execution where it first showed. Absent for a schedule. */
  readonly taskQueue?: string;
  readonly scheduleId?: string;
  /** That of the execution where it first showed. */
  readonly summary: string;
  /** `withOrigins` takes it back past the members' retries. */
  readonly firstSeen: number;
  readonly lastSeen: number;
  readonly count: number;
  readonly executionIds: readonly string[];
  /** The commonest distinct errors. */
  readonly variants: readonly Variant[];
  /** By worker build or flow version, the commonest first. Empty when none is known. */
  readonly builds: readonly Tally[];
  /** The build with which the cause began. Only `withOrigins` sets it. */
  readonly beganWith?: string;
  readonly remedies: readonly Remedy[];
  /** None for a schedule. */
  readonly members: readonly Member[];
}

type ScheduleFault = Pick<Group, 'code' | 'workflowName' | 'summary' | 'firstSeen' | 'executionIds' | 'remedies'>;

export function groupOfSchedule(scheduleId: string, fault: ScheduleFault): Group {
  const cause = hashOf([fault.code, scheduleId]);
  return { ...fault, cause, scheduleId, lastSeen: serverNow(), count: 1, variants: [], builds: [], members: [] };
}

export interface GroupScope {
  readonly namespace: string;
  readonly since: number;
  /** The one workflow that was examined, with its children. */
  readonly type?: string;
  /** Whether these are all of the group's members, so that their number can bound a batch. */
  readonly isCounted: boolean;
  /** Whether the members have a warning, and not a fault. */
  readonly isWarning?: boolean;
}

/** The workflow type of every run through which a batch can find the group, if there is one. */
function typeOf(members: readonly [Member, ...Member[]], { type, isCounted }: GroupScope): string | undefined {
  const [{ row, workflowName, isOfQueue }] = members;
  if (type !== undefined) return type;
  if (isCounted) return members.every((other) => other.row.name === row.name) ? row.name : undefined;
  return isOfQueue ? undefined : workflowName;
}

const REPLAY_FAULTS: readonly GroupCode[] = ['NONDETERMINISM', 'UNKNOWN_WORKFLOW_TYPE', 'PAYLOAD_UNAVAILABLE'];

function keyOf(cause: string, members: readonly [Member, ...Member[]], first: Member, scope: GroupScope): GroupKey {
  const lastFailure = members.reduce(
    (last, { row, finding }) => Math.max(last, row.closedAt ?? 0, finding.failedAt ?? 0),
    0,
  );
  const isMixed = members.some(({ isClosed }) => isClosed !== first.isClosed);
  return {
    namespace: scope.namespace,
    cause,
    state: first.isClosed ? 'closed' : 'open',
    isMixed: isMixed || undefined,
    isWarning: scope.isWarning,
    needsReplay: REPLAY_FAULTS.includes(first.finding.code) || undefined,
    type: typeOf(members, scope),
    viaParents: scope.type !== undefined || undefined,
    since: first.isClosed || isMixed ? scope.since : undefined,
    // The members that other calls of the scan find may have failed later than these.
    asOf: scope.isCounted ? lastFailure : Math.max(lastFailure, serverNow()),
  };
}

export const rootsOf = (members: readonly Member[]): string[] => [...new Set(members.map(({ rootId }) => rootId))];

export function tally(members: readonly Member[], valuesOf: (member: Member) => readonly string[]): Tally[] {
  const ofRoots = [...groupBy(members, ({ rootId }) => rootId).values()].flatMap((family): (string | null)[] => {
    const values = new Set(family.flatMap(valuesOf));
    return values.size > 0 ? [...values] : [null];
  });
  return [...groupBy(ofRoots, (value) => value)]
    .map(([value, { length: count }]) => ({ value, count }))
    .sort((a, b) => b.count - a.count || String(a.value).localeCompare(String(b.value)));
}

/** Describe names the worker of a failed attempt and not its build, which another member's history may give. */
function buildsOf(members: readonly Member[]): Tally[] {
  const ofWorkers = new Map(members.flatMap(({ worker, build }) => (worker && build ? [[worker, build]] : [])));
  const builds = tally(members, ({ build, worker = '' }) => [build ?? ofWorkers.get(worker) ?? []].flat());
  return builds.some(({ value }) => value !== null) ? builds : [];
}

export function groupOf(cause: string, members: readonly [Member, ...Member[]], scope: GroupScope): Group {
  const now = serverNow();
  const first = members.reduce((a, b) => ((b.finding.since ?? now) < (a.finding.since ?? now) ? b : a));
  const key = keyOf(cause, members, first, scope);
  const rootIds = rootsOf(members);
  const variants = variantsOf(members);
  const shown = variants.slice(0, MAX_VARIANTS);
  // Nobody can tell that a batch suits an error which they have not seen.
  const batch =
    shown.length === variants.length
      ? batchOffer(members, key, scope.isCounted)
      : batchOffer(
          shown.flatMap((variant) => variant.members),
          { ...key, variants: shown.map(({ pattern }) => pattern) },
          scope.isCounted,
        );
  const look: Remedy = {
    kind: 'diagnose',
    executionId: first.row.executionId,
    risk: 'none',
    reason: 'See one of them, with its evidence and its own repair.',
  };
  return {
    key,
    cause,
    code: first.finding.code,
    workflowName: first.workflowName,
    taskQueue: first.taskQueue,
    summary: first.finding.summary,
    firstSeen: first.finding.since ?? now,
    lastSeen: members.reduce((last, { lastSeen = now }) => Math.max(last, lastSeen), 0),
    count: rootIds.length,
    executionIds: rootIds.slice(0, MAX_EXAMPLES),
    variants: shown.map(({ error, pattern, members: alike }) => ({
      error,
      count: rootsOf(alike).length,
      key: { ...key, variants: [pattern] },
    })),
    builds: buildsOf(members),
    remedies: [...(scope.isWarning ? [] : batch), look],
    members,
  };
}
