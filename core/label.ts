/**
 * The trail's stored format, for its writer (recorder/) and its reader (mcp-adapter/trail/).
 * Histories keep it for good: add optional fields or new notes, and never change what one means.
 */
import type { Question } from './approval.js';
import { truncate, isRecord } from './json.js';
import type { TokenUsage } from './usage.js';

export const LABEL_FORMAT = 1;

export type SubstepKind = 'tool' | 'verification' | 'write' | 'recovery';

/** What a definition sees as `error`. */
export interface StepError {
  readonly type: string;
  readonly message: string;
  readonly step: string;
  readonly status: number | null;
  readonly body: unknown;
}

export interface StepIdentity {
  readonly id: string;
  readonly path: string;
  readonly name: string;
  readonly type: string;
  readonly asset?: { readonly name: string; readonly segment: number };
}

/** The `type` of the main step that shows a container's wait between attempts. */
export const BACKOFF_TYPE = 'backoff';

/** The key of a definition's `onFailure` steps, and the first part of their paths. */
export const ON_FAILURE = 'onFailure';

/** One main step. Every label repeats it, so a run can be read without the earlier run in which the step began. */
export interface StepLabel extends StepIdentity {
  /** Counts main steps from 1. In an interpreted run it spans the chain, and is the ordinal. */
  readonly n: number;
  readonly attempt: number;
}

/** Digests of what an approval covers: which values later steps read, and what those were. */
export interface ApprovalDigests {
  readonly references: string;
  readonly values: string;
}

/** The indexes of a `forEach` whose items have changed. Their steps up to the ordinal `after` no longer count. */
export interface ReplacedItems {
  readonly slots: readonly number[];
  readonly after: number;
  /** The generation of their new idempotency keys. Defaults to `after`. */
  readonly generation?: number;
}

/** One substep: an activity, a child workflow or a note. */
export interface Label {
  readonly steptrail: typeof LABEL_FORMAT;
  readonly step: StepLabel;
  /** Counts the step's substeps from 1. */
  readonly n: number;
  readonly kind: SubstepKind;
  readonly name: string;
  /** The attempt number, from 2, of a substep that is retried within the same main step. */
  readonly try?: number;
  /**
   * On a call: its maximum number of attempts. The current attempt is `try` if set, `step.attempt` if `fatal`, and
   * otherwise 1.
   */
  readonly attempts?: number;
  /** On a call whose `retry` has an `if`. */
  readonly hasRetryIf?: true;
  /** Its input and output are the step's. */
  readonly main?: true;
  /** Its failure ends the step. */
  readonly fatal?: true;
  /** Its success ends the step. */
  readonly last?: true;
  /** On the call of a step that may ask for approval. */
  readonly covers?: ApprovalDigests;
  /** On the call of a step that has an `undo`. */
  readonly hasUndo?: true;
  /** On the call of a step that declares `readOnly`. */
  readonly isReadOnly?: true;
  /** On the call of a YAML step that has a `recover`: a digest of that, and of the values that it reads. */
  readonly recovery?: string;
  /** On an agent's first turn: a digest of the `with` of its tools, and of the values that those read. */
  readonly toolInputs?: string;
  /** On a check or a write of a YAML container: a digest of the values that it and those before it read. */
  readonly saw?: string;
  /** On the calls and backoffs of a notification: the path of the approval that it is about. */
  readonly notifies?: string;
  /** On a child that is the call of an agent's tool: the path of that call, as in `clerk/refund[0]`. */
  readonly toolPath?: string;
}

/** `until` is a time in milliseconds: when a timer fires, or when a wait for input gives up. */
export type Wait =
  | { readonly for: 'sleep'; readonly until: number }
  /** `attempts` is the policy's total. The attempt that follows is the label's `try`, or else its `step.attempt`. */
  | { readonly for: 'backoff'; readonly until: number; readonly attempts?: number }
  | { readonly for: 'signal'; readonly signal: string; readonly until?: number }
  /** `notifyError` says why its notification failed in an earlier run of the chain. */
  | ({
      readonly for: 'approval';
      readonly path: string;
      readonly until?: number;
      readonly notifyError?: string;
    } & Question);

