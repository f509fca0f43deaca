/** Plans how a closed YAML execution goes on, down through its children. */
import { hasCode, SteptrailError } from '../../core/errors.js';
import { isTooLong } from '../../core/ids.js';
import { mapLimited } from '../../core/map-limited.js';
import { nodeAt } from '../../workflows/language/definition/paths.js';
import type { ResumedExecution } from '../../workflows/resume-format.js';
import type { Temporal } from '../temporal/connect.js';
import type { PayloadDecoder } from '../temporal/decode.js';
import type { Reach } from '../temporal/executions.js';
import { theExecution } from '../temporal/subjects.js';
import { isRecoverCall, writesOf } from '../trail/effects.js';
import type { Execution } from '../trail/execution.js';
import { reworkOf } from '../trail/hazards.js';
import {
  pathsBelow,
  analyzeResume,
  withRepeatsNotReached,
  type ResumeRequest,
  type Stored,
  type ResumeAnalysis,
} from '../trail/resume-analysis.js';
import { reportsTo } from '../trail/resume.js';
import { plannedSteps, type Rework } from '../trail/rework.js';
import { childWorkflowsOf, hasFailed, isToolChild, latestByPath, type Step } from '../trail/step.js';
import { runsSinceRetry } from '../trail/untaken-signals.js';
import { descendantsOf } from './family.js';
import { reworkOfEarlierAttempts } from './resume-attempts.js';
import { changedChildren, resumeOf } from './resume-state.js';
import { storedState, type StoredRun } from './stored-state.js';

export const ALL_RUNS: Reach = { fromStep: 1, isUnlimited: true };
/** Each costs a read of its history and room in the new run's arguments. A further one that has changed is stale as a whole. */
const MAX_FINISHED_CHILDREN = 1000;

export type ResumeClients = Pick<Temporal, 'endpoint' | 'executions' | 'decoder'>;

interface PlannedResume {
  readonly rework: Rework;
  /** Whether it, or a child of its, holds a write that the new run keeps. */
  readonly holdsWrites: boolean;
  readonly repeatsNamedWork: boolean;
  readonly resumed: () => Promise<ResumedExecution>;
}

export async function storedOf(decoder: PayloadDecoder, execution: Execution): Promise<StoredRun & Stored> {
  const stored = execution.hasUnreadRuns ? undefined : await storedState(decoder, execution);
  if (!stored) {
    throw new SteptrailError(
      'UNAVAILABLE',
      `${theExecution(execution.id)} cannot be resumed, since some of its runs are past retention, cannot be decoded or took too long to read. Try again, or start a new execution.`,
    );
  }
  const [run = execution.run] = runsSinceRetry(execution);
  const first = run === execution.run ? stored : await storedState(decoder, { run, name: execution.name });
  return { ...stored, carriedSignals: first?.state?.signals ?? [] };
}

/** Undefined for a child that cannot be resumed: it never began, is not YAML, or is now another flow or detached. */
async function planChild(
  clients: ResumeClients,
  parent: ResumeAnalysis,
  request: ResumeRequest,
  step: Step,
): Promise<PlannedResume | undefined> {
  const [operation] = childWorkflowsOf(step);
  // Its `recover` has replaced it, or a `write` has stored its output. Only the caller can decide whether to repeat
  // that.
  const isReplaced =
    step.status === 'COMPLETED' && step.substeps.some((call) => isRecoverCall(call) || call.kind === 'write');
  const child =
    operation && !isReplaced
      ? await clients.executions.loadChild({ ...operation, end: undefined }, ALL_RUNS)
      : undefined;
  const repeat = pathsBelow(request.repeat, step);
  const node = nodeAt(parent.definition, step.path);
  if (!child?.run.isInterpreted || node?.workflow !== child.name || node.detach) {
    if (repeat.length === 0) return undefined;
    throw new SteptrailError(
      'INVALID_INPUT',
      `The child of "${step.path}" cannot be resumed, so repeat can name only all of it.`,
    );
  }
  if (!child.close)
    throw new SteptrailError(
      'ALREADY_STARTED',
      `The child "${child.id}" is still running. Wait for it, or stop it first.`,
    );
  return planResume(clients, child, await storedOf(clients.decoder, child), {
    plan: request.plan,
    usesLatest: request.usesLatest,
    fromStep: Infinity,
    repeat,
    keep: parent.isKept(step.path) ? [''] : pathsBelow(request.keep, step),
    parentMayDiffer: parent.mayDiffer || parent.followsRepeats(step),
    isUsedUp: parent.usedUp.has(step.path),
  });
}

function sum(reworks: readonly Rework[]): Rework {
  const hazards = new Map(reworks.flatMap((each) => each.hazards).map((hazard) => [hazard.message, hazard]));
  return {
    repeated: reworks.flatMap(({ repeated }) => repeated),
    retried: reworks.flatMap(({ retried }) => retried),
    dropped: reworks.flatMap(({ dropped }) => dropped),
    keptCount: reworks.reduce((count, { keptCount }) => count + keptCount, 0),
    // A thousand children may each have one. The first few of each code say enough.
    hazards: [...hazards.values()].filter(
      ({ code }, index, all) => all.slice(0, index).filter((other) => other.code === code).length < 3,
    ),
  };
}

