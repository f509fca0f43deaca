/** What an error of MCP's SDK means for the step, and for the connection. */
import { messageOf } from '../core/json.js';
import { asRecord } from '../core/loose.js';
import { ActionError } from './action.js';
import { certificateAdvice } from './http/certificates.js';
import { CUT_OFF } from './http/status.js';

/** JSON-RPC's codes for a request that the server understood and refused. */
export const REFUSALS: readonly unknown[] = [-32600, -32601, -32602];
/** Our own code, from outside the range that JSON-RPC reserves. */
export const STREAM_ENDED = -31000;
export const ANSWER_TOO_LARGE = -31001;
/** The SDK's code for a server that went away. */
const CONNECTION_CLOSED = 'CONNECTION_CLOSED';

/** An HTTP status, a JSON-RPC code (which is negative), or the name of an SDK or system error. */
export function codeOf(error: unknown): unknown {
  const { status, code } = asRecord(error);
  return status ?? code;
}

function retryAfterOf(error: unknown): number | undefined {
  return asRecord(error).retryAfterMs as number | undefined;
}

/** Any error but the server's own answer, or its request to wait, may mean a dead process or a lost session. */
export function leavesConnectionUsable(error: unknown): boolean {
  const code = codeOf(error);
  return (typeof code === 'number' && code <= 0) || code === 429 || retryAfterOf(error) !== undefined;
}

/** Whether the server may have got the request, though no answer came. */
function wasCutOff(error: unknown): boolean {
  const codes: unknown[] = [STREAM_ENDED, CONNECTION_CLOSED, ...CUT_OFF];
  return codes.includes(codeOf(error)) || codes.includes(codeOf(asRecord(error).cause));
}

/** The SDK checks a result against the tool's output schema after the tool has run, and has no code of its own for that. */
function isOutputSchemaMismatch(error: unknown): boolean {
  return REFUSALS.includes(codeOf(error)) && /structured content/i.test(messageOf(error));
}

/** What to change, for an error that a retry would not fix. */
function remedy(error: unknown, name: string, { connection }: ConnectionFacts): string | undefined {
  const code = codeOf(error);
  const credentials = connection === undefined ? `mcpServers.${name}.headers` : `connections.${connection}.auth`;
  if (code === 401 || code === 403) return `It answered ${code}. Check ${credentials} in steptrail.yaml.`;
  if (code === 'ENOENT' || code === 'EACCES') return `Check mcpServers.${name}.command in steptrail.yaml.`;
  return certificateAdvice(error);
}

interface ConnectionFacts {
  /** False when the failure came while connecting. */
  readonly wasConnected: boolean;
  /** The end of a stdio server's stderr. */
  readonly quotedStderr: string;
  /** The entry of `connections` that the server names. */
  readonly connection?: string;
}

export function mcpFailure(error: unknown, name: string, facts: ConnectionFacts): ActionError {
  const { wasConnected, quotedStderr } = facts;
  const code = codeOf(error);
  if (code === ANSWER_TOO_LARGE) {
    return new ActionError(
      `The MCP server "${name}" failed: ${messageOf(error)}. Have its tool give a file path or a URL instead.`,
      { type: 'TOO_LARGE', mayHaveActed: true },
    );
  }
  const retryAfterMs = retryAfterOf(error);
  const advice = retryAfterMs === undefined ? remedy(error, name, facts) : undefined;
  const more = code === CONNECTION_CLOSED ? quotedStderr : (advice ?? '');
  const cause = error instanceof Error && error.cause instanceof Error ? `: ${error.cause.message}` : '';
  return new ActionError(`The MCP server "${name}" failed: ${messageOf(error)}${cause}. ${more}`.trim(), {
    status: asRecord(error).status as number | undefined,
    retryable: advice === undefined && !REFUSALS.includes(code),
    retryAfterMs,
    mayHaveActed: (wasConnected && (wasCutOff(error) || isOutputSchemaMismatch(error))) || undefined,
  });
}
