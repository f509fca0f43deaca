/** Names that Temporal stores, so they are permanent. docs/internals/formats.md lists them. */
import type { Debounced, DebounceWait } from './debounce.js';
import type { RunEnvironment } from './environment.js';
import { isRecord } from './json.js';
import type { ApprovalDigests } from './label.js';
import type { SlotTicket } from './slots.js';
import type { TokenUsage } from './usage.js';

const RESERVED_PREFIX = 'steptrail.';

/** The local activity whose marker holds a note of the trail. */
const NOTE_ACTIVITY = 'steptrail.note';
/** The local activity that loads a definition for a run that was started by name alone. */
export const LOAD_ACTIVITY = 'steptrail.load';
/** The activity by which a run asks for its own cancellation. */
export const CANCEL_ACTIVITY = 'steptrail.cancel';
export const MODEL_ACTIVITY = 'steptrail.model';
export const APPROVE_UPDATE = 'steptrail.approve';
/** Ends a backoff at once. It takes `{ step, substep }`: the `step.n` and the `n` of that wait's label. */
export const RETRY_NOW_SIGNAL = 'steptrail.retry_now';

/** The workflow type, task queue and id prefix of a lock. */
export const LOCK_WORKFLOW = 'steptrail.lock';
/** The workflow type, task queue and id prefix of a receipt, which ties a webhook's callback to one run. */
export const RECEIPT_WORKFLOW = 'steptrail.receipt';
/** The workflow type, task queue and id prefix of the record that is open while a cause fires a flow's `on.fault`. */
export const FIRING_WORKFLOW = 'steptrail.firing';

/** Task queues that never have a task. One is polled for the server's time, and the others to list a rate limit's workers. */
export const CLOCK_QUEUE = 'steptrail.clock';
export const RATE_LIMIT_WORKERS_QUEUE = 'steptrail.rate_limit_workers';

export const PROJECT_ATTRIBUTE = 'SteptrailProjectId';
export const STYLE_ATTRIBUTE = 'SteptrailStyleId';
export const LABELS_ATTRIBUTE = 'SteptrailLabels';

/** Each search attribute that Steptrail sets, with its type as Temporal's CLI spells it. */
export const SEARCH_ATTRIBUTES = {
  [PROJECT_ATTRIBUTE]: 'Keyword',
  [STYLE_ATTRIBUTE]: 'Keyword',
  [LABELS_ATTRIBUTE]: 'KeywordList',
} as const;

export type SearchAttributeName = keyof typeof SEARCH_ATTRIBUTES;

export const MEMO_KEY = 'steptrail';
/** On a child workflow: the label of the step that started it. */
export const LABEL_MEMO_KEY = 'steptrailLabel';
/** Set once a step of the run has been retried. Describe shows no timers, so health could not tell otherwise. */
export const RETRIED_MEMO_KEY = 'steptrailRetried';

/**
 * Set once a TypeScript run has asked for an approval, so that a list can find it even if Steptrail did not start it.
 */
export const ASKED_MEMO_KEY = 'steptrailAsked';

export function isReservedName(name: string): boolean {
  return name.startsWith(RESERVED_PREFIX);
}

/** The Web UI's timeline shows a local activity by its type alone, so the type of a note can end with its step's id. */
export function noteActivity(stepId: string | undefined): string {
  return stepId === undefined ? NOTE_ACTIVITY : `${NOTE_ACTIVITY}: ${stepId}`;
}

export function isNoteActivity(type: string): boolean {
  return type === NOTE_ACTIVITY || type.startsWith(noteActivity(''));
}

/** What Steptrail keeps in a run's memo. No tool lets a caller write it. */
export interface RunMemo {
  readonly format: 1;
  /** The run's second argument is the interpreter's own, and may be trusted. */
  readonly interpreted?: true;
  readonly version?: string;

  /** The TypeScript flow declared, as the run was started, that neither it nor its children ask for approval. */
  readonly mayAsk?: false;
  /** Tells a repeated start from a different one under the same id. */
  readonly inputHash?: string;
  /** On a YAML run that was started by name alone, whose trigger cannot be derived otherwise. */
  readonly trigger?: 'fault' | 'webhook' | 'child';
  /** The caller's task queue, on a run that was started on a different one. */
  readonly sentFrom?: string;
  /** Its calls carry this, so that a worker of another environment can refuse them. */
  readonly environment?: RunEnvironment;
  /** Payloads of this many bytes are offloaded. Absent when none are. */
  readonly offloadAbove?: number;
  /** On a TypeScript child of a YAML run: what the keys of its first run are derived from. */
  readonly seed?: string;
  /** On a TypeScript child that its parent may start again: the path of its step in the parent. */
  readonly reportsAs?: string;
  /** On an execution that a step with `detach` started: the run of that step. */
  readonly detachedFrom?: { readonly workflowId: string; readonly runId: string };
  /** On a child: what its approvals also cover in its parent. */
  readonly covers?: ApprovalDigests;
  /** The concurrency slot that the run before this one passed on. It counts only in the chain that began with `firstRunId`. */
  readonly slot?: Omit<SlotTicket, 'runId'> & { readonly firstRunId: string };
  /** On the run that only waits for its flow's `debounce` period to end. */
  readonly debounce?: DebounceWait;
  readonly debounced?: Debounced;
  /**
   * When the caller of this retry accepted the hazard `superseded`. That applies to its children too, but only for the
   * keys of these keepers.
   */
  readonly supersededAccepted?: { readonly at: number; readonly keeperIds: readonly string[] };
  /** The closed run that this one resumes. */
  readonly resumedFrom?: string;
  readonly resumeReason?: string;
  /** Totals of the chain's earlier runs, so that a reader need not open them. */
  readonly before?: { readonly startedAt: number; readonly steps: number; readonly tokenUsage: TokenUsage | null };
  /** The whole execution's usage, written as it ends. */
  readonly tokenUsage?: TokenUsage;
}

export function asRunMemo(value: unknown): RunMemo | undefined {
  return isRecord(value) && value.format === 1 ? (value as unknown as RunMemo) : undefined;
}

/** What an operator runs where a worker may not register the search attributes. */
export function registerCommand(namespace: string, names: readonly SearchAttributeName[]): string {
  const space = /^[\w.-]+$/.test(namespace) ? namespace : `'${namespace.replaceAll("'", "'\\''")}'`;
  const flags = names.map((name) => `--name ${name} --type ${SEARCH_ATTRIBUTES[name]}`);
  return `temporal operator search-attribute create --namespace ${space} ${flags.join(' ')}`;
}

export function missingLabelsAttributeMessage(namespace: string): string {
  return `Labels need a search attribute that the namespace "${namespace}" lacks. Start a worker, or run: ${registerCommand(namespace, [LABELS_ATTRIBUTE])}`;
}
