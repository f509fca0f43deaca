import { localCaller, SCOPES, type Caller, type CallerScope } from '../../mcp-adapter/caller.js';
import { sha256 } from '../../platform/hash.js';
import type { Project } from '../../project/project.js';
import { HttpRefusal } from '../refusal.js';
import { InvalidToken } from './invalid-token.js';
import { identityProviderOf, type IdentityProvider } from './jwt.js';
import { allTokens, stateOf, TOKEN_PREFIX, type TokenEntry } from './tokens.js';

/** Where RFC 9728 puts a protected resource's metadata. */
export const METADATA_PATH = '/.well-known/oauth-protected-resource';

export type Challenge = Readonly<Record<'www-authenticate', string>>;

export function bearerToken(authorization: string | undefined): string | undefined {
  return /^Bearer +(\S+) *$/i.exec(authorization ?? '')?.[1];
}

function callerOfToken(token: string, known: readonly TokenEntry[]): Caller {
  // Hashes are compared, so the time taken tells nothing about a token.
  const hash = sha256(token);
  // A token can be both in the file and in STEPTRAIL_TOKENS. Revoking it in either is enough.
  const entries = known.filter((entry) => entry.sha256 === hash);
  for (const state of entries.map(stateOf)) {
    if (state === 'revoked') throw new InvalidToken('The token is revoked.');
    if (state === 'expired') throw new InvalidToken('The token has expired.');
  }
  const [entry] = entries;
  if (!entry) throw new InvalidToken();
  return { name: entry.name, scopes: entry.scopes, isRemote: true };
}

/** Finds who sent a request, from one of Steptrail's own tokens or an identity provider's JWT. */
export class Authenticator {
  readonly identityProvider: IdentityProvider | undefined;
  /** Once on, it stays on: a token file that goes missing must not open the door. */
  #isRequired: boolean;

  constructor(
    private readonly project: Project,
    isReadOnly: boolean,
  ) {
    const { STEPTRAIL_TOKENS, STEPTRAIL_TOKENS_FILE } = project.env();
    this.identityProvider = identityProviderOf(project.env(), isReadOnly);
    this.#isRequired = this.isConfigured || (STEPTRAIL_TOKENS ?? STEPTRAIL_TOKENS_FILE) !== undefined;
  }

  /** Whether there is any way to authenticate. */
  get isConfigured(): boolean {
    return this.identityProvider !== undefined || allTokens(this.project).length > 0;
  }

  /** Whether a caller needs a token. */
  isRequired(): boolean {
    return (this.#isRequired ||= this.isConfigured);
  }

  /** Tokens are read for each request, so a revocation needs no restart. */
  async authenticate(authorization: string | undefined, baseUrl: string): Promise<Caller> {
    if (!this.isRequired()) return localCaller(true);

    const known = allTokens(this.project);
    const token = bearerToken(authorization);
    if (token === undefined)
      throw this.#unauthorized('A token is needed. Send it as `Authorization: Bearer TOKEN`.', baseUrl);
    try {
      if (this.identityProvider && !token.startsWith(TOKEN_PREFIX)) return await this.identityProvider.callerOf(token);
      return callerOfToken(token, known);
    } catch (error) {
      throw error instanceof InvalidToken ? this.#unauthorized(error.message, baseUrl, 'invalid_token') : error;
    }
  }

  /**
   * The challenge of a 403, which makes a client sign in again for `needed`. Undefined where that would not help: for a
   * token of our own, and for a scope that clients should not ask for, since a provider may grant it with no prompt.
   */
  stepUp(
    authorization: string | undefined,
    caller: Caller,
    needed: CallerScope,
    baseUrl: string,
  ): Challenge | undefined {
    const isJwt = bearerToken(authorization)?.startsWith(TOKEN_PREFIX) === false;
    const mayBeAskedFor = this.identityProvider?.clientScopes.includes(needed) === true;
    if (!isJwt || !mayBeAskedFor || caller.scopes.includes(needed)) return undefined;
    // A client may ask for only the scopes named here, so its current ones are included.
    const scopes = SCOPES.filter((scope) => scope === needed || caller.scopes.includes(scope));
    return this.#challenge(baseUrl, 'insufficient_scope', scopes);
  }

  #unauthorized(message: string, baseUrl: string, errorCode?: 'invalid_token'): HttpRefusal {
    return new HttpRefusal(401, message, { headers: this.#challenge(baseUrl, errorCode) });
  }

  /** RFC 6750's challenge, which has an error code only if a token was sent. */
  #challenge(baseUrl: string, errorCode: string | undefined, scopes?: readonly CallerScope[]): Challenge {
    const provider = this.identityProvider;
    const parts = ['realm="steptrail"'];
    if (errorCode !== undefined) parts.push(`error="${errorCode}"`);
    if (provider) {
      parts.push(`resource_metadata="${baseUrl}${METADATA_PATH}/mcp"`);
      parts.push(`scope="${provider.requestNames(scopes ?? provider.clientScopes).join(' ')}"`);
    }
    return { 'www-authenticate': `Bearer ${parts.join(', ')}` };
  }
}
