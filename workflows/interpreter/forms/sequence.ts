import type { StepDefinition } from '../../language/definition/schema.js';
import { visibleInside } from '../../language/definition/walk.js';
import { remove } from '../../run-state.js';
import type { ActiveNode, Environment } from '../environment.js';
import type { Container, RunNode } from './form.js';

/** Runs steps in order, and returns the output of the last that ran. */
export async function runSequence(
  steps: readonly StepDefinition[],
  env: Environment,
  runNode: RunNode,
): Promise<unknown> {
  let output: unknown = null;
  for (const step of steps) {
    const ran = await runNode(step, env);
    if (ran) output = ran.output;
  }
  return output;
}

export function forget({ env }: ActiveNode, steps: readonly StepDefinition[]): void {
  for (const { id } of steps) remove(env.frame.results, id);
}

export const steps: Container<'steps'> = {
  run: ({ node, env, path }, runNode) => runSequence(node.steps, { ...env, path }, runNode),
  reset(active) {
    forget(active, visibleInside(active.node));
  },
};
