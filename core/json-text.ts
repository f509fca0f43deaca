/** JSON that a caller gave as text, so that no client could round its numbers on the way. */
import { parseJson } from './json.js';

export class JsonText {
  /** The value as a flow reads it, in which a long whole number is text. */
  readonly value: unknown;

  /** Throws a SyntaxError if the text is not JSON. */
  constructor(readonly text: string) {
    this.value = parseJson(text);
  }

  /** Whether `JSON.parse` would change the digits of a whole number. */
  get hasLongNumber(): boolean {
    return JSON.stringify(this.value) !== JSON.stringify(JSON.parse(this.text));
  }

  /** For hashes and messages. Temporal is given `text`. */
  toJSON(): unknown {
    return this.value;
  }
}

/** What to send to a flow. Its worker reads JSON as JavaScript does, and would round a long number in the text. */
export function valueForFlow(given: unknown): unknown {
  return given instanceof JsonText ? given.value : given;
}

/** Parses a text that holds a JSON object or array. Some MCP clients send an untyped argument that way. */
export function parseIfJsonText(given: unknown): object | undefined {
  if (typeof given !== 'string' || !/^\s*[[{]/.test(given)) return undefined;
  try {
    return parseJson(given) as object;
  } catch {
    return undefined;
  }
}
