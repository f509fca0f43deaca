import { SteptrailError } from '../../core/errors.js';

const NAME = String.raw`(?:export[ \t]+)?([A-Za-z_][\w.-]*)`;
const DOUBLE_QUOTED = String.raw`[ \t]*"((?:[^"\\]|\\[^])*)"`;
const SINGLE_QUOTED = String.raw`[ \t]*'([^']*)'`;
const UNQUOTED = String.raw`((?![ \t]*["']).*?)`;
const VALUE = [DOUBLE_QUOTED, SINGLE_QUOTED, UNQUOTED].join('|');
/** One entry, comment or blank line. As in a shell, a # begins a comment only after a space. */
const ENTRY = new RegExp(String.raw`[ \t]*(?:#.*|${NAME}(?:[ \t]*=(?:${VALUE}))?)?(?:[ \t]+(?:#.*)?)?(?:\n|$)`, 'y');

/**
 * Reads a .env file. Node 20's `parseEnv` silently loses the variable that follows a line of spaces,
 * and cuts a value at its first #.
 */
export function parseDotenv(file: string, source: string): Record<string, string> {
  const text = source.replace(/\r\n?/g, '\n');
  const entries: [string, string][] = [];
  for (let at = 0; at < text.length; at = ENTRY.lastIndex) {
    ENTRY.lastIndex = at;
    const match = ENTRY.exec(text);
    // The error leaves out the line, which may hold a secret.
    if (!match)
      throw new SteptrailError(
        'INVALID_DEFINITION',
        `${file}:${text.slice(0, at).split('\n').length}: This line is not NAME=value, or its quotes do not enclose the whole value.`,
      );
    const [, name, double, single, unquoted] = match;
    const value =
      double?.replace(/\\([n"\\])/g, (_, escaped: string) => (escaped === 'n' ? '\n' : escaped)) ??
      single ??
      unquoted?.trim();
    if (name !== undefined && value !== undefined) entries.push([name, value]);
  }
  return Object.fromEntries(entries);
}
