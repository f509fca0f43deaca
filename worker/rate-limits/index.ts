/**
 * Temporal can hold a task queue to a rate, but it divides that among the queue's partitions. With the default of four,
 * a limit of one a minute lets four calls go at once, and can hold a lone call for four minutes. So where a queue has
 * several partitions, its workers divide the limit among themselves, and each polls only for its share.
 */
import { hostname } from 'node:os';
import type { Connection } from '@temporalio/client';
import type { WorkerOptions } from '@temporalio/worker';
import type { Logger } from 'pino';
import { parseDuration } from '../../core/duration.js';
import { LIMITS } from '../../core/limits.js';
import { workerListOf } from '../../project/temporal/rate-limit-workers.js';
import { serverNow } from '../../project/temporal/server-clock.js';
import type { Settings } from '../../project/settings/index.js';
import { PacedSlots } from './paced-slots.js';
import { Share } from './share.js';

/** Temporal's own default. It is named, since a server may keep the rate that an earlier worker set. */
const UNLIMITED_PER_SECOND = 100_000;
const TIMEOUT_MS = 15_000;
/** A tuner must name a supplier for each kind of task, and a rate limit's queue has only activities. */
const UNUSED = { type: 'fixed-size', numSlots: 2 } as const;

export interface RateLimitedQueue {
  readonly options: Pick<
    WorkerOptions,
    'taskQueue' | 'maxTaskQueueActivitiesPerSecond' | 'maxConcurrentActivityTaskExecutions' | 'tuner'
  >;
  /** Takes part in the limit until `leaving` aborts. */
  readonly serve: (leaving: AbortSignal, log: Logger) => Promise<void>;
}

async function hasOnePartition(connection: Connection, namespace: string, name: string): Promise<boolean> {
  const listed = await connection
    .withDeadline(Date.now() + TIMEOUT_MS, () =>
      connection.workflowService.listTaskQueuePartitions({ namespace, taskQueue: { name } }),
    )
    // Sharing is right for any number of partitions.
    .catch(() => undefined);
  return listed?.activityTaskQueuePartitions.length === 1;
}

export async function rateLimitedQueue(
  connection: Connection,
  namespace: string,
  taskQueue: string,
  { limit, per, perSecond }: Settings['rateLimits'][string],
): Promise<RateLimitedQueue> {
  if (await hasOnePartition(connection, namespace, taskQueue))
    return {
      options: {
        taskQueue,
        maxTaskQueueActivitiesPerSecond: perSecond,
        maxConcurrentActivityTaskExecutions: LIMITS.concurrency,
      },
      serve: () => Promise.resolve(),
    };

  const slots = new PacedSlots(parseDuration(per) ?? 1000);
  const tuner = {
    activityTaskSlotSupplier: slots,
    workflowTaskSlotSupplier: UNUSED,
    localActivityTaskSlotSupplier: UNUSED,
    nexusTaskSlotSupplier: UNUSED,
  };
  const list = workerListOf(connection, namespace, taskQueue);
  // The SDK's own identity.
  const own = { identity: `${process.pid}@${hostname()}`, startedAt: serverNow() };
  return {
    options: { taskQueue, maxTaskQueueActivitiesPerSecond: UNLIMITED_PER_SECOND, tuner },
    serve: (leaving, log) => new Share(list, slots, limit, own).keep(leaving, log),
  };
}
