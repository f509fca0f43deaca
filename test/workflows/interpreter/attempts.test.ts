/** What the laws ask of the attempts of a container or a child, and of a retry that ends early. */
import { handler, helpersFor, QUICKLY } from '../../support/flows.js';
import { post, startStack, type Stack } from '../../support/stack.js';
import { until } from '../../support/until.js';

let stack: Stack;
const { bodies, broken, keys, retry, stop } = helpersFor(() => stack);
const run = (name: string, steps: object[]) => stack.mcp.run(stack.flow(name, { steps }));
const TWICE = { retry: { attempts: 2, ...QUICKLY } };
const DRAFT = '${{ steps.draft.output.body }}';

/** A step that fails the first time. */
function shaky(base: string) {
  stack.receiver.on(`${base}/check`, (_, count) => ({ status: count === 1 ? 503 : 200 }));
  return post('check', `${base}/check`, { readOnly: true, retry: { attempts: 1 } });
}

/** A read that gives the number of its call. */
function draft(base: string) {
  stack.receiver.on(`${base}/draft`, (_, count) => ({ body: count }));
  return post('draft', `${base}/draft`, { readOnly: true });
}

async function mayStand(executionId: string) {
  const { evidence } = await stack.mcp.diagnose(executionId);
  return evidence.flatMap((line) => /may still stand: (.*)\.$/.exec(line)?.[1] ?? []);
}

beforeAll(async () => {
  stack = await startStack({
    settings: { http: { allow: ['127.0.0.1'] } },
    files: {
      'flows/saga.ts': `
        import { step } from 'steptrail/workflow';
        export async function saga({ url }: any) {
          const call = (id: string) => step(id, { uses: 'http', with: { url: url + '/' + id, body: {} }, retry: { attempts: 1 } });
          await call('charge');
          await call('check').catch(async (error) => {
            await call('refund');
            throw error;
          });
        }`,
    },
  });
});

test.concurrent('a write is compared by its last call, also if the run ended in the backoff after that', async () => {
  const pay = post('pay', '/backoff/pay', { verify: [{ that: 'false' }], retry: { attempts: 2, delay: '1h' } }, DRAFT);
  const executionId = await stack.mcp.start(stack.flow('backoff', { steps: [draft('/backoff'), pay] }));
  await until(async () => (await stack.mcp.steps(executionId)).some(({ attempt }) => attempt === 2));
  await stop(executionId);
  await stack.mcp.finish(executionId);
  await stack.mcp.call('workflow_execution_retry', { executionId, repeat: ['draft'] });
  await until(async () => bodies('/backoff/pay').length > 1 || (await stack.mcp.status(executionId)) === 'FAILED');
  expect(bodies('/backoff/pay')).toEqual([1]);
  expect((await stack.mcp.finish(executionId)).error.type).toBe('STALE');
});

