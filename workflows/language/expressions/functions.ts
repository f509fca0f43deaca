/** The functions of an expression. `a.f(b)` and `f(a, b)` are the same call. */
import { truncate, isList, mapValues, parseJson, stringifyJson } from '../../../core/json.js';
import { quoteLongNumbers, quotePlainLongNumbers } from '../../../core/long-numbers.js';
import type { Budget } from './budget.js';
import { recordCorrection } from './corrections.js';
import { checkWrittenOptions } from './csv-options.js';
import { ExpressionError } from './errors.js';
import { checkWrittenFormat, format } from './format.js';
import { fromCsv } from './from-csv.js';
import { distinct, extreme, reverse, slice, sortByKeys, sum } from './lists.js';
import { assertNotMasked } from './masked.js';
import type { Ast } from './parse.js';
import { charAt, codePoints, matches, replace, search, split, substring } from './text.js';
import { TIME_ACCESSORS, TIME_ZONE_COST, toDuration, toTimestamp } from './time.js';
import { toCsv } from './to-csv.js';
import {
  asInt,
  asList,
  asString,
  finite,
  isMap,
  keysOf,
  mistyped,
  Optional,
  Timestamp,
  toJson,
  toText,
  typeOf,
} from './values.js';

interface Builtin {
  /** The minimum and maximum number of arguments, counting the receiver. */
  readonly arity: readonly [number, number];
  readonly call: (args: readonly unknown[], budget: Budget) => unknown;
  /** For validation. Throws if arguments that are written out could never work. */
  readonly checkWritten?: (args: readonly Ast[]) => void;
}

const withArity = (least: number, most: number, call: Builtin['call']): Builtin => ({ arity: [least, most], call });
const unary = (call: (value: unknown, budget: Budget) => unknown): Builtin =>
  withArity(1, 1, ([value], budget) => call(value, budget));
const ofCsv = (name: 'toCSV' | 'fromCSV', call: Builtin['call']): Builtin => ({
  ...withArity(1, 2, call),
  checkWritten: (args) => {
    checkWrittenOptions(name, args);
  },
});
const ofTwoTexts = (call: (a: string, b: string) => unknown): Builtin =>
  withArity(2, 2, ([a, b]) => call(asString(a), asString(b)));

function size(value: unknown, budget: Budget): number {
  if (typeof value === 'string') return codePoints(value);
  if (isList(value) || value instanceof Uint8Array) return value.length;
  if (isMap(value)) return keysOf(value, budget).length;
  throw mistyped('a string, a list or a map', value);
}

