import { defaultPayloadConverter, msOptionalToNumber, type Duration } from '@temporalio/common';
import type { coresdk } from '@temporalio/proto';
import {
  CancellationScope,
  condition,
  scheduleActivity,
  workflowInfo,
  type ActivityInput,
  type ContinueAsNewInput,
  type Headers,
  type LocalActivityInput,
  type StartChildWorkflowExecutionInput,
} from '@temporalio/workflow';
import { joinPath, readLabel } from '../../core/label.js';
import { asRecord, asText } from '../../core/loose.js';
import { isReservedName, LABEL_MEMO_KEY } from '../../core/names.js';
import { TestClock } from './clock.js';
import { callPath, matchesPath } from './paths.js';
import { CHILD_STUB_ACTIVITY, CONTEXT_HEADER, type ScheduledCall, type TestContext } from './protocol.js';

/** A stub takes none of the case's time, so a slow machine must not time it out. */
const STUB_TIMEOUTS = {
  startToCloseTimeout: '1h',
  scheduleToCloseTimeout: undefined,
  scheduleToStartTimeout: undefined,
  heartbeatTimeout: undefined,
} as const;

/** One run of a test case. It puts the run, and all that the run starts, on the case's clock and task queue. */
export class CaseRun {
  readonly clock: TestClock;
  /** The calls that have not been reported to the test yet. */
  readonly newCalls: ScheduledCall[] = [];
  #hasTimedOut = false;

  constructor(readonly context: TestContext) {
    this.clock = new TestClock(context.now);
  }

  async execute(args: readonly unknown[], runFlow: () => Promise<unknown>): Promise<unknown> {
    const { scope, stubbed, isTimingOut, executionDeadline = Infinity, runDeadline = Infinity } = this.context;
    if (isTimingOut) return condition(() => false);
    this.clock.install();
    if (stubbed.some((pattern) => matchesPath(pattern, scope)))
      return scheduleActivity(CHILD_STUB_ACTIVITY, [args[0]], { ...STUB_TIMEOUTS, retry: { maximumAttempts: 1 } });
    const deadline = Math.min(executionDeadline, runDeadline);
    if (deadline < Infinity)
      void CancellationScope.nonCancellable(() => this.clock.until(deadline)).then(() => (this.#hasTimedOut = true));
    return runFlow();
  }

  /**
   * Only Temporal can end a run as TIMED_OUT, so one whose time is up continues as a run with a timeout of a
   * millisecond. As with a real timeout, none of its code may see that or delay it, so the command is issued directly.
   */
  closingCommands(): coresdk.workflow_commands.IWorkflowCommand[] {
    if (!this.#hasTimedOut) return [];
    const { workflowType, taskQueue } = workflowInfo();
    const headers = this.#headers({ isTimingOut: true });
    return [
      {
        continueAsNewWorkflowExecution: { workflowType, taskQueue, headers, workflowRunTimeout: { nanos: 1_000_000 } },
      },
    ];
  }

  /** Notes the call's path, by which the worker finds its stub. */
  activity<Input extends ActivityInput | LocalActivityInput>(input: Input): Input {
    const path = this.#pathOf(input);
    if (path === undefined) return input;
    const activityId = ('activityId' in input.options ? input.options.activityId : undefined) ?? String(input.seq);
    this.newCalls.push({ activityId, path });
    const isReal = this.context.real.some((pattern) => matchesPath(pattern, path));
    const options = {
      ...input.options,
      ...(!isReal && STUB_TIMEOUTS),
      // A rate limit has a queue of its own.
      taskQueue: workflowInfo().taskQueue,
      // Temporal retries a plain activity by its own clock.
      retry: { ...input.options.retry, initialInterval: 1, maximumInterval: 1 },
    };
    return { ...input, options };
  }

  /** Undefined for what Steptrail calls for itself. A plain activity has no step, and goes by its name. */
  #pathOf({ activityType, args }: ActivityInput | LocalActivityInput): string | undefined {
    const { scope } = this.context;
    if (activityType === CHILD_STUB_ACTIVITY) return scope;
    const call = asRecord(args[1]);
    const label = readLabel(call.label);
    if (label) return joinPath(scope, callPath(label, asText(call.key) ?? ''));
    return isReservedName(activityType) ? undefined : joinPath(scope, activityType);
  }

  child(input: StartChildWorkflowExecutionInput): StartChildWorkflowExecutionInput {
    const { workflowExecutionTimeout, workflowRunTimeout, ...options } = input.options;
    const label = readLabel(options.memo?.[LABEL_MEMO_KEY]);
    const headers = this.#headers({
      scope: joinPath(this.context.scope, label ? callPath(label, '') : input.workflowType),
      executionDeadline: this.#deadlineAfter(workflowExecutionTimeout),
      runDeadline: this.#deadlineAfter(workflowRunTimeout),
      isCancelled: false,
    });
    return { ...input, headers, options: { ...options, taskQueue: workflowInfo().taskQueue } };
  }

  nextRun(input: ContinueAsNewInput, isCancelled: boolean): ContinueAsNewInput {
    const { workflowRunTimeout, ...options } = input.options;
    const headers = this.#headers({ runDeadline: this.#deadlineAfter(workflowRunTimeout), isCancelled });
    return { ...input, headers, options: { ...options, taskQueue: workflowInfo().taskQueue } };
  }

  #deadlineAfter(timeout: Duration | undefined): number | undefined {
    // eslint-disable-next-line @typescript-eslint/no-deprecated -- The SDK has no other way to read its own durations.
    const ms = msOptionalToNumber(timeout);
    return ms ? this.clock.now + ms : undefined;
  }

  #headers(changes: Partial<TestContext>): Headers {
    const context: TestContext = { ...this.context, now: this.clock.now, ...changes };
    return { [CONTEXT_HEADER]: defaultPayloadConverter.toPayload(context) };
  }
}
