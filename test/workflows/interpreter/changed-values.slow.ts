/** What a retry does when a step that runs again gives another value. */
import { APPROVE_UPDATE } from '../../../core/names.js';
import { payload } from '../../support/by-hand.js';
import { handler, helpersFor, QUICKLY } from '../../support/flows.js';
import { post, startStack, type Stack } from '../../support/stack.js';
import { until } from '../../support/until.js';
import { temporalClientOf, type TemporalClient } from '../support.js';

let stack: Stack;
let temporal: TemporalClient;
const { approve, bodies, broken, outline, retry, signal, stop, waitingAt, questionIdAt } = helpersFor(() => stack);

beforeAll(async () => {
  stack = await startStack();
  temporal = await temporalClientOf(stack);
});

/** A step with an undo, so that each retry runs it again. It gives each value in turn, and then keeps to the last. */
function source(id: string, path: string, ...values: unknown[]) {
  stack.receiver.on(path, (_, count) => ({ body: { value: values[Math.min(count, values.length) - 1], count } }));
  return post(id, path, { undo: { set: 0 } });
}

const start = (name: string, steps: object[], more = {}) => stack.mcp.start(stack.flow(name, { steps, ...more }));
const startRetry = (executionId: string, more = {}) =>
  stack.mcp.call('workflow_execution_retry', { executionId, ...more });

/** Approves whatever an execution and its children ask until it closes. Gives each message, and then its status. */
async function approveAll(id: string) {
  const asked: string[] = [];
  await until(async () => {
    const { done, status } = await stack.mcp.call('workflow_run_wait', { executionId: id, waitSeconds: 1 });
    if (done) return asked.push(status);
    const children = (await stack.mcp.steps(id, { status: 'RUNNING' })).flatMap((step) => step.childExecutionId ?? []);
    for (const executionId of [id, ...children]) {
      for (const step of await stack.mcp.steps(executionId, { status: 'WAITING' })) {
        const { name, processData } = step.substeps.at(-1);
        const path = name.startsWith('recover') ? `${step.path}/recover` : step.path;
        const questionId = await questionIdAt(executionId, path);
        await stack.mcp.call('workflow_approve', { executionId, path, questionId, approved: true });
        asked.push(processData.message);
      }
    }
  });
  return asked;
}

const retryApproving = async (id: string, more = {}) => startRetry(id, more).then(() => approveAll(id));

const PRICE = '${{ steps.quote.output.body.value }}';
const ask = (message = 'Pay?', id = 'ask') => ({ id, approval: { message } });
const pay = (path: string, amount = PRICE) => post('pay', path, {}, { amount });

