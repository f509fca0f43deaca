import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { RawValue } from '@temporalio/common';
import { payload, scheduleActivity } from '../support/by-hand.js';
import { startForeign, type Foreign } from '../support/foreign.js';
import { makeProject } from '../support/project.js';
import { post, startStack, temporal } from '../support/stack.js';
import { until } from '../support/until.js';

const TOKEN = 'tk9Qw7Zr4Lm2Xv8Np5Bc';

let f: Foreign;
const list = (args) => f.mcp.call('workflow_execution_list', args);
const idsOf = ({ executions }) => executions.map(({ executionId }) => executionId).sort();

/** Runs a workflow to its end, and gives its last run's id once that is listed. */
async function ran(workflowId: string, type: string, args: unknown[] = [], options = {}) {
  await f.start(type, args, { workflowId, ...options });
  await f.handle(workflowId).result().catch(String);
  const { runId } = await f.handle(workflowId).describe();
  await until(async () => (await f.client.workflow.count(`RunId = '${runId}' AND CloseTime IS NOT NULL`)).count);
  await until(
    async () =>
      (await f.client.workflow.count(`WorkflowId STARTS_WITH '${workflowId}' AND CloseTime IS NULL`)).count === 0,
  );
  return runId;
}

beforeAll(async () => {
  f = await startForeign();
  await temporal(f.namespace, 'operator', 'search-attribute', 'create', '--name', 'Customer', '--type', 'Keyword');
});

test.concurrent('finds a text in an id, a search attribute, a memo or an input, and goes on by a cursor', async () => {
  const searchAttributes = { Customer: ['Größe-48151'] };
  await until(() => ran('s-attribute', 'greets', [], { searchAttributes }));
  await Promise.all([
    ran('s-id-48151', 'greets'),
    ran('s-memo', 'greets', [], { memo: { order: { number: 48151 } } }),
    ran('s-input', 'greets', ['Ann', { note: 'Order "48151"\nfor O\'Hara' }]),
    ran('s-other', 'greets', ['4815', '1']),
    ran('s-binary', 'greets', [RawValue.fromPayload(payload('binary/encrypted', '48151'))], {
      taskQueue: 'none',
      workflowRunTimeout: 1000,
    }),
    ran('s-parent', 'parent', ['greets', 'x']),
    f.start('sleeps', ['48151'], { workflowId: 's-open' }),
  ]);
  await until(async () => (await list({ search: 's-' })).executions.length === 9);
  const search = (contains: string, more = {}) => list({ search: 's-', contains, ...more });

  const whole = await search('48151');
  expect(idsOf(whole)).toEqual(['s-attribute', 's-id-48151', 's-input', 's-memo', 's-open']);
  expect(whole).toMatchObject({ cursor: null, scan: { searched: 9, unreadable: 1 } });
  expect(whole.notices).toEqual([expect.stringContaining('In 1 run(s) an input or a memo was not searched')]);

  const joined: any[] = [];
  let page = { cursor: undefined } as any;
  do {
    page = await search('48151', { limit: 1, cursor: page.cursor });
    joined.push(...page.executions);
  } while (page.cursor);
  expect(joined.map(({ runId }) => runId)).toEqual(whole.executions.map(({ runId }) => runId));
  expect(page.scan).toEqual(whole.scan);

  expect(await search('GRÖSSE')).toMatchObject({
    executions: [
      {
        searchAttributes,
        parentId: null,
        buildId: expect.stringContaining('@temporalio/worker'),
      },
    ],
  });
  expect(idsOf(await search('"48151"\nFOR o\''))).toEqual(['s-input']);
  expect(idsOf(await search('48151', { status: 'RUNNING' }))).toEqual(['s-open']);
  for (const text of ['.*', '%', `' OR '1'='1`]) expect(idsOf(await search(text))).toEqual([]);
  expect((await search('/CHILD')).executions).toMatchObject([{ parentId: 's-parent' }]);
  for (const bad of [{ contains: 'x', cursor: 'junk' }, { contains: 'x', offset: 1 }, { cursor: 'x' }])
    expect(await f.mcp.refusal('workflow_execution_list', bad)).toMatch(/^INVALID_INPUT.*cursor/);
  expect((await f.cli('list', '--search', 's-', '--contains', "o'hara")).stdout).toContain(
    'greets [s-input] — COMPLETED',
  );
});

