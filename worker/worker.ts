import { setMaxListeners } from 'node:events';
import { setTimeout as delay } from 'node:timers/promises';
import { Worker } from '@temporalio/worker';
import type { Logger } from 'pino';
import { Connections } from '../activities/connections/connection.js';
import { McpConnections } from '../activities/mcp-connections.js';
import { allActions } from '../activities/registry.js';
import { SteptrailError } from '../core/errors.js';
import { HEARTBEAT } from '../core/heartbeats.js';
import { assertQueueFits } from '../core/ids.js';
import { messageOf } from '../core/json.js';
import { LIMITS } from '../core/limits.js';
import { rateLimitQueue } from '../core/rate-limits.js';
import { loadProjectActions } from '../project/code/actions.js';
import type { InvalidFile } from '../project/flows/flow.js';
import { formatInvalid, loadFlows } from '../project/flows/index.js';
import { Payloads } from '../project/payloads/index.js';
import type { Project } from '../project/project.js';
import type { Endpoint } from '../project/temporal/target.js';
import { activitiesOf } from './activities.js';
import { trustExtraAuthorities } from './authorities.js';
import { bundleWhatCanBe } from './bundle.js';
import { connect } from './connect.js';
import { heartbeatIntervalMs, withHeartbeatTimeout } from './heartbeats.js';
import { rateLimitedQueue } from './rate-limits/index.js';
import { runWorkers } from './run-workers.js';
import { installRuntime } from './runtime.js';

/** A workflow task may be waiting to store a value, and has 10 s in all. */
const DESCRIBE_MS = 3000;

export interface WorkerOptions {
  readonly log: Logger;
  /** How long running actions may take to finish when the worker stops. */
  readonly graceMs: number;
  /** Whether to start without the TypeScript that is broken. A deployment should fail instead, and keep its old workers. */
  readonly skipsBrokenCode?: boolean;
  /** Files that must load even with `skipsBrokenCode`: those of the worker that this one replaces. */
  readonly mustLoad?: readonly string[];
  /** Whether it may be retired, which gives running actions no deadline. */
  readonly isReplaceable?: boolean;
  /** `host:port` for Prometheus. */
  readonly metricsAddress?: string;
}

export interface RunningWorker {
  /** Rejects as soon as it, or the worker of one of its rate limits, stops by itself. Call `stop` then. */
  readonly failed: Promise<never>;
  /** Settles once it has ended, which after a failure may be never. */
  readonly done: Promise<void>;
  readonly code: {
    /** The TypeScript files of flows/ and actions/ that it runs. */
    readonly files: readonly string[];
    readonly workflows: readonly string[];
    readonly skipped: readonly InvalidFile[];
  };
  /** Takes no more work. If it is replaceable, running actions may finish, until `stop` is called. */
  retire(): void;
  /** Resolves a few seconds after `graceMs` at the latest. */
  stop(): Promise<void>;
}

/** How long actions have to end once they are told to stop. */
const FORCE_MS = 5000;
/**
 * The SDK fixes its grace period when a worker is created, so a replaceable worker gets a huge one and enforces its
 * own.
 */
const NO_DEADLINE = { shutdownGraceTime: '365d' } as const;

async function endWithin(done: Promise<void>, graceMs: number, stopping: AbortController): Promise<void> {
  const isDoneIn = (ms: number): Promise<boolean> => Promise.race([done.then(() => true), delay(ms, false)]);
  if (await isDoneIn(graceMs)) return;
  stopping.abort();
  if (!(await isDoneIn(FORCE_MS)))
    throw new Error('One of its tasks did not end, such as an action that ignores its signal.');
}

