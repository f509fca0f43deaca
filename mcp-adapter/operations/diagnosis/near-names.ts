/** Names that are in use, for a run that may name the wrong task queue or workflow type. */
import { mapLimited } from '../../../core/map-limited.js';
import { nearest } from '../../../core/suggest.js';
import { serverNow } from '../../../project/server-clock.js';
import type { Temporal } from '../../temporal/connect.js';
import { allOf, closedAs, differs, equals, isMatchable } from '../../temporal/query.js';
import type { RunInfo } from '../../temporal/run-info.js';
import type { Visibility } from '../../temporal/visibility.js';
import type { Finding } from '../../trail/diagnosis/diagnosis.js';
import type { Execution } from '../../trail/execution.js';
import { recordedErrorOf } from '../../trail/failure.js';
import { isPolled, type TaskType } from '../../trail/task-queue.js';

type Clients = Pick<Temporal, 'visibility' | 'taskQueues'>;

const MOST_NAMES = 3;
const SAMPLED_RUNS = 200;

/** The closest first. */
function nearestOf(name: string, candidates: readonly string[]): string[] {
  const rest = new Set(candidates.filter((candidate) => candidate !== name));
  const found: string[] = [];
  while (found.length < MOST_NAMES) {
    const next = nearest(name, [...rest]);
    if (next === undefined) break;
    found.push(next);
    rest.delete(next);
  }
  return found;
}

async function sample(visibility: Visibility, query: string): Promise<RunInfo[]> {
  const page = await visibility.listRuns(query, SAMPLED_RUNS).next();
  return page.done ? [] : page.value;
}

/** Temporal has no list of task queues, so they come from workers' heartbeats and from recent runs. */
async function nearQueues({ visibility, taskQueues }: Clients, name: string, type: TaskType): Promise<string[]> {
  const [workers, runs] = await Promise.all([
    taskQueues.workers(),
    sample(visibility, allOf(isMatchable(name) && differs('TaskQueue', name))),
  ]);
  const near = nearestOf(
    name,
    [...workers, ...runs].map(({ taskQueue }) => taskQueue),
  );
  const served = await mapLimited(near, async (other) => {
    const queue = await taskQueues.describe(other);
    return isPolled(queue, type, queue.currentVersion, serverNow()) ? [other] : [];
  });
  return served.flat();
}

/** The types that have completed on the queue, and those that the SDK's error lists, as Go's, Java's and Python's do. */
async function nearTypes({ visibility }: Clients, { name, taskQueue }: Execution, message: string): Promise<string[]> {
  const completed = await sample(visibility, allOf(equals('TaskQueue', taskQueue), closedAs('COMPLETED')));
  const [, listed = ''] = /(?:Supported types:|Known types are|available workflows:)(.*)/.exec(message) ?? [];
  const onQueue = completed.filter((run) => run.taskQueue === taskQueue).map((run) => run.name);
  return nearestOf(name, [...listed.split(/[\s,[\]]+/).filter(Boolean), ...onQueue]);
}

/** None where the finding is of another kind, or Temporal cannot say. */
export async function nearNamesFor(
  clients: Clients,
  execution: Execution,
  { code, unserved, failure }: Finding,
): Promise<string[]> {
  try {
    if (code === 'NO_WORKER' && unserved && unserved.type !== 'nexus')
      return await nearQueues(clients, unserved.taskQueue, unserved.type);
    return code === 'UNKNOWN_WORKFLOW_TYPE' && failure
      ? await nearTypes(clients, execution, recordedErrorOf(failure).message)
      : [];
  } catch {
    return [];
  }
}
