import type { Client } from '@temporalio/client';
import { defaultPayloadConverter } from '@temporalio/common';
import { hasCode, unlessNotFound } from '../../core/errors.js';
import { asInteger } from '../../core/loose.js';
import { FIRING_WORKFLOW } from '../../core/names.js';
import { sha256 } from '../../platform/hash.js';
import type { Payloads } from '../../project/payloads/index.js';
import type { Gateway } from './gateway.js';
import type { ListPace } from './pace.js';
import { millis } from './parse/raw.js';
import { allOf, equals, IS_OPEN, startsWith } from './query.js';
import { rawEvents } from './raw-events.js';

const SUBJECT = 'The record of a firing';
/** With a delay, it puts no task on a queue. */
const NEVER = '3650 days';
const DELIVERED_SIGNAL = 'delivered';

export interface FiringRecord {
  readonly id: string;
  /** Names this firing of the cause, and no earlier or later one. */
  readonly runId: string;
  /** Both are by Temporal's clock. */
  readonly openedAt: number;
  readonly closedAt?: number;
  /** Whether the flow has been started for the firing, or has passed it over. */
  readonly isDelivered: boolean;
}

/**
 * Says, for all watchers, that a cause is firing for a flow. Like a lock, a record is a workflow that no worker runs: only one
 * can be open under an id. It stays open until the cause resolves, so retention cannot remove it, however long that takes.
 */
export class Firings {
  /** What the ids of this task queue's records begin with. */
  readonly #prefix: string;

  constructor(
    private readonly gateway: Gateway,
    private readonly client: Client,
    private readonly payloads: Payloads,
    private readonly pace: ListPace,
  ) {
    this.#prefix = `${FIRING_WORKFLOW}/${sha256(gateway.endpoint.taskQueue, 16)}/`;
  }

  idOf(cause: string, flowName: string): string {
    return `${this.#prefix}${cause}/${sha256(flowName, 16)}`;
  }

  /** The open record, or else the last one that Temporal still has. */
  async find(id: string): Promise<FiringRecord | undefined> {
    const request = { namespace: this.gateway.namespace, execution: { workflowId: id } };
    const found = await this.gateway
      .call(SUBJECT, (service) => service.describeWorkflowExecution(request))
      .catch(unlessNotFound);
    const info = found?.workflowExecutionInfo;
    if (!info) return undefined;
    return {
      id,
      runId: info.execution?.runId ?? '',
      openedAt: millis(info.startTime) ?? 0,
      closedAt: millis(info.closeTime),
      // The signal is the only event that can follow the start of an open record.
      isDelivered: asInteger(info.historyLength) > 1,
    };
  }

  /** Opens a record that holds the alert, unless one is open already. */
  async open(id: string, alert: object): Promise<void> {
    await this.gateway.call(SUBJECT, () =>
      this.client.workflow.start(FIRING_WORKFLOW, {
        workflowId: id,
        taskQueue: FIRING_WORKFLOW,
        args: [alert],
        startDelay: NEVER,
        workflowIdConflictPolicy: 'USE_EXISTING',
      }),
    );
  }

  /** The alert of the watcher that opened it. */
  async alertOf({ id, runId }: FiringRecord): Promise<unknown> {
    const [first] = await rawEvents(this.gateway, { executionId: id, runId }, 1);
    const [payload = {}] = first?.workflowExecutionStartedEventAttributes?.input?.payloads ?? [];
    return defaultPayloadConverter.fromPayload(await this.payloads.open(payload));
  }

  markDelivered({ id, runId }: FiringRecord): Promise<void> {
    return this.#unlessClosed(() => this.client.workflow.getHandle(id, runId).signal(DELIVERED_SIGNAL));
  }

  close({ id, runId }: FiringRecord): Promise<void> {
    return this.#unlessClosed(() => this.client.workflow.getHandle(id, runId).terminate('Resolved'));
  }

  /** This task queue's open records. */
  async list(): Promise<{ readonly id: string; readonly cause: string }[]> {
    const query = allOf(equals('WorkflowType', FIRING_WORKFLOW), IS_OPEN, startsWith('WorkflowId', this.#prefix));
    const ids: string[] = [];
    let nextPageToken: Uint8Array | undefined;
    do {
      const request = { namespace: this.gateway.namespace, query, nextPageToken };
      const page = await this.pace.run(() =>
        this.gateway.call('The list', (service) => service.listWorkflowExecutions(request)),
      );
      ids.push(...page.executions.flatMap(({ execution }) => execution?.workflowId ?? []));
      ({ nextPageToken } = page);
    } while (nextPageToken.length > 0);
    return ids.map((id) => ({ id, cause: id.slice(this.#prefix.length, id.lastIndexOf('/')) }));
  }

  /** Another watcher may have closed it. */
  async #unlessClosed(work: () => Promise<unknown>): Promise<void> {
    await this.gateway.call(SUBJECT, work).catch((error: unknown) => {
      if (!hasCode(error, 'NOT_RUNNING')) unlessNotFound(error);
    });
  }
}
