/** The approvals that a closed YAML run was given, and what a resumed run needs to check that each is still valid. */
import { questionDigest, withoutRunId } from '../../core/digest.js';
import { enclosingPaths } from '../../core/label.js';
import { nodeAt } from '../../workflows/language/definition/paths.js';
import { mayAskForApproval } from '../../workflows/language/definition/reach.js';
import type { Definition } from '../../workflows/language/definition/schema.js';
import type { GivenApproval } from '../../workflows/resume-format.js';
import type { Plan } from '../../workflows/run-state.js';
import type { Repeat } from './resume.js';
import { isNotification, type Step } from './step.js';

/** Whether later steps may rely on an approval in this one: its own, a child's, or one that ended its `recover`. */
export function holdsApproval(plan: Plan, step: Step, definition: Definition): boolean {
  if (step.status === 'SKIPPED') return false;
  if (step.type === 'workflow') return mayAskForApproval(plan, nodeAt(definition, step.path) ?? {});
  if (step.status !== 'COMPLETED') return false;
  const last = step.substeps.findLast((substep) => !substep.name.startsWith('undo') && !isNotification(substep));
  return step.type === 'approval' || last?.wait?.for === 'approval';
}

/**
 * Returns a test for whether an approval guards any of `steps`, none of which began before it. It does not guard other
 * items of a `forEach` or other branches of a `parallel`.
 *
 * @param all The execution's steps. An approval that a later pass of a loop asked for again counts only in its own
 * pass.
 */
export function guardsAnyOf(
  steps: readonly Step[],
  all: readonly Step[],
  definition: Definition,
): (approval: Step) => boolean {
  const asked = new Set(all.filter(({ status }) => status !== 'SKIPPED').map(({ path }) => path));
  const paths = new Set(steps.map(({ path }) => path));
  const counts = new Map<string, number>();
  for (const holder of steps.flatMap(({ path }) => ['', ...enclosingPaths(path)]))
    counts.set(holder, (counts.get(holder) ?? 0) + 1);
  const countIn = (path: string): number => counts.get(path) ?? 0;

  return ({ path }) => {
    let inner = path;
    for (const holder of ['', ...enclosingPaths(path)].reverse().slice(1)) {
      const node = nodeAt(definition, holder);
      const [, index] = /\[(\d+)\]$/.exec(inner) ?? [];
      const isPass = index !== undefined && node?.loop !== undefined;
      if (isPass && asked.has(`${holder}[${Number(index) + 1}]${path.slice(inner.length)}`)) return false;
      const isSideBySide = index === undefined ? node?.parallel !== undefined : !isPass;
      // All that follows a branch or an item inside its container is the container's checks and `recover`.
      const isFollowed = isSideBySide
        ? paths.has(holder) || countIn(`${holder}/recover`) > 0
        : countIn(holder) > countIn(inner);
      if (isFollowed) return true;
      inner = holder;
    }
    return false;
  };
}

/** Gives a test for whether anything that had ended before a step has run again since, or is about to. */
export function followsRepeatsOf(repeats: readonly Repeat[], totalSteps: number): (step: Step) => boolean {
  const nextByOrdinal = new Map(repeats.map(({ step, next }) => [step.ordinal, next]));
  const following = new Set<number>();
  for (let ordinal = 1, latestRepeat = 0; ordinal <= totalSteps; ordinal++) {
    if (latestRepeat > ordinal) following.add(ordinal);
    latestRepeat = Math.max(latestRepeat, nextByOrdinal.get(ordinal) ?? 0);
  }
  return ({ ordinal }) => following.has(ordinal);
}

/** What history says of the approval in a step. */
export function recordedApproval({ substeps }: Step): Pick<GivenApproval, 'question' | 'covers'> {
  const { wait: asked, runId, label } = substeps.find((substep) => substep.label?.main) ?? {};
  const wait = asked && (JSON.parse(withoutRunId(JSON.stringify(asked), runId ?? '')) as typeof asked);
  return {
    question: wait?.for === 'approval' ? questionDigest(wait, runId ?? '') : undefined,
    covers: label?.covers,
  };
}
