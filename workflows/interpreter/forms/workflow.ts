import { patched, workflowInfo } from '@temporalio/workflow';
import { parseDuration } from '../../../core/duration.js';
import { ownValue } from '../../../core/json.js';
import { childId, MEMO_KEY, PATCHES, type RunMemo } from '../../../core/names.js';
import { inputSchemaOf, withDefaults } from '../../language/definition/walk.js';
import { whySchemaRejects } from '../../recorder/checks.js';
import { StepFailure } from '../../recorder/failure.js';
import { mustWaitToCall, waitToCall } from '../call-turn.js';
import { planFor } from '../child-plan.js';
import { decidedSuffix, withoutDecidedSuffix } from '../decided-key.js';
import { Evaluator } from '../environment.js';
import { newState, originOf, remove } from '../state.js';
import type { Leaf } from './form.js';

export const workflow: Leaf<'workflow'> = async (active, trail, role) => {
  const { node, env, path } = active;
  const { state, journal } = env.run;
  while (journal.isTaskSpent) await journal.nextTask();
  const given = new Evaluator(node, env).exact(node.with, `The input of ${node.workflow}`);
  const workflowId = childId(workflowInfo().workflowId, path);
  const flow = ownValue(state.plan.flows, node.workflow);
  const base: RunMemo = { format: 1, offloadAbove: journal.offloadAbove };
  if (!flow) {
    while (mustWaitToCall(active)) await waitToCall(active);
    return trail.child(role, node.workflow, {
      workflowId,
      args: given === undefined ? [] : [given],
      memo: { [MEMO_KEY]: base },
    });
  }

  const input = withDefaults(flow.definition.inputs, given);
  const reason = await whySchemaRejects(inputSchemaOf(flow.definition.inputs), input, 'with');
  if (reason !== undefined) throw new StepFailure('FAILED', `The input of ${node.workflow} is invalid: ${reason}.`);

  while (mustWaitToCall(active)) await waitToCall(active);
  const earlier = ownValue(state.resume?.children, path);
  if (state.resume) remove(state.resume.children, path);
  if (earlier && state.resume?.hasChanges) earlier.resume.hasChanges = true;
  const seed = earlier?.seed ?? env.run.key(path, `child${ownValue(state.spentChildren, path) ?? 0}`);
  const child = newState({
    // The size of a child's arguments decides where a workflow task ends.
    plan: patched(PATCHES.childPlans) ? planFor(state.plan, node.workflow) : state.plan,
    // A child that goes on may be given other values than it began with.
    seed: withoutDecidedSuffix(seed) + decidedSuffix(active, node.with),
    origin: originOf(state),
    resume: earlier?.resume,
  });
  // An attempt's number would not do: it starts again from 1 in a retried container, and after a resume.
  const spendKeys = (): void => {
    (state.spentChildren ??= {})[path] = journal.steps;
  };
  try {
    const output = await trail.child(role, node.workflow, {
      workflowId,
      args: [input, child],
      memo: {
        [MEMO_KEY]: {
          ...earlier?.memo,
          ...base,
          interpreted: true,
          version: flow.version,
          covers: role.covers,
        } satisfies RunMemo,
      },
      workflowExecutionTimeout: parseDuration(flow.definition.timeout),
    });
    if (earlier) spendKeys();
    return output;
  } catch (error) {
    spendKeys();
    throw error;
  }
};
