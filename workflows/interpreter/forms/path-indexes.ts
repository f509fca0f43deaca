/** Gives the items of a `forEach` their path indexes, from what a closed run or an earlier attempt did with them. */
import { patched } from '@temporalio/workflow';
import { itemDigestsOf } from '../../../core/digest.js';
import { ownValue } from '../../../core/json.js';
import { enclosingPaths, type ReplacedItems } from '../../../core/label.js';
import { PATCHES } from '../../../core/patches.js';
import { referencesOf } from '../../language/definition/field-expressions.js';
import { templateFields, type Field } from '../../language/definition/fields.js';
import { nodesAlong } from '../../language/definition/paths.js';
import type { DefinitionNode, StepBody } from '../../language/definition/schema.js';
import { fieldsOf, innerSteps } from '../../language/definition/walk.js';
import { StepFailure } from '../../recorder/failure.js';
import { ITEM_PROGRESS, type StaleStep } from '../../resume-format.js';
import { remove } from '../../run-state.js';
import type { ActiveNode } from '../environment.js';
import { forgetFinished, notPassedIn } from '../finished.js';
import { hasDigests } from '../reuse.js';
import { failAsStale } from '../stale.js';
import { matchItems } from './match-items.js';

export interface PathIndexes {
  /** By position. Absent when each item's path index is its position. */
  readonly pathIndexes?: number[];
  /** By path index, joined by spaces. */
  readonly digests?: string;
  readonly replaced?: ReplacedItems;
}

interface ItemsBefore {
  readonly digests: string;
  readonly progress: string;
}

const reads = (fields: readonly Field[], variable: string): boolean =>
  referencesOf(fields).some(([name]) => name === variable);

/** An asset's segment is its item's position too, unless the `forEach` gives `segment`. */
function dependsOnPosition(forEach: StepBody): boolean {
  const isOfItem = ({ sees }: Field): boolean => sees === 'item';
  const depends = (node: DefinitionNode): boolean => {
    // The steps of an inner forEach have an `index` of their own.
    const inner = node.forEach === undefined ? innerSteps(node) : [];
    const handlers = [node.recover, node.undo].filter((handler) => handler !== undefined);
    const fields = fieldsOf(node).filter((field) => !isOfItem(field));
    const isNumberedAsset = node.asset !== undefined && forEach.segment === undefined;
    return isNumberedAsset || reads(fields, 'index') || [...inner, ...handlers].some(depends);
  };
  return reads(fieldsOf(forEach).filter(isOfItem), 'index') || innerSteps(forEach).some(depends);
}

/** Fails a list whose items cannot be told apart from those that have finished. */
export function refuseList(active: ActiveNode<'forEach'>, stale: StaleStep): Promise<never> {
  if (hasDigests(active)) return failAsStale(active, stale);
  throw new StepFailure(
    'FAILED',
    `${stale.path} ${stale.reason}. No item was run. Retry with repeat ["${stale.path}"].`,
  );
}

/** The items as the closed run left them, or the reason why they cannot be resumed. */
function itemsOfClosedRun({ env, path }: ActiveNode<'forEach'>, length: number): ItemsBefore | StaleStep | undefined {
  const { resume } = env.run.state;
  const [before = length, earlier] = [ownValue(resume?.totals, path), ownValue(resume?.lists, path)];
  remove(resume?.totals ?? {}, path);
  if (before !== length) return { path, reason: `had ${before} items, and now has ${length}`, mayBeKept: false };
  if (!earlier || 'digests' in earlier) return earlier;
  if (!earlier.readsRepeatedWork && !resume?.hasChanges) return undefined;
  return { path, reason: 'has finished items, and its list may have changed', mayBeKept: false };
}

function itemsOfEarlierAttempt({ env, path }: ActiveNode<'forEach'>): ItemsBefore | undefined {
  const digests = ownValue(env.run.state.attemptedLists, path);
  if (digests === undefined) return undefined;
  // A container's retry runs every item again, so none counts as finished.
  return { digests, progress: ITEM_PROGRESS.wasTried.repeat(digests.split(' ').length) };
}

