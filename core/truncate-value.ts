/** Cuts values down to a size, keeping their ends: that is where a log says what went wrong. */
import { isList, isRecord, jsonBytes, textBytes } from './json.js';

const ELLIPSIS = '…';
/** The minimum size of a key's truncated value. Anything smaller would be useless. */
const MIN_VALUE_BYTES = 32;
const BRACKET_BYTES = 2;

/** The end of a text that takes at most `bytes` inside a JSON string. A cut is marked. */
export function truncateStart(text: string, bytes: number): string {
  if (text.length <= bytes && jsonBytes(text) - 2 <= bytes) return text;
  const characters = Array.from(text.slice(-Math.max(1, bytes)));
  let start = characters.length;
  for (let used = textBytes(ELLIPSIS); start > 0; start--) {
    used += jsonBytes(characters[start - 1]) - 2;
    if (used > bytes) break;
  }
  return ELLIPSIS + characters.slice(start).join('');
}

/** Divides `total` evenly among requests of these sizes. What one does not need goes to the others. */
export function fairShares(sizes: readonly number[], total: number): number[] {
  const shares = [...sizes];
  const smallestFirst = [...sizes.entries()].sort(([, a], [, b]) => a - b);
  let left = total;
  for (const [served, [index, size]] of smallestFirst.entries()) {
    const share = Math.min(size, Math.floor(left / (sizes.length - served)));
    shares[index] = share;
    left -= share;
  }
  return shares;
}

function truncateList(items: readonly unknown[], bytes: number): unknown[] {
  let start = items.length;
  for (let used = BRACKET_BYTES; start > 0; start--) {
    used += jsonBytes(items[start - 1] ?? null) + ','.length;
    if (used > bytes) break;
  }
  if (start < items.length) return items.slice(start);
  const room = bytes - BRACKET_BYTES;
  return room < MIN_VALUE_BYTES ? [] : [truncateValue(items.at(-1), room)];
}

function truncateMap(map: Readonly<Record<string, unknown>>, bytes: number): Record<string, unknown> {
  const kept: { readonly key: string; readonly size: number }[] = [];
  let forValues = bytes - BRACKET_BYTES;
  let promised = 0;
  for (const [key, value] of Object.entries(map)) {
    const size = jsonBytes(value);
    const least = Math.min(size, MIN_VALUE_BYTES);
    const keyBytes = jsonBytes(key) + ':,'.length;
    if (promised + least > forValues - keyBytes) continue;
    kept.push({ key, size });
    forValues -= keyBytes;
    promised += least;
  }
  const sizes = kept.map(({ size }) => size);
  const shares = fairShares(sizes, forValues);
  return Object.fromEntries(kept.map(({ key }, index) => [key, truncateValue(map[key], shares[index] ?? 0)]));
}

/**
 * A JSON value of the same shape that takes at most `bytes`, which must be 32 or more.
 * Text keeps its end, a list its last items, and a map as many of its keys as have room.
 */
export function truncateValue(value: unknown, bytes: number): unknown {
  if (jsonBytes(value) <= bytes) return value;
  if (typeof value === 'string') return truncateStart(value, bytes - '""'.length);
  if (isList(value)) return truncateList(value, bytes);
  return isRecord(value) ? truncateMap(value, bytes) : value;
}

/** The most that a failure's `body` may take. It is stored again at each level that the failure passes. */
export const ERROR_BODY_BYTES = 32_000;
