/** Turns the runs of a chain into main steps. */
import { READ_ONLY_ACTIVITY } from '../../core/action-call.js';
import { readTimerSummary, UNDONE_SIGNAL, type Note, type StepLabel } from '../../core/label.js';
import { HISTORY_ROOM_ACTIVITY } from '../../core/limits.js';
import { CHECKPOINT_ACTIVITY } from '../../core/local-calls.js';
import { APPROVE_UPDATE, RETRY_NOW_SIGNAL } from '../../core/names.js';
import { CHECK_RATE_LIMIT, rateLimitOf } from '../../core/rate-limits.js';
import { CHECK_LABELS_ACTIVITY } from '../../core/run-labels.js';
import { LabelledStep, type EventPosition } from './labelled-step.js';
import type { Pending } from './pending.js';
import { plainStep, unrecordedStep } from './plain-steps.js';
import type { Operation, RunHistory } from './run-history.js';
import { isOpen, pendingOf, type Step, type NodeNote } from './step.js';
import { findUndos, type Undo } from './undos.js';

export interface Trail {
  /** By ordinal. Where earlier runs were not read, it begins later than 1, or with partial steps. */
  readonly steps: readonly Step[];
  readonly notes: readonly NodeNote[];
  readonly undos: readonly Undo[];
  readonly totalSteps: number;
}

/** These messages get no step of their own, since the step whose backoff or approval they ended already shows them. */
const isOwnMessage = ({ type, name }: Operation): boolean =>
  (type === 'signal' && name === RETRY_NOW_SIGNAL) || (type === 'update' && name === APPROVE_UPDATE);

const isCheckpoint = ({ type, name }: Operation): boolean => type === 'activity' && name === CHECKPOINT_ACTIVITY;

const BOOKKEEPING: readonly string[] = [
  CHECK_LABELS_ACTIVITY,
  CHECK_RATE_LIMIT,
  HISTORY_ROOM_ACTIVITY,
  READ_ONLY_ACTIVITY,
  UNDONE_SIGNAL,
];

const isOwnOperation = (operation: Operation): boolean =>
  isOwnMessage(operation) || isCheckpoint(operation) || BOOKKEEPING.includes(operation.name);

class TrailBuilder {
  readonly steps: Step[] = [];
  readonly notes: NodeNote[] = [];
  count: number;
  readonly #unread: number;
  /** The labelled steps that later events may still add to, by their label's number. */
  #labelled = new Map<number, LabelledStep>();
  readonly #unfinished: LabelledStep[] = [];

  constructor(first: RunHistory | undefined) {
    this.count = this.#unread = first?.isInterpreted ? (first.unreadSteps ?? first.memo?.before?.steps ?? 0) : 0;
  }

  addRun(run: RunHistory, pending: Pending | undefined, isLast: boolean): void {
    const { runId } = run;
    const countBefore = this.count;
    for (const operation of run.operations)
      this.#addOperation(run, operation, { startedAt: operation.openedAt, runId, eventId: operation.eventId }, pending);
    if (run.isInterpreted) this.#fillGaps(run, countBefore);
    // A checkpoint is shown as a step only while it is open, since nothing else then shows what the run waits for.
    const checkpoint = run.close ? undefined : run.operations.findLast(isCheckpoint);
    if (checkpoint && !checkpoint.end)
      this.steps.push(plainStep(checkpoint, ++this.count, runId, pendingOf(checkpoint, pending)));
    const continuesAsNew = run.isInterpreted && run.close?.status === 'CONTINUED_AS_NEW';
    if (continuesAsNew && !isLast) return;
    for (const labelled of this.#unfinished.splice(0)) labelled.finish();
    if (run.close) this.#abandon();
    // A resumed run may undo a step of the run before it. Code, though, numbers its steps afresh in each run.
    if (!run.isInterpreted) this.#labelled = new Map();
  }

  /** A local step has its number from its start and its event only from its end, so later steps can show before it. */
  #fillGaps(run: RunHistory, countBefore: number): void {
    let next: Step | undefined;
    for (let ordinal = this.count; ordinal > countBefore; ordinal--) {
      const known = this.#labelled.get(ordinal);
      if (known) next = known.step;
      else if (next) this.steps.push(unrecordedStep(ordinal, next));
    }
  }

