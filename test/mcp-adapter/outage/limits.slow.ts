/**
 * Health and batches under Temporal's limit on lists.
 *
 * @alone
 */
import { Connection } from '@temporalio/client';
import { countingProxy } from '../../../bench/support/grpc-proxy.js';
import { onCleanup } from '../../support/cleanup.js';
import { connectStdio } from '../../support/mcp.js';
import { freePort, launch, steptrail } from '../../support/processes.js';
import { makeProject } from '../../support/project.js';
import { until } from '../../support/until.js';

let address: string;
let dir: string;
let service: Connection['workflowService'];
const count = async (query: string) =>
  Number((await service.countWorkflowExecutions({ namespace: 'default', query })).count);

beforeAll(async () => {
  const port = await freePort();
  address = `127.0.0.1:${port}`;
  launch(process.env.STEPTRAIL_TEMPORAL_CLI!, [
    ...['server', 'start-dev', '--headless', '--ip', '127.0.0.1', '--port', String(port)],
    ...['SteptrailProjectId', 'SteptrailStyleId'].flatMap((name) => ['--search-attribute', `${name}=Keyword`]),
    ...['--dynamic-config-value', 'frontend.namespaceRPS.visibility=10'],
  ]);
  // Without the SDK's retries, so that a refusal shows.
  const connection = await until(() => Connection.connect({ address, interceptors: [] }));
  onCleanup(() => connection.close());
  service = connection.workflowService;
  await until(async () => (await count('')) === 0);
  dir = makeProject({ 'flows/parked.yaml': { name: 'parked', steps: [{ id: 'go', wait: { signal: 'go' } }] } });
  await steptrail(['worker', '--dir', dir], { env: { TEMPORAL_ADDRESS: address } }).waitFor(/Worker ready/);
});

describe('with 10 list calls a second', () => {
  test('the server refuses a burst', async () => {
    const results = await Promise.allSettled(Array.from({ length: 60 }, () => count('')));
    const refusals = results.flatMap((result) => (result.status === 'rejected' ? result.reason.details : []));
    expect(refusals.length).toBeGreaterThan(10);
    expect(refusals[0]).toMatch(/rate limit/);
  });

  test.each([1, 3])('six health calls and 60 job starts at once all succeed, through %i adapter(s)', async (many) => {
    const adapters = await Promise.all(
      Array.from({ length: many }, () => connectStdio(dir, { TEMPORAL_ADDRESS: address })),
    );
    const projectId = `film-${many}`;
    const calls = (times: number, tool: string, args: object) =>
      Promise.all(Array.from({ length: times }, (_, n) => adapters[n % many].call(tool, args)));
    const [healths, starts] = await Promise.all([
      calls(6, 'workflow_health', {}),
      calls(60, 'workflow_execute', { workflowIdentifier: 'parked', projectId }),
    ]);
    expect(healths.map(({ cursor, notices }) => [cursor, notices])).toEqual(Array(6).fill([null, []]));
    expect(new Set(starts.map(({ execution_id }) => execution_id)).size).toBe(60);
    await until(async () => (await count(`SteptrailProjectId = '${projectId}'`)) === 60);
  });
});

describe("when Temporal's answers are lost", () => {
  async function losing(...methods: string[]) {
    const proxy = await countingProxy(address);
    onCleanup(proxy.close);
    for (const method of methods) proxy.unanswered.add(method);
    return connectStdio(dir, { TEMPORAL_ADDRESS: proxy.address });
  }
  const stands = (id: string, status: string) =>
    until(async () => (await count(`WorkflowId = '${id}' AND ExecutionStatus = '${status}'`)) === 1);

  test('a start that took effect reports no failure', async () => {
    const mcp = await losing('DescribeWorkflowExecution', 'ListWorkflowExecutions');
    const reply = await mcp.call('workflow_execute', { workflowIdentifier: 'parked', projectId: 'unread' });
    expect(reply.notices.join()).toMatch(/took effect, so do not repeat it.*does not list it yet/);
    await stands(reply.execution_id, 'Running');
  });

  test('a start or a batch whose outcome is unknown says so, and gives the id', async () => {
    const mcp = await losing('StartWorkflowExecution', 'TerminateWorkflowExecution');
    const refusal = await mcp.refusal('workflow_execute', { workflowIdentifier: 'parked' });
    const [, id] = /"(parked-\w+)" may or may not have been started/.exec(refusal)!;
    await stands(id, 'Running');

    const { examples } = await mcp.call('workflow_batch', { action: 'terminate', executionIds: [id], atMost: 1 });
    expect(examples).toMatchObject([
      { executionId: id, outcome: 'failed', reason: expect.stringContaining('may or may not have been stopped') },
    ]);
    await stands(id, 'Terminated');
  });
});
