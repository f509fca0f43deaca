import { gate } from '../support/receiver.js';
import { post, startStack, type Stack } from '../support/stack.js';
import { until } from '../support/until.js';

let stack: Stack;
beforeAll(async () => {
  stack = await startStack();
});

const kinds = (step) => step.substeps.map(({ kind, status }) => `${kind} ${status}`);
const quick = { delay: '10ms' };

describe('a step that fails twice', () => {
  test.concurrent('is three main steps of one node, each with its own error or output', async () => {
    const { mcp, receiver } = stack;
    const third = gate();
    receiver.on('/flaky', async (_, count) => {
      if (count < 3) return { status: 503, body: `outage ${count}` };
      await third.opened;
      return { body: { orders: 7 } };
    });
    const name = stack.flow('flaky', {
      steps: [post('fetch', '/flaky', { name: 'Fetch the orders', retry: quick })],
      output: '${{ steps.fetch.output.body.orders }}',
    });
    const executionId = await mcp.start(name);

    await until(() => receiver.callsTo('/flaky').length === 3);
    const open = await mcp.call('workflow_run_wait', { executionId, waitSeconds: 0.2 });
    expect(open).toMatchObject({
      done: false,
      status: 'RETRYING_AFTER_ERROR',
      result: null,
      diagnosis: { code: 'STEP_RETRYING' },
    });
    third.open();

    expect(await mcp.finish(executionId)).toMatchObject({
      status: 'COMPLETED',
      result: 7,
      error: null,
      diagnosis: null,
    });
    const { content, structuredContent: status } = await mcp.raw('workflow_status', { executionId });
    expect(content[0].text.startsWith(`flaky [${executionId}] — COMPLETED.`)).toBe(true);
    expect(status).toMatchObject({
      workflow_name: 'flaky',
      root_execution_id: executionId,
      parent_execution_id: null,
      next_run_id: null,
      pending: false,
    });
    expect(status.total_duration_ms).toBe(Date.parse(status.end_time) - Date.parse(status.start_time));

    const steps = await mcp.steps(executionId);
    expect(
      steps.map(({ ordinal, nodeId, stepName, attempt, status }) => [ordinal, nodeId, stepName, attempt, status]),
    ).toEqual([
      [1, 'fetch', 'Fetch the orders', 1, 'FAILED'],
      [2, 'fetch', 'Fetch the orders', 2, 'FAILED'],
      [3, 'fetch', 'Fetch the orders', 3, 'COMPLETED'],
    ]);
    expect(steps[0].stepOutput.error).toMatchObject({ type: 'HTTP', message: expect.stringContaining('outage 1') });
    expect(steps[1].stepOutput.error.message).toContain('outage 2');
    expect(steps[2]).toMatchObject({
      processData: { url: `${receiver.url}/flaky` },
      stepOutput: { body: { orders: 7 } },
    });
    expect(steps.map(kinds)).toEqual([
      ['tool FAILED'],
      ['recovery COMPLETED', 'tool FAILED'],
      ['recovery COMPLETED', 'tool COMPLETED'],
    ]);
  });

  test.concurrent('reads RETRYING_AFTER_ERROR and pending during its backoff', async () => {
    const { mcp, receiver } = stack;
    receiver.on('/down', () => ({ status: 500 }));
    const executionId = await mcp.start(
      stack.flow('backoff', { steps: [post('fetch', '/down', { retry: { delay: '1h' } })] }),
    );
    await until(async () => (await mcp.status(executionId)) === 'RETRYING_AFTER_ERROR');

    expect(await mcp.call('workflow_status', { executionId })).toMatchObject({
      pending: true,
      end_time: null,
      total_duration_ms: null,
      error: { type: 'HTTP' },
    });
    const [failed, next] = await mcp.steps(executionId);
    expect(next).toMatchObject({ status: 'PENDING', attempt: 2, completedAt: null, durationMs: null });
    expect(kinds(next)).toEqual(['recovery PENDING']);
    expect(Date.parse(next.nextAttemptAt) - Date.parse(failed.completedAt)).toBeGreaterThanOrEqual(3_600_000);
  });
});

