/** A child that has finished is not asked again where TypeScript lies between its approval and the work that would repeat. */
import { SteptrailError } from '../../core/errors.js';
import { mapLimited } from '../../core/map-limited.js';
import type { Temporal } from '../temporal/connect.js';
import { theExecution } from '../temporal/subjects.js';
import { codeChildrenOf } from '../trail/conditional-approval.js';
import type { Execution } from '../trail/execution.js';
import { hasEffect, isGivenApproval } from '../trail/kept-approval.js';
import type { Rework } from '../trail/rework.js';
import { childWorkflowsOf, type Step } from '../trail/step.js';
import { stepTitle } from '../trail/words.js';
import type { Actor } from './actor.js';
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

/**
 * Finished work may repeat under such an approval only for a caller who could approve. The child is not run again
 * unasked, as a YAML one would be taken up, since all its own steps would then have their effects twice.
 */
export async function assertMayRepeat(
  clients: Clients,
  actor: Actor,
  execution: Execution,
  rework: Rework,
): Promise<void> {
  const own = new Set(
    rework.repeated.flatMap(({ executionId, ordinal }) => (executionId === execution.id ? ordinal : [])),
  );
  const repeated = execution.trail.steps.filter(({ ordinal }) => own.has(ordinal));
  const last = repeated.findLast(hasEffect);
  if (!last || actor.scopes.includes('approve')) return;
  const refusal = (why: string): SteptrailError =>
    new SteptrailError(
      'FORBIDDEN',
      `${theExecution(execution.id)} was not changed: that repeats work that ${why}, without asking again. It needs the scope "approve" as well.`,
    );
  const hidesEarlierSteps = execution.hasUnreadRuns && isCodeFlow(clients, execution);
  if (hidesEarlierSteps && (await actor.codeMayAsk(execution.name, execution.taskQueue)))
    throw refusal('an earlier run, which cannot be read, may have had approved');
  const again = new Set(repeated);
  const kept = execution.trail.steps.filter((step) => step.status === 'COMPLETED' && !again.has(step));
  // In a resumed run, a step that runs again before the child can change what the child's approval was for.
  const inTheWay = execution.run.isInterpreted ? kept : kept.filter(({ ordinal }) => ordinal < last.ordinal);
  const child = await childApprovedInCode(clients, execution, inTheWay);
  if (child) throw refusal(`was approved in the child of ${stepTitle(child)}`);
}
