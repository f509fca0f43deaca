/** A `steptrail dev` whose flows, runs, jobs and schedules all grow with one scale, and the three ways to call it. */
import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { mapLimited } from '../../dist/core/map-limited.js';
import { sdkClient, startDev } from '../fixtures.js';
import { exportHistory } from '../support/export.js';
import { BIN, flowFiles, makeProject, until, writeFiles } from '../support/lab.js';
import { connectStdio } from '../support/mcp.js';

export const FAULT = 'The carrier is closed';
export const PROJECT_ID = 'catalogue';

/** At scale 1. */
const SIZES = { steps: 30, flows: 5, jobs: 8, stuckRuns: 3, schedules: 2, testCases: 2 };

const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));

const action = (run) => `
import { defineAction } from 'steptrail/action';
import { z } from 'zod';
export default defineAction({ input: z.object({ n: z.number().default(0) }), readOnly: true, run: ${run} });
`;

const price = (id, n) => ({ id, uses: 'price', with: { n } });

/** A definition of this many steps, each of which reads the one before. */
export const chainOf = (steps) => ({
  steps: times(steps, (n) => price(`s${n}`, n && `\${{ steps.s${n - 1}.output.n }}`)),
  output: `\${{ steps.s${steps - 1}.output.n }}`,
});

function flowsOf(sizes) {
  const items = { id: 'items', forEach: `\${{ range(${sizes.steps}) }}`, steps: [price('one', '${{ item }}')] };
  const backingOff = { id: 'ship', uses: 'refuse', retry: { attempts: 100, delay: '1d' } };
  const waiting = { id: 'hold', wait: { signal: 'release' } };
  const asking = { id: 'sign', approval: { message: 'Ship it?' } };
  const image = { ...price('one', '${{ item }}'), asset: 'image' };
  const drawing = { id: 'draw', forEach: '${{ [inputs.n] }}', segment: 'item', steps: [image] };
  return {
    completes: { steps: [items], output: '${{ size(steps.items.output) }}' },
    fails: { steps: [items, { id: 'ship', uses: 'refuse', retry: { attempts: 1 } }] },
    retries: { steps: [items, backingOff] },
    asks: { steps: [items, { id: 'rounds', forEach: '${{ range(50) }}', concurrency: 1, steps: [asking] }] },
    waits: { steps: [items, waiting] },
    stuck: { steps: [backingOff] },
    job: { inputs: { n: { type: 'integer' } }, steps: [drawing] },
    tested: chainOf(3),
    ...Object.fromEntries(times(sizes.flows, (n) => [`spare${n}`, chainOf(20)])),
  };
}

function projectOf(sizes) {
  const cases = times(sizes.testCases, (n) => ({
    name: `case ${n}`,
    stubs: Object.fromEntries(times(3, (step) => [`s${step}`, { output: { n } }])),
    expect: { output: n },
  }));
  return makeProject({
    ...flowFiles(flowsOf(sizes)),
    'actions/price.ts': action('({ n }) => ({ n: n + 1, note: "A line of an order, as a shop would describe it." })'),
    'actions/refuse.ts': action(`() => { throw new Error('${FAULT}'); }`),
    'tests/tested.yaml': { flow: 'tested', cases },
  });
}

async function post(url, args) {
  const headers = { 'content-type': 'application/json' };
  const response = await fetch(url, { method: 'POST', headers, body: JSON.stringify(args) });
  const reply = await response.json();
  assert(response.ok, JSON.stringify(reply));
  return reply;
}

async function runCommand(dir, words) {
  const args = [BIN, ...words.map(String), '--dir', dir, '--json'];
  return JSON.parse((await promisify(execFile)(process.execPath, args, { cwd: dir, maxBuffer: 1e9 })).stdout);
}

export async function startSite(scale) {
  const sizes = Object.fromEntries(Object.entries(SIZES).map(([name, size]) => [name, size * scale]));
  const dir = projectOf(sizes);
  const { address, mcpUrl, stop } = await startDev(dir);
  const mcp = await connectStdio(dir);
  await mcp.client.listTools();

  async function reach(executionId, code) {
    const hasCode = async () => {
      const { diagnosis } = await mcp.call('workflow_run_wait', { executionId, waitSeconds: 1 });
      return (diagnosis?.code ?? 'COMPLETED') === code;
    };
    await until(`${executionId} to be ${code}`, hasCode, 600_000);
  }

  async function runUntil(code, flow, input, more) {
    const executionId = await mcp.start(flow, input, more);
    await reach(executionId, code);
    return executionId;
  }

  const [completed, failed, retrying, asking, waiting] = await Promise.all([
    runUntil('COMPLETED', 'completes'),
    runUntil('STEP_FAILED', 'fails'),
    runUntil('STEP_RETRYING', 'retries'),
    runUntil('WAITING_FOR_INPUT', 'asks'),
    runUntil('WAITING_FOR_INPUT', 'waits'),
  ]);
  const stuck = await mapLimited(times(sizes.stuckRuns, String), () => runUntil('STEP_RETRYING', 'stuck'));
  await mapLimited(times(sizes.jobs, Number), (n) => runUntil('COMPLETED', 'job', { n }, { projectId: PROJECT_ID }));
  await mapLimited(times(sizes.schedules, Number), (n) =>
    mcp.call('workflow_schedule_manage', {
      action: 'set',
      scheduleId: `yearly${n}`,
      workflowIdentifier: 'tested',
      cron: '0 0 29 2 *',
    }),
  );
  writeFiles(dir, { 'history.json': await exportHistory(address, failed) });
  const client = sdkClient(address);
  const closedJobs = async () => (await client.workflow.count('WorkflowType="job" AND CloseTime IS NOT NULL')).count;
  await until('the jobs to be listed', async () => (await closedJobs()) === sizes.jobs);

  return {
    sizes,
    runs: { completed, failed, retrying, asking, waiting, stuck },
    mcp,
    reach,
    doors: {
      mcp: (name, { args }) => mcp.call(name, args),
      api: (name, { args }) => post(new URL(`/api/${name}`, mcpUrl), args),
      cli: (_, { words }) => runCommand(dir, words),
    },
    async stop() {
      await mcp.client.close();
      await stop();
    },
  };
}
