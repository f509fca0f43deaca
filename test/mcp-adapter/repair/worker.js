/** A worker for workflows.ts. Its arguments are a release, a build id or '', and task queues. */
import { existsSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { ApplicationFailure, Context } from '@temporalio/activity';
import { bundleWorkflowCode, DefaultLogger, NativeConnection, Runtime, Worker } from '@temporalio/worker';

const { TEMPORAL_ADDRESS: address, TEMPORAL_NAMESPACE: namespace, TEST_SCRATCH: scratch, RECEIVER } = process.env;
const [release, buildId, ...taskQueues] = process.argv.slice(2);
const logger = new DefaultLogger('ERROR');
Runtime.install({ logger, workerHeartbeatInterval: '5s' });

const codePath = join(scratch, 'stuck-workflows.js');
if (!existsSync(codePath)) {
  const workflowsPath = fileURLToPath(new URL('workflows.ts', import.meta.url));
  writeFileSync(`${codePath}.${process.pid}`, (await bundleWorkflowCode({ workflowsPath, logger })).code);
  renameSync(`${codePath}.${process.pid}`, codePath);
}

const activities = {
  async call(effect) {
    const [rootId] = Context.current().info.workflowExecution.workflowId.split('/');
    const { ok, status } = await fetch(`${RECEIVER}/${rootId}/${effect}`, { method: 'POST' });
    if (!ok) throw new Error(`The service answered ${status}`);
  },
  async poll() {
    throw ApplicationFailure.create({ message: 'not yet', category: 'BENIGN' });
  },
};

const pinned = {
  useWorkerVersioning: true,
  version: { deploymentName: taskQueues[0], buildId },
  defaultVersioningBehavior: 'PINNED',
};
const shared = {
  connection: await NativeConnection.connect({ address }),
  namespace,
  activities,
  workflowBundle: { code: readFileSync(codePath, 'utf8').replaceAll('THEIR_RELEASE', `'${release}'`) },
  workerDeploymentOptions: buildId ? pinned : undefined,
};
const workers = await Promise.all(taskQueues.map((taskQueue) => Worker.create({ ...shared, taskQueue })));
console.log('Worker ready');
await Promise.all(workers.map((worker) => worker.run()));
