/** What only a child's own history says: why it was cancelled, and how it ended after its parent had closed. */
import { truncate } from '../../../core/json.js';
import { mapLimited } from '../../../core/map-limited.js';
import type { Executions } from '../../temporal/executions.js';
import { childEndingOf } from '../../trail/child-ending.js';
import type { Finding } from '../../trail/diagnosis/diagnosis.js';
import type { Execution } from '../../trail/execution.js';
import { childWorkflowsOf, isToolChild, mainChildOf, type Step } from '../../trail/step.js';
import { quote, stepTitle } from '../../trail/words.js';
import { withQuotedCredentials } from '../credentials.js';
import { describeChild } from './children.js';

const MAX = { described: 100, told: 3 };

const hasCancelledChild = (step: Step): boolean => mainChildOf(step)?.end?.status === 'CANCELED';

async function whyCancelled(executions: Executions, step: Step): Promise<string | undefined> {
  const operation = mainChildOf(step);
  const child = operation && (await executions.loadChild(operation));
  const reason = child && childEndingOf(child)?.failure;
  return reason && `The child of ${stepTitle(step)} was cancelled for the reason ${quote(reason, 200)}.`;
}

/** Those that ended badly come first. */
async function endingsAfterParentClosed(executions: Executions, { trail }: Execution): Promise<string[]> {
  const outliving = trail.steps
    .filter(({ status }) => status === 'UNFINISHED')
    .flatMap((step) =>
      childWorkflowsOf(step)
        .filter((child) => (isToolChild(child) ? !child.end : child === mainChildOf(step)))
        .map(({ childId, childRunId }) => ({ step, childId, childRunId })),
    );
  const described = await mapLimited(outliving.slice(0, MAX.described), async ({ step, childId, childRunId }) => {
    const run = childId && childRunId ? await describeChild(executions, childId, childRunId) : undefined;
    return run ? [{ step, run, rank: ['FAILED', 'TIMED_OUT'].includes(run.closedAs ?? '') ? 0 : 1 }] : [];
  });
  const told = described.flat().sort((a, b) => a.rank - b.rank);
  return mapLimited(told.slice(0, MAX.told), async ({ step, run }) => {
    const subject = `The child "${truncate(run.executionId, 80)}" of step ${step.ordinal}`;
    const child = run.closedAs && (await withQuotedCredentials(executions, await executions.loadDescribed(run)));
    const ending = child && childEndingOf(child);
    if (!ending) return `${subject} is still open.`;
    return `${subject} has since ended as ${ending.status}${ending.failure ? `: ${quote(ending.failure, 150)}` : ''}.`;
  });
}

export async function withChildEndings(executions: Executions, execution: Execution, found: Finding): Promise<Finding> {
  const { close, run, trail } = execution;
  const atFault = found.step && hasCancelledChild(found.step) ? found.step : undefined;
  // A run that is cancelled cancels its own children.
  const step = atFault ?? (close && !run.cancelRequest ? trail.steps.findLast(hasCancelledChild) : undefined);
  const [why, since] = await Promise.all([
    step && whyCancelled(executions, step),
    close && close.nextRunId === undefined ? endingsAfterParentClosed(executions, execution) : [],
  ]);
  const evidence = [...since, ...(found.evidence ?? [])];
  if (why === undefined) return { ...found, evidence };
  return atFault
    ? { ...found, summary: `${found.summary} ${why}`, evidence }
    : { ...found, evidence: [why, ...evidence] };
}