/** The work that is repeated by children which restart from the beginning, and by their descendants. */
async function reworkBelow(
  { executions }: ResumeClients,
  execution: Execution,
  steps: readonly Step[],
): Promise<Rework> {
  const redo = { repeated: [], retried: steps, dropped: [] };
  const children = await descendantsOf(executions, steps);
  const { repeated, dropped, hazards } = reworkOf(execution, redo, children, 0);
  const isPartlyDone = (step: Step): boolean =>
    step.status !== 'COMPLETED' && writesOf(step).some(({ status }) => status === 'COMPLETED');
  const partlyDone = [...children.values()].flatMap(({ id, trail }) =>
    plannedSteps(id, [...latestByPath(trail.steps).values()].filter(isPartlyDone)),
  );
  return { repeated: [...repeated, ...partlyDone], dropped, hazards, retried: [], keptCount: 0 };
}

export async function planResume(
  clients: ResumeClients,
  execution: Execution,
  stored: Stored,
  asked: ResumeRequest,
): Promise<PlannedResume> {
  const request = withRepeatsNotReached(execution, stored, asked);
  const own = analyzeResume(execution, stored, request);
  const { completedWork, unfinished, approvals } = own;
  const isChild = ({ type }: Step): boolean => type === 'workflow';
  const named = completedWork.standing.filter((step) => pathsBelow(request.repeat, step).length > 0);
  const toResume = new Set([...unfinished.filter(isChild), ...named]);
  const planned = await mapLimited([...toResume], async (step) => ({
    step,
    child: await planChild(clients, own, request, step),
  }));
  // An agent starts again from its prompt, so none of its tools' children can go on.
  const hasToolChildren = (step: Step): boolean => !isChild(step) && childWorkflowsOf(step).some(isToolChild);
  const restarted = [
    ...planned.flatMap(({ step, child }) => (child ? [] : step)),
    ...unfinished.filter(hasToolChildren),
    ...completedWork.repeats.flatMap(({ step, next }) =>
      next === Infinity && (isChild(step) || hasToolChildren(step)) ? step : [],
    ),
  ];
  const below = planned.flatMap(({ child }) => child?.rework ?? []);
  const writes = new Set(own.writes);
  for (const { step, child } of planned) if (step.status !== 'COMPLETED' && !child?.holdsWrites) writes.delete(step);

  // A child that had ended is resumed too, if it turns out that something has changed for it.
  const others = completedWork.standing.filter((step) => isChild(step) && !toResume.has(step));
  // One that failed after its `write` or its `recover` may have acted is stale as a whole.
  const mayResume = others.filter((step) => !hasFailed(step) || !own.isPastItsCall(step));
  const mayChange = mayResume
    .filter((step) => own.mayDiffer || own.followsRepeats(step))
    .slice(0, MAX_FINISHED_CHILDREN);
  const planEnded = (steps: readonly Step[]): Promise<typeof planned> =>
    mapLimited(steps, async (step) => ({
      step,
      child: await planChild(clients, own, request, step).catch((error: unknown) => {
        if (!hasCode(error, 'INVALID_DEFINITION')) throw error;
        return undefined;
      }),
    }));
  // Only one that failed, or that asks for approval again, can repeat a write. The rest need not be read for a plan.
  const mayRepeat = new Set([...mayResume.filter(({ path }) => approvals.has(path)), ...mayChange.filter(hasFailed)]);
  const ended = await planEnded([...mayRepeat]);

  async function resumed(): Promise<ResumedExecution> {
    const changed = new Set([...(await changedChildren(clients.decoder, own)), ...named.map(({ path }) => path)]);
    const finished = [...ended, ...(await planEnded(mayChange.filter((step) => !mayRepeat.has(step))))];
    const children = await mapLimited([...planned, ...finished], async ({ step, child }) =>
      child ? [[step.path, await child.resumed()] as const] : [],
    );
    const { run, trail, startedAt, usage } = execution;
    const reported = reportsTo(execution).flatMap(({ path = '', startTimes }) =>
      startTimes ? [[path, startTimes] as const] : [],
    );
    const { at, children: started } = stored.state?.startTimes ?? {};
    return {
      startTimes:
        started || reported.length > 0 ? { at, children: { ...started, ...Object.fromEntries(reported) } } : undefined,
      seed: stored.state?.seed ?? run.start?.originalRunId ?? '',
      keysCoverInput: stored.keysCoverInput,
      hasLongId: (run.start?.parentId !== undefined && isTooLong(execution.id)) || undefined,
      memo: {
        resumedFrom: run.runId ?? undefined,
        before: { startedAt, steps: trail.totalSteps, tokenUsage: usage },
        covers: run.memo?.covers,
      },
      ...(await resumeOf(clients.decoder, { ...own, writes }, Object.fromEntries(children.flat()), changed)),
    };
  }

  return {
    rework: sum([
      own,
      ...below,
      ...ended.flatMap(({ child }) => (child ? { ...child.rework, retried: [], keptCount: 0 } : [])),
      await reworkBelow(clients, execution, restarted),
      await reworkOfEarlierAttempts(clients.executions, own, [...toResume, ...restarted]),
    ]),
    holdsWrites: writes.size > 0,
    repeatsNamedWork: own.repeatsNamedWork,
    resumed,
  };
}
