import type { RequestListener } from 'node:http';
import { getRequestListener, RequestError } from '@hono/node-server';
import { Hono } from 'hono';
import { refuseForwardedWhileOpen } from './guards/forwarded.js';
import { allowedHostUrl, hostRefusal, requireOwnHost } from './guards/host.js';
import { refusalReply } from './refusal-reply.js';
import { HttpRefusal } from './refusal.js';
import type { App, RequestEnv, Services } from './route.js';
import { apiRoutes } from './routes/api.js';
import { codecRoutes } from './routes/codec.js';
import { consoleRoutes } from './routes/console.js';
import { hookRoutes } from './routes/hooks.js';
import { mcpRoutes } from './routes/mcp.js';
import { metricsRoutes } from './routes/metrics.js';
import { oauthMetadataRoutes } from './routes/oauth-metadata.js';
import { probeRoutes } from './routes/probes.js';

/**
 * All routes are guarded against a foreign Host and an unexpected proxy. Each adds its other guards, and reads its own
 * body.
 */
const ROUTES = [mcpRoutes, apiRoutes, consoleRoutes, codecRoutes, probeRoutes, metricsRoutes, oauthMetadataRoutes];

function notFound(): HttpRefusal {
  return new HttpRefusal(404, 'There is nothing here. MCP is at /mcp, and the console at /console/.');
}

function createApp(services: Services): App {
  const app = new Hono<RequestEnv>({
    // Route by the path as it was sent. Hono would treat `/%6Detrics` and `/x/../metrics` as `/metrics`, which would
    // bypass a proxy that keeps that path private.
    getPath: (_request, options) => options?.env?.incoming.url?.split('?')[0] ?? '',
  });
  // These guards protect what needs no credential on loopback. A hook always needs one, and may come by a tunnel.
  hookRoutes(app, services);
  app.use(refuseForwardedWhileOpen(services), requireOwnHost(services));
  for (const addRoutes of ROUTES) addRoutes(app, services);
  app.notFound((c) => refusalReply(notFound(), c.env.incoming, services));
  app.onError((error, c) => refusalReply(error, c.env.incoming, services));
  return app;
}

/** Joins the app to Node's HTTP server. */
export function requestListener(services: Services): RequestListener {
  const app = createApp(services);
  return (incoming, outgoing) => {
    const hostUrl = allowedHostUrl(incoming.headers.host, services);
    // Hono takes a host only in its shortest spelling: `[::1]`, but not `[0:0:0:0:0:0:0:1]`.
    if (hostUrl) incoming.headers.host = hostUrl.host;

    /** A request whose Host and path make no URL does not reach the app, and is refused as it would be there. */
    function errorHandler(error: unknown): Response {
      if (!(error instanceof RequestError)) return refusalReply(error, incoming, services);
      return refusalReply(hostUrl ? notFound() : hostRefusal(), incoming, services);
    }

    const listener = getRequestListener(app.fetch, {
      errorHandler,
      // Under `dev`, users' actions run in this process, and must find Node's own Request and Response.
      overrideGlobalObjects: false,
      // It would close the socket of a refused upload after 500 ms, before a slow client has read the answer.
      autoCleanupIncoming: false,
    });
    void listener(incoming, outgoing);
  };
}
