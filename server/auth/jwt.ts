import { createRemoteJWKSet, customFetch, errors, jwtVerify, type JWTPayload } from 'jose';
import { SteptrailError } from '../../core/errors.js';
import { isList } from '../../core/json.js';
import { SCOPES, type Caller, type CallerScope } from '../../mcp-adapter/caller.js';
import { fetchThroughProxy } from '../../project/network/fetch.js';
import type { Env } from '../../project/project.js';
import { HttpRefusal } from '../refusal.js';
import { InvalidToken } from './invalid-token.js';

/** Public keys only: a shared secret has no place in a key set. */
const ALGORITHMS = [
  'RS256',
  'RS384',
  'RS512',
  'PS256',
  'PS384',
  'PS512',
  'ES256',
  'ES384',
  'ES512',
  'EdDSA',
  'Ed25519',
];
const CLOCK_TOLERANCE_SECONDS = 5;

export interface IdentityProvider {
  readonly issuer: string;
  /** The scopes that MCP clients are told to ask for. */
  readonly clientScopes: readonly CallerScope[];
  /** Scopes as a client must name them when it asks the provider. */
  requestNames(scopes: readonly CallerScope[]): string[];
  /** @throws InvalidToken if the JWT is not accepted. */
  callerOf(jwt: string): Promise<Caller>;
}

/** A claim holds its scopes as a list, or as text with spaces between them. */
function namesIn(claim: unknown): readonly unknown[] {
  if (typeof claim === 'string') return claim.split(' ');
  return isList(claim) ? claim : [];
}

/**
 * Providers differ in the claim that they use. Auth0's `permissions` holds all that the person may do, whatever the
 * client asked for, so it must not widen a token that was given scopes.
 */
function scopesOf({ scope, scp, permissions }: JWTPayload, prefix: string): CallerScope[] {
  const scopesIn = (...claims: unknown[]): CallerScope[] =>
    SCOPES.filter((name) => claims.flatMap(namesIn).includes(prefix + name));
  const granted = scopesIn(scope, scp);
  return granted.length > 0 ? granted : scopesIn(permissions);
}

/** Tells a bad token from an outage of the provider, since a client that is told 401 throws its token away. */
function translateJoseError(error: unknown): Error {
  if (error instanceof errors.JWTExpired) return new InvalidToken('The token has expired.');
  if (error instanceof errors.JWTClaimValidationFailed)
    return new InvalidToken(`The token's ${error.claim} claim is not accepted here.`);
  const isKeySetFault =
    !(error instanceof errors.JOSEError) ||
    error.code === 'ERR_JOSE_GENERIC' ||
    error instanceof errors.JWKSTimeout ||
    error instanceof errors.JWKSInvalid;
  if (!isKeySetFault) return new InvalidToken();
  return new HttpRefusal(503, "The identity provider's keys cannot be fetched. Try again shortly.", { cause: error });
}

/**
 * A client asks for every scope that is advertised, and its agent then has whatever the person who signed in is
 * granted.
 */
function clientScopesOf({ STEPTRAIL_JWT_CLIENT_SCOPES: list = 'read,run' }: Env): CallerScope[] {
  const names = list.split(/[\s,]+/).filter(Boolean);
  const scopes = SCOPES.filter((scope) => names.includes(scope));
  if (scopes.length > 0 && scopes.length === new Set(names).size) return scopes;
  throw new SteptrailError(
    'INVALID_INPUT',
    `STEPTRAIL_JWT_CLIENT_SCOPES must list some of ${SCOPES.join(', ')}, with no prefix.`,
  );
}

/** Entra is asked for `api://APP/read`, and puts `read` in the token. */
function requestPrefixOf({ STEPTRAIL_JWT_REQUEST_PREFIX, STEPTRAIL_JWT_SCOPE_PREFIX }: Env): string {
  const prefix = STEPTRAIL_JWT_REQUEST_PREFIX ?? STEPTRAIL_JWT_SCOPE_PREFIX ?? '';
  // RFC 6749's characters for a scope, which may stand between the quotes of a challenge.
  if (/^[!#-[\]-~]*$/.test(prefix)) return prefix;
  throw new SteptrailError(
    'INVALID_INPUT',
    'STEPTRAIL_JWT_REQUEST_PREFIX, which defaults to STEPTRAIL_JWT_SCOPE_PREFIX, may hold only ASCII, with no spaces, quotes or backslashes.',
  );
}

/** Undefined when the environment names none. */
export function identityProviderOf(env: Env, isReadOnly: boolean): IdentityProvider | undefined {
  const { STEPTRAIL_JWT_ISSUER: issuer, STEPTRAIL_JWT_AUDIENCE: audience, STEPTRAIL_JWT_JWKS_URL: jwksUrl } = env;
  const { STEPTRAIL_JWT_NAME_CLAIM: nameClaim = 'sub', STEPTRAIL_JWT_SCOPE_PREFIX: prefix = '' } = env;
  if ((issuer ?? audience ?? jwksUrl) === undefined) return undefined;
  if (issuer === undefined || audience === undefined || jwksUrl === undefined || !URL.canParse(jwksUrl)) {
    throw new SteptrailError(
      'INVALID_INPUT',
      'JWTs need all of STEPTRAIL_JWT_ISSUER, STEPTRAIL_JWT_AUDIENCE and STEPTRAIL_JWT_JWKS_URL, the last a URL.',
    );
  }
  const keys = createRemoteJWKSet(new URL(jwksUrl), {
    [customFetch]: (url, init) => fetchThroughProxy(env, url, init),
  });

  async function callerOf(jwt: string): Promise<Caller> {
    const { payload } = await jwtVerify(jwt, keys, {
      issuer,
      audience,
      algorithms: ALGORITHMS,
      requiredClaims: ['exp'],
      clockTolerance: CLOCK_TOLERANCE_SECONDS,
    }).catch((error: unknown) => {
      throw translateJoseError(error);
    });
    const name = payload[nameClaim];
    if (typeof name !== 'string' || name === '') throw new InvalidToken(`The token has no ${nameClaim} claim.`);
    return { name, scopes: scopesOf(payload, prefix), isRemote: true };
  }

  const clientScopes = clientScopesOf(env);
  const requestPrefix = requestPrefixOf(env);
  return {
    issuer,
    clientScopes: isReadOnly ? ['read'] : clientScopes,
    requestNames: (scopes) => scopes.map((scope) => requestPrefix + scope),
    callerOf,
  };
}
