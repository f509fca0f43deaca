import { isDebounceOperation } from '../../core/debounce.js';
import { readLabel, readNote } from '../../core/label.js';
import { CHECKPOINT_ACTIVITY } from '../../core/local-calls.js';
import { asRecord, asText } from '../../core/loose.js';
import { asRunMemo, isNoteActivity, LOAD_ACTIVITY } from '../../core/names.js';
import { PATCHES } from '../../core/patches.js';
import { isSlotOperation } from '../../core/slots.js';
import { usageIn } from './call-usage.js';
import type { Began, Ended, LocalActivity, Opened, RunEvent, Stamp, Task } from './events.js';
import { withAttempt, type Failure, type Worker } from './failure.js';
import { readLocalMarker } from './local-marker.js';
import type { Operation, RunHistory } from './run-history.js';
import type { PayloadValue } from './value.js';

export const DEFAULT_TASK_TIMEOUT_MS = 10_000;
/** SDKs renew a workflow task after 80% of its timeout. */
const RENEWAL_SHARE = 0.6;
const RENEWAL_GAP_MS = 1000;

type Writable<T> = { -readonly [Key in keyof T]: T[Key] };

/** Folds one run's events, which are added in order as they come. */
export class RunHistoryBuilder {
  readonly #run: Writable<Omit<RunHistory, 'operations' | 'resetPoints'>>;
  readonly #operations: Operation[] = [];
  readonly #resetPoints: number[] = [];
  /** Where each open operation is in `#operations`, by the key of its events. */
  readonly #open = new Map<string, number>();
  readonly #admitted = new Map<string, { readonly name?: string; readonly input: readonly PayloadValue[] }>();
  /** A local activity that has just failed, and whose backoff the next timer is. */
  #backingOff?: Operation;
  /** Whether the local calls of this workflow task may have been made before, in one that was lost. */
  #repeatsLostTask = false;
  #snapshot?: RunHistory;
  /** How many operations the last snapshot holds. */
  #sharedCount = 0;
  /** The last workflow task, if it completed and no local activity ended in it. */
  #lastTask?: Stamp & { readonly startedAt: number; readonly localRetries: number };

  /** Who took the last workflow task. */
  #taskWorker?: Worker;

