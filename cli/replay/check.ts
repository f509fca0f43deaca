/** Judges whether some code can take over each open run of a task queue. */
import { asRecords } from '../../core/loose.js';
import type { Temporal } from '../../mcp-adapter/temporal/connect.js';
import { parseEvent } from '../../mcp-adapter/temporal/parse/event.js';
import { memoOf } from '../../mcp-adapter/temporal/run-info.js';
import type { TaskFault } from '../../mcp-adapter/trail/events.js';
import type { Flows } from '../../project/flows/index.js';
import { serverNow } from '../../project/temporal/server-clock.js';
import type { ReplayCode } from '../../worker/replay-code.js';
import { Replayer, type Replayed } from '../../worker/replayer.js';
import { visitOpenRuns, type ListedRun, type OpenRun } from './open-runs.js';
import type { Outcome, Tally } from './tally.js';
import { buildOf, hasBegun, sinceLastCompletedTask, withNextTask } from './workflow-tasks.js';

const REFUSED =
  'It replays, but Temporal refused what its last workflow task asked for. Only a worker can try that again.';
const CUT_SHORT =
  'Its workflow task keeps failing, and replays as far as a local activity. Only a worker can run that and try the rest.';

/** The interpreter runs every type that no TypeScript flow has, so a replay alone would not notice a missing flow. */
function whyNotInProject(flows: Flows, { info, events }: OpenRun): string | undefined {
  const kind = flows.valid.get(info.name)?.kind;
  const isInterpreted = memoOf(info)?.interpreted;
  // If both versions only wait, their histories match, and a replay would not notice the change.
  if (kind === 'typescript' && isInterpreted && hasBegun(events))
    return 'The run began as a YAML flow, and its name is now that of code.';
  if (kind === 'typescript' || isInterpreted) return undefined;
  // Its memo cannot be decoded, so neither can its input, and the replay will say why.
  if (info.memo && !memoOf(info)) return undefined;
  // Such a run loads its definition by name.
  if (kind === 'yaml' && !hasBegun(events)) return undefined;
  if (kind === 'yaml') return 'The run began as code, and its name is now that of a YAML flow.';
  return flows.has(info.name) ? 'Its flow does not load.' : 'The project has no flow of this name.';
}

/** Why the run's tasks fail with the code that runs now, if they do. */
async function currentFault({ decoder }: Temporal, { events }: OpenRun): Promise<TaskFault | undefined> {
  const failed = sinceLastCompletedTask(events).filter((event) => event.workflowTaskFailedEventAttributes);
  const { parsed } = await decoder.decode((read) => asRecords(failed).map((raw) => parseEvent(raw, read)));
  const last = parsed.at(-1);
  return last?.kind === 'task' && last.state === 'ended' ? last.fault : undefined;
}

async function judge(temporal: Temporal, { flows }: ReplayCode, replayer: Replayer, run: OpenRun): Promise<Outcome> {
  const missing = flows && whyNotInProject(flows, run);
  const { fault: reason, isCutShort }: Replayed =
    missing === undefined
      ? await replayer.replay(run.info.executionId, withNextTask(run.events, serverNow()))
      : { fault: missing };
  const present = await currentFault(temporal, run);
  if (reason !== undefined) return { result: 'failed', reason, failsAlready: present !== undefined };
  if (present?.kind === 'rejected' || present?.kind === 'tooLarge') return { result: 'unchecked', reason: REFUSED };
  return present && isCutShort ? { result: 'unchecked', reason: CUT_SHORT } : { result: 'passed' };
}

export async function checkQueue(
  temporal: Temporal,
  code: ReplayCode,
  [taskQueue, listed]: readonly [string, readonly ListedRun[]],
  tally: Tally,
): Promise<void> {
  const replayer = new Replayer(code.bundle, temporal.payloads, temporal.endpoint.namespace, taskQueue);
  await visitOpenRuns(temporal, listed, {
    async open(run) {
      const { name, executionId, pending } = run.info;
      const kind = { taskQueue, type: name, build: buildOf(run.events), pinnedTo: pending.pinnedVersion ?? null };
      tally.add(kind, executionId, await judge(temporal, code, replayer, run));
    },
    unread({ name, executionId }, reason) {
      tally.add({ taskQueue, type: name, build: null, pinnedTo: null }, executionId, { result: 'unchecked', reason });
    },
  });
  await replayer.close();
}
