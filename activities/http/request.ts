/** Turns the input of `http` into a request. */
import { unescape } from 'node:querystring';
import { VERSION } from '../../project/package.js';
import type { HttpInput } from '../../workflows/language/definition/actions.js';
import { ActionError } from '../action.js';
import type { BuiltInContext } from '../built-in.js';
import { urlOfCall } from '../connections/url.js';
import { encodeBody, urlEncode } from './request-body.js';
import { joinUrl } from './url.js';

export interface HttpRequest {
  readonly url: URL;
  readonly method: string;
  /** With names in lower case. */
  readonly headers: Readonly<Record<string, string>>;
  readonly body?: Buffer;
  /** Whether the body holds a file of the data folder. */
  readonly hasFile?: boolean;
}

const SAFE_METHODS = ['GET', 'HEAD', 'OPTIONS', 'TRACE'];

export function parseUrl(text: string, base?: URL): URL {
  const url = URL.canParse(text, base?.href) ? new URL(text, base) : undefined;
  if (url?.protocol === 'http:' || url?.protocol === 'https:') return url;
  const advice = !base && /^\/(?!\/)/.test(text) ? ' A path needs a `connection` beside it.' : '';
  throw new ActionError(`"${text}" is not an http or https URL.${advice}`);
}

/** As `fetch` does, this drops white space around a value, such as the newline that ends a file. */
function givenHeaders({ headers = {} }: HttpInput): Record<string, string> {
  const entries = Object.entries(headers).flatMap(([name, value]): [string, string][] =>
    value === null ? [] : [[name.toLowerCase(), String(value).trim()]],
  );
  const invalidHeader = entries.find(([, value]) => /[^\t -~\u00a0-\u00ff]/.test(value));
  if (invalidHeader)
    throw new ActionError(
      `The header ${invalidHeader[0]} holds a line break or a character that HTTP headers cannot carry.`,
    );
  return Object.fromEntries(entries);
}

function basicAuthorization({ username, password }: URL): Record<string, string> {
  if (username === '' && password === '') return {};
  return { authorization: `Basic ${Buffer.from(unescape(`${username}:${password}`)).toString('base64')}` };
}

export async function buildRequest(input: HttpInput, context: BuiltInContext): Promise<HttpRequest> {
  const { origins, settings } = context;
  const url =
    input.connection === undefined
      ? parseUrl(joinUrl(origins.textParts(['url'])))
      : urlOfCall(input.connection, origins, settings);
  url.search = [url.search.slice(1), urlEncode(input.query ?? {})].filter(Boolean).join('&');
  const given = givenHeaders(input);
  const body = await encodeBody(input, given['content-type'], context);
  const method = input.method?.toUpperCase() ?? (body ? 'POST' : 'GET');
  const headers = {
    'user-agent': `steptrail/${VERSION}`,
    accept: '*/*',
    ...basicAuthorization(url),
    ...(!SAFE_METHODS.includes(method) && { 'idempotency-key': context.idempotencyKey }),
    ...given,
    ...(body && { 'content-type': body.contentType }),
  };
  const hasFile = input.files?.some(({ path }) => path !== undefined);
  return { url, method, headers, body: body?.bytes, hasFile };
}
