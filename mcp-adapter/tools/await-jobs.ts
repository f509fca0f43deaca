import { z } from 'zod';
import * as argument from '../catalog/arguments.js';
import { defineTool } from '../catalog/tool.js';
import { waitForJobs } from '../operations/jobs.js';
import { job, jobsSummary, jobsText, showJobs } from '../replies/jobs.js';
import { lines } from '../replies/outline.js';
import * as schemas from '../replies/schemas.js';

export const awaitJobs = defineTool({
  name: 'await_jobs',
  title: "Wait for a project's jobs",
  description:
    'Waits until no job of one project or one style is pending or running, and gives every job that it saw, those that ended meanwhile too. ' +
    "done: false is not an error: read the jobs' messages, since one may be waiting for an approval, and call again. done: true does not mean success: check each status. " +
    'Use it in place of polling get_workflow_status. For one execution, workflow_run_wait says more.',
  scope: 'read',
  effect: 'reads',
  input: z.strictObject({ ...argument.jobLabels, timeout_seconds: argument.seconds }),
  output: z.object({ done: z.boolean(), jobs: z.array(job), notices: schemas.notices }),

  async run({ project_id: projectId, style_id: styleId, timeout_seconds: seconds }, { adapter, signal, waiting }) {
    const began = Date.now();
    const labels = argument.jobLabelsOf(projectId, styleId);
    const temporal = await adapter.temporal();
    const ms = argument.remainingWaitMs(argument.waitMs(seconds), began);
    const { done, ...jobs } = await waiting(ms, () => waitForJobs(temporal, labels, ms, signal));
    return { done, ...showJobs(jobs) };
  },

  summary: ({ done, jobs }) => `${done ? 'Done: no job is pending or running.' : 'Not done.'} ${jobsSummary(jobs)}`,
  text: ({ summary, jobs, notices }) => lines(summary, jobsText(jobs, 9000), notices),
});
