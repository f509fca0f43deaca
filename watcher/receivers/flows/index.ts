/** Starts the project's flows that have `on.fault`. It makes no call to Temporal while there is none. */
import { setTimeout as delay } from 'node:timers/promises';
import type { Logger } from 'pino';
import { messageOf } from '../../../core/json.js';
import type { Adapter } from '../../../mcp-adapter/adapter.js';
import { loadFlows, type Flows } from '../../../project/flows/index.js';
import { serverNow } from '../../../project/temporal/server-clock.js';
import { MANY_CAUSES, type Alert, type Receiver } from '../../alert.js';
import { Evidence, type Seen } from './evidence.js';
import { FlowStarter } from './starter.js';

const SWEEP_MS = 10_000;

const onServerClock = (time: number): number => time + serverNow() - Date.now();

/** One failure does not hold up the others. */
async function attemptAll(attempts: readonly Promise<void>[]): Promise<void> {
  await Promise.allSettled(attempts);
  await Promise.all(attempts);
}

export class FlowReceiver implements Receiver {
  readonly name = 'flows';
  readonly #evidence: Evidence;
  #hasFlows = false;

  constructor(
    private readonly adapter: Adapter,
    forMs: number,
    private readonly log: Logger,
  ) {
    this.#evidence = new Evidence(forMs, Date.now());
  }

  /** Repeats let a flow that is added or fixed while a cause is firing still be started for it. */
  get needsRepeats(): boolean {
    return this.#hasFlows;
  }

  /** Call this with the watcher's findings before sending the alerts that result from them. */
  note(seen: Seen): void {
    this.#evidence.note(seen, Date.now());
  }

  async send(alert: Alert): Promise<void> {
    const { cause, state } = alert;
    const starters = [...(await this.#starters(await loadFlows(this.adapter.project))).values()];
    if (state === 'firing') {
      const seenAt = this.#evidence.seenAt(cause);
      if (seenAt !== undefined) await attemptAll(starters.map((each) => each.fire(alert, onServerClock(seenAt))));
      return;
    }
    // A storm is over once its own causes are, whatever others there may be.
    const since = cause === MANY_CAUSES ? Date.now() : this.#evidence.absentSince(cause);
    if (since !== undefined) await attemptAll(starters.map((each) => each.resolve(cause, onServerClock(since), alert)));
  }

  /** A cause that resolved while no watcher ran has no alert, so the open records are checked too. */
  async keepSweeping(signal: AbortSignal): Promise<void> {
    while (await delay(SWEEP_MS, true, { signal }).catch(() => false)) {
      await this.#sweep().catch((error: unknown) => {
        this.log.warn({ receiver: this.name }, `Resolved causes will be looked for again: ${messageOf(error)}`);
      });
    }
  }

  async #sweep(): Promise<void> {
    const flows = await loadFlows(this.adapter.project);
    const starters = await this.#starters(flows);
    if (starters.size === 0) return;
    const { firings } = await this.adapter.temporal();
    const sweepOne = async ({ id, cause }: { id: string; cause: string }): Promise<void> => {
      const since = this.#evidence.absentSince(cause);
      if (since === undefined) return;
      const [, starter] = [...starters].find(([name]) => firings.idOf(cause, name) === id) ?? [];
      if (starter) return starter.resolve(cause, onServerClock(since));
      // A file that does not load may hold the record's flow, which gets the resolved alert once the file loads.
      if (flows.invalid.length > 0) return;
      const ofRemovedFlow = await firings.find(id);
      if (ofRemovedFlow && ofRemovedFlow.openedAt < onServerClock(since)) await firings.close(ofRemovedFlow);
    };
    await attemptAll((await firings.list()).map(sweepOne));
  }

  /** By the flow's name. */
  async #starters({ valid }: Flows): Promise<Map<string, FlowStarter>> {
    const flows = [...valid.values()].filter(({ on }) => on?.fault);
    this.#hasFlows = flows.length > 0;
    if (!this.#hasFlows) return new Map();
    const temporal = await this.adapter.temporal();
    return new Map(flows.map((flow) => [flow.name, new FlowStarter(temporal, this.adapter.project, flow, this.log)]));
  }
}