test.concurrent('a failed run stays listed once its id is used again, unless it was retried', async () => {
  const rows = async (workflowId: string, more = {}) =>
    (await list({ workflowId, ...more })).executions.map(({ runId, status, hasLaterRun }) => [
      runId,
      status,
      hasLaterRun,
    ]);

  const failed = await ran('again', 'givesUp', ['first'], { retry: { initialInterval: 1, maximumAttempts: 2 } });
  const chained = await ran('again', 'continues', [2]);
  const latest = await ran('again', 'greets');
  const all = [
    [latest, 'COMPLETED', false],
    [chained, 'COMPLETED', true],
    [failed, 'FAILED', true],
  ];
  expect(await rows('again')).toEqual(all);
  expect(await rows('again', { offset: 1, limit: 1 })).toEqual([all[1]]);
  expect(await rows('again', { status: 'FAILED' })).toEqual([all[2]]);
  expect(await rows('again', { contains: 'FIRST' })).toEqual([all[2]]);
  expect(await rows('again', { status: 'COMPLETED' })).toEqual(all.slice(0, 2));

  await ran('retried', 'fails', ['no']);
  await f.mcp.call('workflow_execution_retry', { executionId: 'retried' });
  await f.mcp.finish('retried');
  const { runId: retry } = await f.handle('retried').describe();
  await ran('retried', 'greets');
  await until(
    async () => (await f.client.workflow.count(`WorkflowId = 'retried' AND ExecutionStatus = 'Failed'`)).count === 2,
  );
  expect(await rows('retried', { status: 'FAILED' })).toEqual([[retry, 'FAILED', true]]);
  expect(await rows('retried', { query: `ExecutionStatus = 'Failed' AND RunId != '${retry}'` })).toEqual([
    [retry, 'FAILED', true],
  ]);
});

test.concurrent('finds each use of an id whose text is only in a run that continued as new', async () => {
  const lastRuns = [await ran('twice', 'continues', [2]), await ran('twice', 'continues', [2])];
  const { executions } = await list({ workflowId: 'twice', contains: '2', query: `ExecutionStatus != 'Completed'` });
  expect(executions.map(({ runId }) => runId).reverse()).toEqual(lastRuns);
});

test.concurrent.each([`q'`, `q''`, `q'"x`, `'q`, `q'\\`])('lists the id %s', async (workflowId) => {
  await f.start('greets', [], { workflowId });
  await until(async () => idsOf(await list({ workflowId: 'greets', limit: 100 })).includes(workflowId));
  expect(idsOf(await list({ workflowId }))).toEqual([workflowId]);
  expect(idsOf(await list({ search: workflowId }))).toContain(workflowId);
});

test.concurrent('an argument that follows --password matches nothing', async () => {
  const common = { namespace: f.namespace, taskQueue: { name: 'flags' } };
  await f.start('logsIn', [], { workflowId: 'flags', taskQueue: 'flags' });
  const { taskToken } = await f.client.withDeadline(Date.now() + 60_000, () => f.service.pollWorkflowTaskQueue(common));
  const args = ['--password', 'hunter2', 'ann'].map((word) => payload('json/plain', JSON.stringify(word)));
  await f.service.respondWorkflowTaskCompleted({ ...common, taskToken, commands: [scheduleActivity('flags', args)] });
  expect(await f.mcp.steps('flags', { contains: 'ann' })).toHaveLength(1);
  expect(await f.mcp.steps('flags', { contains: 'hunt' })).toEqual([]);
});

test.concurrent("a row's error has its type where the message says little", async () => {
  await f.start('lacksKey', [], { workflowId: 'lacks-key', taskQueue: 'lacks-key' });
  const common = { namespace: f.namespace, taskQueue: { name: 'lacks-key' } };
  const { taskToken } = await f.client.withDeadline(Date.now() + 60_000, () => f.service.pollWorkflowTaskQueue(common));
  const failure = { message: "'currency'", applicationFailureInfo: { type: 'KeyError' } };
  const commands = [{ commandType: 5, failWorkflowExecutionCommandAttributes: { failure } }];
  await f.service.respondWorkflowTaskCompleted({ ...common, taskToken, commands });
  await until(async () => idsOf(await list({ workflowId: 'lacks-key', status: 'FAILED' })).length > 0);
  const { content } = await f.mcp.raw('workflow_execution_list', { workflowId: 'lacks-key' });
  expect(content[0].text).toContain("error: KeyError: 'currency'");
});

