import { CancellationScope, condition, patched, scheduleActivity, sleep, workflowInfo } from '@temporalio/workflow';
import { timerSummary } from '../../core/label.js';
import { LIMITS } from '../../core/limits.js';
import { CHECKPOINT_ACTIVITY, LOCAL_CALLS } from '../../core/local-calls.js';
import { PATCHES } from '../../core/patches.js';
import { followsCurrentRules } from '../current-rules.js';
import { Budget } from '../language/expressions/budget.js';
import { hasUnstoredDecision } from './decisions.js';

/** After this much local work it is stored. That bounds what a crash repeats, and lets signals and a cancellation in. */
const LOCAL_WORK_MS = 2000;

/** With one more expression that spends its whole budget, this takes a second or two. */
const OPERATIONS_PER_TASK = 2_000_000;

/** Identifies the current workflow task by the length of history when it began. */
const currentTask = (): number => workflowInfo().historyLength;

/**
 * Decides where a run's workflow tasks end. Temporal stores what a task did only as it ends, local calls included, and
 * terminates a run whose task is too large.
 */
export class WorkflowTasks {
  #task = 0;
  #taskBytes = 0;
  #runningCalls = 0;
  /** The most that the running local calls can add to the task in which they end. */
  #reservedBytes = 0;
  /** The last task in which a local call ended, and when the first of its calls began. */
  #localWork: { readonly task: number; readonly since: number } | undefined;
  /** A task in which no further local call may begin. */
  #taskToStore: number | undefined;
  /** What expressions had spent when this task first asked. */
  #evaluated = { task: 0, before: 0 };
  #nextTask: Promise<unknown> | undefined;

  /** The SDK gives a task 5 s, which the expressions of many items could pass together, each within its own budget. */
  get isBudgetSpent(): boolean {
    const operations = Budget.spentByRun;
    if (this.#evaluated.task !== currentTask()) this.#evaluated = { task: currentTask(), before: operations };
    return operations - this.#evaluated.before > OPERATIONS_PER_TASK && followsCurrentRules();
  }

  /** Everything that waits for the next task shares one command. */
  async next(): Promise<void> {
    await (this.#nextTask ??= this.#endTask().finally(() => (this.#nextTask = undefined)));
  }

  /** Whether local calls have ended that history does not have yet. */
  get hasUnstoredCalls(): boolean {
    return this.#localWork?.task === currentTask();
  }

  storeBeforeNextCall(): void {
    if (this.hasUnstoredCalls) this.#taskToStore = currentTask();
  }

  /** Counts a command towards this task, or towards the next if this one is full. */
  async makeRoom(bytes: number): Promise<void> {
    while (this.#lacksRoomFor(bytes)) await this.#endTask();
    this.#count(bytes);
  }

  /** Waits until a local call may begin that can add `mostBytes`. */
  async makeRoomForLocalCall(mostBytes: number): Promise<void> {
    const hasTurn = (): boolean => this.#runningCalls < LOCAL_CALLS.atOnce;
    if (!hasTurn()) await CancellationScope.nonCancellable(() => condition(hasTurn));
    // A person's decision is stored with its task. No call may act on one that a crash could lose.
    const mustStore = (): boolean => hasUnstoredDecision() || this.#taskToStore === currentTask();
    while (mustStore() || this.#isLocalWorkDue() || this.#lacksRoomFor(mostBytes)) await this.checkpoint();
  }

  /** Reserves room for a local call while it runs. `bytesOf` returns what it adds if it succeeds. */
  async runLocalCall<T>(mostBytes: number, call: Promise<T>, bytesOf: (output: T) => number): Promise<T> {
    const startedAt = Date.now();
    this.#runningCalls++;
    this.#reservedBytes += mostBytes;
    let bytes = mostBytes;
    try {
      const output = await call;
      bytes = bytesOf(output);
      return output;
    } finally {
      this.#runningCalls--;
      this.#reservedBytes -= mostBytes;
      this.#count(bytes);
      if (!this.hasUnstoredCalls) this.#localWork = { task: currentTask(), since: startedAt };
    }
  }

  /** Resolves in a later task, when this one is stored. */
  checkpoint(): Promise<unknown> {
    return CancellationScope.nonCancellable(() =>
      scheduleActivity(CHECKPOINT_ACTIVITY, [], { startToCloseTimeout: '10s', summary: 'Store the local steps' }),
    );
  }

  /**
   * False while calls are running, since a checkpoint would wait for them. The SDK then ends the task before it times
   * out.
   */
  #isLocalWorkDue(): boolean {
    const isLong = Date.now() - (this.#localWork?.since ?? Infinity) >= LOCAL_WORK_MS;
    return this.hasUnstoredCalls && isLong && this.#runningCalls === 0;
  }

  /** A timer can take a second to fire, which would make a sequence of local calls no faster than ordinary ones. */
  #endTask(): Promise<unknown> {
    if (this.#localWork ?? this.#runningCalls > 0) return this.checkpoint();
    return CancellationScope.nonCancellable(() => sleep(1, { summary: timerSummary('Start a new workflow task') }));
  }

  #countedBytes(): number {
    return this.#task === currentTask() ? this.#taskBytes : 0;
  }

  #lacksRoomFor(bytes: number): boolean {
    const counted = this.#countedBytes();
    const taken = counted + this.#reservedBytes;
    if (taken > 0 && taken + bytes > LIMITS.taskBytes) return true;
    return counted > 0 && counted + bytes > LIMITS.taskBytesBesideResults && patched(PATCHES.roomForResults);
  }

  #count(bytes: number): void {
    this.#taskBytes = this.#countedBytes() + bytes;
    this.#task = currentTask();
  }
}
