/**
 * Tells the items of a `forEach` apart when it runs again over a list that may have changed. An item's path index,
 * the 2 of `each[2]`, is the position that it first had in the list. Finished steps, idempotency keys, children and
 * undos all go by path, so an item that moves keeps its path index. Stored state calls these indexes `slots`.
 */
import { ITEM_PROGRESS } from '../../resume-format.js';

export interface EarlierItems {
  /** By path index. */
  readonly digests: readonly string[];
  /** By path index, a character of ITEM_PROGRESS. */
  readonly progress: string;
}

export type Matching =
  | {
      /** By position in the new list. */
      readonly pathIndexes: number[];
      /** The path indexes in which another value was tried, whose keys the new one must not use. */
      readonly replaced: number[];
    }
  /** The path index of an item with finished work that the new list does not account for. */
  | { readonly lost: number };

/** @param mayMove False when what an item does depends on its position. */
export function matchItems(earlier: EarlierItems, digests: readonly string[], mayMove: boolean): Matching {
  const pathIndexAt = new Map<number, number>();
  const matched = new Set<number>();
  const assign = (pathIndex: number, position: number): void => {
    pathIndexAt.set(position, pathIndex);
    matched.add(pathIndex);
  };
  // Last first, so that equal values are popped in their order.
  const positionsByDigest = new Map<string | undefined, number[]>();
  for (const [position, digest] of [...digests.entries()].reverse()) {
    const positions = positionsByDigest.get(digest) ?? [];
    positions.push(position);
    positionsByDigest.set(digest, positions);
  }

  function match(pathIndexes: readonly number[]): void {
    for (const pathIndex of pathIndexes)
      if (digests[pathIndex] === earlier.digests[pathIndex] && !pathIndexAt.has(pathIndex))
        assign(pathIndex, pathIndex);
    if (!mayMove) return;
    for (const pathIndex of pathIndexes.filter((each) => !matched.has(each))) {
      const positions = positionsByDigest.get(earlier.digests[pathIndex]) ?? [];
      let position = positions.pop();
      while (position !== undefined && pathIndexAt.has(position)) position = positions.pop();
      if (position !== undefined) assign(pathIndex, position);
    }
  }

  const isKept = (pathIndex: number): boolean => earlier.progress[pathIndex] === ITEM_PROGRESS.isKept;
  const isFinished = (pathIndex: number): boolean =>
    earlier.progress[pathIndex] === ITEM_PROGRESS.hasFinishedWork || isKept(pathIndex);
  const earlierIndexes = [...earlier.digests.keys()];
  // Readers of the trail assume that a list of n items has the path indexes below n.
  const usable = earlierIndexes.slice(0, digests.length);
  // Of equal values, those with finished work are matched first.
  match(usable.filter(isFinished));
  // A kept item's work is credited to the value that has taken its place. If its own value has moved, that would run
  // again.
  const isGone = (pathIndex: number): boolean => !positionsByDigest.has(earlier.digests[pathIndex]);
  const lost = earlierIndexes.find(
    (pathIndex) => isFinished(pathIndex) && !matched.has(pathIndex) && !(isKept(pathIndex) && isGone(pathIndex)),
  );
  if (lost !== undefined) return { lost };
  match(usable.filter((pathIndex) => !isFinished(pathIndex)));

  const free = [...digests.keys()].filter((pathIndex) => !matched.has(pathIndex));
  const replaced = free.filter((pathIndex) => earlier.progress[pathIndex] === ITEM_PROGRESS.wasTried);
  free.reverse();
  return { pathIndexes: digests.map((_, position) => pathIndexAt.get(position) ?? free.pop() ?? position), replaced };
}
