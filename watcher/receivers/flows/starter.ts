/**
 * Starts one flow when a cause fires and when it resolves. Any number of watchers may do so at once, and be killed at
 * any point.
 */
import type { Logger } from 'pino';
import { hasCode, SteptrailError, unlessNotFound } from '../../../core/errors.js';
import { startOnce } from '../../../mcp-adapter/operations/start.js';
import type { Temporal } from '../../../mcp-adapter/temporal/connect.js';
import type { FiringRecord } from '../../../mcp-adapter/temporal/firings.js';
import { awaitDevCode } from '../../../project/dev/code.js';
import type { ProjectFlow } from '../../../project/flows/flow.js';
import { startOnFault } from '../../../project/triggers/fault.js';
import type { Project } from '../../../project/project.js';
import { resolvedTextAfter } from '../../alert-text.js';
import type { Alert } from '../../alert.js';
import { executionIdOf } from './run-ids.js';

/** A retry would not fix these errors until the flow's file is changed. */
const REFUSALS = ['INVALID_INPUT', 'INVALID_DEFINITION', 'TOO_LARGE'];

/** Its times are by Temporal's clock. */
export class FlowStarter {
  constructor(
    private readonly temporal: Temporal,
    private readonly project: Project,
    private readonly flow: ProjectFlow,
    private readonly log: Logger,
  ) {}

  /** @param seenAt When Temporal last showed the cause. */
  async fire(alert: Alert, seenAt: number): Promise<void> {
    const { firings } = this.temporal;
    const id = firings.idOf(alert.cause, this.flow.name);
    let record = await firings.find(id);
    const resolvedAt = record && (record.closedAt ?? (await this.#closeIfResolved(record)));
    // This sighting is stale: another watcher has already resolved that firing.
    if (resolvedAt !== undefined && seenAt <= resolvedAt) return;
    if (!record || resolvedAt !== undefined) {
      await firings.open(id, alert);
      record = await firings.find(id);
    }
    if (record && record.closedAt === undefined) await this.#deliverFiring(record);
  }

  /**
   * @param absentSince Since when everything has been examined, and the cause not found.
   * @param alert Absent when this watcher did not see the cause fire.
   */
  async resolve(cause: string, absentSince: number, alert?: Alert): Promise<void> {
    const { firings } = this.temporal;
    const record = await firings.find(firings.idOf(cause, this.flow.name));
    // A record that is newer than the scan may be of the cause's next firing.
    if (!record || record.closedAt !== undefined || absentSince <= record.openedAt) return;
    await this.#deliverFiring(record);
    const last = alert ?? (await this.#storedAlert(record));
    await this.#start(record, { ...last, state: 'resolved', text: alert?.text ?? resolvedTextAfter(last.text) });
    await firings.close(record);
  }

  /**
   * A watcher may have been killed after starting the flow for a resolved alert, and before closing the record. This
   * closes the record, and returns when the cause resolved.
   */
  async #closeIfResolved(record: FiringRecord): Promise<number | undefined> {
    const { executions, firings } = this.temporal;
    const executionId = executionIdOf(this.flow.name, record, 'resolved');
    const run = await executions.describe({ executionId }).catch(unlessNotFound);
    if (run) await firings.close(record);
    return run?.startedAt;
  }

  /** The run's id alone would not do: Temporal forgets a closed run, and a cause may outlast that. */
  async #deliverFiring(record: FiringRecord): Promise<void> {
    if (record.isDelivered) return;
    // Watchers see different members, and must agree on the result of `if`.
    if (await this.#start(record, await this.#storedAlert(record))) await this.temporal.firings.markDelivered(record);
  }

  async #storedAlert(record: FiringRecord): Promise<Alert> {
    return (await this.temporal.firings.alertOf(record)) as Alert;
  }

  /** Returns false if the flow cannot take this alert. */
  async #start(record: FiringRecord, alert: Alert): Promise<boolean> {
    const { temporal, project, flow, log } = this;
    const executionId = executionIdOf(flow.name, record, alert.state);
    const about = { flow: flow.name, cause: alert.cause, state: alert.state };
    try {
      const start = startOnFault(flow, alert, project.settings().vars);
      if (!start) return true;
      if (temporal.endpoint.isEmbedded) await awaitDevCode(project);
      const { reused } = await startOnce(temporal, project, {
        ...start,
        name: flow.name,
        executionId,
        trigger: 'fault',
      });
      if (!reused) log.info({ ...about, executionId }, 'Started a flow on a fault');
      return true;
    } catch (error) {
      // Another watcher has started it, with what that one saw.
      if (hasCode(error, 'ALREADY_STARTED')) return true;
      if (!(error instanceof SteptrailError) || !REFUSALS.includes(error.code)) throw error;
      log.error(about, `${flow.name} was not started on a fault. ${error.message}`);
      return false;
    }
  }
}
