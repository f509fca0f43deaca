/** Routes read bodies with these, because Hono's `c.req.json()` and its siblings have no limit. */
import type { IncomingMessage } from 'node:http';
import { formatBytes } from '../../core/limits.js';
import { decodeText } from '../../platform/files.js';
import { HttpRefusal } from '../refusal.js';

/** The bytes as they were sent, as a signature check needs them. */
export async function readBody(incoming: IncomingMessage, maxBytes: number): Promise<Buffer> {
  const tooLarge = (): HttpRefusal =>
    new HttpRefusal(413, `The body is over the limit of ${formatBytes(maxBytes)} (STEPTRAIL_MAX_BODY_BYTES).`);
  if (Number(incoming.headers['content-length']) > maxBytes) throw tooLarge();
  const chunks: Buffer[] = [];
  let bytes = 0;
  // Leaving the loop must not destroy the socket, or the client would get no answer.
  for await (const chunk of incoming.iterator({ destroyOnReturn: false }) as AsyncIterable<Buffer>) {
    bytes += chunk.length;
    if (bytes > maxBytes) throw tooLarge();
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

/** A body is often a file as an editor saved it. Bytes that are not text are refused, and never replaced. */
export async function readJsonBody(incoming: IncomingMessage, maxBytes: number): Promise<unknown> {
  const body = await readBody(incoming, maxBytes);
  try {
    return JSON.parse(decodeText(body));
  } catch (error) {
    throw new HttpRefusal(400, error instanceof SyntaxError ? 'The body is not JSON.' : 'The body is not valid UTF-8.');
  }
}
