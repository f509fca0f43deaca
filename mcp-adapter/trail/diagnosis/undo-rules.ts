/** The effects that an execution left behind: failed undos, work that was not undone, and writes of unknown outcome. */
import { truncate } from '../../../core/json.js';
import { isOutcomeUnknown, isWriteCall } from '../effects.js';
import type { Execution } from '../execution.js';
import { hasFailed, latestByPath, type Step, type Substep } from '../step.js';
import type { Undo } from '../undos.js';
import { runsSinceRetry } from '../untaken-signals.js';
import { quote, stepList, stepTitle } from '../words.js';
import type { Finding } from './diagnosis.js';
import { readStep, type Remedy } from './remedies.js';

const MAX_QUOTED = 3;

/**
 * The failed undos that no retry has dealt with. A retry keeps such a step, or repeats it if a person chose that. So an
 * undo that failed before the last retry counts only if that retry did not complete, and did not run the step again.
 */
export function failedUndos(execution: Execution): Undo[] {
  const { trail, close } = execution;
  const failed = trail.undos.filter(({ outcome }) => outcome === 'failed');
  if (failed.length === 0) return [];
  const runIds = new Set(runsSinceRetry(execution).map(({ runId }) => runId));
  const latest = latestByPath(trail.steps);
  const hasEndedShort = close !== undefined && close.status !== 'COMPLETED' && close.nextRunId === undefined;
  return failed.filter(
    ({ work, steps }) =>
      work.some(({ runId }) => runIds.has(runId)) ||
      (hasEndedShort && steps.some((step) => latest.get(step.path) === step)),
  );
}

function titleOf({ path, shownIn }: Undo): string {
  return shownIn?.path === path ? stepTitle(shownIn) : `"${truncate(path, 80)}"`;
}

const failureOf = ({ work }: Undo): Finding['failure'] => work.findLast(hasFailed)?.failure;

/** A retry treats a step whose undo failed as still done, which is wrong if someone has since undone it by hand. */
export function afterFailedUndo(remedy: Remedy): Remedy {
  if (remedy.kind !== 'retry') return remedy;
  const reason = `${remedy.reason} It does not run the failed undo again, and treats that step as still done. If you undid it by hand, name its path in repeat.`;
  return { ...remedy, risk: 'needs_decision', reason };
}

/** The finding as UNDO_FAILED, if an undo of the execution has failed. The summary goes on with what else was found. */
export function withFailedUndos(execution: Execution, found: Finding): Finding {
  const [first, ...others] = failedUndos(execution);
  if (!first) return found;
  const failure = failureOf(first);
  const read = { ...readStep(execution, first.shownIn), reason: 'Read what the undo sent, to finish it by hand.' };
  const rest = found.remedies?.filter(({ kind }) => kind !== 'readStep') ?? [];
  const failedAt = first.work.findLast(hasFailed)?.completedAt;
  return {
    ...found,
    code: 'UNDO_FAILED',
    summary: `The undo of ${titleOf(first)} failed, so its work may still stand: ${quote(failure, 250)}. ${found.summary}`,
    step: first.shownIn,
    failure,
    since: failedAt,
    failedAt: found.failedAt ?? failedAt,
    evidence: [
      ...others
        .slice(0, MAX_QUOTED)
        .map((undo) => `The undo of ${titleOf(undo)} failed too: ${quote(failureOf(undo))}.`),
      others.length > MAX_QUOTED && `${others.length + 1} undos failed in all.`,
      ...(found.evidence ?? []),
    ],
    remedies: [read, ...rest.map(afterFailedUndo)],
  };
}

const isDueToBeUndone = ({ label, status }: Substep): boolean => label?.hasUndo === true && status === 'COMPLETED';

/** A child that failed or was cancelled has cleaned up, and its own diagnosis tells the rest. */
function isWriteInDoubt(call: Substep): boolean {
  const hasChildEnded = call.operation?.type === 'child_workflow' && ['FAILED', 'CANCELED'].includes(call.status);
  return isWriteCall(call) && isOutcomeUnknown(call) && !hasChildEnded;
}

/**
 * Names the work whose effects may remain. For a completed execution, that is a write of unknown outcome whose failure
 * was handled.
 *
 * @param toldOf The steps that other evidence already describes.
 */
export function describeRemainingEffects({ trail, close }: Execution, toldOf: readonly Step[]): string[] {
  const notUndone = (close?.status === 'COMPLETED' ? [] : trail.steps).filter(
    ({ undone, substeps }) => undone === 'failed' || (undone === undefined && substeps.some(isDueToBeUndone)),
  );
  // A later attempt that succeeded has the same key, and so settles the doubt.
  const latest = latestByPath(trail.steps);
  const isSettled = (step: Step, call: Substep): boolean =>
    step.undone === 'done' ||
    (step.operation ? step : latest.get(step.path))?.substeps.some(
      ({ kind, name, status }) => kind === call.kind && name === call.name && status === 'COMPLETED',
    ) === true;
  const inDoubt = trail.steps.filter(
    (step) => !toldOf.includes(step) && step.substeps.some((call) => isWriteInDoubt(call) && !isSettled(step, call)),
  );
  return [
    ...(notUndone.length > 0 ? [`Not undone, and may still stand: ${stepList(notUndone)}.`] : []),
    ...(inDoubt.length > 0 ? [`Outcome unknown, and may have had its effect: ${stepList(inDoubt)}.`] : []),
  ];
}
