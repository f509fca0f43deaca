/** What `concurrency` costs. */
import assert from 'node:assert/strict';
import { dev } from '../fixtures.js';
import { atMost, interleave, time, timed, whole } from '../measure.js';

export const slot = {
  work: 'One action step in a free concurrency slot',
  against: 'Four action steps with no slot',
  async measure(rounds) {
    const { mcp } = await dev();
    const pair = ['slotted', 'four'].map((name) => timed(async () => assert.equal(await mcp.run(name), 1)));
    await interleave(3, ...pair);
    return atMost(1, await interleave(rounds(40), ...pair));
  },
};

const CROWD = 2000;
const STARTS_AT_ONCE = 20;

export const crowd = {
  work: '2,000 runs of one key with a limit of 3, all started at once',
  isOptIn: true,
  async measure() {
    const { mcp, client } = await dev();
    const began = performance.now();
    const ids = [];
    while (ids.length < CROWD)
      ids.push(...(await Promise.all(Array.from({ length: STARTS_AT_ONCE }, () => mcp.start('crowd')))));
    for (const id of ids) assert.equal(await client.workflow.getHandle(id).result(), 1);
    const elapsed = performance.now() - began;

    const lengths = [];
    for await (const { workflowId, runId } of client.workflow.list({
      query: "WorkflowType = 'steptrail.slots'",
    }))
      lengths.push((await client.workflow.getHandle(workflowId, runId).describe()).historyLength);
    assert(lengths.length > 0);
    const longest = Math.max(...lengths);
    return {
      ours: time(elapsed),
      result: `${lengths.length} runs of the keeper, the longest of ${whole(longest)} events`,
      target: 'at most 10,000 events',
      isMet: longest <= 10_000,
    };
  },
};
