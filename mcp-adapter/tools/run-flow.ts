import { z } from 'zod';
import { truncate, type JsonObject } from '../../core/json.js';
import { truncateLine } from '../../core/text.js';
import { flowToolName } from '../../workflows/language/definition/triggers/tool.js';
import { defineTool, type Tool, type ToolContext } from '../catalog/tool.js';
import { assertExact } from '../catalog/values.js';
import { withQuotedCredentials } from '../operations/credentials.js';
import { findAwaitingApproval } from '../operations/wait.js';
import type { DeepReadonly } from '../replies/deep-readonly.js';
import { lines, sentences } from '../replies/outline.js';
import { approverOf, wait, waitsOf } from '../replies/waits.js';
import { workflowExecute } from './workflow-execute.js';

/** Leaves room for the text that is appended, within the 2,048 characters at which some clients cut a description. */
const DESCRIPTION_BYTES = 1600;

const HOW_IT_ANSWERS =
  'Each call starts a new durable run, and waits up to 30 s for its result. Only the status COMPLETED means that the work is done. ' +
  'If it is still RUNNING, as when it waits for a person to approve, do not call again: follow its execution_id with workflow_run_wait.';

const output = workflowExecute.output.extend({
  waiting_for_approval: wait
    .nullable()
    .describe('What a person must decide, in the run or a child, before it can go on.'),
});

type Reply = DeepReadonly<z.output<typeof output>>;

async function awaitedApproval(
  executionId: string,
  { adapter, caller, permissions }: ToolContext,
): Promise<Reply['waiting_for_approval']> {
  const { executions } = await adapter.temporal();
  const asking = await findAwaitingApproval(executions, await executions.load({ executionId }));
  if (!asking) return null;
  const waits = waitsOf(await withQuotedCredentials(executions, asking), approverOf(caller, permissions));
  return waits.find(({ questionId }) => questionId !== null) ?? null;
}

/** A model assumes success from any reply that is not an error, unless it is told otherwise in the first words. */
function notFinished({ end_time: endTime, execution_id: id, waiting_for_approval: approval }: Reply): string | false {
  if (endTime !== null) return false;
  return sentences(
    approval
      ? `NOT FINISHED: the run waits for a person to approve "${truncateLine(approval.message, 1000)}". What needs that approval has not been done, and may be rejected. Tell the user so, and do not decide for them.`
      : 'NOT FINISHED: the run is still going, and may yet fail.',
    'Do not report the work as done, and do not call this tool again, which would start a second run.',
    `To get the outcome, call workflow_run_wait with executionId "${id}".`,
  );
}

/** A flow with `on.tool`, as the tool `run_NAME`: `workflow_execute` with the flow's input for its arguments. */
export function runFlowTool(name: string, description: string | undefined, flowInput: JsonObject): Tool {
  return defineTool({
    name: flowToolName(name),
    title: `Run ${name}`,
    description: `${truncate(description?.trim() ?? `Runs the workflow ${name}.`, DESCRIPTION_BYTES)}\n\n${HOW_IT_ANSWERS}`,
    scope: 'run',
    effect: 'adds',
    auditReply: (reply) => ({ workflowIdentifier: name, executionId: reply.execution_id }),
    input: z.looseObject({}),
    flowInput,
    output,
    async run(input, context) {
      assertExact('input', input, 'Put it in quotes if the flow takes text, or call workflow_execute with inputJson.');
      const reply = await workflowExecute.run({ workflowIdentifier: name, input, waitForResult: true }, context);
      // The run has started, so an error from here on would only lead the caller to start another.
      const approval =
        reply.end_time === null ? await awaitedApproval(reply.execution_id, context).catch(() => null) : null;
      return { ...reply, waiting_for_approval: approval };
    },
    summary: (reply) => notFinished(reply) || workflowExecute.summary(reply),
    text: (reply) => lines(notFinished(reply), workflowExecute.text(reply)),
  });
}
