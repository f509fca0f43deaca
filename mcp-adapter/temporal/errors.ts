import { status as GrpcStatus } from '@grpc/grpc-js';
import { JobsNotSetUpError, OutageError, SteptrailError } from '../../core/errors.js';
import { truncate, isRecord, messageOf } from '../../core/json.js';
import {
  LABELS_ATTRIBUTE,
  missingLabelsAttributeMessage,
  PROJECT_ATTRIBUTE,
  registerCommand,
  STYLE_ATTRIBUTE,
} from '../../core/names.js';
import { fullDiskMessage } from '../../project/dev/disk.js';
import type { Endpoint } from '../../project/temporal/target.js';

/** The SDK wraps some gRPC errors in its own, and replaces others. */
const BY_NAME: Readonly<Record<string, GrpcStatus>> = {
  WorkflowNotFoundError: GrpcStatus.NOT_FOUND,
  NamespaceNotFoundError: GrpcStatus.NOT_FOUND,
  ScheduleNotFoundError: GrpcStatus.NOT_FOUND,
  WorkflowExecutionAlreadyStartedError: GrpcStatus.ALREADY_EXISTS,
  ScheduleAlreadyRunning: GrpcStatus.ALREADY_EXISTS,
  QueryNotRegisteredError: GrpcStatus.INVALID_ARGUMENT,
  DecodedQueryError: GrpcStatus.INVALID_ARGUMENT,
};

const isGrpcStatus = (code: unknown): code is GrpcStatus => typeof code === 'number';

function statusOf(error: unknown): { code: GrpcStatus; details: string } | undefined {
  for (let at = error; isRecord(at); at = at.cause) {
    if (isGrpcStatus(at.code) && typeof at.details === 'string') return { code: at.code, details: at.details };
    const code = BY_NAME[String(at.name)];
    if (code !== undefined) return { code, details: messageOf(at) };
  }
  return undefined;
}

/** The server's own words in an error of a call. */
export function detailsOfCall(error: unknown): string | undefined {
  return statusOf(error)?.details;
}

export function isBusy(error: unknown): boolean {
  const status = statusOf(error);
  return status?.code === GrpcStatus.RESOURCE_EXHAUSTED && !/larger than max/i.test(status.details);
}

export function isClosing(error: unknown): boolean {
  return statusOf(error)?.details.includes('workflow is closing') ?? false;
}

/** Whether a call ended because no answer came in time. */
export function isUnanswered(error: unknown): boolean {
  const code = statusOf(error)?.code;
  return code === GrpcStatus.DEADLINE_EXCEEDED || code === GrpcStatus.CANCELLED;
}

/** Whether a worker took a query, and answered it with an error. */
export function isQueryFailure(error: unknown): boolean {
  return statusOf(error)?.code === GrpcStatus.INVALID_ARGUMENT;
}

export function isUnimplemented(error: unknown): boolean {
  return statusOf(error)?.code === GrpcStatus.UNIMPLEMENTED;
}

/** gRPC reads an HTTP 404 as "unimplemented". A proxy that speaks gRPC says so with no reason, where Temporal gives one. */
const NOT_FROM_TEMPORAL = /^$|\b404\b|^unknown service/i;

/** As opposed to a query that misuses an attribute which exists. */
const UNKNOWN_ATTRIBUTE = /no mapping defined|is not defined|invalid search attribute|not a valid search attribute/i;

const NO_NAMESPACE = /^namespace.*not found/i;

/** For a namespace that has answered before. An overloaded Temporal says the same when it cannot look one up in time. */
export function namespaceLost(error: unknown, { namespace }: Endpoint): OutageError | undefined {
  const status = statusOf(error);
  if (status?.code !== GrpcStatus.NOT_FOUND || !NO_NAMESPACE.test(status.details)) return undefined;
  return new OutageError(
    `Temporal no longer finds the namespace "${namespace}". It is overloaded, or the namespace was deleted. Try again shortly.`,
    { cause: error },
  );
}

/** These leave open whether the server acted: it may have, and its answer been lost. */
const UNANSWERED = [
  GrpcStatus.CANCELLED,
  GrpcStatus.DEADLINE_EXCEEDED,
  GrpcStatus.UNAVAILABLE,
  GrpcStatus.UNKNOWN,
  GrpcStatus.INTERNAL,
];

function fullDiskOf({ stateDir }: Endpoint): string | undefined {
  return stateDir === undefined ? undefined : fullDiskMessage(stateDir);
}

