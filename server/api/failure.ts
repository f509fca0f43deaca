/** How the HTTP API says that a call failed. */
import type { ApiErrorCode } from '../../core/errors.js';

export const STATUS_OF_CODE: Readonly<Record<ApiErrorCode, number>> = {
  INVALID_INPUT: 400,
  INVALID_DEFINITION: 400,
  UNAUTHENTICATED: 401,
  FORBIDDEN: 403,
  NOT_FOUND: 404,
  ALREADY_STARTED: 409,
  NOT_RUNNING: 409,
  TOO_LARGE: 413,
  INTERNAL: 500,
  UNAVAILABLE: 503,
};

export const API_ERROR_CODES = Object.keys(STATUS_OF_CODE) as ApiErrorCode[];

/** The code for a request that a guard refused. */
export function codeOfStatus(status: number): ApiErrorCode {
  return API_ERROR_CODES.find((code) => STATUS_OF_CODE[code] === status) ?? 'INVALID_INPUT';
}

export interface ApiFailure {
  readonly error: { readonly code: ApiErrorCode; readonly message: string; readonly retryable: boolean };
}

export function apiFailure(code: ApiErrorCode, message: string): ApiFailure {
  return { error: { code, message, retryable: code === 'UNAVAILABLE' } };
}
