/** `debounce` for a TypeScript flow. */
import { ApplicationFailure, patched, scheduleLocalActivity, workflowInfo } from '@temporalio/workflow';
import { RESEND_SIGNALS, type DebounceSettings } from '../../core/debounce.js';
import { RECORDED_CHOICES } from '../../core/patches.js';
import type { WorkflowDescription } from '../define-workflow.js';
import { currentRunMemo } from '../recorder/journal.js';
import type { Signal } from '../resume-format.js';
import { BadSlotKey, slotKey } from '../slots/key.js';
import { debounceSettings, type Debounce } from './settings.js';
import { continueToWait, DEBOUNCE_CALL, hasJustWaited, isDirectStart, waitOutPeriod } from './wait.js';

type Flow = ((input: unknown) => Promise<unknown>) & { readonly steptrail?: WorkflowDescription };

/** Throws BadSlotKey. */
export function codeDebounceSettings<Input>(name: string, debounce: Debounce<Input>, input: Input): DebounceSettings {
  const { key = name } = debounce;
  return debounceSettings(
    debounce,
    slotKey(() => (typeof key === 'function' ? key(input) : key), 'debounce'),
  );
}

/** Undefined if the flow is to run at once. A run with invalid input does so, and fails on that input. */
function settingsOfDirectStart({ steptrail }: Flow, given: unknown): DebounceSettings | undefined {
  const { debounce, input } = steptrail ?? {};
  // The marker identifies a run that began before the flow had `debounce`.
  if (!debounce || !isDirectStart() || !patched(RECORDED_CHOICES.debounce)) return undefined;
  const parsed = input?.safeParse(given ?? {}) ?? { success: true, data: given };
  try {
    return parsed.success
      ? codeDebounceSettings(workflowInfo().workflowType, debounce, parsed.data as never)
      : undefined;
  } catch (error) {
    throw error instanceof BadSlotKey ? ApplicationFailure.nonRetryable(error.message, 'EXPRESSION') : error;
  }
}

/**
 * The entry point of a run of the flow. The bundle wraps each flow from `defineWorkflow` in this, so a waiting run
 * continues after its flow has lost `debounce`, and a flow that is called as a function is not debounced. It is not
 * `async`: one more `await` would change the order of the commands of other runs.
 */
export function withDebounce(flow: Flow): (input: unknown, signals?: readonly Signal[]) => Promise<unknown> {
  const entry = (input: unknown, signals?: readonly Signal[]): Promise<unknown> => {
    const wait = currentRunMemo()?.debounce;
    if (wait)
      return waitOutPeriod(wait, [input], ({ args, memo }, early) => ({
        args: early.length > 0 ? [args[0], early] : args.slice(0, 1),
        memo,
      }));
    if (signals && hasJustWaited()) {
      const options = { ...DEBOUNCE_CALL, summary: 'Deliver the signals that came during the wait' };
      return scheduleLocalActivity(RESEND_SIGNALS, [signals], options).then(() => flow(input));
    }
    const terms = settingsOfDirectStart(flow, input);
    return terms ? continueToWait(terms, [input]) : flow(input);
  };
  // Temporal reads a workflow's options, such as its versioning behaviour, from its function.
  return Object.assign(entry, flow);
}
