/** A child that is retried alone cannot ask again for the approval that let its parent start it. */
import { SteptrailError } from '../../core/errors.js';
import type { Temporal } from '../temporal/connect.js';
import { theExecution } from '../temporal/subjects.js';
import type { Execution } from '../trail/execution.js';
import { isGivenApproval } from '../trail/kept-approval.js';
import { guardsAnyOf, holdsApproval } from '../trail/resume-approvals.js';
import { childWorkflowsOf, type Step } from '../trail/step.js';
import { childApprovedInCode } from './descendant-approval.js';
import { ancestorsOf } from './family.js';
import { storedState } from './stored-state.js';

type Clients = Pick<Temporal, 'endpoint' | 'executions' | 'decoder'>;

/** The parent's step whose approval allowed `start` to run. */
async function approvalBefore(clients: Clients, parent: Execution, start: Step): Promise<Step | undefined> {
  const stored = await storedState(clients.decoder, parent);
  const earlier = parent.trail.steps.filter(({ ordinal }) => ordinal < start.ordinal);
  const inCode = (steps: readonly Step[]): Promise<Step | undefined> =>
    childApprovedInCode(
      clients,
      parent,
      steps.filter(({ completedAt = Infinity }) => completedAt <= start.startedAt),
    );
  if (!stored) return earlier.findLast(isGivenApproval) ?? inCode(earlier);
  const others = earlier.filter(({ path }) => path !== start.path);
  const guarding = others.filter(guardsAnyOf([start], others, stored.definition));
  return guarding.findLast((step) => holdsApproval(stored.plan, step, stored.definition)) ?? inCode(guarding);
}

/** Whether `child` is a call of an agent's tool that a person approved. */
function isApprovedToolCall(agent: Step, child: Execution): boolean {
  const toolPath = childWorkflowsOf(agent).findLast(({ childId }) => childId === child.id)?.label?.toolPath;
  return agent.substeps.some(({ wait }) => wait?.for === 'approval' && wait.path === toolPath);
}

/** Refuses to repeat the finished steps of `child`, if an approval above it let it start. */
export async function assertNoAncestorApproval(clients: Clients, child: Execution): Promise<void> {
  for (const { parent, step, child: started } of await ancestorsOf(clients.executions, child)) {
    if (!parent || !step) continue;
    const approval = isApprovedToolCall(step, started) ? step : await approvalBefore(clients, parent, step);
    if (!approval) continue;
    // Only the interpreter can ask again without going back to the approval.
    const { ordinal } = parent.run.isInterpreted ? step : approval;
    throw new SteptrailError(
      'INVALID_INPUT',
      `${theExecution(child.id)} ran after the approval "${approval.path}" of "${parent.id}", so repeating its finished steps needs a new one. Retry "${parent.id}" with fromStep ${ordinal}, which asks again and then repeats the whole child and all after it.`,
    );
  }
}
