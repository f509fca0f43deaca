/**
 * The SDK's Streamable HTTP transport, extended to report two failures that it ignores and to limit a response's size.
 */
import { StreamableHTTPClientTransport, type FetchLike, type JSONRPCMessage } from '@modelcontextprotocol/client';
import { fetch, Response, type RequestInit } from 'undici';
import { formatBytes, LIMITS } from '../core/limits.js';
import type { Env } from '../project/project.js';
import type { Connection } from './connections/connection.js';
import { fetchOver } from './connections/fetch.js';
import { dispatcherFor } from './http/dispatcher.js';
import { requestedWaitMs } from './http/status.js';
import { ANSWER_TOO_LARGE, STREAM_ENDED } from './mcp-failure.js';

type SendOptions = Parameters<StreamableHTTPClientTransport['send']>[1];

const TOO_LARGE = `Its answer is over the limit of ${formatBytes(LIMITS.mcpMessageBytes)}`;

/** The SDK would hold a body of any size in memory. */
function withSizeLimit(response: Response, onTooLarge: () => void): Response {
  let bytes = 0;
  const counter = new TransformStream<Uint8Array, Uint8Array>({
    transform(chunk, controller) {
      bytes += chunk.length;
      if (bytes > LIMITS.mcpMessageBytes) {
        onTooLarge();
        throw new Error(TOO_LARGE);
      }
      controller.enqueue(chunk);
    },
  });
  return response.body ? new Response(response.body.pipeThrough(counter), response) : response;
}

/** @param onTooLarge Is given the body of the request whose answer was too large. */
function fetchFor(env: Env, connection: Connection | undefined, onTooLarge: (requestBody: unknown) => void): FetchLike {
  const dispatcher = dispatcherFor(env);
  async function send(url: string | URL, init?: RequestInit): Promise<Response> {
    const answering = connection
      ? fetchOver(connection, url, init as globalThis.RequestInit)
      : fetch(url, { ...init, dispatcher });
    const response = withSizeLimit(await answering, () => {
      onTooLarge(init?.body);
    });
    const { status, headers } = response;
    const retryAfterMs = status < 400 ? undefined : requestedWaitMs(status, Object.fromEntries(headers));
    if (retryAfterMs === undefined) return response;
    // The SDK's own error would not have the headers.
    throw Object.assign(new Error(`It answered ${status}: ${await response.text()}`), { status, retryAfterMs });
  }
  // The SDK is typed against Node's own copy of undici.
  return send as unknown as FetchLike;
}

export class HttpTransport extends StreamableHTTPClientTransport {
  constructor(url: string, headers: Record<string, string> | undefined, env: Env, connection?: Connection) {
    const failRequest = (body: unknown): void => {
      const { id } = typeof body === 'string' ? (JSON.parse(body) as { id?: string | number }) : {};
      if (id === undefined) return;
      this.onmessage?.({ jsonrpc: '2.0', id, error: { code: ANSWER_TOO_LARGE, message: TOO_LARGE } });
    };
    super(new URL(url), { requestInit: { headers }, fetch: fetchFor(env, connection, failRequest) });
  }

  /**
   * The SDK's client keeps waiting for a request whose stream has ended, so this answers it with an error. The client
   * ignores that if the real response came first.
   */
  override send(message: JSONRPCMessage, options?: SendOptions): Promise<void> {
    if (!('method' in message && 'id' in message)) return super.send(message, options);
    const onRequestStreamEnd = (): void => {
      options?.onRequestStreamEnd?.();
      const error = { code: STREAM_ENDED, message: 'Its response stream ended before the answer' };
      this.onmessage?.({ jsonrpc: '2.0', id: message.id, error });
    };
    return super.send(message, { ...options, onRequestStreamEnd });
  }
}
