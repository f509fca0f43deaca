/**
 * Groups on a stock server, after a bad deploy of a plain worker and in outages of Steptrail's own steps.
 *
 * @waits
 */
import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { mapLimited } from '../../../core/map-limited.js';
import { joinedScan } from '../../../dist/mcp-adapter/replies/joined-scan.js';
import { onCleanup } from '../../support/cleanup.js';
import { observe, type Foreign } from '../../support/foreign.js';
import { launch, ROOT } from '../../support/processes.js';
import { startStack } from '../../support/stack.js';
import { useStockServer } from '../../support/stock-server.js';
import { until } from '../../support/until.js';
import { LONG_MS, wholeHealth } from '../outage/support.js';

let stack: Awaited<ReturnType<typeof startStack>>;
let plain: Foreign;
let deployedAt: string;
let oldShipments: string[];

const range = (length: number) => Array.from({ length }, (_, n) => n);
const nameOf = (n: number) => `${'bdfgklmn'[n % 8]}a${'prstv'[Math.floor(n / 8)]}o`;
const listed = (query: string, count: number) =>
  until(async () => (await plain.client.workflow.count(query)).count === count, LONG_MS);
const closed = (type: string, count: number) => listed(`WorkflowType = '${type}' AND CloseTime IS NOT NULL`, count);
const health = (workflowIdentifier?: string, more = {}) =>
  stack.mcp.call('workflow_health', { workflowIdentifier, ...more });
const idsOf = async (groupId: string, more = {}) =>
  (await stack.mcp.call('workflow_execution_list', { groupId, limit: 100, ...more })).executions
    .map(({ executionId }) => executionId)
    .sort();

async function deploy(build: string) {
  const worker = launch(process.execPath, [`${ROOT}test/mcp-adapter/groups/worker.js`, build], { env: stack.env });
  await worker.waitFor(/Worker ready/);
  return worker;
}

/** A port that refuses connections, and that no other test can take: it is the near end of an open one. */
async function deadPort() {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const socket = connect({ port: (server.address() as any).port, host: '127.0.0.1', localAddress: '127.0.0.1' });
  await once(socket, 'connect');
  onCleanup(() => {
    socket.destroy();
    server.close();
  });
  return socket.localPort;
}

const get = (url: string) => ({ id: 'get', uses: 'http', with: { url }, retry: { attempts: 1 } });

/** On a loaded machine a task can be lost and time out, which is another cause. Gives how many runs it took. */
async function failWith(executionId: string, error: string) {
  for (let runs = 1; ; runs++) {
    const reply = JSON.stringify(await stack.mcp.finish(executionId));
    if (reply.includes(error)) return runs;
    if (runs === 4) throw new Error(`${executionId} keeps failing in another way: ${reply}`);
    await stack.mcp.call('workflow_execution_retry', { executionId, accept: ['outcome_unknown'] });
  }
}

const order = (customer: string) => plain.start('order', [customer], { searchAttributes: { Customer: [customer] } });

beforeAll(useStockServer);
beforeAll(async () => {
  stack = await startStack();
  plain = await observe(stack.env);
  const first = await deploy('v1');
  const request = { namespace: plain.namespace, searchAttributes: { Customer: 2 } };
  await (plain.client.connection as any).operatorService.addSearchAttributes(request);
  await until(() => order('acme'));
  await Promise.all(['acme', 'globex', 'globex', 'initech', 'initech'].map(order));
  await Promise.all(range(4).map(() => plain.start('report')));
  oldShipments = await Promise.all(range(3).map(() => plain.start('ship')));
  await Promise.all([closed('order', 6), closed('report', 4), listed(`BuildIds = 'unversioned:v1'`, 13)]);
  first.child.kill();
  await first.exited;
  deployedAt = new Date().toISOString();
  await deploy('v2');
}, LONG_MS);

test.concurrent(
  'after a bad deploy, one call says when it began, with which build, and for which customers',
  async () => {
    const first = await order('acme');
    await closed('order', 7);
    await Promise.all(['acme', 'acme', 'globex', 'initech'].map(order));
    await closed('order', 11);
    const failed = (await plain.events(first)).find((event) => event.activityTaskFailedEventAttributes)!.eventTime!;

    const { structuredContent, content } = await stack.mcp.raw('workflow_health', { by: 'Customer' });
    const groups = structuredContent.groups.filter(({ workflowName }) => workflowName === 'order');
    expect(groups).toMatchObject([
      {
        count: 4,
        firstSeen: new Date(Number(failed.seconds) * 1000 + Math.floor(failed.nanos! / 1e6)).toISOString(),
        builds: { counts: [{ value: 'v2', count: 4 }], beganWith: 'v2' },
        breakdown: [
          { value: 'acme', count: 3 },
          { value: 'globex', count: 1 },
        ],
      },
    ]);
    expect([deployedAt < groups[0].firstSeen, groups[0].firstSeen < groups[0].lastSeen]).toEqual([true, true]);
    expect(content[0].text).toContain('STEP_FAILED × 4 · order');
    const { stdout } = await stack.cli('health', '--workflow', 'order', '--by', 'Customer');
    expect(stdout).toContain('Builds: v2 4. It began with v2.\n  Breakdown: acme 3, globex 1');
    expect((await health('order', { by: 'Client' })).notices).toContain(
      'No execution of these groups has the label or search attribute "Client". They have Customer.',
    );
  },
);