describe('an approval', () => {
  const inChild = (name: string, steps: object[]) => ({
    id: 'kid',
    workflow: stack.flow(name, { inputs: { amount: { type: 'number' } }, steps }),
    with: { amount: PRICE },
  });
  const SHAPES: Record<string, (path: string) => object[]> = {
    message: (path) => [ask(`Pay ${PRICE}?`), pay(path, '0')],
    'later-step': (path) => [ask(), pay(path)],
    set: (path) => [{ id: 'sum', set: PRICE }, ask(), pay(path, '${{ steps.sum.output }}')],
    item: (path) => [{ id: 'each', forEach: [1], steps: [ask()] }, pay(path)],
    loop: (path) => [{ id: 'passes', loop: { until: true }, steps: [ask(), pay(path)] }],
    recover: (path) => [{ id: 'check', fail: 'No.', recover: { approval: { message: 'Pay?' } } }, pay(path)],
    'recovered-group': (path) => [
      { id: 'g', steps: [ask(), { id: 'x', fail: 'No.' }], recover: { set: 0 } },
      pay(path),
    ],
    'failed-child': (path) => [inChild('pays', [ask(), pay(path, '${{ inputs.amount }}')])],
    'finished-child': (path) => [inChild('asks', [post('once', `${path}/once`), ask()]), pay(path)],
  };

  test.concurrent.each(Object.keys(SHAPES))('is kept while the quote is the same, and not after: %s', async (shape) => {
    const path = `/approved/${shape}`;
    const mend = broken(path);
    const id = await start(`approved-${shape}`, [
      source('quote', `${path}/quote`, 10, 10, 9999),
      ...SHAPES[shape](path),
    ]);
    const message = (amount: number) => (shape === 'message' ? `Pay ${amount}?` : 'Pay?');
    expect(await approveAll(id)).toEqual([message(10), 'FAILED']);
    expect(await retryApproving(id)).toEqual(['FAILED']);
    expect(await retryApproving(id)).toEqual([message(9999), 'FAILED']);
    mend();
    expect(await retryApproving(id)).toEqual(['COMPLETED']);
    expect(bodies(`${path}/once`)).toHaveLength(shape === 'finished-child' ? 1 : 0);
  });

  const ifLarge = (amount: string) => ({ ...ask(), if: `${amount} > 100` });
  const inRecoveredGroup = (step: object) => ({
    id: 'g',
    steps: [
      { ...step, if: 'steps.quote.output.body.value > 100' },
      { id: 'x', fail: 'No.' },
    ],
    recover: { set: 0 },
  });
  const SKIPPING = {
    'group-with-a-group': () => inRecoveredGroup({ id: 'inner', steps: [ask()] }),
    'group-with-a-child': () => inRecoveredGroup(inChild('always-asks', [ask()])),
    child: () => inChild('if-large', [ifLarge('inputs.amount')]),
    group: () => ({
      id: 'g',
      steps: [ifLarge('steps.quote.output.body.value'), { id: 'x', fail: 'No.' }],
      recover: { set: 0 },
    }),
  };

  test.concurrent.each(Object.keys(SKIPPING))(
    'that a finished %s had skipped is asked for once the amount calls for it',
    async (holder) => {
      const path = `/large/${holder}`;
      const mend = broken(path);
      const id = await start(`large-${holder}`, [
        source('quote', `${path}/quote`, 10, 20, 9999),
        SKIPPING[holder](),
        pay(path),
      ]);
      expect([await approveAll(id), await retryApproving(id)]).toEqual([['FAILED'], ['FAILED']]);
      mend();
      expect(await retryApproving(id)).toEqual(['Pay?', 'COMPLETED']);
    },
  );

  test.concurrent('that is asked again in a recovered group, and rejected, fails the run', async () => {
    broken('/no');
    const id = await start('no', [source('quote', '/no/quote', 10, 9999), ...SHAPES['recovered-group']('/no')]);
    await approveAll(id);
    await startRetry(id);
    await approve(id, 'g/ask', { approved: false });
    expect([(await stack.mcp.finish(id)).error.type, bodies('/no')]).toEqual(['REJECTED', [{ amount: 10 }]]);
  });

  test.concurrent('survives a corrected later step and a link to its run, but not other approvers', async () => {
    const gate = (more = {}) => ({ id: 'ask', approval: { message: 'See ${{ execution.url }}', ...more } });
    const quote = { id: 'quote', set: { price: 1 } };
    const id = await start('fixed', [quote, gate(), pay('/fixed', '${{ steps.quote.output.prise }}')]);
    await approveAll(id);
    broken('/fixed');
    const fixed = pay('/fixed', '${{ steps.quote.output.price }}');
    stack.flow('fixed', { steps: [quote, gate(), fixed] });
    expect(await retryApproving(id, { useLatestDefinition: true })).toEqual(['FAILED']);
    stack.flow('fixed', { steps: [quote, gate({ approvers: ['ana'] }), fixed] });
    await startRetry(id, { useLatestDefinition: true });
    expect((await waitingAt(id, 'ask')).processData.approvers).toEqual(['ana']);
  });
});

