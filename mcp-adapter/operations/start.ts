import { randomBytes, randomUUID } from 'node:crypto';
import type { DebounceSettings } from '../../core/debounce.js';
import type { RunEnvironment } from '../../core/environment.js';
import { hasCode, SteptrailError, unlessNotFound } from '../../core/errors.js';
import { isTooLong } from '../../core/ids.js';
import { valueForFlow } from '../../core/json-text.js';
import { canonicalJson } from '../../core/json.js';
import type { RunLabels } from '../../core/run-labels.js';
import { truncateLine } from '../../core/text.js';
import { awaitDevCode } from '../../project/dev/code.js';
import { inEnvironment } from '../../project/settings/environments.js';
import { checkInput, coerceInput } from '../../project/flows/input.js';
import { loadFlows } from '../../project/flows/index.js';
import { sha256 } from '../../platform/hash.js';
import type { Project } from '../../project/project.js';
import { checkSlotKey } from '../../project/flows/slot-key.js';
import { startLabels } from '../../project/flows/start-labels.js';
import { assertNoSecretInLabels } from '../../project/secrets/in-labels.js';
import type { Endpoint } from '../../project/temporal/target.js';
import { newState } from '../../workflows/run-state.js';
import { withTimeLimit } from '../async.js';
import type { Temporal } from '../temporal/connect.js';
import type { Executions } from '../temporal/executions.js';
import type { Launch } from '../temporal/launcher.js';
import { isJob, memoOf, type DescribedRun, type JobLabels } from '../temporal/run-info.js';
import { theExecution } from '../temporal/subjects.js';
import type { Execution } from '../trail/execution.js';
import { justStarted, NOT_LISTED_NOTICE, readAfterChange, type StateAfterChange } from './after-change.js';
import { idOnQueue } from './queue-ids.js';
import { unlimitedRunsNotices } from './unlimited-runs.js';
import { waitFor, type WaitOptions } from './wait.js';

export interface StartRequest extends JobLabels {
  readonly name: string;
  readonly input?: unknown;
  readonly args?: readonly unknown[];
  readonly taskQueue?: string;
  readonly executionId?: string;
  readonly idempotencyKey?: string;
  /** The caller's own, checked. The flow may add to them. */
  readonly labels?: RunLabels;
  /**
   * Replaces the hash of the workflow and its input, by which a repeat is told from a different request with the same
   * key.
   */
  readonly inputHash?: string;
  /** Left out for a caller's own request. */
  readonly trigger?: 'webhook' | 'fault';
}

type Clients = Pick<Temporal, 'endpoint' | 'executions' | 'histories' | 'launcher' | 'visibility'>;

/** Its `execution` is good only for a status: the steps may not have been read. */
export interface StartedExecution extends StateAfterChange {
  /** Whether an earlier call had started it. */
  readonly reused: boolean;
  /** The arguments as they were sent. */
  readonly args: readonly unknown[];
}

interface StartDetails extends Pick<Launch, 'taskQueue' | 'args' | 'state' | 'memo' | 'labels'> {
  /** Set when the run is known never to wait for an approval. */
  readonly isUnattended?: boolean;
  readonly debounce?: DebounceSettings;
  /** The flow's version, if it has `concurrency`. */
  readonly limitedVersion?: string;
}

interface Started extends Pick<StartDetails, 'args' | 'isUnattended' | 'limitedVersion'> {
  readonly executionId: string;
  readonly runId: string;
  readonly reused: boolean;
}

interface NewRun {
  readonly executionId: string;
  readonly runId: string;
  readonly isNew: true;
}

/**
 * How long a wait on a new run polls only for its completion. It sees no approval meanwhile. The poll is one call to
 * Temporal, so it cannot outlast the gateway's timeout.
 */
const COMPLETION_POLL_MS = { unattended: 5000, other: 250 };

async function startDetailsOf(
  endpoint: Endpoint,
  project: Project,
  { name, input, args, taskQueue, projectId, trigger, labels: given = {} }: StartRequest,
): Promise<StartDetails> {
  const ours = endpoint.taskQueue;
  const flows = taskQueue === undefined || taskQueue === ours ? await loadFlows(project) : undefined;
  // A run that is started this way has no mark in its memo, so an interpreter that gets it loads the flow by name and trusts no argument.
  if (!flows || (taskQueue !== undefined && !flows.has(name))) {
    const sent = taskQueue === ours ? valueForFlow(input) : input;
    return { taskQueue: taskQueue ?? ours, args: args ?? (sent === undefined ? [] : [sent]), memo: {}, labels: given };
  }

  const flow = flows.get(name);
  const isPlainCode = flow.kind === 'typescript' && !flow.input;
  if (args && !isPlainCode)
    throw new SteptrailError('INVALID_INPUT', `${name} takes one input, not \`args\`. Pass it as \`input\`.`);
  const checked = checkInput(flow, coerceInput(flow, input));
  const { hasConcurrency, debounce } = checkSlotKey(flow, args ? args[0] : checked, flows.settings);
  const limits = { debounce, limitedVersion: hasConcurrency ? flows.version(name) : undefined };
  const labels = startLabels(flow, args ? args[0] : checked, flows.settings, given);
  if (flow.kind === 'typescript')
    return {
      ...limits,
      labels,
      taskQueue: ours,
      args: args ?? (checked === undefined ? [] : [checked]),
      memo: { version: flows.version(name), mayAsk: flow.mayAsk, environment: flows.environment },
    };
  const state = newState({
    plan: flows.plan(name, endpoint),
    seed: randomUUID(),
    origin: { projectId },
    trigger,
  });
  return { ...limits, taskQueue: ours, args: [checked], state, memo: {}, labels, isUnattended: !flow.mayAsk };
}

