import { patched } from '@temporalio/workflow';
import { truncate, isList } from '../../../core/json.js';
import { joinPath } from '../../../core/label.js';
import { LIMITS } from '../../../core/limits.js';
import { PATCHES } from '../../../core/patches.js';
import { followsCurrentRules } from '../../current-rules.js';
import type { StepBody } from '../../language/definition/schema.js';
import { innerSteps } from '../../language/definition/walk.js';
import { conditionSource } from '../../language/expressions/parse.js';
import { typeOf } from '../../language/expressions/values.js';
import { StepFailure } from '../../recorder/failure.js';
import type { Journal } from '../../recorder/journal.js';
import { newFrame, remove, type ForEachState, type Frame } from '../../run-state.js';
import { enter, Evaluator, type ActiveNode } from '../environment.js';
import { widthOf } from '../lanes.js';
import { passFinishedItem } from '../reuse.js';
import type { Container } from './form.js';
import { assignPathIndexes, inPathOrder, refuseList } from './path-indexes.js';
import { runSequence } from './sequence.js';

const DEFAULT_CONCURRENCY = 10;

function listOf({ node, env, path }: ActiveNode<'forEach'>): readonly unknown[] {
  const list = new Evaluator(node, env).value(node.forEach);
  if (!isList(list)) {
    throw new StepFailure(
      'EXPRESSION',
      `The forEach of ${path} needs a list, but got a value of type ${typeOf(list)}: ${truncate(JSON.stringify(list), 100)}`,
    );
  }
  if (list.length > LIMITS.items) {
    throw new StepFailure(
      'TOO_LARGE',
      `The forEach of ${path} has ${list.length} items, over the limit of ${LIMITS.items}. Group them with chunk().`,
    );
  }
  return list;
}

function localsOf({ node }: ActiveNode<'forEach'>, list: readonly unknown[], index: number): Record<string, unknown> {
  return { [node.as ?? 'item']: list[index], index };
}

function segmentOf(active: ActiveNode<'forEach'>, list: readonly unknown[], index: number): number {
  const { node, env, path } = active;
  if (typeof node.segment !== 'string') return node.segment ?? index + 1;
  const segment = new Evaluator(node, env, localsOf(active, list, index)).value(
    `\${{ ${conditionSource(node.segment)} }}`,
  );
  if (typeof segment !== 'number')
    throw new StepFailure('EXPRESSION', `The segment of ${path}[${index}] must be a number, not a ${typeOf(segment)}.`);
  return segment;
}

/** The assets of each item, by their path inside it. Those of an inner `forEach` are its own. */
function assetsOf(node: StepBody, prefix = ''): { name: string; path: string }[] {
  return innerSteps(node).flatMap((child) => {
    const path = joinPath(prefix, child.id);
    if (child.asset !== undefined) return { name: child.asset, path };
    return child.forEach === undefined ? assetsOf(child, child.loop ? `${path}[0]` : path) : [];
  });
}

/** The size that is counted for every marker leaves room for this much. */
const UNWEIGHED_DIGEST_BYTES = 3000;

function weightOfDigests(journal: Journal, digests = ''): number {
  const counts = digests.length > UNWEIGHED_DIGEST_BYTES && patched(PATCHES.weighedDigests);
  return counts ? journal.weigh('The digests of the list', digests) : 0;
}

async function begin(active: ActiveNode<'forEach'>, list: readonly unknown[]): Promise<ForEachState> {
  const { node, env, path } = active;
  const { journal } = env.run;
  const assigned = assignPathIndexes(active, list);
  if ('reason' in assigned) return refuseList(active, assigned);
  const { pathIndexes, digests, replaced } = assigned;
  const segments =
    node.segment === undefined
      ? undefined
      : inPathOrder(
          list.map((_, index) => segmentOf(active, list, index)),
          pathIndexes,
        );
  if (env.mode.kind === 'main') {
    const note = {
      note: 'items',
      path,
      total: list.length,
      assets: assetsOf(node),
      segments,
      digests,
      replaced,
    } as const;
    const bytes = journal.weigh('The list of segments', segments) + weightOfDigests(journal, digests);
    await journal.note(bytes, () => [note, `${node.name ?? path}: ${list.length} items`]);
  }
  return { next: 0, again: [], active: {}, outputs: [], failed: [], slots: pathIndexes };
}

const hasBegun = ({ results, open }: Frame): boolean => Object.keys(results).length + Object.keys(open).length > 0;

export const forEach: Container<'forEach'> = {
  async run(active, runNode) {
    const { node, env, path, open } = active;
    while (env.run.journal.isTaskBudgetSpent) await env.run.journal.nextTask();
    const list = listOf(active);
    const items = (open.items ??= await begin(active, list));
    const interrupted = Object.keys(items.active).map(Number);
    const take = (): number | undefined =>
      interrupted.shift() ?? items.again.shift() ?? (items.next < list.length ? items.next++ : undefined);

    async function runLane(): Promise<void> {
      for (let index = take(); index !== undefined; index = take()) {
        const itemPath = `${path}[${items.slots?.[index] ?? index}]`;
        const frame = (items.active[index] ??= newFrame());
        const item = enter(env, itemPath, frame, localsOf(active, list, index));
        while (env.run.journal.isTaskBudgetSpent) await env.run.journal.nextTask();
        const passed = env.run.state.resume && passFinishedItem(innerSteps(node), item);
        if (passed) {
          items.outputs[index] = passed.output;
          remove(items.active, index);
          continue;
        }
        if (env.run.gate.isDraining && env.mode.kind === 'main' && !hasBegun(frame)) await env.run.gate.passItem();
        try {
          items.outputs[index] = await runSequence(
            innerSteps(node),
            { ...item, segment: segmentOf(active, list, index) },
            runNode,
          );
        } catch (error) {
          if (!(error instanceof StepFailure)) throw error;
          if (items.failed.every((other) => other > index)) items.firstFailure = error.store();
          if (error.isFinal && followsCurrentRules()) items.isFinal = true;
          items.failed.push(index);
        }
        remove(items.active, index);
      }
    }

    await env.run.lanes.run({
      wanted: Math.min(node.concurrency ?? DEFAULT_CONCURRENCY, list.length),
      width: widthOf({ steps: innerSteps(node) }),
      interrupted: interrupted.length,
      hasItemsLeft: () => interrupted.length + items.again.length > 0 || items.next < list.length,
      runLane,
    });
    if (!items.firstFailure) return list.map((_, index) => items.outputs[index] ?? null);
    const { error } = items.firstFailure;
    const message = `${items.failed.length} of ${list.length} items of ${path} failed. ${error.step}: ${error.message}`;
    throw StepFailure.restore({ ...items.firstFailure, isFinal: items.isFinal, error: { ...error, message } });
  },

  repeats({ path, open: { items } }) {
    return items?.firstFailure && items.failed.map((index) => `${path}[${items.slots?.[index] ?? index}]`);
  },

  reset({ open }) {
    const { items } = open;
    // With no failed item, it is the container's own check that failed, and that needs new outputs.
    open.items = items?.firstFailure && {
      ...items,
      again: items.failed.sort((a, b) => a - b),
      failed: [],
      firstFailure: undefined,
    };
  },
};
