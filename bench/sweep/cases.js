/**
 * What the sweep times. `prepare(site)` is not timed, and runs before each sample. It gives a tool's `args`, a command's
 * `words` where there is one, and a `check` of the reply, which is the same at every door.
 */
import assert from 'node:assert/strict';
import { until } from '../support/lab.js';
import { chainOf, FAULT, PROJECT_ID } from './site.js';

const mentionsFault = (reply) => assert(JSON.stringify(reply).includes(FAULT));

export const TOOL_CASES = {
  workflow_list: {
    grows: 'flows',
    prepare: ({ sizes }) => ({
      args: {},
      check: ({ workflows }) =>
        assert.equal(workflows.filter(({ name }) => name.startsWith('spare')).length, sizes.flows),
    }),
  },
  workflow_validate: {
    grows: 'steps',
    prepare: ({ sizes }) => ({
      args: { definition: JSON.stringify({ name: 'draft', ...chainOf(sizes.steps) }, null, 2) },
      check: ({ valid }) => assert(valid),
    }),
  },
  workflow_status: {
    grows: 'steps',
    prepare: ({ runs }) => ({
      args: { executionId: runs.retrying },
      check: ({ status }) => assert.equal(status, 'RETRYING_AFTER_ERROR'),
    }),
  },
  workflow_run_wait: {
    grows: 'steps',
    prepare: ({ runs, sizes }) => ({
      args: { executionId: runs.completed },
      words: ['wait', runs.completed],
      check: ({ result }) => assert.equal(result, sizes.steps),
    }),
  },
  workflow_diagnose: {
    grows: 'steps',
    prepare: ({ runs }) => ({
      args: { executionId: runs.failed },
      words: ['diagnose', runs.failed],
      check: mentionsFault,
    }),
  },
  workflow_execution_get_steps: {
    grows: 'steps',
    prepare: ({ runs, sizes }) => ({
      args: { executionId: runs.completed, limit: 20 },
      words: ['show', runs.completed, '--limit', 20],
      check: ({ steps, totalSteps }) => assert.deepEqual([steps.length, totalSteps], [20, sizes.steps]),
    }),
  },
  workflow_execution_get_step: {
    grows: 'steps',
    prepare: ({ runs, sizes }) => ({
      args: { executionId: runs.completed, ordinal: sizes.steps, pointer: '/stepOutput/n' },
      check: ({ value }) => assert.equal(value, sizes.steps),
    }),
  },
  workflow_execution_list: {
    grows: 'jobs',
    prepare: ({ sizes }) => ({
      args: { workflowId: 'job', limit: 100 },
      words: ['list', '--workflow', 'job', '--limit', 100],
      check: ({ executions }) => assert.equal(executions.length, sizes.jobs),
    }),
  },
  workflow_health: {
    grows: 'stuckRuns',
    prepare: ({ sizes }) => ({
      args: {},
      words: ['health'],
      // The runs `failed` and `retrying` are at fault too.
      check: ({ faults }) => assert.equal(faults, sizes.stuckRuns + 2),
    }),
  },
  workflow_stats: {
    grows: 'jobs',
    prepare: ({ sizes }) => ({
      args: {},
      words: ['stats'],
      check: ({ workflows }) => assert.equal(workflows.find(({ name }) => name === 'job').counts.COMPLETED, sizes.jobs),
    }),
  },
  workflow_task_queues: {
    grows: 'stuckRuns',
    // A worker polls from its start, but is listed under `workers` only after its first heartbeat.
    prepare: () => ({
      args: {},
      words: ['queue'],
      check: ({ workflowTasks }) => assert.equal(workflowTasks.pollers.length, 1),
    }),
  },
  workflow_schedule_list: {
    grows: 'schedules',
    prepare: ({ sizes }) => ({
      args: {},
      words: ['schedule', 'list'],
      check: ({ schedules }) => assert.equal(schedules.length, sizes.schedules),
    }),
  },
  get_workflow_status: {
    grows: 'jobs',
    prepare: ({ sizes }) => ({
      args: { project_id: PROJECT_ID },
      check: ({ asset_counts: counts }) => assert.equal(counts.complete, sizes.jobs),
    }),
  },
  await_jobs: {
    grows: 'jobs',
    prepare: () => ({ args: { project_id: PROJECT_ID }, check: ({ done }) => assert(done) }),
  },
  get_pipeline_progress: {
    grows: 'jobs',
    prepare: () => ({
      args: { project_id: PROJECT_ID },
      check: ({ steps }) => assert.deepEqual(new Set(steps.map(({ state }) => state)), new Set(['complete'])),
    }),
  },

  // The cases from here on change runs, so they come after those that count them.
  workflow_execute: {
    grows: 'flows',
    prepare: () => ({
      args: { workflowIdentifier: 'tested', waitForResult: true },
      words: ['run', 'tested'],
      check: ({ result }) => assert.equal(result, 3),
    }),
  },
  workflow_interact: {
    grows: 'steps',
    prepare: ({ runs }) => ({
      args: { action: 'signal', executionId: runs.waiting, name: 'note' },
      words: ['signal', runs.waiting, 'note'],
      check: ({ execution_id: id }) => assert.equal(id, runs.waiting),
    }),
  },
  workflow_approve: {
    grows: 'steps',
    async prepare({ runs: { asking: executionId }, mcp }) {
      const status = () => mcp.call('workflow_status', { executionId });
      const { path } = await until('the next question', async () => (await status()).waiting_for[0]);
      return {
        args: { executionId, path, approved: true },
        words: ['approve', executionId, path],
        check: ({ approved }) => assert(approved),
      };
    },
  },
  workflow_execution_stop: {
    grows: 'steps',
    // A dry run, since a real stop would need a new run for each sample.
    prepare: ({ runs: { waiting: executionId } }) => ({
      args: { executionId, dryRun: true },
      words: ['stop', executionId, '--dry-run'],
      check: ({ status, plan }) => assert(status === 'RUNNING' && plan),
    }),
  },
  workflow_execution_retry: {
    grows: 'steps',
    async prepare({ runs: { failed: executionId }, sizes, reach }) {
      await reach(executionId, 'STEP_FAILED');
      return {
        args: { executionId },
        words: ['retry', executionId],
        check: ({ kept_count: kept }) => assert.equal(kept, sizes.steps),
      };
    },
  },
  workflow_execution_repair: {
    grows: 'steps',
    async prepare(site) {
      const executionId = site.runs.retrying;
      await inBackoff(site, executionId);
      return {
        args: { executionId, action: 'retry_now' },
        words: ['repair', executionId, 'retry_now'],
        check: ({ execution_id: id }) => assert.equal(id, executionId),
      };
    },
  },
  workflow_batch: {
    grows: 'stuckRuns',
    async prepare(site) {
      const executionIds = site.runs.stuck;
      for (const executionId of executionIds) await inBackoff(site, executionId);
      return {
        args: { action: 'retry_now', executionIds, atMost: executionIds.length },
        words: ['batch', 'retry_now', ...executionIds, '--at-most', executionIds.length],
        check: ({ done }) => assert.equal(done, executionIds.length),
      };
    },
  },
  workflow_schedule_manage: {
    grows: 'schedules',
    prepare: () => ({
      args: { action: 'set', scheduleId: 'yearly0', workflowIdentifier: 'tested', cron: '0 1 29 2 *' },
      words: ['schedule', 'set', 'yearly0', 'tested', '--cron', '0 1 29 2 *'],
      check: ({ cron }) => assert.equal(cron, '0 1 29 2 *'),
    }),
  },
};

/** The commands that have no tool. */
export const COMMAND_CASES = {
  validate: { grows: 'flows', prepare: () => ({ words: ['validate'], check: ({ valid }) => assert(valid) }) },
  test: {
    grows: 'testCases',
    prepare: ({ sizes }) => ({ words: ['test'], check: ({ passed }) => assert.equal(passed, sizes.testCases) }),
  },
  inspect: {
    grows: 'steps',
    prepare: ({ sizes }) => ({
      words: ['inspect', 'history.json'],
      check({ steps, diagnosis }) {
        assert.equal(steps.length, sizes.steps + 1);
        mentionsFault(diagnosis);
      },
    }),
  },
};

/** `retry_now` is refused while an attempt is under way. */
function inBackoff({ mcp }, executionId) {
  return until(`${executionId} to back off`, async () => {
    const { diagnosis } = await mcp.call('workflow_diagnose', { executionId });
    return JSON.stringify(diagnosis).includes('"retry_now"');
  });
}
