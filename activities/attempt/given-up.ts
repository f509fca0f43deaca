/** A stalled worker's open polls still take tasks. By the time that it wakes, Temporal may have given them up. */
import { status as GrpcStatus } from '@grpc/grpc-js';
import type { Context } from '@temporalio/activity';
import { isGrpcServiceError } from '@temporalio/client';
import { serverNow } from '../../project/temporal/server-clock.js';

const PATIENCE_MS = 5000;

/**
 * Whether this attempt is over before it has begun. To begin it would have an effect after its step had ended, or had
 * been undone. Only a task that is old enough costs a call, and one that cannot be asked about is taken as live.
 */
export async function wasGivenUp({ client, info }: Context): Promise<boolean> {
  const { namespace, taskToken, heartbeatTimeoutMs = 0, currentAttemptScheduledTimestampMs } = info;
  const mayHaveExpired =
    heartbeatTimeoutMs > 0 && serverNow() - currentAttemptScheduledTimestampMs > heartbeatTimeoutMs;
  if (!mayHaveExpired) return false;
  try {
    await client.withDeadline(Date.now() + PATIENCE_MS, () =>
      client.workflowService.recordActivityTaskHeartbeat({ namespace, taskToken }),
    );
    return false;
  } catch (error) {
    return isGrpcServiceError(error) && error.code === GrpcStatus.NOT_FOUND;
  }
}
