/** One version of Steptrail running a project, as a user has it: `dev`, an MCP client and the commands. */
import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { atExit, killMarked, launch, until } from '../../../bench/support/lab.js';
import { connectProgram } from '../../../bench/support/mcp.js';
import { readDevState } from '../../../dist/project/dev/state.js';
import { Project } from '../../../dist/project/project.js';

const FINISH_MS = 120_000;

/** A run with one of these will never end, so there is no use in waiting. */
const WEDGED = ['NONDETERMINISM', 'WORKFLOW_CODE_FAILING', 'UNKNOWN_WORKFLOW_TYPE'];

export async function startSteptrail(bin, dir) {
  // `dev` runs Temporal in a process group of its own, which outlives a `dev` that is killed.
  atExit(() => killMarked(readDevState(new Project(dir))?.temporal));
  const ports = ['--port', '0', '--temporal-port', '0', '--ui-port', '0'];
  const dev = await launch(process.execPath, [bin, 'dev', '--dir', dir, ...ports], /Steptrail is up/);
  const { address, mcpUrl } = readDevState(new Project(dir)).ready;
  const mcp = await connectProgram([bin, 'mcp', '--dir', dir]);

  const diagnose = async (executionId) => (await mcp.call('workflow_diagnose', { executionId })).diagnosis;

  const steps = async (executionId) => (await mcp.call('workflow_execution_get_steps', { executionId })).steps;
  const schedule = async (id) =>
    (await mcp.call('workflow_schedule_list', {})).schedules.find(({ scheduleId }) => scheduleId === id);

  return {
    dir,
    address,
    mcpUrl,
    call: mcp.call,
    diagnose,
    start: (flow, input, executionId = flow) => mcp.start(flow, input, { executionId }),
    steps,
    schedule,
    runCount: async (executionId) => new Set((await steps(executionId)).map(({ runId }) => runId)).size,
    signal: (executionId, input) =>
      mcp.call('workflow_interact', { action: 'signal', executionId, name: 'upgraded', input }),
    reaches: (executionId, code) =>
      until(`${executionId} to be ${code}`, async () => (await diagnose(executionId)).code === code),
    command: async (...args) => (await promisify(execFile)(process.execPath, [bin, ...args, '--dir', dir])).stdout,

    /** Waits for an execution to close, and checks how. */
    async ends(executionId, status, result = null) {
      const deadline = Date.now() + FINISH_MS;
      for (;;) {
        const reply = await mcp.call('workflow_run_wait', { executionId, waitSeconds: 5 });
        const why = `${executionId} is ${reply.status}. ${reply.diagnosis?.code}: ${reply.diagnosis?.summary}`;
        if (reply.done) {
          assert.equal(reply.status, status, why);
          if (status === 'COMPLETED' && result !== null) assert.deepEqual(reply.result, result);
          return;
        }
        assert(Date.now() < deadline && !WEDGED.includes(reply.diagnosis.code), why);
      }
    },

    /** Fires a schedule for the `count`th time, checks the result of that run, and gives the schedule. */
    async trigger(scheduleId, count, result) {
      await mcp.call('workflow_schedule_manage', { action: 'trigger', scheduleId });
      const fired = await until(`${scheduleId} to start a run`, async () => {
        const listed = await schedule(scheduleId);
        return listed.recentRuns.length === count && listed;
      });
      await this.ends(fired.recentRuns[0].executionId, 'COMPLETED', result);
      return fired;
    },

    /** Posts to a webhook, and gives the status with the fields of the answer. */
    async deliver(path, key, body) {
      const headers = { authorization: `Bearer ${process.env.STEPTRAIL_SECRET_HOOK}`, 'idempotency-key': key };
      const options = { method: 'POST', headers, body: JSON.stringify(body) };
      const response = await fetch(new URL(`/hooks/${path}`, mcpUrl), options);
      return { status: response.status, ...(await response.json()) };
    },

    async stop() {
      await mcp.client.close();
      await dev.kill('SIGTERM');
    },
  };
}
