import { checkedLabels, labelItems, labelsOfItems } from '../../core/run-labels.js';
import { checkDefinition } from '../../workflows/language/definition/check.js';
import { startServe } from '../server/serving.js';
import { deliver, ENV, hook } from '../server/webhooks/senders.js';
import { post, startStack, temporal, type Stack } from '../support/stack.js';
import { until } from '../support/until.js';

const inputs = { order: { type: 'string' }, customer: { type: 'string', default: null } };
const labels = { order: '${{ inputs.order }}', customer: '${{ inputs.customer }}' };
const nothing = [{ id: 'a', set: 1 }];

const SECRET = 'k3y-of-the-shop';

let s: Stack;

beforeAll(async () => {
  s = await startStack({
    settings: { history: { maxEvents: 100 } },
    files: {
      '.env': `STEPTRAIL_SECRET_SHOP=${SECRET}`,
      'flows/plain.yaml': { name: 'plain', steps: nothing },
      'flows/order.yaml': { name: 'order', inputs, labels, steps: nothing },
      'flows/coded.ts': `
        import { continueAsNew, executeChild, workflowInfo } from '@temporalio/workflow';
        import { defineWorkflow } from 'steptrail/workflow';
        export default defineWorkflow({
          labels: (input: any) => ({ ticket: input.ticket }),
          async run() {
            if (!workflowInfo().continuedFromExecutionRunId) await continueAsNew({});
            return executeChild('plain', { workflowId: workflowInfo().workflowId + '/plain' });
          },
        });`,
    },
  });
});

const list = async (wanted: object, more = {}): Promise<any[]> =>
  (await s.mcp.call('workflow_execution_list', { labels: wanted, ...more })).executions;

/** The labels of each execution that has `wanted`, once lists show that many as closed. */
async function found(wanted: object, count: number) {
  const rows = await until(async () => {
    const listed = await list(wanted);
    return listed.length >= count && listed.every(({ endTime }) => endTime) && listed;
  });
  return Object.fromEntries((rows as any[]).map((row) => [row.executionId, row.labels]));
}

const startByName = (type: string, id: string, input: object) =>
  temporal(
    s.namespace,
    ...['workflow', 'start', '--type', type, '--workflow-id', id],
    ...['--task-queue', 'steptrail', '--input', JSON.stringify(input)],
  );

test.concurrent('any text is found exactly, and by no other', async () => {
  const values = [
    ...['abc', 'ABC', 'abc def', 'abc ', 'a=b', "O'Brien", "'abc'", 'say "hi"', 'back\\slash', 'two\nlines'],
    ...['100%', '%27', "x' OR WorkflowId != '", 'Müller', 'Muller', '東京 🚀', 'x♡order=abc', 'abc*'],
  ];
  const ids = await Promise.all(values.map((order) => s.mcp.start('order', { order })));
  for (const [index, order] of values.entries()) expect(await found({ order }, 1)).toEqual({ [ids[index]]: { order } });
  expect(Object.keys(await found({ order: 'Müller'.normalize('NFD') }, 1))).toEqual([ids[values.indexOf('Müller')]]);
});

test.concurrent("the CLI adds labels to the flow's, and lists by all that it is given", async () => {
  const flags = ['--input', '{"order":"cli","customer":"acme"}', '--label', 'by=ann=1', '--id', 'from-cli'];
  await s.cli('run', 'order', ...flags);
  expect(await found({ order: 'cli' }, 1)).toEqual({ 'from-cli': { order: 'cli', customer: 'acme', by: 'ann=1' } });
  const { stdout } = await s.cli('list', '--label', 'order=cli', '--label', 'by=ann=1');
  expect(stdout).toMatch(/\[from-cli\][^]*labels .*acme/);
  expect(await list({ order: 'cli', by: 'bob' })).toEqual([]);
  const { executions } = await s.mcp.call('workflow_execution_list', { contains: 'ANN=1', workflowId: 'from-cli' });
  expect(executions).toMatchObject([{ searchAttributes: {} }]);
  // They were set by the start, so the run had nothing to do.
  expect((await s.history('from-cli')).text).not.toContain('steptrail.labels');
});

