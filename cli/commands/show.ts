import { SteptrailError } from '../../core/errors.js';
import { usageText } from '../../mcp-adapter/replies/outline.js';
import { workflowDiagnose } from '../../mcp-adapter/tools/workflow-diagnose.js';
import { workflowExecutionGetSteps } from '../../mcp-adapter/tools/workflow-execution-get-steps.js';
import { serverNow } from '../../project/temporal/server-clock.js';
import { EXIT, print, printPainted, type CommonOptions, type ExitCode } from '../output.js';
import { describeDiagnosis } from '../render/diagnosis.js';
import { heading, treeLines } from '../render/tree.js';
import { saveLiveRunPage } from '../run-page.js';
import { Session } from '../session.js';

interface Options extends CommonOptions {
  readonly runId?: string;
  readonly limit?: number;
  readonly offset?: number;
  readonly status?: string;
  readonly contains?: string;
  readonly html?: string;
}

export async function show(options: Options, executionId: string): Promise<ExitCode> {
  const session = new Session(options);
  const { runId, offset, contains, limit = offset === undefined ? undefined : Number.MAX_SAFE_INTEGER } = options;
  if (options.html !== undefined) {
    if ((limit ?? options.status ?? contains) !== undefined)
      throw new SteptrailError(
        'INVALID_INPUT',
        '--html writes the whole run. Leave out --limit, --offset, --status and --contains.',
      );
    await saveLiveRunPage(options.html, session, { executionId, runId });
    return EXIT.ok;
  }
  const args = { executionId, runId, limit, offset, contains, status: options.status?.toUpperCase() };
  if (options.json) return session.print(workflowExecutionGetSteps, args);

  const { workflowName, status, steps, totalSteps, nextOffset, tokenUsage, webUrl, consoleUrl, notices } =
    await session.call(workflowExecutionGetSteps, args);
  printPainted([heading(workflowName, executionId, status), ...treeLines(steps, serverNow())].join('\n'));
  const diagnosis = status !== 'COMPLETED' && (await session.call(workflowDiagnose, { executionId, runId })).diagnosis;
  const rest = [
    nextOffset !== null && `${totalSteps - nextOffset} more steps: add --offset ${nextOffset}.`,
    ...notices,
    usageText(tokenUsage),
    diagnosis && describeDiagnosis(diagnosis, executionId, options.dir),
    consoleUrl !== null && `Console: ${consoleUrl}`,
    webUrl !== null && `Web UI: ${webUrl}`,
  ];
  for (const line of rest) if (line) print(line);
  return EXIT.ok;
}
