/** A `workflow` step with `detach: true`. */
import type { DetachedStart } from '../../../core/detach.js';
import { messageOf, ownValue } from '../../../core/json.js';
import { mergedLabels, type RunLabels } from '../../../core/run-labels.js';
import { labelsOfDefinition } from '../../labels/of-definition.js';
import { temporalTimeoutMs } from '../../language/definition/reach.js';
import { inputSchemaOf, withDefaults } from '../../language/definition/walk.js';
import { whySchemaRejects } from '../../recorder/checks.js';
import { detachedCall } from '../../recorder/detached-call.js';
import { StepFailure } from '../../recorder/failure.js';
import { newState, originOf, whyTooLarge } from '../../run-state.js';
import { planFor } from '../child-plan.js';
import { Evaluator, type ActiveNode } from '../environment.js';
import type { Leaf } from './form.js';

async function checkedInput({ node, env }: ActiveNode<'workflow'>): Promise<unknown> {
  const given = new Evaluator(node, env).exact(node.with, `The input of ${node.workflow}`);
  const definition = ownValue(env.run.state.plan.flows, node.workflow)?.definition;
  if (!definition) return given ?? null;
  const input = withDefaults(definition.inputs, given);
  const reason = await whySchemaRejects(inputSchemaOf(definition.inputs), input, 'with');
  if (reason !== undefined) throw new StepFailure('FAILED', `The input of ${node.workflow} is invalid: ${reason}.`);
  return input;
}

/** Like a child, a detached YAML flow runs the definition that its parent began with. */
function withDefinition(
  { node, env }: ActiveNode<'workflow'>,
  input: unknown,
  { key, start }: ReturnType<typeof detachedCall>,
): DetachedStart {
  const { state, journal } = env.run;
  const flow = ownValue(state.plan.flows, node.workflow);
  if (!flow) return start;

  const plan = planFor(state.plan, node.workflow);
  const child = newState({ plan, seed: key, origin: originOf(state), trigger: 'child' });
  const reason = whyTooLarge(input, child, journal.valueLimit);
  if (reason !== undefined) throw new StepFailure('TOO_LARGE', reason);
  let labels: RunLabels;
  try {
    labels = mergedLabels(start.labels, labelsOfDefinition(flow.definition, input, plan.vars));
  } catch (error) {
    throw new StepFailure('FAILED', `${node.workflow} was not started. ${messageOf(error)}`);
  }
  const memo = { ...start.memo, interpreted: true, version: flow.version } as const;
  return { ...start, state: child, memo, labels, timeoutMs: temporalTimeoutMs(plan, node.workflow) };
}

export const detach: Leaf<'workflow'> = async (active, trail, role) => {
  const { node, env, path } = active;
  const { journal, gate } = env.run;
  while (journal.isTaskBudgetSpent) await journal.nextTask();
  const input = await checkedInput(active);
  while (gate.mustWaitToCall(active)) await gate.waitToCall();
  const call = detachedCall(node.workflow, input, path, env.run.key(path, 'call'));
  return trail.action(role, { ...call, start: withDefinition(active, input, call) });
};
