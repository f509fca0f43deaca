import { CancellationScope, isCancellation, scheduleActivity, upsertMemo, workflowInfo } from '@temporalio/workflow';
import { truncate } from '../../core/json.js';
import { ON_FAILURE } from '../../core/label.js';
import { HISTORY_ROOM_ACTIVITY, LIMITS } from '../../core/limits.js';
import { CANCEL_ACTIVITY, MEMO_KEY } from '../../core/names.js';
import { followsCurrentRules } from '../current-rules.js';
import { labelsOfDefinition } from '../labels/of-definition.js';
import { setLabels } from '../labels/set-labels.js';
import { isDirectStart } from '../debounce/wait.js';
import { skipPromiseTraces } from '../promise-traces.js';
import { throwIfCancelled } from '../recorder/deadline.js';
import { StepFailure, toStepFailure } from '../recorder/failure.js';
import { currentRunMemo } from '../recorder/journal.js';
import type { InterpreterState } from '../run-state.js';
import { keyOfDefinition } from '../slots/definition-key.js';
import { onFullOfOldWork, openSlot, type SlotSettings } from '../slots/slot.js';
import { skipRest } from './container.js';
import { UnwindToContinueAsNew } from './continue-as-new-gate.js';
import { tryContinueAsNew } from './continue-as-new.js';
import { debounceDirectStart, waitThenRun } from './debounce.js';
import { Evaluator, rootEnvironment } from './environment.js';
import { FatalFailure } from './fatal.js';
import { FlowTimedOut, withFlowTimeout } from './flow-timeout.js';
import { runSequence } from './forms/sequence.js';
import { listen } from './inbox.js';
import type { InterpretedRun } from './interpreted-run.js';
import { runNode } from './node.js';
import { StaleWrite } from './stale.js';
import { startRun } from './start.js';
import { registerUndosNotReached, reportUndos, runUndos } from './undo.js';

type Ending = NonNullable<InterpreterState['ending']>;

const MAX_CLEANUP_FAILURES = 20;

/** The results of many children could fill their parent's history. This one then fails, and undoes its work. */
async function reserveParentHistory({ journal }: InterpretedRun, bytes: number): Promise<void> {
  const { parent } = workflowInfo();
  if (!parent || !followsCurrentRules()) return;
  const request = { workflowId: parent.workflowId, runId: parent.runId, bytes };
  await journal.ask(HISTORY_ROOM_ACTIVITY, request, "Make room in the parent's history").catch((error: unknown) => {
    throw toStepFailure(error);
  });
}

async function runToOutput(run: InterpretedRun): Promise<unknown> {
  const { definition, journal } = run;
  await runSequence(definition.steps, { ...rootEnvironment(run), timesOutAt: run.state.timesOutAt }, runNode);
  // Reads are stored together with the run's end, which saves a short run half of its time.
  const mustStore = journal.hasUnstoredCalls && (!followsCurrentRules() || (await journal.hasLocalWrites()));
  if (mustStore) await journal.storeCalls();
  await throwIfCancelled();
  const output = new Evaluator(definition, rootEnvironment(run)).value(definition.output ?? null);
  const bytes = journal.weigh('The output', output);
  if (bytes > LIMITS.smallResultBytes && journal.offloadAbove === undefined) await reserveParentHistory(run, bytes);
  return output;
}

async function cleanUp(run: InterpretedRun, { failure, cleanupFailures }: Ending): Promise<void> {
  const report = ({ error }: StepFailure): void => {
    if (cleanupFailures.length < MAX_CLEANUP_FAILURES)
      cleanupFailures.push(truncate(`${error.step}: ${error.message}`, 300));
  };
  await runUndos(run, runNode, report);
  if (!failure) return;
  const { steps, onFailure = [] } = run.definition;
  const env = { ...rootEnvironment(run), path: ON_FAILURE, locals: { error: failure.error } };
  skipRest({ node: { id: '', steps }, env });
  try {
    await runSequence(onFailure, env, runNode);
  } catch (error) {
    if (!(error instanceof StepFailure)) throw error;
    report(error);
  }
}

/** Temporal lets a run end as cancelled only if that very run was asked to, and the request does not cross continue-as-new. */
async function endCancelled(): Promise<never> {
  const scope = CancellationScope.current();
  if (!scope.consideredCancelled) {
    await CancellationScope.nonCancellable(() =>
      scheduleActivity(CANCEL_ACTIVITY, [], { startToCloseTimeout: '30s', summary: 'End as cancelled' }),
    );
  }
  return scope.cancelRequested;
}

