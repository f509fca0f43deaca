import { createLogger } from '../../config/log.js';
import { openProject } from '../../config/project.js';
import { endpointOf, resolveTarget } from '../../config/target.js';
import { startWorker } from '../../worker/worker.js';
import { EXIT, print, stopRequested, type CommonOptions, type ExitCode } from '../output.js';

/** With the 5 s that a worker then gives cancelled actions, this fits the usual 30 s before SIGKILL. */
const GRACE_MS = 20_000;

export async function worker({
  dir,
  metricsHost,
  metricsPort,
}: CommonOptions & { readonly metricsHost: string; readonly metricsPort?: number }): Promise<ExitCode> {
  const stopped = stopRequested();
  const project = openProject(dir);
  const endpoint = endpointOf(project, resolveTarget(project));
  const metricsAddress = metricsPort === undefined ? undefined : `${metricsHost}:${metricsPort}`;
  const running = await startWorker(project, endpoint, Promise.resolve(endpoint), {
    log: createLogger(),
    graceMs: GRACE_MS,
    metricsAddress,
  });
  print(
    `Worker ready on the task queue "${endpoint.taskQueue}", in the namespace "${endpoint.namespace}" at ${endpoint.connection.address}.`,
  );
  await Promise.race([stopped, running.done]);
  await running.stop();
  return EXIT.ok;
}
