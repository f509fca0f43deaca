/** The SDK's Streamable HTTP transport, with two faults that it does not report. */
import { StreamableHTTPClientTransport, type FetchLike, type JSONRPCMessage } from '@modelcontextprotocol/client';
import { fetch, type RequestInit, type Response } from 'undici';
import type { Env } from '../project/project.js';
import { dispatcherFor } from './http/dispatcher.js';
import { requestedWaitMs } from './http/status.js';
import { STREAM_ENDED } from './mcp-failure.js';

type SendOptions = Parameters<StreamableHTTPClientTransport['send']>[1];

function fetchFor(env: Env): FetchLike {
  const dispatcher = dispatcherFor(env);
  async function send(url: string | URL, init?: RequestInit): Promise<Response> {
    const response = await fetch(url, { ...init, dispatcher });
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
  constructor(url: string, headers: Record<string, string> | undefined, env: Env) {
    super(new URL(url), { requestInit: { headers }, fetch: fetchFor(env) });
  }

  /** The SDK's client waits on for a request whose stream has ended. It ignores this answer if the real one came first. */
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
