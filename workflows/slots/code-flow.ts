/** `concurrency` for a TypeScript flow. */
import { ApplicationFailure, inWorkflowContext, workflowInfo } from '@temporalio/workflow';
import type { OnFull } from '../../core/slots.js';
import { asJson } from '../code-values.js';
import { followsCurrentRules } from '../current-rules.js';
import { hasJustWaited } from '../debounce/wait.js';
import { slotKey } from './key.js';
import { onFullOfOldWork, openSlot, type SlotSettings } from './slot.js';

export interface Concurrency<Input> {
  /** Executions with the same key share the limit. Default the flow's name. */
  readonly key?: string | ((input: Input) => string | number);
  readonly limit: number;
  /** Whether a newcomer waits, ends CANCELED, cancels the oldest holder, or waits only if it is the newest. Default `queue`. */
  readonly onFull?: OnFull;
}

/** Throws BadSlotKey. */
export function codeSlotKey<Input>(name: string, { key = name }: Concurrency<Input>, input: Input): string {
  return slotKey(() => (typeof key === 'function' ? key(input) : key));
}

function settingsOf<Input>(concurrency: Concurrency<Input>, input: Input): SlotSettings {
  const { workflowType, continuedFromExecutionRunId, cronSchedule } = workflowInfo();
  const { limit, onFull = 'queue' } = concurrency;
  const hasBegun = continuedFromExecutionRunId !== undefined && !cronSchedule && !hasJustWaited();
  const key = codeSlotKey(workflowType, concurrency, input);
  // The limit comes from the code that the worker runs now.
  return { key, limit, onFull: hasBegun ? onFullOfOldWork(onFull) : onFull, definedAt: Date.now() };
}

// Temporal evaluates this module anew for each run.
let hasEnteredFlow = false;

/** It is not `async`: one more `await` would change the order of the commands of runs that have no slot. */
export function runInSlot<Input, Output>(
  concurrency: Concurrency<Input> | undefined,
  input: Input,
  run: (input: Input) => Promise<Output>,
): Promise<Output> {
  if (!inWorkflowContext()) return run(input);
  if (hasEnteredFlow && concurrency) {
    const message =
      'A flow with `concurrency` needs an execution of its own. Run it with executeChild, not as a function.';
    throw ApplicationFailure.nonRetryable(message, 'INVALID_DEFINITION');
  }
  if (hasEnteredFlow) return run(input);
  hasEnteredFlow = true;
  const runToResult = followsCurrentRules() ? async () => asJson(await run(input), 'result') : () => run(input);
  const slot = openSlot(concurrency !== undefined);
  if (!slot) return runToResult();
  // Without `concurrency`, this replays a run that began while the flow had it, and the slot comes from history.
  return slot.holdFor(() => settingsOf(concurrency ?? { limit: 1 }, input), runToResult);
}