test.concurrent("a flow's fault is put down to the version that brought it", async () => {
  const runThree = () => Promise.all(range(3).map(() => stack.mcp.run('edited')));
  stack.flow('edited', { steps: [{ id: 'work', set: 1 }] });
  await runThree();
  stack.flow('edited', { steps: [{ id: 'work', fail: 'The report is empty.' }] });
  await runThree();
  await closed('edited', 6);
  const { executions } = await stack.mcp.call('workflow_execution_list', { workflowId: 'edited', status: 'FAILED' });
  const [{ version }] = executions;
  expect((await health('edited')).groups).toMatchObject([
    { builds: { counts: [{ value: version, count: 3 }], beganWith: version } },
  ]);
});

test.concurrent('an outage that comes once the new build has worked is not put down to it', async () => {
  await Promise.all(range(4).map(() => plain.start('report')));
  await closed('report', 8);
  await Promise.all(range(4).map(() => plain.start('report', ['The warehouse is unavailable'])));
  await closed('report', 12);
  expect((await health('report')).groups).toMatchObject([
    { count: 4, builds: { counts: [{ value: 'v2', count: 4 }], beganWith: null } },
  ]);
});

test.concurrent('advice to roll back counts the open runs that began on the newer build', async () => {
  await Promise.all(range(2).map(() => plain.start('ship')));
  await listed(`WorkflowType = 'ship' AND BuildIds = 'unversioned:v2'`, 2);
  const caution = '2 open run(s) of this type began on the newer build "v2", and may not replay after a rollback.';
  const adviceFor = async (id: string) => (await plain.diagnosed(id, 'NONDETERMINISM')).nextActions[0].reason;
  expect(await adviceFor(oldShipments[0])).toContain(caution);

  for (const id of oldShipments) await plain.handle(id).signal('wake');
  for (const id of oldShipments) await until(async () => (await stack.mcp.status(id)) === 'RETRYING_AFTER_ERROR');
  expect(await adviceFor(oldShipments[0])).toContain(caution);
  const { groups } = await health('ship');
  expect(groups).toMatchObject([{ count: 3, summary: expect.stringContaining(caution), builds: { beganWith: 'v2' } }]);
  expect(await idsOf(groups[0].groupId)).toEqual(oldShipments.toSorted());
});

test.concurrent('40 runs with one 503 are one group in any call', async () => {
  const { mcp, receiver } = stack;
  const names = range(40).map(nameOf);
  for (const name of names) receiver.on(`/customers/${name}`, () => ({ status: 503 }));
  // One has another cause first, and joins the group when it is retried.
  receiver.on(`/customers/${names[0]}`, (_, count) => ({ status: count === 1 ? 500 : 503 }));
  const inputs = { name: { type: 'string' } };
  stack.flow('lookup', { inputs, steps: [get(`${receiver.url}/customers/\${{ inputs.name }}`)] });
  await mapLimited(names, (name) => mcp.start('lookup', { name }, { executionId: name }));
  const runs = (await mapLimited(names, (name) => failWith(name, 'answered 503'))).reduce((a, b) => a + b);
  expect(runs).toBeGreaterThan(40);
  await closed('lookup', runs);

  const error = `GET ${receiver.url}/customers/… answered 503 Service Unavailable`;
  const { groups } = await health('lookup');
  expect(groups).toMatchObject([{ count: 40, variants: [{ count: 40, error: expect.stringContaining(error) }] }]);
  const [{ cause, groupId, firstSeen, lastSeen, builds, nextActions }] = groups;
  expect(nextActions[0].arguments).toMatchObject({ action: 'retry', groupId, atMost: 40 });

  const pages = await wholeHealth(mcp, { workflowIdentifier: 'lookup', limit: 19 });
  const joined = (await joinedScan(pages, pages.at(-1))).groups;
  expect(pages.length).toBeGreaterThan(1);
  expect(joined).toMatchObject([{ cause, count: 40, firstSeen, lastSeen, builds, variants: [{ count: 40 }] }]);
  expect(await idsOf(joined[0].variants[0].groupId)).toEqual(names.toSorted());
  const halves = [await idsOf(groupId, { limit: 25 }), await idsOf(groupId, { offset: 25 })];
  expect(halves.flat().sort()).toEqual(names.toSorted());
});

test.concurrent('two dead ports are two groups, for a flow and for a plain worker', async () => {
  const ports = await Promise.all([deadPort(), deadPort()]);
  let runs = 0;
  for (const port of ports) {
    const url = `http://127.0.0.1:${port}/customers/`;
    stack.flow('ping', { inputs: { name: { type: 'string' } }, steps: [get(`${url}\${{ inputs.name }}`)] });
    for (const name of ['ada', 'bob']) {
      await plain.start('calls', [url + name]);
      runs += await failWith(await stack.mcp.start('ping', { name }), 'ECONNREFUSED');
    }
  }
  await Promise.all([closed('calls', 4), closed('ping', runs)]);
  for (const type of ['ping', 'calls']) {
    const { groups } = await health(type);
    const found = groups.map(({ count, summary }) => [ports.find((port) => summary.includes(`:${port}`)), count]);
    expect(found.sort()).toEqual(ports.map((port) => [port, 2]).sort());
  }
});

