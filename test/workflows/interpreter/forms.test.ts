import { userInfo } from 'node:os';
import { post, startStack, type Stack } from '../../support/stack.js';
import { until } from '../../support/until.js';
import { handler, helpersFor, QUICKLY } from '../../support/flows.js';

let stack: Stack;
const { approve, bodies, broken, outline, signal, stop, waitingAt } = helpersFor(() => stack);
const run = (name: string, steps: object[], more = {}) => stack.mcp.run(stack.flow(name, { steps, ...more }));
const start = (name: string, steps: object[], more = {}) => stack.mcp.start(stack.flow(name, { steps, ...more }));
const NAP = { id: 'nap', sleep: '1h' };

beforeAll(async () => {
  stack = await startStack();
});

describe('containers', () => {
  test.concurrent('a failed branch does not stop the others, and fails its container once they end', async () => {
    const slow = { id: 'slow', steps: [{ id: 'pause', sleep: '300ms' }, post('b', '/branch')] };
    const { error } = await run('branches', [{ id: 'p', parallel: [{ id: 'a', fail: 'No.' }, slow] }]);
    expect([error.message, bodies('/branch').length]).toEqual(['No.', 1]);
  });

  test.concurrent.each([
    ['steps', (steps) => ({ steps }), 2],
    ['parallel', (parallel) => ({ parallel }), 1],
    ['loop', (steps) => ({ loop: { until: true }, steps }), 2],
  ])('a retried `%s` repeats what it must', async (form, container, goodCalls) => {
    stack.receiver.on(`/${form}/bad`, (_, count) => ({ status: count === 1 ? 503 : 200 }));
    const inner = [post('good', `/${form}/good`), post('bad', `/${form}/bad`, { retry: { attempts: 1 } })];
    const { status } = await run(`retry-${form}`, [
      { id: 'c', ...container(inner), retry: { attempts: 2, ...QUICKLY } },
    ]);
    expect([status, bodies(`/${form}/good`).length, bodies(`/${form}/bad`).length]).toEqual([
      'COMPLETED',
      goodCalls,
      2,
    ]);
  });

  test.concurrent('a retried forEach repeats only its failed items', async () => {
    stack.receiver.on('/items', ({ body }, count) => ({ status: count === 2 ? 503 : 200, body }));
    const steps = [post('a', '/items', { retry: { attempts: 1 } }, { n: '${{ item }}' })];
    const each = { id: 'each', forEach: [1, 2, 3], concurrency: 1, steps, retry: { attempts: 2, ...QUICKLY } };
    const { result } = await run('items', [each], { output: '${{ steps.each.output.map(reply, reply.body.n) }}' });
    expect(result).toEqual([1, 2, 3]);
    expect(bodies('/items').map(({ n }) => n)).toEqual([1, 2, 3, 2]);
  });

  test.concurrent.each([
    ['steps', (steps) => ({ steps })],
    ['parallel', (parallel) => ({ parallel })],
    ['forEach', (steps) => ({ forEach: [1], steps })],
  ])('a `%s` whose own check fails does its work again', async (form, container) => {
    stack.receiver.on(`/${form}/checked`, (_, count) => ({ body: count === 1 ? 'raw' : 'cooked' }));
    const checked = { verify: [{ that: "toJSON(output).contains('cooked')" }], retry: { attempts: 2, ...QUICKLY } };
    const { status } = await run(`check-${form}`, [
      { id: 'c', ...container([post('a', `/${form}/checked`)]), ...checked },
    ]);
    expect(status).toBe('COMPLETED');
  });

  test.concurrent("a group's timeout cancels what is inside, and its recover sees why", async () => {
    const group = { id: 'g', steps: [NAP, post('b', '/never')], timeout: '2s', recover: { set: '${{ error.type }}' } };
    const { executionId, result } = await run('late', [group], { output: '${{ [steps.g.output, steps.b.status] }}' });
    expect(result).toEqual(['TIMEOUT', 'SKIPPED']);
    expect(await outline(executionId)).toEqual(['g/nap CANCELED', 'g TIMED_OUT', 'g/recover COMPLETED']);
  });

  test.concurrent('a loop fails at its max, and an empty list gives an empty list', async () => {
    const none = { id: 'none', forEach: '${{ [] }}', steps: [{ id: 'a', fail: 'No.' }] };
    const loop = { id: 'l', loop: { until: 'size(steps.none.output) > 0', max: 3 }, steps: [{ id: 'b', set: 1 }] };
    const { executionId, error } = await run('endless', [none, loop]);
    expect(error.message).toContain('reached its max of 3 passes');
    expect(await outline(executionId)).toEqual([
      'l[0]/b COMPLETED',
      'l[1]/b COMPLETED',
      'l[2]/b COMPLETED',
      'l FAILED',
    ]);
  });
});

