import { formatDuration } from '../../core/duration.js';
import type { FailureDetails, StepError } from '../../core/label.js';
import { asRecord, asText } from '../../core/loose.js';
import { errorLine } from './error-line.js';
import { hideCredentialsInText } from './hide-credentials.js';
import type { KnownCredentials } from './known-credentials.js';
import { ownFrameOf } from './stack-frame.js';
import { PayloadValue } from './value.js';

export type TimeoutType = 'START_TO_CLOSE' | 'SCHEDULE_TO_START' | 'SCHEDULE_TO_CLOSE' | 'HEARTBEAT';

/** An activity's timeouts, in milliseconds. */
export type Timeouts = Readonly<Partial<Record<TimeoutType, number>>>;

/** The worker that had a task. */
export interface Worker {
  readonly identity: string;
  readonly build?: string;
}

/** One link of a failure's chain of causes. */
export interface FailureLink {
  readonly message: string;
  readonly type: string;
  readonly stack?: string;
  /** Holds the message and the stack, when a codec protects them. */
  readonly encoded?: PayloadValue;
  readonly details?: readonly PayloadValue[];
  readonly timeout?: TimeoutType;
  /** How long that timeout was. */
  readonly timeoutMs?: number;
  /** On the outermost link: where the attempt ran. */
  readonly worker?: Worker;
  /** The code that threw it marked it as expected, as an activity that polls does. */
  readonly isBenign?: boolean;
  /** For a wrapper: the event that began the activity, child or operation that failed. */
  readonly sourceEventId?: number;
  /** Its execution's credentials, which its message may quote. */
  readonly credentials?: KnownCredentials;
}

/** From the outermost wrapper to the root cause. Never empty. */
export type Failure = readonly FailureLink[];

export function plainFailure(message: string, type: string): Failure {
  return [{ message, type }];
}

export function failureOfStepError({ message, type, status, body }: StepError): Failure {
  const hasDetails = (status ?? body ?? null) !== null;
  return [{ message, type, details: hasDetails ? [PayloadValue.of({ status, body })] : undefined }];
}

/**
 * The same failure, with what Temporal records beside it and not in it.
 *
 * @param start Where the operation's own failure starts, below its wrapper.
 */
export function withAttempt(
  failure: Failure | undefined,
  worker?: Worker,
  timeouts?: Timeouts,
  start = failure?.[0]?.sourceEventId === undefined ? 0 : 1,
): Failure | undefined {
  // A timeout below another error is that of something which the operation called.
  const isOwn = (index: number): boolean => failure?.slice(start, index).every(({ timeout }) => timeout) === true;
  return failure?.map((link, index) => ({
    ...link,
    ...(link.timeout && isOwn(index) && { timeoutMs: timeouts?.[link.timeout] }),
    ...(index === 0 && { worker }),
  }));
}

/** The same failure, marked so that these credentials are hidden when it is shown. */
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

/** The error as history records it, with credentials visible. Use `errorOf` for anything that is shown. */
export function recordedErrorOf(failure: Failure): ErrorInfo {
  const links = failure.map(readLink);
  const root = links.findLast(({ message }) => message !== '') ?? {
    message: 'No message was given',
    type: links.at(-1)?.type ?? 'Error',
  };
  const causes = links.length > 1 ? links.map(({ message, type }) => ({ message, type })) : [];
  return { message: root.message, type: root.type, causes, stack: links.findLast(({ stack }) => stack)?.stack };
}

/** The message of each link, as history has it. */
export function messagesOf(failure: Failure): string[] {
  return failure.map((link) => readLink(link).message);
}

/** TypeScript's SDK gives no type for what a workflow's own code throws, but its stack names one before the message. */
function thrownType({ message, type, stack = '' }: ErrorInfo): string {
  const at = type === 'Error' ? stack.indexOf(`Error: ${message}`) : -1;
  return at === -1 ? type : `${/\w*$/.exec(stack.slice(Math.max(0, at - 60), at))?.[0] ?? ''}Error`;
}

export function errorOf(failure: Failure): ErrorInfo {
  const recorded = recordedErrorOf(failure);
  const { message, causes, stack } = recorded;
  const show = (text: string): string => hideCredentialsInText(text, failure[0]?.credentials);
  return {
    message: show(message),
    type: thrownType(recorded),
    causes: causes.map((cause) => ({ ...cause, message: show(cause.message) })),
    stack: stack && show(stack),
  };
}

/** One line that says the most: the types, the messages that add something, and how long a timeout was. */
export function errorText(failure: Failure, bytes?: number): string {
  const { causes, ...root } = errorOf(failure);
  const withLimits = (causes.length > 0 ? causes : [root]).map(({ type, message }, index) => {
    const timeoutMs = failure[index]?.timeoutMs;
    return { type, message: timeoutMs === undefined ? message : `${message} (limit ${formatDuration(timeoutMs)})` };
  });
  return errorLine(root, withLimits, bytes);
}

/** Where the application's own code threw. A library's error may have only the library's frames, so outer ones count too. */
export function thrownAt(failure: Failure): string | undefined {
  // Hide before cutting: the end of a module's URL no longer shows that it holds a password.
  const stacks = failure.map((link) => hideCredentialsInText(readLink(link).stack ?? '', failure[0]?.credentials));
  return stacks.map(ownFrameOf).findLast((frame) => frame !== undefined);
}

/** Whether its message is behind a codec that this process lacks. */
export function isEncrypted(failure: Failure | undefined): boolean {
  return failure?.some(({ encoded }) => encoded?.isEncrypted) ?? false;
}

/** The outermost details that hold anything. Steptrail gives each of its own failures a map, which may be empty. */
export function givenDetails(failure: Failure): readonly PayloadValue[] | undefined {
  return failure.find(({ details = [] }) => details.some((value) => value.bytes > '{}'.length || value.json !== '{}'))
    ?.details;
}

/** What Steptrail's own failures say beyond their message. */
export function detailsOf(failure: Failure | undefined): FailureDetails {
  return asRecord(failure?.find(({ details }) => details)?.details?.[0]?.read());
}

export function isHeartbeatTimeout(failure: Failure | undefined): boolean {
  return failure?.[0]?.timeout === 'HEARTBEAT';
}
