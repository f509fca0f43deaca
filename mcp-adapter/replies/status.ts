/** An execution's status, as several tools give it. */
import { z } from 'zod';
import { formatDuration } from '../../core/duration.js';
import { truncateLine } from '../../core/text.js';
import { iso } from '../../core/time.js';
import { runConsoleUrl, webUrl } from '../../core/web-url.js';
import type { Endpoint } from '../../project/temporal/target.js';
import { debounceNotice } from '../trail/debounce.js';
import { ENCRYPTED_NOTICE, retryNotice } from '../trail/diagnosis/index.js';
import { failedUndos } from '../trail/diagnosis/undo-rules.js';
import type { Execution } from '../trail/execution.js';
import { bytesOf } from '../trail/value.js';
import type { DeepReadonly } from './deep-readonly.js';
import { truncateJson, lines, sentences } from './outline.js';
import * as schemas from './schemas.js';
import { showError, shownErrorLine, type ShownError } from './steps.js';
import { truncatePayloads } from './values.js';

const RESULT_BYTES = 16_000;

export const statusReply = z.object({
  workflow_name: z.string(),
  execution_id: z.string(),
  root_execution_id: z.string().describe('The top of the parent and child tree.'),
  parent_execution_id: schemas.maybeText,
  run_id: schemas.maybeText,
  next_run_id: schemas.maybeText,
  status: schemas.status,
  pending: schemas.pending,
  result: z.unknown(),
  error: schemas.error.describe('Why it failed, or why it is retrying.'),
  start_time: z.string().describe("The chain's first start. After a reset, the time of the reset."),
  end_time: schemas.maybeText,
  total_duration_ms: schemas.maybeNumber,
  web_url: schemas.maybeText,
  console_url: schemas.maybeText,
  notices: schemas.notices,
});

export type StatusReply = DeepReadonly<z.output<typeof statusReply>>;

const UNDO_FAILED_NOTICE = 'An undo failed, so its work may still stand. workflow_diagnose names it.';
const PENDING_TEXT = 'It is only queued, delayed or in backoff.';
const WAIT_TEXT = 'Use workflow_run_wait to wait for it.';

export function outcomeOf(execution: Execution): { result: unknown; error: ShownError | null; notices: string[] } {
  const { close, failure, run } = execution;
  const isCut = bytesOf(close?.result) > RESULT_BYTES || close?.result?.some(({ isOffloaded }) => isOffloaded);
  const hasFailedUndo = execution.source.hasFailedUndo === true || failedUndos(execution).length > 0;
  return {
    result: truncatePayloads(close?.result, RESULT_BYTES),
    error: failure ? showError(failure) : null,
    notices: [
      ...(isCut ? ['The result is cut. workflow_execution_get_step with no ordinal gives all of it.'] : []),
      ...(hasFailedUndo ? [UNDO_FAILED_NOTICE] : []),
      ...(run.isEncrypted ? [ENCRYPTED_NOTICE] : []),
    ],
  };
}

export type Links = Pick<Endpoint, 'uiUrl' | 'consoleUrl' | 'namespace'>;

export function webUrlOf({ uiUrl, namespace }: Links, { id, run }: Execution): string | null {
  return webUrl(uiUrl, namespace, id, run.runId ?? '');
}

/** @param more Further notices. */
export function statusOf(endpoint: Links, execution: Execution, more: readonly string[] = []): StatusReply {
  const { close, run, startedAt } = execution;
  const outcome = outcomeOf(execution);
  const startNotices = [retryNotice(execution), debounceNotice(run)].filter((notice) => notice !== undefined);
  return {
    workflow_name: execution.name,
    execution_id: execution.id,
    root_execution_id: execution.rootId,
    parent_execution_id: run.start?.parentId ?? null,
    run_id: run.runId,
    next_run_id: close?.nextRunId ?? null,
    status: execution.status,
    pending: execution.isPending,
    ...outcome,
    notices: [...outcome.notices, ...startNotices, ...more],
    start_time: iso(startedAt),
    end_time: iso(close?.time),
    total_duration_ms: close ? Math.max(0, close.time - startedAt) : null,
    web_url: webUrlOf(endpoint, execution),
    console_url: runConsoleUrl(endpoint.consoleUrl, execution.id),
  };
}

export function statusSummary({ status, error, pending, end_time: endTime }: StatusReply): string {
  return sentences(
    `The execution is ${status}.`,
    pending && PENDING_TEXT,
    error && 'workflow_diagnose tells more of its error.',
    endTime === null && WAIT_TEXT,
  );
}

export function statusText(reply: StatusReply): string {
  const { workflow_name: name, execution_id: id, status, error, total_duration_ms: ms } = reply;
  return lines(
    `${name} [${id}] — ${status}.`,
    error && `Error: ${truncateLine(shownErrorLine(error), 2000)} workflow_diagnose tells more.`,
    status === 'COMPLETED' && `Result: ${truncateJson(reply.result, 6000)}`,
    reply.pending && PENDING_TEXT,
    `Started ${reply.start_time}${ms === null ? `. ${WAIT_TEXT}` : `, took ${formatDuration(ms)}.`}`,
    reply.next_run_id !== null && `The next run is ${reply.next_run_id}.`,
    reply.notices,
    reply.console_url !== null && `Console: ${reply.console_url}`,
    reply.web_url,
  );
}
