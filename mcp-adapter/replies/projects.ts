/** A project, as the list of all projects shows it. */
import { z } from 'zod';
import { truncateLine } from '../../core/text.js';
import { iso } from '../../core/time.js';
import type { ProjectSummary } from '../operations/projects.js';
import * as schemas from './schemas.js';

export const project = z.object({
  project_id: z.string(),
  jobs: z.number(),
  active_jobs: z.number(),
  last_started_at: z.string(),
  assets: schemas.maybeNumber.describe('Null when not all of its jobs could be read.'),
  failed_assets: schemas.maybeNumber,
});

type ShownProject = z.output<typeof project>;

export function showProject({ projectId, jobs, activeJobs, lastStartedAt, assets }: ProjectSummary): ShownProject {
  return {
    project_id: projectId,
    jobs,
    active_jobs: activeJobs,
    last_started_at: iso(lastStartedAt),
    assets: assets?.length ?? null,
    failed_assets: assets?.filter(({ status }) => status === 'error').length ?? null,
  };
}

export function projectText({ project_id: id, jobs, active_jobs: active, ...rest }: ShownProject): string {
  const assets =
    rest.assets === null ? 'assets not read' : `${rest.failed_assets ?? 0} of ${rest.assets} assets failed`;
  return `  ${truncateLine(id)}: ${jobs} job(s), ${active} active · ${assets} · last started ${rest.last_started_at}`;
}
