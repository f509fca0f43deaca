/** The wait between two attempts, and the signal that cuts it short. */
import { defineSignal, setHandler } from '@temporalio/workflow';
import { isRecord } from '../../core/json.js';
import type { Label } from '../../core/label.js';
import { RETRY_NOW_SIGNAL } from '../../core/names.js';
import type { StepTrail, SubstepRole } from './step-trail.js';

export const BACKOFF: SubstepRole = { kind: 'recovery', name: 'backoff' };

/** Plain data, so that it can cross continue-as-new. */
export interface Backoff {
  readonly until: number;
  /** The message of the failure that it follows. */
  readonly after: string;
  /** Set once the trail shows the backoff. */
  label?: Label;
  isCutShort?: true;
}

/** What cuts each open backoff short. Temporal evaluates this module anew for each run. */
const openBackoffs = new Map<string, () => void>();

const keyOf = (step: number, substep: number): string => `${step}.${substep}`;

/** Must come before a flow sets a default signal handler, which would get this signal too. */
export function listenForRetryNow(): void {
  setHandler(defineSignal<[unknown]>(RETRY_NOW_SIGNAL), (request) => {
    if (!isRecord(request) || typeof request.step !== 'number' || typeof request.substep !== 'number') return;
    openBackoffs.get(keyOf(request.step, request.substep))?.();
  });
}

/** Lets the signal reach a backoff. One that came from an earlier run has no timer to end yet. */
export function allowRetryNow(backoff: Backoff, label: Label, endTimer?: () => void): void {
  openBackoffs.set(keyOf(label.step.n, label.n), () => {
    backoff.isCutShort = true;
    endTimer?.();
  });
}

/** Resolves when the backoff's time is up or it is cut short. */
export function backoffTimer(trail: StepTrail, label: Label, backoff: Backoff): Promise<void> {
  trail.journal.markRetried();
  const timer = backoff.isCutShort
    ? Promise.resolve()
    : trail.timer(label, backoff.until, (endTimer) => {
        allowRetryNow(backoff, label, endTimer);
      });
  // A timer that is cancelled to continue as new leaves its backoff open.
  timer.then(
    () => openBackoffs.delete(keyOf(label.step.n, label.n)),
    () => undefined,
  );
  return timer;
}

/** Ends a backoff in the trail, when no timer has ended it. */
export async function recordCutShort(trail: StepTrail, label: Label): Promise<void> {
  await trail.instant(label, undefined, () => ({ endedBy: 'retry_now' }));
}
