/** Whether a step's result from the closed run can be reused in the run that resumes it. */
import { workflowInfo } from '@temporalio/workflow';
import { questionDigest } from '../../core/digest.js';
import { canonicalJson, ownValue } from '../../core/json.js';
import { joinPath } from '../../core/label.js';
import type { StepDefinition } from '../language/definition/schema.js';
import { withForm } from '../language/definition/walk.js';
import { Budget } from '../language/expressions/budget.js';
import { StepFailure } from '../recorder/failure.js';
import { STANDING, type FinishedStep, type GivenApproval, type Sent, type StepResult } from '../resume-format.js';
import { newFrame } from '../run-state.js';
import { coveredBy } from './approved.js';
import { Evaluator, isContainer, type ActiveNode, type Environment } from './environment.js';
import { finishedAt, forgetFinished, hadCompleted, mayHaveWritten, notPassedIn, sentAt } from './finished.js';
import { questionOf } from './forms/approval.js';
import { digestNow } from './sent.js';
import { failAsStale } from './stale.js';

function ignoreFailure(error: unknown): void {
  if (!(error instanceof StepFailure)) throw error;
}

/** Runs that earlier releases resumed have no digests to compare with. */
export const hasDigests = ({ env }: Pick<ActiveNode, 'env'>): boolean => env.run.state.resume?.sent !== undefined;

/** A `set` is cheap to work out again, and its value is stale if it read a step that has run again. */
function isStaleSet(active: ActiveNode, { result, isRecovered, approval }: FinishedStep): boolean {
  const { node, env } = active;
  if (node.set === undefined || isRecovered) return false;
  if ((env.mode.kind === 'restoring' || approval) && !hasDigests(active)) return false;
  if (result.status !== 'COMPLETED' || result.output === undefined) return false;
  try {
    return canonicalJson(new Evaluator(node, env).value(node.set)) !== canonicalJson(result.output);
  } catch (error) {
    ignoreFailure(error);
    return hasDigests(active);
  }
}

function asksAnotherQuestion(active: ActiveNode, given: GivenApproval): boolean {
  if (active.form !== 'approval' || given.question === undefined) return false;
  // A container that is being restored may have only a stand-in for the error that its `recover` saw.
  if (active.env.mode.kind === 'restoring' && 'error' in active.env.locals) return false;
  try {
    return questionDigest(questionOf(active), workflowInfo().runId) !== given.question;
  } catch (error) {
    ignoreFailure(error);
    return true;
  }
}

function isStaleApproval(active: ActiveNode, given: GivenApproval): boolean {
  if (given.isUsedUp || asksAnotherQuestion(active, given)) return true;
  const now = coveredBy(active);
  if (now && now.references === given.covers?.references) return now.values !== given.covers.values;
  // An earlier release recorded no values, or a new definition reads others. Any change then counts.
  return given.followsRepeatedWork === true || active.env.run.state.resume?.hasChanges === true;
}

function isCalledFor({ node, env }: ActiveNode): boolean {
  try {
    return new Evaluator(node, env).holds(node.if ?? true);
  } catch (error) {
    ignoreFailure(error);
    return false;
  }
}

/** Whether a step would do now what it did then. */
function isUnchanged(active: ActiveNode, earlier: FinishedStep | undefined, sent: Sent | undefined): boolean {
  if (sent === STANDING.kept) return true;
  if (hasDigests(active) && !isCalledFor(active)) return false;
  if (earlier && isStaleSet(active, earlier)) return false;
  const digest = sent?.slice(1) ?? '';
  return digest === '' || isContainer(active) || digest === digestNow(active, earlier);
}

async function onlyReads({ node, env }: ActiveNode): Promise<boolean> {
  if (node.uses === undefined || node.undo || node.write || node.recover) return false;
  return env.run.journal.onlyReads(node.uses);
}

