/** Jobs: the executions that were started with a projectId or a styleId. */
import { unlessNotFound } from '../../core/errors.js';
import { mapLimited } from '../../core/map-limited.js';
import { PROJECT_ATTRIBUTE, STYLE_ATTRIBUTE } from '../../core/names.js';
import { serverNow } from '../../project/temporal/server-clock.js';
import { withTimeLimit } from '../async.js';
import type { Temporal } from '../temporal/connect.js';
import { allOf, equals, IS_OPEN, timeBound } from '../temporal/query.js';
import { memoOf, type JobLabels, type RunInfo } from '../temporal/run-info.js';
import type { Execution } from '../trail/execution.js';
import { pipelineOf, type PipelineNode } from '../trail/pipeline.js';
import { withAllCredentials } from './credentials.js';
import { retryDuringOutages } from './outages.js';
import { storedState, type StoredRun } from './stored-state.js';
import { waitFor } from './wait.js';

/** How long a finished job stays in `jobs`. */
export const LINGER_MS = 30_000;
export const MAX_LISTED = 50_000;
export const MAX_SHOWN = 100;
/** Each costs a Describe on every call. More are read than shown, since any may be waiting for an approval. */
const MAX_ACTIVE_READ = 1000;
const MAX_WATCHED = 50;

export type JobClients = Pick<Temporal, 'endpoint' | 'gateway' | 'executions' | 'histories' | 'visibility' | 'decoder'>;

export interface Job {
  readonly execution: Execution;
  readonly nodes: readonly PipelineNode[];
  readonly stored?: StoredRun;
}

interface ListedJobs {
  readonly rows: readonly RunInfo[];
  readonly isCut: boolean;
}

export interface Jobs {
  readonly jobs: readonly Job[];
  /** How many more there are, which were not read. */
  readonly leftOut: number;
  /** Whether there are more than one call lists. */
  readonly isCut: boolean;
}

/**
 * Whether a job belongs to this task queue, since staging and production may use the same projectId. A job on another
 * queue belongs here if it was sent from here, or if it is not a Steptrail flow.
 */
function isJobOf(taskQueue: string, row: RunInfo): boolean {
  if (row.taskQueue === taskQueue) return true;
  const { sentFrom, version } = memoOf(row) ?? {};
  return sentFrom === undefined ? version === undefined && !row.memo?.isEncrypted : sentFrom === taskQueue;
}

/** The latest listed run of each job of a project or a style. */
export function listJobs(
  { visibility, endpoint }: JobClients,
  { projectId, styleId }: JobLabels,
  condition?: string,
): Promise<ListedJobs> {
  const query = allOf(equals(PROJECT_ATTRIBUTE, projectId), equals(STYLE_ATTRIBUTE, styleId), condition);
  const hasLabel = ({ jobLabels }: RunInfo): boolean =>
    projectId === undefined ? jobLabels.styleId === styleId : jobLabels.projectId === projectId;
  return visibility.listExecutions(query, MAX_LISTED, (row) => hasLabel(row) && isJobOf(endpoint.taskQueue, row));
}

export function listJobsOfAllProjects({ visibility, endpoint }: JobClients): Promise<ListedJobs> {
  return visibility.listExecutions(`${PROJECT_ATTRIBUTE} IS NOT NULL`, MAX_LISTED, (row) =>
    isJobOf(endpoint.taskQueue, row),
  );
}

/** Costs the same however many jobs have ended before. */
export async function listCurrentJobs(clients: JobClients, labels: JobLabels): Promise<ListedJobs> {
  await clients.gateway.readClock();
  const hasJustClosed = timeBound('CloseTime', '>=', serverNow() - LINGER_MS);
  return listJobs(clients, labels, [IS_OPEN, hasJustClosed].join(' OR '));
}

/** A list can show a run that has continued as new before it shows the next. */
function mayBeActive({ closedAs }: RunInfo): boolean {
  return closedAs === undefined || closedAs === 'CONTINUED_AS_NEW';
}

