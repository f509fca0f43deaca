import { z } from 'zod';
import { SteptrailError } from '../../core/errors.js';
import { textBytes } from '../../core/json.js';
import * as argument from '../catalog/arguments.js';
import { defineTool } from '../catalog/tool.js';
import { readValue } from '../operations/step-value.js';
import { lines } from '../replies/outline.js';
import * as schemas from '../replies/schemas.js';
import { ENCRYPTED_NOTICE } from '../trail/diagnosis/index.js';

/** A page that the text block can hold whole. */
const PAGE = 8000;

/** Up to `bytes` of a text from `offset`, ending between characters. */
function pageOf(text: string, offset: number, bytes: number): string {
  let page = text.slice(offset, offset + bytes);
  while (textBytes(page) > bytes) page = page.slice(0, Math.floor((page.length * bytes) / textBytes(page)));
  return /[\ud800-\udbff]$/.test(page) ? page.slice(0, -1) : page;
}

export const workflowExecutionGetStep = defineTool({
  name: 'workflow_execution_get_step',
  title: "Get one step's whole value",
  description:
    "Gives a single step's or substep's whole input and output (for the tree of all steps, use workflow_execution_get_steps). They come as {processData, stepOutput}, with an error's stack trace, details and worker, and a failed step's forEach item. Without ordinal it gives the run's own {input, result, error}. " +
    'Use it for a value that another reply cut ($truncated). Narrow a large value with pointer, as in /stepOutput/body/items/0. ' +
    'One that is still large comes as pages of JSON text: join them, following nextOffset.',
  scope: 'read',
  effect: 'reads',
  input: z.strictObject({
    executionId: argument.executionId,
    runId: argument.runId,
    ordinal: z.int().min(1).optional().describe('The main step.'),
    substep: z.int().min(1).optional().describe("A substep's ordinal within it."),
    pointer: z
      .string()
      .regex(/^(\/.*)?$/s, 'must be a JSON Pointer, which begins with /')
      .optional()
      .describe('A JSON Pointer into the value.'),
    offset: argument.offset.describe("The last page's nextOffset."),
    pageBytes: z
      .int()
      .min(100)
      .max(2_000_000)
      .optional()
      .describe(`Default ${PAGE}, which is all that the text block holds. Programs may ask for more.`),
  }),
  output: z.object({
    executionId: z.string(),
    status: schemas.status,
    pending: schemas.pending,
    value: z.unknown().describe('The value, when it fits one page. Otherwise null.'),
    json: schemas.maybeText.describe("A page of the value's JSON text, when it does not."),
    totalLength: z.number().describe('The length of the JSON text, in the units of offset.'),
    nextOffset: schemas.maybeNumber,
    notices: schemas.notices,
  }),

  async run({ ordinal, substep, pointer = '', offset = 0, pageBytes = PAGE, ...ref }, { adapter }) {
    if (ordinal === undefined && substep !== undefined)
      throw new SteptrailError('INVALID_INPUT', 'substep is given without ordinal. Say which step it belongs to.');
    const { execution, json } = await readValue(await adapter.temporal(), ref, { ordinal, substep, pointer });
    if (offset > json.length)
      throw new SteptrailError(
        'INVALID_INPUT',
        `offset ${offset} is past the end of the value, which is ${json.length} long.`,
      );
    const page = pageOf(json, offset, pageBytes);
    const isWhole = page.length === json.length;

    return {
      executionId: execution.id,
      status: execution.status,
      pending: execution.isPending,
      value: isWhole ? (JSON.parse(json) as unknown) : null,
      json: isWhole ? null : page,
      totalLength: json.length,
      nextOffset: offset + page.length < json.length ? offset + page.length : null,
      notices: execution.run.isEncrypted ? [ENCRYPTED_NOTICE] : [],
    };
  },

  summary: ({ json, totalLength, nextOffset }) =>
    json === null
      ? 'The whole value.'
      : `Part of a JSON text of ${totalLength} characters. ${nextOffset === null ? 'This is its end.' : `Go on with offset ${nextOffset}, or narrow it with pointer.`}`,

  text: ({ summary, value, json, notices }) => lines(notices, json === null ? JSON.stringify(value) : [summary, json]),
});
