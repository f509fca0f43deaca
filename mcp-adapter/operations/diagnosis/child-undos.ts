/** Looks for a failed undo in the children that an execution has seen end. Their parent may show no sign of it. */
import { mapLimited } from '../../../core/map-limited.js';
import type { Executions } from '../../temporal/executions.js';
import { failedUndos } from '../../trail/diagnosis/undo-rules.js';
import type { Execution } from '../../trail/execution.js';
import { mayHaveKey, mayHaveUndos } from '../../trail/flow-keys.js';
import { childWorkflowsOf, isToolChild, lastAttempts, mainChildOf } from '../../trail/step.js';
import { stepTitle } from '../../trail/words.js';

export interface FailedUndoInChild {
  readonly child: Execution;
  /** How it was reached. */
  readonly route: readonly string[];
}

interface Search {
  /** How many more children it may read. */
  children: number;
  /** A child completes after a failed undo only if a container's retry gave up and the flow went on. */
  readonly entersCompleted: boolean;
}

/** Code may start any flow, so only a YAML run can be known to have no undos below it, by the flows that it carries. */
export function childrenMayHaveUndos(execution: Execution): boolean {
  if (execution.run.isInterpreted) return mayHaveUndos(execution) && mayHaveKey(execution, 'workflow');
  return execution.runs.some(({ operations }) => operations.some(({ type }) => type === 'child_workflow'));
}

export async function findFailedUndoInChildren(
  executions: Executions,
  parent: Execution,
  search: Search,
): Promise<FailedUndoInChild | undefined> {
  if (!childrenMayHaveUndos(parent)) return undefined;
  const children = lastAttempts(parent.trail.steps).flatMap((step) =>
    childWorkflowsOf(step)
      .filter((operation) => isToolChild(operation) || operation === mainChildOf(step))
      .map((operation) => ({ step, operation })),
  );
  const ended = children.flatMap(({ step, operation }) => {
    const isCompleted = operation.end?.status === 'COMPLETED';
    const isSuspect = operation.end && (!isCompleted || (search.entersCompleted && parent.run.isInterpreted));
    return isSuspect ? [{ step, operation, isCompleted }] : [];
  });
  const examined = ended.sort((a, b) => Number(a.isCompleted) - Number(b.isCompleted)).slice(0, search.children);
  search.children -= examined.length;
  const found = await mapLimited(examined, async ({ step, operation }): Promise<FailedUndoInChild[]> => {
    // Read the child's latest run, since it may have been retried alone.
    const last = await executions.loadChild({ ...operation, end: undefined });
    if (!last) return [];
    const child = mayHaveUndos(last) ? await executions.extend(last, { fromStep: 1 }) : last;
    const below =
      failedUndos(child).length > 0 ? { child, route: [] } : await findFailedUndoInChildren(executions, child, search);
    return below ? [{ ...below, route: [`Reached from ${stepTitle(step)} of ${parent.id}.`, ...below.route] }] : [];
  });
  return found.flat()[0];
}