test.concurrent(
  'a run that is started by name labels itself, and its next runs, children and retry keep that',
  async () => {
    s.receiver.on('/family', (_, count) => ({ status: count === 1 ? 404 : 200 }));
    s.flow('family', {
      inputs,
      labels,
      steps: [
        { id: 'many', loop: { until: false, max: 30 }, continueOnError: true, steps: [{ id: 'nap', sleep: '1ms' }] },
        { id: 'same', workflow: 'plain' },
        { id: 'other', workflow: 'order', with: { order: 'part' } },
        post('call', '/family'),
      ],
    });
    await startByName('family', 'kin', { order: 'whole', customer: 'kin' });
    expect((await s.mcp.finish('kin')).status).toBe('FAILED');
    expect(
      (await s.history('kin')).events[0].workflowExecutionStartedEventAttributes.continuedExecutionRunId,
    ).toBeTruthy();
    await until(async () => {
      const { groups } = await s.mcp.call('workflow_health', { workflowIdentifier: 'family', by: 'customer' });
      return JSON.stringify(groups[0].breakdown).includes('"kin"');
    });

    const { run_id: runId } = await s.mcp.call('workflow_execution_retry', { executionId: 'kin' });
    expect((await s.mcp.finish('kin')).status).toBe('COMPLETED');
    await until(async () =>
      (await list({ order: 'whole' }, { status: 'COMPLETED' })).some((row) => row.runId === runId),
    );
    expect(await found({ customer: 'kin' }, 3)).toEqual({
      kin: { order: 'whole', customer: 'kin' },
      'kin/same': { order: 'whole', customer: 'kin' },
      'kin/other': { order: 'part', customer: 'kin' },
    });
  },
);

test.concurrent('a TypeScript flow has them too, through continue-as-new, in its child and after a reset', async () => {
  await Promise.all([
    s.mcp.start('coded', { ticket: 7 }, { executionId: 'called', labels: { team: 'ops' } }),
    startByName('coded', 'named', { ticket: 8 }),
  ]);
  const both = { ticket: '7', team: 'ops' };
  expect(await found({ ticket: 7 }, 2)).toEqual({ called: both, 'called/plain': both });
  expect(await found({ ticket: 8 }, 2)).toEqual({ named: { ticket: '8' }, 'named/plain': { ticket: '8' } });

  await s.mcp.finish('named');
  const { run_id: runId } = await s.mcp.call('workflow_execution_retry', { executionId: 'named', fromStep: 1 });
  await until(async () => (await list({ ticket: 8 })).some((row) => row.runId === runId));
  expect((await s.mcp.steps('named')).map(({ type }) => type)).toEqual(['child_workflow']);
});

test.concurrent('a webhook and a schedule set them', async () => {
  const webhook = hook('token', { input: { order: '${{ request.body.order }}' } });
  s.flow('hooked', { inputs, labels, on: { webhook }, steps: nothing });
  const { base } = await startServe(s, ENV);
  const send = (order: string) => deliver(`${base}/hooks/hooked`, 'token', { order });
  const { executionId } = await send('by hook');
  expect(await found({ order: 'by hook' }, 1)).toEqual({ [executionId]: { order: 'by hook' } });
  expect(await send('was [secret:KEY]')).toEqual({ status: 422, message: expect.stringContaining('credential') });

  const schedule = { workflowIdentifier: 'order', input: { order: 'by clock' }, cron: '0 0 1 1 *' };
  await s.mcp.call('workflow_schedule_manage', { action: 'set', scheduleId: 'yearly', ...schedule });
  await s.mcp.call('workflow_schedule_manage', { action: 'trigger', scheduleId: 'yearly' });
  expect(Object.values(await found({ order: 'by clock' }, 1))).toEqual([{ order: 'by clock' }]);
});

test.concurrent('a flow without labels does nothing about them', async () => {
  await startByName('plain', 'bare', {});
  expect((await s.mcp.finish('bare')).status).toBe('COMPLETED');
  expect((await s.history('bare')).text).not.toMatch(/steptrail\.?labels/i);
});

