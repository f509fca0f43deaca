/** Whether anyone is there to take a run's queued work. */
import { HEARTBEAT } from '../../../core/heartbeats.js';
import { rateLimitOf } from '../../../core/rate-limits.js';
import type { Execution } from '../execution.js';
import type { Step, Substep } from '../step.js';
import {
  deploymentOf,
  isFull,
  isPolled,
  lastSeen,
  POLL_SILENCE_MS,
  servingPart,
  type TaskQueue,
  type TaskType,
} from '../task-queue.js';
import { stepTitle, timeAndAge } from '../words.js';
import type { Facts, Finding, Rule } from './diagnosis.js';
import { withAnotherHost } from './host-queue.js';
import { offerRepair, offerRestart, readQueue, waitAgain, type Remedy } from './remedies.js';

/** An idle worker takes a task at once. A sticky task first waits this long for the worker that had the run. */
const PICKUP_MS = { normal: 5000, sticky: 12_000 };
/** Longer than the 10 s that the server gives a Nexus handler to answer. */
const NEXUS_ATTEMPT_MS = 15_000;

export interface OpenActivity {
  readonly step: Step;
  readonly substep: Substep;
  readonly taskQueue: string;
}

export function openActivities(execution: Execution, status: 'PENDING' | 'RUNNING'): OpenActivity[] {
  return execution.openWork.flatMap(({ step, substep }) => {
    if (substep?.operation?.type !== 'activity' || substep.status !== status) return [];
    return {
      step,
      substep,
      taskQueue: substep.pending?.taskQueue ?? substep.operation.taskQueue ?? execution.taskQueue,
    };
  });
}

/** The task queues whose workers the rules would look at. */
export function queuesToDescribe(execution: Execution, now: number): string[] {
  const quiet = openActivities(execution, 'RUNNING').filter(({ substep }) => isQuiet(substep, now));
  const ofActivities = [...openActivities(execution, 'PENDING'), ...quiet].map(({ taskQueue }) => taskQueue);
  return [...new Set([...(execution.task ? [execution.taskQueue] : []), ...ofActivities])];
}

/** The Nexus operations that no handler has taken. */
export function queuedNexusOperations({
  openWork,
}: Execution): { step: Step; substep: Substep; endpoint: string; service: string }[] {
  return openWork.flatMap(({ step, substep }) =>
    substep?.operation?.nexus && substep.status === 'PENDING' ? { step, substep, ...substep.operation.nexus } : [],
  );
}

export function lastSignOfLife({ pending, startedAt }: Substep): number {
  return Math.max(pending?.heartbeatAt ?? 0, pending?.startedAt ?? startedAt);
}

/** Whether an attempt has been silent for long enough to doubt its worker. Steptrail's own are silent between heartbeats. */
export function isQuiet(substep: Substep, now: number): boolean {
  const usualSilenceMs = substep.label ? HEARTBEAT.intervalMs : 0;
  return now - lastSignOfLife(substep) > usualSilenceMs + PICKUP_MS.normal;
}

/** A pinned run's activities follow its version only on the queues that belong to that deployment. */
function pinnedVersionOn({ execution }: Facts, name: string, queue: TaskQueue): string | undefined {
  const pinned = execution.source.pending?.pinnedVersion;
  if (pinned === undefined || name === execution.taskQueue) return pinned;
  const versions = [queue.currentVersion, ...queue.activityPollers.map(({ version }) => version)];
  return versions.some((version) => version !== undefined && deploymentOf(version) === deploymentOf(pinned))
    ? pinned
    : undefined;
}

/** The part of a queue that can take this run's tasks. */
export function servingQueue(facts: Facts, name: string): TaskQueue | undefined {
  const queue = facts.queues.get(name);
  return queue && servingPart(queue, pinnedVersionOn(facts, name, queue), facts.now);
}

function pollerEvidence(queue: TaskQueue, type: TaskType, now: number): string {
  const pollers = queue[`${type}Pollers`];
  const backlog = queue.backlog?.[type]?.count;
  const seen =
    pollers.length === 0
      ? 'Temporal lists no live poller'
      : `The last poll was at ${timeAndAge(lastSeen(pollers), now)}; a dead worker stays listed for five minutes`;
  return `${seen}.${backlog ? ` Its backlog is about ${backlog}.` : ''}`;
}

interface UnservedTask {
  readonly taskQueue: string;
  readonly type: TaskType;
  readonly since: number;
  readonly step?: Step;
}

