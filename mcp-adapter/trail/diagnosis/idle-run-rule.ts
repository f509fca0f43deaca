/** Runs that need no worker now, and will find none when they do. */
import { isFull, lastSeen, POLL_SILENCE_MS } from '../task-queue.js';
import { timeAndAge } from '../words.js';
import type { Facts, WarningRule } from './diagnosis.js';
import { readQueue } from './remedies.js';
import { servingQueue, versionUnavailable } from './worker-rules.js';

/** Whether the run's task queue is known to have no worker that could run its code. */
export function lacksWorkflowWorker(facts: Facts): boolean {
  // If our clock may be ahead, a worker counts as gone only once Temporal stops listing it.
  const now = facts.isClockUnknown ? 0 : facts.now;
  const queue = servingQueue({ ...facts, now }, facts.execution.taskQueue);
  if (!queue || queue.workers?.some(({ workflowSlots }) => isFull(workflowSlots))) return false;
  return queue.workflowPollers.length === 0 || now - lastSeen(queue.workflowPollers) > POLL_SILENCE_MS;
}

/** Needs no history: only Describe, and one description of each task queue. */
export const noWorkerForIdleRun: WarningRule = (facts, diagnosis) => {
  const { execution, now, queues } = facts;
  const { taskQueue, task } = execution;
  const queue = queues.get(taskQueue);
  const isAlreadyReported = diagnosis.unserved?.taskQueue === taskQueue || diagnosis.code === 'WORKER_LOST';
  if (!queue || task || isAlreadyReported || !lacksWorkflowWorker(facts)) return undefined;
  const lastPoll = lastSeen(queue.workflowPollers);
  const ofVersion = versionUnavailable(facts, queue, { taskQueue, type: 'workflow', since: now });
  if (ofVersion) {
    const { summary, unserved } = ofVersion;
    const moves = ofVersion.remedies?.filter(({ kind }) => kind === 'repair') ?? [];
    return {
      code: 'VERSION_UNAVAILABLE',
      summary: `${summary} The run will stall when it wakes.`,
      unserved,
      remedies: [readQueue(taskQueue), ...moves],
    };
  }
  return {
    code: 'NO_WORKER',
    summary: `No worker polls the task queue "${taskQueue}", so the run will stall when it wakes. Start one.`,
    since: lastPoll || undefined,
    unserved: { taskQueue, type: 'workflow' },
    evidence: [lastPoll > 0 && `The last poll was at ${timeAndAge(lastPoll, now)}.`],
    remedies: [readQueue(taskQueue)],
  };
};
