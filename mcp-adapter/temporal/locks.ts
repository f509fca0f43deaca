import { randomUUID } from 'node:crypto';
import { hasCode } from '../../core/errors.js';
import { LOCK_WORKFLOW } from '../../core/names.js';
import { sha256 } from '../../platform/hash.js';
import type { Gateway } from './gateway.js';
import { LockTaken } from './lock-taken.js';

/** Longer than any one call that a holder makes, and short enough that a killed holder is soon over. */
const LEASE_SECONDS = 20;

/**
 * Lets one caller at a time, on any replica, change an execution. Temporal cannot start or reset on the condition that a given
 * run is still the latest, but it does let only one workflow have an id. So a lock is a workflow that no worker ever runs.
 */
export class Locks {
  constructor(private readonly gateway: Gateway) {}

  /** `work` must read the execution again: it may have changed before the lock was had. */
  async hold<T>(executionId: string, work: () => Promise<T>): Promise<T> {
    const { namespace } = this.gateway;
    const workflowId = `${LOCK_WORKFLOW}/${sha256(executionId, 32)}`;
    const lease = { seconds: LEASE_SECONDS as never };
    const request = {
      namespace,
      workflowId,
      workflowType: { name: LOCK_WORKFLOW },
      taskQueue: { name: LOCK_WORKFLOW },
      requestId: randomUUID(),
      // With a delay, it puts no task on a queue.
      workflowStartDelay: lease,
      workflowExecutionTimeout: lease,
    };
    const { runId } = await this.gateway
      .call('The lock', (service) => service.startWorkflowExecution(request))
      .catch((error: unknown) => {
        throw hasCode(error, 'ALREADY_STARTED') ? new LockTaken(executionId) : error;
      });
    const release = (): Promise<unknown> =>
      this.gateway
        .call('The lock', (service) =>
          service.terminateWorkflowExecution({
            namespace,
            workflowExecution: { workflowId, runId },
            reason: 'Released',
          }),
        )
        // Its timeout ends it in any case.
        .catch(() => undefined);
    return work().finally(release);
  }
}
