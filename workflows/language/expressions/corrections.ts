import { inWorkflowContext, patched } from '@temporalio/workflow';

/** Results that the first release got wrong. The names are stored in history. */
type Correction =
  'map-merge' | 'bytes-order' | 'bytes-literal-utf8' | 'bytes-to-text' | 'exact-integers' | 'exact-from-json';

/**
 * Records in history that the run uses a corrected result, and returns whether it does. False only on the replay of a
 * run that got the old result, and may have branched on it. Call it only where the two differ, since the first call of
 * each kind writes a marker.
 */
export function recordCorrection(correction: Correction): boolean {
  return !inWorkflowContext() || patched(`steptrail.${correction}`);
}
