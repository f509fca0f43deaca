/** What an agent's tools start and ask for. Starting a run asks this, so it loads no parser. */
import type { ToolApproval } from './approval.js';
import type { AgentTool, StepBody } from './schema.js';

/** The name that the model calls it by. Undefined for an MCP server, which names its own tools. */
export function toolNameOf({ name, workflow }: AgentTool): string | undefined {
  return name ?? workflow?.replaceAll('.', '_');
}

/** Undefined for a tool that needs no approval. */
export function approvalOfTool({ approval = false }: AgentTool): ToolApproval | undefined {
  if (approval === false) return undefined;
  return approval === true ? {} : approval;
}

export function hasToolApproval({ agent }: StepBody): boolean {
  return agent?.tools?.some((tool) => approvalOfTool(tool) !== undefined) ?? false;
}

/** The flows that a node may start itself: as a `workflow` step, or as an agent's tools. */
export function childFlowsOf({ workflow, agent }: StepBody): string[] {
  return [workflow, ...(agent?.tools ?? []).map((tool) => tool.workflow)].filter((name) => name !== undefined);
}
