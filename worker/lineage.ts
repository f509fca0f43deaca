/** What Temporal knows of where a run came from: its ancestors, and the runs that it retries. For use in an activity. */
import { Context } from '@temporalio/activity';
import { WorkflowNotFoundError, type WorkflowExecutionDescription } from '@temporalio/client';
import proto from '@temporalio/proto';
import { asRunMemo, MEMO_KEY, type RunMemo } from '../core/names.js';
import { ACCEPTS_SUPERSEDED, type LineageStartTimes } from '../core/slots.js';

export const ABANDON = proto.temporal.api.enums.v1.ParentClosePolicy.PARENT_CLOSE_POLICY_ABANDON;

export function thisRun(): { workflowId: string; runId: string } {
  const { workflowExecution } = Context.current().info;
  if (!workflowExecution) throw new Error('Only a workflow can call this activity.');
  return workflowExecution;
}

/** Undefined for a run that is past retention. */
export async function describe(workflowId: string, runId?: string): Promise<WorkflowExecutionDescription | undefined> {
  try {
    return await Context.current().client.workflow.getHandle(workflowId, runId).describe();
  } catch (error) {
    if (error instanceof WorkflowNotFoundError) return undefined;
    throw error;
  }
}

const memoOf = (run: WorkflowExecutionDescription | undefined): RunMemo | undefined => asRunMemo(run?.memo?.[MEMO_KEY]);

/** A flow that a `detach` step started has no parent in Temporal. */
const parentOf = (run: WorkflowExecutionDescription): WorkflowExecutionDescription['parentExecution'] =>
  run.parentExecution ?? memoOf(run)?.detachedFrom;

/** A run, its parent, that one's parent, and so on. */
export async function lineageOf(workflowId: string, runId?: string): Promise<WorkflowExecutionDescription[]> {
  const run = await describe(workflowId, runId);
  if (!run) return [];
  const parent = parentOf(run);
  return parent?.workflowId ? [run, ...(await lineageOf(parent.workflowId, parent.runId ?? undefined))] : [run];
}

/** The ancestors that wait for the first run of a lineage. One that abandons its child is assumed to end without it. */
export function waitingAncestors([child, ...above]: readonly WorkflowExecutionDescription[]): string[] {
  const [parent] = above;
  if (!child?.parentExecution || !parent) return [];
  const started = parent.raw.pendingChildren?.find(({ workflowId }) => workflowId === child.workflowId);
  return started?.parentClosePolicy === ABANDON ? [] : [parent.workflowId, ...waitingAncestors(above)];
}

/** The first run since the execution was started or last resumed. */
async function firstOfChain(run: WorkflowExecutionDescription): Promise<WorkflowExecutionDescription | undefined> {
  const firstRunId = run.raw.workflowExecutionInfo?.firstRunId;
  return firstRunId && firstRunId !== run.runId ? describe(run.workflowId, firstRunId) : run;
}

export async function isRetry(run: WorkflowExecutionDescription): Promise<boolean> {
  if (run.raw.workflowExtendedInfo?.lastResetTime) return true;
  // Only the first run after a retry says so in its memo.
  return memoOf(await firstOfChain(run))?.resumedFrom !== undefined;
}

/** It follows retries back first, since a child that was retried alone no longer has its parent. */
export async function lineageStartTimesOf(run: WorkflowExecutionDescription): Promise<LineageStartTimes> {
  const first = (await firstOfChain(run)) ?? run;
  const { resumedFrom, before } = memoOf(first) ?? {};
  const resumed = resumedFrom === undefined ? undefined : await describe(run.workflowId, resumedFrom);
  if (resumed) return lineageStartTimesOf(resumed);
  const { workflowId, runId } = parentOf(first) ?? {};
  const parent = workflowId ? await describe(workflowId, runId ?? undefined) : undefined;
  const own = memoOf(run)?.debounced?.lastAt ?? before?.startedAt ?? first.startTime.getTime();
  return parent ? [...(await lineageStartTimesOf(parent)), own] : [own];
}

/** When the run was made by a reset whose caller accepted the hazard `superseded`. Only history has a reset's reason. */
async function acceptedResetAt({ workflowId, runId, raw }: WorkflowExecutionDescription): Promise<number> {
  const resetAt = raw.workflowExtendedInfo?.lastResetTime;
  if (!resetAt) return 0;
  const { events } = await Context.current().client.workflow.getHandle(workflowId, runId).fetchHistory();
  const failedTasks = (events ?? []).flatMap((event) => event.workflowTaskFailedEventAttributes ?? []);
  const reason = failedTasks.find(({ newRunId }) => newRunId === runId)?.failure?.message;
  if (!reason?.endsWith(ACCEPTS_SUPERSEDED)) return 0;
  return Number(resetAt.seconds) * 1000 + Math.floor((resetAt.nanos ?? 0) / 1e6);
}

/** When a caller chose to run the lineage's first run again, although this keeper had superseded it. */
export async function acceptedAtOf(
  lineage: readonly WorkflowExecutionDescription[],
  keeperId: string,
): Promise<number | undefined> {
  const [own] = lineage;
  const retriedAt = lineage
    .flatMap((run) => memoOf(run)?.supersededAccepted ?? [])
    .filter(({ keeperIds }) => keeperIds.includes(keeperId))
    .map(({ at }) => at);
  return Math.max(own ? await acceptedResetAt(own) : 0, ...retriedAt) || undefined;
}
