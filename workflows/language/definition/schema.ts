/** The shape of a definition. Its keys are public and permanent, and runs store it as it is. */
import { z } from 'zod';
import { badDurationMessage, DURATION_PATTERN, parseDuration } from '../../../core/duration.js';
import type { JsonObject } from '../../../core/json.js';
import { LIMITS } from '../../../core/limits.js';
import { TOOL_NAME } from '../../../core/model-turn.js';
import { badSleepMessage } from '../wake-time.js';
import { approvalKeys, toolApprovalSchema } from './approval.js';
import { concurrencySchema } from './concurrency.js';
import { debounceSchema } from './debounce.js';
import { heartbeatTimeoutSchema } from './heartbeat-timeout.js';
import { labelsSchema } from './labels.js';
import { triggersSchema } from './triggers/index.js';

function durationOf(allowsExpression: boolean, messageFor = badDurationMessage): z.ZodString {
  const error = ({ input }: { input?: unknown }): string => messageFor(input);
  return z
    .string({ error })
    .refine((text) => (allowsExpression && text.includes('${{')) || parseDuration(text) !== undefined, { error })
    .meta({ pattern: DURATION_PATTERN.source + (allowsExpression ? '|\\$\\{\\{' : '') });
}

const duration = durationOf(false);
const computedDuration = durationOf(true);

/** Temporal reads a timeout of zero as none. */
const timeoutOf = (schema: z.ZodString): z.ZodString =>
  schema.refine((text) => parseDuration(text) !== 0, 'must be longer than zero.');

function count(most: number): z.ZodInt {
  return z.int().min(1).max(most, `is over the limit of ${most}.`);
}

const identifier = z
  .string()
  .max(64)
  .regex(/^(?!__proto__$)[A-Za-z_][A-Za-z0-9_]*$/, {
    error: ({ input = '' }) =>
      input.includes('-')
        ? `cannot hold a hyphen, which an expression reads as a minus. Write ${input.replaceAll('-', '_')}.`
        : 'must be letters, digits and _, and not begin with a digit.',
  });

const condition = z.union([z.string(), z.boolean()], { error: 'must be an expression, such as inputs.count > 0.' });
const jsonSchema = z.record(z.string(), z.unknown()) as unknown as z.ZodType<JsonObject>;
const uses = z.string().describe('An action: http, file.read, file.write, command, mcp, or one in actions/.');
const withInput = z.unknown().describe('The input. Its text may hold expressions.');
const shownName = z.string().optional().describe('The name that step trees show.');

const retry = z.strictObject({
  attempts: count(100_000)
    .optional()
    .describe('The number of attempts, the first included. Default 3 for actions and model turns, else 1.'),
  delay: duration.optional().describe('The wait before the second attempt. Default 1s.'),
  backoff: z.number().min(1).optional().describe('What each wait is multiplied by. Default 2.'),
  maxDelay: duration.optional().describe('The longest wait. Default 1m.'),
  if: condition
    .optional()
    .describe('A condition on `error` that decides whether to try again, in place of the default.'),
});

const check = z.strictObject({
  that: condition.optional().describe('A condition on `output` that must be true.'),
  schema: jsonSchema.optional().describe('A JSON Schema that the output must fit.'),
  uses: uses.optional().describe('An action, which rejects the output by failing or by returning false.'),
  with: withInput.optional().describe("That action's input."),
  name: shownName,
  message: z.string().optional().describe('The error when the check fails.'),
});

const write = z.strictObject({ uses, with: withInput.optional(), name: shownName });

const tool = z.strictObject({
  name: z
    .string()
    .regex(TOOL_NAME, 'must be at most 64 letters, digits, _ and -, as model providers require.')
    .optional()
    .describe('The name that the model calls it by.'),
  description: z.string().optional().describe('Tells the model what the tool does.'),
  input: jsonSchema.optional().describe('A JSON Schema for the arguments, or one for each argument.'),
  uses: uses.optional(),
  workflow: z
    .string()
    .optional()
    .describe('A flow to run as a child. Its name, description and inputs are the defaults.'),
  with: withInput.optional().describe("The action's or the flow's input. It sees the model's arguments as `args`."),
  mcp: z.string().optional().describe('A server in mcpServers, whose tools the model may call.'),
  only: z.array(z.string()).optional().describe("Which of that server's tools."),
  approval: z
    .union([z.boolean(), toolApprovalSchema], { error: 'must be true, or a map with `message` or `approvers`.' })
    .optional()
    .describe('A person sees the arguments, may correct them, and decides before each call.'),
});

