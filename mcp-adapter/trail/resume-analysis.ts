/** Classifies the steps of one closed YAML execution by what a retry does with them, and finds the retry's hazards. */
import { SteptrailError } from '../../core/errors.js';
import { ownValue } from '../../core/json.js';
import { enclosingPaths } from '../../core/label.js';
import { truncateLine } from '../../core/text.js';
import { nodeAt } from '../../workflows/language/definition/paths.js';
import type { Definition } from '../../workflows/language/definition/schema.js';
import type { GivenApproval, Signal } from '../../workflows/resume-format.js';
import type { InterpreterState, Plan } from '../../workflows/run-state.js';
import { assertFinishedStepsStillValid } from './definition-change.js';
import { isOutcomeUnknown, isRecoverCall, writesOf } from './effects.js';
import type { Execution } from './execution.js';
import { followsRepeatsOf, guardsAnyOf, holdsApproval, recordedApproval } from './resume-approvals.js';
import { completedWorkOf, isFinished, type CompletedWork } from './resume.js';
import { hazardOf, plannedSteps, type Rework } from './rework.js';
import { latestByPath, type Step, type Substep } from './step.js';
import { untakenSignals, type ReceivedSignal } from './untaken-signals.js';
import { inDoubtMessage, stepList } from './words.js';

/** What the caller asks of one execution, or of one child inside it. */
export interface ResumeRequest {
  readonly plan: Plan;
  readonly fromStep: number;
  /** Paths relative to this execution. The empty path means all of it. */
  readonly repeat: readonly string[];
  readonly keep: readonly string[];
  readonly usesLatest: boolean;
  /** For a child: its parent may give it another input, or read other values once it has ended. */
  readonly parentMayDiffer?: boolean;
  /** For a child: the caller repeats a step of its parent that followed it. */
  readonly isUsedUp?: boolean;
}

/** What the closed execution's runs were started with. */
export interface Stored {
  readonly definition: Definition;
  readonly state?: InterpreterState;
  readonly keysCoverInput?: true;
  /** The signals that its last retry carried over. */
  readonly carriedSignals: readonly Signal[];
}

export interface ResumeAnalysis extends Rework {
  readonly execution: Execution;
  readonly plan: Plan;
  readonly definition: Definition;
  readonly completedWork: CompletedWork;
  /** The steps of `completedWork.standing` that wrote, or may have written. */
  readonly writes: ReadonlySet<Step>;
  /** The writes that had, or may have had, their effect in any attempt of a step. */
  readonly callsOf: (step: Step) => readonly Substep[];
  /** Whether a `write` or the `recover` of a single step is among them. */
  readonly isPastItsCall: (step: Step) => boolean;
  readonly isKept: (path: string) => boolean;
  /** The unfinished steps that run again. */
  readonly unfinished: readonly Step[];
  /** By path, those that the new run must check before it keeps their steps. */
  readonly approvals: ReadonlyMap<string, GivenApproval>;
  readonly usedUp: ReadonlyMap<string, number>;
  /** Whether definitions, vars or the input may differ from those that some finished step had. */
  readonly mayDiffer: boolean;
  readonly hasChanges: boolean;
  readonly followsRepeats: (step: Step) => boolean;
  /** Whether the caller asks for finished work to be repeated. */
  readonly repeatsNamedWork: boolean;
  readonly repeatsInChildren: Record<string, number>;
  /** The unconsumed signals to carry over to the new run. */
  readonly signals: readonly ReceivedSignal[];
}

const MAX_NAMED_SIGNALS = 5;

/** The paths that lead into the child of a step, from that child. */
export function pathsBelow(paths: readonly string[], step: Step): string[] {
  const start = `${step.path}/`;
  return step.type === 'workflow'
    ? paths.flatMap((path) => (path.startsWith(start) ? path.slice(start.length) : []))
    : [];
}

/** A child learns of a `repeat` only when it goes on, and the last retry may have ended before that. */
export function withRepeatsNotReached({ trail }: Execution, { state }: Stored, request: ResumeRequest): ResumeRequest {
  const children = [...latestByPath(trail.steps.filter(({ type }) => type === 'workflow')).values()];
  const notReached = Object.entries(state?.resume?.repeatsInChildren ?? {}).flatMap(([path, ordinal]) =>
    children.some((child) => child.ordinal === ordinal) && !request.keep.includes(path) ? path : [],
  );
  return { ...request, repeat: [...new Set([...request.repeat, ...notReached])] };
}

