/** A namespace's task queues. Temporal has no list of them, so they come from its runs and from workers' heartbeats. */
import { mapLimited } from '../../core/map-limited.js';
import { isReservedName } from '../../core/names.js';
import { serverNow, SYSTEM_QUEUE } from '../../project/temporal/server-clock.js';
import type { Temporal } from '../temporal/connect.js';
import { allOf, differs, isMatchable, noneOf } from '../temporal/query.js';
import type { Visibility } from '../temporal/visibility.js';
import { hasRecentHeartbeat, liveWorkersOf } from '../trail/task-queue.js';

const PAGE = 500;
const MAX = { lists: 5, queues: 40, typesInQuery: 200 };

export interface QueueInUse {
  readonly taskQueue: string;
  /** The identities of those that are there now. */
  readonly workers: readonly string[];
  readonly workflowTypes: readonly string[];
}

type TypesByQueue = Map<string, Set<string>>;

/** Matches at least the runs whose queue and type are not yet known together. */
function unseenPairsQuery(known: TypesByQueue): string {
  const conditions = [...known].map(([queue, types]) => {
    const ofOtherTypes = noneOf('WorkflowType', [...types].filter(isMatchable));
    return isMatchable(queue) && ofOtherTypes !== undefined && `${differs('TaskQueue', queue)} OR ${ofOtherTypes}`;
  });
  return allOf(...conditions);
}

/** Each list leaves out what the earlier ones showed, so that a busy workflow does not hide a rare one. */
async function typesByQueue(visibility: Visibility): Promise<{ known: TypesByQueue; isWhole: boolean }> {
  const known: TypesByQueue = new Map();
  for (let lists = 0; lists < MAX.lists; lists++) {
    const runs = await visibility.firstRuns(unseenPairsQuery(known), PAGE);
    for (const { taskQueue, name } of runs) known.set(taskQueue, (known.get(taskQueue) ?? new Set<string>()).add(name));
    if (runs.length < PAGE) return { known, isWhole: true };
    const pairs = [...known.values()].reduce((sum, { size }) => sum + size, 0);
    if (known.size > MAX.queues || pairs > MAX.typesInQuery) break;
  }
  return { known, isWhole: false };
}

/** By name. `isWhole` is false if there may be more queues or types. */
export async function queuesInUse({
  visibility,
  taskQueues,
}: Pick<Temporal, 'visibility' | 'taskQueues'>): Promise<{ queues: QueueInUse[]; isWhole: boolean }> {
  const [{ known, isWhole }, beats] = await Promise.all([typesByQueue(visibility), taskQueues.workers()]);
  const ofWorkers = beats.filter((beat) => hasRecentHeartbeat(beat, serverNow())).map(({ taskQueue }) => taskQueue);
  const names = [...new Set([...known.keys(), ...ofWorkers])].filter(
    (name) => !['', SYSTEM_QUEUE].includes(name) && !isReservedName(name),
  );
  const queues = await mapLimited(names.slice(0, MAX.queues).sort(), async (taskQueue) => {
    const ownBeats = beats.filter((beat) => beat.taskQueue === taskQueue);
    const queue = await taskQueues.describe(taskQueue, ownBeats);
    return {
      taskQueue,
      workers: liveWorkersOf(queue, serverNow()),
      workflowTypes: [...(known.get(taskQueue) ?? [])].sort(),
    };
  });
  return { queues, isWhole: isWhole && names.length <= MAX.queues };
}
