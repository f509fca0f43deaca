/** One action on many executions. It keeps no state, so the same call goes on where an earlier one stopped, on any replica. */
import { setTimeout as delay } from 'node:timers/promises';
import { SteptrailError } from '../../../core/errors.js';
import { messageOf } from '../../../core/json.js';
import { mapLimited } from '../../../core/map-limited.js';
import { LockTaken } from '../../temporal/lock-taken.js';
import type { BatchAction } from '../../trail/diagnosis/remedies.js';
import type { Hazard, Rework } from '../../trail/rework.js';
import type { Actor } from '../actor.js';
import { Diagnoser } from '../diagnosis/diagnoser.js';
import { readGroupId, type GroupKey } from '../health/group-id.js';
import { MAX_VARIANTS } from '../../trail/group-limits.js';
import { assertAccepted, HazardsNotAccepted } from '../plan.js';
import { planBatchAction, type BatchClients, type BatchOptions } from './act.js';
import { findMembers, type Matches } from './members.js';

/** No execution is begun later than this into a call, which leaves it time to answer within 55 s. */
const ACT_MS = 48_000;
const PREVIEW_MS = 15_000;
/** Fifty a second at most, so that a batch does not become the next outage. */
const INTERVAL_MS = 20;
const LOCKED_RETRY_MS = 1000;

export interface BatchRequest extends Omit<BatchOptions, 'group'> {
  readonly target: { readonly groupId: string } | { readonly executionIds: readonly string[] };
  /** Without it, nothing is changed. */
  readonly atMost?: number;
  /** Called as soon as each execution has been handled, since the process may die before it replies. */
  readonly onOutcome?: (outcome: BatchOutcome) => void;
}

/** `repeated` and `retried` are set only in a preview. */
export interface BatchOutcome extends Partial<Pick<Rework, 'repeated' | 'retried'>> {
  readonly executionId: string;
  readonly outcome: 'matched' | 'done' | 'skipped' | 'failed';
  readonly reason?: string;
  readonly hazards?: readonly Hazard[];
  /** In a preview: it would be skipped, whatever is accepted. */
  readonly isRefused?: boolean;
}

export interface BatchResult {
  readonly matched: number;
  readonly outcomes: readonly BatchOutcome[];
  readonly remaining: number;
  /** Of the given ids, those that were not reached. */
  readonly leftIds: readonly string[];
  readonly notices: readonly string[];
}

function assertFitsGroup({ state, isWarning }: GroupKey, action: BatchAction): void {
  if (isWarning)
    throw new SteptrailError(
      'INVALID_INPUT',
      'That group is a warning, which may be a false alarm, so nothing was changed. List it with workflow_execution_list, and give the executionIds that you mean.',
    );
  if ((action === 'retry') === (state === 'closed')) return;
  const fits = state === 'closed' ? 'retry' : 'retry_now, reset, cancel or terminate';
  throw new SteptrailError(
    'INVALID_INPUT',
    `The group's executions are ${state}, so ${action} does not fit, and nothing was changed. Use ${fits}.`,
  );
}

function assertWithinAtMost({ ids, unexamined }: Matches, atMost: number): void {
  if (ids.length + unexamined <= atMost) return;
  const more = unexamined > 0 ? `, and ${unexamined} more could not be checked in time` : '';
  throw new SteptrailError(
    'INVALID_INPUT',
    `${ids.length} executions match${more}, which is over atMost (${atMost}), so nothing was changed. If all are meant, give atMost ${ids.length + unexamined}.`,
  );
}

/** A refusal is a skip. Only an error whose cause is not the execution's own state is a failure. */
function outcomeOfError(executionId: string, error: unknown): BatchOutcome {
  const isRefusal = error instanceof SteptrailError && error.code !== 'UNAVAILABLE' && error.code !== 'INTERNAL';
  const hazards = error instanceof HazardsNotAccepted ? error.hazards : undefined;
  return { executionId, outcome: isRefusal ? 'skipped' : 'failed', reason: messageOf(error), hazards };
}

async function actOnAll(
  clients: BatchClients,
  actor: Actor,
  ids: readonly string[],
  order: BatchOptions,
  isOver: () => boolean,
  onOutcome: BatchRequest['onOutcome'],
): Promise<BatchOutcome[]> {
  const diagnoser = new Diagnoser(clients);
  const outcomes: BatchOutcome[] = [];
  const record = (outcome: BatchOutcome): void => {
    outcomes.push(outcome);
    onOutcome?.(outcome);
  };
  let nextAt = 0;
  // Another caller may hold an execution's lock, or may have been killed holding it. Those are tried again after the rest.
  for (let left = ids; left.length > 0 && !isOver();) {
    const locked: string[] = [];
    await mapLimited(left, async (executionId) => {
      if (isOver()) return;
      nextAt = Math.max(nextAt + INTERVAL_MS, Date.now());
      await delay(nextAt - Date.now());
      try {
        const planned = await planBatchAction(clients, actor, diagnoser, executionId, order);
        assertAccepted(executionId, planned, order.accept);
        await planned.apply();
        record({ executionId, outcome: 'done', hazards: planned.hazards });
      } catch (error) {
        // Without a group, nothing would show later that the other caller has already acted.
        if (error instanceof LockTaken && order.group) locked.push(executionId);
        else record(outcomeOfError(executionId, error));
      }
    });
    left = locked;
    if (left.length > 0) await delay(LOCKED_RETRY_MS);
  }
  return outcomes;
}

