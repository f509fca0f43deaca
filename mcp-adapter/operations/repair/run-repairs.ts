/** The repairs that replace a run, or move it. */
import { SteptrailError } from '../../../core/errors.js';
import { truncateLine } from '../../../core/text.js';
import { serverNow } from '../../../project/temporal/server-clock.js';
import { whyNotRestartable } from '../../trail/diagnosis/remedies.js';
import { keptApproval } from '../../trail/kept-approval.js';
import { redoOf } from '../../trail/reset-plan.js';
import { childWorkflowsOf } from '../../trail/step.js';
import { taskBackoffLeft } from '../../trail/task-backoff.js';
import { deploymentOf, isPolled } from '../../trail/task-queue.js';
import { reworkText, stepTitle } from '../../trail/words.js';
import { assertQueueAllowed } from '../actor.js';
import { reworkOfNewRun } from '../plan.js';
import { RepairNotApplicable, type Planner } from './plan.js';
import { planOpenReset } from './reset.js';

/** Temporal has no conditional reset. If the task succeeded meanwhile, the steps that it began would run twice. */
const RESET_TAKES_MS = 3000;

export const resetPlan: Planner = ({ clients, execution, request, step, signature }) => {
  if (!step && !execution.taskFault && !execution.awaitedSlot)
    throw new RepairNotApplicable(
      'no workflow task is failing, and no step is at fault. To go back even so, give step',
    );
  if (!step && execution.taskFault && taskBackoffLeft(execution, serverNow()) < RESET_TAKES_MS)
    throw new RepairNotApplicable('its workflow task may be tried again at any moment, so there is no wait to save');
  if (execution.run.start?.memo?.isEncrypted)
    throw new RepairNotApplicable('it is encrypted with a key that this process lacks');
  return planOpenReset(clients, execution, step, request, signature);
};

export const movePlan: Planner = async ({ clients, execution, request, run, signature }) => {
  const from = execution.source.pending?.pinnedVersion;
  if (from === undefined) throw new RepairNotApplicable('it is not pinned to a deployment version');
  const queue = await clients.taskQueues.describe(execution.taskQueue);
  const deployment = deploymentOf(from);
  const given = request.version ?? queue.currentVersion;
  if (given === undefined)
    throw new RepairNotApplicable(`the deployment "${deployment}" has no current version. Give version`);
  const to = given.startsWith(`${deployment}.`) || given === queue.currentVersion ? given : `${deployment}.${given}`;
  if (to === from) throw new RepairNotApplicable(`it is pinned to ${to} already`);
  // Moving back needs no worker yet: that version is known to replay the run.
  if (to !== execution.run.lastVersion && !isPolled(queue, 'workflow', to, serverNow()))
    throw new RepairNotApplicable(`no worker of the version ${truncateLine(to, 200)} polls its task queue`);
  return {
    effect: `The run moves from the version ${from} to ${to}, and stays pinned to that.`,
    apply: () => clients.repairs.pin(run, to, signature),
  };
};

export const restartPlan: Planner = async ({ clients, actor, execution, request, run, signature }) => {
  const { taskQueue = execution.taskQueue, workflowType: type = execution.name } = request;
  assertQueueAllowed(actor, taskQueue);
  const obstacle = whyNotRestartable(execution);
  if (obstacle !== undefined) throw new RepairNotApplicable(obstacle);
  // Its second argument holds the definitions of its children too, and one of those must not run without its parent's approvals.
  if (execution.run.memo?.interpreted && type !== execution.name)
    throw new RepairNotApplicable('a YAML run carries its own definition, so its type cannot change');
  // Otherwise `operate` could start any flow, such as one that does the same work with no approval.
  if (type !== execution.name && !actor.scopes.includes('run'))
    throw new SteptrailError(
      'FORBIDDEN',
      'A restart as another type starts another workflow, so it needs the scope "run" as well.',
    );
  if (execution.run.start?.memo?.isEncrypted)
    throw new RepairNotApplicable('it is encrypted with a key that this process lacks');

  // Signals that no worker has seen cannot be answers to the old run's work, so they are safe to keep.
  const keepsSignals = execution.run.resetPoints.length === 0 || request.reapplySignals === true;
  const steps = execution.trail.steps.filter(({ runId }) => runId === run.runId);
  const isRunning = steps.some((step) => childWorkflowsOf(step).some(({ end }) => !end));
  if (isRunning)
    throw new RepairNotApplicable('it has children open, which the new run would start a second time. Stop them first');
  const redo = redoOf(steps.filter((step) => !(keepsSignals && step.type === 'signal')));
  const approval = keptApproval(execution, redo.repeated);
  if (approval)
    throw new RepairNotApplicable(
      `it would repeat work that ${stepTitle(approval)} approved in an earlier run, without asking again`,
    );
  const rework = await reworkOfNewRun(clients.executions, execution, redo);
  const newKeys = steps.some(({ substeps }) => substeps.some(({ label }) => label))
    ? ' Its actions get new idempotency keys.'
    : '';
  return {
    effect: `The run is terminated, and a new one of the type "${type}" starts on the task queue "${taskQueue}", with the same id, input and options. ${reworkText(rework, execution.id)}${newKeys}`,
    ...rework,
    async apply() {
      const { lostSignals } = await clients.launcher.restart(run, { taskQueue, type, keepsSignals }, signature);
      return lostSignals === 0
        ? []
        : [`The last ${lostSignals} signal(s) of the old run could not be sent to the new one. Send them again.`];
    },
  };
};
