/** A group of faults or warnings, as health shows it. */
import { z } from 'zod';
import { truncate, jsonBytes, textBytes } from '../../core/json.js';
import { truncateLine } from '../../core/text.js';
import { iso } from '../../core/time.js';
import { serverNow } from '../../project/temporal/server-clock.js';
import { breakdownOf } from '../operations/health/breakdown.js';
import type { Group, Tally } from '../operations/health/groups.js';
import { toToken } from '../operations/health/token.js';
import { MAX_BUILDS, MAX_EXAMPLES, MAX_VALUES } from '../trail/group-limits.js';
import { groupBy } from '../trail/stats/samples.js';
import type { DeepReadonly } from './deep-readonly.js';
import { offersOf, type NextAction, type Permissions } from './next-actions.js';
import { truncateRows, lines } from './outline.js';
import * as schemas from './schemas.js';
import { trendOf, type Trend } from './trend.js';

const counts = z.array(z.object({ value: schemas.maybeText, count: z.number() }));

export const group = z.object({
  code: schemas.diagnosis.shape.code,
  cause: z.string().describe('A stable id of the cause.'),
  workflowName: z.string(),
  taskQueue: z.string().optional(),
  summary: z.string(),
  count: z.number(),
  firstSeen: z.string(),
  lastSeen: z.string(),
  trend: z
    .object({ from: z.string(), bucketMs: z.number(), counts: z.array(z.number()) })
    .optional()
    .describe('How many executions ran into it in each time bucket, up to now.'),
  executionIds: z.array(z.string()).describe(`Up to ${MAX_EXAMPLES} root executions.`),
  groupId: schemas.maybeText.describe('For workflow_batch and workflow_execution_list. Null for a schedule.'),
  variants: z.array(z.object({ error: z.string(), count: z.number(), groupId: z.string() })),
  builds: z.object({ counts, beganWith: schemas.maybeText }),
  breakdown: counts.optional(),
  scheduleId: schemas.maybeText,
  nextActions: z.array(schemas.nextAction),
});

export type ShownGroup<Code = Group['code']> = Omit<DeepReadonly<z.output<typeof group>>, 'code'> & {
  readonly code: Code;
};

const topCounts = (tallies: readonly Tally[], most: number): Tally[] =>
  tallies.slice(0, most).map(({ value, count }) => ({ value: value && truncate(value, 120), count }));

function trendOfGroup({ members }: Group): Trend | undefined {
  if (members.length === 0) return undefined;
  const now = serverNow();
  const families = [...groupBy(members, ({ rootId }) => rootId).values()];
  return trendOf(
    families.map((family) => family.reduce((first, { finding }) => Math.min(first, finding.since ?? now), now)),
    now,
  );
}

/** @param by The search attribute to count its executions by. */
export function showGroup(found: Group, permissions: Permissions, by?: string): ShownGroup {
  const { code, cause, workflowName, taskQueue, count, executionIds, key } = found;
  return {
    code,
    cause,
    workflowName,
    taskQueue,
    summary: truncate(found.summary, 800),
    count,
    firstSeen: iso(found.firstSeen),
    lastSeen: iso(found.lastSeen),
    trend: trendOfGroup(found),
    executionIds,
    groupId: key ? toToken(key) : null,
    variants: found.variants.map((variant) => ({
      error: variant.error,
      count: variant.count,
      groupId: toToken(variant.key),
    })),
    builds: { counts: topCounts(found.builds, MAX_BUILDS), beganWith: found.beganWith ?? null },
    breakdown: by === undefined ? undefined : topCounts(breakdownOf(found, by), MAX_VALUES),
    scheduleId: found.scheduleId ?? null,
    nextActions: offersOf(found.remedies, permissions).nextActions,
  };
}

/** The first groups that fit, and at least one. */
export function withinBytes(groups: readonly ShownGroup[], bytes: number): ShownGroup[] {
  let used = 0;
  return groups.filter((shown, index) => (used += jsonBytes(shown)) <= bytes || index === 0);
}

export interface GroupWording {
  readonly namesQueue: boolean;
  readonly prefix?: string;
  /** Words a next action for the reader, or leaves it out. */
  readonly nextText: (action: NextAction) => string | undefined;
}

function countsText(tallies: readonly Tally[], total: number, none: string): string {
  const named = tallies.map(({ value, count }) => `${value === null ? none : truncateLine(value, 120)} ${count}`);
  const rest = total - tallies.reduce((sum, { count }) => sum + count, 0);
  return [...named, ...(rest > 0 ? [`others ${rest}`] : [])].join(', ');
}

function headline(shown: ShownGroup, { namesQueue, prefix = '' }: GroupWording): string {
  const queue = namesQueue && shown.taskQueue !== undefined ? ` on ${truncateLine(shown.taskQueue, 100)}` : '';
  return `${prefix}${shown.code} × ${shown.count} · ${truncateLine(shown.workflowName, 100)}${queue} · first seen ${shown.firstSeen}`;
}

function variantLines({ variants, count: total }: ShownGroup): string[] {
  // The summary quotes the only error.
  if (variants.length < 2) return [];
  const rest = total - variants.reduce((sum, { count }) => sum + count, 0);
  return [
    ...variants.map(({ error, count, groupId }) => `  ${count} × ${truncateLine(error, 500)}\n    groupId: ${groupId}`),
    ...(rest > 0 ? [`  ${rest} × other errors`] : []),
  ];
}

/** A group in one line. It includes an execution id, so that a reader of the text alone can ask for a diagnosis. */
function shortText(shown: ShownGroup, wording: GroupWording): string {
  const [id] = shown.executionIds;
  return `${headline(shown, wording)} · ${truncateLine(shown.summary, 120)}${id === undefined ? '' : ` · ${truncateLine(id, 255)}`}`;
}

function fullText(shown: ShownGroup, wording: GroupWording): string {
  const { summary, count, lastSeen, cause, builds, breakdown, executionIds, groupId, nextActions } = shown;
  const [next] = nextActions.flatMap((action) => wording.nextText(action) ?? []);
  const began = builds.beganWith === null ? '' : `. It began with ${truncateLine(builds.beganWith, 120)}.`;
  return lines(
    `${headline(shown, wording)} · last seen ${lastSeen} · cause ${cause}`,
    `  ${truncateLine(summary, 800)}`,
    variantLines(shown),
    builds.counts.length > 0 && `  Builds: ${countsText(builds.counts, count, '(unknown)')}${began}`,
    breakdown !== undefined && breakdown.length > 0 && `  Breakdown: ${countsText(breakdown, count, '(none)')}`,
    executionIds.length > 0 && `  ${truncateLine(executionIds.slice(0, 3).join(', '), 1200)}`,
    groupId !== null && !next?.includes(groupId) && `  groupId: ${groupId}`,
    next !== undefined && `  ${next}`,
  );
}

/** Every group gets a line before any gets its details. */
export function groupRows(groups: readonly ShownGroup[], bytes: number, wording: GroupWording): string[] {
  const shortRows = groups.map((shown) => shortText(shown, wording));
  let spare = bytes - textBytes(`${shortRows.join('\n')}\n`);
  const rows = groups.map((shown, index) => {
    const [brief = '', full] = [shortRows[index], fullText(shown, wording)];
    const more = textBytes(full) - textBytes(brief);
    if (more > spare) return brief;
    spare -= more;
    return full;
  });
  return truncateRows(rows, bytes, () => 'Narrow by workflowIdentifier.');
}
