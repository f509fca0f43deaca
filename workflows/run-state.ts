/**
 * All that an interpreted run knows. It is plain data, changed in place as the run goes, and it is
 * the second argument of each run of the chain. Runs in flight store it: only add optional fields.
 */
import type { RunEnvironment } from '../core/environment.js';
import { jsonBytes } from '../core/json.js';
import type { StartTimes } from '../core/label.js';
import { LIMITS, tooLargeMessage } from '../core/limits.js';
import type { Notify } from './language/definition/approval.js';
import type { Definition } from './language/definition/schema.js';
import type { OpenApproval } from './recorder/decisions.js';
import type { StoredFailure } from './recorder/failure.js';
import type { StepState } from './recorder/lifecycle.js';
import type { Attempt } from './recorder/step-trail.js';
import type { Resume, Signal, StepResult } from './resume-format.js';

export interface PlannedFlow {
  readonly definition: Definition;
  readonly version: string;
}

/** A flow with everything that it needs, as of the start of the run. */
export interface Plan {
  /** The flow itself, and each YAML flow that it can reach as a child. */
  readonly flows: Readonly<Record<string, PlannedFlow>>;
  readonly vars: Readonly<Record<string, unknown>>;
  readonly environment?: RunEnvironment;
  readonly uiUrl: string | null;
  /** Absent in a run that began before there was a console. */
  readonly consoleUrl?: string | null;
  /** `approvals.notify` of steptrail.yaml. */
  readonly notify?: Notify;
  /** The length of history at which a run continues as new. */
  readonly maxEvents: number;
  /**
   * When the definitions were read, if one has `concurrency`. A key uses the limit of the newest definition that asked
   * for it.
   */
  readonly loadedAt?: number;
}

/** What a worker answers when asked for a flow by name. */
export interface LoadedFlow {
  readonly plan: Plan;
  /** The input, checked and with its defaults. */
  readonly input: unknown;
  readonly offloadAbove?: number;
  /** Such a run has no state in its history, so a retry learns from this what its keys were. */
  readonly keysCoverInput?: true;
}

/** The steps of the top level, of one item of a `forEach`, or of one `recover` or `undo`. */
export interface Frame {
  readonly results: Record<string, StepResult>;
  readonly open: Record<string, OpenNodeState>;
}

/** How far a `forEach` has come. */
export interface ForEachState {
  /** The first item that has not begun. */
  next: number;
  /** Items to run again, when the `forEach` itself is retried. */
  again: number[];
  readonly active: Record<number, Frame>;
  readonly outputs: unknown[];
  failed: number[];
  firstFailure?: StoredFailure;
  /** Some item's failure allows no retry. */
  isFinal?: true;
  /**
   * The index in each item's path, if the list is no longer in that order. All other fields here use the item's
   * position.
   */
  readonly slots?: readonly number[];
}

/** A node that has begun and not ended. */
export interface OpenNodeState extends StepState {
  items?: ForEachState;
  loop?: { pass: number; previous: Record<string, StepResult> | null };
  recovery?: { readonly failure: StoredFailure; readonly frame: Frame };
  /** Its call has succeeded, and its `undo` is to see what that gave. */
  isUndoDue?: true;
  /**
   * Its `undo` might see different values from those of a write that the caller has kept, and so fails without running.
   */
  mayBeStale?: true;
  usedValues?: OpenApproval['usedValues'];
  /** A container that is undoing what its next attempt repeats, with the failure of the last. */
  undoing?: { readonly failure: StoredFailure; hasFailed?: true };
}

/** An `undo` that is due if the execution fails, with what its expressions read. */
export interface DueUndo {
  readonly id: string;
  readonly frame: Frame;
  readonly results: Frame['results'];
  readonly locals: Readonly<Record<string, unknown>>;
  /**
   * Only across continue-as-new: the entries left out of `results` and `locals`, each as an index into `undoValues`.
   */
  readonly sharedResults?: Readonly<Record<string, number>>;
  readonly sharedLocals?: Readonly<Record<string, number>>;
  /** The main step that shows it. A container has none. */
  readonly attempt?: Attempt;
  readonly mayBeStale?: OpenNodeState['mayBeStale'];
}

