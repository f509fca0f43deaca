/** Decides where `http` may connect, and who may receive a secret. */
import { lookup } from 'node:dns';
import type { LookupFunction } from 'node:net';
import ipaddr from 'ipaddr.js';
import { ActionError } from '../action.js';
import type { TextPart } from './origins.js';

/** Whether an address is on the public internet: not loopback, private, link-local or otherwise reserved. */
export function isPublicAddress(address: string): boolean {
  const parsed = ipaddr.process(address);
  // NAT64 carries an IPv4 address in its last four bytes.
  if (parsed.kind() === 'ipv6' && parsed.range() === 'rfc6052')
    return isPublicAddress(parsed.toByteArray().slice(12).join('.'));
  return parsed.range() === 'unicast' && (parsed.kind() === 'ipv4' || parsed.match(ipaddr.parseCIDR('2000::/3')));
}

/** An entry of `http.allow` is a host, `host:port` or `*.domain`. */
export function isAllowed(url: URL, allow: readonly string[]): boolean {
  const port = url.port || (url.protocol === 'https:' ? '443' : '80');
  return allow.some((given) => {
    const entry = given.toLowerCase();
    return [url.hostname, `${url.hostname}:${port}`].some((host) =>
      entry.startsWith('*.') ? host.endsWith(entry.slice(1)) : host === entry,
    );
  });
}

/** Whether the URL's host is complete before its first piece of data, so that data did not choose it. */
export function isHostWritten(textParts: readonly TextPart[], url: URL): boolean {
  const firstData = textParts.findIndex(({ from }) => from === 'data');
  const written = textParts
    .slice(0, firstData === -1 ? undefined : firstData)
    .map(({ text }) => text)
    .join('');
  if (!URL.canParse(written)) return false;
  // Data chooses the port only where the definition leaves a place for it.
  return written.endsWith(':') ? new URL(written).hostname === url.hostname : new URL(written).host === url.host;
}

/** Whether a redirect stays with the server that was asked: the same origin, or that host's https. */
export function isSameServer(from: URL, to: URL): boolean {
  const isUpgrade = to.protocol === 'https:' && from.hostname === to.hostname && from.port === '' && to.port === '';
  return from.origin === to.origin || isUpgrade;
}

export function hostRefusal(host: string, why: string): ActionError {
  return new ActionError(
    `The host ${host} comes from data or a redirect, and ${why}. To permit that, add it to http.allow in steptrail.yaml.`,
  );
}

const NOT_PUBLIC = 'is a loopback, private or link-local address';

/** Node connects to a literal address without a lookup, so those are checked here. */
export function assertPublicLiteral(url: URL): void {
  const host = url.hostname.replace(/^\[|\]$/g, '');
  if (ipaddr.isValid(host) && !isPublicAddress(host)) throw hostRefusal(url.host, NOT_PUBLIC);
}

/** The check is part of the lookup that the socket uses, so a name cannot change its address in between. */
export const publicLookup: LookupFunction = (hostname, options, callback) => {
  lookup(hostname, { ...options, all: true }, (error, addresses) => {
    const first = error ? undefined : addresses[0];
    if (!first) callback(error, '');
    else if (!addresses.every(({ address }) => isPublicAddress(address)))
      callback(hostRefusal(hostname, NOT_PUBLIC), '');
    else callback(null, options.all ? addresses : first.address, first.family);
  });
};