describe('fromStep', () => {
  const ordinalOf = async (id: string, path: string) =>
    (await stack.mcp.steps(id)).findLast((step) => step.path === path).ordinal;

  test.concurrent('asks again for each approval that let a repeated step through, and for no other', async () => {
    const each = { id: 'each', forEach: ['a', 'b'], concurrency: 1, steps: [ask('${{ item }}'), pay('/twice', '1')] };
    const kid = {
      id: 'kid',
      workflow: stack.flow('twice-kid', { steps: [post('once', '/twice/once'), ask('child')] }),
    };
    const id = await start('twice', [{ id: 'g', steps: [ask('group', 'first')] }, kid, each]);
    expect(await approveAll(id)).toEqual(['group', 'child', 'a', 'b', 'COMPLETED']);

    // The retry is cut short, and the next one still knows what is to be asked.
    await startRetry(id, { fromStep: await ordinalOf(id, 'each[1]/pay') });
    await waitingAt(id, 'g/first');
    await stop(id, 'terminate');
    expect(await retryApproving(id)).toEqual(['group', 'child', 'b', 'COMPLETED']);
    expect([bodies('/twice').length, bodies('/twice/once').length]).toEqual([3, 1]);
  });

  test.concurrent(
    "asks for a loop's last approval alone, and for none when only a failed step runs again",
    async () => {
      const mend = broken('/rounds');
      const rounds = { id: 'rounds', loop: { until: 'previous != null' }, steps: [ask('${{ previous == null }}')] };
      const id = await start('rounds', [rounds, pay('/rounds', '1')]);
      expect(await approveAll(id)).toEqual(['true', 'false', 'FAILED']);
      mend();
      expect(await retryApproving(id, { fromStep: 3 })).toEqual(['COMPLETED']);
      expect(await retryApproving(id, { fromStep: 4 })).toEqual(['false', 'COMPLETED']);
    },
  );

  test.concurrent("is refused on a child that its parent's approval let through", async () => {
    const id = await start('above', [
      ask(),
      { id: 'kid', workflow: stack.flow('below', { steps: [pay('/below', '1')] }) },
    ]);
    await approveAll(id);
    expect(await stack.mcp.refusal('workflow_execution_retry', { executionId: `${id}/kid`, fromStep: 1 })).toMatch(
      new RegExp(`after the approval "ask" .* Retry "${id}" with fromStep 2`),
    );
    expect(await retryApproving(id, { fromStep: 2 })).toEqual(['Pay?', 'COMPLETED']);
  });
});

