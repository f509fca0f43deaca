/**
 * The runs that match a query, by workflow type. Temporal cannot count by type and allows few calls, so the runs are
 * listed. Where they are too many, the busiest types are counted and sampled, and the others are still listed.
 */
import { mapLimited } from '../../../core/map-limited.js';
import { allOf, equals, isMatchable, noneOf, timeBound } from '../../temporal/query.js';
import type { RunInfo, StatusCounts } from '../../temporal/run-info.js';
import type { Visibility } from '../../temporal/visibility.js';
import { groupBy, totalWeight } from '../../trail/stats/samples.js';

const PAGE = 1000;
const MAX_COUNTED_TYPES = 20;

/** `from` is included, and `to` is not. */
export interface Period {
  readonly from: number;
  readonly to: number;
}

export interface SampledRun {
  readonly info: RunInfo;
  readonly weight: number;
}

export interface RunsOfType {
  /** Exact. */
  readonly counts: StatusCounts;
  readonly runs: readonly SampledRun[];
  /** Whether `runs` are all of them. */
  readonly isWhole: boolean;
}

/** A part of the runs, which is sampled apart so that the sample has some of each part. */
export interface Stratum {
  readonly runs: readonly SampledRun[];
  /** Exact. */
  readonly counts: StatusCounts;
}

export interface Census {
  readonly types: ReadonlyMap<string, RunsOfType>;
  /** One for each part that was asked for, if the runs were sampled. */
  readonly strata?: readonly Stratum[];
  /** The runs of the types that were neither listed nor counted. */
  readonly leftOut: number;
}

export interface Sampling {
  /** Up to this many runs are listed whole. */
  readonly mostListed: number;
  /** Conditions that divide the runs among them. */
  readonly parts: readonly string[];
}

export function divided({ from, to }: Period, count: number): Period[] {
  const edge = (index: number): number => from + Math.round(((to - from) * index) / count);
  return Array.from({ length: count }, (_, index) => ({ from: edge(index), to: edge(index + 1) }));
}

export function closedIn({ from, to }: Period): string {
  return allOf(timeBound('CloseTime', '>=', from), timeBound('CloseTime', '<', to));
}

export function countsOf(runs: readonly SampledRun[]): StatusCounts {
  const byStatus = groupBy(runs, ({ info }) => info.closedAs ?? 'RUNNING');
  return Object.fromEntries([...byStatus].map(([status, { length }]) => [status, length]));
}

export function totalOf(counts: StatusCounts): number {
  return Object.values(counts).reduce((sum, count) => sum + count, 0);
}

export const byType = (runs: readonly SampledRun[]): Map<string, SampledRun[]> =>
  groupBy(runs, ({ info }) => info.name);

async function listWhole(visibility: Visibility, query: string): Promise<SampledRun[]> {
  const runs: SampledRun[] = [];
  for await (const page of visibility.listRuns(query, PAGE)) runs.push(...page.map((info) => ({ info, weight: 1 })));
  return runs;
}

/** Temporal lists in one order only, so the sample of a part is its latest runs. */
async function sampleStratum(visibility: Visibility, query: string): Promise<Stratum> {
  const listed = (await visibility.firstRuns(query, PAGE)).map((info) => ({ info, weight: 1 }));
  // A server may be set to give shorter pages, so only an empty one proves that there is no more.
  const counts = listed.length === 0 ? {} : await visibility.countByStatus(query);
  const weight = Math.max(1, totalOf(counts) / listed.length);
  return { runs: listed.map(({ info }) => ({ info, weight })), counts };
}

/** The runs or a sample of them, with no counts. */
export async function sampleRuns(
  visibility: Visibility,
  query: string,
  { mostListed, parts }: Sampling,
): Promise<{ runs: SampledRun[]; strata?: Stratum[] }> {
  const count = await visibility.countRuns(query);
  if (count <= mostListed) return { runs: count === 0 ? [] : await listWhole(visibility, query) };
  const strata = await mapLimited(parts, (part) => sampleStratum(visibility, allOf(query, part)));
  return { runs: strata.flatMap(({ runs }) => runs), strata };
}

function wholeTypes(runs: readonly SampledRun[]): [string, RunsOfType][] {
  return [...byType(runs)].map(([name, each]) => [name, { counts: countsOf(each), runs: each, isWhole: true }]);
}

export async function takeCensus(visibility: Visibility, query: string, sampling: Sampling): Promise<Census> {
  const { runs, strata } = await sampleRuns(visibility, query, sampling);
  if (!strata) return { types: new Map(wholeTypes(runs)), leftOut: 0 };

  const sampled = [...byType(runs)].filter(([name]) => isMatchable(name));
  const busiestFirst = sampled.sort(([, a], [, b]) => totalWeight(b) - totalWeight(a));
  // A list gives more detail than a count, so count only as many types as it takes to make the rest small enough to
  // list.
  let rest = totalWeight(runs);
  const busy = busiestFirst.slice(0, MAX_COUNTED_TYPES).filter(([, each]) => {
    const isNeeded = rest > sampling.mostListed / 2;
    rest -= totalWeight(each);
    return isNeeded;
  });
  const counted = await mapLimited(busy, async ([name, each]): Promise<[string, RunsOfType]> => {
    const counts = await visibility.countByStatus(allOf(query, equals('WorkflowType', name)));
    return [name, { counts, runs: each, isWhole: false }];
  });

  const busyNames = busy.map(([name]) => name);
  const ofOthers = allOf(query, noneOf('WorkflowType', busyNames));
  const others = await visibility.countRuns(ofOthers);
  const isListable = others <= sampling.mostListed;
  const listed = isListable && others > 0 ? await listWhole(visibility, ofOthers) : [];
  return { types: new Map([...counted, ...wholeTypes(listed)]), strata, leftOut: isListable ? 0 : others };
}
