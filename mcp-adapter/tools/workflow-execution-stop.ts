import { z } from 'zod';
import * as argument from '../catalog/arguments.js';
import { defineTool, flag } from '../catalog/tool.js';
import { DRY_RUN_NOTICE } from '../operations/plan.js';
import { previewStop, stopExecution } from '../operations/stop.js';
import { lines } from '../replies/outline.js';
import * as schemas from '../replies/schemas.js';
import { showStopPlan, stopPlan, stopPlanText } from '../replies/stop-plan.js';

export const workflowExecutionStop = defineTool({
  name: 'workflow_execution_stop',
  title: 'Stop an execution',
  description:
    'Stops an open execution. cancel, the default, lets it clean up: a Steptrail run undoes its finished steps, which needs a worker and may outlast this call. ' +
    'terminate ends it at once with no cleanup: use it only when cancelling cannot work. Do not stop a run just because it is slow: use workflow_diagnose first.',
  scope: 'run',
  effect: 'alters',
  isUrgent: true,
  command: {
    name: 'stop',
    flags: { dryRun: '--dry-run' },
    words: ({ executionId, runId, mode }) => [
      executionId,
      ...flag('--terminate', mode === 'terminate'),
      ...flag('--run-id', runId),
    ],
  },
  input: z.strictObject({
    executionId: argument.executionId,
    runId: argument.seenRunId,
    mode: z.enum(['cancel', 'terminate']).optional(),
    reason: argument.reason,
    dryRun: argument.dryRun.describe('Changes nothing, and gives the plan: what is stopped, undone and left in place.'),
  }),
  output: z.object({
    executionId: z.string(),
    status: schemas.status,
    pending: schemas.pending,
    plan: stopPlan.optional().describe('Only for a dry run.'),
    notices: schemas.notices,
  }),

  async run({ executionId, runId, mode = 'cancel', reason = 'Stopped through Steptrail', dryRun }, context) {
    const { adapter, actor, signal } = context;
    const request = { runId, mode, reason };
    const temporal = await adapter.temporal();
    if (dryRun) {
      const { execution, plan } = await previewStop(temporal, actor, executionId, request);
      const { status, isPending: pending } = execution;
      return { executionId, status, pending, plan: showStopPlan(plan), notices: [DRY_RUN_NOTICE] };
    }
    const { execution, notices } = await stopExecution(temporal, actor, executionId, request, signal);
    return { executionId, status: execution.status, pending: execution.isPending, notices };
  },

  summary: ({ status, plan }) =>
    plan
      ? `${status}. ${stopPlanText(plan)}`.trim()
      : `${status}.${status === 'RUNNING' || status === 'RETRYING_AFTER_ERROR' ? ' Cancellation was requested, and it has not ended yet. workflow_run_wait waits for that.' : ''}`,
  text: ({ summary, executionId, notices }) => lines(`[${executionId}] — ${summary}`, notices),
});
