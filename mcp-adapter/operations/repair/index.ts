/** Gets an open execution moving. */
import { SteptrailError } from '../../../core/errors.js';
import { truncate } from '../../../core/json.js';
import { mapLimited } from '../../../core/map-limited.js';
import { serverNow } from '../../../project/temporal/server-clock.js';
import { theExecution } from '../../temporal/subjects.js';
import { isFault } from '../../trail/diagnosis/diagnosis.js';
import type { Execution } from '../../trail/execution.js';
import { restsUntil } from '../../trail/rest.js';
import type { RunHistory } from '../../trail/run-history.js';
import { stepList } from '../../trail/words.js';
import { assertQueueAllowed, type Actor } from '../actor.js';
import { readAfterChange, type StateAfterChange } from '../after-change.js';
import { withQuotedCredentials } from '../credentials.js';
import { explain, type Explanation } from '../diagnosis/explain.js';
import { assertAccepted, DRY_RUN_NOTICE, type Plan } from '../plan.js';
import { assertRunWasSeen } from '../seen-run.js';
import { waitFor } from '../wait.js';
import { assertMayAct } from '../approve-scope.js';
import {
  RepairNotApplicable,
  type Planner,
  type RepairAction,
  type RepairClients,
  type RepairRequest,
} from './plan.js';
import { movePlan, resetPlan, restartPlan } from './run-repairs.js';
import { abandonAttemptPlan, completeStepPlan, retryNowPlan, unpausePlan } from './step-repairs.js';

const PLANNERS: Readonly<Record<RepairAction, Planner>> = {
  retry_now: retryNowPlan,
  abandon_attempt: abandonAttemptPlan,
  complete_step: completeStepPlan,
  unpause: unpausePlan,
  reset: resetPlan,
  move: movePlan,
  restart: restartPlan,
};

/** `ordinal` is the step that it acts on, which the caller may have left to the diagnosis. */
type PlannedRepair = Plan<readonly string[]> & { readonly ordinal?: number };

/** Long enough for a worker to take the change in, so that the next diagnosis does not offer it again. */
const SETTLE_MS = 1500;
/** Half of a lock's lease, so that the change is made while the lock still holds. */
const PLAN_MS = 10_000;

function applicableRepairsText(askedId: string, { executionId, finding }: Explanation): string {
  const actions = (finding.remedies ?? []).flatMap((remedy) => (remedy.kind === 'repair' ? remedy.repair.action : []));
  const where = executionId === askedId ? '' : ` in its child "${truncate(executionId, 200)}"`;
  const fits =
    actions.length > 0 ? `${actions.join(' or ')} fits${where && ' there'}` : 'workflow_diagnose says what to do';
  return `Its diagnosis is ${finding.code}${where}: ${fits}.`;
}

export function assertRepairable(actor: Actor, { id, taskQueue, close, status }: Execution): void {
  assertQueueAllowed(actor, taskQueue);
  if (!close) return;
  throw new SteptrailError(
    'NOT_RUNNING',
    `${theExecution(id)} has closed as ${status}, and a repair is for an open one. workflow_execution_retry retries a closed one.`,
  );
}

async function loadOpen({ executions }: RepairClients, actor: Actor, executionId: string): Promise<Execution> {
  const execution = await withQuotedCredentials(executions, await executions.load({ executionId }, { fromStep: 1 }));
  assertRepairable(actor, execution);
  return execution;
}

/** An output or a failure that is meant for one item must not go to whichever the diagnosis names first. */
function assertStepIsUnambiguous({ openWork }: Execution, { action, step }: RepairRequest): void {
  const decidesOutcome = action === 'complete_step' || action === 'abandon_attempt';
  const atWork = new Set(openWork.flatMap((work) => (work.substep?.operation?.type === 'activity' ? work.step : [])));
  if (decidesOutcome && step === undefined && atWork.size > 1)
    throw new RepairNotApplicable(`${stepList([...atWork])} are all open. Give step`);
}

