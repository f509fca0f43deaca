/** What has got worse or better in a series. A change must be both significant and large enough to matter. */
import { mean, percentile, type Measurement } from './samples.js';
import { isHigher, segmentsOf, type Threshold } from './segments.js';

export interface Observation extends Measurement {
  readonly at: number;
  /** The flow's version and the worker's build, where known. */
  readonly builds: readonly string[];
}

type Series = readonly Observation[];

const inOrder = (series: Series): Series => series.toSorted((a, b) => a.at - b.at);

interface Measure {
  readonly levelOf: (series: Series) => number | undefined;
  readonly thresholdOf: Threshold;
  readonly isMuchHigher: (level: number, other: number) => boolean;
}

const isMuchSlower = (ms: number, other: number): boolean =>
  (ms - other >= 250 && ms >= 1.5 * other) || (ms - other >= 5000 && ms >= 1.1 * other);

const MEDIAN: Measure = {
  levelOf: (series) => percentile(series, 0.5),
  // A window that is slower throughout has all of the slowest values.
  thresholdOf: (descending, size) => descending[size - 1] ?? 0,
  isMuchHigher: isMuchSlower,
};

const MEASURES = {
  /** The values are 1 for a failure and 0 for a success. */
  failureRate: {
    levelOf: mean,
    thresholdOf: () => 1,
    isMuchHigher: (rate, other) => (rate - other >= 0.01 && rate >= 1.5 * other) || rate - other >= 0.15,
  },
  p50Ms: MEDIAN,
  p95Ms: {
    levelOf: (series) => percentile(series, 0.95),
    thresholdOf: (descending, size) => descending[Math.floor(size / 5)] ?? 0,
    isMuchHigher: isMuchSlower,
  },
  queuedP50Ms: MEDIAN,
} as const satisfies Record<string, Measure>;

export type Metric = keyof typeof MEASURES;
export const METRICS = Object.keys(MEASURES) as [Metric, ...Metric[]];

export interface Change {
  readonly metric: Metric;
  readonly before: number;
  readonly now: number;
  readonly since: number;
  /** The build that came with it. */
  readonly build?: string;
}

export interface Improvement extends Change {
  /** When it had got worse, if the series shows that. */
  readonly worseSince?: number;
}

export interface Trend {
  readonly worse?: Change;
  readonly better?: Improvement;
}

/** Joins the neighbours that differ too little to matter, so that such a shift does not hide the change before it. */
function withoutSmallShifts(segments: readonly Series[], differ: (a: Series, b: Series) => boolean): Series[] {
  const joined: Series[] = [];
  for (const segment of segments) {
    const last = joined.pop();
    if (!last) joined.push(segment);
    else joined.push(...(differ(last, segment) ? [last, segment] : [[...last, ...segment]]));
  }
  return joined;
}

const MIN_SHARE_OF_RISE = 0.1;

/**
 * Trims the start of a bad stretch. Segments are cut by rank, so one that a bad deploy made far slower may begin with a
 * busy hour that was only a little slower.
 */
function fromRise(stretch: Series, usualLevel: number, badLevel: number): Series {
  const least = usualLevel + MIN_SHARE_OF_RISE * (badLevel - usualLevel);
  return stretch.slice(stretch.findIndex(({ value }) => value >= least));
}

/** How many affected observations tell which build came with a change. */
const BUILD_SAMPLE_SIZE = 10;

/**
 * The build that most of the first affected observations have, and that few had just before. Only some workers may
 * have a new build, so the others do not count.
 */
function newBuild(earlier: Series, later: Series, isAffected: (each: Observation) => boolean): string | undefined {
  const affected = later.filter(isAffected).slice(0, BUILD_SAMPLE_SIZE);
  // The rarer they are, the less exactly the change is placed, so this looks as far back as it had to look ahead.
  const ahead = 1 + later.findIndex((each) => each === affected.at(-1));
  const before = earlier.slice(-Math.max(BUILD_SAMPLE_SIZE, ahead));
  // Where the earlier runs name no build, nothing says that this one is new.
  if (before.every(({ builds }) => builds.length === 0)) return undefined;
  const shareIn = (series: Series, build: string): number =>
    series.filter(({ builds }) => builds.includes(build)).length / series.length;
  return affected
    .flatMap(({ builds }) => builds)
    .find((build) => shareIn(affected, build) > 0.5 && shareIn(before, build) < 0.5);
}

