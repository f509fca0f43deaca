import { SteptrailError } from '../../core/errors.js';
import { truncateLine } from '../../core/text.js';
import type { Caller } from '../caller.js';

/** Who an operation acts for. */
export interface Actor extends Caller {
  /** Whether they may start or steer work on a task queue. */
  readonly mayUseQueue: (taskQueue: string) => boolean;
}

export function assertQueueAllowed(actor: Actor, taskQueue: string | undefined): void {
  if (taskQueue === undefined || actor.mayUseQueue(taskQueue)) return;
  throw new SteptrailError(
    'FORBIDDEN',
    `Callers over HTTP may not start workflows on the task queue "${truncateLine(taskQueue)}". Add it to taskQueues.allow in steptrail.yaml.`,
  );
}
