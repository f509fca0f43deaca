import { workflowInteract } from '../../mcp-adapter/tools/workflow-interact.js';
import { readInput } from '../input.js';
import type { CommonOptions, ExitCode } from '../output.js';
import { Session } from '../session.js';

export function signal(
  options: CommonOptions & { readonly input?: string; readonly idempotencyKey?: string },
  executionId: string,
  name: string,
): Promise<ExitCode> {
  return new Session(options).print(workflowInteract, {
    action: 'signal',
    executionId,
    name,
    idempotencyKey: options.idempotencyKey,
    inputJson: readInput(options.input),
  });
}
