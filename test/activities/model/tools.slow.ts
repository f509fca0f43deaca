/** An agent's tools that ask a person, or that are flows. */
import { handler, helpersFor } from '../../support/flows.js';
import { post } from '../../support/stack.js';
import { until } from '../../support/until.js';
import { calling, postTool, startAgentStack, type AgentStack } from './agent-stack.js';
import { inOrder } from './model-server.js';

let stack: AgentStack;
const { bodies, broken, keys, stop } = helpersFor(() => stack);

const IN_CODE = `
import { defineWorkflow } from 'steptrail/workflow';
import { z } from 'zod';
export default defineWorkflow({
  description: 'Greets.',
  input: z.object({ to: z.email() }),
  run: async ({ to }) => 'Hello, ' + to,
});`;

const TABLE = {
  type: 'object',
  required: ['table'],
  properties: { table: { type: 'string' }, cascade: { type: 'boolean' } },
};
const dropTool = (path: string, approval: unknown = true) => ({ ...postTool('drop', path, TABLE), approval });
const call = (name: string, args: object) => ({ name, args });
const drop = (table: unknown) => call('drop', { table });
const heard = ({ requests }) => requests.at(-1).results.map(({ text }) => text);

const waitAt = (executionId: string, path: string) =>
  until(async () =>
    (await stack.mcp.call('workflow_status', { executionId })).waiting_for.find((wait) => wait.path === path),
  );
async function decide(executionId: string, path: string, more = {}) {
  const { questionId } = await waitAt(executionId, path);
  return stack.mcp.call('workflow_approve', { executionId, path, questionId, approved: true, ...more });
}

beforeAll(async () => {
  stack = await startAgentStack(() => ({ files: { 'flows/greet.ts': IN_CODE } }));
});

