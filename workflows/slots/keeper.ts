/**
 * The workflow that grants the slots of one concurrency key. It does not trust a run's own report that it has ended: a
 * slot is free once Temporal says that its holder has closed. So no slot is lost when a holder is terminated or its
 * worker dies.
 */
import {
  ApplicationFailure,
  CancellationScope,
  condition,
  defineQuery,
  defineSignal,
  getExternalWorkflowHandle,
  makeContinueAsNewFunc,
  patched,
  scheduleLocalActivity,
  setHandler,
  workflowInfo,
} from '@temporalio/workflow';
import { PATCHES } from '../../core/patches.js';
import {
  ASK_FOR_SLOT,
  DISMISS,
  FIND_CLOSED,
  KEEPER_WORKFLOW,
  LEAVE_SLOT,
  SLOT_ANSWER,
  SLOT_STANDING,
  type Claim,
  type Claimant,
  type ClosedClaimant,
  type Dismissal,
  type KeeperMemory,
  type KnownRun,
  type SlotRelease,
  type SlotAnswer,
  type SlotStanding,
} from '../../core/slots.js';
import { SlotQueue, type Entry, type SlotQueueState } from './queue.js';

/** How often it checks for executions that closed without telling it, and how long it stays open with no executions. */
const CHECK_MS = { withWaiters: 10_000, withHolders: 300_000, withNobody: 60_000 };
const DAY_MS = 86_400_000;
/**
 * How long it stays open for `onFull: latest`. Its result lasts only for the namespace's retention, and an older deploy
 * may wait longer than that for approval. It continues as new each day, so that an old encryption key can be dropped.
 */
const REMEMBERS_NEWEST_MS = 90 * DAY_MS;
/** A closed waiter blocks nothing, since its turn is skipped. It only makes the positions behind it too high. */
const WAITERS_PER_CHECK = 100;
const MAX_EVENTS = 2000;
/** Temporal lets a run have 2,000 unanswered signals to others. */
const MESSAGES_PER_ROUND = 500;

const CALL = { startToCloseTimeout: '2m', retry: { maximumInterval: '10s' } } as const;

type Message = { readonly asks: Claim } | { readonly leaves: SlotRelease };

/**
 * A signal is sent only once the workflow task that decided it is stored. From a local activity,
 * an answer could go out for a decision that a dying worker then loses.
 */
function answer({ workflowId, runId }: Claim, refusal?: string): Promise<boolean> {
  return getExternalWorkflowHandle(workflowId, runId)
    .signal(SLOT_ANSWER, { runId, refusal } satisfies SlotAnswer)
    .then(
      () => true,
      () => false,
    );
}

/** Answering many waiters that have closed can fill a run's history in a single round. The next run answers the rest. */
const isHistoryFull = (): boolean => workflowInfo().historyLength > 2 * MAX_EVENTS;

/**
 * During an upgrade, a worker of an earlier release may have run the keeper, and ignored the fields that it does not
 * know.
 */
function withKnownFields(claim: Claim): Claim {
  const hasNewFields = claim.definedAt !== undefined || claim.began !== undefined;
  return !hasNewFields || patched(PATCHES.effects) ? claim : { ...claim, definedAt: undefined, began: undefined };
}

/**
 * Handlers only collect messages, and rounds never overlap. So nothing changes the queue while Temporal is asked about
 * it.
 */
class Keeper {
  readonly inbox: Message[] = [];
  #checkedAt = 0;
  #nextWaiterToCheck = 0;

  constructor(readonly queue: SlotQueue) {}

  get isUnused(): boolean {
    return this.inbox.length + this.queue.holders.length + this.queue.waiters.length === 0;
  }

  get mustRemember(): boolean {
    const { newest } = this.queue.memory;
    return newest !== undefined && Date.now() < newest.arrivedAt + REMEMBERS_NEWEST_MS;
  }

  standingOf(claimant: Claimant): SlotStanding {
    const standing = this.queue.standingOf(claimant);
    const isUnread = this.inbox.some((message) => 'asks' in message && message.asks.firstRunId === claimant.firstRunId);
    return standing.place === null && isUnread ? { ...standing, place: standing.waiting + 1 } : standing;
  }

  /** Returns false when the wait ended because a check was due, and not because a message came. */
  awaitWork(): Promise<boolean> {
    const { holders, waiters } = this.queue;
    const hasMessage = (): boolean => this.inbox.length > 0;
    if (hasMessage()) return Promise.resolve(true);
    if (waiters.length > 0)
      return condition(hasMessage, Math.max(1, this.#checkedAt + CHECK_MS.withWaiters - Date.now()));
    if (holders.length > 0) return condition(hasMessage, CHECK_MS.withHolders);
    return condition(hasMessage, this.mustRemember ? DAY_MS : CHECK_MS.withNobody);
  }

  async round(isTimeToCheck: boolean): Promise<void> {
    await this.#readInbox();
    await this.#admit();
    const isOverdue = this.queue.waiters.length > 0 && Date.now() >= this.#checkedAt + CHECK_MS.withWaiters;
    if (isTimeToCheck || isOverdue) await this.#checkAll();
    await this.#endThoseThatCannotWait();
  }

  async #readInbox(): Promise<void> {
    const answers: Promise<boolean>[] = [];
    const leaving: Entry[] = [];
    for (const message of this.inbox.splice(0, MESSAGES_PER_ROUND)) {
      if ('leaves' in message) {
        const entry = this.queue.noteLeaving(message.leaves);
        if (entry) leaving.push(entry);
        continue;
      }
      const outcome = this.queue.join(withKnownFields(message.asks));
      if (outcome !== 'waits') answers.push(answer(message.asks, outcome === 'holds' ? undefined : outcome.refusal));
    }
    await Promise.all(answers);
    await this.#removeClosed(leaving);
  }

  async #admit(): Promise<void> {
    for (let admitted = this.queue.admit(); admitted.length > 0; admitted = this.queue.admit()) {
      const wasDelivered = await Promise.all(admitted.map((entry) => answer(entry)));
      this.queue.remove(admitted.filter((_, index) => !wasDelivered[index]));
      this.queue.noteBegun(admitted.filter((_, index) => wasDelivered[index]));
      if (isHistoryFull()) return;
    }
  }

