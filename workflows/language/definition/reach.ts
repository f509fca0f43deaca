/** What a flow might do, in its own steps or its children's. Starting a run needs this, so it loads no parser. */
import { parseDuration } from '../../../core/duration.js';
import { ownValue } from '../../../core/json.js';
import { childFlowsOf } from './agent-tool.js';
import type { Definition, DefinitionNode } from './schema.js';

/** The YAML flows that a run carries, by name. */
interface Flows {
  readonly flows: Readonly<Record<string, { readonly definition: Definition }>>;
}

/** Searches a node and all that it holds or starts, except undos and detached flows, which are not on its main path. */
function reaches(plan: Flows, start: DefinitionNode, test: (node: DefinitionNode) => boolean): boolean {
  const nodes = new Set([start]);
  for (const node of nodes) {
    if (test(node)) return true;
    const children = node.detach ? [] : childFlowsOf(node);
    const ofChildren = children.flatMap((name) => ownValue(plan.flows, name)?.definition.steps ?? []);
    for (const inner of node.steps ?? node.parallel ?? ofChildren) nodes.add(inner);
    if (node.recover) nodes.add(node.recover);
  }
  return false;
}

/** The approval of an agent's tool does not count: it covers one call, and no later step relies on it. */
export function mayAskForApproval(plan: Flows, step: DefinitionNode): boolean {
  return reaches(plan, step, ({ approval }) => approval !== undefined);
}

export function mayUndo(plan: Flows, flowName: string): boolean {
  return reaches(plan, { workflow: flowName }, ({ undo }) => undo !== undefined);
}

/** How long after a flow's `timeout` its running calls and its undos may take. */
const CLEANUP_MS = 3_600_000;

/**
 * Temporal's own timeout runs no code. So for a flow with undos it is set later, as a fallback for when no worker is
 * running.
 */
export function temporalTimeoutMs(plan: Flows, flowName: string): number | undefined {
  const timeout = parseDuration(ownValue(plan.flows, flowName)?.definition.timeout);
  return timeout !== undefined && mayUndo(plan, flowName) ? timeout + CLEANUP_MS : timeout;
}
