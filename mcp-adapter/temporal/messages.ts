import { randomUUID } from 'node:crypto';
import { setTimeout as delay } from 'node:timers/promises';
import type { WorkflowHandle } from '@temporalio/client';
import { InternalWorkflowSignalOptionsSymbol } from '@temporalio/client/internal';
import { hasCode, OutageError, SteptrailError } from '../../core/errors.js';
import { truncate, isRecord, messageOf } from '../../core/json.js';
import { asRecord, asRecords, asText } from '../../core/loose.js';
import { isReservedName } from '../../core/names.js';
import { SLOT_STANDING, type Claimant, type SlotStanding } from '../../core/slots.js';
import { sha256 } from '../../platform/hash.js';
import type { Payloads } from '../../project/payloads/index.js';
import { PAYLOAD_UNAVAILABLE } from '../trail/diagnosis/error-wording.js';
import type { Execution } from '../trail/execution.js';
import { PayloadValue } from '../trail/value.js';
import type { PayloadDecoder } from './decode.js';
import { detailsOfCall, isClosing, isQueryFailure, isUnanswered } from './errors.js';
import type { Gateway } from './gateway.js';
import { CODEC_ADVICE, ENCODED_FAILURE, withDecodedFailure } from './query-failure.js';
import type { Signature } from './repairs.js';
import type { RunInfo } from './run-info.js';
import { clientForMessage, type SdkClients } from './sdk-clients.js';
import { theExecution } from './subjects.js';

/** Queries and updates need a worker. */
const ANSWER_MS = { query: 8000, update: 25_000 };
const METADATA_MS = 2000;
/** A little longer than a workflow task may take by default. */
const CLOSING_MS = { most: 12_000, pause: 50 };
/** How many runs may close under one message. */
const MAX_RUNS = 20;

export type MessageKind = 'signal' | 'query' | 'update';
export type StopMode = 'cancel' | 'terminate';

/** Makes the calls that share it one message. */
export interface MessageKey {
  readonly id: string;
  /** The run that every such call sends to, after `missedRunId` closed without the message. */
  readonly runFor: (latestRunId: string, missedRunId: string | undefined) => Promise<string>;
}

