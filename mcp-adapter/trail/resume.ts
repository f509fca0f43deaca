/** What a closed YAML run got done, read from its trail, so that a new run can go on from there. */
import {
  BACKOFF_TYPE,
  enclosingPaths,
  joinPath,
  ON_FAILURE,
  UNDONE_SIGNAL,
  type Outcome,
  type StepError,
  type UndoReport,
} from '../../core/label.js';
import { asRecord } from '../../core/loose.js';
import type { InterpreterState } from '../../workflows/run-state.js';
import { isUndoCall, mayHaveActed } from './effects.js';
import type { Execution } from './execution.js';
import { hasFailed, latestByPath, STALE_TYPE, type Step, type Substep } from './step.js';
import type { Trail } from './steps.js';
import { undoneContainerOf } from './undos.js';

/** A step that had ended, and that has run again since or is about to. */
export interface Repeat {
  readonly step: Step;
  /** The ordinal of its next attempt. Infinity when that is still to come. */
  readonly next: number;
}

export interface Settled {
  readonly outcome: Outcome;
  readonly cause?: StepError;
}

export interface CompletedWork {
  /** Every attempt that was neither undone nor is to be done again. */
  readonly attempts: readonly Step[];
  /** The last of `attempts` at each path. */
  readonly standing: readonly Step[];
  /** The steps of `standing` that completed or were skipped. */
  readonly finished: readonly Step[];
  /** The nodes that went on despite a failure, by path. */
  readonly settled: ReadonlyMap<string, Settled>;
  /** The failed steps that are not tried again, since they or a container around them are settled. */
  readonly handledFailures: readonly Step[];
  /** The steps that would be kept if the caller had not asked to run them again. */
  readonly redone: readonly Step[];
  readonly repeats: readonly Repeat[];
  /** The steps that run again although their undo did not finish. */
  readonly incompletelyUndone: readonly Step[];
  /** By path: the ordinal up to which its work no longer counts, where the trail does not say so. */
  readonly voided: Record<string, number>;
  /** By path: the generation of its idempotency keys. */
  readonly renewed: Record<string, number>;
}

/** By path: the last ordinal up to which its work, and all inside it, no longer counts. */
type Voided = ReadonlyMap<string, number>;

function isVoid(voided: Voided, { path, ordinal }: Pick<Step, 'path' | 'ordinal'>): boolean {
  return enclosingPaths(path).some((enclosing) => ordinal <= (voided.get(enclosing) ?? -1));
}

export function isFinished({ status }: Step): boolean {
  return status === 'COMPLETED' || status === 'SKIPPED';
}

/** Steps that clean up after a failure are not part of the way forward. */
function isCleanup(step: Step): boolean {
  return step.path.split('/')[0] === ON_FAILURE || undoneContainerOf(step) !== undefined;
}

/** The paths whose `undo` has made a call that passes `test`. */
function pathsWithUndoCall(steps: readonly Step[], test: (call: Substep) => boolean): Set<string> {
  return new Set(
    steps.flatMap((step) => {
      const calls = step.substeps.filter(test);
      const container = calls.length > 0 ? undoneContainerOf(step) : undefined;
      return container ?? (calls.some(isUndoCall) ? step.path : []);
    }),
  );
}

/** Neither a backoff nor the step that reports a stale write is an attempt. */
const isAttempt = ({ type }: Step): boolean => type !== BACKOFF_TYPE && type !== STALE_TYPE;

/**
 * The items that were replaced by other values or cut from the end of their list, each with the ordinal at which that
 * happened.
 */
function replacedItems({ notes }: Trail): [path: string, after: number, generation: number][] {
  const totals = new Map<string, number>();
  return notes.flatMap((note) => {
    if (note.note !== 'items') return [];
    const { path, total, replaced } = note;
    const cutOff = Array.from({ length: (totals.get(path) ?? 0) - total }, (_, offset) => total + offset);
    totals.set(path, total);
    const after = replaced?.after ?? note.after;
    return [...(replaced?.slots ?? []), ...cutOff].map((slot): [string, number, number] => [
      `${path}[${slot}]`,
      after,
      replaced?.generation ?? after,
    ]);
  });
}

/** By path: the ordinal of the last step at or inside it. */
function newestOrdinals(steps: readonly Step[]): Map<string, number> {
  const newest = new Map<string, number>();
  for (const { path, ordinal } of steps) for (const holder of enclosingPaths(path)) raise(newest, holder, ordinal);
  return newest;
}

function settledNodes(
  { notes }: Trail,
  latest: readonly Step[],
  voided: Voided,
  dropped: Voided,
): Map<string, Settled> {
  const droppedInside = new Map<string, number>();
  for (const [path, upTo] of dropped) for (const holder of enclosingPaths(path)) raise(droppedInside, holder, upTo);
  const newestInside = newestOrdinals(latest);
  // By path: the place among the notes of the last undo at or inside it.
  const lastUndone = new Map(
    notes.flatMap((note, index) =>
      note.note === 'undone' ? enclosingPaths(note.path).map((holder) => [holder, index] as const) : [],
    ),
  );
  return new Map(
    notes.flatMap((note, index) => {
      if (note.note !== 'settled') return [];
      const { path, after, outcome, cause } = note;
      // A container that ran again may have come to another end.
      const hasRunSince = (newestInside.get(path) ?? 0) > after;
      const holdsWorkToRedo = (droppedInside.get(path) ?? -1) >= after || (lastUndone.get(path) ?? -1) > index;
      const stands = !hasRunSince && !holdsWorkToRedo && !isVoid(voided, { path, ordinal: after });
      return stands ? [[path, { outcome, cause }] as const] : [];
    }),
  );
}

