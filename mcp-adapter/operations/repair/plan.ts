/** What the planners of the repairs share. */
import type { Temporal } from '../../temporal/connect.js';
import type { Signature } from '../../temporal/repairs.js';
import type { ExecutionRef } from '../../temporal/run-info.js';
import type { Execution } from '../../trail/execution.js';
import type { Rework } from '../../trail/rework.js';
import type { Step } from '../../trail/step.js';
import type { Actor } from '../actor.js';
import type { DiagnosisClients } from '../diagnosis/diagnoser.js';
import type { ChangeRequest, Plan } from '../plan.js';
import type { ActionEffects } from '../approve-scope.js';

export const REPAIR_ACTIONS = [
  'retry_now',
  'abandon_attempt',
  'complete_step',
  'unpause',
  'reset',
  'move',
  'restart',
] as const;
export type RepairAction = (typeof REPAIR_ACTIONS)[number];

export interface RepairRequest extends ChangeRequest {
  readonly executionId: string;
  readonly action: RepairAction;
  readonly step?: number;
  readonly output?: unknown;
  readonly version?: string;
  readonly taskQueue?: string;
  readonly workflowType?: string;
}

export type RepairClients = DiagnosisClients &
  Pick<Temporal, 'decoder' | 'endpoint' | 'launcher' | 'locks' | 'messages' | 'repairs' | 'visibility'>;

export interface RepairContext {
  readonly clients: RepairClients;
  readonly actor: Actor;
  readonly request: RepairRequest;
  readonly execution: Execution;
  readonly run: Required<ExecutionRef>;
  /** The step that was asked for, or else the one that the diagnosis names. */
  readonly step: Step | undefined;
  readonly signature: Signature;
}

/** A repair that leaves the run in place has no rework. `apply` may give notices of what the caller must still do. */
export type RepairPlan = Partial<Rework> &
  ActionEffects &
  Pick<Plan, 'effect'> & { readonly apply: () => Promise<readonly string[]> | Promise<void> };

/** A repair that does not fit the run's state. The caller is told this, and what would fit. */
export class RepairNotApplicable extends Error {}

export type Planner = (context: RepairContext) => RepairPlan | Promise<RepairPlan>;
