/** Runs that nothing will move until someone steps in. */
import { truncate } from '../../../core/json.js';
import { iso } from '../../../core/time.js';
import { childWorkflowsOf } from '../step.js';
import { capitalized, stepTitle, timeAndAge } from '../words.js';
import type { Rule } from './diagnosis.js';
import { offerRepair, offerReset, terminate } from './remedies.js';

/** A child's end reaches its parent at once, unless the server is far behind. */
const CHILD_REPORT_MS = 60_000;

export const paused: Rule = ({ execution }) => {
  const { step, substep } = execution.openWork.find((work) => work.substep?.pending?.isPaused) ?? {};
  if (!execution.run.isPaused && !step) return undefined;
  // A paused run holds all its steps, so it comes first.
  const pausedStep = execution.run.isPaused ? undefined : step;
  const why = substep?.pending?.holdReason;
  const sameKey = substep?.label ? ', with the same idempotency key,' : '';
  const rerun = pausedStep ? ` An attempt that had started runs again${sameKey} and may have its effect twice.` : '';
  return {
    code: 'PAUSED',
    summary: pausedStep ? `${capitalized(stepTitle(pausedStep))} is paused.` : 'The run is paused.',
    step: pausedStep,
    since: execution.run.last.time,
    evidence: [why === undefined ? 'An operator or a rule asked for the pause.' : `Paused by ${why}.`],
    remedies: [
      offerRepair(
        execution,
        { action: 'unpause', step: pausedStep?.ordinal },
        'needs_decision',
        `Ask whoever paused it first.${rerun}`,
      ),
    ],
  };
};

export const childLost: Rule = (facts) => {
  const { execution, now, closedChildren } = facts;
  const { reset } = execution.run;
  for (const { step } of execution.openWork) {
    const child = childWorkflowsOf(step).find(({ end, childRunId = '' }) => !end && closedChildren?.has(childRunId));
    const closed = closedChildren?.get(child?.childRunId ?? '');
    if (!child || !closed) continue;
    const closedBeforeReset = reset !== undefined && (closed.at ?? 0) <= reset.time;
    if (!closedBeforeReset && now - (closed.at ?? now) < CHILD_REPORT_MS) continue;
    return {
      code: 'CHILD_LOST',
      summary: `${capitalized(stepTitle(step))} waits for the child "${truncate(child.childId ?? '', 200)}", which has closed (${closed.status}). ${closedBeforeReset ? 'The run will never hear of it' : 'The run has not heard of it, and will not unless Temporal is far behind'}.`,
      step,
      since: reset?.time ?? closed.at,
      evidence: [
        closed.at !== undefined && `The child closed at ${timeAndAge(closed.at, now)}.`,
        reset && `The run was reset at ${iso(reset.time)}, to after the child's start.`,
      ],
      remedies: [
        ...offerReset(facts, step, 'Go back to before the child, which then runs again from its start.'),
        terminate(execution, 'Only if you are giving up on the run: this ends it with no cleanup.'),
      ],
    };
  }
  return undefined;
};
