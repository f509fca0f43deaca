import type { WorkflowService } from '@temporalio/client';
import proto from '@temporalio/proto';
import { hasCode, SteptrailError } from '../../core/errors.js';
import { ID_BYTES } from '../../core/ids.js';
import { truncate } from '../../core/json.js';
import type { Label } from '../../core/label.js';
import { valueLimit } from '../../core/limits.js';
import { RETRY_NOW_SIGNAL } from '../../core/names.js';
import { deploymentOf } from '../trail/task-queue.js';
import type { Gateway } from './gateway.js';
import type { ExecutionRef } from './run-info.js';
import { assertWithinSize, type SdkClients } from './sdk-clients.js';
import { theExecution } from './subjects.js';

/** An open activity. */
export interface ActivityRef extends Required<ExecutionRef> {
  readonly activityId: string;
}

/** Who makes a repair, and why. Temporal keeps both where it can. */
export interface Signature {
  readonly identity: string;
  readonly reason: string;
}

/** The calls that pause and unpause hold a reason to the length of an id. */
function withShortReason({ identity, reason }: Signature): Signature {
  return { identity, reason: truncate(reason, ID_BYTES) };
}

/** The server's calls that change an open run in place. */
export class Repairs {
  constructor(
    private readonly gateway: Gateway,
    private readonly clients: SdkClients,
  ) {}

  /** Unpausing ends a backoff and keeps the count of attempts, but only if a pause came first. */
  async retryActivityNow(activity: ActivityRef, signature: Signature): Promise<void> {
    const request = { ...this.#addressOf(activity), ...withShortReason(signature) };
    await this.#change(activity, 'left with a paused step', (service) => service.pauseActivity(request));
    await this.unpauseActivity(activity, signature, 'left with a paused step');
  }

  async unpauseActivity(activity: ActivityRef, { identity }: Signature, change = 'unpaused'): Promise<void> {
    await this.#change(activity, change, (service) =>
      service.unpauseActivity({ ...this.#addressOf(activity), identity }),
    );
  }

  async unpauseRun(run: Required<ExecutionRef>, signature: Signature): Promise<void> {
    const request = {
      namespace: this.gateway.namespace,
      workflowId: run.executionId,
      runId: run.runId,
      ...withShortReason(signature),
    };
    await this.#change(run, 'unpaused', (service) => service.unpauseWorkflowExecution(request));
  }

  /** Fails the running attempt in a way that its retry policy retries. */
  async failAttempt(activity: ActivityRef, { identity, reason }: Signature): Promise<void> {
    const { executionId: workflowId, runId, activityId } = activity;
    const message = `${identity} abandoned the attempt, which may have had its effect: ${reason}`;
    const failure = { message, applicationFailureInfo: { type: 'ABANDONED' } };
    const request = { namespace: this.gateway.namespace, workflowId, runId, activityId, identity, failure };
    await this.#change(activity, 'repaired', (service) => service.respondActivityTaskFailedById(request));
  }

  async completeActivity(activity: ActivityRef, output: unknown, { identity }: Signature): Promise<void> {
    const { executionId: workflowId, runId, activityId } = activity;
    assertWithinSize('The output', output, valueLimit(false));
    const { loadedDataConverter } = this.clients.inline.options;
    let payloads = [loadedDataConverter.payloadConverter.toPayload(output)];
    for (const codec of loadedDataConverter.payloadCodecs) payloads = await codec.encode(payloads);
    const request = {
      namespace: this.gateway.namespace,
      workflowId,
      runId,
      activityId,
      identity,
      result: { payloads },
    };
    await this.#change(activity, 'repaired', (service) => service.respondActivityTaskCompletedById(request));
  }

  /** Ends one of Steptrail's own backoffs, which is a timer in the workflow. */
  async endBackoff(run: Required<ExecutionRef>, label: Label): Promise<void> {
    const handle = this.clients.inline.workflow.getHandle(run.executionId, run.runId);
    await this.#change(run, 'repaired', () =>
      handle.signal(RETRY_NOW_SIGNAL, { step: label.step.n, substep: label.n }),
    );
  }

  /** Pins a run to a version, given as `deployment.build`. */
  async pin(run: Required<ExecutionRef>, version: string, { identity }: Signature): Promise<void> {
    const deploymentName = deploymentOf(version);
    const pinned = {
      behavior:
        proto.temporal.api.workflow.v1.VersioningOverride.PinnedOverrideBehavior.PINNED_OVERRIDE_BEHAVIOR_PINNED,
      version: { deploymentName, buildId: version.slice(deploymentName.length + 1) },
    };
    const request = {
      namespace: this.gateway.namespace,
      workflowExecution: { workflowId: run.executionId, runId: run.runId },
      workflowExecutionOptions: { versioningOverride: { pinned } },
      updateMask: { paths: ['versioning_override'] },
      identity,
    };
    await this.#change(run, 'moved', (service) => service.updateWorkflowExecutionOptions(request));
  }

  #addressOf({ executionId, runId, activityId }: ActivityRef): { namespace: string; execution: object; id: string } {
    return { namespace: this.gateway.namespace, execution: { workflowId: executionId, runId }, id: activityId };
  }

  async #change(
    { executionId }: ExecutionRef,
    change: string,
    work: (service: WorkflowService) => Promise<unknown>,
  ): Promise<void> {
    await this.gateway.call(theExecution(executionId), work, { change }).catch((cause: unknown) => {
      if (!hasCode(cause, 'NOT_FOUND') && !hasCode(cause, 'NOT_RUNNING')) throw cause;
      throw new SteptrailError(
        'NOT_RUNNING',
        'The step or its run has meanwhile ended, so nothing was changed. workflow_diagnose tells how it stands.',
        { cause },
      );
    });
  }
}
