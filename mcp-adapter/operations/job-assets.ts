/** The assets of a project, over all its jobs and their children. */
import { LRUCache } from 'lru-cache';
import { mapLimited } from '../../core/map-limited.js';
import { allNodes } from '../../workflows/language/definition/walk.js';
import type { RunInfo } from '../temporal/run-info.js';
import { assetsOf, latestAssets, type Asset } from '../trail/assets.js';
import type { Execution } from '../trail/execution.js';
import type { Operation } from '../trail/run-history.js';
import { childWorkflowsOf, lastAttempts } from '../trail/step.js';
import { bytesOf } from '../trail/value.js';
import { withChildCredentials } from './credentials.js';
import { currentJobs, listJobs, loadJob, type Job, type JobClients, type Jobs } from './jobs.js';
import type { StoredRun } from './stored-state.js';

/** The most of an asset's output that a reply shows. */
export const MAX_OUTPUT_BYTES = 2000;
/** After this long a call begins no more reads, so that it answers before its client gives up. The next goes on. */
const READING_MS = 25_000;
const ASSET_BYTES = 300;

/** A closed run's assets never change, and they are far smaller than its history. By run id. */
const closedAssets = new LRUCache<string, readonly Asset[]>({
  maxSize: 64_000_000,
  sizeCalculation: (assets) =>
    assets.reduce((sum, { output }) => sum + ASSET_BYTES + Math.min(MAX_OUTPUT_BYTES, bytesOf(output)), ASSET_BYTES),
});

interface Found {
  readonly assets: readonly Asset[];
  /** Whether a later call would find the same. */
  readonly isFinal: boolean;
}

const withShortOutput = (asset: Asset): Asset => ({
  ...asset,
  output: asset.output?.map((value) => value.head(MAX_OUTPUT_BYTES)),
});

function childrenWithAssets(execution: Execution, stored: StoredRun | undefined): Operation[] {
  const mayHaveAssets = Object.entries(stored?.plan.flows ?? {}).some(
    ([name, { definition }]) =>
      name !== execution.name && allNodes(definition).some(({ asset }) => asset !== undefined),
  );
  return mayHaveAssets ? lastAttempts(execution.trail.steps).flatMap(childWorkflowsOf) : [];
}

class AssetReader {
  /** The jobs and children that there was no time for. */
  unread = 0;
  /** How many jobs and children have first runs that could not be read. */
  partial = 0;
  readonly #until = Date.now() + READING_MS;

  constructor(private readonly clients: JobClients) {}

  /** @param loaded The job, if this call has read it already. */
  ofJob(row: RunInfo, loaded: Job | undefined): Promise<Found> {
    return this.#unlessKnown(loaded?.execution.run.runId ?? row.runId, async () => {
      const job = loaded ?? (await loadJob(this.clients, row));
      return job && this.#ofExecution(job.execution, job.stored, row.executionId);
    });
  }

  async #unlessKnown(runId: string | undefined, read: () => Promise<Found | undefined>): Promise<Found> {
    const known = runId === undefined ? undefined : closedAssets.get(runId);
    if (known) return { assets: known, isFinal: true };
    if (Date.now() < this.#until) return (await read()) ?? { assets: [], isFinal: true };
    this.unread++;
    return { assets: [], isFinal: false };
  }

  async #ofExecution(execution: Execution, stored: StoredRun | undefined, jobId: string): Promise<Found> {
    const { executions, histories } = this.clients;
    const { id, close, run, runs, hasUnreadRuns } = execution;
    if (hasUnreadRuns) this.partial++;
    const isWhole = !hasUnreadRuns && !runs.some(({ runId }) => runId !== null && histories.isIncomplete(id, runId));
    const inside = await mapLimited(childrenWithAssets(execution, stored), (operation) =>
      this.#unlessKnown(operation.childRunId, async () => {
        const child = await executions.loadChild(operation, { fromStep: 1 });
        if (!child) return undefined;
        return this.#ofExecution(await withChildCredentials(executions, child, execution.credentials), stored, jobId);
      }),
    );
    const assets = [
      ...assetsOf(execution, jobId, stored?.state?.resume !== undefined),
      ...inside.flatMap((found) => found.assets),
    ];
    const isFinal = close !== undefined && isWhole && inside.every((found) => found.isFinal);
    if (isFinal && run.runId !== null) closedAssets.set(run.runId, assets.map(withShortOutput));
    return { assets, isFinal };
  }
}

export interface JobsAndAssets extends Jobs {
  readonly assets: readonly Asset[];
  /** The jobs and children whose assets there was no time to read. */
  readonly unread: number;
  readonly partial: number;
}

/** A project's current jobs, and the latest state of its assets over all its jobs. */
export async function jobsAndAssets(clients: JobClients, projectId: string): Promise<JobsAndAssets> {
  const reader = new AssetReader(clients);
  const listed = await listJobs(clients, { projectId });
  const current = await currentJobs(clients, listed);
  const loaded = new Map(current.jobs.map((job) => [job.execution.id, job]));
  // The list has the latest jobs first, so it is the oldest work that a call short of time leaves out.
  const found = await mapLimited(listed.rows, (row) => reader.ofJob(row, loaded.get(row.executionId)));
  return {
    ...current,
    assets: latestAssets(found.flatMap(({ assets }) => assets)),
    unread: reader.unread,
    partial: reader.partial,
  };
}

/** The assets of each project, given its jobs. Undefined for one whose jobs there was no time to read. */
export async function assetsOfProjects(
  clients: JobClients,
  projects: readonly (readonly RunInfo[])[],
): Promise<(readonly Asset[] | undefined)[]> {
  const reader = new AssetReader(clients);
  const assets: (readonly Asset[] | undefined)[] = [];
  for (const rows of projects) {
    const unreadBefore = reader.unread;
    const found = await mapLimited(rows, (row) => reader.ofJob(row, undefined));
    assets.push(reader.unread > unreadBefore ? undefined : latestAssets(found.flatMap((each) => each.assets)));
  }
  return assets;
}
