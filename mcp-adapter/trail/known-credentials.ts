/** Finds a credential by its value, wherever it was copied to, in time that is linear in the length of the text. */

export const HIDDEN = '[hidden]';

const SHORTEST = 8;
/** A longer value is looked for piece by piece, so that a part of it is hidden too, and no comparison is long. */
const PIECE = 32;
/** The start of a value, where a preview or a message was cut. */
const CUT_VALUE = /^[^\s"…]*(?=…)/;

/** Whether a word is unlikely to be ordinary text too, as the password `postgres` or the cookie `eu-west-1` is. */
export function isDistinctive(word: string): boolean {
  if (word.length < SHORTEST || /^https?:\/\//.test(word)) return false;
  const [hasDigit, hasLower, hasUpper] = [/\d/, /[a-z]/, /[A-Z]/].map((kind) => kind.test(word));
  // With dots and no digit it is a host or a path of fields.
  if (word.length >= 20) return hasDigit === true || !word.includes('.');
  return Boolean(hasDigit && (word.length >= 12 ? hasLower || hasUpper : hasLower && hasUpper));
}

/** The value as it is, URL-encoded and JSON-escaped. encodeURIComponent throws on a lone surrogate. */
function spellingsOf(value: string): Set<string> {
  return new Set([value, encodeURIComponent(value.toWellFormed()), JSON.stringify(value).slice(1, -1)]);
}

function* piecesOf(text: string): Generator<string> {
  for (let start = 0; start + PIECE < text.length; start += PIECE) yield text.slice(start, start + PIECE);
  yield text.slice(-PIECE);
}

/** A rolling hash of the last `SHORTEST` characters: each is shifted out of the 32 bits after that many steps. */
const rolled = (hash: number, text: string, at: number): number => (hash << 4) ^ text.charCodeAt(at);

interface Index {
  readonly pieces: Set<string>;
  /** The lengths of the pieces, by the hash of their first characters. */
  readonly lengths: Map<number, Set<number>>;
}

function indexOf(values: Iterable<string>): Index {
  const pieces = new Set(
    [...values].flatMap((value) => [...spellingsOf(value)].flatMap((text) => [...piecesOf(text)])),
  );
  const lengths = new Map<number, Set<number>>();
  for (const piece of pieces) {
    let hash = 0;
    for (let at = 0; at < SHORTEST; at++) hash = rolled(hash, piece, at);
    lengths.set(hash, (lengths.get(hash) ?? new Set<number>()).add(piece.length));
  }
  return { pieces, lengths };
}

/** Where each piece lies, in the order of their starts. They may overlap. */
function* matchesIn(text: string, { pieces, lengths }: Index): Generator<readonly [start: number, end: number]> {
  for (let at = 0, hash = 0; at < text.length; at++) {
    hash = rolled(hash, text, at);
    const start = at + 1 - SHORTEST;
    const candidates = lengths.get(hash);
    if (!candidates || start < 0) continue;
    for (const length of candidates) if (pieces.has(text.slice(start, start + length))) yield [start, start + length];
    const cut = CUT_VALUE.exec(text.slice(start, start + PIECE))?.[0];
    if (cut && cut.length < Math.max(...candidates)) yield [start, start + cut.length];
  }
}

/** The credentials of an execution. They are looked for only once something is shown. */
export class KnownCredentials {
  #values: (() => Iterable<string>) | ReadonlySet<string>;
  #index: Index | undefined;

  constructor(values: () => Iterable<string>) {
    this.#values = values;
  }

  static ofAll(all: readonly KnownCredentials[]): KnownCredentials {
    return new KnownCredentials(() => all.flatMap((each) => [...each.#load()]));
  }

  /** Looks for them now, so that keeping this no longer keeps the histories in memory. */
  loaded(): this {
    this.#load();
    return this;
  }

  hideIn(text: string): string {
    if (this.#load().size === 0) return text;
    let [shown, shownTo] = ['', -1];
    for (const [start, end] of matchesIn(text, (this.#index ??= indexOf(this.#load())))) {
      if (start > shownTo) shown += text.slice(Math.max(0, shownTo), start) + HIDDEN;
      shownTo = Math.max(shownTo, end);
    }
    return shown + text.slice(Math.max(0, shownTo));
  }

  #load(): ReadonlySet<string> {
    if (typeof this.#values === 'function') this.#values = new Set(this.#values());
    return this.#values;
  }
}
