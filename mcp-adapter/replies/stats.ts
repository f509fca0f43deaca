/** The reply of workflow_stats, and its wording. */
import { z } from 'zod';
import { formatDuration } from '../../core/duration.js';
import { truncateLine } from '../../core/text.js';
import { ESTIMATES } from '../operations/stats/index.js';
import { METRICS } from '../trail/stats/changes.js';
import type { DeepReadonly } from './deep-readonly.js';
import { truncateRows, lines, sentences, usageText } from './outline.js';
import * as schemas from './schemas.js';

const { maybeNumber, maybeText } = schemas;
const count = z.number();

const bucket = z.object({
  from: z.string(),
  to: z.string(),
  closed: maybeNumber.describe('Null where only a sample is known.'),
  failures: maybeNumber.describe('FAILED and TIMED_OUT.'),
  failureRate: maybeNumber,
  p50Ms: maybeNumber,
  p95Ms: maybeNumber,
  totalTokens: count.optional(),
  costUsd: maybeNumber.optional().describe('Absent where no model was called, and null where its price is not known.'),
});

const workflow = z.object({
  name: z.string(),
  counts: z
    .object({
      ...{ RUNNING: count, COMPLETED: count, FAILED: count, TIMED_OUT: count },
      ...{ CANCELED: count, TERMINATED: count, CONTINUED_AS_NEW: count },
    })
    .describe('Exact numbers of the runs that closed in the period, and of those that are still open.'),
  p50Ms: maybeNumber.describe('Of completed runs.'),
  p95Ms: maybeNumber,
  tokenUsage: schemas.tokenUsage,
  estimated: z.array(z.enum(ESTIMATES)).describe('The figures that come from a sample.'),
  buckets: z.array(bucket).describe('The parts of the period in which runs closed, the earliest first.'),
});

const step = z.object({
  name: z.string(),
  calls: count.describe('In the histories that were read.'),
  failures: count,
  open: count.describe('They count with their time so far.'),
  p50Ms: maybeNumber,
  p95Ms: maybeNumber,
  queuedP95Ms: maybeNumber,
});

const change = z.object({
  workflow: z.string(),
  step: maybeText.describe('Null for whole runs. The figures of a step come from the sampled histories.'),
  metric: z.enum(METRICS),
  before: z.number(),
  now: z.number(),
  since: z.string(),
  build: maybeText.describe('The worker build or flow version that came with it, if one did.'),
});

export const statsReply = z.object({
  since: z.string(),
  until: z.string(),
  changes: z.array(change).describe('What is worse than it used to be, worst first. Noise is left out.'),
  improvements: z
    .array(change.extend({ worseSince: maybeText }))
    .describe('What has got better. It is in changes too, unless it has recovered.'),
  workflows: z.array(workflow),
  steps: z.array(step).describe('Only with workflowIdentifier. The slowest is first.'),
  sampled: z.object({ histories: count, runs: count }).describe('How many histories were read, of how many.'),
  notices: schemas.notices,
});

export type StatsReply = DeepReadonly<z.output<typeof statsReply>>;
type ShownChange = StatsReply['changes'][number] & { readonly worseSince?: string | null };

const METRIC_NAMES: Readonly<Record<ShownChange['metric'], string>> = {
  failureRate: 'failure rate',
  p50Ms: 'median time',
  p95Ms: 'p95 time',
  queuedP50Ms: 'median time in the queue',
};

const percent = (rate: number): string => `${Number((rate * 100).toFixed(1))}%`;
const duration = (ms: number | null): string => (ms === null ? 'unknown' : formatDuration(ms));

function changeText({
  workflow: name,
  step: stepName,
  metric,
  before,
  now,
  since,
  build,
  worseSince,
}: ShownChange): string {
  const level = metric === 'failureRate' ? percent : formatDuration;
  return [
    `${truncateLine(name, 100)}${stepName === null ? '' : `, step ${truncateLine(stepName, 100)}`}: `,
    `${METRIC_NAMES[metric]} ${level(before)} → ${level(now)} since ${since}`,
    build === null ? '' : `, with the build ${truncateLine(build, 120)}`,
    worseSince ? ` (it had been worse since ${worseSince})` : '',
  ].join('');
}

