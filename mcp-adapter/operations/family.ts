/** Reads the executions above and below one, for a plan. */
import { unlessNotFound } from '../../core/errors.js';
import { mapLimited } from '../../core/map-limited.js';
import type { Executions, Reach } from '../temporal/executions.js';
import type { Execution } from '../trail/execution.js';
import type { Ancestor, Children } from '../trail/hazards.js';
import type { Operation } from '../trail/run-history.js';
import { childWorkflowsOf, type Step } from '../trail/step.js';

const ALL_RUNS: Reach = { fromStep: 1, isUnlimited: true };
/** Beyond this many children, a plan assumes that each has finished work. */
export const MAX_CHILDREN = 500;

/** Nearest first. */
export async function ancestorsOf(executions: Executions, child: Execution): Promise<Ancestor[]> {
  const parentId = child.runs[0]?.start?.parentId;
  if (parentId === undefined) return [];
  const parent = await executions.load({ executionId: parentId }, ALL_RUNS).catch(unlessNotFound);
  const step = parent?.trail.steps.findLast((each) =>
    childWorkflowsOf(each).some(({ childId }) => childId === child.id),
  );
  // Without the step, the id may have gone to an execution that is not an ancestor.
  const above = parent && step ? await ancestorsOf(executions, parent) : [];
  return [{ child, parentId, parent, step }, ...above];
}

/** The child with any retry that it has had alone, unless its id has gone to another execution. */
async function loadChild(executions: Executions, operation: Operation): Promise<Execution | undefined> {
  const latest = await executions.loadChild({ ...operation, end: undefined }, ALL_RUNS);
  const isSame = latest?.runs.some(({ runId, start }) => [runId, start?.originalRunId].includes(operation.childRunId));
  return isSame ? latest : executions.loadChild(operation, ALL_RUNS);
}

/** The children that these steps started, and all below them. */
export async function descendantsOf(executions: Executions, steps: readonly Step[]): Promise<Children> {
  const children = new Map<Operation, Execution>();
  let room = MAX_CHILDREN;
  for (let level = steps; level.length > 0 && room > 0;) {
    const operations = level.flatMap(childWorkflowsOf).slice(0, room);
    room -= operations.length;
    const found = await mapLimited(operations, async (operation) => {
      const child = await loadChild(executions, operation);
      if (child) children.set(operation, child);
      return child?.trail.steps ?? [];
    });
    level = found.flat();
  }
  return children;
}

export function openChildrenOf({ openWork }: Execution): Operation[] {
  return openWork.flatMap(({ substep }) => (substep?.operation?.type === 'child_workflow' ? substep.operation : []));
}

/** The execution, and then the open children that it waits for, at any depth. */
export async function openFamilyOf(executions: Executions, execution: Execution): Promise<Execution[]> {
  const family = [execution];
  for (let level = [execution]; level.length > 0;) {
    const operations = level.flatMap(openChildrenOf).slice(0, MAX_CHILDREN + 1 - family.length);
    const children = await mapLimited(operations, (operation) => executions.loadChild(operation));
    level = children.flatMap((child) => (child && !child.close ? child : []));
    family.push(...level);
  }
  return family;
}