/** Where an execution came from. Its children and its retries have the same. */
export interface Origin {
  readonly projectId?: string | null;
  readonly scheduledAt?: string | null;
}

export type Trigger = 'manual' | 'webhook' | 'schedule' | 'fault' | 'child';

export interface InterpreterState extends Required<Origin> {
  readonly format: 1;
  /** Set only when the run cannot infer it from having a parent or a scheduled time. */
  readonly trigger?: Trigger;
  readonly plan: Plan;
  /** What the execution's idempotency keys are derived from. */
  readonly seed: string;
  /** Absent in an execution that a release up to e939c64 began, which keeps the keys that it has used. */
  readonly keysCoverInput?: true;
  /** Only for a run that Temporal's own execution timeout does not cover. */
  deadline?: number;
  /** When the `timeout` of a flow with undos passes. */
  timesOutAt?: number;
  /** On a child that its parent may start again: the path of its step there. */
  readonly reportsAs?: string;
  /** Only for children that a `retry` may start again, and that read their start time. */
  startTimes?: StartTimes;
  readonly root: Frame;
  /** By path, in the order in which their steps finished. */
  readonly undos: Record<string, DueUndo>;
  /** Only across continue-as-new: the larger values that undos read, each stored once. */
  readonly undoValues?: readonly unknown[];
  readonly signals: Signal[];
  /** The approvals that are being waited for, by path. */
  readonly approvals: Record<string, OpenApproval>;
  readonly resume?: Resume;
  /** Only from releases up to e939c64. By path: a number that gave the next child new keys. */
  spentChildren?: Record<string, number>;
  /** Like `resume.renewed`, for the paths that this run has renewed itself, and those in its children. */
  renewed?: Record<string, number>;
  /** By path: the digests of each list that a container's `retry` may come back to, joined by spaces. */
  attemptedLists?: Record<string, string>;
  /** Set once the execution has failed, or, without `failure`, has been cancelled or has timed out. */
  ending?: {
    readonly failure?: StoredFailure;
    readonly cleanupFailures: string[];
    readonly hasTimedOut?: true;
    /** All that is left is for Temporal to time the run out. */
    readonly isOver?: true;
  };
}

export function newFrame(results: Frame['results'] = {}): Frame {
  return { results, open: {} };
}

export function originOf({ projectId = null, scheduledAt = null }: Origin): Required<Origin> {
  return { projectId, scheduledAt };
}

export interface RunStart extends Pick<
  InterpreterState,
  'plan' | 'seed' | 'deadline' | 'resume' | 'trigger' | 'startTimes'
> {
  readonly origin: Origin;
  /** Default true. */
  readonly keysCoverInput?: boolean;
  readonly signals?: Signal[];
}

/** The initial state of a run, whoever starts it. Only continue-as-new passes a different one. */
export function newState({ origin, keysCoverInput = true, signals = [], ...start }: RunStart): InterpreterState {
  const nothingDone = { root: newFrame(), undos: {}, signals, approvals: {} };
  return { format: 1, ...start, keysCoverInput: keysCoverInput || undefined, ...originOf(origin), ...nothingDone };
}

export function remove(record: object, key: string | number): void {
  Reflect.deleteProperty(record, key);
}

/** Why a run's two arguments cannot be passed, or undefined when they can. */
export function whyTooLarge(input: unknown, state: InterpreterState, valueLimit: number): string | undefined {
  const carried = jsonBytes(input) + jsonBytes({ ...state, plan: undefined });
  if (carried > valueLimit)
    return tooLargeMessage("The run's input and the values that its later steps read", carried, valueLimit);
  const total = carried + jsonBytes(state.plan);
  const limit = Math.max(valueLimit, LIMITS.argumentBytes);
  return total > limit ? tooLargeMessage("The run's state with its definitions", total, limit) : undefined;
}
