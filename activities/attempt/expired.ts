/** A stalled worker's open polls still receive tasks. By the time that it wakes, Temporal may have timed them out. */
import { status as GrpcStatus } from '@grpc/grpc-js';
import type { Context } from '@temporalio/activity';
import { isGrpcServiceError } from '@temporalio/client';
import { serverNow } from '../../project/temporal/server-clock.js';

const CALL_TIMEOUT_MS = 5000;

/**
 * Whether Temporal has already ended this attempt. Running it would have an effect after its step had ended or been
 * undone. Temporal is asked only about a task that is old enough, and the attempt counts as live if that call fails.
 */
export async function hasAttemptExpired({ client, info }: Context): Promise<boolean> {
  const { namespace, taskToken, heartbeatTimeoutMs = 0, currentAttemptScheduledTimestampMs } = info;
  const mayHaveExpired =
    heartbeatTimeoutMs > 0 && serverNow() - currentAttemptScheduledTimestampMs > heartbeatTimeoutMs;
  if (!mayHaveExpired) return false;
  try {
    await client.withDeadline(Date.now() + CALL_TIMEOUT_MS, () =>
      client.workflowService.recordActivityTaskHeartbeat({ namespace, taskToken }),
    );
    return false;
  } catch (error) {
    return isGrpcServiceError(error) && error.code === GrpcStatus.NOT_FOUND;
  }
}
