/** The hazards of running work again by a reset or a restart, down through the children that start again from the beginning. */
import { truncate } from '../../core/json.js';
import { isCall, isOutcomeUnknown, isWrite, isWriteCall, mayHaveActed } from './effects.js';
import type { Execution } from './execution.js';
import { unresolvedFailures, stepAtFault } from './failed-steps.js';
import { isMessage, redoOf, type Redo, type ResetPlan } from './reset-plan.js';
import { hazardOf, plannedSteps, type Hazard, type PlannedStep, type Rework } from './rework.js';
import type { Operation } from './run-history.js';
import { childWorkflowsOf, type Step, type Substep } from './step.js';
import { inDoubtMessage, plannedList, stepList } from './words.js';

/** By the operation that started each. A child that could not be read is missing. */
export type Children = ReadonlyMap<Operation, Execution>;

/** A write whose author allowed it one attempt, or another only under a condition, and which may have had its effect. */
function isInDoubt(call: Substep): boolean {
  const attempts = call.label ? call.label.attempts : call.operation?.maxAttempts;
  const isGuarded = attempts === 1 || call.label?.hasRetryIf === true;
  return isGuarded && isCall(call.operation) && isWriteCall(call) && isOutcomeUnknown(call);
}

/**
 * Whether a new run sends a step's calls with the idempotency keys that they have had. Those of `step()` come from the
 * id of the run, which a reset keeps, or from a seed that a YAML parent gives.
 */
function keepsItsKeys({ runs }: Execution, redo: Redo | ResetPlan, step: Step): boolean {
  const run = runs.find(({ runId }) => runId === step.runId);
  if (!run || run.isInterpreted) return true;
  if (!('point' in redo)) return run === runs[0] && run.followsCurrentRules && run.memo?.seed !== undefined;
  // A run that an earlier release began uses the current key format if it is reset to before its first `step()`.
  const first = run.operations.find(({ label, note }) => label ?? note);
  return run === redo.run && (run.followsCurrentRules || redo.point > (first?.eventId ?? Infinity));
}

/** The unfinished writes that may have had their effect, and that a receiver could not tell from new ones. */
function sentWithOtherKeys(execution: Execution, redo: Redo): Step[] {
  const finished = new Set(redo.repeated.map(({ path }) => path));
  const hasActed = (call: Substep): boolean => call.label !== undefined && isWriteCall(call) && mayHaveActed(call);
  return redo.retried.filter(
    (step) => !finished.has(step.path) && step.substeps.some(hasActed) && !keepsItsKeys(execution, redo, step),
  );
}

/**
 * The failed steps that may have been meant to undo work which is repeated. History does not say which steps
 * compensate, so this takes any that began after a failure or a cancellation. If the code itself failed the run, the
 * cleanup may have begun anywhere.
 */
function failedCleanup(execution: Execution, firstRepeated: Step | undefined): Step[] {
  if (!firstRepeated) return [];
  const { trail, run } = execution;
  const triedAgain = new Set(trail.steps.flatMap(({ operation }) => operation?.retries ?? []));
  const failures = unresolvedFailures(execution).filter(
    ({ operation, ordinal }) => ordinal >= firstRepeated.ordinal && !(operation && triedAgain.has(operation)),
  );
  const since = failures.reduce(
    (time, step) => Math.min(time, step.completedAt ?? Infinity),
    run.cancelRequest?.time ?? Infinity,
  );
  const cutOff = trail.steps.filter((step) => step.status === 'UNFINISHED' && isWrite(step));
  const isAfter = (step: Step): boolean => step.startedAt >= since && step.completedAt !== since;
  const hasOwnReason = run.close?.status === 'FAILED' && !stepAtFault(execution);
  return [...failures.filter((step) => hasOwnReason || isAfter(step)), ...cutOff.filter(isAfter)];
}

/** The steps of one execution, sorted by what a new run does with them. */
type ClassifiedSteps = Record<
  'repeated' | 'retried' | 'dropped' | 'unnamed' | 'inDoubt' | 'otherKeys' | 'failedCleanup' | 'messages',
  PlannedStep[]
>;

