/** The answer of `steptrail replay`. */
import { truncateLine } from '../../core/text.js';
import { lines } from '../../mcp-adapter/replies/outline.js';
import type { ReplayGroup } from './tally.js';

export interface Scope {
  readonly namespace: string;
  /** Null for all of the namespace's queues. */
  readonly taskQueue: string | null;
  readonly includesPinned: boolean;
  /** The open runs that were left out, by their task queue. */
  readonly otherQueues: readonly { readonly taskQueue: string; readonly runs: number }[];
  /** Whether the default queue has no open run, while another has runs of the project's flows. */
  readonly mayBeWrongQueue: boolean;
}

export interface ReplayReport extends Omit<Scope, 'includesPinned' | 'mayBeWrongQueue'> {
  readonly canTakeOver: boolean;
  readonly summary: string;
  readonly groups: readonly ReplayGroup[];
  readonly notices: readonly string[];
}

const MAX_QUEUES_NAMED = 5;

function total(groups: readonly ReplayGroup[], ...results: ('passed' | 'failed' | 'unchecked')[]): number {
  return groups.flatMap((group) => results.map((result) => group[result])).reduce((sum, count) => sum + count, 0);
}

export function placeOf({ namespace, taskQueue }: Pick<Scope, 'namespace' | 'taskQueue'>): string {
  return `${taskQueue === null ? '' : `on the task queue "${truncateLine(taskQueue)}" `}in the namespace "${namespace}"`;
}

function summaryOf(scope: Scope, counted: readonly ReplayGroup[], hasPinned: boolean): string {
  const [failed, unchecked] = [total(counted, 'failed'), total(counted, 'unchecked')];
  const all = total(counted, 'passed', 'failed', 'unchecked');
  const runs = `${hasPinned ? 'unpinned ' : ''}open run(s) ${placeOf(scope)}`;
  if (failed > 0) return `No: this code cannot take over ${failed} of the ${all} ${runs}.`;
  if (unchecked > 0) return `Unknown: ${unchecked} of the ${all} ${runs} could not be checked.`;
  if (scope.mayBeWrongQueue)
    return `Unknown: there are no ${runs}, but another queue has runs of these flows. Name the workers' queue with --task-queue.`;
  return all === 0 ? `Nothing to take over: there are no ${runs}.` : `Yes: this code can take over all ${all} ${runs}.`;
}

export function reportOf(scope: Scope, groups: readonly ReplayGroup[]): ReplayReport {
  const { namespace, taskQueue, otherQueues } = scope;
  const pinned = scope.includesPinned ? [] : groups.filter(({ pinnedTo }) => pinnedTo !== null);
  const counted = groups.filter((group) => !pinned.includes(group));
  const canTakeOver = total(counted, 'failed', 'unchecked') === 0 && !scope.mayBeWrongQueue;
  const named = otherQueues
    .slice(0, MAX_QUEUES_NAMED)
    .map((other) => `${other.runs} on "${truncateLine(other.taskQueue)}"`);
  const notices = [
    pinned.length > 0 &&
      `${total(pinned, 'passed', 'failed', 'unchecked')} pinned run(s) stay with their version, so keep its workers. ${total(pinned, 'passed')} of them could be moved to this code. --include-pinned makes them count.`,
    otherQueues.length > 0 &&
      `Open runs on ${otherQueues.length} other task queue(s) were left out: ${named.join(', ')}${otherQueues.length > named.length ? ', …' : '.'}`,
    !canTakeOver &&
      taskQueue === null &&
      hasSeveralQueues(groups) &&
      'If this code serves only one of these task queues, name it with --task-queue.',
  ].filter((notice) => notice !== false);
  const summary = summaryOf(scope, counted, pinned.length > 0);
  return { canTakeOver, summary, namespace, taskQueue, groups, otherQueues, notices };
}

function hasSeveralQueues(groups: readonly ReplayGroup[]): boolean {
  return new Set(groups.map(({ taskQueue }) => taskQueue)).size > 1;
}

function groupText(group: ReplayGroup, showsQueue: boolean): string {
  const { type, taskQueue, build, pinnedTo, passed, failed, unchecked, failingAlready } = group;
  const counts = [
    passed > 0 && `${passed} passed`,
    failed > 0 &&
      `${failed} failed${failingAlready > 0 ? ` (${failingAlready} also with the code that runs now)` : ''}`,
    unchecked > 0 && `${unchecked} unchecked`,
  ];
  const heading = [
    `${truncateLine(type)}${showsQueue ? ` on ${truncateLine(taskQueue)}` : ''}`,
    build === null ? 'no build' : `build ${truncateLine(build, 60)}`,
    pinnedTo !== null && `pinned to ${truncateLine(pinnedTo)}`,
    counts.filter(Boolean).join(', '),
  ];
  return lines(
    heading.filter(Boolean).join(' · '),
    [group.firstFailed, group.firstUnchecked].map(
      (first) => first && `  ${truncateLine(first.executionId)}: ${first.reason}`,
    ),
  );
}

export function reportText({ summary, groups, notices }: ReplayReport): string {
  const showsQueue = hasSeveralQueues(groups);
  return lines(
    groups.map((group) => groupText(group, showsQueue)),
    notices,
    summary,
  );
}
