import { post, startStack, type Stack } from '../../support/stack.js';
import { until } from '../../support/until.js';
import { handler, helpersFor, QUICKLY } from '../../support/flows.js';

let stack: Stack;
const { approve, bodies, broken, keys, outline, retry, signal, stop, waitingAt } = helpersFor(() => stack);
const counts = (...paths: string[]) => paths.map((path) => bodies(path).length);
const distinct = (path: string) => new Set(keys(path)).size;
const refusal = (executionId: string, more = {}) =>
  stack.mcp.refusal('workflow_execution_retry', { executionId, ...more });

beforeAll(async () => {
  stack = await startStack();
});

describe('undo', () => {
  const booking = (id: string, path: string) =>
    post(id, `${path}/do`, { undo: handler(`${path}/undo`, { id: '${{ output.body.id }}' }) }, { id });
  const bookings = (path: string) => {
    stack.receiver.on(`${path}/do`, ({ body }) => ({ body }));
    return ['a', 'b', 'c'].map((id) => booking(id, path));
  };
  const undone = (path: string) => bodies(`${path}/undo`).map(({ id }) => id);
  const kinds = async (id: string) =>
    (await stack.mcp.steps(id))
      .slice(0, 3)
      .map(({ status, substeps }) => [status, ...substeps.map(({ kind }) => kind)]);
  const SHOWN = Array(3).fill(['COMPLETED', 'tool', 'recovery']);

  test.concurrent('on failure it runs in reverse, and an undone step runs again with a new key each time', async () => {
    const mend = broken('/saga/last');
    stack.flow('saga', {
      steps: [...bookings('/saga'), post('kept', '/saga/kept'), post('last', '/saga/last')],
      onFailure: [post('alert', '/saga/alert', {}, { step: '${{ error.step }}' })],
    });
    const { executionId, status } = await stack.mcp.run('saga');
    expect([status, undone('/saga')]).toEqual(['FAILED', ['c', 'b', 'a']]);
    expect(await kinds(executionId)).toEqual(SHOWN);

    expect((await retry(executionId)).status).toBe('FAILED');
    mend();
    expect((await retry(executionId)).status).toBe('COMPLETED');
    const paths = ['/saga/do', '/saga/undo', '/saga/alert', '/saga/kept', '/saga/last'];
    expect(counts(...paths)).toEqual([9, 6, 2, 1, 3]);
    expect(paths.map(distinct)).toEqual([9, 6, 2, 1, 1]);
    expect((await stack.mcp.steps(executionId)).map(({ ordinal }) => ordinal)).toEqual(
      Array.from({ length: 15 }, (_, index) => index + 1),
    );
  });

  test.concurrent('on cancel it runs in reverse, and onFailure does not run', async () => {
    stack.flow('quit', {
      steps: [...bookings('/quit'), { id: 'nap', sleep: '1h' }],
      onFailure: [post('x', '/quit/x')],
    });
    const id = await stack.mcp.start('quit');
    await waitingAt(id, 'nap');
    await stop(id);
    expect((await stack.mcp.finish(id)).status).toBe('CANCELED');
    expect([undone('/quit'), bodies('/quit/x')]).toEqual([['c', 'b', 'a'], []]);
    expect(await kinds(id)).toEqual(SHOWN);
  });

  test.concurrent('a failed undo is reported, the rest go on, and its step stands on resume', async () => {
    broken('/stuck/undo', ({ id }) => id === 'b');
    const mend = broken('/stuck/last');
    stack.flow('stuck', { steps: [...bookings('/stuck'), post('last', '/stuck/last')] });
    const { executionId, diagnosis } = await stack.mcp.run('stuck');
    expect(undone('/stuck')).toEqual(['c', 'b', 'a']);
    expect(JSON.stringify(diagnosis)).toMatch(/stuck\/undo.*404/);
    mend();
    await retry(executionId);
    expect(
      bodies('/stuck/do')
        .map(({ id }) => id)
        .join(''),
    ).toBe('abcac');
  });

  test.concurrent.each(['step', 'group'])(
    'a %s whose undo failed halfway is neither kept nor repeated unasked',
    async (kind) => {
      const path = `/half/${kind}`;
      broken(`${path}/notify`);
      const mend = broken(`${path}/last`);
      const undo = { steps: [post('release', `${path}/release`), post('notify', `${path}/notify`)] };
      const book = post('book', `${path}/book`);
      const steps = [{ ...(kind === 'step' ? book : { id: 'g', steps: [book] }), undo }, post('last', `${path}/last`)];
      const { executionId } = await stack.mcp.run(stack.flow(`half-${kind}`, { steps }));
      mend();
      for (const fromStep of [undefined, 1, 2]) {
        expect(await stack.mcp.refusal('workflow_execution_retry', { executionId, fromStep })).toMatch(
          /cleanup_failed: The undo of step 1 "book" did not finish/,
        );
      }
      expect((await retry(executionId, { accept: ['cleanup_failed'] })).status).toBe('COMPLETED');
      expect([distinct(`${path}/book`), ...counts(`${path}/release`)]).toEqual([2, 1]);
    },
  );

  test.concurrent("a container's undo shows as main steps, and all inside it runs again", async () => {
    const mend = broken('/group/last');
    const group = { id: 'g', steps: [post('a', '/group/a')], undo: handler('/group/undo') };
    const { executionId } = await stack.mcp.run(stack.flow('group', { steps: [group, post('last', '/group/last')] }));
    expect(await outline(executionId)).toEqual(['g/a COMPLETED', 'last FAILED', 'g/undo COMPLETED']);
    mend();
    await retry(executionId);
    expect(distinct('/group/a')).toBe(2);
  });

  test.concurrent('a child that undid its work gets new keys, whoever starts it again', async () => {
    broken('/again/last');
    stack.flow('again-kid', {
      steps: [booking('a', '/again'), post('last', '/again/last', { recover: { fail: 'No.' } })],
    });
    stack.receiver.on('/again/do', ({ body }) => ({ body }));
    const twice = { retry: { attempts: 2, ...QUICKLY } };
    stack.flow('again', { steps: [{ id: 'g', steps: [{ id: 'kid', workflow: 'again-kid', ...twice }], ...twice }] });
    await retry((await stack.mcp.run('again')).executionId);
    expect([counts('/again/do'), distinct('/again/do')]).toEqual([[8], 8]);
  });
});

