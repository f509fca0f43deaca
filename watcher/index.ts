/** Scans a namespace continuously, and alerts its receivers when a cause fires or resolves. It repairs no run. */
import { setTimeout as delay } from 'node:timers/promises';
import type { Logger } from 'pino';
import type { Adapter } from '../mcp-adapter/adapter.js';
import type { Place } from './alert-text.js';
import type { Receiver } from './alert.js';
import { Alerts } from './alerts.js';
import { Findings } from './findings.js';
import { WatchMetrics } from './metrics.js';
import type { WatchOptions } from './options.js';
import { Outbox } from './outbox.js';
import { alertmanagerReceiver } from './receivers/alertmanager.js';
import { FlowReceiver } from './receivers/flows/index.js';
import { webhookReceiver } from './receivers/webhook.js';
import { Scanner } from './scan/scanner.js';

/** Grouping many faults takes time, so it is done at most this often, and for at most a tenth of the time. */
const MIN_REST_MS = 500;
const REST_PER_UPDATE = 9;
const REPEAT_MS = 60_000;
/** How long alerts that are not yet delivered may hold up a stop. */
const GRACE_MS = 5000;
/** A watcher lives long enough to fill its cache of histories, so it has a smaller one. */
const CACHE_MB = 64;

export interface Watcher {
  readonly metricsUrl?: string;
  stop(): Promise<void>;
}

/** @param adapter The watcher's own, so that a receiver's calls to Temporal count towards the budget. */
function receiversOf({ project }: Adapter, namespace: string, { alertmanager, webhook }: WatchOptions): Receiver[] {
  return [
    alertmanager && alertmanagerReceiver(project, alertmanager, namespace),
    webhook && webhookReceiver(project, webhook),
  ].filter((receiver) => receiver !== undefined);
}

/**
 * @param shared The process's adapter, whose `workflow_health` can then answer from the findings.
 * @param printAlert Shows an alert's text to a person, in place of its line in the log.
 */
export async function startWatcher(
  shared: Adapter,
  options: WatchOptions,
  log: Logger,
  printAlert?: (text: string) => void,
): Promise<Watcher> {
  const adapter = shared.limitedTo({ callsPerSecond: options.callsPerSecond, cacheMb: CACHE_MB });
  const { namespace } = await adapter.target();
  const stopping = new AbortController();
  const metrics = new WatchMetrics();
  const metricsUrl =
    options.metrics && (await metrics.serve(options.metrics.host, options.metrics.port, stopping.signal));

  let place: Place = { namespace, uiUrl: null, consoleUrl: null };
  const scanner = new Scanner(adapter, log, stopping.signal);
  const findings = new Findings(adapter, namespace, scanner);
  const alerts = new Alerts(findings, () => place, options.forMs);
  const flows = options.isReadOnly ? undefined : new FlowReceiver(adapter, options.forMs, log);
  const receivers = [...receiversOf(adapter, namespace, options), ...(flows ? [flows] : [])];
  const outboxes = receivers.map((receiver) => new Outbox(receiver, log));
  let repeatAt = Date.now() + REPEAT_MS;

  /** Returns how long to wait before the next update. */
  async function update(): Promise<number> {
    // The scanner reports a Temporal that cannot be found.
    place = (await adapter.temporal().catch(() => undefined))?.endpoint ?? place;
    const began = performance.now();
    const snapshot = findings.snapshot();
    const restMs = Math.max(MIN_REST_MS, REST_PER_UPDATE * (performance.now() - began));
    const [{ outage }, { fullScanSince, triedSince }] = [scanner, findings];
    metrics.set({ ...snapshot, fullScanSince, isReachable: !outage, outboxes });
    const seen = { faults: snapshot.faults, outage, fullScanSince: triedSince };
    flows?.note(seen);
    for (const alert of await alerts.update(seen, Date.now())) {
      if (printAlert) printAlert(alert.text);
      else log[alert.state === 'firing' ? 'warn' : 'info']({ cause: alert.cause, state: alert.state }, alert.text);
      for (const outbox of outboxes) outbox.add(alert);
    }
    if (Date.now() >= repeatAt && outboxes.some(({ receiver }) => receiver.needsRepeats)) {
      repeatAt = Date.now() + REPEAT_MS;
      for (const alert of await alerts.takeRepeats(Date.now())) for (const outbox of outboxes) outbox.repeat(alert);
    }
    return restMs;
  }

  async function keepUpdating(): Promise<void> {
    while (!stopping.signal.aborted) {
      const restMs = await update().catch((error: unknown) => {
        log.error({ err: error }, 'The watcher could not update its alerts');
        return MIN_REST_MS;
      });
      await delay(restMs);
    }
  }

  scanner.start(options.callsPerSecond);
  void keepUpdating();
  void flows?.keepSweeping(stopping.signal);
  shared.watchedHealth = (since) => findings.health(since);
  return {
    metricsUrl,
    async stop() {
      stopping.abort();
      await Promise.all(outboxes.map((outbox) => outbox.close(GRACE_MS)));
    },
  };
}
