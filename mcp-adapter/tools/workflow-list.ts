import { z } from 'zod';
import { truncate, jsonBytes, textBytes } from '../../core/json.js';
import { truncateLine } from '../../core/text.js';
import * as argument from '../catalog/arguments.js';
import { defineTool } from '../catalog/tool.js';
import { flowDetails, flowNode, trigger } from '../replies/flow-outline.js';
import { truncateJson, truncateRows, lines, sentences, TEXT_BYTES } from '../replies/outline.js';
import * as schemas from '../replies/schemas.js';

const SCHEMA_BYTES = 40_000;

const NO_MATCH =
  "No workflow matches. Definitions are the files in flows/. To start another worker's workflow, use workflow_execute with a taskQueue.";

/** Most callers want a workflow, so the text spells out the actions' schemas only once `name` has narrowed them to a few. */
function actionLines(
  actions: readonly { name: string; description: string | null; inputSchema: unknown }[],
  bytes: number,
): string[] {
  if (actions.length > 3)
    return [
      `Actions (give \`name\` for an input schema): ${truncateLine(actions.map(({ name }) => name).join(', '), bytes)}`,
    ];
  const rows = actions.map(
    ({ name, description, inputSchema }) =>
      `Action ${name}: ${truncateLine(description ?? 'No description.')}\n  with: ${truncateJson(inputSchema, 3000)}`,
  );
  return truncateRows(rows, bytes, () => 'Give the whole `name` of an action.');
}

export const workflowList = defineTool({
  name: 'workflow_list',
  title: 'List workflows',
  description:
    "Lists the workflows that can be started (for their runs, use workflow_execution_list). It gives each one's description and the JSON Schema of its input, and the project's files that do not load, with why. " +
    'It also gives the actions that a step can use, each with its input schema. ' +
    'Use it before workflow_execute.',
  scope: 'read',
  effect: 'reads',
  input: z.strictObject({
    name: argument.name.optional().describe('Only the workflows and actions whose name contains this.'),
  }),
  output: z.object({
    workflows: z.array(
      z.object({
        name: z.string(),
        description: schemas.maybeText,
        version: z.string(),
        file: z.string(),
        inputSchema: z.unknown(),
        steps: z.array(flowNode).optional().describe('Like triggers, only when `name` is the whole name.'),
        triggers: z.array(trigger).optional(),
      }),
    ),
    actions: z.array(
      z.object({
        name: z.string(),
        description: schemas.maybeText,
        file: schemas.maybeText.describe('Null for a built-in action.'),
        inputSchema: z.unknown().describe("The schema of a step's `with`."),
      }),
    ),
    invalid: z.array(z.object({ file: z.string(), problems: z.array(schemas.problem) })),
    notices: schemas.notices,
  }),

  async run({ name = '' }, { adapter }) {
    const [{ loadFlows }, { inputSchema }, { listActions }] = await Promise.all([
      import('../../project/flows/index.js'),
      import('../../project/flows/input.js'),
      import('../operations/list-actions.js'),
    ]);
    const [ofActions, flows] = await Promise.all([listActions(adapter.project, name), loadFlows(adapter.project)]);
    const matches = (flow: { name: string }): boolean => flow.name.toLowerCase().includes(name.toLowerCase());
    const found = [...flows.valid.values()].filter(matches).sort((a, b) => (a.name < b.name ? -1 : 1));
    let bytes = 0;
    const workflows = found.map((flow) => {
      const description = flow.kind === 'yaml' ? flow.definition.description : flow.description;
      const fits = (bytes += jsonBytes(inputSchema(flow))) <= SCHEMA_BYTES || flow.name === name;
      return {
        name: flow.name,
        description: description === undefined ? null : truncate(description, 1000),
        version: flows.version(flow.name),
        file: flow.file,
        inputSchema: fits ? inputSchema(flow) : null,
        ...(flow.name === name && flowDetails(flow)),
      };
    });
    return {
      workflows,
      actions: ofActions.actions,
      invalid: flows.invalid.filter(matches).map(({ file, problems }) => ({ file, problems: problems.slice(0, 10) })),
      notices: [
        ...(workflows.some((flow) => flow.inputSchema === null)
          ? ['Some input schemas are left out. Give `name` to get one.']
          : []),
        ...ofActions.notices,
      ],
    };
  },

  summary: ({ workflows, invalid }) =>
    sentences(
      invalid.length > 0 && `${invalid.length} file(s) are invalid.`,
      workflows.length === 0 ? NO_MATCH : `${workflows.length} workflow(s).`,
    ),

  text({ workflows, actions, invalid, notices }) {
    const faults = invalid.flatMap(({ file, problems }) =>
      problems.map(({ line, column, message }) => `INVALID ${file}:${line}:${column}: ${truncateLine(message, 500)}`),
    );
    const rows = workflows.map(
      ({ name, description, inputSchema }) =>
        `${name}: ${truncateLine(description ?? 'No description.')}\n  input: ${truncateJson(inputSchema, workflows.length === 1 ? 5000 : 800)}`,
    );
    const workflowsText = lines(
      truncateRows(faults, 3000, () => 'Give `name` to see those of one file.'),
      workflows.length === 0 ? NO_MATCH : `${workflows.length} workflow(s):`,
      truncateRows(rows, 5500, () => 'Give `name` to narrow the list.'),
    );
    const room = TEXT_BYTES - textBytes(lines(workflowsText, notices)) - 200;
    return lines(workflowsText, actionLines(actions, room), notices);
  },
});