function classifySteps(execution: Execution, redo: Redo, children: Children, namedFrom: number): ClassifiedSteps[] {
  const { id } = execution;
  const stands = ({ undone }: Step): boolean => undone !== 'done';
  // Naming a failed child is not consent to repeat the steps that it had finished, which the caller may not have seen.
  const isNamed = (step: Step): boolean => step.status === 'COMPLETED' && step.ordinal >= namedFrom;
  const started = [...redo.repeated, ...redo.retried].flatMap((step) =>
    childWorkflowsOf(step)
      .filter(({ childRunId }) => childRunId !== undefined)
      .map((operation) => ({ step, child: children.get(operation) })),
  );
  const unread = started.flatMap(({ step, child }) => (child && !child.hasUnreadRuns ? [] : step));
  const writes = redo.repeated.filter((step) => isWrite(step) && stands(step));
  const firstWork = redo.repeated.find((step) => isWrite(step) || childWorkflowsOf(step).length > 0);
  const inDoubt = redo.retried.filter((step) => step.substeps.some(isInDoubt));
  const own: ClassifiedSteps = {
    repeated: plannedSteps(id, redo.repeated),
    retried: plannedSteps(id, redo.retried),
    dropped: plannedSteps(id, redo.dropped),
    unnamed: plannedSteps(
      id,
      [...writes, ...unread].filter((step) => !isNamed(step)),
    ),
    inDoubt: plannedSteps(id, inDoubt),
    otherKeys: plannedSteps(
      id,
      sentWithOtherKeys(execution, redo).filter((step) => !inDoubt.includes(step)),
    ),
    failedCleanup: plannedSteps(id, failedCleanup(execution, firstWork)),
    messages: plannedSteps(id, redo.dropped.filter(isMessage)),
  };
  const below = started.flatMap(({ step, child }) =>
    child
      ? classifySteps(child, redoOf(child.trail.steps), children, isNamed(step) || !stands(step) ? 0 : Infinity)
      : [],
  );
  return [own, ...below];
}

/** @param namedFrom The step that the caller gave. It asked for that one, and all after it, to run again. */
export function reworkOf(execution: Execution, redo: Redo, children: Children, namedFrom = Infinity): Rework {
  const family = classifySteps(execution, redo, children, namedFrom);
  const all = (kind: keyof ClassifiedSteps): PlannedStep[] => family.flatMap((sorted) => sorted[kind]);
  const list = (steps: readonly PlannedStep[]): string => plannedList(steps, execution.id);
  const forgotten = new Set([...redo.repeated, ...redo.dropped]);
  const kept = execution.trail.steps.filter((step) => step.status === 'COMPLETED' && !forgotten.has(step));
  const mayReapply = redo.dropped.some(({ type }) => type === 'signal')
    ? ' reapplySignals delivers its own signals again.'
    : '';
  return {
    repeated: all('repeated'),
    retried: all('retried'),
    dropped: all('dropped'),
    keptCount: kept.length,
    hazards: [
      ...hazardOf(
        'repeats_finished_work',
        all('unnamed'),
        (steps) => `The finished work of ${list(steps)} may still stand, and would be done a second time.`,
      ),
      ...hazardOf('outcome_unknown', all('inDoubt'), (steps) => inDoubtMessage(list(steps))),
      ...hazardOf(
        'outcome_unknown',
        all('otherKeys'),
        (steps) => `A write of ${list(steps)} may have had its effect, and would be sent with another idempotency key.`,
      ),
      ...hazardOf(
        'cleanup_failed',
        all('failedCleanup'),
        (steps) =>
          `The cleanup may be incomplete, since ${list(steps)} did not succeed. Work that would be repeated may still stand.`,
      ),
      ...hazardOf(
        'drops_messages',
        all('messages'),
        (steps) => `The new run would lack the signals or updates of ${list(steps)}.${mayReapply}`,
      ),
    ],
  };
}

/** One level of an execution's ancestry. */
export interface Ancestor {
  readonly child: Execution;
  readonly parentId: string;
  /** Its latest run. Missing when it is past retention. */
  readonly parent?: Execution;
  /** The step that started the child. Missing when the parent has since been reset or started anew. */
  readonly step?: Step;
}

/** What a parent has done without its child. Undefined if it did nothing but end. */
function whatParentDidNext({ parent, step }: Ancestor, childEndedAt: number | undefined): string | undefined {
  if (!parent || !step) return 'no longer has a record of it';
  if (!parent.close) return 'is going on without it';
  const isLaterWork = ({ operation, startedAt }: Step | Substep): boolean =>
    operation !== undefined &&
    (isCall(operation) || operation.type === 'child_workflow') &&
    operation.eventId !== step.eventId &&
    startedAt >= (childEndedAt ?? Infinity);
  const later = parent.trail.steps.filter((each) => [each, ...each.substeps].some(isLaterWork));
  if (later.length > 0) return `went on to ${stepList(later)} without it`;
  return parent.status === 'COMPLETED' ? 'completed without it' : undefined;
}

/** @param ancestors Nearest first. A parent that only failed in turn may have a parent that went on. */
export function parentWentOn(ancestors: readonly Ancestor[]): Hazard[] {
  for (const ancestor of ancestors) {
    const { child, parentId, parent, step } = ancestor;
    const operation = step && childWorkflowsOf(step).findLast(({ childId }) => childId === child.id);
    const isAwaited = !child.close && !parent?.close;
    const isAbandoned = operation?.childOptions?.parentClosePolicy === 'ABANDON';
    if (operation && !operation.end && (isAwaited || isAbandoned)) return [];
    const how = whatParentDidNext(ancestor, operation?.end?.at);
    if (how === undefined) continue;
    const message = `"${truncate(parentId, 120)}", an ancestor of this child, ${how}, and will not hear of a new run. The work may be done twice: there, and in the new run.`;
    return [{ code: 'parent_went_on', message }];
  }
  return [];
}
