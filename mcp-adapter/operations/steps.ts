import { mapLimited } from '../../core/map-limited.js';
import type { Temporal } from '../temporal/connect.js';
import type { Executions } from '../temporal/executions.js';
import type { ExecutionRef } from '../temporal/run-info.js';
import { childEndingOf } from '../trail/child-ending.js';
import type { Execution } from '../trail/execution.js';
import { withCredentials } from '../trail/failure.js';
import { KnownCredentials } from '../trail/known-credentials.js';
import type { Operation } from '../trail/run-history.js';
import {
  childWorkflowsOf,
  mainChildOf,
  hasFailed,
  type ChildEnding,
  type Step,
  type StepStatus,
  type Substep,
  type Work,
} from '../trail/step.js';
import { withAllCredentials, withChildCredentials } from './credentials.js';
import { describeChild } from './diagnosis/children.js';
import { findSteps } from './step-search.js';
import { UsageCounter } from './usage.js';

/** How many children one call reads to show their steps. */
export const MAX_CHILDREN_SHOWN = 50;

function asSubsteps(steps: readonly Step[]): (Substep & { readonly ofChild: true })[] {
  return steps.map(({ stepName, status, startedAt, completedAt, input, output, failure, usage, runId, eventId }) => ({
    ...{ status, startedAt, completedAt, input, output, failure, usage, runId, eventId },
    kind: 'tool',
    name: stepName,
    ofChild: true,
  }));
}

/** Loads a child by its run id if it outlived its parent, since its workflow id may have been reused. */
async function loadChildOf(executions: Executions, step: Step, operation: Operation): Promise<Execution | undefined> {
  const { childId, childRunId, end } = operation;
  if (end || step.status !== 'UNFINISHED' || !childId || !childRunId)
    return executions.loadChild(operation, { fromStep: 1 });
  const described = await describeChild(executions, childId, childRunId);
  return described && executions.loadDescribed(described, { fromStep: 1 });
}

/** The steps, with each child's main steps as `tool` substeps of the step that started it. */
export async function withChildSteps(
  executions: Executions,
  steps: readonly Step[],
  counter = new UsageCounter(executions),
): Promise<{ steps: Step[]; unread: number }> {
  const all = steps.flatMap((step) => childWorkflowsOf(step).map((operation) => ({ step, operation })));
  const read = all.slice(0, MAX_CHILDREN_SHOWN);
  const endings = new Map<Operation | undefined, ChildEnding | undefined>();
  const children = new Map(
    await mapLimited(read, async ({ step, operation }) => {
      const loaded = await loadChildOf(executions, step, operation);
      const child = loaded && (await withChildCredentials(executions, loaded));
      const isNews = operation.end ? operation.end.status === 'CANCELED' : step.status === 'UNFINISHED';
      endings.set(operation, child && isNews ? childEndingOf(child) : undefined);
      return [operation, child && (await counter.ofSteps(child.trail.steps))] as const;
    }),
  );
  const inside = (operation: Operation | undefined): Substep[] => {
    const child = operation && children.get(operation);
    return child ? asSubsteps(child) : [];
  };
  // A parent may hand a credential to a child under any name, and a child may return one.
  const firstOfEach = [steps, ...children.values()].flatMap((each) => each?.[0] ?? []);
  const credentials = KnownCredentials.ofAll(firstOfEach.flatMap((step) => step.credentials ?? []));
  const shared = <T extends Work>(work: T): T => ({
    ...work,
    credentials,
    failure: withCredentials(work.failure, credentials),
  });
  const expand = (step: Step): Step => {
    const substeps = [
      ...inside(step.operation),
      ...step.substeps.flatMap((substep) => [substep, ...inside(substep.operation)]),
    ];
    const ending = endings.get(mainChildOf(step));
    const childEnding = ending && {
      ...ending,
      failure: withCredentials(
        ending.failure,
        KnownCredentials.ofAll([credentials, ending.failure?.[0]?.credentials ?? credentials]),
      ),
    };
    return { ...shared(step), substeps: substeps.map(shared), childEnding };
  };
  return {
    steps: read.length === 0 ? [...steps] : (await counter.ofSteps(steps)).map(expand),
    unread: all.length - read.length,
  };
}

