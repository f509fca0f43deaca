import { z } from 'zod';
import { clip, type JsonObject } from '../../core/json.js';
import { flowToolName } from '../../workflows/language/definition/triggers/tool.js';
import { defineTool, type Tool } from '../catalog/tool.js';
import { assertExact } from '../catalog/values.js';
import { workflowExecute } from './workflow-execute.js';

/** With what is added to it, under the 2,048 characters at which some clients cut a description. */
const DESCRIPTION_BYTES = 1600;

const HOW_IT_ANSWERS =
  'Each call starts a new durable run, and waits up to 30 s for its result. If the status is still RUNNING, do not call again: ' +
  'follow its execution_id with workflow_run_wait.';

/** A flow with `on.tool`, as the tool `run_NAME`: `workflow_execute` with the flow's input for its arguments. */
export function runFlowTool(name: string, description: string | undefined, flowInput: JsonObject): Tool {
  return defineTool({
    name: flowToolName(name),
    title: `Run ${name}`,
    description: `${clip(description?.trim() ?? `Runs the workflow ${name}.`, DESCRIPTION_BYTES)}\n\n${HOW_IT_ANSWERS}`,
    scope: 'run',
    effect: 'adds',
    auditReply: (reply) => ({ workflowIdentifier: name, executionId: reply.execution_id }),
    input: z.looseObject({}),
    flowInput,
    output: workflowExecute.output,
    run(input, context) {
      assertExact('input', input, 'Put it in quotes if the flow takes text, or call workflow_execute with inputJson.');
      return workflowExecute.run({ workflowIdentifier: name, input, waitForResult: true }, context);
    },
    summary: (reply) => workflowExecute.summary(reply),
    text: (reply) => workflowExecute.text(reply),
  });
}
