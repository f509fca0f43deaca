/** Staging and production, on two task queues of one namespace. No run needs a worker here. */
import { createHash, randomBytes } from 'node:crypto';
import { Client, Connection } from '@temporalio/client';
import { canonicalJson } from '../../dist/core/json.js';
import { onCleanup } from '../support/cleanup.js';
import { connectHttp, connectStdio } from '../support/mcp.js';
import { makeProject } from '../support/project.js';
import { makeNamespace, startStack, temporal } from '../support/stack.js';
import { until } from '../support/until.js';
import { startServe } from './serving.js';
import { deliver, ENV, hook } from './webhooks/senders.js';

const sha = (text: string, digits: number) => createHash('sha256').update(text).digest('hex').slice(0, digits);
const FLOW = {
  name: 'order',
  inputs: { n: { type: 'number', default: 0 } },
  on: {
    webhook: [
      hook('token'),
      hook('token', { path: 'paid', signal: { name: 'paid', executionId: '${{ request.query.run }}' } }),
    ],
  },
  steps: [{ id: 'paid', wait: { signal: 'paid' } }],
};

let env: object, namespace: string, client: Client, production: Stage, staging: Stage;
type Stage = Awaited<ReturnType<typeof startStage>>;

async function startStage(env: object) {
  const dir = makeProject({ 'flows/order.yaml': FLOW, 'steptrail.yaml': { taskQueues: { allow: ['billing'] } } });
  const { base, url } = await startServe({ dir, env: { ...ENV, ...env } });
  const mcp = await connectHttp(url);
  return {
    mcp,
    dir,
    execute: (args: object) => mcp.call('workflow_execute', { workflowIdentifier: 'order', ...args }),
    hook: (id: string, n = 1) => deliver(`${base}/hooks/order`, 'token', { n }, { id }),
    callback: (run: string, id: string) => deliver(`${base}/hooks/paid?run=${run}`, 'token', { n: 1 }, { id }),
  };
}

async function queueOf(workflowId: string) {
  const found = await client.workflowService.describeWorkflowExecution({ namespace, execution: { workflowId } });
  return found.workflowExecutionInfo!.taskQueue;
}
async function signalsOf(id: string) {
  const { events } = await client.workflow.getHandle(id).fetchHistory();
  return events!.filter((event) => event.workflowExecutionSignaledEventAttributes).length;
}

beforeAll(async () => {
  const made = await makeNamespace();
  ({ namespace, env } = made);
  const connection = Connection.lazy({ address: made.env.TEMPORAL_ADDRESS });
  onCleanup(() => connection.close());
  client = new Client({ connection, namespace });
  // Neither can read what the other has stored.
  [production, staging] = await Promise.all(
    ['production', 'staging'].map((name) =>
      startStage({
        ...made.env,
        TEMPORAL_TASK_QUEUE: name,
        STEPTRAIL_ENCRYPTION_KEYS: `${name}:${randomBytes(32).toString('base64')}`,
      }),
    ),
  );
});

test.concurrent('a delivery that both get starts one run for each, however the two interleave', async () => {
  const answers = await Promise.all([production, staging, production, staging].map((stage) => stage.hook('both')));
  const [ofProduction, ofStaging] = answers.map(({ executionId }) => executionId);
  expect(answers.map(({ executionId }) => executionId)).toEqual([ofProduction, ofStaging, ofProduction, ofStaging]);
  expect(answers.filter(({ reused }) => reused)).toHaveLength(2);
  expect([await queueOf(ofProduction), await queueOf(ofStaging)]).toEqual(['production', 'staging']);
  for (const stage of [production, staging]) expect((await stage.hook('both', 2)).status).toBe(409);
});

test.concurrent('an idempotency key counts once for each, even after the first execution is forgotten', async () => {
  // The id that earlier releases gave a key, so what they started is still found.
  const plainId = `order-${sha('k', 24)}`;
  const ofStaging = { idempotencyKey: 'k', input: { n: 2 } };
  expect(await production.execute({ idempotencyKey: 'k' })).toMatchObject({ execution_id: plainId, reused: false });
  expect(await staging.execute(ofStaging)).toMatchObject({ execution_id: `${plainId}@staging`, reused: false });
  expect(await production.execute({ idempotencyKey: 'k' })).toMatchObject({ execution_id: plainId, reused: true });

  await temporal(namespace, 'workflow', 'delete', '--workflow-id', plainId);
  await until(() =>
    queueOf(plainId).then(
      () => false,
      (error) => /NOT_FOUND/.test(error.message),
    ),
  );
  expect(await staging.execute(ofStaging)).toMatchObject({ execution_id: `${plainId}@staging`, reused: true });
});

test.concurrent("an executionId that the other has taken is refused, and never taken for one's own", async () => {
  await client.workflow.start('order', { workflowId: 'chosen', taskQueue: 'production', args: [{ n: 1 }] });
  await expect(staging.execute({ executionId: 'chosen', input: { n: 1 } })).rejects.toThrow(
    /ALREADY_STARTED: .*exists on the task queue "production"/,
  );
});

