import { handler, helpersFor, QUICKLY } from '../support/flows.js';
import { gate } from '../support/receiver.js';
import { post, startStack, type Stack } from '../support/stack.js';
import { until } from '../support/until.js';
import { temporalClientOf } from './support.js';

let stack: Stack;
const { approve, bodies, broken, keys, outline, retry } = helpersFor(() => stack);

const CODE = `
import { step } from 'steptrail/workflow';
export async function coded({ url, options }) {
  const first = await step('first', { uses: 'http', with: { url: url + '/coded' }, local: true, ...options });
  await step('second', { uses: 'http', with: { url: url + '/coded' }, local: true, verify: [{ that: () => true }] });
  return first.status;
}`;

beforeAll(async () => {
  stack = await startStack({
    files: {
      'flows/coded.ts': CODE,
      'actions/look.ts': `
        import { defineAction } from 'steptrail/action';
        export default defineAction({ readOnly: true, run: (input) => input });`,
    },
    settings: { http: { allow: ['127.0.0.1'] }, rateLimits: { api: { limit: 5, per: '1s' } } },
    env: { STEPTRAIL_SECRET_TOKEN: 'hunter2-hunter2' },
  });
});

/** The types of the ordinary activities in a run's history. */
const ordinary = async (executionId: string) =>
  (await stack.history(executionId)).events.flatMap(
    (event) => event.activityTaskScheduledEventAttributes?.activityType.name ?? [],
  );

const shapeOf = ({ path, type, status, attempt, error, substeps }) => ({
  ...{ path, type, status, attempt, error: error?.type },
  substeps: substeps.map(({ kind, name, status: own }) => [kind, name, own]),
});

test('a local flow has the tree, the values and the retries of an ordinary one', async () => {
  async function play(name: string, local: boolean) {
    stack.receiver.on(`/${name}`, ({ body }, count) => (count === 1 ? { status: 503 } : { body }));
    stack.receiver.on(`/${name}-gone`, () => ({ status: 404 }));
    const checked = { retry: QUICKLY, verify: [{ that: 'output.body == 7' }], write: [handler(`/${name}-log`)] };
    const steps = [
      post('fetch', `/${name}`, checked, 7),
      post('gone', `/${name}-gone`, { recover: handler(`/${name}-spare`) }),
    ];
    const run = await stack.mcp.run(stack.flow(name, { local, steps, output: '${{ steps.fetch.output.body }}' }));
    const second = await stack.mcp.call('workflow_execution_get_step', { executionId: run.executionId, ordinal: 2 });
    return { run, second, tree: (await stack.mcp.steps(run.executionId)).map(shapeOf) };
  }
  const [plain, local] = await Promise.all([play('plain', false), play('local', true)]);
  expect(local.run).toMatchObject({ status: 'COMPLETED', result: 7 });
  expect(local.tree).toEqual(plain.tree);
  expect(local.tree.map(({ status }) => status)).toEqual(['FAILED', 'COMPLETED', 'COMPLETED']);
  expect(JSON.stringify(local.second)).toContain(`${stack.receiver.url}/local"`);
  expect(keys('/local')).toEqual([expect.any(String), keys('/local')[0]]);
  expect(new Set(await ordinary(local.run.executionId))).toEqual(new Set(['steptrail.checkpoint']));
});

test('a secret reaches the receiver, and not the marker that holds the input', async () => {
  stack.receiver.on('/secret', ({ headers }) => ({ body: headers.authorization }));
  const given = { url: '${{ vars.URL }}/secret', headers: { authorization: '${{ secrets.TOKEN }}' } };
  const name = stack.flow('secret', { steps: [{ id: 'call', uses: 'http', with: given, local: true }] });
  const { status, executionId } = await stack.mcp.run(name);
  expect([status, stack.receiver.callsTo('/secret')[0].headers.authorization]).toEqual([
    'COMPLETED',
    'hunter2-hunter2',
  ]);
  expect((await stack.history(executionId)).text).not.toContain('hunter2');
});

