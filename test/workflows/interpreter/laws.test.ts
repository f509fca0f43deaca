/** The laws of keys, undo and retry, case by case, judged from what a receiver saw. */
import { handler, helpersFor, QUICKLY } from '../../support/flows.js';
import { gate } from '../../support/receiver.js';
import { post, startStack, type Stack } from '../../support/stack.js';
import { until } from '../../support/until.js';

let stack: Stack;
const { bodies, broken, keys, retry, signal, stop, waitingAt } = helpersFor(() => stack);
const distinct = (path: string) => new Set(keys(path)).size;
const dryRun = (executionId: string, more = {}) =>
  stack.mcp.call('workflow_execution_retry', { executionId, dryRun: true, ...more });
const planned = async (executionId: string, more = {}) =>
  (await dryRun(executionId, more)).repeated_steps.map(({ path }) => path).sort();
const run = (name: string, steps: object[], more = {}) => stack.mcp.run(stack.flow(name, { steps, ...more }));
const TWICE = { retry: { attempts: 2, ...QUICKLY } };
const ONCE = { retry: { attempts: 1 } };
const LATEST = { useLatestDefinition: true };
const FAIL = { id: 'fail', fail: 'No.' };
const NAP = { id: 'nap', sleep: '1h' };
const HOLD_ID = '${{ steps.hold.output.body.id }}';

/** A write with an undo, which gives a new id for each new key. */
function hold(base: string, more = {}) {
  stack.receiver.on(`${base}/hold`, () => ({ body: { id: distinct(`${base}/hold`) } }));
  return post('hold', `${base}/hold`, { undo: handler(`${base}/release`, '${{ string(output.body.id) }}'), ...more });
}

beforeAll(async () => {
  stack = await startStack({
    settings: { http: { allow: ['127.0.0.1'] }, rateLimits: { bank: { limit: 1, per: '20s' } } },
    files: {
      'actions/look.ts': `
        import { defineAction } from 'steptrail/action';
        export default defineAction({ readOnly: true, run: (input) => input });`,
      'flows/saga.ts': `
        import { step } from 'steptrail/workflow';
        export async function saga({ url }: any) {
          const call = (id: string) => step(id, { uses: 'http', with: { url: url + '/' + id, body: {} }, retry: { attempts: 1 } });
          await call('charge');
          await call('down').catch(async (error) => {
            await call('refund');
            throw error;
          });
        }`,
      'flows/code.ts': `
        import { step } from 'steptrail/workflow';
        export async function code({ url, amount }: any) {
          await step('charge', { uses: 'http', with: { url: url + '/charge', body: { amount } } });
          await step('last', { uses: 'http', with: { url: url + '/down' }, retry: { attempts: 1 } });
        }`,
    },
  });
});

describe('one call, one key', () => {
  test.concurrent(
    "a child's charge keeps its key through its step's attempts, and its undone hold does not",
    async () => {
      const grandchild = stack.flow('charging', { steps: [hold('/child'), post('charge', '/child/charge'), FAIL] });
      const child = stack.flow('between', { steps: [{ id: 'inner', workflow: grandchild }] });
      const { executionId } = await run('child', [{ id: 'kid', workflow: child, ...TWICE }]);
      expect([distinct('/child/charge'), bodies('/child/release')]).toEqual([1, ['1', '2']]);
      await retry(executionId);
      expect([distinct('/child/charge'), bodies('/child/release')]).toEqual([1, ['1', '2', '3', '4']]);
    },
  );

  test.concurrent("a TypeScript child's charge keeps its key too, and a retry of its parent is a hazard", async () => {
    stack.receiver.on('/code/down', () => ({ status: 503 }));
    const kid = { id: 'kid', workflow: 'code', with: { url: '${{ vars.URL }}/code', amount: 1 }, ...TWICE };
    const { executionId } = await run('of-code', [kid]);
    expect([keys('/code/charge').length, distinct('/code/charge')]).toEqual([2, 1]);
    const { hazards, repeated_steps } = await dryRun(executionId);
    expect([hazards[0].code, repeated_steps[0].path]).toEqual(['repeats_finished_work', 'charge']);
  });

  test.concurrent.each(['step', 'group'])(
    'a TypeScript child that refunds its charge is not tried again by its %s',
    async (kind) => {
      stack.receiver.on(`/saga-${kind}/down`, (_, count) => ({ status: count === 1 ? 503 : 200 }));
      const kid = { id: 'kid', workflow: 'saga', with: { url: `\${{ vars.URL }}/saga-${kind}` } };
      const { status } = await run(`saga-${kind}`, [
        { ...(kind === 'step' ? kid : { id: 'g', steps: [kid] }), ...TWICE },
      ]);
      expect([status, bodies(`/saga-${kind}/charge`).length]).toEqual(['FAILED', 1]);
    },
  );

  test.concurrent("a group's retry undoes what it repeats, and sends another input under another key", async () => {
    const second = { ...FAIL, if: 'steps.hold.output.body.id == 1' };
    const steps = [
      hold('/group'),
      post('label', '/group/label', {}, { id: HOLD_ID }),
      post('same', '/group/same'),
      second,
    ];
    expect((await run('group', [{ id: 'g', steps, ...TWICE }])).status).toBe('COMPLETED');
    expect([bodies('/group/release'), distinct('/group/label'), distinct('/group/same')]).toEqual([['1'], 2, 1]);
  });

  test.concurrent('a link to the execution is the same in a retry', async () => {
    const mend = broken('/link');
    const { executionId } = await run('link', [post('a', '/link', {}, '${{ execution }}')]);
    mend();
    await retry(executionId, LATEST);
    expect([keys('/link').length, distinct('/link')]).toEqual([2, 1]);
  });
});

