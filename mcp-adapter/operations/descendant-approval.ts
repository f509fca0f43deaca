/**
 * Finds an approval in a finished child that a retry would not ask for again, because a TypeScript flow lies between
 * the approval and the repeated work.
 */
import { mapLimited } from '../../core/map-limited.js';
import { codeChildrenOf } from '../../workflows/language/definition/walk.js';
import type { Temporal } from '../temporal/connect.js';
import type { Execution } from '../trail/execution.js';
import { isGivenApproval } from '../trail/kept-approval.js';
import { childWorkflowsOf, type Step } from '../trail/step.js';
import { storedState } from './stored-state.js';

type Clients = Pick<Temporal, 'endpoint' | 'executions' | 'decoder'>;

/** Whether a run that is not YAML is a TypeScript flow, as opposed to another team's workflow. */
export function isCodeFlow({ endpoint }: Pick<Temporal, 'endpoint'>, { run, taskQueue, trail }: Execution): boolean {
  if (run.isInterpreted) return false;
  return taskQueue === endpoint.taskQueue || trail.steps.some(({ operation }) => operation === undefined);
}

async function reachesCode(clients: Clients, execution: Execution): Promise<boolean> {
  const stored = await storedState(clients.decoder, execution);
  return stored ? codeChildrenOf(stored.plan).length > 0 : isCodeFlow(clients, execution);
}

/**
 * The first of `steps` whose child, or a descendant, was given an approval that the interpreter does not keep track of.
 *
 * @param isUnderCode Whether a TypeScript flow lies above. If not, a YAML child's own approvals do not count.
 */
export async function childApprovedInCode(
  clients: Clients,
  execution: Execution,
  steps: readonly Step[],
  isUnderCode = false,
): Promise<Step | undefined> {
  const children = steps.flatMap((step) => childWorkflowsOf(step).map((operation) => ({ step, operation })));
  if (children.length === 0 || !(isUnderCode || (await reachesCode(clients, execution)))) return undefined;
  const isInCode = isUnderCode || !execution.run.isInterpreted;
  const approved = await mapLimited(children, async ({ operation }) => {
    // With no end, a child is read to the last run of its chain.
    const child = await clients.executions.loadChild({ ...operation, end: undefined }, { fromStep: 1 });
    if (!child) return false;
    if ((isInCode || !child.run.isInterpreted) && child.trail.steps.some(isGivenApproval)) return true;
    return (await childApprovedInCode(clients, child, child.trail.steps, isInCode)) !== undefined;
  });
  return children[approved.indexOf(true)]?.step;
}
