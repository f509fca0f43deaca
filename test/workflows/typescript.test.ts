import { mkdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { RETRY_NOW_SIGNAL } from '../../core/names.js';
import { launch, ROOT } from '../support/processes.js';
import { makeProject } from '../support/project.js';
import { startStack, temporal, type Stack } from '../support/stack.js';
import { until } from '../support/until.js';
import { blocksOf, helpersFor } from '../support/flows.js';
import { addressOf, temporalClientOf } from './support.js';

let stack: Stack;
const { bodies, broken, keys, outline, retry, signal } = helpersFor(() => stack);

/** The files of docs/reference/typescript.md, each of which begins with its path. */
const DOCUMENTED = Object.fromEntries(
  blocksOf('reference/typescript', 'ts').map((text) => [/^\/\/ (.*)/.exec(text)![1], text]),
);

const PLAIN = `
  import { condition, defineSignal, defineUpdate, executeChild, setDefaultSignalHandler, setHandler, workflowInfo } from '@temporalio/workflow';
  import { step } from 'steptrail/workflow';

  const post = (url: string, body?: unknown) => ({ method: 'POST', url, body });

  export async function collects(first: unknown) {
    const values = [first];
    setHandler(defineSignal<[unknown]>('add'), (value) => void values.push(value));
    setHandler(defineUpdate<void, [unknown]>('put'), (value) => void values.push(value));
    await condition(() => values.length === 2);
    return values;
  }

  export async function lifelike(url: string) {
    const retry = { attempts: 2, delay: '10ms' };
    await step('checked', {
      uses: 'http',
      with: post(url + '/checked'),
      retry,
      verify: [{ that: (reply: any) => reply.body.n === 2 }, { schema: { type: 'object' } }],
      write: [{ uses: 'http', with: (reply: any) => post(url + '/stored', reply.body) }],
    });
    const unsold = { uses: 'quote', with: { product: 'ink' } };
    return [
      await step('recovered', { ...unsold, recover: { set: (error) => error.type } }),
      await step('caught', unsold).catch((error) => error.type),
      await step('buggy', { uses: 'quote', with: { product: 'tea' }, verify: [{ that: (o: any) => o.a.b }] }).catch((error) => error.type),
      await executeChild('priced', { args: [{}] }),
    ];
  }

  export async function pair(url: string) {
    await step('first', { uses: 'http', with: post(url + '/pair/first') });
    await step('second', { uses: 'http', with: post(url + '/pair/second') });
  }

  export async function eager(url: string) {
    const heard: string[] = [];
    setDefaultSignalHandler((name) => void heard.push(name));
    await condition(() => heard.includes('go'));
    await step('call', { uses: 'http', with: post(url + '/eager'), retry: { delay: '1h' } });
    return heard;
  }

  export async function swapped(url: string) {
    let go = false;
    setHandler(defineSignal('go'), () => void (go = true));
    // As if the two calls had been swapped in a deploy.
    const ids = workflowInfo().unsafe.isReplaying ? ['tax', 'price'] : ['price', 'tax'];
    for (const id of ids) await step(id, { uses: 'http', with: post(url + '/' + id) });
    await condition(() => go);
  }

  export async function patient(url: string) {
    let go = false;
    setHandler(defineSignal('go'), () => void (go = true));
    const call = () => step('call', { uses: 'http', with: post(url + '/patient'), verify: [{ that: () => true }] });
    await Promise.all([call(), call(), call()]);
    await condition(() => go);
    await call();
  }
`;

const WHOAMI = `
  import { activityInfo } from '@temporalio/activity';
  import { ApplicationFailure } from '@temporalio/common';
  import { defineAction } from 'steptrail/action';
  import { z } from 'zod/v4';

  export default defineAction({
    input: z.object({ refuse: z.boolean() }),
    run({ refuse }) {
      if (refuse) throw ApplicationFailure.nonRetryable('No.', 'REFUSED');
      return activityInfo().activityType;
    },
  });
`;

const SPENDER = `
  import { defineAction } from 'steptrail/action';
  import { z } from 'zod';

  export default defineAction({ input: z.object({}), run: () => ({ usage: { input_tokens: 3, output_tokens: 4 } }) });
`;

const ASKING = `
  import { proxyActivities } from '@temporalio/workflow';
  import { defineWorkflow } from 'steptrail/workflow';
  import { z } from 'zod/v4';

  const { whoami } = proxyActivities({ startToCloseTimeout: '1m' });
  export default defineWorkflow({ input: z.object({ refuse: z.boolean() }), run: (input) => whoami(input) });
`;

beforeAll(async () => {
  stack = await startStack({
    files: {
      ...DOCUMENTED,
      'flows/plain.ts': PLAIN,
      'actions/whoami.ts': WHOAMI,
      'actions/spend.ts': SPENDER,
      'flows/any-step.ts': "import { step } from 'steptrail/workflow'; export default (options) => step('x', options);",
      'flows/asking.ts': ASKING,
    },
    settings: { http: { allow: ['127.0.0.1'] } },
  });
  stack.flow('priced', {
    steps: [
      { id: 'own', uses: 'quote', with: { product: 'tea', quantity: 3 } },
      { id: 'kid', workflow: 'checkout', with: { products: ['tea'] } },
    ],
    output: '${{ [steps.own.output.cents, steps.kid.output] }}',
  });
});

test.concurrent('a defined workflow is listed with its schema, refuses bad input, and runs its steps', async () => {
  expect((await stack.mcp.call('workflow_list', { name: 'checkout' })).workflows).toMatchObject([
    { name: 'checkout', description: 'Price a basket.' },
  ]);
  const bad = { workflowIdentifier: 'checkout', input: { products: [1] } };
  expect(await stack.mcp.refusal('workflow_execute', bad)).toMatch(/^INVALID_INPUT: .*products/);

  const { executionId, result } = await stack.mcp.run('checkout', { products: ['tea', 'tea'] });
  expect(result).toBe(900);
  const [first, second] = await stack.mcp.steps(executionId);
  expect([first.path, second.path]).toEqual(['price', 'price[1]']);
  expect(first.stepOutput.reference).not.toBe(second.stepOutput.reference);
});

test.concurrent('an ActionError fails the run at once, with its type', async () => {
  const { executionId, error } = await stack.mcp.run('checkout', { products: ['ink'] });
  expect(error).toMatchObject({ type: 'UNKNOWN_PRODUCT', message: 'We do not sell ink.' });
  expect(await outline(executionId)).toEqual(['price FAILED']);
});

test.concurrent('step() retries, checks, writes and recovers, and code and YAML call each other', async () => {
  stack.receiver.on('/checked', (_, n) => ({ body: { n } }));
  const { executionId, result } = await stack.mcp.run('lifelike', stack.receiver.url);
  expect(result).toEqual(['UNKNOWN_PRODUCT', 'UNKNOWN_PRODUCT', 'EXPRESSION', [1350, 450]]);
  expect([bodies('/stored'), new Set(keys('/checked')).size]).toEqual([[{ n: 2 }], 1]);
  const attempts = await stack.mcp.steps(executionId, { nodeId: 'checked' });
  expect(attempts.map(({ status, substeps }) => [status, ...substeps.map(({ kind }) => kind)])).toEqual([
    ['FAILED', 'tool', 'verification'],
    ['COMPLETED', 'recovery', 'tool', 'verification', 'verification', 'write'],
  ]);
});

test.concurrent("a project with no node_modules can use Temporal's own API, and zod's subpaths", async () => {
  expect((await stack.mcp.run('asking', { refuse: false })).result).toBe('whoami');
  expect((await stack.mcp.run('asking', { refuse: true })).error.type).toBe('REFUSED');
});

test.concurrent("the tokens that a project's own action reports count towards the execution's", async () => {
  const steps = ['a', 'b'].map((id) => ({ id, uses: 'spend' }));
  const { executionId } = await stack.mcp.run(stack.flow('spending', { steps }));
  const { tokenUsage } = await until(async () => {
    const { executions } = await stack.mcp.call('workflow_execution_list', { workflowId: executionId });
    return executions.find(({ status }) => status === 'COMPLETED');
  });
  expect(tokenUsage).toEqual({ inputTokens: 6, outputTokens: 8, totalTokens: 14, costUsd: null });
});

test.concurrent('a retry resets to the failed step, which keeps its idempotency key', async () => {
  const mend = broken('/pair/second');
  const { executionId } = await stack.mcp.run('pair', stack.receiver.url);
  mend();
  expect((await retry(executionId)).status).toBe('COMPLETED');
  const [key, again] = keys('/pair/second');
  expect([bodies('/pair/first').length, again]).toEqual([1, key]);
});

test.concurrent("retry_now ends a step's backoff, and never reaches the flow's own signal handler", async () => {
  stack.receiver.on('/eager', (_, count) => ({ status: count === 1 ? 503 : 200 }));
  const temporal = await temporalClientOf(stack);
  const id = await stack.mcp.start('eager', stack.receiver.url);
  await temporal.handle(id).signal(RETRY_NOW_SIGNAL, { step: 2, substep: 1 });
  await signal(id, 'go');
  const backoff = await until(async () => (await temporal.waits(id, 'backoff'))[0]);
  await temporal.handle(id).signal(RETRY_NOW_SIGNAL, addressOf(backoff));
  expect((await stack.mcp.finish(id)).result).toEqual(['go']);
  expect((await stack.mcp.steps(id, { nodeId: 'call' }))[1]).toMatchObject({
    attempt: 2,
    substeps: [{ status: 'COMPLETED', stepOutput: { endedBy: 'retry_now' } }, { status: 'COMPLETED' }],
  });
});

test.concurrent("types flow from an action's input to a workflow's output", async () => {
  const dir = makeProject({
    ...DOCUMENTED,
    'package.json': { type: 'module' },
    'tsconfig.json': {
      compilerOptions: { strict: true, noEmit: true, module: 'node20', skipLibCheck: true, types: [] },
    },
    'flows/typed.ts': `
      import { step } from 'steptrail/workflow';
      import type quote from '../actions/quote.js';
      import checkout from './checkout.js';

      export const total: number = await checkout({ products: [] });
      // @ts-expect-error
      export const text: string = await checkout({ products: [] });
      // @ts-expect-error
      await checkout({ products: [1] });
      // @ts-expect-error
      await step<typeof quote>('a', { uses: 'quote', with: { product: 1 } });
      // @ts-expect-error
      (await step<typeof quote>('a', { uses: 'quote', with: { product: 'tea' } })).euros;
      // @ts-expect-error
      await step<typeof quote>('a', { uses: 'quote', with: { product: 'tea' }, recover: { set: () => 0 } });
    `,
  });
  mkdirSync(join(dir, 'node_modules'));
  symlinkSync(ROOT, join(dir, 'node_modules/steptrail'));
  symlinkSync(join(ROOT, 'node_modules/zod'), join(dir, 'node_modules/zod'));
  const tsc = launch(process.execPath, [join(ROOT, 'node_modules/typescript/bin/tsc'), '-p', dir]);
  expect([await tsc.exited, tsc.output]).toEqual([0, '']);
});

describe('a new worker', () => {
  let patient: string;
  let swapped: string;

  beforeAll(async () => {
    [patient, swapped] = await Promise.all(
      ['patient', 'swapped'].map((flow) => stack.mcp.start(flow, stack.receiver.url)),
    );
    await until(async () => (await stack.mcp.steps(patient, { status: 'COMPLETED' })).length === 3);
    await until(async () => (await stack.mcp.steps(swapped, { status: 'COMPLETED' })).length === 2);
    await stack.worker.kill('SIGTERM');
    await stack.startWorker();
  });

  test('replays steps that ran side by side, and repeats no call', async () => {
    await signal(patient, 'go');
    expect((await stack.mcp.finish(patient)).status).toBe('COMPLETED');
    expect([keys('/patient').length, new Set(keys('/patient')).size]).toEqual([4, 4]);
  });

  test('finds two calls of one action that have swapped places, and names them', async () => {
    await signal(swapped, 'go');
    const diagnosis = await until(async () => {
      const found = await stack.mcp.diagnose(swapped);
      return found.code === 'NONDETERMINISM' && found;
    });
    expect(JSON.stringify(diagnosis)).toMatch(/'price #1\.1'.*'tax #1\.1'/);
    expect(await stack.mcp.status(swapped)).not.toBe('COMPLETED');
  });
});

test.each([
  [{ agent: { prompt: 'Hi' } }, /step\('x'\): .* cannot have "agent".*YAML/],
  [{ uses: 'spend', undo: { uses: 'spend' } }, /cannot have "undo"/],
  [{ uses: 'spend', retry: { atempts: 1 } }, /"atempts".*"attempts"/],
  [{ uses: 'spend', write: [{}] }, /"write" must have "uses"/],
])('step() fails its run by name for the options %j', async (options, reason) => {
  const { status, error } = await stack.mcp.run('any-step', options);
  expect([status, error.message]).toEqual(['FAILED', expect.stringMatching(reason)]);
});

test("a long id from Temporal's own CLI keeps its digits in an input and a signal, and an update with one is rejected", async () => {
  const id = '7203918465502817331';
  const send = (...args: string[]) =>
    temporal(stack.namespace, 'workflow', ...args, '--workflow-id', 'collects', '--input', `{"id":${id}}`);
  await send('start', '--type', 'collects', '--task-queue', 'steptrail');
  await expect(send('update', 'execute', '--name', 'put')).rejects.toThrow('Send it in quotes');
  await send('signal', '--name', 'add');
  expect((await stack.mcp.finish('collects')).result).toEqual([{ id }, { id }]);
});
