/** The plan of a YAML run's retry. It changes nothing, and is made for a diagnosis's offer and a dry run too. */
import { SteptrailError } from '../../core/errors.js';
import { truncateLine } from '../../core/text.js';
import { inEnvironment, withEnvFlag } from '../../project/settings/environments.js';
import { checkInput } from '../../project/flows/input.js';
import { loadFlows } from '../../project/flows/index.js';
import type { Project } from '../../project/project.js';
import { newState, originOf, type Origin } from '../../workflows/run-state.js';
import type { Launch } from '../temporal/launcher.js';
import type { JobLabels } from '../temporal/run-info.js';
import { theExecution } from '../temporal/subjects.js';
import type { Execution } from '../trail/execution.js';
import type { Rework } from '../trail/rework.js';
import { assertNoAncestorApproval } from './ancestor-approval.js';
import { ALL_RUNS, planResume, storedOf, type ResumeClients } from './resume.js';
import type { StoredRun } from './stored-state.js';

export interface ResumeOptions {
  readonly fromStep?: number;
  /** Paths to run again, with new keys. */
  readonly repeat?: readonly string[];
  /** Paths whose finished writes are kept, even if their input has changed. */
  readonly keep?: readonly string[];
  /** Given to use the definitions as they are now. */
  readonly latestFrom?: Project;
  readonly jobLabels: JobLabels;
  readonly reason: string;
}

/** The caller adds `parent_went_on` and `superseded`, which are the same for any workflow. */
export interface ResumePlan extends Rework {
  /** Lazy, since it reads every value that the new run needs, and a dry run or an offer needs none. */
  readonly launch: () => Promise<Launch>;
}

async function originOfClosed(
  { executions }: ResumeClients,
  { id, run }: Execution,
  { state }: StoredRun,
): Promise<Origin> {
  if (state) return originOf(state);
  const { scheduledAt } = await executions.describe({ executionId: id, runId: run.runId ?? undefined });
  return { scheduledAt: scheduledAt === undefined ? undefined : new Date(scheduledAt).toISOString() };
}

export async function resumePlanOf(
  clients: ResumeClients,
  closed: Execution,
  { fromStep = Infinity, repeat = [], keep = [], latestFrom, jobLabels, reason }: ResumeOptions,
): Promise<ResumePlan> {
  const execution = await clients.executions.extend(closed, ALL_RUNS);
  const { id, name, run } = execution;
  const taskQueue = run.start?.taskQueue ?? clients.endpoint.taskQueue;
  // Otherwise a production run could be given the definition and the vars of staging.
  if (latestFrom && taskQueue !== clients.endpoint.taskQueue)
    throw new SteptrailError(
      'INVALID_INPUT',
      `${theExecution(id)} runs on the task queue "${truncateLine(taskQueue)}", and this project's files are for "${clients.endpoint.taskQueue}". Retry it from its own project, or without useLatestDefinition.`,
    );
  const latest = latestFrom && (await loadFlows(latestFrom));
  const stored = await storedOf(clients.decoder, execution);
  if (latest && latest.get(name).kind !== 'yaml')
    throw new SteptrailError('INVALID_DEFINITION', `${name} is no longer a YAML flow. Start a new execution.`);
  // Steps may have sent `execution.url` or `execution.environment`, so they stay as they were.
  const { uiUrl, consoleUrl, environment } = stored.plan;
  if (latestFrom && environment !== undefined && environment !== (latestFrom.environment ?? null))
    throw new SteptrailError(
      'INVALID_INPUT',
      `${theExecution(id)} was started ${inEnvironment(environment)}, and the latest definition would be read ${inEnvironment(latestFrom.environment)}. Retry it ${withEnvFlag(environment)}, or without useLatestDefinition.`,
    );
  const plan = latest ? { ...latest.plan(name, clients.endpoint), uiUrl, consoleUrl, environment } : stored.plan;
  const input = latest ? checkInput(latest.get(name), stored.input) : stored.input;
  const request = { plan, fromStep, repeat, keep, usesLatest: latest !== undefined };
  const { rework, repeatsNamedWork, resumed } = await planResume(clients, execution, stored, request);
  if (repeatsNamedWork) await assertNoAncestorApproval(clients, execution);

  async function launch(): Promise<Launch> {
    const { memo, keysCoverInput = false, ...start } = await resumed();
    const origin = await originOfClosed(clients, execution, stored);
    // A child that is retried alone has no parent any more.
    const trigger = run.start?.parentId === undefined ? stored.state?.trigger : 'child';
    return {
      executionId: id,
      type: name,
      taskQueue,
      args: [input],
      state: newState({ ...start, plan, origin, trigger, keysCoverInput }),
      memo: { ...memo, resumeReason: reason, inputHash: run.memo?.inputHash, sentFrom: run.memo?.sentFrom },
      jobLabels,
      reusesId: true,
    };
  }
  return { ...rework, launch };
}
