/** What a stop would do to the work of an execution and of its open children. It changes nothing. */
import { enclosingPaths } from '../../core/label.js';
import { mapLimited } from '../../core/map-limited.js';
import { nodeAt } from '../../workflows/language/definition/paths.js';
import type { Temporal } from '../temporal/connect.js';
import type { StopMode } from '../temporal/messages.js';
import { isWrite } from '../trail/effects.js';
import type { Execution } from '../trail/execution.js';
import { plannedSteps, type PlannedStep } from '../trail/rework.js';
import { childWorkflowsOf, isOpen, lastAttempts, type Step } from '../trail/step.js';
import { undoneContainerOf } from '../trail/undos.js';
import { openFamilyOf } from './family.js';
import { storedState } from './stored-state.js';

type Clients = Pick<Temporal, 'decoder' | 'executions'>;

export interface StopPlan {
  /** The steps that are open. */
  readonly interrupted: readonly PlannedStep[];
  /** The finished steps whose `undo` runs. */
  readonly undone: readonly PlannedStep[];
  /** The finished writes that no `undo` reverses. */
  readonly standing: readonly PlannedStep[];
  readonly isCancelRequested: boolean;
}

async function planOne({ decoder }: Clients, execution: Execution, mode: StopMode): Promise<StopPlan> {
  const { id, trail, run } = execution;
  const definition = (await storedState(decoder, execution))?.definition;
  const steps = lastAttempts(trail.steps);
  const open = steps.filter(isOpen);
  const openPaths = new Set(open.flatMap(({ path }) => enclosingPaths(path)));
  // A container's undo is due only once the container has finished. An item has the node of its list, but not its undo.
  const hasUndo = ({ path }: Step): boolean =>
    definition !== undefined &&
    enclosingPaths(path).some(
      (each) => !each.endsWith(']') && !openPaths.has(each) && nodeAt(definition, each)?.undo !== undefined,
    );
  const writes = steps.filter(
    (step) =>
      step.status === 'COMPLETED' &&
      step.undone !== 'done' &&
      undoneContainerOf(step) === undefined &&
      (isWrite(step) || childWorkflowsOf(step).length > 0 || hasUndo(step)),
  );
  const isUndone = (step: Step): boolean => mode === 'cancel' && step.undone === undefined && hasUndo(step);
  const standing = writes.filter((step) => !isUndone(step));
  return {
    interrupted: plannedSteps(id, open),
    undone: plannedSteps(id, writes.filter(isUndone)),
    standing: plannedSteps(id, standing),
    isCancelRequested: run.cancelRequest !== undefined,
  };
}

export async function planStop(clients: Clients, execution: Execution, mode: StopMode): Promise<StopPlan> {
  const { executions } = clients;
  const family = await openFamilyOf(executions, execution);
  const plans = await mapLimited(family, async (member) =>
    planOne(clients, await executions.extend(member, { fromStep: 1 }), mode),
  );
  return {
    interrupted: plans.flatMap(({ interrupted }) => interrupted),
    undone: plans.flatMap(({ undone }) => undone),
    standing: plans.flatMap(({ standing }) => standing),
    isCancelRequested: plans[0]?.isCancelRequested ?? false,
  };
}
