import { formatDuration } from '../../../core/duration.js';
import { truncate } from '../../../core/json.js';
import { ON_FAILURE } from '../../../core/label.js';
import { iso } from '../../../core/time.js';
import type { StaleStep } from '../../../workflows/resume-format.js';
import type { Execution } from '../execution.js';
import { unresolvedFailures, stepAtFault } from '../failed-steps.js';
import { detailsOf } from '../failure.js';
import { hasTimedItselfOut, stepsOpenAtTimeout } from '../flow-timeout.js';
import { hideCredentialsInText } from '../hide-credentials.js';
import type { PendingWork } from '../pending.js';
import { unansweredSlotRequest } from '../slot-request.js';
import { staleOf, stepOfStale } from '../stale.js';
import type { Step } from '../step.js';
import { capitalized, stepCountEvidence, inQuotes, quote, stepTitle } from '../words.js';
import type { DiagnosisCode, Facts, Finding } from './diagnosis.js';
import { TOO_LARGE } from './error-wording.js';
import { readStep, waitAgain } from './remedies.js';
import { retryOffer } from './retry-remedy.js';
import { describeRemainingEffects, withFailedUndos } from './undo-rules.js';

type Close = NonNullable<Execution['close']>;

const pendingWorkOf = ({ substeps }: Step): PendingWork | undefined =>
  substeps.findLast(({ status }) => status === 'UNFINISHED')?.pending;

/** The steps that were open at the close. Those that may have had an effect come first. */
function unfinishedSteps({ trail, run }: Execution): Step[] {
  const rank = (step: Step): number => {
    const pending = pendingWorkOf(step);
    if (pending?.isRunning) return 0;
    return pending?.lastFailure ? 1 : 2;
  };
  return trail.steps
    .filter((step) => step.status === 'UNFINISHED' && step.runId === run.runId)
    .sort((a, b) => rank(a) - rank(b));
}

/** Only Describe knows whether a worker had taken an activity that was open at the close. */
function unfinishedEvidence(step: Step): string | undefined {
  const pending = pendingWorkOf(step);
  if (!pending) return undefined;
  const title = capitalized(stepTitle(step));
  const { isRunning, attempt, worker, startedAt, lastFailure } = pending;
  if (isRunning)
    return `${title} was running on the worker ${worker ?? 'unknown'} since ${iso(startedAt) ?? 'an unknown time'} (attempt ${attempt}). It may have had its effect, and may still run.`;
  if (lastFailure)
    return `${title} may have had its effect in an earlier attempt. It was waiting for attempt ${attempt} after failing with ${quote(lastFailure)}.`;
  // A pause can take an attempt from its worker, and a Nexus handler can be at work on one that still shows as scheduled.
  const isUntouched = attempt === 1 && !pending.isPaused && worker === undefined && step.type !== 'nexus';
  return isUntouched
    ? `${title} was still queued: no worker had taken it, so it had no effect.`
    : `${title} had not ended, and may have had its effect.`;
}

/** History has a local call only once its workflow task is stored. */
function lostTaskEvidence({ run: { lostTaskId } }: Execution, { status }: Close): string | undefined {
  if (lostTaskId === undefined || status === 'COMPLETED' || status === 'CONTINUED_AS_NEW') return undefined;
  return `A workflow task was cut off in event ${lostTaskId}. If it ran local steps or local activities, they may have had their effect, though history does not record them and nothing undid them.`;
}

function failed(execution: Execution, close: Close): Finding {
  const step = stepAtFault(execution);
  const { failure } = close;
  const others = unresolvedFailures(execution).filter(
    (other) => other !== step && !other.path.startsWith(`${ON_FAILURE}/`),
  );
  const isTooLarge = failure?.some(
    (link) => link.type === 'TOO_LARGE' || (link.type === 'ServerFailure' && TOO_LARGE.test(link.message)),
  );
  const payloadFault = isTooLarge ? 'PAYLOAD_TOO_LARGE' : undefined;
  const attempts = step && step.attempt > 1 ? ` after ${step.attempt} attempts` : '';
  const last = others.at(-1);
  // The other cleanup failures are undos, which have a rule of their own.
  const handlerFailures = (detailsOf(failure).cleanupFailures ?? []).filter((text) => text.startsWith(ON_FAILURE));
  return {
    code: payloadFault ?? (step ? 'STEP_FAILED' : 'WORKFLOW_FAILED'),
    summary: step
      ? `${capitalized(stepTitle(step))} failed${attempts}: ${quote(step.failure ?? failure)}.`
      : `The workflow failed: ${quote(failure)}.`,
    step,
    failure: step?.failure ?? failure,
    evidence: [
      `The run failed in event ${close.id} at ${iso(close.time)}${step ? `; the step begins at event ${step.eventId}` : ''}.`,
      ...handlerFailures.map((text) => `Cleanup failed at ${hideCredentialsInText(text, execution.credentials)}`),
      last &&
        `${others.length} ${step ? 'other ' : ''}step(s) failed, the last being ${stepTitle(last)}: ${quote(last.failure)}.`,
    ],
    remedies: [readStep(execution, step)],
  };
}

