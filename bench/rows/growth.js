/** Runs that are wide, or that carry much. docs/internals/scale.md gives the method. */
import assert from 'node:assert/strict';
import { mapLimited } from '../../dist/core/map-limited.js';
import { time, whole } from '../measure.js';
import { until } from '../support/lab.js';
import { call, each, megabytes, onSite, peakBytes, residentBytes, STORE } from '../support/site.js';

export const row = (work, site, measure) => ({
  isOptIn: true,
  work,
  against: '',
  measure: () => onSite(site, measure),
});

function assertResult({ status, result, error }, expected) {
  assert.equal(status, 'COMPLETED', error?.message);
  assert.deepEqual(result, expected);
}

/** The cells of a row that runs the flow `main` once. */
export const giving =
  (expected) =>
  async ({ run, worker }) => {
    const ran = await run('main');
    assertResult(ran, expected);
    return { ours: time(ran.ms), result: `${ran.chain.text}; the worker's peak was ${megabytes(peakBytes(worker))}` };
  };

const fiftyOfFifty = (step) => ({
  steps: [each('outer', 50, 50, { ...each('inner', 50, 50, step), as: 'innerItem' })],
  output: '${{ steps.outer.output.map(row, size(row)) }}',
});

const nested = row(
  'A `forEach` of 50 in a `forEach` of 50, each 50 at a time, of a 2 s action',
  { flows: { main: fiftyOfFifty(call('one', 'rest', { n: 2000 })) } },
  giving(Array(50).fill(50)),
);

const AT_ONCE = `
import { defineWorkflow, step } from 'steptrail/workflow';
export default defineWorkflow({
  run: async () => (await Promise.all(Array.from({ length: 2500 }, () => step('one', { uses: 'rest', with: { n: 2000 } })))).length,
});
`;

const wide = row(
  '2,500 calls of `step()` at once, of a 2 s action',
  { files: { 'flows/main.ts': AT_ONCE } },
  giving(2500),
);

const cancel = row(
  'The same lists of children that sleep for a day, cancelled once no more start',
  {
    flows: {
      main: fiftyOfFifty({ id: 'one', workflow: 'sleeper' }),
      sleeper: { steps: [{ id: 'nap', sleep: '1d' }] },
    },
  },
  async ({ mcp, client }) => {
    const executionId = await mcp.start('main');
    const handle = client.workflow.getHandle(executionId);
    const children = await until('the run to come to rest', async () => {
      const { pendingChildren, pendingWorkflowTask } = (await handle.describe()).raw;
      const haveStarted = pendingChildren.length > 1000 && pendingChildren.every(({ runId }) => runId);
      return haveStarted && !pendingWorkflowTask && pendingChildren.length;
    });
    const began = performance.now();
    await handle.cancel();
    assert.equal((await mcp.finish(executionId)).status, 'CANCELED');
    const ours = time(performance.now() - began);
    await until('all to close', async () => (await client.workflow.count('CloseTime IS NULL')).count === 0);
    return { ours, result: `${whole(children)} children were pending, and none is left` };
  },
);

const undos = row(
  '2,500 items, each with an undo that reads one field of a 400 KB output, and then a failure',
  {
    env: STORE,
    flows: {
      main: {
        steps: [
          call('big', 'make', { n: 400_000 }),
          each('all', 2500, 50, {
            ...call('one', 'increment', {}),
            undo: { uses: 'increment', with: { n: '${{ steps.big.output.id }}' } },
          }),
          { id: 'end', fail: 'On purpose.' },
        ],
      },
    },
  },
  async ({ run, worker, client }) => {
    const { ms, status, error, chain, executionId } = await run('main');
    assert.deepEqual([status, error.message], ['FAILED', 'On purpose.']);
    const { events } = await client.workflow.getHandle(executionId).fetchHistory();
    const lastUndo = events.findLast((event) => event.activityTaskCompletedEventAttributes);
    assert.equal(
      Buffer.from(lastUndo.activityTaskCompletedEventAttributes.result.payloads[0].data).toString(),
      '{"n":8}',
    );
    return { ours: time(ms), result: `${chain.text}; the worker's peak was ${megabytes(peakBytes(worker))}` };
  },
);

const parentOf = (bulk) => ({
  steps: [{ id: 'bulk', if: 'false', set: bulk }, each('all', 300, 20, { id: 'one', workflow: 'child' })],
  output: '${{ size(steps.all.output) }}',
});

const children = row(
  '300 one-step children of a parent whose definition is 100 KB, and of a small one',
  {
    flows: {
      large: parentOf('x'.repeat(100_000)),
      small: parentOf('x'),
      child: { steps: [call('one', 'increment', {})] },
    },
  },
  async ({ run }) => {
    const [large, small] = [await run('large'), await run('small')];
    for (const ran of [large, small]) assertResult(ran, 300);
    return { ours: time(large.ms), result: `${large.chain.text}, against ${megabytes(small.chain.bytes)}` };
  },
);

const slow = row(
  '3,000 items of 55 to 65 s, 500 at a time',
  {
    flows: {
      main: {
        steps: [each('all', 3000, 500, call('one', 'rest', { n: '${{ 55000 + item % 11 * 1000 }}' }))],
        output: '${{ size(steps.all.output) }}',
      },
    },
  },
  giving(3000),
);

const RUNS = 10_000;

const memory = row(
  "The worker's memory over 10,000 finished runs of one step",
  { flows: { main: { steps: [call('one', 'increment', {})], output: '${{ steps.one.output.n }}' } } },
  async ({ mcp, worker }) => {
    const began = performance.now();
    const sizes = [];
    for (let done = 0; done < RUNS; done += 1000) {
      await mapLimited(Array.from({ length: 1000 }), async () => assert.equal(await mcp.run('main'), 1));
      sizes.push(whole(residentBytes(worker) / 1e6));
    }
    return { ours: time(performance.now() - began), result: `After each 1,000: ${sizes.join(', ')} MB` };
  },
);

export const GROWTH = { nested, wide, cancel, undos, children, slow, memory };
