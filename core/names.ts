/** Names that Temporal stores, so they are permanent. docs/internals/formats.md lists them. */
import type { RunEnvironment } from './action-call.js';
import type { Debounced, DebounceWait } from './debounce.js';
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

/** The ids given to Temporal's `patched()`, where a run that an earlier release began takes the earlier way. */
export const PATCHES = {
  /** A call made by `step()` has its step's path in its activity id. */
  namedCalls: 'steptrail.named-calls',
  /** A decision that was accepted is the approval's outcome, even if a cancellation or a timeout follows at once. */
  decisionStands: 'steptrail.decision-stands',
  /** A `forEach` in a retried container matches its items by value. */
  itemsByValue: 'steptrail.items-by-value',
  /** The digests of a long list count towards the size of their workflow task. */
  weighedDigests: 'steptrail.weighed-digests',
  /** `step()` refuses an option that it does not have, which it used to pass over. */
  checkedOptions: 'steptrail.checked-options',
  /** The run sets RETRIED_MEMO_KEY. Describe lists a run's patches, so a reader can tell that its worker does. */
  marksRetries: 'steptrail.marks-retries',
  /** A long error body keeps its shape when it is cut. */
  errorBodyShape: 'steptrail.error-body-shape',
  /** When Temporal times an action out, the error gives the timeout's length and the end of the log. */
  timeoutDetails: 'steptrail.timeout-details',
  /** A long whole number in an agent's JSON answer is text, with all its digits. */
  exactAnswers: 'steptrail.exact-answers',
  /** So is one in an input, a signal or a result that comes from outside. */
  exactPayloads: 'steptrail.exact-payloads',
  /** A schema's `multipleOf` is judged in decimal, and a value that cannot be checked is a mismatch. */
  exactSchemas: 'steptrail.exact-schemas',
  /** A call whose id or name holds half of a surrogate pair fails. It used to be made under another name. */
  wellFormedNames: 'steptrail.well-formed-names',
  /** A call waits while the run has too many activities, or too many children, pending. */
  pendingLimit: 'steptrail.pending-limit',
  /** The lists of a run share one budget of steps under way. */
  laneBudget: 'steptrail.lane-budget',
  /** A call that would overfill history is left to the next run. */
  heldCalls: 'steptrail.held-calls',
  /** Undos cross continue-as-new with only what they read, and each larger value once. */
  packedUndos: 'steptrail.packed-undos',
  /** A child is given only the flows that it can reach, and the vars that they read. */
  childPlans: 'steptrail.child-plans',
  /** A workflow task leaves room for the results that come in while it runs. */
  roomForResults: 'steptrail.room-for-results',
  /** A step whose output cannot be stored fails with the store's own error. */
  storeErrors: 'steptrail.store-errors',
  /** A run whose state is too large to carry lets the items that have begun end, and tries again. */
  drainsItems: 'steptrail.drains-items',
  /** The rules of `followsCurrentRules()`: the laws of keys, undo and retry, and exact values. */
  effects: 'steptrail.effects',
} as const;

/** These go to `patched()` too, but mark no version. They record a choice that replay could not make again. */
export const RECORDED_CHOICES = {
  /** The run takes a concurrency slot. */
  slots: 'steptrail.slots',
  /** With a hyphen and a count: the run has noticed that it was reset, and asks for its slot again. */
  slotAfterReset: 'steptrail.slot-after-reset',
  /** A TypeScript run that a schedule or Temporal's own tools started is debounced. */
  debounce: 'steptrail.debounces',
  /** The run's first `step()` looked its rate limit up. For a later one, a hyphen and the number of steps before it follow. */
  rateLimits: 'steptrail.rate-limits',
  /** The run sets labels that it was not started with. */
  labels: 'steptrail.labels',
} as const;

/** The type, the task queue and the start of the id of the workflow that stands for a lock. */
export const LOCK_WORKFLOW = 'steptrail.lock';
/** The same, of the workflow that ties a webhook's callback to one run. */
export const RECEIPT_WORKFLOW = 'steptrail.receipt';
/** The same, of the workflow that is open while a cause fires for a flow's `on.fault`. */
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

/** Set once a TypeScript run has asked for an approval. One that Steptrail did not start has no other memo to list it by. */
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
  /** On a YAML run that was started by name alone, where that cannot tell its trigger. */
  readonly trigger?: 'fault' | 'webhook' | 'child';
  /** On a run that was started on another task queue than the caller's own: the caller's. */
  readonly sentFrom?: string;
  /** Its calls carry this, so that a worker of another environment can refuse them. */
  readonly environment?: RunEnvironment;
  /** Payloads of this many bytes are offloaded. Absent when none are. */
  readonly offloadAbove?: number;
  /** On a TypeScript child of a YAML run: what the keys of its first run are derived from. */
  readonly seed?: string;
  /** On such a child that its parent may start again: the path of its step there. */
  readonly reportsAs?: string;
  /** On an execution that a step with `detach` started: the run of that step. */
  readonly detachedFrom?: { readonly workflowId: string; readonly runId: string };
  /** On a child: what its approvals also cover in its parent. */
  readonly covers?: ApprovalDigests;
  /** The concurrency slot that the run before this one passed on. It counts only in the chain that began with `firstRunId`. */
  readonly slot?: Omit<SlotTicket, 'runId'> & { readonly firstRunId: string };
  /** On the run that waits out its flow's `debounce`, and does nothing else. */
  readonly debounce?: DebounceWait;
  readonly debounced?: Debounced;
  /** When the caller of this retry accepted the hazard `superseded`. It holds for its children too, but only with these keepers' keys. */
  readonly supersededAccepted?: { readonly at: number; readonly keeperIds: readonly string[] };
  /** The closed run that this one resumes. */
  readonly resumedFrom?: string;
  readonly resumeReason?: string;
  /** What the earlier runs of the chain amount to, so that a reader need not open them. */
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