test.concurrent('a bad label refuses the start, or fails a run that nothing could refuse', async () => {
  const refusal = (input: object, more = {}) =>
    s.mcp.refusal('workflow_execute', { workflowIdentifier: 'order', input, ...more });
  const order = 'x'.repeat(300);
  expect(await refusal({ order })).toMatch(
    /^INVALID_INPUT.*"order" takes 306 bytes with its name, over the limit of 255/,
  );
  expect(await refusal({ order: 'a' }, { labels: { order: 'b' } })).toContain('sets the label "order" itself');
  expect(await s.mcp.refusal('workflow_execution_list', { labels: { order: '' } })).toContain('no value to look for');
  await startByName('order', 'too-long', { order });
  expect(await s.mcp.finish('too-long')).toMatchObject({
    status: 'FAILED',
    error: { message: expect.stringContaining('takes 306 bytes') },
  });
});

test.concurrent("a secret's value becomes no label, whoever gives it and however the run is started", async () => {
  const [order, reason] = [`key ${SECRET}`, 'would hold a secret'];
  for (const start of [
    { workflowIdentifier: 'plain', labels: { note: btoa(SECRET) } },
    { workflowIdentifier: 'plain', labels: { [SECRET]: 'x' } },
    { workflowIdentifier: 'order', input: { order } },
    { workflowIdentifier: 'coded', input: { ticket: order } },
  ]) {
    const refusal = await s.mcp.refusal('workflow_execute', start);
    expect(refusal).toContain(reason);
    expect(refusal).not.toContain(SECRET);
  }

  s.flow('leaky', {
    inputs,
    steps: [false, true].map((detach) => ({
      ...{ id: detach ? 'detached' : 'child', workflow: 'order', with: { order: '${{ inputs.order }}' } },
      ...{ detach, continueOnError: !detach },
    })),
  });
  await Promise.all([
    startByName('order', 'leaky-yaml', { order }),
    startByName('coded', 'leaky-code', { ticket: order }),
    s.mcp.start('leaky', { order }, { executionId: 'leaky' }),
  ]);
  for (const id of ['leaky-yaml', 'leaky-code', 'leaky', 'leaky/child']) {
    expect((await s.mcp.finish(id)).error.message).toContain(reason);
    expect((await s.history(id)).text).not.toContain(`=${order}`);
  }
});

test.each([
  [{ apiToken: 'x' }, 'has the name of a credential'],
  [{ link: 'https://example.com/?access_token=abc123def' }, 'would hold a credential'],
  [{ note: 'was [secret:KEY]' }, 'would hold a credential'],
  [{ 'a=b': 'x' }, 'needs a name'],
  [{ id: 2 ** 60 }, 'cannot be written exactly'],
  [{ ids: [1] }, 'must be text, a number or a boolean'],
  [{ cut: '\ud83d' }, 'half of a surrogate pair'],
  [Object.fromEntries([...'abcdefghij'].map((name) => [name, 'x'.repeat(200)])), 'together, over the limit'],
])('bad labels %# are refused', (given, reason) => {
  expect(() => checkedLabels(given)).toThrow(reason);
});

test('null and empty values are left off, and each control character is read back', () => {
  expect(checkedLabels({ a: null, b: '', c: 0, d: false })).toEqual({ c: '0', d: 'false' });
  const all = String.fromCharCode(...Array(256).keys());
  expect(labelsOfItems(labelItems({ all }))).toEqual({ all });
});

test.each([
  [{ a: '${{ secrets.KEY }}' }, 'it reads a credential'],
  [{ a: '${{ inputs.password }}' }, 'it reads a credential'],
  [{ a: '${{ inputs.password.old }}' }, 'it reads a credential'],
  [{ a: '${{ execution.id }}' }, 'sees only `inputs` and `vars`'],
  [{ a: '${{ inputs.ordr }}' }, 'there is no input "ordr"'],
  [{ a: 'x'.repeat(300) }, 'over the limit of 255'],
  [{ 'a b': '${{ inputs.order }}' }, 'needs a name'],
  [{ zip: 1234 }, 'put it in quotes'],
])('a definition with bad labels %# does not load', (given, reason) => {
  const definition = { name: 'x', inputs: { ...inputs, password: {} }, labels: given, steps: nothing };
  expect(checkDefinition(definition, {}).problems).toMatchObject([{ message: expect.stringContaining(reason) }]);
});
