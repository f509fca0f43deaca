import { unlessNotFound } from '../../../core/errors.js';
import { mapLimited } from '../../../core/map-limited.js';
import type { Executions } from '../../temporal/executions.js';
import type { DescribedRun } from '../../temporal/run-info.js';
import type { Facts } from '../../trail/diagnosis/diagnosis.js';
import type { Execution } from '../../trail/execution.js';
import type { Operation, RunHistory } from '../../trail/run-history.js';

const MAX_EARLIER_CHILDREN = 100;

export type ChildStates = Required<Pick<Facts, 'openChildren' | 'closedChildren'>>;

/** Describes the last run of the child that an operation started, even if its id has since been reused. */
export async function describeChild(
  executions: Executions,
  executionId: string,
  runId: string,
): Promise<DescribedRun | undefined> {
  const latest = await executions.describe({ executionId }).catch(unlessNotFound);
  const isSameChain = latest === undefined || (latest.firstRunId ?? runId) === runId;
  return isSameChain ? latest : executions.describe({ executionId, runId }).catch(unlessNotFound);
}

/** The current state of the children that these runs show as open. */
export async function childStatesOf(
  executions: Executions,
  runs: readonly Pick<RunHistory, 'operations'>[],
): Promise<ChildStates> {
  const openChildren = new Set<string>();
  const closedChildren = new Map<string, { status: string; at?: number }>();
  const unended = runs.flatMap(({ operations }) => operations).filter(({ end }) => !end);
  await mapLimited(unended, async ({ childId, childRunId }) => {
    if (childId === undefined || childRunId === undefined) return;
    const child = await describeChild(executions, childId, childRunId);
    if (child && !child.closedAs) openChildren.add(childRunId);
    else closedChildren.set(childRunId, { status: child?.closedAs ?? 'past retention', at: child?.closedAt });
  });
  return { openChildren, closedChildren };
}

/** The children that outlived a run which continued as new. Any other was ended by that close. */
export function childrenLeftOpen({ close, operations }: RunHistory): Operation[] {
  if (close?.status !== 'CONTINUED_AS_NEW') return [];
  return operations.filter(({ childOptions, end }) => !end && childOptions?.parentClosePolicy === 'ABANDON');
}

/** The current state of the latest children that earlier runs left open. Undefined if there are none. */
export async function earlierChildStates(
  executions: Executions,
  { runs }: Execution,
): Promise<ChildStates | undefined> {
  const operations = runs.slice(0, -1).flatMap(childrenLeftOpen).slice(-MAX_EARLIER_CHILDREN);
  return operations.length > 0 ? childStatesOf(executions, [{ operations }]) : undefined;
}
