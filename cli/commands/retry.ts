import { workflowExecutionRetry } from '../../mcp-adapter/tools/workflow-execution-retry.js';
import type { CommonOptions, ExitCode } from '../output.js';
import { Session } from '../session.js';

export function retry(
  options: CommonOptions & { readonly fromStep?: number; readonly latest?: boolean; readonly reason?: string },
  executionId: string,
): Promise<ExitCode> {
  const { fromStep, latest: useLatestDefinition, reason } = options;
  return new Session(options).print(workflowExecutionRetry, { executionId, fromStep, useLatestDefinition, reason });
}
