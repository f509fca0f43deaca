/** The repairs that act on one step. */
import { SteptrailError } from '../../../core/errors.js';
import { valueForFlow, JsonText } from '../../../core/json-text.js';
import { truncate } from '../../../core/json.js';
import { valueLimit } from '../../../core/limits.js';
import { mapLimited } from '../../../core/map-limited.js';
import { MODEL_ACTIVITY } from '../../../core/names.js';
import { truncateLine } from '../../../core/text.js';
import { serverNow } from '../../../project/temporal/server-clock.js';
import { nodeAt } from '../../../workflows/language/definition/paths.js';
import type { ActivityRef } from '../../temporal/repairs.js';
import { assertWithinSize } from '../../temporal/sdk-clients.js';
import { isLastAttempt } from '../../trail/diagnosis/lost-worker-rules.js';
import { HIDDEN } from '../../trail/known-credentials.js';
import { isOpen, type Step, type Substep } from '../../trail/step.js';
import { capitalized, stepTitle } from '../../trail/words.js';
import { storedState } from '../stored-state.js';
import { RepairNotApplicable, type Planner, type RepairContext } from './plan.js';

function openStep({ step }: RepairContext): Step {
  if (!step) throw new RepairNotApplicable('the diagnosis names no step, and none was given');
  const hasOpenWork = isOpen(step) || step.substeps.some(isOpen);
  if (!hasOpenWork) throw new RepairNotApplicable(`${stepTitle(step)} has ended as ${step.status}`);
  return step;
}

/** The one open activity of a step. An agent's tool calls can be several, and then the step does not say which is meant. */
function activityOf(
  context: RepairContext,
  fits: (substep: Substep) => boolean,
  lack: string,
): { step: Step; substep: Substep; activity: ActivityRef } {
  const step = openStep(context);
  const [substep, second] = step.substeps.filter(
    (each) => isOpen(each) && each.operation?.type === 'activity' && fits(each),
  );
  const activityId = substep?.operation?.activityId;
  if (!substep || activityId === undefined) throw new RepairNotApplicable(`${stepTitle(step)} ${lack}`);
  if (second)
    throw new RepairNotApplicable(`${stepTitle(step)} has several actions open, and a repair cannot choose one`);
  return { step, substep, activity: { ...context.run, activityId } };
}

export const retryNowPlan: Planner = (context) => {
  const { clients, execution, run, signature } = context;
  const step = openStep(context);
  const retry = execution.retries.find(
    (each) => each.step === step && each.nextAt !== undefined && each.nextAt > serverNow(),
  );
  if (!retry) throw new RepairNotApplicable(`${stepTitle(step)} is not in a backoff`);
  const isLast = retry.attempt === retry.maxAttempts;
  const effect = `Attempt ${retry.attempt} of ${stepTitle(step)} starts now.${isLast ? ' It is the last.' : ''}`;
  const label = retry.substep?.label;
  if (label) return { effect, decidesOutcome: isLast, apply: () => clients.repairs.endBackoff(run, label) };
  const { substep, activity } = activityOf(context, () => true, 'is not an activity, so no call can end its backoff');
  // It works by unpausing, which would lift someone's pause unasked.
  if (substep.pending?.isPaused) throw new RepairNotApplicable(`${stepTitle(step)} is paused`);
  return { effect, decidesOutcome: isLast, apply: () => clients.repairs.retryActivityNow(activity, signature) };
};

export const abandonAttemptPlan: Planner = (context) => {
  const { step, substep, activity } = activityOf(
    context,
    ({ status }) => status === 'RUNNING',
    'has no attempt that a worker has taken',
  );
  const isLast = isLastAttempt(step, substep);
  return {
    effect: `The running attempt of ${stepTitle(step)} fails, ${isLast ? 'and with it the step, since it is the last' : 'and its retry policy applies'}. It may have had its effect, and may still be running.`,
    decidesOutcome: isLast,
    apply: () => context.clients.repairs.failAttempt(activity, context.signature),
  };
};