test.concurrent('a callback that both get signals the execution of each once', async () => {
  for (const stage of [production, staging]) {
    const run = await stage.mcp.start('order');
    expect(await stage.callback(run, 'paid-1')).toMatchObject({ status: 202, reused: false });
    expect(await stage.callback(run, 'paid-1')).toMatchObject({ status: 202, reused: true });
    expect(await signalsOf(run)).toBe(1);
  }
});

test.concurrent(
  'a receipt that names no task queue, as earlier releases wrote it, counts for its own alone',
  async () => {
    const [run, other, ofStaging] = await Promise.all(
      [production, production, staging].map(({ mcp }) => mcp.start('order')),
    );
    const { runId } = await client.workflowService
      .describeWorkflowExecution({ namespace, execution: { workflowId: run } })
      .then(({ workflowExecutionInfo }) => workflowExecutionInfo!.execution!);
    const digest = sha(canonicalJson([{ n: 1 }, { run }, undefined, { name: 'paid', executionId: run }]), 32);
    await client.workflow.start('steptrail.receipt', {
      workflowId: `steptrail.receipt/${sha(JSON.stringify(['webhook', 'paid', 'old']), 32)}`,
      taskQueue: 'steptrail.receipt',
      workflowExecutionTimeout: '1s',
      memo: { receipt: { runId, digest } },
    });
    await until(async () => (await client.workflow.count(`RunId = '${runId}'`)).count);

    expect(await production.callback(run, 'old')).toMatchObject({ status: 202, reused: true });
    expect((await production.callback(other, 'old')).status).toBe(409);
    expect(await staging.callback(ofStaging, 'old')).toMatchObject({ status: 202, reused: false });
  },
);

test.concurrent("a retry does not give one's run the definition and vars of the other", async () => {
  const [owner, other] = await Promise.all(
    ['production', 'staging'].map((name) => connectStdio(staging.dir, { ...env, TEMPORAL_TASK_QUEUE: name })),
  );
  const executionId = await owner.start('order');
  await client.workflow.getHandle(executionId).terminate();
  const retry = { executionId, useLatestDefinition: true };
  expect(await other.refusal('workflow_execution_retry', retry)).toMatch(/runs on the task queue "production"/);
  await owner.call('workflow_execution_retry', retry);
  expect((await client.workflow.getHandle(executionId).describe()).status.name).toBe('RUNNING');
});

test.concurrent('a label that both use has the jobs of each, with those that it sent to another queue', async () => {
  const attributes = ['SteptrailProjectId', 'SteptrailStyleId'].flatMap((name) => [
    '--name',
    name,
    '--type',
    'Keyword',
  ]);
  await temporal(namespace, 'operator', 'search-attribute', 'create', ...attributes);
  await until(() => production.mcp.start('order', {}, { projectId: 'none' }));
  const shared = ['production', 'staging'].map((name) =>
    connectStdio(staging.dir, { ...env, TEMPORAL_TASK_QUEUE: name }),
  );
  const pairs = { 'own-keys': [production.mcp, staging.mcp], 'no-keys': await Promise.all(shared) };
  for (const [projectId, stages] of Object.entries(pairs)) {
    const started = await Promise.all(
      stages.map((mcp) =>
        Promise.all([{}, { taskQueue: 'billing' }].map((more) => mcp.start('order', {}, { projectId, ...more }))),
      ),
    );
    for (const [index, mcp] of stages.entries()) {
      const { jobs } = await mcp.call('get_workflow_status', { project_id: projectId });
      expect(jobs.map((job: any) => job.job_id).sort()).toEqual(started[index].sort());
    }
  }
});

test.concurrent("a batch on one's health group leaves the other's runs of that flow", async () => {
  const stack = await startStack({ env: { TEMPORAL_TASK_QUEUE: 'production' } });
  stack.flow('broken', { steps: [{ id: 'a', set: '${{ 1 / 0 }}' }] });
  const ofStaging = { ...stack.env, TEMPORAL_TASK_QUEUE: 'staging' };
  const [mcp] = await Promise.all([connectStdio(stack.dir, ofStaging), stack.startWorker(ofStaging)]);
  const [, { executionId }] = await Promise.all([stack.mcp.run('broken'), mcp.run('broken')]);
  const { groups } = await until(async () => {
    const health = await mcp.call('workflow_health', {});
    return health.faults === 2 && health;
  });
  expect(groups.map(({ taskQueue }: any) => taskQueue).sort()).toEqual(['production', 'staging']);
  const { groupId } = groups.find(({ taskQueue }: any) => taskQueue === 'staging');
  const { examples } = await mcp.call('workflow_batch', { action: 'retry', groupId, atMost: 2 });
  expect(examples.map((example: any) => example.executionId)).toEqual([executionId]);
});
