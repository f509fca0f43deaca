import { z } from 'zod';
import * as argument from '../catalog/arguments.js';
import { defineTool } from '../catalog/tool.js';
import { stopExecution } from '../operations/interact.js';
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
  command: {
    name: 'stop',
    words: ({ executionId, mode }) => [executionId, ...(mode === 'terminate' ? ['--terminate'] : [])],
  },
  input: z.strictObject({
    executionId: argument.executionId,
    mode: z.enum(['cancel', 'terminate']).optional(),
    reason: argument.reason,
  }),
  output: z.object({
    executionId: z.string(),
    status: schemas.status,
    pending: schemas.pending,
    notices: schemas.notices,
  }),

  async run({ executionId, mode = 'cancel', reason = 'Stopped through Steptrail' }, { adapter, caller, signal }) {
    const request = { executionId, mode, reason, by: caller.name };
    const { execution, notices } = await stopExecution(await adapter.temporal(), request, signal);
    return { executionId, status: execution.status, pending: execution.isPending, notices };
  },

  text: ({ executionId, status, notices }) =>
    lines(
      `[${executionId}] — ${status}.${status === 'RUNNING' || status === 'RETRYING_AFTER_ERROR' ? ' Cancellation was requested, and it has not ended yet. workflow_run_wait waits for that.' : ''}`,
      notices,
    ),
});
