/**
 * What `debounce` stores, as docs/internals/formats.md describes it. The first start of a key makes an execution whose first run
 * only waits. Later starts are signals to that very run, which then continues as new with the last of them. Temporal does
 * not let a run close while it has an unread signal, so a start is either taken by that run or refused, and never lost.
 */

/** The type, the task queue and the start of the id of the record that names the execution which waits for a key. */
export const DEBOUNCE_WORKFLOW = 'steptrail.debounce';
/** The signal that brings the waiting run a later start. */
export const LATER_START = 'steptrail.debounce.start';
/** Local activities of the waiting run. */
export const JOIN_DEBOUNCE = 'steptrail.debounce.join';
export const CLOSE_DEBOUNCE = 'steptrail.debounce.close';
/** The local activity by which a TypeScript run is sent the signals that came while it waited. */
export const RESEND_SIGNALS = 'steptrail.debounce.resend';

export interface DebounceSettings {
  readonly key: string;
  readonly periodMs: number;
  readonly maxMs?: number;
}

/** In the memo of the run that waits. */
export interface DebounceWait extends DebounceSettings {
  /** When its own start was made. */
  readonly at: number;
  /** The id of that start. Absent in a run that a schedule or Temporal's own tools started, which has yet to find out whether another waits. */
  readonly openedBy?: string;
}

/** In the memo of the runs that do the work. */
export interface Debounced {
  readonly starts: number;
  readonly lastAt: number;
  /** The run that waited. */
  readonly runId: string;
}

/** When the wait ends, unless another start comes. */
export function dueAt({ at, periodMs, maxMs = Infinity }: DebounceWait, lastAt: number): number {
  return Math.min(lastAt + periodMs, at + maxMs);
}

export function isDebounceOperation(name: string): boolean {
  return name.startsWith(`${DEBOUNCE_WORKFLOW}.`);
}
