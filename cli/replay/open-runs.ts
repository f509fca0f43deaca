/** Finds and reads the open runs. It keeps their ids, and only a few histories at a time. */
import { hasCode, OutageError } from '../../core/errors.js';
import { messageOf } from '../../core/json.js';
import { mapLimited } from '../../core/map-limited.js';
import type { Temporal } from '../../mcp-adapter/temporal/connect.js';
import { allOf, IS_OPEN, timeBound } from '../../mcp-adapter/temporal/query.js';
import { rawEvents, type HistoryEvent } from '../../mcp-adapter/temporal/raw-events.js';
import type { DescribedRun, RunInfo } from '../../mcp-adapter/temporal/run-info.js';
import { serverNow } from '../../project/temporal/server-clock.js';

const PAGE = 1000;
/** How far a list may lag behind a start. */
const LIST_LAG_MS = 60_000;
/** After this many reads in a row that Temporal did not answer, the rest would only wait for their deadlines too. */
const MAX_OUTAGES = 20;

export type ListedRun = Pick<RunInfo, 'executionId' | 'name'>;

/** The namespace's open executions, by task queue. */
export async function listOpenRuns({ gateway, visibility }: Temporal): Promise<Map<string, ListedRun[]>> {
  await gateway.readClock();
  // One that continues as new while the pages turn moves to a page that has been read, so the newest are listed again.
  const newest = allOf(IS_OPEN, timeBound('StartTime', '>=', serverNow() - LIST_LAG_MS));
  const seen = new Set<string>();
  const byQueue = new Map<string, ListedRun[]>();
  for (const query of [IS_OPEN, newest]) {
    for await (const page of visibility.listRuns(query, PAGE)) {
      for (const { executionId, name, taskQueue } of page) {
        if (seen.has(executionId)) continue;
        seen.add(executionId);
        if (!byQueue.has(taskQueue)) byQueue.set(taskQueue, []);
        byQueue.get(taskQueue)?.push({ executionId, name });
      }
    }
  }
  return byQueue;
}

export interface OpenRun {
  readonly info: DescribedRun;
  readonly events: HistoryEvent[];
}

/** The execution's latest run, which may be later than the listed one. Undefined if it has closed. */
async function readOpenRun({ executions, gateway }: Temporal, executionId: string): Promise<OpenRun | undefined> {
  const info = await executions.describe({ executionId }).catch((error: unknown) => {
    // A namespace that is not found is an outage by now, so this is an execution that was deleted.
    if (hasCode(error, 'NOT_FOUND')) return undefined;
    throw error;
  });
  if (!info || info.closedAs) return undefined;
  // Up to that length the history is of an open run, whatever has happened since.
  const events = await rawEvents(gateway, info, info.historyLength);
  if (events.length === 0 || events.length < info.historyLength)
    throw new Error(`Temporal sent ${events.length} of its ${info.historyLength} events.`);
  return { info, events };
}

export interface RunVisitor {
  open(run: OpenRun): Promise<void>;
  unread(run: ListedRun, reason: string): void;
}

/** Shows the visitor each of the runs that is still open. */
export async function visitOpenRuns(
  temporal: Temporal,
  listed: readonly ListedRun[],
  visitor: RunVisitor,
): Promise<void> {
  let outages = 0;
  await mapLimited(listed, async (row) => {
    let run: OpenRun | undefined;
    try {
      run = await readOpenRun(temporal, row.executionId);
      outages = 0;
    } catch (error) {
      if (error instanceof OutageError && ++outages >= MAX_OUTAGES) throw error;
      visitor.unread(row, `It could not be read: ${messageOf(error)}`);
    }
    if (run) await visitor.open(run);
  });
}
