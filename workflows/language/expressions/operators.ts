import type { BinaryOperator } from '@marcbachmann/cel-js';
import { truncate, isList } from '../../../core/json.js';
import { suggest } from '../../../core/suggest.js';
import type { Budget } from './budget.js';
import { recordCorrection } from './corrections.js';
import { ExpressionError } from './errors.js';
import { assertKeysNotMasked, assertNotMasked } from './masked.js';
import { compareText } from './text.js';
import { asInt, Duration, equal, finite, isMap, mistyped, Optional, Timestamp, typeOf } from './values.js';

function unsupported(operator: string, a: unknown, b: unknown): ExpressionError {
  [a, b].forEach(assertNotMasked);
  const hint = operator === '+' && [a, b].some((value) => typeof value === 'string') ? '. Convert with string()' : '';
  return new ExpressionError(`${operator} does not apply to ${typeOf(a)} and ${typeOf(b)}${hint}`);
}

function add(a: unknown, b: unknown, budget: Budget): unknown {
  if (typeof a === 'string' && typeof b === 'string') {
    budget.spendText(a.length + b.length);
    return a + b;
  }
  if (isList(a) && isList(b)) {
    budget.spend((a.length + b.length) / 4);
    return a.concat(b);
  }
  if (a instanceof Uint8Array && b instanceof Uint8Array) {
    budget.spend(a.length + b.length);
    return Uint8Array.from([...a, ...b]);
  }
  if (isMap(a) && isMap(b) && recordCorrection('mapMerge')) {
    budget.spend(Object.keys(a).length + Object.keys(b).length);
    return { ...a, ...b };
  }
  if (a instanceof Duration && b instanceof Duration) return new Duration(a.ms + b.ms);
  if (a instanceof Timestamp && b instanceof Duration) return new Timestamp(a.ms + b.ms);
  if (a instanceof Duration && b instanceof Timestamp) return new Timestamp(a.ms + b.ms);
  return arithmetic('+', a, b, (x, y) => x + y);
}

function subtract(a: unknown, b: unknown): unknown {
  if (a instanceof Timestamp && b instanceof Timestamp) return new Duration(a.ms - b.ms);
  if (a instanceof Timestamp && b instanceof Duration) return new Timestamp(a.ms - b.ms);
  if (a instanceof Duration && b instanceof Duration) return new Duration(a.ms - b.ms);
  return arithmetic('-', a, b, (x, y) => x - y);
}

const EXACT: Readonly<Record<string, (a: bigint, b: bigint) => bigint>> = {
  '+': (a, b) => a + b,
  '-': (a, b) => a - b,
  '*': (a, b) => a * b,
};

/** From this size on a number is written with an exponent, and so is not mistaken for exact. */
const MIN_WITH_EXPONENT = 1e21;

/** Whether whole numbers gave a result that would be written out in full, with wrong digits at its end. */
function hasLostDigits(operator: string, a: number, b: number, result: number): boolean {
  if (Number.isSafeInteger(result) || Math.abs(result) >= MIN_WITH_EXPONENT) return false;
  const exact = EXACT[operator];
  if (!exact || !Number.isSafeInteger(a) || !Number.isSafeInteger(b)) return false;
  return String(exact(BigInt(a), BigInt(b))) !== String(result);
}

function arithmetic(operator: string, a: unknown, b: unknown, compute: (a: number, b: number) => number): number {
  if (typeof a !== 'number' || typeof b !== 'number') throw unsupported(operator, a, b);
  if (b === 0 && (operator === '/' || operator === '%')) throw new ExpressionError('division by zero');
  const result = finite(compute(a, b));
  if (hasLostDigits(operator, a, b, result) && recordCorrection('exactIntegers'))
    throw new ExpressionError('the result has more digits than a number can hold exactly');
  return result;
}

export function compareBytes(a: Uint8Array, b: Uint8Array): number {
  let at = 0;
  while (at < a.length && a[at] === b[at]) at++;
  return (a[at] ?? -1) - (b[at] ?? -1);
}

