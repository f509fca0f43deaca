/** How HTTP requests leave a process: directly, or through the proxy that its environment names. */
import { isIPv6, type LookupFunction } from 'node:net';
import type { SecureContext } from 'node:tls';
import { EnvHttpProxyAgent, Pool, type Dispatcher } from 'undici';
import { SteptrailError } from '../../core/errors.js';
import { memoized } from '../../core/memoized.js';
import { secureContextFor, type AuthorityFile } from './authorities.js';
import type { Env } from '../project.js';

/** The caller's own timeout is the only one. undici's would end a request after five minutes. */
const NO_TIMEOUTS = { headersTimeout: 0, bodyTimeout: 0 };

/** A proxy would read these as itself, and not as this machine. */
const NEVER_PROXIED = 'localhost,127.0.0.1,[::1]';

interface Proxies {
  readonly httpProxy: string;
  readonly httpsProxy: string;
  readonly noProxy: string;
}

function variable(env: Env, name: string): string {
  return (env[name.toLowerCase()] ?? env[name] ?? '').trim();
}

/** Empty when there is none. As with curl, `proxy:3128` means `http://proxy:3128`. */
function proxyUrl(env: Env, name: string): string {
  const given = variable(env, name);
  if (given === '') return '';
  const url = given.includes('://') ? given : `http://${given}`;
  if (/^https?:/i.test(url) && URL.canParse(url)) return url;
  // The value is not quoted, since it may hold a password.
  throw new SteptrailError(
    'INVALID_INPUT',
    `${name} is not the http or https URL of a proxy. Correct it, or unset it.`,
  );
}

function proxiesOf(env: Env): Proxies {
  const noProxy = variable(env, 'NO_PROXY');
  return {
    httpProxy: proxyUrl(env, 'HTTP_PROXY'),
    httpsProxy: proxyUrl(env, 'HTTPS_PROXY'),
    noProxy: noProxy === '*' ? noProxy : `${noProxy},${NEVER_PROXIED}`,
  };
}

/** Turns the `host:port` of a tunnel into `address:port`. */
function resolveTarget(target: string, lookup: LookupFunction): Promise<string> {
  const portAt = target.lastIndexOf(':');
  const hostname = target.slice(0, portAt).replace(/^\[|\]$/g, '');
  return new Promise((resolve, reject) => {
    lookup(hostname, {}, (error, address) => {
      if (error) reject(error);
      else resolve((isIPv6(address as string) ? `[${address as string}]` : (address as string)) + target.slice(portAt));
    });
  });
}

/** Asks a proxy for a tunnel to the address that `lookup` gave. Given the name, the proxy could find another. */
function tunnelClient(proxy: URL, options: object, lookup: LookupFunction): Dispatcher {
  const pool = new Pool(proxy, options);
  const openTunnel = pool.connect.bind(pool) as (request: Dispatcher.ConnectOptions) => Promise<Dispatcher.ConnectData>;
  return Object.assign(pool, {
    async connect(request: Dispatcher.ConnectOptions): Promise<Dispatcher.ConnectData> {
      const target = await resolveTarget(request.path, lookup);
      return openTunnel({ ...request, path: target, headers: { ...(request.headers as object), host: target } });
    },
  });
}

function createDispatcher(proxies: Proxies, lookup?: LookupFunction, secureContext?: SecureContext): Dispatcher {
  const factory = (origin: string | URL, options: object): Dispatcher =>
    new Pool(origin, { ...options, ...NO_TIMEOUTS });
  const trust = secureContext && { connect: { secureContext }, proxyTls: { secureContext } };
  // Many proxies tunnel only to port 443, so plain http is forwarded, unless its address must be fixed.
  if (!lookup) return new EnvHttpProxyAgent({ ...proxies, ...trust, factory, proxyTunnel: false });
  return new EnvHttpProxyAgent({
    ...proxies,
    ...trust,
    factory,
    connect: { ...trust?.connect, lookup },
    clientFactory: (proxy, options) => tunnelClient(proxy, options, lookup),
  });
}

type ByLookup = Map<LookupFunction | undefined, { readonly key: string; readonly dispatcher: Dispatcher }>;

/**
 * Each lookup and each set of authorities has its own connections, so that no request reuses one with weaker checks.
 */
const withNodesAuthorities: ByLookup = new Map();
const withOtherAuthorities = memoized<SecureContext, [], ByLookup>(() => new Map());

/**
 * The dispatcher for undici's `request` and `fetch`. It honours HTTP_PROXY, HTTPS_PROXY, NO_PROXY and
 * NODE_EXTRA_CA_CERTS in `env`.
 *
 * @param lookup Chooses the address of every name, through a proxy too, and may refuse it.
 * @param ca One more authority to trust.
 */
export function proxyDispatcher(env: Env, lookup?: LookupFunction, ca?: AuthorityFile): Dispatcher {
  const proxies = proxiesOf(env);
  const key = JSON.stringify(proxies);
  const secureContext = secureContextFor(env, ca);
  const dispatchers = secureContext ? withOtherAuthorities(secureContext) : withNodesAuthorities;
  const cached = dispatchers.get(lookup);
  if (cached?.key === key) return cached.dispatcher;
  // The one that this replaces may still be in use. Its connections close once they are idle.
  const dispatcher = createDispatcher(proxies, lookup, secureContext);
  dispatchers.set(lookup, { key, dispatcher });
  return dispatcher;
}
