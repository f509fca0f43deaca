import type { VNode } from 'preact';
import { runPage } from '../../core/web-url.js';
import { useActions } from '../actions/actions.js';
import { LostAnswer, SHOWN_BY_THE_PAGE } from '../actions/lost-answer.js';
import { Refusal } from '../actions/refusal.js';
import type { Schedule } from '../data/replies.js';
import { useQuery } from '../data/use-feed.js';
import { useSubmit } from '../data/use-submit.js';
import { useHost } from '../host.js';
import { flowPage, Link } from '../ui/link.js';
import { Facts } from '../ui/page.js';
import { Empty, Notices, Show } from '../ui/states.js';
import { StatusBadge } from '../ui/status.js';
import { StableList, type Entry } from '../ui/stable-list.js';
import { RelativeTime } from '../ui/time.js';
import { inPageWords } from '../ui/words.js';

const REFRESH_MS = 10_000;

function statusOf({ item: { fault, paused }, isGone }: Entry<Schedule>): string {
  if (isGone) return 'DELETED';
  if (paused) return fault ? 'PAUSED_BY_FAILURE' : 'PAUSED';
  return fault?.code.replace('SCHEDULE_', '') ?? 'ACTIVE';
}

function ScheduleItem({ entry }: { readonly entry: Entry<Schedule> }): VNode {
  const { call, mayCall } = useHost();
  const { announce } = useActions();
  const { isBusy, error, submit } = useSubmit();
  const { item: schedule, isGone } = entry;
  const { scheduleId, workflowIdentifier, cron, every, timezone, paused, nextRuns, recentRuns, skipped } = schedule;
  const [[next], [latest]] = [nextRuns, recentRuns];

  async function change(action: 'pause' | 'resume'): Promise<void> {
    const changed = await call('workflow_schedule_manage', { scheduleId, action }).catch((failure: unknown) => {
      // The schedule may still have changed, so the list is reloaded at once.
      announce([]);
      throw failure;
    });
    announce([`${scheduleId} is ${changed.paused ? 'paused' : 'active'}.`, ...changed.notices]);
  }

  const button = (label: string, action: 'pause' | 'resume', applies: boolean): VNode => (
    <button
      disabled={isBusy || isGone || !applies}
      onClick={() => {
        submit(() => change(action));
      }}
    >
      {label}
    </button>
  );

  return (
    <div class="stack">
      <div class="item-heading">
        <div class="title">
          <strong>{scheduleId}</strong>
          <StatusBadge status={statusOf(entry)} />
        </div>
        {/* One button for both would turn into Resume under the pointer, when a colleague pauses first. */}
        {mayCall('workflow_schedule_manage') && (
          <div class="stable-actions in-order">
            {button('Pause', 'pause', !paused)}
            {button('Resume', 'resume', paused)}
          </div>
        )}
      </div>
      {schedule.fault && <p class="bad toned">{inPageWords(schedule.fault.summary)}</p>}
      <Facts
        facts={{
          Workflow: <Link to={flowPage(workflowIdentifier)}>{workflowIdentifier}</Link>,
          When: every === null ? <code>{`${cron ?? 'a calendar'} (${timezone})`}</code> : `Every ${every}`,
          Next: !paused && (next === undefined ? 'Never' : <RelativeTime iso={next} />),
          'Latest run': latest && (
            <Link to={runPage(latest.executionId)}>
              <RelativeTime iso={latest.scheduledAt} />
            </Link>
          ),
          Skipped: skipped > 0 && skipped,
          Note: paused && schedule.note,
        }}
      />
      <Refusal error={error} />
      <LostAnswer error={error} finding={SHOWN_BY_THE_PAGE} />
    </div>
  );
}

/** The schedules of one workflow, or of the whole namespace. */
export function Schedules({ workflow }: { readonly workflow?: string }): VNode {
  const list = useQuery(
    `schedules ${workflow ?? ''}`,
    (call) => call('workflow_schedule_list', { workflowIdentifier: workflow }),
    REFRESH_MS,
  );
  return (
    <Show loaded={list}>
      {({ schedules, notices }) => (
        <>
          <StableList
            items={schedules}
            keyOf={({ scheduleId }) => scheduleId}
            class="card items"
            clearLabel="Clear the deleted ones"
          >
            {(entry) => <ScheduleItem entry={entry} />}
          </StableList>
          {schedules.length === 0 && <Empty icon="waiting" title="No schedules" />}
          <Notices notices={notices} />
        </>
      )}
    </Show>
  );
}
