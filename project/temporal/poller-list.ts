/**
 * Temporal lists who has polled a task queue, and when by its own clock. Polling a queue that never has a task thus
 * tells a process the server's time, and who else is there. It starts nothing, and is no billed Action.
 */
import { setTimeout as delay } from 'node:timers/promises';
import type { Connection } from '@temporalio/client';

/** TASK_QUEUE_KIND_STICKY, whose own module is slow to load. A sticky queue is never divided into partitions. */
const STICKY = 2 as never;
const TIMEOUT_MS = 5000;
/** Temporal logs a warning for a poll with a short deadline, so this one is cancelled instead. */
const POLL_MS = 60_000;

export interface ListedPoller {
  readonly identity: string;
  /** By the server's clock. */
  readonly lastSeenAt: number;
}

/** The poll ended with an error, as it does for credentials that may only read. */
export class PollRefusedError extends Error {}

export class PollerList {
  constructor(
    private readonly connection: Connection,
    private readonly namespace: string,
    private readonly name: string,
    private readonly isSticky = true,
  ) {}

  async read(): Promise<ListedPoller[]> {
    const { connection, namespace, name, isSticky } = this;
    const { pollers } = await connection.withDeadline(Date.now() + TIMEOUT_MS, () =>
      connection.workflowService.describeTaskQueue({
        namespace,
        taskQueue: { name, kind: isSticky ? STICKY : undefined },
      }),
    );
    return pollers.map(({ identity, lastAccessTime }) => ({
      identity: identity ?? '',
      lastSeenAt: Number(lastAccessTime?.seconds ?? 0) * 1000 + Math.floor((lastAccessTime?.nanos ?? 0) / 1e6),
    }));
  }

  /**
   * Polls until the list shows the poll, and returns the list and the poll's time.
   * @param after The time of this identity's last poll, if it has polled before.
   */
  async enter(identity: string, after = 0): Promise<{ pollers: ListedPoller[]; at: number }> {
    const { connection, namespace, name } = this;
    const over = new AbortController();
    const poll = (): Promise<unknown> =>
      connection.workflowService.pollWorkflowTaskQueue({ namespace, identity, taskQueue: { name, kind: STICKY } });
    let failure: { cause: unknown } | undefined;
    connection
      .withDeadline(Date.now() + POLL_MS, () => connection.withAbortSignal(over.signal, poll))
      .catch((cause: unknown) => (failure = { cause }));
    try {
      for (let pauseMs = 1; pauseMs < TIMEOUT_MS && !failure; pauseMs *= 2) {
        await delay(pauseMs);
        const pollers = await this.read();
        const own = pollers.find((poller) => poller.identity === identity && poller.lastSeenAt > after);
        if (own) return { pollers, at: own.lastSeenAt };
      }
      const message = `Temporal did not accept a poll of the task queue "${name}".`;
      throw failure ? new PollRefusedError(message, failure) : new Error(message);
    } finally {
      over.abort();
    }
  }
}