describe('a forEach over a list that has changed', () => {
  /** Pays each idempotency key once, and declines the names in `declined`. */
  function bank(path: string, ...names: string[]) {
    const declined = new Set(names);
    const receipts = new Map<string, string>();
    stack.receiver.on(path, ({ key, body }) => {
      if (declined.has(body.to)) return { status: 404 };
      if (!receipts.has(key!)) receipts.set(key!, body.to);
      return { body: { to: receipts.get(key!) } };
    });
    const keysOf = (name: string) =>
      new Set(stack.receiver.callsTo(path).flatMap(({ key, body }) => (body.to === name ? [key] : [])));
    return { declined, keysOf, paid: () => [...receipts.values()].sort() };
  }
  const NAMES = '${{ steps.names.output.body.value }}';
  const payTo = (path: string, to = '${{ item }}', more = {}) => post('pay', path, more, { to });
  const each = (...steps: object[]) => ({ id: 'each', forEach: NAMES, steps });
  const RECEIPTS = { output: '${{ steps.each.output.map(reply, reply.body.to) }}' };
  const lists = (path: string, ...texts: string[]) =>
    source('names', `${path}/names`, ...texts.map((text) => text.split(' ')));

  test.concurrent('pays each item once, however often the order changes', async () => {
    const { declined, keysOf, paid } = bank('/order', 'cy', 'di');
    const names = lists('/order', 'ann bob ann cy di', 'cy di ann ann bob', 'bob ann di cy ann', 'di cy bob ann ann');
    const id = await start('order', [names, each(payTo('/order'))], RECEIPTS);
    await stack.mcp.finish(id);
    expect((await retry(id)).error.message).toMatch(/^2 of 5 items of each failed. each\[3\]\/pay/);
    declined.delete('cy');
    expect((await retry(id)).status).toBe('FAILED');
    declined.clear();
    expect((await retry(id)).result).toEqual(['di', 'cy', 'bob', 'ann', 'ann']);
    expect([paid(), bodies('/order').length, keysOf('di').size]).toEqual([['ann', 'ann', 'bob', 'cy', 'di'], 10, 1]);
  });

  test.concurrent('gives a value that replaces a failed one a key of its own, and keeps that key', async () => {
    const { declined, keysOf } = bank('/other', 'bad', 'good');
    const steps = [{ id: 'who', set: '${{ item }}' }, payTo('/other', '${{ steps.who.output }}')];
    const id = await start('other', [lists('/other', 'ann bad', 'good ann'), each(...steps)], RECEIPTS);
    await stack.mcp.finish(id);
    await retry(id);
    declined.clear();
    expect((await retry(id)).result).toEqual(['good', 'ann']);
    expect([keysOf('good').size, new Set([...keysOf('good'), ...keysOf('bad')]).size]).toEqual([1, 2]);
  });

  test.concurrent('follows items into inner lists and children', async () => {
    const { declined, paid } = bank('/nested', 'd');
    const steps = [post('first', '/nested/first', {}, '${{ inputs.to }}'), payTo('/nested', '${{ inputs.to }}')];
    stack.flow('payer', { inputs: { to: {} }, steps, output: '${{ steps.pay.output.body.to }}' });
    const inner = {
      id: 'inner',
      forEach: '${{ item }}',
      as: 'to',
      steps: [{ id: 'kid', workflow: 'payer', with: { to: '${{ to }}' } }],
    };
    const names = source('names', '/nested/names', [['a'], ['c', 'd']], [['c', 'd'], ['a']]);
    const id = await start('nested', [names, each(inner)], { output: '${{ steps.each.output }}' });
    await stack.mcp.finish(id);
    declined.clear();
    expect((await retry(id)).result).toEqual([['c', 'd'], ['a']]);
    expect([paid(), bodies('/nested/first').sort()]).toEqual(Array(2).fill(['a', 'c', 'd']));
  });

  test.concurrent('undoes each item with its own values after they have moved', async () => {
    const { declined } = bank('/undone', 'bob');
    const undo = handler('/undone/back', { item: '${{ item }}', receipt: '${{ output.body.to }}' });
    const steps = [each(payTo('/undone', undefined, { undo })), { id: 'end', fail: 'No.' }];
    broken('/undone/back');
    const id = await start('undone', [lists('/undone', 'ann bob', 'bob ann'), ...steps]);
    await stack.mcp.finish(id);
    declined.clear();
    await retry(id);
    expect(
      bodies('/undone/back')
        .map(({ item, receipt }) => `${item} ${receipt}`)
        .sort(),
    ).toEqual(['ann ann', 'ann ann', 'bob bob']);
  });

  test.concurrent.each([
    ['gone', 'zoe bob', '${{ item }}', /^each\[0\] has finished work, and its value is no longer in the list/],
    ['indexed', 'bob ann', "${{ index >= 0 ? item : '' }}", /^each\[0\] has .* no longer at that index/],
  ])('refuses a finished item that is %s, and runs none', async (name, second, to, reason) => {
    const { declined, paid } = bank(`/${name}`, 'bob');
    const id = await start(
      name,
      [lists(`/${name}`, 'ann bob', second, 'ann bob'), each(payTo(`/${name}`, to))],
      RECEIPTS,
    );
    await stack.mcp.finish(id);
    declined.clear();
    expect([(await retry(id)).error.message, paid()]).toEqual([expect.stringMatching(reason), ['ann']]);
    expect([(await retry(id)).result, paid()]).toEqual(Array(2).fill(['ann', 'bob']));
  });

  test.concurrent("keeps each item's key when a container's retry finds another order", async () => {
    const { paid } = bank('/group');
    const once = { id: 'once', if: 'steps.names.output.body.count == 1', fail: 'Not yet.' };
    const steps = [lists('/group', 'ann bob', 'cy bob ann'), each(payTo('/group')), once];
    const id = await start('group', [{ id: 'g', steps, retry: { attempts: 2, ...QUICKLY } }], RECEIPTS);
    expect([(await stack.mcp.finish(id)).result, paid()]).toEqual([
      ['cy', 'bob', 'ann'],
      ['ann', 'bob', 'cy'],
    ]);
  });
});

