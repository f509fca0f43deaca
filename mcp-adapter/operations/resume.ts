/** Resumes a closed YAML execution as a new run under the same id. */
import { SteptrailError } from '../../core/errors.js';
import { ownValue } from '../../core/json.js';
import { mapLimited } from '../../core/map-limited.js';
import { inline } from '../../core/text.js';
import { checkInput } from '../../project/flow-input.js';
import { loadFlows } from '../../project/flows.js';
import type { Project } from '../../project/project.js';
import { nodeAt } from '../../workflows/interpreter/paths.js';
import {
  newState,
  originOf,
  type GivenApproval,
  type Origin,
  type Plan,
  type Resume,
  type ResumedExecution,
} from '../../workflows/interpreter/state.js';
import type { Definition } from '../../workflows/language/definition/schema.js';
import type { Temporal } from '../temporal/connect.js';
import type { PayloadDecoder } from '../temporal/decode.js';
import type { Reach } from '../temporal/executions.js';
import type { Launch } from '../temporal/launcher.js';
import type { JobLabels } from '../temporal/run-info.js';
import { theExecution } from '../temporal/subjects.js';
import { whyResultCannotStand } from '../trail/definition-change.js';
import type { Execution } from '../trail/execution.js';
import { followsRepeatsOf, guardsAnyOf, holdsApproval, recordedApproval } from '../trail/resume-approvals.js';
import { achievedBy, isFinished, type Achieved } from '../trail/resume.js';
import { childWorkflowsOf, type Step } from '../trail/step.js';
import { untakenSignals } from '../trail/untaken-signals.js';
import { assertNoApprovalAbove } from './approval-above.js';
import { finishedSteps, supersededDecisions } from './resume-finished.js';
import { begunLists, earlierLists, hasFinishedItems, keptPaths } from './resume-lists.js';
import { storedState, type StoredRun } from './stored-state.js';

const ALL_RUNS: Reach = { fromStep: 1, isUnlimited: true };

type Clients = Pick<Temporal, 'endpoint' | 'executions' | 'decoder'>;

/** How one execution, or one child inside it, is taken up. */
interface Circumstances {
  readonly plan: Plan;
  readonly fromStep: number;
  readonly usesLatest: boolean;
  /** For a child: its parent may give it another input, or read other values once it has ended. */
  readonly parentMayDiffer?: boolean;
  /** For a child: `fromStep` repeats a step of its parent that followed it. */
  readonly isUsedUp?: boolean;
}

interface Rebuilt extends ResumedExecution {
  readonly holdsFinishedWork: boolean;
  /** Its own finished steps that run again. */
  readonly repeated: readonly Step[];
}

function assertFinishedStepsStand(
  execution: Execution,
  before: Definition,
  after: Definition,
  achieved: Achieved,
): void {
  const completed = achieved.finished.filter(({ status }) => status === 'COMPLETED').map(({ path }) => path);
  // Items differ only in their index, so one speaks for all.
  const paths = new Set([...completed, ...achieved.settled.keys()].map((path) => path.replace(/\[\d+\]/g, '[0]')));
  for (const path of paths) {
    const reason = whyResultCannotStand(before, after, path);
    if (reason === undefined) continue;
    throw new SteptrailError(
      'INVALID_DEFINITION',
      `The latest definition of ${execution.name} does not fit this execution: ${reason}. Restore that, go back with fromStep, or start a new execution.`,
    );
  }
}

/** To keep such a step could end the execution COMPLETED with its work taken back, and to repeat it could do that work twice. */
function assertNoneHalfUndone({ id, runs }: Execution, { halfUndone }: Achieved): void {
  if (!halfUndone) return;
  const parentId = runs[0]?.start?.parentId;
  const ofParent = parentId === undefined ? '' : `, or retry "${parentId}" with fromStep at the step of this child`;
  throw new SteptrailError(
    'INVALID_INPUT',
    `${theExecution(id)} was not changed: an undo of "${halfUndone.path}" began and did not finish, so that step may or may not stand. Finish the undo by hand. Then retry it with fromStep ${halfUndone.ordinal}${ofParent}, which repeats that step and all after it.`,
  );
}

