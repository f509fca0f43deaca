import { mapLimited } from '../../core/map-limited.js';
import { withTimeLimit } from '../async.js';
import type { Temporal } from '../temporal/connect.js';
import type { Executions } from '../temporal/executions.js';
import type { ExecutionRef } from '../temporal/run-info.js';
import { Execution } from '../trail/execution.js';
import type { Operation, RunHistory } from '../trail/run-history.js';
import { childWorkflowsOf } from '../trail/step.js';
import { withQuotedCredentials } from './credentials.js';
import { retryDuringOutages } from './outages.js';

/** A child's approval writes nothing in its parent's history, so open children are looked at this often. */
const CHILD_CHECK_MS = 2000;
const MAX_CHILDREN = 20;

export interface Waited {
  readonly execution: Execution;
  /** Whether any step began or ended meanwhile. */
  readonly changed: boolean;
}

export interface WaitOptions {
  readonly ms: number;
  readonly signal?: AbortSignal;
  /** Also return when the execution needs a person's approval. */
  readonly untilApproval?: boolean;
  /** Also return when this holds of its latest run. */
  readonly until?: (run: RunHistory) => boolean;
}

const openChildren = ({ openWork }: Execution): Operation[] =>
  [...new Set(openWork.map(({ step }) => step))].flatMap(childWorkflowsOf).filter(({ end, label }) => !end && label);

/** The execution itself if it waits for an approval, or else a descendant that does. */
export async function findAwaitingApproval(
  executions: Executions,
  execution: Execution,
  budget = { children: MAX_CHILDREN },
): Promise<Execution | undefined> {
  if (execution.waits.some(({ wait }) => wait.for === 'approval')) return execution;
  const children = openChildren(execution).slice(0, Math.max(0, budget.children));
  budget.children -= children.length;
  const answers = await mapLimited(children, async (operation) => {
    const child = await executions.loadChild(operation);
    return child && findAwaitingApproval(executions, child, budget);
  });
  return answers.find((found) => found !== undefined);
}

function fingerprint({ run, trail, openWork }: Execution): string {
  const open = openWork.map(
    ({ step, substep }) => `${step.ordinal} ${step.attempt} ${step.substeps.length} ${substep?.status ?? ''}`,
  );
  return [run.runId, trail.totalSteps, ...open].join();
}

/** Holds once a run has a new approval or a new child that may come to have one. */
function mayNeedApproval(from: number): (run: RunHistory) => boolean {
  let seen = from;
  return ({ operations }) => {
    const fresh = operations.slice(seen);
    seen = operations.length;
    return fresh.some(
      ({ note, type, label }) =>
        (note?.note === 'wait' && note.wait.for === 'approval') || (type === 'child_workflow' && label !== undefined),
    );
  };
}

/** Changes with each event of an execution. */
export function revisionOf({ run }: Execution): string {
  return `${run.runId ?? ''}:${run.last.id}`;
}

/** Waits until an execution has events beyond a revision, or can have no more. Running out of time is not an error. */
export function waitForEvents(
  { executions, histories }: Pick<Temporal, 'executions' | 'histories'>,
  ref: ExecutionRef,
  revision: string,
  { ms, signal }: WaitOptions,
): Promise<void> {
  return withTimeLimit(ms, signal, (deadline) =>
    retryDuringOutages(deadline, async () => {
      const execution = await executions.load(ref);
      if (revisionOf(execution) !== revision) return;
      const { runId, last } = execution.run;
      await histories.follow(execution.id, runId ?? '', deadline, (run) => run.last.id > last.id);
    }),
  );
}

async function followToEnd(
  { executions, histories }: Pick<Temporal, 'executions' | 'histories'>,
  ref: ExecutionRef,
  loaded: Execution,
  deadline: AbortSignal,
  { untilApproval, until = () => false }: WaitOptions,
): Promise<Execution> {
  let execution = loaded;
  while (!execution.close && !deadline.aborted && !until(execution.run)) {
    const mayAsk = untilApproval ? mayNeedApproval(execution.run.operations.length) : () => false;
    const isEnough = (run: RunHistory): boolean => mayAsk(run) || until(run);
    if (untilApproval && (await findAwaitingApproval(executions, execution))) break;
    const { id, run, source } = execution;
    const pollMs = untilApproval && openChildren(execution).length > 0 ? CHILD_CHECK_MS : Infinity;
    const followed = await withTimeLimit(pollMs, deadline, (turn) =>
      histories.follow(id, run.runId ?? '', turn, isEnough),
    );
    // Only a plain completion is sure to be the end: a reset terminates one run and starts another.
    const isOver = followed.close?.status === 'COMPLETED' && followed.close.nextRunId === undefined;
    execution = isOver ? new Execution({ ...source, run: followed }) : await executions.load(ref);
  }
  return execution;
}

/**
 * Waits until an execution closes, following it to each new run unless `ref` names one. Running out of time is no
 * error, unless Temporal is down just then.
 */
export function waitFor(
  clients: Pick<Temporal, 'executions' | 'histories'>,
  ref: ExecutionRef,
  options: WaitOptions,
): Promise<Waited> {
  let before: string | undefined;
  return withTimeLimit(options.ms, options.signal, (deadline) =>
    retryDuringOutages(deadline, async () => {
      const loaded = await clients.executions.load(ref);
      before ??= fingerprint(loaded);
      const followed = await followToEnd(clients, ref, loaded, deadline, options);
      const execution = await withQuotedCredentials(clients.executions, followed);
      return { execution, changed: fingerprint(execution) !== before };
    }),
  );
}
