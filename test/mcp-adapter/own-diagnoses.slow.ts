import { renameSync } from 'node:fs';
import { countingProxy } from '../../bench/support/grpc-proxy.js';
import { onCleanup } from '../support/cleanup.js';
import { handler, helpersFor, QUICKLY } from '../support/flows.js';
import { connectStdio } from '../support/mcp.js';
import { post, startStack, type Stack } from '../support/stack.js';
import { useStockServer } from '../support/stock-server.js';
import { until } from '../support/until.js';
import { checkTails } from './trail/tails.js';

const SHIPS = `import { step } from 'steptrail/workflow';
export default async function ({ url, retry }) {
  const post = (id) => step(id, { uses: 'http', with: { method: 'POST', url: url + '/' + id }, retry });
  await post('pay');
  try {
    await post('ship');
  } catch (error) {
    await post('tell');
    throw error;
  }
}`;

let stack: Stack;
beforeAll(useStockServer);
beforeAll(async () => {
  stack = await startStack({
    files: { 'flows/ships.ts': SHIPS },
    settings: { http: { allow: ['127.0.0.1'] }, commands: { allow: [process.execPath] } },
    env: { STEPTRAIL_PAYLOAD_STORE: 'payloads', STEPTRAIL_PAYLOAD_THRESHOLD: '20000' },
  });
});
const { approve, broken, outline, signal, stop, waitingAt } = helpersFor(() => stack);

const diagnosed = (executionId: string, code: string) =>
  until(async () => {
    const found = await stack.mcp.diagnose(executionId);
    if (found.code !== code) throw new Error(found.summary);
    return found;
  });

test.concurrent('a misspelt signal is answered with what the run waits for', async () => {
  const id = await stack.mcp.start(stack.flow('corrected', { steps: [{ id: 'a', wait: { signal: 'correction' } }] }));
  await waitingAt(id, 'a');
  expect((await signal(id, 'corection')).message).toContain('the run waits for the signal "correction"');
  const [offer] = (await diagnosed(id, 'WAITING_FOR_INPUT')).nextActions;
  expect((await stack.mcp.call(offer.tool, offer.arguments)).message).toBe('The signal "correction" was sent.');
  expect((await stack.mcp.finish(id)).status).toBe('COMPLETED');
});

test.concurrent('an expression that fails is offered the latest definition, as a call and as a command', async () => {
  const totals = (key: string) =>
    stack.flow('totals', {
      steps: [post('a', '/totals', {}, `\${{ inputs.order.${key} }}`)],
      inputs: { order: { type: 'object' } },
    });
  const { executionId } = await stack.mcp.run(totals('totl'), { order: { total: 3 } });
  const [offer] = (await diagnosed(executionId, 'STEP_FAILED')).nextActions;
  expect(offer.arguments).toEqual({ executionId, runId: expect.any(String), useLatestDefinition: true });
  expect((await stack.cli('diagnose', executionId)).stdout).toContain(`steptrail retry ${executionId} --latest`);
  totals('total');
  await stack.mcp.call(offer.tool, offer.arguments);
  expect((await stack.mcp.finish(executionId)).status).toBe('COMPLETED');
});

