/** How many calls to Temporal are made at a time, where many are needed. */
export const FAN_OUT = 8;

/** Maps a list, a few items at a time. */
export async function mapLimited<A, B>(items: readonly A[], map: (item: A) => Promise<B>): Promise<B[]> {
  const results: B[] = [];
  const queue = items.entries();
  async function drainQueue(): Promise<void> {
    for (const [index, item] of queue) results[index] = await map(item);
  }
  await Promise.all(Array.from({ length: Math.min(FAN_OUT, items.length) }, drainQueue));
  return results;
}
