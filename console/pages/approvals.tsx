import type { VNode } from 'preact';
import type { Client, ToolReply } from 'steptrail/client';
import { mapLimited } from '../../core/map-limited.js';
import { runPage } from '../../core/web-url.js';
import { ApprovalCards, type Question } from '../actions/approvals/cards.js';
import { areComplete, isApproval, readAllWaits } from '../actions/approvals/waits.js';
import type { ListedRun, Wait } from '../data/replies.js';
import { useQuery, type Loaded } from '../data/use-feed.js';
import { Link } from '../ui/link.js';
import { Page } from '../ui/page.js';
import { Empty, Notices, Show } from '../ui/states.js';
import { offsetOf, Pager } from './pager.js';

const RUNS_PER_CALL = 100;
/** The reader's own approvals come first among this many runs. */
const RUNS_PER_PAGE = 500;
const REFRESH_MS = 5000;

type WaitingRuns = ToolReply<'workflow_execution_list'>;

function readWaitingRuns(call: Client['call'], offset: number): Promise<WaitingRuns> {
  return call('workflow_execution_list', { status: 'WAITING_FOR_INPUT', limit: RUNS_PER_CALL, offset });
}

export function useWaitingRuns(): Loaded<WaitingRuns> {
  return useQuery('waiting', (call) => readWaitingRuns(call, 0), REFRESH_MS);
}

/** The reader's own first, and then the oldest. */
export function approvalsIn({ executions }: WaitingRuns): { run: ListedRun; wait: Wait }[] {
  return executions
    .toReversed()
    .flatMap((run) => run.waitingFor.filter(isApproval).map((wait) => ({ run, wait })))
    .sort((a, b) => Number(b.wait.mayDecide) - Number(a.wait.mayDecide));
}

export function NoApprovals({ nextOffset }: WaitingRuns): VNode {
  return nextOffset === null ? (
    <Empty icon="done" title="Nothing waits for approval" />
  ) : (
    <Empty title="These runs wait only for signals">More runs are waiting, on the next page of approvals.</Empty>
  );
}

/** A list has only the first waits of a run, and cuts their messages. */
async function withCompleteWaits(call: Client['call'], run: ListedRun): Promise<ListedRun> {
  if (areComplete(run.waitingFor, run.waitingCount)) return run;
  const waits = await readAllWaits(call, run.executionId);
  // A child that waits has a row of its own.
  return { ...run, waitingFor: waits.filter(({ executionId }) => executionId === run.executionId) };
}

async function readPage(call: Client['call'], offset: number): Promise<WaitingRuns> {
  let list = await readWaitingRuns(call, offset);
  while (list.nextOffset !== null && list.nextOffset < offset + RUNS_PER_PAGE) {
    const next = await readWaitingRuns(call, list.nextOffset);
    list = { ...next, executions: [...list.executions, ...next.executions] };
  }
  return { ...list, executions: await mapLimited(list.executions, (run) => withCompleteWaits(call, run)) };
}

function questionOf({ run: { executionId, workflowName }, wait }: { run: ListedRun; wait: Wait }): Question {
  const heading = (
    <h3>
      <Link to={runPage(executionId)} class="run-link">
        <strong>{workflowName}</strong> <code>{executionId}</code>
      </Link>
    </h3>
  );
  return { wait, heading };
}

export function ApprovalsPage({ query }: { readonly query: URLSearchParams }): VNode {
  const offset = offsetOf(query);
  const waiting = useQuery(`approvals ${offset}`, (call) => readPage(call, offset), REFRESH_MS);
  const { data } = waiting;
  return (
    <div class="narrow">
      <Page title="Approvals">
        <ApprovalCards key={offset} questions={data ? approvalsIn(data).map(questionOf) : []}>
          {data && <NoApprovals {...data} />}
        </ApprovalCards>
        {/* Whatever comes and goes is below the cards, where it moves none of them. */}
        <Show loaded={waiting}>
          {({ notices, nextOffset }) => (
            <>
              <Notices notices={notices} />
              <Pager page="approvals" query={query} limit={RUNS_PER_PAGE} nextOffset={nextOffset} />
            </>
          )}
        </Show>
      </Page>
    </div>
  );
}
