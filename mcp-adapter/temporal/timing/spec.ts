/** A schedule's timing as Temporal stores it. */
import type proto from '@temporalio/proto';
import { asText } from '../../../core/loose.js';
import { adjustedZone, calendarsOf, EVERY_DAY } from '../../../project/triggers/clock-changes.js';
import { cronWords, hasDayAndWeekday, type CronFields } from '../../../workflows/language/definition/triggers/cron.js';
import type { CronTiming, DayAndWeekday, Timing } from '../../../workflows/language/definition/triggers/timing.js';
import { millis } from '../parse/raw.js';
import { toTzif } from './tzif.js';

export type Spec = proto.temporal.api.schedule.v1.IScheduleSpec;
type Calendar = proto.temporal.api.schedule.v1.IStructuredCalendarSpec;
type Range = proto.temporal.api.schedule.v1.IRange;

/** Joins neighbours, so that Temporal's own tools show 1-31 and not 31 values. */
function rangesOf(values: readonly number[]): Range[] {
  const ranges: { start: number; end: number }[] = [];
  for (const value of [...new Set(values)].sort((a, b) => a - b)) {
    const last = ranges.at(-1);
    if (last?.end === value - 1) last.end = value;
    else ranges.push({ start: value, end: value });
  }
  return ranges;
}

function valuesIn(ranges: readonly Range[] | null | undefined): number[] {
  const values = new Set<number>();
  for (const { start, end, step } of ranges ?? []) {
    // An end or a step that was left out reads as 0.
    const first = start ?? 0;
    for (let value = first; value <= Math.max(first, end ?? 0); value += Math.max(1, step ?? 1)) values.add(value);
  }
  return [...values];
}

function calendarOf({ minutes, hours, days, months, weekdays }: CronFields, comment?: string): Calendar {
  return {
    second: rangesOf([0]),
    minute: rangesOf(minutes),
    hour: rangesOf(hours),
    dayOfMonth: rangesOf(days),
    month: rangesOf(months),
    dayOfWeek: rangesOf(weekdays),
    comment,
  };
}

function groupBy<T>(items: Iterable<T>, keyOf: (item: T) => string | number): [T, ...T[]][] {
  const groups = new Map<string | number, [T, ...T[]]>();
  for (const item of items) {
    const group = groups.get(keyOf(item));
    if (group) group.push(item);
    else groups.set(keyOf(item), [item]);
  }
  return [...groups.values()];
}

/** Calendars for just these local times. Clocks change on a few dates, so each stands for many years. */
function datedCalendars(times: readonly number[]): Calendar[] {
  const dates = times.map((time) => new Date(time));
  const hours = groupBy(dates, (date) => Math.floor(date.getTime() / 3_600_000)).map((inHour) => ({
    year: inHour[0].getUTCFullYear(),
    fields: {
      minutes: inHour.map((date) => date.getUTCMinutes()),
      hours: [inHour[0].getUTCHours()],
      days: [inHour[0].getUTCDate()],
      months: [inHour[0].getUTCMonth() + 1],
      weekdays: EVERY_DAY.weekdays,
    },
  }));
  return groupBy(hours, ({ fields }) => JSON.stringify(fields)).map((alike) => ({
    ...calendarOf(alike[0].fields, 'Clock change'),
    year: rangesOf(alike.map(({ year }) => year)),
  }));
}

function cronSpec(timing: CronTiming, timezone: string | undefined): Spec {
  const calendars = calendarsOf(timing);
  // Temporal does not keep a cron's text, other than as a comment.
  const structuredCalendar = calendars.map((calendar) => calendarOf(calendar, timing.cron));
  const adjusted = adjustedZone(calendars, timezone);
  if (!adjusted) return { structuredCalendar };
  return {
    structuredCalendar: [...structuredCalendar, ...datedCalendars(adjusted.added)],
    excludeStructuredCalendar: datedCalendars(adjusted.dropped),
    timezoneData: toTzif(adjusted.zone),
  };
}

export function specOf(timing: Timing, timezone: string | undefined): Spec {
  // The generated type asks for a Long, and its encoder takes a number too.
  const times: Spec =
    'everyMs' in timing
      ? { interval: [{ interval: { seconds: (timing.everyMs / 1000) as never } }] }
      : cronSpec(timing, timezone);
  return { ...times, timezoneName: timezone };
}

export interface StoredTiming {
  readonly cron: string | null;
  /** Only for a cron that has both. */
  readonly dayAndWeekday?: DayAndWeekday;
  readonly everyMs: number | null;
  readonly timezone: string;
  /** False for one that is only ever triggered by hand. */
  readonly hasTimes: boolean;
  /** The same for two specs that differ at most in their zone's name, however their ranges are spelled. */
  readonly timingKey: string;
}

function timingKeyOf(spec: Spec): string {
  const valuesOf = ({ second, minute, hour, dayOfMonth, month, dayOfWeek, year, comment }: Calendar): unknown => [
    [second, minute, hour, dayOfMonth, month, dayOfWeek, year].map((ranges) => rangesOf(valuesIn(ranges))),
    comment ?? '',
  ];
  const lengthOf = (time: unknown): number => millis(time) ?? 0;
  return JSON.stringify([
    [spec.structuredCalendar, spec.excludeStructuredCalendar].map((calendars) => (calendars ?? []).map(valuesOf)),
    (spec.interval ?? []).map(({ interval, phase }) => [interval, phase].map(lengthOf)),
    [spec.startTime, spec.endTime, spec.jitter].map(lengthOf),
    Buffer.from(spec.timezoneData ?? []).toString('base64'),
  ]);
}

export function storedTimingOf(spec: Spec): StoredTiming {
  const [first, second] = spec.structuredCalendar ?? [];
  const cron = asText(first?.comment) ?? null;
  const hasBoth = cron !== null && cronWords(cron).length === 5 && hasDayAndWeekday(cron);
  return {
    cron,
    ...(hasBoth && { dayAndWeekday: second?.comment === cron ? 'either' : 'both' }),
    everyMs: millis(spec.interval?.[0]?.interval) ?? null,
    timezone: asText(spec.timezoneName) ?? 'UTC',
    hasTimes: [spec.structuredCalendar, spec.interval].some((times) => times?.length),
    timingKey: timingKeyOf(spec),
  };
}
