/** A loop, a child or a cancellation can outlast continue-as-new, and then only the runs before the latest show it. */
import type { Executions } from '../../temporal/executions.js';
import { waitsForMessageOrTimer } from '../../trail/diagnosis/abandoned-rule.js';
import type { Execution } from '../../trail/execution.js';
import { hasFailed } from '../../trail/step.js';
import { childrenLeftOpen } from './children.js';

/** Three are enough for a loop that makes one call in each run. */
const MAX_RUNS = { asARule: 3, withChildren: 10 };

/** The execution with the run before its latest, and with a few more where those may show something. */
export async function withRecentRuns(executions: Executions, given: Execution): Promise<Execution> {
  // A YAML run continues as new only between steps, with no child left open.
  if (given.close || given.run.isInterpreted || given.runs.length > 1) return given;
  const waitsForInput = waitsForMessageOrTimer(given) && given.openWork.length === 0;
  let execution = given;
  for (let mostRuns = 1; mostRuns <= MAX_RUNS.asARule && execution.hasUnreadRuns; mostRuns++) {
    execution = await executions.extend(execution, { fromStep: 1, mostRuns });
    if (execution.runs.some((run) => childrenLeftOpen(run).length > 0))
      return executions.extend(execution, { fromStep: 1, mostRuns: MAX_RUNS.withChildren });
    const oldest = execution.runs[0]?.runId;
    if (!waitsForInput && !execution.trail.steps.some((step) => step.runId === oldest && hasFailed(step))) break;
  }
  return execution;
}