test.concurrent(
  'a batch is offered only over the errors that are shown, and a variant lists its own runs',
  async () => {
    const reasons = ['late', 'stolen', 'flooded', 'towed', 'sold', 'burnt'];
    const start = (reason: string, n: number) =>
      plain.start('varied', [`The van is ${reason}`], { workflowId: `${reason}-${n}` });
    await Promise.all(
      reasons.flatMap((reason) =>
        range(reason === 'burnt' ? 1 : reason === 'late' ? 3 : 2).map((n) => start(reason, n)),
      ),
    );
    await closed('varied', 12);
    const [{ count, groupId, variants, nextActions }] = (await health('varied')).groups;
    expect([count, variants.length, variants[0]]).toMatchObject([12, 5, { error: 'The van is late', count: 3 }]);
    const { stdout } = await stack.cli('list', '--group', variants[0].groupId);
    expect(
      stdout
        .match(/\w+-\d\b/g)
        .filter((id) => /^[a-z]/.test(id))
        .sort(),
    ).toEqual(['late-0', 'late-1', 'late-2']);
    expect(await stack.mcp.refusal('workflow_execution_list', { groupId, status: 'FAILED' })).toContain(
      'give only limit',
    );

    const { notices } = await stack.mcp.call('workflow_batch', { action: 'retry', groupId });
    expect(notices).toEqual(expect.arrayContaining(['3 × The van is late', expect.stringContaining('1 more errors')]));
    expect(await stack.mcp.call('workflow_batch', nextActions[0].arguments)).toMatchObject({ matched: 11, done: 11 });
    await closed('varied', 23);
    await listed(`WorkflowId = 'burnt-0'`, 1);
  },
);

describe('neither cause nor firstSeen moves', () => {
  const groupOf = (type: string, isReady = (group) => Boolean(group)) =>
    until(async () => (await health(type)).groups.find(isReady));

  async function expectSameAfter(type: string, retry: () => Promise<unknown>) {
    const { cause, firstSeen, lastSeen } = await groupOf(type);
    await retry();
    expect(await groupOf(type, (group) => group.lastSeen > lastSeen)).toMatchObject({ cause, firstSeen });
  }

  async function retryTwice(type: string, executionId: string) {
    for (const runs of [2, 3]) {
      await stack.mcp.call('workflow_execution_retry', { executionId });
      await closed(type, runs);
    }
  }

  test.concurrent('when a flow is retried', async () => {
    stack.flow('refuses', { steps: [{ id: 'no', fail: 'The report is empty.' }] });
    const id = await stack.mcp.start('refuses');
    await expectSameAfter('refuses', () => retryTwice('refuses', id));
  });

  test.concurrent('when a retry starts the failed child afresh', async () => {
    const id = await plain.start('parent', ['The ledger is locked']);
    await closed('parent', 1);
    const { cause } = await groupOf('parent');
    const { closeTime } = await plain.handle(id).describe();
    await retryTwice('parent', id);
    // The first child's failure is found through its parent, which closed just after it.
    const after = await groupOf('parent');
    expect(after.cause).toBe(cause);
    expect(Date.parse(after.firstSeen)).toBeLessThanOrEqual(closeTime!.getTime());
  });

  test.concurrent('when Temporal retries an activity', async () => {
    const id = await plain.start('keepsTrying', ['The ledger is locked']);
    await expectSameAfter('keepsTrying', async () => undefined);
    await plain.handle(id).terminate();
  });

  test.concurrent('when Temporal retries the workflow', async () => {
    const retry = { initialInterval: '2s', backoffCoefficient: 1 };
    const id = await plain.start('again', ['The ledger is locked'], { retry });
    const isRetrying = ({ code }) => code === 'WORKFLOW_RETRYING';
    const { cause, firstSeen } = await groupOf('again', isRetrying);
    const { count } = await plain.client.workflow.count(`WorkflowType = 'again'`);
    await until(async () => (await plain.client.workflow.count(`WorkflowType = 'again'`)).count > count);
    expect(await groupOf('again', isRetrying)).toMatchObject({ cause, firstSeen });
    await until(() => plain.handle(id).terminate());
  });
});

test.concurrent("a warning's group can be listed, and takes no batch", async () => {
  const id = await plain.start('sleeps', [], { workflowRunTimeout: '1h' });
  const { groupId } = await until(async () =>
    (await health('sleeps')).warnings.find(({ code }) => code === 'NEAR_LIMIT'),
  );
  expect(await idsOf(groupId)).toEqual([id]);
  expect(await stack.mcp.refusal('workflow_batch', { action: 'cancel', groupId, atMost: 1 })).toContain('is a warning');
});
