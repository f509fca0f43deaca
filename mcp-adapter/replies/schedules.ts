import { z } from 'zod';
import { truncateLine } from '../../core/text.js';
import { syncMarkOf } from '../operations/schedules/ownership.js';
import type { Schedule } from '../temporal/schedules.js';
import type { DeepReadonly } from './deep-readonly.js';
import { lines } from './outline.js';
import * as schemas from './schemas.js';
import { truncatePayloads } from './values.js';

const MAX_RUNS = 5;

export const schedule = z.object({
  scheduleId: z.string(),
  workflowIdentifier: z.string(),
  input: z.unknown(),
  cron: schemas.maybeText,
  dayAndWeekday: z.enum(['both', 'either']).optional().describe('For a cron with both: which must match.'),
  every: schemas.maybeText,
  timezone: z.string(),
  overlap: z.string(),
  declared: z.boolean().describe("Whether it comes from on.schedule in its flow's file, which is where to change it."),
  paused: z.boolean(),
  note: schemas.maybeText,
  skipped: z.number().describe('Times that it did not run because a run was open, in all.'),
  nextRuns: z.array(z.string()),
  recentRuns: z.array(z.object({ executionId: z.string(), scheduledAt: z.string() })).describe('The latest first.'),
});

export type ShownSchedule = DeepReadonly<z.output<typeof schedule>>;

/** Exact, so that it can be given back to `set`. */
function intervalText(ms: number): string {
  const [unit, size] = (
    [
      ['d', 86_400_000],
      ['h', 3_600_000],
      ['m', 60_000],
    ] as const
  ).find(([, each]) => ms % each === 0) ?? ['s', 1000];
  return `${ms / size}${unit}`;
}

export function showSchedule(found: Schedule): ShownSchedule {
  const { scheduleId, cron, everyMs, timezone, paused, note } = found;
  return {
    scheduleId,
    workflowIdentifier: found.name,
    input: truncatePayloads(found.input, 500),
    cron,
    dayAndWeekday: found.dayAndWeekday,
    every: everyMs === null ? null : intervalText(everyMs),
    timezone,
    overlap: found.overlap.toLowerCase(),
    declared: syncMarkOf(found) !== undefined,
    paused,
    note,
    skipped: found.skipped,
    nextRuns: found.nextRuns.slice(0, MAX_RUNS),
    recentRuns: found.recentRuns.slice(0, MAX_RUNS),
  };
}

export function scheduleText({
  scheduleId,
  workflowIdentifier,
  cron,
  dayAndWeekday,
  every,
  timezone,
  overlap,
  declared,
  paused,
  note,
  skipped,
  nextRuns,
  recentRuns,
}: ShownSchedule): string {
  const timing = every === null ? `${truncateLine(cron ?? 'on a calendar')} (${timezone})` : `every ${every}`;
  return lines(
    `${truncateLine(scheduleId)}: ${truncateLine(workflowIdentifier)} ${timing} · overlap ${overlap} · ${paused ? 'paused' : `next ${nextRuns[0] ?? 'never'}`}`,
    dayAndWeekday !== undefined &&
      `  ${dayAndWeekday === 'both' ? 'both the day and' : 'either the day or'} the weekday must match`,
    declared && "  from on.schedule in its flow's file",
    paused && note !== null && `  note: ${truncateLine(note)}`,
    skipped > 0 && `  skipped ${skipped} time(s) behind an open run`,
    recentRuns[0] && `  latest run: ${truncateLine(recentRuns[0].executionId, 1000)}`,
  );
}
