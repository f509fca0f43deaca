/** Runs that Temporal is going to end, unless something changes. */
import { formatBytes } from '../../../core/limits.js';
import type { Execution } from '../execution.js';
import type { Step } from '../step.js';
import { stepTitle, timeAndAge } from '../words.js';
import type { WarningRule } from './diagnosis.js';

/** Temporal's defaults. No call tells what a server is set to. */
const HISTORY_LIMIT = { events: 51_200, bytes: 50 * 1024 * 1024 };
const NEAR_SHARE = 0.8;

/** Needs only Describe, and no history. */
export const historyNearLimit: WarningRule = ({ execution: { run, source } }) => {
  const { events, bytes } = source.pending?.history ?? { events: run.last.id, bytes: 0 };
  const isLong = events > NEAR_SHARE * HISTORY_LIMIT.events;
  if (!isLong && bytes <= NEAR_SHARE * HISTORY_LIMIT.bytes) return undefined;
  const [has, limit] = isLong
    ? [`${events} events`, `${HISTORY_LIMIT.events}`]
    : [formatBytes(bytes), formatBytes(HISTORY_LIMIT.bytes)];
  return {
    code: 'NEAR_LIMIT',
    summary: `The run's history has ${has}, and by default Temporal terminates a run at ${limit}. Its code must end or continue as new before then.`,
  };
};

interface WakeUp {
  readonly step: Step;
  readonly at: number;
  readonly by: 'timer' | 'next attempt';
}

/** The first time at which the run goes on by itself. Undefined if any of its work could end sooner. */
function firstWakeUp({ openWork }: Execution): WakeUp | undefined {
  const wakeUps = openWork.map(({ step, substep }): WakeUp | undefined => {
    if (step.operation?.type === 'timer')
      return { step, at: step.startedAt + (step.operation.durationMs ?? 0), by: 'timer' };
    if (substep?.wait?.until !== undefined)
      return { step, at: substep.wait.until, by: substep.wait.for === 'backoff' ? 'next attempt' : 'timer' };
    return step.nextAttemptAt === undefined ? undefined : { step, at: step.nextAttemptAt, by: 'next attempt' };
  });
  return wakeUps.every((each) => each !== undefined) ? wakeUps.toSorted((a, b) => a.at - b.at)[0] : undefined;
}

/** Describe shows the deadline and an activity's next attempt. Only history shows a timer. */
export const deadlineComesFirst: WarningRule = ({ execution, now }) => {
  const { deadline, childCount = 0 } = execution.source.pending ?? {};
  // A wait for input may end at any time, and its own timeout is only the latest.
  if (deadline === undefined || execution.task || childCount > 0 || execution.waits.length > 0) return undefined;
  const first = firstWakeUp(execution);
  if (!first || first.at <= deadline) return undefined;
  return {
    code: 'NEAR_LIMIT',
    summary: `The run times out at ${timeAndAge(deadline, now)}, before the ${first.by} of ${stepTitle(first.step)} is due at ${timeAndAge(first.at, now)}.`,
    step: first.step,
    since: first.step.startedAt,
    evidence: ['Unless a signal or an update moves it first, Temporal ends it then, and runs none of its cleanup.'],
  };
};
