/**
 * The one rule for calls that could bypass an approval. A flow can branch on the outcome of a step or a child, and an
 * approval covers its work once. So a call that decides a step's outcome, or repeats finished work, in or below a flow
 * that may ask for approval needs the scope `approve` too.
 */
import { SteptrailError, unlessNotFound } from '../../core/errors.js';
import { codeChildrenOf } from '../../workflows/language/definition/walk.js';
import type { Temporal } from '../temporal/connect.js';
import { theExecution } from '../temporal/subjects.js';
import type { Execution } from '../trail/execution.js';
import type { Rework } from '../trail/rework.js';
import type { RunHistory } from '../trail/run-history.js';
import { hasApproval } from '../trail/stored-plan.js';
import type { Actor } from './actor.js';
import { isCodeFlow } from './descendant-approval.js';
import { storedState } from './stored-state.js';

type Clients = Pick<Temporal, 'decoder' | 'endpoint' | 'executions'>;

/** What the rule needs to know of a call. */
export interface ActionEffects extends Partial<Pick<Rework, 'repeated'>> {
  readonly decidesOutcome?: boolean;
}

/** Stopping a child fails the step that waits for it. */
export const effectsOfStop = ({ run }: Execution): ActionEffects => ({
  decidesOutcome: run.start?.parentId !== undefined,
});

/**
 * Uses the definition that the run was started with, and never the current files. A TypeScript flow cannot be
 * inspected, so it is assumed to ask.
 *
 * @param declaresNoApprovals Whether the root's flow declared that neither it nor its children ask for approval.
 */
async function mayAskForApproval(
  clients: Clients,
  execution: Execution,
  declaresNoApprovals: boolean,
): Promise<boolean> {
  const { isInterpreted, start } = execution.run;
  if (start?.memo?.isEncrypted) return true;
  const hasAsked = execution.trail.steps.some(({ type }) => type === 'approval');
  if (!isInterpreted) return declaresNoApprovals ? hasAsked : isCodeFlow(clients, execution);
  const stored = await storedState(clients.decoder, execution);
  return !stored || hasApproval(stored.plan) || (!declaresNoApprovals && codeChildrenOf(stored.plan).length > 0);
}

/**
 * The execution, its parent, that one's parent, and so on. Only the first run of a retried child names its parent.
 * An approval covers detached work too, so the flow that detached it counts as its parent.
 */
async function lineageOf({ executions }: Clients, execution: Execution): Promise<Execution[]> {
  const lineage: Execution[] = [];
  let next: Execution | undefined = await executions.extend(execution, { fromStep: 1 });
  while (next) {
    lineage.push(next);
    const first: RunHistory | undefined = next.runs[0];
    const executionId: string | undefined = first?.start?.parentId ?? first?.memo?.detachedFrom?.workflowId;
    if (executionId === undefined || lineage.some(({ id }) => id === executionId)) break;
    next = await executions.load({ executionId }, { fromStep: 1 }).catch(unlessNotFound);
  }
  return lineage;
}

export async function needsApprove(clients: Clients, execution: Execution, act: ActionEffects): Promise<boolean> {
  if (!act.decidesOutcome && !act.repeated?.length) return false;
  const lineage = await lineageOf(clients, execution);
  const declaresNoApprovals = lineage.at(-1)?.run.memo?.mayAsk === false;
  for (const each of lineage) if (await mayAskForApproval(clients, each, declaresNoApprovals)) return true;
  return false;
}

export async function assertMayAct(
  clients: Clients,
  actor: Actor,
  execution: Execution,
  act: ActionEffects,
): Promise<void> {
  if (actor.scopes.includes('approve') || !(await needsApprove(clients, execution, act))) return;
  const what = act.decidesOutcome ? "decides a step's outcome" : 'repeats finished work';
  throw new SteptrailError(
    'FORBIDDEN',
    `${theExecution(execution.id)} was not changed: the call ${what} in or below a flow that may ask for approval, so it needs the scope "approve" as well.`,
  );
}
