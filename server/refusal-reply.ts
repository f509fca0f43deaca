import type { IncomingMessage } from 'node:http';
import { apiFailure, codeOfStatus } from './api/failure.js';
import { HttpRefusal } from './refusal.js';
import { jsonReply, type Services } from './route.js';

const JSON_RPC_PARSE_ERROR = -32700;
const JSON_RPC_SERVER_ERROR = -32000;

/** The answer to a request that threw. Outside the API and the hooks it has JSON-RPC's shape, which MCP clients show to their users. */
export function refusalReply(error: unknown, incoming: IncomingMessage, { log, metrics }: Services): Response {
  const clientHungUp = error === incoming.errored;
  if (clientHungUp) return new Response(null, { status: 400 });

  const { status, message, headers, cause } =
    error instanceof HttpRefusal
      ? error
      : new HttpRefusal(503, 'The server cannot answer now. Its log says why.', { cause: error });
  if (cause !== undefined) log.error({ err: cause }, 'A request failed');
  // A 405 is routine: every MCP client tries GET once, to learn whether there is a stream.
  if (status !== 405) metrics.refusals.inc({ status });
  // A client may not read the answer until the rest of its body has been taken.
  incoming.resume();
  const isPlainHttp = ['/api/', '/hooks/'].some((prefix) => incoming.url?.startsWith(prefix));
  if (isPlainHttp) return jsonReply(status, apiFailure(codeOfStatus(status), message), headers);
  const code = status === 400 ? JSON_RPC_PARSE_ERROR : JSON_RPC_SERVER_ERROR;
  return jsonReply(status, { jsonrpc: '2.0', id: null, error: { code, message } }, headers);
}
