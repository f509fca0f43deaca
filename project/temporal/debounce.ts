/** Delivers a start to the execution that waits for its debounce key, or creates that execution. It needs no worker. */
import { randomBytes } from 'node:crypto';
import {
  WorkflowExecutionAlreadyStartedError,
  WorkflowNotFoundError,
  type Client,
  type WorkflowExecutionDescription,
  type WorkflowOptions,
} from '@temporalio/client';
import type { Start } from '../../core/debounce-start.js';
import { DEBOUNCE_WORKFLOW, LATER_START, type DebounceSettings } from '../../core/debounce.js';
import { SteptrailError } from '../../core/errors.js';
import { asRunMemo, MEMO_KEY, RECEIPT_WORKFLOW, type RunMemo } from '../../core/names.js';
import { sha256 } from '../../platform/hash.js';
import { signalOnce } from './signal-once.js';

/**
 * Below the 10,000 signals and 50 MiB that Temporal allows a run. A run that has a worker stops waiting long before.
 */
const MAX_UNREAD = { events: 9500, bytes: 35_000_000 };

/** The execution that waits, or is about to. `runId` is given where the waiting run is not its first. */
interface Target {
  readonly executionId: string;
  readonly runId?: string;
}

/** Ties a request that may be repeated to one execution. */
interface Receipt extends Target {
  readonly inputHash?: string;
}

export interface Joined extends Required<Target> {
  /** Whether the same request had been made before. */
  readonly isRepeat: boolean;
  /** The hash of the input that the request first had. If this input differs, nothing was sent. */
  readonly inputHash?: string;
}

export interface JoinOptions {
  /** The id for the execution, if none waits yet. */
  readonly own?: Target;
  /** Whether the start's id may come again, so that it needs a receipt. */
  readonly mayRepeat: boolean;
}

function unlessNotFound(error: unknown): undefined {
  if (error instanceof WorkflowNotFoundError) return undefined;
  throw error;
}

const memoOf = (run: WorkflowExecutionDescription | undefined): RunMemo | undefined => asRunMemo(run?.memo?.[MEMO_KEY]);

/** The starts of one flow that have one debounce key. */
export class DebounceKey {
  /** Only one workflow can be open under an id, so all replicas agree on what this record names. */
  readonly #recordId: string;

  constructor(
    private readonly client: Client,
    private readonly taskQueue: string,
    private readonly flow: string,
    private readonly terms: DebounceSettings,
  ) {
    // An id is never encrypted, and a key may hold a customer's name.
    this.#recordId = `${DEBOUNCE_WORKFLOW}/${sha256(JSON.stringify([taskQueue, flow, terms.key]), 32)}`;
  }

