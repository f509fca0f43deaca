/**
 * Hides the credentials that a run fetched or was given, which no worker knew to be secrets. This changes only what
 * is shown: history has them, and the run goes on with them.
 */
import { isCredentialName } from '../../core/credentials.js';
import { isList, isRecord, mapValues } from '../../core/json.js';

const HIDDEN = '[hidden]';

/** A placeholder or a mask gives nothing away, and says which secret it stands for. */
const isMaskedAlready = (value: string): boolean => /^(\w+ )?\[(secret[^\]]*|hidden)\]$/.test(value);

/** The end of a name and its `=` or `:`, as a query, a header, a flag or JSON has them. JSON inside text escapes its quotes. */
const SEPARATOR = /(?<=\w)(?<!\[secret)(?:\\{0,7}["'])?[ \t]{0,8}[:=][ \t]{0,8}(\\{0,7}["'])?/g;
const NAME_AT_END = /[\w.-]*$/;
const LONGEST_NAME = 60;
const END_OF_HEADER = /["'\\\r\n]|$/g;
const END_OF_WORD = /["'\\\s&;,}]|$/g;

function searchFrom(text: string, pattern: RegExp, from: number): number {
  pattern.lastIndex = from;
  return pattern.exec(text)?.index ?? text.length;
}

/** A preview may be cut inside the value, so the end of the text closes it too. */
function closingQuote(text: string, quote: string, from: number): number {
  let at = text.indexOf(quote, from);
  while (at !== -1 && text.charAt(at - 1) === '\\') at = text.indexOf(quote, at + 1);
  return at === -1 ? text.length : at;
}

function endOfValue(text: string, name: string, quote: string | undefined, start: number): number {
  if (quote !== undefined) return closingQuote(text, quote, start);
  // A list of cookies, in JSON that was cut before it could be parsed.
  if (text.startsWith('["', start)) return closingQuote(text, ']', start) + 1;
  if (/^([{[]|null|true|false)/.test(text.slice(start, start + 5))) return start;
  return searchFrom(text, /authorization|cookie/i.test(name) ? END_OF_HEADER : END_OF_WORD, start);
}

function hideNamedValues(text: string): string {
  let [shown, at] = ['', 0];
  for (const { 0: separator, 1: quote, index } of text.matchAll(SEPARATOR)) {
    if (index < at) continue;
    const name = NAME_AT_END.exec(text.slice(Math.max(0, index - LONGEST_NAME), index))?.[0] ?? '';
    // In a sentence such as "Invalid token: it has expired", what follows the colon is no credential.
    const isProse = quote === undefined && separator.startsWith(': ') && !/authorization|cookie|[-_]/i.test(name);
    if (isProse || !isCredentialName(name)) continue;
    const start = index + separator.length;
    const end = endOfValue(text, name, quote, start);
    if (end === start || isMaskedAlready(text.slice(start, end))) continue;
    shown += text.slice(at, start) + HIDDEN;
    at = end;
  }
  return shown + text.slice(at);
}

export function hideCredentialsInText(text: string): string {
  return hideNamedValues(text)
    .replace(/\b(Bearer )[\w.~+/=-]{16,}/g, `$1${HIDDEN}`)
    .replace(/(:\/\/[^\s/:@"]{0,200}:)[^\s/@"[]{1,200}@/g, `$1${HIDDEN}@`);
}

function hideField(value: unknown): unknown {
  const isEmpty = value === null || value === '' || typeof value === 'boolean';
  return isEmpty || (typeof value === 'string' && isMaskedAlready(value)) ? value : HIDDEN;
}

/** Deeper values come only from other programs' histories, and walking them would overflow the stack. */
const MOST_LEVELS = 500;

export function hideCredentials(value: unknown, levels = MOST_LEVELS): unknown {
  if (typeof value === 'string') return hideCredentialsInText(value);
  if (typeof value !== 'object' || value === null) return value;
  if (levels === 0) return HIDDEN;
  if (isList(value)) {
    // As in `--password VALUE`.
    const followsFlag = (before: unknown): boolean =>
      typeof before === 'string' && before.startsWith('--') && !before.includes('=') && isCredentialName(before);
    return value.map((item, index) =>
      followsFlag(value[index - 1]) ? hideField(item) : hideCredentials(item, levels - 1),
    );
  }
  return mapValues(value as Record<string, unknown>, (item, name) => {
    if (isRecord(item) || !isCredentialName(name)) return hideCredentials(item, levels - 1);
    return isList(item) ? item.map(hideField) : hideField(item);
  });
}
