/**
 * Flows that real watchers start.
 *
 * @waits
 */
import { readFileSync } from 'node:fs';
import { parse } from 'yaml';
import { sha256 } from '../../platform/hash.js';
import { startServe } from '../server/serving.js';
import { observe } from '../support/foreign.js';
import { ROOT, steptrail } from '../support/processes.js';
import { post, startStack, type Stack } from '../support/stack.js';
import { until } from '../support/until.js';

const PATIENCE_MS = 100_000;
const TEST_MS = 400_000;
const soon = (check: () => unknown) => until(check, PATIENCE_MS);

/** Its alerts also go to the receiver's path of this name. */
function startWatcher({ dir, env, receiver }: Stack, name: string) {
  const running = steptrail(['watch', '--dir', dir, '--for', '1s', '--webhook', `${receiver.url}/${name}`], { env });
  const alerts = () => receiver.callsTo(`/${name}`).map(({ body }) => body);
  const told = (state: string, workflowName: string) =>
    soon(() => alerts().some((alert) => alert.state === state && alert.group?.workflowName === workflowName));
  return { kill: running.kill, told };
}

/** With so short a --for, a loaded machine may add a passing fault of another kind. */
const IS_STAGED = "fault.group != null && fault.group.summary.matches('answered 503|It cannot handle')";

const ORDER = {
  name: 'order',
  inputs: { n: { type: 'integer' } },
  steps: [post('charge', '/charge', { retry: { attempts: 100, delay: '1h' } }, { n: '${{ inputs.n }}' })],
};

test.concurrent(
  'each firing and each resolving starts a flow once, whichever watchers run',
  async () => {
    const stack = await startStack({
      files: {
        'flows/order.yaml': ORDER,
        'flows/note.yaml': {
          name: 'note',
          inputs: { state: { type: 'string' }, text: { type: 'string' } },
          on: { fault: { if: IS_STAGED } },
          steps: [
            post(
              'tell',
              '/note',
              {},
              { id: '${{ execution.id }}', by: '${{ execution.trigger }}', fault: '${{ inputs }}' },
            ),
          ],
        },
        // Its child fails for every firing, under an id of its own choice.
        'flows/clumsy.ts': `
          import { ApplicationFailure, executeChild, uuid4 } from '@temporalio/workflow';
          import { defineWorkflow } from 'steptrail/workflow';
          export async function clumsyChild(name) { throw ApplicationFailure.nonRetryable('It cannot handle ' + name); }
          export const clumsy = defineWorkflow({
            on: { fault: { if: "fault.state == 'firing' && ${IS_STAGED}" } },
            run: ({ group }) => executeChild('clumsyChild', { workflowId: uuid4(), args: [group.workflowName] }),
          });`,
      },
    });
    const { mcp, receiver } = stack;
    const { client, service } = await observe(stack.env);
    receiver.on('/charge', () => ({ status: 503, body: 'down ${{ vars.URL }}' }));
    const notes = () => receiver.callsTo('/note').map(({ body }) => body);
    const cancel = (executionId: string) => mcp.call('workflow_execution_stop', { executionId, mode: 'cancel' });

    const [first, second] = [startWatcher(stack, 'first'), startWatcher(stack, 'second')];
    const orders = await Promise.all([1, 2, 3].map((n) => mcp.start('order', { n })));
    await Promise.all([first.told('firing', 'order'), second.told('firing', 'order'), soon(() => notes().length)]);
    expect(notes()[0]).toMatchObject({ by: 'fault', fault: { state: 'firing' } });
    expect(notes()[0].fault.text).not.toContain(`down ${receiver.url}`);

    // Temporal forgets the flow's run, as it does after its retention, and a watcher is replaced.
    const firingRun = { workflowId: notes()[0].id };
    await mcp.finish(firingRun.workflowId);
    await soon(async () => {
      const query = "WorkflowType = 'steptrail.firing'";
      const { executions } = await service.listWorkflowExecutions({ namespace: stack.namespace, query });
      const records = executions.map(({ execution }) => execution);
      const lengths = records.map(
        async ({ workflowId }) => (await client.workflow.getHandle(workflowId).describe()).historyLength,
      );
      return records.length >= 2 && (await Promise.all(lengths)).every((length) => length > 1);
    });
    await service.deleteWorkflowExecution({ namespace: stack.namespace, workflowExecution: firingRun });
    await soon(() =>
      client.workflow
        .getHandle(firingRun.workflowId)
        .describe()
        .then(
          () => false,
          () => true,
        ),
    );
    await first.kill();
    const third = startWatcher(stack, 'third');
    await Promise.all([third.told('firing', 'order'), third.told('firing', 'clumsyChild')]);

    await Promise.all(orders.map(cancel));
    await Promise.all([
      second.told('resolved', 'order'),
      third.told('resolved', 'order'),
      soon(() => notes().length > 1),
    ]);

    // The cause comes back, and then resolves while no watcher runs.
    const again = await mcp.start('order', { n: 4 });
    await soon(() => notes().length > 2);
    await Promise.all([second.kill(), third.kill()]);
    await cancel(again);
    await mcp.finish(again);
    const last = startWatcher(stack, 'last');
    await Promise.all([last.told('firing', 'clumsyChild'), soon(() => notes().length > 3)]);
    const openRecords = "WorkflowType = 'steptrail.firing' AND ExecutionStatus = 'Running'";
    await soon(async () => (await client.workflow.count(openRecords)).count === 0);

    expect(notes().map(({ fault }) => fault.state)).toEqual(['firing', 'resolved', 'firing', 'resolved']);
    expect(new Set(notes().map(({ id }) => id.replace(/-\w+$/, ''))).size).toBe(2);
    expect(notes()[3].fault.text).toMatch(/^Resolved: \w+ in order/);
    const clumsyRuns = async () => (await client.workflow.count("WorkflowType = 'clumsy'")).count;
    await soon(async () => (await clumsyRuns()) >= 2);
    expect(await clumsyRuns()).toBe(2);
    expect(JSON.stringify(await mcp.call('workflow_execution_list'))).not.toContain('steptrail.firing');
    await last.kill();
  },
  TEST_MS,
);

