import { z } from 'zod';
import { formatDuration } from '../../core/duration.js';
import { truncate } from '../../core/json.js';
import { truncateLine } from '../../core/text.js';
import { runConsoleUrl } from '../../core/web-url.js';
import * as argument from '../catalog/arguments.js';
import { defineTool } from '../catalog/tool.js';
import { MAX_CHILDREN_SHOWN, readSteps } from '../operations/steps.js';
import { UNCOUNTED_NOTICE, UsageCounter } from '../operations/usage.js';
import { revisionOf, waitForEvents } from '../operations/wait.js';
import { truncateJson, countByStatus, truncateRows, lines, sentences, usageText } from '../replies/outline.js';
import * as schemas from '../replies/schemas.js';
import { webUrlOf } from '../replies/status.js';
import { withDetails } from '../replies/step-details.js';
import {
  childEndingText,
  errorMessageOf,
  logTailOf,
  showSteps,
  substepsToList,
  undoneText,
  type ShownStep,
  type ShownSubstep,
} from '../replies/steps.js';
import { debounceNotice } from '../trail/debounce.js';
import { ENCRYPTED_NOTICE } from '../trail/diagnosis/index.js';
import { errorText } from '../trail/failure.js';
import { hasFailed, isOpen, type Step } from '../trail/step.js';

const work = {
  status: schemas.stepStatus,
  startedAt: z.string(),
  completedAt: schemas.maybeText,
  processData: z.unknown().describe('Its input.'),
  stepOutput: z.unknown().describe('Its output, or {error: {message, type, causes}}.'),
  tokenUsage: schemas.tokenUsage,
  eventId: z.number().describe('Where it begins in history.'),
};

const step = z.object({
  ordinal: z.number(),
  stepName: z.string(),
  nodeId: z.string(),
  path: z.string(),
  type: z.string(),
  attempt: z.number(),
  retry: z.number().describe('The retry of the execution in which it ran. 0 for the first run.'),
  undone: z.enum(['done', 'failed']).nullable().describe('The outcome of its undo.'),
  ...work,
  durationMs: schemas.maybeNumber,
  gapBeforeMs: schemas.maybeNumber.describe('Idle time since the last step ended.'),
  nextAttemptAt: schemas.maybeText,
  runId: schemas.maybeText,
  childExecutionId: schemas.maybeText,
  childRunId: z.string().optional(),
  childEnding: z
    .object({ status: z.string(), message: schemas.maybeText })
    .optional()
    .describe('If it was cancelled, or outlived the run.'),
  openAttempt: z
    .object({
      worker: schemas.maybeText,
      takenAt: schemas.maybeText,
      lastHeartbeatAt: schemas.maybeText,
      heartbeat: z.unknown(),
    })
    .optional()
    .describe('For an open or UNFINISHED activity. takenAt is null while it is only queued.'),
  heldByRateLimit: z.string().optional().describe('The limit that keeps it PENDING.'),
  totalSubsteps: z.number(),
  substeps: z.array(
    z.object({
      ordinal: z.number(),
      kind: z.enum(['tool', 'verification', 'write', 'recovery']),
      name: z.string(),
      ...work,
      runId: schemas.maybeText.optional(),
      queuedMs: z.number().optional(),
      ofChild: z.boolean().optional(),
    }),
  ),
});

const MAX_FAILURES = 5;
const NO_STEP = 'No step matches or has begun. workflow_diagnose tells why.';

const failure = step
  .pick({ ordinal: true, path: true, attempt: true, status: true, undone: true })
  .extend({ message: schemas.maybeText });

function showFailure({ ordinal, path, attempt, status, undone, failure: cause }: Step): z.output<typeof failure> {
  const message = cause ? truncate(errorText(cause), 300) : null;
  return { ordinal, path, attempt, status, undone: undone ?? null, message };
}

function headline(shown: ShownStep): string {
  const { ordinal, stepName, path, attempt, status, durationMs, nextAttemptAt, childExecutionId, openAttempt } = shown;
  return [
    `${ordinal}. ${truncateLine(stepName, 100)}${path === stepName ? '' : ` (${truncateLine(path, 150)})`}`,
    attempt > 1 && `attempt ${attempt}`,
    shown.retry > 0 && `retry ${shown.retry}`,
    status,
    undoneText(shown),
    durationMs !== null && formatDuration(durationMs),
    nextAttemptAt !== null && `next attempt ${nextAttemptAt}`,
    shown.heldByRateLimit !== undefined && `held back by the rate limit ${truncateLine(shown.heldByRateLimit, 100)}`,
    openAttempt &&
      (openAttempt.worker === null ? 'not taken by a worker' : `taken by ${truncateLine(openAttempt.worker, 100)}`),
    childExecutionId !== null && `child ${truncateLine(childExecutionId, 200)}`,
    childEndingText(shown),
  ]
    .filter(Boolean)
    .join(' · ');
}

