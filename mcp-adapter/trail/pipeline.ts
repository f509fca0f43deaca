/** How far a run is through the top-level nodes of its definition. */
import { ownValue } from '../../core/json.js';
import { BACKOFF_TYPE, enclosingPaths } from '../../core/label.js';
import type { Definition, StepBody, StepDefinition } from '../../workflows/language/definition/schema.js';
import { innerSteps } from '../../workflows/language/definition/walk.js';
import type { InterpreterState } from '../../workflows/run-state.js';
import type { Execution } from './execution.js';
import { reportsStale } from './stale.js';
import { hasFailed, isOpen, lastAttempts, latestByPath, type Step } from './step.js';

export const NODE_STATES = ['not_started', 'running', 'waiting', 'complete', 'skipped', 'error', 'unknown'] as const;

export interface NodeProgress {
  readonly done: number;
  readonly total: number;
}

export interface PipelineNode {
  readonly id: string;
  readonly name: string;
  readonly state: (typeof NODE_STATES)[number];
  /** Items for a `forEach` that has begun, and otherwise the node itself. */
  readonly progress: NodeProgress;
}

function groupBy<Key>(steps: Iterable<Step>, keyOf: (step: Step) => Key): Map<Key, Step[]> {
  const groups = new Map<Key, Step[]>();
  for (const step of steps) {
    const group = groups.get(keyOf(step));
    if (group) group.push(step);
    else groups.set(keyOf(step), [step]);
  }
  return groups;
}

/** The ids that a node's work can end with. */
function lastIds(node: StepBody & Partial<StepDefinition>): string[] {
  return [node.id ?? '', ...(node.parallel ?? innerSteps(node).slice(-1)).flatMap(lastIds)];
}

