/**
 * A `workflow` step with `detach: true` starts its flow from an activity, and not as Temporal's child workflow. Temporal
 * counts even an abandoned child among its parent's 2,000 pending ones, and writes its result into the parent's history.
 * As an activity, the start is a write like any other. Runs in flight store all that is here.
 */
import type { RunMemo } from './names.js';
import type { RunLabels } from './run-labels.js';

/** The `type` of a step with `detach`. */
export const DETACH_TYPE = 'detach';

const ACTIVITY_PREFIX = 'steptrail.detach: ';

/** The activity's type. Its first argument is the flow's input. */
export const detachActivity = (flowName: string): string => ACTIVITY_PREFIX + flowName;

/** The flow that an activity of this type starts, if it starts one. */
export function detachedFlowOf(activityType: string): string | undefined {
  return activityType.startsWith(ACTIVITY_PREFIX) ? activityType.slice(ACTIVITY_PREFIX.length) : undefined;
}

/** How to start the flow. It travels in the activity's second argument. */
export interface DetachedStart {
  /** Derived from the call's idempotency key, so that a repeated call finds the execution and starts no other. */
  readonly executionId: string;
  /** The interpreter's state, for a YAML flow. */
  readonly state?: unknown;
  readonly memo: RunMemo;
  readonly labels: RunLabels;
  readonly timeoutMs?: number;
}
