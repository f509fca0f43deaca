import { z } from 'zod';
import type { JsonObject } from '../../core/json.js';
import { asRecord } from '../../core/loose.js';
import type { ToolDescription, ToolRequest } from '../../core/model-turn.js';
import { portableSchema } from '../../core/portable-schema.js';
import { suggest } from '../../core/suggest.js';
import { inputSchema as inputSchemaOfFlow } from '../../project/flows/input.js';
import { loadFlows } from '../../project/flows/index.js';
import type { ModelSettings } from '../../project/settings/models.js';
import { ACTION_INPUTS } from '../../workflows/language/definition/actions.js';
import { ARGUMENT_NAME } from '../../workflows/language/definition/triggers/tool.js';
import { ActionError } from '../action.js';
import type { BuiltInContext } from '../built-in.js';

async function serverTools(
  server: string,
  only: readonly string[] | undefined,
  context: BuiltInContext,
): Promise<ToolDescription[]> {
  const { tools: listed } = await context.host.mcp.use(server, context, (client) =>
    client.listTools(undefined, { signal: context.signal }),
  );
  const names = listed.map(({ name }) => name);
  const missing = only?.find((name) => !names.includes(name));
  if (missing !== undefined)
    throw new ActionError(`The MCP server "${server}" has no tool "${missing}". ${suggest(missing, names)}`);
  return listed
    .filter(({ name }) => only?.includes(name) ?? true)
    .map(({ name, description, inputSchema }) => ({
      // MCP allows dots, longer names and any first character. Not every model provider does.
      name: name
        .replace(/[^\w-]/g, '_')
        .replace(/^[\d-]/, '_$&')
        .slice(0, 64),
      description,
      inputSchema: inputSchema as JsonObject,
      mcp: { server, tool: name },
    }));
}

/** A run carries its YAML flows and describes those itself, so only a TypeScript flow is left to describe here. */
async function flowTool(
  { name, description, inputSchema, workflow }: Extract<ToolRequest, { workflow: string }>,
  { host }: BuiltInContext,
): Promise<ToolDescription> {
  if (description !== undefined && inputSchema) return { name, description, inputSchema };
  const flow = (await loadFlows(host.project)).get(workflow);
  const schema = inputSchema ?? { type: 'object', ...inputSchemaOfFlow(flow) };
  if (schema.type !== 'object')
    throw new ActionError(
      `The input of ${workflow} is not an object, which a tool's arguments must be. Give the tool \`input\` and \`with\`.`,
    );
  const ofFlow = (flow.kind === 'yaml' ? flow.definition : flow).description ?? `Runs the workflow ${workflow}.`;
  return { name, description: description ?? ofFlow, inputSchema: schema };
}

async function describe(request: ToolRequest, context: BuiltInContext): Promise<ToolDescription[]> {
  if ('mcp' in request) return serverTools(request.mcp, request.only, context);
  if ('workflow' in request) return [await flowTool(request, context)];
  const action = context.host.actions.get(request.uses);
  if (!action)
    throw new ActionError(
      `This worker has no action "${request.uses}". Check it with \`steptrail validate\`, and restart the worker if it is new.`,
    );
  // Only a definition may name a connection, so a model is not offered that argument.
  const input = request.uses === 'http' ? ACTION_INPUTS.http.omit({ connection: true }) : action.input;
  const inputSchema =
    request.inputSchema ?? (z.toJSONSchema(input, { io: 'input', unrepresentable: 'any' }) as JsonObject);
  return [{ name: request.name, description: request.description ?? action.description, inputSchema }];
}

/**
 * Anthropic refuses a whole request over one argument's name, such as OData's `$filter`, so such arguments are
 * described in text instead.
 */
export function schemaFor(provider: ModelSettings['provider'], inputSchema: JsonObject): JsonObject {
  const schema = portableSchema(inputSchema) as JsonObject;
  const all = Object.entries(asRecord(schema.properties));
  const refused = all.filter(([name]) => provider === 'anthropic' && !ARGUMENT_NAME.test(name));
  if (refused.length === 0) return schema;
  const properties = Object.fromEntries(all.filter((entry) => !refused.includes(entry))) as JsonObject;
  const rest = JSON.stringify({ ...schema, properties: Object.fromEntries(refused) });
  return { type: 'object', properties, description: `It has more arguments: ${rest}` };
}

/** The tools that a step lists, as a model is shown them. */
export async function describeTools(
  requests: readonly ToolRequest[],
  context: BuiltInContext,
): Promise<ToolDescription[]> {
  // An entry for a whole server stands for the tools that no other entry names.
  const isNamed = ({ mcp }: ToolDescription): boolean =>
    requests.some((request) => 'mcp' in request && request.mcp === mcp?.server && request.only?.includes(mcp.tool));
  const described = requests.map(async (request) => {
    const found = await describe(request, context);
    return 'mcp' in request && !request.only ? found.filter((tool) => !isNamed(tool)) : found;
  });
  const tools = (await Promise.all(described)).flat();
  const duplicate = tools.find((tool, index) => tools.findIndex(({ name }) => name === tool.name) !== index);
  if (duplicate)
    throw new ActionError(
      `Two of the step's tools are named "${duplicate.name}". Rename one, or leave one out with \`only\`.`,
    );
  return tools;
}
