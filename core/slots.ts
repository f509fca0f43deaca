/**
 * The stored messages between runs and a keeper. A slot is one of the N places that a concurrency limit allows, and a
 * keeper is the workflow that grants the slots of one concurrency key.
 */

/** The workflow type and id prefix of a keeper. */
export const KEEPER_WORKFLOW = 'steptrail.slots';

/** Local activities of a run. Each sends the keeper a signal of the same name. */
export const ASK_FOR_SLOT = 'steptrail.slots.ask';
export const LEAVE_SLOT = 'steptrail.slots.leave';
/** The signal by which the keeper answers a run. */
export const SLOT_ANSWER = 'steptrail.slots.answer';
/** Local activities of the keeper. */
export const FIND_CLOSED = 'steptrail.slots.find_closed';
export const DISMISS = 'steptrail.slots.dismiss';
/** The local activity by which a parent learns why its child was cancelled. */
export const WHY_DISMISSED = 'steptrail.slots.why_dismissed';
/** The query for an execution's position in the queue. */
export const SLOT_STANDING = 'steptrail.slots.standing';

export const ON_FULL = ['queue', 'skip', 'replace', 'latest'] as const;
export type OnFull = (typeof ON_FULL)[number];

/** The type of a step's error when `onFull: latest` skipped its child. */
export const SUPERSEDED = 'SUPERSEDED';
/** How the keeper's reason for such a skip begins. */
export const SUPERSEDED_REASON = 'Superseded by';
/** How the reason of a reset ends if its caller accepted the hazard `superseded`. A reset cannot be given a memo. */
export const ACCEPTS_SUPERSEDED = ', although superseded';

/**
 * The first start times of an execution's root, of each ancestor below that, and last of the execution itself. So a
 * deploy that is a child is ordered by the start of its release, however long that waited for approval. A retry changes
 * none of these times.
 */
export type LineageStartTimes = readonly number[];

export function beganLater(a: LineageStartTimes, b: LineageStartTimes): boolean {
  const level = a.findIndex((time, index) => time !== b[index]);
  return level >= 0 && (a[level] ?? 0) > (b[level] ?? 0);
}

export const SLOT_LIMITS = {
  slots: 1000,
  keyLength: 500,
  waiters: 5000,
  /** The keeper passes its queue as one argument when it continues as new. */
  lineBytes: 1_500_000,
} as const;

/** Identifies one execution across all its runs. A retry under the same id counts as a new claimant. */
export interface Claimant {
  readonly workflowId: string;
  readonly firstRunId: string;
}

/** An execution's request for a slot. */
export interface Claim extends Claimant {
  /** The run that asked, and that gets the answer. */
  readonly runId: string;
  readonly limit: number;
  readonly onFull: OnFull;
  readonly arrivedAt: number;
  /** The workflow ids of its ancestors, nearest first, up to but not including one that abandons its child. */
  readonly ancestors?: readonly string[];
  /** When the definition that gives `limit` was read. Absent where that is unknown, as in a run of a release up to e939c64. */
  readonly definedAt?: number;
  /** Only with `onFull: latest`. */
  readonly began?: LineageStartTimes;
  /** When a caller chose to run it again although it was superseded. Only a later request can supersede it again. */
  readonly acceptedAt?: number;
}

/** What a keeper still knows when nobody holds or waits. It is the keeper's result, and the next keeper starts with it. */
export interface KeeperMemory {
  /** The limit of the latest definition that has asked. */
  readonly limit?: { readonly value: number; readonly definedAt: number };
  /** Of all that have held a slot with `onFull: latest`, the one that began last. */
  readonly newest?: Required<Pick<Claim, 'workflowId' | 'began' | 'arrivedAt'>>;
}

export interface SlotRequest extends Pick<Claim, 'firstRunId' | 'limit' | 'onFull' | 'arrivedAt' | 'definedAt'> {
  readonly key: string;
  readonly isChild: boolean;
}

/** The result of ASK_FOR_SLOT, and so what a run's history says of its slot. */
export interface SlotTicket {
  readonly keeperId: string;
  readonly key: string;
  readonly limit: number;
  readonly began?: LineageStartTimes;
  /** The run that asked. A reset copies history, so it may not be the run that reads this. */
  readonly runId: string;
}

export interface SlotAnswer {
  readonly runId: string;
  /** Why the run can never have a slot. Absent if the slot is granted. */
  readonly refusal?: string;
}

export interface SlotRelease extends Claimant {
  /** The run that is about to close. */
  readonly leavingRunId?: string;
}

/** An execution that the keeper asks Temporal about, with the last of its runs that the keeper has heard from. */
export interface KnownRun extends Claimant {
  readonly runId: string;
  /** Whether that run said that it is about to close. */
  readonly isLeaving: boolean;
}

export interface ClosedClaimant extends Claimant {
  /** Whether it left work behind that may still run. */
  readonly isStopping?: boolean;
}

export interface Dismissal extends Claimant {
  readonly reason: string;
}

export interface SlotStanding {
  /** 1 for the next in line, 0 for a holder, and null for an execution that the keeper does not know. */
  readonly place: number | null;
  readonly waiting: number;
  readonly holding: number;
  /** The workflow ids of the oldest holders. */
  readonly holders: readonly string[];
  /** The limit in force, which may be that of a later definition than the execution's own. */
  readonly limit?: number;
}

export function isSlotOperation(name: string): boolean {
  return name.startsWith(`${KEEPER_WORKFLOW}.`);
}
