/** Steps as replies show them, within a budget of bytes. */
import { truncate, isRecord, jsonBytes } from '../../core/json.js';
import type { SubstepKind } from '../../core/label.js';
import { asRecord, asRecords, asText } from '../../core/loose.js';
import { truncateLine } from '../../core/text.js';
import { iso } from '../../core/time.js';
import type { TokenUsage } from '../../core/usage.js';
import { errorLine, fullMessage, type Cause } from '../trail/error-line.js';
import { errorOf, errorText, type ErrorInfo, type Failure } from '../trail/failure.js';
import type { PendingWork } from '../trail/pending.js';
import {
  detachedIdOf,
  heldBackBy,
  isOpen,
  mainChildOf,
  type Step,
  type StepStatus,
  type Substep,
  type Work,
} from '../trail/step.js';
import { bytesOf } from '../trail/value.js';
import { showStepValues } from './values.js';

const TARGET_BYTES = 40_000;
const MAX_BYTES = 4_000_000;
/** Errors are cut last, and never to less than this. */
const ERROR_FLOOR = 300;
const HEARTBEAT_BYTES = 4000;
const LARGEST_VALUE = 16_000;

export type ShownError = Omit<ErrorInfo, 'stack'>;

export function showError(failure: Failure, limit = 2000): ShownError {
  const { message, type, causes } = errorOf(failure);
  return {
    message: truncate(message, limit),
    type: truncate(type, 200),
    causes: causes
      .slice(-5)
      .map((cause) => ({ message: truncate(cause.message, limit / 4), type: truncate(cause.type, 200) })),
  };
}

/** A row has no room for causes, so they are joined into its message. */
export function showErrorInRow(failure: Failure): ShownError {
  const { causes, ...root } = errorOf(failure);
  return { message: truncate(fullMessage(root, causes), 300), type: truncate(root.type, 200), causes: [] };
}

/** The error in one line. It takes the root cause from `message`, since the copy in `causes` is truncated more. */
export function shownErrorLine({ causes, ...root }: ShownError): string {
  return errorLine(root, [...causes.slice(0, -1), root]);
}

interface ShownWork {
  readonly status: StepStatus;
  readonly startedAt: string;
  readonly completedAt: string | null;
  readonly processData: unknown;
  readonly stepOutput: unknown;
  readonly tokenUsage: TokenUsage | null;
  readonly eventId: number;
}

export interface ShownSubstep extends ShownWork {
  readonly ordinal: number;
  readonly kind: SubstepKind;
  readonly name: string;
}

/** What Describe knows of an activity that is open, or that was when its run closed. */
interface ShownAttempt {
  readonly worker: string | null;
  readonly takenAt: string | null;
  readonly lastHeartbeatAt: string | null;
  readonly heartbeat: unknown;
}

export interface ShownStep extends ShownWork {
  readonly openAttempt?: ShownAttempt;
  readonly heldByRateLimit?: string;
  readonly childEnding?: { readonly status: string; readonly message: string | null };
  readonly ordinal: number;
  readonly stepName: string;
  readonly nodeId: string;
  readonly path: string;
  readonly type: string;
  readonly attempt: number;
  readonly retry: number;
  readonly undone: 'done' | 'failed' | null;
  readonly durationMs: number | null;
  readonly gapBeforeMs: number | null;
  readonly nextAttemptAt: string | null;
  readonly runId: string | null;
  readonly childExecutionId: string | null;
  readonly totalSubsteps: number;
  readonly substeps: readonly ShownSubstep[];
}

export interface SubstepPage {
  readonly limit: number;
  readonly offset: number;
}

function showWork(work: Work, limit: number): ShownWork {
  return {
    status: work.status,
    startedAt: iso(work.startedAt),
    completedAt: iso(work.completedAt),
    processData: showStepValues(work.input, limit, work.credentials),
    stepOutput: work.failure
      ? { error: showError(work.failure, Math.max(limit, ERROR_FLOOR)) }
      : showStepValues(work.output, limit, work.credentials),
    tokenUsage: work.usage,
    eventId: work.eventId,
  };
}

const pageOf = (step: Step, { offset, limit }: SubstepPage): Substep[] => step.substeps.slice(offset, offset + limit);

function showAttempt(
  { isRunning, worker, startedAt, heartbeatAt, heartbeatDetails }: PendingWork,
  limit: number,
  { credentials }: Step,
): ShownAttempt {
  return {
    // For a queued attempt, Describe gives the worker and the time of the one before it.
    worker: isRunning ? (worker ?? null) : null,
    takenAt: isRunning ? iso(startedAt) : null,
    lastHeartbeatAt: iso(heartbeatAt),
    heartbeat: showStepValues(heartbeatDetails, Math.min(limit, HEARTBEAT_BYTES), credentials),
  };
}

