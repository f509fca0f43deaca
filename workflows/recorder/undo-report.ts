import { CancellationScope, getExternalWorkflowHandle, workflowInfo } from '@temporalio/workflow';
import { UNDONE_SIGNAL, type UndoReport } from '../../core/label.js';

/** Comes as a child ends, so its parent has the report before it has the outcome. */
export async function reportToParent(report: UndoReport): Promise<void> {
  const { parent } = workflowInfo();
  if (!parent) return;
  const tell = (): Promise<void> => getExternalWorkflowHandle(parent.workflowId).signal(UNDONE_SIGNAL, report);
  // A parent that has closed starts nothing again.
  await CancellationScope.nonCancellable(tell).catch(() => undefined);
}
