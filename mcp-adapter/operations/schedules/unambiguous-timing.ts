import { misfireProblem } from '../../../project/triggers/misfires.js';
import { unclearDaysProblem, type Timing } from '../../../workflows/language/definition/triggers/timing.js';
import type { Schedule, ScheduleSettings } from '../../temporal/schedules.js';

/** The timing to write, or why Temporal would not fire it as it is meant. */
export function unambiguousTiming(
  { timing, timezone }: Pick<ScheduleSettings, 'timing' | 'timezone'>,
  stored: Schedule | undefined,
): Timing | { readonly problem: string } {
  const clear = withUnambiguousDays(timing, stored);
  const problem = 'cron' in clear ? misfireProblem(clear, timezone) : undefined;
  return problem === undefined ? clear : { problem };
}

/** A cron with a day and a weekday must say what it means, unless the stored schedule has that cron and so has a meaning. */
function withUnambiguousDays(timing: Timing, stored: Schedule | undefined): Timing | { readonly problem: string } {
  if ('everyMs' in timing) return timing;
  const problem = unclearDaysProblem(timing);
  if (problem === undefined) return timing;
  return stored?.cron === timing.cron ? { ...timing, dayAndWeekday: stored.dayAndWeekday } : { problem };
}