function showStep(step: Step, page: SubstepPage, limit: number): ShownStep {
  const { ordinal, stepName, nodeId, path, type, attempt, startedAt, completedAt } = step;
  const pending = step.substeps.findLast(
    (substep) => substep.pending && substep.operation?.type === 'activity',
  )?.pending;
  const heldByRateLimit = heldBackBy(step);
  const ending = step.childEnding;
  return {
    ordinal,
    stepName,
    nodeId,
    path,
    type,
    attempt,
    retry: step.retry ?? 0,
    undone: step.undone ?? null,
    ...showWork(step, limit),
    durationMs: completedAt === undefined || isOpen(step) ? null : Math.max(0, completedAt - startedAt),
    gapBeforeMs: step.gapBeforeMs ?? null,
    nextAttemptAt: iso(step.nextAttemptAt),
    runId: step.runId,
    childExecutionId: mainChildOf(step)?.childId ?? detachedIdOf(step) ?? null,
    ...(ending && {
      childEnding: {
        status: ending.status,
        message: ending.failure ? truncate(errorText(ending.failure), ERROR_FLOOR) : null,
      },
    }),
    ...(pending && { openAttempt: showAttempt(pending, limit, step) }),
    ...(heldByRateLimit !== undefined && { heldByRateLimit }),
    totalSubsteps: step.substeps.length,
    substeps: pageOf(step, page).map((substep, index) => ({
      ordinal: page.offset + index + 1,
      kind: substep.kind,
      name: substep.name,
      ...showWork(substep, limit),
    })),
  };
}

const STEP_BYTES = 450;
const SUBSTEP_BYTES = 230;

/** The largest size for one value at which all fit the target. Small values stay whole, and large ones share the rest. */
function largestValueBytes(steps: readonly Step[], page: SubstepPage): number {
  const substeps = steps.flatMap((step) => pageOf(step, page));
  const works = [...steps, ...substeps];
  let room = TARGET_BYTES - steps.length * STEP_BYTES - substeps.length * SUBSTEP_BYTES;
  if (room <= 0) return 0;
  for (const { failure } of works) if (failure) room -= jsonBytes(showError(failure));
  const sizes = works.flatMap(({ input, output }) => [bytesOf(input), bytesOf(output)]).sort((a, b) => a - b);
  for (const [index, size] of sizes.entries()) {
    const share = Math.floor(room / (sizes.length - index));
    if (size > share) return Math.min(Math.max(0, share), LARGEST_VALUE);
    room -= size;
  }
  return LARGEST_VALUE;
}

/** Shows all the steps, with their values shrunk as needed. Only past 4 MB does it stop short. */
export function showSteps(steps: readonly Step[], page: SubstepPage): ShownStep[] {
  const limit = largestValueBytes(steps, page);
  const shown: ShownStep[] = [];
  let bytes = 0;
  for (const step of steps) {
    const next = showStep(step, page, limit);
    bytes += jsonBytes(next) + 1;
    if (bytes > MAX_BYTES && shown.length > 0) break;
    shown.push(next);
  }
  return shown;
}

/** Every step and substep, with no budget for the whole. For a file, which has no next page. */
export function showAll(steps: readonly Step[]): ShownStep[] {
  return steps.map((step) => showStep(step, { offset: 0, limit: Infinity }, LARGEST_VALUE));
}

/** The message of a step or substep that failed, or that is being retried. */
export function errorMessageOf({ status, stepOutput }: ShownStep | ShownSubstep): string | undefined {
  const error = status !== 'COMPLETED' && isRecord(stepOutput) ? stepOutput.error : undefined;
  if (!isRecord(error) || typeof error.message !== 'string') return undefined;
  const cause = ({ message, type }: Record<string, unknown>): Cause => ({
    message: String(message),
    type: asText(type) ?? 'Error',
  });
  return shownErrorLine({ ...cause(error), causes: asRecords(error.causes).map(cause) });
}

/** The outcome of a step's undo, in words. */
export function undoneText({ undone }: Pick<ShownStep, 'undone'>): string | undefined {
  return undone === null ? undefined : { done: 'undone', failed: 'undo failed' }[undone];
}

/** How a step's child ended, where the step's own status does not say. */
export function childEndingText({ childEnding }: Pick<ShownStep, 'childEnding'>): string | undefined {
  return (
    childEnding &&
    `its child ended as ${childEnding.status}${childEnding.message === null ? '' : `: ${truncateLine(childEnding.message, 300)}`}`
  );
}

/** Omits a step's only substep if that is the step's own call, since it would repeat the step. */
export function substepsToList({ substeps, totalSubsteps }: ShownStep): readonly ShownSubstep[] {
  return totalSubsteps === 1 && substeps[0]?.kind === 'tool' ? [] : substeps;
}

/** The last lines that a running command has written. */
export function logTailOf({ status, openAttempt }: ShownStep, count: number): string[] {
  const log = status === 'RUNNING' ? asText(asRecord(openAttempt?.heartbeat).log) : undefined;
  return log?.trimEnd().split('\n').slice(-count) ?? [];
}
