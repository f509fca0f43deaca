/**
 * Whatever is sent, every process lives and answers, and no answer is a fault of the server's.
 * For other cases, and more of them: PROPERTY_SEED=7 PROPERTY_SCALE=5 npm run test:slow -- any-input
 */
import fc from 'fast-check';
import { CATALOG } from '../../../dist/mcp-adapter/catalog/index.js';
import { listingOf } from '../../../dist/mcp-adapter/catalog/listing.js';
import { helpersFor } from '../../support/flows.js';
import { connectHttp, type Mcp } from '../../support/mcp.js';
import { steptrail } from '../../support/processes.js';
import { startStack, type Stack } from '../../support/stack.js';
import { mcpHeaders, send, startServe, type Serve } from '../serving.js';
import { CUSTOM, deliver, ENV, FORM, hook, SIGN } from '../webhooks/senders.js';
import { argumentsOf, casesOf, json, text } from './arbitraries.js';

let stack: Stack, serve: Serve, overHttp: Mcp;
const { waitingAt } = helpersFor(() => stack);
const QUICK_RETRY = { attempts: 2, delay: '1ms' };

const FILES = {
  'actions/echo.ts': `
    import { defineAction } from 'steptrail/action';
    export default defineAction({ run: ({ value }) => value });`,
  'actions/raise.ts': `
    import { ActionError, defineAction } from 'steptrail/action';
    export default defineAction({
      run({ how, value }: any) {
        if (how === 'message') throw new Error(value);
        throw how === 'fields' ? new ActionError(value, { type: value, body: value, status: value }) : value;
      },
    });`,
  'flows/code.ts': `
    import { ApplicationFailure, log, sleep, upsertMemo } from '@temporalio/workflow';
    import { step } from 'steptrail/workflow';

    export async function coded({ value, name }: any) {
      log.warn(name, { value });
      upsertMemo({ ['key ' + name.slice(0, 50)]: value });
      await sleep(1, { summary: name.slice(0, 50) });
      await step(name, { uses: 'echo', with: { value } }).catch(() => undefined);
      throw ApplicationFailure.create({ message: name, type: name, details: [value], cause: new Error(name) });
    }`,
};

beforeAll(async () => {
  stack = await startStack({ files: FILES, env: ENV });
  const inputs = { value: { default: null } };
  const value = '${{ inputs.value }}';
  const ofBody = { input: { value: '${{ request.body }}' } };
  stack.flow('echoes', {
    inputs,
    on: {
      tool: true,
      webhook: [
        ...Object.keys(SIGN).map((path) => hook(CUSTOM[path] ?? path, { path, ...ofBody })),
        hook('token', { path: 'keyed', key: '${{ request.body.name }}', ...ofBody }),
      ],
    },
    steps: [{ id: 'echo', uses: 'echo', with: { value } }],
    output: '${{ steps.echo.output }}',
  });
  const raises = ['message', 'fields', 'value'].flatMap((how) =>
    [false, true].map((local) => ({ id: `${how}_${local}`, uses: 'raise', with: { how, value }, local })),
  );
  const checks = [{ uniqueItems: true, enum: [{ a: 1 }, [1]], multipleOf: 0.01, format: 'url', pattern: '^a' }];
  stack.flow('fails', {
    inputs,
    steps: [
      ...[...raises, { id: 'checked', set: value, verify: checks.map((schema) => ({ schema })) }].map((step) => ({
        ...step,
        retry: QUICK_RETRY,
        continueOnError: true,
      })),
      { id: 'last', fail: value },
    ],
  });
  const signal = { name: '${{ request.body.name }}', executionId: '${{ request.body.id }}' };
  stack.flow('waits', {
    on: { webhook: hook('token', { path: 'signal', signal }) },
    steps: [
      { id: 'ask', approval: { fields: { value: { default: null } } } },
      { id: 'hold', wait: { signal: "${{ 'never' }}" } },
    ],
  });
  expect((await stack.mcp.call('workflow_list')).invalid).toEqual([]);
  serve = await startServe(stack);
  overHttp = await connectHttp(serve.url);
});

function expectAllAlive() {
  const ended = [serve.running, stack.worker].filter(({ child }) => (child.exitCode ?? child.signalCode) !== null);
  expect(ended.map(({ stderr }) => stderr.slice(-2000))).toEqual([]);
}

afterEach(async () => {
  expectAllAlive();
  expect((await overHttp.run('echoes', { value: 'alive' })).result).toBe('alive');
});

