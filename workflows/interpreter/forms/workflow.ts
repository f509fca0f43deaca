import { patched } from '@temporalio/workflow';
import { parseDuration } from '../../../core/duration.js';
import { isRecord, ownValue } from '../../../core/json.js';
import { joinPath } from '../../../core/label.js';
import { MEMO_KEY, type RunMemo } from '../../../core/names.js';
import { PATCHES } from '../../../core/patches.js';
import { followsCurrentRules } from '../../current-rules.js';
import { mayUndo, temporalTimeoutMs } from '../../language/definition/reach.js';
import { codeChildrenOf, inputSchemaOf, withDefaults } from '../../language/definition/walk.js';
import { whySchemaRejects } from '../../recorder/checks.js';
import { StepFailure } from '../../recorder/failure.js';
import { STALE, type ResumedExecution, type StaleStep } from '../../resume-format.js';
import { newState, originOf, remove, type InterpreterState } from '../../run-state.js';
import { childIdOf } from '../child-id.js';
import { planFor, readsStartTime } from '../child-plan.js';
import { decidedSuffix, withoutDecidedSuffix } from '../earlier-keys.js';
import { Evaluator, type ActiveNode } from '../environment.js';
import { StaleWrite } from '../stale.js';
import type { Leaf } from './form.js';

/** A child has the same seed each time that it is started, so its calls keep their keys unless it has undone them. */
function seedOf({ env: { run }, path }: ActiveNode): string {
  return run.key(path, `child${ownValue(run.state.spentChildren, path) ?? 0}`);
}

function mayStartAgain({ node, env }: ActiveNode): boolean {
  return (env.mayRepeat ?? node.retry ?? env.run.state.reportsAs) !== undefined && followsCurrentRules();
}

function stateOfChild(active: ActiveNode<'workflow'>, earlier: ResumedExecution | undefined): InterpreterState {
  const { node, env, path } = active;
  const { state } = env.run;
  const keysCoverInput = earlier ? earlier.keysCoverInput : state.keysCoverInput;
  const seed = earlier?.seed ?? seedOf(active);
  const child = newState({
    // The size of a child's arguments decides where a workflow task ends.
    plan: patched(PATCHES.childPlans) ? planFor(state.plan, node.workflow) : state.plan,
    seed: keysCoverInput ? seed : withoutDecidedSuffix(seed) + decidedSuffix(active, node.with),
    keysCoverInput: keysCoverInput ?? false,
    origin: originOf(state),
    resume: earlier?.resume,
    signals: earlier?.signals,
    startTimes: earlier?.startTimes,
  });
  if (!mayStartAgain(active)) return child;
  if (readsStartTime(child.plan)) {
    const known = env.run.startTimesOfChildren;
    const { at = earlier?.memo.before?.startedAt ?? Date.now(), children = {} } =
      child.startTimes ?? ownValue(known, path) ?? {};
    child.startTimes = known[path] = { at, children };
  }
  // TypeScript below it may compensate, as an undo does.
  const hasToReport = mayUndo(state.plan, node.workflow) || codeChildrenOf(child.plan).length > 0 || child.startTimes;
  if (!hasToReport) return child;
  return { ...child, reportsAs: path, renewed: env.run.generationsInside(path) };
}

/** Converts a child's failure into the failure of its parent's step. */
function failureOfChild(
  { node, env, path }: ActiveNode<'workflow'>,
  error: unknown,
  child?: InterpreterState,
): unknown {
  if (!(error instanceof StepFailure) || !followsCurrentRules()) return error;
  const { body } = error.error;
  if (error.type === STALE && isRecord(body) && typeof body.path === 'string') {
    const stale = new StaleWrite({ ...(body as unknown as StaleStep), path: joinPath(path, body.path) });
    stale.failure.at(path, error.info.ordinal).markRecorded();
    return stale;
  }
  // A YAML child always reports, unless it was stopped before it could say how far its undos got.
  const mayHaveUndone = child?.reportsAs !== undefined && mayUndo(child.plan, node.workflow);
  const report = env.run.childReports.get(path) ?? (mayHaveUndone ? 'unsafe' : 'safe');
  if (report === 'unsafe') error.info.isFinal = true;
  return error;
}

export const workflow: Leaf<'workflow'> = async (active, trail, role) => {
  const { node, env, path } = active;
  const { state, journal, gate } = env.run;
  while (journal.isTaskBudgetSpent) await journal.nextTask();
  const given = new Evaluator(node, env).exact(node.with, `The input of ${node.workflow}`);
  const workflowId = childIdOf(state, path);
  const flow = ownValue(state.plan.flows, node.workflow);
  const base: RunMemo = { format: 1, offloadAbove: journal.offloadAbove, environment: state.plan.environment };
  if (!flow) {
    while (gate.mustWaitToCall(active)) await gate.waitToCall();
    const seed = state.keysCoverInput && seedOf(active);
    const memo: RunMemo = { ...base, seed, reportsAs: seed && mayStartAgain(active) ? path : undefined };
    const options = { workflowId, args: given === undefined ? [] : [given], memo: { [MEMO_KEY]: memo } };
    const running = trail.child(role, node.workflow, options);
    if (memo.reportsAs === undefined) return running;
    return running.catch((error: unknown) => {
      throw failureOfChild(active, error);
    });
  }

  const input = withDefaults(flow.definition.inputs, given);
  const reason = await whySchemaRejects(inputSchemaOf(flow.definition.inputs), input, 'with');
  if (reason !== undefined) throw new StepFailure('FAILED', `The input of ${node.workflow} is invalid: ${reason}.`);

  while (gate.mustWaitToCall(active)) await gate.waitToCall();
  const earlier = ownValue(state.resume?.children, path);
  if (state.resume) remove(state.resume.children, path);
  if (earlier && state.resume?.hasChanges) earlier.resume.hasChanges = true;
  const child = stateOfChild(active, earlier);
  env.run.childReports.delete(path);
  // Earlier releases gave each start of a child new keys.
  const renewChildKeys = (): void => {
    if (!followsCurrentRules()) (state.spentChildren ??= {})[path] = journal.steps;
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
      workflowExecutionTimeout: followsCurrentRules()
        ? temporalTimeoutMs(state.plan, node.workflow)
        : parseDuration(flow.definition.timeout),
    });
    if (earlier) renewChildKeys();
    return output;
  } catch (error) {
    renewChildKeys();
    if (earlier && state.resume && followsCurrentRules()) {
      // Another attempt starts the child afresh, with the keys that it has had.
      const resume = { finished: {}, renewed: earlier.resume.renewed, children: {}, voided: {} };
      const { seed, keysCoverInput, hasLongId } = earlier;
      state.resume.children[path] = { seed, keysCoverInput, hasLongId, resume, memo: {} };
    }
    throw failureOfChild(active, error, child);
  }
};