/** Undefined when versions are not why the task waits. */
export function versionUnavailable(
  facts: Facts,
  queue: TaskQueue,
  { taskQueue, type, step }: UnservedTask,
): Omit<Finding, 'evidence'> | undefined {
  const { execution, now } = facts;
  const pinned = pinnedVersionOn(facts, taskQueue, queue);
  const version = pinned ?? queue.currentVersion;
  const listed = new Set(queue[`${type}Pollers`].flatMap((poller) => poller.version ?? []));
  const polling = [...listed].filter((other) => other !== version && isPolled(queue, type, other, now));
  if (version === undefined && polling.length === 0) return undefined;

  const others = polling.length > 0 ? ` Workers of ${polling.join(', ')} poll it.` : '';
  const base = { code: 'VERSION_UNAVAILABLE', step, unserved: { taskQueue, type, version } } as const;
  if (pinned === undefined) {
    const lack =
      version === undefined
        ? 'has only versioned workers, and their deployment has no current version'
        : `has no worker of its current version ${version}`;
    return {
      ...base,
      summary: `The task queue "${taskQueue}" ${lack}.${others} Start one, or choose a version with \`temporal worker deployment set-current-version\`.`,
      remedies: [
        waitAgain(execution, 'Give the deployment a current version that has workers. The run then goes on by itself.'),
        readQueue(taskQueue),
      ],
    };
  }
  const target = polling.find((other) => other === queue.currentVersion && !execution.run.movedTo?.includes(other));
  const move = (to: string): Remedy =>
    offerRepair(
      execution,
      { action: 'move', version: to },
      'needs_decision',
      `If ${to} can replay this run, move it there. If it cannot, the run stops as NONDETERMINISM and can be moved back.`,
    );
  return {
    ...base,
    summary: `The run is pinned to the version ${pinned}, which has no worker on the task queue "${taskQueue}".${others}`,
    remedies: [
      waitAgain(execution, `Start a worker of ${pinned} first. The run then goes on by itself.`),
      ...(target === undefined ? [] : [move(target)]),
    ],
  };
}

function noWorkerFinding(facts: Facts, task: UnservedTask, serving: TaskQueue): Finding {
  const { execution, now, similarNames = [] } = facts;
  const { taskQueue, type, since, step } = task;
  const evidence = [
    `Queued since ${timeAndAge(since, now)}.`,
    pollerEvidence(serving, type, now),
    execution.run.cancelRequest && 'A cancellation waits too: it needs a worker.',
  ];
  const ofVersion = versionUnavailable(facts, facts.queues.get(taskQueue) ?? serving, task);
  if (ofVersion) return { ...ofVersion, since, evidence };

  const isOurs = execution.run.memo?.version !== undefined && taskQueue === execution.taskQueue;
  const how = isOurs ? '`steptrail worker` or `steptrail dev`' : 'a worker';
  const rateLimit = rateLimitOf(taskQueue, execution.taskQueue);
  const fix =
    rateLimit === undefined
      ? `Start ${how} on it, or check the queue's name.`
      : `It serves the rate limit "${rateLimit}". See that \`rateLimits\` in steptrail.yaml has that entry, and start or restart the workers.`;
  const [near] = similarNames;
  const restart = near !== undefined && type === 'workflow' ? offerRestart(execution, { taskQueue: near }) : [];
  return {
    code: 'NO_WORKER',
    summary: `No worker takes ${step ? stepTitle(step) : 'workflow tasks'} from the task queue "${taskQueue}". ${fix}`,
    step,
    since,
    unserved: { taskQueue, type },
    evidence: [
      near !== undefined &&
        `Queues with a similar name whose workers have served this type: ${similarNames.join(', ')}.`,
      ...evidence,
      type === 'activity' && 'A worker that sends no heartbeats looks the same while all its slots are taken.',
    ],
    remedies: [
      waitAgain(execution, 'Start a worker first. The run then goes on by itself.'),
      ...restart,
      readQueue(taskQueue),
    ],
  };
}

/**
 * A clock that is ahead makes a live worker look silent. Temporal measures the age of a queue's oldest task by its own
 * clock, and no queued task is older than that, which gives an upper bound on the current time.
 */
function boundedByBacklog(facts: Facts, { taskQueue, type, since }: UnservedTask): Facts {
  const backlog = facts.queues.get(taskQueue)?.backlog?.[type];
  return facts.isClockUnknown && backlog ? { ...facts, now: Math.min(facts.now, since + backlog.ageMs) } : facts;
}

