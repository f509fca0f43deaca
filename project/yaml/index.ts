/** Reads YAML or JSON into a value that remembers the position of each of its parts. */
import {
  isMap,
  isNode,
  isScalar,
  isSeq,
  Lexer,
  LineCounter,
  parseDocument,
  Parser,
  visit,
  type Document,
  type Node,
  type Pair,
  type Scalar,
  type YAMLError,
  type YAMLMap,
} from 'yaml';
import { messageOf, textBytes } from '../../core/json.js';
import { LIMITS } from '../../core/limits.js';
import { UNQUOTED_HINT } from '../../workflows/language/definition/hints.js';
import type { Problem } from '../../workflows/language/definition/problems.js';
import { AliasError, inlineAliases, TOO_DEEP, TOO_LARGE } from './aliases.js';

export interface FileProblem {
  readonly line: number;
  readonly column: number;
  readonly message: string;
}

export interface YamlFile {
  readonly value: unknown;
  /** The same, except that a literal which YAML would respell, such as `3.10` or `True`, is the text that was written. */
  readonly asWritten: unknown;
  readonly locate: (problem: Problem) => FileProblem;
  readonly problems?: undefined;
}

export type ParsedYaml = YamlFile | { readonly problems: readonly FileProblem[] };

export function atStart(message: string): FileProblem {
  return { line: 1, column: 1, message };
}

export function formatProblems(file: string, problems: readonly FileProblem[]): string {
  return problems.map(({ line, column, message }) => `${file}:${line}:${column}: ${message}`).join('\n');
}

/** The library's composer recurses, so depth is measured on its parser, which does not. */
function nestsTooDeep(text: string): boolean {
  const parser = new Parser();
  for (const token of new Lexer().lex(text)) {
    Array.from(parser.next(token));
    if (parser.stack.length > LIMITS.valueLevels + 2) return true;
  }
  return false;
}

/** Text copied from a web page has no-break spaces where YAML needs plain ones. */
const PASTED_SPACE = /^(-|[\w.-]+:)?\u00a0/;
const PASTED_SPACE_HINT =
  'This line has a no-break space (U+00A0), which YAML reads as text. Type a plain space in its place.';

