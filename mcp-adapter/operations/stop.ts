/** Cancels or terminates an open execution. */
import { hasCode } from '../../core/errors.js';
import type { Temporal } from '../temporal/connect.js';
import type { StopMode } from '../temporal/messages.js';
import type { DescribedRun } from '../temporal/run-info.js';
import type { Execution } from '../trail/execution.js';
import { sketchOf } from '../trail/sketch.js';
import type { Actor } from './actor.js';
import { readAfterChange, type StateAfterChange } from './after-change.js';
import { withQuotedCredentials } from './credentials.js';
import { assertOpen } from './interact.js';
import { assertRunWasSeen } from './seen-run.js';
import type { StopPlan } from './stop-plan.js';
import { waitFor } from './wait.js';
import { assertMayAct, effectsOfStop } from './approve-scope.js';

type Clients = Pick<Temporal, 'decoder' | 'endpoint' | 'executions' | 'messages'>;

/** Enough for a stop to report the end of a run that only waits. A running action first has to send its next heartbeat. */
const SETTLE_MS = 3000;

export interface StopRequest {
  /** The run that the caller looked at. */
  readonly runId?: string;
  readonly mode: StopMode;
  readonly reason: string;
}

/** Throws unless the actor may stop exactly that run. */
async function loadToStop(clients: Clients, actor: Actor, described: DescribedRun, runId?: string): Promise<Execution> {
  const { executions } = clients;
  await assertRunWasSeen(executions, described, runId);
  assertOpen(described);
  const execution = await withQuotedCredentials(executions, await executions.loadDescribed(described));
  await assertMayAct(clients, actor, execution, effectsOfStop(execution));
  return execution;
}

/** Changes nothing, and is refused where the stop would be. */
export async function previewStop(
  clients: Clients,
  actor: Actor,
  executionId: string,
  { runId, mode }: StopRequest,
): Promise<{ execution: Execution; plan: StopPlan }> {
  const execution = await loadToStop(clients, actor, await clients.executions.describe({ executionId }), runId);
  // It loads the definition language, which is slow.
  const { planStop } = await import('./stop-plan.js');
  return { execution, plan: await planStop(clients, execution, mode) };
}

export async function stopRun(
  clients: Clients,
  actor: Actor,
  described: DescribedRun,
  { runId, mode, reason }: StopRequest,
): Promise<void> {
  const { executions, messages } = clients;
  const execution = await loadToStop(clients, actor, described, runId);
  await messages.stop(described, mode, { identity: actor.name, reason }).catch(async (error: unknown) => {
    // A call whose answer was lost is made again, and then finds the run closed by the first.
    const now = hasCode(error, 'NOT_RUNNING') ? await executions.describe({ executionId: execution.id }) : undefined;
    if (mode !== 'terminate' || now?.closedAs !== 'TERMINATED') throw error;
  });
}

/** Gives the execution as it is a moment later. */
export async function stopExecution(
  clients: Clients & Pick<Temporal, 'histories'>,
  actor: Actor,
  executionId: string,
  request: StopRequest,
  signal: AbortSignal,
): Promise<StateAfterChange> {
  const described = await clients.executions.describe({ executionId });
  await stopRun(clients, actor, described, request);
  const settled = async (): Promise<Execution> =>
    (await waitFor(clients, { executionId }, { ms: SETTLE_MS, signal })).execution;
  return readAfterChange(settled, sketchOf(described));
}
