import { z } from 'zod';
import { SteptrailError } from '../../core/errors.js';
import * as argument from '../catalog/arguments.js';
import { defineTool } from '../catalog/tool.js';
import { assertExact, exactValue, jsonTextArgument, valueNotices } from '../catalog/values.js';
import { assertQueueAllowed } from '../operations/actor.js';
import type { WaitOptions } from '../operations/wait.js';
import { lines, sentences } from '../replies/outline.js';
import { statusOf, statusReply, statusSummary, statusText } from '../replies/status.js';

const REUSED_TEXT = 'An earlier call had started it, so nothing new was started.';

export const workflowExecute = defineTool({
  name: 'workflow_execute',
  title: 'Start a workflow',
  description:
    'Starts a durable run of a workflow, and gives its execution id and status. The run goes on through crashes and after this client has gone. ' +
    'Input that does not match the schema in workflow_list is refused before anything starts. ' +
    'Give an idempotencyKey whenever you might call twice: the same key and input give the existing execution, open or closed. ' +
    'Then follow it with workflow_run_wait. Never start a second run to find out about a first: use workflow_diagnose, and workflow_execution_retry to resume a failed one. ' +
    "With taskQueue it starts any Temporal workflow type on another worker's queue.",
  scope: 'run',
  effect: 'adds',
  auditReply: (reply) => ({ executionId: reply.execution_id }),
  input: z.strictObject({
    workflowIdentifier: argument.name.describe("A name from workflow_list or, with taskQueue, any workflow's type."),
    input: z.unknown().optional().describe("The workflow's input, usually an object."),
    inputJson: jsonTextArgument('input'),
    executionId: argument.name.optional().describe('The id to give it. Repeating it works as an idempotencyKey does.'),
    idempotencyKey: argument.name.optional(),
    waitForResult: z
      .boolean()
      .optional()
      .describe('Wait until it ends, needs an approval, or timeoutSeconds pass. Default false.'),
    timeoutSeconds: argument.seconds,
    labels: argument.labels.describe(
      'Labels for finding it later, added to those that the flow sets. They are not encrypted.',
    ),
    projectId: argument.label
      .optional()
      .describe('Makes it a job of this project, for get_workflow_status and await_jobs.'),
    styleId: argument.label.optional().describe('Makes it a job of this style.'),
    taskQueue: argument.name.optional(),
    deploymentName: argument.name.optional().describe('An alias of taskQueue.'),
    args: z.array(z.unknown()).optional().describe('In place of input, for a workflow that takes several arguments.'),
  }),
  output: statusReply.extend({
    sync: z.boolean().describe('Whether it ended during the wait.'),
    reused: z.boolean().describe('Whether an earlier call had started it.'),
  }),

  async run({ workflowIdentifier: name, waitForResult = false, timeoutSeconds, deploymentName, ...args }, context) {
    const { adapter, actor, signal, waiting } = context;
    const began = Date.now();
    const taskQueue = argument.aliasedValue({ taskQueue: args.taskQueue, deploymentName });
    const input = exactValue('input', args.input, args.inputJson);
    assertExact(
      'args',
      args.args,
      'Put it in quotes if the workflow takes text. A single argument can go in inputJson.',
    );
    if (input !== undefined && args.args)
      throw new SteptrailError('INVALID_INPUT', 'Both input and args are given. Give one.');
    const labels = argument.labelsToSet(args.labels);
    assertQueueAllowed(actor, taskQueue);
    const [temporal, { startExecution }] = await Promise.all([adapter.temporal(), import('../operations/start.js')]);
    const ms = waitForResult ? argument.waitMs(timeoutSeconds) : 0;
    // The start is inside the wait, so that a caller with too many open is refused before anything starts.
    return waiting(ms, async () => {
      const wait = (): WaitOptions => ({ ms: argument.remainingWaitMs(ms, began), signal, untilApproval: true });
      const started = await startExecution(
        temporal,
        adapter.project,
        { ...args, input, name, taskQueue, labels },
        wait,
      );
      const { execution, reused } = started;
      const notices = [...started.notices, ...(args.args ? [] : valueNotices('input', started.args[0]))];
      return {
        ...statusOf(temporal.endpoint, execution, notices),
        sync: waitForResult && execution.close !== undefined,
        reused,
      };
    });
  },

  summary: (reply) => sentences(reply.reused && REUSED_TEXT, statusSummary(reply)),
  text: (reply) => lines(statusText(reply), reply.reused && REUSED_TEXT),
});