  async #checkAll(): Promise<void> {
    const { holders, waiters } = this.queue;
    const from = this.#nextWaiterToCheck < waiters.length ? this.#nextWaiterToCheck : 0;
    this.#nextWaiterToCheck = from + WAITERS_PER_CHECK;
    this.#checkedAt = Date.now();
    await this.#removeClosed([...holders, ...waiters.slice(from, from + WAITERS_PER_CHECK)]);
    // A cancellation does not cross continue-as-new, so a holder that is still there is asked again.
    await this.#dismiss(this.queue.beingReplaced());
    await this.#admit();
  }

  async #endThoseThatCannotWait(): Promise<void> {
    const { queue } = this;
    if ([...queue.superseded(), ...queue.toSkip(), ...queue.toReplace()].length === 0 && !queue.deadlocked()) return;
    // No execution may be cancelled because of one that has itself closed.
    const concerned = queue.waiters.filter(({ onFull, ancestors }) => onFull !== 'queue' || ancestors);
    await this.#removeClosed([...queue.holders, ...concerned]);
    await this.#admit();
    if (isHistoryFull()) return;
    await this.#dismiss([...queue.superseded(), ...queue.toSkip()]);
    for (let stuck = queue.deadlocked(); stuck; stuck = queue.deadlocked()) {
      queue.remove([stuck.claim]);
      await answer(stuck.claim, stuck.refusal);
    }
    await this.#dismiss(queue.toReplace());
    await this.#admit();
  }

  async #removeClosed(entries: readonly Entry[]): Promise<void> {
    if (entries.length === 0) return;
    const asked = entries.map(({ workflowId, firstRunId, runId, leavingRunId }): KnownRun => {
      return { workflowId, firstRunId, runId: leavingRunId ?? runId, isLeaving: leavingRunId !== undefined };
    });
    const options = { ...CALL, summary: 'See which have closed' };
    this.queue.noteClosed(entries, await scheduleLocalActivity<ClosedClaimant[]>(FIND_CLOSED, [asked], options));
  }

  async #dismiss(dismissals: readonly Dismissal[]): Promise<void> {
    if (dismissals.length === 0) return;
    await scheduleLocalActivity(DISMISS, [dismissals], { ...CALL, summary: 'Cancel those that give way' });
    this.queue.noteDismissed(dismissals);
  }
}

interface KeeperState extends SlotQueueState {
  readonly inbox: readonly Message[];
}

async function keep(keeper: Keeper, hasState: boolean): Promise<KeeperMemory> {
  // A state with only `memory` needs no check, but a worker of an earlier release makes one, and its history must
  // replay.
  if (hasState) await keeper.round(true);
  while (workflowInfo().historyLength < MAX_EVENTS) {
    const hasMessage = await keeper.awaitWork();
    if (keeper.isUnused && keeper.mustRemember) break;
    if (keeper.isUnused) return keeper.queue.memory;
    await keeper.round(!hasMessage);
  }
  // A keeper that an earlier release began has TemporalNamespaceDivision, which a server may refuse in its next run.
  const continueAsNew = makeContinueAsNewFunc({ typedSearchAttributes: [] });
  return continueAsNew({ ...keeper.queue.state, inbox: keeper.inbox } satisfies KeeperState);
}

/** @param state The previous run's state, or only the `memory` of a keeper that has closed. */
export default async function keepSlots(state?: Partial<KeeperState>): Promise<KeeperMemory> {
  // With a state that a caller made up, it would cancel and signal whichever executions that state names.
  if (!workflowInfo().workflowId.startsWith(`${KEEPER_WORKFLOW}/`))
    throw ApplicationFailure.nonRetryable(`Only Steptrail starts ${KEEPER_WORKFLOW}.`, 'INVALID_INPUT');
  const keeper = new Keeper(new SlotQueue(state));
  keeper.inbox.push(...(state?.inbox ?? []));
  setHandler(defineSignal<[Claim]>(ASK_FOR_SLOT), (asks) => void keeper.inbox.push({ asks }));
  setHandler(defineSignal<[SlotRelease]>(LEAVE_SLOT), (leaves) => void keeper.inbox.push({ leaves }));
  setHandler(defineQuery<SlotStanding, [Claimant]>(SLOT_STANDING), (claimant) => keeper.standingOf(claimant));
  // If the keeper ended, the next run to ask would find every slot free.
  return CancellationScope.nonCancellable(() => keep(keeper, state !== undefined));
}
