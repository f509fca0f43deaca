/** The console's way to send a token: a cookie that no script can read, and that only the server's own pages can use. */
import type { IncomingMessage } from 'node:http';
import { parse, serialize } from 'hono/utils/cookie';
import type { HttpSettings } from '../settings.js';

/** Browsers silently drop a cookie of over 4,096 bytes. */
export const MAX_TOKEN_BYTES = 4000;

/**
 * A browser does not separate cookies by port or scheme, so the name does. Two servers on one machine have different
 * tokens, and a page that was forged over plain HTTP must not use the cookie of the HTTPS console.
 */
function cookieName({ headers: { origin = '' } }: IncomingMessage): string {
  const { protocol, port } = new URL(origin);
  return `${protocol === 'https:' ? '__Secure-' : ''}steptrail_token${port}`;
}

/** The request's Origin, if that is a page of this very server. */
export function ownOrigin({ headers: { origin, host } }: IncomingMessage, settings: HttpSettings): string | undefined {
  if (origin === undefined || !URL.canParse(origin)) return undefined;
  const { publicUrl } = settings;
  const page = new URL(origin);
  const isOwn = page.host === publicUrl?.host ? page.origin === publicUrl.origin : page.host === host;
  return isOwn ? origin : undefined;
}

/** SameSite lets other ports and sibling domains send the cookie, so the Origin must match too. */
export function cookieToken(incoming: IncomingMessage, settings: HttpSettings): string | undefined {
  if (ownOrigin(incoming, settings) === undefined) return undefined;
  return parse(incoming.headers.cookie ?? '')[cookieName(incoming)];
}

/**
 * A Set-Cookie header for a request from one of the server's own pages. Without a token, it removes the cookie.
 * It has no Path, so the browser sends it only to the API, under whatever prefix a proxy gives that.
 */
export function tokenCookie(incoming: IncomingMessage, token?: string): string {
  return serialize(cookieName(incoming), token ?? '', {
    httpOnly: true,
    sameSite: 'Strict',
    secure: incoming.headers.origin?.startsWith('https:'),
    ...(token === undefined && { maxAge: 0 }),
  });
}
