/** A verified delivery, as a hook's expressions see it. */
import { parse as parseQueryString } from 'node:querystring';
import { SteptrailError } from '../../core/errors.js';
import { isDeeperThan, parseJson } from '../../core/json.js';
import { LIMITS } from '../../core/limits.js';
import { decodeText } from '../../project/files.js';
import { SCRUB_ALWAYS_FROM, Scrubber, type Secret } from '../../project/scrub.js';
import { isCredentialHeader } from '../../workflows/language/definition/triggers/webhook.js';
import type { RawDelivery } from './signatures.js';

export interface HookRequest {
  readonly body: unknown;
  readonly headers: Readonly<Record<string, string>>;
  readonly query: Readonly<Record<string, unknown>>;
}

const FORM_TYPE = /^application\/x-www-form-urlencoded\b/i;
/** A form has a `name=`, and does not begin as JSON or XML does. */
const FORM_TEXT = /^\s*[^\s[{"<][^=]*=/;

function textOf(body: Buffer): string {
  try {
    return decodeText(body);
  } catch {
    throw new SteptrailError('INVALID_INPUT', 'The body is not UTF-8 text. Send JSON or a form, uncompressed.');
  }
}

/** A long whole number becomes text, as wherever JSON reaches a flow. */
export function readJson(text: string, what: string): unknown {
  let value: unknown;
  try {
    value = parseJson(text);
  } catch {
    // The parser's own message quotes the text, which may hold a credential.
    throw new SteptrailError('INVALID_INPUT', `${what} is not JSON. Send JSON, or a form with its Content-Type.`);
  }
  if (!isDeeperThan(value, LIMITS.valueLevels)) return value;
  throw new SteptrailError('TOO_LARGE', `${what} nests deeper than the limit of ${LIMITS.valueLevels} levels.`);
}

/** A name that is repeated gives a list. */
function readForm(text: string, what: string): Record<string, unknown> {
  try {
    // The parser would put U+FFFD for bytes of another encoding.
    for (const escapes of text.match(/(?:%[\da-f]{2})+/gi) ?? []) decodeURIComponent(escapes);
  } catch {
    throw new SteptrailError('INVALID_INPUT', `${what} has a %-escape that is not UTF-8.`);
  }
  return { ...parseQueryString(text, '&', '=', { maxKeys: 0 }) };
}

/**
 * No scheme signs the Content-Type, so it cannot make a form of JSON. Otherwise a captured delivery could be sent again
 * as a form, whose fields were then those that someone had put in a commit message. And curl calls any body a form.
 */
export function isForm({ headers, body }: RawDelivery): boolean {
  return FORM_TYPE.test(headers['content-type'] ?? '') && FORM_TEXT.test(textOf(body));
}

function readBody(delivery: RawDelivery): unknown {
  const text = textOf(delivery.body);
  if (text.trim() === '') return null;
  return isForm(delivery) ? readForm(text, 'The body') : readJson(text, 'The body');
}

export function readRequest(delivery: RawDelivery, query: string): HookRequest {
  return {
    body: readBody(delivery),
    headers: Object.fromEntries(Object.entries(delivery.headers).filter(([name]) => !isCredentialHeader(name))),
    query: readForm(query, 'The query'),
  };
}

/** What a secret turns into on its way here, beyond the escapes that the scrubber knows. */
function formsOf(secret: string): string[] {
  const pastedInQuery = secret.replaceAll('+', ' ');
  const inHeader = Buffer.from(secret).toString('latin1');
  const withoutPrefix = secret.replace(/^whsec_/, '');
  const forms = new Set([secret, pastedInQuery, inHeader, withoutPrefix]);
  return [...forms].filter((form) => form.length >= SCRUB_ALWAYS_FROM);
}

/** Some senders repeat the secret in the body, the query or a header of their own. */
export function withoutSecret(request: HookRequest, { name, value }: Secret): HookRequest {
  const scrubber = new Scrubber(formsOf(value).map((form) => ({ name, value: form })));
  const [body, headers, query] = [request.body, request.headers, request.query].map((part) => scrubber.data(part));
  return { body, headers, query } as HookRequest;
}
