/** The `until` of a `sleep` step. The checker reads a written one, and the interpreter a computed one. */
import { badDurationMessage } from '../../core/duration.js';
import { truncate, messageOf } from '../../core/json.js';
import { toTimestamp } from './expressions/time.js';

/** RFC 3339, except that the seconds may be left out. */
const TIME = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d)(:\d\d(?:\.\d+)?)?(Z|[+-]\d\d:\d\d)?)?$/;

/** The time in milliseconds, or else a sentence on why the value is not a time. */
export function readWakeTime(value: unknown): number | string {
  const shown = truncate(JSON.stringify(value ?? null), 100);
  if (typeof value === 'number')
    return `${shown} is a number, which could count seconds or milliseconds. For seconds since 1970, write timestamp(${shown}).`;
  const [, day, minute = '09:00', seconds = ':00', zone] = (typeof value === 'string' && TIME.exec(value)) || [];
  if (day === undefined) return `${shown} is not a time. Write it as in 2026-01-31T09:00:00Z.`;
  if (zone === undefined)
    return `${shown} has no time zone, so it could mean many moments. Give Z or an offset, as in ${day}T${minute}${seconds}+01:00.`;
  try {
    return toTimestamp(`${day}T${minute}${seconds}${zone}`).ms;
  } catch (error) {
    return `${shown} is not a time: ${messageOf(error)}.`;
  }
}

/** The message for a `sleep` that is not a duration. */
export function badSleepMessage(value: unknown): string {
  const isTime = typeof value === 'string' && TIME.test(value);
  return isTime ? `"${value}" is a time. To wake then, write sleep: { until: TIME }.` : badDurationMessage(value);
}