async function withCredentialsOfChildren(executions: Executions, step: Step, counter: UsageCounter): Promise<Step> {
  if (childWorkflowsOf(step).length === 0) return step;
  const [shown = step] = (await withChildSteps(executions, [step], counter)).steps;
  return { ...step, credentials: shown.credentials };
}

export interface StepQuery {
  readonly limit?: number;
  readonly offset: number;
  readonly status?: StepStatus;
  readonly nodeId?: string;
  readonly contains?: string;
}

export interface StepPage {
  readonly execution: Execution;
  readonly steps: readonly Step[];
  /** How many matching steps come before the page, and how many match in all. */
  readonly offset: number;
  readonly totalSteps: number;
  /** The matching steps that failed, or whose undo did, on any page of the runs that were read. */
  readonly failed: readonly Step[];
  /** How many steps `failed` does not cover, since the page did not need their runs. */
  readonly unreadSteps: number;
  /** Whether runs that could not be read would add to the page. */
  readonly lacksEarlierRuns: boolean;
  readonly unreadChildren: number;
  /** How many steps that do not match have a value that `contains` could not search. */
  readonly unreadableSteps: number;
}

async function retriesInUnreadRuns(
  executions: Executions,
  { id, runs: [first], hasUnreadRuns }: Execution,
): Promise<number> {
  if (!hasUnreadRuns || !first?.isInterpreted) return 0;
  // The trail has counted the retry that began the first run which was read.
  return Math.max(0, (await executions.retriesBefore(id, first)) - Number(first.memo?.resumedFrom !== undefined));
}

/** A page of an execution's main steps. It reads only as far back in the chain as the page needs. */
export async function readSteps(
  { executions, decoder }: Pick<Temporal, 'executions' | 'decoder'>,
  ref: ExecutionRef,
  { limit, offset, status, nodeId, contains }: StepQuery,
  counter = new UsageCounter(executions),
): Promise<StepPage> {
  const isFiltered = (status ?? nodeId ?? contains) !== undefined;
  const loaded = await executions.load(ref, { fromStep: isFiltered ? 1 : offset + 1 });
  const execution = await withAllCredentials(executions, loaded);
  const { trail, hasUnreadRuns, run } = execution;

  const matches = (step: Step): boolean =>
    (status ?? step.status) === step.status && (nodeId ?? step.nodeId) === step.nodeId;
  const candidates = trail.steps.filter((step) => !step.isPartial && matches(step));
  const { steps: matching, unreadable } =
    contains === undefined
      ? { steps: candidates, unreadable: 0 }
      : await findSteps(decoder, candidates, contains, (step) => withCredentialsOfChildren(executions, step, counter));
  const unreadSteps = isFiltered ? 0 : trail.totalSteps - matching.length;
  const start = Math.max(0, offset - unreadSteps);
  const { steps, unread } = await withChildSteps(executions, matching.slice(start, limit && start + limit), counter);
  const unreadRetries = await retriesInUnreadRuns(executions, execution);
  return {
    execution,
    steps: unreadRetries === 0 ? steps : steps.map((step) => ({ ...step, retry: (step.retry ?? 0) + unreadRetries })),
    offset: unreadSteps + start,
    totalSteps: unreadSteps + matching.length,
    failed: matching.filter((step) => hasFailed(step) || step.undone === 'failed'),
    unreadSteps,
    lacksEarlierRuns: hasUnreadRuns && (isFiltered || !run.isInterpreted || offset < unreadSteps),
    unreadChildren: unread,
    unreadableSteps: unreadable,
  };
}
