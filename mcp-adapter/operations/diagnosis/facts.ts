import { LRUCache } from 'lru-cache';
import { hasCode, SteptrailError, unlessNotFound } from '../../../core/errors.js';
import { messageOf, ownValue } from '../../../core/json.js';
import { mapLimited } from '../../../core/map-limited.js';
import { memoized } from '../../../core/memoized.js';
import { earliestServerNow, isClockUnknown } from '../../../project/temporal/server-clock.js';
import type { Temporal } from '../../temporal/connect.js';
import { memoOf, type DescribedRun } from '../../temporal/run-info.js';
import type { TaskQueues } from '../../temporal/task-queues.js';
import { waitsForMessageOrTimer, unansweredSignal } from '../../trail/diagnosis/abandoned-rule.js';
import { lacksWorkflowWorker } from '../../trail/diagnosis/idle-run-rule.js';
import { outlastsCancellation } from '../../trail/diagnosis/cancel-rule.js';
import type { Facts, NexusTarget } from '../../trail/diagnosis/diagnosis.js';
import { stepThatChoseQueue } from '../../trail/diagnosis/host-queue.js';
import { mayBeLate } from '../../trail/diagnosis/slow-rules.js';
import { blockedQueueOf } from '../../trail/diagnosis/stalled-workers-rule.js';
import { queuedNexusOperations, queuesToDescribe } from '../../trail/diagnosis/worker-rules.js';
import type { Execution } from '../../trail/execution.js';
import type { TaskQueue } from '../../trail/task-queue.js';
import { childrenLeftOpen, childStatesOf, earlierChildStates } from './children.js';
import { Keepers } from './keepers.js';
import { findSlotHolders } from './slot-holders.js';
import { usualCallsOf, usualTimesFor } from './usual-times.js';

/** Many runs share a queue, but pollers that were read longer ago than this could pass for silent. */
const QUEUE_TTL_MS = 1500;

const HOLDERS_TTL_MS = 30_000;
const SETTINGS_TTL_MS = 1000;

/** The last description of each queue on a connection. Until the polls that it shows grow old, it proves a worker. */
const lastDescriptions = memoized<TaskQueues, [], LRUCache<string, TaskQueue>>(
  () => new LRUCache({ max: 1000, ttl: 60_000 }),
);

export type FactClients = Pick<
  Temporal,
  'executions' | 'expectations' | 'histories' | 'messages' | 'taskQueues' | 'visibility'
>;

