import {
  ApplicationFailure,
  ChildWorkflowFailure,
  isCancellation,
  patched,
  TimeoutFailure,
} from '@temporalio/workflow';
import { formatDuration } from '../../core/duration.js';
import { isNotWrittenMessage } from '../../core/errors.js';
import { truncate, isRecord, jsonBytes, messageOf } from '../../core/json.js';
import type { FailureDetails, Outcome, StepError } from '../../core/label.js';
import { asRecord, asText } from '../../core/loose.js';
import { PATCHES } from '../../core/patches.js';
import { ERROR_BODY_BYTES, truncateValue } from '../../core/truncate-value.js';
import { followsCurrentRules } from '../current-rules.js';

const MESSAGE_BYTES = 4000;

/** A run that got a long body as JSON text, and may have branched on that, gets the same on replay. */
function cutBody(body: unknown): unknown {
  if (patched(PATCHES.errorBodyShape)) return truncateValue(body, ERROR_BODY_BYTES);
  return truncate(JSON.stringify(body), ERROR_BODY_BYTES);
}

interface FailureOptions extends FailureDetails {
  readonly retryable?: boolean;
  readonly cause?: Error;
}

/** A recorded failure as plain data, to be thrown again later or in another run. */
export interface StoredFailure {
  readonly error: StepError;
  readonly ordinal?: number;
  readonly retryable?: boolean;
  readonly isFinal?: true;
}

/** A step's failure. Left uncaught, it fails the run and not the workflow task. */
export class StepFailure extends ApplicationFailure {
  /** Set once the failure is in history. */
  #isRecorded = false;
  /** The step is not retried, as when one of its writes has used up its own attempts. */
  #isExhausted = false;
  readonly info: { -readonly [Key in keyof FailureDetails]: FailureDetails[Key] };

  constructor(type: string, message: string, { retryable = false, cause, ...details }: FailureOptions = {}) {
    const info = jsonBytes(details.body) > ERROR_BODY_BYTES ? { ...details, body: cutBody(details.body) } : details;
    super(truncate(message, MESSAGE_BYTES), type, !retryable, [info], cause);
    this.info = info;
  }

  get isRecorded(): boolean {
    return this.#isRecorded;
  }

  /** Whether it is retried when the step has no `retry.if`. */
  get allowsRetry(): boolean {
    return !this.nonRetryable && !this.#isExhausted && !this.info.isFinal;
  }

  /** Whether a `retry.if` is asked at all. */
  get mayBeRetried(): boolean {
    return !this.#isExhausted && !this.isFinal;
  }

  /** Whether not even a container around the step may try again. */
  get isFinal(): boolean {
    return this.type === 'REJECTED' || this.info.isFinal === true;
  }

  markRecorded(): this {
    this.#isRecorded = true;
    return this;
  }

  markExhausted(): this {
    this.#isExhausted = true;
    return this;
  }

  /** Sets where it happened, unless that is already known. */
  at(step: string, ordinal?: number): this {
    this.info.step ??= step;
    if (this.info.step === step) this.info.ordinal ??= ordinal;
    return this;
  }

  get error(): StepError {
    const { step = '', status = null, body = null } = this.info;
    return { type: this.type ?? 'FAILED', message: this.message, step, status, body };
  }

  get outcome(): Outcome {
    return { status: this.type === 'TIMEOUT' ? 'TIMED_OUT' : 'FAILED', error: this.error };
  }

  store(): StoredFailure {
    return { error: this.error, ordinal: this.info.ordinal, retryable: !this.nonRetryable, isFinal: this.info.isFinal };
  }

  static restore({ error: { type, message, ...details }, ...rest }: StoredFailure, more?: FailureDetails): StepFailure {
    return new StepFailure(type, message, { ...details, ...rest, ...more }).markRecorded();
  }
}

const WORKER_LOST_MESSAGE =
  'The worker stopped sending heartbeats, so it died or was cut off. The action may have had its effect.';

/** An action reports its own timeout, unless Temporal's comes first. Then its last heartbeat has what is known of its log. */
function timeoutMessage(
  { timeoutType, lastHeartbeatDetails }: TimeoutFailure,
  isChild: boolean,
  timeoutMs?: number,
): string {
  if (timeoutType === 'HEARTBEAT') return WORKER_LOST_MESSAGE;
  if (isChild) return 'The child workflow timed out.';
  // A flow can branch on the text, so a run that has seen the short one replays with it.
  if (timeoutMs === undefined || !patched(PATCHES.timeoutDetails)) return 'The attempt timed out.';
  const log = asText(asRecord(lastHeartbeatDetails).log) ?? '';
  return `The attempt timed out after ${formatDuration(timeoutMs)}. The action may have had its effect.\n${log}`.trim();
}

export interface FailedCall {
  readonly timeoutMs?: number;
  readonly isRead?: boolean;
}

/** The action returned, so another attempt would repeat any effect that it had. */
function isOutputLost({ message }: Error): boolean {
  return isNotWrittenMessage(message) && followsCurrentRules();
}

/** Turns what an activity or a child workflow threw into a step's failure. A cancellation passes through. */
export function toStepFailure(thrown: unknown, { timeoutMs, isRead = false }: FailedCall = {}): unknown {
  if (thrown instanceof StepFailure || isCancellation(thrown) || !(thrown instanceof Error)) return thrown;
  const isChild = thrown instanceof ChildWorkflowFailure;
  let reason: Error = thrown;
  while (!(reason instanceof ApplicationFailure || reason instanceof TimeoutFailure) && reason.cause instanceof Error) {
    reason = reason.cause;
  }
  if (reason instanceof TimeoutFailure) {
    const message = timeoutMessage(reason, isChild, timeoutMs);
    return new StepFailure('TIMEOUT', message, { retryable: true, cause: thrown });
  }
  if (!(reason instanceof ApplicationFailure)) return new StepFailure('FAILED', messageOf(reason), { cause: thrown });
  // The SDK's own error says only that its driver failed.
  if (reason.type === 'ExternalStorageDriverError' && reason.cause && patched(PATCHES.storeErrors)) {
    const failure = new StepFailure('FAILED', reason.cause.message, {
      retryable: isRead || !isOutputLost(reason.cause),
      cause: thrown,
    });
    return failure.nonRetryable ? failure.markExhausted() : failure;
  }
  const [details] = reason.details ?? [];
  const { status, body, retryAfterMs, usage, mayHaveActed } = (isRecord(details) ? details : {}) as FailureDetails;
  const failure = new StepFailure(reason.type ?? 'FAILED', reason.message, {
    status,
    body,
    retryAfterMs,
    usage,
    mayHaveActed,
    retryable: !reason.nonRetryable && (isRead || !isOutputLost(reason)),
    cause: thrown,
  });
  // To a `retry.if`, a write whose result could not be stored would look like one that got no answer.
  const hasReturned = isNotWrittenMessage(reason.message) || (mayHaveActed === true && body === undefined);
  return hasReturned && failure.nonRetryable && !isRead ? failure.markExhausted() : failure;
}