describe('COMPLETED is consistent', () => {
  test.concurrent.each(['repeat', 'keep'])('a label for a hold that was undone is stale, until %s', async (choice) => {
    const base = `/stale-${choice}`;
    const mend = broken(`${base}/ship`);
    const label = post('label', `${base}/label`, { continueOnError: true }, { id: HOLD_ID });
    const { executionId } = await run(`stale-${choice}`, [hold(base), label, post('ship', `${base}/ship`)]);
    mend();
    expect(await planned(executionId)).toEqual(['hold']);
    expect((await retry(executionId)).error).toMatchObject({
      type: 'STALE',
      message: expect.stringMatching(/^label /),
    });
    expect(bodies(`${base}/ship`)).toHaveLength(1);
    expect(await planned(executionId, { [choice]: ['label'] })).toEqual(
      choice === 'keep' ? ['hold'] : ['hold', 'label'],
    );
    expect((await retry(executionId, { [choice]: ['label'] })).status).toBe('COMPLETED');
    expect(bodies(`${base}/label`)).toEqual(choice === 'keep' ? [{ id: 1 }] : [{ id: 1 }, { id: 3 }]);
  });

  test.concurrent('after an edit a read runs again, and a write is stale, in a finished child too', async () => {
    const save = (n: number, inChild: number) => {
      stack.flow('edited-kid', {
        steps: [post('same', '/edited/same'), post('pay', '/edited/pay', {}, { n: inChild })],
      });
      const steps = [
        { id: 'get', uses: 'http', with: { url: '${{ vars.URL }}/edited/get', query: { n } } },
        post('search', '/edited/search', { readOnly: true }, { n }),
        { id: 'own', uses: 'look', with: { n } },
        { id: 'kid', workflow: 'edited-kid' },
        post('last', '/edited/last'),
      ];
      return stack.flow('edited', { steps, output: '${{ steps.own.output.n }}' });
    };
    const mend = broken('/edited/last');
    const { executionId } = await stack.mcp.run(save(1, 1));
    mend();
    save(2, 2);
    expect((await retry(executionId, LATEST)).error.message).toMatch(/^kid\/pay has run with another input/);
    expect(await planned(executionId, { repeat: ['kid/pay'] })).toContain('pay');
    expect((await retry(executionId, { repeat: ['kid/pay'] })).result).toBe(2);
    const counts = ['get', 'search', 'same', 'pay'].map((name) => bodies(`/edited/${name}`).length);
    expect(counts).toEqual([2, 2, 1, 2]);
  });

  test.concurrent.each([
    ['skipped', (pay) => ({ ...pay, if: 'steps.hold.output.body.id == 1' }), /^pay has run, and would now be skipped/],
    [
      'left-out',
      (pay) => ({ id: 'g', steps: [pay], if: 'steps.hold.output.body.id == 1' }),
      /^g\/pay has run, and this run does not/,
    ],
    [
      'cut-off',
      (pay) => ({
        ...pay,
        with: { ...pay.with, url: '${{ vars.URL }}/slow', body: { id: HOLD_ID } },
        timeout: '1s',
        ...ONCE,
      }),
      /^pay did not finish/,
    ],
    [
      'recovered',
      (pay) => ({
        id: 'x',
        fail: 'No.',
        recover: { ...pay, id: undefined, with: { ...pay.with, body: { id: HOLD_ID } } },
      }),
      /^x has run/,
    ],
  ])('a write that is %s fails the retry', async (name, shape, message) => {
    stack.receiver.on('/slow', () => new Promise(() => undefined));
    const { executionId } = await run(name, [hold(`/${name}`), shape(post('pay', `/${name}/pay`)), FAIL]);
    expect((await retry(executionId, { accept: ['outcome_unknown'] })).error.message).toMatch(message);
    expect(bodies(`/${name}/pay`)).toHaveLength(name === 'cut-off' ? 0 : 1);
  });

  test.concurrent(
    'one item of a completed list is run again alone, and a path that names nothing is refused',
    async () => {
      const each = { id: 'each', forEach: '${{ range(12) }}', steps: [post('send', '/one', {}, { n: '${{ item }}' })] };
      const { executionId } = await run('one', [each]);
      expect(await stack.mcp.refusal('workflow_execution_retry', { executionId, repeat: ['each[12]'] })).toContain(
        'no step at',
      );
      const plan = await dryRun(executionId, { repeat: ['each[3]'] });
      expect([plan.repeated_steps.map(({ path }) => path), plan.kept_count, plan.hazards]).toEqual([
        ['each[3]/send'],
        11,
        [],
      ]);
      expect((await stack.cli('retry', executionId, '--repeat', 'each[3]')).code).toBe(0);
      await stack.mcp.finish(executionId);
      expect([bodies('/one').slice(12), distinct('/one')]).toEqual([[{ n: 3 }], 13]);
    },
  );
});

