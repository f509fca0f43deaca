import type { Label, Note } from '../../core/label.js';
import type { RunMemo } from '../../core/names.js';
import type { TokenUsage } from '../../core/usage.js';
import type { Closed, EndStatus, Opened, Stamp, Started, TaskFault } from './events.js';
import type { Failure, Worker } from './failure.js';
import type { PayloadValue } from './value.js';

/** An activity, timer, child, signal, update or Nexus operation, with all that history says of it. */
export interface Operation extends Omit<Opened, 'kind' | 'key' | 'summary' | 'label'> {
  readonly eventId: number;
  readonly openedAt: number;
  readonly summary?: string;
  readonly label?: Label;
  /** For the call of an action: what its idempotency key is derived from. */
  readonly callKey?: string;
  readonly note?: Note;
  /** For a timer: the failed local activity whose next attempt it delays. */
  readonly retries?: Operation;
  /** For a local call: a lost workflow task may already have made this call, with another outcome. */
  readonly mayRepeatLostCall?: boolean;
  readonly attempt: number;
  readonly beganAt?: number;
  /** Who took its last attempt. */
  readonly worker?: Worker;
  readonly lastFailure?: Failure;
  readonly childRunId?: string;
  readonly end?: {
    readonly status: EndStatus;
    readonly at: number;
    readonly eventId: number;
    readonly output?: readonly PayloadValue[];
    readonly failure?: Failure;
    readonly usage: TokenUsage | null;
  };
}

/** One run's history, folded. */
export interface RunHistory {
  /** Null for a file that does not say. */
  readonly runId: string | null;
  readonly start?: Started & Stamp;
  readonly close?: Closed & Stamp;
  readonly memo?: RunMemo;
  /** Whether the YAML interpreter wrote it. Then its labels' numbers are the ordinals. */
  readonly isInterpreted: boolean;
  /** The definition, in a run that loaded it by name. */
  readonly loadedFlow?: PayloadValue;
  /** Set when only the run's tail was read: the number of steps before it. See `buildTail`. */
  readonly unreadSteps?: number;
  readonly operations: readonly Operation[];
  /** What passed between the run and the keeper of its concurrency slot. They are not among its operations. */
  readonly slotMessages: readonly Operation[];
  /** The start requests and local activities of its `debounce`. They are not among its operations either. */
  readonly debounceMessages: readonly Operation[];
  /** The ids of the events that a reset can go back to. */
  readonly resetPoints: readonly number[];
  /** The workflow task that is open, as far as history tells. */
  readonly task?: { readonly state: 'scheduled' | 'started'; readonly since: number; readonly isSticky: boolean };
  /** The last fault of a workflow task, unless one has completed since. */
  readonly taskFault?: Stamp & { readonly fault: TaskFault; readonly failure?: Failure; readonly worker?: Worker };
  /** The first of the faults in a row. Each signal brings a new task, which fails again. */
  readonly firstTaskFault?: RunHistory['taskFault'];
  /** The event that ended a workflow task which a worker had begun, unless a later task has redone its work. */
  readonly lostTaskId?: number;
  /** Who completed the last workflow task, and when. */
  readonly lastWorker?: string;
  readonly lastTaskAt: number;
  /** The deployment version that completed it. */
  readonly lastVersion?: string;
  /** Its build, which a worker names even with no versioning set up. */
  readonly lastBuild?: string;
  /** The build that completed its first workflow task. */
  readonly firstBuild?: string;
  /** The versions that the run has been moved to since. None of them has been able to go on with it. */
  readonly movedTo?: readonly string[];
  readonly cancelRequest?: Stamp & {
    readonly reason?: string;
    readonly identity?: string;
    /** A point for a reset just before it. Temporal takes any event at which a workflow task was open. */
    readonly resetPoint?: number;
  };
  readonly isPaused: boolean;
  /** Set when this run was made by a reset. Its events before `id` are copies, with their old times. */
  readonly reset?: Stamp & { readonly baseRunId?: string; readonly reason?: string };
  /** The ids of the events of that reset, and of the earlier ones that it copied. */
  readonly resetIds: readonly number[];
  /** Whether the run has the patch by which a call's idempotency key covers its input. */
  readonly followsCurrentRules: boolean;
  /** Set while a local activity keeps renewing the workflow task. Nothing else of it is written until it ends. */
  readonly localActivity?: { readonly since: number; readonly retries: number };
  /** Whether it holds payloads that no codec here opens. */
  readonly isEncrypted: boolean;
  readonly last: Stamp;
}
