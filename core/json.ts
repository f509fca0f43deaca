import { quoteLongNumbers } from './long-numbers.js';

export type Json = null | boolean | number | string | readonly Json[] | JsonObject;
export interface JsonObject {
  readonly [key: string]: Json;
}

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** Unlike `Array.isArray`, narrows a readonly list and does not turn its items into `any`. */
export function isList(value: unknown): value is readonly unknown[] {
  return Array.isArray(value);
}

/** Reads a key that a user chose, without finding `constructor` or any other property of the prototype. */
export function ownValue<T>(record: Readonly<Record<string, T>> | undefined, key: string): T | undefined {
  return record !== undefined && Object.hasOwn(record, key) ? record[key] : undefined;
}

export function mapValues<A, B>(
  record: Readonly<Record<string, A>>,
  map: (value: A, key: string) => B,
): Record<string, B> {
  return Object.fromEntries(Object.entries(record).map(([key, value]) => [key, map(value, key)]));
}

/** The UTF-8 size of a text. Workflow code has no `Buffer`. */
export function textBytes(text: string): number {
  if (!/[\u0080-\uffff]/.test(text)) return text.length;
  let bytes = 0;
  for (let index = 0; index < text.length; index++) {
    const unit = text.charCodeAt(index);
    const isSurrogate = unit >= 0xd800 && unit <= 0xdfff;
    if (unit < 0x80) bytes += 1;
    // A pair of surrogates takes four bytes.
    else if (unit < 0x800 || isSurrogate) bytes += 2;
    else bytes += 3;
  }
  return bytes;
}

export function jsonBytes(value: unknown): number {
  return value === undefined ? 0 : textBytes(JSON.stringify(value));
}

/** Like `JSON.parse`, but a whole number whose digits a double would change, such as a 64-bit id, is text. */
export function parseJson(text: string): unknown {
  // Parse the original first: adding quotes could make invalid JSON valid, such as a number used as a key.
  const value: unknown = JSON.parse(text);
  const quoted = quoteLongNumbers(text);
  return quoted === text ? value : JSON.parse(quoted);
}

/** The path of the first whole number that `JSON.parse` may have rounded. */
export function pathOfUnsafeInteger(value: unknown): string[] | undefined {
  if (typeof value === 'number') return Math.abs(value) > Number.MAX_SAFE_INTEGER ? [] : undefined;
  if (typeof value !== 'object' || value === null) return undefined;
  for (const [key, item] of Object.entries(value)) {
    const rest = pathOfUnsafeInteger(item);
    if (rest) return [key, ...rest];
  }
  return undefined;
}

export function holdsBigInt(value: unknown): boolean {
  if (typeof value === 'bigint') return true;
  return typeof value === 'object' && value !== null && Object.values(value).some(holdsBigInt);
}

/** Like `JSON.stringify`, but a bigint is written as a number, with all its digits. */
export function stringifyJson(value: unknown, indent = ''): string {
  if (typeof value === 'bigint') return String(value);
  if (!holdsBigInt(value)) return JSON.stringify(value, null, indent);
  const [newline, colon] = indent === '' ? ['', ':'] : ['\n', ': '];
  const members = Object.entries(value as object).map(
    ([key, item]) => (isList(value) ? '' : JSON.stringify(key) + colon) + stringifyJson(item, indent),
  );
  const inside = (newline + members.join(`,${newline}`)).replaceAll('\n', `\n${indent}`) + newline;
  return isList(value) ? `[${inside}]` : `{${inside}}`;
}

/** JSON with sorted keys, so that equal values give equal text. */
export function canonicalJson(value: unknown): string {
  return JSON.stringify(value ?? null, (_key, item: unknown) =>
    isRecord(item) ? Object.fromEntries(Object.entries(item).sort(([a], [b]) => (a < b ? -1 : 1))) : item,
  );
}

/** Cuts a text so that it takes at most `bytes` inside a JSON string, and marks the cut. */
export function truncate(text: string, bytes: number): string {
  if (text.length <= bytes && jsonBytes(text) - 2 <= bytes) return text;
  let kept = '';
  let used = textBytes('…');
  for (const character of text) {
    used += jsonBytes(character) - 2;
    if (used > bytes) break;
    kept += character;
  }
  return `${kept}…`;
}

/** Whether a value nests more than `levels` deep. Recurses no further than that. */
export function isDeeperThan(value: unknown, levels: number): boolean {
  if (typeof value !== 'object' || value === null) return false;
  return levels === 0 || Object.values(value).some((item) => isDeeperThan(item, levels - 1));
}

export function messageOf(error: unknown): string {
  return isRecord(error) && typeof error.message === 'string' ? error.message : String(error);
}