function compare(operator: string, a: unknown, b: unknown, budget: Budget): number {
  if (typeof a === 'string' && typeof b === 'string') {
    [a, b].forEach(assertNotMasked);
    budget.spendText(a.length);
    budget.spendMaskSearch(b);
    return compareText(a, b);
  }
  if (a instanceof Uint8Array && b instanceof Uint8Array && recordCorrection('bytesOrder')) {
    budget.spendText(a.length);
    return compareBytes(a, b);
  }
  if (typeof a === typeof b && (typeof a === 'number' || typeof a === 'boolean')) return Number(a) - Number(b);
  if ((a instanceof Timestamp && b instanceof Timestamp) || (a instanceof Duration && b instanceof Duration))
    return a.ms - b.ms;
  throw unsupported(operator, a, b);
}

export function mapKey(key: unknown): string {
  if (typeof key !== 'string' && typeof key !== 'number' && typeof key !== 'boolean')
    throw mistyped('a string as the key', key);
  assertNotMasked(key);
  return String(key);
}

function contains(item: unknown, collection: unknown, budget: Budget): boolean {
  if (isList(collection)) return collection.some((other) => equal(item, other, budget));
  budget.spendMaskSearch(item);
  if (isMap(collection)) return lookUp(collection, mapKey(item)) !== undefined;
  throw unsupported('in', item, collection);
}

export const BINARY: Readonly<Record<BinaryOperator, (a: unknown, b: unknown, budget: Budget) => unknown>> = {
  '+': add,
  '-': subtract,
  '*': (a, b) => arithmetic('*', a, b, (x, y) => x * y),
  '/': (a, b) => arithmetic('/', a, b, (x, y) => x / y),
  '%': (a, b) => arithmetic('%', a, b, (x, y) => x % y),
  '==': equal,
  '!=': (a, b, budget) => !equal(a, b, budget),
  '<': (a, b, budget) => compare('<', a, b, budget) < 0,
  '<=': (a, b, budget) => compare('<=', a, b, budget) <= 0,
  '>': (a, b, budget) => compare('>', a, b, budget) > 0,
  '>=': (a, b, budget) => compare('>=', a, b, budget) >= 0,
  in: contains,
};

/** A key's or an index's value, or undefined where there is none. */
export function lookUp(holder: unknown, key: unknown): unknown {
  if (isList(holder) && typeof key === 'number') return holder[asInt(key)];
  if (!isMap(holder)) {
    assertNotMasked(holder);
    return undefined;
  }
  if (Object.hasOwn(holder, mapKey(key))) return holder[mapKey(key)];
  assertKeysNotMasked(holder);
  return undefined;
}

/** Its message takes long to make, and is never read where `||` absorbs the error. */
class MissingKey extends ExpressionError {
  constructor(
    private readonly map: object,
    private readonly key: string,
  ) {
    super();
  }

  override get message(): string {
    const { map, key } = this;
    return `there is no key "${key}". ${suggest(key, Object.keys(map).slice(0, 50))} For a default, write .?${key}.orValue(…)`;
  }
}

/** `a.b` and `a[b]`. Past an optional access, a missing key gives an empty optional. */
export function select(holder: unknown, key: unknown, isOptional: boolean): unknown {
  if (holder instanceof Optional) return new Optional(lookUp(holder.value, key));
  const value = lookUp(holder, key);
  if (isOptional) return new Optional(value);
  if (value !== undefined) return value;
  const name = truncate(mapKey(key), 80);
  if (isList(holder) && typeof key === 'number')
    throw new ExpressionError(`index ${name} is outside a list of ${holder.length}`);
  if (!isMap(holder))
    throw new ExpressionError(`cannot read "${name}" of ${holder === null ? 'null' : `a ${typeOf(holder)}`}`);
  throw new MissingKey(holder, name);
}
