/** Takes up a closed execution again: a YAML run is resumed, and any other is reset. */
import { SteptrailError } from '../../core/errors.js';
import type { Project } from '../../project/project.js';
import type { Temporal } from '../temporal/connect.js';
import type { Executions } from '../temporal/executions.js';
import { isJob, type DescribedRun } from '../temporal/run-info.js';
import { theExecution } from '../temporal/subjects.js';
import type { Execution } from '../trail/execution.js';
import { planReset, repeatsEffects, type ResetPlan } from '../trail/reset-plan.js';
import { cleanupOf, retryPointOf } from '../trail/retry-point.js';
import type { Step } from '../trail/step.js';
import { stepTitle } from '../trail/words.js';
import { assertQueueAllowed, type Actor } from './actor.js';
import { justStarted, NOT_LISTED_NOTICE, readAfterChange, type Aftermath } from './aftermath.js';
import { assertNoApprovalAbove } from './approval-above.js';
import { assertMayRepeat } from './approval-below.js';
import { childStatesOf } from './diagnosis/children.js';

function stepToRetryFrom(execution: Execution, fromStep: number | undefined): Step | undefined {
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
  if (fromStep === undefined) {
    if (execution.status === 'COMPLETED')
      throw new SteptrailError(
        'INVALID_INPUT',
        `${subject} completed, so it has no failed step. Give fromStep to run a part of it again.`,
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

export interface RetryRequest {
  readonly fromStep?: number;
  /** Given to use the definitions as they are now. */
  readonly latestFrom?: Project;
  readonly reason: string;
}

/** What a new run does again, and what it forgets. */
export type Rework = Pick<ResetPlan, 'repeated' | 'dropped'>;

export function refusedReset(
  executionId: string,
  why: string,
  earlier: Step | undefined,
  argument: string,
): SteptrailError {
  const instead = earlier ? ` Give ${argument} ${earlier.ordinal} to go back to before ${stepTitle(earlier)}.` : '';
  return new SteptrailError('INVALID_INPUT', `${theExecution(executionId)} was not changed: ${why}.${instead}`);
}

async function resetPlanOf(executions: Executions, closed: Execution, from: Step | undefined): Promise<ResetPlan> {
  const { openChildren } = await childStatesOf(executions, from ? closed.runs : [closed.run]);
  if (from) {
    const planned = planReset(closed, from, openChildren, cleanupOf(closed));
    if (planned.kind === 'plan') return planned.plan;
    throw refusedReset(closed.id, planned.why, planned.earlier, 'fromStep');
  }
  const point = retryPointOf(closed, openChildren);
  if (point.kind === 'default') return point.plan;
  throw refusedReset(closed.id, point.why, point.kind === 'choice' ? point.step : undefined, 'fromStep');
}

/** Retries the very run that was described, unless another caller has meanwhile. Gives the new run's id. */
export async function retryRun(
  clients: RetryClients,
  actor: Actor,
  described: DescribedRun,
  { fromStep, latestFrom, reason: given }: RetryRequest,
): Promise<Rework & { runId: string; notices?: readonly string[] }> {
  const { executions, launcher, locks } = clients;
  const { executionId, jobLabels } = described;
  assertQueueAllowed(actor, described.taskQueue);
  const closed = await executions.loadDescribed(described, { fromStep: 1 });
  const from = stepToRetryFrom(closed, fromStep);
  const reason = `${given} (${actor.name})`;

  /** The new run may be over in milliseconds, so that a second caller would find the execution closed once more. */
  const unlessRetried = (makeRun: () => Promise<string>): Promise<string> =>
    locks.hold(executionId, async () => {
      const { runId, closedAs = 'open' } = await executions.describe({ executionId });
      if (runId === described.runId) return makeRun();
      throw new SteptrailError(
        'ALREADY_STARTED',
        `${theExecution(executionId)} has just been retried by another caller, as the run ${runId}, which is ${closedAs}. This call changed nothing.`,
      );
    });

  if (closed.run.isInterpreted) {
    // It loads the definition language, which is slow.
    const { resumePlanOf } = await import('./resume-plan.js');
    const { launch, ...rework } = await resumePlanOf(clients, closed, {
      fromStep,
      latestFrom,
      jobLabels,
      reason,
    });
    const repeated = rework.repeated.flatMap((step) =>
      step.executionId === closed.id ? (closed.step(step.ordinal) ?? []) : [],
    );
    await assertMayRepeat(clients, actor, closed, repeated);
    const runId = await unlessRetried(() => launcher.start(launch));
    return { runId, repeated, dropped: [], notices: rework.hazards.map(({ message }) => message) };
  }
  const { run, point, repeated, dropped } = await resetPlanOf(executions, closed, from);
  if (repeatsEffects({ repeated })) await assertNoApprovalAbove(clients, closed);
  await assertMayRepeat(clients, actor, closed, repeated);
  const base = { executionId, runId: run.runId ?? '' };
  return {
    runId: await unlessRetried(() => launcher.reset(base, point, { identity: actor.name, reason })),
    repeated,
    dropped,
  };
}

export async function retryExecution(
  clients: RetryClients & Pick<Temporal, 'visibility'>,
  actor: Actor,
  executionId: string,
  request: RetryRequest,
): Promise<Rework & Aftermath> {
  const { executions, visibility } = clients;
  const described = await executions.describe({ executionId });
  const { runId, repeated, dropped, notices = [] } = await retryRun(clients, actor, described, request);
  const isListed = !isJob(described.jobLabels) || (await visibility.awaitListing(runId));
  const after = await readAfterChange(() => executions.load({ executionId }), justStarted({ ...described, runId }));
  return {
    ...after,
    repeated,
    dropped,
    notices: [...notices, ...after.notices, ...(isListed ? [] : [NOT_LISTED_NOTICE])],
  };
}
