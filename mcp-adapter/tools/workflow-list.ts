import { z } from 'zod';
import { clip, jsonBytes } from '../../core/json.js';
import { inline } from '../../core/text.js';
import * as argument from '../catalog/arguments.js';
import { defineTool } from '../catalog/tool.js';
import { flowDetails, flowNode, trigger } from '../replies/flow-outline.js';
import { brief, fitting, lines, sentences } from '../replies/outline.js';
import * as schemas from '../replies/schemas.js';

const SCHEMA_BYTES = 40_000;

const NO_MATCH =
  'No workflow matches. Definitions are the files in flows/. Those of other workers start with workflow_execute and a taskQueue.';

export const workflowList = defineTool({
  name: 'workflow_list',
  title: 'List workflows',
  description:
    "Lists the workflows that can be started (for their runs, use workflow_execution_list). It gives each one's description and the JSON Schema of its input, and the project's files that do not load, with why. " +
    'Use it before workflow_execute.',
  scope: 'read',
  effect: 'reads',
  input: z.strictObject({ name: argument.name.optional().describe('Only the workflows whose name contains this.') }),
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
    invalid: z.array(z.object({ file: z.string(), problems: z.array(schemas.problem) })),
    notices: schemas.notices,
  }),

  async run({ name = '' }, { adapter }) {
    const [{ loadFlows }, { inputSchema }] = await Promise.all([
      import('../../project/flows.js'),
      import('../../project/flow-input.js'),
    ]);
    const flows = await loadFlows(adapter.project);
    const matches = (flow: { name: string }): boolean => flow.name.toLowerCase().includes(name.toLowerCase());
    const found = [...flows.valid.values()].filter(matches).sort((a, b) => (a.name < b.name ? -1 : 1));
    let bytes = 0;
    const workflows = found.map((flow) => {
      const description = flow.kind === 'yaml' ? flow.definition.description : flow.description;
      const fits = (bytes += jsonBytes(inputSchema(flow))) <= SCHEMA_BYTES || flow.name === name;
      return {
        name: flow.name,
        description: description === undefined ? null : clip(description, 1000),
        version: flows.version(flow.name),
        file: flow.file,
        inputSchema: fits ? inputSchema(flow) : null,
        ...(flow.name === name && flowDetails(flow)),
      };
    });
    return {
      workflows,
      invalid: flows.invalid.filter(matches).map(({ file, problems }) => ({ file, problems: problems.slice(0, 10) })),
      notices: workflows.some((flow) => flow.inputSchema === null)
        ? ['Some input schemas are left out. Give `name` to get one.']
        : [],
    };
  },

  summary: ({ workflows, invalid }) =>
    sentences(
      invalid.length > 0 && `${invalid.length} file(s) are invalid.`,
      workflows.length === 0 ? NO_MATCH : `${workflows.length} workflow(s).`,
    ),

  text({ workflows, invalid, notices }) {
    const faults = invalid.flatMap(({ file, problems }) =>
      problems.map(({ line, column, message }) => `INVALID ${file}:${line}:${column}: ${inline(message, 500)}`),
    );
    const rows = workflows.map(
      ({ name, description, inputSchema }) =>
        `${name}: ${inline(description ?? 'No description.')}\n  input: ${brief(inputSchema, workflows.length === 1 ? 5000 : 800)}`,
    );
    return lines(
      fitting(faults, 3000, () => 'Give `name` to see those of one file.'),
      workflows.length === 0 ? NO_MATCH : `${workflows.length} workflow(s):`,
      fitting(rows, 6500, () => 'Give `name` to narrow the list.'),
      notices,
    );
  },
});
