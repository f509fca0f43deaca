/** A delivery's body as a value: JSON, a form or a multipart form. */
import { parse as parseQueryString } from 'node:querystring';
import { SteptrailError } from '../../core/errors.js';
import { isDeeperThan, parseJson } from '../../core/json.js';
import { LIMITS } from '../../core/limits.js';
import { isLegacyCharset, parseContentType, textOf } from './content-type.js';
import { readMultipart } from './multipart.js';
import type { RawDelivery } from './signatures.js';

export const FORM_TYPE = 'application/x-www-form-urlencoded';
export const MULTIPART_TYPE = 'multipart/form-data';

/** A form has a `name=`, and does not begin as JSON or XML does. */
const FORM_TEXT = /^\s*[^\s[{"<][^=]*=/;
const MULTIPART_START = /^\s*--.+\r?\n/;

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
export function readForm(text: string, what: string): Record<string, unknown> {
  try {
    // The parser would put U+FFFD for bytes of another encoding.
    for (const escapes of text.match(/(?:%[\da-f]{2})+/gi) ?? []) decodeURIComponent(escapes);
  } catch {
    throw new SteptrailError('INVALID_INPUT', `${what} has a %-escape that is not UTF-8.`);
  }
  return { ...parseQueryString(text, '&', '=', { maxKeys: 0 }) };
}

/** The same form with its escapes in UTF-8. A character may be part escape and part letter, so each text is decoded whole. */
function transcodeForm(body: Buffer, charset: string): string {
  return body.toString('latin1').replace(/[^&=]+/g, (escaped) => {
    const bytes = escaped
      .replaceAll('+', ' ')
      .replace(/%([\da-f]{2})/gi, (_, hex: string) => String.fromCharCode(parseInt(hex, 16)));
    return encodeURIComponent(textOf(Buffer.from(bytes, 'latin1'), charset, 'The body'));
  });
}

function beginsAsMultipart(body: Buffer): boolean {
  return MULTIPART_START.test(body.toString('latin1', 0, 200));
}

/**
 * No scheme signs the Content-Type, so the header alone cannot make a body a form. Otherwise a captured delivery could
 * be replayed as a form, with fields that someone had planted in a commit message. Also, curl labels any body a form.
 */
export function isForm({ headers, body }: RawDelivery): boolean {
  const { essence, charset } = parseContentType(headers['content-type']);
  return essence === FORM_TYPE && !beginsAsMultipart(body) && FORM_TEXT.test(textOf(body, charset, 'The body'));
}

export function parseBody(delivery: RawDelivery): unknown {
  const { headers, body } = delivery;
  const type = parseContentType(headers['content-type']);
  if (type.essence === MULTIPART_TYPE && beginsAsMultipart(body)) return readMultipart(body, type);
  const text = textOf(body, type.charset, 'The body');
  if (text.trim() === '') return null;
  if (!isForm(delivery)) return readJson(text, 'The body');
  return readForm(isLegacyCharset(type.charset) ? transcodeForm(body, type.charset) : text, 'The body');
}
