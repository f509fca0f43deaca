/** What the three job tools share. */
import { z } from 'zod';
import { truncate } from '../../core/json.js';
import { truncateLine } from '../../core/text.js';
import { iso } from '../../core/time.js';
import { LINGER_MS, MAX_LISTED, MAX_SHOWN, type Job, type Jobs } from '../operations/jobs.js';
import { failureSentence, JOB_STATUSES, type JobStatus } from '../trail/assets.js';
import type { Execution } from '../trail/execution.js';
import { stepAtFault } from '../trail/failed-steps.js';
import { errorOf } from '../trail/failure.js';
import { totalProgress } from '../trail/pipeline.js';
import { isOpen } from '../trail/step.js';
import type { DeepReadonly } from './deep-readonly.js';
import { countByStatus, truncateRows } from './outline.js';
import * as schemas from './schemas.js';

export const jobStatus = z.enum(JOB_STATUSES);
export const progress = z.object({ done: z.number(), total: z.number() });

export const job = z.object({
  job_id: z.string().describe('The execution id.'),
  type: z.string().describe("The workflow's name."),
  status: jobStatus,
  message: z.string(),
  progress: progress.describe('Top-level steps, counting a forEach that has begun by its items.'),
  started_at: z.string(),
  finished_at: schemas.maybeText,
});

export type ShownJob = DeepReadonly<z.output<typeof job>>;

function closedState(execution: Execution): [JobStatus, string] {
  const { status, failure, name } = execution;
  if (status === 'COMPLETED') return ['complete', 'Finished.'];
  if (status === 'CANCELED') return ['error', 'The job was cancelled.'];
  if (status === 'TIMED_OUT') return ['error', 'The job ran out of time.'];
  const message = failure ? errorOf(failure).message : 'no reason was recorded';
  return [
    'error',
    status === 'TERMINATED'
      ? `The job was terminated: ${truncateLine(message)}`
      : failureSentence(stepAtFault(execution)?.stepName ?? name, message),
  ];
}

function openState({
  waits,
  retries,
  openWork,
  isPending,
  trail,
  awaitedSlot,
  run,
  credentials,
}: Execution): [JobStatus, string] {
  if (run.memo?.debounce) return ['pending', 'Waiting for further starts, which it will run as one.'];
  if (awaitedSlot) return ['pending', 'Waiting for other jobs to finish, under a concurrency limit.'];
  const [waiting] = waits;
  const [retry] = retries;
  if (waiting)
    return [
      'running',
      waiting.wait.for === 'approval'
        ? `Waiting for approval: ${truncateLine(credentials.hideIn(waiting.wait.message))}`
        : `Waiting for the signal ${waiting.wait.signal}.`,
    ];
  if (retry)
    return [isPending ? 'pending' : 'running', `Trying ${retry.step.stepName} again, attempt ${retry.attempt}.`];
  // Between two steps a job is queued for a moment, which is not worth reporting.
  if (isPending && trail.steps.every(isOpen)) return ['pending', 'Queued.'];
  return ['running', openWork[0] ? `Working on ${truncate(openWork[0].step.stepName, 200)}.` : 'Working.'];
}

function showJob({ execution, nodes }: Job): ShownJob {
  const [status, message] = execution.close ? closedState(execution) : openState(execution);
  return {
    job_id: execution.id,
    type: execution.name,
    status,
    message,
    progress: totalProgress(nodes),
    started_at: iso(execution.startedAt),
    finished_at: iso(execution.close?.time),
  };
}

/** Errors first, then active jobs, so that a cut leaves out what matters least. */
export function showJobs({ jobs, leftOut, isCut }: Jobs): { jobs: ShownJob[]; notices: string[] } {
  const order: JobStatus[] = ['error', 'running', 'pending', 'complete'];
  const shown = jobs.map(showJob).sort((a, b) => order.indexOf(a.status) - order.indexOf(b.status));
  const more = leftOut + Math.max(0, shown.length - MAX_SHOWN);
  return {
    jobs: shown.slice(0, MAX_SHOWN),
    notices: [
      more > 0 && `${more} more jobs are left out. workflow_execution_list pages through all.`,
      isCut && `Only the latest ${MAX_LISTED} jobs were read.`,
    ].filter((notice) => notice !== false),
  };
}

export function jobsSummary(jobs: readonly ShownJob[]): string {
  return jobs.length === 0
    ? `No job is active, or ended in the last ${LINGER_MS / 1000} s. Older jobs and their work are not lost.`
    : `Jobs: ${countByStatus(jobs)}.`;
}

export function jobsText(jobs: readonly ShownJob[], bytes: number): string[] {
  const rows = jobs.map(
    ({ job_id: id, type, status, message, progress: { done, total } }) =>
      `${type} [${id}] — ${status} · ${done}/${total} · ${truncateLine(message, 400)}`,
  );
  return truncateRows(rows, bytes, () => 'workflow_execution_list pages through all.');
}
