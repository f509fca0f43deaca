import pMap from 'p-map';

/** How many calls to Temporal are made at a time, where many are needed. */
export const FAN_OUT = 8;

/** Maps a list, a few items at a time. After one has failed, no other begins. */
export function mapLimited<A, B>(items: readonly A[] | AsyncIterable<A>, map: (item: A) => Promise<B>): Promise<B[]> {
  return pMap(items, (item) => map(item), { concurrency: FAN_OUT });
}
