/** Finds the values that follow a credential's name in a text, such as a URL, a log or a configuration file. */
import { isCredentialName } from './credentials.js';

/** The end of a name and its `=` or `:`, as a query, a header, a flag or JSON has them. JSON inside text escapes its quotes. */
const SEPARATOR = /(?<=\w)(?<!\[secret)(?:\\{0,7}["'])?[ \t]{0,8}(?:=>|=(?!=)|:(?!:))[ \t]{0,8}(\\{0,7}["'])?/g;
const NAME_AT_END = /[\w.-]*$/;
const MAX_NAME_LENGTH = 60;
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

/** A word and then punctuation or another word, as in "is required". `Bearer abc` is not a sentence. */
const START_OF_SENTENCE = /^(?!(?:bearer|basic|token) )[a-z']{1,15}(?:[.,:;!`]| [a-z']{1,15}[.,:;!]?)(?:\s|$)/i;
const WORD_WITH_DIGIT = /^(?=\S*\d)\S{6}/;

/** Whether what follows `name: ` explains something, as in "Invalid token: it has expired" or "api_key: is required". */
function isProse(name: string, following: string): boolean {
  const isOrdinaryWord = !/authorization|cookie|[-_]/i.test(name);
  return isOrdinaryWord ? !WORD_WITH_DIGIT.test(following) : START_OF_SENTENCE.test(following);
}

/** The position of each credential's value, in order. */
export function* credentialsIn(text: string): Generator<{ readonly start: number; readonly end: number }> {
  let end = 0;
  for (const { 0: separator, 1: quote, index } of text.matchAll(SEPARATOR)) {
    if (index < end) continue;
    const name = NAME_AT_END.exec(text.slice(Math.max(0, index - MAX_NAME_LENGTH), index))?.[0] ?? '';
    if (!isCredentialName(name)) continue;
    const start = index + separator.length;
    if (/^ ?: +$/.test(separator) && isProse(name, text.slice(start, start + 40))) continue;
    end = endOfValue(text, name, quote, start);
    if (end > start) yield { start, end };
  }
}
