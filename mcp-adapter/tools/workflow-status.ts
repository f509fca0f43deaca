import { z } from 'zod';
import { mapLimited } from '../../core/map-limited.js';
import * as argument from '../catalog/arguments.js';
import { defineTool } from '../catalog/tool.js';
import { withAllCredentials, withQuotedCredentials } from '../operations/credentials.js';
import { MAX_CHILDREN, openChildrenOf, openFamilyOf } from '../operations/family.js';
import * as schemas from '../replies/schemas.js';
import { statusOf, statusReply, statusSummary, statusText } from '../replies/status.js';
import { approverOf, decision, MAX_WAITS, showDecisions, wait, waitsOf, wholeWaitsOf } from '../replies/waits.js';
import { previousRunId } from '../trail/execution.js';

const MORE_CHILDREN_NOTICE = `Only ${MAX_CHILDREN} open children were read, so more approvals may wait in the others.`;

export const workflowStatus = defineTool({
  name: 'workflow_status',
  title: "Get an execution's status",
  description:
    'Gives the true status of one execution by its id, with its result or error (for all the jobs of a project, use get_workflow_status). It answers at once, for any Temporal workflow. ' +
    'RETRYING_AFTER_ERROR means that Temporal shows it as Running while something in it keeps failing. ' +
    'Do not poll it: workflow_run_wait waits. For why it has that status, use workflow_diagnose.',
  scope: 'read',
  effect: 'reads',
  input: z.strictObject({
    executionId: argument.executionId,
    runId: argument.runId,
    waitsFrom: z.int().min(0).optional().describe("Lists all waits in full from this offset, children's too."),
    decidedAt: z.string().max(4000).optional().describe("An approval's path. Gives its decisions."),
  }),
  output: statusReply.extend({
    first_run_id: schemas.maybeText,
    previous_run_id: schemas.maybeText.describe('The run that this one retried, was reset from or continued.'),
    waiting_for: z.array(wait).describe(`The first ${MAX_WAITS} or, with waitsFrom, as many as fit in 1 MB.`),
    waiting_count: z.number().describe("With waitsFrom, its children's count too."),
    open_children: z.number(),
    decisions: z.array(decision).optional().describe('With decidedAt: for each question, who decided what.'),
  }),

  async run({ waitsFrom, decidedAt, ...ref }, { adapter, caller, permissions }) {
    const { endpoint, executions } = await adapter.temporal();
    // A decision may be in an earlier run of the chain, and its values may hold credentials.
    const execution = await (decidedAt === undefined
      ? withQuotedCredentials(executions, await executions.load(ref))
      : withAllCredentials(executions, await executions.load(ref, { fromStep: 1 })));
    const found = waitsFrom === undefined ? [execution] : await openFamilyOf(executions, execution);
    const family = await mapLimited(found, async (member) =>
      member === execution ? member : withQuotedCredentials(executions, member),
    );
    const approver = approverOf(caller, permissions);
    const { start, runId } = execution.run;
    return {
      ...statusOf(endpoint, execution, family.length > MAX_CHILDREN ? [MORE_CHILDREN_NOTICE] : []),
      // Temporal gives every tick of a cron schedule the first tick's id, though each is a chain of its own.
      first_run_id: start?.isCron ? null : (start?.firstRunId ?? runId),
      previous_run_id: execution.run.reset?.baseRunId ?? previousRunId(execution.run) ?? null,
      waiting_for: waitsFrom === undefined ? waitsOf(execution, approver) : wholeWaitsOf(family, waitsFrom, approver),
      waiting_count: family.reduce((count, { waits }) => count + waits.length, 0),
      open_children: openChildrenOf(execution).length,
      ...(decidedAt !== undefined && { decisions: showDecisions(execution, decidedAt) }),
    };
  },

  summary: statusSummary,
  text: statusText,
});
