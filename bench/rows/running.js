/** How fast the interpreter runs work, beside a hand-written workflow. */
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import {
  baseline,
  benchProject,
  BURST,
  CONCURRENCY,
  dev,
  sdkClient,
  SHORT_STEPS,
  startBaseline,
  STEPS,
} from '../fixtures.js';
import { atMost, figure, interleave, median, time, timed, whole } from '../measure.js';
import { freePort, launch, scratch, startTemporal, startWorker, temporalBinary } from '../support/lab.js';
import { connectStdio } from '../support/mcp.js';

export const giving = (expected, run) => timed(async () => assert.equal(await run(), expected));

/** Makes a sample of many short runs. */
export function inBurst(run) {
  const one = giving(SHORT_STEPS, run);
  async function lane() {
    for (let left = BURST.runs / BURST.atOnce; left > 0; left--) await one();
  }
  return timed(() => Promise.all(Array.from({ length: BURST.atOnce }, lane)));
}

/** Measures a flow of `steps` in a row beside the hand-written workflow of that `type`. */
function inRowBeside({ flow, type, steps, warmUps, samples, most }) {
  return async (rounds) => {
    const [{ mcp }, { run }] = await Promise.all([dev(), baseline()]);
    const pair = [giving(steps, () => mcp.run(flow)), giving(steps, () => run(type, steps))];
    await interleave(warmUps, ...pair);
    return atMost(most, await interleave(rounds(samples), ...pair));
  };
}

export const sequence = {
  work: '100 sequential action steps, from YAML',
  against: 'A hand-written workflow, same server',
  measure: inRowBeside({ flow: 'sequence', type: 'sequence', steps: STEPS, warmUps: 1, samples: 21, most: 1.1 }),
};

export const local = {
  work: '100 sequential read-only steps with `local: true`',
  against: 'Hand-written local activities',
  measure: inRowBeside({ flow: 'local', type: 'localSequence', steps: STEPS, warmUps: 10, samples: 41, most: 1.2 }),
};

export const short = {
  work: 'One run of 3 steps',
  against: 'A hand-written workflow',
  measure: inRowBeside({ flow: 'short', type: 'sequence', steps: SHORT_STEPS, warmUps: 30, samples: 101, most: 1.1 }),
};

export const shortLocal = {
  work: 'One run of 3 read-only steps with `local: true`',
  against: 'Hand-written local activities',
  measure: inRowBeside({
    flow: 'shortLocal',
    type: 'localSequence',
    steps: SHORT_STEPS,
    warmUps: 30,
    samples: 101,
    most: 1.3,
  }),
};

export const shortWorker = {
  work: 'One run of 3 steps, on a plain `steptrail worker`',
  against: 'A hand-written workflow, same server',
  async measure(rounds) {
    const temporal = await startTemporal();
    const dir = benchProject();
    const [worker, mcp, byHand] = await Promise.all([
      startWorker(dir, temporal.env),
      connectStdio(dir, temporal.env),
      startBaseline(sdkClient(temporal.address)),
    ]);
    await mcp.client.listTools();
    const pair = [() => mcp.run('short'), () => byHand.run('sequence', SHORT_STEPS)].map((run) =>
      giving(SHORT_STEPS, run),
    );
    await interleave(30, ...pair);
    const samples = await interleave(rounds(101), ...pair);
    await Promise.all([mcp.client.close(), worker.kill(), byHand.kill()]);
    await temporal.kill();
    return atMost(1.1, samples);
  },
};

export const burst = {
  work: `${BURST.runs} runs of 3 steps, ${BURST.atOnce} at a time`,
  against: 'A hand-written workflow',
  async measure(rounds) {
    const [{ mcp }, { run }] = await Promise.all([dev(), baseline()]);
    const pair = [inBurst(() => mcp.run('short')), inBurst(() => run('sequence', SHORT_STEPS))];
    return atMost(1.1, await interleave(rounds(7), ...pair));
  },
};

export const settings = {
  work: "The same on `steptrail dev`: the server settings' gain",
  against: 'The hand-written workflow on a stock `start-dev` with a database file',
  async measure(rounds) {
    const { mcp } = await dev();
    const port = String(await freePort());
    const flags = ['--headless', '--ip', '127.0.0.1', '--port', port, '--db-filename', join(scratch, 'stock.db')];
    const server = await launch(temporalBinary, ['server', 'start-dev', ...flags], /Server:/);
    const worker = await startBaseline(sdkClient(`127.0.0.1:${port}`));
    await worker.run('sequence', 5);
    const samples = await interleave(
      rounds(3),
      giving(STEPS, () => mcp.run('sequence')),
      giving(STEPS, () => worker.run('sequence', STEPS)),
    );
    const [ours, stock] = samples.map(median);
    await Promise.all([worker.kill(), server.kill()]);
    return {
      ours: time(ours),
      baseline: time(stock),
      result: `${figure(stock / ours)}× faster`,
      target: 'at least 4× faster',
      isMet: stock / ours >= 4,
    };
  },
};

export const foreach = {
  work: 'A 1,000-item `forEach`',
  against: `A hand-written workflow, also ${CONCURRENCY} at a time`,
  async measure(rounds) {
    const [{ mcp }, { run }] = await Promise.all([dev(), baseline()]);
    const pair = (items) => [
      giving(items, () => mcp.run('fanOut', { items })),
      giving(items, () => run('fanOut', items, CONCURRENCY)),
    ];
    await interleave(1, ...pair(50));
    return atMost(1.15, await interleave(rounds(9), ...pair(1000)));
  },
};

export const large = {
  work: 'A 20,000-item `forEach`, 50 at a time, with `get_workflow_status` each second',
  isOptIn: true,
  async measure() {
    const { mcp, client } = await dev();
    const items = 20_000;
    const began = performance.now();
    const executionId = await mcp.start('pipeline', { items }, { projectId: 'large' });
    let elapsed;
    const finished = mcp.finish(executionId).finally(() => (elapsed = performance.now() - began));
    const status = () => mcp.call('get_workflow_status', { project_id: 'large' });
    const latencies = [];
    for (; elapsed === undefined; await delay(1000)) latencies.push(await timed(status)());
    assert.equal((await finished).result, items);

    const lengths = [];
    for await (const { runId } of client.workflow.list({ query: `WorkflowId = '${executionId}'` }))
      lengths.push((await client.workflow.getHandle(executionId, runId).describe()).historyLength);
    return {
      ours: time(elapsed),
      result:
        `${lengths.length} runs, the longest of ${whole(Math.max(...lengths))} events; ` +
        `status in ${time(median(latencies))}, at worst ${time(Math.max(...latencies))}`,
    };
  },
};
