/** Fills the `${{ }}` of a definition's values. An expression's result is never evaluated again. */
import type { CallInput, InputPlace, Span, ValuePath } from '../../../core/action-call.js';
import { isList, isRecord, mapValues, messageOf } from '../../../core/json.js';
import { Budget } from './budget.js';
import { evaluate, type Variables } from './evaluate.js';
import { conditionSource, parseExpression, secretName, soleExpression, splitTemplate, type Ast } from './parse.js';
import { isWritten } from './references.js';
import { literalSpan, spansOf, writtenNullSpan } from './spans.js';
import { asBool, toJson, toText, type Result } from './values.js';

/** The text at this place stands for a number, which a payload could not carry with all its digits. */
export interface NumberPlace extends InputPlace {
  readonly isNumber: true;
}

export class TemplateError extends Error {
  constructor(
    readonly expression: string,
    reason: string,
  ) {
    super(reason);
  }
}

function compute<T>(source: string, work: (ast: Ast, budget: Budget) => T): T {
  try {
    return work(parseExpression(source), new Budget());
  } catch (error) {
    throw new TemplateError(source, messageOf(error));
  }
}

export function evaluateCondition(condition: string | boolean, variables: Variables): boolean {
  if (typeof condition === 'boolean') return condition;
  return compute(conditionSource(condition), (ast, budget) => asBool(evaluate(ast, variables, budget)));
}

interface Filled {
  readonly value: Result;
  readonly spans: readonly Span[];
}

function fill(source: string, variables: Variables): Filled {
  return compute(source, (ast, budget): Filled => {
    const name = secretName(ast);
    if (name !== undefined) {
      const value = `[secret ${name}]`;
      return { value, spans: [{ from: 'secret', name, length: value.length }] };
    }
    const value = toJson(evaluate(ast, variables, budget), budget);
    // The spans are worked out by evaluating its parts again, which must not halve what an expression may do.
    if (typeof value === 'string') return { value, spans: spansOf(ast, value, variables, new Budget()) };
    if (value === null && isWritten(ast)) return { value, spans: [writtenNullSpan(ast, variables, new Budget())] };
    // A list or a map has a length only once it stands in text.
    const length = typeof value === 'object' ? 0 : toText(value).length;
    return { value, spans: [{ from: isWritten(ast) ? 'definition' : 'data', length }] };
  });
}

function fillString(text: string, variables: Variables): Filled {
  const pieces = splitTemplate(text);
  const sole = soleExpression(pieces);
  if (sole !== undefined) return fill(sole, variables);
  const parts = pieces.map((piece): { text: string; spans: readonly Span[] } => {
    if ('text' in piece) return { text: piece.text, spans: [literalSpan(piece.text.length)] };
    const { value, spans } = fill(piece.expression, variables);
    const shown = toText(value);
    return {
      text: shown,
      spans: typeof value === 'object' ? spans.map((span) => ({ ...span, length: shown.length })) : spans,
    };
  });
  return { value: parts.map((part) => part.text).join(''), spans: parts.flatMap((part) => part.spans) };
}

/** Renders an action's `with`, and says which parts of it are data, secrets, blank vars or long numbers. */
export function renderCall(template: unknown, variables: Variables): CallInput {
  const slots: (InputPlace | NumberPlace)[] = [];
  function numbersToText(value: unknown, at: ValuePath): unknown {
    if (isList(value)) return value.map((item, index) => numbersToText(item, [...at, index]));
    if (isRecord(value)) return mapValues(value, (item, key) => numbersToText(item, [...at, key]));
    if (typeof value !== 'bigint') return value;
    slots.push({ at, isNumber: true });
    return String(value);
  }
  function walk(node: unknown, at: ValuePath): unknown {
    if (isList(node)) return node.map((item, index) => walk(item, [...at, index]));
    if (isRecord(node)) return mapValues(node, (item, key) => walk(item, [...at, key]));
    if (typeof node !== 'string' || !node.includes('${{')) return node;
    const { value, spans } = fillString(node, variables);
    const isAllWritten = spans.every(({ from }) => from === 'definition');
    if (typeof value === 'string' && (!isAllWritten || spans.some((span) => 'blank' in span)))
      slots.push({ at, spans });
    else if (!isAllWritten) slots.push({ at });
    return node.includes('jsonNumber') ? numbersToText(value, at) : value;
  }
  return { value: walk(template, []), slots };
}
