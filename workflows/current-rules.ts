import { inWorkflowContext, patched } from '@temporalio/workflow';
import { PATCHES } from '../core/patches.js';

/** Temporal evaluates this module anew for each run. */
let hasPatch: boolean | undefined;

/**
 * False for a run that an earlier release began, which goes on under the rules that it began with. The first call,
 * which comes as a run starts, decides. `patched()` alone would turn true once replay had caught up.
 */
export function followsCurrentRules(): boolean {
  return !inWorkflowContext() || (hasPatch ??= patched(PATCHES.effects));
}
