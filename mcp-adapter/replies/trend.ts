/** A histogram of when a group's executions ran into its cause. */
import { iso } from '../../core/time.js';

const MINUTE_MS = 60_000;
const MAX_BUCKETS = 24;
/** Each is a multiple of the one before, so two trends can be added exactly. Beyond the last, widths double. */
const BUCKET_MINUTES = [1, 5, 15, 30, 60, 120, 360, 720, 1440];

export interface Trend {
  readonly from: string;
  readonly bucketMs: number;
  /** The last bucket holds the time of the call. */
  readonly counts: readonly number[];
}

interface Point {
  readonly at: number;
  readonly count: number;
}

function widerThan(bucketMs: number): number {
  const minutes = BUCKET_MINUTES.find((each) => each * MINUTE_MS > bucketMs);
  return minutes === undefined ? 2 * bucketMs : minutes * MINUTE_MS;
}

function inBuckets(points: readonly Point[], now: number, leastBucketMs: number): Trend {
  const earliest = points.reduce((first, { at, count }) => (count > 0 ? Math.min(first, at) : first), now);
  let bucketMs = leastBucketMs;
  const indexOf = (at: number): number =>
    MAX_BUCKETS - 1 - (Math.floor(now / bucketMs) - Math.floor(Math.min(at, now) / bucketMs));
  while (indexOf(earliest) < 0) bucketMs = widerThan(bucketMs);
  const counts = Array<number>(MAX_BUCKETS).fill(0);
  for (const { at, count } of points) if (count > 0) counts[indexOf(at)] = (counts[indexOf(at)] ?? 0) + count;
  return { from: iso((Math.floor(now / bucketMs) - MAX_BUCKETS + 1) * bucketMs), bucketMs, counts };
}

export function trendOf(times: readonly number[], now: number): Trend {
  return inBuckets(
    times.map((at) => ({ at, count: 1 })),
    now,
    MINUTE_MS,
  );
}

export function sumOfTrends(trends: readonly Trend[]): Trend {
  const points = trends.flatMap(({ from, bucketMs, counts }) =>
    counts.map((count, index) => ({ at: Date.parse(from) + index * bucketMs, count })),
  );
  return inBuckets(points, Math.max(...points.map(({ at }) => at)), Math.max(...trends.map((each) => each.bucketMs)));
}
