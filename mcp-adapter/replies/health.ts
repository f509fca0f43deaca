import { z } from 'zod';
import { textBytes } from '../../core/json.js';
import { truncateLine } from '../../core/text.js';
import { uncheckedSchema } from '../operations/health/unchecked.js';
import { WARNING_CODES } from '../trail/diagnosis/diagnosis.js';
import type { DeepReadonly } from './deep-readonly.js';
import { group, groupRows } from './groups.js';
import type { NextAction } from './next-actions.js';
import { lines, TEXT_BYTES } from './outline.js';
import * as schemas from './schemas.js';

export const healthReply = z.object({
  namespace: z.string(),
  since: z.string(),
  asOf: z.string().optional().describe('With fromWatcher: the findings may be this old.'),
  counts: z.record(z.string(), z.number()).describe('Executions by status, over all calls so far.'),
  groups: z.array(group),
  groupsLeftOut: z.number(),
  warnings: z.array(group.extend({ code: z.enum(WARNING_CODES) })).describe('They do not affect healthy.'),
  ignored: z.number().describe('What `ignore` in steptrail.yaml matched, over all calls so far.'),
  unchecked: z
    .array(uncheckedSchema.extend({ summary: z.string() }))
    .describe('What was not seen and could hide a fault, over all calls so far.'),
  examined: z.number().describe('In this call only, like groups.'),
  remaining: z.number(),
  cursor: schemas.maybeText.describe('Null once all have been examined.'),
  faults: z.number().describe('Executions and schedules at fault, over all calls so far.'),
  healthy: z.boolean().describe('No fault was found in any run. What is unchecked may still hide one.'),
  notices: schemas.notices,
});

export type HealthReply = DeepReadonly<z.output<typeof healthReply>>;

/** For the lines that say how many groups did not fit. */
const LEFT_OUT_BYTES = 100;

function verdictText({ groups, examined, healthy, faults, remaining, unchecked }: HealthReply): string {
  if (groups.length > 0) return `${groups.length} cause(s) of faults among ${examined} examined`;
  if (healthy && unchecked.length === 0) return `nothing is failing or stuck among ${examined} examined`;
  if (healthy) return `no fault was found among ${examined} examined, but not all could be checked in full`;
  if (faults > 0) return `no further fault among ${examined} more examined, after ${faults} in earlier calls`;
  return `no fault among ${examined} examined, but ${remaining === 0 ? 'some could not be read' : 'more remain'}`;
}

export function healthSummary(reply: HealthReply): string {
  const warned = reply.warnings.length > 0 ? `, with ${reply.warnings.length} warning(s)` : '';
  const age = reply.asOf === undefined ? '' : ` These are the watcher's findings, some as old as ${reply.asOf}.`;
  const unread = reply.unchecked.find(({ reason }) => reason === 'HISTORY_NOT_READ')?.count;
  const sampled = unread
    ? ` The histories of ${unread} run(s) were not read, and a failing loop shows only there.`
    : '';
  return `Namespace ${reply.namespace}: ${verdictText(reply)}${warned}.${sampled}${age}`;
}

/** @param nextText Words a next action for the reader, or leaves it out. */
export function healthText(
  reply: HealthReply,
  nextText: (action: NextAction) => string | undefined,
  bytes = TEXT_BYTES,
): string {
  const { since, counts, groups, warnings, ignored, unchecked, cursor, notices } = reply;
  const countsText = Object.entries(counts)
    .map(([status, count]) => `${status} ${count}`)
    .join(', ');
  const ending = lines(
    ignored > 0 && `${ignored} ignored, as steptrail.yaml says.`,
    unchecked.map(
      ({ summary, workflowNames }) =>
        `Unchecked${workflowNames.length > 0 ? ` (${truncateLine(workflowNames.join(', '))})` : ''}: ${summary}`,
    ),
    `Open, or closed since ${since}: ${countsText}.`,
    notices,
    cursor !== null && `cursor: ${cursor}`,
  );
  const namesQueue = new Set([...groups, ...warnings].flatMap(({ taskQueue }) => taskQueue ?? [])).size > 1;
  const room = bytes - textBytes(lines(healthSummary(reply), ending)) - LEFT_OUT_BYTES;
  const roomOfWarnings = groups.length > 0 ? room / 4 : room;
  const ofWarnings = groupRows(warnings, roomOfWarnings, { namesQueue, nextText, prefix: 'Warning: ' });
  const ofFaults = groupRows(groups, room - textBytes(lines(ofWarnings)), { namesQueue, nextText });
  return lines(healthSummary(reply), ofFaults, ofWarnings, ending);
}
