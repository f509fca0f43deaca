import { Environment, type ASTNode } from '@marcbachmann/cel-js';
import { isRecord, messageOf } from '../../../core/json.js';
import { ExpressionError } from './errors.js';

export type Ast = ASTNode;

// Only the parser is used. The library's evaluator divides whole numbers as integers, has no budget,
// reads the host's time zone and matches with a backtracking RegExp.
const parser = new Environment({
  enableOptionalTypes: true,
  unlistedVariablesAreDyn: true,
  limits: { maxDepth: 100, maxAstNodes: 2000 },
});

const MAX_CACHED = 5000;
const cache = new Map<string, Ast>();

export function parseExpression(source: string): Ast {
  let ast = cache.get(source);
  if (ast) return ast;
  try {
    ast = parser.parse(source).ast;
  } catch (error) {
    throw new ExpressionError(isRecord(error) && typeof error.summary === 'string' ? error.summary : messageOf(error));
  }
  if (cache.size >= MAX_CACHED) cache.clear();
  cache.set(source, ast);
  return ast;
}

export type Piece = { readonly text: string } | { readonly expression: string };

/** Where the expression that begins at `from` ends: at the first `}}` outside its strings and maps. */
function closingBraces(text: string, from: number): number {
  let depth = 0;
  let quote = '';
  for (let at = from; at < text.length; at++) {
    const character = text.charAt(at);
    if (quote !== '') {
      if (character === '\\') at++;
      else if (text.startsWith(quote, at)) {
        at += quote.length - 1;
        quote = '';
      }
    } else if (character === '"' || character === "'") {
      quote = text.startsWith(character.repeat(3), at) ? character.repeat(3) : character;
      at += quote.length - 1;
    } else if (character === '{') depth++;
    else if (character === '}' && depth > 0) depth--;
    else if (text.startsWith('}}', at)) return at;
  }
  throw new ExpressionError(
    quote === '' ? 'a ${{ is never closed with }}' : `a ${quote} inside \${{ }} is never closed`,
  );
}

/** Splits a string into its text and its `${{ }}` expressions. */
export function splitTemplate(text: string): Piece[] {
  const pieces: Piece[] = [];
  let at = 0;
  for (let open = text.indexOf('${{'); open !== -1; open = text.indexOf('${{', at)) {
    if (open > at) pieces.push({ text: text.slice(at, open) });
    const close = closingBraces(text, open + 3);
    pieces.push({ expression: text.slice(open + 3, close).trim() });
    at = close + 2;
  }
  if (at < text.length) pieces.push({ text: text.slice(at) });
  return pieces;
}

/** The expression of a string that holds nothing else. A block scalar's final newline does not count. */
export function soleExpression(pieces: readonly Piece[]): string | undefined {
  const [first, ...rest] = pieces;
  const isAlone = rest.every((piece) => 'text' in piece && piece.text === '\n');
  return isAlone && first && 'expression' in first ? first.expression : undefined;
}

/** The expression of an `if`, `that` or `until`, whose braces are optional. */
export function conditionSource(text: string): string {
  const trimmed = text.trim();
  if (!trimmed.startsWith('${{')) return trimmed;
  const source = soleExpression(splitTemplate(trimmed));
  if (source === undefined)
    throw new ExpressionError(
      'a condition is one expression: put all of it inside one ${{ }}, or leave the braces out',
    );
  return source;
}

/** NAME, when an expression is exactly `secrets.NAME`. */
export function secretName(ast: Ast): string | undefined {
  return ast.op === '.' && ast.args[0].op === 'id' && ast.args[0].args === 'secrets' ? ast.args[1] : undefined;
}
