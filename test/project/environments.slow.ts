import { startServe } from '../server/serving.js';
import { deliver, ENV, hook } from '../server/webhooks/senders.js';
import { onCleanup } from '../support/cleanup.js';
import { stateOf } from '../support/dev.js';
import { connectStdio } from '../support/mcp.js';
import { cli } from '../support/processes.js';
import { makeProject } from '../support/project.js';
import { startStack, type Stack } from '../support/stack.js';

const tell = (secret: string) => ({
  id: 'tell',
  uses: 'http',
  with: {
    url: '${{ vars.URL }}/${{ inputs.path }}',
    body: ['${{ vars.TARGET }}', '${{ execution.environment }}', secret],
  },
});
const inputs = { path: { type: 'string' } };
const environments = { staging: null, production: { vars: { TARGET: 'live' } } };

describe('a worker of production', () => {
  let stack: Stack;
  const bodies = (path: string) => stack.receiver.callsTo(`/${path}`).map(({ body }) => body);

  beforeAll(async () => {
    stack = await startStack({
      env: { STEPTRAIL_ENV: 'production' },
      settings: { vars: { TARGET: 'test' }, environments },
      files: {
        '.env': 'STEPTRAIL_SECRET_KEY=test-key',
        '.env.production': 'STEPTRAIL_SECRET_KEY=live-key',
        'flows/child.yaml': { name: 'child', inputs, steps: [tell('${{ secrets.KEY }}')] },
        'flows/lacking.yaml': { name: 'lacking', inputs, steps: [tell('${{ secrets.OTHER }}')] },
        'flows/parent.yaml': {
          name: 'parent',
          inputs,
          steps: [{ id: 'child', workflow: 'child', with: '${{ inputs }}' }],
        },
        'flows/release.yaml': { name: 'release', steps: [{ id: 'to', set: '${{ vars.TARGET }}' }] },
        'flows/settled.yaml': { name: 'settled', debounce: { period: '1s' }, steps: [{ id: 'to', set: 1 }] },
        'flows/calling.ts': `
          import { executeChild, workflowInfo } from '@temporalio/workflow';
          export async function calling(input: any): Promise<unknown> {
            return workflowInfo().parent ? executeChild('child', { args: [input] }) : executeChild(calling, { args: [input] });
          }`,
        'flows/limited.ts': `
          import { makeContinueAsNewFunc, workflowInfo } from '@temporalio/workflow';
          import { defineWorkflow, step } from 'steptrail/workflow';
          const note = () => step('note', { uses: 'file.write', with: { path: 'b', content: 'b' } });
          export default defineWorkflow({
            concurrency: { limit: 1 },
            run: () => workflowInfo().continuedFromExecutionRunId ? note() : makeContinueAsNewFunc({ memo: { page: 2 } })(),
          });`,
        'flows/coded.ts': `
          import { defineWorkflow, step } from 'steptrail/workflow';
          export default defineWorkflow({ run: () => step('note', { uses: 'file.write', with: { path: 'a', content: 'a' } }) });`,
      },
    });
  });

  test.concurrent('gives its vars, its secrets and its name to a run, and to a child', async () => {
    expect((await stack.mcp.run('parent', { path: 'own' })).status).toBe('COMPLETED');
    expect(bodies('own')).toEqual([['live', 'production', 'live-key']]);
  });

  test.concurrent('names its own file for a missing secret, which .env would share with staging', async () => {
    expect((await stack.mcp.run('lacking', { path: 'none' })).error.message).toContain('or in .env.production.');
  });

  test.concurrent('makes no call for a run of staging, whose retry cannot change sides', async () => {
    const started = await stack.cli('run', 'parent', '--env', 'staging', '--detach', '--input', '{"path": "other"}');
    const executionId = started.stdout.trim();
    const refusal = 'started in the environment "staging", and this worker runs in the environment "production"';
    expect((await stack.mcp.finish(executionId)).error.message).toContain(refusal);
    expect(await stack.mcp.refusal('workflow_execution_retry', { executionId, useLatestDefinition: true })).toContain(
      'Retry it with --env staging',
    );
    await stack.mcp.call('workflow_execution_retry', { executionId });
    expect((await stack.mcp.finish(executionId)).error.message).toContain(refusal);
    expect(bodies('other')).toEqual([]);
  });

  test.concurrent("does not answer a repeated key with staging's run", async () => {
    const staging = await connectStdio(stack.dir, { ...stack.env, STEPTRAIL_ENV: 'staging' });
    for (const workflowIdentifier of ['release', 'settled']) {
      const start = { workflowIdentifier, idempotencyKey: 'abc1234' };
      const { execution_id } = await staging.call('workflow_execute', start);
      expect(await stack.mcp.refusal('workflow_execute', start)).toContain(
        'started in the environment "staging", so nothing was started in the environment "production"',
      );
      expect(await staging.call('workflow_execute', start)).toMatchObject({ execution_id, reused: true });
    }
  });

  test.concurrent('takes a delivery that staging has had too, and knows its own and older repeats', async () => {
    const serve = (STEPTRAIL_ENV: string) => startServe(stack, { ...ENV, STEPTRAIL_ENV });
    const on = { webhook: hook('github') };
    const steps = [{ id: 'to', set: 1 }];
    const flows = [
      { name: 'hooked', on, steps },
      { name: 'calm', on, steps, debounce: { period: '1ms' } },
    ];
    const names = flows.map((flow) => stack.flow(flow.name, flow));
    const dir = makeProject(Object.fromEntries(flows.map((flow) => [`flows/${flow.name}.yaml`, flow])));
    const [staging, production, beforeEnvironments] = await Promise.all([
      serve('staging'),
      serve('production'),
      startServe({ ...stack, dir }, { ...ENV, STEPTRAIL_ENV: '' }),
    ]);
    for (const name of names) {
      const send = ({ base }, id = 'one') => deliver(`${base}/hooks/${name}`, 'github', { sha: id }, { id });
      const old = await send(beforeEnvironments, 'old');
      await stack.mcp.finish(old.executionId);
      expect(await send(production, 'old')).toEqual({ ...old, reused: true });

      const first = await send(staging);
      await stack.mcp.finish(first.executionId);
      const second = await send(production);
      expect(second).toMatchObject({ status: 202, reused: false });
      expect(second.executionId).not.toBe(first.executionId);
      expect([await send(staging), await send(production)]).toEqual(
        [first, second].map((each) => ({ ...each, reused: true })),
      );
    }
  });

  test.concurrent("runs a YAML flow below TypeScript for its own runs, and not for staging's", async () => {
    expect((await stack.mcp.run('calling', { path: 'called' })).status).toBe('COMPLETED');
    const started = await stack.cli('run', 'calling', '--env', 'staging', '--detach', '--input', '{"path": "called"}');
    expect(JSON.stringify(await stack.mcp.finish(started.stdout.trim()))).toContain(
      'child was not called: the run was started in the',
    );
    expect(bodies('called')).toEqual([['live', 'production', 'live-key']]);
  });

  test.concurrent("makes no call for staging's run that has continued with a slot and a memo of its own", async () => {
    const { stdout } = await stack.cli('run', 'limited', '--env', 'staging', '--detach');
    expect((await stack.mcp.finish(stdout.trim())).error?.message).toContain('file.write was not called');
  });

  test.concurrent('makes no call for a TypeScript run that was started with no environment', async () => {
    const env = { ...stack.env, STEPTRAIL_ENV: '' };
    const { stdout } = await cli(['run', 'coded', '--detach', '--dir', stack.dir], { env });
    expect((await stack.mcp.finish(stdout.trim())).error.message).toContain('start a new one with --env production');
  });
});

test('a dev that a command starts has its environment, and refuses a command of another', async () => {
  const dir = makeProject({
    'steptrail.yaml': { vars: { TARGET: 'test' }, environments },
    'flows/a.yaml': {
      name: 'a',
      steps: [{ id: 'a', uses: 'file.write', with: { path: 'a', content: 'a' } }],
      output: '${{ execution.environment }} is ${{ vars.TARGET }}',
    },
  });
  onCleanup(() => cli(['dev', '--stop', '--dir', dir]));
  const run = (name: string) => cli(['run', 'a', '--dir', dir, '--env', name]);
  expect(await run('production')).toMatchObject({ code: 0, stdout: expect.stringContaining('production is live') });
  expect(stateOf(dir).ready.environment).toBe('production');
  expect(await run('staging')).toMatchObject({ code: 2, stderr: expect.stringContaining('steptrail dev --stop') });
});
