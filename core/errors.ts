export type ErrorCode =
  | 'NOT_FOUND'
  | 'ALREADY_STARTED'
  | 'NOT_RUNNING'
  | 'INVALID_INPUT'
  | 'INVALID_DEFINITION'
  | 'TOO_LARGE'
  | 'FORBIDDEN'
  | 'UNAVAILABLE'
  | 'INTERNAL';

/** An error for a user or an agent to read. Its message gives the cause, and then what to do. */
export class SteptrailError extends Error {
  constructor(
    readonly code: ErrorCode,
    message: string,
    options?: ErrorOptions,
  ) {
    super(message, options);
  }
}

/** Temporal is down, stalled or too busy. Unlike other causes of UNAVAILABLE, that may pass by itself. */
export class OutageError extends SteptrailError {
  constructor(message: string, options?: ErrorOptions) {
    super('UNAVAILABLE', message, options);
  }
}

/** The namespace lacks the search attributes of jobs, which a Steptrail worker registers when it first starts. */
export class JobsNotSetUpError extends SteptrailError {
  constructor(message: string, options?: ErrorOptions) {
    super('UNAVAILABLE', message, options);
  }
}

/** The `code` of a Node system error, such as ENOENT. */
export function systemCode(error: unknown): string | undefined {
  return typeof error === 'object' && error !== null && 'code' in error && typeof error.code === 'string'
    ? error.code
    : undefined;
}

export function hasCode(error: unknown, code: ErrorCode): boolean {
  return error instanceof SteptrailError && error.code === code;
}

/** For `.catch`: gives undefined for what does not exist, or no longer does. */
export function unlessNotFound(error: unknown): undefined {
  if (!hasCode(error, 'NOT_FOUND')) throw error;
  return undefined;
}

/** The HTTP API can also refuse a token, which is before any tool is called. */
export type ApiErrorCode = ErrorCode | 'UNAUTHENTICATED';

/**
 * The prefixes of the messages for a value that could not be written. The SDK writes an action's output after the
 * action has returned, and passes on only the message, so a workflow matches these to avoid calling the action again.
 */
export const NOT_WRITTEN = {
  store: 'The payload store did not take',
  codec: 'The codec server cannot encode',
} as const;

/** Whether a failure's message says that a value could not be stored or encoded. */
export function isNotWrittenMessage(message: string): boolean {
  return Object.values(NOT_WRITTEN).some((start) => message.startsWith(start));
}
