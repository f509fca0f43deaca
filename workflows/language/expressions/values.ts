/** The values of an expression: JSON's, and the few that CEL adds. */
import { isList, isRecord, mapValues, stringifyJson } from '../../../core/json.js';
import { LIMITS } from '../../../core/limits.js';
import type { Budget } from './budget.js';
import { ExpressionError } from './errors.js';
import { assertKeysNotMasked, assertNotMasked } from './masked.js';

/** JSON, in which a bigint is a whole number that `jsonNumber()` gave. */
export type Result = null | boolean | number | bigint | string | readonly Result[] | { readonly [key: string]: Result };

export class Timestamp {
  constructor(readonly ms: number) {
    if (!(ms >= -62_135_596_800_000 && ms <= 253_402_300_799_999))
      throw new ExpressionError('the timestamp is out of range');
  }
}

export class Duration {
  constructor(readonly ms: number) {}
}

export class Optional {
  /** Undefined when there is none. */
  constructor(readonly value?: unknown) {}
}

export function typeOf(value: unknown): string {
  if (value === null) return 'null_type';
  if (typeof value === 'number') return Number.isInteger(value) ? 'int' : 'double';
  if (typeof value === 'bigint') return 'jsonNumber';
  if (typeof value === 'boolean') return 'bool';
  if (typeof value === 'string') return 'string';
  if (isList(value)) return 'list';
  if (value instanceof Uint8Array) return 'bytes';
  if (value instanceof Timestamp) return 'timestamp';
  if (value instanceof Duration) return 'duration';
  return value instanceof Optional ? 'optional' : 'map';
}

export function isMap(value: unknown): value is Record<string, unknown> {
  return isRecord(value) && typeOf(value) === 'map';
}

export function keysOf(map: object, budget: Budget): string[] {
  const keys = Object.keys(map);
  budget.spend(keys.length);
  return keys;
}

export function mistyped(wanted: string, value: unknown): ExpressionError {
  // A masked number is text, and the mask is then the cause.
  assertNotMasked(value);
  return new ExpressionError(
    `expected ${wanted} but found ${value === null ? 'null' : `a value of type ${typeOf(value)}`}`,
  );
}

export function asString(value: unknown): string {
  if (typeof value !== 'string') throw mistyped('a string', value);
  return value;
}

export function asInt(value: unknown): number {
  if (typeof value !== 'number' || !Number.isInteger(value)) throw mistyped('a whole number', value);
  return value;
}

export function asList(value: unknown): readonly unknown[] {
  if (!isList(value)) throw mistyped('a list', value);
  return value;
}

export function asBool(value: unknown): boolean {
  if (typeof value !== 'boolean') throw mistyped('true or false', value);
  return value;
}

/** JSON has no infinity, NaN or negative zero. */
export function finite(value: number): number {
  if (!Number.isFinite(value)) throw new ExpressionError('the result is not a finite number');
  return value === 0 ? 0 : value;
}

export function equal(a: unknown, b: unknown, budget: Budget): boolean {
  budget.spend(1);
  if (typeof a === 'string') budget.spendText(a.length);
  budget.spendMaskSearch(b);
  // Whatever a mask stands for is not null.
  if (a !== null && b !== null) {
    assertNotMasked(a);
    assertNotMasked(b);
  }
  if (a === b) return true;
  if (typeOf(a) !== typeOf(b) || typeof a !== 'object' || typeof b !== 'object' || a === null || b === null)
    return false;
  if (isList(a) && isList(b)) return a.length === b.length && a.every((item, index) => equal(item, b[index], budget));
  [a, b].forEach(assertKeysNotMasked);
  // Maps, bytes, timestamps, durations and optionals are all compared by their own keys.
  return (
    keysOf(a, budget).length === keysOf(b, budget).length &&
    Object.entries(a).every(
      ([key, item]) => Object.hasOwn(b, key) && equal(item, (b as Record<string, unknown>)[key], budget),
    )
  );
}

/** The JSON form of a result. A part that it holds many times, as `[x, x]` does, is charged each time. */
export function toJson(value: unknown, budget: Budget, depth = 0): Result {
  budget.spend(0.25);
  if (depth > LIMITS.valueLevels)
    throw new ExpressionError(`the value nests deeper than the limit of ${LIMITS.valueLevels} levels`);
  if (typeof value === 'string') budget.spendText(value.length);
  if (typeof value !== 'object' || value === null) return (value ?? null) as Result;
  if (isList(value)) return value.map((item) => toJson(item, budget, depth + 1));
  if (value instanceof Timestamp) return new Date(value.ms).toISOString().replace('.000Z', 'Z');
  if (value instanceof Duration) return `${value.ms / 1000}s`;
  if (value instanceof Optional) return toJson(value.value, budget, depth);
  if (value instanceof Uint8Array)
    throw new ExpressionError('bytes have no JSON form: call .base64() or string() on them');
  return mapValues(value as Record<string, unknown>, (item) => toJson(item, budget, depth + 1));
}

/** A value as it reads inside a string. */
export function toText(value: Result): string {
  if (value === null) return '';
  return typeof value === 'string' ? value : stringifyJson(value);
}
