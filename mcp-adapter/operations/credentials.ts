/** Does the extra reads that are needed to know which of an execution's values are credentials. */
import type { Executions } from '../temporal/executions.js';
import type { DescribedRun } from '../temporal/run-info.js';
import { quotedDetails } from '../trail/diagnosis/error-evidence.js';
import { Execution } from '../trail/execution.js';
import { messagesOf, withCredentials, type Failure } from '../trail/failure.js';
import { mayQuoteCredential } from '../trail/find-credentials.js';
import { KnownCredentials } from '../trail/known-credentials.js';

/** Adds the credentials from the execution's unread runs, its offloaded values and its ancestors. */
export async function withAllCredentials(executions: Executions, execution: Execution): Promise<Execution> {
  if (execution.source.moreCredentials) return execution;
  const found = await executions.credentialSearch.find(execution, { inAncestors: true });
  if (found.length === 0) return execution;
  return new Execution({ ...execution.source, moreCredentials: new KnownCredentials(() => found) });
}

/** Like `withAllCredentials`, for a child whose ancestors' credentials are already known. */
export async function withChildCredentials(
  executions: Executions,
  child: Execution,
  ofAncestors?: KnownCredentials,
): Promise<Execution> {
  const found = await executions.credentialSearch.find(child, { inAncestors: false });
  if (found.length === 0 && !ofAncestors) return child;
  const own = new KnownCredentials(() => found);
  return new Execution({
    ...child.source,
    moreCredentials: ofAncestors ? KnownCredentials.ofAll([own, ofAncestors]) : own,
  });
}

function messageMayQuoteCredential(failure: Failure | undefined): boolean {
  return failure !== undefined && messagesOf(failure).some(mayQuoteCredential);
}

function detailsMayQuoteCredential({ run, failure, previousFailure, trail }: Execution): boolean {
  const failures = run.isInterpreted ? [] : [failure, previousFailure, ...trail.steps.map((step) => step.failure)];
  return failures.some((each) => each && quotedDetails(each).some(({ json }) => mayQuoteCredential(json)));
}

/** Whether an error, a question or a heartbeat may quote one. A status or a diagnosis shows no other values. */
export function mayShowCredential(execution: Execution): boolean {
  const { failure, previousFailure, trail, waits, openWork } = execution;
  return (
    [failure, previousFailure].some(messageMayQuoteCredential) ||
    detailsMayQuoteCredential(execution) ||
    trail.steps.some((step) => [step, ...step.substeps].some((work) => messageMayQuoteCredential(work.failure))) ||
    waits.some(
      ({ wait }) =>
        wait.for === 'approval' && (wait.fields ?? mayQuoteCredential(wait.message + (wait.notifyError ?? ''))),
    ) ||
    openWork.some(({ substep }) => substep?.pending?.heartbeatDetails?.some(({ json }) => mayQuoteCredential(json)))
  );
}

/** Loads all credentials only if a status or a diagnosis may show one, so most need no extra reads. */
export async function withQuotedCredentials(executions: Executions, execution: Execution): Promise<Execution> {
  return mayShowCredential(execution) ? withAllCredentials(executions, execution) : execution;
}

/** Why a closed run failed. Its last event is enough, unless a message may quote a credential. */
export async function failureToShow(executions: Executions, run: DescribedRun): Promise<Failure | undefined> {
  const failure = await executions.closingFailure(run);
  if (!messageMayQuoteCredential(failure)) return failure;
  const { credentials } = await withAllCredentials(executions, await executions.loadDescribed(run));
  return withCredentials(failure, credentials.loaded());
}
