/**
 * The workflow that keeps the slots of one concurrency key. It takes no run's word for having ended: a slot is
 * free once Temporal says that its holder has closed. So a holder that is terminated, or whose worker dies, loses nothing.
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
import { Line, type Entry, type LineState } from './line.js';

/** How often it looks for executions that ended without a word, and how long it stays with none. */
const CHECK_MS = { withWaiters: 10_000, withHolders: 300_000, withNobody: 60_000 };
const DAY_MS = 86_400_000;
/**
 * How long it stays open for the sake of `onFull: latest`. Its result lasts only for the namespace's retention, and an
 * older release may wait longer for approval. It continues as new each day, so that an old encryption key can be dropped.
 */
const REMEMBERS_NEWEST_MS = 90 * DAY_MS;
/** A closed waiter holds nothing up, since its turn is passed over. It only makes the places behind it too high. */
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

/** During an upgrade, a worker of an earlier release may have run the keeper, and passed over the fields that it lacks. */
function asUnderstood(claim: Claim): Claim {
  const hasNewFields = claim.definedAt !== undefined || claim.began !== undefined;
  return !hasNewFields || patched(PATCHES.effects) ? claim : { ...claim, definedAt: undefined, began: undefined };
}

/** Handlers only collect messages, and rounds follow one another. So nothing changes the line while Temporal is asked about it. */
class Keeper {
  readonly inbox: Message[] = [];
  #checkedAt = 0;
  #nextWaiterToCheck = 0;

  constructor(readonly line: Line) {}

  get isUnused(): boolean {
    return this.inbox.length + this.line.holders.length + this.line.waiters.length === 0;
  }

  get mustRemember(): boolean {
    const { newest } = this.line.memory;
    return newest !== undefined && Date.now() < newest.arrivedAt + REMEMBERS_NEWEST_MS;
  }

  standingOf(claimant: Claimant): SlotStanding {
    const standing = this.line.standingOf(claimant);
    const isUnread = this.inbox.some((message) => 'asks' in message && message.asks.firstRunId === claimant.firstRunId);
    return standing.place === null && isUnread ? { ...standing, place: standing.waiting + 1 } : standing;
  }

  /** Gives false when it was the time for a check, and not a message, that ended the wait. */
  awaitWork(): Promise<boolean> {
    const { holders, waiters } = this.line;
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
    const isOverdue = this.line.waiters.length > 0 && Date.now() >= this.#checkedAt + CHECK_MS.withWaiters;
    if (isTimeToCheck || isOverdue) await this.#checkAll();
    await this.#endThoseThatCannotWait();
  }

