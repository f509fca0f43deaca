/**
 * Tells the items of a `forEach` apart when it runs again over a list that may have changed. An item's
 * path holds its **slot**, which is its first position in the list. Finished steps, idempotency keys,
 * children and undos all go by path, so an item that moves takes its slot with it.
 */
import { ITEM_PROGRESS } from '../../resume-format.js';

export interface EarlierItems {
  /** By slot. */
  readonly digests: readonly string[];
  /** By slot, a character of ITEM_PROGRESS. */
  readonly progress: string;
}

export type Matching =
  | {
      /** By position in the new list. */
      readonly slots: number[];
      /** The slots in which another value was tried, whose keys the new one must not use. */
      readonly replaced: number[];
    }
  /** The slot of an item with finished work that the new list does not account for. */
  | { readonly lost: number };

/** @param mayMove False when what an item does depends on its position. */
export function matchItems(earlier: EarlierItems, digests: readonly string[], mayMove: boolean): Matching {
  const slotAt = new Map<number, number>();
  const matched = new Set<number>();
  const assign = (slot: number, position: number): void => {
    slotAt.set(position, slot);
    matched.add(slot);
  };
  // Last first, so that equal values are popped in their order.
  const positionsByDigest = new Map<string | undefined, number[]>();
  for (const [position, digest] of [...digests.entries()].reverse()) {
    const positions = positionsByDigest.get(digest) ?? [];
    positions.push(position);
    positionsByDigest.set(digest, positions);
  }

  function match(slots: readonly number[]): void {
    for (const slot of slots) if (digests[slot] === earlier.digests[slot] && !slotAt.has(slot)) assign(slot, slot);
    if (!mayMove) return;
    for (const slot of slots.filter((each) => !matched.has(each))) {
      const positions = positionsByDigest.get(earlier.digests[slot]) ?? [];
      let position = positions.pop();
      while (position !== undefined && slotAt.has(position)) position = positions.pop();
      if (position !== undefined) assign(slot, position);
    }
  }

  const isKept = (slot: number): boolean => earlier.progress[slot] === ITEM_PROGRESS.isKept;
  const isFinished = (slot: number): boolean =>
    earlier.progress[slot] === ITEM_PROGRESS.hasFinishedWork || isKept(slot);
  const earlierSlots = [...earlier.digests.keys()];
  // Readers take a list of n items to have the slots below n.
  const usable = earlierSlots.slice(0, digests.length);
  // Of equal values, those with finished work are matched first.
  match(usable.filter(isFinished));
  // The work of a kept item stands for the value that has taken its place. If its own value is elsewhere, that would run again.
  const isGone = (slot: number): boolean => !positionsByDigest.has(earlier.digests[slot]);
  const lost = earlierSlots.find((slot) => isFinished(slot) && !matched.has(slot) && !(isKept(slot) && isGone(slot)));
  if (lost !== undefined) return { lost };
  match(usable.filter((slot) => !isFinished(slot)));

  const free = [...digests.keys()].filter((slot) => !matched.has(slot));
  const replaced = free.filter((slot) => earlier.progress[slot] === ITEM_PROGRESS.wasTried);
  free.reverse();
  return { slots: digests.map((_, position) => slotAt.get(position) ?? free.pop() ?? position), replaced };
}
