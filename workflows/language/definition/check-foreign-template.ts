/**
 * Finds another engine's template that uses our names, such as `{{ inputs.who }}`, which would be sent as plain text.
 */
import { truncate } from '../../../core/json.js';

/** Names that are ours wherever a key follows them. */
const GLOBALS = new Set(['inputs', 'vars', 'steps', 'execution', 'secrets']);

/** Jinja, Handlebars, Go and Argo; JavaScript and shells; Ruby; EJS; GitLab; CircleCI. The closing mark may be missing. */
const TEMPLATE =
  /(?:(?:\$ *)?\{\{\{?|\$\{ *\{?|\{%|#\{|<%|\$\[\[|<<(?= *\w+\.))(?<body>(?:(?!%>|\]\]|>>)[^{}]){1,200})(?:\}+|%>|\]\]|>>)?/g;

/** Python, Tekton and PHP. These marks are common in other text, so they count only right around a name and its keys. */
const SHORT_TEMPLATE = /\{(?<braced>\w+(?:\.\w+)+)\}|\$\((?<bracketed>\w+(?:\.\w+)+)\)|\$(?<plain>\w+(?:\.\w+)+)/g;

/** All the inputs or vars, as in `{{ inputs | tojson }}` or `{{ toJSON(inputs) }}`. In `${inputs}` the name is a script's. */
const WHOLE_MAP = /^\{\{\{?[\s-]*(?:\w+\()?(inputs|vars)\)?\s*[|}]/;

/** A name at the start of a path, and its keys. Go templates put a dot before it. */
const REFERENCE = /(?<![\w.$'"/])\.?(?<path>(?<name>[A-Za-z_]\w*)(?<keys>(?:\.\??\w+|\[(?:\d+|'[^']*'|"[^"]*")\])*))/g;

export interface OurNames {
  /** The variables that are in scope beyond the globals, such as `item`. */
  readonly locals: readonly string[];
  /** Whether a path such as `inputs.who` names something that exists. */
  readonly has: (path: readonly string[]) => boolean;
}

export interface ForeignTemplate {
  readonly written: string;
  /** What it seems to mean, as an expression. */
  readonly meant: string;
}

/** In a script that sets `item`, `${item}` is the script's own. */
function isSetByScript(name: string, text: string): boolean {
  return new RegExp(`\\b${name} ?=(?!=)|\\b(for|read|read -r|const|let|var|as|in) ${name}\\b`).test(text);
}

function ourPathIn(body: string, locals: readonly string[]): string | undefined {
  for (const { groups: { path = '', name = '', keys = '' } = {} } of body.matchAll(REFERENCE)) {
    if (GLOBALS.has(name) && keys !== '') return path;
    // Without keys it must stand alone, or before a filter or a sum: Go has a function named `index`.
    if (locals.includes(name) && (keys !== '' || new RegExp(`^[\\s=-]*${name}\\s*($|[|+])`).test(body))) return path;
  }
  return undefined;
}

/** @param text Holds none of our own expressions. */
export function foreignTemplateIn(text: string, { locals, has }: OurNames): ForeignTemplate | undefined {
  const unset = locals.filter((name) => !isSetByScript(name, text));
  for (const { 0: written, groups } of text.matchAll(TEMPLATE)) {
    const meant = ourPathIn(groups?.body ?? '', unset) ?? WHOLE_MAP.exec(written)?.[1];
    if (meant !== undefined) return { written, meant };
  }
  for (const { 0: written, groups } of text.matchAll(SHORT_TEMPLATE)) {
    const meant = groups?.braced ?? groups?.bracketed ?? groups?.plain ?? '';
    if (has(meant.split('.'))) return { written, meant };
  }
  return undefined;
}

/** A string in an expression is never evaluated again, so any text can be written as one. */
export function escapeAdvice(written: string): string {
  const isShort = written.length <= 80 && !/['\\\n]/.test(written);
  return `To keep it as text, write ${isShort ? `\${{ '${written}' }}` : "it as a string in an expression, as in ${{ '{{ text }}' }}"}.`;
}

export function foreignTemplateMessage({ written, meant }: ForeignTemplate): string {
  return `\`${truncate(written, 120)}\` is not an expression, and would be used as plain text. Write \${{ ${meant} }}. ${escapeAdvice(written)}`;
}
