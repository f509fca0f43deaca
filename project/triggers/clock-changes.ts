/**
 * Makes each time of a cron fire once on the days when clocks change.
 *
 * Temporal matches a cron against the local clock, so it drops a time that is skipped and may double one that is
 * repeated. Server 1.31 also misfires in the hour before a repeated one east of Greenwich, and takes a day whose midnight
 * is skipped for the weekday before. But a schedule may bring its own definition of its zone. So a cron that would be
 * affected gets a copy of its zone in which each change is moved to an hour when the cron does not fire. Between the
 * real change and the moved one the copy's clock is off, so the times in that stretch are corrected one by one.
 */
import { zoneOf, type ClockChange, type Zone } from '../../platform/time-zones.js';
import type { CronFields } from '../../workflows/language/definition/triggers/cron.js';
import type { CronTiming } from '../../workflows/language/definition/triggers/timing.js';

const MINUTE_MS = 60_000;
const HOUR_MS = 60 * MINUTE_MS;
/** Older changes do not decide whether a zone is copied. A fixed date, so that the answer does not change with time. */
const RECENT = Date.UTC(2025, 0);

/** Temporal's calendars begin with this year. */
const EARLIEST = Date.UTC(2000, 0);
/** How far a change may be moved. */
const MAX_HOURS = 8 * 24;

const numbers = (least: number, most: number): number[] =>
  Array.from({ length: most - least + 1 }, (_, index) => least + index);

export const EVERY_DAY = { days: numbers(1, 31), months: numbers(1, 12), weekdays: numbers(0, 6) };

type Calendars = readonly CronFields[];

/** All the fields of a calendar must match, and a time that two calendars match fires once. */
export function calendarsOf({ fields, dayAndWeekday }: CronTiming): Calendars {
  if (dayAndWeekday !== 'either') return [fields];
  return [
    { ...fields, weekdays: EVERY_DAY.weekdays },
    { ...fields, days: EVERY_DAY.days },
  ];
}

/** Local times on the copy's clock. */
interface Corrections {
  /** These fire, though the cron does not match them. */
  readonly added: readonly number[];
  /** These do not, though it may. */
  readonly dropped: readonly number[];
}

type MovedChange = Corrections & { readonly change: ClockChange };
export type AdjustedZone = Corrections & { readonly zone: Zone };

const hourStart = (local: number): number => Math.floor(local / HOUR_MS) * HOUR_MS;

function firesInHourOf({ hours, days, months, weekdays }: CronFields, local: number): boolean {
  const date = new Date(local);
  return (
    hours.includes(date.getUTCHours()) &&
    days.includes(date.getUTCDate()) &&
    months.includes(date.getUTCMonth() + 1) &&
    weekdays.includes(date.getUTCDay())
  );
}

/** The cron's local times in each of the hours that a stretch of local time touches. */
function timesAround(calendars: Calendars, start: number, length: number): number[] {
  const times: number[] = [];
  for (let hour = hourStart(start); hour < start + length; hour += HOUR_MS) {
    const minutes = calendars.find((calendar) => firesInHourOf(calendar, hour))?.minutes ?? [];
    times.push(...minutes.map((minute) => hour + minute * MINUTE_MS));
  }
  return times;
}

function timesWithin(calendars: Calendars, start: number, length: number): number[] {
  return timesAround(calendars, start, length).filter((time) => time >= start && time < start + length);
}

const isMidnight = (local: number): boolean => local % (24 * HOUR_MS) === 0;
const hasEveryWeekday = ({ weekdays }: CronFields): boolean => new Set(weekdays).size === 7;

function firesEveryHour(calendar: CronFields): boolean {
  const { hours, days, months } = calendar;
  return (
    new Set(hours).size === 24 && new Set(days).size === 31 && new Set(months).size === 12 && hasEveryWeekday(calendar)
  );
}

function affects(calendars: Calendars, { from, to }: ClockChange): boolean {
  if (to < from) return timesAround(calendars, to - HOUR_MS, from - to + HOUR_MS).length > 0;
  return timesWithin(calendars, from, to - from).length > 0 || (isMidnight(from) && !calendars.every(hasEveryWeekday));
}

function moved({ at, from, to }: ClockChange, by: number): ClockChange {
  return { at: at + by, from: from + by, to: to + by };
}

function without(times: readonly number[], others: readonly number[]): number[] {
  const unwanted = new Set(others);
  return times.filter((time) => !unwanted.has(time));
}