describe('a tool with approval', () => {
  test.concurrent('a correction must fit the schema, and only an approver decides', async () => {
    const approval = { message: '${{ tool }} ${{ args.table }}?', notify: handler('/told', '${{ approval.message }}') };
    const tools = [dropTool('/fit', approval), { ...dropTool('/never', { approvers: ['ana'] }), name: 'wipe' }];
    const script = inOrder({ calls: [drop(7), drop('a')] }, { calls: [call('wipe', { table: 'a' })] });
    const agent = await stack.startAgent('fit', script, { tools });
    const decision = { executionId: agent.id, path: 'ask/drop[1]', approved: true };
    expect(await waitAt(agent.id, decision.path)).toMatchObject({
      message: 'drop a?',
      fields: { table: { type: 'string', default: 'a' }, cascade: { type: 'boolean', default: null } },
    });
    await until(() => bodies('/told').length > 0);
    const refusal = (more: object) => stack.mcp.refusal('workflow_approve', { ...decision, ...more });
    expect(await refusal({ values: { table: 3 } })).toMatch(/still waiting\. values\.table must be string/);
    expect(await refusal({ values: { tabel: 'b' } })).toMatch(/no field "tabel"/);
    expect(await refusal({ values: { table: null } })).toMatch(/values\.table must be string/);
    await decide(agent.id, decision.path, { values: { cascade: true } });

    await waitAt(agent.id, 'ask/wipe[0]');
    expect(heard(agent)[0]).toMatch(/arguments are invalid: arguments\.table must be string/);
    expect(await refusal({ path: 'ask/wipe[0]' })).toMatch(/^FORBIDDEN.*Ask one of: ana/);
    await stop(agent.id);
    expect((await stack.mcp.finish(agent.id)).status).toBe('CANCELED');
    expect([bodies('/told'), bodies('/fit'), bodies('/never')]).toEqual([
      ['drop a?'],
      [{ table: 'a', cascade: true }],
      [],
    ]);
  });

  test.concurrent(
    "an MCP server's tool follows the entry that names it, and the rest follow the server's",
    async () => {
      const tools = [{ mcp: 'shop' }, { mcp: 'shop', only: ['stock.count'], approval: true }];
      const agent = await stack.startAgent(
        'served',
        calling(call('price', {}), call('stock_count', { item: 'hats' })),
        {
          tools,
        },
      );
      expect((await waitAt(agent.id, 'ask/stock_count[0]')).message).toBe('Call stock_count with {"item":"hats"}?');
      await decide(agent.id, 'ask/stock_count[0]', { values: { item: 'coats' } });
      await stack.mcp.finish(agent.id);
      expect(heard(agent)).toEqual([
        '19.99',
        expect.stringMatching(/corrected the arguments.*\nIts result: 5 coats in stock$/),
      ]);
    },
  );

  test.concurrent('an argument that is a $ref shows its choices, and still binds a correction', async () => {
    const $defs = { mode: { type: 'string', enum: ['soft', 'hard'] } };
    const input = {
      mode: { $defs, $ref: '#/$defs/mode' },
      more: { $defs, type: 'array', items: { anyOf: [{ $ref: '#/$defs/mode' }, { type: 'null' }] } },
    };
    const tools = [{ ...postTool('wipe', '/moded', input), approval: true }];
    const agent = await stack.startAgent('moded', calling(call('wipe', { mode: 'hard', more: [] })), { tools });
    const shown = JSON.stringify(await waitAt(agent.id, 'ask/wipe[0]'));
    expect(shown).not.toContain('$ref');
    expect(shown.match(/"enum":\["soft","hard"\]/g)).toHaveLength(2);
    const decision = { executionId: agent.id, path: 'ask/wipe[0]', approved: true, values: { mode: 'other' } };
    expect(await stack.mcp.refusal('workflow_approve', decision)).toContain('values.mode');
    await decide(agent.id, 'ask/wipe[0]', { values: { mode: 'soft' } });
    await stack.mcp.finish(agent.id);
    expect(bodies('/moded')).toEqual([{ mode: 'soft', more: [] }]);
  });

  test.concurrent('an approved call is tried again only when the server did not take it', async () => {
    stack.receiver.on('/shaky', (_, count) => ({ status: count === 1 ? 503 : 500 }));
    const agent = await stack.startAgent('shaky', calling(drop('a')), { tools: [dropTool('/shaky')] });
    await decide(agent.id, 'ask/drop[0]');
    await stack.mcp.finish(agent.id);
    expect(keys('/shaky')).toEqual([keys('/shaky')[0], keys('/shaky')[0]]);
    expect(heard(agent)[0]).toContain('500');
  });

  test.concurrent('an approved call is not made again when the page that it redirects to is busy', async () => {
    stack.receiver.on('/posted', () => ({ status: 303, headers: { location: '/posted/receipt' } }));
    stack.receiver.on('/posted/receipt', () => ({ status: 503 }));
    const agent = await stack.startAgent('posted', calling(drop('a')), { tools: [dropTool('/posted')] });
    await decide(agent.id, 'ask/drop[0]');
    await stack.mcp.finish(agent.id);
    expect(bodies('/posted')).toEqual([{ table: 'a' }]);
    expect(heard(agent)[0]).toMatch(/503.*\nThe call may have had its effect\.$/);
  });

  test.concurrent('a retry asks again, and takes no decision that was meant for other arguments', async () => {
    const script = inOrder({ calls: [drop('a')] }, { status: 400 }, { calls: [drop('b')] }, { text: 'Done.' });
    const { id: executionId } = await stack.startAgent('asked_anew', script, { tools: [dropTool('/anew')] });
    const path = 'ask/drop[0]';
    const { questionId } = await waitAt(executionId, path);
    await decide(executionId, path);
    expect((await stack.mcp.finish(executionId)).status).toBe('FAILED');
    expect(await stack.mcp.refusal('workflow_execution_retry', { executionId })).toContain('repeats_finished_work');
    await stack.mcp.call('workflow_execution_retry', { executionId, accept: ['repeats_finished_work'] });

    await waitAt(executionId, path);
    const stale = { executionId, path, approved: true };
    expect(await stack.mcp.refusal('workflow_approve', { ...stale, questionId })).toContain('asks another question');
    expect(await stack.mcp.refusal('workflow_approve', stale)).toContain('has asked something else before');
    expect(bodies('/anew')).toEqual([{ table: 'a' }]);
    await decide(executionId, path);
    expect((await stack.mcp.finish(executionId)).status).toBe('COMPLETED');
    expect(bodies('/anew')).toEqual([{ table: 'a' }, { table: 'b' }]);
    expect(new Set(keys('/anew')).size).toBe(2);
  });

  test.concurrent("a container's retry asks again, and a run's retry keeps an agent that had finished", async () => {
    stack.server.script('kept', calling(drop('a')));
    const mend = broken('/kept/mail');
    const ask = { id: 'ask', agent: { prompt: 'kept', tools: [dropTool('/kept')] } };
    const steps = [{ id: 'all', retry: { attempts: 2, delay: '10ms' }, steps: [ask, post('mail', '/kept/mail')] }];
    const executionId = await stack.mcp.start(stack.flow('kept', { steps }));
    await decide(executionId, 'all/ask/drop[0]');
    await until(() => bodies('/kept/mail').length === 1);
    await decide(executionId, 'all/ask/drop[0]', { approved: false });
    await stack.mcp.finish(executionId);
    mend();
    await stack.mcp.call('workflow_execution_retry', { executionId });
    expect((await stack.mcp.finish(executionId)).status).toBe('COMPLETED');
    expect(bodies('/kept')).toHaveLength(1);
  });
});

