import { randomUUID } from 'node:crypto';
import { WebStandardStreamableHTTPServerTransport } from '@modelcontextprotocol/sdk/server/webStandardStreamableHttp.js';
import type { Context } from 'hono';
import { asRecord } from '../../core/loose.js';
import type { CallerScope } from '../../mcp-adapter/caller.js';
import { createLegacyServer } from '../../mcp-adapter/protocol/legacy-server.js';
import { isModern } from '../../mcp-adapter/protocol/revision.js';
import type { ServerOptions } from '../../mcp-adapter/protocol/service.js';
import type { Challenge } from '../auth/authenticator.js';
import { requireCaller } from '../auth/require-caller.js';
import { callOptionsOf } from '../call-options.js';
import { readJsonBody } from '../guards/body.js';
import { requirePost } from '../guards/method.js';
import { allowOrigins, clientOrigins } from '../guards/origin.js';
import { HttpRefusal } from '../refusal.js';
import type { App, CallerEnv, Services } from '../route.js';

/** MCP over Streamable HTTP. Each request gets a server of its own, so any replica can answer it. */
export function mcpRoutes(app: App, services: Services): void {
  const { namespace, toolSets } = services;
  const { maxBodyBytes } = services.settings;
  /** How to end each tool call in flight here, for when its cancellation reaches this replica. */
  const cancellers = new Map<string, () => void>();

  async function answerLegacy(c: Context<CallerEnv>, body: unknown, options: ServerOptions): Promise<Response> {
    const { caller } = c.var;
    const { id, method, params } = asRecord(body);
    // The session id is never stored or checked. It only keeps apart the request ids of a caller's several clients.
    const session = c.req.header('mcp-session-id');
    const callKey = (requestId: unknown): string =>
      JSON.stringify([caller.name, session, typeof requestId === 'object' ? null : requestId]);
    // Worked out here, since a throw in the listener below would end the process.
    const key = callKey(id);
    if (method === 'notifications/cancelled') cancellers.get(callKey(asRecord(params).requestId))?.();

    const server = createLegacyServer(options);
    // Closing the server aborts its handlers.
    const cancel = (): void => void server.close();
    if (method === 'tools/call' && session !== undefined) cancellers.set(key, cancel);
    c.env.outgoing.once('close', () => {
      // A later call may have reused the id.
      if (cancellers.get(key) === cancel) cancellers.delete(key);
      cancel();
    });

    const transport = new WebStandardStreamableHTTPServerTransport({ sessionIdGenerator: undefined });
    await server.connect(transport);
    const response = await transport.handleRequest(c.req.raw, { parsedBody: body });
    if (method === 'initialize') response.headers.set('mcp-session-id', randomUUID());
    return response;
  }

  async function answerModern(c: Context<CallerEnv>, body: unknown, options: ServerOptions): Promise<Response> {
    const { modernHttpHandler } = await import('../../mcp-adapter/protocol/modern-server.js');
    // Only modern clients get a challenge. A legacy client may treat a 403 as a broken connection, whereas it shows a
    // tool's error to its model.
    let challenge: Challenge | undefined;
    const onMissingScope = (scope: CallerScope): void => {
      challenge = services.authenticator.stepUp(c.req.header('authorization'), c.var.caller, scope, c.var.baseUrl);
    };
    // Such a client cancels by hanging up, which aborts the request's signal.
    const response = await modernHttpHandler({ ...options, onMissingScope }).fetch(c.req.raw, { parsedBody: body });
    if (!challenge) return response;
    throw new HttpRefusal(403, 'The token lacks the scope that this tool needs. Sign in again.', {
      headers: challenge,
    });
  }

  async function answer(c: Context<CallerEnv>): Promise<Response> {
    const body = await readJsonBody(c.env.incoming, maxBodyBytes);
    const options = { ...callOptionsOf(c.var.caller, services), namespace, toolSets };
    return (isModern(body, c.req.header('mcp-protocol-version')) ? answerModern : answerLegacy)(c, body, options);
  }

  app.all(
    '/mcp',
    allowOrigins((c) => clientOrigins(c, services)),
    requireCaller(services),
    requirePost,
    answer,
  );
}
