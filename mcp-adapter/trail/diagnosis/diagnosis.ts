import type { DiagnosisCode, WarningCode } from '../../../core/diagnosis-codes.js';
import type { SlotStanding } from '../../../core/slots.js';
import type { Execution } from '../execution.js';
import type { Failure } from '../failure.js';
import type { OpenChildren } from '../reset-plan.js';
import type { Step } from '../step.js';
import type { Poller, TaskQueue, TaskType } from '../task-queue.js';
import type { Remedy } from './remedies.js';

export { CODES, isFault, WARNING_CODES, type DiagnosisCode, type WarningCode } from '../../../core/diagnosis-codes.js';

/** Where a Nexus endpoint sends its operations. */
export interface NexusTarget {
  readonly namespace: string;
  readonly taskQueue: string;
  /** Undefined when that queue may not be read. */
  readonly pollers?: readonly Poller[];
}

/** A workflow type's entry of `expect` in steptrail.yaml, in milliseconds. */
export interface Expectation {
  readonly duration?: number;
  readonly waiting?: number;
  readonly steps?: Readonly<Record<string, number>>;
}

/** What a sample of completed runs, or of one of their steps, took. */
export interface UsualTime {
  readonly count: number;
  readonly p50Ms: number;
  readonly maxMs: number;
}

export interface RunningActivity {
  readonly executionId: string;
  readonly name: string;
  readonly startedAt: number;
  readonly heartbeatAt?: number;
  /** What it took in a sample of completed runs. */
  readonly usual?: UsualTime;
  /** What `expect` allows it, and its whole run. */
  readonly expectedMs?: number;
  readonly expectedRunMs?: number;
}

/** The holder of a concurrency slot, and its descendant that waits for `key`. */
export interface BlockedHolder {
  readonly holderId: string;
  readonly waiterId: string;
  readonly key: string;
}

/** Why a run will never get its concurrency slot. */
export type SlotBlock =
  | { readonly kind: 'lost' }
  | { readonly kind: 'failing'; readonly timesOut: boolean; readonly failure?: Failure; readonly since: number }
  | { readonly kind: 'deadlock'; readonly holders: readonly BlockedHolder[] };

/** The input of the rules. For a history file, only the execution is known. */
export interface Facts {
  readonly execution: Execution;
  /** For a file, the time of its last event. */
  readonly now: number;
  /** Nothing is known of Temporal's clock, so `now` is this machine's time, which may be ahead. */
  readonly isClockUnknown?: boolean;
  /** The task queues that could be described. */
  readonly queues: ReadonlyMap<string, TaskQueue>;
  /** By the endpoint's name. */
  readonly nexusTargets?: ReadonlyMap<string, NexusTarget>;
  readonly openChildren?: OpenChildren;
  /** By run id: the children that history shows as open, and that have closed. Without `at`, Temporal has forgotten it. */
  readonly closedChildren?: ReadonlyMap<string, { readonly status: string; readonly at?: number }>;
  /** For a run of a cron schedule: whether the two before it both failed. */
  readonly cronKeepsFailing?: boolean;
  /** Why a worker could not replay the run, when asked to just now. */
  readonly replayError?: string;
  /** What the keeper of its concurrency key said, when asked just now. */
  readonly slotStanding?: SlotStanding | 'unanswered';
  readonly slotBlock?: SlotBlock;
  /** What runs on the task queue whose full workers it waits for. */
  readonly slotHolders?: readonly RunningActivity[];
  readonly expected?: Expectation;
  /** Why `expect` could not be read. */
  readonly settingsError?: string;
  /** The usual durations of its workflow type. `steps` is keyed by `nodeId`. */
  readonly usual?: { readonly run?: UsualTime; readonly steps?: ReadonlyMap<string, UsualTime> };
  /**
   * For a few runs of its type that completed with no cancellation: the `nodeId`s of each run's calls, in order of last
   * use.
   */
  readonly usualCalls?: readonly (readonly string[])[];
  /** How the workflow that it last signalled ended, if it has. */
  readonly signalled?: { readonly status: string; readonly at?: number };
  /** Names that are in use, and close to the task queue or the type that the run names. */
  readonly similarNames?: readonly string[];
}

/** What a rule concludes. */
export interface Finding<Code = DiagnosisCode> {
  readonly code: Code;
  readonly summary: string;
  readonly step?: Step;
  readonly evidence?: readonly (string | false | undefined)[];
  readonly remedies?: readonly Remedy[];
  /** Why the usual retry is not among the remedies. */
  readonly retryCaveat?: string;
  /** Sentences that name the work whose effects may remain, though the execution did not complete. */
  readonly remainingEffects?: readonly string[];
  /** The root error, which `workflow_health` groups by. */
  readonly failure?: Failure;
  /** When the fault first showed. */
  readonly since?: number;
  /** When it last showed, by the server's clock. */
  readonly failedAt?: number;
  /** For a fault of workers: the queue, and the version, that lack them. */
  readonly unserved?: { readonly taskQueue: string; readonly type: TaskType | 'nexus'; readonly version?: string };
}

export type Rule = (facts: Facts) => Finding | undefined;

export type Warning = Finding<WarningCode>;

/** @param diagnosis The execution's own, so that a warning does not repeat it. */
export type WarningRule = (facts: Facts, diagnosis: Finding) => Warning | undefined;
