/** How often a running action reports to Temporal, and how long its worker may be silent before it is given up. */
import { badDurationMessage, parseDuration } from './duration.js';

export const HEARTBEAT = {
  /**
   * A stall can begin just before a heartbeat is due, so the longest stall that is sure to be survived is this minus
   * the interval.
   */
  timeoutMs: 30_000,
  /** Temporal Cloud bills each heartbeat, and a cancellation reaches an action only in the answer to one. */
  intervalMs: 11_000,
  /** On the embedded Temporal, heartbeats cost nothing. */
  devIntervalMs: 1000,
  /** The SDK sends no two heartbeats of an action closer together than this. */
  shortestIntervalMs: 1000,
  shortestTimeoutMs: 2000,
} as const;

/**
 * The global variable in a workflow bundle that holds the project's heartbeat timeout. Replay does not compare
 * timeouts, so it may change.
 */
export const HEARTBEAT_TIMEOUT_GLOBAL = '__STEPTRAIL_HEARTBEAT_TIMEOUT_MS__';

/** What is wrong with a `heartbeatTimeout`, if anything. */
export function heartbeatTimeoutProblem(value: unknown): string | undefined {
  const ms = parseDuration(value);
  if (ms === undefined) return badDurationMessage(value);
  return ms < HEARTBEAT.shortestTimeoutMs ? 'must be 2s or longer, since heartbeats are at least 1s apart.' : undefined;
}