async function storedOf(decoder: PayloadDecoder, execution: Execution): Promise<StoredRun> {
  const stored = execution.hasUnreadRuns ? undefined : await storedState(decoder, execution);
  if (stored) return stored;
  throw new SteptrailError(
    'UNAVAILABLE',
    `${theExecution(execution.id)} cannot be resumed, since some of its runs are past retention, cannot be decoded or took too long to read. Try again, or start a new execution.`,
  );
}

/** The steps whose effects `fromStep` brings about a second time. A child that failed may hold some. */
function doneTwice({ redone }: Achieved): Step[] {
  return redone.filter(({ status, type }) => status === 'COMPLETED' || type === 'workflow');
}

/** Undefined for a child that starts afresh: it never began, is not YAML, or is now another flow. */
async function rebuildChild(
  clients: Clients,
  step: Step,
  definition: Definition,
  circumstances: Circumstances,
): Promise<Rebuilt | undefined> {
  const [operation] = childWorkflowsOf(step);
  const child = operation && (await clients.executions.loadChild({ ...operation, end: undefined }, ALL_RUNS));
  if (!child?.run.isInterpreted || nodeAt(definition, step.path)?.workflow !== child.name) return undefined;
  if (!child.close)
    throw new SteptrailError(
      'ALREADY_STARTED',
      `The child "${child.id}" is still running. Wait for it, or stop it first.`,
    );
  return rebuild(clients, child, await storedOf(clients.decoder, child), circumstances);
}

/** Whether definitions, vars or the input may differ from those that some finished step had. */
function givensMayDiffer({ usesLatest, parentMayDiffer }: Circumstances, lastResume: Resume | undefined): boolean {
  // An earlier release did not say.
  const didBefore = lastResume !== undefined && (lastResume.givensMayDiffer ?? true);
  return usesLatest || parentMayDiffer === true || didBefore;
}

async function rebuild(
  clients: Clients,
  execution: Execution,
  stored: StoredRun,
  circumstances: Circumstances,
): Promise<Rebuilt> {
  const { plan, fromStep, usesLatest, parentMayDiffer, isUsedUp } = circumstances;
  const { trail, run, name, startedAt, usage } = execution;
  const definition = ownValue(plan.flows, name)?.definition ?? stored.definition;
  const lastResume = stored.state?.resume;
  const achieved = achievedBy(execution, fromStep, lastResume?.renewed ?? {});
  assertFinishedStepsStand(execution, stored.definition, definition, achieved);
  assertNoneHalfUndone(execution, achieved);
  if (doneTwice(achieved).length > 0) await assertNoApprovalAbove(clients, execution);

  const mayDiffer = givensMayDiffer(circumstances, lastResume);
  const followsRepeats = followsRepeatsOf(achieved.repeats, trail.totalSteps);
  const guardsRedoneWork = guardsAnyOf(doneTwice(achieved), trail.steps, definition);
  const approvals = new Map<string, GivenApproval>();
  const usedUp = new Map<string, number>();
  for (const step of achieved.standing.filter((each) => holdsApproval(plan, each, definition))) {
    const wasUsedUp = step.ordinal <= (ownValue(lastResume?.usedUp, step.path) ?? 0);
    if (isUsedUp || wasUsedUp || guardsRedoneWork(step)) {
      usedUp.set(step.path, step.ordinal);
      approvals.set(step.path, { isUsedUp: true });
    } else if (mayDiffer || followsRepeats(step)) {
      approvals.set(step.path, { ...recordedApproval(step), followsRepeatedWork: followsRepeats(step) });
    }
  }

  // A finished child is taken up too, if its approvals turn out not to stand.
  const mayGoOn = (step: Step): boolean => step.type === 'workflow' && (!isFinished(step) || approvals.has(step.path));
  const rebuilt = await mapLimited(achieved.standing.filter(mayGoOn), async (step) => {
    const ofChild = {
      fromStep: Infinity,
      parentMayDiffer: mayDiffer || followsRepeats(step),
      isUsedUp: usedUp.has(step.path),
    };
    const child = await rebuildChild(clients, step, definition, { plan, usesLatest, ...ofChild });
    return child ? [[step.path, child] as const] : [];
  });
  const children = rebuilt.flat();

  const kept = [...keptPaths(achieved), ...children.flatMap(([path, child]) => (child.holdsFinishedWork ? path : []))];
  const lists = begunLists(execution, achieved, kept);
  // Where no list can differ, the new run's arguments are spared their digests.
  const listsMayDiffer = mayDiffer || achieved.repeats.length > 0;
  return {
    holdsFinishedWork: kept.length > 0,
    repeated: achieved.repeats
      .flatMap(({ step, next }) => (next === Infinity && step.status === 'COMPLETED' ? step : []))
      .reverse(),
    seed: stored.state?.seed ?? run.start?.originalRunId ?? '',
    memo: {
      resumedFrom: run.runId ?? undefined,
      before: { startedAt, steps: trail.totalSteps, tokenUsage: usage },
      covers: run.memo?.covers,
    },
    resume: {
      ...(await finishedSteps(clients.decoder, plan, definition, achieved, approvals)),
      superseded: await supersededDecisions(clients.decoder, definition, achieved),
      renewed: achieved.renewed,
      usedUp: Object.fromEntries(usedUp),
      givensMayDiffer: mayDiffer,
      hasChanges: parentMayDiffer === true || lastResume?.hasChanges === true,
      totals: Object.fromEntries(lists.filter(hasFinishedItems).map(({ note }) => [note.path, note.total])),
      lists: listsMayDiffer ? await earlierLists(clients.decoder, execution, plan, achieved, lists) : undefined,
      children: Object.fromEntries(children.map(([path, { seed, memo, resume }]) => [path, { seed, memo, resume }])),
    },
  };
}

