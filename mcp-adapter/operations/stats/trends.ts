/** Turns a type's runs and their calls into series, and finds what has changed in each. */
import { memoOf, type RunInfo } from '../../temporal/run-info.js';
import type { ClosedStatus } from '../../trail/events.js';
import type { Call } from '../../trail/stats/calls.js';
import { durationTrendOf, trendOf, type Observation, type Trend } from '../../trail/stats/changes.js';
import { hasHadTimeToEnd } from '../../trail/stats/comparable.js';
import { groupBy, percentile } from '../../trail/stats/samples.js';
import type { Period, SampledRun } from './census.js';
import type { ReadRun, TypeRuns } from './step-sample.js';
import { runDuration } from './usual.js';

export interface NamedTrend extends Trend {
  readonly workflow: string;
  /** Absent for the runs as a whole. */
  readonly step?: string;
}

/** 1 for a failure and 0 for a success. A run that someone stopped or reset is neither. */
const FAILURE_VALUES: Readonly<Partial<Record<ClosedStatus | 'RUNNING', number>>> = {
  COMPLETED: 0,
  CONTINUED_AS_NEW: 0,
  FAILED: 1,
  TIMED_OUT: 1,
};

/** The calls of one run are alike, so they count as one observation in each of this many parts of the period. */
const PARTS_OF_PERIOD = 48;

function buildsOf(info: RunInfo, build = info.buildId): string[] {
  return [memoOf(info)?.version, build].filter((each) => each !== undefined);
}

/** The period and the one before it. */
const withPreviousPeriod = ({ from, to }: Period): Period => ({ from: from - (to - from), to });

function comparable(
  durations: readonly Observation[],
  ofEnded: readonly Observation[],
  openSince: readonly number[] | undefined,
  period: Period,
): Observation[] {
  const { from, to } = withPreviousPeriod(period);
  const isFair = hasHadTimeToEnd(ofEnded, openSince, to);
  return durations.filter(({ at }) => at >= from && isFair(at));
}

/** Of a period that is over, the runs that closed after it are missing, and a sample lacks others. */
const showsAllOpen = (runs: readonly SampledRun[], period: Period, now: number): boolean =>
  period.to >= now && runs.every(({ info, weight }) => info.closedAs !== undefined || weight === 1);

export function failuresOf(runs: readonly SampledRun[]): Observation[] {
  return runs.flatMap(({ info, weight }) => {
    const value = FAILURE_VALUES[info.closedAs ?? 'RUNNING'];
    return value === undefined ? [] : { at: info.closedAt ?? 0, value, weight, builds: buildsOf(info) };
  });
}

export function durationsOf(runs: readonly SampledRun[]): Observation[] {
  return runs
    .filter(({ info }) => info.closedAs === 'COMPLETED')
    .map(({ info, weight }) => ({
      at: info.dueAt ?? info.startedAt,
      value: runDuration(info, 0),
      weight,
      builds: buildsOf(info),
    }));
}

export function trendsOfRuns({ name, closed, before, open }: TypeRuns, period: Period, now: number): NamedTrend[] {
  const runs = [...before, ...closed];
  const durations = durationsOf(runs);
  const openSince = showsAllOpen(open, period, now) ? open.map(({ info }) => info.dueAt ?? info.startedAt) : undefined;
  return [
    trendOf(failuresOf(runs), 'failureRate', period.from),
    durationTrendOf(comparable(durations, durations, openSince, period), period.from),
  ].map((trend) => ({ workflow: name, ...trend }));
}

/** Calls that one run made to one step at about the same time. */
interface Burst {
  readonly run: ReadRun;
  readonly calls: readonly Call[];
}

/** One observation for each burst that has values: the one at this share of them. */
function observe(bursts: readonly Burst[], share: number, valueOf: (call: Call) => number | undefined): Observation[] {
  return bursts.flatMap(({ run: { info, weight }, calls }) => {
    const measured = calls.flatMap((call) => {
      const value = valueOf(call);
      return value === undefined ? [] : { call, value };
    });
    const value = percentile(measured, share);
    const call = measured.find((each) => each.value === value)?.call;
    return call && value !== undefined ? { at: call.startedAt, value, weight, builds: buildsOf(info, call.build) } : [];
  });
}

function trendsOfStep(bursts: readonly Burst[], period: Period, hasAllOpenCalls: boolean): Trend[] {
  const ended = observe(bursts, 0.5, ({ isOpen, isWait, durationMs }) => (isOpen || isWait ? undefined : durationMs));
  const usualMs = percentile(ended, 0.5) ?? Infinity;
  // An open call has taken at least so long, which tells something only once that is longer than usual.
  const durations = observe(bursts, 0.5, ({ isOpen, isWait, durationMs = -1 }) =>
    isWait || durationMs < (isOpen ? usualMs : 0) ? undefined : durationMs,
  );
  const failures = observe(bursts, 1, ({ isOpen, hasFailed }) =>
    isOpen && !hasFailed ? undefined : Number(hasFailed),
  );
  const open = bursts.flatMap(({ calls }) => calls.filter(({ isOpen }) => isOpen));
  const openSince = hasAllOpenCalls ? open.map(({ startedAt }) => startedAt) : undefined;
  return [
    trendOf(failures, 'failureRate', period.from),
    durationTrendOf(comparable(durations, ended, openSince, period), period.from),
    trendOf(
      observe(bursts, 0.5, ({ queuedMs }) => queuedMs),
      'queuedP50Ms',
      period.from,
    ),
  ];
}

export function trendsOfSteps(workflow: string, runs: readonly ReadRun[], period: Period, now: number): NamedTrend[] {
  const hasAllOpenCalls = showsAllOpen(runs, period, now);
  const { from, to } = withPreviousPeriod(period);
  const partMs = (period.to - period.from) / PARTS_OF_PERIOD;
  const bursts = runs.flatMap((run) => {
    const inReach = run.calls.filter(({ startedAt }) => startedAt >= from && startedAt < to);
    const together = groupBy(inReach, ({ name, startedAt }) => `${Math.floor(startedAt / partMs)} ${name}`);
    return [...together.values()].map((calls) => ({ run, calls }));
  });
  return [...groupBy(bursts, ({ calls }) => calls[0]?.name)].flatMap(([step, each]) =>
    trendsOfStep(each, period, hasAllOpenCalls).map((trend) => ({ workflow, step, ...trend })),
  );
}
