import { workflowExecutionRetry } from '../../mcp-adapter/tools/workflow-execution-retry.js';
import type { CommonOptions, ExitCode } from '../output.js';
import { Session } from '../session.js';

interface Options extends CommonOptions {
  readonly runId?: string;
  readonly fromStep?: number;
  readonly repeat?: readonly string[];
  readonly keep?: readonly string[];
  readonly latest?: boolean;
  readonly reapplySignals?: boolean;
  readonly accept?: readonly string[];
  readonly reason?: string;
  readonly dryRun?: boolean;
}

export function retry(options: Options, executionId: string): Promise<ExitCode> {
  const {
    runId,
    fromStep,
    repeat,
    keep,
    latest: useLatestDefinition,
    reapplySignals,
    accept,
    reason,
    dryRun,
  } = options;
  return new Session(options).print(workflowExecutionRetry, {
    executionId,
    runId,
    fromStep,
    repeat,
    keep,
    useLatestDefinition,
    reapplySignals,
    accept,
    reason,
    dryRun,
  });
}
