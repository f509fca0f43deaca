import { z } from 'zod';
import { mapLimited } from '../../core/map-limited.js';
import { truncateLine } from '../../core/text.js';
import * as argument from '../catalog/arguments.js';
import { defineTool } from '../catalog/tool.js';
import { faultOfSchedule } from '../operations/health/schedules.js';
import { truncateRows, lines } from '../replies/outline.js';
import { schedule, scheduleText, showSchedule } from '../replies/schedules.js';
import * as schemas from '../replies/schemas.js';

const MAX_SCHEDULES = 100;

const fault = z
  .object({ code: z.string(), summary: z.string() })
  .optional()
  .describe('If it is failing, blocked, exhausted or was paused by a failure, as health would say.');

export const workflowScheduleList = defineTool({
  name: 'workflow_schedule_list',
  title: 'List schedules',
  description:
    "Lists the namespace's Temporal Schedules, each with its timing, its next times and the execution ids of its recent runs. " +
    'Use it to see what runs by itself, and before you change a schedule. One that was only just set may be missing for a moment. For how one run went, use workflow_status.',
  scope: 'read',
  effect: 'reads',
  command: { name: 'schedule list', flags: { workflowIdentifier: '--workflow' } },
  input: z.strictObject({ workflowIdentifier: argument.name.optional().describe("Only this workflow's.") }),
  output: z.object({ schedules: z.array(schedule.extend({ fault })), notices: schemas.notices }),

  async run({ workflowIdentifier }, { adapter }) {
    const temporal = await adapter.temporal();
    const { schedules, isCut } = await temporal.schedules.list(workflowIdentifier, MAX_SCHEDULES);
    return {
      schedules: await mapLimited(schedules, async (each) => {
        const found = await faultOfSchedule(temporal, each);
        return { ...showSchedule(each), fault: found && { code: found.code, summary: found.summary } };
      }),
      notices: isCut ? [`Only ${MAX_SCHEDULES} schedules are shown. Narrow by workflowIdentifier.`] : [],
    };
  },

  summary: ({ schedules }) =>
    schedules.length === 0
      ? 'No schedule matches.'
      : `${schedules.length} schedule(s), ${schedules.filter(({ paused }) => paused).length} of them paused.`,

  text: ({ summary, schedules, notices }) =>
    lines(
      schedules.length === 0 && summary,
      truncateRows(
        schedules.map((each) =>
          lines(scheduleText(each), each.fault && `  ${each.fault.code}: ${truncateLine(each.fault.summary, 400)}`),
        ),
        9000,
        () => 'Narrow by workflowIdentifier.',
      ),
      notices,
    ),
});