export const noWorkflowWorker: Rule = (facts) => {
  const { task, taskQueue, run } = facts.execution;
  if (task?.state !== 'scheduled') return undefined;
  const unserved = { taskQueue, type: 'workflow', since: task.since } as const;
  const bounded = boundedByBacklog(facts, unserved);
  const queue = servingQueue(bounded, taskQueue);
  if (!queue || queue.workers?.some(({ workflowSlots }) => isFull(workflowSlots))) return undefined;
  const { now } = bounded;
  const lastPoll = lastSeen(queue.workflowPollers);
  const pickupMs = run.task?.isSticky ? PICKUP_MS.sticky : PICKUP_MS.normal;
  // A worker with a backlog polls constantly, so load cannot explain silence for as long as the task has waited.
  const isPassedOver = now - Math.max(task.since, lastPoll) > pickupMs;
  // Behind older tasks the bound is too loose to measure a few seconds since a poll.
  const mayBeLoad = facts.isClockUnknown && lastPoll > task.since;
  const isSilent = now - lastPoll > POLL_SILENCE_MS || (isPassedOver && !mayBeLoad);
  return isSilent ? noWorkerFinding(facts, unserved, queue) : undefined;
};

/**
 * A worker whose activity slots are full stops polling for activities, but still sends heartbeats and polls for
 * workflow tasks.
 */
function mayBeFull(
  { execution, now }: Facts,
  name: string,
  { workflowPollers, activityPollers, workers = [] }: TaskQueue,
): boolean {
  const runsActivities = ({ identity }: { identity: string }): boolean =>
    activityPollers.some((poller) => poller.identity === identity);
  // Its slots may have filled since its last heartbeat, which still shows that it lives.
  const lastSign = Math.max(
    lastSeen([...workflowPollers.filter(runsActivities), ...activityPollers]),
    ...workers.filter(runsActivities).map(({ at }) => at),
  );
  return (
    workers.some(({ activitySlots }) => (activitySlots?.used ?? 0) > 0) ||
    openActivities(execution, 'RUNNING').some(({ taskQueue }) => taskQueue === name) ||
    now - lastSign <= POLL_SILENCE_MS
  );
}

export const noActivityWorker: Rule = (facts) => {
  for (const { step, substep, taskQueue } of openActivities(facts.execution, 'PENDING')) {
    const since = substep.pending?.dueAt ?? substep.startedAt;
    const unserved = { taskQueue, type: 'activity', since, step } as const;
    const bounded = boundedByBacklog(facts, unserved);
    const queue = servingQueue(bounded, taskQueue);
    if (queue && since <= facts.now && !mayBeFull(bounded, taskQueue, queue))
      return withAnotherHost(facts, noWorkerFinding(facts, unserved, queue));
  }
  return undefined;
};

export const noNexusWorker: Rule = ({ execution, now, nexusTargets }) => {
  for (const { step, substep, endpoint, service } of queuedNexusOperations(execution)) {
    const target = nexusTargets?.get(endpoint);
    if (!target?.pollers) continue;
    const lastPoll = lastSeen(target.pollers);
    const failedAt = substep.pending?.failedAt ?? 0;
    // A live handler would have polled again on taking the attempt that last failed.
    const missedAnAttempt = failedAt - lastPoll > NEXUS_ATTEMPT_MS;
    if (now - lastPoll <= POLL_SILENCE_MS && !missedAnAttempt) continue;
    return {
      code: 'NO_WORKER',
      summary: `No worker handles ${stepTitle(step)} of the service "${service}" at the Nexus endpoint "${endpoint}". Start one on the task queue "${target.taskQueue}" in the namespace "${target.namespace}".`,
      step,
      since: step.startedAt,
      unserved: { taskQueue: target.taskQueue, type: 'nexus' },
      evidence: [
        `Scheduled at ${timeAndAge(step.startedAt, now)}.`,
        substep.pending?.holdReason,
        'A worker looks the same while all its slots are taken.',
      ],
      remedies: [waitAgain(execution, "Start the handler's worker first. The run then goes on by itself.")],
    };
  }
  return undefined;
};

/** Where a Nexus operation is sent, as a line of evidence. */
export function nexusEvidence({ nexusTargets }: Facts, substep: Substep | undefined): string | undefined {
  const nexus = substep?.operation?.nexus;
  if (!nexus) return undefined;
  const target = nexusTargets?.get(nexus.endpoint);
  const where = target ? `, served by the task queue "${target.taskQueue}" in "${target.namespace}"` : '';
  return `It goes to the service "${nexus.service}" at the Nexus endpoint "${nexus.endpoint}"${where}.`;
}
