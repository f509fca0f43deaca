/**
 * What a reset would do to an execution, and whether it can work. A reset copies history up to a workflow task, and runs
 * the code on from there. It undoes nothing: the effects of the steps that it forgets stay in the world.
 */
import { truncate } from '../../core/json.js';
import { DEBOUNCE_REFUSAL } from './debounce.js';
import type { Execution } from './execution.js';
import { hasEffect, keptApproval } from './kept-approval.js';
import type { Operation, RunHistory } from './run-history.js';
import { usesSlot } from './slot-request.js';
import { isOpen, mainChildOf, type Step, type Substep } from './step.js';
import { stepTitle } from './words.js';

/** The run ids of the children that are still open now. Any other child counts as closed. */
export type OpenChildren = ReadonlySet<string>;

/** What a new run does with the steps that it forgets. */
export interface Redo {
  /** The finished steps that will run again. */
  readonly repeated: readonly Step[];
  /** The steps that failed, are open or were left unfinished, which run again too. */
  readonly retried: readonly Step[];
  /** What may not happen again: signals, updates, and the steps that followed a failure. */
  readonly dropped: readonly Step[];
}

export interface ResetOptions {
  readonly openChildren: OpenChildren;
  /** Steps that followed a failure, a cancellation or a message that is forgotten, and so may not run again. */
  readonly cleanup?: readonly Step[];
  /** Has Temporal deliver the signals after the point again. */
  readonly reapplySignals?: boolean;
}

export interface ResetPlan extends Redo, Pick<ResetOptions, 'reapplySignals'> {
  readonly run: RunHistory;
  /** The event that ends the workflow task to go back to. */
  readonly point: number;
}

export type PlannedReset =
  | { readonly kind: 'plan'; readonly plan: ResetPlan }
  /** `earlier` is a step to go back to instead. */
  | { readonly kind: 'impossible'; readonly why: string; readonly earlier?: Step };

export const isMessage = ({ type }: Step): boolean => type === 'signal' || type === 'update';

const isUnfinished = (step: Step): boolean => isOpen(step) || step.status === 'UNFINISHED';

export function redoOf(forgotten: readonly Step[], isDropped: (step: Step) => boolean = isMessage): Redo {
  const redone = forgotten.filter((step) => !isDropped(step));
  const isTriedAgain = ({ status, type }: Step): boolean =>
    !['COMPLETED', 'SKIPPED', 'WAITING'].includes(status) && type !== 'timer';
  return {
    repeated: redone.filter(({ status }) => status === 'COMPLETED'),
    retried: redone.filter(isTriedAgain),
    dropped: forgotten.filter(isDropped),
  };
}

/** The steps that a new run does again, leaving out those that failed and so had no effect. */
export const workRedone = ({ repeated, retried }: Redo): Step[] => [...repeated, ...retried.filter(isUnfinished)];

/** Whether a reset has a finished step's effect a second time. */
export const repeatsEffects = ({ repeated }: Pick<ResetPlan, 'repeated'>): boolean => repeated.some(hasEffect);

/** The last event that a step has in the run where it began. */
export function lastEventOf(step: Step): number {
  const own = [step, ...step.substeps].filter(({ runId }) => runId === step.runId);
  return Math.max(...own.map(({ eventId, operation }) => operation?.end?.eventId ?? eventId));
}

/**
 * The last event of a step that a new run would have to produce again. An inline check is ignored: it is recorded in
 * the same workflow task as the start of the next step, and repeating it repeats no call.
 */
function lastWorkOf(step: Step): number {
  const isInline = ({ operation, wait }: Substep): boolean => !operation && !wait;
  const work = step.substeps.slice(0, step.substeps.findLastIndex((substep) => !isInline(substep)) + 1);
  const endedWithCall = step.status === 'COMPLETED' && work.at(-1)?.operation !== undefined;
  return lastEventOf(endedWithCall ? { ...step, substeps: work } : step);
}

function stepOf({ trail }: Execution, operation: Operation): Step | undefined {
  return trail.steps.find((step) => [step, ...step.substeps].some((work) => work.operation === operation));
}