function workflowText(
  { name, counts, p50Ms, p95Ms, tokenUsage, estimated, buckets }: StatsReply['workflows'][number],
  withBuckets: boolean,
): string {
  const counted = Object.entries(counts).flatMap(([status, runs]) => (runs > 0 ? `${runs} ${status}` : []));
  const tokens = usageText(tokenUsage);
  const sampled = estimated.filter((figure) => figure !== 'tokenUsage' || tokenUsage !== null);
  const rates = buckets.map(({ failureRate }) => (failureRate === null ? '-' : percent(failureRate)));
  return lines(
    `${truncateLine(name, 100)}: ${counted.join(', ')}${p50Ms === null ? '' : ` · p50 ${duration(p50Ms)} · p95 ${duration(p95Ms)}`}`,
    tokens && `  ${tokens}`,
    sampled.length > 0 && `  From a sample: ${sampled.join(', ')}.`,
    withBuckets
      ? buckets.map(
          ({ from, closed, failures, failureRate, p50Ms: ms }) =>
            `  ${from} · ${closed === null ? `about ${percent(failureRate ?? 0)}` : `${closed} closed · ${failures ?? 0}`} failed${ms === null ? '' : ` · p50 ${duration(ms)}`}`,
        )
      : buckets.some(({ failureRate }) => failureRate) && `  Failure rate over time: ${rates.join(' ')}`,
  );
}

function stepText({ name, calls, failures, open, p50Ms, p95Ms, queuedP95Ms }: StatsReply['steps'][number]): string {
  return [
    `  ${truncateLine(name, 100)}: ${calls} call(s)`,
    failures > 0 && `${failures} failed`,
    open > 0 && `${open} open`,
    p50Ms !== null && `p50 ${duration(p50Ms)} · p95 ${duration(p95Ms)}`,
    queuedP95Ms !== null && `queued p95 ${duration(queuedP95Ms)}`,
  ]
    .filter(Boolean)
    .join(' · ');
}

const NO_RUNS = 'No run closed in the period, and none is open.';
const NOTHING_WORSE = 'Nothing is significantly worse than it used to be.';

export function statsSummary({ changes: [worst, ...others], improvements: [best], sampled }: StatsReply): string {
  if (sampled.runs === 0) return NO_RUNS;
  return sentences(
    `${sampled.runs} run(s).`,
    worst ? `Worse: ${changeText(worst)}${others.length > 0 ? `, and ${others.length} more` : ''}.` : NOTHING_WORSE,
    best && `Better: ${changeText(best)}.`,
  );
}

export function statsText({
  since,
  until,
  changes,
  improvements,
  workflows,
  steps,
  sampled,
  notices,
}: StatsReply): string {
  const section = (title: string, rows: readonly string[], bytes: number, field: string): string[] =>
    rows.length === 0 ? [] : [title, ...truncateRows(rows, bytes, () => `They are in ${field}.`)];
  const indented = (each: ShownChange): string => `  ${changeText(each)}`;
  const read = `${sampled.histories} of ${sampled.runs} histories`;
  return lines(
    `From ${since} to ${until}.`,
    sampled.runs === 0 ? NO_RUNS : changes.length === 0 && NOTHING_WORSE,
    section('Worse:', changes.map(indented), 2000, 'changes'),
    section('Better:', improvements.map(indented), 1500, 'improvements'),
    notices,
    truncateRows(
      workflows.map((each) => workflowText(each, workflows.length === 1)),
      3200,
      () => 'They are in workflows.',
    ),
    section(`Steps, in ${read}:`, steps.map(stepText), 2200, 'steps'),
    steps.length === 0 && sampled.runs > 0 && `Steps were compared in ${read}.`,
  );
}
