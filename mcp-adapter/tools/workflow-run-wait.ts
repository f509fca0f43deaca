import { z } from 'zod';
import { withTimeLimit } from '../async.js';
import * as argument from '../catalog/arguments.js';
import { defineTool } from '../catalog/tool.js';
import { withoutChangesToLaterRun } from '../operations/diagnosis/earlier-run.js';
import { explainIfNotSuccessful, type Explanation } from '../operations/diagnosis/explain.js';
import { withWarnings } from '../operations/diagnosis/warn.js';
import { retryDuringOutages } from '../operations/outages.js';
import { waitFor } from '../operations/wait.js';
import { diagnosisText, showDiagnosis } from '../replies/diagnosis.js';
import { truncateJson, lines } from '../replies/outline.js';
import * as schemas from '../replies/schemas.js';
import { outcomeOf } from '../replies/status.js';

export const workflowRunWait = defineTool({
  name: 'workflow_run_wait',
  title: 'Wait for an execution',
  description:
    "Waits until an execution ends or needs a person's approval, and gives its result, or else a diagnosis of why it has none. Use it in place of polling. " +
    'done: false is not an error: the wait ran out, and the run goes on. Read the diagnosis before you wait again, especially when changed is false.',
  scope: 'read',
  effect: 'reads',
  command: { name: 'wait', words: ({ executionId }) => [executionId] },
  input: z.strictObject({
    executionId: argument.executionId,
    runId: argument.runId,
    waitSeconds: argument.seconds,
    timeoutSeconds: argument.seconds.describe('An alias of waitSeconds.'),
  }),
  output: z.object({
    executionId: z.string(),
    status: schemas.status,
    pending: schemas.pending,
    done: z.boolean(),
    changed: z.boolean().describe('Whether any step moved during the wait.'),
    result: z.unknown(),
    error: schemas.error,
    diagnosis: schemas.diagnosis.nullable().describe("Null when it completed, unless a child's undo failed."),
    notices: schemas.notices,
  }),

  async run({ waitSeconds, timeoutSeconds, ...ref }, context) {
    const began = Date.now();
    const asked = argument.waitMs(argument.aliasedValue({ waitSeconds, timeoutSeconds }));
    const temporal = await context.adapter.temporal();
    const ms = argument.remainingWaitMs(asked, began);
    const endsAt = Date.now() + ms;
    const { execution, changed } = await context.waiting(ms, () =>
      waitFor(temporal, ref, { ms, signal: context.signal, untilApproval: true }),
    );
    const { id: executionId, status, isPending: pending } = execution;
    const explanation = async (): Promise<Explanation | undefined> => {
      const found = await explainIfNotSuccessful(temporal, execution);
      return (
        found && withoutChangesToLaterRun(temporal.executions, ref, await withWarnings(temporal, execution, found))
      );
    };
    const explained = await withTimeLimit(endsAt - Date.now(), context.signal, (deadline) =>
      retryDuringOutages(deadline, explanation),
    );
    const diagnosis = explained
      ? showDiagnosis(explained.executionId, explained.finding, context.permissions, explained.warnings)
      : null;
    return {
      executionId,
      status,
      pending,
      done: execution.close !== undefined,
      changed,
      ...outcomeOf(execution),
      diagnosis,
    };
  },

  summary: ({ status, done, changed }) =>
    `${status}.${done ? '' : ` Not done; ${changed ? 'steps moved' : 'no step moved'} during the wait.`}`,

  text: ({ summary, executionId, status, result, diagnosis, notices }) =>
    lines(
      `[${executionId}] — ${summary}`,
      diagnosis && diagnosisText(diagnosis, executionId),
      status === 'COMPLETED' && `Result: ${truncateJson(result, 8000)}`,
      notices,
    ),
});
