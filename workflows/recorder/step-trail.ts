import {
  CancellationScope,
  executeChild,
  isCancellation,
  sleep,
  type ChildWorkflowOptions,
} from '@temporalio/workflow';
import { formatDuration } from '../../core/duration.js';
import { isRecord } from '../../core/json.js';
import {
  LABEL_FORMAT,
  labelSummary,
  stepSummary,
  timerSummary,
  type Label,
  type Note,
  type Outcome,
  type StepIdentity,
  type StepLabel,
  type Wait,
} from '../../core/label.js';
import { LOCAL_CALLS } from '../../core/local-calls.js';
import { LABEL_MEMO_KEY, MODEL_ACTIVITY } from '../../core/names.js';
import type { NotificationRequest, PreparedNotification } from '../../core/notification.js';
import { isBuiltInRead } from '../../core/reads.js';
import { readUsage } from '../../core/usage.js';
import { followsCurrentRules } from '../current-rules.js';
import { callActivity, callLocally, type ActionCall } from './call-action.js';
import { failureOfCancelledChild } from './cancelled-child.js';
import { StepFailure, toStepFailure, type FailedCall } from './failure.js';
import type { Journal, PendingKind } from './journal.js';

/** What a substep is to its step. */
export type SubstepRole = Omit<Label, 'steptrail' | 'step' | 'n'>;

/** One attempt as it is being written. Plain data, so that it can cross continue-as-new. */
export interface Attempt {
  readonly identity: StepIdentity;
  readonly attempt: number;
  /** The step's ordinal, assigned when its first event is written. */
  n?: number;
  substeps: number;
  /** Whether history says how it ended. */
  ended?: boolean;
}

/** What a wait asks of the worker that writes its note, and then the answer. */
export interface NotificationLookup {
  readonly request: NotificationRequest;
  answer?: PreparedNotification;
}

/** Writes the substeps of one main step into history. */
export class StepTrail {
  /** @param handlerName Set when these are the substeps of a `recover` or an `undo`, which never end the step. */
  constructor(
    readonly journal: Journal,
    readonly state: Attempt,
    private readonly handlerName?: string,
    private readonly marks: Partial<SubstepRole> = {},
  ) {}

  /** A view in which all work shows as recovery substeps called `name`. */
  nested(name: string): StepTrail {
    return new StepTrail(this.journal, this.state, name);
  }

  /** A view in which every label has these fields too. */
  marking(marks: Partial<SubstepRole>): StepTrail {
    return new StepTrail(this.journal, this.state, this.handlerName, { ...this.marks, ...marks });
  }

  get isNested(): boolean {
    return this.handlerName !== undefined;
  }

  /** Calls an action once. Retries belong to the workflow, since history keeps only an activity's last attempt. */
  async action(role: SubstepRole, call: ActionCall): Promise<unknown> {
    const { action, input, timeoutMs } = call;
    const weigh = (value: unknown): number => this.journal.weigh(`The input of ${action}`, value);
    const bytes = weigh(input) + weigh(call.start);
    const isLocal = call.isLocal === true && bytes <= LOCAL_CALLS.valueBytes;
    const isRead = !role.hasUndo && (role.isReadOnly ?? isBuiltInRead(action, () => input.value));
    const mayChangeInCrash = isLocal && !call.isIndependent && this.journal.hasUnstoredCalls && followsCurrentRules();
    if (isLocal && !isRead) this.journal.addPossibleWrite(action, role.hasUndo === true);
    try {
      // Its key covers its input, so a write must not send a result that a crash could lose.
      if (mayChangeInCrash && !isRead && role.kind !== 'verification') {
        const isWrite = role.hasUndo ?? !(await this.journal.onlyReads(action));
        if (isWrite) this.journal.storeBeforeNextCall();
      }
      const output = await this.#recordCommand(
        isLocal ? 'local' : 'activity',
        role,
        bytes,
        (label) => (isLocal ? callLocally(call, label) : callActivity(call, label, this.#isLastAttempt(role))),
        { timeoutMs, isRead },
      );
      // An agent counts its own turns. Any other action may call a model too.
      if (action !== MODEL_ACTIVITY && isRecord(output))
        this.journal.addUsage(readUsage(output.totalUsage ?? output.usage) ?? undefined);
      return output;
    } catch (error) {
      if (error instanceof StepFailure) this.journal.addUsage(error.info.usage);
      throw error;
    }
  }

  async child(role: SubstepRole, type: string, options: ChildWorkflowOptions & { args: unknown[] }): Promise<unknown> {
    const bytes = options.args.reduce<number>((sum, arg) => sum + this.journal.weigh(`The input of ${type}`, arg), 0);
    try {
      return await this.#recordCommand('child', role, bytes, (label) =>
        executeChild(type, {
          ...options,
          staticSummary: labelSummary(label),
          memo: { ...options.memo, [LABEL_MEMO_KEY]: label },
        }),
      );
    } catch (error) {
      // Someone cancelled the child alone. For this run that is a failure like any other.
      if (!isCancellation(error) || CancellationScope.current().consideredCancelled) throw error;
      throw await failureOfCancelledChild(this.journal, options.workflowId ?? type);
    }
  }

