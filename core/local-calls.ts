/** The calls of a `local: true` step, which are Temporal's local activities: their stored names, and their limits. */
import { parseDuration } from './duration.js';
import { truncate } from './json.js';

/**
 * An activity that does nothing. It starts only after its workflow task is stored, which proves that the task's local
 * calls are stored too.
 */
export const CHECKPOINT_ACTIVITY = 'steptrail.checkpoint';

/** A memo key that a run sets in each workflow task in which a local call begins, so that the task is not empty. */
export const LOCAL_MEMO_KEY = 'steptrailLocal';

export const LOCAL_CALLS = {
  /** The default and the maximum for an attempt. A run stores little else until its local calls have ended. */
  timeout: '1m',
  /** In one run. */
  atOnce: 10,
  /** Inputs and outputs all travel in one workflow task. This is also the size from which a value is offloaded by default. */
  valueBytes: 256 * 1024,
} as const;

const SEPARATOR = ': ';

/** The Web UI's timeline shows a local activity by its type alone, and replay compares it. So it ends with the step's id. */
export function localCallType(action: string, stepId: string): string {
  return `${action}${SEPARATOR}${truncate(stepId, 100)}`;
}

export function actionOfLocalCall(type: string): string {
  return type.split(SEPARATOR, 1)[0] ?? type;
}

/** The name of the action that an activity runs, whether or not it is local. */
export function actionOfActivity(info: { readonly activityType: string; readonly isLocal: boolean }): string {
  return info.isLocal ? actionOfLocalCall(info.activityType) : info.activityType;
}

/** The keys of a step, in YAML or TypeScript, that a local call may be unable to honour. */
interface CallOptions {
  readonly retry?: { readonly attempts?: unknown };
  readonly rateLimit?: unknown;
  readonly heartbeatTimeout?: unknown;
  readonly timeout?: unknown;
}

/** The key that keeps a step from being local, and why. */
export function whyNotLocal({
  retry,
  rateLimit,
  heartbeatTimeout,
  timeout,
}: CallOptions): [key: string, why: string] | undefined {
  if (retry?.attempts === 1)
    return ['retry', '`attempts: 1` promises at most one call, and a crash can repeat a local step.'];
  if (rateLimit !== undefined)
    return ['rateLimit', 'A rate limit works on a task queue, and a local step passes through none.'];
  if (heartbeatTimeout !== undefined) return ['heartbeatTimeout', 'A local step sends no heartbeats.'];
  const isShort =
    (parseDuration(timeout ?? LOCAL_CALLS.timeout) ?? Infinity) <= (parseDuration(LOCAL_CALLS.timeout) ?? 0);
  if (!isShort)
    return ['timeout', `A local step holds up its run, so its timeout must be a fixed ${LOCAL_CALLS.timeout} or less.`];
  return undefined;
}
