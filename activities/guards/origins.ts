import type { Blank, InputPlace, Span, ValuePath } from '../../core/action-call.js';
import { isList, isRecord, mapValues } from '../../core/json.js';
import { valueAt } from '../../workflows/language/definition/problems.js';
import type { NumberSlot } from '../../workflows/language/expressions/template.js';
import { ActionError } from '../action.js';
import type { Secrets } from './secrets.js';

/** A part of a string, and where it came from. */
export interface Stretch {
  readonly from: Span['from'];
  readonly text: string;
  /** Written out in the definition, and not the value of a var. */
  readonly isLiteral?: boolean;
  readonly blank?: Blank;
}

/** Whether data, a var or a secret gave no text. Empty text that is written out, as in `all ? '' : id`, is meant. */
const isBlank = ({ from, text, blank }: Stretch): boolean => text === '' && (from !== 'definition' || !!blank);

/** The text, with a NUL wherever something gave none. */
export function withBlanksMarked(stretches: readonly Stretch[]): string {
  return stretches.map((stretch) => (isBlank(stretch) ? '\0' : stretch.text)).join('');
}

const encloses = (outer: ValuePath, inner: ValuePath): boolean => outer.every((key, index) => key === inner[index]);

/** Whether data has a part in a `..` that follows a written folder. */
function climbsOutOfWrittenFolder(stretches: readonly Stretch[]): boolean {
  const path = stretches.map(({ text }) => text).join('');
  let [end, isInFolder] = [0, false];
  for (const { from, text } of stretches) {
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
    private readonly slots: readonly InputPlace[],
    private readonly secrets: Secrets,
  ) {}

  /** The string at a path, with its secrets filled in, stretch by stretch. */
  stretches(at: ValuePath): Stretch[] {
    const text = String(valueAt(this.input, at));
    const slot = this.slots.find((candidate) => encloses(candidate.at, at));
    if (!slot?.spans) return [{ from: slot ? 'data' : 'definition', text }];
    let offset = 0;
    return slot.spans.map((span) => {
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
  assertPathIsKept(at: ValuePath): void {
    const stretches = this.stretches(at);
    const where = ['with', ...at].join('.');
    if (/\/\0+(\/|$)|^\0+\//.test(withBlanksMarked(stretches)))
      throw new ActionError(`A value in ${where} is null or empty, which would make it another path.`);
    if (climbsOutOfWrittenFolder(stretches))
      throw new ActionError(
        `Data in ${where} holds "..", which would lead out of the folder that is written before it.`,
      );
  }

  /** Whether anything at or under a path is data, or a secret. */
  has(from: 'data' | 'secret', at: ValuePath = []): boolean {
    const overlapping = this.slots.filter((slot) => encloses(slot.at, at) || encloses(at, slot.at));
    return overlapping.some(({ spans }) => (spans ? spans.some((span) => span.from === from) : from === 'data'));
  }

  /** Whether data gave a top-level key itself, and not only its value, as it does in `with: ${{ args }}`. */
  isKeyFromData(key: string): boolean {
    return this.slots.find(({ at }) => encloses(at, [key]))?.at.length === 0;
  }

  /** The input as an action gets it: with its secrets in place, and a bigint for each long `jsonNumber()`. */
  filled(): unknown {
    const withSecrets = this.#withSecrets(this.input, []);
    const numbers = this.slots.filter((slot) => (slot as Partial<NumberSlot>).isNumber);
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

  /** Only slots say where secrets go, so data that spells one stays text. */
  #withSecrets(value: unknown, at: ValuePath): unknown {
    if (!this.has('secret', at)) return value;
    if (isList(value)) return value.map((item, index) => this.#withSecrets(item, [...at, index]));
    if (isRecord(value)) return mapValues(value, (item, key) => this.#withSecrets(item, [...at, key]));
    return this.stretches(at)
      .map(({ text }) => text)
      .join('');
  }
}