describe('after an outage, the answer and the outcome agree', () => {
  // Long enough to stop the worker in.
  const timeout = '5s';
  const OUTCOME = { recover: { set: '${{ error.type }}' } };
  const FLOWS = {
    approved: { ...ask(), timeout, write: [handler('/outage/write')], ...OUTCOME },
    rejected: { ...ask(), timeout, ...OUTCOME },
    grouped: { id: 'g', steps: [ask(), pay('/outage/pay', '1')], timeout, ...OUTCOME },
    signalled: { id: 'hear', wait: { signal: 'go' }, timeout, ...OUTCOME },
    cancelled: ask(),
  };
  const ids: Record<string, string> = {};
  const answers: Record<string, Promise<string>> = {};

  function decide(name: string, path: string, approved: boolean) {
    answers[name] = temporal
      .handle(ids[name])
      .executeUpdate(APPROVE_UPDATE, { args: [{ path, approved, by: 'ana' }], updateId: 'decision' })
      .then(
        () => 'accepted',
        (error) => error.cause.message,
      );
    const request = {
      namespace: stack.namespace,
      updateRef: { workflowExecution: { workflowId: ids[name] }, updateId: 'decision' },
    };
    // This answers once the server holds the update for the next workflow task.
    return until(() => temporal.client.workflowService.pollWorkflowExecutionUpdate(request));
  }

  /** Starts a run as continue-as-new would, in the middle of the same wait. */
  async function continueInCopy(id: string) {
    const [{ workflowExecutionStartedEventAttributes: started }] = await temporal.events(id);
    const [{ label }] = await temporal.waits(id, 'approval');
    const [input, state] = started.input.payloads;
    const current = { identity: label.step, attempt: 1, n: label.step.n, substeps: 1 };
    const waiting = {
      root: { results: { begin: { status: 'COMPLETED' } }, open: { ask: { current, waiting: { label } } } },
      approvals: { ask: {} },
    };
    const carried = JSON.stringify({ ...JSON.parse(Buffer.from(state.data).toString()), ...waiting });
    await temporal.client.workflowService.startWorkflowExecution({
      ...{ namespace: stack.namespace, workflowId: 'continued', requestId: 'continued', memo: started.memo },
      ...{ workflowType: started.workflowType, taskQueue: started.taskQueue },
      input: { payloads: [input, payload('json/plain', carried)] },
    });
    return 'continued';
  }

  beforeAll(async () => {
    for (const [name, step] of Object.entries(FLOWS))
      stack.flow(`outage-${name}`, {
        steps: [{ id: 'begin', wait: { signal: 'begin' } }, step],
        output: `\${{ steps.${step.id}.output }}`,
      });
    const names = Object.keys(FLOWS);
    for (const name of names) ids[name] = await stack.mcp.start(`outage-${name}`);
    await Promise.all(names.map((name) => signal(ids[name], 'begin')));
    const hasEvent = (name: string, kind: string, count = 1) =>
      until(
        async () =>
          (await temporal.events(ids[name])).filter((event) => event[`${kind}EventAttributes`]).length >= count,
      );
    await Promise.all(names.map((name) => hasEvent(name, 'markerRecorded', 3)));
    await stack.worker.kill();

    ids.continued = await continueInCopy(ids.cancelled);
    for (const name of ['approved', 'rejected', 'grouped', 'signalled']) await hasEvent(name, 'timerFired');
    for (const name of ['cancelled', 'continued']) await stop(ids[name]);
    await signal(ids.signalled, 'go', 'heard');
    for (const name of ['approved', 'rejected', 'cancelled', 'continued'])
      await decide(name, 'ask', name !== 'rejected');
    await decide('grouped', 'g/ask', true);
    await stack.startWorker();
  });

  test.each(['approved', 'rejected', 'grouped'])('a decision that meets its timeout is refused: %s', async (name) => {
    expect(await answers[name]).toMatch(/^The time to decide ".*ask" has run out/);
    expect((await stack.mcp.finish(ids[name])).result).toBe('TIMEOUT');
  });

  test('a signal that meets its timeout is taken', async () => {
    expect((await stack.mcp.finish(ids.signalled)).result).toBe('heard');
  });

  test.each(['cancelled', 'continued'])('a decision that meets a cancellation is recorded: %s', async (name) => {
    expect(await answers[name]).toBe('accepted');
    expect((await stack.mcp.finish(ids[name])).status).toBe('CANCELED');
    expect(await outline(ids[name])).toContain('ask COMPLETED');
  });
});
