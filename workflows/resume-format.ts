/**
 * What a retry passes to the run that it starts: for each path, a digest of what was sent and a result. The adapter
 * reads these from the closed run's trail, and only the interpreter decides whether they still hold. Runs store this
 * format: only add optional fields.
 */
import { digestOf } from '../core/digest.js';
import type { ApprovalDigests, StartTimes, StepError } from '../core/label.js';
import type { RunMemo } from '../core/names.js';
import type { StoredFailure } from './recorder/failure.js';
import type { Attempt } from './recorder/step-trail.js';

export type StepResult =
  | { readonly status: 'COMPLETED' | 'SKIPPED'; readonly output?: unknown }
  | { readonly status: 'FAILED'; readonly failure: StoredFailure };

/** How far a step had come. One letter each, since a list can have 20,000 items. */
export const STANDING = {
  /** It completed, and only read. With another input it runs again. */
  read: 'r',
  /** It completed, and wrote. With another input it is stale. */
  written: 'w',
  /** It completed, and the caller keeps it whatever its input. */
  kept: 'k',
  /** It did not complete, and had no effect. */
  tried: 't',
  /** It did not complete, and may have written. With another input it is stale. */
  inDoubt: 'u',
} as const;
export type Standing = (typeof STANDING)[keyof typeof STANDING];

/** A step's standing and then the digest of what it sent, as in `w1a2b3c4d`. With no digest there is nothing to compare. */
export type Sent = `${Standing}${string}`;

/**
 * In place of a digest, for a child whose own steps must be compared: its definition has changed, or a step in it is to
 * be repeated.
 */
export const CHANGED = '!';

/** @param parts What the step's call was given, and then its writes or its `recover`. */
export function sentDigest(parts: readonly unknown[]): string {
  return parseInt(digestOf(parts, 5), 16).toString(36);
}

/** Takes out a path's last index: `a[1]/b[2]/c` gives `a[1]/b[]/c` and 2. By whole paths, a large list would not fit a run's arguments. */
export function splitLastIndex(path: string): [template: string, index: number] {
  const [, before, index, after] = /^(.*\[)(\d+)(\].*)$/.exec(path) ?? [];
  return before === undefined ? [path, 0] : [before + (after ?? ''), Number(index)];
}

/** An approval in a finished step, which is asked for again unless what it approved is unchanged. */
export interface GivenApproval {
  /** A digest of its message, its approvers and its fields. */
  readonly question?: string;
  readonly covers?: ApprovalDigests;
  /** Something before it has run again since, or is about to. */
  readonly followsRepeatedWork?: boolean;
  /** The caller repeats a finished step that this approval allowed. */
  readonly isUsedUp?: true;
}

/** A step of the closed run that a resumed run need not repeat. */
export interface FinishedStep {
  readonly result: StepResult;
  /** For a step with an `undo`, which adds its substeps to this attempt. */
  readonly attempt?: Attempt;
  /** What its call gave, where that succeeded and the step then failed. Its `undo` sees this. */
  readonly called?: { readonly output: unknown };
  /** Its output is that of its `recover`. */
  readonly isRecovered?: true;
  /** The run continued despite this node's failure, by `continueOnError` or a container's `recover`. */
  readonly settled?: true;
  /** The error that a container's `recover` saw. */
  readonly cause?: StepError;
  /** Empty for a skipped step that is or holds an approval. */
  readonly approval?: GivenApproval;
}

/** How far the closed run got with an item. */
export const ITEM_PROGRESS = { untouched: '-', wasTried: 't', hasFinishedWork: 'f', isKept: 'k' } as const;

/** The list that a `forEach` had in the closed run. */
export type EarlierList =
  /**
   * Both are ordered by the index in each item's path: the digests joined by spaces, and characters of ITEM_PROGRESS.
   */
  | { readonly digests: string; readonly progress: string }
  /** Only in runs that e939c64 resumed. Its items are not known. */
  | { readonly readsRepeatedWork: boolean };

export interface Resume {
  /** By `splitLastIndex`. An entry becomes 0 when the run passes its step. */
  readonly sent?: Readonly<Record<string, (Sent | 0 | null)[]>>;
  /** By path, where there is more to say than that a step completed. An entry goes when the run passes its step. */
  readonly finished: Record<string, FinishedStep>;
  /** Only in runs that releases up to e939c64 resumed, in place of `sent`: the indexes of steps that completed. */
  readonly bare?: Readonly<Record<string, number[]>>;
  /** Only in runs that e939c64 resumed. By path: the last output of each approval that is no longer valid. */
  readonly superseded?: Readonly<Record<string, unknown>>;
  /** By path: the generation of the keys at and inside it. */
  readonly renewed: Readonly<Record<string, number>>;
  /** By path: the length that a `forEach` must have again. */
  readonly totals?: Record<string, number>;
  /** By path. Absent when nothing has happened that could change a list. */
  readonly lists?: Record<string, EarlierList>;
  /** The children to resume, by the path of their step. */
  readonly children: Record<string, ResumedExecution>;
  /** Whether the input, or a step that had finished, may now have another value. Release 4ea85c4 did not track it. */
  hasChanges?: boolean;
  /** Whether the definitions, the vars or the input may differ from those that a finished step had. */
  readonly givensMayDiffer?: boolean;

  // The interpreter only carries the rest, for the next retry.
  /** By path: the ordinal up to which its work no longer counts. Releases up to e939c64 used `renewed` for this too. */
  readonly voided?: Readonly<Record<string, number>>;
  /** By path: the ordinal of each approval that must be asked for again. */
  readonly usedUp?: Readonly<Record<string, number>>;
  /** By each path of `repeat` that leads into a child: the ordinal of that child's step. */
  readonly repeatsInChildren?: Readonly<Record<string, number>>;
}

export interface Signal {
  readonly name: string;
  readonly payload: unknown;
}

export interface ResumedExecution {
  readonly seed: string;
  /** False for an execution that a release up to e939c64 began, which keeps the keys that it has used. */
  readonly keysCoverInput?: boolean;
  /** For a child: a release up to e939c64 gave it an id that would now be shortened. */
  readonly hasLongId?: true;
  readonly resume: Resume;
  /** The signals that no step consumed. */
  readonly signals?: Signal[];
  readonly startTimes?: StartTimes;
  readonly memo: Partial<RunMemo>;
}

/** The `body` of a STALE failure. */
export interface StaleStep {
  /** From the execution that failed, through any children. */
  readonly path: string;
  /** False for a step that has no result to keep. */
  readonly mayBeKept: boolean;
  /** What no longer holds, as the end of a sentence about the step. */
  readonly reason: string;
}

export const STALE = 'STALE';
