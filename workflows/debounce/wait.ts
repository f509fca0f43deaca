/**
 * The run that waits for a flow's `debounce` period, for YAML and TypeScript alike. core/debounce.ts explains how it
 * works.
 */
import type { SearchAttributePair, SearchAttributeUpdatePair } from '@temporalio/common';
import {
  CancellationScope,
  condition,
  defineSignal,
  makeContinueAsNewFunc,
  scheduleLocalActivity,
  setDefaultSignalHandler,
  setHandler,
  upsertSearchAttributes,
  workflowInfo,
} from '@temporalio/workflow';
import { isOutOfOrder, type Start } from '../../core/debounce-start.js';
import {
  CLOSE_DEBOUNCE,
  dueAt,
  JOIN_DEBOUNCE,
  LATER_START,
  type DebounceSettings,
  type DebounceWait,
} from '../../core/debounce.js';
import { isReservedName, MEMO_KEY, type RunMemo } from '../../core/names.js';
import { throwIfCancelled } from '../recorder/deadline.js';
import { currentRunMemo } from '../recorder/journal.js';
import type { Signal } from '../resume-format.js';

/** Every start is in the waiting run's history, so the wait ends here as it does at `max`. */
const MAX = { starts: 2000, historyBytes: 20_000_000 };

export const DEBOUNCE_CALL = { startToCloseTimeout: '1m', retry: { maximumInterval: '10s' } } as const;

export interface NextRun {
  readonly args: readonly unknown[];
  readonly memo: RunMemo;
  readonly timeoutMs?: number;
}

/** Temporal sets these itself, for each run. */
const SERVER_ATTRIBUTES = /^(BuildIds|BinaryChecksums|Temporal(?!Scheduled)\w+)$/;

function continueAs({ args, memo, timeoutMs }: NextRun): Promise<never> {
  const info = workflowInfo();
  const options = {
    memo: { ...info.memo, [MEMO_KEY]: memo },
    // By default, the SDK would also pass on the attributes that have been removed.
    typedSearchAttributes: info.typedSearchAttributes.getAll().filter(({ key }) => !SERVER_ATTRIBUTES.test(key.name)),
    workflowRunTimeout: timeoutMs,
  };
  return makeContinueAsNewFunc(options)(...args);
}

/** Labels and a job's ids, which belong to a start. */
function ownAttributes(): SearchAttributePair[] {
  return workflowInfo()
    .typedSearchAttributes.getAll()
    .filter(({ key }) => key.name.startsWith('Steptrail'));
}

function replaceAttributes(next: readonly SearchAttributePair[]): void {
  const present = ownAttributes();
  if (JSON.stringify(present) === JSON.stringify(next)) return;
  const dropped = present.filter(({ key }) => !next.some((pair) => pair.key.name === key.name));
  upsertSearchAttributes([...dropped.map(({ key }) => ({ key, value: null })), ...next] as SearchAttributeUpdatePair[]);
}

/** Whether a schedule or Temporal's own tools have just started this run. A child is never debounced. */
export function isDirectStart(): boolean {
  const { parent, continuedFromExecutionRunId, cronSchedule, runId, originalExecutionRunId } = workflowInfo();
  // A reset repeats old work, whose input must not replace that of a newer start.
  if (runId !== originalExecutionRunId) return false;
  const { debounce, debounced, detachedFrom } = currentRunMemo() ?? {};
  // The same holds for the restart of a run that has already waited.
  if (debounced) return false;
  return !parent && !detachedFrom && !continuedFromExecutionRunId && !cronSchedule && !debounce;
}

/**
 * Makes a direct start look like one that Steptrail made. Other starts must find the settings in its memo from its
 * first event.
 */
export function continueToWait(terms: DebounceSettings, args: readonly unknown[]): Promise<never> {
  const debounce: DebounceWait = { ...terms, at: workflowInfo().startTime.getTime() };
  return continueAs({ args, memo: { ...currentRunMemo(), format: 1, debounce } });
}

/**
 * Accepts starts until the period passes without one, and continues as new with the last. It returns only if another
 * execution was already waiting, and has been given this one's start.
 * @param nextRun Also receives the signals that came for the flow meanwhile.
 */
export async function waitOutPeriod(
  wait: DebounceWait,
  args: readonly unknown[],
  nextRun: (last: Start, signals: readonly Signal[]) => NextRun,
): Promise<{ debouncedInto: string }> {
  const { workflowId, runId, firstExecutionRunId } = workflowInfo();
  const memo: RunMemo = { ...currentRunMemo(), format: 1, debounce: undefined };
  let last: Start = { id: wait.openedBy ?? firstExecutionRunId, at: wait.at, args, memo, attributes: ownAttributes() };
  const own = last;
  const seen = new Set([own.id]);
  const signals: Signal[] = [];
  setHandler(defineSignal<[Start]>(LATER_START), (start) => {
    if (seen.has(start.id)) return;
    seen.add(start.id);
    if (isOutOfOrder(start, last.at)) return;
    last = { ...start, at: Math.max(start.at, last.at) };
    replaceAttributes(start.attributes);
  });
  setDefaultSignalHandler((name, payload) => {
    if (!isReservedName(name)) signals.push({ name, payload });
  });
  const call = <Result>(type: string, summary: string, ...more: unknown[]): Promise<Result> =>
    CancellationScope.nonCancellable(() => scheduleLocalActivity(type, [wait, ...more], { ...DEBOUNCE_CALL, summary }));

  if (wait.openedBy === undefined) {
    const executionId = await call<string>(JOIN_DEBOUNCE, 'Look for a run that waits with this debounce key', own);
    if (executionId !== workflowId) return { debouncedInto: executionId };
  }
  const isFull = (): boolean => seen.size >= MAX.starts || workflowInfo().historySize > MAX.historyBytes;
  const timeLeft = (): number => dueAt(wait, last.at) - Date.now();
  try {
    while (timeLeft() > 0 && !isFull()) await condition(isFull, timeLeft(), { summary: 'Wait for further starts' });
  } finally {
    await call(CLOSE_DEBOUNCE, 'Have the next start make a new run');
  }
  await throwIfCancelled();
  const next = nextRun(last, signals);
  return continueAs({ ...next, memo: { ...next.memo, debounced: { starts: seen.size, lastAt: last.at, runId } } });
}

/** Whether this is the first run after the wait. */
export function hasJustWaited(): boolean {
  const waited = currentRunMemo()?.debounced?.runId;
  return waited !== undefined && waited === workflowInfo().continuedFromExecutionRunId;
}
