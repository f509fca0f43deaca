/** Turns the `body` and `files` of `http` into bytes: text, JSON, a form or a multipart form. */
import { isAscii } from 'node:buffer';
import { readFile, stat } from 'node:fs/promises';
import { basename } from 'node:path';
import { normalizeEncoding } from '@exodus/bytes/encoding.js';
import FormData from 'form-data';
import { isList, isRecord, stringifyJson } from '../../core/json.js';
import { formatBytes, LIMITS } from '../../core/limits.js';
import type { Attachment, HttpInput } from '../../workflows/language/definition/actions.js';
import { ActionError } from '../action.js';
import type { BuiltInContext } from '../built-in.js';
import { fromBase64 } from '../bytes.js';
import { withFile } from '../guards/files.js';
import { mediaTypeOf } from './media-type.js';

const FORM = 'application/x-www-form-urlencoded';
const MULTIPART_FORM = 'multipart/form-data';

interface Body {
  readonly bytes: Buffer;
  readonly contentType: string;
}

type Fields = Readonly<Record<string, unknown>>;
type Pair = [name: string, value: string];

const isNested = (value: unknown): value is object => typeof value === 'object' && value !== null;

/** `meta: {tags: [a]}` gives `meta[tags][0]=a`, as PHP, Express and Stripe read it. Null is left out. */
function bracketedPairs(name: string, value: unknown): Pair[] {
  if (isNested(value)) return Object.entries(value).flatMap(([key, item]) => bracketedPairs(`${name}[${key}]`, item));
  if (value === null) return [];
  return [[name, typeof value === 'string' ? value : stringifyJson(value)]];
}

/** A field that is a list of plain values repeats its name, as in an HTML form. */
function formPairs(fields: Fields): Pair[] {
  return Object.entries(fields).flatMap(([name, value]) => {
    const repeats = isList(value) && !value.some(isNested);
    return (repeats ? value : [value]).flatMap((item) => bracketedPairs(name, item));
  });
}

export function urlEncode(fields: Fields): string {
  return new URLSearchParams(formPairs(fields)).toString();
}

function fieldsOf(body: unknown, mediaType: string): Fields {
  if (isRecord(body)) return body;
  throw new ActionError(`A body of type ${mediaType} is a map of fields.`);
}

/** @param room How many more bytes the request may have. */
async function attachedBytes(file: Attachment, room: number, context: BuiltInContext): Promise<Buffer> {
  const { field, path, content = '', encoding } = file;
  if (path === undefined)
    return encoding === 'base64' ? fromBase64(content, `the content of "${field}"`) : Buffer.from(content);
  return withFile(path, context, async (realPath) => {
    if ((await stat(realPath)).size <= room) return readFile(realPath, { signal: context.signal });
    throw new ActionError(
      `With "${path}", the files exceed the limit of ${formatBytes(LIMITS.attachedBytes)} per request.`,
      {
        type: 'TOO_LARGE',
      },
    );
  });
}

async function multipart(fields: Fields, files: readonly Attachment[], context: BuiltInContext): Promise<Body> {
  // The FormData of Node and undici would rewrite each \n in a field as \r\n.
  const form = new FormData();
  for (const [name, value] of formPairs(fields)) form.append(name, value);
  let room = LIMITS.attachedBytes;
  for (const [index, file] of files.entries()) {
    context.origins.assertPathNotRedirected(['files', index, 'path']);
    const bytes = await attachedBytes(file, room, context);
    room -= bytes.length;
    const { field, path = field, filename = basename(path), contentType } = file;
    form.append(field, bytes, { filename, contentType });
  }
  return { bytes: form.getBuffer(), contentType: `${MULTIPART_FORM}; boundary=${form.getBoundary()}` };
}

/** Text is sent as UTF-8, so it would be misread if Content-Type named another charset. */
function utf8Body(text: string, contentType: string): Body {
  const bytes = Buffer.from(text);
  const { charset = 'utf-8' } = mediaTypeOf(contentType);
  const isMislabelled = (normalizeEncoding(charset) ?? 'utf-8') !== 'utf-8' && !isAscii(bytes);
  if (!isMislabelled) return { bytes, contentType };
  throw new ActionError(
    `The body is sent as UTF-8, but Content-Type says ${charset}. Change that, or give the bytes with \`encoding: base64\`.`,
  );
}

/** @param givenType The Content-Type in `headers`, if there is one. */
export async function encodeBody(
  { body = null, files, encoding }: HttpInput,
  givenType: string | undefined,
  context: BuiltInContext,
): Promise<Body | undefined> {
  const { essence, boundary } = mediaTypeOf(givenType);
  if (files && givenType !== undefined && essence !== MULTIPART_FORM)
    throw new ActionError(`\`files\` are sent as ${MULTIPART_FORM}. Leave the Content-Type header out.`);
  if (files) return multipart(fieldsOf(body ?? {}, MULTIPART_FORM), files, context);
  if (body === null) return undefined;

  const isReadyMultipart = typeof body === 'string' && boundary !== undefined;
  if (essence === MULTIPART_FORM && !isReadyMultipart) return multipart(fieldsOf(body, essence), [], context);
  if (essence.startsWith('multipart/') && !isReadyMultipart)
    throw new ActionError(
      `A body of type ${essence} must be text that you compose, with its boundary in Content-Type.`,
    );

  if (typeof body === 'string' && encoding === 'base64')
    return { bytes: fromBase64(body, 'the body'), contentType: givenType ?? 'application/octet-stream' };
  if (typeof body === 'string') return utf8Body(body, givenType ?? 'text/plain; charset=utf-8');
  if (essence === FORM) return utf8Body(urlEncode(fieldsOf(body, FORM)), givenType ?? FORM);
  return utf8Body(stringifyJson(body), givenType ?? 'application/json');
}
