/** When the AWS SDK repeats a request to S3. */
import type { S3ClientConfig, S3ServiceException } from '@aws-sdk/client-s3';

type RetryStrategy = Extract<S3ClientConfig['retryStrategy'], { recordSuccess: unknown }>;
type RetryToken = Parameters<RetryStrategy['recordSuccess']>[0];

const ATTEMPTS = 4;
const FIRST_DELAY_MS = 100;
const FIRST_THROTTLED_DELAY_MS = 1000;

function retryToken(retries: number, delayMs: number): RetryToken {
  return { getRetryCount: () => retries, getRetryDelay: () => delayMs };
}

/**
 * The SDK's own strategy shares about 35 retries among all of a client's requests, so a short outage on a busy worker
 * leaves most with one attempt. The value that is lost may be the output of an action that has had its effect.
 */
export const retryStrategy: RetryStrategy = {
  acquireInitialRetryToken: () => Promise.resolve(retryToken(0, 0)),
  refreshRetryTokenForRetry(token, { errorType, error }) {
    const retries = token.getRetryCount();
    // The SDK also reports a client error when there was no response and it does not know why.
    const wasAnswered = (error as Partial<S3ServiceException> | undefined)?.$metadata?.httpStatusCode !== undefined;
    const isRefused = errorType === 'CLIENT_ERROR' && wasAnswered;
    // The SDK then throws the request's own error.
    if (isRefused || retries + 1 === ATTEMPTS) return Promise.reject(new Error('The request is not repeated.'));
    const firstDelayMs = errorType === 'THROTTLING' ? FIRST_THROTTLED_DELAY_MS : FIRST_DELAY_MS;
    return Promise.resolve(retryToken(retries + 1, Math.random() * firstDelayMs * 2 ** retries));
  },
  recordSuccess: () => undefined,
};
