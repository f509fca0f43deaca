/** Finds executions by a text. Temporal cannot search so, and has inputs only in histories, so this reads run after run. */
import { LRUCache } from 'lru-cache';
import { z } from 'zod';
import { SteptrailError, unlessNotFound } from '../../core/errors.js';
import { mapLimited } from '../../core/map-limited.js';
import type { Temporal } from '../temporal/connect.js';
import { allOf, IS_CLOSED, IS_OPEN, timeBound } from '../temporal/query.js';
import { memoOf, type RunInfo, type RunWithMemo } from '../temporal/run-info.js';
import type { KnownCredentials } from '../trail/known-credentials.js';
import { withAllCredentials } from './credentials.js';
import { fromToken, toToken } from './health/token.js';
import { passesFilter, queryOf, rowsOf, type Filter, type Row } from './list.js';
import { ReusedIds } from './reused-ids.js';
import { shownLabels } from './shown-attributes.js';
import { TextSearch } from './text-search.js';

const SEARCH_MS = 25_000;
const PAGE = 500;
const BATCH = 32;

type Clients = Pick<Temporal, 'decoder' | 'executions' | 'visibility'>;

/** How far a search has got. Temporal lists open runs by their start, and then closed ones by their close. */
const progressSchema = z.object({
  isAtOpen: z.boolean(),
  /** The start or the close of the last run that was searched. */
  time: z.int().min(0).max(8e15).optional(),
  /** The runs of that same millisecond which were searched. */
  runIds: z.array(z.string()),
  /** Over all calls so far. */
  searched: z.int().min(0),
  unreadable: z.int().min(0),
});

export type Progress = z.infer<typeof progressSchema>;

export interface SearchRequest {
  readonly text: string;
  readonly cursor?: string;
  readonly limit: number;
}

export interface Found {
  readonly row: Row;
  /** For a page that ends with this row. */
  readonly progress: Progress;
}

export interface SearchResult {
  readonly found: readonly Found[];
  readonly progress: Progress;
  readonly isFinished: boolean;
}

export const cursorOf = (progress: Progress): string => toToken(progress);

function progressIn(cursor: string | undefined): Progress {
  if (cursor === undefined) return { isAtOpen: true, runIds: [], searched: 0, unreadable: 0 };
  const progress = fromToken(progressSchema, cursor);
  if (progress) return progress;
  throw new SteptrailError(
    'INVALID_INPUT',
    'That cursor is damaged. Give the whole cursor of the last reply, or leave it out to begin again.',
  );
}

function progressAfter({ runId, startedAt, closedAt }: RunInfo, progress: Progress, isWhole: boolean): Progress {
  const time = closedAt ?? startedAt;
  return {
    isAtOpen: closedAt === undefined,
    time,
    runIds: [...(time === progress.time ? progress.runIds : []), runId],
    searched: progress.searched + 1,
    unreadable: progress.unreadable + Number(!isWhole),
  };
}

/** The runs that are left, a few at a time. One that closes before its turn comes is met among the closed. */
async function* runsAfter({ visibility }: Clients, filter: Filter, progress: Progress): AsyncGenerator<RunWithMemo[]> {
  const { isAtOpen, time, runIds } = progress;
  const upToTime = (field: string): string | undefined => timeBound(field, '<', time === undefined ? time : time + 1);
  const parts = isAtOpen
    ? [allOf(IS_OPEN, upToTime('StartTime')), IS_CLOSED]
    : [allOf(IS_CLOSED, upToTime('CloseTime'))];
  for (const part of parts) {
    for await (const page of visibility.listRunsWithMemos(allOf(queryOf(filter), part), PAGE)) {
      const left = page.filter((run) => passesFilter(run, filter) && !runIds.includes(run.runId));
      // An empty batch still lets the caller look at the time.
      do yield left.splice(0, BATCH);
      while (left.length > 0);
    }
  }
}

/**
 * By run id. Finding a run's credentials takes time, and is done only when the text matches. Caching them prevents a
 * timing attack, in which slow replies would confirm longer and longer guesses at a credential.
 */
const knownCredentials = new LRUCache<string, KnownCredentials>({ max: 20_000 });

async function searchRun(
  { executions }: Clients,
  search: TextSearch,
  run: RunWithMemo,
): Promise<{ isMatch: boolean; isWhole: boolean }> {
  // A row shows these itself.
  const labels = Object.entries(shownLabels(run)).map(([name, value]) => `${name}=${value}`);
  if ([run.executionId, labels, run.searchAttributes].some((shown) => search.isIn(shown)))
    return { isMatch: true, isWhole: true };

  const start = await executions.startEventOf(run).catch(unlessNotFound);
  // What follows a YAML run's input is its definition and its state.
  const input = start?.input.slice(0, memoOf(run)?.interpreted ? 1 : undefined) ?? [];
  const [ofInput, ofMemo] = await Promise.all([
    search.open(input),
    Promise.all(Object.entries(run.usersMemo).map(async ([key, value]) => ({ key, ...(await search.open([value])) }))),
  ]);
  // A memo's values stay under their keys, since a key may name a credential.
  const values = [ofInput.values, ofMemo.map(({ key, values: [value] }) => ({ [key]: value }))];
  const isWhole = ofInput.isWhole && ofMemo.every((field) => field.isWhole);
  if (!search.isIn(values, knownCredentials.get(run.runId))) return { isMatch: false, isWhole };

  // It may be in a credential that was passed under another name.
  const execution = await executions.load(run).catch(unlessNotFound);
  if (!execution) return { isMatch: false, isWhole };
  const known = (await withAllCredentials(executions, execution)).credentials.loaded();
  knownCredentials.set(run.runId, known);
  return { isMatch: search.isIn(values, known), isWhole };
}

/** Up to `limit` executions of which a run has the text in its id, labels, search attributes, memo or input. */
export async function searchRows(
  clients: Clients,
  filter: Filter,
  { text, cursor, limit }: SearchRequest,
): Promise<SearchResult> {
  const until = Date.now() + SEARCH_MS;
  const search = new TextSearch(text, clients.decoder);
  const ids = new ReusedIds(clients);
  const found: Found[] = [];
  let progress = progressIn(cursor);
  for await (const batch of runsAfter(clients, filter, progress)) {
    const results = await mapLimited(batch, async (run) => ({ run, ...(await searchRun(clients, search, run)) }));
    const matching: RunInfo[] = [];
    for (const { run, isMatch } of results) if (isMatch && (await ids.isNew(run))) matching.push(run);
    const rows = await rowsOf(clients, ids, matching, filter);
    for (const { run, isWhole } of results) {
      const row = rows[matching.indexOf(run)];
      // The page ends before the match that does not fit, so a last page is never an empty one.
      if (row && found.length === limit) return { found, progress, isFinished: false };
      progress = progressAfter(run, progress, isWhole || row !== undefined);
      if (row) found.push({ row, progress });
    }
    if (Date.now() > until) return { found, progress, isFinished: false };
  }
  return { found, progress, isFinished: true };
}
