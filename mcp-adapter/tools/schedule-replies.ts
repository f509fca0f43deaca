import type { ScheduleDescription } from '@temporalio/client';
import { z } from 'zod';
import { shrinkValues, Value } from '../trail/value.js';
import { inline, lines } from './outline.js';
import * as schemas from './schemas.js';
import type { DeepReadonly } from './tool.js';

const MOST_RUNS = 5;

export const schedule = z.object({
  scheduleId: z.string(),
  workflowIdentifier: z.string(),
  input: z.unknown(),
  cron: schemas.maybeText,
  every: schemas.maybeText,
  timezone: z.string(),
  overlap: z.string(),
  paused: z.boolean(),
  note: schemas.maybeText,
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

export function showSchedule({ scheduleId, action, spec, policies, state, info }: ScheduleDescription): ShownSchedule {
  const every = spec.intervals?.[0]?.every;
  return {
    scheduleId,
    workflowIdentifier: action.workflowType,
    input: shrinkValues(
      (action.args as unknown[] | undefined)?.map((arg) => Value.of(arg)),
      500,
    ),
    cron: spec.calendars?.[0]?.comment ?? null,
    every: every === undefined ? null : intervalText(every),
    timezone: spec.timezone === undefined || spec.timezone === '' ? 'UTC' : spec.timezone,
    overlap: policies.overlap?.toLowerCase() ?? 'skip',
    paused: state.paused,
    note: state.note ?? null,
    nextRuns: state.paused ? [] : info.nextActionTimes.slice(0, MOST_RUNS).map((time) => time.toISOString()),
    recentRuns: info.recentActions
      .slice(-MOST_RUNS)
      .reverse()
      .map(({ action: { workflow }, scheduledAt }) => ({
        executionId: workflow.workflowId,
        scheduledAt: scheduledAt.toISOString(),
      })),
  };
}

export function scheduleText({
  scheduleId,
  workflowIdentifier,
  cron,
  every,
  timezone,
  overlap,
  paused,
  nextRuns,
  recentRuns,
}: ShownSchedule): string {
  const timing = every === null ? `${inline(cron ?? 'on a calendar')} (${timezone})` : `every ${every}`;
  return lines(
    `${inline(scheduleId)}: ${inline(workflowIdentifier)} ${timing} · overlap ${overlap} · ${paused ? 'paused' : `next ${nextRuns[0] ?? 'never'}`}`,
    recentRuns[0] && `  latest run: ${inline(recentRuns[0].executionId, 1000)}`,
  );
}