/**
 * Refuses to complete a check or a model's turn, or a substep that the caller may have mistaken for the step's own
 * action.
 */
async function assertMayBeCompleted(
  { clients, execution, request }: RepairContext,
  step: Step,
  { kind, operation }: Substep,
): Promise<void> {
  if (execution.run.start?.memo?.isEncrypted)
    throw new RepairNotApplicable('it is encrypted with a key that this process lacks');
  const title = stepTitle(step);
  if (kind === 'verification')
    throw new RepairNotApplicable(`${title} is in one of its checks, which only its own action can pass`);
  if (operation?.name === MODEL_ACTIVITY)
    throw new RepairNotApplicable(`${title} is in a model's turn, which only the model can answer`);
  if (kind === 'write' && request.output !== null)
    throw new RepairNotApplicable(
      `the action of ${title} has ended, and the step is in one of its writes. If that write was done by other means, give the output null`,
    );
  // Inside `recover` and `undo`, the trail does not tell a check or a write from the action.
  const stored = kind === 'recovery' ? await storedState(clients.decoder, execution) : undefined;
  const node = stored && nodeAt(stored.definition, step.path);
  if ([node?.recover, node?.undo].some((handler) => handler?.verify !== undefined || handler?.write !== undefined))
    throw new RepairNotApplicable(
      `${title} is in a recover or an undo that has checks or writes, and a repair cannot tell them from its action`,
    );
}

export const completeStepPlan: Planner = async (context) => {
  const { clients, execution, request } = context;
  const isFlow = execution.run.isInterpreted || execution.run.start?.taskQueue === clients.endpoint.taskQueue;
  const output = isFlow ? valueForFlow(request.output) : request.output;
  if (output === undefined)
    throw new SteptrailError(
      'INVALID_INPUT',
      'complete_step needs output. Give what the action would have returned, or null.',
    );
  if (JSON.stringify(output).includes(HIDDEN))
    throw new SteptrailError(
      'INVALID_INPUT',
      `The output holds "${HIDDEN}", which a listing of steps shows in place of a credential. Give the real value.`,
    );
  assertWithinSize('The output', output, valueLimit(false));
  const { step, substep, activity } = activityOf(context, () => true, 'has no action that is running or queued');
  await assertMayBeCompleted(context, step, substep);
  const shown = truncate(output instanceof JsonText ? output.text : JSON.stringify(output), 200);
  const checks = substep.label?.main ? ' Its checks still run.' : '';
  const stillRuns = substep.status === 'RUNNING' ? ' The attempt that is running may still have its effect.' : '';
  const part =
    substep.label && !substep.label.main
      ? `The substep "${truncateLine(substep.name, 80)}" of ${stepTitle(step)}`
      : capitalized(stepTitle(step));
  return {
    effect: `${part} completes with the output ${shown}.${checks}${stillRuns}`,
    decidesOutcome: true,
    apply: () => context.clients.repairs.completeActivity(activity, output, context.signature),
  };
};

export const unpausePlan: Planner = (context) => {
  const { clients, execution, request, run, signature } = context;
  if (execution.run.isPaused && request.step === undefined)
    return { effect: 'The run is unpaused.', apply: () => clients.repairs.unpauseRun(run, signature) };
  if (!context.step) throw new RepairNotApplicable('nothing in it is paused');
  const step = openStep(context);
  const paused = step.substeps.flatMap(({ pending, operation }) =>
    pending?.isPaused ? (operation?.activityId ?? []) : [],
  );
  if (paused.length === 0) throw new RepairNotApplicable(`${stepTitle(step)} is not paused`);
  return {
    effect: `${capitalized(stepTitle(step))} is unpaused.`,
    async apply() {
      await mapLimited(paused, (activityId) => clients.repairs.unpauseActivity({ ...run, activityId }, signature));
    },
  };
};
