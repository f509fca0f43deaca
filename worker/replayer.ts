/** Replays histories on a bundle, one at a time. It has no connection to Temporal, and runs no activity. */
import { PassThrough } from 'node:stream';
import type { ProtoFailure } from '@temporalio/common';
import proto from '@temporalio/proto';
import { Worker, type ReplayResult, type ReplayWorkerOptions, type WorkerOptions } from '@temporalio/worker';
import { messageOf } from '../core/json.js';
import { asRecord, asText } from '../core/loose.js';
import type { Payloads } from '../project/payloads/index.js';

type HistoryEvent = proto.temporal.api.history.v1.IHistoryEvent;
type Activation = proto.coresdk.workflow_activation.IWorkflowActivation;
type Command = proto.coresdk.workflow_commands.IWorkflowCommand;

const { WorkflowActivationCompletion } = proto.coresdk.workflow_completion;

/** A converter that is meant for a codec moves the message into a payload. */
function messageIn(failure: ProtoFailure | null | undefined): string {
  const text = Buffer.from(failure?.encodedAttributes?.data ?? []).toString();
  const attributes: unknown = text.startsWith('{') ? JSON.parse(text) : failure;
  return asText(asRecord(attributes).message) ?? 'It gave no message.';
}

/** The SDK's core gives a mismatch inside a failure, as Rust prints that. */
function mismatchIn({ message }: Error): string {
  return /Failure \{ message: "((?:[^"\\]|\\.)*)"/.exec(message)?.[1]?.replace(/\\(["\\])/g, '$1') ?? message;
}

function endingOf(command: Command): string | undefined {
  if (command.failWorkflowExecution) return `fails it: ${messageIn(command.failWorkflowExecution.failure)}`;
  if (command.completeWorkflowExecution) return 'completes it.';
  if (command.cancelWorkflowExecution) return 'ends it as cancelled.';
  return command.continueAsNewWorkflowExecution ? 'continues it as new.' : undefined;
}

export interface Replayed {
  /** Why the code cannot take the run over. */
  readonly fault?: string;
  /** Whether the unfinished workflow task called a local activity, so that the rest of that task was not tried. */
  readonly isCutShort?: boolean;
}

/** Judges the code's response to one activation of an open run. */
function judgeAnswer({ isReplaying, historyLength }: Activation, completion: Uint8Array): Replayed {
  const { failed, successful } = WorkflowActivationCompletion.decodeDelimited(completion);
  if (failed) return { fault: messageIn(failed.failure) };
  const commands = successful?.commands ?? [];
  if (!isReplaying) return { isCutShort: commands.some((command) => command.scheduleLocalActivity) };
  const ending = commands.map(endingOf).find(Boolean);
  return { fault: ending && `The run went on after event ${historyLength ?? 0}, but this code ${ending}` };
}

/**
 * The SDK's replay misses two things that stop a real worker: a failure in the unfinished workflow task, and code that
 * ends a run where history shows it waiting. So this worker also reports the code's responses.
 */
function workerThatReports(report: (answer: Replayed) => void): Pick<typeof Worker, 'runReplayHistories'> {
  return class extends Worker {
    /**
     * In an unfinished workflow task, calling a local activity throws unless the code is told that the activity exists.
     */
    protected static override createWorkflowCreator(
      ...[bundle, options, logger]: Parameters<typeof Worker.createWorkflowCreator>
    ): ReturnType<typeof Worker.createWorkflowCreator> {
      const activities = new Map([['default', () => Promise.resolve()]]);
      return super.createWorkflowCreator(bundle, { ...options, activities }, logger);
    }

    protected override async handleActivation(
      ...[workflow, task]: Parameters<Worker['handleActivation']>
    ): ReturnType<Worker['handleActivation']> {
      const handled = await super.handleActivation(workflow, task);
      if (handled.output.completion) report(judgeAnswer(task.activation, handled.output.completion));
      return handled;
    }
  };
}

interface Session {
  readonly histories: PassThrough;
  readonly results: AsyncIterator<ReplayResult, undefined>;
  /** The code's responses for the history that is being replayed. */
  readonly answers: Replayed[];
}

export class Replayer {
  readonly #options: ReplayWorkerOptions & WorkerOptions;
  #session: Session | undefined;
  #last: Promise<unknown> = Promise.resolve();

  constructor(bundle: string, payloads: Payloads, namespace: string, taskQueue: string) {
    const { externalStorage } = payloads.dataConverter;
    // A replay's commands are thrown away, so a codec server is asked only to decode.
    const payloadCodecs = [{ encode: Promise.resolve.bind(Promise), decode: payloads.decode.bind(payloads) }];
    this.#options = {
      workflowBundle: { code: bundle },
      dataConverter: { externalStorage, payloadCodecs },
      // The SDK makes up these two for a replay, and workflow code can read them.
      namespace,
      taskQueue,
      // A replay's default would wait for ever on an endless loop.
      debugMode: false,
    };
  }

  replay(workflowId: string, events: HistoryEvent[]): Promise<Replayed> {
    const replayed = this.#last.then(() => this.#replayNow(workflowId, events));
    this.#last = replayed;
    return replayed;
  }

  async #replayNow(workflowId: string, events: HistoryEvent[]): Promise<Replayed> {
    const { histories, results, answers } = (this.#session ??= this.#open());
    histories.write({ workflowId, history: { events } });
    try {
      const { value } = await results.next();
      if (!value) throw new Error('It gave no result.');
      const ofRun = answers.splice(0);
      return {
        fault: ofRun.find(({ fault }) => fault !== undefined)?.fault ?? (value.error && mismatchIn(value.error)),
        isCutShort: ofRun.some(({ isCutShort }) => isCutShort),
      };
    } catch (error) {
      // The runs after this one get a new worker.
      this.#session = undefined;
      return { fault: `The worker stopped on this run: ${messageOf(error)}` };
    }
  }

  #open(): Session {
    const histories = new PassThrough({ objectMode: true });
    const answers: Replayed[] = [];
    const worker = workerThatReports((answer) => answers.push(answer));
    return { histories, answers, results: worker.runReplayHistories(this.#options, histories) };
  }

  async close(): Promise<void> {
    await this.#session?.results.return?.();
  }
}