  /** What was open when its run closed stays unfinished. */
  #abandon(): void {
    for (const step of this.steps) {
      for (const substep of step.substeps) if (isOpen(substep)) substep.status = 'UNFINISHED';
      if (isOpen(step)) Object.assign(step, { status: 'UNFINISHED', nextAttemptAt: undefined });
    }
  }

  #addOperation(run: RunHistory, operation: Operation, position: EventPosition, pending: Pending | undefined): void {
    const { label, note, end } = operation;
    const timer =
      operation.type === 'timer' && operation.summary !== undefined ? readTimerSummary(operation.summary) : undefined;
    if (label) {
      const labelled = this.#stepOf(run, label.step, position);
      labelled.addOperation(label, operation, position.runId, pendingOf(operation, pending));
      labelled.step.rateLimit ??= rateLimitOf(operation.taskQueue, run.start?.taskQueue ?? '');
    } else if (note) {
      this.#addNote(run, note, position);
    } else if (timer) {
      if (timer !== 'internal' && end?.status === 'COMPLETED')
        this.#labelled.get(timer.step)?.timerFired(timer.substep, end.at);
    } else if (!run.isInterpreted && !isOwnOperation(operation)) {
      this.steps.push(plainStep(operation, ++this.count, position.runId, pendingOf(operation, pending)));
    }
  }

  #addNote(run: RunHistory, note: Note, position: EventPosition): void {
    switch (note.note) {
      case 'substep':
        this.#stepOf(run, note.label.step, position).addInstant(note.label, note.input, note.outcome, position);
        return;
      case 'wait':
        this.#stepOf(run, note.label.step, position).addWait(note.label, note.wait, note.input, position);
        return;
      case 'end':
        this.#stepOf(run, note.step, position).end(note.outcome, position.startedAt);
        return;
      case 'items':
      case 'settled':
      case 'undone':
      case 'renewed':
        this.notes.push({ ...note, at: position.startedAt, after: this.count });
    }
  }

  #stepOf(run: RunHistory, label: StepLabel, position: EventPosition): LabelledStep {
    let labelled = this.#labelled.get(label.n);
    if (!labelled) {
      const ordinal = run.isInterpreted ? label.n : this.count + 1;
      this.count = Math.max(this.count, ordinal);
      labelled = new LabelledStep(label, ordinal, position, ordinal <= this.#unread);
      this.#labelled.set(label.n, labelled);
      this.#unfinished.push(labelled);
      this.steps.push(labelled.step);
    }
    return labelled;
  }
}

/**
 * Sets each step's idle time: how long before it nothing of the execution was open. In a YAML run it
 * counts from that run's start at most, since a page is read without the runs before it.
 */
function addGaps(steps: readonly Step[], runs: readonly RunHistory[]): void {
  const floors = new Map(runs.map((run) => [run.runId, run.isInterpreted ? run.start?.time : undefined]));
  let busyUntil = runs[0]?.start?.time ?? 0;
  for (const step of steps) {
    busyUntil = Math.max(busyUntil, floors.get(step.runId) ?? 0);
    if (!step.isPartial) step.gapBeforeMs = Math.max(0, step.startedAt - busyUntil);
    const lastKnown = step.isPartial ? 0 : step.startedAt;
    busyUntil = Math.max(busyUntil, step.completedAt ?? (isOpen(step) ? Infinity : lastKnown));
  }
}

/** A YAML execution is retried by a run that resumes it, and any other by a reset, which keeps the events before it. */
function addRetryNumbers(steps: readonly Step[], runs: readonly RunHistory[]): void {
  const byRunId = new Map<string | null, { before: number; resetIds: readonly number[] }>();
  let before = 0;
  for (const { runId, memo, isInterpreted, resetIds: all } of runs) {
    const resetIds = isInterpreted ? [] : all;
    if (memo?.resumedFrom !== undefined) before++;
    byRunId.set(runId, { before, resetIds });
    before += resetIds.length;
  }
  for (const step of steps) {
    const run = byRunId.get(step.runId);
    step.retry = run ? run.before + run.resetIds.filter((id) => id < step.eventId).length : 0;
  }
}

/** @param runs Consecutive runs of one chain, oldest first. `pending` belongs to the last. */
export function buildTrail(runs: readonly RunHistory[], pending?: Pending): Trail {
  const builder = new TrailBuilder(runs[0]);
  for (const run of runs) {
    const isLast = run === runs.at(-1);
    builder.addRun(run, isLast ? pending : undefined, isLast);
  }
  const steps = builder.steps.sort((a, b) => a.ordinal - b.ordinal);
  addGaps(steps, runs);
  addRetryNumbers(steps, runs);
  const last = runs.at(-1);
  const undos = last?.isInterpreted ? findUndos(steps, builder.notes, last) : [];
  return { steps, notes: builder.notes, undos, totalSteps: builder.count };
}