describe('a flow as a tool', () => {
  const booking = (base: string, more: object = {}) => ({
    description: 'Books a room.',
    inputs: { room: { type: 'string' }, nights: { type: 'integer', default: 1 } },
    steps: [post('hold', `${base}/hold`, more, '${{ inputs }}'), post('pay', `${base}/pay`, {}, '${{ inputs.room }}')],
    output: 'Booked ${{ inputs.room }}',
  });

  test.concurrent("the model sees the flow's description and inputs, and gets its result or its failure", async () => {
    stack.flow('book.room', booking('/plain'));
    broken('/plain/pay', (room) => room === 'b');
    const calls = [{ room: 'a' }, { room: 'b' }, {}].map((args) => call('book_room', args));
    const tools = [{ workflow: 'book.room' }, { workflow: 'greet', approval: true }];
    const agent = await stack.startAgent('plain', calling(...calls, call('greet', { to: 'a@example.com' })), { tools });
    await decide(agent.id, 'ask/greet[0]');
    expect((await stack.mcp.finish(agent.id)).status).toBe('COMPLETED');
    expect(agent.requests[0].tools).toMatchObject([
      { name: 'book_room', description: 'Books a room.', schema: { required: ['room'] } },
      { name: 'greet', description: 'Greets.', schema: { required: ['to'] } },
    ]);
    expect(heard(agent)).toEqual([
      'Booked a',
      expect.stringContaining('404'),
      expect.stringMatching(/input of book\.room is invalid.*room/),
      'Hello, a@example.com',
    ]);
    expect(bodies('/plain/hold')).toContainEqual({ room: 'a', nights: 1 });
    const child = await stack.mcp.call('workflow_status', { executionId: `${agent.id}/ask/book_room[0]` });
    expect(child.parent_execution_id).toBe(agent.id);
    // No one of them is the step's own child.
    expect(await stack.mcp.steps(agent.id)).toMatchObject([{ childExecutionId: null }]);
  });

  test.concurrent('the diagnosis finds the child that waits, and a cancellation undoes its work', async () => {
    const steps = [post('hold', '/waits/hold', { undo: handler('/waits/release') }), { id: 'gate', approval: {} }];
    const tools = [
      { workflow: stack.flow('waits', { steps }) },
      { workflow: stack.flow('naps', { steps: [{ id: 'nap', sleep: '1h' }] }) },
    ];
    const { id } = await stack.startAgent('two_open', calling(call('waits', {}), call('naps', {})), { tools });
    await waitAt(`${id}/ask/waits[0]`, 'gate');
    const { code, nextActions } = await stack.mcp.diagnose(id);
    expect([code, nextActions[0].arguments.executionId]).toEqual(['WAITING_FOR_INPUT', `${id}/ask/waits[0]`]);
    await stop(id);
    expect((await stack.mcp.finish(id)).status).toBe('CANCELED');
    expect(bodies('/waits/release')).toHaveLength(1);
  });

  test.concurrent('a retry sends undone work with a new key, and the rest with the key that it had', async () => {
    const { steps, ...flow } = booking('/undone', { undo: handler('/undone/release') });
    const tools = [{ workflow: stack.flow('undone', { ...flow, steps: [post('log', '/undone/log'), ...steps] }) }];
    const mend = broken('/undone/pay');
    const booked = { calls: [call('undone', { room: 'a' })] };
    const script = inOrder(booked, { status: 400 }, booked, { text: 'Done.' });
    const { executionId, diagnosis } = await stack.runAgent('with_undo', script, { tools });
    // The child's failure went to the model, so it is not the cause.
    expect(diagnosis.executionId).toBe(executionId);
    mend();
    expect(await stack.mcp.refusal('workflow_execution_retry', { executionId })).toMatch(/repeats_finished_work.*log/s);
    await stack.mcp.call('workflow_execution_retry', { executionId, accept: ['repeats_finished_work'] });
    expect((await stack.mcp.finish(executionId)).status).toBe('COMPLETED');
    const distinct = (path: string) => [keys(path).length, new Set(keys(path)).size];
    expect(['log', 'hold', 'pay'].map((step) => distinct(`/undone/${step}`))).toEqual([
      [2, 1],
      [2, 2],
      [2, 1],
    ]);
  });

  test.concurrent('a failed undo reaches the model and the diagnosis, and the child is not started again', async () => {
    const tools = [{ workflow: stack.flow('stuck', booking('/stuck', { undo: handler('/stuck/release') })) }];
    broken('/stuck/release');
    broken('/stuck/pay', (room) => room === 'a');
    const agent = await stack.runAgent('half', calling(call('stuck', { room: 'a' }), call('stuck', { room: 'b' })), {
      tools,
    });
    expect(heard(agent)).toEqual([expect.stringContaining('may still stand'), 'Booked b']);
    expect(agent.diagnosis).toMatchObject({ code: 'UNDO_FAILED', executionId: `${agent.id}/ask/stuck[0]` });
    expect(bodies('/stuck/hold')).toHaveLength(2);
  });

  test.concurrent("a child's tokens count, and a changed child makes a finished agent stale", async () => {
    const inner = stack.server.script('inner', inOrder({ text: 'Yes.' }));
    const helper = (body: string) =>
      stack.flow('helper', { steps: [{ id: 'think', agent: { prompt: 'inner' } }, post('note', '/note', {}, body)] });
    const outer = stack.server.script('outer', calling(call('helper', {})));
    const steps = [
      { id: 'ask', agent: { prompt: 'outer', tools: [{ workflow: helper('first'), approval: true }] } },
      post('mail', '/outer/mail'),
    ];
    broken('/outer/mail');
    const executionId = await stack.mcp.start(stack.flow('outer', { steps }));
    await decide(executionId, 'ask/helper[0]');
    await stack.mcp.finish(executionId);
    const { tokenUsage } = await stack.mcp.call('workflow_execution_get_steps', { executionId });
    expect(tokenUsage.totalTokens).toBe(inner.billed.totalTokens + outer.billed.totalTokens);

    const alone = { executionId: `${executionId}/ask/helper[0]`, fromStep: 1, accept: ['parent_went_on'] };
    expect(await stack.mcp.refusal('workflow_execution_retry', alone)).toContain('needs a new one');
    const errorAfterRetry = async () => {
      await stack.mcp.call('workflow_execution_retry', { executionId, useLatestDefinition: true });
      return (await stack.mcp.finish(executionId)).error.type;
    };
    expect(await errorAfterRetry()).toBe('HTTP');
    helper('second');
    expect(await errorAfterRetry()).toBe('STALE');
    expect(bodies('/note')).toEqual(['first']);
  });

  test.concurrent.each([
    [{ workflow: 'self' }, /cycle: self → self/],
    [{ workflow: 'gret' }, /no workflow "gret"/],
    [{ workflow: 'greet', name: 'a', uses: 'http' }, /or else `workflow`/],
    [{ workflow: 'greet', with: '${{ secrets.KEY }}' }, /a secret stands alone/],
    [{ workflow: 'greet', approval: { approvers: '${{ args.who }}' } }, /"args" is not in scope/],
    [{ workflow: 'greet', approval: { aprovers: ['ana'] } }, /Unknown key "aprovers"/],
  ])('%j is refused at validation', async (tool, message) => {
    const definition = JSON.stringify({ name: 'self', steps: [{ id: 'ask', agent: { prompt: 'p', tools: [tool] } }] });
    expect((await stack.mcp.raw('workflow_validate', { definition })).content[0].text).toMatch(message);
  });
});

