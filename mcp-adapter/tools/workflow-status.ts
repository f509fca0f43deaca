import { z } from 'zod';
import * as argument from '../catalog/arguments.js';
import { defineTool } from '../catalog/tool.js';
import { withQuotedCredentials } from '../operations/credentials.js';
import * as schemas from '../replies/schemas.js';
import { statusOf, statusReply, statusSummary, statusText } from '../replies/status.js';
import { wait, waitsOf } from '../replies/waits.js';

export const workflowStatus = defineTool({
  name: 'workflow_status',
  title: "Get an execution's status",
  description:
    'Gives the true status of one execution by its id, with its result or error (for all the jobs of a project, use get_workflow_status). It answers at once, for any Temporal workflow. ' +
    'RETRYING_AFTER_ERROR means that Temporal shows it as Running while something in it keeps failing. ' +
    'Do not poll it: workflow_run_wait waits. For why it stands as it does, use workflow_diagnose.',
  scope: 'read',
  effect: 'reads',
  input: z.strictObject({ executionId: argument.executionId, runId: argument.runId }),
  output: statusReply.extend({ first_run_id: schemas.maybeText, waiting_for: z.array(wait) }),

  async run(ref, { adapter }) {
    const { endpoint, executions } = await adapter.temporal();
    const execution = await withQuotedCredentials(executions, await executions.load(ref));
    const { start, runId } = execution.run;
    // Temporal gives every tick of a cron schedule the first tick's id, though each is a chain of its own.
    const firstRunId = start?.isCron ? null : (start?.firstRunId ?? runId);
    return { ...statusOf(endpoint, execution), first_run_id: firstRunId, waiting_for: waitsOf(execution) };
  },

  summary: statusSummary,
  text: statusText,
});
