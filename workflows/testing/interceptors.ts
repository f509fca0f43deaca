/** Only the bundle of `steptrail test` has these, so no other worker can be given stubs or a fake clock. */
import { defaultPayloadConverter } from '@temporalio/common';
import {
  proxySinks,
  type WorkflowInterceptors,
  type WorkflowInternalsInterceptor,
  type WorkflowOutboundCallsInterceptor,
} from '@temporalio/workflow';
import { readTimerSummary } from '../../core/label.js';
import { isReservedName } from '../../core/names.js';
import { CaseRun } from './case-run.js';
import { OpenCommands } from './open-commands.js';
import { CONTEXT_HEADER, type TestContext, type TestSinks } from './protocol.js';

/** The shortest timer there is. It starts a new workflow task, and leaves the timer's events in history. */
const INSTANT_MS = 1;

// Temporal evaluates this module anew for each run. The keeper of a concurrency key has no case, and keeps real time.
let run: CaseRun | undefined;
const open = new OpenCommands();
let isAnsweringQuery = false;
let lastResult: Promise<unknown> = Promise.resolve();

/** Results are delivered in the order of the calls, so that a case runs the same way each time. */
function inOrder(result: Promise<unknown>): Promise<unknown> {
  lastResult = Promise.allSettled([lastResult, result]);
  return lastResult.then(() => result);
}

const outbound: WorkflowOutboundCallsInterceptor = {
  async startTimer(input, next) {
    if (!run) return next(input);
    const isPause = typeof readTimerSummary(input.options?.summary ?? '') === 'object';
    if (input.durationMs > INSTANT_MS) await run.clock.until(run.clock.now + input.durationMs, isPause);
    return next({ ...input, durationMs: INSTANT_MS });
  },
  scheduleActivity: (input, next) => (run ? inOrder(next(run.activity(input))) : next(input)),
  scheduleLocalActivity(input, next) {
    if (!run) return next(input);
    const result = next(run.activity(input));
    return isReservedName(input.activityType) ? result : inOrder(result);
  },
  startChildWorkflowExecution: (input, next) => next(run?.child(input) ?? input),
  continueAsNew: (input, next) => next(run?.nextRun(input, open.isCancelled) ?? input),
};

const internals: WorkflowInternalsInterceptor = {
  activate(input, next) {
    const jobs = input.activation.jobs ?? [];
    isAnsweringQuery = jobs.some(({ queryWorkflow }) => queryWorkflow);
    for (const job of jobs) open.received(job);
    next(input);
  },
  concludeActivation(input, next) {
    // A query changes nothing, and a report says that something has changed.
    if (isAnsweringQuery) return next(input);
    // The timers of a run that keeps real time are long, and no case waits for them.
    for (const command of input.commands) if (run ?? !command.startTimer) open.sent(command);
    proxySinks<TestSinks>().test.report({
      caseId: run?.context.caseId,
      scope: run?.context.scope ?? '',
      isBusy: open.isBusy || run?.context.isTimingOut === true,
      isCancelled: open.isCancelled,
      children: open.children,
      timers: run?.clock.timers ?? [],
      calls: run?.newCalls.splice(0) ?? [],
    });
    return next({ commands: [...input.commands, ...(run?.closingCommands() ?? [])] });
  },
};

export function interceptors(): WorkflowInterceptors {
  return {
    inbound: [
      {
        execute(input, next) {
          const header = input.headers[CONTEXT_HEADER];
          if (!header) return next(input);
          run = new CaseRun(defaultPayloadConverter.fromPayload<TestContext>(header));
          if (run.context.isCancelled) open.isCancelled = true;
          return run.execute(input.args, () => next(input));
        },
      },
    ],
    outbound: [outbound],
    internals: [internals],
  };
}
