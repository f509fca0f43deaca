import type { Env } from '../project.js';

/** `fetch`, through the proxy that `env` names. undici is slow to load, and most commands make no request. */
export async function fetchThroughProxy(env: Env, url: string, init: RequestInit): Promise<Response> {
  const [{ fetch }, { proxyDispatcher }] = await Promise.all([import('undici'), import('./dispatcher.js')]);
  // Node's types are those of its own copy of undici.
  return fetch(url, { ...(init as object), dispatcher: proxyDispatcher(env) });
}
