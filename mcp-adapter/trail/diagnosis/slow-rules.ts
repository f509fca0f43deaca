/** Runs that take far longer than the completed runs of their type took. */
import { formatDuration } from '../../../core/duration.js';
import { ownValue } from '../../../core/json.js';
import type { Execution } from '../execution.js';
import { childWorkflowsOf, heldBackBy, type Step, type Substep } from '../step.js';
import { capitalized, stepTitle } from '../words.js';
import { servesRequests } from './calls.js';
import type { Facts, Finding, UsualTime, WarningRule } from './diagnosis.js';
import { beganAt } from './overdue-rule.js';
import { openActivities } from './worker-rules.js';

const SLOWNESS_FACTOR = 5;
/** A pause of a worker or a deploy can hold up the quickest work for this long. */
export const MIN_SLOW_MS = { step: 5000, run: 30_000 };
/** SDKs send an activity's heartbeats at least once a minute. */
const HEARTBEAT_SILENCE_MS = 70_000;

export function slowAfterMs({ maxMs }: UsualTime, of: keyof typeof MIN_SLOW_MS): number {
  return Math.max(MIN_SLOW_MS[of], SLOWNESS_FACTOR * maxMs);
}

/** A heartbeat that its own code sends shows progress. Steptrail's actions send theirs whatever happens. */
function showsProgress({ label, pending }: Substep, now: number): boolean {
  return !label && now - (pending?.heartbeatAt ?? 0) < HEARTBEAT_SILENCE_MS;
}

/** The activities that are running, with how long their present attempts have run. */
export function runningCalls(execution: Execution, now: number): { step: Step; substep: Substep; ms: number }[] {
  return openActivities(execution, 'RUNNING').map(({ step, substep }) => ({
    step,
    substep,
    ms: now - (substep.pending?.startedAt ?? now),
  }));
}

const figures = ({ count, p50Ms, maxMs }: UsualTime, what: string): string =>
  `${count} completed ${what} typically took ${formatDuration(p50Ms)}, and at most ${formatDuration(maxMs)}`;

/** Describe shows a plain activity that is slow. A step of Steptrail's has its name only in history. */
export const stepIsSlow: WarningRule = ({ execution, now, usual, expected }) => {
  for (const { step, substep, ms } of runningCalls(execution, now)) {
    const time = usual?.steps?.get(step.nodeId);
    const isExpected = [step.nodeId, step.stepName].some((name) => ownValue(expected?.steps ?? {}, name) !== undefined);
    if (!time || isExpected || showsProgress(substep, now) || ms <= slowAfterMs(time, 'step')) continue;
    return {
      code: 'UNUSUALLY_SLOW',
      summary: `${capitalized(stepTitle(step))} has run for ${formatDuration(ms)}. Its ${figures(time, 'calls')}.`,
      step,
      since: now - ms + slowAfterMs(time, 'step'),
      evidence: [substep.pending?.worker !== undefined && `It runs on the worker ${substep.pending.worker}.`],
    };
  }
  return undefined;
};

/** Whether the run is long by design, or for a reason that another rule reports. */
function isSlowForKnownReason({ execution, now }: Facts, { code }: Finding): boolean {
  const { run, runs, openWork, waits, retries, hasUnreadRuns } = execution;
  if (code !== 'WAITING_FOR_INPUT' && code !== 'PROGRESSING' && code !== 'QUEUED') return true;
  const isLongLived = hasUnreadRuns || runs.length > 1 || run.reset !== undefined || servesRequests(execution);
  const explainsSlowness = ({ step, substep }: Execution['openWork'][number]): boolean =>
    childWorkflowsOf(step).length > 0 || heldBackBy(step) !== undefined || (!!substep && showsProgress(substep, now));
  return (
    isLongLived ||
    retries.length > 0 ||
    waits.some(({ wait }) => wait.for === 'approval') ||
    openWork.some(explainsSlowness)
  );
}

function sleptMs({ run }: Execution): number {
  const fired = run.operations.filter(({ type, end }) => type === 'timer' && end?.status === 'COMPLETED');
  return fired.reduce((sum, { durationMs = 0 }) => sum + durationMs, 0);
}

/** Describe shows a run's age, but only history tells a deliberate timer from a signal that has not come. */
export const runIsSlow: WarningRule = (facts, diagnosis) => {
  const { execution, now, usual, expected } = facts;
  const isExpected = (expected?.duration ?? expected?.waiting) !== undefined;
  if (!usual?.run || isExpected || execution.source.isSketch || isSlowForKnownReason(facts, diagnosis))
    return undefined;
  const ms = now - beganAt(execution);
  const lateMs = ms - sleptMs(execution) - slowAfterMs(usual.run, 'run');
  if (lateMs <= 0 || stepIsSlow(facts, diagnosis)) return undefined;
  return {
    code: 'UNUSUALLY_SLOW',
    summary: `The run has been open for ${formatDuration(ms)}. The last ${figures(usual.run, 'runs of its type')}.`,
    since: now - lateMs,
    evidence: [diagnosis.summary, 'To say how long is too long, set `expect` in steptrail.yaml.'],
  };
};

/**
 * Whether a sketch's run is old enough for its history to show it OVERDUE or UNUSUALLY_SLOW.
 * `hasOwnSteps` is for a run of Steptrail's, where any activity may be any step.
 */
export function mayBeLate(
  { execution, now, usual, expected }: Facts,
  { hasEarlierRuns, hasOwnSteps }: { readonly hasEarlierRuns: boolean; readonly hasOwnSteps: boolean },
): boolean {
  const ageMs = now - execution.startedAt;
  const limits = [expected?.duration, expected?.waiting, ...Object.values(expected?.steps ?? {})];
  if (expected && (hasEarlierRuns || limits.some((limitMs = Infinity) => ageMs > limitMs))) return true;
  if (usual?.run && !hasEarlierRuns && ageMs > slowAfterMs(usual.run, 'run')) return true;
  const times = hasOwnSteps ? [...(usual?.steps?.values() ?? [])] : [];
  return runningCalls(execution, now).some(({ ms }) => times.some((time) => ms > slowAfterMs(time, 'step')));
}
