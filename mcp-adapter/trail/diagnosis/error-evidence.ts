/** Where a finding's error came from, and what it holds beyond its message. */
import { truncateLine } from '../../../core/text.js';
import { givenDetails, recordedErrorOf, thrownAt, type Failure, type Worker } from '../failure.js';
import { hideCredentials } from '../hide-credentials.js';
import type { Step } from '../step.js';
import { bytesOf, readValues, type PayloadValue } from '../value.js';
import type { Facts, Finding } from './diagnosis.js';
import { UNKNOWN_ACTIVITY, UNKNOWN_TYPE } from './error-wording.js';

const QUOTED_DETAILS_BYTES = 2000;

/** A failure's details, unless they are too large to be worth parsing for one line of evidence. */
export function quotedDetails(failure: Failure): readonly PayloadValue[] {
  const details = givenDetails(failure) ?? [];
  return bytesOf(details) > QUOTED_DETAILS_BYTES ? [] : details;
}

/** As in `the worker 12@host (build 1.4)`. Describe names no build, but the run's last workflow task may be that worker's. */
export function theWorker({ execution: { run } }: Facts, { identity, build }: Worker): string {
  const known = build ?? (identity === run.lastWorker ? run.lastBuild : undefined);
  return `the worker ${truncateLine(identity, 100)}${known === undefined ? '' : ` (build ${truncateLine(known, 60)})`}`;
}

function detailsEvidence(failure: Failure): string | undefined {
  if (!givenDetails(failure)) return undefined;
  const quoted = quotedDetails(failure);
  if (quoted.length === 0) return "The error has details. Read the step's whole value to see them.";
  return `Its details: ${truncateLine(JSON.stringify(hideCredentials(readValues(quoted), failure[0]?.credentials)), 200)}`;
}

/** Temporal gives a task to any worker of the queue, whether or not that one has its type. */
function otherWorkersEvidence({ execution, queues }: Facts, failure: Failure, step?: Step): string | undefined {
  const { message } = recordedErrorOf(failure);
  const isActivity = UNKNOWN_ACTIVITY.test(message);
  const failedOn = failure[0]?.worker?.identity;
  if (failedOn === undefined || !(isActivity || UNKNOWN_TYPE.test(message))) return undefined;
  const queue = queues.get(step?.operation?.taskQueue ?? execution.taskQueue);
  const pollers = (isActivity ? queue?.activityPollers : queue?.workflowPollers) ?? [];
  const others = pollers.map(({ identity }) => identity).filter((identity) => identity !== failedOn);
  if (others.length === 0) return undefined;
  return `Every worker of a task queue must have all its types. Others that have polled this one: ${truncateLine(others.join(', '), 180)}.`;
}

export function errorEvidence(facts: Facts, { failure, step }: Finding): (string | undefined)[] {
  if (!failure) return [];
  const { isInterpreted } = facts.execution.run;
  const worker = failure[0]?.worker;
  // The interpreter's frames are not the user's code.
  const frame = isInterpreted && !step?.failure ? undefined : thrownAt(failure);
  const place = [frame && `in ${truncateLine(frame, 120)}`, worker && `on ${theWorker(facts, worker)}`].filter(Boolean);
  // The message of a Steptrail step has the gist of its details.
  const isOurs = isInterpreted || (step !== undefined && !step.operation);
  return [
    place.length > 0 ? `It failed ${place.join(', ')}.` : undefined,
    otherWorkersEvidence(facts, failure, step),
    isOurs ? undefined : detailsEvidence(failure),
  ];
}
