import { APICallError } from 'ai';
import type { ModelSettings } from '../../config/settings.js';
import { messageOf } from '../../workflows/json.js';
import { ActionError } from '../action.js';
import { isRetryableStatus, retryAfterMs } from '../http-status.js';

const OVERFLOW =
  /context[ _](length|window|size)|prompt is too long|maximum context|too many tokens|request_too_large/i;
const NO_CREDIT = /insufficient_quota|credit balance/i;
const NO_MODEL = /model_not_found|(unknown|invalid) model|model\b.{0,80}\b(not found|does not exist)/i;

/** What to change, for a fault that another attempt would meet again. */
function remedy(status: number, body: string, name: string, { apiKeyEnv, model }: ModelSettings): string | undefined {
  if (status === 401 || status === 403) {
    return apiKeyEnv === undefined
      ? `The server wants a key. Set models.${name}.apiKeyEnv in steptrail.yaml.`
      : `The key was refused. Check ${apiKeyEnv} on the worker.`;
  }
  if (NO_CREDIT.test(body)) return "The provider's account is out of credit.";
  if (status === 413 || (status !== 429 && OVERFLOW.test(body))) {
    return "The conversation is longer than the model's context. Shorten the prompt or the tools' outputs, or use a model with a longer one.";
  }
  if (status === 404 || (status < 500 && NO_MODEL.test(body)))
    return `The server does not know "${model}". Check models.${name}.model and baseUrl in steptrail.yaml.`;
  return undefined;
}

export function modelFailure(error: unknown, name: string, settings: ModelSettings): ActionError {
  if (!APICallError.isInstance(error) || error.statusCode === undefined || error.statusCode < 400) {
    return new ActionError(`The model "${name}" gave no usable answer: ${messageOf(error)}`, {
      type: 'HTTP',
      retryable: true,
    });
  }
  const { statusCode: status, responseBody: body = '', responseHeaders: headers = {}, message } = error;
  const advice = remedy(status, body, name, settings);
  const waitMs = Number(headers['retry-after-ms']);
  return new ActionError(
    [`The model "${name}" answered ${status}: ${message.replace(/\.?$/, '.')}`, advice].filter(Boolean).join(' '),
    {
      type: 'HTTP',
      status,
      body,
      retryable: advice === undefined && isRetryableStatus(status),
      retryAfterMs: retryAfterMs(waitMs >= 0 ? String(waitMs / 1000) : headers['retry-after']),
    },
  );
}
