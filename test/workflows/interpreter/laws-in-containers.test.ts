/** Retries of containers and children that failed in part. The model test found each of these kinds. */
import { handler, helpersFor, QUICKLY } from '../../support/flows.js';
import { post, startStack, type Stack } from '../../support/stack.js';

let stack: Stack;
const { approve, bodies, broken, retry } = helpersFor(() => stack);
const dryRun = (executionId: string) => stack.mcp.call('workflow_execution_retry', { executionId, dryRun: true });
const HOLD_ID = '${{ steps.hold.output.body.id }}';
const FAIL = { id: 'fail', fail: 'No.' };

/** A write with an undo, whose id is the number of its call. */
function hold(base: string) {
  stack.receiver.on(`${base}/hold`, (_, id) => ({ body: { id } }));
  return post('hold', `${base}/hold`, { undo: handler(`${base}/release`) });
}

/** Keys for a call that times out at the receiver, the first `times` that it is made. */
function cutOff(path: string, times = 2) {
  stack.receiver.on(path, (_, count) => (count > times ? undefined : new Promise(() => undefined)));
  return { timeout: '2s', retry: { attempts: 2, ...QUICKLY } };
}

/** Runs the steps and then one that fails, this once. */
async function failAfter(name: string, steps: object[], more = {}) {
  const mend = broken(`/${name}/last`);
  const flow = stack.flow(name, { steps: [...steps, post('last', `/${name}/last`)], ...more });
  const { executionId } = await stack.mcp.run(flow);
  mend();
  return executionId;
}

beforeAll(async () => {
  stack = await startStack();
});

test.concurrent('a write in a group that is now skipped is stale on every retry', async () => {
  const group = { id: 'g', if: 'steps.hold.output.body.id == 1', steps: [post('pay', '/skipped/pay')] };
  const executionId = await failAfter('skipped', [hold('/skipped'), group]);
  expect([(await retry(executionId)).error.type, (await retry(executionId)).error?.type]).toEqual(['STALE', 'STALE']);
});

test.concurrent('a write in a group is stale when that is skipped, also if the first run had skipped it', async () => {
  const group = { id: 'g', if: 'steps.hold.output.body.id == 2', steps: [post('pay', '/again/pay')] };
  const { executionId } = await stack.mcp.run(stack.flow('again', { steps: [hold('/again'), group, FAIL] }));
  await retry(executionId);
  expect((await retry(executionId)).error.type).toBe('STALE');
});

test.concurrent('a plan names a write that was undone and has since been skipped', async () => {
  const pay = post('pay', '/since/pay', { if: 'steps.hold.output.body.id != 2', undo: handler('/since/refund') });
  const { executionId } = await stack.mcp.run(stack.flow('since', { steps: [hold('/since'), pay, FAIL] }));
  await retry(executionId);
  expect((await dryRun(executionId)).repeated_steps.map(({ path }) => path)).toEqual(['pay', 'hold']);
});

test.concurrent('a plan names the finished call of a failed step, in a child that starts afresh', async () => {
  const pay = post('pay', '/afresh/pay', { verify: [{ that: false }], retry: { attempts: 1 }, continueOnError: true });
  const workflow = stack.flow('afresh-kid', { steps: [pay] });
  const plan = await dryRun(await failAfter('afresh', [{ id: 'kid', workflow, undo: handler('/afresh/refund') }]));
  expect(plan.repeated_steps.map(({ path }) => path)).toEqual(['kid', 'pay']);
});

test.concurrent("a group's check is made again when what it reads has changed, and only then", async () => {
  const verify = (path: string, id: string) => [{ uses: 'http', with: handler(path, { id }).with }];
  const executionId = await failAfter('checked', [
    { id: 'same', steps: [post('a', '/checked/a')], verify: verify('/checked/same', '${{ output.status }}') },
    { id: 'g', steps: [hold('/checked')], verify: verify('/checked/check', '${{ output.body.id }}') },
  ]);
  await retry(executionId);
  expect([bodies('/checked/check'), bodies('/checked/same')]).toEqual([[{ id: 1 }, { id: 2 }], [{ id: 200 }]]);
});

