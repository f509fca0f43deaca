/** Turns a stub into what the real call would give or throw. */
import { z } from 'zod';
import { ActionError } from '../activities/action.js';
import type { BuiltIn } from '../activities/built-in.js';
import { isRetryableStatus } from '../activities/http/status.js';
import type { JsonObject } from '../core/json.js';
import { asRecord } from '../core/loose.js';
import type { ToolDescription, ToolRequest, TurnInput, TurnOutput } from '../core/model-turn.js';
import { MODEL_ACTIVITY } from '../core/names.js';
import type { Stub, StubError } from './schema.js';

const NO_USAGE = { inputTokens: 0, outputTokens: 0, totalTokens: 0, costUsd: null };

/** An action's own types of error come from an `ActionError`, which is not retried unless it says so. */
function isRetried(action: string, type: string, status: number | undefined): boolean {
  const isHttpStatus = type === 'HTTP' || action === MODEL_ACTIVITY;
  if (isHttpStatus && status !== undefined) return isRetryableStatus(status);
  return ['HTTP', 'TIMEOUT', 'FAILED'].includes(type);
}

export function stubbedError(action: string, path: string, error: StubError): ActionError {
  const { type = action === 'http' ? 'HTTP' : 'FAILED', status, body } = error;
  const { message = `The stub of ${path} failed${status === undefined ? '' : ` with ${status}`}.` } = error;
  return new ActionError(message, {
    type,
    status,
    body,
    retryable: error.retryable ?? isRetried(action, type, status),
  });
}

/** Why the real action would never give an output, if it is one that the action turns into an error. */
export function whyImpossible(action: string, output: unknown): string | undefined {
  const { status, exitCode } = asRecord(output);
  const failsOn = (what: string, code: number): string =>
    `${action} fails on ${what} of ${code}, and gives no output. Write \`error: { status: ${code} }\`.`;
  if (action === 'http' && typeof status === 'number' && status >= 400) return failsOn('a status', status);
  if (action === 'command' && typeof exitCode === 'number' && exitCode !== 0) return failsOn('an exit code', exitCode);
  return undefined;
}

/** No MCP server is asked for its tools. One with no `only` has those that the stubs call. */
function toolsOf(
  requests: readonly ToolRequest[],
  actions: ReadonlyMap<string, BuiltIn>,
  stubs: readonly Stub[],
): ToolDescription[] {
  const listed = requests.flatMap((request) => ('mcp' in request ? (request.only ?? []) : request.name));
  const called = stubs.flatMap((stub) => (stub === 'real' ? [] : (stub.toolCalls ?? []))).map(({ name }) => name);
  return requests.flatMap((request): ToolDescription[] => {
    if ('mcp' in request) {
      const names = request.only ?? called.filter((name) => !listed.includes(name));
      return names.map((name) => ({ name, inputSchema: {}, mcp: { server: request.mcp, tool: name } }));
    }
    if ('workflow' in request) return [{ name: request.name, inputSchema: request.inputSchema ?? {} }];
    const input = actions.get(request.uses)?.input ?? z.unknown();
    const { name, inputSchema = z.toJSONSchema(input, { io: 'input', unrepresentable: 'any' }) as JsonObject } =
      request;
    return [{ name, inputSchema }];
  });
}

/** @param stubs All of the agent's stubs. */
export function stubbedTurn(
  { turn, toolRequests = [] }: TurnInput,
  { output = '', toolCalls = [] }: Exclude<Stub, 'real'>,
  actions: ReadonlyMap<string, BuiltIn>,
  stubs: readonly Stub[],
): TurnOutput {
  const text = typeof output === 'string' ? output : JSON.stringify(output);
  const calls = toolCalls.map(({ name, arguments: given = {} }, index) => ({
    callId: `call_${turn}_${index}`,
    name,
    arguments: given,
  }));
  // A later turn may be real, and sends this back to its model.
  const content = [
    ...(text === '' ? [] : [{ type: 'text', text }]),
    ...calls.map((call) => ({
      type: 'tool-call',
      toolCallId: call.callId,
      toolName: call.name,
      input: call.arguments,
    })),
  ];
  const tools = turn === 1 ? toolsOf(toolRequests, actions, stubs) : undefined;
  return { text, toolCalls: calls, content, usage: NO_USAGE, tools };
}
