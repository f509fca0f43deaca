import { inWorkflowContext, patched } from '@temporalio/workflow';
import { PATCHES } from '../../../core/patches.js';

/**
 * Records in history that the run uses a corrected result, and returns whether it does. False only on the replay of a
 * run that got the old result, and may have branched on it. Call it only where the two differ, since the first call of
 * each kind writes a marker.
 */
export function recordCorrection(patch: keyof typeof PATCHES): boolean {
  return !inWorkflowContext() || patched(PATCHES[patch]);
}
