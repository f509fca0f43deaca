/**
 * The stored format of `debounce`. The first start of a key creates an execution whose first run only waits. Later
 * starts are signals to that run, which then continues as new with the last of them. Temporal does not let a run close
 * while it has an unread signal, so a start is either received or refused, and never lost.
 */

/** The workflow type, task queue and id prefix of the record that points to a key's waiting execution. */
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
  /** The time of the start that created this run. */
  readonly at: number;
  /**
   * The id of that start. Absent if a schedule or Temporal's own tools started the run: it must then find out whether
   * another run already waits for the key.
   */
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
