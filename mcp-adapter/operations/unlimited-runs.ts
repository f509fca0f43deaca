/** Runs that began before their flow had `concurrency` hold no slot, so a new limit cannot count them. */
import { LRUCache } from 'lru-cache';
import type { Temporal } from '../temporal/connect.js';
import { allOf, equals, IS_OPEN } from '../temporal/query.js';
import { memoOf } from '../temporal/run-info.js';

const MAX_RUNS = 1000;

/** The versions of flows that this process has started, since only the first start of each looks. */
const started = new LRUCache<string, true>({ max: 1000 });

/** The notice for a start of a flow that has `concurrency`, if this is the first of its version and such runs are open. */
export async function unlimitedRunsNotices(
  { endpoint, visibility }: Pick<Temporal, 'endpoint' | 'visibility'>,
  name: string,
  version: string,
): Promise<string[]> {
  const subject = JSON.stringify([endpoint.namespace, endpoint.taskQueue, name, version]);
  if (started.has(subject)) return [];
  started.set(subject, true);
  const query = allOf(IS_OPEN, equals('WorkflowType', name), equals('TaskQueue', endpoint.taskQueue));
  // The run has started, so a list that fails must not fail the call.
  const open = await visibility.firstRuns(query, MAX_RUNS).catch(() => {
    started.delete(subject);
    return [];
  });
  const { length } = open.filter((run) => {
    const memo = memoOf(run);
    return run.takesSlot === false && memo?.version !== version && !memo?.debounce;
  });
  if (length === 0) return [];
  const count = open.length < MAX_RUNS ? length : `At least ${length}`;
  return [
    `${count} open run(s) of ${name} began with no concurrency limit. They hold no slot, so until they end, more runs than the limit may be running. workflow_execution_list shows them.`,
  ];
}
