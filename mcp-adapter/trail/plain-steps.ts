import type { PendingWork } from './pending.js';
import type { Operation } from './run-history.js';
import { workOf, type Step, type Substep } from './step.js';

const CALLS: readonly string[] = ['activity', 'local_activity', 'nexus'];

/** The main step for an operation that carries no label of ours. */
export function plainStep(
  operation: Operation,
  ordinal: number,
  runId: string | null,
  pending: PendingWork | undefined,
): Step {
  const work = workOf(operation, runId, pending);
  const attempt = pending?.attempt ?? operation.attempt;
  const substeps: Substep[] = [];

  // Temporal keeps no earlier attempt, only the failure of the one before the last.
  const lastFailure = pending?.lastFailure ?? operation.lastFailure;
  if (lastFailure) {
    const failedAt = pending?.failedAt ?? operation.beganAt;
    const status = lastFailure[0]?.timeout ? 'TIMED_OUT' : 'FAILED';
    substeps.push({
      ...work,
      kind: 'recovery',
      name: `retry after attempt ${attempt - 1}`,
      status,
      completedAt: failedAt,
      input: undefined,
      output: undefined,
      failure: lastFailure,
      usage: null,
    });
  }
  if (CALLS.includes(operation.type)) {
    const startedAt = lastFailure ? (pending?.failedAt ?? operation.beganAt ?? work.startedAt) : work.startedAt;
    substeps.push({ ...work, startedAt, kind: 'tool', name: operation.name, operation, pending });
  }

  const isBackingOff = work.status === 'PENDING' && lastFailure !== undefined;
  return Object.assign(work, {
    ordinal,
    stepName: operation.summary ?? operation.name,
    nodeId: operation.name,
    path: operation.name,
    type: operation.type,
    attempt,
    // While it retries, the last failure is the best account of it.
    failure: work.failure ?? (operation.end ? undefined : lastFailure),
    nextAttemptAt: isBackingOff ? pending?.dueAt : undefined,
    substeps,
    operation,
  });
}

/**
 * A placeholder for a local step that history shows only as a gap in the step numbers. It began no later than the given
 * step.
 */
export function unrecordedStep(ordinal: number, { startedAt, runId, eventId }: Step): Step {
  const name = '(local step, not recorded until it ends)';
  return {
    ...{ ordinal, startedAt, runId, eventId },
    stepName: name,
    nodeId: name,
    path: name,
    type: 'local_activity',
    attempt: 1,
    status: 'RUNNING',
    usage: null,
    substeps: [],
  };
}
