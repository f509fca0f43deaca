/** How soon a new process is of use. */
import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { ListToolsResultSchema } from '@modelcontextprotocol/sdk/types.js';
import { packageFile } from '../../dist/project/package.js';
import { benchProject, dev, FAULT, lazy, startBaseline, startDev } from '../fixtures.js';
import { atMost, beside, interleave, timed } from '../measure.js';
import { BIN, temporalBinary, until } from '../support/lab.js';
import { connectHttp, connectProgram, connectStdio } from '../support/mcp.js';

/** A sample that times `start`, and then runs the function that it gives, to stop what it started. */
function startTimed(start) {
  return async () => {
    const began = performance.now();
    const stop = await start();
    const ms = performance.now() - began;
    await stop();
    return ms;
  };
}

function listing(connect) {
  return startTimed(async () => {
    const { client } = await connect();
    // Not `listTools`, which goes on to compile a validator for each output schema, in the client.
    const { tools } = await client.request({ method: 'tools/list' }, ListToolsResultSchema);
    assert(tools.length > 0);
    return () => client.close();
  });
}

export const launch = {
  work: '`steptrail mcp` from launch to `tools/list`',
  against: 'A bare MCP SDK server with one tool',
  async measure(rounds) {
    const dir = benchProject();
    const bare = [packageFile('bench/baseline/mcp-server.js')];
    const pair = [listing(() => connectStdio(dir)), listing(() => connectProgram(bare))];
    await interleave(1, ...pair);
    return atMost(1.5, await interleave(rounds(15), ...pair));
  },
};

export const restart = {
  work: '`steptrail dev`, second start to first result, with its Temporal',
  against: 'A bare worker that bundles at start, its Temporal already up',
  async measure(rounds) {
    const { client } = await dev();
    const dir = benchProject();
    const ours = startTimed(async () => {
      const { mcpUrl, stop } = await startDev(dir);
      const mcp = await connectHttp(mcpUrl);
      assert.equal(await mcp.run('single'), 1);
      return () => mcp.client.close().then(stop);
    });
    const bare = startTimed(async () => {
      const { run, kill } = await startBaseline(client);
      assert.equal(await run('sequence', 1), 1);
      return kill;
    });
    await ours();
    return { ...atMost(1, await interleave(rounds(9), ours, bare)), target: 'faster' };
  },
};

/** Samples of three programs that each say, from a new process, what one run is waiting for. */
const describers = lazy(async () => {
  const { dir, address, mcp } = await dev();
  const executionId = await mcp.start('stuck');
  const isFailing = async () => (await mcp.call('workflow_status', { executionId })).status === 'RETRYING_AFTER_ERROR';
  await until('the run to reach its fault', isFailing);
  const printing = (expected, program, ...args) =>
    timed(async () => assert((await promisify(execFile)(program, args)).stdout.includes(expected)));
  return {
    ours: printing(FAULT, process.execPath, BIN, 'diagnose', executionId, '--dir', dir),
    temporal: printing(executionId, temporalBinary, 'workflow', 'describe', '--address', address, '-w', executionId),
    script: printing(executionId, process.execPath, packageFile('bench/baseline/describe.js'), address, executionId),
  };
});

export const diagnose = {
  work: '`steptrail diagnose` of a step in backoff, in a new process',
  against: '`temporal workflow describe`',
  async measure(rounds) {
    const { ours, temporal } = await describers();
    await interleave(1, ours, temporal);
    return atMost(5, await interleave(rounds(21), ours, temporal));
  },
};

export const diagnoseBesideNode = {
  work: 'The same',
  against: "A Node script that makes one Describe with Temporal's SDK",
  async measure(rounds) {
    const { ours, script } = await describers();
    await interleave(1, ours, script);
    return beside(await interleave(rounds(21), ours, script));
  },
};
