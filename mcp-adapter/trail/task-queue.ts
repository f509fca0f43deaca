/** Who serves a task queue, as far as Temporal knows, and what follows from that. Versions are `deployment.build`. */

/** An idle worker renews its long poll each minute. */
export const POLL_SILENCE_MS = 70_000;
export const DEFAULT_HEARTBEAT_MS = 60_000;
export const HEARTBEAT_SLACK_MS = 5000;

export interface Poller {
  readonly identity: string;
  readonly lastSeenAt: number;
  readonly version?: string;
  /** As history would record it. A worker has one even if it does not ask for tasks by version. */
  readonly build?: string;
}

export interface Slots {
  readonly used: number;
  /** Absent when the worker tunes its slots as it goes. */
  readonly available?: number;
  /** The tasks that ended, well or badly, between the worker's last two heartbeats. */
  readonly endedLately?: number;
}

/** A worker's last heartbeat. Older SDKs and servers have none, and a worker's first comes a minute after its start. */
export interface WorkerHeartbeat {
  readonly identity: string;
  readonly version?: string;
  readonly sdk: string;
  readonly startedAt: number;
  readonly at: number;
  readonly intervalMs?: number;
  readonly hasShutDown: boolean;
  readonly workflowSlots?: Slots;
  readonly activitySlots?: Slots;
}

export interface Backlog {
  readonly count: number;
  readonly ageMs: number;
}

export interface TaskQueue {
  readonly workflowPollers: readonly Poller[];
  readonly activityPollers: readonly Poller[];
  readonly backlog?: Readonly<Partial<Record<TaskType, Backlog>>>;
  /** The version that gets the tasks of runs that are not pinned. */
  readonly currentVersion?: string;
  /** The version that gets a share of them. */
  readonly rampingVersion?: string;
  readonly workers?: readonly WorkerHeartbeat[];
}

export type TaskType = 'workflow' | 'activity';

export function lastSeen(pollers: readonly Poller[]): number {
  return Math.max(0, ...pollers.map(({ lastSeenAt }) => lastSeenAt));
}

/** How long a worker may be silent before it counts as gone: two of its heartbeats. */
export function silenceLimitMs({ intervalMs = DEFAULT_HEARTBEAT_MS }: WorkerHeartbeat): number {
  return 2 * intervalMs + HEARTBEAT_SLACK_MS;
}

/** A dead worker's last heartbeat still says that it runs, so only its age tells. */
export function hasRecentHeartbeat(worker: WorkerHeartbeat, now: number): boolean {
  return !worker.hasShutDown && now - worker.at <= silenceLimitMs(worker);
}

export function isFull(slots: Slots | undefined): boolean {
  return slots !== undefined && slots.used > 0 && slots.available === 0;
}

/** A dead worker stays among the pollers for five minutes. Missing heartbeats can reveal it sooner. */
function isKnownGone({ identity, lastSeenAt }: Poller, { workers = [] }: TaskQueue, now: number): boolean {
  const beats = workers.filter((worker) => worker.identity === identity);
  const isOver = (beat: WorkerHeartbeat): boolean =>
    !hasRecentHeartbeat(beat, now) && now - lastSeenAt > silenceLimitMs(beat);
  return beats.length > 0 && beats.every(isOver);
}

/** The identities of the workers that are there, of any version. A full one does not poll, but still sends heartbeats. */
export function liveWorkersOf(queue: TaskQueue, now: number): string[] {
  const { workflowPollers, activityPollers, workers = [] } = queue;
  const hasStopped = ({ identity, lastSeenAt }: Poller): boolean =>
    workers.some((beat) => beat.identity === identity && beat.hasShutDown && beat.at >= lastSeenAt);
  const polling = [...workflowPollers, ...activityPollers].filter(
    (poller) => now - poller.lastSeenAt <= POLL_SILENCE_MS && !isKnownGone(poller, queue, now) && !hasStopped(poller),
  );
  const beating = workers.filter((beat) => hasRecentHeartbeat(beat, now));
  return [...new Set([...polling, ...beating].map(({ identity }) => identity))].sort();
}

export function deploymentOf(version: string): string {
  return version.slice(0, version.indexOf('.'));
}

/** The pollers and workers that can take the tasks of a run with this pinned version, or with none. */
export function servingPart(queue: TaskQueue, pinnedVersion: string | undefined, now: number): TaskQueue {
  const versions =
    pinnedVersion === undefined
      ? [queue.currentVersion, queue.rampingVersion ?? queue.currentVersion]
      : [pinnedVersion];
  const canServe = (poller: Poller): boolean => versions.includes(poller.version) && !isKnownGone(poller, queue, now);
  // A worker names its version even when it does not ask for tasks by it.
  const isVersioned = versions.some((version) => version !== undefined);
  const hasVersion = ({ version }: WorkerHeartbeat): boolean => !isVersioned || versions.includes(version);
  return {
    ...queue,
    workflowPollers: queue.workflowPollers.filter(canServe),
    activityPollers: queue.activityPollers.filter(canServe),
    workers: queue.workers?.filter((worker) => hasVersion(worker) && hasRecentHeartbeat(worker, now)),
  };
}

/** The build of the workers that take a run's workflow tasks, if they all have the same. */
export function soleBuildOf(queue: TaskQueue, pinnedVersion: string | undefined, now: number): string | undefined {
  const live = liveWorkersOf(queue, now);
  const pollers = servingPart(queue, pinnedVersion, now).workflowPollers.filter(
    ({ identity, lastSeenAt }) => live.includes(identity) && now - lastSeenAt <= POLL_SILENCE_MS,
  );
  return new Set(pollers.map(({ build }) => build)).size === 1 ? pollers[0]?.build : undefined;
}

/** Whether a worker of this version, or an unversioned one if none is given, is there for such tasks. */
export function isPolled(queue: TaskQueue, type: TaskType, version: string | undefined, now: number): boolean {
  return now - lastSeen(servingPart(queue, version, now)[`${type}Pollers`]) <= POLL_SILENCE_MS;
}
