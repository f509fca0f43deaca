/** What a file in routes/ is given, and how it answers. */
import type { HttpBindings } from '@hono/node-server';
import type { Hono } from 'hono';
import type { Logger } from 'pino';
import type { Adapter } from '../mcp-adapter/adapter.js';
import type { Caller } from '../mcp-adapter/caller.js';
import type { ToolSet } from '../mcp-adapter/catalog/tool-sets.js';
import type { Authenticator } from './auth/authenticator.js';
import type { Metrics } from './metrics.js';
import type { OpenWaits } from './open-waits.js';
import type { HttpSettings } from './settings.js';

/** What all routes of one server share. */
export interface Services {
  readonly adapter: Adapter;
  readonly namespace: string;
  readonly settings: HttpSettings;
  readonly authenticator: Authenticator;
  readonly metrics: Metrics;
  readonly openWaits: OpenWaits;
  readonly log: Logger;
  readonly isBoundToLoopback: boolean;
  readonly isReadOnly: boolean;
  /** The tool sets that MCP serves. Undefined for all. */
  readonly toolSets?: readonly ToolSet[];
  /** Throws while something else in this process, such as its worker, cannot do its work. */
  readonly assertReady?: () => void;
  /** Aborts when the server begins to stop. */
  readonly stopping: AbortSignal;
  /** The tool calls in flight, whose clients may have gone. The server waits for them before it stops. */
  readonly calls: Set<Promise<unknown>>;
}

/** What every request carries: Node's own objects in `c.env`, and the server's URL as its client knows it. */
export interface RequestEnv {
  Bindings: HttpBindings;
  Variables: { baseUrl: string };
}

/** A request that has passed `requireCaller`. */
export interface CallerEnv {
  Bindings: HttpBindings;
  Variables: { baseUrl: string; caller: Caller };
}

export type App = Hono<RequestEnv>;

/** No answer of this server may be cached: it depends on the caller, or on the moment. */
export function reply(status: number, body: string, headers: Readonly<Record<string, string>>): Response {
  return new Response(body, { status, headers: { 'cache-control': 'no-store', ...headers } });
}

export function jsonReply(status: number, body: unknown, headers: Readonly<Record<string, string>> = {}): Response {
  return reply(status, JSON.stringify(body), { 'content-type': 'application/json', ...headers });
}
