/** Messages to a running execution: signals, queries, updates and decisions. */
import { withDefaultValues, type ApprovalRequest, type Decision } from '../../core/approval.js';
import { SteptrailError } from '../../core/errors.js';
import { forFlow } from '../../core/json-text.js';
import { clip } from '../../core/json.js';
import { APPROVE_UPDATE, isReservedName } from '../../core/names.js';
import type { Temporal } from '../temporal/connect.js';
import type { MessageKind } from '../temporal/messages.js';
import { memoOf, type RunInfo } from '../temporal/run-info.js';
import { theExecution } from '../temporal/subjects.js';
import type { Execution, InputWait } from '../trail/execution.js';

type Clients = Pick<Temporal, 'executions' | 'messages'>;

export function assertOpen({ executionId, closedAs }: Pick<RunInfo, 'executionId' | 'closedAs'>): void {
  if (closedAs)
    throw new SteptrailError(
      'NOT_RUNNING',
      `${theExecution(executionId)} has closed as ${closedAs}. workflow_status gives its outcome.`,
    );
}

export interface Message {
  readonly kind: MessageKind;
  readonly executionId: string;
  readonly name: string;
  readonly input: unknown;
}

/** What a Steptrail run waits for, if that is not this signal. A misspelt signal is accepted like any other. */
function otherWaits({ waits }: Execution, name: string): InputWait[] {
  const all = waits.map(({ wait }) => wait);
  return all.some((wait) => wait.for === 'signal' && wait.signal === name) ? [] : all;
}

export interface Sent {
  /** As it was sent. */
  readonly input: unknown;
  /** Of a query or an update. */
  readonly answer: unknown;
  /** After a signal that ends no wait: what the run does wait for. */
  readonly stillWaitsFor: readonly InputWait[];
}

export async function sendMessage(
  { endpoint, executions, messages }: Clients & Pick<Temporal, 'endpoint'>,
  { kind, executionId, name, input: given }: Message,
): Promise<Sent> {
  if (isReservedName(name))
    throw new SteptrailError('FORBIDDEN', `"${name}" is Steptrail's own. To decide an approval, use workflow_approve.`);
  const described = await executions.describe({ executionId });
  if (kind !== 'query') assertOpen(described);
  const isToFlow = kind === 'signal' && memoOf(described)?.interpreted;
  const stillWaitsFor = isToFlow ? otherWaits(await executions.loadDescribed(described), name) : [];
  const isFlow = described.taskQueue === endpoint.taskQueue || memoOf(described)?.interpreted === true;
  const input = isFlow ? forFlow(given) : given;
  return { input, answer: await messages.send(described, kind, name, input), stillWaitsFor };
}

/** The workflow has the last word on whether a step waits, who may decide it and which values fit. History only makes for a quicker and fuller refusal. */
export async function decideApproval(
  { executions, messages }: Clients,
  executionId: string,
  request: ApprovalRequest,
): Promise<Decision> {
  const described = await executions.describe({ executionId });
  const execution = await executions.loadDescribed(described);
  assertOpen({ executionId, closedAs: described.closedAs });
  const approvals = execution.waits.flatMap(({ wait }) => (wait.for === 'approval' ? wait : []));
  const paths = approvals.map(({ path }) => path);
  const asked = approvals.find(({ path }) => path === request.path);
  // While a workflow task is open, or as the run continues as new, the wait may be about to be written.
  const mayBeUnwritten = execution.run.isInterpreted && (execution.task ?? execution.close?.nextRunId) !== undefined;
  if (!asked && !mayBeUnwritten) {
    const waiting =
      paths.length > 0
        ? `These are: ${paths.slice(0, 10).join(', ')}.`
        : "Nothing in it is. For a child's approval, workflow_diagnose gives the id and the path.";
    throw new SteptrailError('INVALID_INPUT', `"${clip(request.path, 200)}" is not waiting for approval. ${waiting}`);
  }
  // The defaults that the person was shown go into history with their yes, so that no later code can put others there.
  const filledIn = asked?.fields ? withDefaultValues(asked, request.values) : request.values;
  const values = request.approved ? filledIn : undefined;
  return (await messages.send(described, 'update', APPROVE_UPDATE, { ...request, values })) as Decision;
}
