import { z } from 'zod';
import { truncateLine } from '../../core/text.js';
import * as argument from '../catalog/arguments.js';
import { defineTool } from '../catalog/tool.js';
import { jobsAndAssets, MAX_OUTPUT_BYTES } from '../operations/job-assets.js';
import { currentJobs, listCurrentJobs } from '../operations/jobs.js';
import { remediesOfAssets } from '../operations/projects.js';
import { job, jobStatus, jobsSummary, jobsText, showJobs } from '../replies/jobs.js';
import { offersOf } from '../replies/next-actions.js';
import { truncateJson, truncateRows, lines, sentences } from '../replies/outline.js';
import * as schemas from '../replies/schemas.js';
import { showStepValues } from '../replies/values.js';
import { JOB_STATUSES, type Asset } from '../trail/assets.js';

const PAGE = 200;
const OUTPUT_BYTES = { all: 20_000, least: 120, most: MAX_OUTPUT_BYTES };

const errorsFirst = <T extends Pick<Asset, 'status'>>(assets: readonly T[]): T[] =>
  assets.toSorted((a, b) => Number(b.status === 'error') - Number(a.status === 'error'));

function assetDetail(message: string | null, output: unknown): string {
  if (message !== null) return ` — ${truncateLine(message, 400)}`;
  return output === null ? '' : ` ${truncateJson(output, 100)}`;
}

export const getWorkflowStatus = defineTool({
  name: 'get_workflow_status',
  title: "Get a project's jobs and assets",
  description:
    "Gives all the jobs of one project or one style (for one execution by its id, use workflow_status). It answers at once, and for a project adds the latest state of each segment's assets over all its jobs. A job is an execution started with a projectId or a styleId. " +
    'jobs holds only active jobs and those that ended in the last 30 s, so a short or empty list does not mean lost work: segment_assets also covers older jobs. ' +
    'To wait, use await_jobs.',
  scope: 'read',
  effect: 'reads',
  input: z.strictObject({
    ...argument.jobLabels,
    asset_offset: argument.offset.describe(`Assets to skip. Past ${PAGE}, errors come first.`),
  }),
  output: z.object({
    jobs: z.array(job),
    segment_assets: z
      .array(
        z.object({
          segment: z.number(),
          asset: z.string(),
          status: jobStatus,
          message: schemas.maybeText,
          output: z.unknown(),
          job_id: z.string(),
          failed_step: z
            .object({ execution_id: z.string(), ordinal: z.number() })
            .optional()
            .describe('For an error. The execution is the job, or a child of it.'),
          next_action: schemas.nextAction
            .optional()
            .describe('For an error: the retry that makes it again, if there is one.'),
        }),
      )
      .optional(),
    asset_counts: z.record(z.string(), z.number()).optional().describe('All assets, by status.'),
    next_asset_offset: schemas.maybeNumber.optional(),
    notices: schemas.notices,
  }),

  async run({ project_id: projectId, style_id: styleId, asset_offset: offset = 0 }, { adapter, permissions }) {
    const labels = argument.jobLabelsOf(projectId, styleId);
    const temporal = await adapter.temporal();
    if (labels.projectId === undefined)
      return showJobs(await currentJobs(temporal, await listCurrentJobs(temporal, labels)));

    const { assets, unread, partial, ...jobs } = await jobsAndAssets(temporal, labels.projectId);
    const shown = showJobs(jobs);
    if (unread > 0)
      shown.notices.unshift(
        `The assets are incomplete: there was no time to read ${unread} jobs and children. Call again to read on.`,
      );
    if (partial > 0)
      shown.notices.push(
        `The first runs of ${partial} job(s) or children are past retention, or more than one call reads. An asset that is not listed may have been made there.`,
      );
    const page = (assets.length > PAGE ? errorsFirst(assets) : assets).slice(offset, offset + PAGE);
    const limit = Math.min(OUTPUT_BYTES.most, Math.max(OUTPUT_BYTES.least, OUTPUT_BYTES.all / page.length));
    const remedies = await remediesOfAssets(temporal, page);
    return {
      ...shown,
      segment_assets: page.map((each) => {
        const { segment, asset, status, message, output, credentials, jobId, step } = each;
        const remedy = remedies.get(each);
        return {
          ...{ segment, asset, status, message },
          output: showStepValues(output, Math.floor(limit), credentials),
          job_id: jobId,
          ...(remedy && {
            failed_step: step && { execution_id: step.executionId, ordinal: step.ordinal },
            next_action: offersOf([remedy], permissions).nextActions[0],
          }),
        };
      }),
      asset_counts: Object.fromEntries(
        JOB_STATUSES.map((status) => [status, assets.filter((asset) => asset.status === status).length]),
      ),
      next_asset_offset: offset + PAGE < assets.length ? offset + PAGE : null,
    };
  },

  summary: ({ jobs, asset_counts: counts }) =>
    sentences(
      jobsSummary(jobs),
      counts &&
        `Assets: ${Object.entries(counts)
          .map(([status, count]) => `${count} ${status}`)
          .join(', ')}.`,
    ),

  text({ summary, jobs, segment_assets: assets = [], next_asset_offset: next, notices }) {
    const rows = errorsFirst(assets).map(
      ({ segment, asset, status, message, output }) =>
        `  segment ${segment} ${asset}: ${status}${assetDetail(message, output)}`,
    );
    return lines(
      summary,
      jobsText(jobs, 3500),
      truncateRows(rows, 5500, () => 'They are in segment_assets.'),
      typeof next === 'number' && `Next page: asset_offset ${next}.`,
      notices,
    );
  },
});
