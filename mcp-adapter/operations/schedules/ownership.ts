/** Who may change a schedule: projects may share a namespace, and a flow's file owns those that it declares. */
import { truncate } from '../../../core/json.js';
import { asRunMemo } from '../../../core/names.js';
import type { Schedule, ScheduleMemo } from '../../temporal/schedules.js';

/** Why this project may not replace a schedule, as in "it exists, and…". */
export function whyNotOurs({ memo, taskQueue }: Schedule, ours: string): string | undefined {
  if (memo?.isEncrypted) return 'is encrypted with a key that this process lacks';
  if (!asRunMemo(memo?.read())) return 'Steptrail did not make it';
  return taskQueue === ours ? undefined : `runs on the task queue "${truncate(taskQueue, 200)}"`;
}

/**
 * The mark that a sync leaves. A copy of the schedule under another id has the mark too, but does not count as synced.
 */
export function syncMarkOf({ scheduleId, memo }: Schedule): ScheduleMemo['declared'] {
  const stored: ScheduleMemo | undefined = asRunMemo(memo?.read());
  const mark = stored?.declared;
  return mark?.scheduleId === scheduleId ? mark : undefined;
}