/** @param endpoint May still be starting: the project is loaded and bundled meanwhile. */
export async function startWorker(
  project: Project,
  target: Pick<Endpoint, 'namespace' | 'isEmbedded'>,
  endpoint: Promise<Endpoint>,
  { log, graceMs, skipsBrokenCode, mustLoad = [], isReplaceable, metricsAddress }: WorkerOptions,
): Promise<RunningWorker> {
  installRuntime(log, metricsAddress);
  trustExtraAuthorities(project.env());
  const payloads = new Payloads(project, target);
  const refuseUnlessSkipped = (broken: readonly InvalidFile[]): void => {
    const needed = broken.filter(({ file }) => !skipsBrokenCode || mustLoad.includes(file));
    if (needed.length > 0) throw new SteptrailError('INVALID_DEFINITION', formatInvalid(needed));
  };
  const [flows, projectActions] = await Promise.all([
    loadFlows(project),
    loadProjectActions(project),
    payloads.checkStore(),
  ]);
  const brokenFlows = flows.invalid.filter(({ file }) => file.endsWith('.ts'));
  refuseUnlessSkipped([...projectActions.invalid, ...brokenFlows.filter(({ file }) => mustLoad.includes(file))]);
  const bundle = await bundleWhatCanBe(project, flows.typeScript(), payloads.dataConverter.failureConverterPath);
  refuseUnlessSkipped(bundle.invalid);
  const brokenCode = [...projectActions.invalid, ...bundle.invalid];
  // `dev` reports these itself.
  if (!isReplaceable) for (const file of [...brokenCode, ...flows.invalid]) log.warn(formatInvalid([file]));
  const actions = allActions(projectActions);

  const { namespace, taskQueue, uiUrl, consoleUrl } = await endpoint;
  const rateLimits = Object.entries(flows.settings.rateLimits).map(
    ([name, limit]) => [rateLimitQueue(taskQueue, name), limit] as const,
  );
  for (const name of [taskQueue, ...rateLimits.map(([queue]) => queue)]) assertQueueFits(name);
  const connections = await connect(await endpoint, log);
  payloads.markValuesWith(() =>
    connections.client.withDeadline(Date.now() + DESCRIBE_MS, () =>
      connections.client.workflowService.describeNamespace({ namespace }),
    ),
  );
  const limitedQueues = await Promise.all(
    rateLimits.map(([queue, limit]) => rateLimitedQueue(connections.client, namespace, queue, limit)),
  );
  const mcp = new McpConnections();
  const stopping = new AbortController();
  setMaxListeners(0, stopping.signal);
  const forActivities = {
    connection: connections.native,
    namespace,
    activities: activitiesOf(
      {
        project,
        payloads,
        mcp,
        connections: new Connections(),
        actions,
        heartbeatIntervalMs: heartbeatIntervalMs(flows.settings, target.isEmbedded),
        stopping: stopping.signal,
      },
      { uiUrl, consoleUrl },
      brokenCode,
    ),
    dataConverter: payloads.workerConverter(flows.typeScript().map(({ name }) => name)),
    // Actions time their own heartbeats. By default, the SDK would throttle each for 80% of its timeout.
    maxHeartbeatThrottleInterval: HEARTBEAT.shortestIntervalMs,
    ...(isReplaceable ? NO_DEADLINE : { shutdownGraceTime: graceMs, shutdownForceTime: graceMs + FORCE_MS }),
  };
  const workers = await Promise.all([
    Worker.create({
      ...forActivities,
      taskQueue,
      workflowBundle: { code: withHeartbeatTimeout(bundle.code, flows.settings) },
      maxConcurrentActivityTaskExecutions: LIMITS.concurrency,
      maxConcurrentLocalActivityExecutions: LIMITS.concurrency,
      // How long a run waits for the worker that had it cached, which may be dead.
      stickyQueueScheduleToStartTimeout: '5s',
    }),
    ...limitedQueues.map(({ options }) => Worker.create({ ...forActivities, ...options })),
  ]);
  const group = runWorkers(workers);
  const shares = Promise.all(limitedQueues.map(({ serve }) => serve(group.shutDownSignal, log)));
  const done = group.done.finally(async () => {
    await mcp.close();
    await shares;
    await connections.close();
  });
  done.catch(() => undefined);
  const skipped = [...brokenCode, ...brokenFlows];
  const loadedFlows = flows.typeScript().filter(({ source }) => !skipped.some(({ file }) => file === source.file));
  const files = [
    ...loadedFlows.map(({ source }) => source.file),
    ...[...projectActions.valid.keys()].map((name) => `actions/${name}.ts`),
  ];
  return {
    failed: group.failed,
    done,
    code: { files, workflows: loadedFlows.map(({ name }) => name), skipped },
    retire: group.shutDown,
    async stop() {
      group.shutDown();
      await endWithin(done, graceMs, stopping).catch((error: unknown) => {
        log.warn(`The worker did not stop cleanly: ${messageOf(error)}`);
      });
    },
  };
}