const environmentOf = ({ state, memo }: StartDetails): RunEnvironment | undefined => (state?.plan ?? memo).environment;
const idOfKey = (name: string, key: string): string => `${name}-${sha256(key, 24)}`;
const randomId = (name: string): string => `${name}-${randomBytes(6).toString('hex')}`;

function conflictingStartError(executionId: string, request: StartRequest): SteptrailError {
  const key = request.executionId === undefined ? 'idempotencyKey' : 'executionId';
  const message = `${theExecution(executionId)} was started with another workflow, input or scope. Send the same again, or use a new ${key}.`;
  return new SteptrailError('ALREADY_STARTED', message);
}

/**
 * Keys are scoped to a task queue, which environments may share, as in `dev`. Staging's result must not be returned for
 * production.
 */
function assertSameEnvironment(
  existing: DescribedRun | undefined,
  details: StartDetails,
  { trigger }: StartRequest,
): void {
  // A fault that is reported again is the same event, wherever it arrives.
  if (existing?.taskQueue !== details.taskQueue || trigger === 'fault') return;
  const [then, now] = [memoOf(existing)?.environment, environmentOf(details)];
  if (then === undefined || now === undefined || then === now) return;
  throw new SteptrailError(
    'ALREADY_STARTED',
    `${theExecution(existing.executionId)} was started ${inEnvironment(then)}, so nothing was started ${inEnvironment(now)}. Use a new key or id, or give each environment its own TEMPORAL_TASK_QUEUE.`,
  );
}

/** Whether an execution was started with the same workflow and input, on the same task queue. */
async function isSameStart(
  executions: Executions,
  existing: DescribedRun,
  { type, taskQueue, args, memo }: Omit<Launch, 'executionId'>,
): Promise<boolean> {
  const recorded = memoOf(existing)?.inputHash;
  if (recorded !== undefined) return recorded === memo.inputHash;
  if (existing.name !== type || existing.taskQueue !== taskQueue) return false;
  const { run } = await executions.loadDescribed(existing);
  return canonicalJson(run.start?.input.map((value) => value.read())) === canonicalJson(args);
}

