import { randomUUID } from 'node:crypto';
import type { Start } from '../../core/debounce-start.js';
import type { DebounceSettings } from '../../core/debounce.js';
import { SteptrailError } from '../../core/errors.js';
import { assertIdFits, assertQueueFits } from '../../core/ids.js';
import { jsonBytes, ownValue } from '../../core/json.js';
import { valueLimit } from '../../core/limits.js';
import { MEMO_KEY, PROJECT_ATTRIBUTE, STYLE_ATTRIBUTE, type RunMemo } from '../../core/names.js';
import { labelAttributes, type RunLabels } from '../../core/run-labels.js';
import { DebounceKey, type Joined } from '../../project/temporal/debounce.js';
import { sha256 } from '../../platform/hash.js';
import type { Payloads } from '../../project/payloads/index.js';
import { serverNow } from '../../project/temporal/server-clock.js';
import { whyTooLarge, type InterpreterState } from '../../workflows/run-state.js';
import type { ResetPlan } from '../trail/reset-plan.js';
import { temporalTimeoutMs } from '../../workflows/language/definition/reach.js';
import type { Gateway } from './gateway.js';
import { ENUMS } from './parse/enums.js';
import { millis } from './parse/raw.js';
import { rawEvents } from './raw-events.js';
import type { Signature } from './repairs.js';
import type { ExecutionRef, JobLabels } from './run-info.js';
import { assertWithinSize, type SdkClients } from './sdk-clients.js';
import { assertMayBeChosen, theExecution } from './subjects.js';

const START_MS = { least: 7000, perMegabyte: 500 };
const RESET_MS = 15_000;

const SIGNALS = ENUMS.ResetReapplyExcludeType.RESET_REAPPLY_EXCLUDE_TYPE_SIGNAL;
/** By default a reset applies these again, so an old approval would land on new work. */
const NOT_REAPPLIED = [
  SIGNALS,
  ENUMS.ResetReapplyExcludeType.RESET_REAPPLY_EXCLUDE_TYPE_UPDATE,
  ENUMS.ResetReapplyExcludeType.RESET_REAPPLY_EXCLUDE_TYPE_NEXUS,
];

/** The server sets these itself, and they describe the old run. */
const SERVER_ATTRIBUTES =
  /^(BuildIds|BinaryChecksums|Temporal(?!ScheduledById|ScheduledStartTime|NamespaceDivision)\w+)$/;

const KEPT_BY_RESTART = [
  'input',
  'workflowExecutionTimeout',
  'workflowRunTimeout',
  'workflowTaskTimeout',
  'retryPolicy',
  'cronSchedule',
  'memo',
  'header',
  'priority',
  'versioningOverride',
] as const;

export interface Restart {
  readonly taskQueue: string;
  readonly type: string;
  /** Whether the old run's signals are sent again. */
  readonly keepsSignals: boolean;
}

export interface Launch {
  readonly executionId: string;
  readonly type: string;
  readonly taskQueue: string;
  readonly args: readonly unknown[];
  /** Makes the run an interpreted one. */
  readonly state?: InterpreterState;
  readonly memo: Partial<RunMemo>;
  readonly jobLabels: JobLabels;
  readonly labels?: RunLabels;
  /** Whether a closed execution may already have the id. */
  readonly reusesId: boolean;
}

const startTimeoutMs = ({ args }: Launch): number =>
  START_MS.least + Math.round((START_MS.perMegabyte * jsonBytes(args)) / 1e6);

const startIdOf = (key: string): string => sha256(key, 32);

/** Makes new runs. */
export class Launcher {
  constructor(
    private readonly gateway: Gateway,
    private readonly clients: SdkClients,
    private readonly payloads: Payloads,
  ) {}

