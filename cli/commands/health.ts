import { workflowHealth } from '../../mcp-adapter/tools/workflow-health.js';
import type { CommonOptions, ExitCode } from '../output.js';
import { Session } from '../session.js';

export function health(
  options: CommonOptions & { readonly workflow?: string; readonly since?: string },
): Promise<ExitCode> {
  return new Session(options).print(workflowHealth, { workflowIdentifier: options.workflow, since: options.since });
}
