import { collectDefaultMetrics, Counter, Gauge, Histogram, Registry } from 'prom-client';

/** The adapter's Prometheus metrics. No label holds a caller's text. */
export class Metrics {
  readonly registry = new Registry();
  readonly #inRegistry = { registers: [this.registry] };
  readonly toolCalls = new Counter({
    ...this.#inRegistry,
    name: 'steptrail_tool_calls_total',
    help: 'Tool calls, by outcome: OK or the error code.',
    labelNames: ['tool', 'outcome'],
  });
  readonly toolCallSeconds = new Histogram({
    ...this.#inRegistry,
    name: 'steptrail_tool_call_duration_seconds',
    help: 'Time taken by tool calls, waits included.',
    labelNames: ['tool'],
    buckets: [0.01, 0.05, 0.25, 1, 5, 15, 60],
  });
  readonly deliveries = new Counter({
    ...this.#inRegistry,
    name: 'steptrail_webhook_deliveries_total',
    help: 'Deliveries with a valid signature, by outcome: OK, REUSED, SKIPPED or the error code.',
    labelNames: ['hook', 'outcome'],
  });
  readonly refusals = new Counter({
    ...this.#inRegistry,
    name: 'steptrail_http_refusals_total',
    help: 'Requests that were refused, by HTTP status.',
    labelNames: ['status'],
  });
  readonly openWaits = new Gauge({
    ...this.#inRegistry,
    name: 'steptrail_open_waits',
    help: 'Calls that are waiting now.',
  });

  /** @param historyRequests Returns how many history requests to Temporal are open. */
  constructor(historyRequests: () => number) {
    collectDefaultMetrics({ register: this.registry });
    new Gauge({
      ...this.#inRegistry,
      name: 'steptrail_open_history_requests',
      help: 'History requests to Temporal that are open now. All waits on one run share one.',
      collect() {
        this.set(historyRequests());
      },
    });
  }
}
