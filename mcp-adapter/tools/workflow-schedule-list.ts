import { z } from 'zod';
import * as argument from '../catalog/arguments.js';
import { defineTool } from '../catalog/tool.js';
import { fitting, lines } from '../replies/outline.js';
import { schedule, scheduleText, showSchedule } from '../replies/schedules.js';
import * as schemas from '../replies/schemas.js';

const MOST_SCHEDULES = 100;

export const workflowScheduleList = defineTool({
  name: 'workflow_schedule_list',
  title: 'List schedules',
  description:
    "Lists the namespace's Temporal Schedules, each with its timing, its next times and the execution ids of its recent runs. " +
    'Use it to see what runs by itself, and before you change a schedule. One that was only just set may be missing for a moment. It does not say how a run went: use workflow_status.',
  scope: 'read',
  effect: 'reads',
  command: { name: 'schedule list', flags: { workflowIdentifier: '--workflow' } },
  input: z.strictObject({ workflowIdentifier: argument.name.optional().describe("Only this workflow's.") }),
  output: z.object({ schedules: z.array(schedule), notices: schemas.notices }),

  async run({ workflowIdentifier }, { adapter }) {
    const { schedules, isCut } = await (await adapter.temporal()).schedules.list(workflowIdentifier, MOST_SCHEDULES);
    return {
      schedules: schedules.map(showSchedule),
      notices: isCut ? [`Only ${MOST_SCHEDULES} schedules are shown. Narrow by workflowIdentifier.`] : [],
    };
  },

  summary: ({ schedules }) =>
    schedules.length === 0
      ? 'No schedule matches.'
      : `${schedules.length} schedule(s), ${schedules.filter(({ paused }) => paused).length} of them paused.`,

  text: ({ summary, schedules, notices }) =>
    lines(
      schedules.length === 0 && summary,
      fitting(schedules.map(scheduleText), 9000, () => 'Narrow by workflowIdentifier.'),
      notices,
    ),
});
