import type { coresdk } from '@temporalio/proto';
import type { AwaitedChild } from './protocol.js';

type Command = coresdk.workflow_commands.IWorkflowCommand;
type Job = coresdk.workflow_activation.IWorkflowActivationJob;

/**
 * Commands that Temporal answers by itself, each with the job that answers it. Commands with the same job share
 * sequence numbers.
 */
const ANSWERED_BY = [
  ['scheduleActivity', 'resolveActivity'],
  ['scheduleLocalActivity', 'resolveActivity'],
  ['startTimer', 'fireTimer'],
  ['signalExternalWorkflowExecution', 'resolveSignalExternalWorkflow'],
  ['requestCancelExternalWorkflowExecution', 'resolveRequestCancelExternalWorkflow'],
] as const;

const keyOf = (job: keyof Job, seq: number | null | undefined): string => `${job} ${seq ?? 0}`;

/** The commands that a run has sent to Temporal, and that have no answer yet. */
export class OpenCommands {
  /** Whether the run has been asked to cancel. */
  isCancelled = false;
  readonly #unanswered = new Set<string>();
  readonly #children = new Map<number, AwaitedChild>();

  get isBusy(): boolean {
    return this.#unanswered.size > 0;
  }

  get children(): AwaitedChild[] {
    return [...this.#children.values()];
  }

  sent(command: Command): void {
    for (const [kind, job] of ANSWERED_BY) if (command[kind]) this.#unanswered.add(keyOf(job, command[kind].seq));
    if (command.cancelTimer) this.#unanswered.delete(keyOf('fireTimer', command.cancelTimer.seq));

    const { startChildWorkflowExecution: start, cancelChildWorkflowExecution: cancel } = command;
    if (start) this.#children.set(start.seq ?? 0, { executionId: start.workflowId ?? '', isCancelled: false });
    const cancelled = cancel && this.#children.get(cancel.childWorkflowSeq ?? 0);
    if (cancelled) this.#children.set(cancel.childWorkflowSeq ?? 0, { ...cancelled, isCancelled: true });
  }

  received(job: Job): void {
    for (const [, kind] of ANSWERED_BY) if (job[kind]) this.#unanswered.delete(keyOf(kind, job[kind].seq));
    if (job.cancelWorkflow) this.isCancelled = true;

    const { resolveChildWorkflowExecution: ended, resolveChildWorkflowExecutionStart: start } = job;
    if (ended) this.#children.delete(ended.seq ?? 0);
    if (start && !start.succeeded) this.#children.delete(start.seq ?? 0);
  }
}
