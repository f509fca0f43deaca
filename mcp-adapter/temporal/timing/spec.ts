/** A schedule's timing as Temporal stores it. */
import type proto from '@temporalio/proto';
import { asText } from '../../../core/loose.js';
import { cronWords, hasDayAndWeekday, type CronFields } from '../../../workflows/language/definition/triggers/cron.js';
import type { CronTiming, DayAndWeekday, Timing } from '../../../workflows/language/definition/triggers/timing.js';
import { millis } from '../parse/raw.js';
import { adjustedZone } from './clock-changes.js';
import { toTzif } from './tzif.js';

export type Spec = proto.temporal.api.schedule.v1.IScheduleSpec;
type Calendar = proto.temporal.api.schedule.v1.IStructuredCalendarSpec;
type Range = proto.temporal.api.schedule.v1.IRange;

const numbers = (least: number, most: number): number[] =>
  Array.from({ length: most - least + 1 }, (_, index) => least + index);

const EVERY_DAY = { days: numbers(1, 31), months: numbers(1, 12), weekdays: numbers(0, 6) };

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

function cronSpec({ cron, fields, dayAndWeekday }: CronTiming, timezone: string): Spec {
  // All the fields of a calendar must match, and a time that two calendars match fires once.
  const calendars =
    dayAndWeekday === 'either'
      ? [
          { ...fields, weekdays: EVERY_DAY.weekdays },
          { ...fields, days: EVERY_DAY.days },
        ]
      : [fields];
  // Temporal does not keep a cron's text, other than as a comment.
  const structuredCalendar = calendars.map((calendar) => calendarOf(calendar, cron));
  const zone = adjustedZone(calendars, timezone);
  if (!zone) return { structuredCalendar };
  // East of Greenwich, Temporal fires the hour before a repeated one again, an hour later.
  const otherHours = numbers(0, 23).filter((hour) => !fields.hours.includes(hour));
  const excluded = calendarOf({ ...EVERY_DAY, minutes: numbers(0, 59), hours: otherHours });
  return {
    structuredCalendar,
    excludeStructuredCalendar: otherHours.length > 0 ? [excluded] : [],
    timezoneData: toTzif(zone),
  };
}

export function specOf(timing: Timing, timezone: string | undefined): Spec {
  // The generated type asks for a Long, and its encoder takes a number too.
  const times: Spec =
    'everyMs' in timing
      ? { interval: [{ interval: { seconds: (timing.everyMs / 1000) as never } }] }
      : cronSpec(timing, timezone ?? 'UTC');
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
