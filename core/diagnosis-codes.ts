/** The codes of diagnoses and warnings. They are here since settings name them too. The reference shows their comments. */

/** Each code, and whether it means that something is wrong. */
export const CODES = {
  /**
   * A worker is running a step, a local activity or the workflow's code. Also an activity that awaits asynchronous
   * completion, or that polls by failing with the category `BENIGN`.
   */
  PROGRESSING: false,
  /**
   * Work waits on a queue that has a live worker. The summary says so if the workers are full, or if a rate limit holds
   * it back.
   */
  QUEUED: false,
  /**
   * No worker takes the run's workflow task, activity or Nexus operation. The diagnosis names the queue, and queues
   * with a similar name that have served the type.
   */
  NO_WORKER: true,
  /** The deployment version that the run needs has no worker, or the deployment has no current version. */
  VERSION_UNAVAILABLE: true,
  /**
   * An activity's heartbeats stopped, a workflow task timed out, or the worker that has an activity is gone. In the
   * last case, the diagnosis says when the attempt times out.
   */
  WORKER_LOST: true,
  /** An activity waits for workers that are full and finish nothing. It names the activities that hold their slots. It is not raised while one of those heartbeats, or is within its `expect` or its usual time. */
  WORKERS_STALLED: true,
  /** After a reset, the run waits for a child that has already closed, and will never hear of it. */
  CHILD_LOST: true,
  /** A step, a local activity or a Nexus operation failed and has another attempt. */
  STEP_RETRYING: true,
  /**
   * The workflow's own loop keeps calling an activity or a child that has failed three times in a row. Calls with
   * different inputs need ten failures, unless none has succeeded and the error is the same. `BENIGN` failures do not
   * count.
   */
  STEP_FAILING: true,
  /** The whole workflow failed and has another attempt. */
  WORKFLOW_RETRYING: true,
  /**
   * The workflow's code throws or blocks, or its worker is too slow for the task. Temporal retries until that is fixed.
   */
  WORKFLOW_CODE_FAILING: true,
  /** The worker does not have the workflow type. */
  UNKNOWN_WORKFLOW_TYPE: true,
  /** The code no longer matches the history. For a sleeping run, a query makes a worker replay it. */
  NONDETERMINISM: true,
  /**
   * The server refuses what the workflow asks. The diagnosis names the limit, search attribute or endpoint, since the
   * fix may need no deploy.
   */
  COMMAND_REJECTED: true,
  /** The workflow sends more than Temporal accepts, or such a payload ended the run. */
  PAYLOAD_TOO_LARGE: true,
  /** The worker lacks the payload store, a stored value, a key or the codec. */
  PAYLOAD_UNAVAILABLE: true,
  /**
   * Only an approval, a signal or an update can move the run. If a worker answers within 2 s, the summary names those
   * that it accepts.
   */
  WAITING_FOR_INPUT: false,
  /** Only timers are open. */
  WAITING_FOR_TIMER: false,
  /** The run waits for a start delay, the next cron time or a debounce. */
  WAITING_TO_START: false,
  /**
   * The run's concurrency key is at its limit. If a worker answers within 2 s, the summary gives its place in the queue
   * and the executions that hold the slots.
   */
  WAITING_FOR_SLOT: false,
  /**
   * The run waits for a concurrency slot, and the workflow that hands those out was terminated or cannot run, as after
   * an encryption key was dropped.
   */
  SLOT_LOST: true,
  /**
   * The run waits for a concurrency slot, and each holder has a child that waits for a key which cannot come free. Keys
   * with up to 10 holders are checked.
   */
  SLOT_DEADLOCK: true,
  /** The run has taken longer than `expect` allows, and has no other fault. The summary also says what it is doing. */
  OVERDUE: true,
  /** A cancellation was requested. The run can still complete. */
  CANCEL_PENDING: false,
  /** The run or one of its activities is paused. */
  PAUSED: true,
  /** The history does not tell, as in a file that ends at a scheduled activity. */
  UNKNOWN: false,
  /** The run completed. The summary names a step that failed on the way, if one did. */
  COMPLETED: false,
  /** The run failed with a step's error. */
  STEP_FAILED: true,
  /** The run failed with an error of its own. */
  WORKFLOW_FAILED: true,
  /** The execution reached its timeout. The summary names the step that was open, and says whether the undos ran. */
  TIMED_OUT: true,
  /** An undo failed, in the execution or a child, however the run then ended. An open run can have it too. */
  UNDO_FAILED: true,
  /** The run was cancelled. The summary says who asked, and why. */
  CANCELED: false,
  /** The run was terminated. The summary says who asked, and why. */
  TERMINATED: false,
  /** Temporal terminated the run for the length or size of its history. */
  HISTORY_LIMIT: true,
  /** The run continued as new. The diagnosis gives the next run. */
  CONTINUED_AS_NEW: false,
  /** The last two or more runs of a schedule, or of a cron workflow, all failed. */
  SCHEDULE_FAILING: true,
  /**
   * A schedule has skipped or buffered two or more times behind an open run, which is named, or its runs are too slow
   * for its backlog to shrink.
   */
  SCHEDULE_BLOCKED: true,
  /**
   * Temporal paused a schedule when a run failed, under `pauseOnFailure`. It is reported until someone resumes it, or
   * pauses it with a note of their own.
   */
  SCHEDULE_PAUSED: true,
  /** A schedule has never fired, and no date matches it. One with no timing, for triggering by hand, is fine. */
  SCHEDULE_EXHAUSTED: true,
  /**
   * Temporal lacks a schedule that a flow declares, has it with other settings, or has one that is no longer declared.
   */
  SCHEDULE_DRIFT: true,
} as const;

export type DiagnosisCode = keyof typeof CODES;

export function isFault(code: DiagnosisCode): boolean {
  return CODES[code];
}

/** A warning is a future fault, or a suspected one. An open run can have several, beside any diagnosis. */
export const WARNING_CODES = [
  /** The run needs no worker now, but its task queue has none. Workers that are only full do not cause it. */
  'NO_WORKER',
  /** The run needs no worker now, but the version that it is pinned to has none. */
  'VERSION_UNAVAILABLE',
  /**
   * The history is past 80% of Temporal's default limit of 51,200 events or 50 MiB, or the run times out before its
   * next timer or attempt.
   */
  'NEAR_LIMIT',
  /**
   * The run has kept working since it was asked to cancel, and the work is not cleanup. The warning offers to terminate
   * it.
   */
  'CANCEL_IGNORED',
  /**
   * The run waits for input, and has not reacted to a failed activity or to a child that ended badly. Or the workflow
   * that it last signalled ended badly without an answer, as the holder of a mutex may. A failure that its code handled
   * does not count, nor does one in a request to a workflow that serves many.
   */
  'MAY_BE_ABANDONED',
  /**
   * An activity or the run has taken five times as long as the longest of at least five recent completed ones, and over
   * 5 s (an activity) or 30 s (a run). It is not given for timers, approvals, activities that heartbeat, chains of
   * runs, what `expect` covers, or types whose runs mostly stay open.
   */
  'UNUSUALLY_SLOW',
] as const;

export type WarningCode = (typeof WARNING_CODES)[number];