describe('a command', () => {
  const noisy = (name: string, then: string) => {
    const code = `console.log('é'.repeat(5000), 'row 7'); console.error('x'.repeat(5000), 'disk full'); ${then}`;
    const step = { id: 'a', uses: 'command', with: { argv: [process.execPath, '-e', code] }, retry: { attempts: 1 } };
    return stack.flow(name, { steps: [step] });
  };

  test.concurrent('that failed is quoted with the end of both streams', async () => {
    const { executionId } = await stack.mcp.run(noisy('exits', 'process.exitCode = 3'));
    const { summary } = await diagnosed(executionId, 'STEP_FAILED');
    expect(summary).toMatch(/exited with code 3\. stdout: …é+ row 7 stderr: …x+ disk full"/);
  });

  test.concurrent('that is running shows its log in the step and the diagnosis', async () => {
    const id = await stack.mcp.start(noisy('stays', 'setInterval(() => {}, 1000)'));
    const logOf = async () => (await stack.mcp.steps(id))[0].openAttempt.heartbeat.log;
    await until(async () => (await logOf()).includes('disk full'));
    expect(await logOf()).toMatch(/^stdout: …é+ row 7\nstderr: …x+ disk full$/);
    expect((await diagnosed(id, 'PROGRESSING')).evidence.join('\n')).toMatch(/last heartbeat .*x disk full$/m);
    await stop(id);
  });
});

test.concurrent('the signal that ends a backoff is no step of a TypeScript flow', async () => {
  stack.receiver.on('/hurried/pay', (_call, count) => ({ status: count === 1 ? 503 : 200 }));
  const retry = { attempts: 2, delay: '50s' };
  const executionId = await stack.mcp.start('ships', { url: `${stack.receiver.url}/hurried`, retry });
  await diagnosed(executionId, 'STEP_RETRYING');
  await stack.mcp.call('workflow_execution_repair', { executionId, action: 'retry_now' });
  await stack.mcp.finish(executionId);
  expect(await outline(executionId)).toEqual(['pay FAILED', 'pay COMPLETED', 'ship COMPLETED']);
});

test.concurrent("a TypeScript child is not reset alone over work that its parent's approval covered", async () => {
  const mend = broken('/approved/ship');
  const steps = [
    { id: 'ok', approval: { message: 'Pay?' } },
    { id: 'child', workflow: 'ships', with: { url: '${{ vars.URL }}/approved' } },
  ];
  const parent = await stack.mcp.start(stack.flow('approves', { steps }));
  await approve(parent, 'ok');
  await stack.mcp.finish(parent);
  const executionId = (await stack.mcp.steps(parent))[1].childExecutionId;
  mend();

  const { evidence, nextActions } = await diagnosed(executionId, 'STEP_FAILED');
  expect(evidence[0]).toContain(`Retry "${parent}" with fromStep 2`);
  expect(nextActions.map(({ tool }) => tool)).toEqual(['workflow_execution_get_step']);
  expect(await stack.mcp.refusal('workflow_execution_retry', { executionId, fromStep: 1 })).toContain(
    `ran after the approval "ok" of "${parent}"`,
  );
  await stack.mcp.call('workflow_execution_retry', { executionId, fromStep: 2 });
  expect((await stack.mcp.finish(executionId)).status).toBe('COMPLETED');
  expect(stack.receiver.callsTo('/approved/pay')).toHaveLength(1);
});

test('a stored payload that is missing is PAYLOAD_UNAVAILABLE, and the run goes on once it is back', async () => {
  await stack.worker.kill();
  const flow = stack.flow('large', { inputs: { text: { type: 'string' } }, steps: [post('a', '/large')] });
  const id = await stack.mcp.start(flow, { text: 'x'.repeat(30_000) });
  renameSync(`${stack.dir}/payloads`, `${stack.dir}/away`);
  await stack.startWorker();
  const { summary, nextActions } = await diagnosed(id, 'PAYLOAD_UNAVAILABLE');
  expect(summary).toContain('Restore what it lacks: the payload store');

  renameSync(`${stack.dir}/away`, `${stack.dir}/payloads`);
  const hurry = nextActions.find(({ tool }) => tool === 'workflow_execution_repair');
  // It is offered only if Temporal is in a long wait between attempts by then.
  if (hurry) await stack.mcp.call(hurry.tool, hurry.arguments);
  expect((await stack.mcp.finish(id)).status).toBe('COMPLETED');
});

describe("a diagnosis from a run's tail", () => {
  const TOKEN = 'kQ7fP2xW9mZ4tB6v';
  const FOR_A_DAY = { retry: { attempts: 5, delay: '1d' } };
  const ok = (id: string, more = {}) => post(id, '/fine', more);
  const down = (id: string, more: object = FOR_A_DAY) => post(id, '/down', more);
  const items = (count: number, ...steps: object[]) => ({ id: 'each', forEach: `\${{ range(${count}) }}`, steps });

  beforeAll(() => {
    stack.receiver.on('/down', () => ({ status: 503, body: 'down' }));
    stack.receiver.on('/gone', () => ({ status: 404, body: 'gone' }));
    stack.receiver.on('/login', () => ({ body: { access_token: TOKEN } }));
    stack.receiver.on('/quoting', () => ({ status: 503, body: `${TOKEN} has expired` }));
  });

  const FLOWS = {
    sequence: { steps: [ok('a'), { id: 'b', set: 1 }, { id: 'c', sleep: '10ms' }, down('d')] },
    local: { steps: [ok('a', { local: true }), ok('b', { local: true }), down('c')] },
    lastAttempt: { steps: [ok('a'), down('b', { retry: { attempts: 2, delay: '1d' } })] },
    earlierFailure: { steps: [down('a', { retry: { attempts: 2, ...QUICKLY }, continueOnError: true }), down('b')] },
    items: { steps: [ok('a'), items(3, ok('b'), down('c'))] },
    afterItems: { steps: [items(3, ok('a')), down('b')] },
    branches: { steps: [ok('a'), { id: 'both', parallel: [down('b'), { id: 'g', steps: [ok('c'), down('d')] }] }] },
    container: { steps: [ok('a'), { id: 'g', steps: [ok('b'), down('c', { retry: { attempts: 1 } })], ...FOR_A_DAY }] },
    onFailure: { steps: [ok('a'), post('b', '/gone')], onFailure: [down('c')] },
    undo: { steps: [ok('a', { undo: { ...handler('/down'), ...FOR_A_DAY } }), ok('b'), post('c', '/gone')] },
  };

  test.concurrent.each(Object.entries(FLOWS))('is that of the whole, wherever %s is cut', async (name, flow) => {
    const id = await stack.mcp.start(stack.flow(`tail-${name}`, flow));
    await until(async () => (await stack.mcp.diagnose(id)).nextActions.some(({ arguments: { action } }) => action));
    const { accepted, retrying } = checkTails((await stack.history(id)).json);
    expect(accepted).toBeGreaterThan(0);
    expect(retrying > 0).toBe(name !== 'undo');
  });

  test.concurrent('takes one page of a long run, unless the earlier events could change it', async () => {
    const many = { ...items(330, ok('one')), concurrency: 20 };
    const start = (name: string, ...steps: object[]) => stack.mcp.start(stack.flow(name, { steps }));
    const [retrying, quoting] = await Promise.all([
      start('long', many, down('last')),
      start('quoting', post('login', '/login'), many, post('last', '/quoting', FOR_A_DAY)),
    ]);
    const proxy = await countingProxy(stack.env.TEMPORAL_ADDRESS);
    onCleanup(proxy.close);
    const env = { ...stack.env, TEMPORAL_ADDRESS: proxy.address, STEPTRAIL_HISTORY_CACHE_MB: '0.001' };
    const uncached = await connectStdio(stack.dir, env);
    const withoutAges = (diagnosis) => JSON.stringify(diagnosis).replace(/\((in [^)]*|[^)]* ago)\)/g, '');

    /** Gives the pages that it read forwards. `stack.mcp` has all of the history by then. */
    async function compare(executionId: string) {
      const isInBackoff = ({ status }) => status === 'PENDING';
      await until(
        async () => (await stack.mcp.steps(executionId, { nodeId: 'last' })).slice(1).some(isInBackoff),
        100_000,
      );
      const whole = await diagnosed(executionId, 'STEP_RETRYING');
      proxy.counts.byMethod = {};
      expect(withoutAges(await uncached.diagnose(executionId))).toBe(withoutAges(whole));
      expect(proxy.counts.byMethod).toMatchObject({ GetWorkflowExecutionHistoryReverse: 1 });
      return { pages: proxy.counts.byMethod['GetWorkflowExecutionHistory'], summary: whole.summary };
    }

    expect((await compare(retrying)).pages).toBe(1);
    expect((await compare(quoting)).summary).toContain('[hidden] has expired');
    const [PERMISSION_DENIED, UNIMPLEMENTED] = [7, 12];
    // A proxy that has no route for a method gives no reason.
    for (const status of [PERMISSION_DENIED, UNIMPLEMENTED]) {
      proxy.refuse((method: string) => (method.endsWith('Reverse') ? status : undefined), '');
      expect((await compare(retrying)).pages).toBeGreaterThan(1);
    }
  });
});
