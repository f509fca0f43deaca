/** Runs a schedule's past times, one at a time and in order. */
import { SteptrailError } from '../../../core/errors.js';
import { iso } from '../../../core/time.js';
import { serverNow } from '../../../project/temporal/server-clock.js';
import type { Overlap, Schedule, Schedules } from '../../temporal/schedules.js';
import { theSchedule } from '../../temporal/subjects.js';
import { awaitScheduleChange, type ChangedSchedule } from './manage.js';

/** Temporal keeps 1,000 times waiting and drops the rest. It gives backfills half of that. */
export const MAX_BACKFILLED = 500;

const ENDS_OPEN_RUN: readonly Overlap[] = ['CANCEL_OTHER', 'TERMINATE_OTHER'];
const SKIPS_BEHIND_OPEN_RUN: readonly Overlap[] = ['SKIP', 'BUFFER_ONE'];

export interface Backfilled extends ChangedSchedule {
  readonly backfill: { readonly runs: number; readonly first: string; readonly last: string };
}

const refusal = (message: string): SteptrailError =>
  new SteptrailError('INVALID_INPUT', `${message} No run was started.`);

function overlapNotices({ paused, overlap }: Schedule): string[] {
  const policy = overlap.toLowerCase();
  if (ENDS_OPEN_RUN.includes(overlap))
    return [`Keep it paused until the last has ended. Under ${policy}, its next time would end the run that is open.`];
  return !paused && SKIPS_BEHIND_OPEN_RUN.includes(overlap)
    ? [`Under ${policy}, a regular run that falls due meanwhile is skipped. Backfill that afterwards.`]
    : [];
}

/** The range includes both its ends. */
export async function backfillSchedule(
  schedules: Schedules,
  before: Schedule,
  range: { readonly from: number; readonly to: number },
): Promise<Backfilled> {
  const { scheduleId, overlap, paused, buffered } = before;
  const subject = theSchedule(scheduleId);
  if (range.from > range.to) throw refusal('from is later than to. Swap them.');
  if (ENDS_OPEN_RUN.includes(overlap) && !paused)
    throw refusal(
      `${subject} has the overlap ${overlap.toLowerCase()}, so its next time would end a backfilled run. Pause it first.`,
    );
  // A future time would run now, and again when it is due.
  const to = Math.min(range.to, serverNow());
  // Temporal lists the times after the one that it is given.
  const times = await schedules.timesBetween(scheduleId, Math.max(0, range.from - 1), to);
  const [first, last] = [times[0], times.at(-1)];
  if (first === undefined || last === undefined)
    throw refusal(`${subject} has no past time from ${iso(range.from)} to ${iso(range.to)}. Widen the range.`);
  const room = MAX_BACKFILLED - buffered;
  if (times.length > room) {
    const lastThatFits = times[room - 1];
    const advice = lastThatFits === undefined ? 'Wait for those' : `Backfill up to ${iso(lastThatFits)} first`;
    throw new SteptrailError(
      'TOO_LARGE',
      `That is over the limit of ${MAX_BACKFILLED} waiting runs${buffered > 0 ? `, with the ${buffered} that wait already` : ''}. ${advice}. No run was started.`,
    );
  }

  await schedules.backfill(scheduleId, first, last);
  const { schedule, notices } = await awaitScheduleChange(
    schedules,
    before,
    (now) => now.started + now.buffered > before.started + buffered,
    'Temporal took the request, and shows none of its runs so far. Look for them before you repeat it.',
  );
  return {
    schedule,
    backfill: { runs: times.length, first: iso(first), last: iso(last) },
    notices: [...notices, ...overlapNotices(before)],
  };
}
