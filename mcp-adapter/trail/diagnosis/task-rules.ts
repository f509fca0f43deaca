/** A workflow task that fails. Temporal tries it again for ever, and the run does nothing meanwhile. */
import { formatDuration } from '../../../core/duration.js';
import { ownValue } from '../../../core/json.js';
import type { TaskFault } from '../events.js';
import type { Execution } from '../execution.js';
import { isEncrypted, plainFailure, recordedErrorOf, type Failure } from '../failure.js';
import { isMessage } from '../reset-plan.js';
import { DEFAULT_TASK_TIMEOUT_MS } from '../run-history-builder.js';
import type { Step, Substep } from '../step.js';
import { taskBackoffLeft } from '../task-backoff.js';
import { quote, timeAndAge } from '../words.js';
import type { DiagnosisCode, Facts, Finding, Rule } from './diagnosis.js';
import { theWorker } from './error-evidence.js';
import { DEADLOCK, NONDETERMINISM, PAYLOAD_UNAVAILABLE, TOO_LARGE, UNKNOWN_TYPE } from './error-wording.js';
import { offerRepair, offerReset, offerRestart, readStep, terminate, waitAgain, type Remedy } from './remedies.js';
import { noWorkflowWorker } from './worker-rules.js';

type RecordedFault = NonNullable<Execution['taskFault']>;

/** A reset must be made before the next attempt, which may succeed and begin work that the reset would repeat. */
const MIN_WAIT_SAVED_MS = 20_000;

const atLimit = (what: string, setting: string): string =>
  `The workflow has more ${what} open than the server allows. Raise ${setting} in its dynamic configuration, or have the code open fewer at once`;

/** By Temporal's WorkflowTaskFailedCause. The others are commands that are not well formed. */
const REJECTIONS: Readonly<Record<string, string>> = {
  PENDING_ACTIVITIES_LIMIT_EXCEEDED: atLimit('activities', 'limit.numPendingActivities.error'),
  PENDING_CHILD_WORKFLOWS_LIMIT_EXCEEDED: atLimit('children', 'limit.numPendingChildExecutions.error'),
  PENDING_SIGNALS_LIMIT_EXCEEDED: atLimit('signals to other workflows', 'limit.numPendingSignals.error'),
  PENDING_REQUEST_CANCEL_LIMIT_EXCEEDED: atLimit(
    'requests to cancel other workflows',
    'limit.numPendingCancelRequests.error',
  ),
  PENDING_NEXUS_OPERATIONS_LIMIT_EXCEEDED: atLimit(
    'Nexus operations',
    'component.nexusoperations.limit.operation.concurrency',
  ),
  BAD_SEARCH_ATTRIBUTES:
    'The server refuses a search attribute that the workflow sets. Register it with `temporal operator search-attribute create`, which needs no deploy, or correct its value',
  BAD_SCHEDULE_NEXUS_OPERATION_ATTRIBUTES:
    'The server refuses a Nexus operation. If its endpoint is missing, create it with `temporal operator nexus endpoint create`, which needs no deploy',
  FEATURE_DISABLED:
    'The workflow uses a feature that is off on this server. Turn it on in the dynamic configuration, which needs no deploy',
  BAD_BINARY: "The worker's build is marked as bad in this namespace. Run another build, or remove the mark",
};

const MALFORMED =
  'The server refuses a command of the workflow. Correct the code that issues it, or the limit that it names';