/** The error of a call that changes something, if its outcome is not known. */
export function unknownOutcome(
  error: unknown,
  endpoint: Endpoint,
  subject: string,
  change: string,
): SteptrailError | undefined {
  const status = statusOf(error);
  if (!status || !UNANSWERED.includes(status.code)) return undefined;
  const why =
    fullDiskOf(endpoint) ??
    `Temporal at ${endpoint.connection.address} cannot be reached, or did not answer in time (${truncate(status.details, 200)})`;
  return new SteptrailError(
    'UNAVAILABLE',
    `${why}. ${subject} may or may not have been ${change}: once Temporal answers, check that before you call again.`,
    { cause: error },
  );
}

export function unreachable(endpoint: Endpoint, why: string, options?: ErrorOptions): SteptrailError {
  const { connection, isEmbedded } = endpoint;
  const remedy = isEmbedded
    ? (fullDiskOf(endpoint) ?? 'Start it with `steptrail dev`')
    : 'Check that it runs and that the TEMPORAL_* settings are right';
  return new OutageError(`Temporal at ${connection.address} ${why}. ${remedy}, then try again.`, options);
}

/** The one place where Temporal's errors become ours. `subject` names what was asked for, as in `The execution "x"`. */
export function translate(error: unknown, endpoint: Endpoint, subject: string): unknown {
  for (let at = error; isRecord(at); at = at.cause) if (at instanceof SteptrailError) return at;
  const status = statusOf(error);
  if (!status) return error;
  const { namespace } = endpoint;
  const details = truncate(status.details.replace(/\.\s*$/, ''), 500);
  const make = (code: SteptrailError['code'], message: string): SteptrailError =>
    new SteptrailError(code, message, { cause: error });
  switch (status.code) {
    case GrpcStatus.NOT_FOUND:
      if (NO_NAMESPACE.test(details))
        return make('NOT_FOUND', `Temporal has no namespace "${namespace}". Check TEMPORAL_NAMESPACE.`);
      if (/already completed/i.test(details))
        return make('NOT_RUNNING', `${subject} has already closed. workflow_status tells how.`);
      return make(
        'NOT_FOUND',
        `${subject} was not found in the namespace "${namespace}". Check the id by listing. Temporal forgets a closed run after its retention.`,
      );
    case GrpcStatus.ALREADY_EXISTS:
      return make('ALREADY_STARTED', `${subject} is already running. Wait for it, or stop it first.`);
    case GrpcStatus.PERMISSION_DENIED:
    case GrpcStatus.UNAUTHENTICATED:
      return make(
        'FORBIDDEN',
        `Temporal refused the call: ${details}. Check its API key or certificate, and its rights in "${namespace}".`,
      );
    case GrpcStatus.INVALID_ARGUMENT:
    case GrpcStatus.FAILED_PRECONDITION:
      if (/search attribute.*Steptrail(Project|Style)Id|Steptrail(Project|Style)Id.*search attribute/i.test(details)) {
        return new JobsNotSetUpError(
          `Jobs need search attributes that the namespace "${namespace}" lacks. Start a worker, or run: ${registerCommand(namespace, [PROJECT_ATTRIBUTE, STYLE_ATTRIBUTE])}`,
          { cause: error },
        );
      }
      if (details.includes(LABELS_ATTRIBUTE) && UNKNOWN_ATTRIBUTE.test(details))
        return make('UNAVAILABLE', missingLabelsAttributeMessage(namespace));
      return make(
        /exceeds (size )?limit/i.test(details) ? 'TOO_LARGE' : 'INVALID_INPUT',
        `Temporal refused the call: ${details}. Correct it, and try again.`,
      );
    case GrpcStatus.UNIMPLEMENTED:
      if (NOT_FROM_TEMPORAL.test(details))
        return new OutageError(
          `The call did not reach Temporal: what answers at ${endpoint.connection.address} has no route for it (${details || 'no reason given'}). Check TEMPORAL_ADDRESS, and that any proxy passes gRPC on to Temporal's frontend.`,
          { cause: error },
        );
      return make(
        'INVALID_INPUT',
        `This Temporal server is too old for that, or has it turned off: ${details}. Nothing was changed.`,
      );
    case GrpcStatus.RESOURCE_EXHAUSTED:
      if (/larger than max/i.test(details))
        return make('TOO_LARGE', `The request is larger than Temporal accepts: ${details}. Send less.`);
      return new OutageError(`Temporal is too busy: ${details}. Try again shortly.`, { cause: error });
    case GrpcStatus.CANCELLED:
    case GrpcStatus.DEADLINE_EXCEEDED:
      return unreachable(endpoint, 'did not answer in time', { cause: error });
    default:
      return unreachable(endpoint, `cannot be reached (${details})`, { cause: error });
  }
}
