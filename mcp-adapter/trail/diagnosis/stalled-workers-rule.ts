/** Workers that are alive, but whose slots are all taken by work that does not end. */
import { formatDuration } from '../../../core/duration.js';
import { truncate } from '../../../core/json.js';
import { groupBy } from '../stats/samples.js';
import { heldBackBy } from '../step.js';
import { isFull, lastSeen, silenceLimitMs, type WorkerHeartbeat } from '../task-queue.js';
import { stepTitle, timeAndAge } from '../words.js';
import type { Facts, Rule, RunningActivity } from './diagnosis.js';
import { readQueue, type Remedy } from './remedies.js';
import { slowAfterMs } from './slow-rules.js';
import { openActivities, servingQueue, type OpenActivity } from './worker-rules.js';

const MIN_STALL_MS = 60_000;
const MAX_NAMED = 3;

export interface BlockedQueue extends OpenActivity {
  readonly workers: readonly WorkerHeartbeat[];
  /** Since when its oldest task has waited. */
  readonly since: number;
  /** How long without progress counts as a stall: two of its workers' heartbeat intervals. */
  readonly stallAfterMs: number;
}

/** A queue on which the run has an activity waiting, and whose workers are full and have neither ended nor taken one. */
export function blockedQueueOf(facts: Facts): BlockedQueue | undefined {
  const { execution, now } = facts;
  for (const activity of openActivities(execution, 'PENDING')) {
    const queuedAt = activity.substep.pending?.dueAt ?? activity.substep.startedAt;
    const queue = servingQueue(facts, activity.taskQueue);
    const workers = queue?.workers?.filter(({ activitySlots }) => activitySlots?.used) ?? [];
    if (!queue || workers.length === 0 || queuedAt > now || heldBackBy(activity.step) !== undefined) continue;
    const stallAfterMs = Math.max(MIN_STALL_MS, ...workers.map(silenceLimitMs));
    const since = Math.min(queuedAt, now - (queue.backlog?.activity?.ageMs ?? 0));
    const isStuck = workers.every(({ activitySlots }) => isFull(activitySlots) && !activitySlots?.endedLately);
    if (isStuck && now - Math.max(since, lastSeen(queue.activityPollers)) > stallAfterMs)
      return { ...activity, workers, since, stallAfterMs };
  }
  return undefined;
}

export function usedSlots(workers: readonly WorkerHeartbeat[]): number {
  return workers.reduce((sum, { activitySlots }) => sum + (activitySlots?.used ?? 0), 0);
}

function holdersText(holders: readonly RunningActivity[], now: number): string {
  const byName = [...groupBy(holders, ({ name }) => name)].sort(([, a], [, b]) => b.length - a.length);
  const each = byName.slice(0, MAX_NAMED).map(([name, calls]) => {
    const longestMs = now - Math.min(...calls.map(({ startedAt }) => startedAt));
    return `${calls.length} of "${truncate(name, 80)}", running for up to ${formatDuration(longestMs)}`;
  });
  return `They are held by ${each.join('; ')}.`;
}

/** An activity need not heartbeat, so a silent one is taken to be working for as long as it is known to take. */
function progressOf(holder: RunningActivity, now: number, stallAfterMs: number): 'working' | 'overdue' | 'unknown' {
  const { startedAt, heartbeatAt = 0, expectedMs, expectedRunMs = Infinity, usual } = holder;
  // A run that may last for weeks does not make an activity that usually takes a second any less late.
  const limitMs = expectedMs ?? Math.min(expectedRunMs, usual ? slowAfterMs(usual, 'step') : Infinity);
  const hasLimit = limitMs < Infinity;
  if (now - Math.max(startedAt + (hasLimit ? limitMs : 0), heartbeatAt) <= stallAfterMs) return 'working';
  return hasLimit ? 'overdue' : 'unknown';
}

/** Needs only Describe. The activities that hold the slots are looked up once for each queue. */
export const workersStalled: Rule = (facts) => {
  const { now, slotHolders } = facts;
  const blocked = blockedQueueOf(facts);
  if (!blocked || !slotHolders) return undefined;
  const { step, taskQueue, workers, since, stallAfterMs } = blocked;
  const progress = slotHolders.map((holder) => progressOf(holder, now, stallAfterMs));
  if (progress.includes('working')) return undefined;
  const unknown = slotHolders[progress.indexOf('unknown')];
  // The settings that did not load may well allow it this long.
  if (unknown && facts.settingsError !== undefined) return undefined;
  const held =
    slotHolders.length > 0
      ? holdersText(slotHolders, now)
      : 'No open run has an activity there, so they are probably held by attempts that timed out or outlived their runs. A restart of the workers ends those.';
  const holderIds = [...new Set(slotHolders.map(({ executionId }) => executionId))];
  return {
    code: 'WORKERS_STALLED',
    summary: `All ${usedSlots(workers)} activity slot(s) on the task queue "${taskQueue}" are taken, and its workers finish nothing. ${held}`,
    step,
    since,
    unserved: { taskQueue, type: 'activity' },
    evidence: [
      `Its oldest task has waited since ${timeAndAge(since, now)}, and this run's ${stepTitle(step)} is in that queue.`,
      unknown
        ? `"${truncate(unknown.name, 80)}" has no recent heartbeat and too few completed calls to compare with, so it may be stuck, or only long. If it is meant to take this long, say so with \`expect\` in steptrail.yaml.`
        : slotHolders.length > 0 &&
          'Each holder has run past its `expect`, or far past its completed calls, with no recent heartbeat.',
      slotHolders.length > 0 &&
        slotHolders.length < usedSlots(workers) &&
        `Only ${slotHolders.length} of the holders were found. The others may be working.`,
      `The workers: ${workers.map(({ identity }) => identity).join(', ')}.`,
      'Another worker would take the waiting tasks. Restarting these cuts off the attempts that they hold.',
    ],
    remedies: [
      ...holderIds.slice(0, MAX_NAMED).map((executionId): Remedy => ({
        kind: 'diagnose',
        executionId,
        risk: 'none',
        reason: 'First see why this run, which holds a slot, does not finish its activity.',
      })),
      readQueue(taskQueue),
    ],
  };
};