/** Whether a child goes on, and so could still report to a reset parent. */
function isChildStillRunning(
  { childRunId = '', childOptions }: Operation,
  run: RunHistory,
  openChildren: OpenChildren,
): boolean {
  const isBeingEnded = run.close !== undefined && childOptions?.parentClosePolicy !== 'ABANDON';
  return openChildren.has(childRunId) && !isBeingEnded;
}

/** An operation that is open at the point, and whose end the new run would never hear of. */
function strandedAt(run: RunHistory, point: number, openChildren: OpenChildren): Operation | undefined {
  return run.operations.find((operation) => {
    const { type, eventId, end, beganAt, childRunId } = operation;
    if (eventId > point || (end && end.eventId < point)) return false;
    if (type === 'nexus') return beganAt !== undefined;
    // The server passes a child's result to the new run only if the old run had recorded it.
    return (
      type === 'child_workflow' &&
      childRunId !== undefined &&
      !end &&
      !isChildStillRunning(operation, run, openChildren)
    );
  });
}

/** Temporal itself starts an activity that is open at the point, before the new run can ask for its slot. */
function outsideSlotAt({ close, awaitedSlot }: Execution, run: RunHistory, point: number): Operation | undefined {
  const stillHoldsSlot = !close && !awaitedSlot;
  if (stillHoldsSlot || !usesSlot(run)) return undefined;
  return run.operations.find(
    ({ type, eventId, end }) => type === 'activity' && eventId < point && (!end || end.eventId > point),
  );
}

/** Why a child that the new run would start again could not be started. */
function whyChildCannotRestart(child: Operation, run: RunHistory, openChildren: OpenChildren): string | undefined {
  const { childId = '', childRunId, childOptions, end } = child;
  if (childRunId === undefined) return undefined;
  const isBeingTerminated = run.close !== undefined && childOptions?.parentClosePolicy === 'TERMINATE';
  if (!end && openChildren.has(childRunId) && !isBeingTerminated)
    return `its child "${truncate(childId, 200)}" is still running, and would be started a second time. Wait for that child, or stop it first`;
  const isIdReuseForbidden =
    childOptions?.idReuse === 'never' || (childOptions?.idReuse === 'afterFailure' && end?.status === 'COMPLETED');
  return isIdReuseForbidden
    ? `its code would start the child "${truncate(childId, 200)}" again, under a policy that forbids reusing that id`
    : undefined;
}

function refusalForApproval(approval: Step | undefined): PlannedReset | undefined {
  return (
    approval && {
      kind: 'impossible',
      why: `that repeats work that ${stepTitle(approval)} approved, without asking again`,
      earlier: approval,
    }
  );
}

/**
 * Refuses a reset that would break a YAML run's guarantees: that an undone step runs again, and that repeated work is
 * approved again.
 */
