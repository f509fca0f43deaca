/** Warns of a run whose code caught a cancellation and kept working. Cleanup after a cancellation does not count. */
import { isMessage } from '../reset-plan.js';
import { groupBy } from '../stats/samples.js';
import { isOpen, type Step } from '../step.js';
import { stepTitle, timeAndAge } from '../words.js';
import { haveSameInput, isCallStep, isTimer, sequentialCount } from './calls.js';
import type { Facts, WarningRule } from './diagnosis.js';
import { terminate } from './remedies.js';

/** Long enough for an answer that its cleanup may wait for. */
const IDLE_MS = 60_000;
/** Cleanup pauses for less than this between its calls. */
const LONG_WAIT_MS = 600_000;
const MIN_ROUNDS = 3;
/** This many of a completed run's last calls may be its `finally` block, which a cancelled run executes too. */
const MAX_CLOSING_CALLS = 3;

interface WorkAfterCancel {
  /** Completes "The run was asked to cancel, and". */
  readonly text: string;
  readonly step?: Step;
}

/** Whether the rule would compare the run with completed ones. */
export function outlastsCancellation({ execution: { run }, now }: Facts): boolean {
  return !run.isInterpreted && run.cancelRequest !== undefined && now - run.cancelRequest.time > IDLE_MS;
}

/** A step by which it has gone back to what it did before the request. */
function resumedWork(before: readonly Step[], since: readonly Step[]): Step | undefined {
  const earlier = groupBy(before, ({ nodeId }) => nodeId);
  // Cleanup may poll as the work did, but it first calls something of its own.
  if (since.some((step) => isCallStep(step) && !earlier.has(step.nodeId))) return undefined;
  for (const [name, calls] of groupBy(since.filter(isCallStep), ({ nodeId }) => nodeId)) {
    const done = earlier.get(name) ?? [];
    // One call can be a `finally`, and a saga undoes each call that it had made, maybe through the same activity.
    const repeats = haveSameInput([...done.slice(-1), ...calls]) && sequentialCount(calls) > 1;
    if (repeats || sequentialCount(calls) >= Math.max(MIN_ROUNDS, done.length + 2)) return calls.at(-1);
  }
  const interrupted = before.findLast((step) => isTimer(step) && step.status === 'CANCELED');
  const timer = since.findLast((step) => isTimer(step) && isOpen(step));
  return interrupted && timer && !since.some(isCallStep) && haveSameInput([interrupted, timer]) ? timer : undefined;
}

/** Finds new work after the request. Only a comparison with completed runs can tell such work from cleanup. */
function furtherWork(facts: Facts, before: readonly Step[], calls: readonly Step[]): WorkAfterCancel | undefined {
  const { execution, now, usualCalls = [] } = facts;
  const { run, openWork, task } = execution;
  const isUsual = ({ nodeId }: Step): boolean => usualCalls.some((names) => names.includes(nodeId));
  if (usualCalls.length > 0 && !calls.every(isUsual)) return undefined;
  const isNew = ({ nodeId }: Step): boolean => !before.some((step) => step.nodeId === nodeId);
  const mayClose = ({ nodeId }: Step): boolean =>
    usualCalls.some((names) => names.slice(-MAX_CLOSING_CALLS).includes(nodeId));
  const hasOnlyLongTimers = openWork.every(
    ({ step }) => isTimer(step) && (step.operation?.durationMs ?? 0) > LONG_WAIT_MS,
  );
  const idleMs = !task && hasOnlyLongTimers ? now - run.lastTaskAt : 0;
  const step = calls.find((call) => isUsual(call) && isNew(call) && (idleMs > IDLE_MS || !mayClose(call)));
  if (step) return { text: `has gone on to ${stepTitle(step)}, as runs that were not cancelled do`, step };
  const isStuck = openWork.length === 0 && idleMs > LONG_WAIT_MS;
  return isStuck ? { text: 'has gone on to wait for input, with no timeout' } : undefined;
}

function workAfterCancel(facts: Facts, requestId: number): WorkAfterCancel | undefined {
  const { execution, now } = facts;
  const { run, trail, openWork, task } = execution;
  const steps = trail.steps.filter((step) => step.runId === run.runId && !isMessage(step));
  const since = steps.filter(({ eventId }) => eventId > requestId);
  const before = steps.slice(0, steps.length - since.length);
  const step = resumedWork(before, since);
  if (step) return { text: `has gone back to its usual work, with ${stepTitle(step)}`, step };
  if (since.length > 0) return furtherWork(facts, before, since.filter(isCallStep));
  const isIdle = !task && openWork.every((work) => isTimer(work.step)) && now - run.lastTaskAt > IDLE_MS;
  return isIdle ? { text: 'still waits, with no cleanup begun' } : undefined;
}

/** Describe shows that a cancellation was requested. Only history shows what the run has done since. */
export const cancelIgnored: WarningRule = (facts) => {
  const { execution, now } = facts;
  const { run, runs } = execution;
  // Steptrail's interpreter always honours a cancellation.
  if (run.isInterpreted) return undefined;
  const previous = runs.at(-2);
  const lost = previous?.close?.status === 'CONTINUED_AS_NEW' ? previous.cancelRequest : undefined;
  const request = run.cancelRequest ?? lost;
  if (!request) return undefined;
  const wentOn: WorkAfterCancel | undefined = run.cancelRequest
    ? workAfterCancel(facts, request.id)
    : { text: 'has continued as new, which drops the request' };
  if (!wentOn) return undefined;
  return {
    code: 'CANCEL_IGNORED',
    summary: `The run was asked to cancel at ${timeAndAge(request.time, now)}, and ${wentOn.text}. Its code must let the cancellation end it.`,
    step: wentOn.step,
    since: request.time,
    evidence: [run.cancelRequest && 'Temporal delivers a cancellation once, so asking again does nothing.'],
    remedies: [terminate(execution, 'Only if it must stop now: this ends it with no cleanup.')],
  };
};
