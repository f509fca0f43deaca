import { longStepProblem } from '../../workflows/language/definition/triggers/cron.js';
import type { CronTiming } from '../../workflows/language/definition/triggers/timing.js';
import { clockChangeProblem } from './clock-changes.js';

/** Why Temporal would not fire a cron as it is meant. */
export function misfireProblem(timing: CronTiming, timezone: string | undefined): string | undefined {
  return longStepProblem(timing.cron) ?? clockChangeProblem(timing, timezone);
}
