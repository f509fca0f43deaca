/** What a zone's clock shows, and when it changes. A local time is a number of milliseconds, read as if it were UTC. */
import { SteptrailError } from './errors.js';

const MINUTE_MS = 60_000;
const DAY_MS = 86_400_000;
/** No zone changes its clock twice within this time. */
const SAMPLE_MS = 4 * DAY_MS;
/** Temporal's calendars end with the year 2100. */
const END = Date.UTC(2101, 0);

export interface ClockChange {
  readonly at: number;
  /** The local times that the clock jumps from and to. */
  readonly from: number;
  readonly to: number;
}

/** Gives how far a zone is ahead of UTC at a whole minute. */
type OffsetAt = (time: number) => number;

/** Undefined for a zone that Temporal knows and Node does not. */
function offsetsOf(timeZone: string): OffsetAt | undefined {
  try {
    // Swedish writes a time as ISO 8601 does.
    const clock = new Intl.DateTimeFormat('sv-SE', { timeZone, dateStyle: 'short', timeStyle: 'medium' });
    return (time) => Date.parse(`${clock.format(time).replace(' ', 'T')}Z`) - time;
  } catch {
    return undefined;
  }
}

/** Both ends are whole minutes, too close to have two changes between them. */
function changeBetween(offsetAt: OffsetAt, start: number, end: number): ClockChange | undefined {
  const [oldOffset, newOffset] = [offsetAt(start), offsetAt(end)];
  if (oldOffset === newOffset) return undefined;
  let [before, after] = [start, end];
  while (after - before > MINUTE_MS) {
    const middle = before + Math.floor((after - before) / MINUTE_MS / 2) * MINUTE_MS;
    if (offsetAt(middle) === oldOffset) before = middle;
    else after = middle;
  }
  return { at: after, from: after + oldOffset, to: after + newOffset };
}

export interface Zone {
  /** How far it was ahead of UTC in 1970. */
  readonly firstOffset: number;
  readonly changes: readonly ClockChange[];
}

const zones = new Map<string, Zone>();

export function zoneOf(timeZone: string): Zone {
  const known = zones.get(timeZone);
  if (known) return known;
  const offsetAt = offsetsOf(timeZone);
  if (!offsetAt) throw new SteptrailError('INVALID_INPUT', `Node does not know the time zone ${timeZone}.`);
  const starts = Array.from({ length: Math.ceil(END / SAMPLE_MS) }, (_, index) => index * SAMPLE_MS);
  const changes = starts.flatMap((start) => changeBetween(offsetAt, start, start + SAMPLE_MS) ?? []);
  const zone = { firstOffset: offsetAt(0), changes };
  zones.set(timeZone, zone);
  return zone;
}

/**
 * The moment at which a range of local times begins or ends. Some clocks change at midnight, so even a date's first or
 * last moment may be skipped or repeated, and the ranges of two days in a row must neither overlap nor leave a gap.
 */
export function fromLocalTime(local: number, timeZone: string, bound: 'from' | 'to'): number {
  const offsetAt = offsetsOf(timeZone);
  if (!offsetAt)
    throw new SteptrailError('INVALID_INPUT', `Node does not know ${timeZone}. Give times with an offset.`);
  const minute = local - (local % MINUTE_MS);
  const change = changeBetween(offsetAt, minute - DAY_MS, minute + DAY_MS);
  if (!change) return local - offsetAt(minute);
  const { at, from, to } = change;
  const onOldClock = local < from ? at + (local - from) : undefined;
  const onNewClock = local >= to ? at + (local - to) : undefined;
  return bound === 'from' ? (onOldClock ?? onNewClock ?? at) : (onNewClock ?? onOldClock ?? at - 1);
}
