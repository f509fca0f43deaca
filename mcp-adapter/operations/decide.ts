/** Passes a person's decision on to the approval that they read. */
import { randomUUID } from 'node:crypto';
import { withDefaultValues, type ApprovalRequest, type Decision } from '../../core/approval.js';
import { hasCode, SteptrailError, unlessNotFound } from '../../core/errors.js';
import { truncate } from '../../core/json.js';
import { enclosingPaths } from '../../core/label.js';
import { mapLimited } from '../../core/map-limited.js';
import { APPROVE_UPDATE } from '../../core/names.js';
import { questionIdOf } from '../../core/question-id.js';
import { truncateLine } from '../../core/text.js';
import { iso } from '../../core/time.js';
import type { Temporal } from '../temporal/connect.js';
import { allOf, equals } from '../temporal/query.js';
import { theExecution } from '../temporal/subjects.js';
import { decisionsAt } from '../trail/decisions.js';
import type { Execution, InputWait } from '../trail/execution.js';
import type { RunHistory } from '../trail/run-history.js';
import { shownValues, withRealDefaults } from '../trail/shown-form.js';
import { withAllCredentials, withQuotedCredentials } from './credentials.js';

type Clients = Pick<Temporal, 'executions' | 'messages' | 'visibility'>;
type ApprovalWait = Extract<InputWait, { for: 'approval' }>;

/** Of the runs that a reset or a restart has replaced, how many are searched for an earlier question. */
const MAX_REPLACED_RUNS = 50;

const approvalsOf = ({ waits }: Execution): ApprovalWait[] =>
  waits.flatMap(({ wait }) => (wait.for === 'approval' ? wait : []));

/** A run that has just continued as new may not have written its waits again yet, so the runs before it are read too. */
const readChain = async (executions: Clients['executions'], executionId: string): Promise<Execution> =>
  withAllCredentials(executions, await executions.load({ executionId }, { fromStep: 1 }));

export async function waitingApprovals(
  { executions }: Pick<Clients, 'executions'>,
  executionId: string,
): Promise<ApprovalWait[]> {
  return approvalsOf(await readChain(executions, executionId));
}

/** Who decided the latest question at a path, as a sentence. */
function whoDecided(execution: Execution, path: string): string | undefined {
  const { trail, credentials } = execution;
  // The approval of an agent's tool has a path below that of its step.
  const askedAt = trail.steps.findLast((step) => enclosingPaths(path).includes(step.path))?.startedAt ?? 0;
  const latest = decisionsAt(execution, path).at(-1);
  if (!latest || latest.at < askedAt) return undefined;
  const { approved, by, at, comment, values } = latest;
  const given = values ? `, with ${truncateLine(JSON.stringify(shownValues(values, credentials)), 300)}` : '';
  const said = comment ? ` Their comment: "${truncateLine(comment, 300)}"` : '';
  return `${truncateLine(by, 100)} ${approved ? 'approved' : 'rejected'} it at ${iso(at)}${given}.${said}`;
}

function notWaitingError(execution: Execution, path: string): SteptrailError {
  const decided = whoDecided(execution, path);
  const told = `"${truncate(path, 200)}" is not waiting for approval.`;
  if (execution.close) {
    const closed = `${theExecution(execution.id)} has closed as ${execution.status}.`;
    return new SteptrailError(
      'NOT_RUNNING',
      `${closed} ${decided ? `${told} ${decided}` : 'workflow_status gives its outcome.'}`,
    );
  }
  const paths = approvalsOf(execution).flatMap((wait) => (wait.path === path ? [] : wait.path));
  const others =
    paths.length > 0
      ? `These are waiting: ${paths.slice(0, 10).join(', ')}.`
      : "No step in it is waiting. For a child's approval, workflow_diagnose gives the id and the path.";
  return new SteptrailError('INVALID_INPUT', `${told} ${decided ?? others}`);
}