/** Refuses an unknown path, which would otherwise be ignored while the caller believes that it took effect. */
function assertPathsExist({ id, trail }: Execution, { repeat, keep }: ResumeRequest): void {
  const known = new Set(trail.steps.flatMap(({ path }) => enclosingPaths(path)));
  const children = new Set(trail.steps.flatMap(({ type, path }) => (type === 'workflow' ? path : [])));
  const refuse = (why: string): never => {
    throw new SteptrailError('INVALID_INPUT', `"${id}" was not changed: ${why}`);
  };
  for (const path of [...repeat, ...keep].filter(Boolean)) {
    if (!known.has(path) && !enclosingPaths(path).some((holder) => children.has(holder)))
      refuse(
        `it has no step at "${truncateLine(path, 200)}". workflow_execution_get_steps with a limit gives each step's path.`,
      );
    if (repeat.includes(path) && keep.includes(path))
      refuse(`"${truncateLine(path, 200)}" is in both repeat and keep.`);
  }
}

function signalList(signals: readonly ReceivedSignal[]): string {
  const names = [...new Set(signals.map(({ name }) => `"${truncateLine(name, 60)}"`))];
  return names.slice(0, MAX_NAMED_SIGNALS).join(', ') + (names.length > MAX_NAMED_SIGNALS ? ' and more' : '');
}

