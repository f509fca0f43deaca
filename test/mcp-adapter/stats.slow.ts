/**
 * @waits
 */
import { setTimeout as delay } from 'node:timers/promises';
import { gatherStats } from '../../dist/mcp-adapter/operations/stats/index.js';
import { UsualDurations } from '../../dist/mcp-adapter/operations/stats/usual.js';
import { connectTemporal } from '../../dist/mcp-adapter/temporal/connect.js';
import { Project } from '../../dist/project/project.js';
import { endpointOf, resolveTarget } from '../../dist/project/temporal/target.js';
import { COMPLETE, payload, scheduleActivity } from '../support/by-hand.js';
import { onCleanup } from '../support/cleanup.js';
import { observe, type Foreign } from '../support/foreign.js';
import { makeProject } from '../support/project.js';
import { makeNamespace, startStack } from '../support/stack.js';
import { until } from '../support/until.js';

const FAIL = { commandType: 5, failWorkflowExecutionCommandAttributes: { failure: { message: 'no' } } };

const newNamespace = async () => observe((await makeNamespace()).env);

async function inTurn<T>(count: number, work: () => Promise<T>) {
  const results: T[] = [];
  while (results.length < count) results.push(await work());
  return results;
}

/** A worker of one build, driven call by call. Each workflow type has the task queue of its name. */
function workerOf({ service, namespace, client, start }: Foreign, type: string, buildId: string) {
  const common = { namespace, identity: buildId, taskQueue: { name: type } };
  const poll = (call: () => Promise<any>) => client.withDeadline(Date.now() + 60_000, call);
  async function answer(command) {
    const { taskToken } = await poll(() => service.pollWorkflowTaskQueue(common));
    await service.respondWorkflowTaskCompleted({
      ...common,
      taskToken,
      commands: [command],
      workerVersionStamp: { buildId },
    });
  }
  const begin = () => start(type, [], { taskQueue: type });
  return {
    answer,
    end: (command) => begin().then(() => answer(command)),
    /** Starts a run and takes its activity. Gives what ends both. */
    async take() {
      await begin();
      await answer(scheduleActivity(type));
      const { taskToken } = await poll(() => service.pollActivityTaskQueue(common));
      return async (result = {}) => {
        const payloads = [payload('json/plain', JSON.stringify(result))];
        await service.respondActivityTaskCompleted({ ...common, taskToken, result: { payloads } });
        await answer(COMPLETE);
      };
    },
  };
}

const listed = (f: Foreign, query: string, count: number) =>
  until(async () => (await f.client.workflow.count(query)).count === count);

async function clientsOf({ env }) {
  const dotenv = `TEMPORAL_ADDRESS=${env.TEMPORAL_ADDRESS}\nTEMPORAL_NAMESPACE=${env.TEMPORAL_NAMESPACE}\n`;
  const project = new Project(makeProject({ '.env': dotenv }));
  const clients = connectTemporal(project, endpointOf(project, await resolveTarget(project), undefined));
  onCleanup(() => clients.gateway.close());
  return clients;
}