/** Asks Temporal what the rules need beside an execution's history. It asks no worker about the execution itself. */
export class FactFinder {
  /** The queues that could not be described when last tried, so that a fault of their workers may have been missed. */
  readonly unreadQueues = new Set<string>();
  readonly #queues = new LRUCache<string, TaskQueue>({
    max: 1000,
    ttl: QUEUE_TTL_MS,
    fetchMethod: async (name) => {
      const queue = await this.clients.taskQueues.describe(name);
      lastDescriptions(this.clients.taskQueues).set(name, queue);
      this.unreadQueues.delete(name);
      return queue;
    },
  });
  readonly #nexusTargets = new LRUCache<string, NexusTarget>({
    max: 1000,
    ttl: QUEUE_TTL_MS,
    fetchMethod: (endpoint) => this.clients.taskQueues.nexusTarget(endpoint),
  });
  readonly #slotHolders = new LRUCache<string, Promise<Facts['slotHolders']>>({ max: 1000, ttl: HOLDERS_TTL_MS });
  readonly #expected = new LRUCache<string, Pick<Facts, 'expected' | 'settingsError'>>({
    max: 1000,
    ttl: SETTINGS_TTL_MS,
    memoMethod: (type) => this.#readExpectation(type),
  });
  readonly #keepers: Keepers;

  constructor(private readonly clients: FactClients) {
    this.#keepers = new Keepers(clients);
  }

  async about(execution: Execution): Promise<Facts> {
    // The rules ask whether something has taken too long, so use a lower bound on the server's time.
    const now = Math.max(earliestServerNow(), lastRecordedTime(execution));
    const { close, run, taskFault } = execution;
    // The children's states decide whether a reset can work, and whether a past reset has left the run waiting for a
    // closed child.
    const needsChildren = close
      ? !run.isInterpreted && close.status !== 'COMPLETED'
      : (taskFault ?? run.reset) !== undefined ||
        execution.openWork.some(({ step }) => stepThatChoseQueue(execution, step));
    const endpoints = queuedNexusOperations(execution).map(({ endpoint }) => endpoint);
    const [queues, nexusTargets, children, cronKeepsFailing, slotBlock] = await Promise.all([
      lookUp(queuesToDescribe(execution, now), (name) => this.#queue(name)),
      lookUp(endpoints, (endpoint) => this.#nexusTargets.fetch(endpoint)),
      needsChildren ? childStatesOf(this.clients.executions, [run]) : undefined,
      this.#cronKeepsFailing(execution),
      this.#keepers.blockOf(execution),
    ]);
    const found = { queues, nexusTargets, cronKeepsFailing, slotBlock, ...children };
    const facts = { execution, now, isClockUnknown: isClockUnknown(), ...found };
    if (close) return facts;
    return { ...facts, ...this.#expected.memo(execution.name), slotHolders: await this.#holdersFor(facts) };
  }

  /** The same facts, with those that only the warning rules need. */
  async forWarnings(facts: Facts): Promise<Facts> {
    const { execution, now } = facts;
    const { executions } = this.clients;
    const targetId = waitsForMessageOrTimer(execution) ? unansweredSignal(execution)?.operation?.targetId : undefined;
    const [queues, usual, usualCalls, target, children] = await Promise.all([
      this.#withOwnQueue(facts),
      usualTimesFor(this.clients, execution, now),
      outlastsCancellation(facts) ? usualCallsOf(this.clients, execution.name) : undefined,
      targetId === undefined ? undefined : executions.describe({ executionId: targetId }).catch(ignoreUnreadable),
      waitsForMessageOrTimer(execution) ? earlierChildStates(executions, execution) : undefined,
    ]);
    const signalled = target?.closedAs && { status: target.closedAs, at: target.closedAt };
    return { ...facts, queues, usual, usualCalls, signalled, ...children };
  }

  /** Whether the history of a run may show it OVERDUE or UNUSUALLY_SLOW, given the facts of its sketch. */
  async mayBeLate(facts: Facts, run: DescribedRun): Promise<boolean> {
    const usual = await usualTimesFor(this.clients, facts.execution, facts.now);
    const hasEarlierRuns = (run.firstRunId ?? run.runId) !== run.runId || memoOf(run)?.before !== undefined;
    return mayBeLate({ ...facts, usual }, { hasEarlierRuns, hasOwnSteps: run.marksRetries });
  }

  /** A queue that has workers is described about once a minute, however many runs sleep on it. */
  async #withOwnQueue(facts: Facts): Promise<Facts['queues']> {
    const { taskQueue } = facts.execution;
    if (facts.queues.has(taskQueue)) return facts.queues;
    const last = lastDescriptions(this.clients.taskQueues).get(taskQueue);
    if (last && !lacksWorkflowWorker({ ...facts, queues: new Map([[taskQueue, last]]) })) return facts.queues;
    const queue = await this.#queue(taskQueue);
    return queue ? new Map([...facts.queues, [taskQueue, queue]]) : facts.queues;
  }

  #holdersFor(facts: Facts): Promise<Facts['slotHolders']> | undefined {
    const blocked = blockedQueueOf(facts);
    if (!blocked) return undefined;
    const { taskQueue } = blocked;
    if (!this.#slotHolders.has(taskQueue)) {
      const expectationOf = (type: string): Facts['expected'] => this.#expected.memo(type).expected;
      const holders = findSlotHolders(this.clients, blocked, facts.execution.taskQueue, expectationOf).catch(
        (error: unknown) => {
          this.unreadQueues.add(taskQueue);
          if (!(error instanceof SteptrailError)) throw error;
          return undefined;
        },
      );
      this.#slotHolders.set(taskQueue, holders);
    }
    return this.#slotHolders.get(taskQueue);
  }

  /** A mistake in steptrail.yaml must not keep anyone from a diagnosis. */
  #readExpectation(type: string): Pick<Facts, 'expected' | 'settingsError'> {
    try {
      return { expected: ownValue(this.clients.expectations(), type) };
    } catch (error) {
      if (!hasCode(error, 'INVALID_DEFINITION')) throw error;
      return { settingsError: messageOf(error) };
    }
  }

  /** Undefined if the queue cannot be described. The rules then report that its workers are unknown. */
  #queue(name: string): Promise<TaskQueue | undefined> {
    return this.#queues.fetch(name).catch(() => {
      this.unreadQueues.add(name);
      return undefined;
    });
  }

  async #cronKeepsFailing({ id, close, run: { start } }: Execution): Promise<boolean> {
    if (close || !start?.isCronTick || !start.previousFailure || start.previousRunId === undefined) return false;
    const previous = await this.clients.histories.read(id, start.previousRunId).catch(unlessNotFound);
    return previous?.start?.previousFailure !== undefined;
  }
}

/**
 * Whether its verdict depends on other workflows, so that two runs with the same history can get different verdicts.
 */
export function dependsOnOthers(execution: Execution): boolean {
  if (execution.awaitedSlot) return true;
  const hasLeftChildren = execution.runs.some((run) => childrenLeftOpen(run).length > 0);
  return waitsForMessageOrTimer(execution) && (hasLeftChildren || unansweredSignal(execution) !== undefined);
}

/** The latest moment that Temporal has stamped on a run. A sketch's events have the times when work is due. */
function lastRecordedTime({ run, task, openWork, source }: Execution): number {
  return openWork.reduce(
    (latest, { substep }) => {
      const { startedAt = 0, heartbeatAt = 0, failedAt = 0 } = substep?.pending ?? {};
      return Math.max(latest, startedAt, heartbeatAt, failedAt);
    },
    Math.max(source.isSketch ? 0 : run.last.time, task?.state === 'started' ? task.since : 0),
  );
}

/** For `.catch`: ignores a workflow that cannot be read, such as one past retention or in another namespace. */
function ignoreUnreadable(error: unknown): undefined {
  if (!(error instanceof SteptrailError)) throw error;
  return undefined;
}

async function lookUp<T>(
  keys: readonly string[],
  find: (key: string) => Promise<T | undefined>,
): Promise<Map<string, T>> {
  const found = new Map<string, T>();
  await mapLimited([...new Set(keys)], async (key) => {
    const value = await find(key);
    if (value !== undefined) found.set(key, value);
  });
  return found;
}
