/** Large values, and a store that cannot take them. docs/internals/scale.md gives the method. */
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { time } from '../measure.js';
import { until } from '../support/lab.js';
import { call, each, STORE } from '../support/site.js';
import { giving, row } from './growth.js';

const OUTPUT_BYTES = 200_000;

const outputsOf = (items, concurrency, bytes) => ({
  steps: [
    each('all', items, concurrency, call('made', 'make', { n: bytes, text: '${{ string(item) }}' }), {
      id: 'size',
      set: '${{ size(steps.made.output.text) }}',
    }),
  ],
  output: `\${{ size(steps.all.output.filter(n, n == ${bytes})) }}`,
});

const outputs = row(
  '1,000 outputs of 200 KB, 500 at a time, with a store',
  { env: STORE, flows: { main: outputsOf(1000, 500, OUTPUT_BYTES) } },
  giving(1000),
);

const inline = row(
  '1,000 outputs of 200 KB, 100 at a time, with no store',
  { flows: { main: outputsOf(1000, 100, OUTPUT_BYTES) } },
  giving(1000),
);

const overfull = row(
  '500 outputs of 200 KB at once, with no store',
  { flows: { main: outputsOf(500, 500, OUTPUT_BYTES) } },
  async ({ run }) => {
    const { ms, status, diagnosis } = await run('main');
    assert.deepEqual([status, diagnosis.code], ['FAILED', 'STEP_FAILED']);
    assert.match(diagnosis.summary, /STEPTRAIL_PAYLOAD_STORE/);
    return { ours: time(ms), result: 'The run fails, and names the payload store' };
  },
);

const exchange = row(
  '200 steps that each take and give 500 KB, 10 at a time, with no store',
  {
    flows: {
      main: {
        steps: [
          call('big', 'make', { n: 500_000 }),
          each('all', 200, 10, call('echo', 'make', { text: '${{ steps.big.output.text }}' }), {
            id: 'size',
            set: '${{ size(steps.echo.output.text) }}',
          }),
        ],
        output: '${{ size(steps.all.output.filter(n, n == 500000)) }}',
      },
    },
  },
  giving(200),
);

const carried = row(
  '200 outputs of 300 KB, all read at the end, with `history.maxEvents: 300`',
  {
    env: STORE,
    files: { 'steptrail.yaml': { history: { maxEvents: 300 } } },
    flows: {
      main: {
        steps: [each('all', 200, 10, call('made', 'make', { n: 300_000, text: '${{ string(item) }}' }))],
        output:
          '${{ range(200).all(n, size(steps.all.output[n].text) == 300000 && steps.all.output[n].text.startsWith(string(n) + "x")) }}',
      },
    },
  },
  giving(true),
);

const NEAR_LIMIT = 63_900_000;

const limit = row(
  'A value of 63.9 MB as an output, across continue-as-new, as an input and as the input of a child',
  {
    env: STORE,
    files: { 'steptrail.yaml': { history: { maxEvents: 20 } } },
    flows: {
      child: {
        inputs: { text: { type: 'string' } },
        steps: [call('counted', 'count', { text: '${{ inputs.text }}' })],
        output: '${{ steps.counted.output.n }}',
      },
      main: {
        steps: [
          call('made', 'make', { n: NEAR_LIMIT }),
          each('filler', 4, 1, call('one', 'increment', {})),
          call('counted', 'count', { text: '${{ steps.made.output.text }}' }),
          { id: 'child', workflow: 'child', with: { text: '${{ steps.made.output.text }}' } },
        ],
        output: '${{ [steps.counted.output.n, steps.child.output] }}',
      },
    },
  },
  giving([NEAR_LIMIT, NEAR_LIMIT]),
);

/** A write past the limit fails part way, as on a full disk. It needs Linux. */
const limitFileSize = ({ pid }, bytes) => execFileSync('prlimit', ['--pid', String(pid), `--fsize=${bytes}:`]);

const full = row(
  'An output and an input of 400 KB, while the worker can write no file over 100 KB',
  {
    env: STORE,
    flows: {
      output: { steps: [call('made', 'make', { n: 400_000 }, { retry: { attempts: 1 } })] },
      input: {
        steps: [
          call('made', 'make', { n: 200_000 }),
          call('counted', 'count', { text: '${{ steps.made.output.text + steps.made.output.text }}' }),
        ],
        output: '${{ steps.counted.output.n }}',
      },
    },
  },
  async ({ dir, worker, mcp, run }) => {
    limitFileSize(worker, 100_000);
    assert.match((await run('output')).error.message, /payload store did not take.*EFBIG/);
    const executionId = await mcp.start('input');
    const isWaiting = async () =>
      (await mcp.raw('workflow_diagnose', { executionId })).content[0].text.includes('PAYLOAD_UNAVAILABLE');
    await until('the run to wait for the store', isWaiting);
    const files = () =>
      readdirSync(join(dir, 'payloads'), { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
    await until('no part of a file to be left', () => files().length === 0);
    limitFileSize(worker, 'unlimited');
    const began = performance.now();
    assert.equal((await mcp.finish(executionId)).result, 400_000);
    return {
      ours: time(performance.now() - began),
      result: 'One step failed with the cause. The other run waited, and ended that long after there was room',
    };
  },
);

export const PAYLOADS = { outputs, inline, overfull, exchange, carried, limit, full };