test.concurrent('names the activity that became 6 s slower, since when and with which build', async () => {
  const f = await newNamespace();
  const [v1, v2] = ['v1', 'v2'].map((build) => workerOf(f, 'ship', build));
  await inTurn(15, async () => (await v1.take())());
  const deployed = new Date().toISOString();
  const held = await inTurn(15, v2.take);
  const allBegun = new Date().toISOString();
  await delay(6000);
  const slowerStep = ({ changes }) => changes.find(({ step, metric }) => step === 'work' && metric === 'p50Ms');
  const stats = (args = {}) => f.mcp.call('workflow_stats', args);

  // No run has ended yet, so only the open steps show it.
  await listed(f, 'CloseTime IS NULL', 15);
  const whileOpen = await stats({ workflowIdentifier: 'ship' });
  expect(whileOpen.steps).toMatchObject([{ name: 'work', calls: 30, open: 15, failures: 0 }]);
  expect(whileOpen.steps[0].p95Ms).toBeGreaterThanOrEqual(6000);
  expect(whileOpen.sampled).toEqual({ histories: 30, runs: 30 });
  expect(slowerStep(whileOpen)).toMatchObject({ workflow: 'ship', build: 'v2' });

  for (const end of held) await end();
  await listed(f, `ExecutionStatus = 'Completed'`, 30);
  const ofAll = await until(async () => {
    const reply = await stats();
    return reply.changes.some(({ step }) => step === null) && slowerStep(reply) && reply;
  });
  const { now, since, build } = slowerStep(ofAll);
  expect([now >= 6000, since >= deployed, since <= allBegun, build]).toEqual([true, true, true, 'v2']);
  expect(ofAll).toMatchObject({ steps: [], workflows: [{ counts: { COMPLETED: 30, RUNNING: 0 }, estimated: [] }] });
  expect((await f.cli('stats')).stdout).toMatch(/ship, step work: median time .* → .* since .*, with the build v2/);

  const earlier = await stats({ until: deployed, workflowIdentifier: 'ship' });
  expect(earlier).toMatchObject({ workflows: [{ counts: { COMPLETED: 15 } }], steps: [{ calls: 15 }] });
  // The runs of v1 are now in the period before.
  await until(async () => slowerStep(await stats({ since: deployed }))?.build === 'v2');

  const usual = new UsualDurations(await clientsOf(f));
  expect(await usual.ofRuns('other')).toBeUndefined();
  for (const figures of [await usual.ofRuns('ship'), (await usual.ofSteps('ship')).get('work')])
    expect(figures!.maxMs).toBeGreaterThanOrEqual(6000);
});

test.concurrent('says when failures began, and that they have stopped', async () => {
  const f = await newNamespace();
  const [v1, v2, v3] = ['v1', 'v2', 'v3'].map((build) => workerOf(f, `bob's'`, build));
  const ofFailures = (changes) => changes.filter(({ metric }) => metric === 'failureRate');
  await inTurn(15, () => v1.end(COMPLETE));
  await inTurn(10, () => v2.end(FAIL));
  await workerOf(f, `bob's`, 'v1').end(FAIL);
  await listed(f, 'CloseTime IS NOT NULL', 26);
  const during = await f.mcp.call('workflow_stats', { workflowIdentifier: `bob's'` });
  expect(ofFailures(during.changes)).toMatchObject([{ step: null, before: 0, now: 1, build: 'v2' }]);
  expect(during.workflows).toMatchObject([{ counts: { COMPLETED: 15, FAILED: 10 } }]);
  const sumOf = (field) => during.workflows[0].buckets.reduce((sum, bucket) => sum + bucket[field], 0);
  expect([sumOf('closed'), sumOf('failures')]).toEqual([25, 10]);

  await inTurn(10, () => v3.end(COMPLETE));
  await listed(f, 'CloseTime IS NOT NULL', 36);
  const after = await f.mcp.call('workflow_stats');
  expect(ofFailures(after.changes)).toEqual([]);
  expect(ofFailures(after.improvements)).toMatchObject([
    { before: 1, now: 0, build: 'v3', worseSince: during.changes[0].since },
  ]);
  expect(after.summary).toContain('failure rate 100% → 0%');
  expect(await f.mcp.refusal('workflow_stats', { since: '1h', until: '2h' })).toMatch(/^INVALID_INPUT.*is empty/);
  expect((await f.mcp.call('workflow_stats', { workflowIdentifier: 'none' })).summary).toContain('No run');
});

