/** How long a workflow type's completed runs, and their steps, usually take. */
import { unlessNotFound } from '../../../core/errors.js';
import { mapLimited } from '../../../core/map-limited.js';
import type { Temporal } from '../../temporal/connect.js';
import { allOf, closedAs, equals } from '../../temporal/query.js';
import type { RunInfo } from '../../temporal/run-info.js';
import { Execution } from '../../trail/execution.js';
import { callsOf } from '../../trail/stats/calls.js';
import { groupBy, percentile, spread } from '../../trail/stats/samples.js';

const MAX_RUNS = 200;
const MAX_HISTORIES = 20;

export interface Usual {
  /** How many durations the figures come from. It is at least 1, and the caller decides how many are enough. */
  readonly count: number;
  readonly p50Ms: number;
  readonly p95Ms: number;
  readonly maxMs: number;
}

function usualOf(durations: readonly number[]): Usual {
  const sample = durations.map((value) => ({ value }));
  const at = (share: number): number => percentile(sample, share) ?? 0;
  return { count: sample.length, p50Ms: at(0.5), p95Ms: at(0.95), maxMs: at(1) };
}

/** How long a run took, or has taken by `now`, without the delay, cron wait or backoff before it. */
export function runDuration({ startedAt, dueAt = startedAt, closedAt }: RunInfo, now: number): number {
  return Math.max(0, (closedAt ?? now) - dueAt);
}

/** A run that a list shows closed, with no Describe and none of the runs before it. Undefined when it is past retention. */
export async function readClosedRun(
  { histories }: Pick<Temporal, 'histories'>,
  { executionId, runId }: RunInfo,
): Promise<Execution | undefined> {
  const run = await histories.read(executionId, runId).catch(unlessNotFound);
  return run && new Execution({ executionId, run });
}

/** It reads each type once, so make one for each scan or diagnosis. */
export class UsualDurations {
  readonly #runs = new Map<string, Promise<RunInfo[]>>();
  readonly #steps = new Map<string, Promise<Map<string, Usual>>>();

  constructor(private readonly clients: Pick<Temporal, 'histories' | 'visibility'>) {}

  /** From the latest completed runs, at the cost of one list. Undefined when there are none. */
  async ofRuns(type: string): Promise<Usual | undefined> {
    const runs = await this.#completed(type);
    return runs.length === 0 ? undefined : usualOf(runs.map((run) => runDuration(run, 0)));
  }

  /** By each step's `nodeId`, from the histories of a few of those runs. */
  ofSteps(type: string): Promise<ReadonlyMap<string, Usual>> {
    const steps = this.#steps.get(type) ?? this.#readSteps(type);
    this.#steps.set(type, steps);
    return steps;
  }

  /** A few of those runs, with their histories. */
  async sample(type: string): Promise<Execution[]> {
    const runs = (await this.#completed(type)).map((info) => ({ info, weight: 1 }));
    const read = await mapLimited(spread(runs, MAX_HISTORIES), ({ info }) => readClosedRun(this.clients, info));
    return read.filter((execution) => execution !== undefined);
  }

  #completed(type: string): Promise<RunInfo[]> {
    const runs =
      this.#runs.get(type) ??
      this.clients.visibility
        .firstRuns(allOf(equals('WorkflowType', type), closedAs('COMPLETED')), MAX_RUNS)
        .then((listed) => listed.filter(({ name }) => name === type));
    this.#runs.set(type, runs);
    return runs;
  }

  async #readSteps(type: string): Promise<Map<string, Usual>> {
    const calls = (await this.sample(type)).flatMap((execution) => callsOf(execution, 0));
    const completed = calls.flatMap(({ name, durationMs }) => (durationMs === undefined ? [] : { name, durationMs }));
    const byName = groupBy(completed, ({ name }) => name);
    return new Map([...byName].map(([name, each]) => [name, usualOf(each.map(({ durationMs }) => durationMs))]));
  }
}
