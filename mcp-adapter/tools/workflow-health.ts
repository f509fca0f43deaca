import { z } from 'zod';
import { iso } from '../../core/time.js';
import * as argument from '../catalog/arguments.js';
import { defineTool } from '../catalog/tool.js';
import { unknownAttributeNotice } from '../operations/health/breakdown.js';
import type { Group } from '../operations/health/groups.js';
import { assessHealth } from '../operations/health/index.js';
import { withOrigins } from '../operations/health/origin.js';
import { byPriority } from '../operations/health/priority.js';
import { uncheckedText } from '../operations/health/unchecked.js';
import { showGroup, withinBytes, type ShownGroup } from '../replies/groups.js';
import { healthReply, healthSummary, healthText, type HealthReply } from '../replies/health.js';
import { callText, offersOf } from '../replies/next-actions.js';
import { largestFirst, LEFT_OUT } from '../trail/group-limits.js';

const MAX_GROUPS = { count: 25, bytes: 60_000 };
const MAX_WARNINGS = { count: 10, bytes: 15_000 };

function leftOut(what: string, found: readonly Group[], shown: readonly ShownGroup[]): string | undefined {
  const count = found.length - shown.length;
  return count > 0 ? `${count} smaller and older ${what} ${LEFT_OUT}` : undefined;
}

export const workflowHealth = defineTool({
  name: 'workflow_health',
  title: "Check a namespace's health",
  description:
    'Says what is failing or stuck right now, and why: counts by status, and the executions and schedules at fault grouped by cause, for any Temporal workflow. ' +
    "Use it when you have no execution id yet, then take a group's next action: workflow_batch gets a whole group moving. " +
    'It examines every run, but in a large namespace samples their histories. While the reply has a cursor it is not finished: call again with that. ' +
    'Runs that wait for a timer or for input are not faults: workflow_execution_list finds those.',
  scope: 'read',
  effect: 'reads',
  command: { name: 'health', flags: { workflowIdentifier: '--workflow' } },
  input: z.strictObject({
    workflowIdentifier: argument.name.optional().describe('Only this workflow.'),
    since: argument.since
      .optional()
      .describe('Closed executions count from this time, or this long ago. Default 24h. Open ones always count.'),
    by: argument.name.optional().describe('A label or a search attribute to count each group by, such as customer.'),
    cursor: z
      .string()
      .max(10_000)
      .optional()
      .describe("The last reply's cursor, to continue. It keeps that call's workflow, since and by."),
    limit: z
      .int()
      .min(1)
      .optional()
      .describe('Roughly how many runs to examine in this call. Default as many as 30 s allow.'),
    fromWatcher: z
      .boolean()
      .optional()
      .describe("Use the cached findings of this server's watcher, if any. Avoid after a repair."),
  }),
  output: healthReply,

  async run({ workflowIdentifier, since = '24h', by, cursor, limit, fromWatcher }, { adapter, permissions }) {
    const temporal = await adapter.temporal();
    await temporal.gateway.readClock();
    const request = { workflowName: workflowIdentifier, since: argument.sinceMs(since), by, cursor, limit };
    const mayBeWatched = fromWatcher && (workflowIdentifier ?? by ?? cursor) === undefined;
    const watched = mayBeWatched ? await adapter.watchedHealth?.(request.since) : undefined;
    const { groups, warnings, counts, examined, remaining, faults, ...health } =
      watched ?? (await assessHealth(temporal, adapter.project, request));
    const isWhole = cursor === undefined && remaining === 0;
    const show = async (found: readonly Group[], most: typeof MAX_GROUPS): Promise<ShownGroup[]> => {
      const first = byPriority(found).slice(0, most.count);
      const chosen = watched ? first : await withOrigins(temporal, first, isWhole);
      const shown = chosen.map((group) => showGroup(group, permissions, health.by));
      return withinBytes(shown, most.bytes).sort(largestFirst);
    };
    const [shownGroups, shownWarnings] = await Promise.all([show(groups, MAX_GROUPS), show(warnings, MAX_WARNINGS)]);
    const all = [...groups, ...warnings];
    return {
      namespace: temporal.endpoint.namespace,
      since: iso(health.since),
      asOf: iso(health.asOf) ?? undefined,
      counts,
      groups: shownGroups as HealthReply['groups'],
      groupsLeftOut: groups.length - shownGroups.length,
      warnings: shownWarnings as HealthReply['warnings'],
      ignored: health.ignored,
      unchecked: health.unchecked.map((entry) => ({
        ...entry,
        summary: uncheckedText(entry),
      })),
      examined,
      remaining,
      cursor: health.cursor ?? null,
      faults,
      healthy: health.isHealthy,
      notices: [
        ...health.notices,
        ...new Set(all.flatMap(({ remedies }) => offersOf(remedies, permissions).withheld)),
        health.by === undefined ? undefined : unknownAttributeNotice(all, health.by),
        leftOut('groups', groups, shownGroups),
        leftOut('warnings', warnings, shownWarnings),
      ].filter((notice) => notice !== undefined),
    };
  },

  summary: healthSummary,
  text: (reply) => healthText(reply, (action) => `Next: ${callText(action)}`),
});
