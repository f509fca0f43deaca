/** What every retry and repair shares. Each is first planned, which changes nothing and is all that a dry run does. */
import { SteptrailError } from '../../core/errors.js';
import type { Executions } from '../temporal/executions.js';
import { theExecution } from '../temporal/subjects.js';
import type { Execution } from '../trail/execution.js';
import { parentWentOn, reworkOf } from '../trail/hazards.js';
import type { Redo } from '../trail/reset-plan.js';
import type { Hazard, HazardCode, Rework } from '../trail/rework.js';
import { latestByPath } from '../trail/step.js';
import { beganOf, keeperIdOf, supersededBy } from '../trail/superseded.js';
import { ancestorsOf, descendantsOf } from './family.js';

export interface Plan<Result = unknown> extends Rework {
  /** Sentences in the present tense, true of a dry run and of the call alike. */
  readonly effect: string;
  /** Does the slow part of `apply` ahead, so that a lock is held only briefly. */
  readonly prepare?: () => Promise<unknown>;
  readonly apply: () => Promise<Result>;
}

/** The arguments that a retry and a repair both have. */
export interface ChangeRequest {
  /** The run that the caller looked at. */
  readonly runId?: string;
  readonly accept?: readonly HazardCode[];
  readonly reapplySignals?: boolean;
  readonly reason: string;
}

export const DRY_RUN_NOTICE = 'This was a dry run: nothing was changed.';

async function supersededHazards(executions: Executions, execution: Execution): Promise<Hazard[]> {
  const keeperId = keeperIdOf(execution);
  return keeperId === undefined ? [] : supersededBy(execution, await executions.keeperRuns(keeperId));
}

/** By keeper, the hazard of resuming an execution with an unfinished child that `onFull: latest` would skip, at any depth. */
export async function supersededChildren(executions: Executions, { trail }: Execution): Promise<Map<string, Hazard>> {
  const unfinished = [...latestByPath(trail.steps).values()].filter(({ status }) => status !== 'COMPLETED');
  const byKeeper = new Map<string, Hazard>();
  for (const child of (await descendantsOf(executions, unfinished)).values()) {
    const keeperId = keeperIdOf(child);
    if (keeperId === undefined || byKeeper.has(keeperId) || !beganOf(child) || child.status === 'COMPLETED') continue;
    const [hazard] = await supersededHazards(executions, child);
    if (hazard) byKeeper.set(keeperId, hazard);
  }
  return byKeeper;
}

/** The hazards of any new run of an execution, whatever it repeats. */
export async function hazardsFromOtherExecutions(executions: Executions, execution: Execution): Promise<Hazard[]> {
  const [ancestors, superseded] = await Promise.all([
    ancestorsOf(executions, execution),
    supersededHazards(executions, execution),
  ]);
  return [...parentWentOn(ancestors), ...superseded];
}

/** What a reset or a restart does, down through the children that it starts again from the beginning. */
export async function reworkOfNewRun(
  executions: Executions,
  execution: Execution,
  redo: Redo,
  namedFrom?: number,
): Promise<Rework> {
  const [children, outside] = await Promise.all([
    descendantsOf(executions, [...redo.repeated, ...redo.retried]),
    hazardsFromOtherExecutions(executions, execution),
  ]);
  const rework = reworkOf(execution, redo, children, namedFrom);
  return { ...rework, hazards: [...rework.hazards, ...outside] };
}

export const codesOf = (hazards: readonly Hazard[]): HazardCode[] => [...new Set(hazards.map(({ code }) => code))];

/** The `accept` argument as a caller writes it. The CLI rewrites this text as its flag. */
export const acceptArgument = (hazards: readonly Hazard[]): string => `accept ${JSON.stringify(codesOf(hazards))}`;

export class HazardsNotAccepted extends SteptrailError {
  constructor(
    executionId: string,
    readonly hazards: readonly Hazard[],
  ) {
    const told = hazards.map(({ code, message }) => `${code}: ${message}`).join(' ');
    super(
      'INVALID_INPUT',
      `${theExecution(executionId)} was not changed. ${told} Check what happened there. To go ahead even so, give ${acceptArgument(hazards)}.`,
    );
  }
}

export function assertAccepted(
  executionId: string,
  { hazards }: Pick<Rework, 'hazards'>,
  accept: readonly HazardCode[] = [],
): void {
  if (hazards.some(({ code }) => !accept.includes(code))) throw new HazardsNotAccepted(executionId, hazards);
}