describe('children', () => {
  test.concurrent('a cycle is refused before anything starts', async () => {
    stack.flow('ping', { steps: [{ id: 'a', workflow: 'pong' }] });
    stack.flow('pong', { steps: [{ id: 'a', workflow: 'ping' }] });
    expect(await stack.mcp.refusal('workflow_execute', { workflowIdentifier: 'ping' })).toMatch(
      /^INVALID_DEFINITION: .*ping.*pong.*ping/s,
    );
  });

  test.concurrent("input that misses a child's schema fails the step", async () => {
    stack.flow('strict', { inputs: { n: { type: 'integer' } }, steps: [{ id: 'a', set: 1 }] });
    const { error } = await run('loose', [{ id: 'kid', workflow: 'strict', with: { n: '${{ "one" }}' } }]);
    expect(error.message).toMatch(/The input of strict is invalid: .*n.*integer/);
  });

  test.concurrent("cancelling a parent undoes its child's work before its own", async () => {
    const undone = (who: string) => post('a', '/a', { undo: handler('/family', { who }) });
    stack.flow('child', { steps: [undone('child'), NAP] });
    const id = await start('family', [undone('parent'), { id: 'kid', workflow: 'child' }]);
    await waitingAt(`${id}/kid`, 'nap');
    await stop(id);
    expect((await stack.mcp.finish(id)).status).toBe('CANCELED');
    expect(bodies('/family')).toEqual([{ who: 'child' }, { who: 'parent' }]);
  });

  test.concurrent("a child's failure reaches its parent as `error`", async () => {
    broken('/lost');
    stack.flow('loser', { steps: [post('a', '/lost')] });
    const kid = { id: 'kid', workflow: 'loser', recover: { set: '${{ [error.type, error.status, error.step] }}' } };
    expect((await run('catcher', [kid], { output: '${{ steps.kid.output }}' })).result).toEqual(['HTTP', 404, 'kid']);
  });
});

describe('waits and approvals', () => {
  test.concurrent('a signal that came earlier is kept, and one that never comes times out', async () => {
    const hear = (id: string, more = {}) => ({ id, wait: { signal: id }, ...more });
    const steps = [hear('first'), hear('second'), hear('third', { timeout: '50ms', continueOnError: true })];
    const id = await start('signals', steps, { output: '${{ [steps.second.output, steps.third.error.type] }}' });
    await signal(id, 'second', { early: true });
    await signal(id, 'first');
    expect((await stack.mcp.finish(id)).result).toEqual([{ early: true }, 'TIMEOUT']);
  });

  test.concurrent('an approval is listed, refuses what does not fit, and a rejection fails it', async () => {
    const theirs = { id: 'theirs', approval: { message: 'Pay?', approvers: ['finance'] } };
    const executionId = await start('asking', [{ id: 'p', parallel: [theirs, { id: 'ours', approval: {} }] }]);
    const row = await until(async () => {
      const { executions } = await stack.mcp.call('workflow_execution_list', { status: 'WAITING_FOR_INPUT' });
      return executions.find((row) => row.executionId === executionId && row.waitingFor.length === 2);
    });
    expect(row.waitingFor[0]).toMatchObject({
      path: 'p/theirs',
      message: 'Pay?',
      approvers: ['finance'],
      deadline: null,
    });

    const refusal = (path: string) => stack.mcp.refusal('workflow_approve', { executionId, path, approved: true });
    expect(await refusal('ours')).toMatch(
      /^INVALID_INPUT: "ours" is not waiting.*These are waiting: p\/theirs, p\/ours/,
    );
    expect(await refusal('p/theirs')).toMatch(/^FORBIDDEN: .*Ask one of: finance/);
    const unclear = await stack.cli('approve', executionId);
    expect([unclear.code > 0, unclear.stderr]).toEqual([true, expect.stringContaining('Several steps are waiting')]);

    await approve(executionId, 'p/ours', { approved: false, comment: 'Too dear' });
    expect(await refusal('p/ours')).toMatch(/^INVALID_INPUT: .*"p\/ours" is not waiting/);
    const { stepOutput } = await until(async () => (await stack.mcp.steps(executionId, { status: 'FAILED' }))[0]);
    expect(stepOutput.error).toMatchObject({
      type: 'REJECTED',
      message: `Rejected by ${userInfo().username}: Too dear`,
    });
    await stop(executionId);
    await stack.mcp.finish(executionId);
    expect(await refusal('p/theirs')).toMatch(/^NOT_RUNNING: /);
  });
});

describe('a new worker', () => {
  test('replays a run that is in the middle of every form, and repeats no call', async () => {
    stack.flow('replayed-kid', { steps: [{ id: 'hear', wait: { signal: 'go' } }] });
    const item = [
      post('a', '/replay', { undo: handler('/replay/undo'), verify: [{ schema: { type: 'object' } }] }),
      { id: 'shaky', fail: 'No.', retry: { attempts: 2, ...QUICKLY }, recover: { set: 1 } },
      { id: 'l', loop: { until: 'previous != null' }, steps: [{ id: 'tick', sleep: '5ms' }] },
      { id: 'ask', approval: {}, timeout: '1h' },
    ];
    const parallel = [
      { id: 'each', forEach: [1, 2, 3], steps: item },
      { id: 'kid', workflow: 'replayed-kid' },
    ];
    const id = await start('replayed', [
      { id: 'p', parallel },
      { id: 'end', fail: 'The end.' },
    ]);
    await approve(id, 'p/each[0]/ask');
    for (const index of [1, 2]) await waitingAt(id, `p/each[${index}]/ask`);
    await stack.worker.kill('SIGTERM');
    await signal(`${id}/p/kid`, 'go');

    const worker = await stack.startWorker();
    for (const index of [1, 2]) await approve(id, `p/each[${index}]/ask`);
    expect((await stack.mcp.finish(id)).error.message).toBe('The end.');
    expect([bodies('/replay').length, bodies('/replay/undo').length]).toEqual([3, 3]);
    expect(worker.output).not.toMatch(/nondetermin/i);
  });
});