/** Throws StaleWrite for a step that has changed, unless it is harmless to run it again or to skip it. */
export async function assertMayRunAgain(active: ActiveNode, sent: Sent): Promise<void> {
  const { node, env, path } = active;
  const isSkipped = !isCalledFor(active);
  // A resumed child compares its own steps. An approval is asked for again, as the retry's plan has said.
  const continues = node.approval
    ? !finishedAt(env.run.state.resume, path)?.settled
    : ownValue(env.run.state.resume?.children, path) && !(node.write && hadCompleted(sent));
  if (mayHaveWritten(sent) && !(continues && !isSkipped) && !(await onlyReads(active))) {
    const did = hadCompleted(sent) ? 'has run' : 'did not finish, and may have taken effect';
    const reason = `${did}${isSkipped ? ', and would now be skipped' : ' with another input than it would have now'}`;
    const holdsApproval = finishedAt(env.run.state.resume, path)?.approval !== undefined;
    await failAsStale(active, { path, reason, mayBeKept: hadCompleted(sent) && !holdsApproval });
  }
  // The keys of an execution that an earlier release began do not cover their input.
  if (!env.run.state.keysCoverInput && node.workflow === undefined) await env.run.renewKeys(path);
}

export type Verdict = 'stands' | 'runs' | 'changed' | 'reopens';

/** It has no `await`, which would reorder the commands of stored runs. */
export function compareWithClosedRun(
  active: ActiveNode,
  earlier: FinishedStep | undefined,
  sent: Sent | undefined,
): Verdict {
  if (earlier?.result.status === 'SKIPPED') {
    // A skipped step has its `if` tested again. In a container that had ended, earlier releases tested only an approval's.
    const isTested = earlier.approval !== undefined || hasDigests(active);
    return active.env.mode.kind === 'restoring' && !(isTested && isCalledFor(active)) ? 'stands' : 'runs';
  }
  if (!isUnchanged(active, earlier, sent)) {
    const hadFailed = earlier?.result.status !== 'COMPLETED' && !earlier?.settled;
    if (active.env.mode.kind !== 'restoring' || !hadFailed) return 'changed';
    if (hasDigests(active)) return 'reopens';
  }
  if (!earlier) return 'runs';
  return earlier.approval && isStaleApproval(active, earlier.approval) ? 'changed' : 'stands';
}

/** Notes that a step which had finished, or had been skipped, is about to run. */
export function markRepeated({ node, env, path }: ActiveNode): void {
  const { state, journal } = env.run;
  if (state.resume?.hasChanges === undefined) return;
  state.resume.hasChanges = true;
  // With no digests to go by, a new decision is new data for the step's writes. A `recover` may have acted.
  if (node.approval && !node.recover && !hasDigests({ env })) (state.renewed ??= {})[path] = journal.steps;
}

/**
 * Called when a run goes on from a container or a skipped step. A write in there that it never came to, as in a loop
 * that now ends sooner, has had an effect that no step of this run accounts for.
 *
 * @param isAsBefore Set when it ended just as in the closed run, so that what is left is from an earlier attempt.
 */
export async function assertNoWriteLeft(active: ActiveNode, isAsBefore: boolean): Promise<void> {
  const { resume } = active.env.run.state;
  for (const [path, sent] of notPassedIn(resume, active.path)) {
    const reason = `${hadCompleted(sent) ? 'has run' : 'may have taken effect'}, and this run does not come to it`;
    if (mayHaveWritten(sent) && !isAsBefore) await failAsStale(active, { path, reason, mayBeKept: hadCompleted(sent) });
    forgetFinished(resume, path);
  }
}

/** What passing one step costs, in operations of an expression. */
const PASSING_COST = 500;

/**
 * Passes a whole item at once, if all its steps are reused and have nothing to restore. Step by step, each would cost
 * promises, which are slow in a workflow's sandbox.
 */
export function passFinishedItem(steps: readonly StepDefinition[], item: Environment): { output: unknown } | undefined {
  const env = { ...item, frame: newFrame() };
  const { resume } = env.run.state;
  let last: StepResult | undefined;
  for (const node of steps) {
    const active = { ...withForm(node), env, path: joinPath(env.path, node.id), open: {} };
    const earlier = finishedAt(resume, active.path);
    const needsVisit = isContainer(active) || active.form === 'set' || node.undo !== undefined || earlier?.approval;
    if (earlier?.result.status !== 'COMPLETED' || needsVisit) return undefined;
    if (!isUnchanged(active, earlier, sentAt(resume, active.path))) return undefined;
    last = env.frame.results[node.id] = earlier.result;
    Budget.spentByRun += PASSING_COST;
  }
  for (const { id } of steps) forgetFinished(resume, joinPath(env.path, id));
  return { output: last?.status === 'COMPLETED' ? last.output : undefined };
}