function outcome(shown: ShownStep | ShownSubstep, bytes: number): string {
  const message = errorMessageOf(shown);
  if (message !== undefined) return ` — ${truncateLine(message, 300)}`;
  return shown.stepOutput === null || bytes === 0 ? '' : ` → ${truncateJson(shown.stepOutput, bytes)}`;
}

function outline(shown: ShownStep, valueBytes: number): string {
  const rows = substepsToList(shown).map(
    (substep) =>
      `   ${substep.ordinal}) ${substep.kind} ${truncateLine(substep.name, 80)} · ${substep.status}${outcome(substep, 0)}`,
  );
  const from = shown.substeps[0]?.ordinal ?? 1;
  const unlisted = shown.totalSubsteps - (shown.substeps.at(-1)?.ordinal ?? shown.totalSubsteps);
  return lines(
    headline(shown) + outcome(shown, valueBytes),
    logTailOf(shown, 5).map((line) => `   | ${truncateLine(line, 200)}`),
    truncateRows(rows, 3000, (count) => `Use substepOffset ${from - 1 + count}.`),
    unlisted > 0 && `   ${shown.totalSubsteps} substeps in all. Use substepOffset for the rest.`,
  );
}

export const workflowExecutionGetSteps = defineTool({
  name: 'workflow_execution_get_steps',
  title: "Get an execution's steps",
  description:
    'Gives the tree of all steps of an execution (for the whole values of a single step, use workflow_execution_get_step). For any Temporal workflow, it has the main steps, one for each attempt at a node, each with its substeps (tool, verification, write, recovery), input, output, timing and tokens. ' +
    'It reads history, so it needs no worker, and it spans continue-as-new and retries. Inspect with it, or with workflow_diagnose, before you wait again. ' +
    'A PENDING step can be a retry in backoff: see its attempt and nextAttemptAt. Zero steps does not prove a lack of workers. Never start a duplicate run to investigate. ' +
    'Give a limit, such as 20: without one it gives all main steps, which on a long run is more than a client shows. Large values are cut, and workflow_execution_get_step gives one whole.',
  scope: 'read',
  effect: 'reads',
  input: z.strictObject({
    executionId: argument.executionId,
    runId: argument.runId,
    limit: z.int().min(1).optional().describe('Main steps in the page, such as 20. Default all.'),
    offset: argument.offset.describe('Main steps to skip. Used only with limit.'),
    substepLimit: z.int().min(0).max(500).optional().describe('Substeps of each step. Default 100.'),
    substepOffset: argument.offset,
    status: schemas.stepStatus.optional().describe('Only the steps with this status.'),
    nodeId: argument.name.optional().describe("Only this node's steps."),
    contains: argument.name
      .optional()
      .describe('Only the steps with this text, in any letter case, in their name, input, output or error.'),
    detailed: z.boolean().optional().describe("Adds childRunId, and each substep's runId, queuedMs and ofChild."),
    sinceRevision: argument.label.optional().describe('First wait until the history is past this revision.'),
    waitSeconds: argument.seconds.describe('For sinceRevision. Default 30.'),
  }),
  output: z.object({
    executionId: z.string(),
    workflowName: z.string(),
    status: schemas.status,
    pending: schemas.pending,
    failures: z
      .array(failure)
      .describe(`The last ${MAX_FAILURES} attempts that failed, or whose undo did, on any page. The latest is first.`),
    steps: z.array(step),
    totalSteps: z.number().describe('How many steps match the filters.'),
    nextOffset: schemas.maybeNumber,
    tokenUsage: schemas.tokenUsage,
    revision: z.string(),
    webUrl: schemas.maybeText,
    consoleUrl: schemas.maybeText,
    notices: schemas.notices,
  }),

  async run({ executionId, runId, sinceRevision, waitSeconds, detailed, ...query }, { adapter, signal, waiting }) {
    const began = Date.now();
    const { limit, offset = 0, substepLimit = 100, substepOffset = 0, status, nodeId, contains } = query;
    const ref = { executionId, runId };
    const temporal = await adapter.temporal();
    const { executions, visibility, endpoint } = temporal;
    if (sinceRevision !== undefined) {
      const ms = argument.remainingWaitMs(argument.waitMs(waitSeconds), began);
      await waiting(ms, () => waitForEvents(temporal, ref, sinceRevision, { ms, signal }));
    }
    const counter = new UsageCounter(executions);
    const page = await readSteps(
      temporal,
      ref,
      { limit, offset: limit === undefined ? 0 : offset, status, nodeId, contains },
      counter,
    );
    const { execution, totalSteps } = page;
    const tokenUsage = await counter.ofExecution(execution, visibility);
    const steps = showSteps(page.steps, { limit: substepLimit, offset: substepOffset });
    const end = page.offset + steps.length;
    return {
      executionId: execution.id,
      workflowName: execution.name,
      status: execution.status,
      pending: execution.isPending,
      failures: page.failed.slice(-MAX_FAILURES).reverse().map(showFailure),
      steps: detailed ? withDetails(steps, page.steps) : steps,
      totalSteps,
      nextOffset: end < totalSteps ? end : null,
      tokenUsage,
      revision: revisionOf(execution),
      webUrl: webUrlOf(endpoint, execution),
      consoleUrl: runConsoleUrl(endpoint.consoleUrl, execution.id),
      notices: [
        page.lacksEarlierRuns &&
          `Runs before ${execution.runs[0]?.runId ?? ''} are left out: they are past retention, or more than one call reads. Give that runId to read further back.`,
        steps.length < page.steps.length && 'The reply stops at 4 MB. Go on from nextOffset, with a limit.',
        page.failed.length > MAX_FAILURES &&
          `failures has the last ${MAX_FAILURES} of ${page.failed.length}. Filter by status, with a limit, for the others.`,
        execution.hasUnreadRuns &&
          !page.lacksEarlierRuns &&
          `failures does not cover the first ${page.unreadSteps} step(s). Filter by status, with a limit, to search them too.`,
        page.unreadChildren > 0 &&
          `Only the first ${MAX_CHILDREN_SHOWN} children show their steps. Give a smaller limit, or ask for a child by its childExecutionId.`,
        page.unreadableSteps > 0 &&
          `${page.unreadableSteps} other step(s) have a value that was not searched: it is binary or encrypted, or did not come from the payload store in time.`,
        debounceNotice(execution.run),
        counter.hasGaps && UNCOUNTED_NOTICE,
        execution.run.isEncrypted && ENCRYPTED_NOTICE,
      ].filter((notice) => typeof notice === 'string'),
    };
  },

  summary: ({ status, steps, totalSteps, nextOffset }) =>
    sentences(
      `${status}. ${steps.length} of ${totalSteps} step(s)${steps.length > 0 ? `: ${countByStatus(steps)}` : ''}.`,
      nextOffset !== null && `Next page: offset ${nextOffset}, with a limit.`,
      totalSteps === 0 && NO_STEP,
    ),

  text({ executionId, workflowName, status, steps, totalSteps, nextOffset, tokenUsage, notices }) {
    const notable =
      steps.length > 12
        ? [...steps.filter((each) => hasFailed(each) || each.undone === 'failed').reverse(), ...steps.filter(isOpen)]
        : steps.filter(hasFailed).slice(-1);
    const valueBytes = steps.length > 60 ? 0 : Math.min(600, Math.floor(3000 / steps.length));
    const first = (nextOffset ?? totalSteps) - steps.length;
    return lines(
      `${workflowName} [${executionId}] — ${status}. ${steps.length} of ${totalSteps} step(s).`,
      usageText(tokenUsage),
      notices,
      notable.length > 0 &&
        [
          'Failed or open:',
          ...truncateRows(
            notable.map((shown) => headline(shown) + outcome(shown, 0)),
            2200,
            () => 'Filter by status.',
          ),
          'In order:',
        ].join('\n'),
      truncateRows(
        steps.map((shown) => outline(shown, valueBytes)),
        6000,
        (count) => `Use limit with offset ${first + count}.`,
      ),
      nextOffset !== null && `Next page: offset ${nextOffset}.`,
      totalSteps === 0 && NO_STEP,
    );
  },
});