  /** Starts a run, and gives its id. Throws ALREADY_STARTED when the execution id is taken. */
  async start(launch: Launch): Promise<string> {
    const { executionId, type, taskQueue, state, reusesId } = launch;
    const { args, memo, attributes } = this.#contentsOf(launch);
    const client = this.clients[taskQueue === this.gateway.endpoint.taskQueue ? 'offloading' : 'inline'];
    const start = (): Promise<{ firstExecutionRunId: string }> =>
      client.workflow.start(type, {
        workflowId: executionId,
        taskQueue,
        args: [...args],
        memo: { [MEMO_KEY]: memo },
        typedSearchAttributes: [...attributes],
        workflowIdReusePolicy: reusesId ? 'ALLOW_DUPLICATE' : 'REJECT_DUPLICATE',
        workflowExecutionTimeout: state && temporalTimeoutMs(state.plan, type),
      });
    const options = { timeoutMs: startTimeoutMs(launch), change: 'started', isSentOnce: reusesId };
    return (await this.gateway.call(theExecution(executionId), start, options)).firstExecutionRunId;
  }

  /**
   * Adds a start to the execution that waits with its debounce key. If none does, the new one has the launch's id.
   *
   * @param repeatKey What a repeat of this request would come with.
   */
  async debounce(launch: Launch, terms: DebounceSettings, repeatKey?: string): Promise<Joined> {
    const { executionId, type, taskQueue } = launch;
    const contents = this.#contentsOf(launch);
    await this.gateway.readClock();
    const start: Start = { ...contents, id: startIdOf(repeatKey ?? randomUUID()), at: serverNow() };
    const key = new DebounceKey(this.clients.offloading, taskQueue, type, terms);
    const join = (): Promise<Joined> => key.join(start, { own: { executionId }, mayRepeat: repeatKey !== undefined });
    // It takes several calls.
    const options = { timeoutMs: 3 * startTimeoutMs(launch), change: 'started' };
    return this.gateway.call(`A run of ${type}`, join, options);
  }

  /** Whether a start with this key has been debounced before. */
  wasDebounced(
    { type, taskQueue }: Omit<Launch, 'executionId'>,
    terms: DebounceSettings,
    repeatKey: string,
  ): Promise<boolean> {
    const key = new DebounceKey(this.clients.offloading, taskQueue, type, terms);
    return this.gateway.call('The receipt', () => key.hasReceipt(startIdOf(repeatKey)));
  }

  /** What a new run is given. Throws if Temporal could not store that. */
  #contentsOf(launch: Launch): Pick<Start, 'args' | 'memo' | 'attributes'> {
    const { executionId, type, taskQueue, args, state, memo, jobLabels, labels = {}, reusesId } = launch;
    assertMayBeChosen(executionId);
    // What a closed execution had, this server can store.
    if (!reusesId) {
      assertIdFits("The workflow's name", type);
      assertIdFits('The execution id', executionId);
      assertQueueFits(taskQueue);
    }
    const isOurs = taskQueue === this.gateway.endpoint.taskQueue;
    const offloadAbove = isOurs ? this.payloads.offloadAbove : undefined;
    const limit = valueLimit(offloadAbove !== undefined);
    assertWithinSize('The input', args, limit);
    const reason = state && whyTooLarge(args[0], state, limit);
    if (reason) throw new SteptrailError('TOO_LARGE', reason);

