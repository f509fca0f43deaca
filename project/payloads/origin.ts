/**
 * A stored value begins with its origin: the id of the namespace that stored it, and the day. The digest covers both.
 * So two namespaces never share a value, and a value from a past day is never stored again, which could race with
 * pruning it.
 */

/** Field 2047 of the payload's protobuf, as bytes. Temporal has no such field, so releases up to e939c64 ignore it. */
const TAG = Buffer.from([0xfa, 0x7f]);
/** The most that protobuf's length of one byte allows. */
const MAX_ORIGIN_LENGTH = 127;
const TEXT_AT = TAG.length + 1;

/** How much of a stored value must be read to know its origin. */
export const ORIGIN_BYTES = TEXT_AT + MAX_ORIGIN_LENGTH;

const ASK_AGAIN_MS = 60_000;

export function withOrigin(payload: Uint8Array, namespaceId: string | undefined, now = new Date()): Uint8Array {
  if (!namespaceId) return payload;
  const origin = Buffer.from(`${now.toISOString().slice(0, 10)} ${namespaceId}`);
  return origin.length > MAX_ORIGIN_LENGTH
    ? payload
    : Buffer.concat([TAG, Buffer.from([origin.length]), origin, payload]);
}

/** `namespaceId` is undefined for an unmarked value, as releases up to e939c64 stored them. */
export function splitOrigin(stored: Uint8Array): { readonly namespaceId?: string; readonly payload: Uint8Array } {
  if (!TAG.equals(stored.subarray(0, TAG.length))) return { payload: stored };
  const end = TEXT_AT + (stored[TAG.length] ?? 0);
  const origin = Buffer.from(stored.subarray(TEXT_AT, end)).toString();
  return { namespaceId: origin.slice(origin.indexOf(' ') + 1), payload: stored.subarray(end) };
}

/**
 * Asks Temporal once, when the first value is stored. While it does not answer, values are stored unmarked instead of
 * failing.
 */
export function cachedNamespaceId(ask: () => Promise<string | null | undefined>): () => Promise<string | undefined> {
  let answer: Promise<string | undefined> | undefined;
  return () =>
    (answer ??= ask().then(
      (id) => id ?? undefined,
      () => {
        setTimeout(() => (answer = undefined), ASK_AGAIN_MS).unref();
        return undefined;
      },
    ));
}
