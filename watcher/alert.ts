/** The types of alerts and of their receivers. */
import type { ShownGroup } from '../mcp-adapter/replies/groups.js';

/** The causes that are the watcher's own, and have no group. */
export const UNREACHABLE = 'TEMPORAL_UNREACHABLE';
export const MANY_CAUSES = 'MANY_CAUSES';

export interface Alert {
  /** For a person. No text of a run can mention a channel or add a link in it. */
  readonly text: string;
  readonly state: 'firing' | 'resolved';
  /** The same in every process, and in a cause's firing and resolved alerts. */
  readonly cause: string;
  /** As `workflow_health` shows it. When the cause has resolved, as it was last seen. */
  readonly group: ShownGroup | null;
  readonly consoleUrl: string | null;
}

/** Somewhere that alerts go. Each has an `Outbox` of its own, which does the queueing and the retries. */
export interface Receiver {
  /** For logs and metrics, so never a URL. */
  readonly name: string;
  /** Whether it forgets a firing alert unless the alert is sent repeatedly. */
  readonly needsRepeats?: boolean;
  /**
   * Makes one attempt, and throws if another is needed. An attempt whose answer was lost is made again.
   * The alerts of one cause come one at a time and in order. Those of different causes may overlap.
   */
  send(alert: Alert, signal: AbortSignal): Promise<void>;
}

/** A receiver's refusal that says how long to wait before the next attempt. */
export class RetryLaterError extends Error {
  constructor(
    message: string,
    readonly waitMs: number,
  ) {
    super(message);
  }
}