  async hasReceipt(startId: string): Promise<boolean> {
    return (await this.#describe(this.#receiptId(startId))) !== undefined;
  }

  async join(start: Start, { own, mayRepeat }: JoinOptions): Promise<Joined> {
    const { inputHash } = start.memo;
    /** The executions that had stopped waiting when this start reached them. */
    const missed: string[] = [];
    for (;;) {
      const receiptId = this.#receiptId(start.id, missed.at(-1));
      let receipt = mayRepeat ? await this.#read<Receipt>(receiptId) : undefined;
      let isRepeat = receipt !== undefined;
      if (!receipt) {
        const id = `${this.flow}-${randomBytes(6).toString('hex')}`;
        const target = await this.#target(own && !missed.includes(own.executionId) ? own : { executionId: id });
        const mine: Receipt = { ...target, inputHash };
        receipt = mayRepeat ? await this.#claimReceipt(receiptId, mine) : mine;
        isRepeat = receipt !== mine;
      }
      const { executionId } = receipt;
      if (receipt.inputHash !== inputHash) return { executionId, runId: '', isRepeat, inputHash: receipt.inputHash };
      const wentElsewhere = isRepeat && (await this.#describe(this.#receiptId(start.id, executionId)));
      const runId = wentElsewhere ? undefined : await this.#deliver(start, receipt, { own, isRepeat });
      if (runId !== undefined) return { executionId, runId, isRepeat, inputHash };
      await this.close(executionId);
      missed.push(executionId);
    }
  }

  /** Makes the next start create a new execution, unless one already has. */
  async close(executionId: string): Promise<void> {
    const record = await this.#describe(this.#recordId);
    if (!record || record.closeTime || (record.memo?.debounce as Target).executionId !== executionId) return;
    await this.client.workflow.getHandle(this.#recordId, record.runId).terminate('Released').catch(unlessNotFound);
  }

  /**
   * Returns the id of the waiting run, or undefined if the execution no longer takes starts and has not had this one.
   */
  async #deliver(
    start: Start,
    target: Target,
    { own, isRepeat }: { own?: Target; isRepeat: boolean },
  ): Promise<string | undefined> {
    if (target.runId !== undefined && target.runId === own?.runId) return target.runId;
    // The first caller to get here creates the execution, since the one that wrote the record may have died.
    const opened = target.runId === undefined ? await this.#open(target.executionId, start) : undefined;
    if (opened !== undefined) return opened;
    const run = await this.#waitingRun(target);
    if (!run) return undefined;
    if (memoOf(run)?.debounce?.openedBy === start.id) return run.runId;
    if (run.raw.workflowExtendedInfo?.cancelRequested && !isRepeat) return undefined;
    if (!run.closeTime && (run.historyLength > MAX_UNREAD.events || (run.historySize ?? 0) > MAX_UNREAD.bytes))
      throw new SteptrailError(
        'UNAVAILABLE',
        `The execution "${target.executionId}" holds as many starts as it can, and no worker has read them. Nothing was started. Start a worker, and try again.`,
      );
    await this.#assertAttributesExist(start, run);
    const handle = this.client.workflow.getHandle(target.executionId, run.runId);
    return signalOnce(handle, LATER_START, start, start.id).then(() => run.runId, unlessNotFound);
  }

  /** Temporal checks the attributes of a start, but not of a signal. To set an unknown one would fail the run's task for ever. */
  async #assertAttributesExist({ attributes }: Start, run: WorkflowExecutionDescription): Promise<void> {
    const known = run.raw.workflowExecutionInfo?.searchAttributes?.indexedFields ?? {};
    const untried = attributes.filter(({ key }) => !(key.name in known));
    if (untried.length > 0)
      await this.client.workflow.count(untried.map(({ key }) => `${key.name} = 'any'`).join(' AND '));
  }

  /** Returns the new run's id, or undefined if the execution exists. */
  #open(workflowId: string, { id, at, args, memo, attributes }: Start): Promise<string | undefined> {
    return this.#startUnlessTaken(this.flow, {
      workflowId,
      taskQueue: this.taskQueue,
      args: [...args],
      memo: { [MEMO_KEY]: { ...memo, debounce: { ...this.terms, at, openedBy: id } } satisfies RunMemo },
      typedSearchAttributes: [...attributes],
      workflowIdReusePolicy: 'REJECT_DUPLICATE',
    });
  }

  /** It is found even after the execution has been retried, since only that run knows which starts it has had. */
  async #waitingRun({ executionId, runId }: Target): Promise<WorkflowExecutionDescription | undefined> {
    const run = await this.#describe(executionId, runId);
    if (run?.type !== this.flow || run.taskQueue !== this.taskQueue) return undefined;
    const { debounce, debounced, resumedFrom } = memoOf(run) ?? {};
    if (debounce) return debounce.key === this.terms.key ? run : undefined;
    const earlier = debounced?.runId ?? resumedFrom ?? run.raw.workflowExecutionInfo?.firstRunId;
    return earlier && earlier !== run.runId ? this.#waitingRun({ executionId, runId: earlier }) : undefined;
  }

  /** The execution that the key's record names. If no record is open, one is written for `own`. */
  async #target(own: Target): Promise<Target> {
    const written = await this.#startUnlessTaken(DEBOUNCE_WORKFLOW, {
      workflowId: this.#recordId,
      // No worker polls this queue, and the delay keeps a task off it.
      taskQueue: DEBOUNCE_WORKFLOW,
      startDelay: '3650d',
      memo: { debounce: own },
    });
    return written ? own : ((await this.#read<Target>(this.#recordId)) ?? this.#target(own));
  }

  async #claimReceipt(workflowId: string, receipt: Receipt): Promise<Receipt> {
    const written = await this.#startUnlessTaken(RECEIPT_WORKFLOW, {
      workflowId,
      taskQueue: RECEIPT_WORKFLOW,
      workflowIdReusePolicy: 'REJECT_DUPLICATE',
      workflowExecutionTimeout: '1s',
      memo: { debounce: receipt },
    });
    return written ? receipt : ((await this.#read<Receipt>(workflowId)) ?? this.#claimReceipt(workflowId, receipt));
  }

  /** It leaves the debounce key out, so that a repeat with another input is still recognized as a repeat. */
  #receiptId(startId: string, missedId?: string): string {
    const subject = [DEBOUNCE_WORKFLOW, this.taskQueue, this.flow, startId, missedId ?? null];
    return `${RECEIPT_WORKFLOW}/${sha256(JSON.stringify(subject), 32)}`;
  }

  async #startUnlessTaken(type: string, options: WorkflowOptions & { args?: unknown[] }): Promise<string | undefined> {
    try {
      return (await this.client.workflow.start(type, options)).firstExecutionRunId;
    } catch (error) {
      if (error instanceof WorkflowExecutionAlreadyStartedError) return undefined;
      throw error;
    }
  }

  async #read<Memo>(workflowId: string): Promise<Memo | undefined> {
    return (await this.#describe(workflowId))?.memo?.debounce as Memo | undefined;
  }

  #describe(workflowId: string, runId?: string): Promise<WorkflowExecutionDescription | undefined> {
    return this.client.workflow.getHandle(workflowId, runId).describe().catch(unlessNotFound);
  }
}
