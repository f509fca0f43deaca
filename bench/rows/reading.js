/** How fast, and in how few bytes, an open run of 6,000 events is read. */
import assert from 'node:assert/strict';
import { dev, FAULT, longRun } from '../fixtures.js';
import { atMost, interleave, timed, whole } from '../measure.js';
import { connectStdio } from '../support/mcp.js';

export const status = {
  work: '`workflow_status` on an open run of 6,000 events, repeated',
  against: 'One Describe call',
  async measure(rounds) {
    const [{ mcp }, { executionId, handle }] = await Promise.all([dev(), longRun()]);
    const pair = [timed(() => mcp.call('workflow_status', { executionId })), timed(() => handle.describe())];
    await interleave(20, ...pair);
    return atMost(2, await interleave(rounds(201), ...pair));
  },
};

async function pageBesideHistory(mcp, rounds) {
  const { executionId, handle } = await longRun();
  const page = () => mcp.call('workflow_execution_get_steps', { executionId, limit: 50, offset: 500 });
  const pair = [timed(async () => assert.equal((await page()).steps.length, 50)), timed(() => handle.fetchHistory())];
  await interleave(3, ...pair);
  return interleave(rounds, ...pair);
}

export const page = {
  work: 'A page of 50 steps of that run, first call',
  against: "The SDK's `fetchHistory`",
  async measure(rounds) {
    // With a cache too small for the run, each call is a first call, in a process as warm as the baseline's.
    const mcp = await connectStdio((await dev()).dir, { STEPTRAIL_HISTORY_CACHE_MB: '1' });
    await mcp.client.listTools();
    const medians = await pageBesideHistory(mcp, rounds(5));
    await mcp.client.close();
    return atMost(1.3, medians);
  },
};

export const again = {
  work: 'The same page again',
  against: 'The same',
  measure: async (rounds) => atMost(0.1, await pageBesideHistory((await dev()).mcp, rounds(7))),
};

export const bytes = {
  work: 'Bytes read to find the fault in that run',
  against: 'The history as JSON',
  async measure() {
    const [{ mcp }, { executionId, json }] = await Promise.all([dev(), longRun()]);
    const result = await mcp.raw('workflow_diagnose', { executionId });
    assert(result.content[0].text.includes(FAULT) && result.content[0].text.includes('book'));
    // Both the text and the structured content count, though most clients show a model only one.
    const [ours, history] = [JSON.stringify(result), json].map((text) => Buffer.byteLength(text));
    return {
      ours: `${whole(ours)} B`,
      baseline: `${whole(history)} B`,
      result: `${whole(history / ours)}× fewer`,
      target: 'at least 1,000× fewer',
      isMet: history / ours >= 1000,
    };
  },
};
