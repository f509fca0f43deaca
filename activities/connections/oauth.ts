/** Asks a token endpoint for a token, with OAuth 2's client credentials grant. */
import * as oauth from 'oauth4webapi';
import { request as send, type Dispatcher } from 'undici';
import { systemCode } from '../../core/errors.js';
import { truncate, isRecord, messageOf } from '../../core/json.js';
import { asRecord, asText } from '../../core/loose.js';
import { TOO_SHORT_TO_MASK, type OAuthSettings } from '../../project/settings/connections.js';
import { VERSION } from '../../project/package.js';
import { SCRUB_ALWAYS_FROM } from '../../project/secrets/scrub.js';
import { ActionError, type ActionErrorOptions } from '../action.js';
import type { Secrets } from '../guards/secrets.js';
import { certificateAdvice } from '../http/certificates.js';
import { mediaTypeOf } from '../http/media-type.js';
import { headersOf, readBytes } from '../http/response.js';
import { isRetryableStatus, requestedWaitMs } from '../http/status.js';
import type { Grant } from './shared-token.js';

const TIMEOUT_MS = 20_000;
const MAX_RESPONSE_BYTES = 1_000_000;
const QUOTED_BYTES = 300;
/** Apigee calls a bearer token `BearerToken`. The library looks the type up in lower case. */
const MORE_TOKEN_TYPES = { recognizedTokenTypes: { bearertoken: () => undefined } };

export interface TokenRequest {
  /** The connection's name. */
  readonly name: string;
  /** With its secrets filled in. */
  readonly auth: OAuthSettings;
  readonly dispatcher: Dispatcher;
  readonly secrets: Secrets;
}

/**
 * The error has no `status`, or a flow that recovers from the API's 404 would also recover from the token endpoint's.
 */
function failure({ name, auth }: TokenRequest, what: string, options?: ActionErrorOptions): ActionError {
  const { origin, pathname } = new URL(auth.tokenUrl);
  // Not "token:", since replies hide what follows that.
  const message = `The connection "${name}" got no token, since ${origin}${pathname} ${what}`;
  return new ActionError(message, { type: 'HTTP', ...options });
}

/** The library's version also escapes `-`, `_` and `.`, which servers that do not decode the header then refuse. */
function basicClientAuth({ auth, secrets, name }: TokenRequest): oauth.ClientAuth {
  const pair = [auth.clientId, auth.clientSecret].map(encodeURIComponent).join(':');
  const credentials = Buffer.from(pair).toString('base64');
  secrets.add({ name: `${name}_client`, value: credentials });
  return (_server, _client, _body, headers) => {
    headers.set('authorization', `Basic ${credentials}`);
  };
}

/** A `fetch` for the library that goes through the worker's proxy, reads a bounded answer and follows no redirect. */
function boundedFetch(request: TokenRequest): NonNullable<oauth.TokenEndpointRequestOptions[typeof oauth.customFetch]> {
  return async (url, { method, headers, body, signal }) => {
    const answer = await send(url, { method, headers, body: String(body), signal, dispatcher: request.dispatcher });
    const bytes = await readBytes(answer, 'Its answer', MAX_RESPONSE_BYTES);
    return new Response(bytes.length > 0 ? bytes : null, { status: answer.statusCode, headers: headersOf(answer) });
  };
}

function unreachable(request: TokenRequest, error: unknown): ActionError {
  if (error instanceof ActionError)
    return failure(request, `gave no usable answer. ${error.message}`, { retryable: error.options.retryable });
  if (asRecord(error).name === 'TimeoutError')
    return failure(request, `did not answer within ${TIMEOUT_MS / 1000} s.`, { retryable: true });
  const advice = certificateAdvice(error);
  const cause = messageOf(error) || (systemCode(error) ?? 'no connection');
  return failure(request, `cannot be reached: ${cause}. ${advice ?? ''}`.trim(), { retryable: advice === undefined });
}

function adviceFor({ name, auth }: TokenRequest, status: number, code: string | undefined): string {
  const setting = `connections.${name}.auth`;
  if (code === 'invalid_scope') return `Check ${setting}.scope in steptrail.yaml.`;
  if (code === 'invalid_client' || status === 401) {
    const other = auth.clientAuth === 'body' ? 'basic' : 'body';
    return `Check clientId and clientSecret of ${setting} in steptrail.yaml. If they are right, try \`clientAuth: ${other}\`.`;
  }
  return `Check ${setting}${code === undefined ? '.tokenUrl' : ''} in steptrail.yaml.`;
}

/** Only the OAuth error is quoted from the body. Anything else could contain a token that we do not know to scrub. */
function refusal(request: TokenRequest, { status, headers }: Response, body: unknown): ActionError {
  const { error, error_description: description } = asRecord(body);
  const code = asText(error);
  const reason = request.secrets.scrubText([code, asText(description)].filter(Boolean).join(': '));
  const isHtml = mediaTypeOf(headers.get('content-type') ?? undefined).essence === 'text/html';
  let said = isHtml ? 'an HTML page' : 'no token in JSON';
  if (status >= 300 && status < 400) said = 'a redirect, which is not followed';
  else if (code !== undefined) said = `"${truncate(reason, QUOTED_BYTES)}"`;
  const retryAfterMs = status < 400 ? undefined : requestedWaitMs(status, Object.fromEntries(headers));
  const retryable = isRetryableStatus(status) || retryAfterMs !== undefined || code === 'temporarily_unavailable';
  const advice = retryable ? '' : ` ${adviceFor(request, status, code)}`;
  return failure(request, `answered ${status} with ${said}.${advice}`, { retryable, retryAfterMs });
}

export async function requestToken(request: TokenRequest): Promise<Grant> {
  const { tokenUrl, clientId, clientSecret, clientAuth, scope, params } = request.auth;
  const server = { issuer: tokenUrl, token_endpoint: tokenUrl };
  const client = { client_id: clientId };
  const proof = clientAuth === 'basic' ? basicClientAuth(request) : oauth.ClientSecretPost(clientSecret);
  const response = await oauth
    .clientCredentialsGrantRequest(
      server,
      client,
      proof,
      { ...params, ...(scope !== undefined && { scope }) },
      {
        headers: { 'user-agent': `steptrail/${VERSION}` },
        signal: AbortSignal.timeout(TIMEOUT_MS),
        [oauth.customFetch]: boundedFetch(request),
        // eslint-disable-next-line @typescript-eslint/no-deprecated -- steptrail.yaml may name an http URL, as on a private network.
        [oauth.allowInsecureRequests]: true,
      },
    )
    .catch((error: unknown) => {
      throw unreachable(request, error);
    });
  const body: unknown = await response.json().catch(() => undefined);
  if (!response.ok || !isRecord(body) || body.access_token === undefined) throw refusal(request, response, body);
  // The library would also check an ID token, which some servers add, against an issuer that the settings do not name.
  const used = Response.json({
    access_token: body.access_token,
    token_type: body.token_type ?? 'bearer',
    expires_in: body.expires_in ?? undefined,
  });
  const grant = await oauth
    .processClientCredentialsResponse(server, client, used, MORE_TOKEN_TYPES)
    .catch((error: unknown) => {
      throw failure(request, `gave a token that cannot be used: ${messageOf(error)}.`);
    });
  if (grant.access_token.length < SCRUB_ALWAYS_FROM) throw failure(request, `gave one that ${TOO_SHORT_TO_MASK}`);
  // Some servers say 0 for a token that does not expire.
  return { value: grant.access_token, lifeMs: grant.expires_in ? grant.expires_in * 1000 : undefined };
}
