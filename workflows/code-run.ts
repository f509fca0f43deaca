/** What the steps of one TypeScript run share. Temporal evaluates this module anew for each run. */
import { patched, workflowInfo } from '@temporalio/workflow';
import { truncate } from '../core/json.js';
import type { Label } from '../core/label.js';
import { PATCHES } from '../core/patches.js';
import { skipPromiseTraces } from './promise-traces.js';
import { currentRunMemo, Journal } from './recorder/journal.js';

let journal: Journal | undefined;
const timesUsed = new Map<string, number>();

export function runJournal(): Journal {
  return (journal ??= new Journal());
}

/** An id that is used again gets the paths `id[1]`, `id[2]` and so on. */
export function nextPath(id: string): string {
  const times = timesUsed.get(id) ?? 0;
  timesUsed.set(id, times + 1);
  return times === 0 ? id : `${id}[${times}]`;
}

/** Some Temporal servers allow an id no more than 255 bytes. */
const PATH_BYTES_IN_ID = 200;

/**
 * Replay compares an activity's type and id, and not its input. With the path in the id, two calls of one action that
 * have swapped places fail as nondeterminism, instead of each getting the other's result.
 */
export function activityIdOf({ step: { path, n: ordinal }, n }: Label): string | undefined {
  return patched(PATCHES.namedCalls) ? `${truncate(path, PATH_BYTES_IN_ID)} #${ordinal}.${n}` : undefined;
}

/** With a stack trace for each promise, a thousand steps that begin at once outlast their workflow task on every try. */
const MAX_TRACED_AT_ONCE = 100;
/** The steps that began in the current workflow task, which is identified by the length of history. */
let burst = { historyLength: 0, steps: 0 };

export function noteStepBegins(): void {
  if (burst.steps > MAX_TRACED_AT_ONCE) return;
  const { historyLength } = workflowInfo();
  burst = { historyLength, steps: historyLength === burst.historyLength ? burst.steps + 1 : 1 };
  if (burst.steps > MAX_TRACED_AT_ONCE) skipPromiseTraces();
}

/** What the run's keys are derived from. A reset keeps it, as does a YAML parent's retry. Continue-as-new renews it. */
export function seedOfRun(): string {
  const { originalExecutionRunId, firstExecutionRunId } = workflowInfo();
  const isFirstRun = originalExecutionRunId === firstExecutionRunId;
  return (isFirstRun ? currentRunMemo()?.seed : undefined) ?? originalExecutionRunId;
}

/** The digests of all decided values, combined so that the order of the decisions does not count. */
let decided = 0n;

export function noteDecided(digest: string): void {
  decided ^= BigInt(`0x${digest}`);
}

/** Only for runs that releases up to e939c64 began, whose keys cover the decided values and not their input. */
export function decidedSuffix(): string {
  return decided === 0n ? '' : `~${decided.toString(16)}`;
}
