/** Turns the scanner's findings into alerts. */
import { messageOf } from '../core/json.js';
import { showGroup } from '../mcp-adapter/replies/groups.js';
import type { Permissions } from '../mcp-adapter/replies/next-actions.js';
import { firingText, resolvedText, stormText, unreachableText, type Place } from './alert-text.js';
import { MANY_CAUSES, UNREACHABLE, type Alert } from './alert.js';
import type { Fault, Findings } from './findings.js';
import { Firing, type Change, type Sighting } from './firing.js';
import { AlertedErrors } from './new-errors.js';
import type { Outage } from './scan/scanner.js';
import { Storm } from './storm.js';

/** An alert offers every action. Its reader's scopes are checked when they make a call. */
const ANYONE: Permissions = { whyNotCallable: () => undefined, mayUseQueue: () => true };

interface Unreachable extends Sighting {
  readonly why: string;
}

export interface Situation {
  readonly faults: readonly Fault[];
  readonly outage: Outage | undefined;
  readonly fullScanSince: number | undefined;
}

export class Alerts {
  readonly #faults: Firing<Fault>;
  /** Tracked separately from the faults, since it needs no scan to resolve, and no storm may hide it. */
  readonly #outage: Firing<Unreachable>;
  readonly #storm = new Storm<Fault>();
  /** For each cause that has an alert of its own. */
  readonly #alerted = new Map<string, AlertedErrors>();

  constructor(
    private readonly findings: Pick<Findings, 'detailed'>,
    private readonly place: () => Place,
    forMs: number,
  ) {
    this.#faults = new Firing(forMs);
    this.#outage = new Firing(forMs);
  }

  /** What has fired or resolved since the last update. */
  async update({ faults, outage, fullScanSince }: Situation, now: number): Promise<Alert[]> {
    const unreachable = outage ? [{ cause: UNREACHABLE, seenAt: outage.at, why: messageOf(outage.error) }] : [];
    const ofOutage = this.#outage.update({ now, sightings: unreachable, fullScanSince: now });
    const ofFaults = this.#faults.update({ now, sightings: faults, fullScanSince: outage ? undefined : fullScanSince });
    const { changes, summary } = this.#storm.update(now, ofFaults, this.#faults.pendingCount);
    // A cause that was held back during a storm may have different runs by now.
    const latest = new Map(this.#faults.firing.map((fault) => [fault.cause, fault]));
    const current = changes.map(({ state, sighting }) => ({ state, sighting: latest.get(sighting.cause) ?? sighting }));
    for (const { state, sighting } of current) {
      if (state === 'firing') this.#alerted.set(sighting.cause, new AlertedErrors(sighting.group));
      else this.#alerted.delete(sighting.cause);
    }
    const again = faults.flatMap((sighting) => {
      const newError = this.#alerted.get(sighting.cause)?.takeNew(sighting.group);
      return newError === undefined ? [] : this.#ofFault({ state: 'firing', sighting }, newError);
    });
    return [
      ...ofOutage.map((change) => this.#ofOutage(change)),
      ...(summary ? [this.#ofStorm(summary)] : []),
      ...(await Promise.all([...current.map((change) => this.#ofFault(change)), ...again])),
    ];
  }

  /** The firing alerts to send again, with their current text. */
  async takeRepeats(now: number): Promise<Alert[]> {
    const state = 'firing';
    const due = this.#faults.takeRepeats(now);
    const told = due.filter(({ cause }) => !this.#storm.holds(cause));
    return [
      ...this.#outage.takeRepeats(now).map((sighting) => this.#ofOutage({ state, sighting })),
      ...(this.#storm.isSummaryFiring && told.length < due.length ? [this.#ofStorm(state)] : []),
      ...(await Promise.all(told.map((sighting) => this.#ofFault({ state, sighting })))),
    ];
  }

  async #ofFault({ state, sighting: { cause, group: found } }: Change<Fault>, newError?: string): Promise<Alert> {
    const { group, isCounted } =
      state === 'firing' ? await this.findings.detailed(found) : { group: found, isCounted: false };
    const place = this.place();
    const { text, consoleUrl } =
      state === 'firing' ? firingText(group, isCounted, place, newError) : resolvedText(group, place);
    return { text, state, cause, group: showGroup(group, ANYONE), consoleUrl };
  }

  #ofOutage({ state, sighting: { cause, why } }: Change<Unreachable>): Alert {
    const { text, consoleUrl } = unreachableText(state === 'firing' ? why : undefined, this.place());
    return { text, state, cause, group: null, consoleUrl };
  }

  #ofStorm(state: Alert['state']): Alert {
    const covered = this.#faults.firing.filter(({ cause }) => state === 'firing' && this.#storm.holds(cause));
    const { text, consoleUrl } = stormText(
      covered.map(({ group }) => group),
      this.place(),
    );
    return { text, state, cause: MANY_CAUSES, group: null, consoleUrl };
  }
}