describe('what took effect is undone', () => {
  test.concurrent('when its check then fails', async () => {
    const { executionId } = await run('checked', [hold('/checked', { verify: [{ that: false }], ...TWICE })]);
    expect(bodies('/checked/release')).toEqual(['1']);
    expect((await stack.mcp.steps(executionId)).map(({ status }) => status)).toEqual(['FAILED', 'FAILED']);
    expect(await planned(executionId)).toEqual(['hold']);
    await retry(executionId);
    expect(bodies('/checked/release')).toEqual(['1', '2']);
  });

  test.concurrent("when the flow's timeout passes, in its child too, and a retry then goes on", async () => {
    const kid = stack.flow('late-kid', { steps: [hold('/late-kid'), { id: 'hear', wait: { signal: 'go' } }] });
    const executionId = await stack.mcp.start(
      stack.flow('late', { timeout: '15s', steps: [hold('/late'), { id: 'kid', workflow: kid }] }),
    );
    expect((await stack.mcp.finish(executionId)).status).toBe('TIMED_OUT');
    expect([bodies('/late-kid/release'), bodies('/late/release')]).toEqual([['1'], ['1']]);
    await stack.mcp.call('workflow_execution_retry', { executionId });
    await until(() => distinct('/late-kid/hold') === 2);
    await signal(`${executionId}/kid`, 'go');
    expect((await stack.mcp.finish(executionId)).status).toBe('COMPLETED');
  });

  test.concurrent.each([false, true])(
    'when a cancellation meets its call, unless interruptible is %s',
    async (interruptible) => {
      const base = `/meets-${interruptible}`;
      const step = hold(base, { interruptible });
      const answer = gate();
      stack.receiver.on(`${base}/hold`, () => answer.opened.then(() => ({ body: { id: 1 } })));
      // The call beside it shows when the cancellation has reached the worker.
      stack.receiver.on(`${base}/beside`, () => answer.opened);
      const executionId = await stack.mcp.start(
        stack.flow(`meets-${interruptible}`, {
          steps: [{ id: 'both', parallel: [step, post('beside', `${base}/beside`)] }, NAP],
        }),
      );
      await until(() => keys(`${base}/hold`).length + keys(`${base}/beside`).length === 2);
      await stop(executionId);
      await until(() => stack.receiver.callsTo(`${base}/${interruptible ? 'hold' : 'beside'}`)[0].aborted);
      answer.open();
      expect((await stack.mcp.finish(executionId)).status).toBe('CANCELED');
      expect(bodies(`${base}/release`)).toEqual(interruptible ? [] : ['1']);
    },
  );

  test.concurrent('and a cancellation drops the calls that a rate limit still holds back', async () => {
    const each = { id: 'each', forEach: '${{ range(8) }}', steps: [hold('/queued', { rateLimit: 'bank' })] };
    const executionId = await stack.mcp.start(stack.flow('queued', { steps: [each] }));
    await until(() => keys('/queued/hold').length > 0);
    await stop(executionId);
    expect((await stack.mcp.finish(executionId)).status).toBe('CANCELED');
    expect(keys('/queued/hold').length).toBeLessThan(8);
    expect(keys('/queued/release')).toHaveLength(keys('/queued/hold').length);
  });

  test.concurrent.each(['group', 'child'])('and a %s whose undo fails is not tried again', async (kind) => {
    broken(`/kept-${kind}/release`);
    const steps = [hold(`/kept-${kind}`), FAIL];
    const body = kind === 'group' ? { steps } : { workflow: stack.flow('kept-kid', { steps }) };
    await run(`kept-${kind}`, [{ id: 'outer', steps: [{ id: 'g', ...body, ...TWICE }], ...TWICE }]);
    expect(bodies(`/kept-${kind}/hold`)).toHaveLength(1);
  });
});