  async #readInbox(): Promise<void> {
    const answers: Promise<boolean>[] = [];
    const leaving: Entry[] = [];
    for (const message of this.inbox.splice(0, MESSAGES_PER_ROUND)) {
      if ('leaves' in message) {
        const entry = this.line.noteLeaving(message.leaves);
        if (entry) leaving.push(entry);
        continue;
      }
      const outcome = this.line.join(asUnderstood(message.asks));
      if (outcome !== 'waits') answers.push(answer(message.asks, outcome === 'holds' ? undefined : outcome.refusal));
    }
    await Promise.all(answers);
    await this.#removeClosed(leaving);
  }

  async #admit(): Promise<void> {
    for (let admitted = this.line.admit(); admitted.length > 0; admitted = this.line.admit()) {
      const wasDelivered = await Promise.all(admitted.map((entry) => answer(entry)));
      this.line.remove(admitted.filter((_, index) => !wasDelivered[index]));
      this.line.noteBegun(admitted.filter((_, index) => wasDelivered[index]));
      if (isHistoryFull()) return;
    }
  }

  async #checkAll(): Promise<void> {
    const { holders, waiters } = this.line;
    const from = this.#nextWaiterToCheck < waiters.length ? this.#nextWaiterToCheck : 0;
    this.#nextWaiterToCheck = from + WAITERS_PER_CHECK;
    this.#checkedAt = Date.now();
    await this.#removeClosed([...holders, ...waiters.slice(from, from + WAITERS_PER_CHECK)]);
    // A cancellation does not cross continue-as-new, so a holder that is still there is asked again.
    await this.#dismiss(this.line.beingReplaced());
    await this.#admit();
  }

  async #endThoseThatCannotWait(): Promise<void> {
    const { line } = this;
    if ([...line.superseded(), ...line.toSkip(), ...line.toReplace()].length === 0 && !line.deadlocked()) return;
    // Nobody may be ended for the sake of an execution that has itself closed.
    const concerned = line.waiters.filter(({ onFull, ancestors }) => onFull !== 'queue' || ancestors);
    await this.#removeClosed([...line.holders, ...concerned]);
    await this.#admit();
    if (isHistoryFull()) return;
    await this.#dismiss([...line.superseded(), ...line.toSkip()]);
    for (let stuck = line.deadlocked(); stuck; stuck = line.deadlocked()) {
      line.remove([stuck.claim]);
      await answer(stuck.claim, stuck.refusal);
    }
    await this.#dismiss(line.toReplace());
    await this.#admit();
  }

  async #removeClosed(entries: readonly Entry[]): Promise<void> {
    if (entries.length === 0) return;
    const asked = entries.map(({ workflowId, firstRunId, runId, leavingRunId }): KnownRun => {
      return { workflowId, firstRunId, runId: leavingRunId ?? runId, isLeaving: leavingRunId !== undefined };
    });
    const options = { ...CALL, summary: 'See which have closed' };
    this.line.noteClosed(entries, await scheduleLocalActivity<ClosedClaimant[]>(FIND_CLOSED, [asked], options));
  }

  async #dismiss(dismissals: readonly Dismissal[]): Promise<void> {
    if (dismissals.length === 0) return;
    await scheduleLocalActivity(DISMISS, [dismissals], { ...CALL, summary: 'Cancel those that give way' });
    this.line.noteDismissed(dismissals);
  }
}

interface KeeperState extends LineState {
  readonly inbox: readonly Message[];
}

async function keep(keeper: Keeper, hasState: boolean): Promise<KeeperMemory> {
  // A mere memory needs no check, but a worker of an earlier release makes one, and its history must replay.
  if (hasState) await keeper.round(true);
  while (workflowInfo().historyLength < MAX_EVENTS) {
    const hasMessage = await keeper.awaitWork();
    if (keeper.isUnused && keeper.mustRemember) break;
    if (keeper.isUnused) return keeper.line.memory;
    await keeper.round(!hasMessage);
  }
  // A keeper that an earlier release began has TemporalNamespaceDivision, which a server may refuse in its next run.
  const continueAsNew = makeContinueAsNewFunc({ typedSearchAttributes: [] });
  return continueAsNew({ ...keeper.line.state, inbox: keeper.inbox } satisfies KeeperState);
}

/** @param state That of the run before it, or only the memory of a keeper that has closed. */
export default async function keepSlots(state?: Partial<KeeperState>): Promise<KeeperMemory> {
  // Given a state of a caller's making, it would cancel and signal whichever executions that names.
  if (!workflowInfo().workflowId.startsWith(`${KEEPER_WORKFLOW}/`))
    throw ApplicationFailure.nonRetryable(`Only Steptrail starts ${KEEPER_WORKFLOW}.`, 'INVALID_INPUT');
  const keeper = new Keeper(new Line(state));
  keeper.inbox.push(...(state?.inbox ?? []));
  setHandler(defineSignal<[Claim]>(ASK_FOR_SLOT), (asks) => void keeper.inbox.push({ asks }));
  setHandler(defineSignal<[SlotRelease]>(LEAVE_SLOT), (leaves) => void keeper.inbox.push({ leaves }));
  setHandler(defineQuery<SlotStanding, [Claimant]>(SLOT_STANDING), (claimant) => keeper.standingOf(claimant));
  // If it ended, the next to ask would find every slot free.
  return CancellationScope.nonCancellable(() => keep(keeper, state !== undefined));
}