async function faultOverApi(tool: string, args: unknown) {
  const headers = { 'content-type': 'application/json' };
  const { status, body } = await send(`${serve.base}/api/${tool}`, {
    method: 'POST',
    headers,
    body: JSON.stringify(args),
  });
  return status >= 500 ? body : undefined;
}

/** The client also throws if a reply misses the tool's output schema. */
async function faultOverMcp(mcp: Mcp, tool: string, args: unknown) {
  const isMap = typeof args === 'object' && args !== null && !Array.isArray(args);
  const { isError, content } = await mcp.raw(tool, isMap ? args : { args });
  return isError && /^(INTERNAL|UNAVAILABLE)/.test(content[0].text) ? content[0].text : undefined;
}

/** Tries every case, and fails with all that had a fault. */
async function expectNoFault<T>(cases: T[], faultOf: (given: T, index: number) => Promise<unknown>) {
  const faults: string[] = [];
  for (const [index, given] of cases.entries()) {
    const fault = await faultOf(given, index).catch(String);
    expectAllAlive();
    if (fault)
      faults.push(`${JSON.stringify(given).replace(/(.{1,12}?)\1{20,}/g, '$1…')} gave ${String(fault).slice(0, 400)}`);
  }
  expect(faults).toEqual([]);
}

describe("a tool's arguments", () => {
  const known: Record<string, unknown[]> = {
    workflowIdentifier: ['echoes', 'waits'],
    scheduleId: ['nightly'],
    path: ['ask'],
    cron: ['0 0 1 1 *'],
    ...Object.fromEntries(['projectId', 'project_id'].map((name) => [name, ['shop']])),
  };
  beforeAll(async () => {
    const [done, failed] = await Promise.all(
      ['echoes', 'fails'].map((flow) => stack.mcp.start(flow, { value: '\ud83d' }, { projectId: 'shop' })),
    );
    await Promise.all([done, failed].map(stack.mcp.finish));
    known.executionId = [done, failed];
    const nightly = { scheduleId: 'nightly', workflowIdentifier: 'echoes', cron: '0 0 1 1 *' };
    await stack.mcp.call('workflow_schedule_manage', { action: 'set', ...nightly });
  });

  /** Schedules would go on firing on the server that other tests share. */
  afterAll(async () => {
    for (const { scheduleId } of (await stack.mcp.call('workflow_schedule_list')).schedules)
      await stack.mcp.raw('workflow_schedule_manage', { action: 'delete', scheduleId });
  });

  test.each(CATALOG.map((tool) => [tool.name, listingOf(tool).inputSchema]))('%s', async (tool, schema: any) => {
    const open = await stack.mcp.start('waits');
    await waitingAt(open, 'ask');
    const executionId = [...known.executionId, open];
    const cases = casesOf(argumentsOf(schema, { ...known, executionId, executionIds: [executionId] }), 25);
    const noWait = Object.keys(schema.properties).filter((name) => /^(wait|timeout)_?seconds$/i.test(name));
    await expectNoFault(cases, (given: any, index) => {
      if (given?.constructor === Object) for (const name of noWait) given[name] = 0;
      return index % 3 === 0
        ? faultOverApi(tool, given)
        : faultOverMcp(index % 3 === 1 ? overHttp : stack.mcp, tool, given);
    });
  });

  test("a flow's own tool", () =>
    expectNoFault(casesOf(fc.oneof(json, fc.record({ value: json })), 15), (args) =>
      faultOverMcp(overHttp, 'run_echoes', args),
    ));
});

test("MCP's own messages, over HTTP and stdio", async () => {
  const DEEP = 'a list too deep to be written as JSON again';
  const any = fc.oneof({ weight: 3, arbitrary: json }, fc.constant(DEEP));
  const or = (usual: unknown) => fc.oneof(fc.constant(usual), any);
  const methods = ['initialize', 'tools/call', 'tools/list', 'resources/read', 'ping', 'notifications/cancelled'];
  const modern = {
    'io.modelcontextprotocol/protocolVersion': or('2026-07-28'),
    'io.modelcontextprotocol/clientCapabilities': or({}),
  };
  const _meta = fc.record({ ...modern, progressToken: any }, { requiredKeys: [] });
  const params = fc.record(
    { name: or('workflow_batch'), arguments: fc.record({ executionIds: any }), uri: any, requestId: any, _meta },
    { requiredKeys: [] },
  );
  const message = fc.record({ jsonrpc: fc.constant('2.0'), id: or(1), method: fc.constantFrom(...methods), params });
  const stdio = steptrail(['mcp', '--dir', stack.dir], { env: stack.env });
  await expectNoFault(casesOf(fc.oneof({ weight: 8, arbitrary: message }, any), 150), async (given) => {
    const body = JSON.stringify(given).replaceAll(JSON.stringify(DEEP), '['.repeat(20_000) + ']'.repeat(20_000));
    stdio.child.stdin.write(`${body}\n`);
    const headers = { ...mcpHeaders(), 'mcp-session-id': 'any' };
    const answer = await send(serve.url, { method: 'POST', headers, body });
    return answer.status >= 500 && answer.body;
  });
  stdio.child.stdin.write(`${JSON.stringify({ jsonrpc: '2.0', id: 'last', method: 'ping' })}\n`);
  await stdio.waitFor(/"id":"last"/);
});

