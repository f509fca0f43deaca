/** Two faults of one step may share a cause. This finds the second, which would otherwise hide behind the first one's alert. */
import type { Group } from '../mcp-adapter/operations/health/groups.js';
import { fitsPattern, type Pattern } from '../mcp-adapter/operations/health/patterns.js';
import { variantsOf } from '../mcp-adapter/operations/health/variants.js';
import { MAX_VARIANTS } from '../mcp-adapter/trail/group-limits.js';

/** An error that quotes free text may differ wholly in every run. */
const MAX_ALERTED = 10;
/** A word that has appeared this often, and has only a few values, is probably not a name. */
const REPEATS = 3;

const wordsOf = (error: string): Set<string> => new Set(error.toLowerCase().match(/\p{L}+/gu));

/** Whether they share half of the shorter one's words, as the same sentence would with different names in it. */
function areSimilar(one: string, other: string): boolean {
  const [words, others] = [wordsOf(one), wordsOf(other)];
  return 2 * [...words].filter((word) => others.has(word)).length >= Math.min(words.size, others.size);
}

/** The errors that one firing cause has had alerts for. */
export class AlertedErrors {
  readonly #alerted: string[];

  constructor({ members }: Group) {
    this.#alerted = variantsOf(members).flatMap(({ members: [first] }) => first?.error ?? []);
  }

  /** Returns an error that is worth another alert, and records it as alerted. */
  takeNew({ code, variants: shown, members }: Group): string | undefined {
    // One code change gives a different error at each point that runs have reached.
    if (code === 'NONDETERMINISM' || this.#alerted.length >= MAX_ALERTED) return undefined;
    const isTold = (pattern: Pattern): boolean => this.#alerted.some((told) => fitsPattern(told, pattern));
    const areFew = shown.length < MAX_VARIANTS;
    if (areFew && shown.every(({ key }) => key.variants?.some(isTold))) return undefined;
    const found = variantsOf(members).find(
      ({ error, pattern, members: { length } }) =>
        !isTold(pattern) && ((areFew && length >= REPEATS) || !this.#alerted.some((told) => areSimilar(told, error))),
    );
    const error = found?.members[0]?.error;
    if (error !== undefined) this.#alerted.push(error);
    return error;
  }
}
