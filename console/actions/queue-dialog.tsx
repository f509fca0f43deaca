/** Who serves a task queue, and how much waits on it. */
import type { VNode } from 'preact';
import type { ToolReply } from 'steptrail/client';
import { formatDuration } from '../../core/duration.js';
import { asText } from '../../core/loose.js';
import { useQuery } from '../data/use-feed.js';
import { Dialog } from '../ui/dialog.js';
import { Facts } from '../ui/page.js';
import { Show } from '../ui/states.js';
import { RelativeTime } from '../ui/time.js';
import { counted } from '../ui/words.js';
import type { ActionDialogProps } from './action-dialog.js';
import { PlanPart } from './plan-part.js';

const REFRESH_MS = 5000;

type Queue = ToolReply<'workflow_task_queues'>;
type Worker = Queue['workers'][number];

const STATES = { running: 'Running', silent: 'Silent', stopped: 'Stopped' };

function backlogText({ backlog, backlogAgeMs }: Queue['workflowTasks']): string {
  if (backlog === null) return 'The server does not report the backlog.';
  if (backlog === 0) return 'None waits.';
  return `About ${backlog.toLocaleString('en')} waiting${backlogAgeMs === null ? '' : `, the oldest for ${formatDuration(backlogAgeMs)}`}.`;
}

function Tasks({ title, tasks }: { readonly title: string; readonly tasks: Queue['workflowTasks'] }): VNode {
  return (
    <section class={`plan ${tasks.pollers.length === 0 ? 'warn' : 'plain'}`}>
      <h3>{title}</h3>
      <p>
        {backlogText(tasks)} {tasks.pollers.length === 0 && 'No worker has asked for one in the last five minutes.'}
      </p>
      {tasks.pollers.length > 0 && (
        <ul tabIndex={0}>
          {tasks.pollers.map(({ identity, version, lastPollAt }) => (
            <li key={identity}>
              <code>{identity}</code> {version !== null && `(${version})`} last asked for one{' '}
              <RelativeTime iso={lastPollAt} />
            </li>
          ))}
        </ul>
      )}
    </section>
  );
}

function slotsText(kind: string, slots: Worker['workflowSlots']): string {
  if (!slots) return '';
  return ` ${slots.used}${slots.available === null ? '' : ` of ${slots.used + slots.available}`} ${kind} slots in use.`;
}

function QueueView({ queue }: { readonly queue: Queue }): VNode {
  const { taskQueue, currentVersion, rampingVersion, workers, inUse } = queue;
  const others = inUse.filter((each) => each.taskQueue !== taskQueue);
  return (
    <>
      {(currentVersion ?? rampingVersion) !== null && (
        <Facts facts={{ 'Current version': currentVersion, 'Ramping version': rampingVersion }} />
      )}
      <Tasks title="Workflow tasks" tasks={queue.workflowTasks} />
      <Tasks title="Activity tasks" tasks={queue.activityTasks} />
      <PlanPart title="Workers">
        {workers.map(({ identity, state, lastHeartbeatAt, workflowSlots, activitySlots }) => (
          <li key={identity}>
            <code>{identity}</code> {STATES[state]}, last heard from <RelativeTime iso={lastHeartbeatAt} />.
            {slotsText('workflow', workflowSlots)}
            {slotsText('activity', activitySlots)}
          </li>
        ))}
      </PlanPart>
      <PlanPart title="Other task queues in use">
        {others.map((other) => (
          <li key={other.taskQueue}>
            <code>{other.taskQueue}</code> has {counted(other.workers.length, 'worker')}
            {other.workflowTypes.length > 0 && <span class="muted"> · {other.workflowTypes.join(', ')}</span>}
          </li>
        ))}
      </PlanPart>
      {queue.notices.map((notice) => (
        <p key={notice} class="muted">
          {notice.replace('than inUse shows', 'than are shown')}
        </p>
      ))}
    </>
  );
}

export function QueueDialog({ action, onClose }: ActionDialogProps): VNode {
  const taskQueue = asText(action.arguments.taskQueue);
  const loaded = useQuery('queue', (call) => call('workflow_task_queues', { taskQueue }), REFRESH_MS);
  return (
    <Dialog title={`Task queue ${taskQueue ?? ''}`} onClose={onClose}>
      <Show loaded={loaded}>{(queue) => <QueueView queue={queue} />}</Show>
      <div class="buttons confirm">
        <button onClick={onClose}>Close</button>
      </div>
    </Dialog>
  );
}
