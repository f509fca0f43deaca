import { z } from 'zod';
import * as argument from '../catalog/arguments.js';
import { defineTool, flag } from '../catalog/tool.js';
import { stopExecution } from '../operations/stop.js';
import { lines } from '../replies/outline.js';
import * as schemas from '../replies/schemas.js';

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
  }),
  output: z.object({
    executionId: z.string(),
    status: schemas.status,
    pending: schemas.pending,
    notices: schemas.notices,
  }),

  async run({ executionId, runId, mode = 'cancel', reason = 'Stopped through Steptrail' }, { adapter, actor, signal }) {
    const request = { runId, mode, reason };
    const { execution, notices } = await stopExecution(await adapter.temporal(), actor, executionId, request, signal);
    return { executionId, status: execution.status, pending: execution.isPending, notices };
  },

  summary: ({ status }) =>
    `${status}.${status === 'RUNNING' || status === 'RETRYING_AFTER_ERROR' ? ' Cancellation was requested, and it has not ended yet. workflow_run_wait waits for that.' : ''}`,
  text: ({ summary, executionId, notices }) => lines(`[${executionId}] — ${summary}`, notices),
});
