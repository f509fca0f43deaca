import type { VNode } from 'preact';
import { runPage } from '../../core/web-url.js';
import type { HealthGroup } from '../data/replies.js';
import { Icon } from '../ui/icon.js';
import { flowPage, Link, runsPage } from '../ui/link.js';
import { Facts } from '../ui/page.js';
import type { Entry } from '../ui/stable-list.js';
import { RelativeTime } from '../ui/time.js';
import { counted, inPageWords, sentenceCase, shortBuild } from '../ui/words.js';
import { StableActions } from './stable-actions.js';
import { TrendBars } from './trend.js';

const MAX_EXAMPLES = 3;

const titleOf = ({ code, workflowName }: HealthGroup): string => `${sentenceCase(code)} · ${workflowName}`;

function Variants({ group }: { readonly group: HealthGroup }): VNode | null {
  const { variants, count: total } = group;
  // The summary quotes the only error.
  if (variants.length < 2) return null;
  const others = variants.reduce((left, { count }) => left - count, total);
  return (
    <ul class="variants" aria-label="Errors">
      {variants.map(({ error, count, groupId }) => (
        <li key={error}>
          <Link to={runsPage({ groupId, title: `${titleOf(group)}: ${error}` })}>{counted(count, 'run')}</Link>
          <code>{error}</code>
        </li>
      ))}
      {others > 0 && (
        <li class="muted">
          <span>{counted(others, 'run')}</span> with other errors
        </li>
      )}
    </ul>
  );
}

function Builds({ builds: { counts, beganWith } }: Pick<HealthGroup, 'builds'>): VNode {
  return (
    <span class="inline-list">
      {counts.map(({ value, count }) => (
        <span key={value}>
          {value !== null && value === beganWith && <span class="tag bad">began with</span>}{' '}
          {value === null ? 'Not known' : <code title={value}>{shortBuild(value)}</code>}
          {counts.length > 1 && <span class="muted"> × {count}</span>}
        </span>
      ))}
    </span>
  );
}

function Examples({ executionIds }: Pick<HealthGroup, 'executionIds'>): VNode {
  return (
    <span class="inline-list">
      {executionIds.slice(0, MAX_EXAMPLES).map((id) => (
        <Link key={id} to={runPage(id)}>
          <code>{id}</code>
        </Link>
      ))}
    </span>
  );
}

interface Props {
  readonly entry: Entry<HealthGroup>;
  readonly tone: 'bad' | 'warn';
  /** A cause that first appeared after this time is marked as new. */
  readonly openedAt: number;
}

/** One cause. Its button is in the top corner, so that it does not move when the card's text changes. */
export function FaultCard({ entry: { item: group, isGone }, tone, openedAt }: Props): VNode {
  const { code, workflowName, summary, count, groupId, scheduleId, trend, builds, executionIds } = group;
  const isNew = Date.parse(group.firstSeen) > openedAt;
  return (
    <article class={`fault card ${isGone ? 'plain' : tone}`} data-code={code} data-cause={group.cause}>
      <h3>
        <Icon name={isGone ? 'done' : 'warning'} />
        <span>
          {sentenceCase(code)} · <Link to={flowPage(workflowName)}>{workflowName}</Link>{' '}
          {isGone && <span class="tag good">no longer reported</span>}
          {isNew && !isGone && <span class="tag busy">new</span>}
        </span>
      </h3>
      <div class="fault-side">
        <StableActions actions={isGone ? [] : group.nextActions} />
        {trend && <TrendBars trend={trend} />}
        {groupId !== null && (
          <Link to={runsPage({ groupId, title: titleOf(group) })}>
            {count === 1 ? 'List its run' : `List all ${counted(count, 'run')}`}
          </Link>
        )}
      </div>
      <div class="fault-text stack">
        <p class="summary">{inPageWords(summary)}</p>
        <Variants group={group} />
        <Facts
          facts={{
            Schedule: scheduleId,
            'First seen': <RelativeTime iso={group.firstSeen} />,
            'Last seen': scheduleId === null && <RelativeTime iso={group.lastSeen} />,
            Build: builds.counts.length > 0 && <Builds builds={builds} />,
            [count > MAX_EXAMPLES ? 'For example' : 'Runs']: executionIds.length > 0 && (
              <Examples executionIds={executionIds} />
            ),
          }}
        />
      </div>
    </article>
  );
}
