/** Getting bytes from a stream or from base64 text, for the built-in actions. */
import { tooLargeMessage } from '../core/limits.js';
import { ActionError } from './action.js';

export function tooLarge(what: string, bytes: number, limit: number): ActionError {
  return new ActionError(tooLargeMessage(what, bytes, limit), { type: 'TOO_LARGE' });
}

/** Reads a stream, and gives up as soon as it passes the limit. */
export async function collect(stream: AsyncIterable<Buffer>, what: string, limit: number): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of stream) {
    bytes += chunk.length;
    if (bytes > limit) throw tooLarge(`${what}, as far as it was read,`, bytes, limit);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

/** Takes both alphabets, with or without padding and line breaks. */
function isBase64(text: string): boolean {
  const digits = text.replace(/\s/g, '').replace(/={1,2}$/, '');
  const endsInHalfAByte = digits.length % 4 === 1;
  return !/[^\w+/-]/.test(digits) && !endsInHalfAByte;
}

/** Node skips characters that are not base64, which would silently write a damaged file. */
export function fromBase64(text: unknown, what: string): Buffer {
  if (typeof text === 'string' && isBase64(text)) return Buffer.from(text, 'base64');
  throw new ActionError(`With encoding base64, ${what} must be base64 text.`);
}
