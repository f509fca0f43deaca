import type { ApiErrorCode } from '../core/errors.js';
import { asRecord, asText } from '../core/loose.js';
import { baseUrlOf } from '../core/web-url.js';
import { CallError } from './errors.js';

/** The server answers within 60 s. A connection that is silent for longer has been dropped. */
const SILENCE_MS = 70_000;

/** What a proxy answers while the server behind it is down or busy. Some say 500, and Cloudflare 520 and up. */
const isOutageAtProxy = (status: number): boolean => status === 408 || status === 429 || status >= 500;

export interface ClientOptions {
  /** The server's address, as in `https://steptrail.example.com`. The URL of its `/mcp` works too. */
  readonly url: string;
  /** Needed wherever the server has tokens or an identity provider. */
  readonly token?: string;
}

function parsed(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

function failureOf(url: URL, status: number, body: unknown): CallError {
  const error = asRecord(asRecord(body).error);
  const [code, message] = [asText(error.code), asText(error.message)];
  if (code !== undefined && message !== undefined && typeof error.retryable === 'boolean')
    return new CallError(code as ApiErrorCode, message, error.retryable);
  if (isOutageAtProxy(status))
    return new CallError('UNAVAILABLE', `${url.origin} cannot answer now (HTTP ${status}).`, true);
  return new CallError(
    status === 401 ? 'UNAUTHENTICATED' : 'INTERNAL',
    `The answer from ${url.origin}${url.pathname} (HTTP ${status}) is not Steptrail's. Check the address, and any proxy.`,
  );
}

function bearerHeader(token = ''): { authorization?: string } {
  const trimmed = token.trim();
  // `fetch` would refuse it too, with the token in its message.
  if (/[^!-~]/.test(trimmed))
    throw new CallError('UNAUTHENTICATED', 'The token holds a space, a line break or a character outside ASCII.');
  return trimmed === '' ? {} : { authorization: `Bearer ${trimmed}` };
}

/** Posts JSON to a path of the API, and gives the JSON of the answer. */
export async function post(
  { url: server, token, headers }: ClientOptions & { readonly headers?: Readonly<Record<string, string>> },
  path: string,
  body: unknown,
  signal?: AbortSignal,
): Promise<unknown> {
  const url = new URL(`${baseUrlOf(server)}/api/${path}`);
  // Made before the `try`, since a bad URL or body is the caller's fault, and no outage.
  const request = new Request(url, {
    method: 'POST',
    headers: { ...headers, 'content-type': 'application/json', ...bearerHeader(token) },
    body: JSON.stringify(body),
  });
  const silence = AbortSignal.timeout(SILENCE_MS);
  let response: Response;
  let text: string;
  try {
    response = await fetch(request, { signal: signal ? AbortSignal.any([signal, silence]) : silence });
    text = await response.text();
  } catch (cause) {
    signal?.throwIfAborted();
    // This use also keeps `silence` alive. `AbortSignal.any` holds it weakly, and once collected it never fires.
    const problem = silence.aborted ? `gave no answer in ${SILENCE_MS / 1000} s` : 'cannot be reached';
    throw new CallError('UNAVAILABLE', `Steptrail ${problem} at ${url.origin}.`, true, { cause });
  }
  const answer = parsed(text);
  if (response.ok && answer !== undefined) return answer;
  throw failureOf(url, response.status, answer);
}
