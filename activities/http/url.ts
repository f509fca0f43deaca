/** Joins a URL from what the definition wrote and what data gave, so that data cannot change its shape. */
import { ActionError } from '../action.js';
import { withBlanksMarked, type TextPart } from '../guards/origins.js';

const IN_HOST = /^[^/]*\/\/[^/?#]*$/;
const PAST_HOST = /^[^/]*\/\/[^/?#]+[/?#]/;
/** A `.` or `..` segment, in each spelling that a URL parser takes for one. */
const DOT_SEGMENT = /(?<=[/\\])[\t\n\r]*(?:(?:\.|%2e)[\t\n\r]*){1,2}(?=[/\\]| *$)/gi;

/** What data stands for at a place in a URL. */
type Place =
  /** The start of the URL or its host, which the network guard checks. */
  | 'start'
  /** Straight after a base such as `${{ vars.API }}`: a whole path if it begins as one. */
  | 'afterBase'
  /** All or part of one segment of the path. */
  | 'segment'
  | 'query';

function placeAfter(url: string, { isLiteral }: TextPart): Place {
  if (!PAST_HOST.test(url)) return 'start';
  if (/[?#]/.test(url)) return 'query';
  return isLiteral === true || /[^A-Za-z0-9]$/.test(url) ? 'segment' : 'afterBase';
}

/** The round trip through a Buffer replaces lone surrogates, on which encodeURIComponent throws. */
const encode = (text: string): string => encodeURIComponent(Buffer.from(text).toString());

function blankError(): ActionError {
  return new ActionError('A value in a URL is null or empty, which would make it the URL of something else.');
}

/** An empty var may be an optional prefix or suffix, but not the whole host or a whole segment. */
function assertNoBlankSegment(textParts: readonly TextPart[]): void {
  if (/\/\0+(\/|$)/.test(withBlanksMarked(textParts).replace(/[?#].*/s, ''))) throw blankError();
}

function asSegment(before: string, text: string): string {
  if (text === '') throw blankError();
  // It is most likely meant as the rest of the URL, and encoding it would ask for something else.
  if (/^[/?]/.test(text) && /[A-Za-z0-9]$/.test(before)) {
    throw new ActionError(
      `Data in the path of a URL is one segment, and this begins with "${text.charAt(0)}". ` +
        'Give parameters in `query`. To let data give a whole path, put it straight after a var, as in ${{ vars.API }}${{ inputs.path }}.',
    );
  }
  return encode(text);
}

/** In `https://${{ tenant }}.a.example/orders`, the data `x.a.example/admin?` would make all that follows it a query. */
function assertStaysInHost(before: string, data: string, after: string): void {
  const beginsPath = /^[/?#]/.test(data) && /[A-Za-z0-9]$/.test(before);
  const isPartOfHost = IN_HOST.test(before) && !beginsPath && /^[\w.:@-]/.test(after);
  const [delimiter] = /[/\\?#]/.exec(data) ?? [];
  if (isPartOfHost && delimiter !== undefined)
    throw new ActionError(`Data that is a part of a URL's host may not hold "${delimiter}".`);
}

/** A URL parser resolves a dot segment even when it is percent-encoded, so one that data contributes to is refused. */
function assertNoDotSegment(url: string, dataRanges: readonly (readonly [start: number, end: number])[]): void {
  for (const { 0: segment, index } of url.replace(/[?#].*/s, '').matchAll(DOT_SEGMENT)) {
    if (dataRanges.some(([start, end]) => start <= index + segment.length && end > index))
      throw new ActionError(`Data may not be "${segment.trim()}" in the path of a URL.`);
  }
}

export function joinUrl(textParts: readonly TextPart[]): string {
  assertNoBlankSegment(textParts);
  let url = '';
  let place: Place = 'start';
  let isHostWritten = false;
  const dataRanges: [start: number, end: number][] = [];
  /** Where the data since the last written text begins. */
  let writtenEnd = 0;
  for (const textPart of textParts) {
    const { from, text, blank } = textPart;
    if (from !== 'data') {
      if (blank === 'null' && place === 'segment') throw blankError();
      // An empty one, as from `cond ? '.csv' : ''`, leaves the place as it was.
      if (text === '') continue;
      assertStaysInHost(url.slice(0, writtenEnd), url.slice(writtenEnd), text);
      const isSecretParameter = from === 'secret' && place === 'query' && url.endsWith('=');
      // Its `%` stays, since a signature is often stored as it was encoded.
      url += isSecretParameter ? text.replace(/[+&#]/g, encode) : text;
      writtenEnd = url.length;
      place = placeAfter(url, textPart);
      isHostWritten ||= /\/\/[^/]/.test(url);
      continue;
    }
    const start = url.length;
    if (place === 'afterBase' && /^[/?#]/.test(text)) place = 'start';
    if (place === 'start' || (place === 'afterBase' && text === '')) url += text;
    else url += place === 'query' ? encode(text) : asSegment(url, text);
    if (isHostWritten) dataRanges.push([start, url.length]);
  }
  assertNoDotSegment(url, dataRanges);
  return url;
}
