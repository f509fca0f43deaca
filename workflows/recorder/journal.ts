import { CancellationScope, patched, scheduleLocalActivity, upsertMemo, workflowInfo } from '@temporalio/workflow';
import { READ_ONLY_ACTIVITY } from '../../core/action-call.js';
import { jsonBytes } from '../../core/json.js';
import { stepIdOf, summary, writeNote, type Note } from '../../core/label.js';
import { tooLargeMessage, valueLimit } from '../../core/limits.js';
import { LOCAL_CALLS, LOCAL_MEMO_KEY } from '../../core/local-calls.js';
import { asRunMemo, MEMO_KEY, noteActivity, RETRIED_MEMO_KEY, type RunMemo } from '../../core/names.js';
import { PATCHES } from '../../core/patches.js';
import { addUsage, type TokenUsage } from '../../core/usage.js';
import { followsCurrentRules } from '../current-rules.js';
import { StepFailure } from './failure.js';
import { Pending } from './pending.js';
import { WorkflowTasks } from './workflow-tasks.js';

/** What a command costs beside its payloads. */
const COMMAND_BYTES = 1000;
/** Overstates a marker's size, so that a long row of them ends the task, and signals and other branches get through. */
const MARKER_BYTES = 6000;
/** What the marker of a local call holds beside its input and its output. */
const LOCAL_CALL_BYTES = 3000;

export type PendingKind = 'activity' | 'child';

export function currentRunMemo(): RunMemo | undefined {
  return asRunMemo(workflowInfo().memo?.[MEMO_KEY]);
}

/**
 * The queue through which a run issues all that the trail shows, one command at a time. That keeps
 * steps numbered in the order of their events, and keeps a workflow task under Temporal's size limit.
 * It also keeps to one note at a time, so that their markers are in the order in which they were made.
 *
 * Branches join the queue in the order in which their promises resolve. So one more `await` on a path that
 * stored runs took, or another size for a command, can reorder their commands: put it behind `patched()`.
 */
export class Journal {
  /** Main steps so far. */
  steps: number;
  usage: TokenUsage | null;
  /** The size of the commands that wait for their turn, which history does not show yet. */
  queuedBytes = 0;
  readonly offloadAbove: number | undefined;
  readonly #pending: Record<PendingKind, Pending> = { activity: new Pending(), child: new Pending() };
  readonly #readOnly = new Map<string, Promise<unknown>>();
  /** The actions of the local calls that are not known to be reads. */
  readonly #localActions = new Set<string>();
  #hasLocalUndo = false;
  readonly #isInterpreted: boolean;
  readonly #marksRetries = followsCurrentRules() || patched(PATCHES.marksRetries);
  #queue: Promise<unknown> = Promise.resolve();
  readonly #tasks = new WorkflowTasks();
  /**
   * The history length of the last workflow task that is sure to write an event. In the first, that is a patch's
   * marker.
   */
  #lastTaskWithEvent = workflowInfo().historyLength;

  constructor(memo = currentRunMemo()) {
    this.steps = memo?.before?.steps ?? 0;
    this.usage = memo?.before?.tokenUsage ?? null;
    this.offloadAbove = memo?.offloadAbove;
    this.#isInterpreted = memo?.interpreted === true;
  }

  get valueLimit(): number {
    return valueLimit(this.offloadAbove !== undefined);
  }

  addUsage(usage: TokenUsage | undefined): void {
    this.usage = addUsage(this.usage, usage);
  }

