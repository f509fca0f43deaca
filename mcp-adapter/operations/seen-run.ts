/** A retry, a repair or a stop acts on the run that its caller saw. */
import { SteptrailError, unlessNotFound } from '../../core/errors.js';
import type { Executions } from '../temporal/executions.js';
import type { ExecutionRef } from '../temporal/run-info.js';
import { theExecution } from '../temporal/subjects.js';

/** Refuses unless `latest` is the run that was seen, or one that Temporal began in its place, as by continue-as-new. */
export async function assertRunWasSeen(
  executions: Executions,
  { executionId, runId: latest }: Required<ExecutionRef>,
  seen: string | undefined,
): Promise<void> {
  if (seen === undefined) return;
  let runId: string | undefined = seen.toLowerCase();
  while (runId !== undefined && runId !== latest)
    runId = await executions.nextRunId({ executionId, runId }).catch(unlessNotFound);
  if (runId === latest) return;
  throw new SteptrailError(
    'ALREADY_STARTED',
    `${theExecution(executionId)} was not changed: since the run ${seen} it has been retried, reset or started anew, and its run is now ${latest}. Check that run with workflow_diagnose.`,
  );
}
