/**
 * A run for each patch that the other scenarios do not reach, named after it. Replay compares only commands, so where
 * a patch changes a value, the flow starts a timer if it gets the new one. patches.slow.ts checks that the old branch
 * fails to replay.
 */
import { until } from '../../../bench/support/lab.js';

const LONG_ID = '12345678901234567891';

const post = (id, path, body, more) => ({
  id,
  uses: 'http',
  with: { method: 'POST', url: `\${{ vars.URL }}${path}`, body },
  ...more,
});
const sleepIf = (condition) => ({ id: 'patched', if: condition, sleep: '1ms' });
const each = (items, concurrency, steps) => ({ id: 'each', forEach: `\${{ range(${items}) }}`, concurrency, steps });
const isMark = (event) => Number(event.timerStartedEventAttributes.startToFireTimeout.seconds) === 3600;
const inputs = { bulk: { type: 'string' } };
const text = (bytes) => 'x'.repeat(bytes);

/** A step whose error is its output. */
const caught = (path, more) =>
  post('call', path, null, { retry: { attempts: 1 }, recover: { set: '${{ error }}' }, ...more });

/** Runs the steps as a flow. */
async function run({ start, ends }, steps, status = 'COMPLETED') {
  await start({ steps });
  await ends(status);
}

export const PATCH_SCENARIOS = {
  /** A group's retry undoes a step whose check failed. The flow times out, a retry finds a stale write, and the next keeps it. */
  async effects({ mcp, executionId, on, start, ends }) {
    let holds = 0;
    on('/hold', () => ({ body: { id: ++holds } }));
    const undo = { uses: 'http', with: { method: 'POST', url: '${{ vars.URL }}/ok' } };
    const hold = post('hold', '/hold', null, {
      undo,
      verify: [{ that: 'output.body.id > 1' }],
      retry: { attempts: 1 },
    });
    const steps = [
      { id: 'group', steps: [hold], retry: { attempts: 2, delay: '10ms' } },
      post('label', '/ok', { id: '${{ steps.hold.output.body.id }}' }),
      { id: 'nap', sleep: '1h' },
    ];
    await start({ timeout: '4s', steps });
    const closes = (status) => until(status, async () => (await mcp.finish(executionId)).status === status);
    await closes('TIMED_OUT');
    await mcp.call('workflow_execution_retry', { executionId });
    await ends('FAILED');
    await mcp.call('workflow_execution_retry', { executionId, keep: ['label'] });
    await closes('TIMED_OUT');
  },

  'exact-schemas': (context) =>
    run(context, [
      { id: 'price', set: 19.99, verify: [{ schema: { multipleOf: 0.01 } }], continueOnError: true },
      sleepIf("steps.price.status == 'COMPLETED'"),
    ]),

  async 'well-formed-names'({ mcp, executionId, ends }) {
    await mcp.start('halfNamed', undefined, { executionId });
    await ends('COMPLETED');
  },

  async 'checked-options'({ mcp, executionId, url, ends }) {
    await mcp.start('misspelled', { url }, { executionId });
    await ends('COMPLETED', 'refused');
  },

  /**
   * The cancellation and the decision come in the first workflow task after continue-as-new. A worker takes that task
   * at once, so the run is reset to it while none is up.
   */
  async 'decision-stands'({ client, executionId, configure, start, ends, events, worker }) {
    configure({ history: { maxEvents: 20 } });
    const meanwhile = { id: 'meanwhile', steps: ['a', 'b', 'c'].map((id) => post(id, '/ok')) };
    const gate = { id: 'gate', approval: {}, undo: { uses: 'http', with: { url: '${{ vars.URL }}/ok' } } };
    await start({ steps: [{ id: 'both', parallel: [gate, meanwhile] }] });
    await until('the second run', async () => {
      const [{ workflowExecutionStartedEventAttributes: started }] = await events('workflowExecutionStarted');
      return started.continuedExecutionRunId && (await events('workflowTaskCompleted')).length > 0;
    });
    await worker.kill();
    await client.workflowService.resetWorkflowExecution({
      namespace: 'default',
      workflowExecution: { workflowId: executionId },
      workflowTaskFinishEventId: (await events('workflowTaskCompleted'))[0].eventId,
      requestId: executionId,
    });
    const handle = client.workflow.getHandle(executionId);
    await handle.cancel();
    const decision = { path: 'both/gate', approved: true, by: 'recorder' };
    await Promise.all([handle.executeUpdate('steptrail.approve', { args: [decision] }), worker.restart()]);
    await ends('CANCELED');
  },

  /** The second attempt of the group gets its list in another order, and so asks at the other path first. */
  async 'items-by-value'({ mcp, executionId, on, start, ends }) {
    const lists = [
      ['ann', 'bob'],
      ['bob', 'ann'],
    ];
    on('/list', () => ({ body: lists.shift() }));
    const steps = [
      post('list', '/list'),
      { id: 'each', forEach: '${{ steps.list.output.body }}', concurrency: 1, steps: [{ id: 'gate', approval: {} }] },
      post('last', '/flaky-group', null, { retry: { attempts: 1 } }),
    ];
    await start({ steps: [{ id: 'group', retry: { attempts: 2, delay: '10ms' }, steps }] });
    for (const index of [0, 1, 1, 0]) {
      await mcp.finish(executionId);
      await mcp.call('workflow_approve', { executionId, path: `group/each[${index}]/gate`, approved: true });
    }
    await ends('COMPLETED');
  },

  /** Two inputs fill the workflow task to within 18 KB, which is what the digests take. */
  async 'weighed-digests'({ mcp, executionId, on, start, ends, events }) {
    on('/sink', () => ({ body: {} }));
    const calls = ['a', 'b'].map((id) => post(id, '/sink', '${{ inputs }}'));
    const parallel = [...calls, each(1500, 1, [{ id: 'gate', approval: {} }])];
    await start({ inputs, steps: [{ id: 'all', parallel }] }, { bulk: text(990_000) });
    await until('both calls', async () => (await events('activityTaskCompleted')).length === 2);
    await mcp.call('workflow_execution_stop', { executionId });
    await ends('CANCELED');
  },

  /** An action cuts its own error's body, so this one is a rejection that Temporal's client sends. */
  async 'error-body-shape'({ mcp, client, executionId, start, ends }) {
    const gate = { id: 'gate', approval: {}, recover: { set: '${{ type(error.body) == map }}' } };
    await start({ steps: [gate, sleepIf('steps.gate.output')] });
    await mcp.finish(executionId);
    const decision = { path: 'gate', approved: false, by: 'recorder', comment: text(33_000) };
    await client.workflow.getHandle(executionId).executeUpdate('steptrail.approve', { args: [decision] });
    await ends('COMPLETED');
  },

  /** The worker is frozen during the call, so that Temporal's timeout comes before the action's own. */
  async 'timeout-details'({ on, start, ends, events, worker }) {
    on('/freeze', () => {
      worker.signal('SIGSTOP');
      return { body: {} };
    });
    await start({
      steps: [caught('/freeze', { timeout: '3s' }), sleepIf("steps.call.output.message.contains('after 3s')")],
    });
    await until('the timeout', async () => (await events('activityTaskTimedOut')).length > 0);
    worker.signal('SIGCONT');
    await ends('COMPLETED');
  },

  async 'exact-answers'(context) {
    const message = { role: 'assistant', content: `{"id":${LONG_ID}}` };
    context.on('/v1/chat/completions', () => ({ body: { choices: [{ index: 0, message, finish_reason: 'stop' }] } }));
    const agent = { prompt: 'Which order?', schema: { type: 'object' } };
    await run(context, [{ id: 'ask', agent }, sleepIf('type(steps.ask.output.id) == string')]);
  },

  /** As another SDK sends a 64-bit id. */
  async 'exact-payloads'({ client, executionId, start, ends }) {
    await start({ steps: [{ id: 'id', wait: { signal: 'id' } }, sleepIf('type(steps.id.output) == string')] });
    await client.workflowService.signalWorkflowExecution({
      namespace: 'default',
      workflowExecution: { workflowId: executionId },
      signalName: 'id',
      input: { payloads: [{ metadata: { encoding: Buffer.from('json/plain') }, data: Buffer.from(LONG_ID) }] },
    });
    await ends('COMPLETED');
  },

  'exact-from-json': (context) => run(context, [sleepIf(`type(fromJSON('${LONG_ID}.0')) == string`)]),

  /** The last call waits, behind a timer, until the first has ended. To end the run there keeps its history short. */
  async 'pending-limit'({ mcp, client, executionId, url, on, events, worker }) {
    const answers = [];
    on('/held', () => new Promise((resolve) => answers.push(resolve)));
    const scheduled = (count) =>
      until(`${count} calls`, async () => (await events('activityTaskScheduled')).length === count);
    await mcp.start('crowded', { url: `${url}/held`, calls: 1501 }, { executionId });
    await scheduled(1500);
    await client.workflow.getHandle(executionId).signal('mark');
    await until('the mark', async () => (await events('timerStarted')).some(isMark));
    await until('the first call', () => answers.length > 0);
    answers[0]({ body: {} });
    await scheduled(1501);
    await client.workflow.getHandle(executionId).terminate();
    await worker.restart();
  },

  /** An item counts as 100 steps for its `recover`, which never runs. So the twelfth waits, behind the others' timers. */
  async 'lane-budget'(context) {
    const parallel = Array.from({ length: 100 }, (_, n) => ({ id: `s${n}`, set: n }));
    await run(context, [
      each(12, 12, [post('call', '/ok', null, { recover: { parallel } }), { id: 'rest', sleep: '1ms' }]),
    ]);
  },

  /** The attempts of the first step fill the history. */
  async 'held-calls'(context) {
    context.configure({ history: { maxEvents: 25 } });
    await run(context, [post('call', '/down', null, { retry: { attempts: 4, delay: '10ms' } })], 'FAILED');
  },

  /** With a copy of the page for each undo, the state would be too large to carry. */
  async 'packed-undos'(context) {
    context.configure({ history: { maxEvents: 40 } });
    context.on('/page', () => ({ body: text(400_000) }));
    const undo = { set: '${{ size(steps.page.output.body) }}' };
    const steps = [
      post('page', '/page'),
      each(7, 1, [post('call', '/ok', null, { undo })]),
      { id: 'end', fail: 'No.' },
    ];
    await run(context, steps, 'FAILED');
  },

  /** With the parent's var, the six children would not fit in one workflow task. */
  async 'child-plans'(context) {
    context.configure({ vars: { BULK: text(505_000) } });
    const child = { id: 'child', workflow: 'child', with: { n: '${{ item }}' } };
    await run(context, [{ id: 'size', set: '${{ size(vars.BULK) }}' }, each(6, 6, [child])]);
  },

  /** The three inputs take 2.4 MB. */
  async 'room-for-results'(context) {
    context.on('/sink', () => ({ body: {} }));
    await context.start(
      { inputs, steps: [each(3, 3, [post('call', '/sink', '${{ inputs }}')])] },
      { bulk: text(800_000) },
    );
    await context.ends('COMPLETED');
  },

  /** The store's path is that of a file, so each write fails. */
  async 'store-errors'(context) {
    await context.worker.restart({ STEPTRAIL_PAYLOAD_STORE: 'steptrail.yaml' });
    context.on('/page', () => ({ body: text(400_000) }));
    await run(context, [caught('/page'), sleepIf("steps.call.output.message.contains('did not take')")]);
    await context.worker.restart();
  },

  /** The first two items hold too much to carry. The third is left to the next run. */
  async 'drains-items'(context) {
    context.configure({ history: { maxEvents: 22 } });
    context.on('/page', () => ({ body: text(800_000) }));
    const pauses = ['a', 'b', 'c'].map((id) => post(id, '/ok'));
    const size = { id: 'size', set: '${{ size(steps.page.output.body) }}' };
    await context.start({
      steps: [each(3, 2, [post('page', '/page'), ...pauses, size])],
      output: '${{ steps.each.output }}',
    });
    await context.ends('COMPLETED', [800_000, 800_000, 800_000]);
  },
};