function questionChangedError({ credentials }: Execution, asked: ApprovalWait, why: string): SteptrailError {
  return new SteptrailError(
    'INVALID_INPUT',
    `Nothing was decided, since "${truncate(asked.path, 200)}" ${why}. It now asks: "${truncateLine(credentials.hideIn(asked.message), 4000)}" Show the person that, with any approvers and fields from workflow_status, and then give questionId ${questionIdOf(asked)}.`,
  );
}

/** The wait that a decision is for. Throws if there is none, or if it asks another question. */
function waitToDecide(execution: Execution, { path, questionId }: ApprovalRequest): ApprovalWait {
  const asked = approvalsOf(execution).find((wait) => wait.path === path);
  if (!asked) throw notWaitingError(execution, path);
  if (questionId !== undefined && questionId !== questionIdOf(asked))
    throw questionChangedError(execution, asked, 'asks another question');
  return asked;
}

/** A run that a reset or a restart has replaced is not in the execution's chain, so only a list can find it. */
async function replacedRuns({ executions, visibility }: Clients, { id, runs }: Execution): Promise<RunHistory[]> {
  const page = await visibility.listRuns(allOf(equals('WorkflowId', id)), MAX_REPLACED_RUNS).next();
  const others = page.done
    ? []
    : page.value.filter((row) => row.executionId === id && !runs.some(({ runId }) => runId === row.runId));
  const found = await mapLimited(others, (row) => executions.load(row).catch(unlessNotFound));
  return found.flatMap((each) => each?.run ?? []);
}

async function hasAskedDifferentQuestion(
  clients: Clients,
  execution: Execution,
  asked: ApprovalWait,
): Promise<boolean> {
  const present = questionIdOf(asked);
  const runs = [...execution.runs, ...(await replacedRuns(clients, execution))];
  return runs.some(({ operations }) =>
    operations.some(({ note }) => {
      const wait = note?.note === 'wait' ? note.wait : undefined;
      return wait?.for === 'approval' && wait.path === asked.path && questionIdOf(wait) !== present;
    }),
  );
}

/**
 * Checks the history first, to refuse quickly and with details, but the workflow makes the final check. A question that
 * is asked a moment later does not get the decision: a YAML run checks the question's id, and any later run is checked
 * here before the decision is sent to it.
 */
export async function decideApproval(
  clients: Clients,
  executionId: string,
  request: ApprovalRequest,
): Promise<Decision> {
  const { executions, messages } = clients;
  const described = await executions.describe({ executionId });
  const latest = await executions.loadDescribed(described);
  const isAsked = approvalsOf(latest).some(
    (wait) => wait.path === request.path && questionIdOf(wait) === request.questionId,
  );
  const execution = await (isAsked ? withQuotedCredentials(executions, latest) : readChain(executions, executionId));
  const asked = waitToDecide(execution, request);
  if (request.questionId === undefined && (await hasAskedDifferentQuestion(clients, execution, asked)))
    throw questionChangedError(execution, asked, 'has asked something else before');

  const given =
    request.approved && request.values ? withRealDefaults(asked, request.values, execution.credentials) : undefined;
  // Store the defaults that the person saw with their approval, so that later code cannot substitute others.
  const filledIn = asked.fields ? withDefaultValues(asked, given) : given;
  const decision = { ...request, questionId: questionIdOf(asked), values: request.approved ? filledIn : undefined };
  const runFor = async (runId: string): Promise<string> => {
    if (runId !== described.runId)
      waitToDecide(await executions.load({ executionId, runId }, { fromStep: 1 }), decision);
    return runId;
  };
  try {
    const made = (await messages.send(described, 'update', APPROVE_UPDATE, decision, {
      id: randomUUID(),
      runFor,
    })) as Decision;
    return made.values ? { ...made, values: shownValues(made.values, execution.credentials) } : made;
  } catch (error) {
    // If someone else decided first, or the question changed, history can now say so.
    if (hasCode(error, 'INVALID_INPUT') || hasCode(error, 'NOT_RUNNING'))
      waitToDecide(await readChain(executions, executionId), decision);
    throw error;
  }
}
