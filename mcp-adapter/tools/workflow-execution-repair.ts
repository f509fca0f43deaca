import { z } from 'zod';
import { SteptrailError } from '../../core/errors.js';
import * as argument from '../catalog/arguments.js';
import { defineTool, flag } from '../catalog/tool.js';
import { exactValue, jsonTextArgument, valueNotices } from '../catalog/values.js';
import { repairExecution } from '../operations/repair/index.js';
import { REPAIR_ACTIONS, type RepairAction } from '../operations/repair/plan.js';
import { planReply, planSummary, planText, showPlan } from '../replies/rework.js';

/** The actions that each further argument belongs to. */
const BELONGS_TO: Readonly<Record<string, readonly RepairAction[]>> = {
  step: ['retry_now', 'abandon_attempt', 'complete_step', 'unpause', 'reset'],
  output: ['complete_step'],
  outputJson: ['complete_step'],
  reapplySignals: ['reset', 'restart'],
  version: ['move'],
  taskQueue: ['restart'],
  workflowIdentifier: ['restart'],
};

function assertArgumentsBelong(action: RepairAction, given: Readonly<Record<string, unknown>>): void {
  for (const [name, actions] of Object.entries(BELONGS_TO)) {
    if ((given[name] ?? null) !== null && !actions.includes(action))
      throw new SteptrailError('INVALID_INPUT', `${name} belongs only to ${actions.join(', ')}. Leave it out.`);
  }
}

export const workflowExecutionRepair = defineTool({
  name: 'workflow_execution_repair',
  title: 'Repair an open execution',
  description:
    'Gets an open execution of any Temporal workflow moving (for a closed one, use workflow_execution_retry). Make the call that workflow_diagnose offers, after what its reason says must change first; dryRun shows what it would do, and its hazards. Give accept only for those that a person has agreed to. ' +
    'retry_now ends a backoff, keeping the count of attempts. abandon_attempt fails an attempt that is lost or hangs, so that its retry policy applies. ' +
    'complete_step completes a running or queued action with output, when it was done by other means. unpause lifts a pause. reset goes back to before step, and repeats what followed. ' +
    'move pins the run to another deployment version. restart ends it and starts it again with the same id and input, on the right taskQueue or as the right type. ' +
    'It cannot decide an approval. For many executions use workflow_batch.',
  scope: 'operate',
  effect: 'alters',
  command: {
    name: 'repair',
    flags: argument.PLAN_FLAGS,
    words: ({ executionId, runId, action, step, version, taskQueue, workflowIdentifier }) => [
      executionId,
      action,
      ...flag('--step', step),
      ...flag('--to-version', version),
      ...flag('--task-queue', taskQueue),
      ...flag('--workflow', workflowIdentifier),
      ...flag('--run-id', runId),
    ],
  },
  input: z.strictObject({
    executionId: argument.executionId,
    runId: argument.seenRunId,
    action: z.enum(REPAIR_ACTIONS),
    step: z.int().min(1).optional().describe('An ordinal. Default the step that the diagnosis names.'),
    output: z.unknown().optional().describe("For complete_step: the action's result."),
    outputJson: jsonTextArgument('output'),
    version: argument.name
      .optional()
      .describe('For move: deployment.build, or the build alone. Default the current version.'),
    taskQueue: argument.name.optional().describe('For restart.'),
    workflowIdentifier: argument.name.optional().describe('For restart: the right workflow type.'),
    reapplySignals: argument.reapplySignals,
    accept: argument.accept,
    reason: argument.reason,
    dryRun: argument.dryRun,
  }),
  takesNull: ['output'],
  output: planReply,

  async run({ dryRun = false, reason = 'Repaired through Steptrail', ...given }, { adapter, actor }) {
    assertArgumentsBelong(given.action, given);
    const output = exactValue('output', given.output, given.outputJson);
    const temporal = await adapter.temporal();
    const repaired = await repairExecution(
      temporal,
      actor,
      { ...given, output, workflowType: given.workflowIdentifier, reason },
      dryRun,
    );
    const notices = [...repaired.notices, ...valueNotices('output', given.output)];
    return showPlan(temporal.endpoint, { ...repaired, notices });
  },

  summary: planSummary,
  text: planText,
});
