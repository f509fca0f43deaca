import type { MiddlewareHandler } from 'hono';
import { baseUrlOf } from '../../core/web-url.js';
import { isLoopback } from '../../platform/loopback.js';
import { HttpRefusal } from '../refusal.js';
import type { RequestEnv, Services } from '../route.js';

/**
 * The URL that a Host header names, or undefined if it is not allowed. On loopback, any other host name means that a
 * web page has pointed its own name at this machine. Beyond loopback any name will do, as a token is always needed.
 */
export function allowedHostUrl(host: string | undefined, { isBoundToLoopback, settings }: Services): URL | undefined {
  const isWellFormed = host !== undefined && /^[\w.:[\]-]+$/.test(host) && URL.canParse(`http://${host}`);
  if (!isWellFormed) return undefined;
  const url = new URL(`http://${host}`);
  const isOwnName = isLoopback(url.hostname) || url.hostname === settings.publicUrl?.hostname;
  return isOwnName || !isBoundToLoopback ? url : undefined;
}

export function hostRefusal(): HttpRefusal {
  return new HttpRefusal(403, 'This Host is not allowed. Behind a proxy, set STEPTRAIL_PUBLIC_URL.');
}

/** Refuses a foreign Host, and sets `baseUrl`. */
export function requireOwnHost(services: Services): MiddlewareHandler<RequestEnv> {
  const { publicUrl } = services.settings;
  const publicBaseUrl = publicUrl && baseUrlOf(publicUrl.href);
  return (c, next) => {
    const url = allowedHostUrl(c.env.incoming.headers.host, services);
    if (!url) throw hostRefusal();
    c.set('baseUrl', publicBaseUrl ?? url.origin);
    return next();
  };
}
