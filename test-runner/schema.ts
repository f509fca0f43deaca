/** The shape of a file in tests/. Its keys are public and permanent. */
import { z } from 'zod';
import { isList } from '../core/json.js';

/** One value to use every time, or a list with one value for each use. */
function oneOrEach<Entry extends z.ZodType>(entry: Entry): z.ZodUnion<[z.ZodArray<Entry>, Entry]> {
  return z.union([z.array(entry).min(1, 'needs at least one entry.'), entry]);
}

const error = z.strictObject({
  type: z
    .string()
    .min(1)
    .optional()
    .describe(
      'What the flow sees as `error.type`. Default `HTTP` for `http`, else `FAILED`. Write `TIMEOUT` for a call that takes too long.',
    ),
  message: z.string().optional().describe("The error's message."),
  status: z.int().optional().describe("An HTTP status, or a command's exit code."),
  body: z.unknown().optional().describe('What the flow sees as `error.body`.'),
  retryable: z.boolean().optional().describe('Whether the step is tried again. Default as for the real error.'),
});

const toolCall = z.strictObject({
  name: z.string().describe("The tool's name."),
  arguments: z.record(z.string(), z.unknown()).optional().describe('The arguments that the model gives.'),
});

const result = z
  .strictObject(
    {
      output: z.unknown().optional().describe("What the call gives. For an agent, the model's answer."),
      error: error.optional().describe('How the call fails.'),
      toolCalls: z
        .array(toolCall)
        .min(1)
        .optional()
        .describe('For an agent: the tools that the model calls this turn.'),
    },
    {
      error: ({ code }) =>
        code === 'invalid_type' ? 'must be `real`, a map such as { output: 1 }, or a list of those.' : undefined,
    },
  )
  .refine((entry) => Object.keys(entry).length === 1, {
    error: 'needs exactly one of `output`, `error` and `toolCalls`.',
    when: ({ issues }) => issues.length === 0,
  });

const stub = z.union([z.literal('real').describe('Makes the real call.'), result]).meta({ id: 'stub' });

const decision = z
  .strictObject({
    approved: z.boolean().describe('False rejects.'),
    by: z
      .string()
      .min(1)
      .optional()
      .describe("Who decides. Default the first of the step's `approvers`, or else `test`."),
    comment: z.string().optional().describe('The comment that goes with the decision.'),
    values: z.record(z.string(), z.unknown()).optional().describe("For the approval's fields."),
  })
  .meta({ id: 'decision' });

const stepExpectation = z
  .strictObject({
    status: z
      .enum(['COMPLETED', 'FAILED', 'TIMED_OUT', 'CANCELED', 'SKIPPED', 'WAITING', 'NOT_RUN'])
      .optional()
      .describe('The status of its last attempt. SKIPPED is a false `if`, and NOT_RUN a step that was never reached.'),
    attempts: z.int().min(1).optional().describe('How often it ran.'),
    with: z.unknown().optional().describe('What its last attempt was given. A map may leave keys out.'),
    output: z.unknown().optional().describe("The step's output. A map may leave keys out."),
    error: z.string().min(1).optional().describe('Text that its error message contains.'),
  })
  .refine((entry) => Object.keys(entry).length > 0, {
    error: 'expects nothing. Give it `status`, `attempts`, `with`, `output` or `error`.',
    when: ({ issues }) => issues.length === 0,
  })
  .meta({ id: 'stepExpectation' });

const expectation = z.strictObject({
  status: z
    .enum(['COMPLETED', 'FAILED', 'TIMED_OUT', 'CANCELED', 'RUNNING', 'NOT_STARTED'])
    .optional()
    .describe(
      'Default COMPLETED, or FAILED with `error`. RUNNING is a run that waits with no timeout. NOT_STARTED is a `fault` or a `request` for which `if` is false.',
    ),
  output: z.unknown().optional().describe("The flow's result. A map may leave keys out."),
  error: z.string().min(1).optional().describe("Text that the run's error message contains."),
  labels: z
    .record(z.string(), z.string({ error: 'must be text, so put it in quotes.' }))
    .optional()
    .describe("The run's labels. It may leave some out."),
  steps: z
    .record(z.string(), oneOrEach(stepExpectation))
    .optional()
    .describe('What each step did, by id or path. A list has one entry for each item or pass.'),
});

const fault = z
  .strictObject({
    state: z.enum(['firing', 'resolved']).default('firing'),
    text: z.string().default(''),
    cause: z.string().default('test'),
    group: z
      .record(z.string(), z.unknown())
      .nullable()
      .default(null)
      .describe('A group of faults, as workflow_health shows it.'),
    consoleUrl: z.string().nullable().default(null),
  })
  .describe('In place of `input`: starts the flow through its on.fault.');

const scalar = z.union([z.string(), z.number(), z.boolean()], { error: 'must be text or a number.' });

const request = z
  .strictObject({
    path: z.string().optional().describe('What follows /hooks/. Needed when the flow has several hooks.'),
    headers: z.record(z.string(), scalar).optional().describe('Their values reach the flow as text.'),
    query: z
      .record(z.string(), z.union([scalar, z.array(scalar)], { error: 'must be text, or a list.' }))
      .optional()
      .describe('Its values reach the flow as text.'),
    body: z
      .unknown()
      .optional()
      .describe('Text is sent as it is. Anything else is sent as JSON, or as a form if the headers say so.'),
  })
  .describe('In place of `input`: starts the flow through its on.webhook. It needs no signature.');

const testCase = z.strictObject({
  name: z.string().min(1, 'cannot be empty.').describe("The case's name."),
  input: z.unknown().optional().describe("The flow's input."),
  fault: fault.optional(),
  request: request.optional(),
  scheduledAt: z.iso
    .datetime({ offset: true, error: 'must be a time with its offset, such as 2026-03-02T08:00:00Z.' })
    .optional()
    .describe("Starts the flow as a schedule does at this time. The case's clock begins there."),
  vars: z.record(z.string(), z.unknown()).optional().describe('Replaces these vars of steptrail.yaml, for this case.'),
  stubs: z
    .record(z.string(), oneOrEach(stub))
    .optional()
    .describe('What calls return, by step id or path. A list has one entry for each call.'),
  approvals: z
    .record(z.string(), oneOrEach(decision))
    .optional()
    .describe('Decisions, by step id or path. A list has one entry for each time that it asks.'),
  signals: z
    .record(
      z.string(),
      z.unknown().refine((payload) => !isList(payload) || payload.length > 0, 'needs at least one entry.'),
    )
    .optional()
    .describe('Payloads by signal name. A list gives one entry for each wait.'),
  expect: expectation.optional().describe('What must be true at the end.'),
});

export const testFileSchema = z.strictObject({
  $schema: z.string().optional(),
  flow: z.string().describe('The name of the flow under test.'),
  cases: z.array(testCase).min(1, 'needs at least one case.'),
});

export type CaseDefinition = z.infer<typeof testCase>;
export type CaseRequest = z.infer<typeof request>;
export type Stub = z.infer<typeof stub>;
export type StubError = z.infer<typeof error>;
export type Decision = z.infer<typeof decision>;
export type StepExpectation = z.infer<typeof stepExpectation>;
