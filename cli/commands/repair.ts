import { workflowExecutionRepair } from '../../mcp-adapter/tools/workflow-execution-repair.js';
import { readInput } from '../input.js';
import type { CommonOptions, ExitCode } from '../output.js';
import { Session } from '../session.js';

interface Options extends CommonOptions {
  readonly runId?: string;
  readonly step?: number;
  readonly output?: string;
  readonly toVersion?: string;
  readonly taskQueue?: string;
  readonly workflow?: string;
  readonly reapplySignals?: boolean;
  readonly accept?: readonly string[];
  readonly reason?: string;
  readonly dryRun?: boolean;
}

export function repair(options: Options, executionId: string, action: string): Promise<ExitCode> {
  const { step, toVersion: version, taskQueue, workflow: workflowIdentifier, reason, dryRun } = options;
  const { runId, reapplySignals, accept } = options;
  const outputJson = readInput(options.output, '--output');
  return new Session(options).print(workflowExecutionRepair, {
    executionId,
    runId,
    action,
    step,
    outputJson,
    version,
    taskQueue,
    workflowIdentifier,
    reapplySignals,
    accept,
    reason,
    dryRun,
  });
}
