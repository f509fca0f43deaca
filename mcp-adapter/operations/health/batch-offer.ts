/** The batch that does for each member of a group what its own diagnosis offers first. */
import type { BatchAction, Remedy } from '../../trail/diagnosis/remedies.js';
import type { GroupKey } from './group-id.js';
import { toToken } from './token.js';

/** A member's first remedy, where a batch can do the same. */
export interface Offer extends Pick<Remedy, 'risk' | 'usesQueues'> {
  readonly action: 'retry' | 'retry_now';
  readonly useLatestDefinition?: true;
}

interface Target {
  readonly rootId: string;
  readonly atFaultId: string;
  readonly offer?: Offer;
}

export function offerOf([first]: readonly Remedy[], rootId: string): Offer | undefined {
  if (first?.kind === 'repair' && first.repair.action === 'retry_now')
    return { action: 'retry_now', risk: first.risk, usesQueues: first.usesQueues };
  if (first?.kind !== 'retry' || first.executionId !== rootId) return undefined;
  const { fromStep, repeat, keep, risk, usesQueues, useLatestDefinition } = first;
  return (fromStep ?? repeat ?? keep) === undefined
    ? { action: 'retry', risk, usesQueues, useLatestDefinition }
    : undefined;
}

/** A repair is for the execution at fault. A retry or a stop is for its whole family. */
export const actsOnChild = (action: BatchAction): boolean => action === 'retry_now' || action === 'reset';

export function targetOf({ rootId, atFaultId }: Target, action: BatchAction): string {
  return actsOnChild(action) ? atFaultId : rootId;
}

/** @param isCounted Whether these are all of the members, so that their number can bound the batch. */
export function batchOffer(members: readonly Target[], key: GroupKey, isCounted: boolean): Remedy[] {
  const offers = members.flatMap(({ offer }) => offer ?? []);
  const [first] = offers;
  if (!first) return [];
  const { action, useLatestDefinition, usesQueues } = first;
  const base = { kind: 'batch', action, groupId: toToken(key), useLatestDefinition, usesQueues } as const;
  const limit = key.variants ? ' It takes only those with the errors that are shown.' : '';
  if (!isCounted) return [{ ...base, risk: 'none', reason: `Count all of them first. That changes nothing.${limit}` }];
  const atMost = new Set(members.map((member) => targetOf(member, action))).size;
  if (action === 'retry') {
    const reason = `Fix the cause first. Each then repeats its failed step, as its own retry would. One with a hazard, such as paying twice, is skipped.${limit}`;
    return [{ ...base, atMost, risk: 'repeats_work', reason }];
  }
  const hasLastAttempt = offers.some(({ risk }) => risk !== 'none');
  const reason = `Fix the cause first. Then each makes its next attempt now.${hasLastAttempt ? ' For some it is the last: if it fails, so does the step.' : ''}${limit}`;
  return [{ ...base, atMost, risk: hasLastAttempt ? 'loses_work' : 'none', reason }];
}