export type Outcome =
  | { readonly status: 'COMPLETED'; readonly output?: unknown }
  | { readonly status: 'FAILED' | 'TIMED_OUT'; readonly error: StepError }
  | { readonly status: 'CANCELED' | 'SKIPPED' };

/** Facts that the trail needs and that no other event records. Each is the result of one marker. */
export type Note =
  /** A substep that takes no time, or the end of one that waited. */
  | { readonly note: 'substep'; readonly label: Label; readonly input?: unknown; readonly outcome: Outcome }
  /** A substep that waits. A later run of the chain repeats the note while the wait lasts. */
  | { readonly note: 'wait'; readonly label: Label; readonly wait: Wait; readonly input?: unknown }
  /** The end of a step, when that cannot be derived from its substeps. */
  | { readonly note: 'end'; readonly step: StepLabel; readonly outcome: Outcome }
  /** The start of a `forEach`. Without `segments`, the items are numbered from 1. */
  | {
      readonly note: 'items';
      readonly path: string;
      readonly total: number;
      readonly assets: readonly { readonly name: string; readonly path: string }[];
      readonly segments?: readonly number[];
      /** A digest of each item, joined by spaces. Like `segments`, they are in the order of the items' paths. */
      readonly digests?: string;
      readonly replaced?: ReplacedItems;
    }
  /** A node went on despite a failure, by `continueOnError` or a container's `recover`. */
  | { readonly note: 'settled'; readonly path: string; readonly outcome: Outcome; readonly cause?: StepError }
  /** `generation` is the new generation of the idempotency keys at and inside the path. */
  | { readonly note: 'undone' | 'renewed'; readonly path: string; readonly generation?: number };

/** Set once an undo of the run has failed, so that health can tell from a list. */
export const UNDO_FAILED_MEMO_KEY = 'steptrailUndoFailed';
/** From a child that is about to close, to a parent that may start it again. */
export const UNDONE_SIGNAL = 'steptrail.undone';

/**
 * The start times of a child's first attempt and of its descendants', so that later attempts see the same
 * `execution.startedAt`.
 */
export interface StartTimes {
  readonly at?: number;
  /** By the path of their step. */
  readonly children: Record<string, StartTimes>;
}

export interface UndoReport {
  /** The path of the child's step in the parent. */
  readonly path: string;
  /** By path in the child: the generation of its keys. */
  readonly renewed: Readonly<Record<string, number>>;
  readonly hasFailed: boolean;
  readonly startTimes?: StartTimes;
}

/** The first detail of a failure that an action or a run ends with. */
export interface FailureDetails {
  readonly status?: number | null;
  readonly body?: unknown;
  readonly retryAfterMs?: number;
  readonly usage?: TokenUsage;
  /** On a run's failure: the path and the ordinal of the step at fault. */
  readonly step?: string;
  readonly ordinal?: number;
  readonly cleanupFailures?: readonly string[];
  /** The action failed after it had, or may have had, its effect. */
  readonly mayHaveActed?: boolean;
  /** No `retry` may repeat the work, since an undo of it did not succeed. */
  readonly isFinal?: true;
}

function hasLabelFormat(value: unknown): value is Record<string, unknown> {
  return isRecord(value) && value.steptrail === LABEL_FORMAT;
}

function isStepLabel(value: unknown): boolean {
  return (
    isRecord(value) &&
    [value.n, value.attempt].every(Number.isInteger) &&
    [value.id, value.path, value.name, value.type].every((field) => typeof field === 'string')
  );
}