/** On Cassandra, Temporal stores a signal's request id as a UUID. */
function requestIdOf(key: string): string {
  return sha256(key, 32).replace(/^(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-');
}

/** An update that its run's end cut short is "not found". */
const hasClosed = (error: unknown): boolean => hasCode(error, 'NOT_RUNNING') || hasCode(error, 'NOT_FOUND');

const isRefusal = (error: unknown): boolean => asRecord(error).name === 'WorkflowUpdateFailedError';

/** What a run's worker says of it. */
export type WorkerAnswer =
  | { readonly kind: 'handlers'; readonly signals: readonly string[]; readonly updates: readonly string[] }
  /** The worker answered with an error, or none answered. */
  | { readonly kind: 'error'; readonly message: string; readonly isFromWorker: boolean };

/** Sends to running executions. */
export class Messages {
  constructor(
    private readonly gateway: Gateway,
    private readonly clients: SdkClients,
    private readonly payloads: Payloads,
    private readonly decoder: PayloadDecoder,
  ) {}

  /**
   * Gives the answer of a query or an update. A call whose answer is lost is made again, and Temporal drops the repeat
   * only in the run that had the first, even once that has closed. So a signal or an update goes to one run by its id,
   * and to the next run only when that one has closed without it.
   */
  async send(to: RunInfo, kind: MessageKind, name: string, input: unknown, key?: MessageKey): Promise<unknown> {
    const { executionId } = to;
    const subject = theExecution(executionId);
    const { workflow } = clientForMessage(this.clients, this.payloads, to, input);
    const latest: WorkflowHandle = workflow.getHandle(executionId);
    const args = (input === undefined ? [] : [input]) as [unknown];
    if (kind === 'query')
      return this.#askWorker(executionId, kind, () =>
        withDecodedFailure(this.decoder, () => latest.query(name, ...args)),
      );

    const requestId = key ? requestIdOf(key.id) : randomUUID();
    let latestRunId = to.runId;
    let missedRunId: string | undefined;
    for (let tries = 0; tries < MAX_RUNS; tries++) {
      const runId = (await key?.runFor(latestRunId, missedRunId)) ?? latestRunId;
      try {
        const handle = workflow.getHandle(executionId, runId);
        return await this.#onceNotClosing(handle, () => this.#sendToRun(handle, kind, name, args, requestId));
      } catch (error) {
        if (!hasClosed(error)) throw error;
      }
      missedRunId = runId;
      latestRunId = (await this.gateway.call(subject, () => latest.describe())).runId;
      if (latestRunId === missedRunId)
        throw new SteptrailError(
          'NOT_RUNNING',
          `${subject} has closed, and did not get the ${kind}. workflow_status tells how.`,
        );
    }
    throw new SteptrailError('UNAVAILABLE', `${subject} continued as new before each try to reach it. Try again.`);
  }

  /**
   * Temporal takes no message while a worker is closing the run, as to continue it as new. For an update that the close
   * cut short, it goes on saying "closing" afterwards.
   */
  async #onceNotClosing(handle: WorkflowHandle, send: () => Promise<unknown>): Promise<unknown> {
    const subject = theExecution(handle.workflowId);
    const until = Date.now() + CLOSING_MS.most;
    let wasClosed = false;
    for (;;) {
      try {
        return await send();
      } catch (error) {
        if (!isClosing(error) || Date.now() > until) throw error;
        if (wasClosed) throw new SteptrailError('NOT_RUNNING', `${subject} has closed.`, { cause: error });
      }
      await delay(CLOSING_MS.pause);
      wasClosed = (await this.gateway.call(subject, () => handle.describe())).closeTime !== undefined;
    }
  }

  async #sendToRun(
    handle: WorkflowHandle,
    kind: 'signal' | 'update',
    name: string,
    args: [unknown],
    requestId: string,
  ): Promise<unknown> {
    const { workflowId } = handle;
    if (kind === 'signal') {
      // The SDK has no public way to give a request id, and the bare service would neither encrypt nor offload.
      Object.assign(handle, { [InternalWorkflowSignalOptionsSymbol]: { requestId } });
      return this.gateway.call(theExecution(workflowId), () => handle.signal(name, ...args), { change: 'signalled' });
    }
    return this.#askWorker(workflowId, kind, () => handle.executeUpdate(name, { args, updateId: requestId }));
  }

  /** It reaches any run that has continued from the given one, and none that has taken the id since. */
  async stop(
    { executionId, firstRunId }: Pick<RunInfo, 'executionId' | 'firstRunId'>,
    mode: StopMode,
    signature: Signature,
  ): Promise<void> {
    const request = {
      namespace: this.gateway.namespace,
      workflowExecution: { workflowId: executionId },
      firstExecutionRunId: firstRunId,
      ...signature,
    };
    await this.gateway.call<unknown>(
      theExecution(executionId),
      (service) =>
        mode === 'cancel'
          ? service.requestCancelWorkflowExecution(request)
          : service.terminateWorkflowExecution(request),
      { change: 'stopped' },
    );
  }

  /** Asks with a query that every current SDK answers. A worker that does not have the run in memory must replay it first. */
  async askAbout(execution: Execution, timeoutMs = METADATA_MS): Promise<WorkerAnswer> {
    return this.#handlers(execution, timeoutMs).catch((error: unknown) => ({
      kind: 'error',
      isFromWorker: isQueryFailure(error),
      message: detailsOfCall(error) ?? messageOf(error),
    }));
  }

  /** A keeper that has closed would still answer, with the line as it last was. */
  async askKeeper(keeperId: string, claimant: Claimant): Promise<SlotStanding | 'closed' | 'unanswered'> {
    const keeper = this.clients.inline.workflow.getHandle(keeperId);
    const ask = async (): Promise<SlotStanding | 'closed'> =>
      (await keeper.describe()).status.name === 'RUNNING' ? keeper.query(SLOT_STANDING, claimant) : 'closed';
    return this.gateway
      .call('The keeper', ask, { timeoutMs: METADATA_MS })
      .catch((error: unknown) => (hasCode(error, 'NOT_FOUND') ? 'closed' : 'unanswered'));
  }

  async #handlers({ id, run }: Execution, timeoutMs: number): Promise<WorkerAnswer> {
    const request = {
      namespace: this.gateway.namespace,
      execution: { workflowId: id, runId: run.runId },
      query: { queryType: '__temporal_workflow_metadata' },
    };
    const { queryResult } = await this.gateway.call(
      'The query',
      (service) => withDecodedFailure(this.decoder, () => service.queryWorkflow(request)),
      {
        timeoutMs,
      },
    );
    const payload = await this.payloads.open(queryResult?.payloads?.[0] ?? {});
    const definition = asRecord(asRecord(new PayloadValue({ kind: 'payload', payload }).read()).definition);
    const names = (list: unknown): string[] =>
      asRecords(list)
        .flatMap(({ name }) => asText(name) ?? [])
        .filter((name) => !name.startsWith('__') && !isReservedName(name));
    return {
      kind: 'handlers',
      signals: names(definition.signalDefinitions ?? definition.signal_definitions),
      updates: names(definition.updateDefinitions ?? definition.update_definitions),
    };
  }

  /** Makes a call that a worker must answer. Temporal has just answered, so silence is the worker's. */
  async #askWorker(executionId: string, kind: 'query' | 'update', ask: () => Promise<unknown>): Promise<unknown> {
    try {
      return await this.gateway.call(theExecution(executionId), ask, { timeoutMs: ANSWER_MS[kind] });
    } catch (error) {
      const caveat = kind === 'update' ? ' It may still be applied.' : '';
      if (isUnanswered(error) || /no poller seen/i.test(messageOf(error))) {
        throw new SteptrailError(
          'UNAVAILABLE',
          `No worker answered the ${kind} within ${ANSWER_MS[kind] / 1000} s.${caveat} workflow_diagnose tells why.`,
          { cause: error },
        );
      }
      // The SDK makes several calls for one update, so an earlier one may have gone through.
      if (error instanceof OutageError && kind === 'update')
        throw new OutageError(`${error.message} The update may still be applied, so check that first.`, {
          cause: error,
        });
      // The SDK decodes an answer before it says whether that is a result or a failure.
      if (PAYLOAD_UNAVAILABLE.test(messageOf(error)) && !(error instanceof SteptrailError) && !isRefusal(error))
        throw new SteptrailError(
          'INVALID_INPUT',
          `The worker answered the ${kind} with a result or a failure that cannot be decoded here: ${truncate(messageOf(error), 200)}.${kind === 'update' ? ' The update may have been applied.' : ''} ${CODEC_ADVICE}`,
          { cause: error },
        );
      if (!isRecord(error) || !isRefusal(error)) throw error;
      const code = asRecord(error.cause).type === 'FORBIDDEN' ? 'FORBIDDEN' : 'INVALID_INPUT';
      const message = messageOf(error.cause);
      const why = ENCODED_FAILURE.test(message)
        ? `its worker encrypts its failures. ${CODEC_ADVICE}`
        : truncate(message, 1000);
      throw new SteptrailError(code, `The workflow refused the update: ${why}`, {
        cause: error,
      });
    }
  }
}