function stale(execution: Execution, write: StaleStep, close: Close): Finding {
  const { path, reason } = write;
  const step = stepOfStale(execution, write);
  return {
    code: 'STEP_FAILED',
    summary: `The retry stopped as STALE, since "${truncate(path, 200)}" ${reason}. If the change is a mistake, correct it and retry. If not, check what the step did, and choose a next action.`,
    step: step ?? stepAtFault(execution),
    failure: close.failure,
    evidence: [`The run failed in event ${close.id} at ${iso(close.time)}.`],
    remedies: step ? [{ ...readStep(execution, step), reason: 'Read what it sent, and its result.' }] : [],
  };
}

/** For a run that Temporal ended, which runs none of its code. */
function noCleanup({ trail }: Execution): string {
  const wasCutOff = trail.undos.some(({ outcome, work }) => !outcome && work.length > 0);
  return wasCutOff ? 'Its cleanup was cut off.' : 'No cleanup ran.';
}

/**
 * Temporal does not say whether the run timeout or the execution timeout passed. A YAML flow may enforce its own
 * timeout, and then ends through a short run timeout that is not the user's.
 */
function timeoutEvidence(execution: Execution): string | undefined {
  const { run, close, startedAt } = execution;
  const { runTimeoutMs, executionTimeoutMs = runTimeoutMs, previousRunId } = run.start ?? {};
  if (executionTimeoutMs === undefined || (run.isInterpreted && previousRunId !== undefined))
    return close && `It had been open for ${formatDuration(close.time - startedAt)}.`;
  const ofRun =
    runTimeoutMs && runTimeoutMs < executionTimeoutMs ? `, and ${formatDuration(runTimeoutMs)} for a run` : '';
  return `Its timeout is ${formatDuration(executionTimeoutMs)}${ofRun}.`;
}

function timedOut(execution: Execution, ending: string): Finding {
  const { run, runs } = execution;
  const hasCleanedUp = hasTimedItselfOut(execution);
  const open = hasCleanedUp ? stepsOpenAtTimeout(execution) : unfinishedSteps(execution);
  const [step] = open;
  const atStep = step ? ` while ${stepTitle(step)} was open` : '';
  const slotRequest = unansweredSlotRequest((hasCleanedUp ? runs.at(-2) : undefined) ?? run);
  const when = slotRequest ? ' while it waited for a concurrency slot' : atStep;
  const cleanup = hasCleanedUp ? 'It ran the undos that were due.' : noCleanup(execution);
  const { taskFault, resetPoints } = run;
  const wasNeverRun =
    resetPoints.length === 0 &&
    !taskFault &&
    run.lostTaskId === undefined &&
    !(run.isInterpreted && run.start?.previousRunId);
  return {
    code: 'TIMED_OUT',
    summary: `The execution reached its timeout${when}. ${cleanup}`,
    step,
    evidence: [
      ending,
      timeoutEvidence(execution),
      hasCleanedUp && stepCountEvidence(open.length, 'were open'),
      taskFault && `Its workflow task was failing with ${quote(taskFault.failure)}.`,
      wasNeverRun && 'No worker ever ran it.',
    ],
  };
}

/** A YAML run continues as new by itself, but not while its steps are running. */
function whatToDoAtLimit({ run }: Execution): string {
  if (!run.isInterpreted) return 'Its code must continue as new sooner.';
  const offloading = run.memo?.offloadAbove === undefined ? ', or turn on offloading (STEPTRAIL_PAYLOAD_STORE)' : '';
  return `Its concurrent steps produced more than one history can hold. Lower the \`concurrency\` of its lists${offloading}.`;
}

