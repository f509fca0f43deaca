/** How far a project has come, and what to do next. */
import { mapLimited } from '../../core/map-limited.js';
import type { RunInfo } from '../temporal/run-info.js';
import { answer, type Remedy } from '../trail/diagnosis/remedies.js';
import { Diagnoser, type DiagnosisClients } from './diagnosis/diagnoser.js';
import { currentJobs, listJobs, loadJob, type Job, type JobClients, type Jobs } from './jobs.js';

const MAX_PARENTS = 5;

function latestOfEach<T>(items: readonly T[], of: (item: T) => Pick<RunInfo, 'name' | 'startedAt'>): T[] {
  return [
    ...new Map(
      items.toSorted((a, b) => of(a).startedAt - of(b).startedAt).map((item) => [of(item).name, item]),
    ).values(),
  ];
}

/** An approval comes first, since waiting will never resolve it. */
async function nextRemedy(
  clients: DiagnosisClients,
  projectId: string,
  jobs: readonly Job[],
  latest: readonly Job[],
): Promise<Remedy | undefined> {
  const active = jobs.map(({ execution }) => execution).filter(({ close }) => !close);
  const parents = active
    .filter(({ openWork }) => openWork.some(({ substep }) => substep?.operation?.type === 'child_workflow'))
    .slice(0, MAX_PARENTS);
  const descendants = await Promise.all(
    parents.map(async (parent) => (await new Diagnoser(clients).find(parent)).execution),
  );
  for (const execution of [...active, ...descendants]) {
    const approval = execution.waits.find(({ wait }) => wait.for === 'approval');
    if (approval) return answer(execution, approval.wait);
  }
  if (active.length > 0) return { kind: 'awaitJobs', projectId, risk: 'none', reason: 'Jobs are still active.' };
  const failed = latest.find(({ execution: { status } }) => status === 'FAILED' || status === 'TIMED_OUT');
  if (!failed) return undefined;
  const { finding } = await new Diagnoser(clients).find(failed.execution);
  return finding.remedies?.find(({ kind }) => kind === 'retry');
}

export interface ProjectProgress extends Jobs {
  /** The latest job of each workflow. */
  readonly latest: readonly Job[];
  readonly next: Remedy | undefined;
}

export async function projectProgress(
  clients: JobClients & DiagnosisClients,
  projectId: string,
): Promise<ProjectProgress> {
  const listed = await listJobs(clients, { projectId });
  const current = await currentJobs(clients, listed);
  const loaded = new Set(current.jobs.map(({ execution }) => execution.id));
  const olderRows = latestOfEach(listed.rows, (row) => row).filter(({ executionId }) => !loaded.has(executionId));
  const older = await mapLimited(olderRows, (row) => loadJob(clients, row));
  const jobs = [...current.jobs, ...older.filter((job) => job !== undefined)];
  const latest = latestOfEach(jobs, ({ execution }) => execution);
  return { ...current, latest, next: await nextRemedy(clients, projectId, jobs, latest) };
}
