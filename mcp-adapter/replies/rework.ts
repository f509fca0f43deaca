/** The plan of a retry or a repair, as a reply shows it. */
import { z } from 'zod';
import { truncateLine } from '../../core/text.js';
import type { Endpoint } from '../../project/temporal/target.js';
import type { StateAfterChange } from '../operations/after-change.js';
import { acceptArgument, DRY_RUN_NOTICE, type Plan } from '../operations/plan.js';
import { HAZARD_CODES } from '../trail/rework.js';
import type { DeepReadonly } from './deep-readonly.js';
import { lines, sentences } from './outline.js';
import { statusOf, statusReply, statusSummary, statusText } from './status.js';

export const MAX_LISTED = 50;

export const plannedSteps = z.array(
  z.object({ ordinal: z.number(), stepName: z.string(), path: z.string(), executionId: z.string() }),
);

export const planReply = statusReply.extend({
  effect: z.string().describe('What the call does.'),
  repeated_steps: plannedSteps.describe(
    `The first ${MAX_LISTED} finished steps that will run again, those of children too.`,
  ),
  dropped_steps: plannedSteps.describe(
    `The first ${MAX_LISTED} that the new run forgets: signals, updates, and cleanup after the failure. Their effects stay.`,
  ),
  retried_steps: plannedSteps.describe(`The first ${MAX_LISTED} that failed or were cut off, and are tried again.`),
  repeated_count: z.number(),
  dropped_count: z.number(),
  retried_count: z.number(),
  kept_count: z.number().describe('The finished steps that do not run again.'),
  hazards: z
    .array(z.object({ code: z.enum(HAZARD_CODES), message: z.string() }))
    .describe('The call is refused unless accept lists each.'),
});

type PlanReply = DeepReadonly<z.output<typeof planReply>>;

export function showPlan(endpoint: Endpoint, plan: StateAfterChange & Plan): PlanReply {
  const { execution, notices, repeated, dropped, retried } = plan;
  const cut = [
    repeated.length > MAX_LISTED && `${repeated.length} finished steps will run again in all.`,
    dropped.length > MAX_LISTED && `${dropped.length} steps are dropped in all.`,
  ].filter((notice) => notice !== false);
  return {
    ...statusOf(endpoint, execution, [...notices, ...cut]),
    effect: plan.effect,
    repeated_steps: repeated.slice(0, MAX_LISTED),
    dropped_steps: dropped.slice(0, MAX_LISTED),
    retried_steps: retried.slice(0, MAX_LISTED),
    repeated_count: repeated.length,
    dropped_count: dropped.length,
    retried_count: retried.length,
    kept_count: plan.keptCount,
    hazards: plan.hazards,
  };
}

export function planSummary(reply: PlanReply): string {
  const { notices, hazards, effect } = reply;
  const isDryRun = notices.includes(DRY_RUN_NOTICE);
  return sentences(
    isDryRun && `${DRY_RUN_NOTICE} The call would do this:`,
    truncateLine(effect, 2000),
    isDryRun && hazards.length > 0 && `It has hazards, and needs ${acceptArgument(hazards)}.`,
    statusSummary(reply),
  );
}

export function planText(reply: PlanReply): string {
  const { repeated_steps: repeated, dropped_steps: dropped } = reply;
  const list = (shown: PlanReply['repeated_steps']): string =>
    shown
      .map(({ ordinal, stepName, executionId }) => {
        const child = executionId === reply.execution_id ? '' : ` of ${truncateLine(executionId, 80)}`;
        return `${ordinal} ${truncateLine(stepName, 60)}${child}`;
      })
      .join(', ');
  return lines(
    truncateLine(reply.effect, 2000),
    reply.hazards.map(({ code, message }) => `Hazard ${code}: ${truncateLine(message, 600)}`),
    statusText(reply),
    repeated.length > 0 && `These finished steps will run again: ${list(repeated)}.`,
    dropped.length > 0 &&
      `These are dropped: ${list(dropped)}. Their effects stay, and the new run does not know of them.`,
  );
}
