/** What health found: faults, then warnings, then what it could not see. */
import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { Health, HealthGroup } from '../data/replies.js';
import { Icon } from '../ui/icon.js';
import { flowPage, Link } from '../ui/link.js';
import { Section } from '../ui/page.js';
import { Empty, Notices } from '../ui/states.js';
import { StableList } from '../ui/stable-list.js';
import { Time, useNow } from '../ui/time.js';
import { counted, inPageWords } from '../ui/words.js';
import { FaultCard } from './fault-card.js';

/** Notices about a scan's progress, which the page shows by itself. */
const IS_ABOUT_PROGRESS = /remain to be examined/;

const causeOf = ({ cause }: HealthGroup): string => cause;

interface CardsProps {
  readonly groups: readonly HealthGroup[];
  readonly tone: 'bad' | 'warn';
  readonly openedAt: number;
}

function Cards({ groups, ...card }: CardsProps): VNode {
  return (
    <StableList items={groups} keyOf={causeOf} class="stack" clearLabel="Clear those no longer reported">
      {(entry) => <FaultCard entry={entry} {...card} />}
    </StableList>
  );
}

function Unchecked({ unchecked }: Pick<Health, 'unchecked'>): VNode {
  return (
    <ul class="card items">
      {unchecked.map(({ reason, summary, workflowNames }) => (
        <li key={reason}>
          <p>{inPageWords(summary)}</p>
          <p class="inline-list">
            {workflowNames.map((name) => (
              <Link key={name} to={flowPage(name)}>
                {name}
              </Link>
            ))}
          </p>
        </li>
      ))}
    </ul>
  );
}

export function Faults({ health }: { readonly health: Health }): VNode {
  const { groups, warnings, ignored, unchecked, healthy, remaining, examined, asOf } = health;
  const [openedAt] = useState(useNow());
  const found = groups.length > 0 && <span class="muted">{counted(groups.length, 'cause')}</span>;
  return (
    <div class="page">
      <Section title="Faults" aside={found}>
        <Cards groups={groups} tone="bad" openedAt={openedAt} />
        {healthy && (
          <Empty icon="done" title="No faults found">
            {counted(examined, 'run')} examined.
            {unchecked.length > 0 && ' Not all could be checked in full: see below.'}
          </Empty>
        )}
        {!healthy && groups.length === 0 && remaining === 0 && (
          <Empty icon="warning" title="No fault was found, but not all could be checked" />
        )}
        {remaining > 0 && (
          <p class="loading" role="status">
            <Icon name="running" /> {counted(remaining, 'more run')} to examine…
          </p>
        )}
      </Section>
      {warnings.length > 0 && (
        <Section title="Warnings">
          <Cards groups={warnings} tone="warn" openedAt={openedAt} />
        </Section>
      )}
      {unchecked.length > 0 && (
        <Section title="Not checked">
          <Unchecked unchecked={unchecked} />
        </Section>
      )}
      <div class="stack">
        <Notices notices={health.notices.filter((notice) => !IS_ABOUT_PROGRESS.test(notice))} />
        {ignored > 0 && <p class="muted">{ignored} ignored, as steptrail.yaml says.</p>}
        {asOf !== undefined && (
          <p class="muted">
            From the watcher. Some of this may be as old as <Time iso={asOf} />.
          </p>
        )}
      </div>
    </div>
  );
}
