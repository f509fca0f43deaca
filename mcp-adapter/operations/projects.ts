/** The projects that have jobs, and what to do about an asset that failed. */
import { JobsNotSetUpError, unlessNotFound } from '../../core/errors.js';
import { mapLimited } from '../../core/map-limited.js';
import type { Asset } from '../trail/assets.js';
import type { Remedy } from '../trail/diagnosis/remedies.js';
import { groupBy } from '../trail/stats/samples.js';
import { Diagnoser, type DiagnosisClients } from './diagnosis/diagnoser.js';
import { assetsOfProjects } from './job-assets.js';
import { listJobsOfAllProjects, type JobClients } from './jobs.js';

export const MAX_PROJECTS = 50;
/** Each costs a read of the job's history. */
const MAX_DIAGNOSED_JOBS = 20;

export interface ProjectSummary {
  readonly projectId: string;
  readonly jobs: number;
  readonly activeJobs: number;
  readonly lastStartedAt: number;
  /** Absent when not all of its jobs were read. */
  readonly assets?: readonly Asset[];
}

/** Those with the latest jobs. */
export async function listProjects(clients: JobClients): Promise<{ projects: ProjectSummary[]; isCut: boolean }> {
  const { rows, isCut } = await listJobsOfAllProjects(clients).catch((error: unknown) => {
    // No job can have started there.
    if (error instanceof JobsNotSetUpError) return { rows: [], isCut: false };
    throw error;
  });
  const latestFirst = rows.toSorted((a, b) => b.startedAt - a.startedAt);
  const all = [...groupBy(latestFirst, ({ jobLabels }) => jobLabels.projectId ?? '')];
  const shown = all.slice(0, MAX_PROJECTS);
  const assets = isCut
    ? []
    : await assetsOfProjects(
        clients,
        shown.map(([, jobs]) => jobs),
      );
  return {
    projects: shown.map(([projectId, jobs], index) => ({
      projectId,
      jobs: jobs.length,
      activeJobs: jobs.filter(({ closedAs }) => closedAs === undefined).length,
      lastStartedAt: jobs[0]?.startedAt ?? 0,
      assets: assets[index],
    })),
    isCut: isCut || shown.length < all.length,
  };
}

const lookAt = (executionId: string): Remedy => ({
  kind: 'diagnose',
  executionId,
  risk: 'none',
  reason: 'See why it failed.',
});

/** The remedy for each of a job's failed assets. */
async function remediesInJob(clients: DiagnosisClients, jobId: string): Promise<(asset: Asset) => Remedy | undefined> {
  const job = await clients.executions.load({ executionId: jobId }).catch(unlessNotFound);
  // An open job may yet try again by itself, and cannot be retried.
  if (!job?.close) return () => undefined;
  const { finding } = await new Diagnoser(clients).find(job);
  const retry = finding.remedies?.find(({ kind }) => kind === 'retry');
  return ({ step }) => {
    if (!step?.wasHandled) return retry;
    // A plain retry keeps a failure that the flow went on from, so it has to be named.
    if (step.executionId !== jobId) return undefined;
    return {
      kind: 'retry',
      executionId: jobId,
      runId: job.run.runId ?? undefined,
      repeat: [step.path],
      usesQueues: [job.taskQueue],
      risk: 'repeats_work',
      reason: 'Fix the cause first. The job went on without this asset, and the retry makes it again.',
    };
  };
}

/** For each failed asset: the retry that makes it again or, where there is none, a look at its run. */
export async function remediesOfAssets(
  clients: DiagnosisClients,
  assets: readonly Asset[],
): Promise<ReadonlyMap<Asset, Remedy>> {
  const failed = assets.filter(({ status }) => status === 'error');
  const jobIds = [...new Set(failed.map(({ jobId }) => jobId))].slice(0, MAX_DIAGNOSED_JOBS);
  const ofJobs = new Map(await mapLimited(jobIds, async (id) => [id, await remediesInJob(clients, id)] as const));
  return new Map(
    failed.map((asset) => [asset, ofJobs.get(asset.jobId)?.(asset) ?? lookAt(asset.step?.executionId ?? asset.jobId)]),
  );
}
