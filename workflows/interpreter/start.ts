import { defineSearchAttributeKey } from '@temporalio/common';
import { ApplicationFailure, scheduleLocalActivity, upsertMemo, workflowInfo } from '@temporalio/workflow';
import { parseDuration } from '../../core/duration.js';
import { ownValue } from '../../core/json.js';
import { LOAD_ACTIVITY, MEMO_KEY, type RunMemo } from '../../core/names.js';
import { followsCurrentRules } from '../current-rules.js';
import { mayUndo, temporalTimeoutMs } from '../language/definition/reach.js';
import { toStepFailure } from '../recorder/failure.js';
import { currentRunMemo } from '../recorder/journal.js';
import { newState, type InterpreterState, type LoadedFlow, type Plan, type PlannedFlow } from '../run-state.js';
import { unpackUndos } from './carried-undos.js';
import { InterpretedRun } from './interpreted-run.js';

const SCHEDULED_START = defineSearchAttributeKey('TemporalScheduledStartTime', 'DATETIME');

function flowOf(plan: Plan): PlannedFlow {
  const { workflowType } = workflowInfo();
  const flow = ownValue(plan.flows, workflowType);
  if (!flow)
    throw ApplicationFailure.nonRetryable(`The run was given no definition of ${workflowType}.`, 'INVALID_DEFINITION');
  return flow;
}

/** A run from a schedule, from Temporal's own tools or from a TypeScript workflow has only a name and an input. */
async function startByName(given: unknown): Promise<InterpretedRun> {
  const { workflowType, originalExecutionRunId, typedSearchAttributes, startTime, executionTimeoutMs } = workflowInfo();
  const { plan, input, offloadAbove } = await scheduleLocalActivity<LoadedFlow>(
    LOAD_ACTIVITY,
    [workflowType, given ?? null, { environment: currentRunMemo()?.environment }],
    {
      startToCloseTimeout: '1m',
      summary: 'Load the definition',
    },
  ).catch((error: unknown) => {
    throw toStepFailure(error);
  });
  const { definition, version } = flowOf(plan);
  const scheduledAt = typedSearchAttributes.get(SCHEDULED_START)?.toISOString();
  const { environment } = plan;
  const memo: RunMemo = { ...currentRunMemo(), format: 1, interpreted: true, version, offloadAbove, environment };
  upsertMemo({ [MEMO_KEY]: memo });
  const ownTimeout = followsCurrentRules() ? temporalTimeoutMs(plan, workflowType) : parseDuration(definition.timeout);
  const deadline = executionTimeoutMs || ownTimeout === undefined ? undefined : startTime.getTime() + ownTimeout;
  const start = { plan, seed: originalExecutionRunId, origin: { scheduledAt }, deadline, trigger: memo.trigger };
  return new InterpretedRun(definition, input, asFirstRun(newState(start)), memo);
}

/** The state of the first run after a start, a retry or a debounce. */
export function asFirstRun(state: InterpreterState, at = workflowInfo().startTime.getTime()): InterpreterState {
  if (!followsCurrentRules()) return { ...state, keysCoverInput: undefined };
  const { workflowType } = workflowInfo();
  const timeout = parseDuration(flowOf(state.plan).definition.timeout);
  const keepsOwnTime = timeout !== undefined && mayUndo(state.plan, workflowType);
  return keepsOwnTime ? { ...state, timesOutAt: at + timeout } : state;
}

/**
 * A state is trusted only if the memo says so: a caller can choose a workflow's arguments, but no tool lets it set a
 * memo.
 */
export async function startRun(input: unknown, state: InterpreterState | undefined): Promise<InterpretedRun> {
  const memo = currentRunMemo();
  if (!memo?.interpreted || !state) return startByName(input);
  const isContinued = workflowInfo().continuedFromExecutionRunId !== undefined;
  return new InterpretedRun(
    flowOf(state.plan).definition,
    input,
    unpackUndos(isContinued ? state : asFirstRun(state)),
    memo,
  );
}
