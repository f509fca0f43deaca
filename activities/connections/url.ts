/** Which connection a call names, and which URL of it. Whatever data gives, that URL lies under `baseUrl`. */
import { unescape } from 'node:querystring';
import { isUnderBaseUrl, outsideBaseUrlMessage } from '../../core/base-url.js';
import { truncate, ownValue } from '../../core/json.js';
import { suggest } from '../../core/suggest.js';
import type { ConnectionSettings } from '../../project/settings/connections.js';
import type { Settings } from '../../project/settings/index.js';
import { ActionError } from '../action.js';
import type { Origins, Stretch } from '../guards/origins.js';
import { joinUrl } from '../http/url.js';

const NAMES_A_HOST = /^\s*([a-z][a-z\d+.-]*:)?[/\\]{2}/i;
/** Also as a server may read it: after decoding `%2F`, or after dropping a `;parameter`. */
const CLIMBS = /[/\\]\.\.([/\\;]|$)/;
/** Stands for the base while a path is joined, so that the base's own last character cannot change what data means. */
const PLACEHOLDER = 'http://base';

export function connectionSettingsOf(name: string, { connections }: Settings): ConnectionSettings {
  const found = ownValue(connections, name);
  if (found) return found;
  throw new ActionError(
    `steptrail.yaml has no entry "${truncate(name, 100)}" under connections. ${suggest(name, Object.keys(connections))}`,
  );
}

function joinPath(stretches: readonly Stretch[]): string {
  const parts = stretches.filter(({ from, text }) => from === 'data' || text !== '');
  const [first] = parts;
  const slash = first && !/^[/?]/.test(first.text) ? '/' : '';
  // Data that is the whole `url` may be a path of many segments. Beside written text, it is one.
  const isWholePath = parts.length === 1 && first?.from === 'data' && first.text !== '';
  const all: Stretch[] = isWholePath
    ? [
        { from: 'definition', text: PLACEHOLDER },
        { ...first, text: slash + first.text },
      ]
    : [{ from: 'definition', text: PLACEHOLDER + slash }, ...stretches];
  return joinUrl(all).slice(PLACEHOLDER.length);
}

/** @param stretches A path to add to `baseUrl`, or a whole URL, as an API gives for its next page. */
export function urlUnder(name: string, baseUrl: string, stretches: readonly Stretch[]): URL {
  const base = new URL(baseUrl);
  const folder = base.pathname.replace(/\/+$/, '');
  const isWhole = NAMES_A_HOST.test(stretches.map(({ text }) => text).join(''));
  const path = isWhole ? undefined : joinPath(stretches);
  // With no path, `baseUrl` keeps the final slash that it was written with.
  const start = base.origin + (path?.startsWith('/') ? folder : base.pathname);
  const text = path === undefined ? joinUrl(stretches) : start + path;
  const url = URL.canParse(text, baseUrl) ? new URL(text, base) : undefined;
  if (url && isUnderBaseUrl(url, base) && url.username + url.password === '' && !CLIMBS.test(unescape(url.pathname)))
    return url;
  throw new ActionError(outsideBaseUrlMessage(name, baseUrl));
}

/** The URL of an `http` call that names a connection. */
export function urlOfCall(name: string, origins: Origins, settings: Settings): URL {
  // Else a model that has `http` as a tool could use every credential of the project.
  if (origins.isKeyFromData('connection'))
    throw new ActionError('Data may not add a `connection` to a call. Write that key in the `with` of the definition.');
  return urlUnder(name, connectionSettingsOf(name, settings).baseUrl, origins.stretches(['url']));
}
