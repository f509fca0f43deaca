import { ownValue } from '../../core/json.js';
import { joinPath, type Outcome } from '../../core/label.js';
import type { StepDefinition } from '../language/definition/schema.js';
import { withForm } from '../language/definition/walk.js';
import { throwIfCancelled } from '../recorder/deadline.js';
import { StepFailure } from '../recorder/failure.js';
import { runContainer, skipRest } from './container.js';
import { Evaluator, isContainer, type ActiveNode, type Environment, type Restoring } from './environment.js';
import { finishedAt, forgetFinished } from './finished.js';
import { runLeaf } from './leaf.js';
import { ownTrailOf } from './own-step.js';
import { ignoreFailure, noteRepeat, stillStands } from './reuse.js';
import { remove, type FinishedStep, type StepResult } from './state.js';
import { registerUndo } from './undo.js';

/** Records that the run goes on despite a failure, which a later resume must not take for the cause. */
async function noteSettled(
  { node, env, path }: ActiveNode,
  outcome: Outcome,
  isWritten = env.mode.kind === 'main',
): Promise<void> {
  if (!isWritten) return;
  const { journal } = env.run;
  const bytes = journal.weigh(`The output of ${path}`, outcome);
  await journal.note(bytes, () => [
    { note: 'settled', path, outcome },
    `${node.name ?? path}: going on after a failure`,
  ]);
}

/** Tells a container that is being restored that an approval inside it was asked for again, and how that ended. */
function reportAskedAgain({ node, env: { mode } }: ActiveNode, failure?: StepFailure): void {
  if (mode.kind !== 'restoring') return;
  mode.askedAgain = { failure: mode.askedAgain?.failure ?? (node.continueOnError ? undefined : failure) };
}

/** A restored container keeps its result, unless an approval inside it was asked for again and not given. */
async function settleAgain(active: ActiveNode, earlier: StepResult, failure?: StepFailure): Promise<StepResult> {
  const result: StepResult = failure ? { status: 'FAILED', failure: failure.store() } : earlier;
  reportAskedAgain(active, failure);
  const outcome: Outcome = result.status === 'FAILED' ? StepFailure.restore(result.failure).outcome : result;
  await noteSettled(active, outcome, !failure || active.node.continueOnError === true);
  return result;
}

/** The result that the node had in the run that this one resumes, if it still stands. */
async function reuse(active: ActiveNode, earlier: FinishedStep): Promise<StepResult | undefined> {
  if (!stillStands(active, earlier)) return undefined;
  if (isContainer(active)) {
    if (!earlier.settled) return undefined;
    const mode: Restoring = { kind: 'restoring' };
    await runContainer({ ...active, env: { ...active.env, mode } }, runNode).catch(ignoreFailure);
    if (mode.askedAgain) return settleAgain(active, earlier.result, mode.askedAgain.failure);
  }
  // A finished child is there to go on with only if its approvals are asked for again.
  if (earlier.approval) remove(active.env.run.state.resume?.children ?? {}, active.path);
  active.open.current = earlier.attempt;
  return earlier.result;
}

async function isSkipped(active: ActiveNode, earlier: FinishedStep | undefined): Promise<boolean> {
  const { node, env } = active;
  while (env.run.journal.isTaskSpent) await env.run.journal.nextTask();
  try {
    if (node.if === undefined || new Evaluator(node, env).holds(node.if)) return false;
  } catch (error) {
    if (error instanceof StepFailure && env.mode.kind !== 'restoring') await ownTrailOf(active).fail(error);
    throw error;
  }
  if (env.mode.kind === 'main' && earlier?.result.status !== 'SKIPPED')
    await ownTrailOf(active).end({ status: 'SKIPPED' });
  return true;
}

async function execute(active: ActiveNode, isNew: boolean): Promise<StepResult> {
  const { node, env, path, open } = active;
  const { resume } = env.run.state;
  const earlier = isNew && env.mode.kind !== 'nested' ? finishedAt(resume, path) : undefined;
  const mayWriteNothing = earlier !== undefined || env.mode.kind !== 'main';
  // Thousands of such steps in a row would outlast a workflow task.
  if (mayWriteNothing) await env.run.journal.pace();
  const reused = earlier && (await reuse(active, earlier));
  // A container's own entry is for its checks, which come after its steps.
  const isKeptForChecks = isContainer(active) && !reused;
  if (earlier && !isKeptForChecks) forgetFinished(resume, path);
  if (reused) return reused;
  const asksAgain = earlier?.approval !== undefined;
  if (asksAgain) reportAskedAgain(active);
  // The container had failed at this step. Failing again marks it and the rest as skipped, as they were then.
  if (env.mode.kind === 'restoring' && !isContainer(active) && !asksAgain)
    throw new StepFailure('FAILED', `${path} had not finished when the run was resumed.`).at(path);

  try {
    if (isNew && (await isSkipped(active, earlier))) return { status: 'SKIPPED' };
    const runsAgain = earlier !== undefined && (!isContainer(active) || earlier.result.status === 'SKIPPED');
    if (runsAgain) noteRepeat(active, earlier);
    if (isContainer(active)) {
      // It had been skipped, so there is nothing in it to restore, and its steps run as any others do.
      const running = asksAgain ? { ...active, env: { ...env, mode: { kind: 'main' } as const } } : active;
      const output = await runContainer(running, runNode);
      if (open.recovery) await noteSettled(running, { status: 'COMPLETED', output });
      return { status: 'COMPLETED', output };
    }
    return { status: 'COMPLETED', output: await runLeaf(active, runNode) };
  } catch (error) {
    if (!(error instanceof StepFailure)) throw error;
    await throwIfCancelled();
    if (asksAgain) reportAskedAgain(active, error);
    if (node.continueOnError) await noteSettled(active, error.outcome);
    return { status: 'FAILED', failure: error.store() };
  }
}

/** Runs a node, or takes it up where an earlier run of the chain left it. */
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
      ...withForm(node),
      env,
      path: joinPath(env.path, node.id),
      open: begun ?? (frame.open[node.id] = {}),
    };
    result = frame.results[node.id] = await execute(active, !begun);
    remove(frame.open, node.id);
    skipRest(active);
    if (result.status === 'COMPLETED') registerUndo(active, result.output ?? null);
    run.gate.hasProgressed = true;
  }
  if (result.status !== 'FAILED') return result.status === 'SKIPPED' ? undefined : { output: result.output ?? null };
  if (node.continueOnError) return { output: null };
  throw StepFailure.restore(result.failure);
}
