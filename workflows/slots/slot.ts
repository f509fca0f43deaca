/** A run's side of `concurrency`: it asks the key's keeper for a slot, waits for it, and says when it is about to close. */
import { TemporalFailure } from '@temporalio/common';
import {
  CancellationScope,
  condition,
  defineSignal,
  patched,
  scheduleLocalActivity,
  setHandler,
  workflowInfo,
} from '@temporalio/workflow';
import { asRunMemo, MEMO_KEY, type RunMemo } from '../../core/names.js';
import { RECORDED_CHOICES } from '../../core/patches.js';
import {
  ASK_FOR_SLOT,
  LEAVE_SLOT,
  SLOT_ANSWER,
  type OnFull,
  type SlotAnswer,
  type SlotRequest,
  type SlotTicket,
} from '../../core/slots.js';
import { throwIfCancelled } from '../recorder/deadline.js';
import { StepFailure } from '../recorder/failure.js';
import { BadSlotKey } from './key.js';

export interface SlotSettings {
  readonly key: string;
  readonly limit: number;
  readonly onFull: OnFull;
  readonly definedAt?: number;
}

/** Work that is taken up again must not cancel newer work, and whoever asked for it does not want it skipped for a full key. */
export function onFullOfOldWork(onFull: OnFull): OnFull {
  // With `latest`, the keeper knows how old the work is.
  return onFull === 'latest' ? onFull : 'queue';
}

/** The slot that the run before this one passed on, when it continued as new. */
function inheritedTicket(): SlotTicket | undefined {
  const { memo, firstExecutionRunId, originalExecutionRunId, attempt, cronSchedule } = workflowInfo();
  const held = asRunMemo(memo?.[MEMO_KEY])?.slot;
  // A restart, a retry by Temporal and a cron's next run all get a copy of the memo, after a run that had closed.
  const isHeld = held?.firstRunId === firstExecutionRunId && attempt === 1 && !cronSchedule;
  return isHeld
    ? { keeperId: held.keeperId, key: held.key, limit: held.limit, began: held.began, runId: originalExecutionRunId }
    : undefined;
}

export class Slot {
  /** Undefined while the run is asking. */
  #ticket = inheritedTicket();
  /** By the id of the run that each is for. An answer can come before the request's own result. */
  readonly #answers = new Map<string, SlotAnswer>();
  #resets = 0;
  readonly #scope = CancellationScope.current();
  /** False until the run has to ask. Before that, a YAML run may continue as new to give itself its timeout. */
  #isNeeded = this.#ticket !== undefined;

