/** Decides when a running action sends its next heartbeat. */
import type { Context } from '@temporalio/activity';
import { HEARTBEAT } from '../../core/heartbeats.js';

/** How long a run takes to cancel its actions once a timeout has fired. */
const CANCELLING_MS = 300;

export interface HeartbeatTiming {
  /** The project's time between heartbeats. */
  readonly intervalMs: number;
  /** When the timeout of a step around the action runs out, and so a cancellation is to be expected. */
  readonly cancelsAt?: number;
}

type Timeouts = Pick<Context['info'], 'heartbeatTimeoutMs' | 'startToCloseTimeoutMs'>;

/** A short heartbeat timeout needs more heartbeats, unless the attempt's own timeout would come first. */
function usualIntervalMs({ heartbeatTimeoutMs = 0, startToCloseTimeoutMs }: Timeouts, intervalMs: number): number {
  const canExpire = heartbeatTimeoutMs > 0 && heartbeatTimeoutMs < (startToCloseTimeoutMs || Infinity);
  return canExpire ? Math.min(intervalMs, 0.4 * heartbeatTimeoutMs) : intervalMs;
}

/**
 * Without a heartbeat at `cancelsAt`, an action could overrun that timeout by a whole interval, and even succeed.
 * The cancellation may be late, so quick heartbeats follow, but for one interval only, since each may be billed.
 */
export function nextHeartbeatMs(
  timeouts: Timeouts,
  { intervalMs, cancelsAt = Infinity }: HeartbeatTiming,
  now: number,
): number {
  const usualMs = usualIntervalMs(timeouts, intervalMs);
  const leftMs = cancelsAt - now;
  if (leftMs > 0) return Math.min(usualMs, leftMs + CANCELLING_MS);
  return -leftMs < intervalMs ? Math.min(usualMs, HEARTBEAT.shortestIntervalMs) : usualMs;
}