    const flow = ownValue(state?.plan.flows, type);
    const runMemo: RunMemo = {
      format: 1,
      ...memo,
      offloadAbove,
      ...(flow && { interpreted: true, version: flow.version, environment: state?.plan.environment }),
    };
    const attributes = { [PROJECT_ATTRIBUTE]: jobLabels.projectId, [STYLE_ATTRIBUTE]: jobLabels.styleId };
    const jobAttributes = Object.entries(attributes).flatMap(([name, value]) =>
      value === undefined ? [] : { key: { name, type: 'KEYWORD' as const }, value },
    );
    return {
      args: state ? [...args, state] : args,
      memo: runMemo,
      attributes: [...jobAttributes, ...labelAttributes(labels)],
    };
  }

  /** Makes a new run that has the history of `base` up to the workflow task that ends at `point`. Gives its id. */
  async reset(
    base: Required<ExecutionRef>,
    { point, reapplySignals }: Pick<ResetPlan, 'point' | 'reapplySignals'>,
    signature: Signature,
  ): Promise<string> {
    const request = {
      namespace: this.gateway.namespace,
      workflowExecution: { workflowId: base.executionId, runId: base.runId },
      // The types ask for a Long, and the encoder takes a number too.
      workflowTaskFinishEventId: point as never,
      resetReapplyExcludeTypes: NOT_REAPPLIED.filter((type) => !(reapplySignals && type === SIGNALS)),
      requestId: randomUUID(),
      ...signature,
    };
    const { runId } = await this.gateway.call(
      theExecution(base.executionId),
      (service) => service.resetWorkflowExecution(request),
      { timeoutMs: RESET_MS, change: 'reset', isSentOnce: true },
    );
    return runId;
  }

  /**
   * Terminates a run and starts another with its id, input and options, in one call that does both or neither.
   * Payloads are copied as they are, so no key is needed. `lostSignals` counts those that could not be sent again.
   */
  async restart(
    old: Required<ExecutionRef>,
    { taskQueue, type, keepsSignals }: Restart,
    { identity }: Signature,
  ): Promise<{ runId: string; lostSignals: number }> {
    const { namespace } = this.gateway;
    const { executionId: workflowId } = old;
    const subject = theExecution(workflowId);
    const [first, ...later] = await rawEvents(this.gateway, old, keepsSignals ? Infinity : 1);
    const started = first?.workflowExecutionStartedEventAttributes ?? {};
    if (type !== started.workflowType?.name) assertIdFits("The workflow's name", type);
    if (taskQueue !== started.taskQueue?.name) assertQueueFits(taskQueue);
    const attributes = Object.entries(started.searchAttributes?.indexedFields ?? {}).filter(
      ([name]) => !SERVER_ATTRIBUTES.test(name),
    );
    const dueAt = (millis(first?.eventTime) ?? 0) + (millis(started.firstWorkflowTaskBackoff) ?? 0);
    const delaySeconds = started.cronSchedule ? 0 : Math.ceil((dueAt - serverNow()) / 1000);
    const kept = Object.fromEntries(KEPT_BY_RESTART.map((option) => [option, started[option]]));
    const request = {
      ...kept,
      namespace,
      workflowId,
      identity,
      requestId: randomUUID(),
      workflowType: { name: type },
      taskQueue: { name: taskQueue },
      searchAttributes: { indexedFields: Object.fromEntries(attributes) },
      userMetadata: first?.userMetadata,
      workflowStartDelay: delaySeconds > 0 ? { seconds: delaySeconds as never } : undefined,
      workflowIdConflictPolicy: ENUMS.WorkflowIdConflictPolicy.WORKFLOW_ID_CONFLICT_POLICY_TERMINATE_EXISTING,
      // If the old run has completed in the last moment, it must not run twice.
      workflowIdReusePolicy: ENUMS.WorkflowIdReusePolicy.WORKFLOW_ID_REUSE_POLICY_ALLOW_DUPLICATE_FAILED_ONLY,
    };
    const { runId } = await this.gateway.call(subject, (service) => service.startWorkflowExecution(request), {
      change: 'restarted',
      isSentOnce: true,
    });

    const signals = keepsSignals ? later.flatMap((event) => event.workflowExecutionSignaledEventAttributes ?? []) : [];
    for (const [sent, signal] of signals.entries()) {
      const again = {
        signalName: signal.signalName,
        input: signal.input,
        header: signal.header,
        identity: signal.identity,
      };
      const to = { namespace, workflowExecution: { workflowId, runId }, requestId: randomUUID() };
      const answer = await this.gateway
        .call(subject, (service) => service.signalWorkflowExecution({ ...to, ...again }))
        .catch(() => undefined);
      if (!answer) return { runId, lostSignals: signals.length - sent };
    }
    return { runId, lostSignals: 0 };
  }
}
