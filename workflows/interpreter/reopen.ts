/**
 * A container that continued after a failure keeps that outcome as long as it would fail at the same step with the same
 * input. Otherwise it is reopened: restoring unwinds as it does to continue as new, and the container runs on from
 * there.
 */
import { joinPath } from '../../core/label.js';
import { StepFailure } from '../recorder/failure.js';
import { remove } from '../run-state.js';
import type { ActiveNode } from './environment.js';
import { mayHaveWritten, notPassedIn } from './finished.js';
import { Reopened } from './settle.js';
import { failAsStale } from './stale.js';

/** Returns the error to unwind with, from a step that must then be evaluated again. */
export function reopen({ node, env }: ActiveNode): Reopened {
  remove(env.frame.open, node.id);
  return new Reopened();
}

export function failAsBefore({ path }: ActiveNode): StepFailure {
  return new StepFailure('FAILED', `${path} had not finished when the run was resumed.`).at(path);
}

/** Restoring may end in the container's failure, which its earlier result already accounts for. */
export function endOfRestoring(error: unknown): Reopened | undefined {
  if (error instanceof Reopened) return error;
  if (!(error instanceof StepFailure)) throw error;
  return undefined;
}

/** If its steps now succeeded, both their writes and that of its `recover` would have taken effect. */
export async function assertMayReopen(active: ActiveNode): Promise<undefined> {
  const { resume } = active.env.run.state;
  const reason = 'stood in for work that would now be done with another input';
  for (const [path, sent] of notPassedIn(resume, joinPath(active.path, 'recover')))
    if (mayHaveWritten(sent)) await failAsStale(active, { path, reason, mayBeKept: false });
  remove(resume?.finished ?? {}, active.path);
  return undefined;
}
