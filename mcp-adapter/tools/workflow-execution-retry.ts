import { z } from 'zod';
import * as argument from '../catalog/arguments.js';
import { defineTool, flag } from '../catalog/tool.js';
import { retryExecution } from '../operations/retry.js';
import { planReply, planSummary, planText, showPlan } from '../replies/rework.js';

const paths = z.array(z.string().min(1).max(1000)).max(1000).optional();

export const workflowExecutionRetry = defineTool({
  name: 'workflow_execution_retry',
  title: 'Retry a closed execution',
  description:
    'Retries a closed execution from its failed step (for an open one, use workflow_execution_repair). It keeps its executionId. Fix the cause first: workflow_diagnose names it. ' +
    'A YAML run resumes: finished steps and items do not run again unless they were undone, and useLatestDefinition picks up a corrected file. A finished write whose input has changed fails it as STALE: then choose repeat or keep. ' +
    'Any other workflow is reset to before the step, without its later signals and updates. If steps ran after the failure, as in a saga, it needs fromStep. ' +
    'dryRun shows what would run again, and the hazards, such as a payment made twice. Give accept only for those that a person has agreed to. ' +
    'Prefer it to a new workflow_execute, which would repeat everything.',
  scope: 'run',
  effect: 'alters',
  command: {
    name: 'retry',
    flags: {
      fromStep: '--from-step',
      repeat: '--repeat',
      keep: '--keep',
      useLatestDefinition: '--latest',
      ...argument.PLAN_FLAGS,
    },
    words: ({ executionId, runId, fromStep, repeat = [], keep = [], useLatestDefinition }) => [
      executionId,
      ...flag('--from-step', fromStep),
      ...repeat.flatMap((path) => flag('--repeat', path)),
      ...keep.flatMap((path) => flag('--keep', path)),
      ...flag('--latest', useLatestDefinition),
      ...flag('--run-id', runId),
    ],
  },
  input: z.strictObject({
    executionId: argument.executionId,
    runId: argument.seenRunId,
    fromStep: z.int().min(1).optional().describe('The ordinal from which steps run again. Default the failed step.'),
    repeat: paths.describe('For a YAML run: paths to run again with new keys, such as each[2] or child/pay.'),
    keep: paths.describe('For a YAML run: paths whose finished writes are kept although they are STALE.'),
    useLatestDefinition: z.boolean().optional().describe('For a YAML run: use the file as it is now.'),
    reapplySignals: argument.reapplySignals,
    accept: argument.accept,
    reason: argument.reason,
    dryRun: argument.dryRun,
  }),
  output: planReply,

  async run({ executionId, useLatestDefinition, dryRun = false, ...given }, { adapter, actor }) {
    const temporal = await adapter.temporal();
    const request = {
      ...given,
      reason: given.reason ?? 'Retried through Steptrail',
      latestFrom: useLatestDefinition ? adapter.project : undefined,
    };
    return showPlan(temporal.endpoint, await retryExecution(temporal, actor, executionId, request, dryRun));
  },

  summary: planSummary,
  text: planText,
});
