import { z } from 'zod';
import { truncateLine } from '../../core/text.js';
import { checkInThread } from '../../project/validation/definition-check.js';
import { defineTool } from '../catalog/tool.js';
import { truncateRows, lines } from '../replies/outline.js';
import * as schemas from '../replies/schemas.js';

export const workflowValidate = defineTool({
  name: 'workflow_validate',
  title: 'Validate a definition',
  description:
    "Checks a workflow definition against the language and the project's actions, workflows and vars, and gives each problem's line, column and fix. " +
    'Use it before you save a file in flows/. It runs nothing and saves nothing. The language is described in the resource steptrail://docs/language.',
  scope: 'read',
  effect: 'reads',
  input: z.strictObject({ definition: z.string().describe('The text of a definition, in YAML or JSON.') }),
  output: z.object({
    valid: z.boolean(),
    problems: z.array(schemas.problem),
    warnings: z
      .array(schemas.problem.extend({ file: z.string().optional() }))
      .optional()
      .describe('What is valid but may be a mistake, in the definition or in `file`. Left out when there is none.'),
  }),

  async run({ definition }, { adapter }) {
    const { checkActions } = await import('../../project/validation/action-check/index.js');
    const checked = await checkInThread(adapter.project, definition);
    const { warnings } = checked;
    const problems = checked.needsActionCheck
      ? (await checkActions(adapter.project, [definition], { expectsAnother: true })).problems.flat()
      : checked.problems;
    return { valid: problems.length === 0, problems, ...(warnings.length > 0 && { warnings }) };
  },

  summary: ({ valid, problems, warnings }) =>
    valid
      ? `The definition is valid${warnings ? `, with ${warnings.length} warning(s)` : ''}.`
      : `The definition has ${problems.length} problem(s).`,

  text: ({ valid, problems, warnings = [] }) =>
    valid
      ? lines(
          'The definition is valid.',
          truncateRows(
            warnings.map(
              ({ file, line, column, message }) =>
                `Warning: ${file ?? 'definition'}:${line}:${column}: ${truncateLine(message, 700)}`,
            ),
            9000,
            () => 'There are more warnings.',
          ),
        )
      : lines(
          `The definition has ${problems.length} problem(s):`,
          truncateRows(
            problems.map(({ line, column, message }) => `${line}:${column}: ${truncateLine(message, 700)}`),
            9000,
            () => 'Fix these first.',
          ),
        ),
});
