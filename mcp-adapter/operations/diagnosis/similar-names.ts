/** Names that are in use, for a run that may name the wrong task queue or workflow type. */
import { mapLimited } from '../../../core/map-limited.js';
import { nearest } from '../../../core/suggest.js';
import { serverNow } from '../../../project/temporal/server-clock.js';
import type { Temporal } from '../../temporal/connect.js';
import { allOf, closedAs, differs, equals, isMatchable } from '../../temporal/query.js';
import type { Finding } from '../../trail/diagnosis/diagnosis.js';
import type { Execution } from '../../trail/execution.js';
import { recordedErrorOf } from '../../trail/failure.js';
import { isOpen, type Step } from '../../trail/step.js';
import { isPolled, type TaskType } from '../../trail/task-queue.js';
import { readClosedRun } from '../stats/usual.js';

type Clients = Pick<Temporal, 'histories' | 'taskQueues' | 'visibility'>;

const MAX_NAMES = 3;
const SAMPLED_RUNS = 200;
const SAMPLED_HISTORIES = 10;

/** The closest first. */
function nearestOf(name: string, candidates: readonly string[]): string[] {
  const rest = new Set(candidates.filter((candidate) => candidate !== name));
  const found: string[] = [];
  while (found.length < MAX_NAMES) {
    const next = nearest(name, [...rest]);
    if (next === undefined) break;
    found.push(next);
    rest.delete(next);
  }
  return found;
}

/** The other queues on which a worker has run the workflow's type. That a run was started on one says nothing of its workers. */
async function queuesOfWorkflow({ visibility }: Clients, { name }: Execution, unserved: string): Promise<string[]> {
  const query = allOf(
    equals('WorkflowType', name),
    isMatchable(unserved) && differs('TaskQueue', unserved),
    // Temporal sets BuildIds when a worker completes a workflow task.
    `BuildIds IS NOT NULL OR ${closedAs('COMPLETED')}`,
  );
  const runs = await visibility.firstRuns(query, SAMPLED_RUNS);
  return runs.filter((run) => run.name === name).map(({ taskQueue }) => taskQueue);
}

/** The queues on which the activity has completed. Only histories tell, so this reads a few of the same workflow type. */
async function queuesOfActivity(
  clients: Clients,
  execution: Execution,
  activity: string | undefined,
): Promise<string[]> {
  const query = allOf(equals('WorkflowType', execution.name), closedAs('COMPLETED'));
  const completed = await clients.visibility.firstRuns(query, SAMPLED_HISTORIES);
  const others = await mapLimited(completed, (run) => readClosedRun(clients, run));
  return [execution, ...others]
    .flatMap((each) => each?.run.operations ?? [])
    .filter(({ type, name, end }) => type === 'activity' && name === activity && end?.status === 'COMPLETED')
    .flatMap(({ taskQueue }) => taskQueue ?? []);
}

/** Queues with a similar name that have served the same type, and have a worker now. */
async function similarQueues(
  clients: Clients,
  execution: Execution,
  { taskQueue, type, step }: { readonly taskQueue: string; readonly type: TaskType; readonly step?: Step },
): Promise<string[]> {
  const activity = step?.substeps.findLast(isOpen)?.operation?.name;
  const candidates = await (type === 'workflow'
    ? queuesOfWorkflow(clients, execution, taskQueue)
    : queuesOfActivity(clients, execution, activity));
  const served = await mapLimited(nearestOf(taskQueue, candidates), async (other) => {
    const queue = await clients.taskQueues.describe(other);
    return isPolled(queue, type, queue.currentVersion, serverNow()) ? [other] : [];
  });
  return served.flat();
}

/** The types that have completed on the queue, and those that the SDK's error lists, as Go's, Java's and Python's do. */
async function similarTypes(
  { visibility }: Clients,
  { name, taskQueue }: Execution,
  message: string,
): Promise<string[]> {
  const completed = await visibility.firstRuns(
    allOf(equals('TaskQueue', taskQueue), closedAs('COMPLETED')),
    SAMPLED_RUNS,
  );
  const [, listed = ''] = /(?:Supported types:|Known types are|available workflows:)(.*)/.exec(message) ?? [];
  const onQueue = completed.filter((run) => run.taskQueue === taskQueue).map((run) => run.name);
  return nearestOf(name, [...listed.split(/[\s,[\]]+/).filter(Boolean), ...onQueue]);
}

/** None where the finding is of another kind, or Temporal cannot say. */
export async function similarNamesFor(
  clients: Clients,
  execution: Execution,
  { code, unserved, failure, step }: Finding,
): Promise<string[]> {
  try {
    if (code === 'NO_WORKER' && unserved && unserved.type !== 'nexus')
      return await similarQueues(clients, execution, { taskQueue: unserved.taskQueue, type: unserved.type, step });
    return code === 'UNKNOWN_WORKFLOW_TYPE' && failure
      ? await similarTypes(clients, execution, recordedErrorOf(failure).message)
      : [];
  } catch {
    return [];
  }
}