  /** Lets health see from Describe alone that this run may be in a backoff. */
  markRetried(): void {
    const isMarked = workflowInfo().memo?.[RETRIED_MEMO_KEY] !== undefined;
    if (this.#marksRetries && !isMarked) upsertMemo({ [RETRIED_MEMO_KEY]: true });
  }

  /** The bytes that a value adds to history. Throws TOO_LARGE past the limit for one value. */
  weigh(what: string, value: unknown): number {
    const bytes = jsonBytes(value);
    if (bytes > this.valueLimit) throw new StepFailure('TOO_LARGE', tooLargeMessage(what, bytes, this.valueLimit));
    return bytes >= (this.offloadAbove ?? Infinity) ? 0 : bytes;
  }

  /**
   * Calls `issue` when its turn comes, and returns its result without holding up the queue.
   * @param kind Set where Temporal limits how many may be pending. The command then waits for room, outside the queue.
   */
  async command<T>(bytes: number, issue: () => Promise<T>, kind?: PendingKind): Promise<T> {
    const pending = kind && this.#pending[kind];
    for (;;) {
      this.queuedBytes += bytes;
      const { result } = await this.#enqueue(bytes + COMMAND_BYTES, () => {
        this.queuedBytes -= bytes;
        return { result: pending ? pending.tryToIssue(issue) : issue() };
      });
      if (result) return result;
      await pending?.untilRoom();
    }
  }

  /** The same for a local call, whose input and output both count towards the workflow task in which it ends. */
  async localCall(inputBytes: number, issue: () => Promise<unknown>): Promise<unknown> {
    const bytes = inputBytes + LOCAL_CALL_BYTES;
    const mostBytes = bytes + LOCAL_CALLS.valueBytes;
    const bytesOf = (output: unknown): number => bytes + this.weigh('The output', output);
    const start = (): { result: Promise<unknown> } => {
      this.#forceTaskEvent();
      return { result: this.#tasks.runLocalCall(mostBytes, issue(), bytesOf) };
    };
    return (await this.#enqueue(mostBytes, start, true)).result;
  }

  get hasUnstoredCalls(): boolean {
    return this.#tasks.hasUnstoredCalls;
  }

  /**
   * Called before a run closes. Temporal drops a closing workflow task when a signal or a cancellation has come
   * meanwhile, and the local calls of that task would be repeated, or forgotten and never undone.
   */
  storeCalls(): Promise<unknown> {
    return this.#tasks.checkpoint();
  }

  /** Counts a local call that may be a write. One whose step has an `undo` is a write, whatever its action declares. */
  addPossibleWrite(action: string, hasUndo: boolean): void {
    this.#localActions.add(action);
    this.#hasLocalUndo ||= hasUndo;
  }

  /** False when all of this run's local calls were reads, which do no harm if they are repeated or forgotten. */
  async hasLocalWrites(): Promise<boolean> {
    if (this.#hasLocalUndo) return true;
    for (const action of this.#localActions) if (!(await this.onlyReads(action))) return true;
    return false;
  }

  /** Holds further local calls back until those that have ended are stored. */
  storeBeforeNextCall(): void {
    this.#tasks.storeBeforeNextCall();
  }

  /** Whether expressions have had their share of this workflow task. If so, await `nextTask` and ask again. */
  get isTaskBudgetSpent(): boolean {
    return this.#tasks.isBudgetSpent;
  }

  nextTask(): Promise<void> {
    return this.#tasks.next();
  }

  /** Counts work that issues nothing towards the size of this workflow task. */
  async pace(): Promise<void> {
    await this.#enqueue(2 * MARKER_BYTES, () => undefined);
  }

  /**
   * Writes a marker, even when cancelled, and returns what it holds. `make` is called when its turn comes.
   * @param request For the worker that writes it. History does not keep this.
   */
  async note(bytes: number, make: () => readonly [note: Note, text: string], request?: unknown): Promise<unknown> {
    // Without the `await`, it would resolve later, and stored runs would not replay.
    const stored = await this.#enqueue(bytes + MARKER_BYTES, () => {
      const [note, text] = make();
      // Replay compares activity types, and runs of code have always written their notes without a step's id.
      const type = noteActivity(this.#isInterpreted ? stepIdOf(note) : undefined);
      const args = request === undefined ? [writeNote(note)] : [writeNote(note), request];
      return CancellationScope.nonCancellable(() =>
        scheduleLocalActivity<unknown>(type, args, { startToCloseTimeout: '2m', summary: summary(text) }),
      );
    });
    return stored;
  }

  /** Runs one of Steptrail's own local activities, which the trail does not show. */
  ask(type: string, argument: unknown, text: string): Promise<unknown> {
    return this.#enqueue(MARKER_BYTES, () =>
      CancellationScope.nonCancellable(() =>
        scheduleLocalActivity(type, [argument], { startToCloseTimeout: '2m', summary: summary(text) }),
      ),
    );
  }

  /** Only a worker knows what a project's action declares. A run asks once for each. */
  async onlyReads(action: string): Promise<boolean> {
    const answer =
      this.#readOnly.get(action) ?? this.ask(READ_ONLY_ACTIVITY, action, `Ask whether ${action} only reads`);
    this.#readOnly.set(action, answer);
    return (await answer) === true;
  }

  /**
   * Writes to the memo to force an event, so that replay sees the same task boundaries. A task that ends while a local
   * call runs may have no event, and replay would merge it with the next, which has a later time and a longer history.
   */
  #forceTaskEvent(): void {
    const { historyLength } = workflowInfo();
    if (historyLength !== this.#lastTaskWithEvent) upsertMemo({ [LOCAL_MEMO_KEY]: true });
    this.#lastTaskWithEvent = historyLength;
  }

  #enqueue<T>(bytes: number, issue: () => T | Promise<T>, isLocalCall = false): Promise<T> {
    const turn = this.#queue.then(async () => {
      await (isLocalCall ? this.#tasks.makeRoomForLocalCall(bytes) : this.#tasks.makeRoom(bytes));
      return issue();
    });
    this.#queue = turn.catch(() => undefined);
    return turn;
  }
}
