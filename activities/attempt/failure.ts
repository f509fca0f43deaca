import { ApplicationFailure } from '@temporalio/activity';
import { truncate, jsonBytes, messageOf } from '../../core/json.js';
import { formatBytes } from '../../core/limits.js';
import { withPlainMasks } from '../../core/masks.js';
import { whyNotJson } from '../../core/plain-json.js';
import { ERROR_BODY_BYTES, truncateValue } from '../../core/truncate-value.js';
import { ActionError, type ActionErrorOptions } from '../action.js';
import type { Secrets } from '../guards/secrets.js';
import { certificateAdvice } from '../http/certificates.js';

/** The limit for a message, and for a stack. A local call's failure must fit in the space reserved for its output. */
const TEXT_BYTES = 64_000;

function optionsOf(error: unknown): ActionErrorOptions {
  if (error instanceof ActionError) return error.options;
  if (error instanceof ApplicationFailure) return { type: error.type ?? undefined, retryable: !error.nonRetryable };
  return { retryable: certificateAdvice(error) === undefined };
}

/** A body that JSON cannot hold must not hide the error that it came with, nor change whether that is retried. */
function jsonDetails(details: ActionErrorOptions): unknown {
  const unfit = whyNotJson(details.body, 'body');
  return JSON.parse(JSON.stringify(unfit === undefined ? details : { ...details, body: `Not kept: ${unfit}.` }));
}

/**
 * Converts an action's error for Temporal. The failure is rebuilt from scrubbed parts, since the original's causes and
 * fields could hold a secret.
 * @param secrets Undefined when the action failed before they were read.
 */
export function toFailure(error: unknown, secrets: Secrets | undefined, hasReturned = false): ApplicationFailure {
  const scrubText = (text: string): string => truncate(withPlainMasks(secrets?.scrubText(text) ?? text), TEXT_BYTES);
  const {
    type = 'FAILED',
    retryable = false,
    ...given
  } = { ...optionsOf(error), ...(hasReturned && { mayHaveActed: true }) };
  // Scrub before cutting, or half a secret would be left.
  const details = (secrets?.scrub(jsonDetails(given)) ?? {}) as ActionErrorOptions;
  const isBodyCut = jsonBytes(details.body) > ERROR_BODY_BYTES;
  const cause = error instanceof Error && error.cause instanceof Error ? `: ${error.cause.message}` : '';
  const advice = error instanceof ActionError ? undefined : certificateAdvice(error);
  const notice = isBodyCut ? `\n(error.body is cut to ${formatBytes(ERROR_BODY_BYTES)}.)` : '';
  const failure = ApplicationFailure.create({
    message: scrubText(messageOf(error) + cause + (advice === undefined ? '' : `. ${advice}`)) + notice,
    type: scrubText(type),
    nonRetryable: !retryable,
    details: [isBodyCut ? { ...details, body: truncateValue(details.body, ERROR_BODY_BYTES) } : details],
  });
  // A stack trace helps only when it points into the user's own code.
  const isUnexpected = error instanceof Error && !(error instanceof ActionError);
  failure.stack = isUnexpected ? scrubText(error.stack ?? '') : '';
  return failure;
}