function recordUsage({ journal, memo }: InterpretedRun): void {
  if (journal.usage) upsertMemo({ [MEMO_KEY]: { ...memo, tokenUsage: journal.usage } });
}

/** Takes the execution as far as this run can. Throws UnwindToContinueAsNew when the next run is to go on. */
async function advance(run: InterpretedRun): Promise<unknown> {
  const { state } = run;
  if (!state.ending) {
    try {
      const output = await runToOutput(run);
      if (state.reportsAs !== undefined) await reportUndos(run, state.reportsAs);
      recordUsage(run);
      return output;
    } catch (error) {
      const failure = error instanceof FatalFailure ? error.failure : error;
      if (!(failure instanceof StepFailure) && !isCancellation(failure)) throw error;
      // Whoever retries the run decides what happens to a stale write, and so to the steps after it.
      if (followsCurrentRules() && !(error instanceof StaleWrite)) registerUndosNotReached(run);
      const hasTimedOut = (isCancellation(failure) && Date.now() >= (state.timesOutAt ?? Infinity)) || undefined;
      state.ending = {
        failure: failure instanceof StepFailure ? failure.store() : undefined,
        cleanupFailures: [],
        hasTimedOut,
      };
    }
  }
  const { ending } = state;
  await CancellationScope.nonCancellable(() => cleanUp(run, ending));
  if (run.journal.hasUnstoredCalls) await run.journal.storeCalls();
  if (state.reportsAs !== undefined) await reportUndos(run, state.reportsAs);
  recordUsage(run);
  if (ending.hasTimedOut) throw new FlowTimedOut();
  if (!ending.failure) return endCancelled();
  throw StepFailure.restore(
    ending.failure,
    ending.cleanupFailures.length > 0 ? { cleanupFailures: ending.cleanupFailures } : {},
  );
}

const hasUnhandledCancellation = ({ state }: InterpretedRun): boolean =>
  CancellationScope.current().consideredCancelled && !state.ending;

async function runToEnd(run: InterpretedRun): Promise<unknown> {
  for (;;) {
    try {
      return await advance(run);
    } catch (error) {
      if (!(error instanceof UnwindToContinueAsNew)) throw error;
    }
    if (run.journal.hasUnstoredCalls) await run.journal.storeCalls();
    // A new run would not know of the cancellation, so this run must handle it first.
    if (hasUnhandledCancellation(run)) continue;
    const failure = await tryContinueAsNew(run);
    if (failure) run.state.ending ??= { failure: failure.store(), cleanupFailures: [] };
  }
}

function slotSettingsOf({ definition, inputs, state }: InterpretedRun): SlotSettings {
  const { limit = 1, onFull = 'queue' } = definition.concurrency ?? {};
  const key = keyOfDefinition('concurrency', definition, inputs, state.plan.vars);
  return { key, limit, onFull: state.resume ? onFullOfOldWork(onFull) : onFull, definedAt: state.plan.loadedAt };
}

/** The workflow behind every YAML flow. It is the bundle's default export, so a run's type is its flow's name. */
export default async function interpret(input: unknown, state?: InterpreterState): Promise<unknown> {
  skipPromiseTraces();
  followsCurrentRules();
  const { debounce: wait, interpreted } = currentRunMemo() ?? {};
  if (wait && state) return waitThenRun(wait, input, state);
  const run = await startRun(input, state);
  const { debounce } = run.definition;
  if (debounce && !interpreted && isDirectStart()) return debounceDirectStart(run, debounce);
  const slot = run.definition.concurrency && openSlot(true);
  listen(run);
  if (run.definition.labels) await setLabels(() => labelsOfDefinition(run.definition, run.inputs, run.state.plan.vars));
  // A run cannot give itself a timeout, but it can give one to the run that it continues as.
  const lacksItsTimeout = run.state.deadline !== undefined && !workflowInfo().continuedFromExecutionRunId;
  if (lacksItsTimeout && !hasUnhandledCancellation(run)) await tryContinueAsNew(run);
  const work = (): Promise<unknown> =>
    slot
      ? slot.holdFor(
          () => slotSettingsOf(run),
          () => runToEnd(run),
        )
      : runToEnd(run);
  const { timesOutAt } = run.state;
  return timesOutAt === undefined ? work() : withFlowTimeout(run, timesOutAt, work);
}
