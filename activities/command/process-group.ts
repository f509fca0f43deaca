import { setTimeout as delay } from 'node:timers/promises';
import { systemCode } from '../../core/errors.js';

/** Windows has no process groups, and no signal that a program can catch. */
export const HAS_PROCESS_GROUPS = process.platform !== 'win32';

const POLL_MS = 20;

/** Signals a process group: a program and what it started. Returns whether any process was still there. */
function signalGroup(leader: number, signal: NodeJS.Signals | 0): boolean {
  try {
    return process.kill(HAS_PROCESS_GROUPS ? -leader : leader, signal);
  } catch (error) {
    return systemCode(error) === 'EPERM';
  }
}

/** Sends SIGTERM, and SIGKILL to whatever is left after the grace period. */
export async function stopGroup(leader: number, graceMs: number): Promise<void> {
  const until = performance.now() + graceMs;
  let isAlive = signalGroup(leader, 'SIGTERM');
  while (isAlive && performance.now() < until) {
    await delay(POLL_MS);
    isAlive = signalGroup(leader, 0);
  }
  if (isAlive) signalGroup(leader, 'SIGKILL');
}