describe('a container that went on after a failure', () => {
  test.concurrent('does again what was undone in it', async () => {
    const group = { id: 'g', steps: [hold('/undone'), FAIL], continueOnError: true };
    const executionId = await failAfter('undone', [group], { output: '${{ steps.hold.output.body.id }}' });
    expect((await retry(executionId)).result).toBe(2);
  });

  test.concurrent('runs on from its failed step if that has another input, and only then', async () => {
    broken('/reopened/pay', ({ id }) => id === 1);
    broken('/reopened/same');
    const steps = [
      post('a', '/reopened/a'),
      post('pay', '/reopened/pay', {}, { id: HOLD_ID }),
      post('b', '/reopened/b'),
    ];
    const executionId = await failAfter('reopened', [
      hold('/reopened'),
      { id: 'g', steps, continueOnError: true },
      { id: 'h', steps: [post('same', '/reopened/same')], continueOnError: true },
    ]);
    expect((await retry(executionId)).status).toBe('COMPLETED');
    expect(['a', 'pay', 'b', 'same'].map((name) => bodies(`/reopened/${name}`).length)).toEqual([1, 2, 1, 1]);
  });

  test.concurrent('is stale instead, if a finished branch has another input too', async () => {
    broken('/beside/fails');
    const parallel = ['fails', 'pay'].map((id) => post(id, `/beside/${id}`, {}, { id: HOLD_ID }));
    const executionId = await failAfter('beside', [hold('/beside'), { id: 'g', parallel, continueOnError: true }]);
    expect([(await retry(executionId)).error?.type, bodies('/beside/pay').length]).toEqual(['STALE', 1]);
  });

  test.concurrent('is stale instead, if its recover has written', async () => {
    broken('/both/pay', ({ id }) => id === 1);
    const group = { id: 'g', steps: [post('pay', '/both/pay', {}, { id: HOLD_ID })], recover: handler('/both/cash') };
    const executionId = await failAfter('both', [hold('/both'), group]);
    expect((await retry(executionId)).error?.message).toMatch(/^g\/recover stood in for work/);
    expect(bodies('/both/pay')).toHaveLength(1);
    expect((await retry(executionId, { repeat: ['g/recover'] })).status).toBe('COMPLETED');
  });

  test.concurrent('is stale if it is a child, and a write in it has been edited', async () => {
    const save = (n: number) => stack.flow('edited-kid', { steps: [post('pay', '/edited/pay', {}, { n }), FAIL] });
    const executionId = await failAfter('edited', [{ id: 'kid', workflow: save(1), continueOnError: true }]);
    save(2);
    expect((await retry(executionId, { useLatestDefinition: true })).error?.message).toMatch(/^kid\/pay has run/);
  });
});

test.concurrent.each([
  ['recover', 'g/recover', (path) => ({ steps: [FAIL], recover: handler(path) })],
  ['child', 'g/pay', (path) => ({ workflow: stack.flow('owed-kid', { steps: [post('pay', path)] }) })],
])('a repeat in a %s is still made after a retry that did not get there', async (kind, path, shape) => {
  const base = `/owed-${kind}`;
  const executionId = await failAfter(`owed-${kind}`, [hold(base), { id: 'g', ...shape(`${base}/pay`) }]);
  const mend = broken(`${base}/hold`);
  await retry(executionId, { repeat: [path] });
  mend();
  expect([(await retry(executionId)).status, bodies(`${base}/pay`).length]).toEqual(['COMPLETED', 2]);
});

test.concurrent("a plan names the write of a finished child's approval, which may be asked for again", async () => {
  const ask = { id: 'ask', approval: { message: 'Pay ${{ inputs.id }}?' }, write: [handler('/asks/pay')] };
  const workflow = stack.flow('asks-kid', { inputs: { id: {} }, steps: [ask] });
  const steps = [hold('/asks'), { id: 'kid', workflow, with: { id: HOLD_ID } }, FAIL];
  const executionId = await stack.mcp.start(stack.flow('asks', { steps }));
  await approve(`${executionId}/kid`, 'ask');
  await stack.mcp.finish(executionId);
  const plan = await dryRun(executionId);
  expect([plan.repeated_steps.at(-1).path, plan.hazards[0]?.code]).toEqual(['ask', 'repeats_finished_work']);
});

test.concurrent('a group whose retry could not undo its steps is not gone on from', async () => {
  broken('/stuck/release');
  const group = { id: 'g', steps: [hold('/stuck'), FAIL], retry: { attempts: 2, ...QUICKLY }, continueOnError: true };
  expect((await stack.mcp.run(stack.flow('stuck', { steps: [group] }))).status).toBe('FAILED');
});

test.concurrent(
  "after a retry, an undo still sees an earlier attempt's output and not that of the recover",
  async () => {
    broken('/first/release');
    const keys = {
      verify: [{ that: false }],
      retry: { attempts: 2, ...QUICKLY },
      recover: { set: { body: { id: 0 } } },
    };
    const step = { ...hold('/first'), ...keys, undo: handler('/first/release', { id: '${{ output.body.id }}' }) };
    stack.receiver.on('/first/hold', (_, id) => ({ status: id === 1 ? 200 : 404, body: { id } }));
    await retry((await stack.mcp.run(stack.flow('first', { steps: [step, FAIL] }))).executionId);
    expect(bodies('/first/release')).toEqual([{ id: 1 }, { id: 1 }]);
  },
);

