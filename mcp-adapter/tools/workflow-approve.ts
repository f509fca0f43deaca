import { z } from 'zod';
import { truncateLine } from '../../core/text.js';
import * as argument from '../catalog/arguments.js';
import { defineTool, flag } from '../catalog/tool.js';
import { assertExact } from '../catalog/values.js';
import { decideApproval } from '../operations/decide.js';
import * as schemas from '../replies/schemas.js';

export const workflowApprove = defineTool({
  name: 'workflow_approve',
  title: 'Decide an approval',
  description:
    "Approves or rejects an approval that is waiting, in the caller's name. A rejection fails the step, or for an agent's tool goes back to its model. " +
    'Use it only to pass on what a person has decided: show them the message and any fields first, and do not decide for them. ' +
    "workflow_diagnose and workflow_execution_list (status WAITING_FOR_INPUT) give the execution id, the step's path, the message and its questionId, and the list has each field's schema and default.",
  scope: 'approve',
  effect: 'alters',
  command: {
    name: 'approve',
    flags: { values: '--values', questionId: '--question-id' },
    words: ({ executionId, path, questionId }) => [executionId, path, ...flag('--question-id', questionId)],
  },
  input: z.strictObject({
    executionId: argument.executionId,
    path: z.string().min(1).max(4000).describe("The waiting step's path."),
    questionId: argument.label
      .optional()
      .describe('The id of the question that the person read. Refuses the decision if the step now asks another.'),
    approved: z.boolean(),
    comment: z.string().max(4000).optional(),
    values: z
      .record(z.string(), z.unknown())
      .optional()
      .describe("For the step's fields, by name. One that is left out takes its default. A rejection needs none."),
  }),
  output: z.object({
    approved: z.boolean(),
    by: z.string(),
    comment: schemas.maybeText,
    values: z
      .record(z.string(), z.unknown())
      .optional()
      .describe('The value of every field, when a step with fields is approved.'),
  }),

  async run({ executionId, path, questionId, approved, comment, values }, { adapter, caller }) {
    assertExact('values', values, 'Put it in quotes.');
    return decideApproval(await adapter.temporal(), executionId, {
      path,
      questionId,
      approved,
      by: caller.name,
      comment: comment ?? null,
      values,
    });
  },

  summary: ({ approved, by, values }) =>
    `${approved ? 'Approved' : 'Rejected'} by ${by}${values ? `, with ${truncateLine(JSON.stringify(values), 1000)}` : ''}. workflow_run_wait follows the run from here.`,
  text: ({ summary }) => summary,
});
