const MAX_RETRY_AFTER_MS = 86_400_000;

/** The codes for a connection that broke, perhaps after the server had the request. */
export const CUT_OFF = ['UND_ERR_SOCKET', 'UND_ERR_HEADERS_TIMEOUT', 'ECONNRESET', 'EPIPE'];

const bounded = (ms: number): number => Math.min(Math.max(0, Math.ceil(ms)), MAX_RETRY_AFTER_MS);

/** Whether the same request could get a different answer later. */
export function isRetryableStatus(status: number): boolean {
  return status === 408 || status === 425 || status === 429 || (status >= 500 && status !== 501 && status !== 505);
}

/** How long the server asks the client to wait, if it does. */
export function requestedWaitMs(status: number, headers: Readonly<Record<string, string>>): number | undefined {
  // GitHub's hourly limit has no Retry-After. It gives the time of its end, in seconds since 1970.
  const isRateLimited = (status === 403 || status === 429) && headers['x-ratelimit-remaining'] === '0';
  const reset = headers['x-ratelimit-reset'] ?? '';
  const untilReset = isRateLimited && /^\d{10}$/.test(reset) ? bounded(Number(reset) * 1000 - Date.now()) : undefined;
  return retryAfterMs(headers['retry-after']) ?? untilReset;
}

/** Reads a Retry-After header, which is seconds or a date. */
export function retryAfterMs(header: string | undefined): number | undefined {
  if (header === undefined) return undefined;
  const ms = /^\s*\d+(\.\d+)?\s*$/.test(header) ? Number(header) * 1000 : Date.parse(header) - Date.now();
  return Number.isNaN(ms) ? undefined : bounded(ms);
}