describe('how a run closes', () => {
  const alert = (path: string) => [
    post(
      'alert',
      path,
      {},
      { text: '${{ error.message }}', step: '${{ error.step }}', later: '${{ steps.later.status }}' },
    ),
  ];
  const waiting = { id: 'later', sleep: '1h' };
  const asleep = (id: string) => until(async () => (await stack.mcp.steps(id))[0].status === 'WAITING');

  test.concurrent('FAILED, after its onFailure steps', async () => {
    const name = stack.flow('fails', {
      steps: [{ id: 'refuse', fail: 'No stock for ${{ 1 + 1 }}' }, waiting],
      onFailure: alert('/alert'),
    });
    expect(await stack.mcp.run(name)).toMatchObject({
      status: 'FAILED',
      error: { type: 'FAILED', message: 'No stock for 2' },
      diagnosis: { code: 'STEP_FAILED', step: { nodeId: 'refuse' } },
    });
    expect(stack.receiver.callsTo('/alert').map(({ body }) => body)).toEqual([
      { text: 'No stock for 2', step: 'refuse', later: 'SKIPPED' },
    ]);
  });

  test.concurrent('CANCELED, and the cancellation reaches a running action', async () => {
    const { mcp, receiver } = stack;
    receiver.on('/slow', () => gate().opened);
    const executionId = await mcp.start(
      stack.flow('cancelled', { steps: [post('slow', '/slow'), waiting], onFailure: alert('/not-on-cancel') }),
    );
    const call = await until(() => receiver.callsTo('/slow')[0]);
    await mcp.call('workflow_execution_stop', { executionId, reason: 'no longer needed' });

    const { status, diagnosis } = await mcp.finish(executionId);
    expect(status).toBe('CANCELED');
    expect(diagnosis.summary).toContain('no longer needed');
    await until(() => call.aborted);
    expect((await mcp.steps(executionId)).map((step) => step.status)).toEqual(['CANCELED']);
    expect(receiver.callsTo('/not-on-cancel')).toEqual([]);
    expect(await mcp.refusal('workflow_execution_stop', { executionId })).toMatch(/^NOT_RUNNING: .*CANCELED/);
  });

  test.concurrent('TERMINATED, with its open step unfinished', async () => {
    const executionId = await stack.mcp.start(stack.flow('terminated', { steps: [waiting] }));
    await asleep(executionId);
    expect(await stack.mcp.call('workflow_execution_stop', { executionId, mode: 'terminate' })).toMatchObject({
      status: 'TERMINATED',
    });
    expect((await stack.mcp.steps(executionId)).map(({ status }) => status)).toEqual(['UNFINISHED']);
  });

  test.concurrent('TIMED_OUT, with no cleanup', async () => {
    const reply = await stack.mcp.run(
      stack.flow('times-out', { timeout: '2s', steps: [waiting], onFailure: alert('/not-on-timeout') }),
    );
    expect(reply).toMatchObject({
      status: 'TIMED_OUT',
      diagnosis: { code: 'TIMED_OUT', summary: expect.stringContaining('No cleanup ran') },
    });
    expect(stack.receiver.callsTo('/not-on-timeout')).toEqual([]);
  });
});

describe("a step's life", () => {
  test.concurrent('a failed check calls again, and a failed write does not', async () => {
    const { mcp, receiver } = stack;
    receiver.on('/count', (_, count) => ({ body: { count } }));
    receiver.on('/store', (_, count) => ({ status: count === 1 ? 500 : 200 }));
    const write = [
      { uses: 'http', with: { method: 'POST', url: '${{ vars.URL }}/store', body: '${{ output.body }}' } },
    ];
    const verify = [{ that: 'output.body.count >= 2', message: 'Only ${{ output.body.count }}.' }];
    const { executionId, status } = await mcp.run(
      stack.flow('life', { steps: [post('count', '/count', { retry: quick, verify, write })] }),
    );

    expect(status).toBe('COMPLETED');
    const steps = await mcp.steps(executionId);
    expect(steps[0].stepOutput.error).toMatchObject({ type: 'VERIFICATION', message: 'Only 1.' });
    expect(steps.map(kinds)).toEqual([
      ['tool COMPLETED', 'verification FAILED'],
      [
        'recovery COMPLETED',
        'tool COMPLETED',
        'verification COMPLETED',
        'write FAILED',
        'recovery COMPLETED',
        'write COMPLETED',
      ],
    ]);
    expect(steps[1].stepOutput.body).toEqual({ count: 2 });
    expect(receiver.callsTo('/store').map(({ body }) => body)).toEqual([{ count: 2 }, { count: 2 }]);
    expect(new Set(receiver.callsTo('/store').map(({ key }) => key)).size).toBe(1);
    expect(receiver.callsTo('/store')[0].key).not.toBe(receiver.callsTo('/count')[0].key);
  });

  test.concurrent('recover, continueOnError and if decide what later steps see', async () => {
    stack.receiver.on('/gone', () => ({ status: 404, body: { why: 'moved' } }));
    const steps = [
      post('recovered', '/gone', { recover: { set: '${{ [error.type, error.status, error.body.why] }}' } }),
      post('tolerated', '/gone', { recover: { if: 'error.status == 500', set: 1 }, continueOnError: true }),
      {
        id: 'group',
        steps: [
          { id: 'kept', set: 'kept' },
          { id: 'skipped', if: 'false', set: 1 },
        ],
      },
    ];
    const output =
      '${{ [steps.recovered.output, steps.tolerated.status, steps.tolerated.error.status, steps.group.output, steps.skipped.output] }}';
    const { executionId, result } = await stack.mcp.run(stack.flow('outcomes', { steps, output }));

    expect(result).toEqual([['HTTP', 404, 'moved'], 'FAILED', 404, 'kept', null]);
    const tree = await stack.mcp.steps(executionId);
    expect(tree.map(({ path, status }) => `${path} ${status}`)).toEqual([
      'recovered COMPLETED',
      'tolerated FAILED',
      'group/kept COMPLETED',
      'group/skipped SKIPPED',
    ]);
    expect(kinds(tree[0])).toEqual(['tool FAILED', 'recovery COMPLETED']);
    expect(tree[0].stepOutput).toEqual(['HTTP', 404, 'moved']);
  });

  test.concurrent('an attempt that passes its timeout is TIMED_OUT', async () => {
    stack.receiver.on('/hang', () => gate().opened);
    const { executionId, error } = await stack.mcp.run(
      stack.flow('hangs', { steps: [post('hang', '/hang', { timeout: '500ms', retry: { attempts: 2, ...quick } })] }),
    );
    expect(error.type).toBe('TIMEOUT');
    expect((await stack.mcp.steps(executionId)).map(({ status }) => status)).toEqual(['TIMED_OUT', 'TIMED_OUT']);
  });
});

