import type { Context, MiddlewareHandler } from 'hono';
import { truncate } from '../../core/json.js';
import { SHOWN_NAME_HEADER } from '../../core/session.js';
import { suggest } from '../../core/suggest.js';
import { CATALOG, findTool } from '../../mcp-adapter/catalog/index.js';
import { serveCall } from '../../mcp-adapter/catalog/served-call.js';
import { apiFailure, STATUS_OF_CODE } from '../api/failure.js';
import { openApiDocument } from '../api/openapi.js';
import { sessionHandlers } from '../api/session.js';
import { bearerToken } from '../auth/authenticator.js';
import { cookieToken, ownOrigin } from '../auth/cookie.js';
import { requireCaller } from '../auth/require-caller.js';
import { callOptionsOf } from '../call-options.js';
import { readJsonBody } from '../guards/body.js';
import { requirePost } from '../guards/method.js';
import { allowOrigins, clientOrigins } from '../guards/origin.js';
import { HttpRefusal } from '../refusal.js';
import { jsonReply, type App, type CallerEnv, type RequestEnv, type Services } from '../route.js';

/** A browser's tabs share one cookie, so a sign-in in one tab changes the user of all the others. */
const requireShownName: MiddlewareHandler<CallerEnv> = (c, next) => {
  const shown = c.env.incoming.headers[SHOWN_NAME_HEADER];
  const { name } = c.var.caller;
  if (shown !== undefined && shown !== encodeURIComponent(name.toWellFormed()))
    throw new HttpRefusal(401, `This browser is now signed in as ${truncate(name, 100)}, so this tab did nothing.`);
  return next();
};

/** Each tool as `POST /api/TOOL`, their OpenAPI document, and signing in to the console. */
export function apiRoutes(app: App, services: Services): void {
  const { settings } = services;
  const session = sessionHandlers(services);

  const requireOrigin = allowOrigins((c) => {
    const own = ownOrigin(c.env.incoming, settings);
    return own === undefined ? clientOrigins(c, services) : [own];
  });

  /**
   * A bearer header, which a proxy may have added, takes precedence over the cookie. A proxy's Basic password does not.
   */
  const acceptCookie: MiddlewareHandler<RequestEnv> = ({ env: { incoming } }, next) => {
    const token = cookieToken(incoming, settings);
    const hasBearer = bearerToken(incoming.headers.authorization) !== undefined;
    if (token !== undefined && !hasBearer) incoming.headers.authorization = `Bearer ${token}`;
    return next();
  };

  async function answer(c: Context<CallerEnv>): Promise<Response> {
    const name = c.req.path.slice('/api/'.length);
    const tool = findTool(name);
    if (!tool) {
      const names = CATALOG.map((each) => each.name);
      throw new HttpRefusal(404, `There is no tool "${truncate(name, 100)}". ${suggest(name, names)}`);
    }
    const args = await readJsonBody(c.env.incoming, settings.maxBodyBytes);
    const clientGone = new AbortController();
    c.env.outgoing.once('close', () => {
      clientGone.abort();
    });
    const outcome = await serveCall({ tool, args, signal: clientGone.signal }, callOptionsOf(c.var.caller, services));
    if ('reply' in outcome) return jsonReply(200, outcome.reply);
    const { code, message } = outcome.error;
    const { authorization } = c.env.incoming.headers;
    const challenge = services.authenticator.stepUp(authorization, c.var.caller, tool.scope, c.var.baseUrl);
    return jsonReply(STATUS_OF_CODE[code], apiFailure(code, message), challenge);
  }

  // It needs no token, and reveals nothing about any run or flow.
  app.get('/api/openapi.json', (c) =>
    jsonReply(200, openApiDocument(CATALOG, c.var.baseUrl), { 'access-control-allow-origin': '*' }),
  );
  app.all('/api/sign-in', requireOrigin, requirePost, session.signIn);
  app.all('/api/sign-out', requireOrigin, requirePost, session.signOut);
  app.all('/api/session', requireOrigin, requirePost, acceptCookie, requireCaller(services), session.describe);
  app.all('/api/*', requireOrigin, requirePost, acceptCookie, requireCaller(services), requireShownName, answer);
}
