/** Sends a running action's heartbeats, and reports why the action was told to stop. */
import type { Context } from '@temporalio/activity';
import type { CallContext } from '../../core/action-call.js';
import { messageOf } from '../../core/json.js';
import { serverNow } from '../../project/temporal/server-clock.js';
import { nextHeartbeatMs, type HeartbeatTiming } from './heartbeat-interval.js';

const MAX_TIMER_MS = 2 ** 31 - 1;

/** Temporal's own timeout carries no output, so an action with a log stops this much earlier, to report it. */
const reportingMs = (timeoutMs: number): number => Math.min(500, timeoutMs / 5);

export type StopReason =
  | 'cancelled'
  | 'timedOut'
  | 'paused'
  | 'reset'
  /** Temporal no longer waits for this attempt: someone completed or failed it, or its run has closed. */
  | 'notFound'
  | 'heartbeatFailed'
  | 'workerStopped';

/** What a running action has written, scrubbed of secrets. */
export interface ActionLog {
  /** The end of the log, for a heartbeat. */
  latest(): string;
  /** A failure's message and `body`: `headline`, followed by the end of the log. */
  report(headline: string): { readonly message: string; readonly body: unknown };
}

function stopReasonOf({ cancellationDetails: details, cancellationSignal }: Context): StopReason {
  if (details?.cancelRequested) return 'cancelled';
  if (details?.timedOut) return 'timedOut';
  if (details?.reset) return 'reset';
  if (details?.paused) return 'paused';
  if (details?.notFound) return 'notFound';
  return messageOf(cancellationSignal.reason) === 'HEARTBEAT_DETAILS_CONVERSION_FAILED'
    ? 'heartbeatFailed'
    : 'workerStopped';
}

export class AttemptWatch {
  stopReason: StopReason | undefined;
  log: ActionLog | undefined;
  readonly timeoutMs: number;
  readonly #controller = new AbortController();
  readonly #startedAt = performance.now();
  readonly #temporalTimeoutMs: number;
  #heartbeat: NodeJS.Timeout | undefined;
  #timeout: NodeJS.Timeout | undefined;

  readonly #onWorkerStop = (): void => {
    this.#stop('workerStopped');
  };

  constructor(
    activity: Context,
    pace: HeartbeatTiming,
    private readonly workerStopping?: AbortSignal,
    { timeoutMs: ownTimeoutMs, runsToItsEnd }: Pick<CallContext, 'timeoutMs' | 'runsToItsEnd'> = {},
  ) {
    workerStopping?.addEventListener('abort', this.#onWorkerStop);
    activity.cancellationSignal.addEventListener('abort', () => {
      const reason = stopReasonOf(activity);
      if (!runsToItsEnd || reason !== 'cancelled') this.#stop(reason);
    });
    this.#temporalTimeoutMs = activity.info.startToCloseTimeoutMs || Infinity;
    this.timeoutMs = ownTimeoutMs ?? this.#temporalTimeoutMs;
    this.#stopAfter(this.timeoutMs);
    // Temporal knows nothing of a local activity until it has ended.
    if (!activity.info.isLocal) this.#beatLater(activity, pace);
  }

  get signal(): AbortSignal {
    return this.#controller.signal;
  }

  showLog(log: ActionLog): void {
    this.log = log;
    this.#stopAfter(Math.min(this.timeoutMs, this.#temporalTimeoutMs - reportingMs(this.#temporalTimeoutMs)));
  }

  end(): void {
    this.workerStopping?.removeEventListener('abort', this.#onWorkerStop);
    clearTimeout(this.#timeout);
    clearTimeout(this.#heartbeat);
  }

  #beatLater(activity: Context, pace: HeartbeatTiming): void {
    const beat = (): void => {
      this.#beatLater(activity, pace);
      activity.heartbeat(this.log && { log: this.log.latest() });
    };
    this.#heartbeat = setTimeout(beat, nextHeartbeatMs(activity.info, pace, serverNow()));
  }

  /** @param ms Counted from the attempt's start. */
  #stopAfter(ms: number): void {
    clearTimeout(this.#timeout);
    const leftMs = Math.max(0, ms - (performance.now() - this.#startedAt));
    // Node would fire a longer timer at once. Temporal's own timeout still applies.
    if (leftMs > MAX_TIMER_MS) return;
    this.#timeout = setTimeout(() => {
      this.#stop('timedOut');
    }, leftMs);
  }

  #stop(reason: StopReason): void {
    this.stopReason ??= reason;
    this.#controller.abort();
  }
}
