import type { VNode } from 'preact';
import { runPage } from '../../core/web-url.js';
import type { Health } from '../data/replies.js';
import { useHealth } from '../data/use-health.js';
import { Link, runsPage } from '../ui/link.js';
import { Page, Section } from '../ui/page.js';
import { Show } from '../ui/states.js';
import { StatusBadge } from '../ui/status.js';
import { periodIn, Periods } from '../ui/tabs.js';
import { RelativeTime } from '../ui/time.js';
import { number } from '../ui/words.js';
import { approvalsIn, NoApprovals, useWaitingRuns } from './approvals.js';
import { Faults } from './faults.js';

/** Always all of them: a tile that came or went would move the buttons below. */
const COUNTED = ['RUNNING', 'RETRYING_AFTER_ERROR', 'FAILED', 'TIMED_OUT', 'TERMINATED', 'CANCELED', 'COMPLETED'];
const MAX_APPROVALS = 5;

function Counts({ counts, since }: { readonly counts?: Health['counts']; readonly since: string }): VNode {
  return (
    <div class="counts">
      {COUNTED.map((status) => (
        <Link key={status} to={runsPage({ status, since })} class={`count card${counts?.[status] ? '' : ' none'}`}>
          <StatusBadge status={status} />
          <strong>{counts ? number(counts[status] ?? 0) : '–'}</strong>
        </Link>
      ))}
    </div>
  );
}

function WaitingApprovals(): VNode {
  return (
    <Show loaded={useWaitingRuns()}>
      {(list) => {
        const approvals = approvalsIn(list);
        if (approvals.length === 0) return <NoApprovals {...list} />;
        return (
          <ul class="card items">
            {approvals.slice(0, MAX_APPROVALS).map(({ run, wait }) => (
              <li key={`${run.executionId} ${wait.path}`}>
                <Link to={runPage(run.executionId)} class="run-link">
                  <strong>{run.workflowName}</strong> <code>{run.executionId}</code>
                </Link>
                <p class="one-line">{wait.message}</p>
                {wait.deadline !== null && (
                  <p class="muted">
                    Deadline <RelativeTime iso={wait.deadline} />
                  </p>
                )}
              </li>
            ))}
            {approvals.length > MAX_APPROVALS && <li class="muted">and more</li>}
          </ul>
        );
      }}
    </Show>
  );
}

export function OverviewPage({ query }: { readonly query: URLSearchParams }): VNode {
  const since = periodIn(query);
  const health = useHealth(since);
  return (
    <Page title="Overview" aside={<Periods page="" since={since} caption="Open, or closed in the last" />}>
      <Counts counts={health.data?.counts} since={since} />
      <div class="columns overview">
        <div>
          <Show loaded={health}>{(data) => <Faults health={data} />}</Show>
        </div>
        <Section title="Waiting for approval" aside={<Link to="approvals">All approvals</Link>}>
          <WaitingApprovals />
        </Section>
      </div>
    </Page>
  );
}
