/** The few kinds of event that a trail is made from. Nothing past `temporal/parse/` sees Temporal's own. */
import type { Failure, Timeouts, Worker } from './failure.js';
import type { PayloadValue } from './value.js';

export type ClosedStatus = 'COMPLETED' | 'FAILED' | 'CANCELED' | 'TERMINATED' | 'TIMED_OUT' | 'CONTINUED_AS_NEW';

export type OperationType =
  'activity' | 'local_activity' | 'child_workflow' | 'timer' | 'signal' | 'signal_sent' | 'update' | 'nexus';

export type EndStatus = 'COMPLETED' | 'FAILED' | 'TIMED_OUT' | 'CANCELED';

export interface Started {
  readonly kind: 'started';
  readonly workflowType: string;
  readonly workflowId?: string;
  readonly taskQueue: string;
  readonly input: readonly PayloadValue[];
  readonly memo?: PayloadValue;
  readonly attempt: number;
  readonly maxAttempts?: number;
  readonly previousRunId?: string;
  readonly firstRunId?: string;
  /** In a reset run, this is the id of the run that it was reset from. */
  readonly originalRunId?: string;
  readonly previousFailure?: Failure;
  readonly delayMs?: number;
  readonly taskTimeoutMs?: number;
  readonly runTimeoutMs?: number;
  readonly executionTimeoutMs?: number;
  readonly isCron: boolean;
  /** Set when a cron schedule, and not a retry or continue-as-new, began the run. */
  readonly isCronTick: boolean;
  readonly parentId?: string;
  readonly parentRunId?: string;
  readonly rootId?: string;
  /** Whether Temporal tells someone when it closes, as it does the caller of a Nexus operation. */
  readonly hasCallbacks?: boolean;
}

export interface Closed {
  readonly kind: 'closed';
  readonly status: ClosedStatus;
  readonly result?: readonly PayloadValue[];
  readonly failure?: Failure;
  readonly nextRunId?: string;
  readonly reason?: string;
  readonly identity?: string;
}

export type TaskFault =
  | { readonly kind: 'code' | 'nondeterminism' | 'tooLarge' | 'storage' | 'timeout' }
  /** The server refused what the task asked for. `cause` is Temporal's name for why. */
  | { readonly kind: 'rejected'; readonly cause: string };

export type Task = { readonly kind: 'task' } & (
  | { readonly state: 'scheduled'; readonly isSticky: boolean }
  | { readonly state: 'started'; readonly worker?: Worker }
  /** `localRetries` counts the further attempts that local activities made during the task. */
  | {
      readonly state: 'completed';
      readonly identity?: string;
      readonly version?: string;
      readonly build?: string;
      readonly localRetries: number;
    }
  /** Without `fault`, Temporal dropped the task for a reason of its own. */
  | { readonly state: 'ended'; readonly fault?: TaskFault; readonly failure?: Failure; readonly build?: string }
  | { readonly state: 'reset'; readonly runId?: string; readonly baseRunId?: string; readonly reason?: string }
);

export interface ChildOptions {
  readonly parentClosePolicy: 'TERMINATE' | 'REQUEST_CANCEL' | 'ABANDON';
  /** When its id may be started again, once it has closed. */
  readonly idReuse: 'always' | 'afterFailure' | 'never';
}

/** An operation begins. `key` ties its later events to it. */
export interface Opened {
  readonly kind: 'opened';
  readonly key: string;
  readonly type: OperationType;
  readonly name: string;
  readonly input: readonly PayloadValue[];
  readonly summary?: PayloadValue;
  /** Where Steptrail's label would be. */
  readonly label?: PayloadValue;
  readonly activityId?: string;
  readonly taskQueue?: string;
  readonly heartbeatTimeoutMs?: number;
  readonly startToCloseMs?: number;
  readonly timeouts?: Timeouts;
  /** The limit in an activity's retry policy, if it has one. */
  readonly maxAttempts?: number;
  readonly childId?: string;
  /** The workflow that a signal was sent to. */
  readonly targetId?: string;
  readonly childOptions?: ChildOptions;
  readonly nexus?: { readonly endpoint: string; readonly service: string };
  readonly durationMs?: number;
}

export interface Began {
  readonly kind: 'began';
  readonly key: string;
  readonly attempt?: number;
  readonly lastFailure?: Failure;
  readonly worker?: Worker;
  readonly childRunId?: string;
}

export interface Ended {
  readonly kind: 'ended';
  readonly key: string;
  readonly status: EndStatus;
  readonly output?: readonly PayloadValue[];
  readonly failure?: Failure;
  readonly childRunId?: string;
}

export interface LocalActivity {
  readonly kind: 'localActivity';
  readonly details: Readonly<Record<string, readonly PayloadValue[]>>;
  readonly failure?: Failure;
  readonly summary?: PayloadValue;
}

export type EventBody =
  | Started
  | Closed
  | Task
  | Opened
  | Began
  | Ended
  | LocalActivity
  | { readonly kind: 'cancelRequested'; readonly reason?: string; readonly identity?: string }
  /** Someone pinned the run to a deployment version. */
  | { readonly kind: 'moved'; readonly version?: string }
  | { readonly kind: 'paused'; readonly isPaused: boolean }
  | { readonly kind: 'admitted'; readonly key: string; readonly name?: string; readonly input: readonly PayloadValue[] }
  | { readonly kind: 'patched'; readonly patchId?: string }
  | { readonly kind: 'other' };

export interface Stamp {
  readonly id: number;
  readonly time: number;
}

export type RunEvent = EventBody & Stamp;
