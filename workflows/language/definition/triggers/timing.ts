/** When a schedule fires, as a flow's file and workflow_schedule_manage both say it. */
import { z } from 'zod';
import { badDurationMessage, parseDuration } from '../../../../core/duration.js';
import { cronWords, hasDayAndWeekday, parseCron, type CronFields } from './cron.js';

export const OVERLAPS = {
  skip: 'SKIP',
  buffer_one: 'BUFFER_ONE',
  buffer_all: 'BUFFER_ALL',
  cancel_other: 'CANCEL_OTHER',
  terminate_other: 'TERMINATE_OTHER',
  allow_all: 'ALLOW_ALL',
} as const;

export const overlapSchema = z
  .enum(Object.keys(OVERLAPS) as (keyof typeof OVERLAPS)[])
  .optional()
  .describe('What to do while the last run is still open. Default skip.');

export const dayAndWeekdaySchema = z
  .enum(['both', 'either'])
  .optional()
  .describe('Required for a cron with a day and a weekday: whether both must match, or either, as in Unix.');

export type DayAndWeekday = z.infer<typeof dayAndWeekdaySchema>;

export interface CronTiming {
  readonly cron: string;
  readonly fields: CronFields;
  readonly dayAndWeekday?: DayAndWeekday;
}

export type Timing = CronTiming | { readonly everyMs: number };

interface TimingKeys {
  readonly cron?: string;
  readonly dayAndWeekday?: DayAndWeekday;
  readonly every?: string;
  readonly timezone?: string;
}

export interface TimingProblem {
  /** Left out when no one key is at fault. */
  readonly key?: keyof TimingKeys;
  readonly problem: string;
}

/** The name as the time zone database spells it, or another name of the same zone. */
function knownZone(timeZone: string): string | undefined {
  try {
    return new Intl.DateTimeFormat('en', { timeZone }).resolvedOptions().timeZone;
  } catch {
    return undefined;
  }
}

/** Intl also takes `PST`, `+01:00` and `europe/paris`, which Temporal refuses. */
function zoneProblem(timezone: string): string | undefined {
  const known = knownZone(timezone);
  const hasWrongCase = known !== timezone && known?.toLowerCase() === timezone.toLowerCase();
  if (hasWrongCase) return `must be written ${known}.`;
  const isFullName = /^(UTC|[A-Z]\w+(\/[A-Z][\w+-]*)+)$/.test(timezone);
  return known !== undefined && isFullName ? undefined : 'must be UTC or an IANA name, such as Europe/Paris.';
}

function readCron(cron: string, { dayAndWeekday, timezone }: TimingKeys): CronTiming | TimingProblem {
  // Temporal would take "MON#2", the second Monday elsewhere, as every Monday and a comment.
  if (cron.includes('#'))
    return {
      key: 'cron',
      problem: 'It cannot hold #. For the second Monday, write "0 9 8-14 * MON" with dayAndWeekday: both.',
    };
  const fields = parseCron(cron);
  if ('problem' in fields) return { key: 'cron', problem: fields.problem };
  const ofZone = timezone === undefined ? undefined : zoneProblem(timezone);
  return ofZone === undefined ? { cron: cron.trim(), fields, dayAndWeekday } : { key: 'timezone', problem: ofZone };
}

/**
 * Why a cron may not be scheduled until it says what its day and weekday mean. This is not part of `readTiming`, since
 * a schedule that Temporal already has keeps its meaning, and its flow must still load.
 */
export function unclearDaysProblem({ cron, dayAndWeekday }: TimingKeys): string | undefined {
  if (cron === undefined || dayAndWeekday !== undefined || !hasDayAndWeekday(cron)) return undefined;
  const [, , day, , weekday] = cronWords(cron);
  return `The cron has a day (${day}) and a weekday (${weekday}), which schedulers read differently. Set dayAndWeekday to "both" to run only when both match, or to "either" to run when one does, as Unix cron would.`;
}

export function readTiming(keys: TimingKeys): Timing | TimingProblem {
  const { cron, dayAndWeekday, every, timezone } = keys;
  if ((cron === undefined) === (every === undefined))
    return { problem: 'A schedule needs exactly one of cron and every. Give one.' };
  if (dayAndWeekday !== undefined && !hasDayAndWeekday(cron ?? ''))
    return { key: 'dayAndWeekday', problem: 'belongs only with a cron that has a day and a weekday. Leave it out.' };
  if (cron !== undefined) return readCron(cron, keys);
  if (timezone !== undefined && timezone !== 'UTC')
    return {
      key: 'timezone',
      problem: 'An interval has no time zone: it counts from midnight UTC. For a local time, use cron.',
    };
  const everyMs = parseDuration(every);
  if (everyMs === undefined) return { key: 'every', problem: badDurationMessage(every) };
  if (everyMs < 1000 || everyMs % 1000 !== 0)
    return { key: 'every', problem: 'It must be a whole number of seconds, from 1s.' };
  return { everyMs };
}
