/**
 * Worker-specific task queues. In that pattern, an activity on the shared queue returns the name of its worker's own
 * queue, and later activities are sent there. If that host is gone for good, the run must choose a host again.
 */
import { truncate, isRecord } from '../../../core/json.js';
import type { Execution } from '../execution.js';
import type { Step } from '../step.js';
import { POLL_SILENCE_MS } from '../task-queue.js';
import type { PayloadValue } from '../value.js';
import { capitalized, stepTitle } from '../words.js';
import type { Facts, Finding } from './diagnosis.js';
import { offerReset } from './remedies.js';

export const CHOOSE_HOST_AGAIN =
  'Only if the host of that task queue will not come back: go back to where it was chosen.';

/** As `HostID` and `hostTaskQueue` in Temporal's samples. An order's `status` may be "shipping" by chance. */
const HOST_FIELD = /queue|host|worker|machine|node/i;

function namesQueue(result: unknown, taskQueue: string): boolean {
  if (!isRecord(result)) return result === taskQueue;
  return Object.entries(result).some(([field, value]) => value === taskQueue && HOST_FIELD.test(field));
}

/** The step that brought the name of `step`'s task queue into the run. One that was given the name only passed it on. */
export function stepThatChoseQueue(execution: Execution, step: Step | undefined): Step | undefined {
  const taskQueue = step?.operation?.taskQueue;
  if (!step || taskQueue === undefined || taskQueue === execution.taskQueue) return undefined;
  const mentionsIt = (value: PayloadValue): boolean => value.json.includes(JSON.stringify(taskQueue));
  if (execution.runs[0]?.start?.input.some(mentionsIt)) return undefined;
  return execution.trail.steps.findLast(
    ({ ordinal, operation, input = [], output = [] }) =>
      ordinal < step.ordinal &&
      operation?.taskQueue !== taskQueue &&
      output.some((value) => mentionsIt(value) && namesQueue(value.read(), taskQueue)) &&
      !input.some(mentionsIt),
  );
}

/** Whether a worker other than the one that has the step's attempt polls its queue, which then needs no other host. */
function hasOtherWorker({ queues, now }: Facts, { operation, substeps }: Step): boolean {
  const holder = substeps.at(-1)?.pending?.worker;
  const pollers = queues.get(operation?.taskQueue ?? '')?.activityPollers ?? [];
  return pollers.some(({ identity, lastSeenAt }) => identity !== holder && now - lastSeenAt <= POLL_SILENCE_MS);
}

function choiceEvidence(chooser: Step, step: Step): string {
  return `${capitalized(stepTitle(chooser))} returned the name of the task queue "${truncate(step.operation?.taskQueue ?? '', 100)}", so that may be a single host's.`;
}

/** The finding of a missing worker, with the reset that chooses a queue again. Only a person knows if the host is gone for good. */
export function withAnotherHost(facts: Facts, found: Finding): Finding {
  const { step, evidence = [], remedies: [first, ...rest] = [] } = found;
  const chooser = stepThatChoseQueue(facts.execution, step);
  if (!step || !chooser || !first || hasOtherWorker(facts, step)) return found;
  const resets = offerReset(facts, chooser, CHOOSE_HOST_AGAIN).map((reset) => ({
    ...reset,
    risk: 'needs_decision' as const,
  }));
  return { ...found, evidence: [choiceEvidence(chooser, step), ...evidence], remedies: [first, ...resets, ...rest] };
}