const DAY_MS = 86_400_000;
/** Fewer observations than this say nothing of what a time of day is like. */
const MIN_OF_HOURS = 3;

/** The same hours as a stretch's, a day earlier. Undefined if too little is known of them, or they reach `before`. */
function dayEarlier(series: Series, stretch: Series, before: number): Series | undefined {
  const [from = 0, to = 0] = [stretch[0], stretch.at(-1)].map((each) => (each?.at ?? 0) - DAY_MS);
  const hours = series.filter(({ at }) => at >= from && at <= to);
  return to < before && hours.length >= MIN_OF_HOURS ? hours : undefined;
}

/**
 * Whether a series ends worse than it used to be, and whether it ends better than it has just been. Both hold
 * for a partial recovery.
 *
 * @param from The start of the period that is asked about. Earlier observations serve only for comparison.
 */
export function trendOf(observations: Series, metric: Metric, from: number): Trend {
  const { levelOf, thresholdOf, isMuchHigher }: Measure = MEASURES[metric];
  const level = (series: Series): number => levelOf(series) ?? 0;
  const startOf = (series: Series): number => series[0]?.at ?? 0;
  const isWorse = (series: Series, other: Series): boolean =>
    isMuchHigher(level(series), level(other)) && isHigher(series, other, thresholdOf);

  const ordered = inOrder(observations);
  const segments = withoutSmallShifts(
    segmentsOf(ordered, thresholdOf),
    (a, b) => isMuchHigher(level(a), level(b)) || isMuchHigher(level(b), level(a)),
  );
  const [previous, last] = segments.slice(-2);
  if (!previous || !last?.some(({ at }) => at >= from)) return {};

  // For each segment that is worse than usual: the unbroken run of such segments up to it, from where that rose.
  const onsets: (Series | undefined)[] = [];
  let usual: Series = [];
  for (const segment of segments) {
    const isBad = isWorse(segment, usual);
    onsets.push(isBad ? fromRise([...(onsets.at(-1) ?? []), ...segment], level(usual), level(segment)) : undefined);
    if (!isBad) usual = [...usual, ...segment];
  }

  const [earlierOnset, onset] = onsets.slice(-2);
  const now = level(last);
  const fix = newBuild(previous, last, () => true);
  const usualLevel = level(usual);
  const build = onset && newBuild(usual, onset, ({ value }) => value > usualLevel);
  // Slowness that was as bad at the same hours a day earlier is the day's load. Failures count however often they come.
  const isDaily = (stretch: Series, began: Series, goodLevel: number): boolean => {
    const hours = metric === 'failureRate' ? undefined : dayEarlier(ordered, stretch, startOf(began));
    return hours !== undefined && isMuchHigher(level(hours), goodLevel) && !isMuchHigher(level(stretch), level(hours));
  };
  const isBetter =
    startOf(last) >= from && isWorse(previous, last) && !isDaily(previous, earlierOnset ?? previous, now);
  const isNewRegression = onset && (build !== undefined || !isDaily(last, onset, usualLevel));
  return {
    worse: isNewRegression ? { metric, before: usualLevel, now, since: startOf(onset), build } : undefined,
    better: isBetter
      ? {
          ...{ metric, before: level(previous), now, build: fix },
          // The last runs of a bad build may have been lucky.
          since: last.find(({ builds }) => fix !== undefined && builds.includes(fix))?.at ?? startOf(last),
          worseSince: earlierOnset && startOf(earlierOnset),
        }
      : undefined,
  };
}

/** The stretches whose median is like the present one. */
function atPresentMedian(observations: Series): Series {
  const segments = segmentsOf(inOrder(observations), MEDIAN.thresholdOf);
  const medians = segments.map((segment) => MEDIAN.levelOf(segment) ?? 0);
  const present = medians.at(-1) ?? 0;
  const isAlike = (median = 0): boolean => !isMuchSlower(median, present) && !isMuchSlower(present, median);
  return segments.filter((_, index) => isAlike(medians[index])).flat();
}

/**
 * A change of the median takes priority. The 95th percentile finds a change that affects only some calls. It needs more
 * calls to show a recovery, so it leaves out the stretches in which the median differed.
 */
export function durationTrendOf(observations: Series, from: number): Trend {
  const ofMedian = trendOf(observations, 'p50Ms', from);
  const ofTail = trendOf(atPresentMedian(observations), 'p95Ms', from);
  return { worse: ofMedian.worse ?? ofTail.worse, better: ofMedian.better ?? ofTail.better };
}
