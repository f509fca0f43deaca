import { z } from 'zod';
import { SteptrailError } from '../../core/errors.js';
import { jsonBytes } from '../../core/json.js';
import { LIMITS } from '../../core/limits.js';
import { iso } from '../../core/time.js';
import * as argument from '../catalog/arguments.js';
import { defineTool } from '../catalog/tool.js';
import { listGroupRows } from '../operations/list-group.js';
import { cursorOf, searchRows, type SearchRequest } from '../operations/list-search.js';
import { listRows, type Filter, type Row } from '../operations/list.js';
import { UNCOUNTED_NOTICE, withChildUsage } from '../operations/usage.js';
import { row, rowText, showRow } from '../replies/list-row.js';
import { countByStatus, truncateRows, lines, sentences } from '../replies/outline.js';
import * as schemas from '../replies/schemas.js';
import { approverOf, MAX_WAITS } from '../replies/waits.js';
import type { Temporal } from '../temporal/connect.js';
import { STATUSES } from '../trail/execution.js';

/** Enough for one execution whose listed waits all have forms of the maximum size. */
const MAX_FIELD_BYTES = MAX_WAITS * LIMITS.approvalBytes;

const scan = z.object({
  searched: z.number().describe('Runs, over all calls so far.'),
  unreadable: z.number().describe('Those of them whose input or memo could not be searched.'),
  reached: schemas.maybeText.describe('The start of the last open run searched, or the close of the last closed one.'),
});

interface Page {
  readonly rows: readonly Row[];
  readonly nextOffset?: number;
  readonly cursor?: string;
  readonly scan?: z.output<typeof scan>;
  readonly notices: readonly (string | false)[];
}

/** A form is shown whole or not at all, so a page of large ones ends early. */
function withinFieldBytes(rows: readonly Row[]): readonly Row[] {
  let bytes = 0;
  for (const [index, { waits }] of rows.entries()) {
    bytes += jsonBytes(waits.slice(0, MAX_WAITS).map(({ wait: each }) => each.for === 'approval' && each.fields));
    if (index > 0 && bytes > MAX_FIELD_BYTES) return rows.slice(0, index);
  }
  return rows;
}

async function listedPage(
  temporal: Temporal,
  filter: Filter,
  { groupId, offset = 0, limit }: { readonly groupId?: string; readonly offset?: number; readonly limit: number },
): Promise<Page> {
  const found = await (groupId === undefined
    ? listRows(temporal, filter, offset, limit)
    : listGroupRows(temporal, groupId, filter, offset, limit));
  const rows = withinFieldBytes(found.rows);
  return {
    rows,
    nextOffset: found.hasMore || rows.length < found.rows.length ? offset + rows.length : undefined,
    notices: [
      found.isCut &&
        `The search stopped after ${found.examined} executions, so more may match. Narrow it by workflowId or by dates.`,
      ...(found.notices ?? []),
    ],
  };
}

async function searchedPage(temporal: Temporal, filter: Filter, request: SearchRequest): Promise<Page> {
  const result = await searchRows(temporal, filter, request);
  const rows = withinFieldBytes(result.found.map((found) => found.row));
  const endedEarly = rows.length < result.found.length ? result.found[rows.length - 1] : undefined;
  const { progress } = endedEarly ?? result;
  const { searched, unreadable, time, isAtOpen } = progress;
  const isFinished = result.isFinished && !endedEarly;
  const reach = isAtOpen ? 'open runs that started' : 'all open runs, and those that closed';
  return {
    rows,
    cursor: isFinished ? undefined : cursorOf(progress),
    scan: { searched, unreadable, reached: iso(time) },
    notices: [
      !isFinished && time !== undefined && `The search has covered ${reach} since ${iso(time)}.`,
      unreadable > 0 &&
        `In ${unreadable} run(s) an input or a memo was not searched: it is binary or encrypted, or did not come from the payload store.`,
    ],
  };
}

