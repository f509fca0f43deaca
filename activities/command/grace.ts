/** How long a command has between SIGTERM and SIGKILL. It must be gone before Temporal lets a retry or an undo begin. */
import type { Info } from '@temporalio/activity';
import { COMMAND_GRACE_MS, COMMAND_REPORTING_MS } from '../../core/command-grace.js';

/**
 * Temporal gives up on a dead worker one heartbeat timeout after its last heartbeat. By the worker's death, 40% of that
 * time may have passed.
 */
export function graceAfterDeathMs({ heartbeatTimeoutMs = 0 }: Info): number {
  return heartbeatTimeoutMs > 0 ? Math.min(COMMAND_GRACE_MS, heartbeatTimeoutMs / 2) : COMMAND_GRACE_MS;
}

export function graceMs({ startToCloseTimeoutMs }: Info, elapsedMs: number): number {
  const leftMs = (startToCloseTimeoutMs || Infinity) - elapsedMs;
  return Math.min(COMMAND_GRACE_MS, Math.max(leftMs / 2, leftMs - COMMAND_REPORTING_MS));
}