/** Starts an execution, or finds the one that the same request started before. */
export async function startOnce(
  { endpoint, executions, launcher }: Clients,
  project: Project,
  request: StartRequest,
): Promise<Started> {
  const { name, projectId, styleId } = request;
  const details = await startDetailsOf(endpoint, project, request);
  assertNoSecretInLabels(project, details.labels);
  const { taskQueue, args, isUnattended, debounce, limitedVersion } = details;
  // With no labels, the hash is the one that earlier releases stored.
  const asked = [name, taskQueue, args, projectId, styleId, ...(request.labels ? [request.labels] : [])];
  const inputHash = request.inputHash ?? sha256(canonicalJson(asked), 32);
  const sentFrom = taskQueue === endpoint.taskQueue ? undefined : endpoint.taskQueue;
  const memo = { ...details.memo, inputHash, sentFrom };
  const launch = { ...details, type: name, memo, jobLabels: { projectId, styleId }, reusesId: false };

  const findStored = (executionId: string): Promise<DescribedRun | undefined> =>
    executions.describe({ executionId }).catch((error: unknown) => {
      // A server may refuse even to look for an id that it cannot store.
      if (!isTooLong(executionId) || !hasCode(error, 'INVALID_INPUT')) unlessNotFound(error);
      return undefined;
    });

  /** Gives the new run's id, or else the execution that has the id. */
  const startOrFind = (executionId: string): Promise<NewRun | DescribedRun> =>
    launcher.start({ ...launch, executionId }).then(
      (runId) => ({ executionId, runId, isNew: true }),
      async (error: unknown) => {
        if (hasCode(error, 'ALREADY_STARTED')) return executions.describe({ executionId });
        // An earlier release may have started it, under an id that is now refused.
        const stored = isTooLong(executionId) && (await findStored(executionId));
        if (!stored) throw error;
        return stored;
      },
    );

  async function startOrFindByKey(key: string): Promise<NewRun | DescribedRun> {
    const plainId = idOfKey(name, key);
    const ownId = idOnQueue(plainId, taskQueue);
    // This comes first, since the plain id is free again once Temporal has forgotten the other queue's execution.
    const own = await findStored(ownId);
    const found = own ?? (await startOrFind(plainId));
    if (own || 'isNew' in found || found.taskQueue === taskQueue) return found;
    // A repair may have moved it from this queue. A hash that was made here covers the queue, and so shows that.
    const wasMoved = request.inputHash === undefined && memoOf(found)?.inputHash === inputHash;
    return wasMoved ? found : startOrFind(ownId);
  }

  /** Whether the request names an execution that was not debounced, as one from before the flow had `debounce`. */
  async function namesPlainExecution(terms: DebounceSettings, repeatKey: string): Promise<boolean> {
    const plainId = idOfKey(name, repeatKey);
    const ids = request.executionId === undefined ? [plainId, idOnQueue(plainId, taskQueue)] : [request.executionId];
    const stored = await Promise.all(ids.map(findStored));
    const isTaken = stored.some((run) => run && (request.executionId !== undefined || run.taskQueue === taskQueue));
    return isTaken && !(await launcher.wasDebounced(launch, terms, repeatKey));
  }

  /** A sender cannot choose another key, so each environment has its own, unless the delivery came before there were any. */
  async function keyOfDelivery(key: string): Promise<string> {
    const environment = environmentOf(details);
    if (environment === undefined) return key;
    const plainId = idOfKey(name, key);
    const stored = await Promise.all([plainId, idOnQueue(plainId, taskQueue)].map(findStored));
    const cameBefore =
      stored.some((run) => run?.taskQueue === taskQueue) ||
      (debounce !== undefined && (await launcher.wasDebounced(launch, debounce, key)));
    return cameBefore ? key : JSON.stringify([key, environment]);
  }

  const { idempotencyKey: givenKey, trigger } = request;
  const idempotencyKey = trigger === 'webhook' && givenKey !== undefined ? await keyOfDelivery(givenKey) : givenKey;
  const repeatKey = request.executionId ?? idempotencyKey;
  if (debounce && !(repeatKey !== undefined && (await namesPlainExecution(debounce, repeatKey)))) {
    const own = { ...launch, executionId: request.executionId ?? randomId(name) };
    const { executionId, runId, isRepeat, ...first } = await launcher.debounce(own, debounce, repeatKey);
    if (first.inputHash !== inputHash) throw conflictingStartError(executionId, request);
    if (isRepeat) assertSameEnvironment(await findStored(executionId), details, request);
    return { executionId, runId, reused: isRepeat, args, limitedVersion };
  }

  const found = await (request.executionId === undefined && idempotencyKey !== undefined
    ? startOrFindByKey(idempotencyKey)
    : startOrFind(request.executionId ?? randomId(name)));
  const { executionId, runId } = found;
  if ('isNew' in found) return { executionId, runId, reused: false, args, isUnattended, limitedVersion };
  assertSameEnvironment(found, details, request);
  if (await isSameStart(executions, found, launch)) return { executionId, runId, reused: true, args };
  if (found.taskQueue === taskQueue) throw conflictingStartError(executionId, request);
  const key = request.executionId === undefined ? 'idempotencyKey' : 'executionId';
  throw new SteptrailError(
    'ALREADY_STARTED',
    `${theExecution(executionId)} exists on the task queue "${truncateLine(found.taskQueue)}", and an id can be used only once in a namespace. Use a new ${key}.`,
  );
}

/** Most runs are short, and cost least when their steps are never read. */
async function waitForStarted(
  clients: Clients,
  { executionId, runId, reused, isUnattended }: Started,
  wait: WaitOptions,
): Promise<Execution> {
  const { ms, signal } = wait;
  const endsAt = Date.now() + ms;
  const pollMs = reused ? 0 : Math.min(ms, COMPLETION_POLL_MS[isUnattended ? 'unattended' : 'other']);
  const completed = await withTimeLimit(pollMs, signal, async (over) =>
    // If this read fails, the full wait below retries through the outage.
    over.aborted ? undefined : clients.executions.outcomeOnCompletion(executionId, runId, over).catch(() => undefined),
  );
  return completed ?? (await waitFor(clients, { executionId }, { ...wait, ms: endsAt - Date.now() })).execution;
}

/** Like `startOnce`, and then waits for the execution as `wait` says. */
export async function startExecution(
  clients: Clients,
  project: Project,
  request: StartRequest,
  wait: () => WaitOptions,
): Promise<StartedExecution> {
  const codeNotices = clients.endpoint.isEmbedded ? await awaitDevCode(project) : [];
  const started = await startOnce(clients, project, request);
  const { executionId, runId, reused, args, limitedVersion } = started;
  const isListed = !isJob(request) || (await clients.visibility.awaitListing(runId));
  const { name, taskQueue = clients.endpoint.taskQueue } = request;
  const limitNotices = limitedVersion === undefined ? [] : await unlimitedRunsNotices(clients, name, limitedVersion);
  const { execution, notices } = await readAfterChange(
    () => waitForStarted(clients, started, wait()),
    justStarted({ executionId, runId, name, taskQueue }),
  );
  return {
    execution,
    reused,
    args,
    notices: [...codeNotices, ...limitNotices, ...notices, ...(isListed ? [] : [NOT_LISTED_NOTICE])],
  };
}
