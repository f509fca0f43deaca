/** Finds secrets in a text, however they are encoded there, in linear time. */
import { LRUCache } from 'lru-cache';
import { isList, isRecord } from '../../core/json.js';
import { MASK, namedMask } from '../../core/masks.js';
import { partsOf } from './parts.js';
import { unescapedViews, withoutLineBreaks, type TextView } from './text-views.js';

/** A shorter secret, such as a PIN, is scrubbed only from the calls that use it: it would mangle all other text. */
export const SCRUB_ALWAYS_FROM = 6;
/** A shorter prefix of a secret would match by chance, and gives little away. */
const MIN_PREFIX_LENGTH = 4;

export interface Secret {
  readonly name: string;
  readonly value: string;
}

/** The texts that give a secret away. */
interface Spellings {
  readonly plain: readonly string[];
  readonly base64: readonly string[];
}

interface Match {
  readonly name: string;
  readonly start: number;
  end: number;
}

/** Inside a longer base64 text, a secret reads in one of three ways, by where its first byte falls. */
function base64Forms(secret: string): string[] {
  const bytes = Buffer.from(secret);
  const inside = [0, 1, 2].map((shift) =>
    Buffer.concat([Buffer.alloc(shift), bytes])
      .toString('base64')
      .slice(Math.ceil((shift * 4) / 3), Math.floor(((shift + bytes.length) * 4) / 3)),
  );
  return [bytes.toString('base64').replace(/=+$/, ''), ...inside.filter((form) => form.length >= 4)].flatMap((form) => [
    form,
    form.replaceAll('+', '-').replaceAll('/', '_'),
  ]);
}

/** Undoing a text's escapes also undoes any that the secret itself holds. A form writes a space as `+`. */
function plainForms(secret: string): string[] {
  const least = Math.min(secret.length, SCRUB_ALWAYS_FROM);
  const forms = unescapedViews(secret).flatMap(({ text }) => [text, text.replaceAll(' ', '+')]);
  return forms.filter((form) => form.length >= least);
}

/** Each call has a scrubber of its own, and most have the same secrets. */
const spellingsBySecret = new LRUCache<string, Spellings>({
  max: 1000,
  memoMethod(secret) {
    const parts = partsOf(secret).filter(({ length }) => length >= SCRUB_ALWAYS_FROM);
    const texts = [...new Set([secret, ...parts])];
    return { plain: [...new Set(texts.flatMap(plainForms))], base64: [...new Set(texts.flatMap(base64Forms))] };
  },
});

function* matchesIn({ text, originalAt }: TextView, name: string, forms: readonly string[]): Generator<Match> {
  for (const form of forms) {
    for (let at = text.indexOf(form); at !== -1; at = text.indexOf(form, at + form.length))
      yield { name, start: originalAt(at), end: originalAt(at + form.length) };
  }
}

/** Sorts the matches and merges those that overlap, so that no piece of either is left. */
function merged(matches: Match[]): Match[] {
  const result: Match[] = [];
  for (const match of matches.sort((a, b) => a.start - b.start || b.end - a.end)) {
    const last = result.at(-1);
    if (last && match.start < last.end) last.end = Math.max(last.end, match.end);
    else result.push(match);
  }
  return result;
}

/** How many of the first characters of `form` a text ends in. */
function overlap(text: string, form: string): number {
  const start = form.slice(0, MIN_PREFIX_LENGTH);
  if (start.length < MIN_PREFIX_LENGTH) return 0;
  for (let at = text.indexOf(start, text.length - form.length); at !== -1; at = text.indexOf(start, at + 1)) {
    if (form.startsWith(text.slice(at))) return text.length - at;
  }
  return 0;
}

/** Each key, text and number of a JSON value. */
function textsOf(value: unknown, texts: string[] = []): string[] {
  if (typeof value === 'string' || typeof value === 'number') texts.push(String(value));
  else if (isList(value)) for (const item of value) textsOf(item, texts);
  else if (isRecord(value)) for (const entry of Object.entries(value)) textsOf(entry, texts);
  return texts;
}

export class Scrubber {
  readonly #secrets: readonly (Spellings & Pick<Secret, 'name'>)[];

  constructor(secrets: readonly Secret[]) {
    this.#secrets = secrets.flatMap(({ name, value }) => (value ? { name, ...spellingsBySecret.memo(value) } : []));
  }

  appearsIn(text: string): boolean {
    return this.#matches(text).next().done !== true;
  }

  /** Scrubs a message or a log. */
  message(text: string): string {
    return this.#replace(text, () => MASK);
  }

  /** Scrubs a text that a flow may go on to use. */
  text(text: string): string {
    return this.#replace(text, namedMask);
  }

  /** Like `text`, for a text that is incomplete and so may end in the start of a secret. */
  unfinishedText(text: string): string {
    const scrubbed = this.text(text);
    let [start, mask] = [scrubbed.length, ''];
    for (const view of unescapedViews(scrubbed)) {
      for (const { name, plain, base64 } of this.#secrets) {
        const begun = [...plain, ...base64].reduce((most, form) => Math.max(most, overlap(view.text, form)), 0);
        const at = begun === 0 ? Infinity : view.originalAt(view.text.length - begun);
        if (at < start) [start, mask] = [at, namedMask(name)];
      }
    }
    return scrubbed.slice(0, start) + mask;
  }

  /** Scrubs a JSON value, its keys and numbers too, with masks that keep it from being used. */
  data(value: unknown): unknown {
    // One search of all its texts is much faster than one for each, and few values hold a secret.
    return this.#secrets.length > 0 && this.appearsIn(textsOf(value).join('\0')) ? this.#mask(value) : value;
  }

  #mask(value: unknown): unknown {
    if (typeof value === 'string') return this.text(value);
    if (typeof value === 'number') {
      const secret = this.#secrets.find(({ plain }) => plain.includes(String(value)));
      return secret ? namedMask(secret.name) : value;
    }
    if (isList(value)) return value.map((item) => this.#mask(item));
    if (!isRecord(value)) return value;
    return Object.fromEntries(Object.entries(value).map(([key, item]) => [this.text(key), this.#mask(item)]));
  }

  *#matches(text: string): Generator<Match> {
    if (this.#secrets.length === 0) return;
    for (const view of unescapedViews(text)) {
      const unwrapped = withoutLineBreaks(view);
      for (const { name, plain, base64 } of this.#secrets) {
        yield* matchesIn(view, name, plain);
        // A match ends where the next character begins, which is after any line break that follows it.
        for (const match of matchesIn(unwrapped, name, base64)) {
          while (/[\r\n]/.test(text.charAt(match.end - 1))) match.end--;
          yield match;
        }
      }
    }
  }

  #replace(text: string, maskOf: (name: string) => string): string {
    let [result, at] = ['', 0];
    for (const { name, start, end } of merged([...this.#matches(text)])) {
      result += text.slice(at, start) + maskOf(name);
      at = end;
    }
    return result + text.slice(at);
  }
}
