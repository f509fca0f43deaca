/** What `steptrail test` and its runs say to each other. None of it outlives the test. */
import type { Sinks } from '@temporalio/workflow';

export const CONTEXT_HEADER = 'steptrail-test';
export const CLOCK_SIGNAL = 'steptrail.test.clock';
/** All that a stubbed child workflow does. */
export const CHILD_STUB_ACTIVITY = 'steptrail.test.child';

/** What a run of a case is started with, and passes to its children and its next run. */
export interface TestContext {
  readonly caseId: string;
  /** The case's time, which stands still until the clock signal moves it. */
  readonly now: number;
  /** The path of the step that started this execution. Empty for the flow under test. */
  readonly scope: string;
  /** The patterns of the case's stubs, by whether they let the real action run. */
  readonly stubbed: readonly string[];
  readonly real: readonly string[];
  /** When the execution, and when this run, times out. */
  readonly executionDeadline?: number;
  readonly runDeadline?: number;
  readonly isCancelled?: boolean;
  /** This run is there only to be timed out by Temporal. */
  readonly isTimingOut?: boolean;
}

export interface ClockMove {
  readonly now: number;
  /** The ids of this run's timers that are due. */
  readonly fires: readonly number[];
}

export interface PendingTimer {
  readonly id: number;
  readonly at: number;
  /** Whether it ends a step's sleep or backoff, and so cancels nothing. */
  readonly isPause: boolean;
}

export interface ScheduledCall {
  readonly activityId: string;
  readonly path: string;
}

export interface AwaitedChild {
  readonly executionId: string;
  readonly isCancelled: boolean;
}

/** A run's state after an activation. */
export interface RunReport {
  /** Undefined for the keeper of a concurrency key. */
  readonly caseId?: string;
  readonly scope: string;
  /** Whether it waits for something that Temporal will bring with no help, such as an activity's result. */
  readonly isBusy: boolean;
  readonly isCancelled: boolean;
  readonly children: readonly AwaitedChild[];
  readonly timers: readonly PendingTimer[];
  /** The calls since the last report, in order. */
  readonly calls: readonly ScheduledCall[];
}

export interface TestSinks extends Sinks {
  readonly test: { readonly report: (report: RunReport) => void };
}
