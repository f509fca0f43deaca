/** Which activities take up a task queue's workers. Temporal has no call for that, so it looks among the open runs. */
import { unlessNotFound } from '../../../core/errors.js';
import { ownValue } from '../../../core/json.js';
import { mapLimited } from '../../../core/map-limited.js';
import type { Temporal } from '../../temporal/connect.js';
import { allOf, equals, IS_OPEN, timeBound } from '../../temporal/query.js';
import type { DescribedRun } from '../../temporal/run-info.js';
import type { Expectation, RunningActivity } from '../../trail/diagnosis/diagnosis.js';
import { usedSlots, type BlockedQueue } from '../../trail/diagnosis/stalled-workers-rule.js';
import { usualStepTimes } from './usual-times.js';

const MAX_RUNS = 100;
/** Runs that began together need not have scheduled their activities in that order. */
const START_SLACK_MS = 1000;

type Clients = Pick<Temporal, 'executions' | 'histories' | 'visibility'>;
type ExpectationOf = (workflowType: string) => Expectation | undefined;

async function runningOn(
  clients: Clients,
  run: DescribedRun,
  taskQueue: string,
  expected?: Expectation,
): Promise<RunningActivity[]> {
  const running = [...run.pending.activities.values()].filter(
    (activity) => activity.isRunning && (activity.taskQueue ?? run.taskQueue) === taskQueue,
  );
  if (running.length === 0) return [];
  const usual = await usualStepTimes(clients, run.name);
  return running.map(({ name, startedAt = 0, heartbeatAt }) => ({
    executionId: run.executionId,
    name,
    startedAt,
    heartbeatAt,
    usual: usual.get(name),
    expectedMs: ownValue(expected?.steps ?? {}, name),
    expectedRunMs: expected?.duration,
  }));
}

/**
 * Undefined when it found none, and there were more runs than it looks at.
 *
 * @param workflowQueue Where the runs that use this queue are likeliest to be.
 */
export async function findSlotHolders(
  clients: Clients,
  { taskQueue, since, workers }: BlockedQueue,
  workflowQueue: string,
  expectationOf: ExpectationOf,
): Promise<RunningActivity[] | undefined> {
  const slots = usedSlots(workers);
  // A list gives the latest runs first, and most holders began before the oldest task that waits.
  // Not all did: a queue keeps no order across its partitions, or between priorities.
  const earlier = allOf(IS_OPEN, timeBound('StartTime', '<=', since + START_SLACK_MS));
  const nearby = equals('TaskQueue', workflowQueue);
  const holders: RunningActivity[] = [];
  const seen = new Set<string>();
  let isCut = false;
  for (const query of [allOf(earlier, nearby), earlier, allOf(IS_OPEN, nearby), IS_OPEN]) {
    const listed = await clients.visibility.listExecutions(query, MAX_RUNS);
    const unseen = listed.rows.filter(({ executionId }) => !seen.has(executionId));
    await mapLimited(unseen, async ({ executionId }) => {
      seen.add(executionId);
      const run = await clients.executions.describe({ executionId }).catch(unlessNotFound);
      if (run && !run.closedAs) holders.push(...(await runningOn(clients, run, taskQueue, expectationOf(run.name))));
    });
    ({ isCut } = listed);
    if (holders.length >= slots) break;
  }
  return isCut && holders.length === 0 ? undefined : holders.sort((a, b) => a.startedAt - b.startedAt);
}
