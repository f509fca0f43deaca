/** Reads a long run backwards, for one page. */
import { SteptrailError } from '../../core/errors.js';
import { asRecords } from '../../core/loose.js';
import type { RunHistory } from '../trail/run-history.js';
import { buildTail } from '../trail/tail.js';
import type { PayloadDecoder } from './decode.js';
import { isUnanswered } from './errors.js';
import type { Gateway } from './gateway.js';
import { trailValuesOf } from './history-reader.js';
import { parseEvent } from './parse/event.js';
import { memoOf, type DescribedRun } from './run-info.js';
import { theExecution } from './subjects.js';

/** A shorter history is one or two pages anyway. */
const MIN_EVENTS = 1000;
/** Temporal counts a page in the batches that it stored, of about two events each. */
const TAIL_BATCHES = 100;

/** Whether Describe shows a long YAML run that may be retrying a step. */
export function mayBeReadFromTail(run: DescribedRun): boolean {
  const isOpen = run.closedAs === undefined && !run.isPaused;
  // A run's request for a concurrency slot, and a failed undo, may be anywhere in its history.
  const dependsOnEarlierEvents = run.takesSlot === true || run.hasFailedUndo || run.wasReset;
  const isLong = run.historyLength >= MIN_EVENTS;
  return isOpen && isLong && run.hasRetried && memoOf(run)?.interpreted === true && !dependsOnEarlierEvents;
}

/** Undefined when the whole history is needed. */
export async function readTail(
  gateway: Gateway,
  decoder: PayloadDecoder,
  { executionId, runId, historyLength, pending }: DescribedRun,
): Promise<RunHistory | undefined> {
  const request = { namespace: gateway.namespace, execution: { workflowId: executionId, runId } };
  const pages = await gateway
    .call(theExecution(executionId), (service) =>
      Promise.all([
        service.getWorkflowExecutionHistory({ ...request, maximumPageSize: 1 }),
        service.getWorkflowExecutionHistoryReverse({ ...request, maximumPageSize: TAIL_BATCHES }),
      ]),
    )
    .catch((error: unknown) => {
      // A proxy or an authorizer may let only the forward call through, and a proxy's refusal looks like an outage.
      // After a timeout, though, the caller has no time left for another.
      if (!(error instanceof SteptrailError) || isUnanswered(error)) throw error;
      return undefined;
    });
  if (!pages) return undefined;

  const [head, tail] = pages;
  const stored = [...asRecords(head.history?.events).slice(0, 1), ...asRecords(tail.history?.events).reverse()];
  const modelTurns = new Set<string>();
  const { parsed, isIncomplete } = await decoder.decode(
    (read) => stored.map((raw) => parseEvent(raw, read)),
    (events) => events.flatMap((event) => trailValuesOf(event, modelTurns)),
  );
  const [first, ...latest] = parsed;
  const lastId = latest.at(-1)?.id ?? 0;
  const isUnbroken = latest.every(({ id }, index) => id === lastId - latest.length + 1 + index);
  if (!first || isIncomplete || !isUnbroken || lastId < historyLength) return undefined;
  return buildTail(runId, first, latest, pending);
}
