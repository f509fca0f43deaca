import { isRecord } from '../../../core/json.js';
import { asInteger, asRecord, asText, type Loose } from '../../../core/loose.js';
import type { Failure, FailureLink, Timeouts, Worker } from '../../trail/failure.js';
import { errorCategory, timeoutType } from './enums.js';
import { buildOf, millis, payloadOf, payloadsOf, type ValueReader } from './raw.js';

const MAX_CAUSES = 20;

/** A failure's type, by which of these fields it has. */
const TYPES = {
  timeoutFailureInfo: 'TIMEOUT',
  canceledFailureInfo: 'CanceledFailure',
  terminatedFailureInfo: 'TerminatedFailure',
  serverFailureInfo: 'ServerFailure',
  activityFailureInfo: 'ActivityFailure',
  childWorkflowExecutionFailureInfo: 'ChildWorkflowFailure',
  nexusOperationExecutionFailureInfo: 'NexusOperationFailure',
  nexusHandlerFailureInfo: 'NexusHandlerFailure',
};

function linkOf(raw: Loose, read: ValueReader): FailureLink {
  const application = asRecord(raw.applicationFailureInfo);
  const source = asRecord(
    raw.activityFailureInfo ?? raw.childWorkflowExecutionFailureInfo ?? raw.nexusOperationExecutionFailureInfo,
  );
  const timeout = timeoutType(asRecord(raw.timeoutFailureInfo).timeoutType);
  const details = payloadsOf(application.details, read);
  return {
    message: asText(raw.message) ?? '',
    type: asText(application.type) ?? Object.entries(TYPES).find(([key]) => raw[key])?.[1] ?? 'Error',
    stack: asText(raw.stackTrace),
    encoded: payloadOf(raw.encodedAttributes, read),
    details: details.length > 0 ? details : undefined,
    timeout: timeout === 'UNSPECIFIED' ? undefined : timeout,
    isBenign: errorCategory(application.category) === 'BENIGN',
    sourceEventId: asInteger(source.scheduledEventId ?? source.initiatedEventId) || undefined,
  };
}

export function parseFailure(raw: unknown, read: ValueReader): Failure | undefined {
  const links: FailureLink[] = [];
  for (let at = raw; isRecord(at); at = at.cause) {
    // Past the limit, each link takes the last place, so the root cause is kept.
    links[Math.min(links.length, MAX_CAUSES)] = linkOf(at, read);
  }
  return links.length > 0 ? links : undefined;
}

/** From an activity's options, or the event that scheduled it. */
export function timeoutsOf(options: Loose): Timeouts {
  return {
    START_TO_CLOSE: millis(options.startToCloseTimeout),
    SCHEDULE_TO_START: millis(options.scheduleToStartTimeout),
    SCHEDULE_TO_CLOSE: millis(options.scheduleToCloseTimeout),
    HEARTBEAT: millis(options.heartbeatTimeout),
  };
}

/** From an event that a worker caused. The server signs its own as a service. */
export function workerOf(fields: Loose): Worker | undefined {
  const identity = asText(fields.identity);
  return identity === undefined || identity === 'history-service' ? undefined : { identity, build: buildOf(fields) };
}
