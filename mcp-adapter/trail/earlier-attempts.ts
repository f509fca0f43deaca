/**
 * Finds the writes that a failed attempt of a container or a child left behind, and that its last attempt did not
 * repeat.
 */
import { ownValue } from '../../core/json.js';
import { BACKOFF_TYPE, enclosingPaths } from '../../core/label.js';
import { nodeAt } from '../../workflows/language/definition/paths.js';
import type { Plan } from '../../workflows/run-state.js';
import { isCall, writesOf } from './effects.js';
import type { Execution } from './execution.js';
import type { Children } from './hazards.js';
import { plannedSteps, type PlannedStep } from './rework.js';
import { childWorkflowsOf, type Step } from './step.js';
import { undoneContainerOf } from './undos.js';

/** The steps that the `retry` of a container or of a child's step has since begun again. */
export function stepsOfEarlierAttempts({ name, trail }: Execution, plan: Pick<Plan, 'flows'>): Set<Step> {
  const definition = ownValue(plan.flows, name)?.definition;
  const [lastRetryAt, lastStepIn] = [new Map<string, number>(), new Map<string, number>()];
  for (const { path, type, attempt, ordinal } of trail.steps) {
    if (type === BACKOFF_TYPE || (type === 'workflow' && attempt > 1)) lastRetryAt.set(path, ordinal);
    for (const holder of enclosingPaths(path)) lastStepIn.set(holder, ordinal);
  }
  const isRepeated = ({ path, ordinal }: Step): boolean =>
    enclosingPaths(path).some((holder, depth, holders) => {
      const retryAt = lastRetryAt.get(holder) ?? 0;
      if (retryAt <= ordinal) return false;
      const { parallel, forEach } = (definition && nodeAt(definition, holder)) ?? {};
      // A retry of `parallel` or `forEach` does not repeat the branches or items that succeeded.
      const part = (parallel ?? forEach) === undefined ? holder : (holders[depth + 1] ?? holder);
      return (lastStepIn.get(part) ?? 0) >= retryAt;
    });
  return new Set(lastRetryAt.size > 0 ? trail.steps.filter(isRepeated) : []);
}

interface Write {
  readonly steps: readonly PlannedStep[];
  /** Its idempotency key. A plain activity has none, so no two of those count as one. */
  readonly key: unknown;
  readonly isOfEarlierAttempt: boolean;
}

export function writesLeftBehind(root: Execution, plan: Pick<Plan, 'flows'>, children: Children): PlannedStep[] {
  function writesIn(execution: Execution, isInEarlierAttempt: boolean): Write[] {
    const earlier = stepsOfEarlierAttempts(execution, plan);
    const standing = execution.trail.steps.filter(
      (step) => step.undone !== 'done' && undoneContainerOf(step) === undefined,
    );
    return standing.flatMap((step) => {
      const isOfEarlierAttempt = isInEarlierAttempt || earlier.has(step);
      const own = writesOf(step).flatMap(({ operation }) => {
        if (!isCall(operation)) return [];
        const key = operation?.callKey ?? operation;
        return { steps: plannedSteps(execution.id, [step]), key, isOfEarlierAttempt };
      });
      const below = childWorkflowsOf(step).flatMap((operation) => children.get(operation) ?? []);
      return [...own, ...below.flatMap((child) => writesIn(child, isOfEarlierAttempt))];
    });
  }

  const writes = writesIn(root, false);
  const lastKeys = new Set(writes.flatMap(({ key, isOfEarlierAttempt }) => (isOfEarlierAttempt ? [] : [key])));
  const byKey = new Map(writes.flatMap(({ key, steps }) => (lastKeys.has(key) ? [] : [[key, steps] as const])));
  const left = [...byKey.values()].flat();
  return [...new Map(left.map((step) => [`${step.executionId} ${step.ordinal}`, step])).values()];
}
