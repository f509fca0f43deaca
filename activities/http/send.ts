/** Sends a request and follows its redirects, with each hop under the network guard. */
import { request as send, type Dispatcher } from 'undici';
import { ActionError } from '../action.js';
import type { BuiltInContext } from '../built-in.js';
import type { Connection } from '../connections/connection.js';
import {
  assertPublicLiteral,
  hostRefusal,
  isAllowed,
  isHostWritten,
  isSameServer,
  publicLookup,
} from '../guards/network.js';
import { dispatcherFor } from './dispatcher.js';
import { parseUrl, type HttpRequest } from './request.js';

/** As in `fetch`. */
const MAX_REDIRECTS = 20;
const REDIRECTS = [301, 302, 303, 307, 308];
const CREDENTIALS = ['authorization', 'proxy-authorization', 'cookie'];

function locationOf({ statusCode, headers }: Dispatcher.ResponseData): string | undefined {
  const [location] = [headers.location].flat();
  if (!REDIRECTS.includes(statusCode) || location === undefined) return undefined;
  // Servers put raw UTF-8 there, and undici gives a character for each byte.
  return location.replace(/[\u0080-\u00ff]/g, (byte) => `%${byte.charCodeAt(0).toString(16).toUpperCase()}`);
}

function becomesGet(status: number, method: string): boolean {
  if (status === 303) return method !== 'HEAD';
  return (status === 301 || status === 302) && method === 'POST';
}

/** The request that a redirect asks for. Another server gets no credentials, unless `http.allow` lists it. */
function redirected(
  request: HttpRequest,
  status: number,
  location: string,
  { secrets, settings }: BuiltInContext,
): HttpRequest {
  const url = parseUrl(location, request.url);
  const dropsBody = becomesGet(status, request.method);
  const isTrusted = isSameServer(request.url, url) || isAllowed(url, settings.http.allow);
  const kept = Object.entries(request.headers).filter(([name, value]) => {
    if (name === 'host') return url.origin === request.url.origin;
    if (dropsBody && name.startsWith('content-')) return false;
    const isCredential = CREDENTIALS.includes(name) || secrets.appearsIn(value);
    return isTrusted || !isCredential;
  });
  const headers = Object.fromEntries(kept);
  return dropsBody ? { url, method: 'GET', headers } : { ...request, url, headers };
}

/** Whether a redirected request holds a secret. Its headers no longer do. */
function carriesSecret({ url, body }: HttpRequest, { origins, secrets }: BuiltInContext): boolean {
  const bodyHasSecret = origins.has('secret', ['body']) || origins.has('secret', ['files']);
  return secrets.appearsIn(url.href) || (body !== undefined && bodyHasSecret);
}

export interface Answered {
  readonly response: Dispatcher.ResponseData;
  /** The first origin in the redirects that is not the connection's. From there on, the call had no credentials. */
  readonly redirectedTo?: string;
  /** A redirect turned a write into a GET. So the write may be done, whatever this response says. */
  readonly mayHaveActed?: true;
}

/** @param connection Its credentials go to its own origin alone, even if `http.allow` lists another. */
export async function sendFollowingRedirects(
  first: HttpRequest,
  context: BuiltInContext,
  connection?: Connection,
): Promise<Answered> {
  const { origins, settings, signal, host } = context;
  const isWritten = connection !== undefined || isHostWritten(origins.textParts(['url']), first.url);
  let request = first;
  let redirectedTo: string | undefined;
  for (let redirects = 0; ; redirects++) {
    const { url, method, headers, body } = request;
    const isTrusted = (isWritten && isSameServer(first.url, url)) || isAllowed(url, settings.http.allow);
    if (!isTrusted) {
      const hasSecret = redirects === 0 ? origins.has('secret') : carriesSecret(request, context);
      if (hasSecret) throw hostRefusal(url.host, 'would receive a secret');
      // Otherwise a model that has `http` as a tool could send any file anywhere.
      if (request.hasFile) throw hostRefusal(url.host, 'would receive a file');
      assertPublicLiteral(url);
    }
    const lookup = isTrusted ? undefined : publicLookup;
    const dispatcher = connection?.dispatcher(lookup) ?? dispatcherFor(host.project.env(), lookup);
    // A copy, since undici's proxy client writes a Host into the headers that it is given.
    const sendWith = (credentials?: object): Promise<Dispatcher.ResponseData> =>
      send(url, { method, headers: { ...headers, ...credentials }, body, signal, dispatcher });
    // The credentials are dropped for good, or another server could redirect back to any URL of the API, with the
    // token.
    if (connection && !connection.isOwnOrigin(url)) redirectedTo ??= url.origin;
    const authorizing = redirectedTo === undefined ? connection : undefined;
    const response = await (authorizing?.authorized({
      signal,
      send: sendWith,
      isRefusal: ({ statusCode }) => statusCode === 401,
      discard: (refusal) => refusal.body.dump(),
    }) ?? sendWith());
    const location = locationOf(response);
    if (location === undefined) return { response, redirectedTo, mayHaveActed: method !== first.method || undefined };
    await response.body.dump();
    if (redirects === MAX_REDIRECTS)
      throw new ActionError(`${first.url.origin} redirected more than ${MAX_REDIRECTS} times.`, { type: 'HTTP' });
    request = redirected(request, response.statusCode, location, context);
  }
}
