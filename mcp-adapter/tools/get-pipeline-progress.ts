import { z } from 'zod';
import { truncateLine } from '../../core/text.js';
import { runConsoleUrl } from '../../core/web-url.js';
import * as argument from '../catalog/arguments.js';
import { defineTool } from '../catalog/tool.js';
import { projectProgress } from '../operations/project-progress.js';
import { listProjects, MAX_PROJECTS } from '../operations/projects.js';
import { job, jobsSummary, jobsText, progress, showJobs } from '../replies/jobs.js';
import { callText, offersOf } from '../replies/next-actions.js';
import { truncateRows, lines, sentences } from '../replies/outline.js';
import { project, projectText, showProject } from '../replies/projects.js';
import * as schemas from '../replies/schemas.js';
import { webUrlOf } from '../replies/status.js';
import { NODE_STATES } from '../trail/pipeline.js';

const MAX_STEPS = 200;

function whyNoAction(steps: readonly { readonly state: string }[]): string {
  if (steps.length === 0) return 'The project has no job yet.';
  const isUnfinished = steps.some(({ state }) => ['error', 'waiting', 'unknown'].includes(state));
  return isUnfinished ? 'There is no call to offer, though not every step is complete.' : 'Nothing is left to do.';
}

export const getPipelineProgress = defineTool({
  name: 'get_pipeline_progress',
  title: "Get a project's progress",
  description:
    "Says how far a project has come: the top-level steps of each workflow's latest job, with their states, and the one call to make next, which is to wait, approve or retry, or null when there is none. " +
    'Use it to report progress, or to pick a project up again. For its assets use get_workflow_status, and for why a job failed workflow_diagnose.',
  scope: 'read',
  effect: 'reads',
  input: z.strictObject({
    project_id: argument.label
      .optional()
      .describe('The projectId that the jobs were started with. Without it, the projects are listed.'),
  }),
  output: z.object({
    steps: z.array(
      z.object({
        workflow: z.string(),
        id: z.string(),
        name: z.string(),
        state: z.enum(NODE_STATES),
        progress,
        web_url: schemas.maybeText,
        console_url: schemas.maybeText,
      }),
    ),
    jobs: z.array(job),
    next_action: schemas.nextAction.nullable(),
    projects: z.array(project).optional().describe('Only without project_id. The latest first.'),
    notices: schemas.notices,
  }),

  async run({ project_id: projectId }, { adapter, permissions }) {
    const temporal = await adapter.temporal();
    if (projectId === undefined) {
      const { projects, isCut } = await listProjects(temporal);
      const notices = isCut ? [`Only the projects with the latest jobs are listed, ${MAX_PROJECTS} at most.`] : [];
      return { steps: [], jobs: [], next_action: null, projects: projects.map(showProject), notices };
    }
    const { latest, next, ...jobs } = await projectProgress(temporal, projectId);
    const steps = latest.flatMap(({ execution, nodes }) =>
      nodes.map((node) => ({
        workflow: execution.name,
        ...node,
        web_url: webUrlOf(temporal.endpoint, execution),
        console_url: runConsoleUrl(temporal.endpoint.consoleUrl, execution.id),
      })),
    );
    const shown = showJobs(jobs);
    const { nextActions, withheld } = offersOf(next ? [next] : [], permissions);
    const cut =
      steps.length > MAX_STEPS
        ? [
            `${steps.length - MAX_STEPS} more steps are left out. workflow_execution_get_steps with a limit pages through a job.`,
          ]
        : [];
    const partial = latest.filter(({ execution }) => execution.hasUnreadRuns).map(({ execution }) => execution.name);
    const unread = `The first runs of ${truncateLine(partial.join(', '))} are past retention, or more than one call reads. Counts lack their work, and a step that is unknown, or not listed, may have run there.`;
    return {
      steps: steps.slice(0, MAX_STEPS),
      jobs: shown.jobs,
      next_action: nextActions[0] ?? null,
      notices: [...shown.notices, ...withheld, ...cut, ...(partial.length > 0 ? [unread] : [])],
    };
  },

  summary: ({ steps, jobs, next_action: next, projects }) =>
    projects
      ? `${projects.length} project(s). Give project_id for the progress of one.`
      : sentences(next ? `Next: ${callText(next)}` : whyNoAction(steps), jobsSummary(jobs)),

  text: ({ summary, steps, jobs, projects = [], notices }) =>
    lines(
      summary,
      truncateRows(projects.map(projectText), 8000, () => 'They are in projects.'),
      jobsText(jobs, 3000),
      truncateRows(
        steps.map(
          ({ workflow, name, state, progress: { done, total } }) =>
            `  ${workflow} / ${truncateLine(name, 100)}: ${state}${total === 1 ? '' : ` ${done}/${total}`}`,
        ),
        5000,
        () => 'They are in steps.',
      ),
      notices,
    ),
});
