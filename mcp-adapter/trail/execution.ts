import type { Wait } from '../../core/label.js';
import { addUsage, type TokenUsage } from '../../core/usage.js';
import type { Closed } from './events.js';
import { plainFailure, withCredentials, type Failure } from './failure.js';
import type { KnownCredentials } from './known-credentials.js';
import type { Pending } from './pending.js';
import type { RunHistory } from './run-history.js';
import { unansweredSlotRequest, type SlotRequest } from './slot-request.js';
import { hasFailed, isNotification, isOpen, sumUsage, type Step, type Substep } from './step.js';
import type { Trail } from './steps.js';
import { viewOf, type OpenWork } from './view.js';

export const STATUSES = [
  'RUNNING',
  'RETRYING_AFTER_ERROR',
  'COMPLETED',
  'FAILED',
  'CANCELED',
  'TERMINATED',
  'TIMED_OUT',
  'CONTINUED_AS_NEW',
] as const;
export type Status = (typeof STATUSES)[number];

export interface ExecutionSource {
  readonly executionId: string;
  /** The run that is asked about. */
  readonly run: RunHistory;
  /** As many of the runs before it as were read, oldest first. */
  readonly earlier?: readonly RunHistory[];
  /** What Describe said. A file has none. */
  readonly pending?: Pending;
  /** Made from Describe alone, so it has no timers, no children and no step that has ended. */
  readonly isSketch?: boolean;
  /** When the chain's first run started, if that run was not read. For a reset run, when it was reset. */
  readonly startedAt?: number;
  readonly rootId?: string;
  /** Whether its memo says that an undo has failed since it began or was last retried. */
  readonly hasFailedUndo?: boolean;
  /** The credentials to hide besides those that these runs show. */
  readonly moreCredentials?: KnownCredentials;
}

export interface Retry {
  readonly step: Step;
  readonly attempt: number;
  readonly maxAttempts?: number;
  readonly failure?: Failure;
  readonly failedAt?: number;
  /** Absent once that attempt is queued or running. */
  readonly nextAt?: number;
  /** The substep that is open for it: a backoff, or the attempt itself. */
  readonly substep?: Substep;
}

export type InputWait = Extract<Wait, { for: 'approval' | 'signal' }>;

/** The run before this one in its chain. Each tick of a cron schedule is a chain of its own. */
export function previousRunId({ start, memo }: RunHistory): string | undefined {
  return start?.isCronTick ? undefined : (start?.previousRunId ?? memo?.resumedFrom);
}

export function closingFailure({ status, reason, failure }: Closed): Failure | undefined {
  if (status === 'TIMED_OUT') return plainFailure('The execution reached its timeout', 'TIMEOUT');
  return status === 'TERMINATED' ? plainFailure(reason ?? 'The execution was terminated', 'TERMINATED') : failure;
}

/** An execution, as its history and its pending work show it. */
export class Execution {
  readonly id: string;
  readonly run: RunHistory;
  /** The runs that were read, oldest first. */
  readonly runs: readonly RunHistory[];
  readonly trail: Trail;
  /** The substeps that are open, undos included, each with its step. */
  readonly openWork: readonly OpenWork[];
  readonly credentials: KnownCredentials;

  readonly close: RunHistory['close'];
  readonly taskFault: RunHistory['taskFault'];
  readonly task: Pending['task'];

  constructor(readonly source: ExecutionSource) {
    const { run, pending, moreCredentials } = source;
    this.id = source.executionId;
    this.run = run;
    this.runs = [...(source.earlier ?? []), run];
    const view = viewOf(run, this.runs, pending, moreCredentials);
    ({ trail: this.trail, openWork: this.openWork, credentials: this.credentials } = view);
    this.close = this.#withCredentials(run.close);

    this.taskFault = run.close ? undefined : this.#withCredentials(run.taskFault);
    this.task = run.close ? undefined : (pending?.task ?? (run.task && { ...run.task, attempt: 1 }));
  }

  get name(): string {
    return this.run.start?.workflowType ?? 'unknown';
  }

  get taskQueue(): string {
    return this.run.start?.taskQueue ?? '';
  }

  get startedAt(): number {
    // Temporal's lists and its Web UI take a reset run to start at the reset.
    const known = this.source.startedAt ?? this.run.reset?.time;
    return known ?? this.run.memo?.before?.startedAt ?? this.runs[0]?.start?.time ?? 0;
  }

  get rootId(): string {
    return this.source.rootId ?? this.run.start?.rootId ?? this.run.start?.parentId ?? this.id;
  }

  /** Whether the chain has runs before those that were read. */
  get hasUnreadRuns(): boolean {
    return this.runs[0] !== undefined && previousRunId(this.runs[0]) !== undefined;
  }

