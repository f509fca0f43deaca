/** Keeps a worker of a release up to e939c64 from running a step without the approval that it does not know of. */
import { memoized } from '../../core/memoized.js';
import { hasToolApproval } from '../../workflows/language/definition/agent-tool.js';
import type { Definition } from '../../workflows/language/definition/schema.js';
import { allNodes } from '../../workflows/language/definition/walk.js';

/** A retry compares digests that cover this text, so it must never change. */
const TOO_OLD =
  'A worker of an earlier release began this run, and would call tools without their approval. Upgrade every worker, and then retry the run.';

/**
 * The definition as a run carries it. Older workers ignore a tool's `approval`, but when a step has two forms they
 * prefer `fail` to `agent`. So an agent that has such a tool gets a `fail` too, which `formOf` ignores.
 */
export const guardedFromOlderWorkers = memoized((definition: Definition): Definition => {
  if (!allNodes(definition).some(hasToolApproval)) return definition;
  const copy = structuredClone(definition);
  for (const node of allNodes(copy).filter(hasToolApproval)) Object.assign(node, { fail: TOO_OLD });
  return copy;
});
