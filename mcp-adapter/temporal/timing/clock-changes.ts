/**
 * Makes each time of a cron fire once on the days when clocks change.
 *
 * Temporal matches a cron against the local clock, so it drops a time that is skipped and may double one that is
 * repeated. Server 1.31 also misfires in the hour before a repeated one east of Greenwich, and takes a day whose midnight
 * is skipped for the weekday before. But a schedule may bring its own definition of its zone. So a cron that would be
 * affected gets a copy of its zone in which each change is moved to an hour when the cron does not fire.
 */
import type { CronFields } from '../../../workflows/language/definition/triggers/cron.js';
import { zoneOf, type ClockChange, type Zone } from '../../../core/time-zones.js';

const MINUTE_MS = 60_000;
const HOUR_MS = 60 * MINUTE_MS;
/** Older changes do not decide whether a zone is copied. A fixed date, so that the answer does not change with time. */
const RECENT = Date.UTC(2025, 0);

/** One cron, or the two that together mean "the day or the weekday". */
type Calendars = readonly CronFields[];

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

/** The change waits until the skipped times have fired on the old clock: 02:30 fires at 03:30. */
function moveForwardChange(calendars: Calendars, change: ClockChange): ClockChange {
  const { from, to } = change;
  const shift = to - from;
  const skipped = timesWithin(calendars, from, shift);
  // With 02:30 and 03:30, both fall on one moment and are one run.
  const losesNoRun = (by: number): boolean =>
    timesWithin(calendars, from + by, shift).every((time) => skipped.includes(time - shift));
  // Where only its midnight is at fault, the change may as well come earlier.
  const earlier = skipped.length === 0 ? [-shift] : [];
  const later = Array.from({ length: 24 }, (_, index) => (index + 1) * shift);
  return moved(change, [...earlier, ...later].find(losesNoRun) ?? 0);
}

/**
 * An hour with no runs is repeated instead. With the same hour or either neighbour, each run keeps its local time.
 * Further off, an earlier one is preferred, since the runs in between are then late and not early.
 */
function moveBackwardChange(calendars: Calendars, change: ClockChange, nextChangeAt: number): ClockChange {
  const { at, from, to } = change;
  const earlier = Array.from({ length: 23 }, (_, index) => -1 - index);
  const isFree = (hours: number): boolean =>
    timesAround(calendars, hourStart(to) + hours * HOUR_MS, from - to).length === 0;
  let hours = [0, 1, ...earlier].find(isFree);
  for (let later = 2; hours === undefined && at + (later + 24) * HOUR_MS < nextChangeAt; later++)
    if (isFree(later)) hours = later;
  return hours === undefined ? change : moved(change, hourStart(to) + hours * HOUR_MS - to);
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

/** Undefined where Temporal's own definition of the zone will do. That one is better, since the server keeps it up to date. */
export function adjustedZone(calendars: Calendars, timeZone: string): Zone | undefined {
  if (timeZone === 'UTC') return undefined;
  const zone = zoneOf(timeZone);
  if (!zone.changes.some((change) => change.at > RECENT && affects(calendars, change))) return undefined;
  const hourly = calendars.find(firesEveryHour);
  if (hourly) return withoutWholeHours(zone, hourly);
  const changes = zone.changes.map((change, index) => {
    if (!affects(calendars, change)) return change;
    return change.to > change.from
      ? moveForwardChange(calendars, change)
      : moveBackwardChange(calendars, change, zone.changes[index + 1]?.at ?? change.at);
  });
  return { ...zone, changes };
}