describe('a write of a failed attempt', () => {
  const stepsOf = (base: string) => [
    draft(base),
    post('same', `${base}/same`),
    post('other', `${base}/other`, {}, { text: DRAFT }),
    post('skipped', `${base}/skipped`, { if: 'steps.draft.output.body == 1' }),
    post('undone', `${base}/undone`, { undo: handler(`${base}/undo`) }, { text: DRAFT }),
    shaky(base),
  ];
  const wrappers = {
    group: (steps) => ({ steps, ...TWICE }),
    child: (steps) => ({ workflow: stack.flow('kid', { steps }), ...TWICE }),
    'child-in-group': (steps) => ({ steps: [{ id: 'k', workflow: stack.flow('inner', { steps }) }], ...TWICE }),
    'group-in-child': (steps) => ({ workflow: stack.flow('outer', { steps: [{ id: 'k', steps, ...TWICE }] }) }),
  };

  test.concurrent.each(Object.keys(wrappers))('is named after a %s has completed without it', async (kind) => {
    const { executionId, status } = await run(kind, [{ id: 'g', ...wrappers[kind](stepsOf(`/${kind}`)) }]);
    expect([status, bodies(`/${kind}/other`)]).toEqual(['COMPLETED', [{ text: 1 }, { text: 2 }]]);
    expect((await mayStand(executionId)).join().match(/step \d+ "\w+"/g)).toEqual([
      'step 3 "other"',
      'step 4 "skipped"',
    ]);
  });

  test.concurrent('is not taken for a branch or an item that had succeeded', async () => {
    stack.receiver.on('/kept/item', ({ body }) => ({
      status: body.item === 1 && bodies('/kept/item').length < 3 ? 404 : 200,
    }));
    const { executionId, status } = await run('kept', [
      { id: 'both', parallel: [post('pay', '/kept/pay'), shaky('/kept')], ...TWICE },
      { id: 'each', forEach: [0, 1], steps: [post('one', '/kept/item', {}, { item: '${{ item }}' })], ...TWICE },
    ]);
    expect([status, bodies('/kept/item').length, await mayStand(executionId)]).toEqual(['COMPLETED', 3, []]);
  });
});

describe('a child that sends its start time', () => {
  const charge = (base: string) => post('charge', `${base}/charge`, {}, { at: '${{ execution.startedAt }}' });
  const counts = (base: string) => [keys(`${base}/charge`).length, new Set(keys(`${base}/charge`)).size];

  test.concurrent('has one key in all its attempts, and so has its own child', async () => {
    const below = stack.flow('below', { steps: [charge('/below')] });
    const workflow = stack.flow('timed', { steps: [charge('/timed'), { id: 'k', workflow: below }, shaky('/timed')] });
    expect((await run('timed-top', [{ id: 'kid', workflow, ...TWICE }])).status).toBe('COMPLETED');
    expect([...counts('/timed'), ...counts('/below')]).toEqual([2, 1, 2, 1]);
    expect(bodies('/below/charge')[0].at > bodies('/timed/charge')[0].at).toBe(true);
  });

  test.concurrent("keeps that key through a retry of its parent, and its group's attempts there", async () => {
    broken('/retried/check', () => bodies('/retried/check').length < 4);
    const kid = { id: 'kid', workflow: stack.flow('early', { steps: [charge('/early')] }) };
    const late = stack.flow('late', { steps: [charge('/late'), post('check', '/retried/check')] });
    const { executionId } = await run('retried', [{ id: 'g', steps: [kid, { id: 'b', workflow: late }], ...TWICE }]);
    expect((await retry(executionId)).status).toBe('COMPLETED');
    expect([...counts('/early'), ...counts('/late')]).toEqual([3, 1, 3, 1]);
  });
});

test.concurrent('a child is not tried again whose own TypeScript child has compensated', async () => {
  shaky('/deep');
  const workflow = stack.flow('middle', {
    steps: [{ id: 's', workflow: 'saga', with: { url: '${{ vars.URL }}/deep' } }],
  });
  const { status } = await run('deep', [{ id: 'kid', workflow, ...TWICE }]);
  expect([status, bodies('/deep/charge').length]).toEqual(['FAILED', 1]);
});

test.concurrent('a retry that fails undoes the kept steps that it had not reached, or names them', async () => {
  const undoing = (id: string, body: string) => {
    stack.receiver.on(`/short/${id}`, () => ({ body: id }));
    return post(id, `/short/${id}`, { undo: handler('/short/undo', { of: body }) });
  };
  const { executionId } = await run('short', [
    undoing('a', '${{ output.body }}'),
    post('mail', '/short/mail'),
    undoing('b', '${{ output.body }}'),
    undoing('c', '${{ steps.c.output.body }}'),
    undoing('d', '${{ steps.mail.output.status }}'),
    { id: 'g', steps: [post('e', '/short/e')], undo: handler('/short/undo', { of: 'g' }) },
  ]);
  const mend = broken('/short/mail');
  expect((await retry(executionId, { repeat: ['mail'] })).status).toBe('FAILED');
  expect(bodies('/short/undo').map(({ of }) => of)).toEqual(['c', 'b', 'a']);
  expect(await mayStand(executionId)).toEqual(['step 5 "d"', 'step 6 "e"']);
  mend();
  expect((await retry(executionId)).status).toBe('COMPLETED');
  expect(['a', 'b', 'c', 'd', 'e'].map((id) => new Set(keys(`/short/${id}`)).size)).toEqual([2, 2, 2, 1, 1]);
});