test.concurrent("a cron's failed ticks are listed, and its completed ones are one row", async () => {
  const closed = async (id: string) =>
    (await f.client.workflow.count(`WorkflowId = '${id}' AND CloseTime IS NOT NULL`)).count;
  await Promise.all(
    ['fails', 'greets'].map((type) => f.start(type, ['no'], { workflowId: `cron-${type}`, cronSchedule: '@every 1s' })),
  );
  await until(async () => (await closed('cron-fails')) >= 2 && (await closed('cron-greets')) >= 2);
  await Promise.all(['cron-fails', 'cron-greets'].map((id) => f.handle(id).terminate()));
  expect((await list({ workflowId: 'cron-fails', status: 'FAILED' })).executions.length).toBeGreaterThanOrEqual(2);
  expect((await list({ workflowId: 'cron-greets' })).executions).toHaveLength(1);
});

test.concurrent('lists the queues in use, and suggests only one that has served the type', async () => {
  await ran('q-served', 'usesQueue', ['theirs']);
  await f.start('neverRun', [], { workflowId: 'q-unknown' });
  await f.start('neverRun', [], { workflowId: 'q-never', taskQueue: 'thiers' });
  await f.start('usesQueue', ['theirs'], { workflowId: 'q-workflow', taskQueue: 'thiers' });
  await f.start('usesQueue', ['their'], { workflowId: 'q-activity' });
  await f.start('holds', ['their'], { workflowId: 'q-other-activity' });
  await f.diagnosed('q-unknown', 'UNKNOWN_WORKFLOW_TYPE');

  for (const id of ['q-workflow', 'q-activity'])
    expect((await f.diagnosed(id, 'NO_WORKER')).evidence).toContain('served this type: theirs.');
  for (const id of ['q-never', 'q-other-activity'])
    expect((await f.diagnosed(id, 'NO_WORKER')).evidence).not.toContain('similar name');

  await until(async () => (await f.client.workflow.count(`TaskQueue = 'thiers'`)).count === 2);
  expect((await f.mcp.call('workflow_task_queues')).inUse).toEqual(
    expect.arrayContaining([
      { taskQueue: 'theirs', workers: [expect.any(String)], workflowTypes: expect.arrayContaining(['usesQueue']) },
      { taskQueue: 'thiers', workers: [], workflowTypes: ['neverRun', 'usesQueue'] },
    ]),
  );
  expect((await f.cli('queue')).stdout).toContain('thiers · no worker · neverRun, usesQueue');
});

test.concurrent('searches offloaded values, and never a credential that replies hide', async () => {
  const store = join(makeProject({}), 'payloads');
  const stack = await startStack({ env: { STEPTRAIL_PAYLOAD_STORE: store } });
  const padding = 'x '.repeat(150_000);
  stack.receiver.on('/login', () => ({ body: { access_token: TOKEN } }));
  stack.receiver.on('/large', () => ({ body: { padding, last: 'Deep-Inside' } }));
  stack.receiver.on('/refuse', ({ body }) => ({ status: 400, body: `No such session: ${body}` }));
  const text = { type: 'string' };
  stack.flow('child', { inputs: { sid: text }, steps: [{ id: 'c', set: 1 }] });
  const copied = '${{ steps.login.output.body.access_token }}';
  const steps = [
    post('login', '/login'),
    post('large', '/large'),
    { id: 'child', workflow: 'child', with: { sid: `session ${copied}` } },
    post('last', '/refuse', {}, copied),
  ];
  const flow = stack.flow('parent', { inputs: { password: text, notes: text }, steps });
  const { executionId } = await stack.mcp.run(flow, { password: 'hunter2', notes: `${padding}Order 48151` });
  const search = (contains: string) => stack.mcp.call('workflow_execution_list', { contains });
  const stepsWith = async (contains: string, more = {}) =>
    (await stack.mcp.steps(executionId, { contains, ...more })).map(({ nodeId }) => nodeId);

  await until(async () => (await search('session')).executions.length === 1);
  await until(async () => idsOf(await search('order 48151')).includes(executionId));
  expect(await stepsWith('deep-inside')).toEqual(['large']);
  expect(await stepsWith('SESSION')).toEqual(['child', 'last']);
  expect(await stepsWith('session', { status: 'FAILED' })).toEqual(['last']);
  for (const guess of ['hunter', TOKEN.slice(0, 5), TOKEN.slice(8), `session ${TOKEN[0]}`, TOKEN])
    expect([guess, idsOf(await search(guess)), await stepsWith(guess)]).toEqual([guess, [], []]);
  // The definition travels with the input, and is no part of it.
  expect(idsOf(await search('/refuse'))).toEqual([]);
  expect((await stack.cli('show', executionId, '--contains', 'deep-inside')).stdout).toMatch(/large/);

  rmSync(store, { recursive: true });
  expect(await search('order 48151')).toMatchObject({ executions: [], scan: { unreadable: 1 } });
  const { notices } = await stack.mcp.call('workflow_execution_get_steps', { executionId, contains: 'deep-inside' });
  expect(notices).toContainEqual(expect.stringContaining('1 other step(s) have a value that was not searched'));
});

