import { makeContinueAsNewFunc, patched, workflowInfo } from '@temporalio/workflow';
import { mapValues } from '../../core/json.js';
import { MEMO_KEY, type RunMemo } from '../../core/names.js';
import { PATCHES } from '../../core/patches.js';
import { neededOutputs } from '../language/definition/needed.js';
import { StepFailure } from '../recorder/failure.js';
import type { StepResult } from '../resume-format.js';
import { whyTooLarge, type Frame, type InterpreterState } from '../run-state.js';
import { packUndos } from './carried-undos.js';
import type { InterpretedRun } from './interpreted-run.js';

/** Just below the 51,200 events and 50 MiB at which Temporal terminates a run. */
const NEAR_TEMPORAL_LIMITS = { events: 32_000, bytes: 32_000_000 };

/** A frame without the outputs that nothing will read. */
function pruned(frame: Frame, isNeeded: (id: string) => boolean): Frame {
  const slim = (result: StepResult, id: string): StepResult =>
    result.status === 'FAILED' || isNeeded(id) ? result : { status: result.status };
  return {
    results: mapValues(frame.results, slim),
    open: mapValues(frame.open, ({ items, loop, ...open }, id) => ({
      ...open,
      loop: loop && { ...loop, previous: loop.previous && mapValues(loop.previous, slim) },
      items: items && {
        ...items,
        active: mapValues(items.active, (item) => pruned(item, isNeeded)),
        outputs: isNeeded(id) || id === 'recover' ? items.outputs : [],
      },
    })),
  };
}

/**
 * Continues as new. When the state is too large to carry, it returns and lets the run go on, since
 * the state may shrink or the run end. Near Temporal's limits it returns the failure to end with.
 */
export async function tryContinueAsNew(run: InterpretedRun): Promise<StepFailure | undefined> {
  const { state, journal, inputs } = run;
  const isNeeded = neededOutputs(run.definition, (id) => Object.hasOwn(state.root.results, id));
  // A stored run may have put off continuing as new because its undos were too large to carry.
  const packsUndos = Object.keys(state.undos).length > 0 && patched(PATCHES.packedUndos);
  const carried: InterpreterState = {
    ...state,
    ...(packsUndos && packUndos(run.definition, state.undos)),
    root: pruned(state.root, isNeeded),
  };
  // They are needed only if the run is retried, so they are dropped before the run is failed for its size.
  if (carried.attemptedLists && whyTooLarge(inputs, carried, journal.valueLimit)) carried.attemptedLists = undefined;
  const reason = whyTooLarge(inputs, carried, journal.valueLimit);
  if (reason !== undefined) {
    const { historyLength, historySize } = workflowInfo();
    run.gate.postponeForSize();
    const isLastChance = historyLength > NEAR_TEMPORAL_LIMITS.events || historySize > NEAR_TEMPORAL_LIMITS.bytes;
    return isLastChance ? new StepFailure('TOO_LARGE', reason) : undefined;
  }
  const before = { startedAt: run.startedAt, steps: journal.steps, tokenUsage: journal.usage };
  return makeContinueAsNewFunc({
    memo: {
      ...workflowInfo().memo,
      [MEMO_KEY]: { ...run.memo, resumedFrom: undefined, resumeReason: undefined, before } satisfies RunMemo,
    },
    workflowRunTimeout: state.deadline === undefined ? undefined : Math.max(1000, state.deadline - Date.now()),
  })(inputs, carried);
}