function toNumber(value: unknown): number {
  if (typeof value === 'number') return value;
  if (value instanceof Timestamp) return Math.floor(value.ms / 1000);
  const text = asString(value);
  if (!/^[+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?$/i.test(text))
    throw new ExpressionError(`"${truncate(text, 40)}" is not a number`);
  return finite(Number(text));
}

function toInt(value: unknown): number {
  const whole = finite(Math.trunc(toNumber(value)));
  if (!Number.isSafeInteger(whole)) throw new ExpressionError('the number is too large to be held exactly');
  return whole;
}

function toUint(value: unknown): number {
  if (toNumber(value) < 0) throw new ExpressionError('uint() needs a number that is not negative');
  return toInt(value);
}

function toBool(value: unknown): boolean {
  if (typeof value === 'boolean') return value;
  if (/^(true|t|1)$/i.test(asString(value))) return true;
  if (/^(false|f|0)$/i.test(asString(value))) return false;
  throw new ExpressionError('bool() needs "true" or "false"');
}

function range([first, second]: readonly unknown[], budget: Budget): number[] {
  const [from, to] = second === undefined ? [0, asInt(first)] : [asInt(first), asInt(second)];
  const length = Math.max(0, to - from);
  budget.spend(length);
  return Array.from({ length }, (_, index) => from + index);
}

function chunk([items, each]: readonly unknown[], budget: Budget): unknown[] {
  const [list, length] = [asList(items), asInt(each)];
  if (length < 1) throw new ExpressionError('chunk() needs a size of 1 or more');
  budget.spend(list.length);
  return Array.from({ length: Math.ceil(list.length / length) }, (_, index) =>
    list.slice(index * length, (index + 1) * length),
  );
}

function flatten(items: unknown, budget: Budget): unknown[] {
  for (const item of asList(items)) budget.spend(isList(item) ? item.length + 1 : 1);
  return asList(items).flat();
}

function join([items, separator = '']: readonly unknown[], budget: Budget): string {
  budget.spendText(asList(items).length * asString(separator).length);
  return asList(items)
    .map((item) => toText(toJson(item, budget)))
    .join(asString(separator));
}

function exactJson(text: string): unknown {
  const value = parseJson(text);
  const asFirstRead = quotePlainLongNumbers(text);
  return asFirstRead === quoteLongNumbers(text) || recordCorrection('exactFromJson') ? value : JSON.parse(asFirstRead);
}

function fromJson(text: unknown, budget: Budget): unknown {
  budget.spend(asString(text).length / 16);
  try {
    return exactJson(asString(text));
  } catch {
    assertNotMasked(text);
    // The engine's own message differs between Node versions.
    throw new ExpressionError(`fromJSON() was given text that is not JSON: ${truncate(asString(text), 60)}`);
  }
}

/** Turns a long id, which `parseJson` made text, back into a number. */
function jsonNumber(value: unknown): number | bigint {
  if (typeof value === 'number' || typeof value === 'bigint') return value;
  const text = asString(value);
  if (!/^-?(0|[1-9]\d{0,99})$/.test(text))
    throw new ExpressionError(`jsonNumber() needs a whole number of up to 100 digits, not "${truncate(text, 40)}"`);
  return Number.isSafeInteger(Number(text)) ? finite(Number(text)) : BigInt(text);
}

function bytesToText(bytes: Uint8Array): string {
  try {
    return new TextDecoder('utf-8', { fatal: true }).decode(bytes);
  } catch {
    if (recordCorrection('bytesToText'))
      throw new ExpressionError('the bytes are not valid UTF-8. Call base64() on them');
    return new TextDecoder().decode(bytes);
  }
}

function asBytes(value: unknown): Uint8Array {
  return value instanceof Uint8Array ? value : new Uint8Array(new TextEncoder().encode(asString(value)));
}

const BASE64 = 'ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/';

/** Workflow code has neither `Buffer` nor `btoa`. */
function base64(value: unknown, budget: Budget): string {
  const bytes = asBytes(value);
  budget.spend(bytes.length / 3);
  let text = '';
  for (let at = 0; at < bytes.length; at += 3) {
    const bits = ((bytes[at] ?? 0) << 16) | ((bytes[at + 1] ?? 0) << 8) | (bytes[at + 2] ?? 0);
    for (let digit = 0; digit < 4; digit++)
      text += digit > bytes.length - at ? '=' : BASE64.charAt((bits >> (18 - 6 * digit)) & 63);
  }
  return text;
}

function asOptional(value: unknown): Optional {
  if (!(value instanceof Optional)) throw mistyped('an optional, as made by a.?b', value);
  return value;
}

function presentValue(optional: unknown): unknown {
  const { value } = asOptional(optional);
  if (value === undefined) throw new ExpressionError('the optional has no value');
  return value;
}

export const FUNCTIONS: Readonly<Record<string, Builtin>> = {
  size: unary(size),
  type: unary(typeOf),
  dyn: unary((value) => value),
  int: unary(toInt),
  uint: unary(toUint),
  double: unary(toNumber),
  bool: unary(toBool),
  string: unary((value, budget) => (value instanceof Uint8Array ? bytesToText(value) : toText(toJson(value, budget)))),
  bytes: unary(asBytes),
  base64: unary(base64),
  timestamp: unary(toTimestamp),
  duration: unary(toDuration),
  ...mapValues(TIME_ACCESSORS, (read) =>
    withArity(1, 2, ([value, zone], budget) => {
      if (zone !== undefined) budget.spendSlowWork(TIME_ZONE_COST);
      return read(value, zone);
    }),
  ),

  contains: ofTwoTexts((text, part) => text.includes(part)),
  startsWith: ofTwoTexts((text, part) => text.startsWith(part)),
  endsWith: ofTwoTexts((text, part) => text.endsWith(part)),
  indexOf: withArity(2, 3, search('indexOf')),
  lastIndexOf: withArity(2, 3, search('lastIndexOf')),
  charAt: withArity(2, 2, charAt),
  lowerAscii: unary((text) => asString(text).replace(/[A-Z]+/g, (letters) => letters.toLowerCase())),
  upperAscii: unary((text) => asString(text).replace(/[a-z]+/g, (letters) => letters.toUpperCase())),
  trim: unary((text) => asString(text).trim()),
  matches: withArity(2, 2, matches),
  substring: withArity(2, 3, substring),
  split: withArity(2, 3, split),
  replace: withArity(3, 4, replace),
  format: { ...withArity(2, 3, format), checkWritten: checkWrittenFormat },

  chunk: withArity(2, 2, chunk),
  flatten: unary(flatten),
  range: withArity(1, 2, range),
  join: withArity(1, 2, join),
  sum: unary(sum),
  min: withArity(1, 100, extreme('min')),
  max: withArity(1, 100, extreme('max')),
  sort: unary((list, budget) => sortByKeys('sort', asList(list), asList(list), budget)),
  distinct: unary(distinct),
  slice: withArity(3, 3, slice),
  reverse: unary(reverse),

  toCSV: ofCsv('toCSV', toCsv),
  fromCSV: ofCsv('fromCSV', fromCsv),
  toJSON: unary((value, budget) => stringifyJson(toJson(value, budget))),
  fromJSON: unary(fromJson),
  jsonNumber: unary(jsonNumber),

  hasValue: unary((optional) => asOptional(optional).value !== undefined),
  value: unary(presentValue),
  orValue: withArity(2, 2, ([optional, fallback]) =>
    asOptional(optional).value === undefined ? fallback : presentValue(optional),
  ),
  or: withArity(2, 2, ([optional, other]) => (asOptional(optional).value === undefined ? asOptional(other) : optional)),
};

/** Functions whose result holds any mask that their text does. */
export const COPYING: readonly string[] = ['dyn', 'string', 'toJSON', 'fromJSON', 'fromCSV', 'trim', 'orValue'];

/** Methods whose first argument names a variable for the others. */
export const COMPREHENSIONS: readonly string[] = ['all', 'exists', 'exists_one', 'map', 'filter', 'sortBy'];

/** Calls that the evaluator makes itself, because they do not take their arguments as values. */
export const MACROS: Readonly<Record<string, { readonly counts: readonly number[]; readonly usage: string }>> = {
  ...Object.fromEntries(COMPREHENSIONS.map((name) => [name, { counts: [2], usage: `list.${name}(x, x > 0)` }])),
  map: { counts: [2, 3], usage: 'list.map(x, x * 2) or list.map(x, x > 0, x * 2)' },
  sortBy: { counts: [2], usage: 'list.sortBy(x, x.name)' },
  has: { counts: [1], usage: "has(a.b), or 'b' in a" },
  'cel.bind': { counts: [3], usage: 'cel.bind(name, value, expression)' },
  'optional.of': { counts: [1], usage: 'optional.of(value)' },
  'optional.none': { counts: [0], usage: 'optional.none()' },
};

/** Names that stand for themselves, as in `type(x) == string`. */
export const TYPE_NAMES: readonly string[] = ['int', 'double', 'bool', 'string', 'bytes', 'list', 'map', 'null_type'];