function refusalForYamlRun(execution: Execution, plan: ResetPlan): PlannedReset | undefined {
  const { run, point, repeated } = plan;
  const redone = workRedone(plan);
  const isUndo = ({ label, note }: Operation): boolean =>
    note?.note === 'undone' ||
    (label?.name.startsWith('undo') ?? false) ||
    /\/undo(\/|\[|$)/.test(label?.step.path ?? '');
  if (execution.runs.some(({ operations }) => operations.some(isUndo)) && redone.length > 0)
    return {
      kind: 'impossible',
      why: 'it has undone steps, which a reset would treat as done. Let it end, and retry it',
    };
  const isAction = ({ substeps }: Step): boolean => substeps.some(({ operation }) => operation !== undefined);
  if (!redone.some(isAction)) return undefined;
  if (run.start?.parentId !== undefined || execution.hasUnreadRuns)
    return {
      kind: 'impossible',
      why: 'an approval outside this run may cover the steps that would repeat. Stop the top execution, and retry that',
    };
  // An approval that was asked for before the point may have been decided before it too.
  const keepsDecision = (step: Step): boolean =>
    step.substeps.some(({ wait, status, runId, eventId }) => {
      const isKept = runId === run.runId ? eventId < point : !repeated.includes(step);
      return wait?.for === 'approval' && status === 'COMPLETED' && isKept;
    });
  return refusalForApproval(execution.trail.steps.find(keepsDecision));
}

function pointBefore(run: RunHistory, step: Step | undefined): number | undefined {
  // With no step, an open run goes back only to the task that fails, and a closed one to its last.
  if (!step && !run.close && run.taskFault) return run.taskFault.id;
  const cancellation = run.close && run.cancelRequest;
  // A reset to the end of the first task would copy the cancellation.
  if (cancellation && cancellation.id < (run.resetPoints[0] ?? Infinity)) return cancellation.resetPoint;
  const before = Math.min(step?.eventId ?? Infinity, cancellation?.id ?? Infinity);
  return run.resetPoints.findLast((id) => id < before) ?? run.resetPoints[0] ?? run.taskFault?.id;
}

/** Plans a reset to before `step`. */
export function planReset(
  execution: Execution,
  step: Step | undefined,
  { openChildren, cleanup = [], reapplySignals }: ResetOptions,
): PlannedReset {
  const run = execution.runs.find(({ runId }) => runId === step?.runId) ?? execution.run;
  if (run.memo?.debounce) return { kind: 'impossible', why: DEBOUNCE_REFUSAL };
  const point = pointBefore(run, step);
  if (point === undefined) {
    const ended = `${run.cancelRequest ? 'was cancelled' : 'closed'} before any worker ran it`;
    return {
      kind: 'impossible',
      why: `it ${execution.close ? ended : 'has not been run by any worker'}, so there is nothing to go back to`,
    };
  }

  const stranded = strandedAt(run, point, openChildren);
  const earlier = stranded && stepOf(execution, stranded);
  if (stranded)
    return {
      kind: 'impossible',
      why: `it would wait for ever for ${earlier ? stepTitle(earlier) : stranded.name}, whose end it would not hear of`,
      earlier,
    };

  const unguarded = outsideSlotAt(execution, run, point);
  if (unguarded)
    return {
      kind: 'impossible',
      why: `${unguarded.name} was open at that point, and would run before the execution has its concurrency slot`,
      earlier: stepOf(execution, unguarded),
    };

  const laterRuns = execution.runs.slice(execution.runs.indexOf(run) + 1);
  if (laterRuns.some(({ memo }) => memo?.resumedFrom !== undefined))
    return {
      kind: 'impossible',
      why: 'that step is in a run which a retry has replaced, perhaps with another definition. Stop it, and retry it with fromStep',
    };
  const { close, cancelRequest } = execution.run;
  if (!close && cancelRequest && (laterRuns.length > 0 || cancelRequest.id > point))
    return { kind: 'impossible', why: 'its cancellation has been requested, which the new run would not know of' };
  for (const each of [run, ...laterRuns]) {
    for (const operation of each.operations) {
      const isStartedAgain = operation.type === 'child_workflow' && (each !== run || operation.eventId > point);
      const why = isStartedAgain ? whyChildCannotRestart(operation, each, openChildren) : undefined;
      if (why !== undefined) return { kind: 'impossible', why };
    }
  }

  const laterRunIds = new Set(laterRuns.map(({ runId }) => runId));
  // A child that began before the point is not started again.
  const isKeptChild = (each: Step): boolean =>
    each.runId === run.runId && each.eventId < point && mainChildOf(each) !== undefined;
  const isForgotten = (each: Step): boolean =>
    laterRunIds.has(each.runId) || (each.runId === run.runId && (lastWorkOf(each) > point || isUnfinished(each)));
  const isKept = (each: Step): boolean => isKeptChild(each) || (reapplySignals === true && each.type === 'signal');
  const forgotten = execution.trail.steps.filter((each) => isForgotten(each) && !isKept(each));
  const isDropped = (each: Step): boolean =>
    isMessage(each) || (each.runId === run.runId && cleanup.includes(each) && each.eventId > point);
  const plan: ResetPlan = { run, point, reapplySignals, ...redoOf(forgotten, isDropped) };
  const refused = execution.run.isInterpreted
    ? refusalForYamlRun(execution, plan)
    : refusalForApproval(keptApproval(execution, plan.repeated));
  return refused ?? { kind: 'plan', plan };
}

/** The nearest reset that works, going back from `step`. */
export function nearestPossibleReset(
  execution: Execution,
  step: Step | undefined,
  options: ResetOptions,
): { step: Step | undefined; planned: PlannedReset } {
  const planned = planReset(execution, step, options);
  const earlier = planned.kind === 'impossible' ? planned.earlier : undefined;
  return earlier && earlier !== step ? nearestPossibleReset(execution, earlier, options) : { step, planned };
}