function terminated(execution: Execution, close: Close): Finding {
  const reason = close.reason ?? 'no reason given';
  const base = {
    step: unfinishedSteps(execution)[0],
    failure: execution.failure,
    evidence: [`Event ${close.id} at ${iso(close.time)}, by ${close.identity ?? 'an unknown caller'}.`],
  };
  const isServer = close.identity === undefined || close.identity === 'history-service';
  if (isServer && /history (size|count) exceeds|mutable state size exceeds/i.test(reason)) {
    return {
      ...base,
      code: 'HISTORY_LIMIT',
      summary: `Temporal terminated the run at a limit: "${reason}". ${whatToDoAtLimit(execution)}`,
    };
  }
  if (isServer && (TOO_LARGE.test(reason) || /GrpcMessageTooLarge|PayloadsTooLarge/.test(reason))) {
    return {
      ...base,
      code: 'PAYLOAD_TOO_LARGE',
      summary: `Temporal terminated the run for sending too much at once: ${inQuotes(truncate(reason, 300))}. Pass references, or start less work in one task.`,
    };
  }
  return {
    ...base,
    code: 'TERMINATED',
    summary: `The run was terminated: ${inQuotes(truncate(reason, 400))}. ${noCleanup(execution)}`,
  };
}

function finding(execution: Execution, close: Close): Finding {
  const ending = `Event ${close.id} at ${iso(close.time)}.`;
  switch (close.status) {
    case 'FAILED': {
      const write = staleOf(execution);
      return write ? stale(execution, write, close) : failed(execution, close);
    }
    case 'TERMINATED':
      return terminated(execution, close);
    case 'TIMED_OUT':
      return timedOut(execution, ending);
    case 'CANCELED': {
      const { reason, identity = 'an unknown caller' } = execution.run.cancelRequest ?? {};
      return {
        code: 'CANCELED',
        summary: `The run was cancelled by ${identity}${reason ? `: ${inQuotes(truncate(reason, 400))}` : ''}.`,
        evidence: [ending],
      };
    }
    case 'CONTINUED_AS_NEW':
      return {
        code: 'CONTINUED_AS_NEW',
        summary: `This run continued as new, as the run ${close.nextRunId ?? 'after it'}.`,
        evidence: [ending],
      };
    case 'COMPLETED': {
      const failures = unresolvedFailures(execution);
      const step = failures.at(-1);
      const despite = step
        ? `, though ${failures.length} step(s) failed, the last being ${stepTitle(step)}: ${quote(step.failure)}`
        : '';
      return {
        code: 'COMPLETED',
        summary: `The run completed${despite}.`,
        step,
        evidence: [ending],
        remedies: step ? [readStep(execution, step)] : [],
      };
    }
  }
}

/** A run that Temporal ended at a limit would only reach it again. */
const RETRIED_CODES: readonly DiagnosisCode[] = ['TIMED_OUT', 'TERMINATED'];

function endingOf({ execution, openChildren }: Facts, close: Close): Finding {
  const own = finding(execution, close);
  const unfinished = unfinishedSteps(execution);
  const toldOf = unfinished.slice(0, 2).filter(pendingWorkOf);
  const remainingEffects = close.status === 'CONTINUED_AS_NEW' ? [] : describeRemainingEffects(execution, toldOf);
  const evidence = [
    ...unfinished.slice(0, 2).map(unfinishedEvidence),
    stepCountEvidence(unfinished.length, 'were left unfinished'),
    ...(own.evidence ?? []),
    lostTaskEvidence(execution, close),
  ];
  const found = { ...own, evidence, remainingEffects, since: close.time, failedAt: close.time };
  if (close.nextRunId === undefined) {
    const isRetried = RETRIED_CODES.includes(found.code) || close.status === 'FAILED';
    if (!isRetried) return found;
    const { remedies, caveat } = retryOffer(execution, openChildren);
    return { ...found, retryCaveat: caveat, remedies: [...remedies, ...(found.remedies ?? [])] };
  }
  const follows =
    close.status !== 'CONTINUED_AS_NEW' &&
    `This is not final: the run ${close.nextRunId} follows, by a retry policy or a cron schedule.`;
  return {
    ...found,
    evidence: [follows, ...evidence],
    remedies: [waitAgain(execution, 'Follow the execution to its latest run.')],
  };
}

export function closedFinding(facts: Facts, close: Close): Finding {
  return withFailedUndos(facts.execution, endingOf(facts, close));
}
