/** What the rows share. Each part is set up when a row first needs it. */
import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { Client, Connection } from '@temporalio/client';
import { readDevState } from '../dist/project/dev/state.js';
import { packageFile } from '../dist/project/package.js';
import { Project } from '../dist/project/project.js';
import { exportHistory } from './support/export.js';
import { atExit, BIN, flowFiles, killMarked, launch, makeProject, until, writeFiles } from './support/lab.js';
import { connectStdio } from './support/mcp.js';

export const STEPS = 100;
export const SHORT_STEPS = 3;
export const BURST = { runs: 200, atOnce: 20 };
export const CONCURRENCY = 10;
export const LONG_ITEMS = 1000;
export const FAULT = 'The ledger is locked';

const increment = (id, n) => ({ id, uses: 'increment', with: { n } });

const each = (concurrency, more) => ({
  id: 'each',
  forEach: '${{ range(inputs.items) }}',
  concurrency,
  steps: [{ ...increment('one', '${{ item }}'), ...more }],
});

const counted = { inputs: { items: { type: 'integer' } }, output: '${{ size(steps.each.output) }}' };

const inRow = (steps) => ({
  steps: Array.from({ length: steps }, (_, n) => increment(`s${n}`, n && `\${{ steps.s${n - 1}.output.n }}`)),
  output: `\${{ steps.s${steps - 1}.output.n }}`,
});

const FLOWS = {
  single: { steps: [increment('only', 0)], output: '${{ steps.only.output.n }}' },
  slotted: { concurrency: { limit: 1 }, steps: [increment('only', 0)], output: '${{ steps.only.output.n }}' },
  crowd: { concurrency: { limit: 3 }, steps: [increment('only', 0)], output: '${{ steps.only.output.n }}' },
  four: {
    steps: Array.from({ length: 4 }, (_, n) => increment(`s${n}`, 0)),
    output: '${{ steps.s3.output.n }}',
  },
  sequence: inRow(STEPS),
  local: { ...inRow(STEPS), local: true },
  short: inRow(SHORT_STEPS),
  shortLocal: { ...inRow(SHORT_STEPS), local: true },
  fanOut: { ...counted, steps: [each(CONCURRENCY)] },
  pipeline: { ...counted, steps: [each(50, { asset: 'image' })] },
  long: { ...counted, steps: [each(1), { id: 'book', uses: 'refuse', retry: { delay: '1d' } }] },
  longFailed: { ...counted, steps: [each(1), { id: 'book', uses: 'refuse', retry: { attempts: 1 } }] },
  stuck: { steps: [{ id: 'book', uses: 'refuse', retry: { delay: '1d' } }] },
  parked: { steps: [{ id: 'go', wait: { signal: 'go' } }], output: '${{ steps.go.output }}' },
};

const action = (run, readOnly = false) => `
import { defineAction } from 'steptrail/action';
import { z } from 'zod';
export default defineAction({ input: z.object({ n: z.number().default(0) }), readOnly: ${readOnly}, run: ${run} });
`;

export function benchProject() {
  return makeProject({
    ...flowFiles(FLOWS),
    'actions/increment.ts': action('({ n }) => ({ n: n + 1 })', true),
    'actions/refuse.ts': action(`() => { throw new Error('${FAULT}'); }`),
  });
}

export function lazy(make) {
  let made;
  return () => (made ??= make());
}

export async function startDev(dir) {
  const state = () => readDevState(new Project(dir));
  // `dev` runs Temporal in a process group of its own, which outlives a `dev` that is killed.
  atExit(() => killMarked(state()?.temporal));
  const ports = ['--port', '0', '--temporal-port', '0', '--ui-port', '0'];
  const { kill } = await launch(process.execPath, [BIN, 'dev', '--dir', dir, ...ports], /Steptrail is up/);
  return { ...state().ready, stop: () => kill('SIGTERM') };
}

export const sdkClient = (address) => new Client({ connection: Connection.lazy({ address }) });

/** Starts the hand-written workflows' worker, on a task queue of its own. */
export async function startBaseline(client) {
  const taskQueue = randomUUID();
  const args = [packageFile('bench/baseline/worker.js'), client.connection.options.address, taskQueue];
  const { kill } = await launch(process.execPath, args, /Baseline ready/);
  const run = (type, ...given) => client.workflow.execute(type, { taskQueue, workflowId: randomUUID(), args: given });
  return { run, kill, taskQueue };
}

/** `steptrail dev`, with `steptrail mcp` and the Temporal SDK's client on it. */
export const dev = lazy(async () => {
  const dir = benchProject();
  const { address } = await startDev(dir);
  const mcp = await connectStdio(dir);
  // From here on the client checks each reply against its tool's output schema, as an agent's would.
  await mcp.client.listTools();
  assert.equal(await mcp.run('single'), 1);
  return { dir, address, mcp, client: sdkClient(address) };
});

export const baseline = lazy(async () => startBaseline((await dev()).client));

async function startLongRun(flow, status) {
  const { dir, mcp, client } = await dev();
  // By default it would continue as new just short of its end.
  writeFiles(dir, { 'steptrail.yaml': { history: { maxEvents: 30_000 } } });
  const executionId = await mcp.start(flow, { items: LONG_ITEMS });
  writeFiles(dir, { 'steptrail.yaml': {} });
  const isAtFault = async () => (await mcp.call('workflow_status', { executionId })).status === status;
  await until('the long run to reach its fault', isAtFault, 600_000);
  const handle = client.workflow.getHandle(executionId);
  assert((await handle.describe()).historyLength >= 6000);
  return { executionId, handle };
}

/** An open run of 6,000 events, whose last step has failed and is in backoff. */
export const longRun = lazy(async () => {
  const run = await startLongRun('long', 'RETRYING_AFTER_ERROR');
  return { ...run, json: await exportHistory((await dev()).address, run.executionId) };
});

/** The same run, whose last step has failed for good. */
export const longFailedRun = lazy(() => startLongRun('longFailed', 'FAILED'));
