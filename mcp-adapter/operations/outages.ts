import { setTimeout as delay } from 'node:timers/promises';
import { OutageError } from '../../core/errors.js';
import { finishesBefore, withTimeLimit } from '../async.js';

/** Jittered, so that waits which failed together do not all retry together. */
const PAUSE_MS = { least: 200, spread: 800 };
/** A call to a stalled Temporal fails only after 7 s, which would take the longest wait past its client's 60 s. */
const GRACE_MS = 4000;

async function endsInTime(reading: Promise<unknown>, deadline: AbortSignal): Promise<boolean> {
  if (await finishesBefore(reading, deadline)) return true;
  return withTimeLimit(GRACE_MS, undefined, (grace) => finishesBefore(reading, grace));
}

/**
 * Repeats a read while Temporal is down, stalled or too busy. If `deadline` comes first, the last error is thrown,
 * since what was read before the outage may no longer be true.
 */
export async function retryDuringOutages<T>(deadline: AbortSignal, read: () => Promise<T>): Promise<T> {
  let outage: OutageError | undefined;
  for (;;) {
    try {
      const reading = read();
      if (!outage || (await endsInTime(reading, deadline))) return await reading;
    } catch (error) {
      if (!(error instanceof OutageError)) throw error;
      outage = error;
    }
    const pauseMs = PAUSE_MS.least + Math.random() * PAUSE_MS.spread;
    const hasTimeLeft = await delay(pauseMs, true, { signal: deadline }).catch(() => false);
    if (!hasTimeLeft) throw outage;
  }
}
