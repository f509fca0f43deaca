import { truncate } from './json.js';

/** A comparison costs the product of the two lengths, and nobody types a longer name by hand. */
const MAX_COMPARED_LENGTH = 200;

/** The edit distance, in which a swap of adjacent letters counts as one edit. It stops counting at `enough`. */
function distance(a: string, b: string, enough: number): number {
  let twoBack: number[] = [];
  let previous = Array.from({ length: b.length + 1 }, (_, index) => index);
  for (let i = 1; i <= a.length; i++) {
    const row = [i];
    for (let j = 1; j <= b.length; j++) {
      const swapped = a[i - 1] === b[j - 2] && a[i - 2] === b[j - 1];
      row[j] = Math.min(
        (previous[j] ?? 0) + 1,
        (row[j - 1] ?? 0) + 1,
        (previous[j - 1] ?? 0) + (a[i - 1] === b[j - 1] ? 0 : 1),
        swapped ? (twoBack[j - 2] ?? Infinity) + 1 : Infinity,
      );
    }
    if (Math.min(...row) >= enough) return enough;
    [twoBack, previous] = [previous, row];
  }
  return previous[b.length] ?? 0;
}

export function nearest(word: string, choices: readonly string[]): string | undefined {
  if (word.length > MAX_COMPARED_LENGTH) return undefined;
  let best: string | undefined;
  let least = Math.max(2, Math.floor(word.length / 3)) + 1;
  for (const choice of choices) {
    if (Math.abs(choice.length - word.length) >= least) continue;
    const edits = distance(word.toLowerCase(), choice.toLowerCase(), least);
    if (edits < least) [best, least] = [choice, edits];
  }
  return best;
}

const MAX_LISTED = 25;

/** The fix for a name that is not among the choices: the nearest one, or else the choices. */
export function suggest(word: string, choices: readonly string[]): string {
  const close = nearest(word, choices);
  if (close !== undefined) return `Did you mean "${close}"?`;
  if (choices.length === 0) return 'There are none here.';
  const listed = choices.slice(0, MAX_LISTED).map((choice) => truncate(choice, MAX_COMPARED_LENGTH));
  return `Valid here: ${listed.join(', ')}${choices.length > MAX_LISTED ? ', …' : '.'}`;
}
