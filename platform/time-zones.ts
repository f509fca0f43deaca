/** What a zone's clock shows, and when it changes. A local time is a number of milliseconds, read as if it were UTC. */
// The library's functions load faster than its classes.
import * as Zoned from 'temporal-polyfill/fns/ZonedDateTime';
import { SteptrailError } from '../core/errors.js';

type ZonedTime = ReturnType<typeof Zoned.create>;

/** Temporal's calendars end with the year 2100. */
const END = Date.UTC(2101, 0);

export interface ClockChange {
  readonly at: number;
  /** The local times that the clock jumps from and to. */
  readonly from: number;
  readonly to: number;
}

export interface Zone {
  /** How far it was ahead of UTC in 1970. */
  readonly firstOffset: number;
  readonly changes: readonly ClockChange[];
}

const offsetMs = (time: ZonedTime): number => Zoned.offsetNanoseconds(time) / 1e6;

/** The start of 1970 in UTC. Throws INVALID_INPUT with `message` for a zone that Temporal knows and Node does not. */
function epochIn(timeZone: string, message: string): ZonedTime {
  try {
    return Zoned.create(0n, timeZone);
  } catch (cause) {
    throw new SteptrailError('INVALID_INPUT', message, { cause });
  }
}

function changesAfter(start: ZonedTime): ClockChange[] {
  const changes: ClockChange[] = [];
  for (let last = start; ;) {
    const next = Zoned.getTimeZoneTransition(last, 'next');
    if (!next || next.epochMilliseconds >= END) return changes;
    const at = next.epochMilliseconds;
    changes.push({ at, from: at + offsetMs(last), to: at + offsetMs(next) });
    last = next;
  }
}

const zones = new Map<string, Zone>();

export function zoneOf(timeZone: string): Zone {
  const known = zones.get(timeZone);
  if (known) return known;
  const epoch = epochIn(timeZone, `Node does not know the time zone ${timeZone}.`);
  const zone = { firstOffset: offsetMs(epoch), changes: changesAfter(epoch) };
  zones.set(timeZone, zone);
  return zone;
}

/**
 * The moment at which a range of local times begins or ends. Some clocks change at midnight, so even a date's first or
 * last moment may be skipped or repeated, and the ranges of two days in a row must neither overlap nor leave a gap.
 */
export function fromLocalTime(local: number, timeZone: string, bound: 'from' | 'to'): number {
  const epoch = epochIn(timeZone, `Node does not know ${timeZone}. Give times with an offset.`);
  const { year, month, day, hour, minute, second, millisecond } = Zoned.create(BigInt(local) * 1_000_000n, 'UTC');
  const fields = { year, month, day, hour, minute, second, millisecond, timeZone: epoch.timeZoneId };
  const earlier = Zoned.fromFields(fields, { disambiguation: 'earlier' });
  const later = Zoned.fromFields(fields, { disambiguation: 'later' });
  const isSkipped = offsetMs(earlier) < offsetMs(later);
  const jump = isSkipped ? Zoned.getTimeZoneTransition(earlier, 'next') : null;
  if (jump) return bound === 'from' ? jump.epochMilliseconds : jump.epochMilliseconds - 1;
  return (bound === 'from' ? earlier : later).epochMilliseconds;
}
