import { jsonBytes, ownValue } from '../../core/json.js';
import { joinPath, type Outcome } from '../../core/label.js';
import { followsCurrentRules } from '../current-rules.js';
import type { StepDefinition } from '../language/definition/schema.js';
import { withForm, type FormedStep } from '../language/definition/walk.js';
import { throwIfCancelled } from '../recorder/deadline.js';
import { StepFailure } from '../recorder/failure.js';
import type { FinishedStep, Sent, StepResult } from '../resume-format.js';
import { remove } from '../run-state.js';
import { runContainer, skipRest } from './container.js';
import { Evaluator, isContainer, type ActiveNode, type Environment, type Restoring } from './environment.js';
import { finishedAt, forgetFinished, sentAt, usedValuesOf } from './finished.js';
import { runLeaf } from './leaf.js';
import { ownTrailOf } from './own-step.js';
import { assertMayReopen, endOfRestoring, failAsBefore, reopen } from './reopen.js';
import { assertMayRunAgain, assertNoWriteLeft, compareWithClosedRun, hasDigests, markRepeated } from './reuse.js';
import { Reopened } from './settle.js';
import { markCallSucceeded, markUndoIfStale, registerUndo } from './undo.js';
import { trackUnstoredResult } from './unstored.js';

/**
 * Records that the run continues despite a failure, so that a later retry does not mistake that failure for the cause.
 */
async function recordSettled(
  { node, env, path, open }: ActiveNode,
  outcome: Outcome,
  isWritten = env.mode.kind === 'main',
): Promise<void> {
  if (!isWritten) return;
  const { journal } = env.run;
  const cause = followsCurrentRules() ? open.recovery?.failure.error : undefined;
  const bytes = journal.weigh(`The output of ${path}`, outcome) + jsonBytes(cause);
  await journal.note(bytes, () => [
    { note: 'settled', path, outcome, cause },
    `${node.name ?? path}: going on after a failure`,
  ]);
}

/** Tells a container that is being restored that a step inside it has run again, and how that ended. */
function reportRanAgain({ node, env: { mode } }: ActiveNode, failure?: StepFailure): void {
  if (mode.kind !== 'restoring') return;
  mode.ranAgain = { failure: mode.ranAgain?.failure ?? (node.continueOnError ? undefined : failure) };
}

/** A restored container goes on as it did, unless a step inside it has run again and failed. */
async function settleAgain(active: ActiveNode, earlier: StepResult, failure?: StepFailure): Promise<StepResult> {
  const result: StepResult = failure ? { status: 'FAILED', failure: failure.store() } : earlier;
  reportRanAgain(active, failure);
  const outcome: Outcome = result.status === 'FAILED' ? StepFailure.restore(result.failure).outcome : result;
  await recordSettled(active, outcome, !failure || active.node.continueOnError === true);
  return result;
}

/** The result that the node had in the run that this one resumes, if it can be reused. */
async function reuse(
  active: ActiveNode,
  earlier: FinishedStep | undefined,
  sent: Sent | undefined,
): Promise<StepResult | undefined> {
  while (active.env.run.journal.isTaskBudgetSpent) await active.env.run.journal.nextTask();
  const verdict = compareWithClosedRun(active, earlier, sent);
  if (verdict === 'reopens') throw reopen(active);
  if (verdict === 'changed' && sent) await assertMayRunAgain(active, sent);
  if (verdict !== 'stands' || !earlier) return undefined;
  if (isContainer(active)) {
    if (!earlier.settled) return undefined;
    const mode: Restoring = { kind: 'restoring' };
    const restoring = { ...active, env: { ...active.env, mode } };
    const output = await runContainer(restoring, runNode, earlier.cause).catch(endOfRestoring);
    if (output instanceof Reopened) return assertMayReopen(active);
    if (hasDigests(active)) await assertNoWriteLeft(active, !mode.ranAgain);
    // Its `recover` may now give something else.
    const isNew = output !== undefined && hasDigests(active);
    if (mode.ranAgain)
      return settleAgain(active, isNew ? { status: 'COMPLETED', output } : earlier.result, mode.ranAgain.failure);
  }
  // A finished child is listed for resuming only if something has changed for it.
  remove(active.env.run.state.resume?.children ?? {}, active.path);
  active.open.current = earlier.attempt;
  if (earlier.called) markCallSucceeded(active, earlier.called.output);
  return earlier.result;
}

async function isSkipped(active: ActiveNode, earlier: FinishedStep | undefined): Promise<boolean> {
  const { node, env } = active;
  while (env.run.journal.isTaskBudgetSpent) await env.run.journal.nextTask();
  try {
    if (node.if === undefined || new Evaluator(node, env).holds(node.if)) return false;
  } catch (error) {
    if (error instanceof StepFailure && env.mode.kind !== 'restoring') await ownTrailOf(active).fail(error);
    throw error;
  }
  const wasSkipped = earlier?.result.status === 'SKIPPED';
  // This comes first, or the next retry would assume that the skip had been checked.
  if (hasDigests(active)) await assertNoWriteLeft(active, wasSkipped);
  if (env.mode.kind === 'main' && !wasSkipped) await ownTrailOf(active).end({ status: 'SKIPPED' });
  return true;
}

