import { setTimeout as delay } from 'node:timers/promises';
import { formatDuration, parseDuration } from '../../core/duration.js';
import { SteptrailError } from '../../core/errors.js';
import { Gateway } from '../../mcp-adapter/temporal/gateway.js';
import { runningTemporal } from '../../project/dev/state.js';
import { createLogger } from '../../platform/log.js';
import { openProject, type Project } from '../../project/project.js';
import { endpointOf, resolveTarget, type Endpoint } from '../../project/temporal/target.js';
import { holdPort } from '../../worker/ports.js';
import { startWorker } from '../../worker/worker.js';
import { EXIT, print, stopRequested, type CommonOptions, type ExitCode } from '../output.js';

/** With the 5 s that a worker then gives cancelled actions, this fits the usual 30 s before SIGKILL. */
const DEFAULT_GRACE_MS = 20_000;
const CONNECT_MS = 30_000;
const DEV_POLL_MS = 200;

/** The SDK takes only an IP address, and does not say plainly why it cannot listen. */
async function freeAddress(host: string, port: number): Promise<string> {
  const { address, release } = await holdPort(host, port, '--metrics-port');
  await release();
  return address;
}

/** Another project's `dev` may take the port next, and this worker would then run that project's steps. */
async function devEnded(project: Project, { connection }: Endpoint): Promise<never> {
  while (runningTemporal(project)?.address === connection.address) await delay(DEV_POLL_MS);
  throw new SteptrailError('UNAVAILABLE', 'The `steptrail dev` that this worker served has stopped. Start both again.');
}

export async function worker({
  dir,
  metricsHost,
  metricsPort,
}: CommonOptions & { readonly metricsHost: string; readonly metricsPort?: number }): Promise<ExitCode> {
  const stopped = stopRequested();
  const project = openProject(dir);
  const graceMs = parseDuration(project.settings().worker.shutdownGrace) ?? DEFAULT_GRACE_MS;
  const target = resolveTarget(project);
  const endpoint = endpointOf(project, target);
  const metricsAddress = metricsPort === undefined ? undefined : await freeAddress(metricsHost, metricsPort);
  // Check the connection first. The worker would fail only after bundling, with an obscure error from its native core.
  const gateway = new Gateway(endpoint);
  await gateway.assertNamespace(CONNECT_MS).finally(() => gateway.close());
  const running = await startWorker(project, endpoint, Promise.resolve(endpoint), {
    log: createLogger(),
    graceMs,
    metricsAddress,
  });
  print(
    `Worker ready on the task queue "${endpoint.taskQueue}", in the namespace "${endpoint.namespace}" at ${endpoint.connection.address}.`,
  );
  try {
    await Promise.race([stopped, running.failed, ...(target.connection ? [] : [devEnded(project, endpoint)])]);
    return EXIT.ok;
  } finally {
    print(`Stopping. Running actions have ${formatDuration(graceMs)} to finish.`);
    await running.stop();
  }
}
