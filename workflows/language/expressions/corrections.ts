import { inWorkflowContext, patched } from '@temporalio/workflow';

/** Results that the first release got wrong. The names are stored in history. */
type Correction =
  'map-merge' | 'bytes-order' | 'bytes-literal-utf8' | 'bytes-to-text' | 'exact-integers' | 'exact-from-json';

/**
 * Whether to give the corrected result. False only on the replay of a run that got the old one, and may have branched
 * on it. Ask only where the two differ, since the first question of each kind writes a marker into history.
 */
export function recordCorrection(correction: Correction): boolean {
  return !inWorkflowContext() || patched(`steptrail.${correction}`);
}