/** Plans each, for as long as there is time. A stop has no hazards, and repeats nothing. */
async function preview(
  clients: BatchClients,
  actor: Actor,
  ids: readonly string[],
  order: BatchOptions,
  isOver: () => boolean,
): Promise<{ outcomes: BatchOutcome[]; unplanned: number }> {
  const diagnoser = new Diagnoser(clients);
  let unplanned = 0;
  const outcomes = await mapLimited(ids, async (executionId): Promise<BatchOutcome> => {
    const matched = { executionId, outcome: 'matched' } as const;
    if (order.action === 'cancel' || order.action === 'terminate') return matched;
    if (isOver()) {
      unplanned++;
      return matched;
    }
    try {
      const { hazards, repeated, retried } = await planBatchAction(clients, actor, diagnoser, executionId, order);
      const told = hazards.map(({ code, message }) => `${code}: ${message}`).join(' ');
      return { ...matched, hazards, repeated, retried, reason: told || undefined };
    } catch (error) {
      return { ...matched, isRefused: true, reason: `It would be left as it is. ${messageOf(error)}` };
    }
  });
  // Outcomes with a reason come first, since the reply shows the first few as examples.
  return { outcomes: outcomes.toSorted((a, b) => Number(!a.reason) - Number(!b.reason)), unplanned };
}

/** A scan of several calls may have shown only some of a group's errors. */
function errorsOf({ variants = [] }: Matches): string[] {
  const shown = variants.slice(0, MAX_VARIANTS).map(({ error, members }) => `${members.length} × ${error}`);
  const more = variants.length - shown.length;
  return more > 0 ? [...shown, `They have ${more} more errors. To leave those out, give a variant's groupId.`] : shown;
}

function howToContinue(
  group: GroupKey | undefined,
  outcomes: readonly BatchOutcome[],
  leftIds: readonly string[],
): string {
  if (!group) return 'Call again with only remainingIds, or one that has failed again would be acted on twice.';
  const getsFurther = leftIds.length > 0 || outcomes.some(({ outcome }) => outcome === 'done');
  return getsFurther
    ? 'Make the same call again to go on.'
    : 'They could not be checked in time, and may not belong to the group. If workflow_health still shows it, give its executionIds.';
}

export async function runBatch(
  clients: BatchClients,
  actor: Actor,
  { target, atMost, onOutcome, ...order }: BatchRequest,
  signal: AbortSignal,
): Promise<BatchResult> {
  const until = Date.now() + ACT_MS;
  const group = 'groupId' in target ? readGroupId(target.groupId, clients.endpoint.namespace) : undefined;
  if (group) assertFitsGroup(group, order.action);
  const given = 'executionIds' in target ? [...new Set(target.executionIds)] : [];
  const matches = group ? await findMembers(clients, group, order.action) : { ids: given, unexamined: 0 };
  const { ids, unexamined } = matches;
  const isStale = ids.length + unexamined === 0;
  const notices = isStale
    ? [
        'No execution has this fault any more: each has been dealt with, or has failed again. workflow_health gives the groups as they are now.',
      ]
    : [];

  if (atMost === undefined) {
    const planUntil = Math.min(until, Date.now() + PREVIEW_MS);
    const { outcomes, unplanned } = await preview(
      clients,
      actor,
      ids,
      order,
      () => Date.now() > planUntil || signal.aborted,
    );
    const told = [
      `This is a preview, so nothing was changed. To act, give atMost ${ids.length + unexamined}.`,
      ...errorsOf(matches),
      ...(unplanned > 0 ? [`${unplanned} could not be planned in time, so their hazards are not counted.`] : []),
    ];
    return {
      matched: ids.length,
      outcomes,
      remaining: ids.length + unexamined,
      leftIds: [],
      notices: isStale ? notices : told,
    };
  }
  assertWithinAtMost(matches, atMost);
  const isOver = (): boolean => Date.now() > until || signal.aborted;
  const outcomes = await actOnAll(clients, actor, ids, { ...order, group }, isOver, onOutcome);
  const reached = new Set(outcomes.map(({ executionId }) => executionId));
  const leftIds = ids.filter((id) => !reached.has(id));
  const remaining = leftIds.length + unexamined;
  return {
    matched: ids.length,
    outcomes,
    remaining,
    leftIds: group ? [] : leftIds,
    notices: remaining > 0 ? [`${remaining} remain. ${howToContinue(group, outcomes, leftIds)}`] : notices,
  };
}
