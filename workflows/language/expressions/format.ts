/** `format`: of a text as CEL's string extension defines it, or of a time. */
import { truncate, isList, ownValue } from '../../../core/json.js';
import type { Budget } from './budget.js';
import { ExpressionError } from './errors.js';
import { formatTime } from './format-time.js';
import { assertNotMasked } from './masked.js';
import type { Ast } from './parse.js';
import { compareText } from './text.js';
import { TIME_ZONE_COST, toTimestamp } from './time.js';
import { asString, isMap, keysOf, mistyped, Optional, Timestamp, toJson, toText } from './values.js';

const CLAUSE = /%(?:\.(\d+))?(.?)/gsu;
const DEFAULT_PRECISION = 6;
const MAX_PRECISION = 50;
/** The most that JavaScript prints, and enough to tell a tie from a number that is close to one. */
const ALL_DIGITS = 100;
/** What each kind of work costs, in evaluator operations that take as long. */
const COST = { perClause: 4, perRounding: 20 };

const LIST_ADVICE = "a text's format() takes one list of values, as in '%s has %d'.format([name, count]).";

function decoded(bytes: Uint8Array): string {
  try {
    return new TextDecoder('utf-8', { fatal: true }).decode(bytes);
  } catch {
    throw new ExpressionError('the bytes are not valid UTF-8. Format them with %x');
  }
}

function shown(value: unknown, budget: Budget): string {
  budget.spend(1);
  if (value === null || value === undefined) return 'null';
  if (value instanceof Optional) return shown(value.value, budget);
  if (isList(value)) return `[${value.map((item) => shown(item, budget)).join(', ')}]`;
  if (!isMap(value)) return toText(toJson(value instanceof Uint8Array ? decoded(value) : value, budget));
  const keys = keysOf(value, budget).sort(compareText);
  return `{${keys.map((key) => `${shown(key, budget)}: ${shown(value[key], budget)}`).join(', ')}}`;
}

function asNumber(value: unknown, clause: string): number {
  if (typeof value !== 'number') throw mistyped(`a number for %${clause}`, value);
  if (clause !== 'e' && Math.abs(value) > Number.MAX_SAFE_INTEGER)
    throw new ExpressionError(`${value} is too large for %${clause} to give its exact digits. Use %s or %e`);
  return value;
}

function inBase(value: unknown, base: number, clause: string): string {
  if (typeof value === 'bigint') return value.toString(base);
  if (!Number.isInteger(value)) throw mistyped(`a whole number for %${clause}`, value);
  return asNumber(value, clause).toString(base);
}

function hex(value: unknown, budget: Budget): string {
  // In hex, a mask would no longer be recognized.
  assertNotMasked(value);
  if (typeof value !== 'string' && !(value instanceof Uint8Array)) return inBase(value, 16, 'x');
  budget.spend(value.length);
  const bytes = typeof value === 'string' ? new TextEncoder().encode(value) : value;
  return Array.from(bytes, (byte) => byte.toString(16).padStart(2, '0')).join('');
}

/** CEL rounds a tie to the even digit, and JavaScript rounds it away from zero. */
function rounded(print: (digits: number) => string, precision: number, budget: Budget): string {
  budget.spend(COST.perRounding);
  const [exact = '', exponent] = print(ALL_DIGITS).split('e');
  const cut = exact.length - ALL_DIGITS + precision;
  const kept = exact.slice(0, cut).replace(/\.$/, '');
  const isTieAfterEven = /^50*$/.test(exact.slice(cut)) && /[02468]$/.test(kept);
  if (!isTieAfterEven) return print(precision);
  return exponent === undefined ? kept : `${kept}e${exponent}`;
}

type Clause = (value: unknown, budget: Budget, precision: number) => string;

const CLAUSES: Readonly<Record<string, Clause>> = {
  s: (value, budget) => shown(value, budget),
  d: (value) => String(typeof value === 'bigint' ? value : asNumber(value, 'd')),
  f: (value, budget, precision) => rounded((digits) => asNumber(value, 'f').toFixed(digits), precision, budget),
  e: (value, budget, precision) =>
    rounded((digits) => asNumber(value, 'e').toExponential(digits), precision, budget).replace(/(?<=e[+-])\d$/, '0$&'),
  b: (value) => inBase(typeof value === 'boolean' ? Number(value) : value, 2, 'b'),
  o: (value) => inBase(value, 8, 'o'),
  x: hex,
  X: (value, budget) => hex(value, budget).toUpperCase(),
};

/** Checks a pattern's clauses, and that there is one for each value. */
function checkPattern(pattern: string, values: number | undefined): void {
  const clauses = [...pattern.matchAll(CLAUSE)].filter(([written]) => written !== '%%');
  for (const [written, precision, letter = ''] of clauses) {
    if (!ownValue(CLAUSES, letter))
      throw new ExpressionError(
        `format() has no clause "${truncate(written, 20)}". There are %s, %d, %f, %.2f, %e, %x, %X, %o and %b, and %% for a percent sign.`,
      );
    if (precision !== undefined && (!'fe'.includes(letter) || Number(precision) > MAX_PRECISION))
      throw new ExpressionError(`only %f and %e take a precision, of up to ${MAX_PRECISION} digits.`);
  }
  if (values !== undefined && values !== clauses.length)
    throw new ExpressionError(
      `format() needs one value for each clause such as %s. The text has ${clauses.length}, and the list has ${values}.`,
    );
}

function formatText(pattern: string, values: readonly unknown[], budget: Budget): string {
  budget.spend(COST.perClause * pattern.split('%').length);
  checkPattern(pattern, values.length);
  let next = 0;
  return pattern.replace(CLAUSE, (_written, precision: string | undefined, letter: string) => {
    return ownValue(CLAUSES, letter)?.(values[next++], budget, Number(precision ?? DEFAULT_PRECISION)) ?? '%';
  });
}

export function format([receiver, argument, zone]: readonly unknown[], budget: Budget): string {
  if (typeof receiver === 'string' && isList(argument) && zone === undefined)
    return formatText(receiver, argument, budget);
  // Inputs and `execution.startedAt` hold their times as text.
  const isTime = receiver instanceof Timestamp || /^\d{4}-\d\d-\d\d/.test(typeof receiver === 'string' ? receiver : '');
  if (!isTime)
    throw typeof receiver === 'string'
      ? new ExpressionError(LIST_ADVICE)
      : mistyped("a timestamp, or a text as in '%.2f'.format([price]),", receiver);
  const pattern = asString(argument);
  budget.spend(COST.perClause * pattern.length + (zone === undefined ? 0 : TIME_ZONE_COST));
  return formatTime(toTimestamp(receiver), pattern, zone === undefined ? undefined : asString(zone));
}

const writtenText = (ast: Ast | undefined): string | undefined =>
  ast?.op === 'value' && typeof ast.args === 'string' ? ast.args : undefined;

/** For validation: refuses a pattern that is written out and could never work. */
export function checkWrittenFormat([receiver, argument, zone]: readonly Ast[]): void {
  const [text, timePattern] = [writtenText(receiver), writtenText(argument)];
  if (text === undefined) {
    if (timePattern !== undefined) formatTime(new Timestamp(0), timePattern, writtenText(zone));
    return;
  }
  // GitHub Actions writes format('{0} has {1}', name, count).
  if (/\{\d\}/.test(text) && !text.includes('%')) throw new ExpressionError(LIST_ADVICE);
  if (timePattern === undefined) checkPattern(text, argument?.op === 'list' ? argument.args.length : undefined);
}
