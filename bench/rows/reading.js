/** How fast, and in how few bytes, an open run of 6,000 events is read. */
import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { setTimeout as delay } from 'node:timers/promises';
import { baseline, dev, FAULT, longFailedRun, longRun } from '../fixtures.js';
import { atMost, interleave, timed, whole } from '../measure.js';
import { until } from '../support/lab.js';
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
    const samples = await pageBesideHistory(mcp, rounds(21));
    await mcp.client.close();
    return atMost(1.3, samples);
  },
};

async function diagnosisBesideHistory({ executionId, handle }, code, rounds) {
  const mcp = await connectStdio((await dev()).dir, { STEPTRAIL_HISTORY_CACHE_MB: '1' });
  await mcp.client.listTools();
  async function diagnose() {
    const { diagnosis } = await mcp.call('workflow_diagnose', { executionId });
    assert(diagnosis.code === code && diagnosis.summary.includes(FAULT), diagnosis.summary);
  }
  const pair = [timed(diagnose), timed(() => handle.fetchHistory())];
  await interleave(3, ...pair);
  const samples = await interleave(rounds(21), ...pair);
  await mcp.client.close();
  return atMost(0.5, samples);
}

export const tail = {
  work: 'A first diagnosis of that run, whose last step is retrying',
  against: 'The same',
  measure: async (rounds) => diagnosisBesideHistory(await longRun(), 'STEP_RETRYING', rounds),
};

export const tailFailed = {
  work: 'The same for a run that has failed at its last step',
  against: 'The same',
  measure: async (rounds) => diagnosisBesideHistory(await longFailedRun(), 'STEP_FAILED', rounds),
};

/** A model takes longer than this to make its first call, once it has the tools. */
const THINKING_MS = 1000;

export const cold = {
  work: 'The first page of 1,500 activities, in a newly launched `mcp`',
  against: 'The same',
  async measure(rounds) {
    const [{ dir, client }, { taskQueue }] = await Promise.all([dev(), baseline()]);
    const executionId = randomUUID();
    const handle = await client.workflow.start('sleeper', {
      taskQueue,
      workflowId: executionId,
      args: [{ steps: 1500 }],
    });
    await until('the run to sleep', async () => (await handle.describe()).historyLength > 9000);
    async function firstPage() {
      const mcp = await connectStdio(dir);
      await mcp.client.listTools();
      await delay(THINKING_MS);
      const call = () => mcp.call('workflow_execution_get_steps', { executionId, limit: 50 });
      const ms = await timed(async () => assert.equal((await call()).steps.length, 50))();
      await mcp.client.close();
      return ms;
    }
    const pair = [firstPage, timed(() => handle.fetchHistory())];
    await interleave(2, ...pair);
    return atMost(1.5, await interleave(rounds(11), ...pair));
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
