/** A flow's `on.schedule`, which is checked with no server. */
import { z } from 'zod';
import { dayAndWeekdaySchema, overlapSchema, readTiming } from './timing.js';

const MAX_SCHEDULES = 100;

const entryKeys = z.strictObject({
  id: z
    .string()
    .regex(/^[\w-]{1,64}$/, 'must be up to 64 letters, digits, _ and -.')
    .describe("The schedule's id is the flow's name, a dot and this."),
  cron: z
    .string()
    .max(200)
    .optional()
    .describe('Minute, hour, day, month and weekday, such as `0 9 * * MON-FRI`, or a shorthand such as `@daily`.'),
  dayAndWeekday: dayAndWeekdaySchema,
  every: z
    .string()
    .optional()
    .describe(
      'In place of `cron`: an interval in whole seconds, counted from 1970-01-01 00:00 UTC. `15m` fires at :00, :15, :30 and :45.',
    ),
  timezone: z.string().optional().describe('For cron: an IANA name, such as Europe/Paris. Default UTC.'),
  overlap: overlapSchema,
  input: z.unknown().optional().describe('The input of each run. It holds no expressions.'),
});

export type ScheduleEntry = z.infer<typeof entryKeys>;

const entry = entryKeys.superRefine((given, context) => {
  const timing = readTiming(given);
  if ('problem' in timing)
    context.addIssue({ code: 'custom', path: timing.key === undefined ? [] : [timing.key], message: timing.problem });
});

export const schedules = z
  .array(entry)
  .max(MAX_SCHEDULES, `has more than the limit of ${MAX_SCHEDULES} entries.`)
  .superRefine((entries, context) => {
    for (const [index, { id }] of entries.entries()) {
      if (entries.findIndex((other) => other.id === id) < index)
        context.addIssue({ code: 'custom', path: [index, 'id'], message: 'is taken by an earlier entry. Rename one.' });
    }
  })
  .describe('Runs the flow at set times. `dev` applies these, and a deployment runs `steptrail schedule sync`.');
