/** The local activity that checks a run's labels before the run sets them. */
import { status as GrpcStatus } from '@grpc/grpc-js';
import { ApplicationFailure, Context } from '@temporalio/activity';
import { isGrpcServiceError } from '@temporalio/client';
import { hasCode } from '../core/errors.js';
import { messageOf } from '../core/json.js';
import { LABELS_ATTRIBUTE, missingLabelsAttributeMessage } from '../core/names.js';
import type { LabelsCheck, RunLabels } from '../core/run-labels.js';
import type { Project } from '../project/project.js';
import { assertNoSecretInLabels } from '../project/secrets/in-labels.js';

/** A namespace allows few list calls a second, so one answer serves all runs for this long. */
const TRUSTED_MS = 60_000;
/** With the activity's backoff, these take 15 s. */
const ATTEMPTS_WHILE_UNKNOWN = 5;

const failure = (message: string, type: string): ApplicationFailure =>
  Object.assign(ApplicationFailure.nonRetryable(message, type), { stack: '' });

/** Checks with a list query, since a worker may lack permission to list the namespace's attributes. */
async function assertRegistered(): Promise<void> {
  const { client, info } = Context.current();
  try {
    await client.workflow.count(`${LABELS_ATTRIBUTE} = 'any'`);
  } catch (error) {
    const refusal = [error, (error as Error).cause].find(isGrpcServiceError);
    // Any other error is tried again.
    if (refusal?.code !== GrpcStatus.INVALID_ARGUMENT) throw error;
    // A server takes some seconds to learn of an attribute that a worker has just registered.
    if (info.attempt < ATTEMPTS_WHILE_UNKNOWN) throw error;
    throw failure(missingLabelsAttributeMessage(info.namespace), 'UNAVAILABLE');
  }
}

export function labelsChecker(project: Project): (wanted: LabelsCheck) => Promise<RunLabels> {
  let known: { readonly until: number; readonly check: Promise<void> } | undefined;
  return async (wanted) => {
    if ('problem' in wanted) throw failure(wanted.problem, 'INVALID_INPUT');
    try {
      assertNoSecretInLabels(project, wanted.labels);
    } catch (error) {
      throw hasCode(error, 'INVALID_INPUT') ? failure(messageOf(error), 'INVALID_INPUT') : error;
    }
    if (!known || Date.now() > known.until) known = { until: Date.now() + TRUSTED_MS, check: assertRegistered() };
    await known.check.catch((error: unknown) => {
      known = undefined;
      throw error;
    });
    return wanted.labels;
  };
}
