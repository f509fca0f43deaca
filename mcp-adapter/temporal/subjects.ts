/** How a message names what a call was about. */
import { truncate } from '../../core/json.js';
import { DEBOUNCE_WORKFLOW } from '../../core/debounce.js';
import { SteptrailError } from '../../core/errors.js';
import { FIRING_WORKFLOW, LOCK_WORKFLOW, RECEIPT_WORKFLOW } from '../../core/names.js';
import { KEEPER_WORKFLOW } from '../../core/slots.js';

export function theExecution(executionId: string): string {
  return `The execution "${truncate(executionId, 200)}"`;
}

export function theSchedule(scheduleId: string): string {
  return `The schedule "${truncate(scheduleId, 200)}"`;
}

/** The types of Steptrail's own workflows. Each one's id is its type, a slash and a hash. */
export const INTERNAL_TYPES = [LOCK_WORKFLOW, RECEIPT_WORKFLOW, FIRING_WORKFLOW, KEEPER_WORKFLOW, DEBOUNCE_WORKFLOW];

export function isInternal(executionId: string): boolean {
  return INTERNAL_TYPES.some((type) => executionId.startsWith(`${type}/`));
}

/** To stop, reset or signal a lock, a receipt or a keeper of slots, or to take its id, would break what it guards. */
export function assertNotInternal(executionId: string): void {
  if (isInternal(executionId))
    throw new SteptrailError('FORBIDDEN', `${theExecution(executionId)} is Steptrail's own, and no tool acts on it.`);
}

/** A child's id, and that of a schedule's run, begins with the id that the caller chose. No tool could read such a run. */
export function assertMayBeChosen(id: string): void {
  if (isInternal(`${id}/`))
    throw new SteptrailError('FORBIDDEN', `The id "${truncate(id, 200)}" is Steptrail's own. Choose another.`);
}
