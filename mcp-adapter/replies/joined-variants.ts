/** Joins the variants that the calls of a scan found. The console uses it too, so it opens a `groupId` with web streams. */
import { fromBase64url, toBase64url } from '@exodus/bytes/base64.js';
import { fitsPattern, sharedText, type Pattern } from '../operations/health/patterns.js';
import { groupBy } from '../trail/stats/samples.js';

export interface Variant {
  readonly error: string;
  readonly count: number;
  readonly groupId: string;
}

/** The part of a `GroupKey` that differs between a group's variants. */
interface Key {
  readonly variants?: readonly Pattern[];
}

export const totalOf = (parts: readonly { readonly count: number }[]): number =>
  parts.reduce((sum, { count }) => sum + count, 0);

async function keyIn(groupId: string): Promise<Key> {
  const json = new Blob([fromBase64url(groupId)]).stream().pipeThrough(new DecompressionStream('deflate-raw'));
  return (await new Response(json).json()) as Key;
}

async function groupIdOf(key: Key): Promise<string> {
  const deflated = new Blob([JSON.stringify(key)]).stream().pipeThrough(new CompressionStream('deflate-raw'));
  return toBase64url(new Uint8Array(await new Response(deflated).arrayBuffer()));
}

/**
 * Merges variants across pages. A page with few runs cannot tell which words of an error vary, so its variants are
 * merged into any wider pattern that they match.
 *
 * @param groupId That of the whole group.
 */
export async function joinedVariants(variants: readonly Variant[], groupId: string): Promise<Variant[]> {
  const [key, ...keys] = await Promise.all([keyIn(groupId), ...variants.map((variant) => keyIn(variant.groupId))]);
  const widestFirst = variants
    .flatMap((variant, index) => keys[index]?.variants?.map((pattern) => ({ ...variant, pattern })) ?? [])
    .sort((a, b) => b.pattern.skip.length - a.pattern.skip.length);
  const widestPattern = ({ error, pattern: own }: Variant & { pattern: Pattern }): Pattern =>
    widestFirst.find(({ pattern }) => pattern.hash === own.hash || fitsPattern(error, pattern))?.pattern ?? own;
  return Promise.all(
    [...groupBy(widestFirst, widestPattern)].map(async ([pattern, parts]) => ({
      error: sharedText(parts.map(({ error }) => error)),
      count: totalOf(parts),
      groupId: await groupIdOf({ ...key, variants: [pattern] }),
    })),
  );
}