/** The change waits until the skipped times have fired on the old clock: 02:30 fires at 03:30, as one run with 03:30. */
function moveForwardChange(calendars: Calendars, real: ClockChange): MovedChange {
  const { from, to } = real;
  const shift = to - from;
  const by = isMidnight(to) ? 2 * shift : shift;
  const onOldClock = timesWithin(calendars, to, by).map((time) => time - shift);
  const wanted = [...timesWithin(calendars, from, shift), ...onOldClock];
  const matched = timesWithin(calendars, from, by);
  // At a skipped time Temporal goes on to the next hour, even where the gap ends within this one.
  const restOfHour = timesWithin(calendars, to + by, (HOUR_MS - ((to + by) % HOUR_MS)) % HOUR_MS);
  const added = [...without(wanted, matched), ...restOfHour];
  return { change: moved(real, by), added, dropped: without(matched, wanted) };
}

/** An hour with no runs is repeated instead. Undefined if there is none. */
function moveBackwardChange(calendars: Calendars, real: ClockChange): MovedChange | undefined {
  const { from, to } = real;
  const shift = from - to;
  const isFree = (start: number, length: number): boolean => timesAround(calendars, start, length).length === 0;
  const later = numbers(0, MAX_HOURS).map((hours) => hourStart(to) + hours * HOUR_MS);
  // After the real change, the two passes of the copy's repeated hour are two different hours of the real clock.
  const fits = (start: number): boolean => (start <= from ? isFree(start, shift) : isFree(start - shift, 2 * shift));
  // With the hour before, the runs of the repeated hour keep their local time, but come in its second pass.
  const before = hourStart(to) - Math.max(shift, HOUR_MS);
  const start = later.find(fits) ?? (timesWithin(calendars, before, to - before).length === 0 ? before : undefined);
  if (start === undefined) return undefined;
  const matched = timesWithin(calendars, from, start - from);
  const wanted = matched.map((time) => time + shift);
  // East of Greenwich, Temporal fires the hour before a repeated one again, an hour later.
  const repeated = numbers(0, Math.max(shift, HOUR_MS) / MINUTE_MS - 1).map((minute) => start + minute * MINUTE_MS);
  const dropped = [...without(matched, wanted), ...repeated];
  return { change: moved(real, start - to), added: without(wanted, matched), dropped };
}

/** A cron that fires in every hour has none to spare, but a shift by whole hours does not matter to it. */
function withoutWholeHours({ firstOffset, changes }: Zone, { minutes }: CronFields): Zone {
  const period = minutes.every((minute) => minutes.includes((minute + 30) % 60)) ? HOUR_MS / 2 : HOUR_MS;
  // West of Greenwich, where Temporal reads a repeated time correctly.
  const minutesOf = (offset: number): number => (offset % period) - 12 * HOUR_MS;
  return {
    firstOffset: minutesOf(firstOffset),
    changes: changes
      .map(({ at, from, to }) => ({ at, from: at + minutesOf(from - at), to: at + minutesOf(to - at) }))
      .filter(({ from, to }) => from !== to),
  };
}

/**
 * The zone, if the cron needs a copy of it. Otherwise Temporal's own is better, since the server keeps it up to date.
 */
function zoneToCopy(calendars: Calendars, timeZone = 'UTC'): Zone | undefined {
  if (timeZone === 'UTC') return undefined;
  const zone = zoneOf(timeZone);
  return zone.changes.some((change) => change.at > RECENT && affects(calendars, change)) ? zone : undefined;
}

function moveChange(calendars: Calendars, change: ClockChange): MovedChange | undefined {
  if (change.at < EARLIEST || !affects(calendars, change)) return { change, added: [], dropped: [] };
  return change.to > change.from ? moveForwardChange(calendars, change) : moveBackwardChange(calendars, change);
}

/** Why Temporal cannot be made to fire each of a cron's times once, if it cannot. */
export function clockChangeProblem(timing: CronTiming, timeZone: string | undefined): string | undefined {
  const calendars = calendarsOf(timing);
  if (calendars.some(firesEveryHour)) return undefined;
  const changes = zoneToCopy(calendars, timeZone)?.changes ?? [];
  const stuck = changes.find((change) => change.at > RECENT && !moveChange(calendars, change));
  if (!stuck) return undefined;
  const hour = new Date(stuck.from - 1).getUTCHours();
  return `The cron fires in so many hours that some runs would be late or doubled when the clocks in ${timeZone ?? ''} go back. Split it into two schedules, one that ends with hour ${hour} and one that begins with the next, or let it fire in every hour.`;
}

/** Undefined where Temporal's own definition of the zone will do. */
export function adjustedZone(calendars: Calendars, timeZone: string | undefined): AdjustedZone | undefined {
  const zone = zoneToCopy(calendars, timeZone);
  if (!zone) return undefined;
  const hourly = calendars.find(firesEveryHour);
  if (hourly) return { zone: withoutWholeHours(zone, hourly), added: [], dropped: [] };
  const moves = zone.changes.map((change) => moveChange(calendars, change) ?? { change, added: [], dropped: [] });
  return {
    zone: { ...zone, changes: moves.map(({ change }) => change) },
    added: moves.flatMap(({ added }) => added),
    dropped: moves.flatMap(({ dropped }) => dropped),
  };
}
