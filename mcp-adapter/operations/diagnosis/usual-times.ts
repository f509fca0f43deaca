/** What is usual for a workflow type. It costs a few lists and counts a minute, and a sample of histories that stay cached. */
import { LRUCache } from 'lru-cache';
import { memoized } from '../../../core/memoized.js';
import { serverNow } from '../../../project/temporal/server-clock.js';
import type { Temporal } from '../../temporal/connect.js';
import { allOf, closedAs, equals, IS_OPEN, timeBound } from '../../temporal/query.js';
import type { Visibility } from '../../temporal/visibility.js';
import { isCallStep } from '../../trail/diagnosis/calls.js';
import type { Facts, UsualTime } from '../../trail/diagnosis/diagnosis.js';
import { MIN_SLOW_MS, runningCalls, slowAfterMs } from '../../trail/diagnosis/slow-rules.js';
import type { Execution } from '../../trail/execution.js';
import { UsualDurations } from '../stats/usual.js';

/** Fewer than this say little of what is usual. */
const MIN_SAMPLES = 5;
const CACHE_TTL_MS = 60_000;

type Clients = Pick<Temporal, 'histories' | 'visibility'>;

async function usualRunTime(clients: Clients, type: string): Promise<{ time?: UsualTime }> {
  const time = await new UsualDurations(clients).ofRuns(type);
  if (!time || time.count < MIN_SAMPLES) return {};
  const count = (...conditions: (string | undefined)[]): Promise<number> =>
    clients.visibility.countRuns(allOf(equals('WorkflowType', type), ...conditions));
  // Where most runs stay open, as accounts and subscriptions do, the few that completed are the unusual ones.
  const old = await count(IS_OPEN, timeBound('StartTime', '<', serverNow() - slowAfterMs(time, 'run')));
  return old <= time.count || old <= (await count(closedAs('COMPLETED'))) ? { time } : {};
}

async function usualTimesOfSteps(clients: Clients, type: string): Promise<Map<string, UsualTime>> {
  const times = await new UsualDurations(clients).ofSteps(type);
  return new Map([...times].filter(([, { count }]) => count >= MIN_SAMPLES));
}

async function callsByRun(clients: Clients, type: string): Promise<string[][]> {
  // Code that catches a cancellation, cleans up and returns also completes.
  const sample = (await new UsualDurations(clients).sample(type)).filter(({ run }) => !run.cancelRequest);
  return sample.map(({ trail }) => {
    const names = trail.steps.filter(isCallStep).map(({ nodeId }) => nodeId);
    return [...new Set(names.reverse())].reverse();
  });
}

/** All diagnoses on one connection share them. */
const cachesOf = memoized((_key: Visibility, clients: Clients) => {
  const byType = <Value extends object>(
    read: (from: Clients, type: string) => Promise<Value>,
  ): LRUCache<string, Value> =>
    new LRUCache<string, Value>({ max: 1000, ttl: CACHE_TTL_MS, fetchMethod: (type) => read(clients, type) });
  return { runs: byType(usualRunTime), steps: byType(usualTimesOfSteps), calls: byType(callsByRun) };
});

export function usualStepTimes(clients: Clients, type: string): Promise<ReadonlyMap<string, UsualTime>> {
  return cachesOf(clients.visibility, clients).steps.forceFetch(type);
}

export function usualCallsOf(clients: Clients, type: string): Promise<Facts['usualCalls']> {
  return cachesOf(clients.visibility, clients).calls.forceFetch(type);
}

/** Only what the execution is old enough to be compared with. */
export async function usualTimesFor(clients: Clients, execution: Execution, now: number): Promise<Facts['usual']> {
  const { name, startedAt } = execution;
  const [run, steps] = await Promise.all([
    now - startedAt > MIN_SLOW_MS.run ? cachesOf(clients.visibility, clients).runs.forceFetch(name) : undefined,
    runningCalls(execution, now).some(({ ms }) => ms > MIN_SLOW_MS.step) ? usualStepTimes(clients, name) : undefined,
  ]);
  return { run: run?.time, steps };
}
