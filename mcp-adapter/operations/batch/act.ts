/** What a batch does to one execution. */
import { SteptrailError } from '../../../core/errors.js';
import { truncateLine } from '../../../core/text.js';
import type { Project } from '../../../project/project.js';
import { serverNow } from '../../../project/temporal/server-clock.js';
import type { DiagnosisCode } from '../../trail/diagnosis/diagnosis.js';
import type { BatchAction } from '../../trail/diagnosis/remedies.js';
import type { Execution } from '../../trail/execution.js';
import { plannedSteps, type HazardCode, type Rework } from '../../trail/rework.js';
import { staleOf } from '../../trail/stale.js';
import { assertQueueAllowed, type Actor } from '../actor.js';
import type { Diagnoser } from '../diagnosis/diagnoser.js';
import { explain } from '../diagnosis/explain.js';
import { actsOnChild } from '../health/batch-offer.js';
import type { GroupKey } from '../health/group-id.js';
import { replayNow } from '../health/replays.js';
import { applyRepairs, assertRepairable, planRepair } from '../repair/index.js';
import type { RepairClients } from '../repair/plan.js';
import { planRetryFor, type RetryClients } from '../retry.js';
import { stopRun } from '../stop.js';
import { isOfGroup } from './members.js';

export type BatchClients = RetryClients & RepairClients;

export interface BatchOptions {
  readonly action: BatchAction;
  /** Given to act only on an execution that still has this group's fault. */
  readonly group?: GroupKey;
  readonly latestFrom?: Project;
  /** For a retry or a reset: goes back to the step that the execution's own diagnosis offers. */
  readonly asOffered?: boolean;
  readonly accept?: readonly HazardCode[];
  readonly reason: string;
}

export interface PlannedBatchAction extends Pick<Rework, 'hazards'>, Partial<Pick<Rework, 'repeated' | 'retried'>> {
  readonly apply: () => Promise<unknown>;
}

/** Why an execution is left as it is. */
const skip = (why: string): SteptrailError => new SteptrailError('INVALID_INPUT', why);

const NO_LONGER_IN_GROUP = "It no longer has the group's fault, or has been tried again since the group was made.";

async function offeredStep(
  clients: BatchClients,
  execution: Execution,
  action: BatchAction,
): Promise<number | undefined> {
  const { finding } = await explain(clients, execution, action === 'reset');
  for (const remedy of finding.remedies ?? []) {
    if (!('executionId' in remedy) || remedy.executionId !== execution.id) continue;
    if (remedy.kind === 'retry' && action === 'retry') return remedy.fromStep;
    if (remedy.kind === 'repair' && remedy.repair.action === 'reset' && action === 'reset') return remedy.repair.step;
  }
  throw skip(`Its diagnosis, ${finding.code}, offers no ${action}. ${finding.retryCaveat ?? ''}`.trim());
}

function assertMayRetryInBatch(execution: Execution, code: DiagnosisCode | undefined): void {
  const stale = staleOf(execution);
  if (stale)
    throw skip(
      `It failed as STALE at "${truncateLine(stale.path, 200)}", and would again. Its diagnosis offers the choices.`,
    );
  // A stopped run is in this group only because an undo failed, which is no reason to retry its work.
  const wasStopped = execution.status === 'CANCELED' || execution.status === 'TERMINATED';
  if (code === 'UNDO_FAILED' && wasStopped) throw skip('Someone stopped it. To retry it anyway, give its id.');
}

/** Changes nothing. Throws when the execution is not to be acted on. */
export async function planBatchAction(
  clients: BatchClients,
  actor: Actor,
  diagnoser: Diagnoser,
  executionId: string,
  { action, group, latestFrom, asOffered, accept, reason }: BatchOptions,
): Promise<PlannedBatchAction> {
  const { endpoint, executions } = clients;
  const described = await executions.describe({ executionId });
  assertQueueAllowed(actor, described.taskQueue);
  const execution = await executions.loadDescribed(described, { fromStep: actsOnChild(action) ? 1 : undefined });
  const shown = group && (await diagnoser.findFault(execution, !actsOnChild(action)));
  const fault = shown ?? (group?.needsReplay ? await replayNow(clients, diagnoser, execution) : undefined);
  if (group) {
    const failedAgain = action === 'retry' && (described.closedAt ?? 0) > group.asOf;
    if (failedAgain || !isOfGroup(endpoint.namespace, group, action, fault)) throw skip(NO_LONGER_IN_GROUP);
  }
  if (action === 'retry') assertMayRetryInBatch(execution, fault?.finding.code);
  const step = asOffered ? await offeredStep(clients, execution, action) : undefined;

  switch (action) {
    case 'retry':
      return planRetryFor(clients, actor, described, { fromStep: step, latestFrom, reason });
    case 'reset': {
      assertRepairable(actor, execution);
      const request = { executionId, action, step, accept, reason };
      const { ordinal, ...plan } = await planRepair(clients, actor, execution, request);
      return { ...plan, apply: () => applyRepairs(clients, actor, execution, [{ request, ordinal }]) };
    }
    case 'retry_now':
      return planToEndBackoffs(clients, actor, execution, reason);
    case 'cancel':
    case 'terminate':
      if (described.closedAs) throw skip(`It has closed as ${described.closedAs}.`);
      if (action === 'cancel' && execution.run.cancelRequest)
        throw skip('Its cancellation has already been requested.');
      return { hazards: [], apply: () => stopRun(clients, actor, described, { mode: action, reason }) };
  }
}

function planToEndBackoffs(
  clients: BatchClients,
  actor: Actor,
  execution: Execution,
  reason: string,
): PlannedBatchAction {
  const inBackoff = execution.retries.filter(({ nextAt = 0 }) => nextAt > serverNow());
  if (inBackoff.length === 0) throw skip('No step of it is in a backoff.');
  const repairs = inBackoff.map(({ step: { ordinal } }) => ({
    request: { executionId: execution.id, action: 'retry_now', reason } as const,
    ordinal,
  }));
  const steps = inBackoff.map(({ step }) => step);
  return {
    hazards: [],
    retried: plannedSteps(execution.id, steps),
    apply: () => applyRepairs(clients, actor, execution, repairs),
  };
}
