import type { Context, MiddlewareHandler } from 'hono';
import { HttpRefusal } from '../refusal.js';
import type { RequestEnv, Services } from '../route.js';

const CORS_HEADERS = {
  'access-control-allow-methods': 'POST',
  'access-control-allow-headers':
    'authorization, authorization-extras, content-type, mcp-method, mcp-name, mcp-protocol-version, mcp-session-id, x-namespace',
  'access-control-expose-headers': 'mcp-session-id, www-authenticate',
  vary: 'origin',
};

/** `localhost`, `[::1]` and `127.0.0.1` are one origin to a person. */
function isSameOrigin(first: string, second: string): boolean {
  const normalized = (origin: string): string => origin.replace(/\/\/(localhost|\[::1\])(?=:|$)/, '//127.0.0.1');
  return normalized(first) === normalized(second);
}

/** The web pages that may call tools: the server's own, and those of STEPTRAIL_ALLOWED_ORIGINS. */
export function clientOrigins(c: Context<RequestEnv>, { settings: { publicUrl, allowedOrigins } }: Services): string[] {
  const ownOrigin = `http://127.0.0.1:${c.env.incoming.socket.localPort ?? ''}`;
  return [ownOrigin, ...(publicUrl ? [publicUrl.origin] : []), ...allowedOrigins];
}

/**
 * Refuses a request from any other web page, and answers preflights. Hono's `cors` only withholds headers from such a
 * page, and would let its request run.
 */
export function allowOrigins(
  originsOf: (c: Context<RequestEnv>) => readonly string[] | Promise<readonly string[]>,
): MiddlewareHandler<RequestEnv> {
  return async (c, next) => {
    const allowed = await originsOf(c);
    const origin = c.req.header('origin');
    if (origin !== undefined && !allowed.some((each) => isSameOrigin(each, origin)))
      throw new HttpRefusal(403, 'This Origin is not allowed.');

    if (c.req.method === 'OPTIONS') c.res = c.body(null, 204);
    else await next();

    // A later error response needs these headers too, or the page could not read it.
    if (origin === undefined) return;
    for (const [name, value] of Object.entries(CORS_HEADERS)) c.res.headers.set(name, value);
    c.res.headers.set('access-control-allow-origin', origin);
  };
}
