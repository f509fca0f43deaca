/** A worker whose bundle has the test interceptors, and whose actions are the stubs of the current case. */
import { Context } from '@temporalio/activity';
import { NativeConnection, Worker, type InjectedSinks } from '@temporalio/worker';
import type { Host } from '../activities/built-in.js';
import { Connections } from '../activities/connections/connection.js';
import { McpConnections } from '../activities/mcp-connections.js';
import { allActions } from '../activities/registry.js';
import { detachedFlowOf } from '../core/detach.js';
import { SteptrailError } from '../core/errors.js';
import { HEARTBEAT } from '../core/heartbeats.js';
import { mapValues } from '../core/json.js';
import { isReservedName, MODEL_ACTIVITY } from '../core/names.js';
import { connectTemporal, type Temporal } from '../mcp-adapter/temporal/connect.js';
import { loadProjectActions } from '../project/code/actions.js';
import { formatInvalid, type Flows } from '../project/flows/index.js';
import { createLogger } from '../platform/log.js';
import { packageFile } from '../project/package.js';
import { activitiesOf } from '../worker/activities.js';
import { bundleWhatCanBe } from '../worker/bundle.js';
import { runWorkers } from '../worker/run-workers.js';
import { installRuntime } from '../worker/runtime.js';
import { CHILD_STUB_ACTIVITY, type TestSinks } from '../workflows/testing/protocol.js';
import type { CaseProject } from './case-project.js';
import { CaseDriver } from './case-driver.js';
import { caseEnded } from './stubs.js';
import type { Stop, ThrowAwayTemporal } from './temporal.js';
import type { TestCase } from './test-file.js';
import { judge, judgeNotStarted, type Verdict } from './verdict.js';

const INTERCEPTORS = packageFile('dist/workflows/testing/interceptors.js');

export interface CaseResult extends Verdict {
  readonly testCase: TestCase;
  readonly durationMs: number;
}

type Activities = ReturnType<typeof activitiesOf>;

/** Runs cases, one at a time. */
export class Runner {
  #driver: CaseDriver | undefined;
  /** Rejects if the worker stops by itself. */
  #workerFailed = new Promise<never>(() => undefined);

  private constructor(
    private readonly temporal: Temporal,
    private readonly flows: Flows,
    private readonly host: Host & { readonly project: CaseProject },
  ) {}

  static async start(project: CaseProject, flows: Flows, own: ThrowAwayTemporal, stops: Stop[]): Promise<Runner> {
    const { scratch, server, endpoint } = own;
    // The SDK warns of each run that is terminated at the end of its case.
    installRuntime(createLogger('error'), undefined);
    const projectActions = await loadProjectActions(project);
    const bundle = await bundleWhatCanBe(project, flows.typeScript(), undefined, [INTERCEPTORS]);
    const broken = [...projectActions.invalid, ...bundle.invalid];
    if (broken.length > 0) throw new SteptrailError('INVALID_DEFINITION', formatInvalid(broken));

    await server.ready();
    const temporal = connectTemporal(scratch, endpoint);
    const { payloads } = temporal;
    const host = {
      project,
      payloads,
      mcp: new McpConnections(),
      connections: new Connections(),
      actions: allActions(projectActions),
      heartbeatIntervalMs: HEARTBEAT.devIntervalMs,
    };
    const runner = new Runner(temporal, flows, host);
    const connection = await NativeConnection.connect(endpoint.connection);
    const sinks: InjectedSinks<TestSinks> = {
      test: { report: { fn: (info, report) => runner.#driver?.report(info, report) } },
    };
    const worker = await Worker.create({
      connection,
      namespace: endpoint.namespace,
      taskQueue: endpoint.taskQueue,
      workflowBundle: { code: bundle.code },
      activities: runner.#stubbed(activitiesOf(host, { uiUrl: null, consoleUrl: null }, [])),
      sinks,
      dataConverter: payloads.workerConverter(flows.typeScript().map(({ name }) => name)),
      maxHeartbeatThrottleInterval: HEARTBEAT.shortestIntervalMs,
      shutdownGraceTime: 1,
      shutdownForceTime: '3s',
    });
    const { done, failed, shutDown } = runWorkers([worker]);
    runner.#workerFailed = failed;
    stops.push(async () => {
      shutDown();
      await Promise.all([Promise.race([done, failed]).catch(() => undefined), host.mcp.close()]);
    });
    return runner;
  }

  /** Puts the case's stubs in front of every activity but Steptrail's own. */
  #stubbed(real: Activities): Activities {
    return mapValues(real, (activity) => async (...args: never[]) => {
      const { info } = Context.current();
      const isOwn =
        isReservedName(info.activityType) && ![MODEL_ACTIVITY, CHILD_STUB_ACTIVITY].includes(info.activityType);
      if (isOwn && detachedFlowOf(info.activityType) === undefined) return activity(...args);
      if (!this.#driver) throw caseEnded();
      return this.#driver.stubs.answer(info, args, () => activity(...args));
    });
  }

  async run(testCase: TestCase, limitMs: number): Promise<CaseResult> {
    const { start, vars } = testCase;
    if ('skipped' in start) return { testCase, ...judgeNotStarted(testCase, start), durationMs: 0 };
    this.host.project.useVars(vars);
    const startedAt = Date.now();
    const driver = (this.#driver = new CaseDriver(this.temporal, this.flows, this.host, testCase, start));
    try {
      await Promise.race([driver.play(limitMs), this.#workerFailed]);
      const verdict = await judge(this.temporal, driver, testCase);
      return { testCase, ...verdict, durationMs: Date.now() - startedAt };
    } finally {
      this.#driver = undefined;
      await driver.terminateWhatIsOpen();
    }
  }
}
