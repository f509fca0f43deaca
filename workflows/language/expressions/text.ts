/** The functions on text. As in CEL, positions count code points, not UTF-16 units. */
import { RE2JS } from 're2js';
import { messageOf } from '../../../core/json.js';
import type { Budget } from './budget.js';
import { ExpressionError } from './errors.js';
import { asInt, asString } from './values.js';

export function codePoints(text: string): number {
  if (!/[\ud800-\udbff]/.test(text)) return text.length;
  let count = 0;
  for (let at = 0; at < text.length; count++) at += (text.codePointAt(at) ?? 0) > 0xffff ? 2 : 1;
  return count;
}

/** The UTF-16 offset of a position. */
function offsetOf(text: string, position: unknown): number {
  const [wanted, length] = [asInt(position), codePoints(text)];
  if (wanted < 0 || wanted > length) throw new ExpressionError(`position ${wanted} is outside a string of ${length}`);
  if (length === text.length) return wanted;
  let offset = 0;
  for (let passed = 0; passed < wanted; passed++) offset += (text.codePointAt(offset) ?? 0) > 0xffff ? 2 : 1;
  return offset;
}

export function substring([text, start, end]: readonly unknown[]): string {
  const whole = asString(text);
  const [from, to] = [offsetOf(whole, start), end === undefined ? whole.length : offsetOf(whole, end)];
  if (from > to) throw new ExpressionError('substring() ends before it starts');
  return whole.slice(from, to);
}

export function charAt([text, position]: readonly unknown[]): string {
  const [character = ''] = substring([text, position]);
  return character;
}

export function search(direction: 'indexOf' | 'lastIndexOf'): (args: readonly unknown[], budget: Budget) => number {
  return ([text, part, from], budget) => {
    const whole = asString(text);
    // The engine searches backwards by trying the part at each position.
    if (direction === 'lastIndexOf') budget.spendSlowWork((whole.length * asString(part).length) / 256);
    const found = whole[direction](asString(part), from === undefined ? undefined : offsetOf(whole, from));
    return found === -1 ? -1 : codePoints(whole.slice(0, found));
  };
}

function piecesOf(text: string, separator: string, budget: Budget): string[] {
  if (separator === '') budget.spend(text.length);
  const pieces = separator === '' ? Array.from(text) : text.split(separator);
  budget.spend(pieces.length);
  return pieces;
}

/** Joins the last pieces again, so that there are at most `most`. A negative number sets no limit. */
function atMost(pieces: string[], most: number, separator: string): string[] {
  if (most < 0 || pieces.length <= most) return pieces;
  return most === 0 ? [] : [...pieces.slice(0, most - 1), pieces.slice(most - 1).join(separator)];
}

export function split([text, separator, most = -1]: readonly unknown[], budget: Budget): string[] {
  return atMost(piecesOf(asString(text), asString(separator), budget), asInt(most), asString(separator));
}

export function replace([text, old, fresh, most = -1]: readonly unknown[], budget: Budget): string {
  const [from, to, times] = [asString(old), asString(fresh), asInt(most)];
  const pieces = piecesOf(asString(text), from, budget);
  // The empty text is also found before the first character and after the last.
  const kept = atMost(from === '' ? ['', ...pieces, ''] : pieces, times < 0 ? -1 : times + 1, from);
  budget.spendText(kept.length * to.length);
  return kept.join(to);
}

const MAX_CACHED_PATTERNS = 200;
const compiledPatterns = new Map<string, RE2JS>();

function compilePattern(pattern: string): RE2JS {
  let compiled = compiledPatterns.get(pattern);
  if (compiled) return compiled;
  try {
    compiled = RE2JS.compile(pattern);
  } catch (error) {
    throw new ExpressionError(`the pattern is not valid RE2: ${messageOf(error)}`);
  }
  if (compiledPatterns.size >= MAX_CACHED_PATTERNS) compiledPatterns.clear();
  compiledPatterns.set(pattern, compiled);
  return compiled;
}

/** Costs, in evaluator operations that take as long. */
const COST = { compiling: 1000, perPatternCharacter: 100, perInstruction: 50, perStep: 1 / 8 };

export function matches([givenText, givenPattern]: readonly unknown[], budget: Budget): boolean {
  const [text, pattern] = [asString(givenText), asString(givenPattern)];
  // The cost must not depend on the cache, which differs between hosts.
  const isNew = !budget.patterns.has(pattern) || budget.patterns.size > MAX_CACHED_PATTERNS;
  if (isNew) budget.spendSlowWork(COST.compiling + COST.perPatternCharacter * pattern.length);
  const compiled = compilePattern(pattern);
  const instructions = compiled.programSize();
  budget.patterns.add(pattern);
  if (isNew) budget.spendSlowWork(COST.perInstruction * instructions);
  budget.spend(instructions * (1 + text.length / 64));
  budget.spendSlowWork(COST.perStep * instructions * text.length);
  return compiled.test(text);
}

/** Orders by code point. JavaScript's `<` puts U+10000 and above before U+E000. */
export function compareText(a: string, b: string): number {
  let at = 0;
  while (at < a.length && a.charCodeAt(at) === b.charCodeAt(at)) at++;
  return (a.codePointAt(at) ?? -1) - (b.codePointAt(at) ?? -1);
}
