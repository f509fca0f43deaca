import { z } from 'zod';
import { parseDuration } from '../../core/duration.js';
import { SteptrailError } from '../../core/errors.js';
import { truncate } from '../../core/json.js';
import { iso } from '../../core/time.js';
import { serverNow } from '../../project/temporal/server-clock.js';
import * as argument from '../catalog/arguments.js';
import { defineTool } from '../catalog/tool.js';
import { totalOf, type Period } from '../operations/stats/census.js';
import { gatherStats, type WorkflowStats } from '../operations/stats/index.js';
import type { NamedTrend } from '../operations/stats/trends.js';
import { statsReply, statsSummary, statsText, type StatsReply } from '../replies/stats.js';
import type { Change } from '../trail/stats/changes.js';

const DAY_MS = 86_400_000;
const MAX = { workflows: 20, steps: 50, changes: 20 };

const NO_RUNS = {
  ...{ RUNNING: 0, COMPLETED: 0, FAILED: 0, TIMED_OUT: 0 },
  ...{ CANCELED: 0, TERMINATED: 0, CONTINUED_AS_NEW: 0 },
};

function periodOf(since: string | undefined, until: string | undefined, now: number): Period {
  const ago = parseDuration(until ?? '0s');
  // The last millisecond counts too.
  const to = 1 + Math.min(now, ago === undefined ? argument.timeMs(until ?? '', 'to') : now - ago);
  const from = since === undefined ? Math.max(0, to - 1 - DAY_MS) : argument.sinceMs(since);
  if (from < to) return { from: Math.round(from), to: Math.round(to) };
  throw new SteptrailError(
    'INVALID_INPUT',
    `The period is empty: it begins at ${iso(from)} and ends at ${iso(to - 1)}. Give an earlier since, or a later until.`,
  );
}

const rounded = (value: number): number => Number(value.toFixed(4));

function showWorkflow(stats: WorkflowStats): StatsReply['workflows'][number] {
  const { name, counts, p50Ms = null, p95Ms = null, tokenUsage, estimated, buckets } = stats;
  return {
    ...{ name, counts: { ...NO_RUNS, ...counts }, p50Ms, p95Ms, tokenUsage, estimated },
    buckets: buckets.map((bucket) => ({
      from: iso(bucket.from),
      to: iso(bucket.to),
      closed: bucket.closed ?? null,
      failures: bucket.failures ?? null,
      failureRate: bucket.failureRate === undefined ? null : rounded(bucket.failureRate),
      p50Ms: bucket.p50Ms ?? null,
      p95Ms: bucket.p95Ms ?? null,
      totalTokens: bucket.tokenUsage?.totalTokens ?? undefined,
      costUsd: bucket.tokenUsage?.costUsd,
    })),
  };
}

type ShownChange = StatsReply['changes'][number];

function showChange({ workflow, step }: NamedTrend, { metric, before, now, since, build }: Change): ShownChange {
  return {
    ...{ workflow, step: step ?? null, metric, before: rounded(before), now: rounded(now) },
    ...{ since: iso(since), build: build ?? null },
  };
}

/** Failures come before slowness, and a larger difference before a smaller one. */
function largestFirst(a: ShownChange, b: ShownChange): number {
  const isOfFailures = ({ metric }: ShownChange): number => Number(metric === 'failureRate');
  return isOfFailures(b) - isOfFailures(a) || Math.abs(b.now - b.before) - Math.abs(a.now - a.before);
}

function namesOf(workflows: readonly WorkflowStats[]): string {
  return truncate(workflows.map(({ name }) => truncate(name, 60)).join(', '), 400);
}

export const workflowStats = defineTool({
  name: 'workflow_stats',
  title: 'Get statistics and what changed',
  description:
    'Says what got slower or fails more, since when and with which build, and whether it is getting better, for any Temporal workflow. ' +
    "It gives each workflow's exact counts by status, durations, tokens and buckets over time, and with workflowIdentifier each step's calls, failures and durations, from a sample of histories. " +
    'For why runs fail or are stuck, use workflow_health. For one execution, use workflow_status.',
  scope: 'read',
  effect: 'reads',
  command: { name: 'stats', flags: { workflowIdentifier: '--workflow' } },
  input: z.strictObject({
    workflowIdentifier: argument.name.optional().describe('Only this workflow, with its steps.'),
    since: argument.since.optional().describe('An ISO 8601 time, or this long ago. Default 24h before until.'),
    until: argument.since.optional().describe('Likewise. Default now.'),
  }),
  output: statsReply,

  async run({ workflowIdentifier, since, until }, { adapter }) {
    const temporal = await adapter.temporal();
    await temporal.gateway.readClock();
    const now = serverNow();
    const period = periodOf(since, until, now);
    const stats = await gatherStats(temporal, { workflowName: workflowIdentifier, period, now });
    const { workflows, steps, trends, unreadHistories, leftOut } = stats;
    const changes = trends.flatMap((trend) => (trend.worse ? showChange(trend, trend.worse) : []));
    const improvements = trends.flatMap((trend) =>
      trend.better ? { ...showChange(trend, trend.better), worseSince: iso(trend.better.worseSince) } : [],
    );
    const unsampled = workflows.filter(({ histories }) => histories === 0);
    const narrow = 'Give workflowIdentifier for one of them.';
    return {
      since: iso(period.from),
      until: iso(period.to - 1),
      changes: changes.sort(largestFirst).slice(0, MAX.changes),
      improvements: improvements.sort(largestFirst).slice(0, MAX.changes),
      workflows: workflows.slice(0, MAX.workflows).map(showWorkflow),
      steps: steps.slice(0, MAX.steps).map(({ p50Ms = null, p95Ms = null, queuedP95Ms = null, ...counts }) => ({
        ...counts,
        ...{ p50Ms, p95Ms, queuedP95Ms },
      })),
      sampled: {
        histories: workflows.reduce((sum, { histories }) => sum + histories, 0),
        runs: workflows.reduce((sum, { counts }) => sum + totalOf(counts), leftOut),
      },
      notices: [
        leftOut > 0 && `${leftOut} runs are of more workflows than one call can count, and are left out. ${narrow}`,
        workflows.length > MAX.workflows &&
          `${workflows.length - MAX.workflows} workflows are not in workflows, though changes covers them: ${namesOf(workflows.slice(MAX.workflows))}. ${narrow}`,
        unsampled.length > 0 &&
          `No history of ${unsampled.length} workflow(s) was read, so changes does not cover their steps: ${namesOf(unsampled)}. ${narrow}`,
        unreadHistories > 0 &&
          `${unreadHistories} of the sampled histories could not be read in time, or are past retention, so figures from the sample may be low.`,
        steps.length > MAX.steps && `Only the ${MAX.steps} slowest of ${steps.length} steps are shown.`,
        Math.max(changes.length, improvements.length) > MAX.changes &&
          `Only the ${MAX.changes} largest changes each way are shown.`,
      ].filter((notice) => notice !== false),
    };
  },

  summary: statsSummary,
  text: statsText,
});
