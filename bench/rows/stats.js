/** What workflow_stats costs Temporal as the closed runs grow tenfold. */
import assert from 'node:assert/strict';
import { mapLimited } from '../../dist/core/map-limited.js';
import { sdkClient } from '../fixtures.js';
import { figure, time, whole } from '../measure.js';
import { countingProxy } from '../support/grpc-proxy.js';
import { makeProject, startTemporal, until } from '../support/lab.js';
import { connectStdio } from '../support/mcp.js';

const RUNS = 10_000;
const TYPES = 40;
/** Up to 10,000 runs are listed, and more are sampled, so the row measures both ways. */
const BEYOND = 1.1;
const FAILS_EVERY = 53;
const MAX_GROWTH = 2;

const COMPLETE = { commandType: 4, completeWorkflowExecutionCommandAttributes: {} };
const FAIL = { commandType: 5, failWorkflowExecutionCommandAttributes: { failure: { message: 'no' } } };

/** Runs with no steps, each ended in the task that comes with its start, since only their number matters here. */
async function fill(client, from, to) {
  const { workflowService: service } = client;
  const numbers = Array.from({ length: to - from }, (_, index) => from + index);
  await mapLimited(numbers, async (n) => {
    const common = { namespace: 'default', identity: 'bench' };
    const { eagerWorkflowTask } = await service.startWorkflowExecution({
      ...common,
      workflowId: `run-${n}`,
      requestId: `run-${n}`,
      workflowType: { name: `type-${n % TYPES}` },
      taskQueue: { name: 'stats' },
      workflowTaskTimeout: { seconds: 60 },
      requestEagerExecution: true,
    });
    const commands = [n % FAILS_EVERY === 0 ? FAIL : COMPLETE];
    await service.respondWorkflowTaskCompleted({ ...common, taskToken: eagerWorkflowTask.taskToken, commands });
  });
  await until('all to be listed', async () => (await client.workflow.count('CloseTime IS NOT NULL')).count === to);
}

/** In a new process, so that nothing is cached. */
async function ask(address, runs) {
  const proxy = await countingProxy(address);
  const mcp = await connectStdio(makeProject(), { TEMPORAL_ADDRESS: proxy.address });
  const began = performance.now();
  const { sampled, workflows } = await mcp.call('workflow_stats', {});
  const ms = performance.now() - began;
  mcp.kill();
  proxy.close();
  assert.equal(sampled.runs, runs);
  for (const { counts } of workflows) assert.equal(counts.COMPLETED + counts.FAILED, runs / TYPES);
  const { byMethod } = proxy.counts;
  const calls = Object.values(byMethod).reduce((sum, count) => sum + count, 0);
  const lists = byMethod.ListWorkflowExecutions + byMethod.CountWorkflowExecutions;
  return {
    calls,
    text: `${whole(runs)} runs: ${whole(calls)} Temporal calls, ${lists} of them lists or counts, in ${time(ms)}`,
  };
}

export const stats = {
  isOptIn: true,
  work: `\`workflow_stats\` on closed runs of ${TYPES} types`,
  against: 'The same on a tenth of the runs',
  async measure(rounds) {
    const runs = rounds(RUNS);
    const temporal = await startTemporal();
    const client = sdkClient(temporal.address);
    await fill(client, 0, runs / 10);
    const few = await ask(temporal.address, runs / 10);
    await fill(client, runs / 10, runs);
    const many = await ask(temporal.address, runs);
    const most = Math.round(runs * BEYOND);
    await fill(client, runs, most);
    const more = await ask(temporal.address, most);
    await temporal.kill();
    const growth = Math.max(many.calls, more.calls) / few.calls;
    return {
      ours: `${many.text}; ${more.text}`,
      baseline: few.text,
      result: `${figure(growth)}× the calls`,
      target: `at most ${MAX_GROWTH}×`,
      isMet: growth <= MAX_GROWTH,
    };
  },
};
