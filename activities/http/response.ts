/** Reads an HTTP answer: its content codings, its charset and its JSON. */
import { promisify } from 'node:util';
import { brotliDecompress, inflateRaw, unzip } from 'node:zlib';
import { getBOMEncoding, legacyHookDecode, normalizeEncoding, TextDecoder } from '@exodus/bytes/encoding.js';
import type { Dispatcher } from 'undici';
import { systemCode } from '../../core/errors.js';
import { mapValues, messageOf, parseJson } from '../../core/json.js';
import { ActionError } from '../action.js';
import { collect, tooLarge } from '../bytes.js';
import { mediaTypeOf } from './media-type.js';

type Response = Dispatcher.ResponseData;
type Decompress = (bytes: Buffer, options: { maxOutputLength: number }) => Promise<Buffer>;

/** The same limit as in `fetch` and curl. Each coding may expand to the full size limit. */
const MAX_CODINGS = 5;

export function headersOf({ headers }: Response): Record<string, string> {
  return mapValues(headers, (value) => [value].flat().join(', '));
}

/** Servers send `deflate` with zlib's header, with gzip's, or with none. */
function hasZlibOrGzipHeader([first = 0]: Buffer): boolean {
  return (first & 0x0f) === 0x08 || first === 0x1f;
}

/** Undefined for `identity`, and for a coding that is not known, which `fetch` passes on too. */
function decompressorOf(coding: string, bytes: Buffer): Decompress | undefined {
  if (coding === 'br') return promisify(brotliDecompress);
  if (coding === 'deflate' && !hasZlibOrGzipHeader(bytes)) return promisify(inflateRaw);
  return ['gzip', 'x-gzip', 'deflate'].includes(coding) ? promisify(unzip) : undefined;
}

/** The body with its content codings undone. Unlike `fetch`, this fails on one that is cut short. */
export async function readBytes(response: Response, what: string, limit: number): Promise<Buffer> {
  let bytes = await collect(response.body, what, limit);
  if (bytes.length === 0) return bytes;
  const codings = (headersOf(response)['content-encoding'] ?? '').toLowerCase().split(',');
  if (codings.length > MAX_CODINGS)
    throw new ActionError(`${what} has more than ${MAX_CODINGS} content codings.`, { type: 'HTTP' });
  for (const coding of codings.map((name) => name.trim()).reverse()) {
    try {
      bytes = (await decompressorOf(coding, bytes)?.(bytes, { maxOutputLength: limit })) ?? bytes;
    } catch (error) {
      if (systemCode(error) === 'ERR_BUFFER_TOO_LARGE') throw tooLarge(`${what}, as far as it was read,`, limit, limit);
      throw new ActionError(`${what} is cut short or damaged (${coding}: ${messageOf(error)}).`, {
        type: 'HTTP',
        retryable: true,
      });
    }
  }
  return bytes;
}

/** As the Encoding Standard has it: the byte order mark's, else the header's, else UTF-8. */
export function charsetOf({ headers }: Response, bytes: Buffer): string {
  const { charset = '' } = mediaTypeOf(headers['content-type']);
  return getBOMEncoding(bytes) ?? normalizeEncoding(charset) ?? 'utf-8';
}

/** Undefined when the bytes are not valid in their charset. Node 20's own TextDecoder misreads some charsets. */
function exactText(response: Response, bytes: Buffer): string | undefined {
  try {
    return new TextDecoder(charsetOf(response, bytes), { fatal: true }).decode(bytes);
  } catch {
    return undefined;
  }
}

function isJson({ headers }: Response): boolean {
  return /[/+]json\b/i.test(String(headers['content-type']));
}

function jsonOrText(text: string): unknown {
  try {
    return parseJson(text);
  } catch {
    return text;
  }
}

/** The `body` of an answer that succeeded. Undefined when it should be text, and is not. */
export function bodyValue(response: Response, bytes: Buffer, isBase64: boolean): unknown {
  if (bytes.length === 0) return null;
  if (isBase64 && !isJson(response)) return bytes.toString('base64');
  const text = exactText(response, bytes);
  if (text === undefined) return isBase64 ? bytes.toString('base64') : undefined;
  return isJson(response) ? jsonOrText(text) : text;
}

/** As much of a failure's `body` as can be read. An error in reading it must not hide the status. */
export async function readFailureBody(response: Response, limit: number): Promise<unknown> {
  const bytes = await readBytes(response, 'The answer', limit).catch(() => undefined);
  if (!bytes || bytes.length === 0) return null;
  const text = legacyHookDecode(bytes, charsetOf(response, bytes));
  return isJson(response) ? jsonOrText(text) : text;
}
