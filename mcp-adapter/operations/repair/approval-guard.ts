/** Keeps a repair from leading a flow round an approval. */
import { SteptrailError, unlessNotFound } from '../../../core/errors.js';
import type { Temporal } from '../../temporal/connect.js';
import { codeChildrenOf, hasConditionalApproval } from '../../trail/conditional-approval.js';
import type { Execution } from '../../trail/execution.js';
import { workRedone, type ResetPlan } from '../../trail/reset-plan.js';
import { holdsApproval } from '../../trail/resume-approvals.js';
import type { Step } from '../../trail/step.js';
import type { Actor } from '../actor.js';
import { isCodeFlow } from '../approval-below.js';
import { storedState } from '../stored-state.js';

type Clients = Pick<Temporal, 'decoder' | 'endpoint' | 'executions'>;

/** Whether data can decide an approval in this execution, or in one that waits for it. One that cannot be read may have such. */
async function canBeSteered(clients: Clients, actor: Actor, execution: Execution): Promise<boolean> {
  const { isInterpreted, start } = execution.run;
  const stored = await storedState(clients.decoder, execution);
  if (!stored && (isInterpreted || start?.memo?.isEncrypted)) return true;
  const flows = Object.values(stored?.plan.flows ?? {}).map(({ definition }) => definition);
  if (hasConditionalApproval(flows)) return true;
  // What code branches on cannot be seen, so any approval that it may ask for counts as conditional.
  if (!isInterpreted && execution.trail.steps.some(({ type }) => type === 'approval')) return true;
  const code = [
    ...(stored ? codeChildrenOf(stored.plan) : []),
    ...(isCodeFlow(clients, execution) ? [execution.name] : []),
  ];
  for (const flow of code) if (await actor.codeMayAsk(flow, execution.taskQueue)) return true;
  if (start?.parentId === undefined) return false;
  const parent = await clients.executions.load({ executionId: start.parentId }, { fromStep: 1 }).catch(unlessNotFound);
  return parent !== undefined && !parent.close && canBeSteered(clients, actor, parent);
}

/** A flow can branch on the outcome of a step or a child, so whoever decides that outcome could steer it round an approval. */
export async function assertMayDecideOutcome(
  clients: Clients,
  actor: Actor,
  execution: Execution,
  action: string,
): Promise<void> {
  if (actor.scopes.includes('approve') || !(await canBeSteered(clients, actor, execution))) return;
  throw new SteptrailError(
    'FORBIDDEN',
    `In this flow or one above it, data may decide whether an approval is asked for, or of whom. ${action} could change that, so it needs the scope "approve" as well.`,
  );
}

/** A finished child that holds an approval, and that a reset would keep while it repeats the work after it. */
export async function keptApprovingChild(
  clients: Clients,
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
