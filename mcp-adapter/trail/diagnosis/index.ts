import { truncateLine } from '../../../core/text.js';
import { iso } from '../../../core/time.js';
import { debounceOutcomeText } from '../debounce.js';
import type { Execution } from '../execution.js';
import { unresolvedFailures } from '../failed-steps.js';
import { inQuotes, quote, stepTitle } from '../words.js';
import { closedFinding } from './closed-rules.js';
import { isFault, type Facts, type Finding, type Rule } from './diagnosis.js';
import { errorEvidence } from './error-evidence.js';
import { childLost, paused } from './blocked-rules.js';
import { debouncing, rateLimited, waitingForSlot } from './limit-rules.js';
import { stepFailing } from './loop-rules.js';
import { workerLost } from './lost-worker-rules.js';
import { failedNotifications } from './notifications.js';
import { overdue } from './overdue-rule.js';
import { cronFailing, localActivityRetrying, stepPolling, stepRetrying, workflowRetrying } from './retry-rules.js';
import { workersStalled } from './stalled-workers-rule.js';
import { replayFails, taskFailing } from './task-rules.js';
import {
  cancelPending,
  idle,
  queued,
  stepRunning,
  taskRunning,
  timingOut,
  unknown,
  unknownFromFile,
  waitingForInput,
  waitingForTimer,
  waitingToStart,
} from './waiting-rules.js';
import { noActivityWorker, noNexusWorker, noWorkflowWorker } from './worker-rules.js';

export const ENCRYPTED_NOTICE =
  "Payloads are encrypted or encoded, so values, error messages and Steptrail's step names, retries and waits cannot be known. Set STEPTRAIL_ENCRYPTION_KEYS or TEMPORAL_CODEC_ENDPOINT.";

/** The first that applies is the diagnosis, so a rule that explains more comes earlier. */
const OPEN_RULES: readonly Rule[] = [
  timingOut,
  paused,
  taskFailing,
  replayFails,
  workerLost,
  noWorkflowWorker,
  noActivityWorker,
  noNexusWorker,
  workersStalled,
  childLost,
  stepRetrying,
  localActivityRetrying,
  stepFailing,
  cancelPending,
  workflowRetrying,
  cronFailing,
  waitingToStart,
  debouncing,
  waitingForSlot,
  waitingForInput,
  unknownFromFile,
  stepPolling,
  stepRunning,
  taskRunning,
  rateLimited,
  queued,
  waitingForTimer,
  idle,
];

function openFinding(facts: Facts): Finding {
  let found: Finding | undefined;
  for (const rule of OPEN_RULES) found ??= rule(facts);
  found ??= unknown(facts.execution);
  if (!isFault(found.code)) found = overdue(facts, found) ?? found;
  const failures = isFault(found.code) ? [] : unresolvedFailures(facts.execution);
  const last = failures.at(-1);
  return last
    ? {
        ...found,
        evidence: [
          ...(found.evidence ?? []),
          `${failures.length} step(s) failed earlier, the last being ${stepTitle(last)}: ${quote(last.failure)}.`,
        ],
      }
    : found;
}

/** Says that a run was made from an earlier one, since its times and its first steps are then not all its own. */
export function retryNotice({ run: { reset, memo, start } }: Execution): string | undefined {
  const because = (reason: string | undefined): string =>
    reason === undefined ? '' : `: ${inQuotes(truncateLine(reason, 200))}`;
  if (reset)
    return `This run was reset from the run ${reset.baseRunId ?? 'before it'} at ${iso(reset.time)}${because(reset.reason)}. Its start time is that of the reset, and earlier steps keep their original times.`;
  if (memo?.resumedFrom === undefined || !start) return undefined;
  return `This run resumed the run ${memo.resumedFrom} at ${iso(start.time)}${because(memo.resumeReason)}. The execution's times count from its first run.`;
}

/** Diagnoses one execution. It does not look into children. */
export function examine(facts: Facts): Finding {
  const { execution } = facts;
  const found = execution.close ? closedFinding(facts, execution.close) : openFinding(facts);
  const evidence = [
    execution.run.isEncrypted && ENCRYPTED_NOTICE,
    ...failedNotifications(execution, found),
    ...(found.evidence ?? []),
    ...errorEvidence(facts, found),
    retryNotice(execution),
    debounceOutcomeText(execution.run),
    facts.settingsError !== undefined && `\`expect\` was not applied: ${facts.settingsError}`,
  ];
  return { ...found, evidence: evidence.filter(Boolean) };
}