async function execute(active: ActiveNode, isNew: boolean): Promise<StepResult> {
  const { node, env, path, open } = active;
  const { resume } = env.run.state;
  const mayHaveRun = isNew && env.mode.kind !== 'nested';
  const [earlier, sent] = mayHaveRun ? [finishedAt(resume, path), sentAt(resume, path)] : [];
  if (mayHaveRun) markUndoIfStale(active);
  const mayWriteNothing = earlier !== undefined || env.mode.kind !== 'main';
  // Thousands of such steps in a row would outlast a workflow task.
  if (mayWriteNothing) await env.run.journal.pace();
  const reused = (earlier ?? sent) && (await reuse(active, earlier, sent));
  // A container's own entry is for its checks, which come after its steps.
  const isKeptForChecks = isContainer(active) && !reused;
  if (mayHaveRun && !isKeptForChecks) forgetFinished(resume, path);
  if (reused) return reused;
  if (node.approval?.fields && mayHaveRun) {
    const given = earlier?.result.status === 'COMPLETED' ? earlier.result.output : ownValue(resume?.superseded, path);
    open.usedValues = usedValuesOf(resume, given);
  }
  const wasSkipped = earlier?.result.status === 'SKIPPED';
  // Earlier releases ran nothing but approvals again in a container that had ended.
  const mayRunAgain =
    earlier?.approval !== undefined ||
    (hasDigests(active) && earlier && (!isContainer(active) || wasSkipped || earlier.settled));
  if (mayRunAgain) reportRanAgain(active);
  // The container had failed at this step. Failing again marks it and the rest as skipped, as they were then.
  if (env.mode.kind === 'restoring' && !isContainer(active) && !mayRunAgain) throw failAsBefore(active);

  try {
    if (isNew && (await isSkipped(active, earlier))) {
      if (hasDigests(active) && earlier && !wasSkipped) markRepeated(active);
      return { status: 'SKIPPED' };
    }
    const runsAgain = earlier !== undefined && (!isContainer(active) || wasSkipped);
    if (runsAgain) markRepeated(active);
    if (isContainer(active)) {
      // It had been skipped or has been reopened, so its steps run as any others do.
      const running = mayRunAgain ? { ...active, env: { ...env, mode: { kind: 'main' } as const } } : active;
      const output = await runContainer(running, runNode);
      if (hasDigests(active)) await assertNoWriteLeft(active, false);
      if (open.recovery) await recordSettled(running, { status: 'COMPLETED', output });
      return { status: 'COMPLETED', output };
    }
    return { status: 'COMPLETED', output: await runLeaf(active, runNode) };
  } catch (error) {
    if (!(error instanceof StepFailure)) throw error;
    await throwIfCancelled();
    if (mayRunAgain) reportRanAgain(active, error);
    const goesOn = node.continueOnError && env.mode.kind === 'main';
    if (goesOn && hasDigests(active)) await assertNoWriteLeft(active, false);
    if (node.continueOnError) await recordSettled(active, error.outcome);
    return { status: 'FAILED', failure: error.store() };
  }
}

/**
 * Workers of an earlier release run the `fail` beside an agent, so a run that such a worker began must do the same on
 * any worker.
 */
function formInThisRun(node: StepDefinition): FormedStep {
  const { fail } = node;
  return node.agent && fail !== undefined && !followsCurrentRules()
    ? { form: 'fail', node: { ...node, fail } }
    : withForm(node);
}

/** Runs a node, or resumes it where an earlier run of the chain left it. */
export async function runNode(node: StepDefinition, env: Environment): Promise<{ output: unknown } | undefined> {
  const { frame, run } = env;
  let result = ownValue(frame.results, node.id);
  if (!result) {
    const begun = ownValue(frame.open, node.id);
    if (!begun) {
      await throwIfCancelled();
      if (env.mode.kind === 'main') await run.gate.pass();
    }
    const active = {
      ...formInThisRun(node),
      env,
      path: joinPath(env.path, node.id),
      open: begun ?? (frame.open[node.id] = {}),
    };
    result = frame.results[node.id] = await execute(active, !begun);
    remove(frame.open, node.id);
    skipRest(active);
    trackUnstoredResult(active);
    if (result.status === 'COMPLETED' && !active.open.isUndoDue) registerUndo(active, result.output ?? null);
    run.gate.hasProgressed = true;
  }
  if (result.status !== 'FAILED') return result.status === 'SKIPPED' ? undefined : { output: result.output ?? null };
  if (node.continueOnError) return { output: null };
  throw StepFailure.restore(result.failure);
}
