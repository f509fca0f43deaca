/** A namespace in the middle of an incident, for incident.slow.ts. */
import { setTimeout as delay } from 'node:timers/promises';
import type { Foreign } from '../support/foreign.js';
import { post, type Stack } from '../support/stack.js';
import { until } from '../support/until.js';

export const FILES = {
  'actions/think.ts': `
    import { defineAction } from 'steptrail/action';
    export default defineAction({ run: () => ({ usage: { inputTokens: 900, outputTokens: 100, costUsd: 0.25 } }) });`,
};

export const ONCE = { retry: { attempts: 1 } };
export const QUOTES = 12;

const times = <T>(count: number, each: (index: number) => Promise<T>) =>
  Promise.all(Array.from({ length: count }, (_, index) => each(index)));

/** One cause with two variants. No two runs have the same text. */
async function failCharges({ mcp, flow }: Stack) {
  flow('charge', {
    inputs: {
      field: { type: 'string' },
      order: { type: 'integer', default: 0 },
      note: { type: 'string', default: '' },
    },
    steps: [{ id: 'check', fail: "Cannot convert '${{ inputs.field }}' in order ${{ inputs.order }}" }],
  });
  await times(7, (n) =>
    mcp.run(
      'charge',
      { field: n < 4 ? 'currency' : 'amount', order: 100 + n, note: `Parcel for Zoë-${n}` },
      { executionId: `charge-${n}` },
    ),
  );
}

/** Two of its thirty items fail, each of which has two steps. */
async function failItems({ mcp, flow, receiver }: Stack) {
  receiver.on('/rows', ({ body }) => ({
    status: [17, 24].includes(body.n) ? 422 : 200,
    body: { ref: `ref-${body.n}` },
  }));
  flow('import', {
    inputs: { rows: { type: 'array' } },
    steps: [
      {
        id: 'rows',
        forEach: "${{ inputs.rows.map(row, {'n': row.n, 'sku': 'SKU-' + row.code}) }}",
        steps: [{ id: 'tidy', set: '${{ item.n }}' }, post('save', '/rows', ONCE, { n: '${{ item.n }}' })],
      },
    ],
  });
  const rows = Array.from({ length: 30 }, (_, n) => ({ n, code: `x${n}` }));
  await mcp.run('import', { rows }, { executionId: 'import-1', labels: { customer: 'Ng & Sons' } });
}

async function failSaga({ mcp, flow, receiver }: Stack) {
  receiver.on('/refund', () => ({ status: 409, body: { reason: 'The payment is already settled' } }));
  const script =
    'for (let n = 1; n <= 300; n++) console.error(`line ${n} of the log`); console.log("half done"); process.exitCode = 3';
  const undo = (path: string) => ({ undo: { ...post('', path, ONCE), id: undefined } });
  flow('ship', {
    steps: [
      post('hold', '/hold', { name: 'Hold the stock', ...undo('/release') }),
      post('pay', '/pay', { name: 'Take the payment', ...undo('/refund') }),
      { id: 'label', name: 'Print the label', uses: 'command', with: { argv: ['node', '-e', script] }, ...ONCE },
    ],
  });
  await mcp.run('ship', {}, { executionId: 'ship-1', labels: { order: '48151', customer: 'Ng & Sons' } });
}

/** In one project a job fails on an asset and a later job completes. In the other a job goes on without one. */
async function failAssets({ mcp, flow, receiver }: Stack) {
  receiver.on('/images', ({ body }) => ({ status: body.scene === 2 ? 400 : 200 }));
  const render = (more: object) => ({
    inputs: { scenes: { type: 'array' } },
    steps: [
      {
        id: 'render',
        name: 'Render the scenes',
        forEach: '${{ inputs.scenes }}',
        segment: 'item',
        steps: [post('image', '/images', { asset: 'image', ...ONCE, ...more }, { scene: '${{ item }}' })],
      },
    ],
  });
  await mcp.run(flow('scenes', render({})), { scenes: [1, 2, 3] }, { projectId: 'tides', executionId: 'tides-1' });
  await mcp.run('scenes', { scenes: [4] }, { projectId: 'tides', executionId: 'tides-2' });
  await mcp.run(flow('drafts', render({ continueOnError: true })), { scenes: [1, 2] }, { projectId: 'dunes' });
}

async function failSchedule({ mcp, flow }: Stack) {
  const workflowIdentifier = flow('nightly', { steps: [{ id: 'export', fail: 'The warehouse is read-only' }] });
  const manage = (action: string, more = {}) =>
    mcp.call('workflow_schedule_manage', { action, scheduleId: 'nightly', ...more });
  await manage('set', { workflowIdentifier, cron: '0 3 29 2 *', overlap: 'allow_all' });
  // Two runs that are triggered within one second would share an id.
  await until(async () => {
    if ((await mcp.call('workflow_schedule_list')).schedules[0]?.fault) return true;
    await manage('trigger');
    await delay(1100);
    return false;
  });
}

/** Its step `price` is quick at first, and then slow. */
export async function slowDown({ mcp, flow, receiver }: Stack) {
  flow('quote', { steps: [post('price', '/price'), { id: 'word', uses: 'think' }] });
  await times(QUOTES, () => mcp.run('quote'));
  const { steps } = await mcp.call('workflow_stats', { workflowIdentifier: 'quote' });
  // Far slower than it was, however loaded the machine is.
  receiver.on('/price', () => delay(1000 + 3 * Math.max(...steps.map(({ p95Ms }) => p95Ms))));
  await times(QUOTES, () => mcp.run('quote'));
}

export async function stageIncident(stack: Stack, theirs: Foreign) {
  await Promise.all([
    ...[failCharges, failItems, failSaga, failAssets, failSchedule].map((stage) => stage(stack)),
    // A warning: it will time out before it wakes.
    theirs.start('sleeps', [], { workflowId: 'renewal', workflowExecutionTimeout: '1 day' }),
    // Not checked: health replays only a few runs of a type.
    times(5, () => theirs.start('sleeps')),
    ...[1, 2, 3].map(async (n) => theirs.handle(await theirs.start('greets', [`guest ${n}`])).result()),
  ]);
}
