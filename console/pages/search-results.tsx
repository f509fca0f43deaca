/** Finds runs by a text. Temporal's index answers for an id or a `name=value` label at once, and the rest takes a scan, newest first. */
import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { ToolArguments } from 'steptrail/client';
import type { ListedRun } from '../data/replies.js';
import { useFeed, type FeedContext } from '../data/use-feed.js';
import { Icon } from '../ui/icon.js';
import { Empty, Notices, Show } from '../ui/states.js';
import { counted } from '../ui/words.js';
import { RunsTable } from './runs-table.js';

const PAGE = 25;

export type Filters = ToolArguments<'workflow_execution_list'>;

interface Found {
  readonly runs: readonly ListedRun[];
  readonly searched: number;
  readonly notices: readonly string[];
  readonly state: 'searching' | 'paused' | 'finished';
  /** Continues a search that has paused. */
  readonly resume?: () => void;
}

/** `order=48151` as the list's filter. */
export function labelFilter(text: string): Filters['labels'] {
  const [name = '', ...value] = text.split('=');
  return { [name.trim()]: value.join('=').trim() };
}

/** The filters under which the index has what the text names. */
function indexedFilters({ contains: text = '', ...filters }: Filters): Filters[] {
  const byId = filters.search === undefined ? [{ ...filters, search: text }] : [];
  const byLabel = filters.labels === undefined && text.includes('=') ? [{ ...filters, labels: labelFilter(text) }] : [];
  return [...byId, ...byLabel];
}

async function search({ call, publish, rest }: FeedContext<Found>, filters: Filters): Promise<void> {
  const found = new Map<string, ListedRun>();
  const add = (runs: readonly ListedRun[]): ListedRun[] => {
    for (const run of runs) found.set(run.runId, run);
    return [...found.values()];
  };
  for (const indexed of indexedFilters(filters)) {
    // The index refuses a text that can be no label. It is only a short cut: the scan finds the same runs.
    const listed = await call('workflow_execution_list', { ...indexed, limit: PAGE }).catch(() => undefined);
    publish({ runs: add(listed?.executions ?? []), searched: 0, notices: [], state: 'searching' });
  }
  let cursor: string | undefined;
  for (let wanted = PAGE; ;) {
    const page = await call('workflow_execution_list', { ...filters, cursor, limit: PAGE });
    const soFar = { runs: add(page.executions), searched: page.scan?.searched ?? 0, notices: page.notices };
    if (page.cursor === null) {
      publish({ ...soFar, state: 'finished' });
      return;
    }
    cursor = page.cursor;
    if (found.size >= wanted) {
      await new Promise<void>((resume) => {
        publish({ ...soFar, state: 'paused', resume });
      });
      wanted = found.size + PAGE;
    }
    publish({ ...soFar, state: 'searching' });
    await rest(0);
  }
}

export function SearchResults({ filters }: { readonly filters: Filters }): VNode {
  const [round, setRound] = useState(0);
  const loaded = useFeed<Found>(JSON.stringify([filters, round]), (feed) => search(feed, filters));
  const searchAgain = (): void => {
    setRound(round + 1);
  };
  return (
    <Show loaded={loaded}>
      {({ runs, searched, notices, state, resume }) => (
        <>
          {runs.length > 0 && <RunsTable runs={runs} />}
          {runs.length === 0 && state === 'finished' && (
            <Empty icon="search" title="No run has this text">
              Ids, labels, search attributes, memos and inputs were searched.
            </Empty>
          )}
          <div class="heading">
            {state === 'searching' ? (
              <p class="loading" role="status">
                <Icon name="running" /> Searching… {searched > 0 && `${counted(searched, 'run')} so far.`}
              </p>
            ) : (
              <>
                <p class="muted" role="status">
                  Found {runs.length} in {state === 'finished' ? 'all' : 'the latest'} {counted(searched, 'run')}.
                </p>
                <button onClick={resume ?? searchAgain}>{resume ? 'Search further back' : 'Search again'}</button>
              </>
            )}
          </div>
          <Notices notices={notices} />
        </>
      )}
    </Show>
  );
}
