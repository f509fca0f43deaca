/** Runs that take longer than `expect` in steptrail.yaml allows. */
import { formatDuration } from '../../../core/duration.js';
import { ownValue } from '../../../core/json.js';
import type { Execution } from '../execution.js';
import type { Step } from '../step.js';
import { capitalized, stepTitle, timeAndAge } from '../words.js';
import type { Expectation, Facts, Finding } from './diagnosis.js';

interface TimeLimit {
  /** The start of a sentence, which the time taken completes. */
  readonly subject: string;
  readonly setting: string;
  readonly since: number;
  readonly limitMs: number | undefined;
  readonly step?: Step;
}

/** A start delay, or the wait for a cron time, is not a part of its duration. */
export function beganAt({ startedAt, runs: [first], hasUnreadRuns, run }: Execution): number {
  return startedAt + (hasUnreadRuns || run.reset ? 0 : (first?.start?.delayMs ?? 0));
}

function stepLimits({ openWork }: Execution, { steps = {} }: Expectation): TimeLimit[] {
  return openWork.flatMap(({ step }) => {
    const name = [step.nodeId, step.stepName].find((each) => ownValue(steps, each) !== undefined);
    if (name === undefined) return [];
    const subject = `${capitalized(stepTitle(step))} has been open`;
    return { subject, setting: `steps.${name}`, since: step.startedAt, limitMs: ownValue(steps, name), step };
  });
}

function waitLimits(execution: Execution, { waiting: limitMs }: Expectation, { code, step }: Finding): TimeLimit[] {
  const [declared] = execution.waits;
  const isWaiting = code === 'WAITING_FOR_INPUT' || code === 'WAITING_FOR_TIMER' || code === 'WAITING_FOR_SLOT';
  if (!isWaiting || execution.source.isSketch) return [];
  const waiting = declared?.step ?? step;
  const since = execution.awaitedSlot?.askedAt ?? declared?.since ?? step?.startedAt ?? execution.run.lastTaskAt;
  return [{ subject: 'The run has waited', setting: 'waiting', since, limitMs, step: waiting }];
}

/**
 * Describe shows how long a first run, and the present attempt of an activity, have taken. The rest needs the history.
 *
 * @param diagnosis What the run is doing, which is not a fault in itself. Its remedies are still the ones that help.
 */
export function overdue({ execution, now, expected }: Facts, diagnosis: Finding): Finding | undefined {
  if (!expected || diagnosis.code === 'WAITING_TO_START') return undefined;
  const whole = { subject: 'The execution has run', setting: 'duration', since: beganAt(execution) };
  const limits: TimeLimit[] = [
    ...stepLimits(execution, expected),
    ...waitLimits(execution, expected, diagnosis),
    { ...whole, limitMs: expected.duration, step: diagnosis.step },
  ];
  const exceeded = limits.find(({ since, limitMs = Infinity }) => now - since > limitMs);
  if (!exceeded) return undefined;
  const { subject, setting, since, limitMs = 0, step } = exceeded;
  return {
    code: 'OVERDUE',
    summary: `${subject} for ${formatDuration(now - since)}, and \`expect\` allows ${formatDuration(limitMs)}. ${diagnosis.summary}`,
    step,
    since: since + limitMs,
    evidence: [
      `It became overdue at ${timeAndAge(since + limitMs, now)}, by expect.${execution.name}.${setting} in steptrail.yaml.`,
      ...(diagnosis.evidence ?? []),
    ],
    remedies: diagnosis.remedies,
  };
}
