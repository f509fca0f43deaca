import { parseDuration } from '../../core/duration.js';
import { HEARTBEAT, HEARTBEAT_TIMEOUT_GLOBAL } from '../../core/heartbeats.js';

/** The last attempt gets a longer timeout, since timing it out fails the step. */
const LAST_ATTEMPT_FACTOR = 4;

/**
 * How long an attempt's worker may be silent before Temporal fails the attempt.
 * @param ofStep The step's own `heartbeatTimeout`, which applies unchanged to every attempt.
 */
export function heartbeatTimeoutMs(ofStep: string | undefined, isLastAttempt: boolean): number {
  const ofProject = (Reflect.get(globalThis, HEARTBEAT_TIMEOUT_GLOBAL) as number | undefined) ?? HEARTBEAT.timeoutMs;
  return parseDuration(ofStep) ?? ofProject * (isLastAttempt ? LAST_ATTEMPT_FACTOR : 1);
}
