/** An execution as a list shows it. */
import { z } from 'zod';
import { fieldList, type Fields } from '../../core/approval.js';
import { formatDuration } from '../../core/duration.js';
import { truncateLine } from '../../core/text.js';
import { iso } from '../../core/time.js';
import type { Row } from '../operations/list.js';
import { shownAttributes, shownLabels } from '../operations/shown-attributes.js';
import { memoOf } from '../temporal/run-info.js';
import type { DeepReadonly } from './deep-readonly.js';
import { truncateJson, lines } from './outline.js';
import * as schemas from './schemas.js';
import { showErrorInRow, shownErrorLine } from './steps.js';
import { MAX_WAITS, wait, waitsOf } from './waits.js';

export const row = z.object({
  executionId: z.string(),
  runId: z.string(),
  workflowName: z.string(),
  status: schemas.status,
  pending: schemas.pending,
  startTime: z.string(),
  endTime: schemas.maybeText,
  totalDurationMs: schemas.maybeNumber,
  version: schemas.maybeText,
  projectId: schemas.maybeText,
  parentId: schemas.maybeText,
  buildId: schemas.maybeText.describe('Of the worker that last ran its code.'),
  labels: z.record(z.string(), z.string()),
  searchAttributes: z.record(z.string(), z.unknown()),
  hasLaterRun: z.boolean().describe('Its executionId now refers to a later run, so give other tools its runId too.'),
  error: schemas.error,
  tokenUsage: schemas.tokenUsage,
  waitingFor: z.array(wait).describe(`The first ${MAX_WAITS} approvals and signals that it waits for.`),
  waitingCount: z.number(),
});

type ShownRow = DeepReadonly<z.output<typeof row>>;

/** @param approver The caller's name, if they may decide approvals. */
export function showRow(listed: Row, approver?: string): ShownRow {
  const { info, status, isPending, startedAt, failure, usage, waits, hasLaterRun = false } = listed;
  return {
    executionId: info.executionId,
    runId: info.runId,
    workflowName: info.name,
    status,
    pending: isPending,
    startTime: iso(startedAt),
    endTime: iso(info.closedAt),
    totalDurationMs: info.closedAt === undefined ? null : Math.max(0, info.closedAt - startedAt),
    version: memoOf(info)?.version ?? null,
    projectId: info.jobLabels.projectId ?? null,
    parentId: info.parentId ?? null,
    buildId: info.buildId ?? null,
    labels: shownLabels(info),
    searchAttributes: shownAttributes(info),
    hasLaterRun,
    error: failure ? showErrorInRow(failure) : null,
    tokenUsage: usage,
    waitingFor: waitsOf({ id: info.executionId, waits }, approver, 1000),
    waitingCount: waits.length,
  };
}

export function rowText(shown: ShownRow): string {
  const { executionId, runId, workflowName, status, pending, startTime, totalDurationMs: ms } = shown;
  const { parentId, buildId, labels, searchAttributes, hasLaterRun, error, waitingFor } = shown;
  const details = [
    hasLaterRun && `run ${runId} (its id has a later run)`,
    parentId !== null && `parent ${truncateLine(parentId, 200)}`,
    buildId !== null && `build ${truncateLine(buildId, 45)}`,
    Object.keys(labels).length > 0 && `labels ${truncateJson(labels, 300)}`,
    Object.keys(searchAttributes).length > 0 && truncateJson(searchAttributes, 200),
  ].filter(Boolean);
  return lines(
    `${truncateLine(workflowName)} [${truncateLine(executionId, 1000)}] — ${status}${pending ? ' (pending)' : ''} · ${startTime}${ms === null ? '' : ` · ${formatDuration(ms)}`}`,
    error && `  error: ${truncateLine(shownErrorLine(error), 200)}`,
    waitingFor.map(({ path, message, questionId, fields }) =>
      lines(
        `  waiting at ${path}: ${truncateLine(message, 200)}${questionId === null ? '' : ` (questionId ${questionId})`}`,
        fields && `    fields: ${fieldList({ fields: fields as Fields }, 600)}`,
      ),
    ),
    details.length > 0 && `  ${details.join(' · ')}`,
  );
}
