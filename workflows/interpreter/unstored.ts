/**
 * A crash loses the local calls of a workflow task, and their repeats may give other answers. A write that had sent
 * such an answer on would be sent again under another key, so it must wait until the task is stored.
 */
import { workflowInfo } from '@temporalio/workflow';
import { memoized } from '../../core/memoized.js';
import { referencesOf } from '../language/definition/field-expressions.js';
import { nodesAlong } from '../language/definition/paths.js';
import type { StepBody } from '../language/definition/schema.js';
import { fieldsOf, visibleInside } from '../language/definition/walk.js';
import type { ActiveNode } from './environment.js';

/**
 * By step id: the length of history in the last task whose local calls its result may depend on.
 * Temporal evaluates this module anew for each run.
 */
const taskOfResult = new Map<string, number>();
/** Undefined stands for any step, as in `steps[name]`. */
const idsReadBy = memoized((node: StepBody) =>
  referencesOf(fieldsOf(node)).flatMap(([name, id]) => (name === 'steps' || name === 'previous' ? [id] : [])),
);

const readsUnstoredResult = (node: StepBody): boolean =>
  idsReadBy(node).some((id) => id === undefined || taskOfResult.get(id) === workflowInfo().historyLength);

/** Whether a step's input, or that it runs at all, may come from a local call that is not stored yet. */
export function dependsOnUnstored({ env: { run }, path }: ActiveNode): boolean {
  if (!run.journal.hasUnstoredCalls) return false;
  // A `recover` or an `undo`, which has no id, follows from a failure.
  return nodesAlong(run.definition, path)?.some((node) => node.id === undefined || readsUnstoredResult(node)) ?? true;
}

/** Called when a node has ended. */
export function trackUnstoredResult(active: ActiveNode): void {
  const { form, node, env } = active;
  const isUnstored =
    form === 'set' && !node.verify && !node.write ? dependsOnUnstored(active) : env.run.journal.hasUnstoredCalls;
  if (isUnstored)
    for (const { id } of [node, ...visibleInside(node)]) taskOfResult.set(id, workflowInfo().historyLength);
}
