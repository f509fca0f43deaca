import { z } from 'zod';
import { truncateLine } from '../../core/text.js';
import * as argument from '../catalog/arguments.js';
import { defineTool } from '../catalog/tool.js';
import { exactValue, jsonTextArgument, valueNotices } from '../catalog/values.js';
import { sendMessage } from '../operations/interact.js';
import { truncateJson, lines } from '../replies/outline.js';
import * as schemas from '../replies/schemas.js';
import { truncatePayloads } from '../replies/values.js';
import type { InputWait } from '../trail/execution.js';
import { PayloadValue } from '../trail/value.js';

const RESULT_BYTES = 40_000;

function waitsText(waits: readonly InputWait[]): string {
  const named = waits.map((wait) =>
    wait.for === 'signal'
      ? `the signal "${truncateLine(wait.signal, 100)}"`
      : `approval at ${truncateLine(wait.path, 100)}`,
  );
  return named.length === 0
    ? ''
    : ` No step is waiting for it: the run waits for ${[...new Set(named)].slice(0, 10).join(', ')}.`;
}

export const workflowInteract = defineTool({
  name: 'workflow_interact',
  title: 'Signal, query or update an execution',
  description:
    'Sends a message to an execution of any Temporal workflow. A signal is stored at once and has no answer. A query reads, and an update changes and answers: both need a worker. ' +
    "Use it when a run waits for a signal or an update and you know what the message means to its code: workflow_diagnose names those that it accepts. It cannot decide an approval: use workflow_approve. For a run's status or steps, use the tools for those.",
  scope: 'run',
  effect: 'alters',
  command: { name: 'signal', words: ({ executionId, name }) => [executionId, name] },
  input: z.strictObject({
    action: z.enum(['signal', 'query', 'update']),
    executionId: argument.executionId,
    name: argument.name.describe('The name of the signal, query or update.'),
    input: z.unknown().optional().describe('Its one argument.'),
    inputJson: jsonTextArgument('input'),
    idempotencyKey: argument.name
      .optional()
      .describe('A signal or an update with this key reaches the execution once, however often the call is made.'),
  }),
  output: z.object({
    action: z.enum(['signal', 'query', 'update']),
    execution_id: z.string(),
    message: z.string().optional(),
    query_name: z.string().optional(),
    update_name: z.string().optional(),
    result: z.unknown().optional(),
    notices: schemas.notices,
  }),

  async run({ action, executionId, name, input: given, inputJson, idempotencyKey }, { adapter }) {
    const { input, answer, reused, stillWaitsFor } = await sendMessage(await adapter.temporal(), {
      kind: action,
      executionId,
      name,
      idempotencyKey,
      input: exactValue('input', given, inputJson),
    });
    const reply = { action, execution_id: executionId, notices: valueNotices('input', input) };
    const more = reused
      ? ' An earlier call had this key, so the execution has it only once.'
      : waitsText(stillWaitsFor);
    if (action === 'signal') return { ...reply, message: `The signal "${name}" was sent.${more}` };
    return { ...reply, [`${action}_name`]: name, result: truncatePayloads([PayloadValue.of(answer)], RESULT_BYTES) };
  },

  summary: ({ action, message, query_name: query, update_name: update }) =>
    message ?? `The ${action} "${query ?? update ?? ''}" answered.`,

  text: ({ action, execution_id: id, message, query_name: query, update_name: update, result, notices }) =>
    lines(
      `[${id}] ${message ?? `The ${action} "${query ?? update ?? ''}" answered: ${truncateJson(result, 8000)}`}`,
      notices,
    ),
});
