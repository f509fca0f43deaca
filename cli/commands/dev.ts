import { hasCode } from '../../core/errors.js';
import { consoleUrlOf } from '../../core/web-url.js';
import type { DevAddresses } from '../../project/dev/state.js';
import { assertDiskHasRoom } from '../../project/dev/disk.js';
import { inEnvironment } from '../../project/settings/environments.js';
import { createLogger } from '../../platform/log.js';
import { openProject, valueOrFile, type Env, type Project } from '../../project/project.js';
import { endpointOf, resolveCodecServer, resolveTarget } from '../../project/temporal/target.js';
import { lockDev, stopDev, type DevLock } from '../../worker/dev-lock.js';
import { startEmbedded } from '../../worker/embedded.js';
import { choosePort, LOOPBACK, reservePort } from '../../worker/ports.js';
import { findTemporal } from '../../worker/temporal-binary.js';
import { watchForFaults } from '../dev/faults.js';
import { StateWatch } from '../dev/state-watch.js';
import { EXIT, print, printError, stopRequested, type CommonOptions, type ExitCode } from '../output.js';
import { clientConfiguration } from '../render/client-config.js';

interface Options extends CommonOptions {
  readonly port?: number;
  readonly temporalPort?: number;
  readonly uiPort?: number;
  readonly stop?: boolean;
}

const GRACE_MS = 3000;

function hasCodec(env: Env): boolean {
  return valueOrFile(env, 'STEPTRAIL_ENCRYPTION_KEYS') !== undefined || resolveCodecServer(env) !== undefined;
}

/**
 * Starts Temporal, a worker and the HTTP server. Each is added to `stops` as soon as there is something to stop.
 * `failed` rejects if Temporal ends by itself later, the worker cannot be restarted, or .steptrail/ is lost.
 */
async function start(
  project: Project,
  options: Options,
  lock: DevLock,
  stops: (() => Promise<void>)[],
): Promise<{ failed: Promise<unknown> }> {
  // A broken steptrail.yaml is reported before anything starts.
  project.settings();
  const { connection, ...target } = resolveTarget(project);
  if (connection)
    printError(
      `dev runs its own Temporal, and does not use ${connection.address}. Other commands will use that address while it is set.`,
    );
  const binary = await findTemporal(project.env(), printError);
  const { port, release } = await reservePort({ flag: '--port', asked: options.port, usual: 7333 }, printError);
  const temporalPort = await choosePort(
    { flag: '--temporal-port', asked: options.temporalPort, usual: 7233 },
    printError,
  );
  const uiPort = await choosePort({ flag: '--ui-port', asked: options.uiPort, usual: 8233 }, printError);

  const base = `http://${LOOPBACK}:${port}`;
  const codecUrl = hasCodec(project.env()) ? `${base}/codec` : undefined;
  const server = startEmbedded(project, { binary, namespace: target.namespace, port: temporalPort, uiPort, codecUrl });
  stops.push(() => server.stop());
  await lock.update({ temporal: server.process });

  // Temporal starts in its own process while these load. If it cannot, that is said at once.
  const unlessEnded = <T>(work: Promise<T>): Promise<T> => Promise.race([work, server.ended]);
  const [{ startWorker }, { Adapter }, { serveHttp }, { DevWorker }] = await unlessEnded(
    Promise.all([
      import('../../worker/worker.js'),
      import('../../mcp-adapter/adapter.js'),
      import('../../server/serve.js'),
      import('../dev/worker.js'),
    ]),
  );
  const { environment } = project;
  const ready: DevAddresses = { address: server.address, uiUrl: server.uiUrl, mcpUrl: `${base}/mcp`, environment };
  const state = new StateWatch(project, lock);
  const endpoint = server.ready().then(() => {
    state.noteDatabase();
    return endpointOf(project, target, ready);
  });
  endpoint.catch(() => undefined);
  const log = createLogger();
  const adapter = new Adapter(project, {
    target,
    dev() {
      state.assertInPlace();
      return Promise.resolve(ready);
    },
  });
  const ofWorker = { log, graceMs: GRACE_MS, skipsBrokenCode: true, isReplaceable: true };
  const worker = new DevWorker(project, {
    start: (mustLoad) => startWorker(project, { ...target, isEmbedded: true }, endpoint, { ...ofWorker, mustLoad }),
    publish: (code) => lock.update({ code }),
    async onReplaced(workflowNames) {
      const { warnOfRunsThatDoNotReplay } = await import('../dev/open-runs.js');
      await warnOfRunsThatDoNotReplay(await adapter.temporal(), workflowNames);
    },
  });
  await unlessEnded(worker.start());
  stops.push(() => worker.stop());
  await release();
  const service = await serveHttp(adapter, {
    host: LOOPBACK,
    port,
    log,
    assertReady() {
      worker.assertRunning();
      assertDiskHasRoom(project);
    },
  });
  stops.push(() => service.stop());

  await lock.update({ ready });
  print(
    `Steptrail is up for ${project.dir}${environment === undefined ? '' : `, ${inEnvironment(environment)}`}\n  Console    ${consoleUrlOf(base)}\n  Web UI     ${ready.uiUrl}\n  MCP, HTTP  ${ready.mcpUrl}\n  Temporal   ${ready.address}\n\n${clientConfiguration(project)}\n`,
  );
  const watching = new AbortController();
  const watches = Promise.all([
    worker.keepCurrent(watching.signal),
    import('../dev/schedules.js').then(({ keepSchedulesSynced }) => keepSchedulesSynced(adapter, watching.signal)),
  ]);
  stops.push(watchForFaults(adapter, log, watching.signal));
  stops.push(async () => {
    watching.abort();
    // A reload that is under way must end first, or its worker would be left running. A sync may wait for a Temporal that is gone.
    await Promise.race([watches, server.ended]).catch(() => undefined);
  });
  const stateLost = state.watch(watching.signal).catch((error: unknown) => {
    // Only Temporal is stopped, and at once: it must accept nothing more, and record no failure of a step whose files
    // are gone. The rest ends with the process, since the worker would wait for that Temporal.
    watching.abort();
    stops.splice(0, stops.length, () => server.stop());
    throw error;
  });
  return { failed: Promise.race([server.ended, worker.failed, stateLost]) };
}

async function runUntilStopped(project: Project, options: Options): Promise<void> {
  const lock = await lockDev(project, printError);
  const stopped = stopRequested();
  const stops: (() => Promise<void>)[] = [];
  try {
    await Promise.race([stopped, start(project, options, lock, stops).then(({ failed }) => failed)]);
  } finally {
    for (let stop = stops.pop(); stop; stop = stops.pop()) await stop();
    lock.release();
  }
}

export async function dev(options: Options): Promise<ExitCode> {
  const project = openProject(options.dir);
  if (options.stop) {
    print(
      (await stopDev(project))
        ? 'Stopped. Open runs continue when it is started again.'
        : 'steptrail dev is not running for this project.',
    );
    return EXIT.ok;
  }
  await runUntilStopped(project, options).catch((error: unknown) => {
    if (!hasCode(error, 'ALREADY_STARTED')) assertDiskHasRoom(project);
    throw error;
  });
  return EXIT.ok;
}
