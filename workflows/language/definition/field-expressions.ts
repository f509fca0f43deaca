/** The expressions in a node's fields. Apart from fields.ts, so that a diagnosis need not load their functions. */
import { conditionSource, parseExpression, splitTemplate } from '../expressions/parse.js';
import { usesOf } from '../expressions/references.js';
import type { Field } from './fields.js';

export function expressionsOf({ text, isCondition }: Field): string[] {
  return isCondition
    ? [conditionSource(text)]
    : splitTemplate(text).flatMap((piece) => ('expression' in piece ? piece.expression : []));
}

export function referencesOf(fields: readonly Field[]): string[][] {
  return fields.flatMap(expressionsOf).flatMap((source) => usesOf(parseExpression(source)).references);
}
