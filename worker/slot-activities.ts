/** The calls to Temporal by which runs and a key's keeper reach each other. All are local activities. */
import { setTimeout as delay } from 'node:timers/promises';
import { Context } from '@temporalio/activity';
import {
  isGrpcServiceError,
  ServiceError,
  WorkflowNotFoundError,
  type WorkflowExecutionDescription,
} from '@temporalio/client';
import { status as GrpcStatus } from '@grpc/grpc-js';
import {
  ASK_FOR_SLOT,
  DISMISS,
  FIND_CLOSED,
  KEEPER_WORKFLOW,
  LEAVE_SLOT,
  WHY_DISMISSED,
  type Claim,
  type ClosedClaimant,
  type Dismissal,
  type KeeperMemory,
  type KnownRun,
  type SlotRelease,
  type SlotRequest,
  type SlotTicket,
} from '../core/slots.js';
import { mapLimited } from '../core/map-limited.js';
import { sha256 } from '../platform/hash.js';
import { serverNow } from '../project/temporal/server-clock.js';
import {
  ABANDON,
  acceptedAtOf,
  lineageStartTimesOf,
  describe,
  isRetry,
  lineageOf,
  thisRun,
  waitingAncestors,
} from './lineage.js';

/** An action learns at its next heartbeat that its run was terminated, and then has this long to stop. */
const STOPPING_MS = 9000;
/** A run releases its slot in the workflow task that closes it, so the keeper may check a little too soon. */
const CLOSING = { withinMs: 1000, firstPauseMs: 5 };

const KEEPER_IDENTITY = 'its concurrency limit';

/** The state that the key's last keeper returned, if it ended by itself. */
async function memoryOf(keeperId: string): Promise<KeeperMemory | undefined> {
  const last = await describe(keeperId);
  if (last?.status.name !== 'COMPLETED') return undefined;
  const handle = Context.current().client.workflow.getHandle(keeperId, last.runId);
  return (handle.result() as Promise<KeeperMemory | undefined>).catch(unlessUndecodable);
}

/** A result under an encryption key that has been dropped must not block the concurrency key. */
function unlessUndecodable(error: unknown): undefined {
  if (error instanceof ServiceError) throw error;
  return undefined;
}

async function sendClaim(keeperId: string, claim: Claim): Promise<void> {
  const { client, info } = Context.current();
  try {
    await client.workflow.getHandle(keeperId).signal(ASK_FOR_SLOT, claim);
  } catch (error) {
    if (!(error instanceof WorkflowNotFoundError)) throw error;
    const memory = await memoryOf(keeperId);
    await client.workflow.signalWithStart(KEEPER_WORKFLOW, {
      workflowId: keeperId,
      taskQueue: info.taskQueue,
      args: memory ? [memory] : [],
      signal: ASK_FOR_SLOT,
      signalArgs: [claim],
    });
  }
}

async function askForSlot({ key, isChild, ...terms }: SlotRequest): Promise<SlotTicket> {
  const { info } = Context.current();
  const { workflowId, runId } = thisRun();
  const isLatest = terms.onFull === 'latest';
  const lineage = isChild || isLatest ? await lineageOf(workflowId, runId) : [];
  const ancestors = isChild ? waitingAncestors(lineage) : undefined;
  // The child of a retry is old work too, which must not cancel newer work.
  const isOldWork = terms.onFull === 'replace' && (await mapLimited(lineage, isRetry)).includes(true);
  const onFull = isOldWork ? 'queue' : terms.onFull;
  // An id is never encrypted, and a key may hold a customer's name.
  const keeperId = `${KEEPER_WORKFLOW}/${sha256(JSON.stringify([info.taskQueue, key]), 32)}`;
  const began = isLatest && lineage[0] ? await lineageStartTimesOf(lineage[0]) : undefined;
  const acceptedAt = began && (await acceptedAtOf(lineage, keeperId));
  await sendClaim(keeperId, { ...terms, onFull, workflowId, runId, ancestors, began, acceptedAt });
  return { keeperId, key, limit: terms.limit, began, runId };
}

async function leaveSlot(keeperId: string, firstRunId: string): Promise<void> {
  const { workflowId, runId } = thisRun();
  const leaving: SlotRelease = { workflowId, firstRunId, leavingRunId: runId };
  await Context.current().client.workflow.getHandle(keeperId).signal(LEAVE_SLOT, leaving);
}

/** The time limits for one check of the claimants. */
interface WaitLimits {
  /** How long to wait for a run that has said that it is closing, as a deadline. */
  readonly until: number;
  /** How long after its run closes an action may still be running. */
  readonly stoppingMs: number;
}

type ClaimantState = 'open' | 'stopping' | 'closed';

