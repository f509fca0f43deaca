/** How a namespace's workflows did over a period, and what changed. The number of calls hardly grows with the number of runs. */
import type { TokenUsage } from '../../../core/usage.js';
import type { Temporal } from '../../temporal/connect.js';
import { allOf, equals, IS_OPEN, timeBound } from '../../temporal/query.js';
import type { StatusCounts } from '../../temporal/run-info.js';
import { percentile } from '../../trail/stats/samples.js';
import {
  byType,
  closedIn,
  divided,
  sampleRuns,
  takeCensus,
  totalOf,
  type Census,
  type Period,
  type SampledRun,
} from './census.js';
import { bucketsOf, failuresIn, stepFiguresOf, type Bucket, type StepFigures } from './figures.js';
import { sampleSteps, type StepSample, type TypeRuns } from './step-sample.js';
import { tokensOf } from './tokens.js';
import { durationsOf, trendsOfRuns, trendsOfSteps, type NamedTrend } from './trends.js';

const BUCKETS = 12;
const PARTS_BEFORE = 4;
/** Up to this many runs that closed in the period are listed whole, and half as many of the open and the earlier ones. */
const MAX_LISTED = 10_000;

export const ESTIMATES = ['durations', 'buckets', 'changes', 'tokenUsage'] as const;

export interface StatsRequest {
  readonly workflowName?: string;
  readonly period: Period;
  readonly now: number;
  readonly mostListed?: number;
}

export interface WorkflowStats {
  readonly name: string;
  readonly counts: StatusCounts;
  readonly p50Ms?: number;
  readonly p95Ms?: number;
  readonly tokenUsage: TokenUsage | null;
  readonly buckets: readonly (Bucket & { readonly tokenUsage: TokenUsage | null })[];
  /** Which of these come from a sample. */
  readonly estimated: readonly (typeof ESTIMATES)[number][];
  /** How many of the histories of the runs in `counts` were read. */
  readonly histories: number;
}

export interface Stats {
  /** Those that changed come first, then those with the most failures, then the busiest. */
  readonly workflows: readonly WorkflowStats[];
  /** Only for one workflow. */
  readonly steps: readonly StepFigures[];
  readonly trends: readonly NamedTrend[];
  readonly unreadHistories: number;
  /** The runs of the types that were too many to list or count. */
  readonly leftOut: number;
}

interface Type extends TypeRuns {
  readonly counts: StatusCounts;
  /** Whether `closed` is all of those runs. */
  readonly isWhole: boolean;
}

function typesOf(closed: Census, open: Census, before: readonly SampledRun[]): Type[] {
  const earlier = byType(before);
  // A type that one census left out would have counts that are too low.
  const isKnown = (name: string): boolean =>
    [closed, open].every(({ types, leftOut }) => leftOut === 0 || types.has(name));
  return [...new Set([...closed.types.keys(), ...open.types.keys()])].filter(isKnown).map((name) => {
    const [ofClosed, ofOpen] = [closed.types.get(name), open.types.get(name)];
    return {
      name,
      counts: { ...ofOpen?.counts, ...ofClosed?.counts },
      isWhole: ofClosed?.isWhole ?? true,
      closed: ofClosed?.runs ?? [],
      open: ofOpen?.runs ?? [],
      before: earlier.get(name) ?? [],
    };
  });
}

function leftOutOf({ types, leftOut }: Census, kept: readonly Type[]): number {
  const names = new Set(kept.map(({ name }) => name));
  return [...types].reduce((sum, [name, { counts }]) => sum + (names.has(name) ? 0 : totalOf(counts)), leftOut);
}

function byImportance(types: readonly Type[], trends: readonly NamedTrend[]): Type[] {
  const changed = new Set(trends.flatMap(({ workflow, worse, better }) => ((worse ?? better) ? workflow : [])));
  return types.toSorted(
    (a, b) =>
      Number(changed.has(b.name)) - Number(changed.has(a.name)) ||
      failuresIn(b.counts) - failuresIn(a.counts) ||
      totalOf(b.counts) - totalOf(a.counts) ||
      a.name.localeCompare(b.name),
  );
}