  /** Records a substep that takes no time. `work` returns its output, or throws a StepFailure. */
  async instant<T>(role: SubstepRole | Label, input: unknown, work: () => T | Promise<T>): Promise<T> {
    const record = (outcome: Outcome, bytes: number): Promise<unknown> =>
      this.journal.note(bytes, () => {
        const label = 'step' in role ? role : this.#label(role);
        this.#markIfEnded(label, outcome.status === 'COMPLETED');
        return [{ note: 'substep', label, input, outcome }, labelSummary(label)];
      });
    let output: T;
    let bytes: number;
    let queued = 0;
    try {
      const made = work();
      // Counted before any `await`, so that the next of many steps that begin at once sees it.
      if (followsCurrentRules() && !(made instanceof Promise)) queued = this.journal.weigh('The value', made);
      this.journal.queuedBytes += queued;
      output = await made;
      bytes = this.journal.weigh('The value', [input, output]);
    } catch (error) {
      if (!(error instanceof StepFailure)) throw error;
      this.journal.queuedBytes -= queued;
      await record(error.at(this.state.identity.path).outcome, 0);
      throw this.#attributeToStep(error);
    }
    await record({ status: 'COMPLETED', output }, bytes);
    this.journal.queuedBytes -= queued;
    return output;
  }

  /** Opens a substep that waits. With a label from an earlier run, it records that the same wait goes on. */
  async wait(role: SubstepRole | Label, wait: Wait, input?: unknown, lookup?: NotificationLookup): Promise<Label> {
    let label!: Label;
    // Sizes decide where a workflow task ends, and stored runs were measured without `attempts`.
    const bytes = this.journal.weigh('The input', [{ ...wait, attempts: undefined }, input]);
    const make = (): [Note, string] => {
      label = 'step' in role ? role : this.#label(role);
      return [
        { note: 'wait', label, wait, input },
        stepSummary(label.step, label.main ? `waiting for ${wait.for}` : label.name),
      ];
    };
    const stored = await this.journal.note(bytes, make, lookup?.request);
    if (lookup && isRecord(stored)) lookup.answer = stored.notification as PreparedNotification | undefined;
    return label;
  }

  /**
   * The timer that ends a wait. `onStart` is given a way to end the wait sooner, which leaves the timer running:
   * in a scope of its own it would be cancelled later than its neighbours, and stored runs would not replay.
   */
  timer(label: Label, until: number, onStart?: (endEarly: () => void) => void): Promise<void> {
    const ms = Math.max(1, until - Date.now());
    const text = stepSummary(label.step, `${label.main ? 'sleep' : label.name} ${formatDuration(ms)}`);
    return new Promise((resolve, reject) => {
      const end = (): void => {
        this.#markIfEnded(label, true);
        resolve();
      };
      sleep(ms, { summary: timerSummary(text, label) }).then(end, reject);
      onStart?.(end);
    });
  }

  /** Says how the step ended. */
  async end(outcome: Outcome): Promise<void> {
    const bytes = outcome.status === 'COMPLETED' ? this.journal.weigh('The output', outcome.output) : 0;
    await this.journal.note(bytes, () => {
      const step = this.#stepLabel();
      this.state.ended = true;
      return [{ note: 'end', step, outcome }, stepSummary(step, outcome.status.toLowerCase().replace('_', ' '))];
    });
  }

  /** Makes sure that history shows a failure, and that it ended the attempt. */
  async fail(failure: StepFailure): Promise<void> {
    failure.at(this.state.identity.path);
    if (this.isNested) {
      if (failure.isRecorded) return;
      await this.instant({ kind: 'recovery', name: 'failure' }, undefined, () => Promise.reject(failure)).catch(
        () => undefined,
      );
    } else if (!this.state.ended) {
      await this.end(failure.outcome);
    }
    this.#attributeToStep(failure);
  }

  async #recordCommand(
    kind: PendingKind | 'local',
    role: SubstepRole,
    bytes: number,
    issue: (label: Label) => Promise<unknown>,
    call?: FailedCall,
  ): Promise<unknown> {
    let label: Label | undefined;
    try {
      const start = (): Promise<unknown> => issue((label = this.#label(role)));
      const { journal } = this;
      const output = await (kind === 'local' ? journal.localCall(bytes, start) : journal.command(bytes, start, kind));
      if (label) this.#markIfEnded(label, true);
      return output ?? null;
    } catch (thrown) {
      const error = toStepFailure(thrown, call);
      if (!(error instanceof StepFailure)) throw error;
      if (label) this.#markIfEnded(label, false);
      throw this.#attributeToStep(error);
    }
  }

  /**
   * A call and its checks are retried with their whole step. Other substeps are retried alone, and count their own
   * tries.
   */
  #isLastAttempt({ try: ownTry, fatal, attempts = 1 }: SubstepRole): boolean {
    const goesWithStep = fatal === true && !this.isNested;
    return (ownTry ?? (goesWithStep ? this.state.attempt : 1)) >= attempts;
  }

  /** Names this step as the one at fault, once the trail shows the failure. */
  #attributeToStep(failure: StepFailure): StepFailure {
    return failure.markRecorded().at(this.state.identity.path, this.state.n);
  }

  #markIfEnded(label: Label, succeeded: boolean): void {
    const endsItsStep = succeeded ? label.last : label.fatal;
    if (endsItsStep) this.state.ended = true;
  }

  #stepLabel(): StepLabel {
    this.state.n ??= ++this.journal.steps;
    return { n: this.state.n, ...this.state.identity, attempt: this.state.attempt };
  }

  #label(role: SubstepRole): Label {
    const shown: SubstepRole =
      this.handlerName === undefined
        ? role
        : {
            kind: 'recovery',
            name: `${this.handlerName}: ${role.name}`,
            try: role.try,
            attempts: role.attempts,
            hasRetryIf: role.hasRetryIf,
            isReadOnly: role.isReadOnly,
          };
    return { steptrail: LABEL_FORMAT, step: this.#stepLabel(), n: ++this.state.substeps, ...shown, ...this.marks };
  }
}
