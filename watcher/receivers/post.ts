/** Posts JSON to a URL that is a secret. So no error here quotes the URL, or the response, which may contain it. */
import { unescape } from 'node:querystring';
import { SteptrailError, systemCode } from '../../core/errors.js';
import { isRecord } from '../../core/json.js';
import { withTimeLimit } from '../../mcp-adapter/async.js';
import { fetchThroughProxy } from '../../project/network/fetch.js';
import type { Env } from '../../project/project.js';
import { RetryLaterError } from '../alert.js';

const TIMEOUT_MS = 15_000;
const MAX_WAIT_MS = 600_000;

/** @param source The option or variable that gave it. */
export function parseReceiverUrl(text: string, source: string): URL {
  if (/^https?:\/\//i.test(text) && URL.canParse(text)) return new URL(text);
  throw new SteptrailError('INVALID_INPUT', `${source} is not an http or https URL. Correct it, or leave it out.`);
}

/** Retry-After holds seconds or a date. */
function waitMsOf(retryAfter: string | null): number {
  const ms = /^\d+$/.test(retryAfter ?? '') ? Number(retryAfter) * 1000 : Date.parse(retryAfter ?? '') - Date.now();
  return ms > 0 ? Math.min(ms, MAX_WAIT_MS) : 0;
}

/** `fetch` refuses a URL that holds a user and a password, so they go in a header. */
function withBasicAuth(given: URL): { url: string; headers: Record<string, string> } {
  if (given.username === '' && given.password === '') return { url: given.href, headers: {} };
  const credentials = Buffer.from(unescape(`${given.username}:${given.password}`)).toString('base64');
  const url = Object.assign(new URL(given), { username: '', password: '' });
  return { url: url.href, headers: { authorization: `Basic ${credentials}` } };
}

export async function postJson(env: Env, to: URL, body: unknown, stop: AbortSignal): Promise<void> {
  const { url, headers } = withBasicAuth(to);
  const response = await withTimeLimit(TIMEOUT_MS, stop, (signal) =>
    fetchThroughProxy(env, url, {
      method: 'POST',
      headers: { ...headers, 'content-type': 'application/json' },
      body: JSON.stringify(body),
      // A redirect would be followed with a GET, whose success would be mistaken for a delivery.
      redirect: 'manual',
      signal,
    }).catch((error: unknown) => {
      if (error instanceof SteptrailError) throw error;
      if (signal.aborted) throw new Error(`It did not answer within ${TIMEOUT_MS / 1000} s.`);
      throw new Error(`It cannot be reached (${systemCode(isRecord(error) && error.cause) ?? 'no reason given'}).`);
    }),
  );
  if (!response.ok)
    throw new RetryLaterError(`It answered ${response.status}.`, waitMsOf(response.headers.get('retry-after')));
}