test.concurrent('a rejection that the flow went on from stands for its question, and for no other', async () => {
  const ask = (id: string, message: string) => ({ id, approval: { message }, continueOnError: true });
  const steps = [hold('/no'), ask('same', 'Go?'), ask('other', `Pay ${HOLD_ID}?`), FAIL];
  const executionId = await stack.mcp.start(stack.flow('no', { steps }));
  for (const path of ['same', 'other']) await approve(executionId, path, { approved: false });
  await stack.mcp.finish(executionId);
  await stack.mcp.call('workflow_execution_retry', { executionId });
  await stack.mcp.call('workflow_run_wait', { executionId });
  const { waiting_for: waits } = await stack.mcp.call('workflow_status', { executionId });
  expect(waits.map(({ message }) => message)).toEqual(['Pay 2?']);
});

test.concurrent('a repeat inside a child whose output was written is refused, and not left to end STALE', async () => {
  const workflow = stack.flow('stored-kid', { steps: [post('pay', '/stored/pay')] });
  const executionId = await failAfter('stored', [{ id: 'kid', workflow, write: [handler('/stored/store')] }]);
  const refusal = await stack.mcp.refusal('workflow_execution_retry', { executionId, repeat: ['kid/pay'] });
  expect(refusal).toContain('only all of it');
});

describe('a write that may stand', () => {
  test.concurrent.each([
    ['write', (path) => post('a', '/get', { ...cutOff(path), readOnly: true, write: [handler(path)] })],
    ['recover', (path) => ({ ...FAIL, recover: { ...handler(path), ...cutOff(path) } })],
    ['group-recover', (path) => ({ id: 'g', steps: [FAIL], recover: { ...handler(path), ...cutOff(path) } })],
  ])('is a hazard where a %s was cut off', async (name, shape) => {
    const { hazards } = await dryRun(await failAfter(name, [shape(`/${name}/slow`)]));
    expect(hazards.map(({ code }) => code)).toEqual(['repeats_finished_work']);
  });

  test.concurrent("is stale where a child's recover was cut off, and the child has another input", async () => {
    const workflow = stack.flow('cut-kid', { inputs: { id: {} }, steps: [FAIL] });
    const recover = { ...handler('/cut/slow'), ...cutOff('/cut/slow') };
    const kid = { id: 'kid', workflow, with: { id: HOLD_ID }, recover, continueOnError: true };
    const executionId = await failAfter('cut', [hold('/cut'), kid]);
    expect((await retry(executionId)).error?.message).toMatch(/^kid did not finish, and may have taken effect/);
  });

  test.concurrent("is stale where a group's own write was cut off", async () => {
    // An answer that is not text fails the call, which has had its effect.
    stack.receiver.on('/own/store', () => ({ body: Buffer.from([0xff, 0xc0]) }));
    const group = { id: 'g', steps: [hold('/own')], write: [handler('/own/store', { id: '${{ output.body.id }}' })] };
    const executionId = await failAfter('own', [group]);
    expect((await retry(executionId)).error.message).toMatch(/^g did not finish, and may have taken effect/);
  });

  test.concurrent("is stale where a group's own write was cut off, and has been edited", async () => {
    stack.receiver.on('/reworded/store', () => ({ body: Buffer.from([0xff, 0xc0]) }));
    const group = (n: number) => ({
      id: 'g',
      steps: [{ id: 'a', set: 1 }],
      write: [handler('/reworded/store', { n })],
    });
    const { executionId } = await stack.mcp.run(stack.flow('reworded', { steps: [group(1)] }));
    stack.flow('reworded', { steps: [group(2)] });
    expect((await retry(executionId, { useLatestDefinition: true })).error.type).toBe('STALE');
  });

  test.concurrent('is named where an earlier attempt of a child came further than its last', async () => {
    stack.receiver.on('/further/get', (_, count) => ({ status: count === 1 ? 200 : 404 }));
    const get = post('get', '/further/get', { readOnly: true });
    const workflow = stack.flow('further-kid', { steps: [get, post('pay', '/further/pay'), FAIL] });
    const plan = await dryRun(
      await failAfter('further', [{ id: 'kid', workflow, retry: { attempts: 2, ...QUICKLY } }]),
    );
    expect([plan.repeated_steps.map(({ path }) => path), plan.hazards[0]?.code]).toEqual([
      ['pay'],
      'repeats_finished_work',
    ]);
  });
});
