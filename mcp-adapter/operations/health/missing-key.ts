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

const isFieldWord = (word: string): boolean =>
  [word, word.replace(/s$/, '')].some((noun) => FIELD_WORDS.has(noun) || SUBJECT_WORDS.has(noun));

/**
 * For a key that reads as a field, as `region`, `customer_id` and `unitPrice` do. An id has digits, and a name as a value
 * begins with a capital. Only the known words are kept, since the others may be data, as in `acme_config`.
 */
function fieldWordsOf(key: string): string | undefined {
  if (/\d|^[A-Z][a-z]+$/.test(key)) return undefined;
  const words = key.split(/[_-]|(?<=[a-z])(?=[A-Z])/).map((word) => word.toLowerCase());
  return isFieldWord(words.at(-1) ?? '') ? words.filter(isFieldWord).join('_') : undefined;
}

/** The missing key that an error names, without what may be data. */
export function missingFieldIn(error: string, traceback: string): string | undefined {
  const [, key] = MISSING_KEY.exec(error) ?? [];
  return key === undefined || isInSource(key, traceback) ? key : fieldWordsOf(key);
}
