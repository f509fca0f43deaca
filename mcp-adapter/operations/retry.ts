/** Retries a closed execution: a YAML run is resumed, and any other is reset. */
import { hasCode, SteptrailError } from '../../core/errors.js';
import type { RunLabels } from '../../core/run-labels.js';
import type { Project } from '../../project/project.js';
import { serverNow } from '../../project/temporal/server-clock.js';
import type { Temporal } from '../temporal/connect.js';
import type { Executions } from '../temporal/executions.js';
import type { Launch } from '../temporal/launcher.js';
import { isJob, type DescribedRun, type JobLabels } from '../temporal/run-info.js';
import { theExecution } from '../temporal/subjects.js';
import type { Execution } from '../trail/execution.js';
import { planReset, type ResetPlan } from '../trail/reset-plan.js';
import { cleanupOf, retryPointOf } from '../trail/retry-point.js';
import type { Step } from '../trail/step.js';
import { keeperIdOf } from '../trail/superseded.js';
import { reworkText } from '../trail/words.js';
import { assertQueueAllowed, type Actor } from './actor.js';
import { justStarted, NOT_LISTED_NOTICE, readAfterChange, type StateAfterChange } from './after-change.js';
import { withQuotedCredentials } from './credentials.js';
import { childStatesOf } from './diagnosis/children.js';
import {
  assertAccepted,
  DRY_RUN_NOTICE,
  hazardsFromOtherExecutions,
  supersededChildren,
  type ChangeRequest,
  type Plan,
} from './plan.js';
import { planOfReset, refusedReset } from './reset.js';
import { assertRunWasSeen } from './seen-run.js';
import { assertMayAct } from './approve-scope.js';

function stepToRetryFrom(execution: Execution, { fromStep, repeat = [] }: RetryRequest): Step | undefined {
  const subject = theExecution(execution.id);
  if (!execution.close)
    throw new SteptrailError(
      'ALREADY_STARTED',
      `${subject} is still open (${execution.status}). Wait for it, or stop it first.`,
    );
  if (execution.run.start?.memo?.isEncrypted)
    throw new SteptrailError(
      'UNAVAILABLE',
      `${subject} is encrypted with a key that this process lacks. Set STEPTRAIL_ENCRYPTION_KEYS.`,
    );
  // Its first event has the input of its first start, and not of its last.
  if (execution.run.memo?.debounce)
    throw new SteptrailError(
      'INVALID_INPUT',
      `${subject} ended during its debounce period, so it has no work to retry. Start a new execution: workflow_execution_get_step with no ordinal gives its last input.`,
    );
  if (fromStep === undefined) {
    if (execution.status === 'COMPLETED' && repeat.length === 0)
      throw new SteptrailError(
        'INVALID_INPUT',
        `${subject} completed, so it has no failed step. Give fromStep or repeat to run a part of it again.`,
      );
    return undefined;
  }
  const step = execution.step(fromStep);
  if (!step)
    throw new SteptrailError(
      'INVALID_INPUT',
      `${subject} has ${execution.trail.totalSteps} step(s), so fromStep cannot be ${fromStep}.`,
    );
  return step;
}

export type RetryClients = Pick<Temporal, 'endpoint' | 'executions' | 'decoder' | 'launcher' | 'locks'>;

export interface RetryRequest extends ChangeRequest {
  readonly fromStep?: number;
  readonly repeat?: readonly string[];
  readonly keep?: readonly string[];
  /** Given to use the definitions as they are now. */
  readonly latestFrom?: Project;
}

async function resetPlanOf(
  executions: Executions,
  closed: Execution,
  from: Step | undefined,
  reapplySignals: boolean | undefined,
): Promise<ResetPlan> {
  const { openChildren } = await childStatesOf(executions, from ? closed.runs : [closed.run]);
  if (from) {
    const cleanup = cleanupOf(closed, reapplySignals);
    const planned = planReset(closed, from, { openChildren, reapplySignals, cleanup });
    if (planned.kind === 'plan') return planned.plan;
    throw refusedReset(closed.id, planned.why, planned.earlier, 'fromStep');
  }
  const point = retryPointOf(closed, { openChildren, reapplySignals });
  if (point.kind === 'default') return point.plan;
  throw refusedReset(closed.id, point.why, point.kind === 'choice' ? point.step : undefined, 'fromStep');
}