  constructor() {
    if (this.#ticket) this.#answers.set(this.#ticket.runId, { runId: this.#ticket.runId });
    setHandler(defineSignal<[SlotAnswer]>(SLOT_ANSWER), (answer) => void this.#answers.set(answer.runId, answer));
  }

  get isLacking(): boolean {
    const answer = this.#answer();
    return this.#isNeeded && (this.#wasReset() || answer === undefined || answer.refusal !== undefined);
  }

  /** What the next run needs in order to go on holding it. */
  get memo(): RunMemo['slot'] {
    if (!this.#ticket) return undefined;
    const { keeperId, key, limit, began } = this.#ticket;
    return { keeperId, key, limit, began, firstRunId: workflowInfo().firstExecutionRunId };
  }

  /** Does `work` once the execution has a slot. Until then a cancellation ends the wait, and `work` never begins. */
  async holdFor<T>(terms: () => SlotSettings, work: () => Promise<T>): Promise<T> {
    try {
      if (!this.#ticket) {
        await throwIfCancelled();
        this.#isNeeded = true;
        await this.#ask(terms());
        await this.untilHeld();
      }
      const result = await work();
      await this.#leave();
      return result;
    } catch (error) {
      if (error instanceof BadSlotKey) throw new StepFailure('EXPRESSION', error.message);
      // Any other error fails only the workflow task, or continues as new.
      if (error instanceof TemporalFailure) await this.#leave();
      throw error;
    }
  }

  async untilHeld(): Promise<void> {
    while (this.isLacking) {
      if (this.#mayBeSuperseded()) await this.#scope.cancelRequested;
      const ticket = this.#ticket;
      if (ticket && this.#wasReset()) {
        this.#resets++;
        void this.#ask({ ...ticket, onFull: ticket.began ? 'latest' : 'queue' });
      }
      const refusal = this.#answer()?.refusal;
      if (refusal !== undefined) throw new StepFailure('FAILED', refusal);
      await condition(() => this.#wasReset() || this.#answer() !== undefined || this.#mayBeSuperseded());
    }
  }

  /** Such a run has left the line, so the cleanup of one that was reset would wait for ever. With no slot, it must not clean up. */
  #mayBeSuperseded(): boolean {
    return this.#ticket?.began !== undefined && this.#scope.consideredCancelled;
  }

  #answer(): SlotAnswer | undefined {
    return this.#ticket && this.#answers.get(this.#ticket.runId);
  }

  /**
   * A reset copies the history that gave the old run its slot, which may since have gone to another. The run ids differ
   * from the first event on, so only a patch's marker can tell a replay at which point the run noticed.
   */
  #wasReset(): boolean {
    const { runId, unsafe } = workflowInfo();
    const mayBeReset = this.#ticket !== undefined && (unsafe.isReplaying || runId !== this.#ticket.runId);
    return mayBeReset && patched(`${RECORDED_CHOICES.slotAfterReset}-${this.#resets + 1}`);
  }

  async #ask({ key, limit, onFull, definedAt }: SlotSettings): Promise<void> {
    const { runId, originalExecutionRunId, firstExecutionRunId: firstRunId, startTime, parent, memo } = workflowInfo();
    const isReset = runId !== originalExecutionRunId;
    // Nothing waits for a detached flow, but it is old work if a retry started it.
    const mayBeOldWork = onFull === 'replace' && asRunMemo(memo?.[MEMO_KEY])?.detachedFrom !== undefined;
    const request: SlotRequest = {
      key,
      limit,
      definedAt,
      firstRunId,
      isChild: parent !== undefined || mayBeOldWork,
      onFull: isReset ? onFullOfOldWork(onFull) : onFull,
      arrivedAt: isReset ? Date.now() : startTime.getTime(),
    };
    this.#ticket = undefined;
    this.#ticket = await CancellationScope.nonCancellable(() =>
      scheduleLocalActivity<SlotTicket>(ASK_FOR_SLOT, [request], {
        startToCloseTimeout: '1m',
        retry: { maximumInterval: '10s' },
        summary: 'Ask for a concurrency slot',
      }),
    );
  }

  /** This only saves time: the keeper would find out by itself. */
  async #leave(): Promise<void> {
    const keeperId = this.#ticket?.keeperId;
    this.#isNeeded = false;
    if (keeperId === undefined) return;
    await CancellationScope.nonCancellable(() =>
      scheduleLocalActivity(LEAVE_SLOT, [keeperId, workflowInfo().firstExecutionRunId], {
        startToCloseTimeout: '5s',
        retry: { maximumAttempts: 1 },
        summary: 'Give up the concurrency slot',
      }),
    ).catch(() => undefined);
  }
}

// Temporal evaluates this module anew for each run.
let slotOfRun: Slot | undefined;

export function currentSlot(): Slot | undefined {
  return slotOfRun;
}

/**
 * Gives the run its side of a slot, unless it began without `concurrency`. Code may gain or lose that key while runs are in flight.
 * It must come before a flow sets a default signal handler, which would get the keeper's answer.
 */
export function openSlot(hasConcurrency: boolean): Slot | undefined {
  const mayHaveSlot = hasConcurrency || workflowInfo().unsafe.isReplaying;
  slotOfRun = mayHaveSlot && patched(RECORDED_CHOICES.slots) ? new Slot() : undefined;
  return slotOfRun;
}
