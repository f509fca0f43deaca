/** What statistics need to know of a run's steps. */
import { BACKOFF_TYPE } from '../../../core/label.js';
import type { Execution } from '../execution.js';
import type { Failure } from '../failure.js';
import { hasFailed, isOpen, queuedMsOf, STALE_TYPE, type Step } from '../step.js';

/** One main step of one run. */
export interface Call {
  /** The step's `nodeId`: its id in a flow, or else its activity's or child's type. */
  readonly name: string;
  readonly startedAt: number;
  /** For a call that completed, and so far for one that is open. */
  readonly durationMs?: number;
  readonly queuedMs?: number;
  /** The build of the worker that took it, which may differ from the workflow's. */
  readonly build?: string;
  readonly isOpen: boolean;
  /** Whether it failed, or an attempt that Temporal made before did. */
  readonly hasFailed: boolean;
  /** Whether it waits for a time, a person or a signal, so that its length says nothing of the system. */
  readonly isWait: boolean;
}

/** These do no work of their own. */
const UNCOUNTED_TYPES = ['timer', 'signal', 'signal_sent', BACKOFF_TYPE, STALE_TYPE];

const isUnexpected = (failure: Failure | undefined): boolean => !failure?.some(({ isBenign }) => isBenign);

function callOf(step: Step, now: number): Call {
  const { nodeId, startedAt, status, substeps, operation } = step;
  const endedAt = status === 'COMPLETED' ? step.completedAt : isOpen(step) ? now : undefined;
  // An activity that Temporal retries is one step, with its last failure as a substep.
  const attempts = operation ? [step, ...substeps] : [step];
  return {
    name: nodeId,
    startedAt,
    durationMs: endedAt === undefined ? undefined : Math.max(0, endedAt - startedAt),
    queuedMs: substeps.map(queuedMsOf).find((ms) => ms !== undefined),
    build: substeps.map((substep) => substep.operation?.worker?.build).find((build) => build !== undefined),
    isOpen: isOpen(step),
    hasFailed: attempts.some((attempt) => hasFailed(attempt) && isUnexpected(attempt.failure)),
    isWait: substeps.some(({ wait }) => wait !== undefined && wait.for !== 'backoff'),
  };
}

/** The calls that the execution's own run made. Those that a reset copied belong to the run that it was made from. */
export function callsOf({ trail, run }: Execution, now: number): Call[] {
  const isCounted = ({ type, status, isPartial, eventId }: Step): boolean =>
    !UNCOUNTED_TYPES.includes(type) && status !== 'SKIPPED' && !isPartial && eventId > (run.reset?.id ?? 0);
  return trail.steps.filter(isCounted).map((step) => callOf(step, now));
}
