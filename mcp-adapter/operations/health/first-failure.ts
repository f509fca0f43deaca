/** When an error first struck an execution. A retry of a step, of the workflow or by a person does not move that. */
import { unlessNotFound } from '../../../core/errors.js';
import { asRecord, asText } from '../../../core/loose.js';
import type { Executions } from '../../temporal/executions.js';
import type { Execution } from '../../trail/execution.js';
import type { Failure } from '../../trail/failure.js';
import type { RunHistory } from '../../trail/run-history.js';
import { hasFailed } from '../../trail/step.js';
import { fingerprintOf } from './fingerprint.js';

const MAX_RETRIES = 20;

/** An error, and the step that it is of. */
export interface ErrorKey {
  readonly fingerprint: string;
  readonly path?: string;
}

export interface FirstFailure {
  readonly time: number;
  readonly build?: string;
}

/** A run that was started by name, as a schedule's is, learns it only when it loads its definition. */
export function flowVersionOf({ memo, start, loadedFlow }: RunHistory): string | undefined {
  if (memo?.version !== undefined || !start) return memo?.version;
  const { flows } = asRecord(asRecord(loadedFlow?.read()).plan);
  return asText(asRecord(asRecord(flows)[start.workflowType]).version);
}

/** The flow's version, or the build of the worker on which it failed. With no error, the build that last ran it. */
export function buildOfFailure(run: RunHistory, failure: Failure | undefined): string | undefined {
  // A workflow task fails in the worker's code, whichever version of the flow began the run.
  const version = run.taskFault && !run.close ? undefined : flowVersionOf(run);
  return version ?? (failure ? failure[0]?.worker?.build : run.lastBuild);
}

/** In the runs that were read. */
export function firstFailureIn(execution: Execution, { fingerprint, path }: ErrorKey): FirstFailure | undefined {
  const isSameError = (failure?: Failure): boolean => failure !== undefined && fingerprintOf(failure) === fingerprint;
  const { run, runs, trail } = execution;
  const task = [run.firstTaskFault, run.taskFault].find((fault) => isSameError(fault?.failure));
  if (task) return { time: task.time, build: buildOfFailure(run, task.failure) };

  const steps = trail.steps.filter((step) => step.path === path);
  // An earlier call of the same activity may have failed long ago, and been handled.
  for (const step of steps.slice(steps.findLastIndex(({ status }) => status === 'COMPLETED') + 1)) {
    const failed = [...step.substeps, step].find((work) => hasFailed(work) && isSameError(work.failure));
    if (!failed) continue;
    const itsRun = runs.find(({ runId }) => runId === step.runId) ?? run;
    if (!step.operation || step.attempt === 1)
      return { time: failed.completedAt ?? step.startedAt, build: buildOfFailure(itsRun, failed.failure) };
    // Temporal keeps neither the time nor the worker of an activity's first attempt. A deploy may have come since.
    const build = buildOfFailure(itsRun, step.failure);
    return { time: step.startedAt, build: build === (flowVersionOf(itsRun) ?? itsRun.firstBuild) ? build : undefined };
  }
  return run.close && isSameError(execution.failure)
    ? { time: run.close.time, build: buildOfFailure(run, run.close.failure) }
    : undefined;
}

/** The runs that an execution's latest is a retry of, the earliest first. */
export function retriedRunIds({ run, runs }: Execution): string[] {
  const { start, reset } = run;
  const resumedFrom = runs.findLast(({ memo }) => memo?.resumedFrom !== undefined)?.memo?.resumedFrom;
  const retried = reset?.baseRunId ?? resumedFrom;
  if (retried !== undefined) return [retried];
  // A retry policy may have made thousands of attempts, so the first is tried before the last.
  return start?.previousFailure ? [start.firstRunId, start.previousRunId].filter((id) => id !== undefined) : [];
}

/** In the runs before, for as far back as each had the same error. */
export async function firstFailureBefore(
  executions: Executions,
  execution: Execution,
  errorKey: ErrorKey,
  retries = MAX_RETRIES,
): Promise<FirstFailure | undefined> {
  if (retries === 0) return undefined;
  for (const runId of new Set(retriedRunIds(execution))) {
    const earlier = await executions.load({ executionId: execution.id, runId }).catch(unlessNotFound);
    const found = earlier && firstFailureIn(earlier, errorKey);
    if (earlier && found) return (await firstFailureBefore(executions, earlier, errorKey, retries - 1)) ?? found;
  }
  return undefined;
}
