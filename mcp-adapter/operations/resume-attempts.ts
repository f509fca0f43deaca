/**
 * A child resumes from its last attempt. An earlier attempt may have got further, and its writes are then sent again
 * with no check for a changed input.
 */
import { enclosingPaths } from '../../core/label.js';
import type { Executions } from '../temporal/executions.js';
import { writesOf } from '../trail/effects.js';
import type { Execution } from '../trail/execution.js';
import type { ResumeAnalysis } from '../trail/resume-analysis.js';
import { hazardOf, plannedSteps, type PlannedStep, type Rework } from '../trail/rework.js';
import type { Step } from '../trail/step.js';
import { plannedList } from '../trail/words.js';
import { descendantsOf } from './family.js';

type Write = PlannedStep & { readonly isUndone: boolean };

const placeOf = ({ executionId, path }: PlannedStep): string => `${executionId}/${path}`;

function writesIn({ id, trail }: Execution): Write[] {
  const undoneUpTo = new Map(trail.notes.flatMap((note) => (note.note === 'undone' ? [[note.path, note.after]] : [])));
  const writing = trail.steps.filter((step) => step.type !== 'workflow' && writesOf(step).length > 0);
  return plannedSteps(id, writing).map((step) => ({
    ...step,
    isUndone: enclosingPaths(step.path).some((holder) => step.ordinal <= (undoneUpTo.get(holder) ?? 0)),
  }));
}

/** @param again The last attempts of the children that run again. */
export async function reworkOfEarlierAttempts(
  executions: Executions,
  { execution, completedWork }: ResumeAnalysis,
  again: readonly Step[],
): Promise<Rework> {
  const writesBelow = async (steps: readonly Step[]): Promise<Write[]> =>
    [...(await descendantsOf(executions, steps)).values()].flatMap(writesIn);
  const lastByPath = new Map(again.map((step) => [step.path, step]));
  const earlier = execution.trail.steps.filter(({ path, ordinal }) => ordinal < (lastByPath.get(path)?.ordinal ?? 0));
  const tried = new Set(earlier.map(({ path }) => path));
  const known = new Set((await writesBelow(again.filter(({ path }) => tried.has(path)))).map(placeOf));
  const unknownOf = (writes: Write[]): Write[] => [
    ...new Map(
      writes.flatMap((write) => (known.has(placeOf(write)) ? [] : [[placeOf(write), write] as const])),
    ).values(),
  ];
  const live = new Set(completedWork.attempts);
  const standing = earlier.filter((step) => live.has(step) && lastByPath.get(step.path)?.status !== 'COMPLETED');
  return {
    repeated: unknownOf(await writesBelow(earlier)).map(({ executionId, ordinal, stepName, path }) => ({
      executionId,
      ordinal,
      stepName,
      path,
    })),
    retried: [],
    dropped: [],
    keptCount: 0,
    hazards: hazardOf(
      'repeats_finished_work',
      unknownOf(await writesBelow(standing)).filter(({ isUndone }) => !isUndone),
      (steps) =>
        `An earlier attempt of a child got further than its last attempt. Its work at ${plannedList(steps, execution.id)} may still stand, and would be done a second time.`,
    ),
  };
}