function isOutcome(value: unknown): boolean {
  if (!isRecord(value)) return false;
  if (value.status === 'FAILED' || value.status === 'TIMED_OUT')
    return isRecord(value.error) && typeof value.error.message === 'string';
  return value.status === 'COMPLETED' || value.status === 'CANCELED' || value.status === 'SKIPPED';
}

const KINDS: readonly unknown[] = ['tool', 'verification', 'write', 'recovery'] satisfies SubstepKind[];

/** Undefined unless the value is a complete label in a format that this release knows. */
export function readLabel(value: unknown): Label | undefined {
  const isValid =
    hasLabelFormat(value) &&
    isStepLabel(value.step) &&
    Number.isInteger(value.n) &&
    KINDS.includes(value.kind) &&
    typeof value.name === 'string';
  return isValid ? (value as unknown as Label) : undefined;
}

/** The id of the step or the container that a note is about. */
export function stepIdOf(note: Note): string {
  if ('path' in note) return note.path.slice(note.path.lastIndexOf('/') + 1);
  return ('label' in note ? note.label : note).step.id;
}

export function writeNote(note: Note): unknown {
  return { steptrail: LABEL_FORMAT, ...note };
}

export function readNote(value: unknown): Note | undefined {
  return hasLabelFormat(value) && isValidNote(value) ? (value as unknown as Note) : undefined;
}

function isValidNote(value: Record<string, unknown>): boolean {
  switch (value.note) {
    case 'substep':
      return readLabel(value.label) !== undefined && isOutcome(value.outcome);
    case 'wait':
      return readLabel(value.label) !== undefined && isRecord(value.wait);
    case 'end':
      return isStepLabel(value.step) && isOutcome(value.outcome);
    case 'items':
      return typeof value.path === 'string' && Number.isInteger(value.total) && Array.isArray(value.assets);
    case 'settled':
      return typeof value.path === 'string' && isOutcome(value.outcome);
    case 'undone':
    case 'renewed':
      return typeof value.path === 'string';
    default:
      return false;
  }
}

/** Temporal allows a summary 400 bytes, which must also hold the payload's metadata and its encryption. */
const SUMMARY_BYTES = 180;

/** The text of a step's row in the Web UI. */
export function stepSummary(step: StepLabel, detail?: string): string {
  const nameLacksIndexes = step.path.includes('[') && step.name !== step.path;
  const indexes = nameLacksIndexes ? ` ${step.path.match(/\[\d+\]/g)?.join('') ?? ''}` : '';
  const attempt = step.attempt > 1 ? ` (attempt ${step.attempt})` : '';
  return summary(`${truncate(step.name, 100)}${indexes}${attempt}${detail === undefined ? '' : `: ${detail}`}`);
}

export function summary(text: string): string {
  return truncate(text.replace(/\s+/g, ' '), SUMMARY_BYTES);
}

export function labelSummary(label: Label): string {
  return stepSummary(label.step, label.main ? undefined : label.name);
}

/**
 * A timer carries no data but its summary, so the summary ends with the numbers of the substep that waits for it. A
 * timer that ends no substep, such as a timeout, has only `[steptrail]`.
 */
export function timerSummary(text: string, label?: Label): string {
  return `${summary(text)} [steptrail${label ? ` ${label.step.n}.${label.n}` : ''}]`;
}

export function readTimerSummary(
  text: string,
): { readonly step: number; readonly substep: number } | 'internal' | undefined {
  const match = / \[steptrail(?: (\d+)\.(\d+))?\]$/.exec(text);
  if (!match) return undefined;
  return match[1] === undefined ? 'internal' : { step: Number(match[1]), substep: Number(match[2]) };
}

export function joinPath(parent: string, id: string): string {
  return parent === '' ? id : `${parent}/${id}`;
}

/** A path and each that encloses it: `a`, `a[1]` and `a[1]/b` for `a[1]/b`. */
export function enclosingPaths(path: string): string[] {
  return [...path.matchAll(/[/[]|$/g)].map(({ index }) => path.slice(0, index));
}
