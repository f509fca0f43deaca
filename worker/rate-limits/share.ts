/**
 * Divides a rate limit among the workers that serve it. A worker first claims calls, then reads the others' claims, and
 * takes only what those leave. So of two that claim at once, at least one sees the other.
 */
import { setTimeout as delay } from 'node:timers/promises';
import type { Logger } from 'pino';
import { messageOf } from '../../core/json.js';
import type { PollerList } from '../../project/temporal/poller-list.js';
import { claimsIn, formatClaim, type Claim, type ListedClaim } from '../../project/temporal/rate-limit-workers.js';
import type { PacedSlots } from './paced-slots.js';

const RENEW_MS = 3000;
/** After this long, a worker counts as killed. */
const SILENCE_MS = 15_000;
/** Temporal lists a poll for five minutes. */
const REPEAT_AFTER_MS = 60_000;

type Worker = Pick<Claim, 'startedAt' | 'identity'>;

function isLive({ hasLeft, lastSeenAt }: ListedClaim, now: number): boolean {
  return !hasLeft && now - lastSeenAt < SILENCE_MS;
}

/** `fair` is a worker's equal share of the limit, and `free` is what the others leave it now. */
export function sharesOf(
  limit: number,
  own: Worker,
  claims: readonly ListedClaim[],
  now: number,
): { fair: number; free: number } {
  const isOwn = ({ startedAt, identity }: Worker): boolean => startedAt === own.startedAt && identity === own.identity;
  const live = claims.filter((claim) => isLive(claim, now));
  // The remainder goes to the oldest workers, so that a new worker changes the shares as little as possible.
  const fair = Math.floor(limit / live.length) + (live.findIndex(isOwn) < limit % live.length ? 1 : 0);
  const others = claims.filter((claim) => !isOwn(claim) && (isLive(claim, now) || now < claim.busyUntil));
  return { fair, free: others.reduce((left, { calls }) => Math.max(0, left - calls), limit) };
}

/** The claims of workers that have gone, and whose last calls must count for longer than Temporal would list them. */
export function claimsToRepeat(claims: readonly ListedClaim[], now: number): Claim[] {
  return claims
    .filter(({ lastSeenAt, busyUntil }) => now - lastSeenAt > REPEAT_AFTER_MS && now < busyUntil)
    .map((claim) => ({ ...claim, revision: claim.revision + 1, hasLeft: true }));
}

export class Share {
  #claim: Claim;
  /** When the server last listed this worker. */
  #listedAt = 0;

  constructor(
    private readonly list: PollerList,
    private readonly slots: PacedSlots,
    private readonly limit: number,
    own: Worker,
  ) {
    this.#claim = { ...own, revision: 0, calls: limit, busyUntil: 0, hasLeft: false };
  }

  /** Keeps the worker's share right until `leaving` aborts. */
  async keep(leaving: AbortSignal, log: Logger): Promise<void> {
    const { slots } = this;
    for (let failures = 0; !leaving.aborted;) {
      try {
        await this.#renew();
        failures = 0;
      } catch (error) {
        // The others may assume that this worker is dead, and take its share.
        slots.setShare(0);
        if (++failures === 2)
          log.warn(`A rate limit's calls wait until Temporal lists its workers: ${messageOf(error)}`);
      }
      // Until then the others leave this worker's share alone, even if it is killed now.
      const keptUntil = Math.max(this.#claim.busyUntil, this.#listedAt + SILENCE_MS);
      await this.#pause(failures > 0 ? Infinity : keptUntil, leaving);
    }
    slots.setShare(0);
    await slots.pollsEnded();
    this.#revise({ busyUntil: slots.busyUntil, hasLeft: true });
    await this.list.enter(formatClaim(this.#claim)).catch(() => undefined);
  }

  /** Waits for the next renewal. A call that counts beyond `keptUntil` ends the wait, since the others must learn of it. */
  async #pause(keptUntil: number, leaving: AbortSignal): Promise<void> {
    const over = new AbortController();
    await Promise.race([
      delay(RENEW_MS, undefined, { signal: leaving }).catch(() => undefined),
      this.slots.busyBeyond(keptUntil, over.signal),
    ]);
    over.abort();
  }

  async #renew(): Promise<void> {
    const { list, slots, limit } = this;
    const claim = this.#claim;
    const { pollers, at } = await list.enter(formatClaim(claim), this.#listedAt);
    this.#listedAt = at;
    const claims = claimsIn(pollers);
    const { fair, free } = sharesOf(limit, claim, claims, at);
    slots.setShare(Math.min(claim.calls, fair, free));
    for (const gone of claimsToRepeat(claims, at)) await list.enter(formatClaim(gone));

    const calls = Math.max(fair, slots.used);
    // Each new claim lengthens the list, and an earlier time is covered by the wait for a killed worker.
    const busyUntil = slots.busyUntil > at + SILENCE_MS - RENEW_MS ? slots.busyUntil : claim.busyUntil;
    if (calls === claim.calls && busyUntil === claim.busyUntil) return;
    this.#revise({ calls, busyUntil });
    await this.#renew();
  }

  #revise(changes: Partial<Claim>): void {
    this.#claim = { ...this.#claim, ...changes, revision: this.#claim.revision + 1 };
  }
}
