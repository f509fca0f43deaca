import { upsertMemo, workflowInfo } from '@temporalio/workflow';
import { enclosingPaths, UNDO_FAILED_MEMO_KEY } from '../../core/label.js';
import { memoized } from '../../core/memoized.js';
import { followsCurrentRules } from '../current-rules.js';
import { referencesOf } from '../language/definition/field-expressions.js';
import { nodeAt } from '../language/definition/paths.js';
import type { StepBody, StepDefinition } from '../language/definition/schema.js';
import { allNodes, fieldsOf, formOf, isContainerForm, nodesIn, withForm } from '../language/definition/walk.js';
import { StepFailure } from '../recorder/failure.js';
import { StepTrail } from '../recorder/step-trail.js';
import { reportToParent } from '../recorder/undo-report.js';
import { newFrame, remove } from '../run-state.js';
import { rootEnvironment, visibleResults, type ActiveNode, type Mode } from './environment.js';
import { holdsKeptWrite, isKeptWrite } from './finished.js';
import type { RunNode } from './forms/form.js';
import type { InterpretedRun } from './interpreted-run.js';

/** The references in an `undo` or a `recover`, including all that it holds. */
export const referencesIn = memoized((handler: StepBody) => referencesOf(nodesIn(handler).flatMap(fieldsOf)));

function pick<T>(record: Readonly<Record<string, T>>, keep: (key: string) => boolean): Record<string, T> {
  return Object.fromEntries(Object.entries(record).filter(([key]) => keep(key)));
}

/** Makes a step's `undo` due, with only the values that it reads: its item's frame will be gone by then. */
export function registerUndo({ node, env, path, open }: ActiveNode, output: unknown): void {
  if (!node.undo) return;
  const read = referencesIn(node.undo);
  // `steps` with no literal key, as in `steps[name]`, may read any step.
  const readsStep = (id: string): boolean => read.some(([name, key = id]) => name === 'steps' && key === id);
  // An undo may read its own step as `steps.ID`, which has no result until its checks have passed.
  const results = pick({ ...visibleResults(env), [node.id]: { status: 'COMPLETED', output } as const }, readsStep);
  const { undos } = env.run.state;
  // A step that ran again with the same key is undone once, in the order of its latest finish.
  remove(undos, path);
  undos[path] = {
    id: node.id,
    frame: newFrame(),
    results,
    locals: pick({ ...env.locals, output }, (local) => read.some(([name]) => name === local)),
    attempt: isContainerForm(formOf(node)) ? undefined : open.current,
    mayBeStale: open.mayBeStale,
  };
}

/** Called as soon as a call has succeeded. Its undo is then due, whatever its checks, its writes or a `recover` do. */
export function markCallSucceeded(active: ActiveNode, output: unknown): void {
  if (!active.node.undo || !followsCurrentRules()) return;
  registerUndo(active, output);
  active.open.isUndoDue = true;
}

/** What a retry cannot change, while it has the definition, the vars and the input that the execution began with. */
const UNCHANGING = ['output', 'inputs', 'vars', 'execution', 'secrets'];

/**
 * Whether an undo is sure to see the values that its step had, though the retry has not compared that step's input.
 * Any other could refund today's price for yesterday's payment.
 */
function undoReadsSameValues({ state: { resume } }: InterpretedRun, node: StepDefinition): boolean {
  if (!node.undo || isContainerForm(formOf(node)) || resume?.givensMayDiffer !== false) return false;
  const ownIds = [node, ...nodesIn(node.undo)].map(({ id }) => id);
  return referencesIn(node.undo).every(([name = '', id = '']) =>
    name === 'steps' ? ownIds.includes(id) : UNCHANGING.includes(name),
  );
}

/**
 * Called before a retry passes a step. A write that the caller keeps may have had another input. Around such a write,
 * even the `output` of a container or a child may be new.
 */
export function markUndoIfStale({ node, env: { run }, path, open }: ActiveNode): void {
  const { resume } = run.state;
  if (!node.undo || !holdsKeptWrite(resume, path)) return;
  if (!isKeptWrite(resume, path) || !undoReadsSameValues(run, node)) open.mayBeStale = true;
}

/**
 * A retry that ends early has not passed all the steps that it kept, and their undos are due too. The diagnosis names
 * the steps whose undos might see other values.
 */
export function registerUndosNotReached(run: InterpretedRun): void {
  const kept = Object.entries(run.state.resume?.finished ?? {}).filter(([, { attempt }]) => attempt);
  kept.sort(([, a], [, b]) => (a.attempt?.n ?? 0) - (b.attempt?.n ?? 0));
  for (const [path, { result, called, attempt }] of kept) {
    const node = { ...nodeAt(run.definition, path), id: attempt?.identity.id ?? '' };
    const succeeded = called ?? (result.status === 'COMPLETED' ? result : undefined);
    if (!succeeded || !undoReadsSameValues(run, node)) continue;
    const active = { ...withForm(node), env: rootEnvironment(run), path, open: { current: attempt } };
    registerUndo(active, succeeded.output ?? null);
  }
}

/** Replaces an undo that must not run. It fails, so it shows as a fault and keeps a `retry` from repeating its step. */
const REFUSED_UNDO: StepBody = {
  fail: 'The undo was not run: this retry keeps a write whose input may have changed, so it might undo with other values.',
};

/**
 * Runs the undos that are due, latest first. A failed one is reported, and the rest go on.
 *
 * @param within Only those at or inside these paths.
 */
export async function runUndos(
  run: InterpretedRun,
  runNode: RunNode,
  report: (failure: StepFailure) => void,
  within?: ReadonlySet<string>,
): Promise<void> {
  const { journal, state } = run;
  const nodes = new Map(allNodes(run.definition).map((node) => [node.id, node]));
  const due = Object.entries(state.undos).filter(
    ([path]) => !within || enclosingPaths(path).some((enclosing) => within.has(enclosing)),
  );
  for (const [path, { id, frame, results, locals, attempt, mayBeStale }] of due.reverse()) {
    await run.gate.pass();
    const node = nodes.get(id);
    const mode: Mode = attempt ? { kind: 'nested', host: new StepTrail(journal, attempt) } : { kind: 'main' };
    try {
      const ran = await runNode(
        { ...(mayBeStale ? REFUSED_UNDO : node?.undo), id: 'undo' },
        { run, path, frame, outer: [newFrame(results)], locals, mode },
      );
      const generation = ran && followsCurrentRules() ? run.nextGeneration([path]) : undefined;
      if (ran) await journal.note(0, () => [{ note: 'undone', path, generation }, `${node?.name ?? path}: undone`]);
    } catch (error) {
      if (!(error instanceof StepFailure)) throw error;
      const isFirst = workflowInfo().memo?.[UNDO_FAILED_MEMO_KEY] === undefined;
      if (isFirst && followsCurrentRules()) upsertMemo({ [UNDO_FAILED_MEMO_KEY]: true });
      report(error);
    }
    remove(state.undos, path);
  }
}

/** A parent that may start this child again must know which of its idempotency keys belong to undone work. */
export function reportUndos({ state, childReports }: InterpretedRun, path: string): Promise<void> {
  const hasFailed =
    workflowInfo().memo?.[UNDO_FAILED_MEMO_KEY] === true || [...childReports.values()].includes('unsafe');
  return reportToParent({
    path,
    renewed: { ...state.resume?.renewed, ...state.renewed },
    hasFailed,
    startTimes: state.startTimes,
  });
}
