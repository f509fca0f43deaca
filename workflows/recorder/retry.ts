import { badDurationMessage, parseDuration } from '../../core/duration.js';
import { truncate, messageOf } from '../../core/json.js';
import type { StepError } from '../../core/label.js';
import { BACKOFF, backoffTimer, recordCutShort, type Backoff } from './backoff.js';
import { StepFailure } from './failure.js';
import type { StepTrail, SubstepRole } from './step-trail.js';

export interface RetryOptions {
  /** Attempts in all. 1 means at most once, even if a worker dies. */
  readonly attempts?: number;
  /** The wait before the second attempt. Default `1s`. */
  readonly delay?: string;
  /** What each wait is multiplied by. Default 2. */
  readonly backoff?: number;
  /** The longest wait, unless a server's Retry-After asks for more. Default `1m`, or `delay` if that is longer. */
  readonly maxDelay?: string;
  /** Decides whether to try again after an error, in place of the default. */
  readonly if?: (error: StepError) => boolean;
}

export interface RetryPolicy {
  readonly attempts: number;
  readonly delayMs: number;
  readonly backoff: number;
  readonly maxDelayMs: number;
  readonly condition?: RetryOptions['if'];
}

export const ACTION_ATTEMPTS = 3;
export const ACTION_TIMEOUT = '5m';

export function durationMs(value: unknown): number {
  const ms = parseDuration(value);
  if (ms === undefined) throw new StepFailure('EXPRESSION', badDurationMessage(value));
  return ms;
}

export function retryPolicy(options: RetryOptions | undefined, defaultAttempts: number): RetryPolicy {
  const delayMs = durationMs(options?.delay ?? '1s');
  return {
    attempts: options?.attempts ?? defaultAttempts,
    delayMs,
    backoff: options?.backoff ?? 2,
    maxDelayMs: options?.maxDelay === undefined ? Math.max(delayMs, 60_000) : durationMs(options.maxDelay),
    condition: options?.if,
  };
}

/** A condition that throws must not count as false, so it fails the step, and quotes the error that it was given. */
function holds(condition: NonNullable<RetryPolicy['condition']>, failure: StepFailure): boolean {
  let reason: string;
  try {
    const answer: unknown = condition(failure.error);
    if (typeof answer === 'boolean') return answer;
    reason = 'it must give true or false.';
  } catch (error) {
    reason = messageOf(error);
  }
  const message = `The \`if\` of \`retry\` could not be decided: ${reason}\nIt was asked about this error: ${truncate(failure.message, 1000)}`;
  throw new StepFailure('EXPRESSION', message).markExhausted();
}

/**
 * When to make the next attempt after one that failed, or undefined when there is to be none.
 *
 * @param mayRepeat For a container: whether the work can be repeated at all. It is then tried again after any error.
 * @throws StepFailure when the policy's condition fails.
 */
export function nextAttemptAt(
  policy: RetryPolicy,
  attempt: number,
  failure: StepFailure,
  mayRepeat?: boolean,
): number | undefined {
  if (attempt >= policy.attempts) return undefined;
  const triesAgain = policy.condition
    ? (mayRepeat ?? failure.mayBeRetried) && holds(policy.condition, failure)
    : (mayRepeat ?? failure.allowsRetry);
  if (!triesAgain) return undefined;
  const grown = policy.delayMs === 0 ? 0 : policy.delayMs * policy.backoff ** (attempt - 1);
  return Date.now() + Math.round(Math.max(Math.min(grown, policy.maxDelayMs), failure.info.retryAfterMs ?? 0));
}

/** Retries one substep alone, inside one attempt of its step. */
export async function retryInPlace<T>(
  trail: StepTrail,
  policy: RetryPolicy,
  role: SubstepRole,
  work: (role: SubstepRole) => Promise<T>,
): Promise<T> {
  const { attempts } = policy;
  for (let attempt = 1; ; attempt++) {
    try {
      return await work({
        ...role,
        try: attempt > 1 ? attempt : undefined,
        attempts,
        hasRetryIf: policy.condition && true,
      });
    } catch (error) {
      if (!(error instanceof StepFailure)) throw error;
      const until = nextAttemptAt(policy, attempt, error);
      if (until === undefined) throw error.markExhausted();
      const label = await trail.wait(
        { ...BACKOFF, try: attempt + 1 },
        { for: 'backoff', until, attempts },
        { after: error.message },
      );
      const backoff: Backoff = { until, after: error.message };
      await backoffTimer(trail, label, backoff);
      if (backoff.isCutShort) await recordCutShort(trail, label);
    }
  }
}
