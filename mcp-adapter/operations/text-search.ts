/**
 * Looks for a text, in any letter case, in values as replies show them. A credential that replies hide is hidden
 * before the search, or a caller could find it out one character at a time.
 */
import { isList, isRecord } from '../../core/json.js';
import { finishesBefore, withTimeLimit } from '../async.js';
import type { PayloadDecoder } from '../temporal/decode.js';
import { hideCredentials } from '../trail/hide-credentials.js';
import type { KnownCredentials } from '../trail/known-credentials.js';
import type { PayloadValue } from '../trail/value.js';

const FETCH_MS = 5000;

/** Upper case comes last, since the lower case of Σ depends on its place in a word. */
const folded = (text: string): string => text.normalize().toLowerCase().toUpperCase();

export interface Opened {
  readonly values: readonly unknown[];
  /** False if one was binary or encrypted, or did not come from the payload store. */
  readonly isWhole: boolean;
}

export class TextSearch {
  readonly #wanted: string;

  /** @param until After this time, offloaded values are no longer fetched. */
  constructor(
    text: string,
    private readonly decoder: PayloadDecoder,
    private readonly until = Infinity,
  ) {
    this.#wanted = folded(text);
  }

  /** Keys and values are searched one by one, so JSON's quotes and escapes play no part. */
  isIn(value: unknown, known?: KnownCredentials): boolean {
    return this.#holds(hideCredentials(value, known));
  }

  /** The payloads that can be read, offloaded ones too. */
  async open(payloads: readonly PayloadValue[]): Promise<Opened> {
    const fetched = await Promise.all(payloads.map((payload) => this.#fetch(payload)));
    const readable = fetched.flatMap((payload) => {
      const value = payload.read();
      const isStandIn = payload.isOffloaded || (isRecord(value) && '$encoded' in value);
      return isStandIn ? [] : [value];
    });
    return { values: readable, isWhole: readable.length === payloads.length };
  }

  #holds(shown: unknown): boolean {
    if (isList(shown)) return shown.some((item) => this.#holds(item));
    if (isRecord(shown)) return Object.entries(shown).some((entry) => this.#holds(entry));
    const isText = typeof shown === 'string' || typeof shown === 'number' || typeof shown === 'boolean';
    return isText && folded(String(shown)).includes(this.#wanted);
  }

  /** A payload that cannot be fetched stays offloaded, so that a store which is down does not stop the search. */
  async #fetch(payload: PayloadValue): Promise<PayloadValue> {
    if (!payload.isOffloaded || Date.now() > this.until) return payload;
    const fetching = this.decoder.fetch(payload).catch(() => payload);
    const hasCome = await withTimeLimit(FETCH_MS, undefined, (late) => finishesBefore(fetching, late));
    return hasCome ? fetching : payload;
  }
}