/**
 * Whether a container's `retry` can bring the run back here, to a list that is not in the order of its path indexes.
 */
function mayBeReordered({ node, env, path }: ActiveNode<'forEach'>, isReordered: boolean): boolean {
  const nodes = nodesAlong(env.run.definition, path) ?? [];
  if (isReordered) return nodes.some(({ retry }) => retry);
  return nodes.slice(0, -1).some(({ retry }) => retry) && reads(templateFields(node.forEach, []), 'steps');
}

/** Clears all that earlier values left at these path indexes. */
function clearItems({ env: { run }, path }: ActiveNode<'forEach'>, pathIndexes: readonly number[]): ReplacedItems {
  const paths = new Set(pathIndexes.map((pathIndex) => `${path}[${pathIndex}]`));
  const { finished = {}, children = {} } = run.state.resume ?? {};
  for (const byPath of [finished, children]) {
    for (const inner of Object.keys(byPath))
      if (enclosingPaths(inner).some((each) => paths.has(each))) remove(byPath, inner);
  }
  for (const [inner] of [...paths].flatMap((each) => notPassedIn(run.state.resume, each)))
    forgetFinished(run.state.resume, inner);
  return { slots: pathIndexes, after: run.journal.steps, generation: run.nextGeneration([...paths]) };
}

export function inPathOrder<T>(values: readonly T[], pathIndexes: readonly number[] | undefined): T[] {
  const ordered = [...values];
  for (const [position, value] of values.entries()) ordered[pathIndexes?.[position] ?? position] = value;
  return ordered;
}

function matchWithEarlier(
  active: ActiveNode<'forEach'>,
  digests: readonly string[],
  closed: ItemsBefore | undefined,
): Omit<PathIndexes, 'digests'> | StaleStep {
  const { node, env, path } = active;
  const attempted = itemsOfEarlierAttempt(active);
  const earlier = attempted ?? closed;
  if (!earlier || earlier.digests === digests.join(' ')) return {};
  if (attempted && !patched(PATCHES.itemsByValue)) return {};

  const mayMove = !dependsOnPosition(node);
  const matching = matchItems({ ...earlier, digests: earlier.digests.split(' ') }, digests, mayMove);
  if ('lost' in matching) {
    const isListed = digests.includes(earlier.digests.split(' ')[matching.lost] ?? '');
    const place = isListed ? 'at that index' : 'in the list';
    const reason = `has finished work, and its value is no longer ${place}`;
    return { path: `${path}[${matching.lost}]`, reason, mayBeKept: !isListed };
  }
  // Nothing would run the new values, and the old outcome would be mistaken for theirs.
  if (env.mode.kind === 'restoring' && matching.replaced.length > 0 && hasDigests(active))
    return { path, reason: 'went on after a failure, and now has other items', mayBeKept: false };
  const isReordered = matching.pathIndexes.some((pathIndex, position) => pathIndex !== position);
  return {
    pathIndexes: isReordered ? matching.pathIndexes : undefined,
    replaced: matching.replaced.length > 0 ? clearItems(active, matching.replaced) : undefined,
  };
}

/** Returns the reason instead, when a finished item would be mistaken for another. */
export function assignPathIndexes(active: ActiveNode<'forEach'>, list: readonly unknown[]): PathIndexes | StaleStep {
  const { env, path } = active;
  const { state } = env.run;
  const closed = itemsOfClosedRun(active, list.length);
  if (closed && 'reason' in closed) return closed;
  if (env.mode.kind === 'nested' || list.length === 0) return {};

  const byPosition = itemDigestsOf(list);
  const matched = matchWithEarlier(active, byPosition, closed);
  if ('reason' in matched) return matched;
  const digests = inPathOrder(byPosition, matched.pathIndexes).join(' ');
  remove(state.resume?.lists ?? {}, path);
  if (mayBeReordered(active, matched.pathIndexes !== undefined)) (state.attemptedLists ??= {})[path] = digests;
  return { ...matched, digests };
}
