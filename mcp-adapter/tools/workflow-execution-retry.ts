import { z } from 'zod';
import * as argument from '../catalog/arguments.js';
import { defineTool, flag } from '../catalog/tool.js';
import { retryExecution } from '../operations/retry.js';
import { lines } from '../replies/outline.js';
import { rework, reworkedStatus, reworkText } from '../replies/rework.js';
import { statusReply, statusText } from '../replies/status.js';

export const workflowExecutionRetry = defineTool({
  name: 'workflow_execution_retry',
  title: 'Retry a closed execution',
  description:
    'Takes up a closed execution again from its failed step (for an open one, use workflow_execution_repair). It keeps its executionId. Fix the cause first: workflow_diagnose names it. ' +
    'A YAML run resumes: finished steps and items do not run again unless they were undone, and useLatestDefinition picks up a corrected file. ' +
    'Any other workflow is reset to before the step, without its later signals and updates; the reply lists what runs again and what is dropped. If steps ran after the failure, as in a saga, it needs fromStep. ' +
    'Prefer it to a new workflow_execute, which would repeat everything.',
  scope: 'run',
  effect: 'alters',
  command: {
    name: 'retry',
    flags: { fromStep: '--from-step', useLatestDefinition: '--latest' },
    words: ({ executionId, fromStep, useLatestDefinition }) => [
      executionId,
      ...flag('--from-step', fromStep),
      ...flag('--latest', useLatestDefinition),
    ],
  },
  input: z.strictObject({
    executionId: argument.executionId,
    fromStep: z.int().min(1).optional().describe('The ordinal from which steps run again. Default the failed step.'),
    useLatestDefinition: z.boolean().optional().describe('For a YAML run: use the file as it is now.'),
    reason: argument.reason,
  }),
  output: statusReply.extend(rework),

  async run({ executionId, fromStep, useLatestDefinition, reason = 'Retried through Steptrail' }, { adapter, actor }) {
    const temporal = await adapter.temporal();
    const request = { fromStep, reason, latestFrom: useLatestDefinition ? adapter.project : undefined };
    return reworkedStatus(temporal.endpoint, await retryExecution(temporal, actor, executionId, request));
  },

  text: (reply) => lines(statusText(reply), reworkText(reply)),
});