test('a definition', async () => {
  const keywords = ['$ref', '$id', '$schema', '$defs', '$async', 'type', 'pattern', 'enum', 'multipleOf', 'default'];
  const schema = fc.dictionary(fc.constantFrom(...keywords), fc.oneof(json, fc.constant('#')), { maxKeys: 3 });
  const keys = [
    'set',
    'if',
    'uses',
    'with',
    'fail',
    'sleep',
    'wait',
    'approval',
    'forEach',
    'workflow',
    'retry',
    'verify',
  ];
  const value = fc.oneof(
    json,
    text.map((source) => `\${{ ${source} }}`),
  );
  const step = fc
    .dictionary(fc.constantFrom(...keys), value, { minKeys: 1, maxKeys: 2 })
    .map((more) => ({ id: 'a', ...more }));
  const definition = fc.oneof(
    fc.record(
      { name: fc.constant('a'), steps: fc.tuple(step), on: json, output: value },
      { requiredKeys: ['name', 'steps'] },
    ),
    fc.tuple(text, schema).map(([name, each]) => ({ name: 'a', inputs: { [name]: each }, steps: [{ id: 'a' }] })),
  );
  // A valid one would cost a process, which checks its calls of the project's actions.
  const clashing = (given) => JSON.stringify({ ...given, steps: [...given.steps, { id: 'a', set: 1 }] });
  await expectNoFault(casesOf(definition, 100), (given) =>
    faultOverApi('workflow_validate', { definition: clashing(given) }),
  );
});

test("a hook's body and query", async () => {
  const waiting = await stack.mcp.start('waits');
  const names = fc.record({ name: fc.oneof(text, json), id: fc.oneof(text, fc.constant(waiting)) });
  const ofSenders = fc.dictionary(fc.constantFrom('id', 'event_id', 'type', 'challenge', 'payload'), json);
  const delivery = fc.oneof(
    fc.record({ path: fc.constantFrom('keyed', 'signal'), body: names.map((body) => JSON.stringify(body)) }),
    fc.record({
      path: fc.constantFrom(...Object.keys(SIGN)),
      body: fc.oneof(
        text,
        fc.oneof(json, ofSenders).map((body) => JSON.stringify(body)),
      ),
      query: fc.constantFrom('', '?__proto__=1', '?a=%ed%a0%bd', '?toString=%', '?a=1&a=2'),
      headers: fc.constantFrom({}, FORM),
    }),
  );
  await expectNoFault(casesOf(delivery, 80), async ({ path, body, query = '', headers }: any) => {
    const scheme = path in SIGN ? path : 'token';
    const { status, message } = await deliver(`${serve.base}/hooks/${path}${query}`, scheme, body, { headers });
    return status >= 500 && message;
  });
});

test('an input comes back from an action as it went in', async () => {
  for (const value of casesOf(json, 25)) {
    const executionId = await stack.mcp.start('echoes', { value });
    await stack.mcp.finish(executionId);
    const whole = { executionId, pointer: '/result', pageBytes: 2_000_000 };
    const stored = JSON.stringify((await stack.mcp.call('workflow_execution_get_step', whole)).value);
    expect(stored).toBe(JSON.stringify(value));
  }
});

test.each(['fails', 'coded'])('the errors of the flow %s end their own run, which can be read', async (flow) => {
  const input = flow === 'fails' ? fc.record({ value: fc.oneof(text, json) }) : fc.record({ value: json, name: text });
  await expectNoFault(casesOf(input, 10), async (given) => {
    const executionId = await stack.mcp.start(flow, given);
    const { status, diagnosis } = await stack.mcp.call('workflow_run_wait', { executionId, waitSeconds: 20 });
    await stack.mcp.steps(executionId);
    await stack.mcp.diagnose(executionId);
    return status !== 'FAILED' && `${status} ${JSON.stringify(diagnosis)}`;
  });
  await stack.mcp.call('workflow_health');
});
