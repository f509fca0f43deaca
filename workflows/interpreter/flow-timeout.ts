/** The `timeout` of a flow that has undos. The run keeps the time itself, cleans up, and then has Temporal time it out. */
import { CancellationScope, condition, isCancellation, sleep } from '@temporalio/workflow';
import { timerSummary } from '../../core/label.js';
import { StepFailure } from '../recorder/failure.js';
import { remove } from '../run-state.js';
import { tryContinueAsNew } from './continue-as-new.js';
import type { InterpretedRun } from './interpreted-run.js';

/** Thrown once the undos have run. As a failure, it also makes the run give up its concurrency slot. */
export class FlowTimedOut extends StepFailure {
  constructor() {
    super('TIMEOUT', 'The flow did not finish within its timeout.');
  }
}

/**
 * Only Temporal can end an execution TIMED_OUT, so it continues as a new run that does nothing and times out at once.
 */
async function endTimedOut(run: InterpretedRun): Promise<never> {
  const { state } = run;
  state.ending = { cleanupFailures: [], ...state.ending, hasTimedOut: true, isOver: true };
  state.deadline = Date.now();
  for (const record of [state.root.results, state.root.open]) for (const id of Object.keys(record)) remove(record, id);
  await tryContinueAsNew(run);
  throw new FlowTimedOut();
}

/** Cancels `work` when the time is up. */
export async function withFlowTimeout(run: InterpretedRun, at: number, work: () => Promise<unknown>): Promise<unknown> {
  const { state } = run;
  if (state.ending?.isOver) return CancellationScope.nonCancellable(() => condition(() => false));
  const body = new CancellationScope();
  const cancel = (): void => {
    if (!state.ending) body.cancel();
  };
  // After a long wait for a worker, no step may begin.
  if (Date.now() >= at) cancel();
  else sleep(at - Date.now(), { summary: timerSummary('Timeout of the flow') }).then(cancel, () => undefined);
  try {
    return await body.run(work);
  } catch (error) {
    const wasWaitingForSlot = isCancellation(error) && !state.ending && Date.now() >= at;
    if (error instanceof FlowTimedOut || wasWaitingForSlot) return endTimedOut(run);
    throw error;
  }
}
