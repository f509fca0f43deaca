/** The approvals of a TypeScript run. History does not say which work each let through, so each covers all that follows it. */
import type { Execution } from './execution.js';
import type { Step } from './step.js';

export const isGivenApproval = ({ type, status }: Step): boolean => type === 'approval' && status === 'COMPLETED';

export const hasEffect = ({ type }: Step): boolean => type !== 'timer' && type !== 'approval';

/**
 * The first approval that would be kept, and not asked for again, while finished steps after it run again. An approval
 * that a later pass of a loop replaced before any of those steps does not count.
 *
 * @param repeated In the order of their ordinals.
 */
export function keptApproval({ trail }: Execution, repeated: readonly Step[]): Step | undefined {
  const effects = repeated.filter(hasEffect);
  const [first, last] = [effects[0], effects.at(-1)];
  if (!first || !last) return undefined;
  const given = trail.steps.filter(isGivenApproval);
  const latestById = new Map(given.filter(({ ordinal }) => ordinal < first.ordinal).map((step) => [step.nodeId, step]));
  // Approvals that waited side by side belong to different items, and one does not replace the other.
  const isOfEarlierPass = (step: Step): boolean => {
    const latest = latestById.get(step.nodeId) ?? step;
    return latest.ordinal > step.ordinal && latest.startedAt >= (step.completedAt ?? Infinity);
  };
  return given.find((step) => step.ordinal < last.ordinal && !isOfEarlierPass(step) && !repeated.includes(step));
}
