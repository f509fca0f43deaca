import type proto from '@temporalio/proto';
import { LRUCache } from 'lru-cache';
import { hasCode } from '../../core/errors.js';
import { asInteger, asRecord, asRecords } from '../../core/loose.js';
import { mapLimited } from '../../core/map-limited.js';
import { isRateLimitQueue } from '../../core/rate-limits.js';
import { claimsIn, workerListOf } from '../../project/temporal/rate-limit-workers.js';
import { serverNow } from '../../project/temporal/server-clock.js';
import type { NexusTarget } from '../trail/diagnosis/diagnosis.js';
import type { Backlog, Poller, TaskQueue } from '../trail/task-queue.js';
import { onServerClock } from '../trail/worker-clock.js';
import { isUnimplemented } from './errors.js';
import type { Gateway } from './gateway.js';
import type { ListPace } from './pace.js';
import { ENUMS } from './parse/enums.js';
import { millis, versionOf } from './parse/raw.js';
import { parsePoller, parseWorker, type ListedWorker } from './parse/workers.js';
import { equals, isMatchable } from './query.js';

/** A diagnosis can do without a queue's description, so it does not wait long for one. */
const DESCRIBE_MS = 4000;
/** Listing workers counts against the namespace's limit on lists, and their heartbeats are slow to change. */
const WORKERS_KEPT_MS = 2000;
const MAX_WORKER_PAGES = 10;
const PARTITIONS_KEPT_MS = 60_000;

type QueueDescription = proto.temporal.api.workflowservice.v1.IDescribeTaskQueueResponse;
type QueueType = 'WORKFLOW' | 'ACTIVITY' | 'NEXUS';

/** Each worker's last poll, of those that several partitions list. */
function latestPolls(pollers: readonly Poller[]): Poller[] {
  const oldestFirst = pollers.toSorted((a, b) => a.lastSeenAt - b.lastSeenAt);
  return [
    ...new Map(oldestFirst.map((poller) => [JSON.stringify([poller.identity, poller.version]), poller])).values(),
  ];
}

interface QueueSide extends Pick<TaskQueue, 'currentVersion' | 'rampingVersion'> {
  readonly pollers: Poller[];
  readonly backlog?: Backlog;
}

export class TaskQueues {
  readonly #workers = new LRUCache<string, Promise<ListedWorker[]>>({ max: 500, ttl: WORKERS_KEPT_MS });
  readonly #partitionCounts = new LRUCache<string, Record<QueueType, number>>({ max: 500, ttl: PARTITIONS_KEPT_MS });

  constructor(
    private readonly gateway: Gateway,
    private readonly pace: ListPace,
  ) {}

  /** @param beats Its workers' heartbeats, from a caller that has listed those of all queues. */
  async describe(name: string, beats?: readonly ListedWorker[]): Promise<TaskQueue> {
    // The pollers come last, since the workers may have to wait their turn, and stale pollers look dead.
    const workers = beats ?? (await this.workers(name));
    const [workflow, activity, awaitingTurn] = await Promise.all([
      this.#side(name, 'WORKFLOW'),
      this.#side(name, 'ACTIVITY'),
      isRateLimitQueue(name) ? this.#rateLimitWorkers(name) : [],
    ]);
    const activityPollers = latestPolls([...activity.pollers, ...awaitingTurn]);
    return {
      workflowPollers: workflow.pollers,
      activityPollers,
      backlog: { workflow: workflow.backlog, activity: activity.backlog },
      currentVersion: workflow.currentVersion ?? activity.currentVersion,
      rampingVersion: workflow.rampingVersion ?? activity.rampingVersion,
      workers: onServerClock(workers, [...workflow.pollers, ...activityPollers], serverNow()),
    };
  }

