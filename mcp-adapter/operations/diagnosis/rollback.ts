/** A rollback fixes the runs that a deploy broke, and may break those that have begun since. */
import { hasCode } from '../../../core/errors.js';
import { truncateLine } from '../../../core/text.js';
import { allOf, equals, IS_OPEN } from '../../temporal/query.js';
import type { Visibility } from '../../temporal/visibility.js';
import type { Finding } from '../../trail/diagnosis/diagnosis.js';
import type { Execution } from '../../trail/execution.js';

/** Temporal cannot count runs by their first build. The list has the newest first, and those are the ones that matter. */
const MAX_LISTED = 1000;

export interface BrokenRun {
  readonly workflowName: string;
  readonly taskQueue: string;
  /** The last build that could run it. */
  readonly workedOn?: string;
  /** Unknown for a run that is asleep, and that only a query has found to be broken. */
  readonly failingBuild?: string;
}

/** A sentence on the open runs of its type that began on the newer build. Undefined where builds cannot be told apart. */
export async function rollbackCaution(visibility: Visibility, broken: BrokenRun): Promise<string | undefined> {
  const { workflowName, taskQueue, workedOn, failingBuild } = broken;
  if (workedOn === undefined) return undefined;
  const query = allOf(IS_OPEN, equals('WorkflowType', workflowName), equals('TaskQueue', taskQueue));
  const rows = await visibility.firstRuns(query, MAX_LISTED);
  const firstBuilds = rows.flatMap((row) => (row.name === workflowName ? (row.firstBuildId ?? []) : []));
  const newer = failingBuild ?? firstBuilds[0];
  if (newer === undefined || newer === workedOn) return undefined;
  // A deployment's version is `deployment.build`, and a list may give only the build.
  const isNewer = (build = ''): boolean => newer === build || newer.endsWith(`.${build}`);
  const count = firstBuilds.filter(isNewer).length;
  const named = `of this type began on the newer build "${truncateLine(newer, 100)}"`;
  const isCut = rows.length === MAX_LISTED && isNewer(firstBuilds.at(-1));
  if (count === 0) return firstBuilds.length > 0 ? `No open run ${named}.` : undefined;
  return `${isCut ? 'At least ' : ''}${count} open run(s) ${named}, and may not replay after a rollback.`;
}

/** The finding, whose advice to roll back says what that puts at risk. */
export async function withRollbackCaution(
  visibility: Visibility,
  { name, taskQueue, run }: Execution,
  finding: Finding,
): Promise<Finding> {
  if (finding.code !== 'NONDETERMINISM') return finding;
  const failingBuild = finding.failure?.[0]?.worker?.build;
  const broken = { workflowName: name, taskQueue, workedOn: run.lastBuild, failingBuild };
  const caution = await rollbackCaution(visibility, broken).catch((error: unknown) => {
    if (!hasCode(error, 'UNAVAILABLE')) throw error;
    return 'The open runs that began on the newer build could not be counted, and may not replay after a rollback.';
  });
  if (caution === undefined) return finding;
  const remedies = finding.remedies?.map((remedy) =>
    remedy.kind === 'wait' ? { ...remedy, reason: `${remedy.reason} ${caution}` } : remedy,
  );
  return { ...finding, remedies };
}
