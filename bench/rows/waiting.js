/** How soon a wait wakes, and what many waits cost Temporal. */
import assert from 'node:assert/strict';
import { setMaxListeners } from 'node:events';
import { setTimeout as delay } from 'node:timers/promises';
import { dev } from '../fixtures.js';
import { median, time } from '../measure.js';
import { countingProxy } from '../support/grpc-proxy.js';
import { connectStdio } from '../support/mcp.js';

/** Long enough for both waits to have reached their long polls. */
const SETTLE_MS = 250;

export const wake = {
  work: '`workflow_run_wait` waking at the close, from the signal that ends the run',
  against: "The SDK's `handle.result()`, on the same run",
  async measure(rounds) {
    const { mcp, client } = await dev();
    const samples = [];
    for (let round = 0; round < rounds(15); round++) {
      const executionId = await mcp.start('parked');
      const handle = client.workflow.getHandle(executionId);
      const waits = [mcp.finish(executionId).then(({ result }) => result), handle.result()].map(async (result) => {
        assert.equal(await result, round);
        return performance.now();
      });
      await delay(SETTLE_MS);
      const began = performance.now();
      await handle.signal('go', round);
      samples.push((await Promise.all(waits)).map((woke) => woke - began));
    }
    const later = median(samples.map(([ours, sdk]) => ours - sdk));
    return {
      ours: time(median(samples.map(([ours]) => ours))),
      baseline: time(median(samples.map(([, sdk]) => sdk))),
      result: `${time(Math.abs(later))} ${later < 0 ? 'sooner' : 'later'}`,
      target: 'at most 50 ms later',
      isMet: later <= 50,
    };
  },
};

export const waiters = {
  work: '500 waiters on 50 runs',
  async measure() {
    const { dir, address, mcp, client } = await dev();
    const ids = await Promise.all(Array.from({ length: 50 }, () => mcp.start('parked')));
    const proxy = await countingProxy(address, 'GetWorkflowExecutionHistory');
    const watched = await connectStdio(dir, { TEMPORAL_ADDRESS: proxy.address });

    // The first call loads Temporal's client and connects.
    await watched.call('workflow_status', { executionId: ids[0] });

    // The client's transport adds a listener for each request that waits for the pipe.
    setMaxListeners(0);
    const waits = Array.from({ length: 500 }, (_, index) => {
      const executionId = ids[index % ids.length];
      let onprogress;
      const progressed = new Promise((resolve) => (onprogress = resolve));
      const failure = watched.call('workflow_run_wait', { executionId, waitSeconds: 55 }, { onprogress }).then(
        ({ result, status }) => (result === executionId ? undefined : `A wait ended with the run ${status}.`),
        ({ message }) => message,
      );
      return { failure, isWaiting: Promise.race([progressed, failure]) };
    });
    await Promise.all(waits.map(({ isWaiting }) => isWaiting));
    await Promise.all(ids.map((id) => client.workflow.getHandle(id).signal('go', id)));
    const failures = (await Promise.all(waits.map(({ failure }) => failure))).filter(Boolean);
    if (failures.length > 0) console.error(failures[0]);
    const failed = failures.length;
    await watched.client.close();

    const { peak } = proxy.counts;
    assert(peak > 0, 'The waits did not pass through the proxy.');
    return {
      result: `${peak} long polls at once, ${failed} failed`,
      target: 'at most 50, none failed',
      isMet: peak <= 50 && failed === 0,
    };
  },
};
