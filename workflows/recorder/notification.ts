/** Tells people that an approval waits, for YAML and TypeScript alike. */
import { CancellationScope, condition, isCancellation } from '@temporalio/workflow';
import type { CallInput } from '../../core/action-call.js';
import { inputSuffix } from '../../core/digest.js';
import type { WaitingApproval } from '../../core/notification.js';
import { StepFailure } from './failure.js';
import { ACTION_ATTEMPTS, retryInPlace, retryPolicy } from './retry.js';
import type { StepTrail, SubstepRole } from './step-trail.js';

/** Shorter than an action's usual timeout, since a run cannot continue as new while an attempt is open. */
const ATTEMPT_TIMEOUT_MS = 60_000;

export interface Notification {
  readonly approval: WaitingApproval;
  readonly uses: string;
  /** Throws a StepFailure if it cannot be worked out. */
  readonly input: () => CallInput;
  /** What the idempotency key begins with. */
  readonly key: string;
}

async function send(trail: StepTrail, notification: Notification): Promise<void> {
  const { approval, uses: action } = notification;
  const role: SubstepRole = { kind: 'tool', name: `notify: ${action}` };
  try {
    const input = notification.input();
    // Another question is another call, even if the text that is sent stays the same.
    const key = notification.key + inputSuffix(action, [input.value, approval.questionId]);
    await retryInPlace(trail, retryPolicy(undefined, ACTION_ATTEMPTS), role, (tried) =>
      trail.action(tried, { action, input, key, timeoutMs: ATTEMPT_TIMEOUT_MS }),
    );
  } catch (error) {
    if (!(error instanceof StepFailure) || error.isRecorded) throw error;
    await trail.instant(role, undefined, () => Promise.reject(error));
  }
}

/**
 * Makes the call, and returns the message of its failure, if it had one. The approval keeps waiting either way. It
 * gives up once a decision has come, so that no backoff delays the decision.
 */
export async function notifyUntilDecided(
  trail: StepTrail,
  notification: Notification,
  isDecided: () => boolean,
): Promise<string | undefined> {
  const outer = CancellationScope.current();
  const scope = new CancellationScope();
  const cancel = (): void => {
    scope.cancel();
  };
  scope.run(() => condition(isDecided)).then(cancel, () => undefined);
  try {
    await scope.run(() => send(trail.marking({ notifies: notification.approval.path }), notification));
    return undefined;
  } catch (error) {
    if (error instanceof StepFailure) return error.message;
    if (isCancellation(error) && !outer.consideredCancelled) return undefined;
    throw error;
  } finally {
    cancel();
  }
}
