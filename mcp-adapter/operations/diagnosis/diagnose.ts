/** Reads as much of an execution as its diagnosis needs. */
import type { ExecutionRef } from '../../temporal/run-info.js';
import type { Execution } from '../../trail/execution.js';
import { mayShowCredential, withQuotedCredentials } from '../credentials.js';
import { withoutChangesToLaterRun } from './earlier-run.js';
import { explain, type ExplainClients, type Explanation } from './explain.js';
import { withWarnings } from './warn.js';

interface Diagnosed {
  readonly execution: Execution;
  readonly explanation: Explanation;
}

async function fromWholeRun(clients: ExplainClients, loaded: Execution): Promise<Diagnosed> {
  const execution = await withQuotedCredentials(clients.executions, loaded);
  return { execution, explanation: await explain(clients, execution, true) };
}

/**
 * Only a step's retry is judged by the open work alone. Other diagnoses count earlier failures, or offer a retry or a reset,
 * whose risks lie in the earlier writes. And an error may quote a credential that only an earlier step shows to be one.
 */
async function fromTail(clients: ExplainClients, execution: Execution): Promise<Diagnosed | undefined> {
  if (execution.retries.length === 0 || mayShowCredential(execution)) return undefined;
  const explanation = await explain(clients, execution, true);
  const isOwnRetry = explanation.finding.code === 'STEP_RETRYING' && explanation.executionId === execution.id;
  return isOwnRetry ? { execution, explanation } : undefined;
}

export async function diagnose(clients: ExplainClients, ref: ExecutionRef): Promise<Diagnosed> {
  const { executions } = clients;
  const loaded = await executions.load(ref, { acceptsTail: true });
  const { execution, explanation } =
    loaded.run.unreadSteps === undefined
      ? await fromWholeRun(clients, loaded)
      : ((await fromTail(clients, loaded)) ?? (await fromWholeRun(clients, await executions.load(ref))));
  const warned = await withWarnings(clients, execution, explanation);
  return { execution, explanation: await withoutChangesToLaterRun(executions, ref, warned) };
}