test.concurrent(
  'a dependency dies and comes back, and the triage example has every run complete with nobody asked',
  async () => {
    const { mcpServers } = parse(readFileSync(`${ROOT}examples/steptrail.yaml`, 'utf8'));
    const stack = await startStack({
      files: { 'flows/order.yaml': ORDER, 'flows/triage.yaml': readFileSync(`${ROOT}examples/flows/triage.yaml`) },
      settings: { mcpServers, vars: { TRIAGE_PAUSE: '2s' } },
    });
    const { mcp, receiver } = stack;
    const charged: number[] = [];
    let isUp = false;
    receiver.on('/charge', ({ body }) => (isUp ? void charged.push(body.n) : { status: 503 }));
    const numbers = [1, 2, 3, 4, 5, 6];
    const orders = await Promise.all(numbers.map((n) => mcp.start('order', { n })));

    // A stop waits for the alerts that are under way, so a flow's record would be there by its end.
    const flags = ['--watch', '--read-only', '--for', '1s', '--webhook', `${receiver.url}/read-only`];
    const readOnly = await startServe(stack, {}, flags);
    await soon(() => receiver.callsTo('/read-only').length > 0);
    await readOnly.running.kill('SIGTERM');
    const [{ body: alert }] = receiver.callsTo('/read-only');
    const recordId = `steptrail.firing/${sha256('steptrail', 16)}/${alert.cause}/${sha256('triage', 16)}`;
    const record = (await observe(stack.env)).handle(recordId);
    await expect(record.describe()).rejects.toThrow(/not found/i);

    const watcher = startWatcher(stack, 'alerts');

    // The flow's first repair comes too early.
    await soon(() => receiver.callsTo('/charge').length > numbers.length);
    await record.describe();
    isUp = true;
    for (const id of orders)
      await soon(async () => (await mcp.call('workflow_status', { executionId: id })).status === 'COMPLETED');
    expect(charged.toSorted()).toEqual(numbers);

    const { executions } = await mcp.call('workflow_execution_list', { workflowId: 'triage' });
    expect(executions.length).toBeGreaterThan(0);
    for (const { executionId } of executions) expect((await mcp.finish(executionId)).result).toBe('gone');
    await watcher.kill();
  },
  TEST_MS,
);
