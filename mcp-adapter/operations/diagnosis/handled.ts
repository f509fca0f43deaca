/** Failures that are an ordinary outcome, and so do not count as faults in health. */
import { unlessNotFound } from '../../../core/errors.js';
import { SUPERSEDED } from '../../../core/slots.js';
import type { Executions } from '../../temporal/executions.js';
import type { Finding } from '../../trail/diagnosis/diagnosis.js';
import type { RunHistory } from '../../trail/run-history.js';

/**
 * Whether the run was ended by a person's no to an approval, or by a newer run that superseded its child.
 * An error that only has the same type is neither.
 */
export function wasRejectedOrSuperseded({ code, step, failure }: Finding): boolean {
  const wasAsked = step?.substeps.some(({ wait }) => wait?.for === 'approval') === true;
  const type = failure?.at(-1)?.type;
  return (
    code === 'STEP_FAILED' && ((wasAsked && type === 'REJECTED') || (step?.type === 'workflow' && type === SUPERSEDED))
  );
}

/** Whether the run's parent was told of its failure and went on, or failed in turn and had its own parent go on. */
export async function wasHandledByParent(executions: Executions, { runId, start }: RunHistory): Promise<boolean> {
  if (start?.parentId === undefined || start.parentRunId === undefined) return false;
  const parent = (
    await executions.load({ executionId: start.parentId, runId: start.parentRunId }).catch(unlessNotFound)
  )?.run;
  const { end, childOptions } = parent?.operations.findLast(({ childRunId }) => childRunId === runId) ?? {};
  // A parent that abandons a child is told of its end too, but as a rule does not look.
  if (!parent || !end || childOptions?.parentClosePolicy === 'ABANDON') return false;
  if (parent.close?.status === 'FAILED') return wasHandledByParent(executions, parent);
  return parent.resetPoints.some((id) => id > end.eventId);
}