test('step() takes `local`, and refuses what a local call cannot honour', async () => {
  const url = stack.receiver.url;
  const run = await stack.mcp.run('coded', { url });
  expect(run).toMatchObject({ status: 'COMPLETED', result: 200 });
  expect(await outline(run.executionId)).toEqual(['first COMPLETED', 'second COMPLETED']);
  expect(await ordinary(run.executionId)).toEqual([]);
  const refused = await stack.mcp.run('coded', { url, options: { retry: { attempts: 1 } } });
  expect(refused.error.message).toContain('`attempts: 1` promises at most one call');
});

test.each([
  [{ local: true, retry: { attempts: 1 } }, {}, /at most one call.*Leave one of them out/],
  [{ local: true, rateLimit: 'api' }, {}, /rate limit works on a task queue/],
  [{ local: true, timeout: '61s' }, {}, /a fixed 1m or less/],
  [{ local: true, timeout: '${{ "1s" }}' }, {}, /a fixed 1m or less/],
  [{ retry: { attempts: 1 } }, { local: true }, /give this step `local: false`/],
  [{ uses: undefined, with: undefined, set: 1, local: true }, {}, /belongs only beside `uses`/],
])('%j in a flow with %j is refused', async (keysOfStep, top, message) => {
  const definition = JSON.stringify({ name: 'refused', ...top, steps: [post('a', '/refused', keysOfStep)] });
  const { problems } = await stack.mcp.call('workflow_validate', { definition });
  expect(problems).toEqual([expect.objectContaining({ message: expect.stringMatching(message) })]);
});

test('a cancellation that comes during the last local step undoes those that ran', async () => {
  const held = gate();
  stack.receiver.on('/last', () => held.opened);
  const steps = [post('first', '/first', { undo: handler('/first-undone') }), post('last', '/last')];
  const executionId = await stack.mcp.start(stack.flow('cancelled', { local: true, steps }));
  await until(() => bodies('/last').length > 0);
  await (await temporalClientOf(stack)).handle(executionId).cancel();
  held.open();
  expect((await stack.mcp.finish(executionId)).status).toBe('CANCELED');
  expect([bodies('/first').length, bodies('/first-undone').length]).toEqual([1, 1]);
  expect(await outline(executionId)).toEqual(['first COMPLETED', 'last COMPLETED']);
});

const get = (id: string, path: string) => ({ id, uses: 'http', with: { url: `\${{ vars.URL }}${path}` } });

test.each([
  ['a built-in read', 0, get('only', '/read')],
  ['an action that only reads', 0, { id: 'only', uses: 'look' }],
  ['a step that only reads', 0, post('only', '/write', { readOnly: true })],
  ['a write', 1, post('only', '/write')],
  ['a read with an undo', 1, { id: 'only', uses: 'look', undo: handler('/undone') }],
])('a run that ends with %s takes %i checkpoints', async (what, count, step) => {
  const { executionId } = await stack.mcp.run(stack.flow(what.replaceAll(' ', '-'), { local: true, steps: [step] }));
  expect(await outline(executionId)).toEqual(['only COMPLETED']);
  expect(await ordinary(executionId)).toHaveLength(count);
});

test('a cancellation that comes during a last local read undoes the steps before it', async () => {
  const held = gate();
  stack.receiver.on('/last-read', () => held.opened);
  const steps = [post('first', '/booked', { local: false, undo: handler('/unbooked') }), get('last', '/last-read')];
  const executionId = await stack.mcp.start(stack.flow('cancelled-read', { local: true, steps }));
  await until(() => bodies('/last-read').length > 0);
  await (await temporalClientOf(stack)).handle(executionId).cancel();
  held.open();
  expect((await stack.mcp.finish(executionId)).status).toBe('CANCELED');
  expect([bodies('/booked').length, bodies('/unbooked').length]).toEqual([1, 1]);
});

test('an approval is stored before a local step acts on it', async () => {
  const held = gate();
  stack.receiver.on('/approved', () => held.opened);
  const steps = [{ id: 'gate', approval: {} }, post('act', '/approved')];
  const executionId = await stack.mcp.start(stack.flow('approved', { local: true, steps }));
  const approving = approve(executionId, 'gate');
  await until(() => bodies('/approved').length > 0);
  expect(await outline(executionId)).toEqual(['gate COMPLETED']);
  held.open();
  await approving;
  expect((await stack.mcp.finish(executionId)).status).toBe('COMPLETED');
});