describe('an undo is not run with other values than its step had', () => {
  const LATEST = { useLatestDefinition: true };

  test.concurrent('where a retry with an edited flow fails before that step', async () => {
    const save = (account: string) =>
      stack.flow('edited', {
        steps: [
          post('mail', '/edited/mail'),
          post('hold', '/edited/hold', { undo: handler('/edited/release', { account }) }, { account }),
        ],
      });
    const { executionId } = await stack.mcp.run(save('ann'));
    save('bob');
    broken('/edited/mail');
    expect((await retry(executionId, { ...LATEST, repeat: ['mail'] })).status).toBe('FAILED');
    expect([bodies('/edited/release'), await mayStand(executionId)]).toEqual([[], ['step 2 "hold"']]);
  });

  test.concurrent.each(['step', 'group', 'child'])('where the caller has kept a stale write: %s', async (kind) => {
    const base = `/refund-${kind}`;
    const pay = post('pay', `${base}/pay`, {}, { amount: DRAFT });
    const undo = handler(`${base}/undo`, { amount: DRAFT });
    const steps = [post('pay', `${base}/pay`, {}, { amount: '${{ inputs.amount }}' })];
    const child = stack.flow(`payer-${kind}`, { inputs: { amount: { type: 'integer' } }, steps });
    const around = kind === 'group' ? { steps: [pay] } : { workflow: child, with: { amount: DRAFT } };
    const { executionId } = await run(`refund-${kind}`, [
      draft(base),
      kind === 'step' ? { ...pay, undo } : { id: 'g', ...around, undo },
      post(
        'hold',
        `${base}/hold`,
        { undo: handler(`${base}/undo`, { of: '${{ output.status }}' }) },
        { amount: DRAFT },
      ),
      post('mail', `${base}/mail`),
    ]);
    broken(`${base}/mail`);
    const keep = [kind === 'step' ? 'pay' : 'g/pay', 'hold'];
    expect((await retry(executionId, { repeat: ['draft', 'mail'], keep })).status).toBe('FAILED');
    expect([bodies(`${base}/pay`), bodies(`${base}/mail`).length]).toEqual([[{ amount: 1 }], 2]);
    const diagnosis = await stack.mcp.diagnose(executionId);
    expect([bodies(`${base}/undo`), diagnosis.code]).toEqual([[{ of: 200 }], 'UNDO_FAILED']);
    expect(JSON.stringify(diagnosis)).toContain('The undo was not run');
  });

  test.concurrent("and a group's retry does not repeat the step that then stands", async () => {
    const pay = post('pay', '/twice/pay', { undo: handler('/twice/undo', { amount: DRAFT }) }, { amount: DRAFT });
    const { executionId } = await run('twice', [
      draft('/twice'),
      { id: 'g', steps: [pay, post('mail', '/twice/mail')], ...TWICE },
    ]);
    const mend = broken('/twice/mail');
    const kept = { repeat: ['draft', 'g/mail'], keep: ['g/pay'] };
    expect((await retry(executionId, kept)).status).toBe('FAILED');
    mend();
    expect((await retry(executionId, { keep: ['g/pay'] })).status).toBe('COMPLETED');
    expect([bodies('/twice/pay'), bodies('/twice/undo')]).toEqual([[{ amount: 1 }], []]);
  });
});
