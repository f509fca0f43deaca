import { createHash } from 'node:crypto';

/** Six hex digits that depend only on the parts. */
export const hashOf = (...parts: unknown[]) =>
  createHash('sha256').update(JSON.stringify(parts)).digest('hex').slice(0, 6);

/** Choices that depend only on the seed. */
export function randomFrom(...seed: unknown[]) {
  let draws = 0;
  const next = () => parseInt(hashOf(seed, draws++), 16) / 16 ** 6;
  const between = (least: number, most: number) => least + Math.floor(next() * (most - least + 1));
  const pick = <T>(choices: readonly T[]): T => choices[between(0, choices.length - 1)];
  return {
    between,
    pick,
    chance: (probability: number) => next() < probability,
    weighted: <T extends string>(weights: Record<T, number>) =>
      pick(Object.entries<number>(weights).flatMap(([choice, weight]) => Array<T>(weight).fill(choice as T))),
  };
}

export type Random = ReturnType<typeof randomFrom>;