  /** A file may not say which run it holds. */
  constructor(private readonly knownRunId?: string) {
    this.#run = {
      runId: null,
      isInterpreted: false,
      slotMessages: [],
      debounceMessages: [],
      resetIds: [],
      followsCurrentRules: false,
      lastTaskAt: 0,
      isPaused: false,
      isEncrypted: false,
      last: { id: 0, time: 0 },
    };
  }

  /** The run as far as it has been folded. Later events do not change what this has given. */
  get history(): RunHistory {
    this.#sharedCount = this.#operations.length;
    return (this.#snapshot ??= {
      ...this.#run,
      runId: this.knownRunId ?? this.#run.runId,
      operations: [...this.#operations],
      resetPoints: [...this.#resetPoints],
    });
  }

  add(event: RunEvent): void {
    this.#snapshot = undefined;
    this.#run.last = { id: event.id, time: event.time };
    switch (event.kind) {
      case 'started':
        this.#run.start = event;
        this.#run.runId = event.originalRunId ?? null;
        this.#run.memo = asRunMemo(event.memo?.read());
        this.#run.isInterpreted = this.#run.memo?.interpreted === true;
        this.#run.isEncrypted ||= [event.memo, ...event.input].some((value) => value?.isEncrypted);
        return;
      case 'closed':
        this.#run.close = { ...event, failure: this.#closingFailure(event.failure) };
        if (this.#run.task?.state === 'started') this.#run.lostTaskId = event.id;
        this.#run.isEncrypted ||= event.result?.some((value) => value.isEncrypted) ?? false;
        return;
      case 'task':
        this.#task(event);
        return;
      case 'opened':
        this.#opened(event);
        return;
      case 'began':
      case 'ended':
        this.#progress(event);
        return;
      case 'localActivity':
        this.#lastTask = undefined;
        this.#local(event);
        return;
      case 'admitted':
        this.#admitted.set(event.key, event);
        return;
      case 'cancelRequested':
        this.#run.cancelRequest = { ...event, resetPoint: this.#run.task ? event.id : this.#run.taskFault?.id };
        return;
      case 'moved':
        if (event.version !== undefined) this.#run.movedTo = [...(this.#run.movedTo ?? []), event.version];
        return;
      case 'paused':
        this.#run.isPaused = event.isPaused;
        return;
      case 'patched':
        this.#run.followsCurrentRules ||= event.patchId === PATCHES.effects;
        return;
      case 'other':
        return;
    }
  }

  #task(event: Task & Stamp): void {
    const run = this.#run;
    const previous = run.task;
    run.task = undefined;
    switch (event.state) {
      case 'scheduled':
        run.task = { state: 'scheduled', since: event.time, isSticky: event.isSticky };
        run.localActivity = this.#heldByLocalActivity(event);
        return;
      case 'started':
        run.task = { state: 'started', since: event.time, isSticky: false };
        this.#taskWorker = event.worker;
        return;
      case 'completed':
        this.#resetPoints.push(event.id);
        this.#lastTask = { ...event, startedAt: previous?.since ?? event.time };
        run.taskFault = undefined;
        run.lastWorker = event.identity;
        run.lastTaskAt = event.time;
        run.lastVersion = event.version;
        run.lastBuild = event.build;
        run.firstBuild ??= event.build;
        run.firstTaskFault = undefined;
        run.movedTo = undefined;
        this.#repeatsLostTask = run.lostTaskId !== undefined || (this.#repeatsLostTask && this.#isInLocalWork());
        // This task did the lost one's work again, unless it learnt of a cancellation first.
        if (!run.cancelRequest) run.lostTaskId = undefined;
        return;
      case 'ended':
        if (event.fault) {
          const worker = this.#taskWorker && { ...this.#taskWorker, build: event.build ?? this.#taskWorker.build };
          run.taskFault = { ...event, fault: event.fault, worker, failure: withAttempt(event.failure, worker) };
          run.firstTaskFault ??= run.taskFault;
        }
        if (previous?.state === 'started') run.lostTaskId = event.id;
        this.#lastTask = undefined;
        return;
      case 'reset':
        run.runId = event.runId ?? run.runId;
        run.reset = event;
        run.resetIds = [...run.resetIds, event.id];
        run.taskFault = undefined;
        this.#lastTask = undefined;
        return;
    }
  }

  /** What one workflow task did before it was lost may take several tasks to do again. */
  #isInLocalWork(): boolean {
    const last = this.#operations.at(-1);
    return !last || last.type === 'local_activity' || last.name === CHECKPOINT_ACTIVITY;
  }

  /** An activity's failure that ends the run is still that activity's, and not the workflow worker's. */
  #closingFailure(failure: Failure | undefined): Failure | undefined {
    const wrapperAt = failure?.findIndex(({ sourceEventId }) => sourceEventId) ?? -1;
    const sourceId = failure?.[wrapperAt]?.sourceEventId;
    if (sourceId === undefined) return withAttempt(failure, this.#withBuild(this.#taskWorker));
    const source = this.#operations.findLast(({ eventId }) => eventId === sourceId);
    return withAttempt(failure, source?.worker, source?.timeouts, wrapperAt + 1);
  }

  /** Most events name no build, but the end of a workflow task does, and one worker often runs both kinds of task. */
  #withBuild(worker: Worker | undefined): Worker | undefined {
    const { lastWorker, lastBuild } = this.#run;
    return worker && worker.identity === lastWorker ? { ...worker, build: worker.build ?? lastBuild } : worker;
  }

  /** A worker whose local activity outlasts a workflow task completes that task near its timeout, and asks for another at once. */
  #heldByLocalActivity(scheduled: Stamp): RunHistory['localActivity'] {
    const last = this.#lastTask;
    if (!last || scheduled.time - last.time > RENEWAL_GAP_MS) return undefined;
    const { start, localActivity } = this.#run;
    if (last.time - last.startedAt < RENEWAL_SHARE * (start?.taskTimeoutMs ?? DEFAULT_TASK_TIMEOUT_MS))
      return undefined;
    return {
      since: localActivity?.since ?? last.startedAt,
      retries: (localActivity?.retries ?? 0) + last.localRetries,
    };
  }

  #opened(event: Opened & Stamp): void {
    const { key, type, id, time } = event;
    if (type === 'timer' && this.#run.memo?.debounce) return;
    const carrier = event.label?.mayContain('"steptrail"') ? event.label.read() : undefined;
    const label = readLabel(type === 'activity' ? asRecord(carrier).label : carrier);
    const admitted = this.#admitted.get(key);
    const input = admitted?.input ?? event.input;
    const operation: Operation = {
      type,
      name: admitted?.name ?? event.name,
      // What follows a labelled call's first argument is Steptrail's own.
      input: label ? input.slice(0, 1) : input,
      activityId: event.activityId,
      taskQueue: event.taskQueue,
      heartbeatTimeoutMs: event.heartbeatTimeoutMs,
      startToCloseMs: event.startToCloseMs,
      timeouts: event.timeouts,
      maxAttempts: event.maxAttempts,
      childId: event.childId,
      targetId: event.targetId,
      childOptions: event.childOptions,
      nexus: event.nexus,
      durationMs: event.durationMs,
      eventId: id,
      openedAt: time,
      summary: asText(event.summary?.read()),
      label,
      callKey: label && asText(asRecord(carrier).key),
      attempt: 1,
      retries: type === 'timer' ? this.#backingOff : undefined,
      end: type === 'signal' ? { status: 'COMPLETED', at: time, eventId: id, usage: null } : undefined,
    };
    if (type === 'timer') this.#backingOff = undefined;
    this.#run.isEncrypted ||= input.some((value) => value.isEncrypted);
    if (!operation.end) this.#open.set(key, this.#operations.length);
    this.#keep(operation);
  }

  #progress(event: (Began | Ended) & Stamp): void {
    const index = this.#open.get(event.key) ?? -1;
    const known = this.#operations[index];
    if (!known) return;
    // A snapshot must not change. Copying every operation, though, would be most of the time of a fold.
    const operation: Writable<Operation> = index < this.#sharedCount ? (this.#operations[index] = { ...known }) : known;
    operation.childRunId = event.childRunId ?? known.childRunId;
    if (event.kind === 'began') {
      operation.beganAt = event.time;
      operation.attempt = event.attempt ?? 1;
      operation.lastFailure = withAttempt(event.lastFailure, undefined, operation.timeouts);
      operation.worker = this.#withBuild(event.worker);
      return;
    }
    const { status, output, time: at, id: eventId } = event;
    const failure = withAttempt(event.failure, operation.worker, operation.timeouts);
    const usage = operation.type === 'child_workflow' ? null : usageIn(output, failure);
    operation.end = { status, at, eventId, output, failure, usage };
    this.#open.delete(event.key);
  }

  #local(event: LocalActivity & Stamp): void {
    const { backsOff, status, startedAt, endedAt, ...called } = readLocalMarker(event);
    const { name } = called;
    const { details } = event;
    const failure = withAttempt(event.failure, this.#withBuild(this.#taskWorker));
    const output = details.result;
    const isNote = isNoteActivity(name);
    if (name === LOAD_ACTIVITY && output?.[0] && !output[0].isEncrypted) {
      this.#run.isInterpreted = true;
      this.#run.loadedFlow = output[0];
    }
    const note = isNote ? readNote(output?.[0]?.read()) : undefined;
    const operation: Operation = {
      type: 'local_activity',
      ...called,
      eventId: event.id,
      openedAt: startedAt,
      summary: asText(event.summary?.read()),
      note,
      mayRepeatLostCall: this.#repeatsLostTask,
      end: {
        status,
        at: endedAt,
        eventId: event.id,
        output: note ? undefined : output,
        failure,
        usage: isNote ? null : usageIn(output, failure),
      },
    };
    this.#backingOff = failure && backsOff ? operation : undefined;
    this.#keep(operation);
  }

  #keep(operation: Operation): void {
    const run = this.#run;
    if (operation.end && isSlotOperation(operation.name)) run.slotMessages = [...run.slotMessages, operation];
    else if (isDebounceOperation(operation.name)) run.debounceMessages = [...run.debounceMessages, operation];
    else this.#operations.push(operation);
  }
}
