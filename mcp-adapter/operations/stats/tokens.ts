/** The tokens that a type's closed runs used themselves, without those of the runs that they went on from. */
import { addUsage, roundCost, type TokenUsage } from '../../../core/usage.js';
import { memoOf, type RunInfo } from '../../temporal/run-info.js';
import { groupBy, totalWeight } from '../../trail/stats/samples.js';
import type { Period, SampledRun } from './census.js';
import type { ReadRun, TypeRuns } from './step-sample.js';

/** A YAML run that ends with one of these statuses has written the execution's total in its memo. */
const WRITES_TOTAL: readonly RunInfo['closedAs'][] = ['COMPLETED', 'FAILED', 'CANCELED'];

function scaled(usage: TokenUsage, weight: number): TokenUsage {
  const scale = ([field, count]: [string, unknown]): [string, unknown] => {
    if (typeof count !== 'number') return [field, count];
    return [field, field === 'costUsd' ? roundCost(count * weight) : Math.round(count * weight)];
  };
  return { ...usage, ...Object.fromEntries(Object.entries(usage).map(scale)) };
}

/** The runs whose memos give their own tokens. A run that a reset made cannot be told from one whose id was used before. */
function withOwnTotal({ closed, before }: TypeRuns): SampledRun[] {
  const byId = groupBy([...before, ...closed], ({ info }) => info.executionId);
  return closed.filter(({ info }) => {
    const memo = memoOf(info);
    const isOnlyRun = memo?.before === undefined && byId.get(info.executionId)?.length === 1;
    return memo?.interpreted === true && isOnlyRun && WRITES_TOTAL.includes(info.closedAs);
  });
}

export interface Tokens {
  readonly usage: TokenUsage | null;
  readonly isExact: boolean;
  /** Of the runs that closed in a part of the period. */
  readonly usageIn: (part: Period) => TokenUsage | null;
}

/**
 * Memos give what they can, and the histories that were read stand for the other runs.
 *
 * @param count How many runs closed in the period. `type` may have only a sample of them.
 */
export function tokensOf(type: TypeRuns, count: number, sample: readonly ReadRun[]): Tokens {
  const ofMemos = withOwnTotal(type).map((run) => ({ ...run, usage: memoOf(run.info)?.tokenUsage ?? null }));
  const known = new Set(ofMemos.map(({ info }) => info.runId));
  const read = sample.filter(({ info, isBefore }) => !isBefore && info.closedAs && !known.has(info.runId));
  const perRead = (totalWeight(type.closed) - totalWeight(ofMemos)) / totalWeight(read);
  const runs = [...ofMemos, ...read.map(({ info, usage, weight }) => ({ info, usage, weight: weight * perRead }))];
  const perListed = count / totalWeight(type.closed);
  const sumOf = (some: typeof runs): TokenUsage | null =>
    some.map(({ usage, weight }) => usage && scaled(usage, weight * perListed)).reduce(addUsage, null);
  return {
    usage: sumOf(runs),
    isExact: runs.length === count,
    usageIn: ({ from, to }) => sumOf(runs.filter(({ info: { closedAt = to } }) => closedAt >= from && closedAt < to)),
  };
}
