import { CancellationScope, getExternalWorkflowHandle, workflowInfo } from '@temporalio/workflow';
import { UNDONE_SIGNAL, type UndoReport } from '../../core/label.js';

/** Called as a child ends, so that its parent gets the report before the outcome. */
export async function reportToParent(report: UndoReport): Promise<void> {
  const { parent } = workflowInfo();
  if (!parent) return;
  const tell = (): Promise<void> => getExternalWorkflowHandle(parent.workflowId).signal(UNDONE_SIGNAL, report);
  // A parent that has closed starts nothing again.
  await CancellationScope.nonCancellable(tell).catch(() => undefined);
}
