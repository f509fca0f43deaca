import type { VNode } from 'preact';
import { useQuery } from '../data/use-feed.js';
import { navigate } from '../shell/router.js';
import { Link, runsPage } from '../ui/link.js';
import { Page } from '../ui/page.js';
import { Empty, Notices, Show } from '../ui/states.js';
import { PERIODS } from '../ui/tabs.js';
import { sentenceCase } from '../ui/words.js';
import { offsetOf, Pager } from './pager.js';
import { RunsTable } from './runs-table.js';
import { labelFilter, SearchResults, type Filters } from './search-results.js';

const PAGE = 25;
const REFRESH_MS = 4000;

const STATUSES: readonly NonNullable<Filters['status']>[] = [
  'RUNNING',
  'WAITING_FOR_INPUT',
  'RETRYING_AFTER_ERROR',
  'PENDING',
  'COMPLETED',
  'FAILED',
  'TIMED_OUT',
  'CANCELED',
  'TERMINATED',
  'CONTINUED_AS_NEW',
];

/** The address has the tool's own arguments. */
const MAIN_FILTERS = { workflowId: 'Workflow', search: 'Id begins with', labels: 'Label, as name=value' };
const MORE_FILTERS = {
  projectId: 'Project',
  startDateFrom: 'Started from (UTC)',
  startDateTo: 'Started up to (UTC)',
  query: 'Temporal list filter',
};
const FILTER_NAMES = ['status', 'since', 'contains', ...Object.keys({ ...MAIN_FILTERS, ...MORE_FILTERS })];

function filtersIn(source: URLSearchParams | FormData): Record<string, string> {
  const given = FILTER_NAMES.map((name) => [name, source.get(name)]);
  return Object.fromEntries(given.filter(([, value]) => value)) as Record<string, string>;
}

function FilterForm({ filters }: { readonly filters: Readonly<Record<string, string>> }): VNode {
  const inputs = (labels: Readonly<Record<string, string>>): VNode[] =>
    Object.entries(labels).map(([name, label]) => (
      <label class="field" key={name}>
        {label}
        <input
          name={name}
          defaultValue={filters[name]}
          // A date field would drop a time that the address gives.
          {...(name.includes('Date') && !filters[name]?.includes('T') ? { type: 'date' } : { type: 'text' })}
        />
      </label>
    ));
  return (
    <form
      class="stack"
      role="search"
      aria-label="Filters"
      onSubmit={(event) => {
        event.preventDefault();
        navigate(runsPage(filtersIn(new FormData(event.currentTarget))));
      }}
    >
      {filters.contains !== undefined && <input type="hidden" name="contains" value={filters.contains} />}
      <div class="filters">
        <label class="field">
          Status
          <select name="status" onChange={({ currentTarget }) => currentTarget.form?.requestSubmit()}>
            <option value="">Any</option>
            {STATUSES.map((status) => (
              <option key={status} value={status} selected={status === filters.status}>
                {sentenceCase(status)}
              </option>
            ))}
          </select>
        </label>
        <label class="field">
          Period
          <select name="since" onChange={({ currentTarget }) => currentTarget.form?.requestSubmit()}>
            <option value="">Any time</option>
            {[...new Set([...PERIODS, filters.since ?? '1h'])].map((since) => (
              <option key={since} value={since} selected={since === filters.since}>
                Open, or closed in the last {since}
              </option>
            ))}
          </select>
        </label>
        {inputs(MAIN_FILTERS)}
        <button>Filter</button>
      </div>
      <details open={Object.keys(MORE_FILTERS).some((name) => name in filters)}>
        <summary>More filters</summary>
        <div class="filters">{inputs(MORE_FILTERS)}</div>
      </details>
    </form>
  );
}

function RunsList({ filters, query }: { readonly filters: Filters; readonly query: URLSearchParams }): VNode {
  const isFiltered = Object.keys(filters).length > 0;
  const list = useQuery(
    query.toString(),
    (call) => call('workflow_execution_list', { ...filters, limit: PAGE, offset: offsetOf(query) }),
    // Listing the runs of a cause examines each of them again.
    filters.groupId === undefined ? REFRESH_MS : 4 * REFRESH_MS,
  );
  return (
    <Show loaded={list}>
      {({ executions, nextOffset, notices }) => (
        <>
          <Notices notices={notices} />
          {executions.length > 0 && <RunsTable runs={executions} />}
          {executions.length === 0 && isFiltered && <Empty title="No run matches these filters" />}
          {executions.length === 0 && !isFiltered && (
            <Empty title="No runs here">
              Every workflow of this namespace shows here once it starts. <Link to="flows">Start a flow</Link>.
            </Empty>
          )}
          <Pager page="runs" query={query} limit={PAGE} nextOffset={nextOffset} />
        </>
      )}
    </Show>
  );
}

export function RunsPage({ query }: { readonly query: URLSearchParams }): VNode {
  const groupId = query.get('groupId');
  if (groupId !== null)
    return (
      <Page title="Runs with one cause" aside={<Link to="">Back to the overview</Link>}>
        <p class="summary">{query.get('title')}</p>
        <RunsList filters={{ groupId }} query={query} />
      </Page>
    );
  const filters = filtersIn(query);
  const { contains, labels } = filters;
  const args = labels === undefined ? filters : { ...filters, labels: labelFilter(labels) };
  return (
    <Page
      title={contains === undefined ? 'Runs' : `Runs with “${contains}”`}
      aside={Object.keys(filters).length > 0 && <Link to="runs">Clear the filters</Link>}
    >
      {/* A new choice in a list leaves the form, and so the focus, where it is. */}
      <FilterForm key={JSON.stringify({ ...filters, status: undefined, since: undefined })} filters={filters} />
      {contains === undefined ? <RunsList filters={args} query={query} /> : <SearchResults filters={args} />}
    </Page>
  );
}
