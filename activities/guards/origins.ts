import type { Blank, InputPlace, Span, ValuePath } from '../../core/action-call.js';
import { isList, isRecord, mapValues } from '../../core/json.js';
import { valueAt } from '../../workflows/language/definition/problems.js';
import type { NumberPlace } from '../../workflows/language/expressions/template.js';
import { ActionError } from '../action.js';
import type { Secrets } from './secrets.js';

/** A part of a string, and where it came from. */
export interface TextPart {
  readonly from: Span['from'];
  readonly text: string;
  /** Written out in the definition, and not the value of a var. */
  readonly isLiteral?: boolean;
  readonly blank?: Blank;
}

/** Whether data, a var or a secret was empty. Empty text that is written out, as in `all ? '' : id`, is intended. */
const isBlank = ({ from, text, blank }: TextPart): boolean => text === '' && (from !== 'definition' || !!blank);

/** The text, with a NUL in place of each blank part. */
export function withBlanksMarked(textParts: readonly TextPart[]): string {
  return textParts.map((textPart) => (isBlank(textPart) ? '\0' : textPart.text)).join('');
}

const encloses = (outer: ValuePath, inner: ValuePath): boolean => outer.every((key, index) => key === inner[index]);

/** Whether data contributes to a `..` that follows a folder written in the definition. */
function escapesWrittenFolder(textParts: readonly TextPart[]): boolean {
  const path = textParts.map(({ text }) => text).join('');
  let [end, isInFolder] = [0, false];
  for (const { from, text } of textParts) {
    const start = end;
    end += text.length;
    // After white space it is no longer the same path, as in a commit message.
    if (from !== 'data') isInFolder = /\/[^\s/]*$/.test(text) || (isInFolder && !/\s/.test(text));
    // With the characters on each side, since `.${{ x }}` can make one too.
    else if (isInFolder && text !== '' && /\/\.\.\//.test(`${path}/`.slice(Math.max(0, start - 2), end + 2)))
      return true;
  }
  return false;
}

/** Where each part of an action's input came from. Guards trust the definition, and not data. */
export class Origins {
  constructor(
    private readonly input: unknown,
    private readonly places: readonly InputPlace[],
    private readonly secrets: Secrets,
  ) {}

  /** The string at a path, with its secrets filled in, split into parts by origin. */
  textParts(at: ValuePath): TextPart[] {
    const text = String(valueAt(this.input, at));
    const place = this.places.find((candidate) => encloses(candidate.at, at));
    if (!place?.spans) return [{ from: place ? 'data' : 'definition', text }];
    let offset = 0;
    return place.spans.map((span) => {
      offset += span.length;
      return {
        from: span.from,
        isLiteral: span.from === 'definition' && span.isLiteral,
        blank: span.from === 'definition' ? span.blank : undefined,
        text: span.from === 'secret' ? this.secrets.get(span.name) : text.slice(offset - span.length, offset),
      };
    });
  }

  /**
   * Refuses a value that would make a written path name something else. With a null id, `reports/${{ id }}` names the
   * folder, and with `../keys` a file outside it.
   */
  assertPathNotRedirected(at: ValuePath): void {
    const textParts = this.textParts(at);
    const where = ['with', ...at].join('.');
    if (/\/\0+(\/|$)|^\0+\//.test(withBlanksMarked(textParts)))
      throw new ActionError(`A value in ${where} is null or empty, so the path would name something else.`);
    if (escapesWrittenFolder(textParts))
      throw new ActionError(`Data in ${where} holds "..", which would lead out of the folder named before it.`);
  }

  /** Whether anything at or under a path is data, or a secret. */
  has(from: 'data' | 'secret', at: ValuePath = []): boolean {
    const overlapping = this.places.filter((place) => encloses(place.at, at) || encloses(at, place.at));
    return overlapping.some(({ spans }) => (spans ? spans.some((span) => span.from === from) : from === 'data'));
  }

  /** Whether data gave a top-level key itself, and not only its value, as it does in `with: ${{ args }}`. */
  isKeyFromData(key: string): boolean {
    return this.places.find(({ at }) => encloses(at, [key]))?.at.length === 0;
  }

  /** The input as an action gets it: with its secrets in place, and a bigint for each long `jsonNumber()`. */
  filled(): unknown {
    const withSecrets = this.#withSecrets(this.input, []);
    const numbers = this.places.filter((place) => (place as Partial<NumberPlace>).isNumber);
    if (numbers.length === 0) return withSecrets;
    // Under a key, so that an input which is itself the number has a holder too.
    const root = { input: structuredClone(withSecrets) };
    for (const { at } of numbers) {
      const holder = valueAt(root, ['input', ...at].slice(0, -1)) as Record<string | number, unknown>;
      const key = at.at(-1) ?? 'input';
      holder[key] = BigInt(holder[key] as string);
    }
    return root.input;
  }

  /** Only `places` says where secrets go, so data that looks like a secret reference stays text. */
  #withSecrets(value: unknown, at: ValuePath): unknown {
    if (!this.has('secret', at)) return value;
    if (isList(value)) return value.map((item, index) => this.#withSecrets(item, [...at, index]));
    if (isRecord(value)) return mapValues(value, (item, key) => this.#withSecrets(item, [...at, key]));
    return this.textParts(at)
      .map(({ text }) => text)
      .join('');
  }
}
