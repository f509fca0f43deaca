import { upsertMemo, workflowInfo } from '@temporalio/workflow';
import { enclosingPaths, UNDO_FAILED_MEMO_KEY } from '../../core/label.js';
import { memoized } from '../../core/memoized.js';
import { followsCurrentRules } from '../current-rules.js';
import { nodeAt } from '../language/definition/paths.js';
import type { StepBody } from '../language/definition/schema.js';
import {
  allNodes,
  fieldsOf,
  formOf,
  isContainerForm,
  nodesIn,
  referencesOf,
  withForm,
} from '../language/definition/walk.js';
import { StepFailure } from '../recorder/failure.js';
import { StepTrail } from '../recorder/step-trail.js';
import { reportToParent } from '../recorder/undo-report.js';
import { newFrame, remove } from '../run-state.js';
import { rootEnvironment, visibleResults, type ActiveNode, type Mode } from './environment.js';
import type { RunNode } from './forms/form.js';
import type { InterpretedRun } from './interpreted-run.js';

/** Of an `undo` or a `recover`, with all that it holds. */
export const referencesIn = memoized((handler: StepBody) => referencesOf(nodesIn(handler).flatMap(fieldsOf)));

function pick<T>(record: Readonly<Record<string, T>>, keep: (key: string) => boolean): Record<string, T> {
  return Object.fromEntries(Object.entries(record).filter(([key]) => keep(key)));
}

/** Makes a step's `undo` due, with only the values that it reads: its item's frame will be gone by then. */
export function registerUndo({ node, env, path, open }: ActiveNode, output: unknown): void {
  if (!node.undo) return;
  const read = referencesIn(node.undo);
  // A bare `steps`, as in `steps[name]`, may read any step.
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
  };
}

/** Comes as soon as a call has succeeded. What its checks, its writes or a `recover` then do changes nothing of that. */
export function noteCallSucceeded(active: ActiveNode, output: unknown): void {
  if (!active.node.undo || !followsCurrentRules()) return;
  registerUndo(active, output);
  active.open.isUndoDue = true;
}

/** What has the same value for a step's undo whether or not a retry has come to that step. */
const UNCHANGING = ['output', 'inputs', 'vars', 'execution', 'secrets'];

/**
 * A retry that ends early has not passed all the steps that it kept, and their undos are due too. One that reads an item
 * or another step is left to the diagnosis: that value is gone, or may no longer be the one that its step had.
 */
export function registerUndosNotReached(run: InterpretedRun): void {
  const kept = Object.entries(run.state.resume?.finished ?? {}).filter(([, { attempt }]) => attempt);
  kept.sort(([, a], [, b]) => (a.attempt?.n ?? 0) - (b.attempt?.n ?? 0));
  for (const [path, { result, called, attempt }] of kept) {
    const node = { ...nodeAt(run.definition, path), id: attempt?.identity.id ?? '' };
    const succeeded = called ?? (result.status === 'COMPLETED' ? result : undefined);
    if (!node.undo || !succeeded) continue;
    const ownIds = [node, ...nodesIn(node.undo)].flatMap(({ id }) => id ?? []);
    const isKnown = ([name = '', id = '']: string[]): boolean =>
      name === 'steps' ? ownIds.includes(id) : UNCHANGING.includes(name);
    if (!referencesIn(node.undo).every(isKnown)) continue;
    const active = { ...withForm(node), env: rootEnvironment(run), path, open: { current: attempt } };
    registerUndo(active, succeeded.output ?? null);
  }
}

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
  for (const [path, { id, frame, results, locals, attempt }] of due.reverse()) {
    await run.gate.pass();
    const node = nodes.get(id);
    const mode: Mode = attempt ? { kind: 'nested', host: new StepTrail(journal, attempt) } : { kind: 'main' };
    try {
      const ran = await runNode(
        { ...node?.undo, id: 'undo' },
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

/** A parent that may start this child again must know which of its keys are spent. */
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