function syntaxMessage({ code, message }: YAMLError, line: string): string {
  if (line.startsWith('```')) return 'Remove the Markdown code fence around the text.';
  if (PASTED_SPACE.test(line.trimEnd().replace(/^ *(- )?/, ''))) return PASTED_SPACE_HINT;
  if (code === 'MULTIPLE_DOCS') return 'A file holds one document. Move what follows --- into a file of its own.';
  if (code === 'TAG_RESOLVE_FAILED') return 'YAML reads a leading ! as a tag. Put the value in quotes.';
  if (code === 'TAB_AS_INDENT') return 'YAML is indented with spaces, not tabs.';
  const unquoted = line.slice(0, 500).replace(/(?<=^|[\s[{,])("[^"]*"|'[^']*')(?=\s*([,\]}#]|$))/g, '');
  const hasExpressionInBrackets = /(^|[:-])\s*[[{].*\$\{\{/.test(unquoted);
  if (hasExpressionInBrackets) return UNQUOTED_HINT;
  const hasColonInExpression = /\$\{\{.*: |\? .* : /.test(unquoted);
  if (hasColonInExpression) return 'YAML reads ": " in an expression as its own. Put the whole value in quotes.';
  return `This is not valid YAML: ${message}.`;
}

/** Whether a ` #` falls just before an expression, as in `Order #${{ id }}`, or inside one. */
function isCutByComment(source: string, comment: string): boolean {
  const endsInsideExpression = /\$\{\{(?![^]*\}\})/.test(source);
  return comment.startsWith('${{') || (endsInsideExpression && comment.includes('}}'));
}

function scalarProblem({ value, source = '', type, comment }: Scalar): string | undefined {
  if (type === 'PLAIN' && isCutByComment(source, comment ?? ''))
    return 'YAML reads " #" as the start of a comment, which cuts this value. Put the whole value in quotes.';
  if (type === 'PLAIN' && PASTED_SPACE.test(source)) return PASTED_SPACE_HINT;
  if (typeof value !== 'number') return undefined;
  if (/^[-+]?0\d+$/.test(source))
    return `YAML reads ${source} as the number ${value}. Put it in quotes, or write ${value}.`;
  const isExact = /^[-+]?\d+$/.test(source) ? Number.isSafeInteger(value) : Number.isFinite(value);
  return isExact ? undefined : `The number ${source} cannot be held exactly. Put it in quotes.`;
}

/** A key is always text, so `3.10:` must not become `3.1`. */
function keepKeysAsWritten(document: Document): void {
  visit(document, {
    Pair(_, { key }) {
      if (isScalar(key) && isRespelled(key)) key.value = key.source;
    },
  });
}

/** Whether a number or a boolean, turned into text, would differ from what the file says. */
function isRespelled({ value, source }: Scalar): boolean {
  return (typeof value === 'number' || typeof value === 'boolean') && String(value) !== source;
}

/** Changes the document. Undefined when no literal is respelled. */
function valueAsWritten(document: Document): unknown {
  const respelled: Scalar[] = [];
  visit(document, {
    Scalar(_, scalar) {
      if (isRespelled(scalar)) respelled.push(scalar);
    },
  });
  for (const scalar of respelled) scalar.value = scalar.source;
  return respelled.length > 0 ? document.toJS() : undefined;
}

/** What YAML accepts and JSON would lose. */
function lossyParts(document: Document): { offset: number; message: string }[] {
  const found: { offset: number; message: string }[] = [];
  const report = (node: unknown, message: string): void => {
    found.push({ offset: (isNode(node) ? node.range?.[0] : undefined) ?? 0, message });
  };
  visit(document, {
    Map(_, map) {
      const keys = new Set<string>();
      for (const { key } of map.items) {
        if (!isScalar(key)) report(key, 'A key must be plain text. For an expression, write "${{ … }}" in quotes.');
        else if (keys.has(key.toString())) report(key, `The key "${key.toString()}" appears twice. Remove one.`);
        else if (key.source !== '<<') keys.add(key.toString());
      }
    },
    Scalar(_, scalar) {
      const fault = scalarProblem(scalar);
      if (fault !== undefined) report(scalar, fault);
    },
  });
  return found;
}

const pairsByKey = new WeakMap<YAMLMap, Map<string, Pair>>();

/** Every expression of a file is located, so a large map must not be searched each time. */
function pairOf(map: YAMLMap, key: string): Pair | undefined {
  const pairs =
    pairsByKey.get(map) ?? new Map(map.items.map((pair) => [String(isScalar(pair.key) && pair.key.value), pair]));
  pairsByKey.set(map, pairs);
  return pairs.get(key);
}

/** For a key with no value, the key's position is used. */
function childOf(node: unknown, key: string | number, wantsKey: boolean): unknown {
  if (isSeq(node)) return node.items[Number(key)];
  const pair = isMap(node) ? pairOf(node, String(key)) : undefined;
  return wantsKey ? pair?.key : (pair?.value ?? pair?.key);
}

function offsetOf(document: Document, text: string, { at, isKey, text: wanted }: Problem): number {
  let node: unknown = document.contents;
  let found = node as Node | null;
  for (const [index, key] of at.entries()) {
    node = childOf(node, key, isKey === true && index === at.length - 1);
    if (!isNode(node)) break;
    found = node;
  }
  const [start = 0, end = 0] = found?.range ?? [];
  const inside = wanted === undefined ? -1 : text.slice(start, end).indexOf(wanted.split('\n')[0] ?? '');
  return start + Math.max(0, inside);
}

export function parseYaml(source: string): ParsedYaml {
  if (textBytes(source) > LIMITS.definitionBytes) return { problems: [atStart(`The file is ${TOO_LARGE}.`)] };
  const text = source.replace(/^\ufeff/, '').replace(/\r\n?/g, '\n');
  if (nestsTooDeep(text)) return { problems: [atStart(TOO_DEEP)] };

  const lineCounter = new LineCounter();
  // The library's own test for repeated keys is quadratic.
  const document = parseDocument(text, {
    lineCounter,
    merge: true,
    prettyErrors: false,
    uniqueKeys: false,
    schema: 'core',
  });
  const at = (offset: number, message: string): FileProblem => {
    const { line, col } = lineCounter.linePos(offset);
    return { line, column: col, message };
  };
  // One mistake causes many errors, and only the first is worth reading.
  const [error] = [...document.errors, ...document.warnings];
  if (error) {
    const [offset] = error.pos;
    const line = text.split('\n')[lineCounter.linePos(offset).line - 1] ?? '';
    return { problems: [at(offset, syntaxMessage(error, line))] };
  }
  keepKeysAsWritten(document);
  const lossy = lossyParts(document);
  if (lossy.length > 0) return { problems: lossy.map(({ offset, message }) => at(offset, message)) };

  let value: unknown;
  try {
    inlineAliases(document);
    value = document.toJS();
  } catch (thrown) {
    if (thrown instanceof AliasError) return { problems: [at(thrown.node.range?.[0] ?? 0, thrown.message)] };
    return { problems: [atStart(`This is not valid YAML: ${messageOf(thrown)}.`)] };
  }
  const asWritten = valueAsWritten(document) ?? value;
  return { value, asWritten, locate: (problem) => at(offsetOf(document, text, problem), problem.message) };
}
