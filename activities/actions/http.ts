import { STATUS_CODES } from 'node:http';
import type { Dispatcher } from 'undici';
import { systemCode } from '../../core/errors.js';
import { truncate, messageOf } from '../../core/json.js';
import { MASK } from '../../core/masks.js';
import { ACTION_INPUTS, type HttpInput } from '../../workflows/language/definition/actions.js';
import { ActionError } from '../action.js';
import type { BuiltIn, BuiltInContext } from '../built-in.js';
import { Connection } from '../connections/connection.js';
import { certificateAdvice } from '../http/certificates.js';
import { buildRequest } from '../http/request.js';
import { bodyValue, charsetOf, headersOf, readBytes, readFailureBody } from '../http/response.js';
import { sendFollowingRedirects } from '../http/send.js';
import { CUT_OFF, isRetryableStatus, requestedWaitMs } from '../http/status.js';

/** undici's codes for a request that it will never send. */
const UNSENDABLE = ['UND_ERR_INVALID_ARG', 'UND_ERR_NOT_SUPPORTED', 'UND_ERR_REQ_CONTENT_LENGTH_MISMATCH'];
const QUOTED_BODY_BYTES = 200;

/** The query is left out: it is long, and often private. A secret is masked, since a part of one would not be scrubbed. */
function shownUrl(url: URL, { origins }: BuiltInContext): string {
  if (!origins.has('secret', ['url'])) return url.origin + url.pathname;
  return origins
    .textParts(['url'])
    .map(({ from, text }) => (from === 'secret' ? MASK : text))
    .join('')
    .replace(/[?#].*/s, '');
}

/** @param requestLine The method and URL, for messages. */
async function statusFailure(
  response: Dispatcher.ResponseData,
  requestLine: string,
  { limit, secrets }: BuiltInContext,
  advice?: string,
): Promise<ActionError> {
  const status = response.statusCode;
  const body = await readFailureBody(response, limit);
  // Scrub before cutting, or half a secret would be left.
  const text = secrets.scrubText(typeof body === 'string' ? body : JSON.stringify(body));
  const said = body === null ? '.' : `: ${truncate(text.replace(/\s+/g, ' '), QUOTED_BODY_BYTES)}`;
  const retryAfterMs = requestedWaitMs(status, headersOf(response));
  const message = `${requestLine} answered ${status} ${STATUS_CODES[status] ?? ''}`.trim() + said;
  return new ActionError(advice === undefined ? message : `${message.replace(/\.?$/, '.')} ${advice}`, {
    type: 'HTTP',
    status,
    body,
    retryable: isRetryableStatus(status) || retryAfterMs !== undefined,
    retryAfterMs,
  });
}

async function outputOf(
  response: Dispatcher.ResponseData,
  requestLine: string,
  isBase64: boolean,
  limit: number,
): Promise<unknown> {
  const status = response.statusCode;
  const bytes = await readBytes(response, `The answer to ${requestLine}`, limit);
  const body = bodyValue(response, bytes, isBase64);
  if (body === undefined) {
    throw new ActionError(
      `${requestLine} answered ${status}, with a body that is not valid ${charsetOf(response, bytes)} text. For binary data, set \`encoding: base64\`.`,
      { type: 'HTTP', status },
    );
  }
  // Joined by commas, cookies cannot be told apart: an Expires date has a comma of its own.
  const cookies = response.headers['set-cookie'];
  return { status, headers: headersOf(response), body, ...(cookies && { setCookies: [cookies].flat() }) };
}

async function exchange(input: HttpInput, context: BuiltInContext): Promise<unknown> {
  const request = await buildRequest(input, context);
  const connection = input.connection === undefined ? undefined : new Connection(input.connection, context);
  connection?.assertMaySend(Object.keys(request.headers));
  const requestLine = `${request.method} ${shownUrl(request.url, context)}`;
  let wasTaken = false;
  try {
    const { response, redirectedTo, mayHaveActed = false } = await sendFollowingRedirects(request, context, connection);
    wasTaken = mayHaveActed || response.statusCode < 400;
    const ofCredentials = response.statusCode === 401 ? connection?.adviceOnRefusal(redirectedTo) : undefined;
    if (response.statusCode >= 400) throw await statusFailure(response, requestLine, context, ofCredentials);
    return await outputOf(response, requestLine, input.encoding === 'base64', context.limit);
  } catch (error) {
    if (error instanceof ActionError)
      throw wasTaken ? new ActionError(error.message, { ...error.options, mayHaveActed: true }) : error;
    const code = systemCode(error);
    const advice = certificateAdvice(error);
    const cause = messageOf(error) || (code ?? 'no connection');
    throw new ActionError(`${requestLine} failed: ${cause}${advice === undefined ? '' : `. ${advice}`}`, {
      type: 'HTTP',
      retryable: advice === undefined && !UNSENDABLE.includes(code ?? ''),
      mayHaveActed: wasTaken || CUT_OFF.includes(code ?? '') || undefined,
    });
  }
}

export const http: BuiltIn<typeof ACTION_INPUTS.http> = {
  description: 'Makes an HTTP request.',
  input: ACTION_INPUTS.http,
  run: exchange,
};
