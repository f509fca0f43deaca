/**
 * Each call of a long scan finds its own part of a group. This puts the parts together, by cause.
 * The console uses it too, so it imports nothing that needs Node, and names only the fields that it joins.
 */
import { largestFirst, LEFT_OUT, MAX_BUILDS, MAX_EXAMPLES, MAX_VALUES, MAX_VARIANTS } from '../trail/group-limits.js';
import { groupBy } from '../trail/stats/samples.js';
import { joinedVariants, totalOf, type Variant } from './joined-variants.js';
import { sumOfTrends, type Trend } from './trend.js';

interface Tally {
  readonly value: string | null;
  readonly count: number;
}

interface Part {
  readonly cause: string;
  readonly count: number;
  readonly firstSeen: string;
  readonly lastSeen: string;
  readonly trend?: Trend;
  readonly executionIds: readonly string[];
  readonly groupId: string | null;
  readonly variants: readonly Variant[];
  readonly builds: { readonly counts: readonly Tally[]; readonly beganWith: string | null };
  readonly breakdown?: readonly Tally[];
  readonly nextActions: readonly unknown[];
}

interface Page {
  readonly examined: number;
  readonly groups: readonly Part[];
  readonly groupsLeftOut: number;
  readonly warnings: readonly Part[];
  readonly notices: readonly string[];
}

function topCounts<Counted extends { readonly count: number }>(all: readonly Counted[], most: number): Counted[] {
  return all.toSorted((a, b) => b.count - a.count).slice(0, most);
}

function joinedCounts(tallies: readonly Tally[], most: number): Tally[] {
  const byValue = [...groupBy(tallies, ({ value }) => value)];
  return topCounts(
    byValue.map(([value, parts]) => ({ value, count: totalOf(parts) })),
    most,
  );
}

async function joined(parts: readonly Part[]): Promise<Part> {
  const earliest = parts.reduce((a, b) => (b.firstSeen < a.firstSeen ? b : a));
  if (parts.length === 1) return earliest;
  // A groupId covers executions up to the time when it was made, so the last one covers all the parts.
  const { groupId, nextActions } = parts.at(-1) ?? earliest;
  const variants = parts.flatMap((part) => part.variants);
  const builds = joinedCounts(
    parts.flatMap((part) => part.builds.counts),
    MAX_BUILDS,
  );
  // The part that named a build did not know of the other parts' builds.
  const known = new Set([null, ...earliest.builds.counts.map(({ value }) => value)]);
  return {
    ...earliest,
    groupId,
    nextActions,
    count: totalOf(parts),
    lastSeen: parts.reduce((a, b) => (b.lastSeen > a.lastSeen ? b : a)).lastSeen,
    trend: earliest.trend && sumOfTrends(parts.flatMap((part) => part.trend ?? [])),
    executionIds: [...new Set(parts.flatMap((part) => part.executionIds))].slice(0, MAX_EXAMPLES),
    variants: groupId === null ? [] : topCounts(await joinedVariants(variants, groupId), MAX_VARIANTS),
    builds: {
      counts: builds,
      beganWith: builds.every(({ value }) => known.has(value)) ? earliest.builds.beganWith : null,
    },
    breakdown:
      earliest.breakdown &&
      joinedCounts(
        parts.flatMap((part) => part.breakdown ?? []),
        MAX_VALUES,
      ),
  };
}

async function byCause(groups: readonly Part[]): Promise<Part[]> {
  const causes = [...groupBy(groups, ({ cause }) => cause).values()];
  return (await Promise.all(causes.map(joined))).sort(largestFirst);
}

/** The replies of one scan, in their order, as one. The last has the totals. */
export async function joinedScan<Reply extends Page>(pages: readonly Reply[], last: Reply): Promise<Reply> {
  const leftOut = pages.flatMap(({ notices }) => notices.filter((notice) => notice.endsWith(LEFT_OUT)));
  return {
    ...last,
    examined: pages.reduce((sum, { examined }) => sum + examined, 0),
    groups: await byCause(pages.flatMap(({ groups }) => groups)),
    // Several pages may leave out the same cause, so a sum would be too many.
    groupsLeftOut: Math.max(...pages.map(({ groupsLeftOut }) => groupsLeftOut)),
    warnings: await byCause(pages.flatMap(({ warnings }) => warnings)),
    notices: [...new Set([...last.notices, ...leftOut])],
  };
}
