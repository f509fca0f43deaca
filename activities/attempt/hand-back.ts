/**
 * Returns a paused or reset attempt to Temporal, so that it runs again and its step does not fail. Each attempt is an
 * activity with `maximumAttempts: 1`, so any failure is final, with one exception: Temporal keeps an activity that
 * fails while it is paused, and runs it again once it is unpaused. So an activity that is not paused, as after a reset,
 * is paused just long enough to fail.
 */
import type { ApplicationFailure, Context } from '@temporalio/activity';
import proto from '@temporalio/proto';

const { PendingActivityState } = proto.temporal.api.enums.v1;
const CALL_TIMEOUT_MS = 5000;
const PAUSE_REASON = 'Its worker paused it for a moment, to start it again.';

function toMs(time: proto.google.protobuf.ITimestamp | null | undefined): number {
  return Number(time?.seconds) * 1000 + Math.floor((time?.nanos ?? 0) / 1e6);
}

async function failWhilePaused({ client, info }: Context, failure: ApplicationFailure): Promise<boolean> {
  const { namespace, activityId, workflowExecution: execution } = info;
  if (!execution) return false;
  const service = client.workflowService;
  const { pendingActivities } = await service.describeWorkflowExecution({ namespace, execution });
  const pending = pendingActivities.find((candidate) => candidate.activityId === activityId);
  const isPaused = pending?.state === PendingActivityState.PENDING_ACTIVITY_STATE_PAUSE_REQUESTED;
  const isStarted = pending?.state === PendingActivityState.PENDING_ACTIVITY_STATE_STARTED;
  const isThisAttempt = toMs(pending?.scheduledTime) === info.currentAttemptScheduledTimestampMs;
  if (!isThisAttempt || !(isPaused || isStarted)) return false;

  // By id, since a reset changes the attempt number, which invalidates the task token.
  const fail = (): Promise<void> => client.activity.fail({ ...execution, activityId }, failure);
  if (isPaused) {
    await fail();
    return true;
  }
  const target = { namespace, execution, id: activityId, identity: client.options.identity };
  await service.pauseActivity({ ...target, reason: PAUSE_REASON });
  try {
    await fail();
  } finally {
    await service.unpauseActivity(target);
  }
  return true;
}

/** Whether Temporal took the attempt back. If not, the failure is still to be reported. */
export async function handBack(activity: Context, failure: ApplicationFailure): Promise<boolean> {
  try {
    // The client's calls carry the activity's own signal, which is aborted by now.
    return await activity.client.withAbortSignal(AbortSignal.timeout(CALL_TIMEOUT_MS), () =>
      failWhilePaused(activity, failure),
    );
  } catch (error) {
    activity.log.warn('A paused or reset action could not be handed back to Temporal', { error });
    return false;
  }
}
