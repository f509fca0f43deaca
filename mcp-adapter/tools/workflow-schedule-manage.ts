import { z } from 'zod';
import { SteptrailError } from '../../core/errors.js';
import { truncateLine } from '../../core/text.js';
import { fromLocalTime } from '../../platform/time-zones.js';
import {
  dayAndWeekdaySchema,
  OVERLAPS,
  overlapSchema,
  readTiming,
} from '../../workflows/language/definition/triggers/timing.js';
import * as argument from '../catalog/arguments.js';
import { defineTool } from '../catalog/tool.js';
import { exactValue, jsonTextArgument } from '../catalog/values.js';
import { assertQueueAllowed } from '../operations/actor.js';
import { backfillSchedule, MAX_BACKFILLED, type Backfilled } from '../operations/schedules/backfill.js';
import {
  deleteSchedule,
  describeSchedule,
  pauseOrResume,
  setSchedule,
  triggerSchedule,
  type ChangedSchedule,
} from '../operations/schedules/manage.js';
import { lines } from '../replies/outline.js';
import { schedule, scheduleText, showSchedule } from '../replies/schedules.js';
import * as schemas from '../replies/schemas.js';
import type { ScheduleSettings } from '../temporal/schedules.js';

const settings = z.object({
  workflowIdentifier: argument.name.optional().describe('For set: a name from workflow_list.'),
  input: z.unknown().optional().describe('For set: the input of each run.'),
  inputJson: jsonTextArgument('input'),
  cron: z
    .string()
    .max(200)
    .optional()
    .describe('For set: minute, hour, day, month and weekday, such as "0 9 * * MON-FRI".'),
  dayAndWeekday: dayAndWeekdaySchema,
  every: z.string().optional().describe('For set, in place of cron: an interval, such as 15m.'),
  timezone: z.string().max(100).optional().describe('For cron: an IANA name, such as Europe/Paris. Default UTC.'),
  overlap: overlapSchema,
});

const range = z.object({
  from: argument.time
    .optional()
    .describe("For backfill: a time or a date. With no offset, in the schedule's timezone."),
  to: argument.time
    .optional()
    .describe('For backfill: the end of the range, inclusive, written like from. Future times are left out.'),
});

const invalid = (message: string): SteptrailError => new SteptrailError('INVALID_INPUT', message);

function assertNoStrayArgument(action: string, given: Readonly<Record<string, unknown>>): void {
  for (const [name, value] of Object.entries(given)) {
    const owner = name in range.shape ? 'backfill' : 'set';
    if (value !== undefined && action !== owner)
      throw invalid(`${name} belongs only to the action ${owner}. Leave it out.`);
  }
}

function rangeOf({ from, to }: z.output<typeof range>, timezone: string): { from: number; to: number } {
  if (from === undefined || to === undefined) throw invalid('backfill needs from and to. Give both.');
  const moment = (text: string, bound: 'from' | 'to'): number => {
    const ms = argument.timeMs(text, bound);
    if (ms < 0) throw invalid(`${bound} must not be before 1970.`);
    return /(Z|[+-]\d\d:\d\d)$/.test(text) ? ms : fromLocalTime(ms, timezone, bound);
  };
  return { from: moment(from, 'from'), to: moment(to, 'to') };
}

function settingsOf(given: z.output<typeof settings>): Omit<ScheduleSettings, 'memo'> {
  const { workflowIdentifier: name, timezone, overlap = 'skip' } = given;
  if (name === undefined) throw invalid('set needs workflowIdentifier. Give a name from workflow_list.');
  const input = exactValue('input', given.input, given.inputJson);
  const timing = readTiming(given);
  if ('problem' in timing) throw invalid(timing.key ? `${timing.key}: ${timing.problem}` : timing.problem);
  return { name, input, timezone, timing, overlap: OVERLAPS[overlap] };
}

export const workflowScheduleManage = defineTool({
  name: 'workflow_schedule_manage',
  title: 'Set or control a schedule',
  description:
    "Runs one of the project's workflows at set times, on a Temporal Schedule. set creates the schedule, or replaces all of its settings; pause, resume and delete control it; trigger fires it now, under its overlap policy. " +
    `backfill runs each of its past times between from and to, up to ${MAX_BACKFILLED}, one at a time and in order, even those that ran before. ` +
    "One that a flow's file declares under on.schedule is changed or removed in that file. " +
    'Each run uses the definition as it is when it fires. Deleting a schedule leaves its runs as they are. For a single run, use workflow_execute.',
  scope: 'run',
  effect: 'alters',
  input: z.strictObject({
    action: z.enum(['set', 'pause', 'resume', 'trigger', 'delete', 'backfill']),
    scheduleId: argument.label,
    ...settings.shape,
    ...range.shape,
  }),
  output: schedule.extend({
    deleted: z.boolean(),
    backfill: z.object({ runs: z.number(), first: z.string(), last: z.string() }).optional(),
    notices: schemas.notices,
  }),

  async run({ action, scheduleId, ...given }, { adapter, actor }) {
    const temporal = await adapter.temporal();
    assertNoStrayArgument(action, given);
    const act = async (): Promise<ChangedSchedule & Partial<Backfilled>> => {
      if (action === 'set') return setSchedule(temporal, adapter.project, scheduleId, settingsOf(given));
      const { schedules } = temporal;
      const before = await describeSchedule(temporal, scheduleId);
      assertQueueAllowed(actor, before.taskQueue);
      if (action === 'trigger') return triggerSchedule(schedules, before);
      if (action === 'backfill') return backfillSchedule(schedules, before, rangeOf(given, before.timezone));
      if (action === 'delete') return deleteSchedule(temporal, adapter.project, before);
      return pauseOrResume(schedules, before, action, actor.name);
    };
    const { schedule: changed, backfill, notices } = await act();
    return { ...showSchedule(changed), deleted: action === 'delete', backfill, notices };
  },

  summary: ({ deleted, backfill, ...shown }) =>
    lines(
      backfill !== undefined &&
        `Backfilling ${backfill.runs} run(s) in order, from ${backfill.first} to ${backfill.last}.`,
      deleted ? `The schedule ${truncateLine(shown.scheduleId)} is deleted.` : scheduleText(shown),
    ),

  text: ({ summary, notices }) => lines(summary, notices),
});
