/** Two faults of one step may share a cause. This finds the second, which would otherwise hide behind the first one's alert. */
import type { Group } from '../mcp-adapter/operations/health/groups.js';
import { fitsPattern, type Pattern } from '../mcp-adapter/operations/health/patterns.js';
import { variantsOf } from '../mcp-adapter/operations/health/variants.js';
import { MAX_VARIANTS } from '../mcp-adapter/trail/group-limits.js';

/** An error that quotes free text may differ wholly in every run. */
const MAX_TOLD = 10;
/** A word that has come this often, and takes only a few values, is probably no name. */
const REPEATS = 3;

const wordsOf = (error: string): Set<string> => new Set(error.toLowerCase().match(/\p{L}+/gu));

/** Whether they share half of the shorter one's words, as one sentence does with two names in it. */
function areAlike(one: string, other: string): boolean {
  const [words, others] = [wordsOf(one), wordsOf(other)];
  return 2 * [...words].filter((word) => others.has(word)).length >= Math.min(words.size, others.size);
}

/** The errors that one firing cause has had alerts for. */
export class ToldErrors {
  readonly #told: string[];

  constructor({ members }: Group) {
    this.#told = variantsOf(members).flatMap(({ members: [first] }) => first?.error ?? []);
  }

  /** Gives an error that is worth another alert, and counts it as told. */
  takeNew({ code, variants: shown, members }: Group): string | undefined {
    // One change of code gives another error at each place where runs have got to.
    if (code === 'NONDETERMINISM' || this.#told.length >= MAX_TOLD) return undefined;
    const isTold = (pattern: Pattern): boolean => this.#told.some((told) => fitsPattern(told, pattern));
    const areFew = shown.length < MAX_VARIANTS;
    if (areFew && shown.every(({ key }) => key.variants?.some(isTold))) return undefined;
    const found = variantsOf(members).find(
      ({ error, pattern, members: { length } }) =>
        !isTold(pattern) && ((areFew && length >= REPEATS) || !this.#told.some((told) => areAlike(told, error))),
    );
    const error = found?.members[0]?.error;
    if (error !== undefined) this.#told.push(error);
    return error;
  }
}
