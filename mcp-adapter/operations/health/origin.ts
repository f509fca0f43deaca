/** When a cause began, and whether it began with a build. This takes calls, so it is done only for groups that are shown. */
import { hasCode, unlessNotFound } from '../../../core/errors.js';
import { mapLimited } from '../../../core/map-limited.js';
import { finishesBefore, withTimeLimit } from '../../async.js';
import type { Temporal } from '../../temporal/connect.js';
import { allOf, closedAs, equals, timeBound } from '../../temporal/query.js';
import { memoOf, type RunInfo } from '../../temporal/run-info.js';
import { rollbackCaution } from '../diagnosis/rollback.js';
import { fingerprintOf } from './fingerprint.js';
import { firstFailureBefore, type FirstFailure } from './first-failure.js';
import { rootsOf, type Group } from './groups.js';
import type { Member } from './member.js';

type Clients = Pick<Temporal, 'executions' | 'visibility'>;

const ORIGINS_MS = 8000;
const RETRIED = { atOnce: 8, most: 104 };
/** Fewer failures than this, or fewer runs that went well before, could be a coincidence. */
const MIN_RUNS = 3;
const EARLIER = { runs: 200, failures: 5 };
/** What has less than this chance is taken not to have happened by luck. */
const UNLIKELY = 0.05;

async function earliestFailure({ executions }: Clients, { members, firstSeen }: Group): Promise<FirstFailure> {
  const build = members.find(({ finding }) => (finding.since ?? firstSeen) === firstSeen)?.firstBuild;
  let earliest: FirstFailure = { time: firstSeen, build };
  const retried = members
    .flatMap(({ row, errorKey, retriedSince }) => (errorKey && retriedSince ? { row, errorKey, retriedSince } : []))
    .sort((a, b) => a.retriedSince - b.retriedSince)
    .slice(0, RETRIED.most);
  // An execution cannot have failed before it started, so most need no look.
  while ((retried[0]?.retriedSince ?? Infinity) < earliest.time) {
    const found = await mapLimited(retried.splice(0, RETRIED.atOnce), async ({ row, errorKey }) => {
      const execution = await executions.load({ executionId: row.executionId, runId: row.runId }).catch(unlessNotFound);
      return execution && firstFailureBefore(executions, execution, errorKey);
    });
    for (const each of found) if (each && each.time < earliest.time) earliest = each;
  }
  return earliest;
}

/** A run that had the same error before the group's first did: one that was retried since, or closed before `since`. */
async function hadSameErrorBefore({ executions }: Clients, rows: readonly RunInfo[], member: Member): Promise<boolean> {
  const failed = rows.filter((row) => row.closedAs === 'FAILED').slice(0, EARLIER.failures);
  const failures = await mapLimited(failed, (row) => executions.closingFailure(row).catch(unlessNotFound));
  return failures.some((failure) => failure && fingerprintOf(failure) === member.errorKey?.fingerprint);
}

/**
 * Whether the failures came with a build. At the rate at which runs have failed since, the earlier builds must have
 * completed too many to have been spared by luck, and this build must not have.
 */
async function beganWithBuild(clients: Clients, group: Group, time: number, build: string): Promise<boolean> {
  const onBuild = group.members.filter((member) => (member.firstBuild ?? member.build) === build);
  // Code that cannot replay what another build wrote needs no more proof.
  if (group.code === 'NONDETERMINISM') return onBuild.some(({ workedOn = build }) => workedOn !== build);
  const failures = rootsOf(onBuild).length;
  const [member] = onBuild;
  if (!member?.errorKey || failures < MIN_RUNS) return false;

  const { visibility } = clients;
  const ofWorkflow = allOf(equals('WorkflowType', group.workflowName), equals('TaskQueue', group.taskQueue));
  const query = allOf(ofWorkflow, timeBound('CloseTime', '<', time));
  const before = (await visibility.firstRuns(query, EARLIER.runs)).filter(({ name }) => name === group.workflowName);
  const buildOf = (row: RunInfo): string | undefined => (member.hasFlowVersion ? memoOf(row)?.version : row.buildId);
  const completedOn = before.flatMap((row) => (row.closedAs === 'COMPLETED' ? (buildOf(row) ?? []) : []));
  const earlierBuilds = completedOn.filter((other) => other !== build);
  const failsOnEarlierBuilds = group.members.some((other) => earlierBuilds.includes(other.build ?? build));
  if (earlierBuilds.length < MIN_RUNS || failsOnEarlierBuilds) return false;

  const since = await visibility.countRuns(
    allOf(ofWorkflow, closedAs('COMPLETED'), timeBound('CloseTime', '>=', time)),
  );
  const couldBeChance = (spared: number): boolean => (since / (since + failures)) ** spared >= UNLIKELY;
  if (couldBeChance(earlierBuilds.length) || !couldBeChance(completedOn.length - earlierBuilds.length)) return false;
  return !(await hadSameErrorBefore(clients, before, member));
}

async function withOrigin(clients: Clients, group: Group, isWhole: boolean): Promise<Group> {
  const [first] = group.members;
  if (!first) return group;
  const { time, build } = await earliestFailure(clients, group);
  // Lists show the closed runs that failed earlier, but not the open ones.
  const canNameBuild = build !== undefined && (isWhole || first.isClosed);
  const beganWith = canNameBuild && (await beganWithBuild(clients, group, time, build)) ? build : undefined;
  const caution =
    group.code === 'NONDETERMINISM' &&
    (await rollbackCaution(clients.visibility, { ...first, failingBuild: first.build }));
  return { ...group, firstSeen: time, beganWith, summary: [group.summary, caution].filter(Boolean).join(' ') };
}

/** Its `firstSeen` and its lack of a build must not pass for findings. */
function untraced(group: Group): Group {
  if (group.members.length === 0) return group;
  return { ...group, summary: `${group.summary} When it began, and with which build, could not be traced in time.` };
}

/**
 * Gives each group the time of its first failure before any retry, and `beganWith`. One that there is no time for says so.
 *
 * @param isWhole False if other calls of the scan may find more members.
 */
export async function withOrigins(
  clients: Clients,
  groups: readonly Group[],
  isWhole = true,
  limitMs = ORIGINS_MS,
): Promise<Group[]> {
  const traced = new Map<Group, Group>();
  await withTimeLimit(limitMs, undefined, (late) => {
    const tracing = mapLimited(groups, async (group) => {
      if (late.aborted) return;
      try {
        traced.set(group, await withOrigin(clients, group, isWhole));
      } catch (error) {
        if (!hasCode(error, 'UNAVAILABLE')) throw error;
      }
    });
    return finishesBefore(tracing, late);
  });
  return groups.map((group) => traced.get(group) ?? untraced(group));
}
