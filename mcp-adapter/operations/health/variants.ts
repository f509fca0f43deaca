/**
 * The distinct errors within one cause. Unlike the cause, they are judged from all the members together: a word that differs
 * in nearly every run is data, such as a name, and one that takes a few values tells errors apart.
 */
import { truncate } from '../../../core/json.js';
import type { Failure } from '../../trail/failure.js';
import { MAX_VARIANTS } from '../../trail/group-limits.js';
import { groupBy } from '../../trail/stats/samples.js';
import { errorSummaryOf } from './fingerprint.js';
import { comparedWordsOf, hashOf, sharedText, wordsOf, type Pattern } from './patterns.js';

/** A word that takes more values than this is data, however often each comes. */
const MAX_VALUES = 20;
const ERROR_BYTES = 500;

/** All that is kept of a member's error. It is cut by words first, so that a longer name does not move the cut. */
export function errorTextOf(failure: Failure): string {
  return truncate(wordsOf(errorSummaryOf(failure).slice(0, 4 * ERROR_BYTES)).join(''), ERROR_BYTES);
}

function isData(values: ReadonlySet<string>, runs: number): boolean {
  const isPath = [...values].every((value) => value.includes('/'));
  return values.size > (isPath ? MAX_VARIANTS : MAX_VALUES) || (values.size > 2 && values.size > runs / 2);
}

/** @param errors Of the same number of words, one for each run. */
function dataPositions(errors: readonly (readonly string[])[]): number[] {
  const positions = [...(errors[0] ?? []).keys()];
  return positions.filter((at) => isData(new Set(errors.map((words) => words[at] ?? '')), errors.length));
}

export interface ErrorVariant<T> {
  readonly error: string;
  readonly pattern: Pattern;
  readonly members: readonly T[];
}

/** All the variants, the commonest first. A member with no error is in none. */
export function variantsOf<T extends { readonly error?: string }>(members: readonly T[]): ErrorVariant<T>[] {
  const compared = members.flatMap((member) =>
    member.error === undefined ? [] : { member, error: member.error, words: comparedWordsOf(member.error) },
  );
  // A few runs cannot show what is data, and all their errors fit in the reply.
  const areFew = new Set(compared.map(({ words }) => words.join(''))).size <= MAX_VARIANTS;
  const variants = [...groupBy(compared, ({ words }) => words.length).values()].flatMap((ofOneLength) => {
    const skip = areFew ? [] : dataPositions(ofOneLength.map(({ words }) => words));
    return [...groupBy(ofOneLength, ({ words }) => hashOf(words, skip))].map(([hash, alike]) => ({
      error: sharedText(alike.map(({ error }) => error)),
      pattern: { skip, hash },
      members: alike.map(({ member }) => member),
    }));
  });
  return variants.sort((a, b) => b.members.length - a.members.length || a.pattern.hash.localeCompare(b.pattern.hash));
}
