/** The workers that share a rate limit. Each says that it is there, and how much of the limit it may be using. */
import type { Connection } from '@temporalio/client';
import { RATE_LIMIT_WORKERS_QUEUE } from '../../core/names.js';
import { sha256 } from '../../platform/hash.js';
import { PollerList, type ListedPoller } from './poller-list.js';

/** What a worker says, as the identity of a poll. docs/internals/formats.md describes it. */
export interface Claim {
  readonly startedAt: number;
  readonly identity: string;
  /** Counts the worker's claims, since an earlier one cannot be taken out of the list. */
  readonly revision: number;
  /** The calls of each period that it uses, or is about to. */
  readonly calls: number;
  /** Until when it uses them even if it has gone, because of its last call. */
  readonly busyUntil: number;
  readonly hasLeft: boolean;
}

export interface ListedClaim extends Claim {
  readonly lastSeenAt: number;
}

export function workerListOf(connection: Connection, namespace: string, rateLimitQueue: string): PollerList {
  return new PollerList(connection, namespace, `${RATE_LIMIT_WORKERS_QUEUE}/${sha256(rateLimitQueue, 32)}`);
}

export function formatClaim({ startedAt, revision, calls, busyUntil, hasLeft, identity }: Claim): string {
  return `${startedAt} ${revision} ${calls} ${busyUntil} ${hasLeft ? 'left' : 'running'} ${identity}`;
}

function parseClaim({ identity: text, lastSeenAt }: ListedPoller): ListedClaim[] {
  const [, startedAt, revision, calls, busyUntil, state, identity] =
    /^(\d+) (\d+) (\d+) (\d+) (left|running) (.*)$/.exec(text) ?? [];
  if (identity === undefined) return [];
  const numbers = {
    startedAt: Number(startedAt),
    revision: Number(revision),
    calls: Number(calls),
    busyUntil: Number(busyUntil),
  };
  return [{ ...numbers, hasLeft: state === 'left', identity, lastSeenAt }];
}

/** Each worker's latest claim, the oldest worker first. */
export function claimsIn(list: readonly ListedPoller[]): ListedClaim[] {
  const claims = list
    .flatMap(parseClaim)
    .sort((a, b) => a.startedAt - b.startedAt || a.identity.localeCompare(b.identity, 'en') || a.revision - b.revision);
  return [...new Map(claims.map((claim) => [`${claim.startedAt} ${claim.identity}`, claim])).values()];
}
