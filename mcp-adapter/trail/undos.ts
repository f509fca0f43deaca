/** Finds which steps each `undo` reversed, or failed to reverse. */
import { BACKOFF_TYPE, enclosingPaths } from '../../core/label.js';
import { isUndoCall } from './effects.js';
import type { RunHistory } from './run-history.js';
import { hasFailed, isOpen, STALE_TYPE, type Step, type Work, type NodeNote } from './step.js';

/** The `undo` of one node, for one time that the node ran. */
export interface Undo {
  /** Of the step or the container that declares it. */
  readonly path: string;
  /** The steps whose work it reverses. */
  readonly steps: readonly Step[];
  /** A step's undo is substeps of that step. A container's is main steps. */
  readonly work: Work[];
  /** The main step that shows the last of `work` to have failed, or else the first of it. */
  shownIn?: Step;
  /** Absent while it runs, and when it was cut off. */
  outcome?: 'done' | 'failed';
}

/** The path of the container whose `undo` a step is a part of: `g` for `g/undo[0]/refund`. */
export function undoneContainerOf({ path }: Pick<Step, 'path'>): string | undefined {
  return /^(.*?)\/undo(\/|\[|$)/.exec(path)?.[1];
}

const hasSucceeded = ({ status, substeps }: Step): boolean =>
  status === 'COMPLETED' || substeps.some((call) => call.label?.main && call.status === 'COMPLETED');

/** Goes through the steps in order, and knows at each what has last run at every path. */
class UndoFinder {
  readonly undos: Undo[] = [];
  /** By path: the attempts of the last time that a step ran. They share one idempotency key, and so one undo. */
  readonly #attempts = new Map<string, Step[]>();
  /** By the path of a container: the paths inside it. */
  readonly #inside = new Map<string, Set<string>>();
  /** By path: the undo of the last time that its node ran. */
  readonly #latest = new Map<string, Undo>();

  addStep(step: Step): void {
    const container = undoneContainerOf(step);
    if (container !== undefined) {
      this.#addWork(this.#latest.get(container) ?? this.#begin(container), step, [step]);
      return;
    }
    if (step.type === BACKOFF_TYPE || step.type === STALE_TYPE) return;
    const { path, attempt, substeps } = step;
    const earlier = attempt > 1 ? (this.#attempts.get(path) ?? []) : [];
    earlier.push(step);
    this.#attempts.set(path, earlier);
    for (const enclosing of enclosingPaths(path)) {
      this.#inside.set(enclosing, (this.#inside.get(enclosing) ?? new Set<string>()).add(path));
      if (enclosing !== path || attempt === 1) this.#latest.delete(enclosing);
    }
    const calls = substeps.filter(isUndoCall);
    if (calls.length > 0) this.#addWork(this.#begin(path, step), step, calls);
  }

  addUndoneNote(path: string): void {
    (this.#latest.get(path) ?? this.#begin(path)).outcome = 'done';
  }

  /** @param host The step that has the undo as substeps. Its own start may be in a run that was not read. */
  #begin(path: string, host?: Step): Undo {
    const paths = host ? [path] : [...(this.#inside.get(path) ?? [])];
    const attempts = paths.flatMap((each) => this.#attempts.get(each) ?? []);
    const undo = { path, steps: attempts.filter((step) => step === host || hasSucceeded(step)), work: [] };
    this.#latest.set(path, undo);
    this.undos.push(undo);
    return undo;
  }

  #addWork(undo: Undo, step: Step, work: readonly Work[]): void {
    undo.work.push(...work);
    if (!undo.shownIn || work.some(hasFailed)) undo.shownIn = step;
  }
}

/** A worker may have yet to see how the last call ended, and then to try it again. */
function isOver({ work }: Undo, last: RunHistory): boolean {
  if (work.some((each) => isOpen(each) || each.status === 'UNFINISHED')) return false;
  const isUnseen = ({ runId, completedAt = 0 }: Work): boolean => runId === last.runId && completedAt > last.lastTaskAt;
  return last.close !== undefined || !work.some(isUnseen);
}

/**
 * Also sets each step's `undone`.
 *
 * @param steps By ordinal.
 * @param last The latest run that they are from.
 */
export function findUndos(steps: readonly Step[], notes: readonly NodeNote[], last: RunHistory): Undo[] {
  const undoneNotes = notes.filter(({ note }) => note === 'undone');
  const showsUndo = (step: Step): boolean => undoneContainerOf(step) !== undefined || step.substeps.some(isUndoCall);
  if (undoneNotes.length === 0 && !steps.some(showsUndo)) return [];

  const finder = new UndoFinder();
  const place = (entry: Step | NodeNote): number => ('note' in entry ? entry.after + 0.5 : entry.ordinal);
  for (const entry of [...steps, ...undoneNotes].sort((a, b) => place(a) - place(b))) {
    if ('note' in entry) finder.addUndoneNote(entry.path);
    else finder.addStep(entry);
  }
  const { undos } = finder;
  for (const undo of undos) if (undo.work.some(hasFailed) && isOver(undo, last)) undo.outcome ??= 'failed';
  // If both a step and a container around it have an undo, the outcome of the step's own undo wins.
  for (const { steps: covered, outcome } of undos.toSorted((a, b) => b.path.length - a.path.length))
    for (const step of covered) step.undone ??= outcome;
  return undos;
}