function isCurrent(row: RunInfo): boolean {
  return mayBeActive(row) || serverNow() - (row.closedAt ?? 0) < LINGER_MS;
}

function isRecent({ execution: { close } }: Job): boolean {
  return !close || serverNow() - close.time < LINGER_MS;
}

/** Undefined when it is past retention. */
export async function loadJob(clients: JobClients, row: RunInfo): Promise<Job | undefined> {
  const loaded = await clients.executions.loadListed(row, { fromStep: 1 }).catch(unlessNotFound);
  if (!loaded) return undefined;
  const execution = await withAllCredentials(clients.executions, loaded);
  const stored = await storedState(clients.decoder, execution);
  const {
    name,
    runs: [run = execution.run],
    hasUnreadRuns,
  } = execution;
  const oldest = hasUnreadRuns ? await storedState(clients.decoder, { name, run }) : undefined;
  return { execution, stored, nodes: pipelineOf(execution, stored?.definition, oldest?.state) };
}

/** Reads the active jobs, and as many of the others as a reply can show. */
async function loadShown(clients: JobClients, { rows, isCut }: ListedJobs): Promise<Jobs> {
  const ended = rows.filter((row) => !mayBeActive(row));
  const chosen = [
    ...rows.filter(mayBeActive).slice(0, MAX_ACTIVE_READ),
    ...ended.filter(({ closedAs }) => closedAs !== 'COMPLETED').slice(0, MAX_SHOWN),
    ...ended.filter(({ closedAs }) => closedAs === 'COMPLETED').slice(0, MAX_SHOWN),
  ];
  const loaded = await mapLimited(chosen, (row) => loadJob(clients, row));
  const jobs = loaded.filter((job) => job !== undefined).sort((a, b) => b.execution.startedAt - a.execution.startedAt);
  return { jobs, leftOut: rows.length - chosen.length, isCut };
}

/** Those of the listed jobs that are active, or have only just ended. */
export async function currentJobs(clients: JobClients, { rows, isCut }: ListedJobs): Promise<Jobs> {
  const shown = await loadShown(clients, { rows: rows.filter(isCurrent), isCut });
  return { ...shown, jobs: shown.jobs.filter(isRecent) };
}

/** Waits until no job of a project or a style is active, those that start meanwhile included. Gives the jobs that it saw. */
export function waitForJobs(
  clients: JobClients,
  labels: JobLabels,
  ms: number,
  signal: AbortSignal,
): Promise<Jobs & { done: boolean }> {
  return withTimeLimit(ms, signal, async (deadline) => {
    const seen = new Map<string, RunInfo>();
    /** By execution id: the listed run that is known to be over, although the list may still show it open. */
    const ended = new Map<string, string>();
    for (;;) {
      const { rows, isCut } = await retryDuringOutages(deadline, () => listCurrentJobs(clients, labels));
      for (const row of rows) seen.set(row.executionId, row);
      const active = rows.filter((row) => mayBeActive(row) && ended.get(row.executionId) !== row.runId);
      if (active.length === 0 || deadline.aborted) {
        const shown = await retryDuringOutages(deadline, () => loadShown(clients, { rows: [...seen.values()], isCut }));
        const read = new Set(shown.jobs.map(({ execution }) => execution.id));
        const hasUnreadActive = shown.leftOut > 0 && active.some(({ executionId }) => !read.has(executionId));
        return { ...shown, done: !hasUnreadActive && shown.jobs.every(({ execution }) => execution.close) };
      }
      await Promise.all(
        active.slice(0, MAX_WATCHED).map(async ({ executionId, runId }) => {
          const waited = await waitFor(clients, { executionId }, { ms, signal: deadline }).catch(unlessNotFound);
          if (!waited || waited.execution.close) ended.set(executionId, runId);
        }),
      );
    }
  });
}