test.concurrent('counts stay exact where the runs are too many to list', async () => {
  const f = await newNamespace();
  const [busy, rare] = ['busy', 'rare'].map((type) => workerOf(f, type, 'v1'));
  await rare.end(FAIL);
  await inTurn(8, async () => (await busy.take())({ usage: { input_tokens: 10, output_tokens: 1, costUsd: 0.5 } }));
  await inTurn(3, () => busy.end(FAIL));
  await inTurn(4, () => f.start('busy', [], { taskQueue: 'nobody' }));
  await Promise.all([listed(f, 'CloseTime IS NOT NULL', 12), listed(f, '', 16)]);
  const clients = await clientsOf(f);
  const now = Date.now();
  const request = { period: { from: now - 3_600_000, to: now }, now, mostListed: 4 };
  const counts = { RUNNING: 4, COMPLETED: 8, FAILED: 3 };
  const tokenUsage = { totalTokens: 88, costUsd: 4 };

  const { workflows, leftOut } = await gatherStats(clients, request);
  expect(leftOut).toBe(0);
  expect(workflows).toMatchObject([
    { name: 'busy', counts, tokenUsage, estimated: ['durations', 'buckets', 'changes'] },
    { name: 'rare', counts: { FAILED: 1 }, estimated: [], buckets: [{ closed: 1 }] },
  ]);
  expect(workflows[0].buckets).toMatchObject([{ closed: undefined, failureRate: 3 / 11 }]);
  const ofOne = await gatherStats(clients, { ...request, workflowName: 'busy' });
  expect(ofOne.workflows).toMatchObject([{ counts, buckets: [{ closed: 11, failures: 3 }] }]);
});

test.concurrent("gives a flow's steps by their ids, and counts a retried run's tokens once", async () => {
  const think = `
    import { defineAction } from 'steptrail/action';
    import { z } from 'zod';
    export default defineAction({ input: z.object({}), run: () => ({ usage: { input_tokens: 7, output_tokens: 3 } }) });`;
  const stack = await startStack({ files: { 'actions/think.ts': think } });
  let isDown = true;
  stack.receiver.on('/save', () => ({ status: isDown ? 400 : 200, body: {} }));
  const steps = [
    { id: 'each', forEach: '${{ [1, 2] }}', steps: [{ id: 'think', uses: 'think' }] },
    { id: 'save', uses: 'http', with: { url: '${{ vars.URL }}/save' } },
  ];
  const { executionId } = await stack.mcp.run(stack.flow('report', { steps }));
  isDown = false;
  await stack.mcp.call('workflow_execution_retry', { executionId });
  await stack.mcp.finish(executionId);

  const stats = await until(async () => {
    const reply = await stack.mcp.call('workflow_stats', { workflowIdentifier: 'report' });
    return reply.workflows[0].counts.COMPLETED + reply.workflows[0].counts.FAILED === 2 && reply;
  });
  expect(stats.workflows[0]).toMatchObject({ tokenUsage: { totalTokens: 20 }, estimated: [] });
  expect(stats.steps.map(({ name, calls, failures }) => [name, calls, failures]).sort()).toEqual([
    ['save', 2, 1],
    ['think', 2, 0],
  ]);
});

test.concurrent('counts once the tokens of a step that a reset copied', async () => {
  const f = await newNamespace();
  const { service, namespace } = f;
  const worker = workerOf(f, 'think', 'v1');
  await (
    await worker.take()
  )({ usage: { input_tokens: 10, output_tokens: 1, costUsd: 0.5 } });
  await listed(f, 'CloseTime IS NOT NULL', 1);
  const [{ executionId: workflowId, runId }] = await (await clientsOf(f)).visibility.firstRuns('', 1);
  const { events } = await f.handle(workflowId).fetchHistory();
  await service.resetWorkflowExecution({
    ...{ namespace, workflowExecution: { workflowId, runId }, requestId: runId },
    workflowTaskFinishEventId: events!.findLast((event) => event.workflowTaskCompletedEventAttributes)!.eventId,
  });
  await worker.answer(COMPLETE);
  await listed(f, `ExecutionStatus = 'Completed'`, 2);
  expect((await f.mcp.call('workflow_stats')).workflows).toMatchObject([
    { counts: { COMPLETED: 2 }, tokenUsage: { totalTokens: 11, costUsd: 0.5 }, estimated: [] },
  ]);
});
