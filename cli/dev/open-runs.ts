import { mapLimited } from '../../core/map-limited.js';
import { explain } from '../../mcp-adapter/operations/diagnosis/explain.js';
import type { Temporal } from '../../mcp-adapter/temporal/connect.js';
import { allOf, equals, IS_OPEN, isMatchable, oneOf } from '../../mcp-adapter/temporal/query.js';
import { printError, shellWord } from '../output.js';

const MAX_REPLAYED = 20;

/** An open run of a TypeScript flow is replayed by the new code. One that sleeps would show no fault until it wakes. */
export async function warnOfRunsThatDoNotReplay(temporal: Temporal, workflowNames: readonly string[]): Promise<void> {
  const names = workflowNames.filter(isMatchable);
  if (names.length === 0) return;
  const query = allOf(IS_OPEN, equals('TaskQueue', temporal.endpoint.taskQueue), oneOf('WorkflowType', names));
  const { rows, isCut } = await temporal.visibility.listExecutions(query, MAX_REPLAYED);
  await mapLimited(rows, async ({ executionId }) => {
    const { finding } = await explain(temporal, await temporal.executions.load({ executionId }), true);
    if (finding.code !== 'NONDETERMINISM' && finding.code !== 'WORKFLOW_CODE_FAILING') return;
    printError(
      `The open run ${executionId} cannot continue with the new code (${finding.code}). It loses nothing, and continues if you undo the edit. See \`steptrail diagnose ${shellWord(executionId)}\`.`,
    );
  });
  if (isCut) printError(`Only ${MAX_REPLAYED} open runs were checked against the new code.`);
}
