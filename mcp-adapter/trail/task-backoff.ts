/** When Temporal next tries a workflow task that keeps failing. A worker drops such a task, and Temporal lets it time out. */
import { DEFAULT_TASK_TIMEOUT_MS } from './run-history-builder.js';
import type { Execution } from './execution.js';

/** Temporal adds a backoff to the timeout after this many attempts. It doubles each time, and jitter may take a fifth off. */
const ATTEMPTS_WITHOUT_BACKOFF = 3;
const FIRST_BACKOFF_MS = 5000;
const MAX_BACKOFF_MS = 600_000;
const SHARE_LEFT_BY_JITTER = 0.8;

/** Until then a worker with fixed code may be at work on the attempt, and about to succeed. */
const WORKER_ANSWERS_WITHIN_MS = 5000;

/** The least time until the failing task is tried again. It is 0 while a worker has it in hand, or could take it. */
export function taskBackoffLeft({ taskFault, task, run }: Execution, now: number): number {
  if (!taskFault || task?.state !== 'started' || now - task.since < WORKER_ANSWERS_WITHIN_MS) return 0;
  const backoffs = task.attempt - ATTEMPTS_WITHOUT_BACKOFF;
  const backoffMs = backoffs > 0 ? Math.min(FIRST_BACKOFF_MS * 2 ** (backoffs - 1), MAX_BACKOFF_MS) : 0;
  const timeoutMs = run.start?.taskTimeoutMs ?? DEFAULT_TASK_TIMEOUT_MS;
  return Math.max(0, task.since + timeoutMs + backoffMs * SHARE_LEFT_BY_JITTER - now);
}
