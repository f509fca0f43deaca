import type { Label, Wait } from '../../../core/label.js';
import type { StepDefinition } from '../../language/definition/schema.js';
import type { ContainerForm, LeafForm } from '../../language/definition/walk.js';
import type { StepTrail, SubstepRole } from '../../recorder/step-trail.js';
import type { ActiveNode, Environment } from '../environment.js';

/** A form that is a main step. It records its work as substeps, and returns the step's output. */
export type Leaf<Key extends LeafForm> = (
  active: ActiveNode<Key>,
  trail: StepTrail,
  role: SubstepRole,
) => Promise<unknown>;

/** Runs one node to its end, and returns its output. Undefined means that it was skipped. */
export type RunNode = (node: StepDefinition, env: Environment) => Promise<{ readonly output: unknown } | undefined>;

/** A form that holds steps. */
export interface Container<Key extends ContainerForm> {
  /** Called again in each run of the chain until it ends. It continues from the state that it left. */
  run(active: ActiveNode<Key>, runNode: RunNode): Promise<unknown>;
  /** The paths that another attempt is to do again. By default, all of the container. */
  repeats?(active: ActiveNode<Key>): string[] | undefined;
  /** Forgets what another attempt is to do again. */
  reset(active: ActiveNode<Key>): void;
}

/** Opens the step's wait, or resumes it after continue-as-new with its original times. */
export async function openWait(
  { open }: ActiveNode,
  trail: StepTrail,
  role: SubstepRole,
  wait: Wait,
  input: unknown,
): Promise<{ label: Label; until?: number }> {
  const until = open.waiting?.until ?? wait.until;
  const label = await trail.wait(open.waiting?.label ?? role, until === undefined ? wait : { ...wait, until }, input);
  return (open.waiting = { label, until });
}

/** A wait inside another step's `recover` or `undo` is part of that step, so it cannot cross to a new run. */
export function pause({ env }: ActiveNode, wait: () => Promise<void>): Promise<void> {
  return env.mode.kind === 'main' ? env.run.gate.pause(wait) : wait();
}
