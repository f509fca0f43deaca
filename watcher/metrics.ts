/** The watcher's Prometheus metrics. They name workflows, so they have a port of their own, apart from that of `serve`. */
import { createServer } from 'node:http';
import { collectDefaultMetrics, Gauge, Registry } from 'prom-client';
import { truncate } from '../core/json.js';
import { tally, type Group, type Tally } from '../mcp-adapter/operations/health/groups.js';
import { listen } from '../platform/listen.js';
import { serverNow } from '../project/temporal/server-clock.js';
import type { Snapshot } from './findings.js';
import type { Outbox } from './outbox.js';

/** The limit applies to the life of the process, so that Prometheus's series are bounded too. */
const MAX_WORKFLOWS = 100;
const OTHER_WORKFLOWS = '(other)';
const NAME_BYTES = 100;

export interface Measured extends Snapshot {
  readonly fullScanSince: number | undefined;
  readonly isReachable: boolean;
  readonly outboxes: readonly Pick<Outbox, 'receiver' | 'waiting'>[];
}

/** A task queue's fault affects every workflow on the queue. A schedule's fault has no members. */
function countsOf({ members, workflowName, count }: Group): Tally[] {
  return members.length > 0 ? tally(members, (member) => [member.workflowName]) : [{ value: workflowName, count }];
}

export class WatchMetrics {
  readonly registry = new Registry();
  readonly #workflows = new Set<string>();
  readonly #faults = this.#gauge('faults', 'Executions and schedules at fault.', ['code', 'workflow']);
  readonly #warnings = this.#gauge('warnings', 'Executions that have a warning.', ['code', 'workflow']);
  readonly #approval = this.#gauge('oldest_approval_age_seconds', 'How long the oldest approval has waited, or 0.');
  readonly #wholeScan = this.#gauge(
    'last_whole_scan_timestamp_seconds',
    'Every run and schedule has been examined since this time. 0 if there is no such time.',
  );
  readonly #reachable = this.#gauge('temporal_reachable', '1 while the watcher can read Temporal, or 0.');
  readonly #waiting = this.#gauge('alerts_undelivered', 'Alerts that a receiver has not accepted yet.', ['receiver']);

  set({ faults, warnings, approvalSince, fullScanSince = 0, isReachable, outboxes }: Measured): void {
    this.#count(
      this.#faults,
      faults.map(({ group }) => group),
    );
    this.#count(this.#warnings, warnings);
    this.#approval.set(approvalSince === undefined ? 0 : Math.max(0, serverNow() - approvalSince) / 1000);
    this.#wholeScan.set(fullScanSince / 1000);
    this.#reachable.set(Number(isReachable));
    for (const { receiver, waiting } of outboxes) this.#waiting.set({ receiver: receiver.name }, waiting);
  }

  /** Serves /metrics until `stopping` aborts, and returns its URL. */
  async serve(host: string, port: number, stopping: AbortSignal): Promise<string> {
    const { registry } = this;
    collectDefaultMetrics({ register: registry });
    const server = createServer((request, response) => {
      if (request.url?.split('?')[0] !== '/metrics') response.writeHead(404).end('The metrics are at /metrics.');
      else
        registry.metrics().then(
          (text) => response.writeHead(200, { 'content-type': registry.contentType }).end(text),
          () => response.writeHead(500).end(),
        );
    });
    return `http://${await listen(server, { host, port, signal: stopping }, '--metrics-port')}/metrics`;
  }

  #gauge(name: string, help: string, labelNames: readonly string[] = []): Gauge {
    return new Gauge({ name: `steptrail_${name}`, help, labelNames, registers: [this.registry] });
  }

  #count(gauge: Gauge, groups: readonly Group[]): void {
    gauge.reset();
    for (const group of groups)
      for (const { value, count } of countsOf(group))
        gauge.inc({ code: group.code, workflow: this.#labelOf(value ?? '') }, count);
  }

  #labelOf(workflowName: string): string {
    const name = truncate(workflowName.toWellFormed(), NAME_BYTES);
    if (this.#workflows.size < MAX_WORKFLOWS) this.#workflows.add(name);
    return this.#workflows.has(name) ? name : OTHER_WORKFLOWS;
  }
}
