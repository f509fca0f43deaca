/** The functions that total, order and cut lists, as CEL's list extensions define them. */
import { truncate, isList } from '../../../core/json.js';
import type { Budget } from './budget.js';
import { ExpressionError } from './errors.js';
import { assertKeysNotMasked, assertNotMasked } from './masked.js';
import { BINARY, compareBytes } from './operators.js';
import { compareText } from './text.js';
import { asInt, asList, Duration, finite, keysOf, mistyped, Timestamp, typeOf } from './values.js';

/** The cost in evaluator operations that take as long. */
const COST_OF_DECIMAL = 16;

/** The number as it is printed: `units` times ten to the power of `exponent`. */
function toDecimal(value: number): { readonly units: bigint; readonly exponent: number } {
  const [digits = '', exponent] = value.toExponential().split('e');
  const [whole = '', fraction = ''] = digits.split('.');
  return { units: BigInt(whole + fraction), exponent: Number(exponent) - fraction.length };
}

/** Rounds once, at the end. With `+`, 100,000 prices of 19.99 come to 1998999.9999991448. */
function sumAsDecimals(numbers: readonly number[], budget: Budget): number {
  budget.spend(COST_OF_DECIMAL * numbers.length);
  const decimals = numbers.map(toDecimal);
  const least = decimals.reduce((lowest, { exponent }) => Math.min(lowest, exponent), 0);
  let total = 0n;
  for (const { units, exponent } of decimals) {
    budget.spend((exponent - least) / 8);
    total += units * 10n ** BigInt(exponent - least);
  }
  return finite(Number(`${total}e${least}`));
}

export function sum(given: unknown, budget: Budget): unknown {
  const items = asList(given);
  budget.spend(items.length);
  for (const [index, item] of items.entries())
    if (typeof item !== 'number' && !(item instanceof Duration))
      throw mistyped(`a number or a duration at index ${index} of sum()`, item);
  if (items.every((item) => typeof item === 'number') && !items.every(Number.isInteger))
    return sumAsDecimals(items, budget);
  const zero = items[0] instanceof Duration ? new Duration(0) : 0;
  return items.reduce((total, item) => BINARY['+'](total, item, budget), zero);
}

const ORDERED_TYPES = ['number', 'string', 'bool', 'bytes', 'timestamp', 'duration'];
const kindOf = (value: unknown): string => (typeof value === 'number' ? 'number' : typeOf(value));

/**
 * Checks that values can be compared, and charges the budget for comparing each `times` times. Both come before any
 * sorting, since the pairs that the engine compares may differ between versions of Node.
 */
function prepareToCompare(name: string, values: readonly unknown[], times: number, budget: Budget): void {
  const kind = kindOf(values[0]);
  for (const [index, value] of values.entries()) {
    const length = typeof value === 'string' || value instanceof Uint8Array ? value.length : 0;
    budget.spend(times * (1 + length / 32));
    assertNotMasked(value);
    if (!ORDERED_TYPES.includes(kindOf(value)))
      throw mistyped(`a number, a string, a bool or a time at index ${index} of ${name}()`, value);
    if (kindOf(value) !== kind) throw mistyped(`a ${kind} at index ${index} of ${name}(), as at index 0,`, value);
  }
}

const magnitude = (value: unknown): number =>
  value instanceof Timestamp || value instanceof Duration ? value.ms : Number(value);

function compare(a: unknown, b: unknown): number {
  if (typeof a === 'string' && typeof b === 'string') return compareText(a, b);
  if (a instanceof Uint8Array && b instanceof Uint8Array) return compareBytes(a, b);
  return magnitude(a) - magnitude(b);
}

const isNumberAsText = (value: unknown): value is string => typeof value === 'string' && /^-?\d+(\.\d+)?$/.test(value);

/** `min` and `max` take one list, or the values themselves. */
export function extreme(name: 'min' | 'max'): (args: readonly unknown[], budget: Budget) => unknown {
  const sign = name === 'min' ? -1 : 1;
  return (args, budget) => {
    const values = args.length === 1 ? asList(args[0]) : args;
    if (values.length === 0) throw new ExpressionError(`${name}() was given an empty list`);
    prepareToCompare(name, values, 1, budget);
    const found = values.reduce((best, value) => (sign * compare(value, best) > 0 ? value : best));
    // A CSV's numbers are text, and as text '9' is greater than '10'.
    const passedOver = values.every(isNumberAsText) && values.find((text) => sign * (Number(text) - Number(found)) > 0);
    if (!passedOver) return found;
    throw new ExpressionError(
      `${name}() was given numbers as text, and would choose "${truncate(String(found), 40)}" over "${truncate(passedOver, 40)}". Convert them with double()`,
    );
  };
}

/** Items with equal keys keep their order. */
export function sortByKeys(
  name: 'sort' | 'sortBy',
  items: readonly unknown[],
  keys: readonly unknown[],
  budget: Budget,
): unknown[] {
  const binaryDigits = 32 - Math.clz32(keys.length);
  prepareToCompare(name, keys, binaryDigits, budget);
  return [...keys.keys()].sort((a, b) => compare(keys[a], keys[b])).map((index) => items[index]);
}

/** A text that two values share only if `==` holds for them. */
function fingerprint(value: unknown, budget: Budget): string {
  budget.spend(2);
  if (typeof value === 'string') {
    budget.spend(value.length / 16);
    assertNotMasked(value);
    return JSON.stringify(value);
  }
  if (typeof value !== 'object' || value === null) return `${typeOf(value)} ${String(value)}`;
  if (isList(value)) return `[${value.map((item) => fingerprint(item, budget)).join()}]`;
  assertKeysNotMasked(value);
  // As with `==`, bytes, times and optionals are compared by their own keys, like maps.
  const members = keysOf(value, budget)
    .sort()
    .map((key) => `${fingerprint(key, budget)}:${fingerprint((value as Record<string, unknown>)[key], budget)}`);
  return `${typeOf(value)} {${members.join()}}`;
}

/** Keeps the first of equal items. */
export function distinct(given: unknown, budget: Budget): unknown[] {
  const seen = new Set<string>();
  return asList(given).filter((item) => {
    const known = seen.size;
    return seen.add(fingerprint(item, budget)).size > known;
  });
}

export function slice([given, start, end]: readonly unknown[], budget: Budget): unknown[] {
  const [list, from, to] = [asList(given), asInt(start), asInt(end)];
  if (from < 0 || to < 0) throw new ExpressionError(`slice(${from}, ${to}) has a negative index`);
  if (from > to) throw new ExpressionError(`slice(${from}, ${to}) ends before it starts`);
  if (to > list.length)
    throw new ExpressionError(
      `slice(${from}, ${to}) reaches outside a list of ${list.length}. To stop at its end, write min(${to}, size(list))`,
    );
  budget.spend((to - from) / 4);
  return list.slice(from, to);
}

export function reverse(value: unknown, budget: Budget): unknown {
  if (typeof value !== 'string' && !isList(value)) throw mistyped('a list or a string', value);
  budget.spend(value.length / 2);
  return isList(value) ? value.toReversed() : Array.from(value).reverse().join('');
}
