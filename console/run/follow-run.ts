/** Reads a run, and reads it again each time that it changes. */
import type { Client, ToolReply } from 'steptrail/client';
import type { RunData } from '#client/run-data';
import { isOpen } from '../../mcp-adapter/trail/step.js';
import type { RunRef, Step, StepsReply } from '../data/replies.js';
import type { FeedContext } from '../data/use-feed.js';

/** The first page is small, so that it shows soon. */
const PAGE = { first: 100, later: 2500 };
/** Up to this many steps, all are read each time. */
const SHORT_RUN = 500;
/** An activity's attempts and heartbeats, and a child's steps, add no event to the history that a wait watches. */
const WAIT_SECONDS = { busy: 2, asleep: 25 };
const REST_MS = { open: 250, closed: 15_000 };

type Call = Client['call'];

export function readSteps(call: Call, ref: RunRef, offset: number, limit = PAGE.later): Promise<StepsReply> {
  return call('workflow_execution_get_steps', { ...ref, offset, limit, substepLimit: 500, detailed: true });
}

/** The steps that a long run has finished before its first open one seldom change, and are not read again. */
function settledSteps(steps: readonly Step[]): readonly Step[] {
  if (steps.length <= SHORT_RUN) return [];
  const firstOpen = steps.findIndex(isOpen);
  return steps.slice(0, Math.min(firstOpen === -1 ? Infinity : firstOpen, steps.length - PAGE.first));
}

type State = Pick<RunData, 'diagnosis' | 'waiting'> & { readonly status: ToolReply<'workflow_status'> };

async function readState(call: Call, ref: RunRef): Promise<State> {
  const [status, { diagnosis }] = await Promise.all([call('workflow_status', ref), call('workflow_diagnose', ref)]);
  const isAboutChild = diagnosis.executionId !== ref.executionId;
  const mayWaitForInput = diagnosis.code === 'WAITING_FOR_INPUT' || diagnosis.code === 'OVERDUE';
  const childWaits = isAboutChild && mayWaitForInput && status.waiting_for.length === 0;
  const waiting = childWaits ? await call('workflow_status', { executionId: diagnosis.executionId }) : status;
  return { status, diagnosis, waiting: { executionId: waiting.execution_id, waits: waiting.waiting_for } };
}

/**
 * The first steps of a chain, read from its first run only. A page of the whole execution needs every run, and the
 * first read of a long chain takes the server seconds.
 */
async function readOpening(call: Call, { status }: State): Promise<readonly Step[]> {
  const { execution_id: executionId, first_run_id: runId } = status;
  if (runId === null || runId === status.run_id) return [];
  // That run may be past retention. Any other failure recurs in the next read, and is shown then.
  const page = await readSteps(call, { executionId, runId }, 0, PAGE.first).catch(() => undefined);
  // A step that was open when the run continued as new is unfinished only as far as that run knows.
  return page?.status === 'CONTINUED_AS_NEW' ? page.steps.filter((step) => step.status !== 'UNFINISHED') : [];
}

/** Reads all that follows `kept`, and publishes each page as it comes. */
async function readRun(
  { call, publish }: FeedContext<RunData>,
  ref: RunRef,
  kept: readonly Step[],
  shown: readonly Step[],
): Promise<{ run: RunData; revision: string }> {
  const limit = shown.length === 0 ? PAGE.first : PAGE.later;
  const offset = kept.at(-1)?.ordinal ?? 0;
  const state = await readState(call, ref);
  const opening = shown.length === 0 ? await readOpening(call, state) : [];
  if (opening.length > 0) publish({ ...state, steps: opening, totalSteps: null, tokenUsage: null, notices: [] });
  const first = await readSteps(call, ref, offset, limit);
  let steps = kept;
  for (let page = first; ; page = await readSteps(call, ref, page.nextOffset)) {
    const lastOrdinal = steps.at(-1)?.ordinal ?? 0;
    steps = [...steps, ...page.steps.filter(({ ordinal }) => ordinal > lastOrdinal)];
    const { totalSteps, tokenUsage } = page;
    const run = { ...state, steps, totalSteps, tokenUsage, notices: first.notices };
    if (page.nextOffset === null) {
      publish(run);
      return { run, revision: first.revision };
    }
    // The list must not shrink under the reader while it is read again.
    const readUpTo = steps.at(-1)?.ordinal ?? 0;
    publish({ ...run, steps: [...steps, ...shown.filter(({ ordinal }) => ordinal > readUpTo)] });
  }
}

const isBusy = ({ status, steps }: RunData): boolean =>
  status.pending || steps.some((step) => step.status === 'RUNNING' || step.status === 'PENDING');

interface FollowOptions {
  /** The steps that the page shows already, if it was following the run before. */
  readonly shown: readonly Step[];
  /** Otherwise a closed run is watched too, since someone may retry it. */
  readonly endsAtClose: boolean;
}

export async function followRun(
  feed: FeedContext<RunData>,
  ref: RunRef,
  { shown, endsAtClose }: FollowOptions,
): Promise<void> {
  let { run, revision } = await readRun(feed, ref, [], shown);
  // The status and the steps are read one after the other, so they are sure to agree only once a read finds nothing new.
  let hasMoved = true;
  for (;;) {
    const isClosed = run.status.end_time !== null;
    if (isClosed && !hasMoved && endsAtClose) {
      feed.publish({ ...run, followedUntil: new Date().toISOString() });
      return;
    }
    await feed.rest(isClosed && !hasMoved ? REST_MS.closed : REST_MS.open);
    if (!isClosed && !hasMoved) {
      const waitSeconds = isBusy(run) ? WAIT_SECONDS.busy : WAIT_SECONDS.asleep;
      const wait = { sinceRevision: revision, waitSeconds, offset: run.steps.at(-1)?.ordinal, limit: 1 };
      await feed.call('workflow_execution_get_steps', { ...ref, ...wait });
    }
    const before = { status: run.status, revision };
    const kept = settledSteps(run.steps);
    ({ run, revision } = await readRun(feed, ref, kept, run.steps));
    // An undo or a reset changes steps that had finished.
    const hasEndedOrBegun = run.status.end_time !== before.status.end_time;
    const wasReset = run.status.start_time !== before.status.start_time;
    if (kept.length > 0 && (hasEndedOrBegun || wasReset)) ({ run, revision } = await readRun(feed, ref, [], run.steps));
    hasMoved = revision !== before.revision;
  }
}
