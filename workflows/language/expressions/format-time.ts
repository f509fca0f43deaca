/** A time's `format`, with the directives of C's strftime. Names are English on every host. */
import { truncate, ownValue } from '../../../core/json.js';
import { ExpressionError } from './errors.js';
import { offsetMs } from './time.js';
import type { Timestamp } from './values.js';

const DAY_MS = 86_400_000;
const WEEKDAYS = 'Sunday Monday Tuesday Wednesday Thursday Friday Saturday'.split(' ');
const MONTHS = 'January February March April May June July August September October November December'.split(' ');

const padded = (value: number, digits = 2): string => String(value).padStart(digits, '0');
const weekdayName = (clock: Date): string => WEEKDAYS[clock.getUTCDay()] ?? '';
const monthName = (clock: Date): string => MONTHS[clock.getUTCMonth()] ?? '';
const isoWeekday = (clock: Date): number => clock.getUTCDay() || 7;
const dayOfYear = (clock: Date): number => (clock.getTime() - new Date(clock).setUTCMonth(0, 1)) / DAY_MS + 1;
/** An ISO week belongs to the year that has its Thursday. */
const thursdayOf = (clock: Date): Date => new Date(clock.getTime() + (4 - isoWeekday(clock)) * DAY_MS);

function offsetText(offset: number, separator: string): string {
  const minutes = Math.abs(offset) / 60_000;
  return `${offset < 0 ? '-' : '+'}${padded(Math.floor(minutes / 60))}${separator}${padded(minutes % 60)}`;
}

/** @param clock Its UTC fields are what the zone's clock shows. */
type Directive = (clock: Date, offset: number) => string;

const DIRECTIVES: Readonly<Record<string, Directive>> = {
  '%Y': (clock) => padded(clock.getUTCFullYear(), 4),
  '%y': (clock) => padded(clock.getUTCFullYear() % 100),
  '%m': (clock) => padded(clock.getUTCMonth() + 1),
  '%-m': (clock) => String(clock.getUTCMonth() + 1),
  '%d': (clock) => padded(clock.getUTCDate()),
  '%-d': (clock) => String(clock.getUTCDate()),
  '%H': (clock) => padded(clock.getUTCHours()),
  '%-H': (clock) => String(clock.getUTCHours()),
  '%I': (clock) => padded(clock.getUTCHours() % 12 || 12),
  '%-I': (clock) => String(clock.getUTCHours() % 12 || 12),
  '%p': (clock) => (clock.getUTCHours() < 12 ? 'AM' : 'PM'),
  '%M': (clock) => padded(clock.getUTCMinutes()),
  '%S': (clock) => padded(clock.getUTCSeconds()),
  '%L': (clock) => padded(clock.getUTCMilliseconds(), 3),
  '%F': (clock) => filled('%Y-%m-%d', clock, 0),
  '%T': (clock) => filled('%H:%M:%S', clock, 0),
  '%A': weekdayName,
  '%a': (clock) => weekdayName(clock).slice(0, 3),
  '%B': monthName,
  '%b': (clock) => monthName(clock).slice(0, 3),
  '%j': (clock) => padded(dayOfYear(clock), 3),
  '%u': (clock) => String(isoWeekday(clock)),
  '%V': (clock) => padded(Math.ceil(dayOfYear(thursdayOf(clock)) / 7)),
  '%G': (clock) => padded(thursdayOf(clock).getUTCFullYear(), 4),
  '%s': (clock, offset) => String(Math.floor((clock.getTime() - offset) / 1000)),
  '%z': (_clock, offset) => offsetText(offset, ''),
  '%:z': (_clock, offset) => offsetText(offset, ':'),
  '%%': () => '%',
};

function filled(pattern: string, clock: Date, offset: number): string {
  return pattern.replace(/%[-:]?.?/gsu, (written) => {
    const directive = ownValue(DIRECTIVES, written);
    if (directive) return directive(clock, offset);
    throw new ExpressionError(`a time's format has no "${written}". There are ${Object.keys(DIRECTIVES).join(' ')}.`);
  });
}

export function formatTime({ ms }: Timestamp, pattern: string, zone?: string): string {
  // A pattern of another kind, such as YYYY-MM-DD, would come out as it went in.
  if (!pattern.includes('%'))
    throw new ExpressionError(`"${truncate(pattern, 40)}" holds no part of a time. Write it like '%Y-%m-%d %H:%M:%S'.`);
  const offset = zone === undefined ? 0 : offsetMs(ms, zone);
  return filled(pattern, new Date(ms + offset), offset);
}
