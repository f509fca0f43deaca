/** Says which parts of an expression's text the definition wrote, and which came from data. */
import type { Span } from '../../../core/action-call.js';
import { followsCurrentRules } from '../../current-rules.js';
import type { Budget } from './budget.js';
import { evaluate, type Variables } from './evaluate.js';
import type { Ast } from './parse.js';
import { isWritten } from './references.js';

export function literalSpan(length: number): Span {
  return followsCurrentRules() ? { from: 'definition', length, isLiteral: true } : { from: 'definition', length };
}

/** The expressions whose texts are joined, as the three of `vars.API + '/users/' + id`. */
function operandsOf(ast: Ast, variables: Variables, budget: Budget): Ast[] {
  if (ast.op === '+') return ast.args.flatMap((operand) => operandsOf(operand, variables, budget));
  if (ast.op !== '?:') return [ast];
  const [condition, ifTrue, ifFalse] = ast.args;
  return operandsOf(evaluate(condition, variables, budget) === true ? ifTrue : ifFalse, variables, budget);
}

/**
 * Earlier releases treated everything after the first data as data. The size of spans decides where a workflow task
 * ends.
 */
function coarseSpans(ast: Ast, length: number, variables: Variables, budget: Budget): Span[] {
  let first = ast;
  while (!isWritten(first) && first.op === '+') first = first.args[0];
  const start = first !== ast && isWritten(first) ? evaluate(first, variables, budget) : '';
  const written = typeof start === 'string' ? start.length : 0;
  if (isWritten(ast)) return [{ from: 'definition', length }];
  const data: Span = { from: 'data', length: length - written };
  return written > 0 ? [{ from: 'definition', length: written }, data] : [data];
}

/** The span of an expression that the definition spells out, and that gave null. */
export function writtenNullSpan(ast: Ast, variables: Variables, budget: Budget): Span {
  const isVar = followsCurrentRules() && operandsOf(ast, variables, budget)[0]?.op !== 'value';
  return isVar ? { from: 'definition', length: 0, blank: 'null' } : { from: 'definition', length: 0 };
}

/** @param text What the expression gave, which is a string. */
export function spansOf(ast: Ast, text: string, variables: Variables, budget: Budget): Span[] {
  if (!followsCurrentRules()) return coarseSpans(ast, text.length, variables, budget);
  const operands = operandsOf(ast, variables, budget);
  const parts = operands.length === 1 ? [text] : operands.map((operand) => evaluate(operand, variables, budget));
  // A sum of times is text too, once it is JSON.
  if (!parts.every((part) => typeof part === 'string'))
    return [{ from: isWritten(ast) ? 'definition' : 'data', length: text.length }];
  return operands.map((operand, index) => {
    const length = parts[index]?.length ?? 0;
    if (operand.op === 'value') return literalSpan(length);
    if (!isWritten(operand)) return { from: 'data', length };
    return length === 0 ? { from: 'definition', length, blank: 'empty' } : { from: 'definition', length };
  });
}
