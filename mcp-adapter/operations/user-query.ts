/** Reads a condition that a caller wrote in Temporal's list filter syntax, as far as is needed to pass it on safely. */
import { isCredentialName } from '../../core/credentials.js';
import { SteptrailError } from '../../core/errors.js';
import { truncateLine } from '../../core/text.js';

const TEXT = String.raw`'(?:\\.|''|[^'\\])*'|"(?:\\.|""|[^"\\])*"`;
const NAME_PART = '(?:(?:`[^`]*`)+|[\\p{L}\\p{N}_@$]+)';
const NAME = String.raw`${NAME_PART}(?:\s*\.\s*${NAME_PART})*`;
const COMMENT = String.raw`--|/\*|//|#`;
const TOKEN = new RegExp(`${TEXT}|${NAME}|${COMMENT}|\\S`, 'gsu');

const OPERATOR = /^(?:[=!<>]|not|in|between|starts_with|like|regexp|rlike)$/i;
/** Replies show whether an attribute is set, and never hide a boolean such as `IsSecret`. */
const HARMLESS_TEST = /^(?:is|(?:! )?= (?:true|false))(?: |$)/i;
/** The columns in which an SQL store keeps custom attributes. Any of them may be the one that is hidden. */
const COLUMN = /^(?:bool|datetime|double|int|keyword|keywordlist|text)\d\d$/;

const refusal = (message: string): SteptrailError => new SteptrailError('INVALID_INPUT', message);

const tokensOf = (query: string): string[] => query.match(TOKEN) ?? [];

/** All that may be a name, without its quotes, unless what follows it is harmless. */
function comparedNames(tokens: readonly string[]): string[] {
  const isCompared = (token: string, at: number): boolean =>
    /^['"]/.test(token)
      ? OPERATOR.test(tokens[at + 1] ?? '')
      : !HARMLESS_TEST.test(tokens.slice(at + 1, at + 4).join(' '));
  return tokens.filter(isCompared).map((name) => name.replace(/[`'"\\]/g, ''));
}

/** The same for each way of writing a name. Temporal finds some of its own without their prefix too. */
const comparable = (name: string): string => name.toLowerCase().replace(/^temporal|[^\p{L}\p{N}]/gu, '');

/** Whether the query's answer may depend on the value of this search attribute. */
export function comparesAttribute(query: string, attribute: string): boolean {
  const names = comparedNames(tokensOf(query)).map(comparable);
  return names.some((name) => name === comparable(attribute) || COLUMN.test(name));
}

/** `allOf` could not keep a query such as `a) OR (b` within its parentheses. */
function checkSyntax(tokens: readonly string[]): void {
  let depth = 0;
  for (const [at, token] of tokens.entries()) {
    const clause = `${token} ${tokens[at + 1] ?? ''}`.toUpperCase();
    if (clause === 'ORDER BY')
      throw refusal(
        'The list cannot be sorted: open executions come first, then the latest. Take ORDER BY out of the query.',
      );
    if (clause === 'GROUP BY') throw refusal('The list cannot be grouped. Take GROUP BY out of the query.');
    if (new RegExp(`^(?:${COMMENT})$`).test(token)) throw refusal(`The query has a comment (${token}). Take it out.`);
    if (/^['"`]$/.test(token)) throw refusal(`The query has a ${token} that is not closed.`);
    if (token === '(') depth++;
    if (token === ')' && --depth < 0) throw refusal('The query has a ) with no ( before it.');
  }
}

/** Refuses a query that is more than one condition, or that plainly asks about a credential. */
export function checkUserQuery(query: string): void {
  const tokens = tokensOf(query);
  checkSyntax(tokens);
  const name = comparedNames(tokens).find(isCredentialName);
  if (name !== undefined)
    throw refusal(
      `"${truncateLine(name, 100)}" has the name of a credential, so its value is hidden, and a query cannot compare it. IS NULL and IS NOT NULL work.`,
    );
}