test.concurrent(
  'no filter, search or breakdown tells a right guess at a hidden attribute from a wrong one',
  async () => {
    const types = {
      ApiToken: 'Keyword',
      Callback: 'Keyword',
      Key: 'Keyword',
      Value: 'Keyword',
      SteptrailLabels: 'KeywordList',
    };
    const flags = Object.entries(types).flatMap(([name, type]) => ['--name', name, '--type', type]);
    await temporal(f.namespace, 'operator', 'search-attribute', 'create', ...flags);
    const database = `postgres://app:${TOKEN}@db`;
    const searchAttributes = {
      ...{ ApiToken: [TOKEN], Callback: [`https://a.example/?token=${TOKEN}`], Key: ['password'], Value: [TOKEN] },
      ...{ Customer: ['acme'], SteptrailLabels: [`db=${database}`, `password=my ${TOKEN}`, 'order=7'] },
    };
    await until(() => ran('h-secret', 'fails', ['no'], { searchAttributes }));
    await ran('h-plain', 'greets', [], { searchAttributes: { Callback: ['https://a.example/'] } });
    const found = async (args) => idsOf(await list({ search: 'h-', ...args }));

    for (const query of [`Customer = 'acme'`, `ApiToken IS NOT NULL`, `Customer IN ('acme', 'ApiToken = -- #')`])
      expect(await found({ query })).toEqual(['h-secret']);
    expect(await found({ labels: { order: 7 } })).toEqual(['h-secret']);
    expect(await found({ query: `Callback STARTS_WITH 'https://a.example/'` })).toEqual(['h-plain']);
    expect(await found({ labels: { db: database } })).toEqual([]);
    expect(await found({ contains: TOKEN })).toEqual([]);

    // Whichever of these Temporal takes, the run is in no answer.
    const spellings = (name: string) => [
      name,
      `\`${name}\``,
      `"${name}"`,
      name.toLowerCase(),
      `(${name})`,
      `t.${name}`,
    ];
    const columns = Array.from({ length: 6 }, (_, n) => `Keyword0${n + 1}`);
    const probes = [
      ...['ApiToken', 'Value', 'Callback'].flatMap(spellings).flatMap((name) => [`${name} > 'a'`, `'a' < ${name}`]),
      ...columns.map((name) => `${name} = '${TOKEN}'`),
      ...[`= '${TOKEN}'`, `!= 'a'`, `IN ('${TOKEN}')`, `NOT IN ('a')`, `BETWEEN 'a' AND 'z'`, `starts_with 'tk9'`].map(
        (comparison) => `Value ${comparison}`,
      ),
      `Value>='tk9'`,
      "`Val``ue` > 'a'",
      `SteptrailLabels = 'db=${database}'`,
    ];
    for (const query of probes) {
      for (const more of [{}, { contains: 'h-' }]) {
        const { content } = await f.mcp.raw('workflow_execution_list', { search: 'h-', query, ...more });
        expect([query, content[0].text]).toEqual([query, expect.not.stringContaining('h-secret')]);
      }
    }
    for (const [query, reason] of [
      ["`ApiToken` STARTS_WITH 't'", 'name of a credential'],
      [`Value /* ' */ > 'a' /* ' */`, 'comment'],
      [`Customer = 'acme' GROUP BY Value`, 'cannot be grouped'],
      [`Customer = 'acme' order\nby Value`, 'cannot be sorted'],
      [`Customer = 'acme`, 'not closed'],
    ])
      expect(await f.mcp.refusal('workflow_execution_list', { query })).toContain(reason);

    for (const by of ['ApiToken', 'Value', 'password']) {
      const { groups } = await f.mcp.call('workflow_health', { workflowIdentifier: 'fails', by });
      const { breakdown } = groups.find(({ executionIds }) => executionIds.includes('h-secret'));
      expect(breakdown).toContainEqual({ value: '[hidden]', count: 1 });
    }
  },
);