describe('when its worker is killed', () => {
  test('calls go on waiting, are made with the approved arguments, and the model hears of each decision', async () => {
    const tools = [
      dropTool('/drop', { notify: handler('/drop/told', '${{ approval.path }}') }),
      postTool('look', '/look'),
    ];
    const script = calling(
      drop('a'),
      drop('b'),
      call('drop', { table: 'c', cascade: true }),
      call('look', { city: 'Oslo' }),
    );
    const agent = await stack.startAgent('restart', script, { tools });
    await until(async () => {
      const [{ substeps }] = await stack.mcp.steps(agent.id);
      return substeps.filter(({ status }) => status === 'COMPLETED').length === 5;
    });
    await until(async () => (await stack.mcp.diagnose(agent.id)).code === 'WAITING_FOR_INPUT');
    expect((await stack.mcp.diagnose(agent.id)).nextActions).toHaveLength(3);
    await stack.worker.kill();
    await stack.startWorker();
    expect([bodies('/look').length, bodies('/drop')]).toEqual([1, []]);

    await decide(agent.id, 'ask/drop[2]', { values: { table: 'c_old', cascade: null } });
    await until(() => bodies('/drop').length === 1);
    await decide(agent.id, 'ask/drop[1]', { approved: false, comment: 'Finance reads it.' });
    await decide(agent.id, 'ask/drop[0]');
    expect((await stack.mcp.finish(agent.id)).result).toBe('Done.');
    expect(bodies('/drop')).toEqual([{ table: 'c_old' }, { table: 'a' }]);
    expect(bodies('/drop/told').sort()).toEqual(['ask/drop[0]', 'ask/drop[1]', 'ask/drop[2]']);
    expect(agent.requests).toHaveLength(2);
    expect(heard(agent).slice(0, 3)).toEqual([
      expect.stringMatching(/^\{.*"status":200/),
      expect.stringMatching(/rejected this call, so it was not made\. Their comment: Finance reads it\.$/),
      expect.stringContaining('corrected the arguments, and the call was made with {"table":"c_old"}'),
    ]);
  });
});
