/** What several rules ask about the steps that a run has taken. */
import type { Execution } from '../execution.js';
import type { Step } from '../step.js';
import type { PayloadValue } from '../value.js';

const CALLS: readonly (string | undefined)[] = ['activity', 'local_activity', 'child_workflow', 'nexus'];

/** Whether the step calls an activity, a child workflow or a Nexus operation. */
export function isCallStep(step: Step): boolean {
  return [step, ...step.substeps].some(({ operation }) => CALLS.includes(operation?.type));
}

const isUnread = ({ isOpaque, isOffloaded }: PayloadValue): boolean => isOpaque || isOffloaded;

export function isTimer({ operation, substeps }: Step): boolean {
  return operation
    ? operation.type === 'timer'
    : substeps.length > 0 && substeps.every(({ wait }) => wait?.for === 'sleep');
}

/** False where an input cannot be known, as that of a local activity, or one that is encrypted or offloaded. */
export function haveSameInput(steps: readonly Step[]): boolean {
  if (steps.some(({ input, type }) => !input || type === 'local_activity' || input.some(isUnread))) return false;
  return new Set(steps.map(({ input = [] }) => input.map(({ json }) => json).join())).size === 1;
}

/** How many of these steps ran one after another. Those that ran side by side count once. */
export function sequentialCount(steps: readonly Step[]): number {
  let count = 0;
  let busyUntil = -Infinity;
  for (const { startedAt, completedAt = Infinity } of steps) {
    if (startedAt < busyUntil) continue;
    count++;
    busyUntil = completedAt;
  }
  return count;
}

/** Whether it has had the same signal or update more than once, as a workflow that serves requests for ever has. */
export function servesRequests({ trail }: Execution): boolean {
  const names = trail.steps.filter(({ type }) => type === 'signal' || type === 'update').map(({ nodeId }) => nodeId);
  return new Set(names).size < names.length;
}
