import { once } from 'node:events';
import { createServer, type Server } from 'node:http';
import { setTimeout as delay } from 'node:timers/promises';
import type { Logger } from 'pino';
import { SteptrailError } from '../core/errors.js';
import { consoleUrlOf } from '../core/web-url.js';
import type { Adapter } from '../mcp-adapter/adapter.js';
import { listen } from '../platform/listen.js';
import { isLoopback } from '../platform/loopback.js';
import { requestListener } from './app.js';
import { Authenticator } from './auth/authenticator.js';
import { Metrics } from './metrics.js';
import { OpenWaits } from './open-waits.js';
import type { Services } from './route.js';
import { httpSettings, type HttpSettings } from './settings.js';

/** How long requests and tool calls in flight get to finish, once the server is told to stop. */
const DRAIN_MS = 10_000;

export interface HttpOptions {
  readonly host: string;
  readonly port: number;
  readonly isReadOnly?: boolean;
  readonly toolSets?: Services['toolSets'];
  readonly assertReady?: Services['assertReady'];
  readonly log: Logger;
}

export interface HttpService {
  /** The URL of the MCP endpoint. */
  readonly url: string;
  /** Takes no new requests, ends open waits with their normal reply, and lets other calls finish. */
  stop(): Promise<void>;
}

/** A server on loopback is exposed too, if its public URL says that a proxy leads to it from elsewhere. */
function assertAuthenticatedIfExposed(host: string, { publicUrl }: HttpSettings, authenticator: Authenticator): void {
  const exposedAt = [host, publicUrl?.hostname].find((name) => name !== undefined && !isLoopback(name));
  if (exposedAt === undefined || authenticator.isConfigured) return;
  throw new SteptrailError(
    'FORBIDDEN',
    `Serving on ${exposedAt} needs authentication. Make a token with \`steptrail token create\`, or set STEPTRAIL_TOKENS or STEPTRAIL_JWT_ISSUER.`,
  );
}

async function createServices(adapter: Adapter, options: HttpOptions, stopping: AbortSignal): Promise<Services> {
  const { host, log, isReadOnly = false } = options;
  const { namespace } = await adapter.target();
  const authenticator = new Authenticator(adapter.project, isReadOnly);
  const settings = httpSettings(adapter.project.env());
  assertAuthenticatedIfExposed(host, settings, authenticator);
  const metrics = new Metrics(() => adapter.openHistoryRequests);
  return {
    adapter,
    namespace,
    settings,
    authenticator,
    metrics,
    openWaits: new OpenWaits(settings.maxWaits, metrics.openWaits),
    log,
    isBoundToLoopback: isLoopback(host),
    isReadOnly,
    toolSets: options.toolSets,
    assertReady: options.assertReady,
    stopping,
    calls: new Set(),
  };
}

/** Stops listening, and closes each connection once it is idle, or at the deadline. */
async function closeServer(server: Server, deadline: number): Promise<void> {
  const closed = once(server.close(), 'close');
  // `close` itself ends only the connections that are idle at that moment.
  const sweeper = setInterval(() => {
    if (Date.now() < deadline) server.closeIdleConnections();
    else server.closeAllConnections();
  }, 25);
  await closed;
  clearInterval(sweeper);
}

export async function serveHttp(adapter: Adapter, options: HttpOptions): Promise<HttpService> {
  const stopping = new AbortController();
  const services = await createServices(adapter, options, stopping.signal);
  const server = createServer(requestListener(services));
  // Longer than the idle timeout of the usual load balancers, which would otherwise send on a socket that is closing.
  server.keepAliveTimeout = 65_000;
  const address = await listen(server, { port: options.port, host: options.host, backlog: 2048 }, '--port');
  // An address that means all interfaces cannot be used in a link.
  if (!/^(0\.0\.0\.0|\[::\]):/.test(address)) adapter.servesConsoleAt(consoleUrlOf(`http://${address}`));
  return {
    url: `http://${address}/mcp`,
    async stop() {
      const deadline = Date.now() + DRAIN_MS;
      const closed = closeServer(server, deadline);
      stopping.abort();
      await closed;
      // A change whose client has gone must still reach the audit log.
      const timeUp = delay(Math.max(0, deadline - Date.now()), undefined, { ref: false });
      await Promise.race([Promise.allSettled(services.calls), timeUp]);
    },
  };
}
