import { z } from 'zod';
import { formatDuration } from '../../core/duration.js';
import { truncateLine } from '../../core/text.js';
import { iso } from '../../core/time.js';
import { earliestServerNow } from '../../project/temporal/server-clock.js';
import * as argument from '../catalog/arguments.js';
import { defineTool } from '../catalog/tool.js';
import { queuesInUse, type QueueInUse } from '../operations/queues-in-use.js';
import type { DeepReadonly } from '../replies/deep-readonly.js';
import { truncateRows, lines } from '../replies/outline.js';
import * as schemas from '../replies/schemas.js';
import {
  hasRecentHeartbeat,
  type Slots,
  type TaskQueue,
  type TaskType,
  type WorkerHeartbeat,
} from '../trail/task-queue.js';

const MAX_SHOWN = 50;

const taskTypeStats = z.object({
  backlog: schemas.maybeNumber.describe('About how many tasks wait. Null if the server does not say.'),
  backlogAgeMs: schemas.maybeNumber.describe('How long the oldest task has waited.'),
  pollers: z
    .array(z.object({ identity: z.string(), version: schemas.maybeText, lastPollAt: z.string() }))
    .describe('A dead worker stays listed for five minutes.'),
});

const slots = z.object({ used: z.number(), available: schemas.maybeNumber }).nullable();

const worker = z.object({
  identity: z.string(),
  version: schemas.maybeText,
  sdk: z.string(),
  state: z.enum(['running', 'silent', 'stopped']).describe('silent: it has missed two heartbeats.'),
  lastHeartbeatAt: z.string(),
  workflowSlots: slots,
  activitySlots: slots,
});

const queueInUse = z.object({
  taskQueue: z.string(),
  workers: z.array(z.string()).describe('The identities of its live workers.'),
  workflowTypes: z.array(z.string()).describe('The workflow types that have runs on it.'),
});

type ShownTaskType = DeepReadonly<z.output<typeof taskTypeStats>>;
type ShownWorker = DeepReadonly<z.output<typeof worker>>;

function showTaskType(queue: TaskQueue, type: TaskType): ShownTaskType {
  const latestFirst = queue[`${type}Pollers`].toSorted((a, b) => b.lastSeenAt - a.lastSeenAt).slice(0, MAX_SHOWN);
  return {
    backlog: queue.backlog?.[type]?.count ?? null,
    backlogAgeMs: queue.backlog?.[type]?.ageMs ?? null,
    pollers: latestFirst.map(({ identity, version = null, lastSeenAt }) => ({
      identity,
      version,
      lastPollAt: iso(lastSeenAt),
    })),
  };
}

function showWorker(beat: WorkerHeartbeat): ShownWorker {
  const { identity, version = null, sdk, at, hasShutDown } = beat;
  const showSlots = (given: Slots | undefined): ShownWorker['workflowSlots'] =>
    given ? { used: given.used, available: given.available ?? null } : null;
  const unlessStopped = hasRecentHeartbeat(beat, earliestServerNow()) ? 'running' : 'silent';
  return {
    identity,
    version,
    sdk,
    state: hasShutDown ? 'stopped' : unlessStopped,
    lastHeartbeatAt: iso(at),
    workflowSlots: showSlots(beat.workflowSlots),
    activitySlots: showSlots(beat.activitySlots),
  };
}

const nameOf = ({ identity, version }: { identity: string; version: string | null }): string =>
  `${truncateLine(identity, 100)}${version === null ? '' : ` (${truncateLine(version, 100)})`}`;

function taskTypeSummary(title: string, { backlog, backlogAgeMs, pollers }: ShownTaskType): string {
  const oldest = backlog && backlogAgeMs !== null ? `, the oldest ${formatDuration(backlogAgeMs)}` : '';
  return `${title}: ${pollers.length} poller(s), backlog ${backlog ?? 'unknown'}${oldest}.`;
}

function taskTypeText(title: string, shown: ShownTaskType): string {
  return lines(
    taskTypeSummary(title, shown),
    truncateRows(
      shown.pollers.map((poller) => `  ${nameOf(poller)} · last poll ${poller.lastPollAt}`),
      2500,
      () => 'They are in pollers.',
    ),
  );
}

function workerText(shown: ShownWorker): string {
  const inUse = (given: ShownWorker['workflowSlots']): string =>
    given?.available === null || !given
      ? String(given?.used ?? 'unknown')
      : `${given.used} of ${given.used + given.available}`;
  return `  ${nameOf(shown)} · ${shown.state} · last heartbeat ${shown.lastHeartbeatAt} · workflow slots ${inUse(shown.workflowSlots)} · activity slots ${inUse(shown.activitySlots)}`;
}