function causeOf(fault: TaskFault, failure: Failure | undefined, workflowType: string): [DiagnosisCode, string] {
  const message = failure ? recordedErrorOf(failure).message : '';
  const isFromServer = failure?.[0]?.type === 'ServerFailure';
  if (fault.kind === 'nondeterminism' || NONDETERMINISM.test(message))
    return [
      'NONDETERMINISM',
      'The workflow code no longer matches this history: it has changed, or is not deterministic. Roll a change back, or guard it with a patch',
    ];
  if (fault.kind === 'tooLarge' || (isFromServer && TOO_LARGE.test(message)))
    return [
      'PAYLOAD_TOO_LARGE',
      'The workflow sends more than Temporal accepts, so its task fails again and again. Pass a reference in place of the data',
    ];
  if (fault.kind === 'rejected') return ['COMMAND_REJECTED', ownValue(REJECTIONS, fault.cause) ?? MALFORMED];
  if (fault.kind === 'storage' || PAYLOAD_UNAVAILABLE.test(message))
    return [
      'PAYLOAD_UNAVAILABLE',
      "The worker cannot read or store one of the run's payloads. Restore what it lacks: the payload store or space in it, the stored value, the key or the codec",
    ];
  if (UNKNOWN_TYPE.test(message))
    return [
      'UNKNOWN_WORKFLOW_TYPE',
      `The worker does not have the workflow type "${workflowType}". Check the name and the queue, or deploy it`,
    ];
  if (DEADLOCK.test(message))
    return ['WORKFLOW_CODE_FAILING', 'The workflow code did not yield in time: it blocks, or its worker is overloaded'];
  if (isEncrypted(failure))
    return [
      'WORKFLOW_CODE_FAILING',
      'The workflow task fails, either in its code or because the worker lacks a workflow type or an encryption key',
    ];
  return ['WORKFLOW_CODE_FAILING', 'The workflow code throws, and Temporal retries its task until a fix is deployed'];
}

/**
 * A step at or before the point where the code and the history diverge. The run's first, if the SDK's message does not
 * say.
 */