const agent = z.strictObject({
  model: z.string().optional().describe('A name under `models` in steptrail.yaml. Default `default`.'),
  instructions: z.string().optional().describe('The system message.'),
  prompt: z.string().describe('The first user message.'),
  tools: z.array(tool).optional().describe('The tools that the model may call.'),
  schema: jsonSchema
    .optional()
    .describe('A JSON Schema for the answer. The output is then that value. Without it, the output is text.'),
  maxTurns: count(LIMITS.turns)
    .optional()
    .describe('The most model turns, including those that correct a rejected answer. Default 20.'),
  maxTokens: z
    .int()
    .min(1)
    .optional()
    .describe('The most input and output tokens for the whole step, failed attempts included.'),
});

const approval = z.strictObject({
  ...approvalKeys,
  fields: z
    .record(z.string(), jsonSchema)
    .optional()
    .describe('A JSON Schema for each value that the person gives or corrects. A `default` may hold expressions.'),
});

const sleep = z.union(
  [
    durationOf(true, badSleepMessage),
    z.strictObject({ until: z.string().describe('A time with its zone, as in 2026-01-31T09:00:00Z.') }),
  ],
  { error: ({ input }) => badDurationMessage(input) },
);

const leafKeys = {
  name: z.string().max(200).optional().describe('The name that step trees and the Web UI show.'),
  if: condition.optional().describe('A condition. When it is false, the step is SKIPPED and its output is null.'),

  uses: uses.optional(),
  with: withInput.optional(),
  set: z.unknown().optional().describe('Computes a value.'),
  fail: z.string().optional().describe('Fails with this message.'),
  sleep: sleep.optional().describe('Waits on a durable timer, for a duration or until a time.'),
  approval: approval.optional().describe('Waits for a person to approve. A rejection fails the step.'),
  wait: z
    .strictObject({ signal: z.string().min(1).describe("The signal's name. One signal ends one wait.") })
    .optional()
    .describe('Waits for a signal, which may have come earlier.'),
  workflow: z
    .string()
    .optional()
    .describe('Runs this flow as a child workflow, with the input in `with`. Cycles are refused.'),
  detach: z
    .boolean()
    .optional()
    .describe('Starts the `workflow`, which outlives this run, and does not wait for it. The output is {executionId}.'),
  agent: agent.optional().describe('Runs a model with tools. Each turn and each tool call is durable.'),
  forEach: z
    .union([z.string(), z.array(z.unknown())], { error: 'must be a list, or a ${{ }} that gives one.' })
    .optional()
    .describe('Runs `steps` for each item of this list.'),
  as: identifier.optional().describe('In a `forEach`: the name of the item in expressions. Default `item`.'),
  concurrency: count(LIMITS.concurrency)
    .optional()
    .describe('In a `forEach`: how many items run at a time. Default 10.'),
  segment: z
    .union([z.string(), z.number()])
    .optional()
    .describe("In a `forEach`: an expression that numbers each item's segment, for `asset`. Default `index + 1`."),
  loop: z
    .strictObject({
      until: condition.describe('The condition that ends the loop.'),
      max: count(1_000_000).optional().describe('The loop fails after this many passes. Default 100.'),
    })
    .optional()
    .describe('Repeats `steps` until a condition holds after a pass.'),

  timeout: timeoutOf(computedDuration)
    .optional()
    .describe(
      'The time limit of each attempt at an action, a model turn or a tool call: default 5m, and 1m for a local step. On any other step it limits the whole step, with no default.',
    ),
  heartbeatTimeout: heartbeatTimeoutSchema
    .optional()
    .describe(
      "How long an action's worker may be silent before the attempt fails. Default `worker.heartbeatTimeout` in steptrail.yaml.",
    ),
  local: z
    .boolean()
    .optional()
    .describe('Runs a short action as a local activity: faster, but a crash can repeat it after it has finished.'),
  readOnly: z
    .boolean()
    .optional()
    .describe('Says that the step changes nothing, so a retry may run it again with another input.'),
  retry: retry.optional().describe('When and how often a failed step is tried again.'),
  rateLimit: z.string().optional().describe('An entry of `rateLimits` in steptrail.yaml, which all runs share.'),
  verify: z
    .array(check)
    .optional()
    .describe('Checks of the output, each with one of `that`, `schema` and `uses`. A failed check fails the attempt.'),
  write: z.array(write).optional().describe('Actions that store the checked output.'),
};