function inUseText({ taskQueue, workers, workflowTypes }: QueueInUse): string {
  const served =
    workers.length === 0 ? 'no worker' : `${workers.length} worker(s): ${truncateLine(workers.join(', '), 150)}`;
  return `  ${truncateLine(taskQueue, 100)} · ${served} · ${truncateLine(workflowTypes.join(', '), 250) || 'no workflow'}`;
}

export const workflowTaskQueues = defineTool({
  name: 'workflow_task_queues',
  title: "Get a task queue's workers and backlog",
  description:
    "Gives one task queue's pollers, deployment versions and backlog with its age, and each worker's slots and last heartbeat. It also lists the namespace's queues in use, with their workers and workflow types. " +
    'Use it after a diagnosis of NO_WORKER, VERSION_UNAVAILABLE or QUEUED, to tell a missing worker from a full one. For one execution, start with workflow_diagnose.',
  scope: 'read',
  effect: 'reads',
  command: { name: 'queue', words: ({ taskQueue }) => (taskQueue === undefined ? [] : [taskQueue]) },
  input: z.strictObject({ taskQueue: argument.name.optional().describe("Default the project's.") }),
  output: z.object({
    taskQueue: z.string(),
    currentVersion: schemas.maybeText,
    rampingVersion: schemas.maybeText,
    workflowTasks: taskTypeStats,
    activityTasks: taskTypeStats,
    workers: z.array(worker),
    inUse: z.array(queueInUse).describe("The namespace's queues that have runs or workers."),
    notices: schemas.notices,
  }),

  async run(args, { adapter }) {
    const temporal = await adapter.temporal();
    const { taskQueues, endpoint } = temporal;
    const { taskQueue = endpoint.taskQueue } = args;
    const inUse = await queuesInUse(temporal);
    const queue = await taskQueues.describe(taskQueue);
    const { workers = [], workflowPollers, activityPollers } = queue;
    const isCut = [workers, workflowPollers, activityPollers].some(({ length }) => length > MAX_SHOWN);
    const isInUseCut =
      !inUse.isWhole ||
      inUse.queues.some((each) => Math.max(each.workers.length, each.workflowTypes.length) > MAX_SHOWN);
    return {
      taskQueue,
      currentVersion: queue.currentVersion ?? null,
      rampingVersion: queue.rampingVersion ?? null,
      workflowTasks: showTaskType(queue, 'workflow'),
      activityTasks: showTaskType(queue, 'activity'),
      workers: workers
        .toSorted((a, b) => b.at - a.at)
        .slice(0, MAX_SHOWN)
        .map(showWorker),
      inUse: inUse.queues.map((each) => ({
        ...each,
        workers: each.workers.slice(0, MAX_SHOWN),
        workflowTypes: each.workflowTypes.slice(0, MAX_SHOWN),
      })),
      notices: [
        workers.length === 0 &&
          "No worker's heartbeat is known. Older SDKs and servers have none, and a worker's first comes a minute after its start.",
        isInUseCut && 'The namespace may have more queues, workers or workflow types than inUse shows.',
        isCut && `Only the ${MAX_SHOWN} most recently seen of each list are shown.`,
      ].filter((notice) => notice !== false),
    };
  },

  summary: ({ workflowTasks, activityTasks }) =>
    `${taskTypeSummary('Workflow tasks', workflowTasks)} ${taskTypeSummary('Activity tasks', activityTasks)}`,

  text: ({ taskQueue, currentVersion, rampingVersion, workflowTasks, activityTasks, workers, inUse, notices }) =>
    lines(
      `Task queue "${truncateLine(taskQueue)}".`,
      currentVersion !== null && `Current version: ${truncateLine(currentVersion)}.`,
      rampingVersion !== null && `Ramping version: ${truncateLine(rampingVersion)}.`,
      taskTypeText('Workflow tasks', workflowTasks),
      taskTypeText('Activity tasks', activityTasks),
      workers.length > 0 && ['Workers:', ...truncateRows(workers.map(workerText), 4000, () => 'They are in workers.')],
      notices,
      inUse.length > 0 && ['Queues in use:', ...truncateRows(inUse.map(inUseText), 3000, () => 'They are in inUse.')],
    ),
});
