/**
 * Builds only the end of an open YAML run. Its top-level steps run one after another, so once one has begun, nothing before
 * it is open. From there on the events say as much of the open work as the whole history does.
 */
import { enclosingPaths, type StepLabel } from '../../core/label.js';
import { isUndoCall } from './effects.js';
import type { RunEvent } from './events.js';
import type { Pending } from './pending.js';
import { RunHistoryBuilder } from './run-history-builder.js';
import type { Operation, RunHistory } from './run-history.js';
import { undoneContainerOf } from './undos.js';

function stepOf({ label, note }: Operation): StepLabel | undefined {
  if (label || !note || 'path' in note) return label?.step;
  return 'label' in note ? note.label.step : note.step;
}

const topLevelOf = ({ path }: StepLabel): string | undefined => enclosingPaths(path)[0];

/** An undo opens an earlier step again. */
function isUndo(operation: Operation): boolean {
  const { note } = operation;
  const label = note && 'label' in note ? note.label : operation.label;
  return label !== undefined && (isUndoCall(label) || undoneContainerOf(label.step) !== undefined);
}

/** How many steps came before the first top-level step that surely began within these operations. */
function stepsBeforeCut(operations: readonly Operation[]): number | undefined {
  // A note can be written late, but a step's own call is written before the next top-level step begins.
  const earlier = operations.find(({ label }) => label?.main)?.label?.step;
  if (!earlier) return undefined;
  const steps = operations.flatMap((operation) => stepOf(operation) ?? []);
  const last = Math.max(...steps.filter((step) => topLevelOf(step) === topLevelOf(earlier)).map(({ n }) => n));
  return steps.some(({ n }) => n === last + 1) ? last : undefined;
}

function holdsAllOf({ activities, childCount }: Pending, operations: readonly Operation[]): boolean {
  const known = new Set(operations.map(({ activityId }) => activityId));
  return childCount === 0 && [...activities.keys()].every((activityId) => known.has(activityId));
}

/**
 * The run from the start of one of its last top-level steps. Undefined if earlier events could bear on what is open.
 *
 * @param first The run's first event.
 * @param latest Its last events, oldest first.
 */
export function buildTail(
  runId: string,
  first: RunEvent,
  latest: readonly RunEvent[],
  pending: Pending,
): RunHistory | undefined {
  const builder = new RunHistoryBuilder(runId);
  for (const event of [first, ...latest]) builder.add(event);
  const run = builder.history;
  const wasReset = run.start?.originalRunId !== runId;
  if (!run.isInterpreted || run.close || wasReset || pending.isCancelRequested) return undefined;
  if (run.resetPoints.length === 0 || run.operations.some(isUndo)) return undefined;
  const unreadSteps = stepsBeforeCut(run.operations);
  if (unreadSteps === undefined) return undefined;
  const operations = run.operations.filter((operation) => (stepOf(operation)?.n ?? Infinity) > unreadSteps);
  return holdsAllOf(pending, operations) ? { ...run, operations, unreadSteps } : undefined;
}
