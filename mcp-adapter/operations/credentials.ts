/** Reads that take in as much history as it needs to know which values are credentials, and no more. */
import type { Executions } from '../temporal/executions.js';
import type { DescribedRun, ExecutionRef } from '../temporal/run-info.js';
import type { Execution } from '../trail/execution.js';
import { errorOf, withCredentials, type Failure } from '../trail/failure.js';
import { mayCarryCredentials, mayQuoteCredential } from '../trail/find-credentials.js';

/** An execution from the step with that ordinal, or from its start if an earlier run may have fetched a credential. */
export async function loadToShow(executions: Executions, ref: ExecutionRef, fromStep?: number): Promise<Execution> {
  const execution = await executions.load(ref, { fromStep });
  const needsEarlierRuns = fromStep !== 1 && execution.hasUnreadRuns && mayCarryCredentials(execution.run);
  return needsEarlierRuns ? executions.extend(execution, { fromStep: 1 }) : execution;
}

/** Why a closed run failed. Its last event is enough, unless the message may quote a credential. */
export async function failureToShow(executions: Executions, run: DescribedRun): Promise<Failure | undefined> {
  const failure = await executions.closingFailure(run);
  if (!failure || !mayQuoteCredential(errorOf(failure).message)) return failure;
  return withCredentials(failure, (await executions.loadDescribed(run)).credentials.loaded());
}
