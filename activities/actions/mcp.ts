import { isDeepStrictEqual } from 'node:util';
import type { CallToolResult } from '@modelcontextprotocol/client';
import { holdsBigInt, parseJson, pathOfUnsafeInteger } from '../../core/json.js';
import { ACTION_INPUTS } from '../../workflows/language/definition/actions.js';
import { ActionError } from '../action.js';
import type { BuiltIn } from '../built-in.js';

/** The step's own timeout ends a call, through its signal. */
const NO_TIMEOUT_MS = 2 ** 31 - 1;

function textsOf({ content }: CallToolResult): string[] {
  return content.flatMap((part) => (part.type === 'text' ? part.text : []));
}

function isJsonOf(text: string, value: unknown): boolean {
  try {
    return isDeepStrictEqual(JSON.parse(text), value);
  } catch {
    return false;
  }
}

/** The SDK rounds a long id as it parses. MCP asks a server to send the same JSON as text, which has the digits. */
function exactContent(result: CallToolResult, call: string): unknown {
  const { structuredContent } = result;
  if (structuredContent === undefined) return undefined;
  const copy = textsOf(result).find((text) => isJsonOf(text, structuredContent));
  if (copy !== undefined) return parseJson(copy);
  const at = pathOfUnsafeInteger(structuredContent);
  if (!at) return structuredContent;
  throw new ActionError(
    `${call} succeeded, but ${['structuredContent', ...at].join('.')} is a whole number beyond 2^53, which may have lost digits. Have the server send it in quotes, or send the same JSON as text too.`,
    { body: { content: result.content }, mayHaveActed: true },
  );
}

export const mcp: BuiltIn<typeof ACTION_INPUTS.mcp> = {
  description: 'Calls a tool of an MCP server.',
  input: ACTION_INPUTS.mcp,
  async run({ server, tool, arguments: args = {} }, context) {
    if (holdsBigInt(args))
      throw new ActionError('mcp cannot send a number this long without losing digits. Leave jsonNumber() out.');
    const request = { name: tool, arguments: args, _meta: { 'steptrail/idempotencyKey': context.idempotencyKey } };
    const options = { signal: context.signal, timeout: NO_TIMEOUT_MS };
    const result = await context.host.mcp.use(server, context, (client) => client.callTool(request, options));
    const { content, isError } = result;
    const call = `The tool ${tool} of "${server}"`;
    if (!isError) return { content, structuredContent: exactContent(result, call) };
    throw new ActionError(`${call} failed: ${textsOf(result).join('\n')}`, {
      body: { content },
    });
  },
};