const succeeded = ({ status }: Step): boolean => status === 'COMPLETED' || status === 'SKIPPED';
const topId = (path: string): string => /^[^/[]*/.exec(path)?.[0] ?? '';

function itemsDone(node: StepDefinition, steps: readonly Step[], isSettled: (step: Step) => boolean): number {
  const last = new Set([...lastIds(node), 'recover']);
  const items = groupBy(steps, ({ path }) => /^\w+\[(\d+)\]/.exec(path)?.[1]);
  items.delete(undefined);
  const isFine = (step: Step): boolean => succeeded(step) || isSettled(step);
  return [...items.values()].filter((item) => item.every(isFine) && item.some(({ nodeId }) => last.has(nodeId))).length;
}

/** What the oldest run that could be read was given by the runs before it. */
type Carried = Pick<InterpreterState, 'root' | 'resume' | 'ending'>;

/**
 * The state of a node that has no step in the runs that were read, where there were others before them.
 *
 * @param isPassed The execution has gone on to a later node.
 */
function stateInUnreadRuns(
  { close }: Execution,
  node: StepDefinition,
  carried: Carried | undefined,
  isPassed: boolean,
): PipelineNode['state'] {
  if (!carried) return 'unknown';
  const { root, resume, ending } = carried;
  const status = ownValue(root.results, node.id)?.status;
  const wasSkipped = isPassed && ownValue(resume?.finished, node.id)?.result.status === 'SKIPPED';
  if (status === 'SKIPPED' || (!status && wasSkipped)) return 'skipped';
  if (status === 'FAILED' && !node.continueOnError) return 'error';
  const isOpenThere = ownValue(root.open, node.id) !== undefined;
  // The undos had begun by then, and may have undone the node.
  if (ending) return (status ?? resume) || isOpenThere ? 'unknown' : 'not_started';
  if (status ?? isPassed) return 'complete';
  if (isOpenThere) return close ? 'error' : 'running';
  // A retry can go back to before nodes that had run.
  return resume ? 'unknown' : 'not_started';
}

function nodesOf(execution: Execution, definition: Definition, carried: Carried | undefined): PipelineNode[] {
  const { trail, close } = execution;
  const attempts = trail.steps.filter((step) => step.type !== BACKOFF_TYPE && !reportsStale(step));
  const byNode = groupBy(latestByPath(attempts).values(), ({ path }) => topId(path));
  const totals = new Map(
    trail.notes.flatMap((note) => (note.note === 'items' ? [[note.path, note.total] as const] : [])),
  );
  const settled = new Set(trail.notes.flatMap((note) => (note.note === 'settled' ? note.path : [])));
  const isSettled = ({ path }: Step): boolean => enclosingPaths(path).some((enclosing) => settled.has(enclosing));
  const waiting = new Set(execution.waits.map(({ step }) => topId(step.path)));
  const hasBegun = ({ id }: StepDefinition): boolean => byNode.has(id) || totals.has(id);
  // A resumed run can be back before nodes that had begun, so the newest step tells where it is.
  const reachedAt = ({ id }: StepDefinition): number =>
    (byNode.get(id) ?? []).reduce(
      (newest, { path, ordinal }) => (path.split('/').includes('undo') ? newest : Math.max(newest, ordinal)),
      trail.notes.findLast((note) => note.note === 'items' && note.path === id)?.after ?? -1,
    );
  const reached = definition.steps.map(reachedAt);
  const current = reached.lastIndexOf(Math.max(...reached));
  // By path: the last ordinal up to which its work was undone.
  const undone = new Map(trail.notes.flatMap((note) => (note.note === 'undone' ? [[note.path, note.after]] : [])));

  function stateOf(node: StepDefinition, index: number, steps: readonly Step[]): PipelineNode['state'] {
    if (waiting.has(node.id)) return 'waiting';
    const isUndone = (reached[index] ?? 0) <= (undone.get(node.id) ?? -1);
    // A step whose check failed is undone too, and is still where the run went wrong.
    const isAtFault = close !== undefined && steps.some((step) => hasFailed(step) && !isSettled(step));
    if (execution.hasUnreadRuns && !hasBegun(node) && !undone.has(node.id)) {
      const isPassed = close?.status === 'COMPLETED' || (index < current && reached[current] !== -1);
      return stateInUnreadRuns(execution, node, carried, isPassed);
    }
    if (!hasBegun(node) || (isUndone && !isAtFault)) return 'not_started';
    if (isUndone) return 'error';
    if (steps.length === 1 && steps[0]?.path === node.id && steps[0].status === 'SKIPPED') return 'skipped';
    const isBehind = index < current || close?.status === 'COMPLETED';
    if (steps.some(isOpen) || (!close && index === current && innerSteps(node).length > 0)) return 'running';
    if (isBehind) return 'complete';
    const hasFailure = steps.some((step) => !succeeded(step) && !isSettled(step));
    if (hasFailure) return close || index > current ? 'error' : 'running';
    return steps.some(({ nodeId }) => lastIds(node).includes(nodeId)) ? 'complete' : 'error';
  }

  return definition.steps.map((node, index) => {
    const steps = byNode.get(node.id) ?? [];
    const state = stateOf(node, index, steps);
    const total = totals.get(node.id) ?? 1;
    const isOver = state === 'complete' || state === 'skipped';
    const itemsSoFar = totals.has(node.id) && state !== 'not_started' ? itemsDone(node, steps, isSettled) : 0;
    const done = isOver ? total : itemsSoFar;
    return { id: node.id, name: node.name ?? node.id, state, progress: { done, total } };
  });
}

function stateOfReached(steps: readonly Step[]): PipelineNode['state'] {
  if (steps.some(({ status }) => status === 'WAITING')) return 'waiting';
  if (steps.some(isOpen)) return 'running';
  return steps.every(succeeded) ? 'complete' : 'error';
}

/** Code has no list of its steps ahead of time, so its nodes are those that it has reached. */
function nodesReached({ trail }: Execution): PipelineNode[] {
  const steps = lastAttempts(trail.steps);
  return [...groupBy(steps, ({ nodeId }) => nodeId)].map(([id, group]) => {
    const done = group.filter(succeeded).length;
    const state = stateOfReached(group);
    return { id, name: group[0]?.stepName ?? id, state, progress: { done, total: group.length } };
  });
}

export function pipelineOf(
  execution: Execution,
  definition: Definition | undefined,
  carried?: Carried,
): PipelineNode[] {
  return definition ? nodesOf(execution, definition, carried) : nodesReached(execution);
}

export function totalProgress(nodes: readonly PipelineNode[]): NodeProgress {
  return nodes.reduce((sum, { progress }) => ({ done: sum.done + progress.done, total: sum.total + progress.total }), {
    done: 0,
    total: 0,
  });
}
