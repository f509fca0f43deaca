import { unclearDaysProblem, type Timing } from '../../../workflows/language/definition/triggers/timing.js';
import type { Schedule } from '../../temporal/schedules.js';

/** A cron with a day and a weekday must say what it means, unless the stored schedule has that cron and so has a meaning. */
export function withClearDays(timing: Timing, stored: Schedule | undefined): Timing | { readonly problem: string } {
  if ('everyMs' in timing) return timing;
  const problem = unclearDaysProblem(timing);
  if (problem === undefined) return timing;
  return stored?.cron === timing.cron ? { ...timing, dayAndWeekday: stored.dayAndWeekday } : { problem };
}