function bucketsOfType({ closed, isWhole }: Type, { strata = [], types, leftOut }: Census, period: Period): Bucket[] {
  if (isWhole) {
    // They begin with the first run, so that ten minutes of runs in a period of a day still show how they went.
    const from = closed.reduce((first, { info }) => Math.min(first, info.closedAt ?? first), period.to);
    return bucketsOf(closed, divided({ from, to: period.to }, BUCKETS));
  }
  // Temporal counted each bucket for all types together.
  const isOnlyType = types.size === 1 && leftOut === 0;
  return bucketsOf(closed, divided(period, BUCKETS), isOnlyType ? strata.map(({ counts }) => counts) : []);
}

function statsOfType(type: Type, buckets: Bucket[], sample: StepSample | undefined): WorkflowStats {
  const durations = durationsOf(type.closed);
  const { usage, isExact, usageIn } = tokensOf(type, totalOf({ ...type.counts, RUNNING: 0 }), sample?.runs ?? []);
  const isEstimated = (figure: (typeof ESTIMATES)[number]): boolean =>
    !(figure === 'tokenUsage' ? isExact : type.isWhole);
  return {
    name: type.name,
    counts: type.counts,
    p50Ms: percentile(durations, 0.5),
    p95Ms: percentile(durations, 0.95),
    tokenUsage: usage,
    buckets: buckets.map((bucket) => ({ ...bucket, tokenUsage: usageIn(bucket) })),
    estimated: ESTIMATES.filter(isEstimated),
    histories: sample?.runs.filter(({ isBefore }) => !isBefore).length ?? 0,
  };
}

export async function gatherStats(
  clients: Pick<Temporal, 'executions' | 'histories' | 'visibility'>,
  { workflowName, period, now, mostListed = MAX_LISTED }: StatsRequest,
): Promise<Stats> {
  const { visibility } = clients;
  const ofType = equals('WorkflowType', workflowName);
  const earlier = { from: Math.max(0, period.from - (period.to - period.from)), to: period.from };
  const [closed, open, before] = await Promise.all([
    takeCensus(visibility, allOf(ofType, closedIn(period)), {
      mostListed,
      parts: divided(period, BUCKETS).map(closedIn),
    }),
    takeCensus(visibility, allOf(ofType, IS_OPEN, timeBound('StartTime', '<', period.to)), {
      mostListed: mostListed / 2,
      parts: [''],
    }),
    sampleRuns(visibility, allOf(ofType, closedIn(earlier)), {
      mostListed: mostListed / 2,
      parts: divided(earlier, PARTS_BEFORE).map(closedIn),
    }),
  ]);

  const known = typesOf(closed, open, before.runs);
  // A query cannot hold every name, and then matches more.
  const types = known.filter(({ name }) => name === (workflowName ?? name));
  const ofRuns = types.flatMap((type) => trendsOfRuns(type, period, now));
  const samples = await sampleSteps(clients, byImportance(types, ofRuns), now);
  const trends = [...ofRuns, ...[...samples].flatMap(([name, { runs }]) => trendsOfSteps(name, runs, period, now))];
  const ofNamed = workflowName === undefined ? undefined : samples.get(workflowName);
  return {
    workflows: byImportance(types, trends).map((type) =>
      statsOfType(type, bucketsOfType(type, closed, period), samples.get(type.name)),
    ),
    steps: stepFiguresOf(ofNamed?.runs.filter(({ isBefore }) => !isBefore) ?? [], period),
    trends,
    unreadHistories: [...samples.values()].reduce((sum, { unread }) => sum + unread, 0),
    leftOut: leftOutOf(closed, known) + leftOutOf(open, known),
  };
}
