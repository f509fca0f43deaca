/** The entries of `connections`, as calls use them. */
import type { LookupFunction } from 'node:net';
import { resolve } from 'node:path';
import type { Dispatcher } from 'undici';
import { mapValues } from '../../core/json.js';
import { shortCredentials, type Auth, type OAuthSettings } from '../../project/settings/connections.js';
import type { Project } from '../../project/project.js';
import type { Secret } from '../../project/secrets/scrub.js';
import type { Settings } from '../../project/settings/index.js';
import { ActionError } from '../action.js';
import type { Secrets } from '../guards/secrets.js';
import { dispatcherFor } from '../http/dispatcher.js';
import { SharedToken, type Grant } from './shared-token.js';
import { connectionSettingsOf } from './url.js';

/** How many are kept for each connection. A server may still echo a token that has been replaced. */
const REMEMBERED_CREDENTIALS = 4;

type AuthHeaders = Readonly<Record<string, string>>;

/** One request, in the terms of whichever HTTP client makes it. */
export interface Exchange<Answer> {
  readonly signal?: AbortSignal;
  /** May be called twice. */
  send(headers: AuthHeaders): Promise<Answer>;
  /** Whether the API answered 401 to the token. */
  isRefusal(answer: Answer): boolean;
  /** Whether a refused request may have had its effect first. The token is then replaced only for the next one. */
  mayHaveActed?(answer: Answer): boolean;
  /** Frees the socket of an answer that will not be read. */
  discard(answer: Answer): Promise<unknown> | undefined;
}

/** What a connection needs of the action that uses it. */
export interface ConnectionUser {
  readonly host: { readonly project: Project; readonly connections: Connections };
  readonly settings: Settings;
  readonly secrets: Secrets;
}

/** What the connections of a worker share among calls. */
export class Connections {
  readonly #tokens = new Map<string, { readonly key: string; readonly token: SharedToken }>();
  readonly #credentials = new Map<string, readonly Secret[]>();

  /** @param key Identifies the settings and secrets, so that changing either fetches a new token. */
  tokenOf(name: string, key: string): SharedToken {
    const known = this.#tokens.get(name);
    const entry = known?.key === key ? known : { key, token: new SharedToken() };
    this.#tokens.set(name, entry);
    return entry.token;
  }

  remember(name: string, credential: Secret): void {
    const others = (this.#credentials.get(name) ?? []).filter(({ value }) => value !== credential.value);
    this.#credentials.set(name, [credential, ...others].slice(0, REMEMBERED_CREDENTIALS));
  }

  /** The credentials that were sent recently. They are scrubbed from every call, even one that names no connection. */
  credentials(): Secret[] {
    return [...this.#credentials.values()].flat();
  }
}

function withSecrets(auth: Auth, secrets: Secrets): Auth {
  const fill = (text: string): string => secrets.fillSetting(text);
  switch (auth.type) {
    case 'bearer':
      return { ...auth, token: fill(auth.token).trim() };
    case 'basic':
      return { ...auth, user: fill(auth.user), password: fill(auth.password) };
    case 'oauth2': {
      const params = mapValues(auth.params ?? {}, fill);
      return { ...auth, clientId: fill(auth.clientId), clientSecret: fill(auth.clientSecret), params };
    }
  }
}

/** One entry of `connections`, with its secrets filled in. */
export class Connection {
  readonly baseUrl: string;
  /** Differs whenever the settings or the secrets do. It holds those secrets. */
  readonly key: string;
  readonly #auth: Auth | undefined;
  readonly #ca: string | undefined;

  constructor(
    readonly name: string,
    private readonly user: ConnectionUser,
  ) {
    const { baseUrl, auth, ca } = connectionSettingsOf(name, user.settings);
    this.baseUrl = baseUrl;
    this.#auth = auth && withSecrets(auth, user.secrets);
    const [short] = shortCredentials(this.#auth);
    if (short) throw new ActionError(`${['connections', name, 'auth', ...short.at].join('.')} ${short.message}`);
    this.#ca = ca;
    this.key = JSON.stringify([baseUrl, this.#auth, ca]);
  }

  /** Goes through the worker's proxy, and trusts the connection's `ca`. */
  dispatcher(lookup?: LookupFunction): Dispatcher {
    const { project } = this.user.host;
    const setting = `connections.${this.name}.ca`;
    const ca = this.#ca === undefined ? undefined : { path: resolve(project.dir, this.#ca), setting };
    return dispatcherFor(project.env(), lookup, ca);
  }

  /** A `Host` could take the token to another site on the same server, and an `Authorization` would be overwritten. */
  assertMaySend(headerNames: readonly string[]): void {
    const own = this.#auth ? ['host', 'authorization'] : ['host'];
    const given = headerNames.find((name) => own.includes(name.toLowerCase()));
    if (given !== undefined)
      throw new ActionError(`The connection "${this.name}" sets the header ${given} itself. Leave it out of the call.`);
  }

  /**
   * Says why an API may have answered 401.
   * @param redirectedTo The other origin that a redirect led to.
   */
  adviceOnRefusal(redirectedTo: string | undefined): string | undefined {
    if (!this.#auth) return undefined;
    return redirectedTo === undefined
      ? `Check connections.${this.name}.auth in steptrail.yaml, and its secrets.`
      : `It was redirected to ${redirectedTo}, and the credentials of "${this.name}" go only to the origin of its baseUrl.`;
  }

  isOwnOrigin(url: string | URL): boolean {
    return new URL(url).origin === new URL(this.baseUrl).origin;
  }

  /** Makes a request with the connection's credentials. If an OAuth token is refused, it is made once more with a new one. */
  async authorized<Answer>(exchange: Exchange<Answer>): Promise<Answer> {
    const auth = this.#auth;
    switch (auth?.type) {
      case undefined:
        return exchange.send({});
      case 'bearer':
        return exchange.send(this.#header('Bearer', auth.token));
      case 'basic': {
        if (auth.user.includes(':'))
          throw new ActionError(`connections.${this.name}.auth.user holds a colon, which Basic cannot carry.`);
        const login = `${auth.user}:${auth.publicPassword ?? auth.password}`;
        return exchange.send(this.#header('Basic', Buffer.from(login).toString('base64')));
      }
      case 'oauth2':
        return this.#withToken(auth, exchange);
    }
  }

  async #withToken<Answer>(auth: OAuthSettings, exchange: Exchange<Answer>): Promise<Answer> {
    const shared = this.user.host.connections.tokenOf(this.name, this.key);
    for (let isFirstTry = true; ; isFirstTry = false) {
      const token = await shared.get(() => this.#requestToken(auth), exchange.signal);
      const answer = await exchange.send(this.#header('Bearer', token.value));
      if (!exchange.isRefusal(answer)) shared.accepted(token);
      else if (isFirstTry && shared.refused(token) && !exchange.mayHaveActed?.(answer)) {
        await exchange.discard(answer);
        continue;
      }
      return answer;
    }
  }

  async #requestToken(auth: OAuthSettings): Promise<Grant> {
    const { requestToken } = await import('./oauth.js');
    return requestToken({ name: this.name, auth, dispatcher: this.dispatcher(), secrets: this.user.secrets });
  }

  /** Every credential passes through here, and is a secret from then on. */
  #header(scheme: string, value: string): AuthHeaders {
    const credential = { name: `${this.name}_token`, value };
    this.user.secrets.add(credential);
    this.user.host.connections.remember(this.name, credential);
    if (/[^ -~]/.test(value))
      throw new ActionError(`The token of the connection "${this.name}" holds a character that a header cannot carry.`);
    return { authorization: `${scheme} ${value}` };
  }
}
