/** Turns what was examined into health's report. It makes no call. */
import type { IgnoreRule } from '../../../project/settings/ignore.js';
import { serverNow } from '../../../project/temporal/server-clock.js';
import { groupOf, type Group, type GroupScope } from './groups.js';
import type { Member } from './member.js';
import { isIgnored } from './ignore.js';
import type { Problem, RunRecord } from './record.js';
import { sumUnchecked, type Unchecked } from './unchecked.js';

export interface Findings {
  readonly records: Iterable<RunRecord>;
  /** From `examineSchedules` and `scheduleDrift`. */
  readonly ofSchedules?: readonly Group[];
}

export interface Report {
  /** The largest first, as the warnings are. */
  readonly groups: readonly Group[];
  readonly warnings: readonly Group[];
  /** How many runs and schedules have a fault or a warning that `ignore` matches. */
  readonly ignored: number;
  readonly unchecked: readonly Unchecked[];
}

const largestFirst = (a: Group, b: Group): number => b.count - a.count || a.firstSeen - b.firstSeen;

function groupsOf(problems: readonly Problem[], scope: GroupScope): Group[] {
  const byCause = new Map<string, [Member, ...Member[]]>();
  for (const { cause, member } of problems) {
    const members = byCause.get(cause);
    if (members) members.push(member);
    else byCause.set(cause, [member]);
  }
  return [...byCause].map(([cause, members]) => groupOf(cause, members, scope));
}

export function reportOf(findings: Findings, scope: GroupScope, ignore: readonly IgnoreRule[]): Report {
  const records = [...findings.records];
  const now = serverNow();
  const ignoredRoots = new Set<string>();
  const counts = (problem: Problem): boolean => {
    const { cause, errorTypes, member } = problem;
    const workflows = [member.workflowName, member.row.name];
    if (!isIgnored(ignore, { workflows, code: member.finding.code, cause, errorTypes, error: member.error }, now))
      return true;
    ignoredRoots.add(member.rootId);
    return false;
  };
  const faults = records.flatMap(({ fault }) => fault ?? []).filter(counts);
  const warnings = records.flatMap((record) => record.warnings).filter(counts);

  const { ofSchedules: allOfSchedules = [] } = findings;
  const ofSchedules = allOfSchedules.filter(
    ({ workflowName, code, cause }) => !isIgnored(ignore, { workflows: [workflowName], code, cause }, now),
  );
  return {
    groups: [...groupsOf(faults, scope), ...ofSchedules].sort(largestFirst),
    warnings: groupsOf(warnings, { ...scope, isWarning: true }).sort(largestFirst),
    ignored: ignoredRoots.size + allOfSchedules.length - ofSchedules.length,
    unchecked: sumUnchecked(
      records.flatMap(({ row, unchecked }) =>
        unchecked.map((reason) => ({ reason, count: 1, workflowNames: [row.name] })),
      ),
    ),
  };
}
