import { asInteger, asRecord, asText, type Loose } from '../../../core/loose.js';
import type { Poller, Slots, WorkerHeartbeat } from '../../trail/task-queue.js';
import { versioningMode, workerStatus } from './enums.js';
import { buildOf, millis, versionOf } from './raw.js';

export interface ListedWorker extends WorkerHeartbeat {
  readonly taskQueue: string;
}

/** Reads a PollerInfo. */
export function parsePoller({ identity, lastAccessTime, deploymentOptions, workerVersionCapabilities }: Loose): Poller {
  const isVersioned = versioningMode(asRecord(deploymentOptions).workerVersioningMode) === 'VERSIONED';
  return {
    identity: asText(identity) ?? '',
    lastSeenAt: millis(lastAccessTime) ?? 0,
    version: isVersioned ? versionOf(deploymentOptions) : undefined,
    build: buildOf({ deploymentVersion: deploymentOptions, workerVersion: workerVersionCapabilities }),
  };
}

function slotsOf(raw: unknown): Slots | undefined {
  if (!raw) return undefined;
  const available = asInteger(asRecord(raw).currentAvailableSlots);
  return {
    used: asInteger(asRecord(raw).currentUsedSlots),
    available: available < 0 ? undefined : available,
    endedLately: asInteger(asRecord(raw).lastIntervalProcessedTasks),
  };
}

/** Reads a WorkerHeartbeat. */
export function parseWorker(raw: Loose): ListedWorker {
  const status = workerStatus(raw.status);
  const [workflowSlots, activitySlots] = [raw.workflowTaskSlotsInfo, raw.activityTaskSlotsInfo].map(slotsOf);
  return {
    identity: asText(raw.workerIdentity) ?? '',
    taskQueue: asText(raw.taskQueue) ?? '',
    version: versionOf(raw.deploymentVersion),
    sdk: [asText(raw.sdkName), asText(raw.sdkVersion)].filter(Boolean).join(' '),
    startedAt: millis(raw.startTime) ?? 0,
    at: millis(raw.heartbeatTime) ?? 0,
    // A worker beats out of turn as it stops, so that gap is not its interval.
    intervalMs: status === 'RUNNING' ? millis(raw.elapsedSinceLastHeartbeat) : undefined,
    // A Python worker's last heartbeat only says that it is shutting down. With no task left, it has nothing more to do.
    hasShutDown:
      status === 'SHUTDOWN' || (status === 'SHUTTING_DOWN' && workflowSlots?.used === 0 && activitySlots?.used === 0),
    workflowSlots,
    activitySlots,
  };
}
