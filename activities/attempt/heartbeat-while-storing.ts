/**
 * The SDK offloads an output after its action has returned, and sends no heartbeat meanwhile. With a slow store,
 * Temporal would assume that the worker had died, and the action would run again.
 */
import { setTimeout as delay } from 'node:timers/promises';
import type { Context } from '@temporalio/activity';
import { serverNow } from '../../project/temporal/server-clock.js';
import { nextHeartbeatMs, type HeartbeatTiming } from './heartbeat-interval.js';

/** Longer than a store's timeout for one value. */
const MAX_MS = 120_000;

/** Ends when Temporal refuses a heartbeat, which it does once it has the result. */
export async function heartbeatWhileStoring({ client, info }: Context, pace: HeartbeatTiming): Promise<void> {
  const until = Date.now() + MAX_MS;
  try {
    // The last heartbeat of the action itself may be a whole interval old.
    for (let waitMs = nextHeartbeatMs(info, pace, serverNow()) / 2; Date.now() < until;) {
      await delay(waitMs, undefined, { ref: false });
      await client.activity.heartbeat(info.taskToken);
      waitMs = nextHeartbeatMs(info, pace, serverNow());
    }
  } catch {
    // The attempt has ended, or the worker has closed its connection.
  }
}