/** Changes nothing, and throws if the execution cannot be retried so. `apply` gives the new run's id. */
export async function planRetry(
  clients: RetryClients,
  closed: Execution,
  request: RetryRequest,
  { by, jobLabels, labels }: { readonly by: string; readonly jobLabels: JobLabels; readonly labels?: RunLabels },
): Promise<Plan<string>> {
  const { executions, launcher } = clients;
  const from = stepToRetryFrom(closed, request);
  const reason = `${request.reason} (${by})`;
  if (!closed.run.isInterpreted) {
    if (request.repeat?.length || request.keep?.length)
      throw new SteptrailError(
        'INVALID_INPUT',
        'repeat and keep are for a YAML run, and this one is reset. Use fromStep.',
      );
    const reset = await resetPlanOf(executions, closed, from, request.reapplySignals);
    return planOfReset(clients, closed, reset, request.fromStep, { identity: by, reason });
  }
  if (request.reapplySignals)
    throw new SteptrailError(
      'INVALID_INPUT',
      'reapplySignals is for a reset, and a YAML run is resumed. Leave it out.',
    );
  // It loads the definition language, which is slow.
  const { resumePlanOf } = await import('./resume-plan.js');
  const { launch, ...rework } = await resumePlanOf(clients, closed, { ...request, jobLabels, reason });
  const outside = await hazardsFromOtherExecutions(executions, closed);
  const ofChildren = await supersededChildren(executions, closed);
  const ownKeeperId = outside.some(({ code }) => code === 'superseded') ? keeperIdOf(closed) : undefined;
  const keeperIds = [...ofChildren.keys()].concat(ownKeeperId ?? []);
  // A plan is applied only once its hazards are accepted. Without this mark, `onFull: latest` would skip the new run.
  const supersededAccepted = keeperIds.length > 0 ? { at: serverNow(), keeperIds } : undefined;
  let prepared: Promise<Launch> | undefined;
  const prepare = (): Promise<Launch> =>
    (prepared ??= launch().then((planned) => ({ ...planned, memo: { ...planned.memo, supersededAccepted } })));
  return {
    ...rework,
    hazards: [...rework.hazards, ...outside, ...ofChildren.values()],
    effect: reworkText(rework, closed.id),
    prepare,
    apply: async () => launcher.start({ ...(await prepare()), labels }),
  };
}

/**
 * Plans the actor's retry of exactly the run that was described. `apply` refuses if another caller has retried it
 * since.
 */
export async function planRetryFor(
  clients: RetryClients,
  actor: Actor,
  described: DescribedRun,
  request: RetryRequest,
): Promise<Plan<string>> {
  const { executions, locks } = clients;
  const { executionId, jobLabels, labels } = described;
  assertQueueAllowed(actor, described.taskQueue);
  await assertRunWasSeen(executions, described, request.runId);
  const closed = await withQuotedCredentials(executions, await executions.loadDescribed(described, { fromStep: 1 }));
  const plan = await planRetry(clients, closed, request, { by: actor.name, jobLabels, labels });
  // Keeping a stale step decides its outcome: its old result is accepted for a new input.
  await assertMayAct(clients, actor, closed, { ...plan, decidesOutcome: Boolean(request.keep?.length) });

  // Temporal's answer may be lost. The execution was closed and is locked, so a later run is the one that was asked for.
  const recoverNewRunId = async (error: unknown): Promise<string> => {
    if (!hasCode(error, 'UNAVAILABLE')) throw error;
    const { runId } = await executions.describe({ executionId }).catch(() => described);
    if (runId === described.runId) throw error;
    return runId;
  };
  // The new run may be over in milliseconds, so that a second caller would find the execution closed once more.
  const applyUnlessRetried = async (): Promise<string> => {
    const { runId, closedAs = 'open' } = await executions.describe({ executionId });
    if (runId === described.runId) return plan.apply().catch(recoverNewRunId);
    throw new SteptrailError(
      'ALREADY_STARTED',
      `${theExecution(executionId)} has just been retried by another caller, as the run ${runId}, which is ${closedAs}. This call changed nothing.`,
    );
  };
  const apply = async (): Promise<string> => {
    await plan.prepare?.();
    return locks.hold(executionId, applyUnlessRetried);
  };
  return { ...plan, apply };
}

export async function retryExecution(
  clients: RetryClients & Pick<Temporal, 'visibility'>,
  actor: Actor,
  executionId: string,
  request: RetryRequest,
  isDryRun: boolean,
): Promise<Plan & StateAfterChange> {
  const { executions, visibility } = clients;
  const described = await executions.describe({ executionId });
  const plan = await planRetryFor(clients, actor, described, request);
  if (isDryRun) {
    const execution = await withQuotedCredentials(executions, await executions.loadDescribed(described));
    return { ...plan, execution, notices: [DRY_RUN_NOTICE] };
  }

  assertAccepted(executionId, plan, request.accept);
  const runId = await plan.apply();
  const isListed = !isJob(described.jobLabels) || (await visibility.awaitListing(runId));
  const after = await readAfterChange(() => executions.load({ executionId }), justStarted({ ...described, runId }));
  return { ...plan, ...after, notices: [...after.notices, ...(isListed ? [] : [NOT_LISTED_NOTICE])] };
}
