/**
 * When this watcher last saw each cause, and since when it has known a cause to be gone. Watchers learn of a change at
 * different moments, so each may change a shared record only based on what it saw after that record last changed. It
 * has no clock, and does no I/O.
 */
import { MANY_CAUSES, UNREACHABLE } from '../../alert.js';
import type { Sighting } from '../../firing.js';
import { FEW } from '../../storm.js';
import { wasStartedOnFault } from './run-ids.js';

/** An alert that is still undelivered after this long starts no flow. */
const KEPT_MS = 7 * 86_400_000;

/** Its times are by this machine's clock. */
export interface Seen {
  readonly faults: readonly (Sighting & {
    readonly group: { readonly members: readonly { readonly rootId: string }[] };
  })[];
  readonly outage: { readonly at: number } | undefined;
  readonly fullScanSince: number | undefined;
}

/** A flow that fails on every fault would otherwise start itself for ever. A schedule's fault has no members. */
function isOnlyOfFaultFlows({ group: { members } }: Seen['faults'][number]): boolean {
  return members.length > 0 && members.every(({ rootId }) => wasStartedOnFault(rootId));
}

export class Evidence {
  readonly #causes = new Map<string, { readonly seenAt: number; readonly heldAt: number }>();
  #now: number;
  #fullScanSince: number | undefined;

  constructor(
    private readonly forMs: number,
    private readonly startedAt: number,
  ) {
    this.#now = startedAt;
  }

  note({ faults, outage, fullScanSince }: Seen, now: number): void {
    this.#now = now;
    this.#fullScanSince = outage ? undefined : fullScanSince;
    const sightings: Sighting[] = faults.filter((fault) => !isOnlyOfFaultFlows(fault));
    // One watcher may have seen a storm where another saw separate causes, so only their number counts.
    if (sightings.length > FEW) sightings.push({ cause: MANY_CAUSES, seenAt: now });
    if (outage) sightings.push({ cause: UNREACHABLE, seenAt: outage.at });
    for (const { cause, seenAt } of sightings) this.#causes.set(cause, { seenAt, heldAt: now });
    for (const [cause, { heldAt }] of this.#causes) if (now - heldAt > KEPT_MS) this.#causes.delete(cause);
  }

  /** When Temporal last showed the cause. Undefined if the cause may not start a flow. */
  seenAt(cause: string): number | undefined {
    return this.#causes.get(cause)?.seenAt;
  }

  /** Everything has been examined since this time, and the cause not found. Undefined until it counts as resolved. */
  absentSince(cause: string): number | undefined {
    const heldAt = this.#causes.get(cause)?.heldAt ?? this.startedAt;
    const isGone =
      (this.#fullScanSince ?? -Infinity) >= heldAt && this.#now > heldAt && this.#now - heldAt >= this.forMs;
    return isGone ? this.#fullScanSince : undefined;
  }
}