  /** The workers that send heartbeats, of one queue or of all. None on a server that keeps no heartbeats. */
  workers(taskQueue?: string): Promise<ListedWorker[]> {
    const key = JSON.stringify([taskQueue]);
    const workers = this.#workers.get(key) ?? this.#listWorkers(taskQueue);
    if (!this.#workers.has(key)) this.#workers.set(key, workers);
    return workers;
  }

  /** Undefined when the endpoint may not be read, or leads outside Temporal. */
  async nexusTarget(endpoint: string): Promise<NexusTarget | undefined> {
    const { operatorService } = this.gateway.connection;
    const found = await this.gateway
      .call('The Nexus endpoint', () => operatorService.listNexusEndpoints({ name: endpoint }), {
        timeoutMs: DESCRIBE_MS,
      })
      .catch(() => undefined);
    const { namespace, taskQueue } = found?.endpoints[0]?.spec?.target?.worker ?? {};
    if (!namespace || !taskQueue) return undefined;
    const side = await this.#side(taskQueue, 'NEXUS', namespace).catch(() => undefined);
    return { namespace, taskQueue, pollers: side?.pollers };
  }

  /** A worker that has used its share of a rate limit does not poll for calls, but is there all the same. */
  async #rateLimitWorkers(name: string): Promise<Poller[]> {
    const { gateway } = this;
    const list = await gateway.call('The task queue', () =>
      workerListOf(gateway.connection, gateway.namespace, name).read(),
    );
    return claimsIn(list).flatMap(({ identity, lastSeenAt, hasLeft }) => (hasLeft ? [] : { identity, lastSeenAt }));
  }

  async #partitionCount(name: string, type: QueueType, namespace: string): Promise<number> {
    const key = JSON.stringify([namespace, name]);
    const known = this.#partitionCounts.get(key);
    if (known) return known[type];
    const listed = await this.gateway.call(
      'The task queue',
      (service) => service.listTaskQueuePartitions({ namespace, taskQueue: { name } }),
      { timeoutMs: DESCRIBE_MS },
    );
    const [WORKFLOW, ACTIVITY] = [listed.workflowTaskQueuePartitions.length, listed.activityTaskQueuePartitions.length];
    // Temporal does not list those for Nexus tasks. One setting gives the number for all types.
    const counts = { WORKFLOW, ACTIVITY, NEXUS: WORKFLOW };
    this.#partitionCounts.set(key, counts);
    return counts[type];
  }

  /**
   * A queue's own name stands for its root partition, which gives the backlog of all, but only its own pollers.
   * The mode that gathers them all is deprecated, and answers from a cache in which a live worker can look silent.
   */
  async #side(name: string, type: QueueType, namespace = this.gateway.namespace): Promise<QueueSide> {
    const taskQueueType = ENUMS.TaskQueueType[`TASK_QUEUE_TYPE_${type}`];
    const describe = (partition: string): Promise<QueueDescription> => {
      const request = { namespace, taskQueue: { name: partition }, taskQueueType, reportStats: partition === name };
      return this.gateway.call('The task queue', (service) => service.describeTaskQueue(request), {
        timeoutMs: DESCRIBE_MS,
      });
    };
    const count = await this.#partitionCount(name, type, namespace);
    const others = Array.from({ length: count - 1 }, (_, index) => `/_sys/${name}/${index + 1}`);
    const [root, rest] = await Promise.all([describe(name), mapLimited(others, describe)]);
    const { stats, versioningInfo } = root;
    return {
      pollers: latestPolls([root, ...rest].flatMap(({ pollers }) => asRecords(pollers).map(parsePoller))),
      // Server 1.27 gives none.
      backlog: stats
        ? { count: asInteger(stats.approximateBacklogCount), ageMs: millis(stats.approximateBacklogAge) ?? 0 }
        : undefined,
      currentVersion: versionOf(versioningInfo?.currentDeploymentVersion),
      rampingVersion: versionOf(versioningInfo?.rampingDeploymentVersion),
    };
  }

  async #listWorkers(taskQueue: string | undefined): Promise<ListedWorker[]> {
    const query = isMatchable(taskQueue) ? equals('TaskQueue', taskQueue) : undefined;
    const workers: ListedWorker[] = [];
    let nextPageToken: Uint8Array | undefined;
    try {
      for (let pages = 0; pages < MAX_WORKER_PAGES && nextPageToken?.length !== 0; pages++) {
        const request = { namespace: this.gateway.namespace, query, nextPageToken };
        const page = await this.pace.run(() =>
          this.gateway.call('The list of workers', (service) => service.listWorkers(request), {
            timeoutMs: DESCRIBE_MS,
          }),
        );
        // The field that replaces this one has no slots and no time.
        workers.push(
          ...asRecords(asRecord(page).workersInfo).map(({ workerHeartbeat }) => parseWorker(asRecord(workerHeartbeat))),
        );
        ({ nextPageToken } = page);
      }
    } catch (error) {
      // An outage must not pass for a server without heartbeats, on which a full worker looks dead.
      if (hasCode(error, 'UNAVAILABLE') && !isUnimplemented(error)) throw error;
    }
    return workers.filter((worker) => worker.taskQueue === (taskQueue ?? worker.taskQueue));
  }
}
