import type { Label, Outcome, StepLabel, Wait } from '../../core/label.js';
import { MODEL_ACTIVITY } from '../../core/names.js';
import { UNREPORTED_USAGE } from '../../core/usage.js';
import { STALE } from '../../workflows/resume-format.js';
import { failureOfStepError } from './failure.js';
import type { PendingWork } from './pending.js';
import type { Operation } from './run-history.js';
import {
  hasFailed,
  isNotification,
  isOpen,
  STALE_TYPE,
  sumUsage,
  workOf,
  type Step,
  type StepStatus,
  type Substep,
  type Work,
} from './step.js';
import { PayloadValue } from './value.js';

/** Where an event is. */
export type EventPosition = Pick<Work, 'startedAt' | 'runId' | 'eventId'>;

const valuesOf = (value: unknown): PayloadValue[] | undefined =>
  value === undefined ? undefined : [PayloadValue.of(value)];

function endWith(work: Work, outcome: Outcome, at: number): void {
  work.status = outcome.status;
  work.completedAt = at;
  work.failure = 'error' in outcome ? failureOfStepError(outcome.error) : undefined;
  if (outcome.status === 'COMPLETED' && outcome.output !== undefined) work.output = valuesOf(outcome.output);
}

/** Builds one main step from the labels and notes that Steptrail wrote for it. */
export class LabelledStep {
  readonly step: Step;
  readonly #substeps = new Map<number, Substep>();
  #hasEnded = false;

  constructor(label: StepLabel, ordinal: number, position: EventPosition, isPartial: boolean) {
    const { name, id, path, type, attempt, asset } = label;
    this.step = {
      ordinal,
      stepName: name,
      nodeId: id,
      path,
      type,
      attempt,
      asset,
      isPartial,
      status: 'RUNNING',
      ...position,
      usage: null,
      substeps: [],
    };
  }

  addOperation(label: Label, operation: Operation, runId: string | null, pending: PendingWork | undefined): void {
    const substep = this.#add(label, Object.assign(workOf(operation, runId, pending), { operation, pending }));
    // An action that stops itself at its timeout reports a failure, a moment before Temporal would.
    if (substep.status === 'FAILED' && substep.failure?.[0]?.type === 'TIMEOUT') substep.status = 'TIMED_OUT';
    if (operation.name === MODEL_ACTIVITY && substep.status === 'COMPLETED') substep.usage ??= UNREPORTED_USAGE;
    this.#passUpToStep(substep);
  }

  addWait(label: Label, wait: Wait, input: unknown, position: EventPosition): void {
    const known = this.#substeps.get(label.n);
    if (known) {
      // A later run of the chain works an approval's message out again, and takes decisions for that question.
      Object.assign(known, { wait });
      return;
    }
    this.#add(label, {
      ...position,
      status: wait.for === 'backoff' ? 'PENDING' : 'WAITING',
      input: valuesOf(input),
      usage: null,
      wait,
    });
  }

  addInstant(label: Label, input: unknown, outcome: Outcome, position: EventPosition): void {
    const substep =
      this.#substeps.get(label.n) ??
      this.#add(label, { ...position, status: 'RUNNING', input: valuesOf(input), usage: null });
    endWith(substep, outcome, position.startedAt);
    // A decision cancels the timer of its notification's backoff, which then has no end of its own.
    if (substep.wait?.for === 'approval') {
      for (const other of this.step.substeps.filter(isOpen))
        if (other.label?.notifies === substep.wait.path) endWith(other, { status: 'CANCELED' }, position.startedAt);
    }
    this.#passUpToStep(substep);
  }

  timerFired(n: number, at: number): void {
    const substep = this.#substeps.get(n);
    // A backoff that was cut short may leave its timer to fire later.
    if (!substep || !isOpen(substep)) return;
    endWith(substep, { status: 'COMPLETED' }, at);
    this.#passUpToStep(substep);
  }

  end(outcome: Outcome, at: number): void {
    const { step } = this;
    // If a substep ended with the same error, prefer its failure, which has the stack.
    const last = step.substeps.findLast(hasFailed)?.failure;
    endWith(step, outcome, at);
    if (last && last.at(-1)?.message === step.failure?.[0]?.message && last.at(-1)?.type === step.failure?.[0]?.type)
      step.failure = last;
    if (step.substeps.length === 0 && step.failure?.[0]?.type === STALE)
      Object.assign(step, { type: STALE_TYPE, stepName: `stale check of ${step.stepName}`, asset: undefined });
    this.#hasEnded = true;
    for (const substep of step.substeps.filter(isOpen))
      endWith(substep, outcome.status === 'COMPLETED' ? { status: 'CANCELED' } : outcome, at);
  }

  /** Gives an unfinished step its status, once all its events are in. */
  finish(): void {
    const { step } = this;
    step.usage = sumUsage(step.substeps);
    if (this.#hasEnded) return;
    const open = step.substeps.filter((substep) => isOpen(substep) && !isNotification(substep));
    const statuses: StepStatus[] = ['RUNNING', 'WAITING', 'PENDING'];
    step.status =
      statuses.find((status) => open.some((substep) => substep.status === status)) ??
      (step.isPartial ? 'COMPLETED' : 'RUNNING');
    step.nextAttemptAt = open.find(({ wait }) => wait?.for === 'backoff')?.wait?.until;
    step.output = undefined;
  }

  #add(label: Label, work: Omit<Substep, 'kind' | 'name'>): Substep {
    const { step } = this;
    const substep: Substep = Object.assign(work, { kind: label.kind, name: label.name, label });
    this.#substeps.set(label.n, substep);
    step.substeps.push(substep);
    if (label.main) step.input = substep.input;
    // A `recover` reopens a failed step.
    if (label.kind === 'recovery' && hasFailed(step) && !label.name.startsWith('undo')) {
      this.#hasEnded = false;
      Object.assign(step, { status: 'RUNNING', completedAt: undefined, failure: undefined });
    }
    return substep;
  }

  #passUpToStep({ label, status, output, failure, completedAt }: Substep): void {
    if (label?.main && status === 'COMPLETED') this.step.output = output;
    if (isOpen({ status })) return;
    const endsItsStep = status === 'COMPLETED' ? label?.last : label?.fatal;
    if (!endsItsStep) return;
    Object.assign(this.step, { status, failure, completedAt });
    this.#hasEnded = true;
  }
}