  get status(): Status {
    if (this.close) return this.close.status;
    const isRetrying =
      this.taskFault !== undefined ||
      (this.run.start?.attempt ?? 1) > 1 ||
      this.retries.length > 0 ||
      (this.run.localActivity?.retries ?? 0) > 0;
    return isRetrying ? 'RETRYING_AFTER_ERROR' : 'RUNNING';
  }

  /** The concurrency slot that it waits for. */
  get awaitedSlot(): SlotRequest | undefined {
    return this.close ? undefined : unansweredSlotRequest(this.run);
  }

  /** Open, and only queued, delayed or in backoff. */
  get isPending(): boolean {
    if (this.close || this.task?.state === 'started') return false;
    if (this.awaitedSlot ?? this.run.memo?.debounce) return true;
    if (this.openWork.length === 0) return this.task !== undefined || this.run.resetPoints.length === 0;
    return this.openWork.every(
      ({ step, substep }) => (substep ?? step).status === 'PENDING' || step.operation?.retries !== undefined,
    );
  }

  /** The steps that failed and are in backoff or on a later attempt. */
  get retries(): Retry[] {
    const found = new Map<Step, Retry>();
    for (const { step, substep } of this.openWork) {
      // An approval waits, and can be decided, whatever becomes of its notification.
      const retry = substep && isNotification(substep) ? undefined : this.#retryOf(step, substep);
      if (retry && !found.has(step)) found.set(step, this.#withCredentials({ ...retry, substep }));
    }
    return [...found.values()];
  }

  get waits(): { readonly step: Step; readonly wait: InputWait; readonly since: number }[] {
    return this.openWork.flatMap(({ step, substep }) => {
      const wait = substep?.wait;
      // An agent may have worked for long before one of its tools asks.
      const { startedAt: since } = step.type === 'agent' && substep ? substep : step;
      return wait?.for === 'approval' || wait?.for === 'signal' ? { step, wait, since } : [];
    });
  }

  get usage(): TokenUsage | null {
    return addUsage(this.runs[0]?.memo?.before?.tokenUsage, sumUsage(this.trail.steps));
  }

  /** Why it closed as it did, or why it is retrying. */
  get failure(): Failure | undefined {
    const { close } = this;
    if (!close)
      return (
        this.taskFault?.failure ??
        this.retries[0]?.failure ??
        (this.status === 'RUNNING' ? undefined : this.previousFailure)
      );
    return closingFailure(close);
  }

  /** The failure of the previous run, under a retry policy or a cron schedule. */
  get previousFailure(): Failure | undefined {
    return withCredentials(this.run.start?.previousFailure, this.credentials);
  }

  step(ordinal: number): Step | undefined {
    return this.trail.steps.find((step) => step.ordinal === ordinal);
  }

  #withCredentials<T extends { readonly failure?: Failure } | undefined>(holder: T): T {
    return holder?.failure ? { ...holder, failure: withCredentials(holder.failure, this.credentials) } : holder;
  }

  #retryOf(step: Step, substep: Substep | undefined): Retry | undefined {
    const { operation } = step;
    if (operation?.retries) {
      const failed = this.trail.steps.findLast((other) => other.operation === operation.retries) ?? step;
      return {
        step: failed,
        attempt: failed.attempt + 1,
        failure: failed.failure,
        failedAt: operation.openedAt,
        nextAt: operation.openedAt + (operation.durationMs ?? 0),
      };
    }
    if (operation) {
      const { lastFailure: failure, maxAttempts, failedAt } = substep?.pending ?? {};
      return failure && { step, attempt: step.attempt, maxAttempts, failure, failedAt, nextAt: step.nextAttemptAt };
    }
    const backoff = substep?.wait?.for === 'backoff' ? substep.wait : undefined;
    const next = { nextAt: backoff?.until, maxAttempts: backoff?.attempts ?? substep?.label?.attempts };
    const inPlace = substep?.label?.try;
    if (inPlace !== undefined) {
      const failed = step.substeps.findLast(hasFailed);
      return { step, attempt: inPlace, failure: failed?.failure, failedAt: failed?.completedAt, ...next };
    }
    if (step.attempt === 1 || !isOpen(step)) return undefined;
    // The backoff that opens an attempt repeats the message, for when the failed one is in an earlier run.
    const { after } = (step.substeps[0]?.input?.[0]?.read() ?? {}) as { after?: string };
    const previous = this.trail.steps.findLast((other) => other.path === step.path && other.ordinal < step.ordinal);
    return {
      step,
      attempt: step.attempt,
      failure: previous?.failure ?? (after === undefined ? undefined : plainFailure(after, 'FAILED')),
      failedAt: step.startedAt,
      ...next,
    };
  }
}
