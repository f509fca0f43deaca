/** Reads YAML or JSON into a value that remembers where each of its parts stands. */
import {
  isAlias,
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
  type YAMLError,
} from 'yaml';
import { UNQUOTED_HINT } from '../workflows/definition/hints.js';
import type { Problem } from '../workflows/definition/problems.js';
import { isDeeperThan, messageOf, textBytes } from '../workflows/json.js';
import { LIMITS } from '../workflows/limits.js';

export interface FileProblem {
  readonly line: number;
  readonly column: number;
  readonly message: string;
}

export type ParsedYaml =
  | { readonly value: unknown; readonly locate: (problem: Problem) => FileProblem; readonly problems?: undefined }
  | { readonly problems: readonly FileProblem[] };

const TOO_DEEP = `The file nests deeper than the limit of ${LIMITS.valueLevels} levels.`;
const TOO_LARGE = `over the limit of ${LIMITS.definitionBytes / 1024} KB`;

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

/** Stops counting once aliases have spent the allowance. */
function allowanceLeft(value: unknown, allowance: number): number {
  if (typeof value !== 'object' || value === null)
    return allowance - (typeof value === 'string' ? value.length : 0) - 1;
  let left = allowance - 1;
  for (const [key, item] of Object.entries(value)) {
    left = allowanceLeft(item, left - (Array.isArray(value) ? 0 : key.length));
    if (left < 0) break;
  }
  return left;
}

function syntaxMessage({ code, message }: YAMLError, line: string): string {
  if (/^[^"']*(?:(?:"[^"]*"|'[^']*')[^"']*)*\$\{\{/.test(line.slice(0, 500))) {
    return /[[{].*\$\{\{/.test(line.slice(0, 500))
      ? UNQUOTED_HINT
      : 'YAML reads ": " and " #" inside ${{ }} as its own. Put the whole value in quotes.';
  }
  if (code === 'MULTIPLE_DOCS') return 'A file holds one document. Move what follows --- into a file of its own.';
  if (code === 'TAG_RESOLVE_FAILED') return 'YAML reads a leading ! as a tag. Put the value in quotes.';
  if (code === 'TAB_AS_INDENT') return 'YAML is indented with spaces, not tabs.';
  return `This is not valid YAML: ${message}.`;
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
      const { value, source = '' } = scalar;
      if (
        typeof value !== 'number' ||
        (Number.isFinite(value) && (!/^[-+]?\d+$/.test(source) || Number.isSafeInteger(value)))
      )
        return;
      report(scalar, `The number ${source} cannot be held exactly. Put it in quotes.`);
    },
  });
  return found;
}

function offsetOf(document: Document, text: string, { at, isKey, text: wanted }: Problem): number {
  let node: unknown = document.contents;
  let found = node as Node | null;
  for (const [index, key] of at.entries()) {
    if (isAlias(node)) node = node.resolve(document);
    const pair = isMap(node)
      ? node.items.find((item) => isScalar(item.key) && String(item.key.value) === String(key))
      : undefined;
    node = isSeq(node)
      ? node.items[Number(key)]
      : isKey && index === at.length - 1
        ? pair?.key
        : (pair?.value ?? pair?.key);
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
  // One slip makes many errors, and only the first is worth reading.
  const [error] = [...document.errors, ...document.warnings];
  if (error)
    return {
      problems: [at(error.pos[0], syntaxMessage(error, text.split('\n')[at(error.pos[0], '').line - 1] ?? ''))],
    };
  const lossy = lossyParts(document);
  if (lossy.length > 0) return { problems: lossy.map(({ offset, message }) => at(offset, message)) };

  let value: unknown;
  try {
    value = document.toJS({ maxAliasCount: 2000 });
  } catch (thrown) {
    const message = messageOf(thrown);
    return {
      problems: [
        atStart(
          message.includes('alias count')
            ? `The file's aliases expand it ${TOO_LARGE}.`
            : `This is not valid YAML: ${message}.`,
        ),
      ],
    };
  }
  if (isDeeperThan(value, LIMITS.valueLevels)) return { problems: [atStart(TOO_DEEP)] };
  if (allowanceLeft(value, LIMITS.definitionBytes) < 0)
    return { problems: [atStart(`The file's aliases expand it ${TOO_LARGE}.`)] };
  return { value, locate: (problem) => at(offsetOf(document, text, problem), problem.message) };
}
