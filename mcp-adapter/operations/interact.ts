/** Signals, queries and updates to an execution. */
import { SteptrailError } from '../../core/errors.js';
import { valueForFlow } from '../../core/json-text.js';
import { canonicalJson } from '../../core/json.js';
import { isReservedName } from '../../core/names.js';
import { sha256 } from '../../platform/hash.js';
import type { Temporal } from '../temporal/connect.js';
import type { MessageKey, MessageKind } from '../temporal/messages.js';
import { memoOf, type RunInfo } from '../temporal/run-info.js';
import { theExecution } from '../temporal/subjects.js';
import type { Execution, InputWait } from '../trail/execution.js';

type Clients = Pick<Temporal, 'callbacks' | 'endpoint' | 'executions' | 'messages'>;

export function assertOpen({ executionId, closedAs }: Pick<RunInfo, 'executionId' | 'closedAs'>): void {
  if (closedAs)
    throw new SteptrailError(
      'NOT_RUNNING',
      `${theExecution(executionId)} has closed as ${closedAs}. workflow_status gives its outcome.`,
    );
}

export interface Message {
  readonly kind: MessageKind;
  readonly executionId: string;
  readonly name: string;
  readonly input: unknown;
  readonly idempotencyKey?: string;
}

/** What a Steptrail run waits for, if that is not this signal. A misspelt signal is accepted like any other. */
function otherWaits({ waits }: Execution, name: string): InputWait[] {
  const all = waits.map(({ wait }) => wait);
  return all.some((wait) => wait.for === 'signal' && wait.signal === name) ? [] : all;
}

export interface Sent {
  /** As it was sent. */
  readonly input: unknown;
  /** Of a query or an update. */
  readonly answer: unknown;
  /** Whether an earlier call had the key. */
  readonly reused: boolean;
  /** After a signal that ends no wait: what the run does wait for. */
  readonly stillWaitsFor: readonly InputWait[];
}

/** Receipts tie a key to one run at a time, on any replica, as they do a webhook's callback. */
function keyOf(
  { callbacks }: Clients,
  { kind, executionId, name, input }: Message,
  given: string,
): MessageKey & { reused: boolean } {
  const id = JSON.stringify(['workflow_interact', executionId, given]);
  const digest = sha256(canonicalJson([kind, name, input]), 32);
  const key = {
    id,
    reused: false,
    async runFor(latestRunId: string, missedRunId: string | undefined): Promise<string> {
      const { receipt, isNew } = await callbacks.claimReceipt(id, missedRunId, { runId: latestRunId, digest });
      if (receipt.digest !== digest)
        throw new SteptrailError(
          'ALREADY_STARTED',
          'That idempotencyKey was used for another message to this execution, so nothing was sent. Use a new key.',
        );
      key.reused = !isNew;
      return receipt.runId;
    },
  };
  return key;
}

export async function sendMessage(clients: Clients, message: Message): Promise<Sent> {
  const { endpoint, executions, messages } = clients;
  const { kind, executionId, name, input: given, idempotencyKey } = message;
  if (isReservedName(name))
    throw new SteptrailError('FORBIDDEN', `"${name}" is Steptrail's own. To decide an approval, use workflow_approve.`);
  const described = await executions.describe({ executionId });
  const key = kind === 'query' || idempotencyKey === undefined ? undefined : keyOf(clients, message, idempotencyKey);
  // With a key, a closed run is not an error yet: an earlier send of this message may be what closed it.
  if (kind !== 'query' && !key) assertOpen(described);
  const isToFlow = kind === 'signal' && memoOf(described)?.interpreted;
  const stillWaitsFor = isToFlow ? otherWaits(await executions.loadDescribed(described), name) : [];
  const isFlow = described.taskQueue === endpoint.taskQueue || memoOf(described)?.interpreted === true;
  const input = isFlow ? valueForFlow(given) : given;
  const answer = await messages.send(described, kind, name, input, key);
  return { input, answer, reused: key?.reused ?? false, stillWaitsFor };
}
