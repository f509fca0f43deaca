/** Resolves a call's connection and URL. Whatever the data, the URL stays under the connection's `baseUrl`. */
import { unescape } from 'node:querystring';
import { isUnderBaseUrl, outsideBaseUrlMessage } from '../../core/base-url.js';
import { truncate, ownValue } from '../../core/json.js';
import { suggest } from '../../core/suggest.js';
import type { ConnectionSettings } from '../../project/settings/connections.js';
import type { Settings } from '../../project/settings/index.js';
import { ActionError } from '../action.js';
import type { Origins, TextPart } from '../guards/origins.js';
import { joinUrl } from '../http/url.js';

const NAMES_A_HOST = /^\s*([a-z][a-z\d+.-]*:)?[/\\]{2}/i;
/** A `..` segment, including one that a server finds after decoding `%2F` or dropping a `;parameter`. */
const PARENT_SEGMENT = /[/\\]\.\.([/\\;]|$)/;
/** Replaces the base while a path is joined, so that the base's last character cannot change how data is read. */
const PLACEHOLDER = 'http://base';

export function connectionSettingsOf(name: string, { connections }: Settings): ConnectionSettings {
  const found = ownValue(connections, name);
  if (found) return found;
  throw new ActionError(
    `steptrail.yaml has no entry "${truncate(name, 100)}" under connections. ${suggest(name, Object.keys(connections))}`,
  );
}

function joinPath(textParts: readonly TextPart[]): string {
  const parts = textParts.filter(({ from, text }) => from === 'data' || text !== '');
  const [first] = parts;
  const slash = first && !/^[/?]/.test(first.text) ? '/' : '';
  // Data that is the whole `url` may be a path of many segments. Beside written text, it is one.
  const isWholePath = parts.length === 1 && first?.from === 'data' && first.text !== '';
  const all: TextPart[] = isWholePath
    ? [
        { from: 'definition', text: PLACEHOLDER },
        { ...first, text: slash + first.text },
      ]
    : [{ from: 'definition', text: PLACEHOLDER + slash }, ...textParts];
  return joinUrl(all).slice(PLACEHOLDER.length);
}

/** @param textParts A path to add to `baseUrl`, or a whole URL, such as an API's link to its next page. */
export function urlUnder(name: string, baseUrl: string, textParts: readonly TextPart[]): URL {
  const base = new URL(baseUrl);
  const folder = base.pathname.replace(/\/+$/, '');
  const isWhole = NAMES_A_HOST.test(textParts.map(({ text }) => text).join(''));
  const path = isWhole ? undefined : joinPath(textParts);
  // With no path, `baseUrl` keeps the final slash that it was written with.
  const start = base.origin + (path?.startsWith('/') ? folder : base.pathname);
  const text = path === undefined ? joinUrl(textParts) : start + path;
  const url = URL.canParse(text, baseUrl) ? new URL(text, base) : undefined;
  if (
    url &&
    isUnderBaseUrl(url, base) &&
    url.username + url.password === '' &&
    !PARENT_SEGMENT.test(unescape(url.pathname))
  )
    return url;
  throw new ActionError(outsideBaseUrlMessage(name, baseUrl));
}

/** The URL of an `http` call that names a connection. */
export function urlOfCall(name: string, origins: Origins, settings: Settings): URL {
  // Otherwise a model that has `http` as a tool could use every credential of the project.
  if (origins.isKeyFromData('connection'))
    throw new ActionError('Data may not add a `connection` to a call. Write that key in the `with` of the definition.');
  return urlUnder(name, connectionSettingsOf(name, settings).baseUrl, origins.textParts(['url']));
}
