/**
 * A key that a lookup did not find. If the program names it, as in `order["currency"]`, each key is a bug of its own. If it
 * came from data, as in `users[name]`, all keys are one cause.
 */
import { FIELD_WORDS, SUBJECT_WORDS } from './failure-words.js';

/** As Python, Ruby, PHP, .NET, Elixir, Go's templates and CEL say it. */
const MISSING_KEY =
  /(?:KeyError:(?= ["'])|key not found:|no such key:|(?:given|array|for|missing) key|\bkey(?= \S+ not found)) ["':]?([A-Za-z_][\w-]{0,60})(?=["']|\s|\.?$)/i;
/** The innermost frames of a Python traceback come last. */
const MAX_TRACEBACK_LENGTH = 4000;
/** A traceback quotes each frame's line of source, indented under it. */
const SOURCE_LINE = /^ {4}.*$/gm;

function isInSource(key: string, traceback: string): boolean {
  const source = traceback.slice(-MAX_TRACEBACK_LENGTH).match(SOURCE_LINE) ?? [];
  return source.some((line) => line.includes(`"${key}"`) || line.includes(`'${key}'`));
}

/** As `region`, `customer_id` and `unitPrice` do. An id has digits, and a name as a value begins with a capital. */
function readsAsField(key: string): boolean {
  const noun =
    key
      .split(/[_-]|(?<=[a-z])(?=[A-Z])/)
      .at(-1)
      ?.toLowerCase() ?? '';
  const nouns = [noun, noun.replace(/s$/, '')];
  return !/\d|^[A-Z][a-z]+$/.test(key) && nouns.some((word) => FIELD_WORDS.has(word) || SUBJECT_WORDS.has(word));
}

/** The missing key that an error names, unless it is data. */
export function missingFieldIn(error: string, traceback: string): string | undefined {
  const [, key] = MISSING_KEY.exec(error) ?? [];
  return key !== undefined && (isInSource(key, traceback) || readsAsField(key)) ? key : undefined;
}
