import { DETACH_TYPE } from '../../core/detach.js';
import type { Label, StepIdentity, SubstepKind, Wait, Note } from '../../core/label.js';
import { asRecord, asText } from '../../core/loose.js';
import { rateLimitQueue } from '../../core/rate-limits.js';
import { addUsage, type TokenUsage } from '../../core/usage.js';
import type { ClosedStatus } from './events.js';
import type { Failure } from './failure.js';
import type { KnownCredentials } from './known-credentials.js';
import type { Pending, PendingWork } from './pending.js';
import type { Operation } from './run-history.js';
import type { PayloadValue } from './value.js';

export const STEP_STATUSES = [
  'PENDING',
  'RUNNING',
  'WAITING',
  'COMPLETED',
  'FAILED',
  'TIMED_OUT',
  'CANCELED',
  'SKIPPED',
  'UNFINISHED',
] as const;
export type StepStatus = (typeof STEP_STATUSES)[number];

/**
 * The `type` of the main step that reports a stale write. It is not an attempt at that write, and does not change it.
 */
export const STALE_TYPE = 'stale';

/** What a main step and a substep have in common. Times are in milliseconds. */
export interface Work {
  status: StepStatus;
  readonly startedAt: number;
  completedAt?: number;
  input?: readonly PayloadValue[];
  output?: readonly PayloadValue[];
  failure?: Failure;
  /** Its execution's credentials, which are hidden when it is shown. */
  credentials?: KnownCredentials;
  usage: TokenUsage | null;
  readonly runId: string | null;
  readonly eventId: number;
}

export interface Substep extends Work {
  readonly kind: SubstepKind;
  readonly name: string;
  readonly label?: Label;
  readonly wait?: Wait;
  readonly operation?: Operation;
  readonly pending?: PendingWork;
}

export interface ChildEnding {
  readonly status: ClosedStatus;
  readonly failure?: Failure;
}

/** One attempt at one node. */
export interface Step extends Work {
  readonly ordinal: number;
  readonly stepName: string;
  readonly nodeId: string;
  readonly path: string;
  readonly type: string;
  readonly attempt: number;
  readonly substeps: Substep[];
  /** For a step that Steptrail did not write: the operation that it is. */
  readonly operation?: Operation;
  readonly asset?: StepIdentity['asset'];
  /** It began in a run that was not read, so its earlier substeps are missing. */
  readonly isPartial?: boolean;
  /** From its child's own history, where the parent's lacks the end, or the reason for a cancellation. */
  readonly childEnding?: ChildEnding;
  nextAttemptAt?: number;
  /** The entry of `rateLimits` that its calls are under. */
  rateLimit?: string;
  gapBeforeMs?: number;
  /** The outcome of its `undo`, or of an enclosing container's. */
  undone?: 'done' | 'failed';
  /** How many retries came before it, in the runs that were read. */
  retry?: number;
}

export function isOpen({ status }: Pick<Work, 'status'>): boolean {
  return status === 'PENDING' || status === 'RUNNING' || status === 'WAITING';
}

/** Whether a substep only tells people of an approval, and so is not part of its step's work. */
export const isNotification = ({ label }: Substep): boolean => label?.notifies !== undefined;

/** The rate limit whose queue a step's call waits on. */
export function heldBackBy({ rateLimit, substeps }: Step): string | undefined {
  const isHeldBack = ({ status, operation }: Substep): boolean =>
    status === 'PENDING' && operation?.taskQueue?.endsWith(rateLimitQueue('', rateLimit ?? '')) === true;
  return rateLimit !== undefined && substeps.some(isHeldBack) ? rateLimit : undefined;
}

/** History has only the last of Temporal's own attempts, so the time before a later one is not all queueing. */
export function queuedMsOf({ operation, pending, startedAt }: Substep): number | undefined {
  if (operation?.type !== 'activity' || (pending?.attempt ?? operation.attempt) > 1) return undefined;
  const takenAt = operation.beganAt ?? (pending?.isRunning ? pending.startedAt : undefined);
  return takenAt === undefined ? undefined : Math.max(0, takenAt - startedAt);
}

export function hasFailed({ status }: Pick<Work, 'status'>): boolean {
  return status === 'FAILED' || status === 'TIMED_OUT';
}

export function sumUsage(works: readonly Pick<Work, 'usage'>[]): TokenUsage | null {
  return works.reduce<TokenUsage | null>((sum, { usage }) => addUsage(sum, usage), null);
}

export function pendingOf(operation: Operation, pending: Pending | undefined): PendingWork | undefined {
  if (operation.end) return undefined;
  return operation.type === 'activity'
    ? pending?.activities.get(operation.activityId ?? '')
    : pending?.nexus.get(operation.eventId);
}

function openStatus(operation: Operation, pending: PendingWork | undefined): StepStatus {
  if (operation.type === 'timer') return 'WAITING';
  return operation.type === 'update' || operation.beganAt !== undefined || pending?.isRunning ? 'RUNNING' : 'PENDING';
}

export function workOf(operation: Operation, runId: string | null, pending: PendingWork | undefined): Work {
  const { end } = operation;
  return {
    status: end?.status ?? openStatus(operation, pending),
    startedAt: operation.openedAt,
    completedAt: end?.at,
    input: operation.input,
    output: end?.output,
    failure: end?.failure,
    usage: end?.usage ?? null,
    runId,
    eventId: operation.eventId,
  };
}

/** The children that a step started, in order. */
export function childWorkflowsOf(step: Step): Operation[] {
  return [step, ...step.substeps].flatMap(({ operation }) => (operation?.type === 'child_workflow' ? operation : []));
}

/** Whether a child is the call of an agent's tool. A step may have many at once, and goes on when one fails. */
export const isToolChild = ({ label }: Operation): boolean => label?.toolPath !== undefined;

/** The child whose outcome is the step's own. */
export function mainChildOf(step: Step): Operation | undefined {
  return childWorkflowsOf(step).findLast((operation) => !isToolChild(operation));
}

/** The execution that a step with `detach` started. It is none of the step's children, since nothing waits for it. */
export function detachedIdOf({ type, substeps }: Step): string | undefined {
  const start = type === DETACH_TYPE ? substeps.findLast(({ label }) => label?.main) : undefined;
  return asText(asRecord(start?.output?.[0]?.read()).executionId);
}

/** The last attempt at each path, in the order of the first. */
export function latestByPath(steps: readonly Step[]): Map<string, Step> {
  return new Map(steps.flatMap((step) => (step.type === STALE_TYPE ? [] : [[step.path, step]])));
}

/** The steps that no later attempt replaces. Temporal's own retries are one step already. */
export function lastAttempts(steps: readonly Step[]): Step[] {
  const latest = latestByPath(steps);
  return steps.filter((step) => step.operation !== undefined || latest.get(step.path) === step);
}

/** A note about a node, and not about a step. `after` is the ordinal of the last step before it. */
export type NodeNote = Extract<Note, { path: string }> & { readonly at: number; readonly after: number };