function stepBeforeMismatch({ trail, run }: Execution, message: string): Step | undefined {
  const steps = trail.steps.filter((step) => step.runId === run.runId && !isMessage(step));
  const [, eventId] = /(?:HistoryEvent\(id: |handling event |EventI[dD]: ?)(\d+)/.exec(message) ?? [];
  const [, name] = /of scheduled event '(.+?)' does not match/.exec(message) ?? [];
  const hasName = ({ operation }: Step | Substep): boolean =>
    [operation?.name, operation?.activityId, operation?.childId].includes(name);
  const byEvent = eventId === undefined ? undefined : steps.findLast((step) => step.eventId <= Number(eventId));
  const byName = name === undefined ? undefined : steps.find((step) => [step, ...step.substeps].some(hasName));
  return byEvent ?? byName ?? steps[0];
}

/** Offers to move a run back, if it was moved to a version that cannot replay it. */
function moveBack(execution: Execution): Remedy[] {
  const { lastVersion: version, movedTo } = execution.run;
  if (version === undefined || !movedTo || execution.source.pending?.pinnedVersion === version) return [];
  const reason = `The move caused this. Move it back to ${version}, where it goes on once that version has a worker.`;
  return [offerRepair(execution, { action: 'move', version }, 'none', reason)];
}

/** The finding for a task that fails as recorded, or that would if the run woke. */
function failingTask(facts: Facts, fault: TaskFault, failure: Failure | undefined): Finding {
  const { execution, similarNames = [] } = facts;
  const [code, text] = causeOf(fault, failure, execution.name);
  const found = { code, failure, summary: `${text}: ${quote(failure)}.` };
  const wait = waitAgain(execution, 'Fix the cause first. The run then goes on by itself.');
  const giveUp = terminate(execution, 'Only if the cause will not be fixed: this ends the run with no cleanup.');
  if (code === 'NONDETERMINISM') {
    const step = stepBeforeMismatch(execution, failure ? recordedErrorOf(failure).message : '');
    const reset = offerReset(facts, step, 'If the new code is to stay, go back to before the mismatch.');
    return {
      ...found,
      step,
      remedies: [
        ...moveBack(execution),
        waitAgain(execution, 'Roll back or patch the code first. The run then goes on, and loses nothing.'),
        ...reset,
        giveUp,
      ],
    };
  }

  const [near] = code === 'UNKNOWN_WORKFLOW_TYPE' ? similarNames : [];
  const restart = near === undefined ? [] : offerRestart(execution, { workflowType: near });
  // Between the attempts of a failing task, Temporal can wait for minutes. A reset that has just been tried did not help.
  const { reset, resetPoints } = execution.run;
  const wasJustReset = reset !== undefined && reset.id > (resetPoints.at(-1) ?? 0);
  const savesTheWait =
    taskBackoffLeft(execution, facts.now) > MIN_WAIT_SAVED_MS && !wasJustReset
      ? offerReset(facts, undefined, 'Fix the cause first. This runs the task at once, to save the wait.')
      : [];
  return {
    ...found,
    evidence: [near !== undefined && `Types in use on its queue: ${similarNames.join(', ')}.`],
    remedies: [...restart, wait, ...savesTheWait, giveUp, readStep(execution)],
  };
}

function timedOut(facts: Facts, { worker }: RecordedFault): Finding {
  const { execution } = facts;
  const limit = formatDuration(execution.run.start?.taskTimeoutMs ?? DEFAULT_TASK_TIMEOUT_MS);
  const evidence = [worker && `The attempt that history records was on ${theWorker(facts, worker)}.`];
  // A worker that dies causes one timeout. Repeated timeouts do not go away by themselves.
  if ((execution.task?.attempt ?? 1) > 2) {
    return {
      code: 'WORKFLOW_CODE_FAILING',
      summary: `The workflow task times out again and again (limit ${limit}). The worker is too slow for it, as when it is overloaded or replays a long history, or the code or a local activity blocks or crashes the worker.`,
      evidence: [...evidence, `Its history has ${execution.run.last.id} events.`],
      remedies: [
        waitAgain(execution, "See the worker's load and log, and fix the cause first. The run then goes on by itself."),
        terminate(execution, 'Only if the cause will not be fixed: this ends the run with no cleanup.'),
      ],
    };
  }
  return {
    code: 'WORKER_LOST',
    summary: `A worker took the workflow task and did not answer within ${limit}. It died, was blocked or is too slow. Temporal offers the task again.`,
    evidence,
    remedies: [waitAgain(execution, 'Make sure that a worker runs. It then goes on by itself.')],
  };
}

function recordedEvidence(
  { execution: { task, run }, now }: Facts,
  { id, time }: RecordedFault,
): (string | false | undefined)[] {
  return [
    `Recorded in event ${id} at ${timeAndAge(time, now)}. Later attempts write nothing, so the error may have changed since.`,
    run.cancelRequest && 'A cancellation waits too: it needs a workflow task to succeed.',
    task && task.attempt > 1 && `The workflow task is on attempt ${task.attempt}.`,
  ];
}

export const taskFailing: Rule = (facts) => {
  const { taskFault } = facts.execution;
  if (!taskFault) return undefined;
  const { fault, failure, time } = taskFault;
  const found = fault.kind === 'timeout' ? timedOut(facts, taskFault) : failingTask(facts, fault, failure);
  const noWorker = noWorkflowWorker(facts);
  const { movedTo, lastVersion } = facts.execution.run;
  const wasMovedBack = lastVersion !== undefined && movedTo?.at(-1) === lastVersion;
  // If the run's version has no worker after a timeout, or after a move back to it, the missing version is the real
  // cause.
  if ((fault.kind === 'timeout' || wasMovedBack) && noWorker?.code === 'VERSION_UNAVAILABLE') return noWorker;
  return {
    ...found,
    since: time,
    failedAt: time,
    evidence: [...(found.evidence ?? []), ...recordedEvidence(facts, taskFault), noWorker?.summary],
  };
};

/** A run that sleeps has no task that could fail, but a query makes a worker replay it. */
export const replayFails: Rule = (facts) => {
  const { replayError } = facts;
  if (replayError === undefined) return undefined;
  const isKnownReplayFault = [NONDETERMINISM, UNKNOWN_TYPE, PAYLOAD_UNAVAILABLE].some((wording) =>
    wording.test(replayError),
  );
  if (!isKnownReplayFault) return undefined;
  const found = failingTask(facts, { kind: 'code' }, plainFailure(replayError, 'QueryFailed'));
  return {
    ...found,
    evidence: ['A worker failed to replay the run when asked just now. History will show it only when the run wakes.'],
  };
};
