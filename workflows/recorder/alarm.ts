/** When a `sleep` step wakes, for YAML and TypeScript alike. */
import { MAX_TIMER_MS, parseDuration } from '../../core/duration.js';
import { iso } from '../../core/time.js';
import { badSleepMessage, readWakeTime } from '../language/wake-time.js';
import { StepFailure } from './failure.js';

export interface Alarm {
  readonly wakeAt: number;
  /** What the trail shows as the step's input. */
  readonly input: { readonly duration?: unknown; readonly until?: string };
}

export function alarmAfter(duration: unknown): Alarm {
  const ms = parseDuration(duration);
  if (ms === undefined) throw new StepFailure('EXPRESSION', badSleepMessage(duration));
  return { wakeAt: Date.now() + ms, input: { duration } };
}

/** A time that has passed wakes at once. */
export function alarmAt(value: unknown): Alarm {
  const time = readWakeTime(value);
  if (typeof time === 'string') throw new StepFailure('EXPRESSION', time);
  const until = iso(time);
  if (time - Date.now() > MAX_TIMER_MS)
    throw new StepFailure('EXPRESSION', `${until} is too far off: a sleep can last about 98 years at most.`);
  return { wakeAt: Math.max(Date.now(), time), input: { until } };
}