function repeatsAmong(steps: readonly Step[], voided: Voided): Repeat[] {
  const [nextAttempts, nextMade] = [new Map<string, number>(), new Map<string, number>()];
  return steps.toReversed().flatMap((step) => {
    // Work that was undone, and has only been skipped since, may still be done again.
    const next = (isVoid(voided, step) ? nextMade : nextAttempts).get(step.path) ?? Infinity;
    nextAttempts.set(step.path, step.ordinal);
    if (step.status !== 'SKIPPED') nextMade.set(step.path, step.ordinal);
    const isRepeated = isVoid(voided, step) || (isFinished(step) && next !== Infinity);
    return isRepeated && !isCleanup(step) ? { step, next } : [];
  });
}

/** The undo reports that children sent as they ended. */
export function reportsTo({ runs }: Execution): Partial<UndoReport>[] {
  const signals = runs.flatMap(({ operations }) =>
    operations.filter(({ type, name }) => type === 'signal' && name === UNDONE_SIGNAL),
  );
  return signals.map(({ input }) => asRecord(input[0]?.read()));
}

function raise(byPath: Map<string, number>, path: string, to: number): void {
  byPath.set(path, Math.max(to, byPath.get(path) ?? 0));
}

export interface Choices {
  /** Work from this ordinal on is done again, and so is that at the paths of `repeat`. */
  readonly fromStep: number;
  readonly repeat: readonly string[];
  readonly isKept: (path: string) => boolean;
}

/** @param state What the last run was started with. */
export function completedWorkOf(
  execution: Execution,
  { fromStep, repeat, isKept }: Choices,
  state: InterpreterState | undefined,
): CompletedWork {
  const { trail } = execution;
  const voidedOutsideTrail = new Map(Object.entries(state?.resume?.voided ?? state?.resume?.renewed ?? {}));
  const voided = new Map(voidedOutsideTrail);
  const renewed = new Map<string, number>();
  const known = [...Object.entries(state?.resume?.renewed ?? {}), ...Object.entries(state?.renewed ?? {})];
  for (const [path, generation] of known) raise(renewed, path, generation);
  for (const { path = '', renewed: inside = {} } of reportsTo(execution))
    for (const [inner, generation] of Object.entries(inside)) raise(renewed, joinPath(path, inner), generation);
  for (const [path, after, generation] of replacedItems(trail)) {
    raise(voided, path, after);
    raise(renewed, path, generation);
  }
  for (const note of trail.notes) if ('generation' in note) raise(renewed, note.path, note.generation ?? 0);
  const unused = 1 + [...renewed.values()].reduce((last, each) => Math.max(last, each), trail.totalSteps);
  for (const note of trail.notes) {
    if (note.note !== 'undone') continue;
    // Earlier releases left it to the next retry to renew the keys of what they undid.
    if (note.generation === undefined && note.after > (voidedOutsideTrail.get(note.path) ?? -1)) {
      voidedOutsideTrail.set(note.path, trail.totalSteps);
      renewed.set(note.path, unused);
    }
    raise(voided, note.path, note.after);
  }
  const drop = (path: string): void => {
    for (const byPath of [voidedOutsideTrail, voided]) byPath.set(path, trail.totalSteps);
    renewed.set(path, unused);
  };
  drop(ON_FAILURE);

  const all = trail.steps.filter(isAttempt);
  const newest = newestOrdinals(all);
  // A container that was skipped and has run since may have no later step of its own.
  const latest = [...latestByPath(all).values()].filter(
    ({ status, path, ordinal }) => status !== 'SKIPPED' || newest.get(path) === ordinal,
  );
  // An undo that finished has voided its steps by now.
  const live = all.filter((step) => !isVoid(voided, step));
  const isWithin = (paths: ReadonlySet<string>, { path }: Step): boolean =>
    enclosingPaths(path).some((each) => paths.has(each));
  const [undoBegan, undoActed] = [pathsWithUndoCall(live, () => true), pathsWithUndoCall(live, mayHaveActed)];
  const repeated = new Set(repeat);
  const isNamed = (step: Step): boolean => step.ordinal >= fromStep || isWithin(repeated, step);
  // Keeping a partly undone step could end the execution as COMPLETED with its work reversed.
  const again = latest.filter((step) => isNamed(step) || (isWithin(undoActed, step) && !isKept(step.path)));
  const redone = again.filter((step) => !isVoid(voided, step) && !isCleanup(step));
  // The keys of a path inside a child are renewed by that child.
  const own = new Set(again.flatMap(({ path }) => enclosingPaths(path)));
  for (const path of repeat) if (own.has(path)) drop(path);
  for (const step of again) if (!isWithin(repeated, step)) drop(step.path);

  const settled = settledNodes(trail, latest, voided, voidedOutsideTrail);
  const standing = latest.filter((step) => !isVoid(voided, step) && !isCleanup(step));
  return {
    attempts: all.filter((step) => !isVoid(voided, step) && !isCleanup(step)),
    standing,
    finished: standing.filter(isFinished),
    settled,
    handledFailures: standing.filter(
      (step) => hasFailed(step) && enclosingPaths(step.path).some((path) => settled.has(path)),
    ),
    redone,
    repeats: repeatsAmong(all, voided),
    incompletelyUndone: redone.filter((step) => isWithin(undoBegan, step)),
    voided: Object.fromEntries(voidedOutsideTrail),
    renewed: Object.fromEntries(renewed),
  };
}
