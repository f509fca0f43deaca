/** The forms of `step()` that call no action: a sleep, and the start of a detached flow. */
import { DETACH_TYPE } from '../core/detach.js';
import { activityIdOf, nextPath, noteStepBegins, runJournal, seedOfRun } from './code-run.js';
import { asJson } from './code-values.js';
import { watchWrite } from './compensation.js';
import { alarmAfter, alarmAt, type Alarm } from './recorder/alarm.js';
import { detachedCall } from './recorder/detached-call.js';
import { StepFailure } from './recorder/failure.js';
import { runStep, type StepSpec } from './recorder/lifecycle.js';
import { ACTION_ATTEMPTS, retryPolicy, type RetryOptions } from './recorder/retry.js';
import { detachProblem, sleepProblem } from './step-options.js';

export interface SleepOptions {
  readonly name?: string;
  /** A duration, or a moment: a Date, or text with a time zone. One that has passed wakes at once. */
  readonly sleep: string | { readonly until: Date | string };
}

export interface DetachOptions {
  readonly name?: string;
  /** A flow of the project, in YAML or TypeScript. */
  readonly workflow: string;
  readonly with?: unknown;
  /** The flow is started, and nothing waits for it. For a child's result, use `executeChild`. */
  readonly detach: true;
  /** Applies only to starting the flow. Default: 3 attempts. */
  readonly retry?: RetryOptions;
}

/** Returns the step's path. */
function begin(id: string, problem: string | undefined): string {
  if (problem !== undefined) throw new StepFailure('INVALID_DEFINITION', `step('${id}'): ${problem}`);
  noteStepBegins();
  return nextPath(id);
}

function runCall(spec: Pick<StepSpec, 'identity' | 'retry' | 'call'>): Promise<unknown> {
  return runStep(runJournal(), { ...spec, writeRetry: spec.retry, verify: [], write: [] });
}

function alarmOf({ sleep }: SleepOptions): Alarm {
  if (typeof sleep === 'string') return alarmAfter(sleep);
  const { until } = sleep;
  if (!(until instanceof Date)) return alarmAt(until);
  return alarmAt(Number.isNaN(until.getTime()) ? String(until) : until.toISOString());
}

export async function sleepStep(id: string, options: SleepOptions): Promise<unknown> {
  const path = begin(id, sleepProblem(options));
  return runCall({
    identity: { id, path, name: options.name ?? id, type: 'sleep' },
    retry: retryPolicy(undefined, 1),
    call: async (trail, role) => {
      const { wakeAt, input } = alarmOf(options);
      await trail.timer(await trail.wait(role, { for: 'sleep', until: wakeAt }, input), wakeAt);
      return null;
    },
  });
}

export async function detachStep(id: string, options: DetachOptions): Promise<unknown> {
  const path = begin(id, detachProblem(options));
  // Code may change the object between two attempts.
  const input: unknown = JSON.parse(JSON.stringify(asJson(options.with ?? null, 'with')));
  const call = detachedCall(options.workflow, input, path, `${seedOfRun()}/${path}#call`);
  const running = runCall({
    identity: { id, path, name: options.name ?? id, type: DETACH_TYPE },
    retry: retryPolicy(options.retry, ACTION_ATTEMPTS),
    call: (trail, role) => trail.action(role, { ...call, activityId: activityIdOf }),
  });
  watchWrite(running);
  return running;
}