async function originOfClosed({ executions }: Clients, { id, run }: Execution, { state }: StoredRun): Promise<Origin> {
  if (state) return originOf(state);

  const { scheduledAt } = await executions.describe({ executionId: id, runId: run.runId ?? undefined });
  return { scheduledAt: scheduledAt === undefined ? undefined : new Date(scheduledAt).toISOString() };
}

export interface ResumeOptions {
  readonly fromStep?: number;
  /** Given to use the definitions as they are now. */
  readonly latestFrom?: Project;
  readonly jobLabels: JobLabels;
  readonly reason: string;
}

/** The run that goes on from `closed`. Nothing is started yet. */
export async function planResume(
  clients: Clients,
  closed: Execution,
  { fromStep = Infinity, latestFrom, jobLabels, reason }: ResumeOptions,
): Promise<{ launch: Launch; repeated: readonly Step[]; lostSignals: readonly string[] }> {
  const execution = await clients.executions.extend(closed, ALL_RUNS);
  const { id, name, run } = execution;
  const taskQueue = run.start?.taskQueue ?? clients.endpoint.taskQueue;
  // Or a production run could be given the definition and the vars of staging.
  if (latestFrom && taskQueue !== clients.endpoint.taskQueue)
    throw new SteptrailError(
      'INVALID_INPUT',
      `${theExecution(id)} runs on the task queue "${inline(taskQueue)}", and this project's files are for "${clients.endpoint.taskQueue}". Retry it from its own project, or without useLatestDefinition.`,
    );
  const latest = latestFrom && (await loadFlows(latestFrom));
  const stored = await storedOf(clients.decoder, execution);
  if (latest && latest.get(name).kind !== 'yaml')
    throw new SteptrailError('INVALID_DEFINITION', `${name} is no longer a YAML flow. Start a new execution.`);
  const plan = latest?.plan(name, clients.endpoint) ?? stored.plan;
  const input = latest ? checkInput(latest.get(name), stored.input) : stored.input;
  const rebuilt = await rebuild(clients, execution, stored, { plan, fromStep, usesLatest: latest !== undefined });
  const origin = await originOfClosed(clients, execution, stored);
  // A child that is retried alone has no parent any more.
  const trigger = run.start?.parentId === undefined ? stored.state?.trigger : 'child';
  const launch: Launch = {
    executionId: id,
    type: name,
    taskQueue,
    args: [input],
    state: newState({ plan, origin, trigger, seed: rebuilt.seed, resume: rebuilt.resume }),
    memo: { ...rebuilt.memo, resumeReason: reason, inputHash: run.memo?.inputHash },
    jobLabels,
    reusesId: true,
  };
  return { launch, repeated: rebuilt.repeated, lostSignals: untakenSignals(execution) };
}