/** What a step and a `recover` or `undo` have in common. */
export type StepBody = z.infer<z.ZodObject<typeof leafKeys>> & {
  readonly steps?: readonly StepDefinition[];
  readonly parallel?: readonly StepDefinition[];
  readonly recover?: StepBody;
  /** Added by the loader: the line of each of this node's expressions. */
  lines?: Record<string, number>;
};

export type StepDefinition = StepBody & {
  readonly id: string;
  readonly continueOnError?: boolean;
  readonly undo?: StepBody;
  readonly interruptible?: boolean;
  readonly asset?: string;
};

/** A step, or a `recover` or `undo`, which has no id. */
export type DefinitionNode = StepBody & Partial<StepDefinition>;

const steps = z.lazy((): z.ZodType<readonly StepDefinition[]> => z.array(step).min(1, 'needs at least one step.'));

const bodyKeys = {
  ...leafKeys,
  steps: steps.optional().describe('Steps that run in order: a sequence, or the body of a `forEach` or a `loop`.'),
  parallel: steps.optional().describe('Steps that run side by side.'),
  recover: z
    .lazy((): z.ZodType<StepBody> => body)
    .optional()
    .describe(
      "A step with no id, which runs when attempts run out and sees `error`. Its output becomes the step's. If its `if` is false, the step stays failed.",
    ),
};

const body: z.ZodType<StepBody> = z.strictObject(bodyKeys).meta({ id: 'handler' });

const step: z.ZodType<StepDefinition> = z
  .strictObject({
    id: identifier.describe('Letters, digits and `_`. Unique in the file.'),
    ...bodyKeys,
    continueOnError: z
      .boolean()
      .optional()
      .describe('Continues after a failure, with `steps.ID.error` set and a null output.'),
    undo: body
      .optional()
      .describe(
        'A step with no id, which reverses this one if its call succeeded and the execution then fails, times out or is cancelled. It sees `output`.',
      ),
    interruptible: z
      .boolean()
      .optional()
      .describe('Lets a cancellation or a timeout interrupt a call that has an `undo`. By default they wait for it.'),
    asset: z
      .string()
      .min(1)
      .max(64)
      .optional()
      .describe("Inside a `forEach`: the job tools report the step as this asset of the item's segment."),
  })
  .meta({ id: 'step' });

export const definitionSchema = z.strictObject({
  $schema: z.string().optional(),
  name: z
    .string()
    .max(100)
    .regex(
      /^(?!default$)[\p{L}\p{N}][\p{L}\p{M}\p{N}_.-]*$/u,
      'must be letters, digits, _, . and -, and not "default".',
    )
    .meta({ pattern: undefined })
    .describe("The workflow's type in Temporal: letters, digits, `_`, `.` and `-`."),
  description: z.string().optional().describe('What the flow does. `workflow_list` shows it.'),
  inputs: z
    .record(z.string(), jsonSchema)
    .optional()
    .describe('A JSON Schema for each input. An input is required unless it has a default.'),
  on: triggersSchema.optional().describe('What starts the flow, other than a call.'),
  labels: labelsSchema
    .optional()
    .describe('Names and values by which to find its executions. They see `inputs` and `vars`, and are not encrypted.'),
  concurrency: concurrencySchema.optional().describe('How many executions with the same key may run at once.'),
  debounce: debounceSchema
    .optional()
    .describe('Starts that come in quick succession become one run, with the last input.'),
  timeout: timeoutOf(duration)
    .optional()
    .describe('When this has passed, the undos run, but not `onFailure`, and the execution ends TIMED_OUT.'),
  local: z.boolean().optional().describe('The default of `local` for the `uses` steps of this flow.'),
  steps: steps.describe('The steps, which run in order.'),
  onFailure: steps
    .optional()
    .describe('Steps that run after a failure, once the undos have run. They see `error`. The execution still fails.'),
  output: z.unknown().optional().describe("The execution's result: any value, with expressions. Default null."),
});

export type Definition = z.infer<typeof definitionSchema> & Pick<StepBody, 'lines'>;
export type Check = z.infer<typeof check>;
export type AgentTool = z.infer<typeof tool>;