describe('starting', () => {
  const definition = {
    inputs: { n: { type: 'integer' } },
    steps: [post('once', '/once', {}, { id: '${{ execution.id }}' })],
    output: '${{ inputs.n }}',
  };

  test.concurrent('twenty simultaneous starts with one idempotencyKey make one execution', async () => {
    const { mcp, receiver } = stack;
    const args = { workflowIdentifier: stack.flow('keyed', definition), input: { n: 1 }, idempotencyKey: 'order-1' };
    const replies = await Promise.all(Array.from({ length: 20 }, () => mcp.call('workflow_execute', args)));
    const [{ execution_id: id }] = replies;

    expect(new Set(replies.map((reply) => `${reply.execution_id} ${reply.run_id}`)).size).toBe(1);
    expect(replies.filter(({ reused }) => !reused)).toHaveLength(1);
    await mcp.finish(id);
    expect(await mcp.call('workflow_execute', args)).toMatchObject({ reused: true, status: 'COMPLETED', result: 1 });
    expect(await mcp.refusal('workflow_execute', { ...args, input: { n: 2 } })).toMatch(/^ALREADY_STARTED: /);
    expect(receiver.callsTo('/once').filter(({ body }) => body.id === id)).toHaveLength(1);
  });

  test.concurrent('waitForResult gives the result, and the list then has the execution', async () => {
    const args = {
      workflowIdentifier: stack.flow('waited', definition),
      input: { n: 5 },
      executionId: 'a/b c',
      waitForResult: true,
      timeoutSeconds: 600,
    };
    expect(await stack.mcp.call('workflow_execute', args)).toMatchObject({
      execution_id: 'a/b c',
      sync: true,
      result: 5,
    });
    const row = await until(
      async () => (await stack.mcp.call('workflow_execution_list', { workflowId: 'waited' })).executions[0],
    );
    const [{ version }] = (await stack.mcp.call('workflow_list', { name: 'waited' })).workflows;
    expect(row).toMatchObject({
      executionId: 'a/b c',
      workflowName: 'waited',
      status: 'COMPLETED',
      version,
      error: null,
    });
  });

  test.concurrent('a wrong call is refused with its cause', async () => {
    const { mcp, namespace } = stack;
    expect(await mcp.refusal('workflow_status', { executionId: 'nothing' })).toMatch(
      new RegExp(`^NOT_FOUND: .*"${namespace}"`),
    );
    expect(await mcp.refusal('workflow_status', { executionID: 'x' })).toMatch(
      /^INVALID_INPUT: .*Unknown argument "executionID". Did you mean "executionId"/,
    );
    expect(
      await mcp.refusal('workflow_execute', { workflowIdentifier: `${stack.flow('spelled', definition)}d` }),
    ).toMatch(/^NOT_FOUND: .*Did you mean "spelled"/);
  });
});

test.concurrent('a wait sends progress, and a signal ends it', async () => {
  const { mcp } = stack;
  const executionId = await mcp.start(
    stack.flow('signalled', { steps: [{ id: 'go', wait: { signal: 'go' } }], output: '${{ steps.go.output }}' }),
  );
  const progress = gate();
  const waiting = mcp.client.callTool(
    { name: 'workflow_run_wait', arguments: { executionId, waitSeconds: 55 } },
    undefined,
    { onprogress: progress.open },
  );
  await progress.opened;
  expect(
    await mcp.call('workflow_interact', { action: 'signal', executionId, name: 'go', input: { n: 3 } }),
  ).toMatchObject({ action: 'signal', execution_id: executionId });
  expect((await waiting).structuredContent).toMatchObject({ done: true, changed: true, result: { n: 3 } });
});

test.concurrent('a start that waits sends progress, and ends with the failure of its run', async () => {
  const progress = gate();
  stack.receiver.on('/awaited', async () => {
    await progress.opened;
    return { status: 404 };
  });
  const workflowIdentifier = stack.flow('awaited', { steps: [post('fetch', '/awaited')] });
  const { structuredContent } = await stack.mcp.client.callTool(
    { name: 'workflow_execute', arguments: { workflowIdentifier, waitForResult: true, timeoutSeconds: 55 } },
    undefined,
    { onprogress: progress.open },
  );
  expect(structuredContent).toMatchObject({ status: 'FAILED', error: { type: 'HTTP' } });
});
