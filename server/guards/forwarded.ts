import type { IncomingMessage } from 'node:http';
import type { MiddlewareHandler } from 'hono';
import { HttpRefusal } from '../refusal.js';
import type { RequestEnv, Services } from '../route.js';

/** Headers that proxies and tunnels add, and that no client sends of its own accord. */
const PROXY_HEADER =
  /^((x-)?forwarded(-.+)?|via|cdn-loop|x-original-.+|x-real-ip|(.+-)?client-ip|cf-connecting-ip|x-envoy-.+|tailscale-.+)$/;

/** What shows that a request was forwarded, if anything does. */
function signOfProxy({ headers, httpVersion }: IncomingMessage): string | undefined {
  const header = Object.keys(headers).find((name) => PROXY_HEADER.test(name));
  if (header !== undefined) return `has the header ${header}`;
  // A plain `proxy_pass` in nginx adds no header and rewrites the Host, but has long defaulted to HTTP/1.0.
  return httpVersion === '1.0' ? 'uses HTTP/1.0' : undefined;
}

/** A server with no tokens trusts whoever is on this machine. A proxy is on this machine, but its clients are not. */
export function refuseForwardedWhileOpen({ authenticator }: Services): MiddlewareHandler<RequestEnv> {
  return (c, next) => {
    const sign = signOfProxy(c.env.incoming);
    if (sign === undefined || authenticator.isRequired()) return next();
    throw new HttpRefusal(
      403,
      `This request ${sign}, so it came through a proxy or a tunnel. Without tokens, this server answers only its own machine. Make a token with \`steptrail token create\`.`,
    );
  };
}
