/** A text with some escapes decoded, and a mapping back to positions in the original. */

export interface TextView {
  readonly text: string;
  /** Where a position of this view lies in the original text. */
  readonly originalAt: (position: number) => number;
}

const NAMED_ESCAPES: Readonly<Record<string, string>> = {
  '\\n': '\n',
  '\\r': '\r',
  '\\t': '\t',
  '\\b': '\b',
  '\\f': '\f',
  '\\"': '"',
  '\\/': '/',
  '\\\\': '\\',
  '&amp;': '&',
  '&lt;': '<',
  '&gt;': '>',
  '&quot;': '"',
  '&apos;': "'",
};

/** One character as a URL, JSON or HTML escapes it. No part repeats without bound, so a search is linear. */
const ESCAPE = new RegExp(
  [
    '%[0-7][\\da-f]',
    '%[cd][\\da-f]%[89ab][\\da-f]',
    '%e[\\da-f](?:%[89ab][\\da-f]){2}',
    '%f[0-4](?:%[89ab][\\da-f]){3}',
    '\\\\u[\\da-f]{4}',
    '\\\\[nrtbf"/\\\\]',
    '&(?:amp|lt|gt|quot|apos|#\\d{1,6}|#x[\\da-f]{1,5});',
  ].join('|'),
  'gi',
);

function characterOf(escape: string): string {
  if (escape.startsWith('%')) return Buffer.from(escape.replaceAll('%', ''), 'hex').toString();
  if (escape.startsWith('\\u')) return String.fromCharCode(parseInt(escape.slice(2), 16));
  if (escape.startsWith('&#')) return String.fromCodePoint(Number(escape.slice(2, -1).replace(/^x/i, '0x')));
  return NAMED_ESCAPES[escape] ?? escape;
}

/** By position in the rewritten text: the position in `text`. */
function positionsAfter(text: string, pattern: RegExp, rewrite: (match: string) => string): Uint32Array {
  const positions = new Uint32Array(text.length + 1);
  let [read, written] = [0, 0];
  for (const { 0: match, index } of text.matchAll(pattern)) {
    while (read < index) positions[written++] = read++;
    for (let units = rewrite(match).length; units > 0; units--) positions[written++] = index;
    read += match.length;
  }
  while (read <= text.length) positions[written++] = read++;
  return positions;
}

function rewritten(view: TextView, pattern: RegExp, rewrite: (match: string) => string): TextView {
  // Few texts hold a secret, so positions are worked out only when they are asked for.
  let positions: Uint32Array | undefined;
  return {
    text: view.text.replace(pattern, rewrite),
    originalAt: (position) =>
      view.originalAt((positions ??= positionsAfter(view.text, pattern, rewrite))[position] ?? 0),
  };
}

/** Enough for JSON inside JSON inside a URL. */
const MAX_LAYERS = 3;

/** The text itself, and then the text with one more layer of escapes undone each time. */
export function unescapedViews(text: string): TextView[] {
  let view: TextView = { text, originalAt: (position) => position };
  const views = [view];
  while (views.length <= MAX_LAYERS) {
    const inner = rewritten(view, ESCAPE, characterOf);
    if (inner.text.length === view.text.length) break;
    views.push((view = inner));
  }
  return views;
}

/** `base64` and mail programs wrap their lines. */
export function withoutLineBreaks(view: TextView): TextView {
  return rewritten(view, /[\r\n]/g, () => '');
}
