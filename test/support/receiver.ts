import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { onCleanup } from './cleanup.js';

export interface Call {
  method: string;
  path: string;
  query: Record<string, string>;
  headers: Record<string, any>;
  /** Parsed, if it is JSON. */
  body: any;
  key?: string;
  at: number;
  /** Whether the caller hung up before the answer. */
  aborted: boolean;
}

type Answer = { status?: number; headers?: Record<string, string>; body?: unknown } | void;

/** A loopback HTTP server that keeps every call. A path with no handler answers `{ok: true}`. */
export async function startReceiver() {
  const calls: Call[] = [];
  const handlers = new Map<string, (call: Call, count: number) => Answer | Promise<Answer>>();
  const callsTo = (path: string) => calls.filter((call) => call.path === path);

  const server = createServer(async (request, response) => {
    const url = new URL(request.url!, 'http://receiver');
    const raw = await text(request).catch(() => '');
    const { method, headers } = request;
    const body = raw !== '' && headers['content-type']?.includes('json') ? JSON.parse(raw) : raw;
    const call: Call = {
      method: method!,
      path: url.pathname,
      query: Object.fromEntries(url.searchParams),
      headers,
      body,
      key: headers['idempotency-key'] as string,
      at: Date.now(),
      aborted: false,
    };
    calls.push(call);
    response.once('close', () => (call.aborted = !response.writableEnded));
    const {
      status = 200,
      headers: sent = {},
      body: answer = { ok: true },
    } = (await handlers.get(call.path)?.(call, callsTo(call.path).length)) ?? {};
    const isRaw = typeof answer === 'string' || Buffer.isBuffer(answer);
    response
      .writeHead(status, { 'content-type': isRaw ? 'text/plain' : 'application/json', ...sent })
      .end(isRaw ? answer : JSON.stringify(answer));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onCleanup(() => server.close().closeAllConnections());

  return {
    url: `http://127.0.0.1:${(server.address() as { port: number }).port}`,
    calls,
    callsTo,
    /** `count` is 1 for the first call to the path. */
    on: (path: string, handler: (call: Call, count: number) => Answer | Promise<Answer>) =>
      void handlers.set(path, handler),
  };
}

export type Receiver = Awaited<ReturnType<typeof startReceiver>>;

/** Holds a handler until the test opens it. */
export function gate() {
  let open!: () => void;
  const opened = new Promise<void>((resolve) => (open = resolve));
  return { open, opened };
}
