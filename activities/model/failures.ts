import { APICallError, TypeValidationError, type FinishReason } from 'ai';
import { truncate, messageOf } from '../../core/json.js';
import type { ModelSettings } from '../../project/settings/models.js';
import { valueAt } from '../../workflows/language/definition/problems.js';
import { ActionError } from '../action.js';
import type { Secrets } from '../guards/secrets.js';
import { certificateAdvice } from '../http/certificates.js';
import { isRetryableStatus, retryAfterMs } from '../http/status.js';

const OVERFLOW =
  /context[ _](length|window|size)|prompt is too long|maximum context|too many tokens|request_too_large|input token count.*exceeds/i;
const NO_CREDIT = /insufficient_quota|credit balance/i;
const NO_MODEL = /model_not_found|(unknown|invalid) model|model\b.{0,80}\b(not found|does not exist)/i;

/** Google answers a wrong key with 400. */
const BAD_KEY = /API_KEY_INVALID/;
const NEEDS_RESPONSES = /not supported\b.*\bin \/v1\/chat\/completions/;

const FAILED_RESPONSE_STATUS = new Map<unknown, number>([
  ['server_error', 500],
  ['rate_limit_exceeded', 429],
]);

const CONTEXT_FULL_ADVICE = "Shorten the prompt or the tools' outputs, or use a model with a longer context.";

/** Providers' finish reasons that the library mistakes for a normal end or for the output limit. */
const CONTEXT_FULL = ['model_length', 'model_context_window_exceeded'];
const INTERRUPTED = /^(error|abort|insufficient_system_resource)$|MALFORMED_FUNCTION_CALL/;

/** Why a reply is incomplete, if it is. */
export function whyUnfinished(
  name: string,
  { provider }: ModelSettings,
  { finishReason, rawFinishReason = '' }: { readonly finishReason: FinishReason; readonly rawFinishReason?: string },
): { readonly reason: string; readonly retryable?: true } | undefined {
  if (CONTEXT_FULL.includes(rawFinishReason))
    return { reason: `was cut off at the end of its context. ${CONTEXT_FULL_ADVICE}` };
  if (finishReason === 'length') {
    return {
      reason: `was cut off at its output limit. Raise models.${name}.maxOutputTokens in steptrail.yaml, or ask for less.`,
    };
  }
  if (finishReason === 'content-filter') return { reason: "was refused, or stopped by the provider's content filter." };
  // These providers have one finish reason for a complete reply. Compatible servers have many, such as `eos`.
  const endedOtherwise =
    (provider === 'anthropic' && rawFinishReason === '') ||
    (provider === 'google' && rawFinishReason !== 'STOP') ||
    (provider === 'openai' && rawFinishReason !== '');
  if (finishReason === 'error' || INTERRUPTED.test(rawFinishReason) || endedOtherwise)
    return { reason: `was interrupted by the server (${rawFinishReason || 'no reason given'}).`, retryable: true };
  return undefined;
}

/** What to change, for an error that a retry would not fix. */
function adviceFor(
  status: number,
  body: string,
  name: string,
  { apiKeyEnv, model }: ModelSettings,
): string | undefined {
  if (status < 400)
    return `Redirects are not followed, to protect the API key. Set models.${name}.baseUrl to the final URL.`;
  if (status === 401 || status === 403 || BAD_KEY.test(body)) {
    return apiKeyEnv === undefined
      ? `The server requires an API key. Set models.${name}.apiKeyEnv in steptrail.yaml.`
      : `The key was refused. Check ${apiKeyEnv} on the worker.`;
  }
  if (NEEDS_RESPONSES.test(body)) return `Set models.${name}.provider to openai in steptrail.yaml.`;
  if (NO_CREDIT.test(body)) return "The provider's account is out of credit.";
  if (status === 413 || (status !== 429 && OVERFLOW.test(body))) {
    return `The conversation is longer than the model's context. ${CONTEXT_FULL_ADVICE}`;
  }
  if (status === 404 || (status < 500 && NO_MODEL.test(body)))
    return `The server does not know "${model}". Check models.${name}.model and baseUrl in steptrail.yaml.`;
  return undefined;
}

const sentence = (text: string): string => text.replace(/\.?$/, '.');

/** OpenAI gives milliseconds in a header of its own, and Google gives seconds in the body. */
function requestedWaitMs(headers: Readonly<Record<string, string>>, body: string): number | undefined {
  const ms = Number(headers['retry-after-ms']);
  if (ms >= 0) return retryAfterMs(String(ms / 1000));
  return retryAfterMs(headers['retry-after'] ?? /"retryDelay":\s*"([\d.]+)s"/.exec(body)?.[1]);
}

export function modelFailure(error: unknown, name: string, settings: ModelSettings, secrets: Secrets): ActionError {
  const isBadOption =
    !APICallError.isInstance(error) && error instanceof Error && TypeValidationError.isInstance(error.cause);
  if (isBadOption)
    return new ActionError(`models.${name}.providerOptions in steptrail.yaml is invalid. ${messageOf(error.cause)}`);
  const ofCertificate = certificateAdvice(error);
  if (ofCertificate !== undefined)
    return new ActionError(`The model "${name}" cannot be reached: ${sentence(messageOf(error))} ${ofCertificate}`, {
      type: 'HTTP',
    });
  if (!APICallError.isInstance(error) || error.statusCode === undefined || error.statusCode < 300) {
    return new ActionError(
      `The model "${name}" gave no usable answer: ${sentence(messageOf(error))} If that persists, check models.${name}.baseUrl in steptrail.yaml.`,
      { type: 'HTTP', retryable: true },
    );
  }
  const { statusCode, responseHeaders: headers = {} } = error;
  const given: unknown = error.responseBody ?? '';
  // The Responses API can report a failure inside a 200. The library then says 400, and gives the body parsed.
  const body = typeof given === 'string' ? given : JSON.stringify(valueAt(given, ['error']));
  const status = FAILED_RESPONSE_STATUS.get(valueAt(given, ['error', 'code'])) ?? statusCode;
  // Where the body is not in the provider's shape, the library gives only the status text.
  const message = error.data === undefined && body !== '' ? truncate(secrets.scrubText(body), 500) : error.message;
  const advice = adviceFor(status, body, name, settings);
  return new ActionError(
    [`The model "${name}" answered ${status}: ${sentence(message)}`, advice].filter(Boolean).join(' '),
    {
      type: 'HTTP',
      status,
      body,
      retryable: advice === undefined && isRetryableStatus(status),
      retryAfterMs: requestedWaitMs(headers, body),
    },
  );
}
