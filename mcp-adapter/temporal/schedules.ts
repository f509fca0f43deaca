import type { ScheduleDescription, ScheduleOverlapPolicy, ScheduleSpec } from '@temporalio/client';
import { SteptrailError } from '../../config/errors.js';
import { clip } from '../../workflows/json.js';
import { asRunMemo, MEMO_KEY, type RunMemo } from '../../workflows/names.js';
import { mapLimited } from './common.js';
import { unlessNotFound } from './errors.js';
import type { Temporal } from './temporal.js';

export const MOST_SCHEDULES = 100;

export interface ScheduleRequest {
  readonly scheduleId: string;
  readonly name: string;
  readonly input: unknown;
  readonly cron?: string;
  readonly everyMs?: number;
  readonly timezone?: string;
  readonly overlap: ScheduleOverlapPolicy;
}

const theSchedule = (scheduleId: string): string => `The schedule "${clip(scheduleId, 200)}"`;

export function describeSchedule(temporal: Temporal, scheduleId: string): Promise<ScheduleDescription> {
  return temporal.call(theSchedule(scheduleId), () => temporal.client.schedule.getHandle(scheduleId).describe());
}

export async function listSchedules(
  temporal: Temporal,
  name: string | undefined,
): Promise<{ schedules: ScheduleDescription[]; isCut: boolean }> {
  const ids: string[] = [];
  await temporal.call('The list of schedules', async () => {
    for await (const { scheduleId, action } of temporal.client.schedule.list()) {
      if ((name === undefined || action?.workflowType === name) && ids.push(scheduleId) > MOST_SCHEDULES) return;
    }
  });
  const described = await mapLimited(ids.slice(0, MOST_SCHEDULES).sort(), (id) =>
    describeSchedule(temporal, id).catch(unlessNotFound),
  );
  return { schedules: described.filter((schedule) => schedule !== undefined), isCut: ids.length > MOST_SCHEDULES };
}

/** Creates a schedule, or replaces what an existing one runs and when. Each run is given only the flow's name, so it loads the definition as it fires. */
export async function setSchedule(
  temporal: Temporal,
  { scheduleId, name, input, cron, everyMs, timezone, overlap }: ScheduleRequest,
): Promise<void> {
  const { client, endpoint, payloads } = temporal;
  // Temporal keeps a cron string only as the calendar that it means, and keeps a comment as it is.
  const spec: ScheduleSpec = {
    timezone,
    ...(everyMs === undefined
      ? { cronExpressions: [`${cron ?? ''} # ${cron ?? ''}`] }
      : { intervals: [{ every: everyMs }] }),
  };
  const memo = { [MEMO_KEY]: { format: 1, offloadAbove: payloads.offloadAbove } satisfies RunMemo };
  const action = {
    type: 'startWorkflow' as const,
    workflowType: name,
    workflowId: scheduleId,
    taskQueue: endpoint.taskQueue,
    args: input === undefined ? [] : [input],
    memo,
  };

  const existing = await describeSchedule(temporal, scheduleId).catch(unlessNotFound);
  if (existing && !asRunMemo(existing.action.memo?.[MEMO_KEY])) {
    throw new SteptrailError(
      'ALREADY_STARTED',
      `${theSchedule(scheduleId)} exists, and Steptrail did not make it. Choose another scheduleId.`,
    );
  }
  await temporal.call<unknown>(theSchedule(scheduleId), () =>
    existing
      ? client.schedule
          .getHandle(scheduleId)
          .update(({ state, policies }) => ({ spec, action, state, policies: { ...policies, overlap } }))
      : client.schedule.create({ scheduleId, spec, action, policies: { overlap } }),
  );
}

export function changeSchedule(
  temporal: Temporal,
  scheduleId: string,
  change: 'pause' | 'resume' | 'trigger' | 'delete',
  by: string,
): Promise<void> {
  const handle = temporal.client.schedule.getHandle(scheduleId);
  const changes = {
    pause: () => handle.pause(`Paused by ${by}`),
    resume: () => handle.unpause(`Resumed by ${by}`),
    trigger: () => handle.trigger(),
    delete: () => handle.delete(),
  };
  return temporal.call(theSchedule(scheduleId), changes[change]);
}