test('a retry keeps the local steps that had finished', async () => {
  const mend = broken('/broken');
  const name = stack.flow('retried', { local: true, steps: [post('a', '/kept'), post('b', '/broken')] });
  const { executionId, status } = await stack.mcp.run(name);
  expect([status, (await stack.mcp.diagnose(executionId)).code]).toEqual(['FAILED', 'STEP_FAILED']);
  mend();
  expect((await retry(executionId)).status).toBe('COMPLETED');
  expect([bodies('/kept').length, new Set(keys('/broken')).size]).toEqual([1, 1]);
});

test('a local step that runs out of time is TIMED_OUT, and its request is given up', async () => {
  stack.receiver.on('/never', () => gate().opened);
  const steps = [post('slow', '/never', { local: true, timeout: '1s', retry: { attempts: 2, ...QUICKLY } })];
  const { executionId, error } = await stack.mcp.run(stack.flow('late', { steps }));
  expect(error.type).toBe('TIMEOUT');
  expect(await outline(executionId)).toEqual(['slow TIMED_OUT', 'slow TIMED_OUT']);
  await until(() => stack.receiver.callsTo('/never').every(({ aborted }) => aborted));
});

test.each([
  ['timed', { steps: [{ id: 'all', timeout: '1m', steps: [post('a', '/ordinary')] }] }],
  ['slotted', { concurrency: { limit: 1 }, steps: [post('a', '/ordinary')] }],
  ['cleaning', { steps: [{ id: 'no', fail: 'No.' }], onFailure: [post('a', '/ordinary')] }],
])('the step of the flow %s is an ordinary activity', async (name, definition) => {
  const { executionId } = await stack.mcp.run(stack.flow(name, { local: true, ...definition }));
  expect(await ordinary(executionId)).toEqual(['http']);
});

describe('a local write waits for earlier local steps to be stored', () => {
  const STATUS = { status: '${{ steps.read.output.status }}' };
  const read = { id: 'read', uses: 'http', with: { url: '${{ vars.URL }}/read' } };
  const write = (body?: unknown, more = {}) => post('write', '/write', more, body);
  const cases: [when: string, waits: boolean, steps: object[]][] = [
    ['it sends what they gave', true, [read, write(STATUS)]],
    ['that came through a set', true, [read, { id: 'v', set: STATUS }, write('${{ steps.v.output }}')]],
    ['its condition reads them', true, [read, write(1, { if: 'steps.read.output.status == 200' })]],
    ['its list came from them', true, [read, { id: 'each', forEach: [STATUS], steps: [write('${{ item }}')] }]],
    ['it stores their output', true, [{ ...read, write: [handler('/write', '${{ output.status }}')] }]],
    [
      'it recovers from them',
      true,
      [{ ...read, verify: [{ that: false }], retry: { attempts: 2, ...QUICKLY }, recover: handler('/write') }],
    ],
    ['it reads nothing of theirs', false, [read, { id: 'v', set: 1 }, write('${{ steps.v.output }}')]],
    ['what it reads is stored', false, [{ ...read, local: false }, post('other', '/write'), write(STATUS)]],
    ['its step only reads', false, [read, write(STATUS, { readOnly: true }), post('other', '/write')]],
    ['its action only reads', false, [read, { id: 'look', uses: 'look', with: STATUS }, post('other', '/write')]],
  ];

  test.concurrent.each(cases)('where %s: %s', async (when, waits, steps) => {
    const { executionId, status } = await stack.mcp.run(stack.flow(when.replaceAll(' ', '-'), { local: true, steps }));
    // One checkpoint comes before the run ends, and another after 2 s of local work on a slow machine.
    const starts = (await stack.mcp.steps(executionId)).map(({ startedAt }) => Date.parse(startedAt));
    const counts = waits ? [2, 3] : [1, ...(starts.at(-1)! - starts[0] >= 2000 ? [2, 3] : [])];
    const checkpoints = (await ordinary(executionId)).filter((type) => type === 'steptrail.checkpoint');
    expect(status).toBe('COMPLETED');
    expect(counts).toContain(checkpoints.length);
  });
});