/** A terminated run may have been reset, and its execution then continues, as it does after continue-as-new. */
const mayContinue = ({ status }: WorkflowExecutionDescription): boolean =>
  status.name === 'CONTINUED_AS_NEW' || status.name === 'TERMINATED';

function stateOfRun({ closeTime, status, raw }: WorkflowExecutionDescription, stoppingMs: number): ClaimantState {
  if (closeTime === undefined || status.name === 'CONTINUED_AS_NEW') return 'open';
  const endsAChild = (raw.pendingChildren ?? []).some(({ parentClosePolicy }) => parentClosePolicy !== ABANDON);
  const leftWork = endsAChild || (raw.pendingActivities ?? []).length > 0;
  return leftWork ? stateAfterClose(closeTime.getTime(), stoppingMs) : 'closed';
}

function stateAfterClose(closedAt: number, stoppingMs: number): ClaimantState {
  return serverNow() - closedAt < stoppingMs ? 'stopping' : 'closed';
}

async function describeOnceClosed(
  workflowId: string,
  runId: string,
  until: number,
): Promise<WorkflowExecutionDescription | undefined> {
  for (let pauseMs = CLOSING.firstPauseMs; ; pauseMs *= 2) {
    const run = await describe(workflowId, runId);
    if (!run || run.closeTime || Date.now() + pauseMs > until) return run;
    await delay(pauseMs);
  }
}

async function stateOf(
  { workflowId, firstRunId, runId, isLeaving }: KnownRun,
  { until, stoppingMs }: WaitLimits,
): Promise<ClaimantState> {
  // The latest run cannot be asked first. A cron's next run is open at once, has the same first run, and asks for a slot of its own.
  const known = await (isLeaving ? describeOnceClosed(workflowId, runId, until) : describe(workflowId, runId));
  if (known && !mayContinue(known)) return stateOfRun(known, stoppingMs);
  const latest = await describe(workflowId);
  if (!latest) return 'closed';
  const latestChain = latest.raw.workflowExecutionInfo?.firstRunId;
  // A run that began before the server was upgraded may not report its chain, and its slot must then count as held.
  if (!latestChain || latestChain === firstRunId) return stateOfRun(latest, stoppingMs);
  // A retry now has its id, so its own last run is not known. That run closed before the retry began.
  return stateAfterClose((await describe(workflowId, latestChain))?.startTime.getTime() ?? 0, stoppingMs);
}

async function findClosed(claimants: readonly KnownRun[], stoppingMs: number): Promise<ClosedClaimant[]> {
  const until = Date.now() + CLOSING.withinMs;
  const states = await mapLimited(claimants, (claimant) => stateOf(claimant, { until, stoppingMs }));
  return claimants.flatMap(({ workflowId, firstRunId }, index) =>
    states[index] === 'open' ? [] : { workflowId, firstRunId, isStopping: states[index] === 'stopping' },
  );
}

/** The SDK's own cancel takes no reason. */
async function dismiss(dismissals: readonly Dismissal[]): Promise<void> {
  const { client, info } = Context.current();
  await mapLimited(dismissals, async ({ workflowId, firstRunId, reason }) => {
    try {
      await client.workflowService.requestCancelWorkflowExecution({
        namespace: info.namespace,
        workflowExecution: { workflowId },
        firstExecutionRunId: firstRunId,
        identity: KEEPER_IDENTITY,
        reason,
      });
    } catch (error) {
      const hasEnded = isGrpcServiceError(error) && error.code === GrpcStatus.NOT_FOUND;
      if (!hasEnded) throw error;
    }
  });
}

/** The keeper's reason, if it was the keeper that cancelled this execution. Only history has it. */
async function whyDismissed(workflowId: string): Promise<string | null> {
  const { client, info } = Context.current();
  const request = { namespace: info.namespace, execution: { workflowId } };
  // A run that is skipped has only a few events after the request. If they cannot be read, the step fails with no reason.
  const { history } = await client.workflowService
    .getWorkflowExecutionHistoryReverse(request)
    .catch(() => ({ history: null }));
  const cancellations = (history?.events ?? []).flatMap(
    (event) => event.workflowExecutionCancelRequestedEventAttributes ?? [],
  );
  return cancellations.find(({ identity }) => identity === KEEPER_IDENTITY)?.cause ?? null;
}

export function slotActivities(heartbeatIntervalMs: number): Record<string, (...args: never[]) => Promise<unknown>> {
  return {
    [ASK_FOR_SLOT]: askForSlot,
    [LEAVE_SLOT]: leaveSlot,
    [FIND_CLOSED]: (claimants: readonly KnownRun[]) => findClosed(claimants, heartbeatIntervalMs + STOPPING_MS),
    [DISMISS]: dismiss,
    [WHY_DISMISSED]: whyDismissed,
  };
}