export const workflowExecutionList = defineTool({
  name: 'workflow_execution_list',
  title: 'List executions',
  description:
    'Lists executions, past and present (for the workflows that can be started, use workflow_list). It covers any Temporal workflow of the namespace: open ones first, then the latest, one row each however many runs it has. ' +
    'Its status filter also knows what Temporal does not: RETRYING_AFTER_ERROR, PENDING (only queued, delayed or in backoff) and WAITING_FOR_INPUT (Steptrail runs that wait for an approval or a signal). ' +
    'Use it to find an execution id, also by a label or a text such as an order number. A run that has only just started may be missing for a moment. For what is failing and why, use workflow_health.',
  scope: 'read',
  effect: 'reads',
  input: z.strictObject({
    workflowId: argument.name.optional().describe("A workflow's name, or an execution id."),
    search: argument.name.optional().describe('The start of an execution id.'),
    labels: argument.labels.describe('Only those with all these labels, exactly, as in {"order": "48151"}.'),
    contains: argument.name
      .optional()
      .describe(
        'Text in the id, labels, search attributes, memo or input, in any letter case. It reads run after run, so narrow it where you can.',
      ),
    cursor: z
      .string()
      .max(10_000)
      .optional()
      .describe("The last reply's cursor, to continue a contains search. Give the same filters."),
    status: z.enum([...STATUSES, 'PENDING', 'WAITING_FOR_INPUT']).optional(),
    startDateFrom: argument.time.optional().describe('An ISO 8601 time or date.'),
    startDateTo: argument.time.optional().describe('An ISO 8601 time or date, included.'),
    since: argument.since.optional().describe('Open, or closed since then, as health counts.'),
    projectId: argument.label.optional(),
    query: z
      .string()
      .max(4000)
      .optional()
      .describe(
        "A further condition, in Temporal's list filter syntax. It leaves out runs whose compared attribute shows [hidden].",
      ),
    groupId: argument.groupId.optional().describe('From workflow_health: the executions of that group or variant.'),
    limit: z.int().min(1).max(100).optional().describe('Default 20.'),
    offset: z.int().min(0).max(100_000).optional(),
  }),
  output: z.object({
    executions: z.array(row),
    nextOffset: schemas.maybeNumber,
    cursor: schemas.maybeText.describe('Set while a search by contains is not finished.'),
    scan: scan.nullable().describe('How far that search has got.'),
    notices: schemas.notices,
  }),

  async run(args, { adapter, caller, permissions }) {
    const { workflowId, search, startDateFrom, startDateTo, query, status, projectId } = args;
    const from = startDateFrom === undefined ? undefined : argument.timeMs(startDateFrom);
    const to = startDateTo === undefined ? undefined : argument.timeMs(startDateTo, 'to');
    const labels = argument.labelsToFind(args.labels);
    const filter = {
      status,
      projectId,
      labels,
      query: query?.trim(),
      nameOrId: workflowId,
      idPrefix: search,
      from,
      to,
      since: args.since === undefined ? undefined : argument.sinceMs(args.since),
    };
    const { contains, cursor, groupId, offset, limit = 20 } = args;
    if (contains === undefined ? cursor !== undefined : groupId !== undefined || (offset ?? 0) > 0)
      throw new SteptrailError(
        'INVALID_INPUT',
        'A search with contains is paged by cursor, and takes no offset or groupId. Any other list is paged by offset.',
      );
    const temporal = await adapter.temporal();
    const page = await (contains === undefined
      ? listedPage(temporal, filter, { groupId, offset, limit })
      : searchedPage(temporal, filter, { text: contains, cursor, limit }));
    const { rows, hasGaps } = await withChildUsage(temporal, page.rows);
    return {
      executions: rows.map((each) => showRow(each, approverOf(caller, permissions))),
      nextOffset: page.nextOffset ?? null,
      cursor: page.cursor ?? null,
      scan: page.scan ?? null,
      notices: [...page.notices, hasGaps && UNCOUNTED_NOTICE].filter((notice) => notice !== false),
    };
  },

  summary: ({ executions, nextOffset, cursor, scan: scanned }) =>
    sentences(
      executions.length === 0
        ? `No execution matches${cursor === null ? '' : ' so far'}.`
        : `On this page: ${countByStatus(executions)}.`,
      scanned && `${scanned.searched} run(s) were searched.`,
      nextOffset !== null && `Next page: offset ${nextOffset}.`,
      cursor !== null && 'The search is not finished: call again with cursor.',
    ),

  text: ({ summary, executions, nextOffset, cursor, scan: scanned, notices }) =>
    lines(
      notices,
      (executions.length === 0 || scanned !== null) && summary,
      cursor !== null && `Next page: cursor ${cursor}`,
      truncateRows(executions.map(rowText), 8500, (shown) => `Use limit ${shown}.`),
      nextOffset !== null && `Next page: offset ${nextOffset}.`,
    ),
});
