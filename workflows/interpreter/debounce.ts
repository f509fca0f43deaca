/** `debounce` for a YAML flow. */
import { workflowInfo } from '@temporalio/workflow';
import type { DebounceWait } from '../../core/debounce.js';
import { debounceSettings, type Debounce } from '../debounce/settings.js';
import { continueToWait, waitOutPeriod } from '../debounce/wait.js';
import { temporalTimeoutMs } from '../language/definition/reach.js';
import { StepFailure } from '../recorder/failure.js';
import type { InterpreterState } from '../run-state.js';
import { keyOfDefinition } from '../slots/definition-key.js';
import { BadSlotKey } from '../slots/key.js';
import type { InterpretedRun } from './interpreted-run.js';
import { asFirstRun } from './start.js';

/** For a run that has loaded its definition by name. */
export function debounceDirectStart(
  { definition, inputs, state }: InterpretedRun,
  debounce: Debounce<never>,
): Promise<never> {
  try {
    const key = keyOfDefinition('debounce', definition, inputs, state.plan.vars);
    return continueToWait(debounceSettings(debounce, key), [inputs, state]);
  } catch (error) {
    throw error instanceof BadSlotKey ? new StepFailure('EXPRESSION', error.message) : error;
  }
}

/** The flow's `timeout` begins after the wait, so that no start is lost to it. */
export function waitThenRun(wait: DebounceWait, input: unknown, state: InterpreterState): Promise<unknown> {
  return waitOutPeriod(wait, [input, state], ({ args, memo }, signals) => {
    const { workflowType, startTime } = workflowInfo();
    const given = args[1] as InterpreterState;
    const timeoutMs = temporalTimeoutMs(given.plan, workflowType);
    const deadline = timeoutMs === undefined ? undefined : Date.now() + timeoutMs;
    const startedAt = wait.openedBy === undefined ? wait.at : startTime.getTime();
    return {
      args: [args[0], { ...asFirstRun(given, Date.now()), deadline, signals }],
      memo: { ...memo, before: { startedAt, steps: 0, tokenUsage: null } },
      timeoutMs,
    };
  });
}
