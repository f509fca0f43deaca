/** The activity of a `workflow` step with `detach: true`. */
import { status as GrpcStatus } from '@grpc/grpc-js';
import { ApplicationFailure, Context } from '@temporalio/activity';
import { isGrpcServiceError, WorkflowExecutionAlreadyStartedError } from '@temporalio/client';
import { toFailure } from '../activities/attempt/failure.js';
import { assertSameEnvironment } from '../activities/guards/environment.js';
import type { DetachedStart } from '../core/detach.js';
import { SteptrailError } from '../core/errors.js';
import { messageOf } from '../core/json.js';
import type { FailureDetails } from '../core/label.js';
import { LABELS_ATTRIBUTE, missingLabelsAttributeMessage, MEMO_KEY } from '../core/names.js';
import { labelAttributes, mergedLabels, type RunLabels } from '../core/run-labels.js';
import { checkInput } from '../project/flows/input.js';
import { loadFlows } from '../project/flows/index.js';
import type { Project } from '../project/project.js';
import { assertNoSecretInLabels } from '../project/secrets/in-labels.js';
import { startLabels } from '../project/flows/start-labels.js';

function notStarted(flowName: string, reason: string): ApplicationFailure {
  const failure = ApplicationFailure.nonRetryable(`${flowName} was not started. ${reason}`, 'FAILED');
  return Object.assign(failure, { stack: '' });
}

async function ownLabels(project: Project, flowName: string, input: unknown): Promise<RunLabels> {
  const flows = await loadFlows(project);
  const flow = flows.get(flowName);
  return startLabels(flow, checkInput(flow, input ?? undefined), flows.settings, {});
}

/**
 * Nothing waits for the flow, so a wrong name or input must fail the step, or the parent would complete as if all were
 * well. Returns the labels to start with. The interpreter has already checked a start that brings its state.
 */
export async function checkDetached(
  project: Project,
  flowName: string,
  input: unknown,
  { state, labels }: DetachedStart,
): Promise<RunLabels> {
  try {
    const all = state === undefined ? mergedLabels(labels, await ownLabels(project, flowName, input)) : labels;
    assertNoSecretInLabels(project, all);
    return all;
  } catch (error) {
    throw error instanceof SteptrailError ? notStarted(flowName, error.message) : error;
  }
}

function argumentsOf(input: unknown, state: unknown): unknown[] {
  if (state !== undefined) return [input, state];
  return input === null ? [] : [input];
}

function failureOfStart(flowName: string, error: unknown): ApplicationFailure {
  // The SDK wraps the server's reason.
  const reason = (error as Error).cause ?? error;
  if (isGrpcServiceError(reason) && reason.code === GrpcStatus.INVALID_ARGUMENT) {
    // A worker's connection leaves `details` empty.
    const lacksAttribute = reason.message.includes(LABELS_ATTRIBUTE);
    return notStarted(
      flowName,
      lacksAttribute ? missingLabelsAttributeMessage(Context.current().info.namespace) : reason.message,
    );
  }
  const details: FailureDetails = { mayHaveActed: true };
  const message = `Temporal did not confirm the start of ${flowName}: ${messageOf(reason)}`;
  return Object.assign(ApplicationFailure.retryable(message, 'FAILED', details), { stack: '' });
}

export async function startDetached(
  project: Project,
  flowName: string,
  input: unknown,
  start: DetachedStart,
): Promise<{ executionId: string }> {
  const { client, info } = Context.current();
  const { executionId, state, memo, timeoutMs } = start;
  try {
    // A flow that is started by name would take this worker's vars, and nothing else would stop it.
    assertSameEnvironment(flowName, memo.environment, project.environment);
  } catch (error) {
    throw toFailure(error, undefined);
  }
  const labels = await checkDetached(project, flowName, input, start);
  try {
    await client.workflow.start(flowName, {
      workflowId: executionId,
      // An earlier call's execution counts, also once it has closed.
      workflowIdReusePolicy: 'REJECT_DUPLICATE',
      taskQueue: info.taskQueue,
      args: argumentsOf(input, state),
      memo: { [MEMO_KEY]: memo },
      typedSearchAttributes: labelAttributes(labels),
      workflowExecutionTimeout: timeoutMs,
    });
  } catch (error) {
    if (!(error instanceof WorkflowExecutionAlreadyStartedError)) throw failureOfStart(flowName, error);
  }
  return { executionId };
}
