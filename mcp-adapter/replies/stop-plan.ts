/** The plan of a stop, as a reply shows it. */
import { z } from 'zod';
import type { StopPlan } from '../operations/stop-plan.js';
import { stepList } from '../trail/words.js';
import type { DeepReadonly } from './deep-readonly.js';
import { sentences } from './outline.js';
import { MAX_LISTED, plannedSteps } from './rework.js';

export const stopPlan = z.object({
  interrupted: plannedSteps.describe(`The first ${MAX_LISTED} open steps, those of children too.`),
  interruptedCount: z.number(),
  undone: plannedSteps.describe('The finished steps whose undo runs.'),
  undoneCount: z.number(),
  standing: plannedSteps.describe('The finished writes that no undo reverses.'),
  standingCount: z.number(),
  isCancelRequested: z.boolean().describe('Someone has cancelled it already.'),
});

type ShownStopPlan = DeepReadonly<z.output<typeof stopPlan>>;

export function showStopPlan({ interrupted, undone, standing, isCancelRequested }: StopPlan): ShownStopPlan {
  return {
    interrupted: interrupted.slice(0, MAX_LISTED),
    interruptedCount: interrupted.length,
    undone: undone.slice(0, MAX_LISTED),
    undoneCount: undone.length,
    standing: standing.slice(0, MAX_LISTED),
    standingCount: standing.length,
    isCancelRequested,
  };
}

export function stopPlanText(plan: ShownStopPlan): string {
  const line = (title: string, steps: ShownStopPlan['undone'], count: number): string | false =>
    count > 0 && `${title} (${count}): ${stepList(steps)}.`;
  return sentences(
    line('Open steps that are stopped', plan.interrupted, plan.interruptedCount),
    line('Finished steps that are undone', plan.undone, plan.undoneCount),
    line('Finished writes that are not undone', plan.standing, plan.standingCount),
  );
}
