/** The reset of an open run. */
import type { Signature } from '../../temporal/repairs.js';
import type { Execution } from '../../trail/execution.js';
import { planReset, workRedone, type ResetPlan } from '../../trail/reset-plan.js';
import { holdsApproval } from '../../trail/resume-approvals.js';
import type { Step } from '../../trail/step.js';
import { stepTitle } from '../../trail/words.js';
import { childStatesOf } from '../diagnosis/children.js';
import type { Plan } from '../plan.js';
import { planOfReset, refusedReset } from '../reset.js';
import type { RetryClients } from '../retry.js';
import { storedState } from '../stored-state.js';
import type { RepairRequest } from './plan.js';

/** A finished child that holds an approval, and that a reset would keep while it repeats the work after it. */
async function keptApprovingChild(
  clients: RetryClients,
  execution: Execution,
  plan: ResetPlan,
): Promise<Step | undefined> {
  const again = workRedone(plan);
  const stored = again.length > 0 ? await storedState(clients.decoder, execution) : undefined;
  if (!stored) return undefined;
  return execution.trail.steps.find(
    (step) =>
      step.type === 'workflow' &&
      step.status === 'COMPLETED' &&
      !again.includes(step) &&
      holdsApproval(stored.plan, step, stored.definition),
  );
}

/** @param step The one that was asked for, or else the one that the diagnosis names. */
export async function planOpenReset(
  clients: RetryClients,
  execution: Execution,
  step: Step | undefined,
  { step: namedFrom, reapplySignals }: Pick<RepairRequest, 'step' | 'reapplySignals'>,
  signature: Signature,
): Promise<Plan<void>> {
  const { openChildren } = await childStatesOf(clients.executions, execution.runs);
  const planned = planReset(execution, step, { openChildren, reapplySignals });
  if (planned.kind === 'impossible') throw refusedReset(execution.id, planned.why, planned.earlier, 'step');
  const approving = await keptApprovingChild(clients, execution, planned.plan);
  if (approving) {
    const why = `that repeats work that ${stepTitle(approving)} approved, without asking again`;
    throw refusedReset(execution.id, why, approving, 'step');
  }
  const plan = await planOfReset(clients, execution, planned.plan, namedFrom, signature);
  const target = step ? `before ${stepTitle(step)}` : 'the workflow task that fails';
  return {
    ...plan,
    effect: `The run is terminated, and a new one goes on from ${target}. ${plan.effect}`,
    async apply() {
      await plan.apply();
    },
  };
}
