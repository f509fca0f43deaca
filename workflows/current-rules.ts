import { inWorkflowContext, patched } from '@temporalio/workflow';
import { PATCHES } from '../core/patches.js';
import { perRun } from './per-run.js';

const hasPatch = perRun(() => patched(PATCHES.effects));

/**
 * False for a run that an earlier release began, which goes on under the rules that it began with. The first call,
 * which comes as a run starts, decides. `patched()` alone would turn true once replay had caught up.
 */
export function followsCurrentRules(): boolean {
  return !inWorkflowContext() || hasPatch();
}