describe('resume', () => {
  test.concurrent('a failed child goes on from its own failed step, and a finished child is left alone', async () => {
    const mend = broken('/kid/second', ({ n }) => n === 2);
    const n = { n: '${{ inputs.n }}' };
    stack.flow('kid', {
      inputs: { n: { type: 'integer' } },
      steps: [post('first', '/kid/first'), post('second', '/kid/second', {}, n)],
      output: '${{ [steps.first.output.status, steps.second.output.body.n] }}',
    });
    const steps = [{ id: 'kid', workflow: 'kid', with: { n: '${{ item }}' } }];
    stack.flow('parent', { steps: [{ id: 'each', forEach: [1, 2], steps }], output: '${{ steps.each.output }}' });
    const { executionId } = await stack.mcp.run('parent');
    expect((await retry(executionId)).status).toBe('FAILED');
    mend();
    expect(JSON.stringify((await retry(executionId)).result)).toBe('[[200,1],[200,2]]');
    expect([...counts('/kid/first', '/kid/second'), distinct('/kid/second')]).toEqual([2, 4, 2]);
  });

  test.concurrent('fromStep runs a completed execution again from there, with new keys', async () => {
    const steps = ['a', 'b', 'c'].map((id) => post(id, `/from/${id}`));
    const { executionId } = await stack.mcp.run(stack.flow('from', { steps }));
    expect(await refusal(executionId)).toMatch(/^INVALID_INPUT: .*Give fromStep/);
    expect(await refusal(executionId, { fromStep: 4 })).toMatch(/has 3 step\(s\), so fromStep cannot be 4/);
    await retry(executionId, { fromStep: 2 });
    expect(['/from/a', '/from/b', '/from/c'].map(distinct)).toEqual([1, 2, 2]);
    await retry(executionId, { fromStep: 5 });
    expect(counts('/from/a', '/from/b', '/from/c')).toEqual([1, 2, 3]);
  });

  test.concurrent(
    'useLatestDefinition takes a corrected file, and refuses one that finished steps do not fit',
    async () => {
      stack.receiver.on('/latest/a', () => ({ body: { n: 7 } }));
      const a = post('a', '/latest/a');
      const b = { id: 'b', set: '${{ steps.a.output.body.n }}' };
      const { executionId } = await stack.mcp.run(stack.flow('latest', { steps: [a, { id: 'b', fail: 'Typo.' }] }));
      const latest = { useLatestDefinition: true };

      stack.flow('latest', { steps: [{ id: 'b', set: 1 }] });
      expect(await refusal(executionId, latest)).toMatch(/^INVALID_DEFINITION: .*finished step a is no longer there/);
      stack.flow('latest', { steps: [{ id: 'a', sleep: '1s' }] });
      expect(await refusal(executionId, latest)).toContain('"a" was a `uses` and is now a `sleep`');

      stack.flow('latest', { steps: [a, b], output: '${{ steps.b.output }}' });
      expect((await retry(executionId)).error.message).toBe('Typo.');
      expect((await retry(executionId, latest)).result).toBe(7);
      expect(counts('/latest/a')).toEqual([1]);
    },
  );

  test.concurrent('finished items are not taken for those of a list that has changed', async () => {
    broken('/shifted', ({ name }) => name === 'bad');
    const flow = (names: string[]) =>
      stack.flow('shifted', {
        steps: [
          { id: 'names', set: names },
          {
            id: 'each',
            forEach: '${{ steps.names.output }}',
            steps: [post('a', '/shifted', {}, { name: '${{ item }}' })],
          },
        ],
        output: '${{ steps.each.output.map(reply, reply.body.name) }}',
      });
    const { executionId } = await stack.mcp.run(flow(['bad', 'x', 'y']));
    flow(['x', 'y']);
    expect((await retry(executionId, { useLatestDefinition: true })).error.message).toMatch(
      /^each\[2\] has finished work/,
    );
    expect((await retry(executionId, { fromStep: 1 })).result).toEqual(['x', 'y']);
  });

  test.concurrent(
    'an approval is asked for again when its quote changes, and when fromStep repeats the payment',
    async () => {
      stack.receiver.on('/quoted/quote', (_, count) => ({ body: { price: count < 3 ? 10 : 9999 } }));
      const mend = broken('/quoted/pay');
      const price = '${{ steps.quote.output.body.price }}';
      const steps = [
        post('quote', '/quoted/quote', { undo: { set: 0 } }),
        { id: 'ask', approval: { message: `Pay ${price}?` } },
        post('pay', '/quoted/pay', {}, { price }),
      ];
      const executionId = await stack.mcp.start(stack.flow('quoted', { steps }));
      await approve(executionId, 'ask');
      await stack.mcp.finish(executionId);
      expect((await retry(executionId)).status).toBe('FAILED');
      mend();
      for (const more of [{}, { fromStep: 8 }]) {
        await stack.mcp.call('workflow_execution_retry', { executionId, ...more });
        expect((await waitingAt(executionId, 'ask')).processData.message).toBe('Pay 9999?');
        await approve(executionId, 'ask');
        expect((await stack.mcp.finish(executionId)).status).toBe('COMPLETED');
      }
      expect(bodies('/quoted/pay').map((body) => body.price)).toEqual([10, 10, 9999, 9999]);
    },
  );

  test.concurrent('finished items are found again in a list of another order', async () => {
    stack.receiver.on('/moved/names', (_, count) => ({
      body: count === 1 ? ['ann', 'bob', 'cy'] : ['cy', 'ann', 'bob'],
    }));
    const mend = broken('/moved', ({ to }) => to === 'cy');
    const each = {
      id: 'each',
      forEach: '${{ steps.names.output.body }}',
      concurrency: 1,
      steps: [post('pay', '/moved', {}, { to: '${{ item }}' })],
    };
    const steps = [post('names', '/moved/names', { undo: { set: 0 } }), each];
    const { executionId } = await stack.mcp.run(
      stack.flow('moved', { steps, output: '${{ steps.each.output.map(reply, reply.body.to) }}' }),
    );
    mend();
    expect((await retry(executionId)).result).toEqual(['cy', 'ann', 'bob']);
    expect([bodies('/moved').map(({ to }) => to), distinct('/moved')]).toEqual([['ann', 'bob', 'cy', 'cy'], 3]);
  });

  test.concurrent('what recovered or went on after an error is not tried again', async () => {
    broken('/settled/bad');
    const mend = broken('/settled/last');
    const bad = (id: string, more = {}) => post(id, '/settled/bad', more);
    stack.flow('settled', {
      steps: [
        bad('a', { continueOnError: true }),
        bad('b', { recover: { set: 'leaf' } }),
        { id: 'c', steps: [post('c1', '/settled/good'), bad('c2')], recover: handler('/settled/good') },
        { id: 'd', forEach: [1, 2], steps: [bad('d1')], continueOnError: true },
        post('last', '/settled/last'),
      ],
      output:
        '${{ [steps.a.error.status, steps.b.output, steps.c.output.status, steps.c1.output.status, steps.c2.error.status, steps.d.status] }}',
    });
    const { executionId } = await stack.mcp.run('settled');
    await retry(executionId);
    mend();
    expect((await retry(executionId)).result).toEqual([404, 'leaf', 200, 200, 404, 'FAILED']);
    expect(counts('/settled/bad', '/settled/good')).toEqual([5, 2]);
  });

  test.concurrent('the steps of a group that timed out read the same after a resume', async () => {
    const mend = broken('/timed/last');
    const inner = [{ id: 'nap', sleep: '1h' }];
    const steps = [{ id: 'g', steps: inner, timeout: '100ms', continueOnError: true }, post('last', '/timed/last')];
    stack.flow('timed', { steps, output: '${{ [steps.g.error.type, steps.nap.status] }}' });
    const { executionId } = await stack.mcp.run('timed');
    mend();
    const unbroken = await stack.mcp.run('timed');
    expect([unbroken.result, (await retry(executionId)).result]).toEqual(Array(2).fill(['TIMEOUT', 'SKIPPED']));
  });

  test.concurrent('a loop goes on from the pass that failed', async () => {
    const mend = broken('/pass', ({ n }) => n === 3);
    const next = post('next', '/pass', {}, { n: '${{ previous == null ? 1 : previous.next.output.body.n + 1 }}' });
    stack.flow('passes', { steps: [{ id: 'l', loop: { until: 'steps.next.output.body.n == 4' }, steps: [next] }] });
    const { executionId } = await stack.mcp.run('passes');
    mend();
    expect((await retry(executionId)).status).toBe('COMPLETED');
    expect(bodies('/pass').map(({ n }) => n)).toEqual([1, 2, 3, 3, 4]);
  });

  test.concurrent('a terminated run resumes without undoing or asking again, and an open one is refused', async () => {
    const first = post('a', '/killed', { undo: handler('/killed/undo') });
    const steps = [first, { id: 'ask', approval: {} }, { id: 'hear', wait: { signal: 'go' } }];
    const id = await stack.mcp.start(stack.flow('killed', { steps, output: '${{ steps.ask.output.comment }}' }));
    await approve(id, 'ask', { comment: 'once' });
    await waitingAt(id, 'hear');
    expect(await refusal(id)).toMatch(/^ALREADY_STARTED: .*still open/);
    await stop(id, 'terminate');
    await stack.mcp.call('workflow_execution_retry', { executionId: id });
    await signal(id, 'go');
    expect((await stack.mcp.finish(id)).result).toBe('once');
    expect(await outline(id)).toEqual(['a COMPLETED', 'ask COMPLETED', 'hear UNFINISHED', 'hear COMPLETED']);
    expect(counts('/killed', '/killed/undo')).toEqual([1, 0]);
  });
});