/** Changes nothing. Throws when the repair does not fit. */
export async function planRepair(
  clients: RepairClients,
  actor: Actor,
  execution: Execution,
  request: RepairRequest,
  chosen = request.step,
): Promise<PlannedRepair> {
  const { id: executionId, run, trail } = execution;
  let explanation: Promise<Explanation> | undefined;
  const explained = (): Promise<Explanation> =>
    (explanation ??= explain(clients, execution, request.action === 'reset'));
  const defaultOrdinal = async (): Promise<number | undefined> => {
    const { executionId: foundId, finding } = await explained();
    // A run may have recovered since its reset was offered, and the step that it is at is then no place to go back to.
    const hasRecovered = request.action === 'reset' && !isFault(finding.code);
    return foundId === executionId && !hasRecovered ? finding.step?.ordinal : undefined;
  };
  try {
    assertStepIsUnambiguous(execution, { ...request, step: chosen });
    const ordinal = chosen ?? (await defaultOrdinal());
    const step = ordinal === undefined ? undefined : execution.step(ordinal);
    if (ordinal !== undefined && !step)
      throw new RepairNotApplicable(`it has ${trail.totalSteps} step(s), and none with the ordinal ${ordinal}`);
    const signature = { identity: actor.name, reason: request.reason };
    const context = {
      clients,
      actor,
      request,
      execution,
      run: { executionId, runId: run.runId ?? '' },
      step,
      signature,
    };
    const planned = await PLANNERS[request.action](context);
    const keptCount = trail.steps.filter(({ status }) => status === 'COMPLETED').length;
    const plan = { repeated: [], retried: [], dropped: [], hazards: [], keptCount, ...planned, ordinal };
    await assertMayAct(clients, actor, execution, plan);
    return { ...plan, apply: async () => (await planned.apply()) ?? [] };
  } catch (error) {
    if (!(error instanceof RepairNotApplicable)) throw error;
    throw new SteptrailError(
      'INVALID_INPUT',
      `${theExecution(executionId)} was not changed, since ${request.action} does not fit: ${error.message}. ${applicableRepairsText(executionId, await explained())}`,
    );
  }
}

/**
 * Whether the step has changed since it was read. A repair must not act on an attempt or an activity that its caller
 * never saw.
 */
function hasMovedOn(seen: Execution, now: Execution, ordinal: number | undefined): boolean {
  const attemptOf = (execution: Execution): number | undefined =>
    execution.retries.find(({ step }) => step.ordinal === ordinal)?.attempt;
  const activitiesOf = ({ openWork }: Execution): string =>
    openWork
      .flatMap(({ step, substep }) => (step.ordinal === ordinal ? (substep?.operation?.activityId ?? []) : []))
      .join();
  return (
    now.run.runId !== seen.run.runId || attemptOf(now) !== attemptOf(seen) || activitiesOf(now) !== activitiesOf(seen)
  );
}

/** Applies repairs to the run as it was `seen`, unless it has since been replaced or one of their steps has moved on. */
export function applyRepairs(
  clients: RepairClients,
  actor: Actor,
  seen: Execution,
  repairs: readonly { readonly request: RepairRequest; readonly ordinal?: number }[],
): Promise<(Plan & Pick<StateAfterChange, 'notices'>)[]> {
  return clients.locks.hold(seen.id, async () => {
    const lockedAt = Date.now();
    const execution = await loadOpen(clients, actor, seen.id);
    if (repairs.some(({ ordinal }) => hasMovedOn(seen, execution, ordinal)))
      throw new SteptrailError(
        'ALREADY_STARTED',
        `${theExecution(seen.id)} has meanwhile moved on, perhaps by another caller's repair, so this call changed nothing.`,
      );
    const plans = await mapLimited(repairs, async ({ request, ordinal }) => {
      const plan = await planRepair(clients, actor, execution, request, ordinal);
      assertAccepted(execution.id, plan, request.accept);
      return plan;
    });
    if (Date.now() - lockedAt > PLAN_MS)
      throw new SteptrailError(
        'UNAVAILABLE',
        `${theExecution(seen.id)} took too long to read, so this call changed nothing. Try again.`,
      );
    return mapLimited(plans, async (plan) => ({ ...plan, notices: await plan.apply() }));
  });
}

export async function repairExecution(
  clients: RepairClients,
  actor: Actor,
  request: RepairRequest,
  isDryRun: boolean,
): Promise<Plan & StateAfterChange> {
  const { executionId } = request;
  const seen = await loadOpen(clients, actor, executionId);
  await assertRunWasSeen(clients.executions, { executionId, runId: seen.run.runId ?? '' }, request.runId);
  const planned = await planRepair(clients, actor, seen, request);
  if (isDryRun) return { ...planned, execution: seen, notices: [DRY_RUN_NOTICE] };

  const [applied] = await applyRepairs(clients, actor, seen, [{ request, ordinal: planned.ordinal }]);
  const settledAt = serverNow() + SETTLE_MS;
  const until = (run: RunHistory): boolean => restsUntil(settledAt, run);
  const settled = async (): Promise<Execution> =>
    (await waitFor(clients, { executionId }, { ms: SETTLE_MS, until })).execution;
  const { execution, notices } = await readAfterChange(settled, seen);
  return { ...(applied ?? planned), execution, notices: [...(applied?.notices ?? []), ...notices] };
}