export function analyzeResume(execution: Execution, stored: Stored, request: ResumeRequest): ResumeAnalysis {
  const { plan, usesLatest, parentMayDiffer = false } = request;
  const { id, trail, name } = execution;
  assertPathsExist(execution, request);
  const definition = ownValue(plan.flows, name)?.definition ?? stored.definition;
  const keep = new Set(request.keep);
  const isKept = (path: string): boolean =>
    keep.size > 0 && ['', ...enclosingPaths(path)].some((each) => keep.has(each));
  const lastResume = stored.state?.resume;
  const completedWork = completedWorkOf(execution, { ...request, isKept }, stored.state);
  assertFinishedStepsStillValid(execution, stored.definition, definition, completedWork);

  // An earlier attempt may have acted where the last did not.
  const callsByPath = new Map<string, Substep[]>();
  for (const step of completedWork.attempts) {
    const calls = writesOf(step, nodeAt(definition, step.path));
    if (calls.length > 0) callsByPath.set(step.path, [...(callsByPath.get(step.path) ?? []), ...calls]);
  }
  const callsOf = ({ path }: Step): Substep[] => callsByPath.get(path) ?? [];
  const succeeded = ({ status }: Substep): boolean => status === 'COMPLETED';
  const isSettled = (path: string): boolean => enclosingPaths(path).some((holder) => completedWork.settled.has(holder));
  const unfinished = completedWork.standing.filter((step) => !isFinished(step) && !isSettled(step.path));
  const keptUnfinished = unfinished.find(({ path, type }) => keep.has(path) && type !== 'workflow');
  if (keptUnfinished)
    throw new SteptrailError(
      'INVALID_INPUT',
      `"${id}" was not changed: "${keptUnfinished.path}" did not finish, so it has no result to keep.`,
    );

  // The first release did not store `givensMayDiffer`, so assume that it is true.
  const mayDiffer = usesLatest || parentMayDiffer || (lastResume !== undefined && (lastResume.givensMayDiffer ?? true));
  const followsRepeats = followsRepeatsOf(completedWork.repeats, trail.totalSteps);
  // A step that failed may have written all the same.
  const mayBeDone = (step: Step): boolean =>
    step.status === 'COMPLETED' || step.type === 'workflow' || writesOf(step, nodeAt(definition, step.path)).length > 0;
  const doneTwice = [
    ...completedWork.redone.filter(mayBeDone),
    ...completedWork.standing.filter((step) => pathsBelow(request.repeat, step).length > 0),
  ];
  const guardsRedoneWork = guardsAnyOf(doneTwice, trail.steps, definition);
  const lastRedone = doneTwice.reduce((last, { ordinal }) => Math.max(last, ordinal), 0);
  // An approval that a retry asked for again has a later ordinal than the finished steps that follow it.
  const firstOrdinals = new Map(trail.steps.toReversed().map(({ path, ordinal }) => [path, ordinal]));
  const approvals = new Map<string, GivenApproval>();
  const usedUp = new Map<string, number>();
  for (const step of completedWork.standing.filter((each) => holdsApproval(plan, each, definition))) {
    const wasUsedUp = step.ordinal <= (ownValue(lastResume?.usedUp, step.path) ?? 0);
    const precedesRedone = (firstOrdinals.get(step.path) ?? step.ordinal) < lastRedone;
    if (request.isUsedUp || wasUsedUp || (precedesRedone && guardsRedoneWork(step))) {
      usedUp.set(step.path, step.ordinal);
      approvals.set(step.path, { isUsedUp: true });
    } else if (mayDiffer || followsRepeats(step)) {
      approvals.set(step.path, { ...recordedApproval(step), followsRepeatedWork: followsRepeats(step) });
    }
  }

  const hasWritten = (step: Step): boolean => writesOf(step, nodeAt(definition, step.path)).some(succeeded);
  const undoneOrRedone = completedWork.repeats.flatMap(({ step, next }) =>
    next === Infinity && (step.status === 'COMPLETED' || hasWritten(step)) ? step : [],
  );
  // A retry repeats the step's call first. That may give its writes another input, or succeed where `recover` had
  // replaced it.
  const isPastItsCall = (step: Step): boolean =>
    callsOf(step).some((call) => isRecoverCall(call) || (call.kind === 'write' && call.label?.saw === undefined));
  const partlyDone = unfinished.filter((step) => callsOf(step).some(succeeded) || isPastItsCall(step));
  const askedWithWrites = completedWork.finished.filter(
    (step) => step.type === 'approval' && approvals.has(step.path) && hasWritten(step),
  );
  const repeated = [...undoneOrRedone, ...partlyDone, ...askedWithWrites].sort((a, b) => a.ordinal - b.ordinal);
  // A failed step that the caller names has left `standing`, but is still tried again.
  const retried = [...unfinished, ...completedWork.redone.filter((step) => !isFinished(step))];

  // An author who restricts `retry` may know that the receiver ignores keys. A detached flow is started once in any case.
  const isAtMostOnce = ({ path }: Step): boolean => {
    const { retry, detach } = nodeAt(stored.definition, path) ?? {};
    return !detach && (retry?.attempts === 1 || retry?.if !== undefined);
  };
  // The others are sent again with the same key, just as their own next attempt would be.
  const unsafe = partlyDone.filter(
    (step) => step.type === 'agent' || (step.type !== 'workflow' && isAtMostOnce(step)) || isPastItsCall(step),
  );
  const halfRecovered = completedWork.standing.filter(
    (step) => /\/recover(\/|\[|$)/.test(step.path) && !isSettled(step.path) && callsOf(step).length > 0,
  );
  const inDoubt = unfinished.filter(
    (step) => step.type !== 'workflow' && isAtMostOnce(step) && callsOf(step).some(isOutcomeUnknown),
  );
  const untaken = untakenSignals(execution, stored.carriedSignals);
  const dropsSignals = repeated.some(hasWritten);

  return {
    ...{ execution, plan, definition, completedWork, isKept, unfinished, approvals, usedUp, mayDiffer, followsRepeats },
    ...{ callsOf, isPastItsCall },
    writes: new Set(completedWork.standing.filter((step) => callsOf(step).length > 0)),
    hasChanges: parentMayDiffer || lastResume?.hasChanges === true,
    repeatsNamedWork: doneTwice.length > 0,
    repeatsInChildren: Object.fromEntries(
      completedWork.standing.flatMap((step) =>
        pathsBelow(request.repeat, step).map((inner) => [`${step.path}/${inner}`, step.ordinal]),
      ),
    ),
    signals: dropsSignals ? [] : untaken,
    repeated: plannedSteps(id, repeated),
    retried: plannedSteps(id, retried),
    dropped: [],
    keptCount: completedWork.finished.filter(({ status }) => status === 'COMPLETED').length - askedWithWrites.length,
    hazards: [
      ...hazardOf(
        'repeats_finished_work',
        [...unsafe, ...askedWithWrites],
        (steps) => `A write of ${stepList(steps)} may stand, since it was not undone, and may be made a second time.`,
      ),
      ...hazardOf(
        'repeats_finished_work',
        halfRecovered,
        (steps) =>
          `A \`recover\` had run ${stepList(steps)}. The step that it replaced is tried again, so both may take effect.`,
      ),
      ...hazardOf('outcome_unknown', inDoubt, (steps) => inDoubtMessage(stepList(steps))),
      ...hazardOf(
        'cleanup_failed',
        completedWork.incompletelyUndone,
        (steps) =>
          `The undo of ${stepList(steps)} did not finish, so that work may still stand, and would be done again. If it stands, name its path in keep.`,
      ),
      ...hazardOf(
        'drops_messages',
        dropsSignals ? untaken : [],
        (signals) =>
          `The new run lacks the signals that no step took, since they may answer work that it repeats: ${signalList(signals)}. Resend any that still apply.`,
      ),
    ],
  };
}
