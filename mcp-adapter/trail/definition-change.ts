import { SteptrailError } from '../../core/errors.js';
import { nodesAlong } from '../../workflows/language/definition/paths.js';
import type { Definition, StepBody } from '../../workflows/language/definition/schema.js';
import { formOf } from '../../workflows/language/definition/walk.js';
import type { Execution } from './execution.js';
import type { CompletedWork } from './resume.js';

function difference(before: StepBody, after: StepBody): string | undefined {
  if (formOf(before) !== formOf(after)) return `was a \`${formOf(before)}\` and is now a \`${formOf(after)}\``;
  if (before.uses !== after.uses || before.workflow !== after.workflow)
    return `used ${before.uses ?? before.workflow ?? ''} and now uses ${after.uses ?? after.workflow ?? ''}`;
  if (Boolean(before.detach) !== Boolean(after.detach)) return `has ${after.detach ? 'gained' : 'lost'} \`detach\``;
  return undefined;
}

/** Why a finished step's result is invalid under a new definition, or undefined if it is still valid. */
function whyResultIsInvalid(before: Definition, after: Definition, path: string): string | undefined {
  const [was, is] = [nodesAlong(before, path), nodesAlong(after, path)];
  if (!was) return undefined;
  if (!is) return `the finished step ${path} is no longer there`;
  for (const [index, node] of was.entries()) {
    const changed = difference(node, is[index] ?? node);
    if (changed !== undefined) return `${path} has finished, but "${node.id ?? 'its handler'}" ${changed}`;
  }
  return undefined;
}

/**
 * Refuses a definition that removed or replaced a finished step. The new run would never reach it, and so could not
 * detect that it is stale.
 */
export function assertFinishedStepsStillValid(
  execution: Execution,
  before: Definition,
  after: Definition,
  completedWork: CompletedWork,
): void {
  const completed = completedWork.finished.filter(({ status }) => status === 'COMPLETED').map(({ path }) => path);
  // Items differ only in their index, so it is enough to check one.
  const paths = new Set([...completed, ...completedWork.settled.keys()].map((path) => path.replace(/\[\d+\]/g, '[0]')));
  for (const path of paths) {
    const reason = whyResultIsInvalid(before, after, path);
    if (reason === undefined) continue;
    throw new SteptrailError(
      'INVALID_DEFINITION',
      `The latest definition of ${execution.name} does not fit this execution: ${reason}. Restore that, name the step in repeat, or start a new execution.`,
    );
  }
}
