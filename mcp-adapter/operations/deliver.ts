/** Starts or signals a flow for a webhook's delivery, once, however often and to whichever replica it is sent. */
import { hasCode, SteptrailError, unlessNotFound } from '../../core/errors.js';
import { truncateLine } from '../../core/text.js';
import { awaitDevCode } from '../../project/dev/code.js';
import type { Project } from '../../project/project.js';
import type { Temporal } from '../temporal/connect.js';
import { oneOf } from '../temporal/query.js';
import type { RunInfo } from '../temporal/run-info.js';
import { isInternal, theExecution } from '../temporal/subjects.js';
import { startOnce } from './start.js';

/** How many runs may close under one callback before its sender is asked to try again. */
const MAX_RUNS = 20;

export interface DeliveryKey {
  /** The same for each delivery of one event. */
  readonly id: string;
  /** A digest of the content, which must be the same in each delivery with this id. */
  readonly digest: string;
  /** The message for a sender whose digest differs. */
  readonly conflict: string;
}

export interface Delivery {
  readonly flowName: string;
  readonly input: unknown;
  /** Without one, each delivery counts. */
  readonly key?: DeliveryKey;
  readonly signal?: { readonly name: string; readonly executionId: string };
}

export interface Delivered {
  readonly executionId: string;
  /** Whether an earlier delivery had the key. */
  readonly reused: boolean;
}

type Clients = Parameters<typeof startOnce>[0] & Pick<Temporal, 'gateway' | 'messages' | 'callbacks'>;

function conflictOf({ conflict }: DeliveryKey): SteptrailError {
  return new SteptrailError('ALREADY_STARTED', `${conflict} Nothing was started or sent.`);
}

async function start(clients: Clients, project: Project, { flowName, input, key }: Delivery): Promise<Delivered> {
  const request = {
    name: flowName,
    input,
    idempotencyKey: key?.id,
    inputHash: key?.digest,
    trigger: 'webhook' as const,
  };
  return startOnce(clients, project, request).catch((error: unknown) => {
    throw key && hasCode(error, 'ALREADY_STARTED') ? conflictOf(key) : error;
  });
}

/** The latest run. Another flow's execution is answered as one that does not exist, so a sender learns nothing of it. */
async function ownRun(
  { endpoint, executions, gateway }: Clients,
  flowName: string,
  executionId: string,
): Promise<RunInfo> {
  const run = isInternal(executionId) ? undefined : await executions.describe({ executionId }).catch(unlessNotFound);
  if (run?.name === flowName && run.taskQueue === endpoint.taskQueue) return run;
  // A missing namespace is NOT_FOUND too, and is no fault of the sender's.
  await gateway.assertNamespace(2000);
  throw new SteptrailError('NOT_RUNNING', `${flowName} has no execution "${truncateLine(executionId)}".`);
}

/**
 * The key of a callback's receipts. It includes the task queue, so that projects in one namespace do not share
 * receipts. Releases up to e939c64 left the queue out, and their receipts still count for the queue of the run that they
 * name.
 */
async function receiptKeyOf({ callbacks, endpoint, visibility }: Clients, key: DeliveryKey): Promise<string> {
  const ownKey = JSON.stringify([endpoint.taskQueue, key.id]);
  const earlier = await callbacks.findReceipt(key.id);
  if (!earlier) return ownKey;
  // The digest covers the execution's id, and that execution is known to be ours.
  if (earlier.digest === key.digest) return key.id;
  const { rows } = await visibility.listExecutions(oneOf('RunId', [earlier.runId]), 1);
  return rows.some(({ taskQueue }) => taskQueue === endpoint.taskQueue) ? key.id : ownKey;
}

/**
 * Temporal deduplicates signals by request id within one run, even after it closes, but not across the runs of a chain.
 * So a receipt ties the delivery to one run, and every redelivery goes there. Only if that run closed without the
 * signal does a further receipt tie it to the next run.
 */
async function sendSignal(
  clients: Clients,
  { flowName, input, key }: Delivery,
  { name, executionId }: NonNullable<Delivery['signal']>,
): Promise<Delivered> {
  const { messages, callbacks } = clients;
  let latest = await ownRun(clients, flowName, executionId);
  if (!key) {
    await messages.send(latest, 'signal', name, input);
    return { executionId, reused: false };
  }
  // Check the size first: a delivery that was refused after its receipt was made would have used up its key.
  callbacks.assertFits(latest, input);

  const receiptKey = await receiptKeyOf(clients, key);
  let missedRunId: string | undefined;
  for (let tries = 0; tries < MAX_RUNS; tries++) {
    const { receipt, isNew } = await callbacks.claimReceipt(receiptKey, missedRunId, {
      runId: latest.runId,
      digest: key.digest,
    });
    if (receipt.digest !== key.digest) throw conflictOf(key);
    if (await callbacks.signalOnce({ ...latest, runId: receipt.runId }, name, input, key.id))
      return { executionId, reused: !isNew };
    missedRunId = receipt.runId;
    latest = await ownRun(clients, flowName, executionId);
    if (latest.runId === missedRunId)
      throw new SteptrailError(
        'NOT_RUNNING',
        `${theExecution(executionId)} has closed, and did not get this delivery.`,
      );
  }
  throw new SteptrailError(
    'UNAVAILABLE',
    `${theExecution(executionId)} continued as new before each try to signal it.`,
  );
}

/** Throws INVALID_INPUT only for a fault of the delivery, since its sender may then give it up. */
export async function deliver(clients: Clients, project: Project, delivery: Delivery): Promise<Delivered> {
  // Its notices are not for a sender, and `dev` prints why code does not load.
  if (clients.endpoint.isEmbedded) await awaitDevCode(project);
  try {
    return await (delivery.signal ? sendSignal(clients, delivery, delivery.signal) : start(clients, project, delivery));
  } catch (error) {
    // It loads gRPC, which is slow.
    const { detailsOfCall } = await import('../temporal/errors.js');
    // Temporal calls a request invalid for its own state too, as when the namespace is not active in this cluster.
    const refusal = hasCode(error, 'INVALID_INPUT') ? detailsOfCall(error) : undefined;
    if (refusal === undefined) throw error;
    throw new SteptrailError('UNAVAILABLE', `Temporal refused the delivery: ${refusal}`, { cause: error });
  }
}