test.concurrent('a scheduled run keeps its time through each retry, and so does its child', async () => {
  const mend = broken('/due');
  const at = { at: '${{ execution.scheduledAt }}' };
  stack.flow('due-kid', { steps: [post('a', '/due', {}, at)] });
  stack.flow('due', { steps: [post('a', '/due', {}, at), { id: 'kid', workflow: 'due-kid' }] });
  const manage = (action: string, more = {}) =>
    stack.mcp.call('workflow_schedule_manage', { action, scheduleId: 'due', ...more });
  await manage('set', { workflowIdentifier: 'due', cron: '0 0 1 1 *' });
  await manage('trigger');
  const { executionId } = await until(
    async () => (await stack.mcp.call('workflow_schedule_list')).schedules[0].recentRuns[0],
  );
  await stack.mcp.finish(executionId);
  await retry(executionId);
  mend();
  expect((await retry(executionId)).status).toBe('COMPLETED');
  const [first] = bodies('/due');
  expect(Date.parse(first.at)).not.toBeNaN();
  expect(bodies('/due')).toEqual(Array(4).fill(first));
});

test.concurrent("editing a definition, or its child's, in mid-run changes only later runs", async () => {
  const write = (word: string) => {
    stack.flow('edited-kid', { steps: [{ id: 'a', set: 1 }], output: word });
    const steps = [
      { id: 'hear', wait: { signal: 'go' } },
      { id: 'own', set: word },
      { id: 'kid', workflow: 'edited-kid' },
    ];
    return stack.flow('edited', { steps, output: '${{ [steps.own.output, steps.kid.output] }}' });
  };
  const before = await stack.mcp.start(write('old'));
  await waitingAt(before, 'hear');
  const after = await stack.mcp.start(write('new'));
  for (const id of [before, after]) await signal(id, 'go');
  expect((await stack.mcp.finish(before)).result).toEqual(['old', 'old']);
  expect((await stack.mcp.finish(after)).result).toEqual(['new', 'new']);
});
