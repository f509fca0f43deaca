/** One attempt at an action, in Temporal's terms. */
import { ActivityCancellationType, scheduleActivity, scheduleLocalActivity, workflowInfo } from '@temporalio/workflow';
import type { CallContext, CallInput } from '../../core/action-call.js';
import { COMMAND_GRACE_MS, COMMAND_REPORTING_MS } from '../../core/command-grace.js';
import { labelSummary, type Label } from '../../core/label.js';
import { localCallType } from '../../core/local-calls.js';
import { asRunMemo, MEMO_KEY } from '../../core/names.js';
import { rateLimitQueue } from '../../core/rate-limits.js';
import { heartbeatTimeoutMs } from './heartbeat-timeout.js';

export interface ActionCall {
  readonly action: string;
  readonly input: CallInput;
  readonly key: string;
  readonly timeoutMs: number;
  /** The step's own `heartbeatTimeout`, if it has one. */
  readonly heartbeatTimeout?: string;
  readonly cancelsAt?: CallContext['cancelsAt'];
  readonly runsToItsEnd?: true;
  readonly start?: CallContext['start'];
  /** An entry of `rateLimits`. */
  readonly rateLimit?: string;
  /** Whether it should be a local activity. A call with a large input is still an ordinary activity. */
  readonly isLocal?: boolean;
  /** Set where a local call is known to take nothing from local calls that are not stored yet. */
  readonly isIndependent?: boolean;
  /** Temporal numbers the activities that are given no id. */
  readonly activityId?: (label: Label) => string | undefined;
}

const ONE_ATTEMPT = {
  retry: { maximumAttempts: 1 },
  // An undo must not overtake an action that is still running.
  cancellationType: ActivityCancellationType.WAIT_CANCELLATION_COMPLETED,
} as const;

/**
 * The worker enforces a command's timeout. Temporal's comes later, or the next attempt would begin during the cleanup.
 */
function timeoutsOf({ action, timeoutMs }: ActionCall): { readonly ownMs?: number; readonly temporalMs: number } {
  const ms = Math.max(1, timeoutMs);
  return action === 'command'
    ? { ownMs: ms, temporalMs: ms + COMMAND_GRACE_MS + COMMAND_REPORTING_MS }
    : { temporalMs: ms };
}

function commonContext({ key, input }: ActionCall, label: Label): CallContext {
  return { label, key, slots: input.slots, environment: asRunMemo(workflowInfo().memo?.[MEMO_KEY])?.environment };
}

export function callActivity(call: ActionCall, label: Label, isLastAttempt: boolean): Promise<unknown> {
  const { action, input, cancelsAt, runsToItsEnd, rateLimit, activityId, start } = call;
  const { ownMs, temporalMs } = timeoutsOf(call);
  const context: CallContext = { ...commonContext(call, label), cancelsAt, runsToItsEnd, start, timeoutMs: ownMs };
  return scheduleActivity(action, [input.value, context], {
    ...ONE_ATTEMPT,
    activityId: activityId?.(label),
    // The timeout begins when a worker takes the call, so the wait on that queue is not part of it.
    taskQueue: rateLimit === undefined ? undefined : rateLimitQueue(workflowInfo().taskQueue, rateLimit),
    summary: labelSummary(label),
    startToCloseTimeout: temporalMs,
    heartbeatTimeout: heartbeatTimeoutMs(call.heartbeatTimeout, isLastAttempt),
  });
}

export function callLocally(call: ActionCall, label: Label): Promise<unknown> {
  const { action, input } = call;
  const { ownMs, temporalMs } = timeoutsOf(call);
  const context: CallContext = { ...commonContext(call, label), startedAt: Date.now(), timeoutMs: ownMs };
  return scheduleLocalActivity(localCallType(action, label.step.id), [input.value, context], {
    ...ONE_ATTEMPT,
    summary: labelSummary(label),
    startToCloseTimeout: temporalMs,
    // The tree is read from the label and the input.
    includeArgumentsInMarker: true,
  });
}
