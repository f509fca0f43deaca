import type { FailureDetails, StepError } from '../../core/label.js';
import { asRecord, asText } from '../../core/loose.js';
import { hideCredentialsInText } from './hide-credentials.js';
import type { KnownCredentials } from './known-credentials.js';
import type { PayloadValue } from './value.js';

export type TimeoutType = 'START_TO_CLOSE' | 'SCHEDULE_TO_START' | 'SCHEDULE_TO_CLOSE' | 'HEARTBEAT';

/** One link of a failure's chain of causes. */
export interface FailureLink {
  readonly message: string;
  readonly type: string;
  readonly stack?: string;
  /** Holds the message and the stack, when a codec protects them. */
  readonly encoded?: PayloadValue;
  readonly details?: PayloadValue;
  readonly timeout?: TimeoutType;
  /** The code that threw it marked it as expected, as an activity that polls does. */
  readonly isBenign?: boolean;
  /** For a wrapper: the event that began the activity, child or operation that failed. */
  readonly sourceEventId?: number;
  /** Those of its execution, which its message may quote. */
  readonly credentials?: KnownCredentials;
}

/** From the outermost wrapper to the root cause. Never empty. */
export type Failure = readonly FailureLink[];

export function plainFailure(message: string, type: string): Failure {
  return [{ message, type }];
}

export function failureOfStepError({ message, type }: StepError): Failure {
  return plainFailure(message, type);
}

/** The same failure, which is then shown without these credentials. */
export function withCredentials(failure: Failure | undefined, credentials: KnownCredentials): Failure | undefined {
  return failure?.map((link) => ({ ...link, credentials }));
}

export interface ErrorInfo {
  /** The root cause's. */
  readonly message: string;
  readonly type: string;
  /** The whole chain, from the outermost wrapper down. Empty when there is only the root. */
  readonly causes: readonly { readonly message: string; readonly type: string }[];
  readonly stack?: string;
}

function readLink({ message, type, stack, encoded }: FailureLink): { message: string; type: string; stack?: string } {
  if (!encoded) return { message, type, stack };
  const attributes = asRecord(encoded.read());
  const hidden = encoded.isEncrypted
    ? 'Encoded failure: its message is encrypted, and this process has no key for it'
    : message;
  return { message: asText(attributes.message) ?? hidden, type, stack: asText(attributes.stack_trace) };
}

/** As history has it, for a run that goes on with it. What is shown comes from `errorOf`. */
export function recordedErrorOf(failure: Failure): ErrorInfo {
  const links = failure.map(readLink);
  const root = links.findLast(({ message }) => message !== '') ?? {
    message: 'No message was given',
    type: links.at(-1)?.type ?? 'Error',
  };
  const causes = links.length > 1 ? links.map(({ message, type }) => ({ message, type })) : [];
  return { message: root.message, type: root.type, causes, stack: links.findLast(({ stack }) => stack)?.stack };
}

export function errorOf(failure: Failure): ErrorInfo {
  const { message, type, causes, stack } = recordedErrorOf(failure);
  const show = (text: string): string => hideCredentialsInText(text, failure[0]?.credentials);
  return {
    message: show(message),
    type,
    causes: causes.map((cause) => ({ ...cause, message: show(cause.message) })),
    stack: stack && show(stack),
  };
}

/** What Steptrail's own failures say beyond their message. */
export function detailsOf(failure: Failure | undefined): FailureDetails {
  return asRecord(failure?.find(({ details }) => details)?.details?.read());
}

export function isHeartbeatTimeout(failure: Failure | undefined): boolean {
  return failure?.[0]?.timeout === 'HEARTBEAT';
}
