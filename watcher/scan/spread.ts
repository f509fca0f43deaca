import type { RunInfo } from '../../mcp-adapter/temporal/run-info.js';

/** So that a fault in 1% of the runs, if they are neighbours, fills a whole part. */
const PARTS = 200;

function shuffled<T>(items: readonly T[]): T[] {
  const keyed = items.map((item) => ({ item, key: Math.random() }));
  return keyed.sort((a, b) => a.key - b.key).map(({ item }) => item);
}

/**
 * Orders runs so that any section of the order is a fair sample of all. A fault tends to affect one type, or the runs
 * of one period. So they are sorted by both and split into parts, and the parts take turns, each with a run drawn at
 * random.
 */
export function spread<T extends Pick<RunInfo, 'name' | 'startedAt'>>(runs: readonly T[]): T[] {
  const sorted = runs.toSorted((a, b) => (a.name === b.name ? a.startedAt - b.startedAt : a.name < b.name ? -1 : 1));
  const edge = (part: number): number => Math.floor((part * sorted.length) / PARTS);
  const parts = shuffled(
    Array.from({ length: PARTS }, (_, part) => shuffled(sorted.slice(edge(part), edge(part + 1)))),
  );
  const turns = Array.from({ length: Math.ceil(sorted.length / PARTS) }, (_, turn) => turn);
  return turns.flatMap((turn) => parts.flatMap((part) => part[turn] ?? []));
}