test.concurrent.each([
  ['wait', { wait: { signal: 'never' }, timeout: '10ms' }],
  ['group', { steps: [NAP], timeout: '10ms' }],
  ['loop', { loop: { until: false, max: 1 }, steps: [{ id: 'pass', set: 1 }] }],
])("a group's retry covers the failure of a %s", async (name, step) => {
  await run(`again-${name}`, [{ id: 'g', steps: [post('a', `/again-${name}`), { id: 'b', ...step }], ...TWICE }]);
  expect(bodies(`/again-${name}`)).toHaveLength(2);
});

describe('a signal that no step took', () => {
  async function failWithSignals(name: string, first: object) {
    const mend = broken(`/${name}/pay`);
    const hear = (id: string) => ({ id, wait: { signal: 'news' } });
    const steps = [
      first,
      hear('a'),
      { id: 'begin', wait: { signal: 'begin' } },
      post('pay', `/${name}/pay`),
      hear('b'),
    ];
    const executionId = await stack.mcp.start(
      stack.flow(name, { steps, output: '${{ [steps.a.output, steps.b.output] }}' }),
    );
    await waitingAt(executionId, 'a');
    for (const [signalName, input] of [['news', 1], ['news', 2], ['begin']])
      await signal(executionId, signalName, input);
    await stack.mcp.finish(executionId);
    return { executionId, mend };
  }

  test.concurrent('is carried through each retry', async () => {
    const { executionId, mend } = await failWithSignals('carried', post('first', '/carried/first'));
    await retry(executionId);
    mend();
    expect((await retry(executionId)).result).toEqual([1, 2]);
  });

  test.concurrent('is a hazard where a finished write is repeated', async () => {
    const { executionId } = await failWithSignals('dropped', hold('/dropped'));
    expect((await dryRun(executionId)).hazards).toEqual([
      { code: 'drops_messages', message: expect.stringContaining('"news"') },
    ]);
  });
});

test('an approval in the second attempt of a child is what its diagnosis offers', async () => {
  stack.receiver.on('/second', (_, count) => ({ status: count === 1 ? 503 : 200 }));
  const kid = stack.flow('second-kid', { steps: [post('a', '/second', ONCE), { id: 'ask', approval: {} }] });
  const executionId = await stack.mcp.start(stack.flow('second', { steps: [{ id: 'kid', workflow: kid, ...TWICE }] }));
  await waitingAt(`${executionId}/kid`, 'ask');
  const { diagnosis } = await stack.mcp.call('workflow_diagnose', { executionId });
  expect([diagnosis.code, diagnosis.nextActions[0].tool]).toEqual(['WAITING_FOR_INPUT', 'workflow_approve']);
  expect(diagnosis.evidence.join()).toContain('is on attempt 2');
});
