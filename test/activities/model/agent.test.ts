import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { withOutputLimitFor } from '../../../activities/model/chat-completions.js';
import { parseSettings } from '../../../project/settings/index.js';
import { freePort } from '../../support/processes.js';
import { gate } from '../../support/receiver.js';
import { AWKWARD_INPUTS } from '../../support/schema-rules.js';
import { until } from '../../support/until.js';
import { startProxy } from '../proxy-server.js';
import { postTool, startAgentStack, type AgentStack } from './agent-stack.js';
import { inOrder, longNumber, MODEL_KEY } from './model-server.js';
import { PROVIDERS, type Said } from './wire-formats.js';

const WRONG_KEY = 'sk-wrong-90c3b1d7aa52';
const COUNT = { type: 'object', properties: { count: { type: 'integer' } }, required: ['count'] };
const OVERLOADED = { type: 'error', error: { type: 'overloaded_error', message: 'Overloaded' } };
const weather = (city: unknown) => ({ name: 'weather', args: { city } });

/** For each provider: options, and what the request must then hold. */
const OPTIONS = {
  'openai-compatible': [
    { reasoningEffort: 'low', top_k: 5 },
    { reasoning_effort: 'low', top_k: 5 },
  ],
  anthropic: [
    { thinking: { type: 'enabled', budgetTokens: 2000 }, cacheControl: { type: 'ephemeral' } },
    { thinking: { type: 'enabled', budget_tokens: 2000 }, cache_control: { type: 'ephemeral' } },
  ],
  openai: [{ reasoningEffort: 'low' }, { reasoning: { effort: 'low' }, store: false }],
  google: [
    { thinkingConfig: { thinkingLevel: 'low' } },
    { generationConfig: { thinkingConfig: { thinkingLevel: 'low' } } },
  ],
};

let stack: AgentStack;
let proxy: Awaited<ReturnType<typeof startProxy>>;
beforeAll(async () => {
  proxy = await startProxy();
  const closedPort = await freePort();
  const proxyVariables = {
    HTTP_PROXY: proxy.address,
    HTTPS_PROXY: proxy.address,
    NO_PROXY: '127.0.0.2',
    http_proxy: undefined,
    https_proxy: undefined,
    no_proxy: undefined,
  };
  stack = await startAgentStack(({ settings, models }) => ({
    env: { WRONG_KEY, DUMMY_KEY: 'x', ANTHROPIC_API_KEY: undefined, ...proxyVariables },
    settings: {
      mcpServers: { steptrail: { command: 'steptrail', args: ['mcp'] } },
      models: {
        ...Object.fromEntries(PROVIDERS.map((name) => [`wrong-${name}`, settings(name, { apiKeyEnv: 'WRONG_KEY' })])),
        ...Object.fromEntries(PROVIDERS.map((name) => [name, settings(name, { providerOptions: OPTIONS[name][0] })])),
        ...Object.fromEntries(
          ['groq', 'deepseek', 'gemini', 'gpt'].map((model) => [model, settings('openai-compatible', { model })]),
        ),
        proxied: { ...models.default, baseUrl: models.default.baseUrl.replace('127.0.0.1', 'models.test') },
        secure: {
          ...models.default,
          baseUrl: models.default.baseUrl.replace('http://127.0.0.1', 'https://models.test'),
        },
        exempt: { ...models.default, baseUrl: `http://127.0.0.2:${closedPort}/v1` },
        mistaken: settings('google', { providerOptions: { thinkingConfig: { thinkingLevel: 'deep' } } }),
        unset: settings('anthropic', { apiKeyEnv: undefined }),
        dummy: settings('openai-compatible', { model: 'keyless', apiKeyEnv: 'DUMMY_KEY' }),
        down: settings('openai-compatible', { baseUrl: `http://127.0.0.1:${closedPort}/v1` }),
      },
    },
  }));
});

const listed = (executionId: string) =>
  until(async () => {
    const [row] = (await stack.mcp.call('workflow_execution_list', { workflowId: executionId })).executions;
    return row.status !== 'RUNNING' && row;
  });

describe.each(PROVIDERS)('with %s', (model) => {
  const run = (name: string, script, agent = {}, step = {}) =>
    stack.runAgent(`${name}-${model}`, script, { model, ...agent }, step);

  test.concurrent('an agent calls two tools, repairs its answer and writes it, with every token counted', async () => {
    const { result, step, tree, requests, billed, id } = await run(
      'whole',
      inOrder(
        { reasoning: 'Look first.', calls: [weather('Oslo'), { name: 'stock_count', args: { item: 'hats' } }] },
        { text: '{"count": "four"}' },
        { text: 'Here it is:\n```json\n{"count": 4, "note": "``` is a fence"}\n```' },
      ),
      {
        instructions: 'Be brief.',
        tools: [postTool('weather', `/${model}`), { mcp: 'shop', only: ['stock.count'] }],
        schema: COUNT,
      },
      { write: [{ uses: 'file.write', with: { path: `${model}.json`, content: '${{ output }}' } }] },
    );
    expect(result).toEqual({ count: 4, note: '``` is a fence' });
    expect(JSON.parse(readFileSync(join(stack.dir, 'data', `${model}.json`), 'utf8'))).toEqual(result);
    expect(step.substeps.map(({ kind, name, status }) => `${kind} ${name} ${status}`)).toEqual([
      'tool model turn 1 COMPLETED',
      'tool weather COMPLETED',
      'tool stock_count COMPLETED',
      'tool model turn 2 COMPLETED',
      'verification schema FAILED',
      'recovery repair in model turn 3 COMPLETED',
      'verification schema COMPLETED',
      'write file.write COMPLETED',
    ]);
    expect(step.substeps.map(({ tokenUsage }) => tokenUsage?.totalTokens ?? 0)).toEqual([130, 0, 0, 150, 0, 170, 0, 0]);
    expect([step.tokenUsage, tree.tokenUsage, (await listed(id)).tokenUsage]).toEqual([billed, billed, billed]);

    const last = requests.at(-1);
    expect(last.system).toMatch(/^Be brief\.\n\n.*JSON Schema:\n\{"type":"object"/);
    expect(last.tools.map(({ name }) => name)).toEqual(['weather', 'stock_count']);
    expect(last.results.map(({ text }) => text)).toEqual([expect.stringContaining('"ok":true'), '4 hats in stock']);
    expect(last.texts[1]).toMatch(/rejected.*count.*integer/);
    expect(JSON.stringify(last.body)).toContain(
      ['anthropic', 'openai'].includes(model) ? 'signed Look first.' : 'Look first.',
    );
    expect(last.body).toMatchObject(OPTIONS[model][1]);
    expect(stack.receiver.callsTo(`/${model}`).map(({ body }) => body)).toEqual([{ city: 'Oslo' }]);
  });

  test.concurrent('failed tools, bad arguments and tools that are not listed go back as errors', async () => {
    stack.receiver.on('/gone', () => ({ status: 404 }));
    const calls = [
      weather('Oslo'),
      weather(7),
      { name: 'wether', args: {} },
      { name: 'crash', args: {} },
      { name: 'refund', args: {} },
      { name: 'stock_count', args: { item: 1 } },
      ...(model.startsWith('openai') ? [{ name: 'weather', args: '{"city": ' }] : []),
    ];
    const { result, requests, step } = await run('errors', inOrder({ calls }, { text: 'Nothing worked.' }), {
      tools: [postTool('weather', '/gone'), { mcp: 'shop', only: ['refund', 'stock.count'] }],
    });
    expect(result).toBe('Nothing worked.');
    const reasons = [/404/, /city.*string/, /no tool "wether".*weather/, /no tool "crash"/, /till is closed/, /item/];
    expect(requests[1].results).toMatchObject(
      [...reasons, /not a JSON object/]
        .slice(0, calls.length)
        .map((reason) => ({ text: expect.stringMatching(reason), ...(model === 'anthropic' && { isError: true }) })),
    );
    expect(step.substeps.filter(({ status }) => status === 'FAILED')).toHaveLength(calls.length);
  });

  test.concurrent('429 and 5xx are retried by the workflow alone, no sooner than Retry-After', async () => {
    const wait =
      model === 'google'
        ? {
            body: {
              error: { code: 429, message: 'Quota', status: 'RESOURCE_EXHAUSTED', details: [{ retryDelay: '2s' }] },
            },
          }
        : { headers: { 'retry-after': '2' } };
    const { result, requests, step } = await run(
      'busy',
      inOrder({ status: 429, ...wait }, { status: 529 }, { text: 'Done.' }),
    );
    expect(result).toBe('Done.');
    expect(requests[1].at - requests[0].at).toBeGreaterThanOrEqual(1900);
    expect(step.substeps.map(({ kind }) => kind)).toEqual(['tool', 'recovery', 'tool', 'recovery', 'tool']);
    expect(requests).toHaveLength(3);
  });

  /** Takes a value for each provider, in the order of PROVIDERS. */
  const byProvider = (...values) => values[PROVIDERS.indexOf(model)];
  test.concurrent.each([
    [
      'an unknown model',
      {
        status: 404,
        message: byProvider(
          'The model `test-model` does not exist',
          'model: test-model',
          'The requested model does not exist.',
          'models/x is not found',
        ),
      },
      `Check models.${model}.model`,
    ],
    [
      'a context overflow',
      {
        status: 400,
        message: byProvider(
          "This model's maximum context length is 8192",
          'prompt is too long: 250000 tokens',
          'Your input exceeds the context window of this model.',
          'The input token count (1200000) exceeds the maximum number of tokens allowed (1048576).',
        ),
      },
      'Shorten the prompt',
    ],
    [
      'a reply cut off',
      { text: 'It beg', stop: byProvider('length', 'max_tokens', 'max_output_tokens', 'MAX_TOKENS') },
      'maxOutputTokens',
    ],
    ...(['openai-compatible', 'anthropic'].includes(model)
      ? [
          [
            'a reply that fills the context',
            { text: 'It beg', stop: byProvider('model_length', 'model_context_window_exceeded') },
            'Shorten the prompt',
          ],
        ]
      : []),
    [
      'a filtered reply',
      { text: 'No', stop: byProvider('content_filter', 'refusal', 'content_filter', 'SAFETY') },
      'content filter',
    ],
    ['a redirect', { status: 307, headers: { location: '/elsewhere' } }, `models.${model}.baseUrl`],
  ])('%s fails at once, says what to change and counts what was paid', async (name, reply, advice) => {
    const { status, error, requests, tree, billed, id } = await run(name.replaceAll(' ', '-'), inOrder(reply));
    expect([status, requests.length]).toEqual(['FAILED', 1]);
    expect(error.message).toContain(advice);
    const paid = 'status' in reply ? null : billed;
    expect([tree.tokenUsage, (await listed(id)).tokenUsage]).toEqual([paid, paid]);
  });

  test.concurrent('a key that the server echoes is in no history, reply or log', async () => {
    const refused = await run('bad-key', inOrder({}), { model: `wrong-${model}` });
    expect(refused.error.message).toMatch(
      new RegExp(`${model === 'google' ? 400 : 401}.*\\[secret\\].*Check WRONG_KEY`),
    );
    expect(refused.requests).toHaveLength(1);
    const echoed = await run('echo', inOrder({ text: `Your key is ${MODEL_KEY}` }));
    expect(echoed.result).toBe('Your key is [secret:TEST_MODEL_KEY]');
    for (const { id, tree, diagnosis } of [refused, echoed]) {
      const all = [(await stack.history(id)).text, JSON.stringify([tree, diagnosis]), stack.worker.output].join();
      expect(all + stack.mcp.log).not.toMatch(new RegExp(`${MODEL_KEY}|${WRONG_KEY}`));
    }
  });

  test.concurrent('cached and reasoning tokens are shown where they are reported', async () => {
    const usage = byProvider(
      {
        prompt_tokens: 100,
        completion_tokens: 30,
        prompt_tokens_details: { cached_tokens: 60 },
        completion_tokens_details: { reasoning_tokens: 20 },
      },
      {
        input_tokens: 25,
        cache_creation_input_tokens: 15,
        cache_read_input_tokens: 60,
        output_tokens: 30,
        output_tokens_details: { thinking_tokens: 20 },
      },
      {
        input_tokens: 100,
        input_tokens_details: { cached_tokens: 60 },
        output_tokens: 30,
        output_tokens_details: { reasoning_tokens: 20 },
      },
      {
        promptTokenCount: 100,
        cachedContentTokenCount: 60,
        candidatesTokenCount: 10,
        thoughtsTokenCount: 20,
        totalTokenCount: 130,
      },
    );
    const { tree } = await run('details', inOrder({ text: 'Hi', usage }));
    const counts = { inputTokens: 100, outputTokens: 30, totalTokens: 130, cachedTokens: 60, reasoningTokens: 20 };
    expect(tree.tokenUsage).toEqual({ ...counts, costUsd: 0.0005 });
  });

  test.concurrent('a long id reaches a tool with all its digits, and an optional argument stays optional', async () => {
    const id = '7203918465502817331';
    const tools = [
      postTool('find', `/find-${model}`, {
        id: { type: ['string', 'integer'] },
        days: { type: 'integer', default: 30 },
      }),
    ];
    const script = inOrder({ calls: [{ name: 'find', args: { id: longNumber(id) } }] }, { text: 'Found.' });
    const { requests } = await run('digits', script, { tools });
    expect(requests[0].tools[0].schema.required).toEqual(['id']);
    expect(stack.receiver.callsTo(`/find-${model}`)[0].body).toEqual({ id, days: 30 });
  });

  test.concurrent("the schemas of a step's tools, of actions and of MCP servers are all taken", async () => {
    const tools = [
      ...Object.entries(AWKWARD_INPUTS).map(([name, schema]) => postTool(name, '/awkward', { value: schema })),
      ...['http', 'command', 'file.read', 'file.write', 'mcp'].map((uses) => ({ name: uses.replace('.', '_'), uses })),
      { mcp: 'shop' },
      { mcp: 'steptrail' },
    ];
    const calls = [
      { name: 'numbers', args: { value: 3 } },
      { name: '_2nd_search', args: { $filter: 'red' } },
    ];
    const { result, error, requests } = await run('schemas', inOrder({ calls }, { text: 'Taken.' }), { tools });
    expect([result, error]).toEqual(['Taken.', null]);
    expect(JSON.stringify(requests[0].tools.find(({ name }) => name === '_2nd_search'))).toContain('$filter');
    // What the provider was not sent is still checked.
    expect(requests[1].results).toMatchObject([{ text: expect.stringContaining('invalid') }, { text: 'red' }]);
  });

  test.concurrent('a tool runs when a gateway writes no arguments as a list or as null', async () => {
    const calls = [[], null, {}].flatMap((args) => [
      { name: 'ping', args },
      { name: 'ping', args, asValue: true as const },
    ]);
    const script = inOrder({ calls: [...calls, { name: 'ping', args: [1] }] }, { text: 'Pinged.' });
    const { requests } = await run('no-arguments', script, { tools: [postTool('ping', `/ping-${model}`, {})] });
    expect(stack.receiver.callsTo(`/ping-${model}`).map(({ body }) => body)).toEqual(calls.map(() => ({})));
    expect(requests[1].results.at(-1).text).toContain('not a JSON object');
  });

  test.concurrent('a long id in a JSON answer keeps its digits', async () => {
    const script = inOrder({ text: '{"id": 7203918465502817331, "n": 7}' });
    const { result } = await run('answer-digits', script, { schema: { type: 'object' } });
    expect(result).toEqual({ id: '7203918465502817331', n: 7 });
  });
});

describe('over chat completions', () => {
  const tools = [postTool('weather', '/weather')];

  test.concurrent.each([
    ['groq', 'Look.', { reasoning: 'Look.' }],
    ['deepseek', '', { reasoning_content: '' }],
    ['gemini', undefined, {}],
  ])('%s gets its reasoning and signatures back as it sent them', async (model, reasoning, fields) => {
    const script = inOrder({ reasoning, calls: [weather('Oslo'), weather('Rome')] }, { text: 'Mild.' });
    const { result, requests } = await stack.runAgent(model, script, { model, tools });
    expect(result).toBe('Mild.');
    expect(requests[1].body.messages[1]).toEqual({
      role: 'assistant',
      content: null,
      tool_calls: expect.any(Array),
      ...fields,
    });
  });

  test.concurrent('a model that takes tools only over the Responses API names the provider to use', async () => {
    const { error } = await stack.runAgent('gpt', inOrder({}), { model: 'gpt', tools });
    expect(error.message).toContain('Set models.gpt.provider to openai');
  });

  test.concurrent('reasoning that is counted only in the total is a part of the output', async () => {
    const usage = { prompt_tokens: 100, completion_tokens: 10, total_tokens: 130 };
    const { tree } = await stack.runAgent('hidden', inOrder({ text: 'Hi', usage }));
    expect(tree.tokenUsage).toMatchObject({ outputTokens: 30, reasoningTokens: 20, totalTokens: 130 });
  });
});

test.concurrent.each([
  ['google', { text: 'I will', stop: 'OTHER' }],
  ['anthropic', { text: 'I will', breaksOff: { before: 'content_block_stop' } }],
  ['anthropic', { text: 'I will', breaksOff: { before: 'content_block_start' } }],
  ['anthropic', { text: 'I will', breaksOff: { before: 'message_delta', with: OVERLOADED } }],
  [
    'openai',
    { status: 200, body: { status: 'failed', error: { type: 'server_error', code: 'server_error', message: 'Oops' } } },
  ],
])('a reply that %s gives up on is not taken for the answer, and is asked for again', async (model, reply) => {
  const name = `gives-up-${model}-${(reply as Said).breaksOff?.before}`;
  const { result } = await stack.runAgent(name, inOrder(reply, { text: 'Whole.' }), { model });
  expect(result).toBe('Whole.');
});

test.concurrent('a model is reached through the proxy, unless NO_PROXY names its host', async () => {
  const run = (model: string) => stack.runAgent(model, inOrder({ text: 'Hi' }), { model }, { retry: { attempts: 1 } });
  const [proxied, , exempt] = await Promise.all([run('proxied'), run('secure'), run('exempt')]);
  expect([proxied.result, exempt.error.message]).toEqual(['Hi', expect.stringContaining('127.0.0.2')]);
  expect(proxy.asked.map((line) => line.replace(/:\d+/, '')).sort()).toEqual([
    'CONNECT models.test',
    'POST http://models.test/v1/chat/completions',
  ]);
});

test.concurrent('an option whose value the provider does not have fails at once', async () => {
  const { error, step } = await stack.runAgent('mistaken', inOrder({}), { model: 'mistaken' });
  expect([error.message, step.totalSubsteps]).toEqual([
    expect.stringMatching(/models.mistaken.providerOptions[^]*thinkingLevel/),
    1,
  ]);
});

test.each([
  ['provider: openai, providerOptions: { reasoningEfort: low }', /Unknown key "reasoningEfort".*"reasoningEffort"/],
  ['provider: anthropic, providerOptions: { thinking: { type: enabled, budget_tokens: 9 } }', /"budgetTokens"/],
  ['provider: gemini', /"provider" must be one of: .*google/],
  ['provider: openai-compatible', /"baseUrl" is missing/],
])('steptrail.yaml refuses { %s }', (keys, problem) => {
  expect(() => parseSettings('steptrail.yaml', `models: { a: { model: m, ${keys} } }`)).toThrow(problem);
});

test.concurrent('calls that the model makes together run together', async () => {
  const both = gate();
  stack.receiver.on('/meet', async (_, count) => (count === 2 ? both.open() : both.opened));
  const script = inOrder({ calls: [weather('Oslo'), weather('Rome')] }, { text: 'Met.' });
  const { result } = await stack.runAgent('together', script, { tools: [postTool('weather', '/meet')] });
  expect(result).toBe('Met.');
  expect(new Set(stack.receiver.callsTo('/meet').map(({ key }) => key)).size).toBe(2);
});

test.concurrent("a tool with no input of its own shows the action's, and the model's data stays text", async () => {
  const content = '${{ secrets.NOTHING }}';
  const calls = ['note.txt', '../outside.txt'].map((path) => ({ name: 'save', args: { path, content } }));
  const { requests } = await stack.runAgent('own-input', inOrder({ calls }, { text: 'Saved.' }), {
    tools: [{ name: 'save', uses: 'file.write' }],
  });
  expect(requests[0].tools[0].schema.required).toContain('path');
  expect(readFileSync(join(stack.dir, 'data/note.txt'), 'utf8')).toBe(content);
  expect(requests[1].results[1].text).toMatch(/outside|inside/);
});

test.concurrent('an answer that verify rejects goes back with the reason, until maxTurns', async () => {
  const verify = [{ that: 'size(output) < 6', message: 'Use at most five letters.' }];
  const repaired = await stack.runAgent('short', inOrder({ text: 'Certainly' }, { text: 'Yes' }), {}, { verify });
  expect([repaired.result, repaired.requests[1].texts[1]]).toEqual(['Yes', expect.stringContaining('five letters')]);
  const stubborn = await stack.runAgent('stubborn', inOrder({ text: 'Certainly' }), { maxTurns: 2 }, { verify });
  expect(stubborn.error.message).toMatch(/maxTurns \(2\).*five letters/);
  expect(stubborn.requests).toHaveLength(2);
});

test.concurrent('maxTurns is 20 unless it is given', async () => {
  const { error, requests } = await stack.runAgent('endless', inOrder({ calls: [weather('Oslo')] }));
  expect([error.message, requests.length]).toEqual([expect.stringContaining('maxTurns (20)'), 20]);
});

test.concurrent.each([
  ['finished turns', { calls: [weather('Oslo')] }],
  ['failed attempts', { text: 'It beg', stop: 'error' }],
])('maxTokens counts %s', async (name, reply) => {
  const { error, requests, tree } = await stack.runAgent(name.replace(' ', '-'), inOrder(reply), { maxTokens: 200 });
  expect(error.message).toContain('280 tokens, over maxTokens (200)');
  expect([requests.length, tree.tokenUsage.totalTokens]).toEqual([2, 280]);
});

test.concurrent('a count that is left out is null, and maxTokens does not pretend to hold without one', async () => {
  const unknown = { inputTokens: null, outputTokens: null, totalTokens: null, costUsd: null };
  const silent = await stack.runAgent('silent', inOrder({ text: 'Hi', usage: null }));
  expect([silent.result, silent.tree.tokenUsage]).toEqual(['Hi', unknown]);
  const half = await stack.runAgent('half', inOrder({ text: 'Hi', usage: { prompt_tokens: 9 } }), { maxTokens: 99 });
  expect(half.tree.tokenUsage).toEqual({ ...unknown, inputTokens: 9 });
  expect(half.error.message).toMatch(/reports no token total.*maxTokens/);
});

test.concurrent('a key that is not set fails at once, naming its variable', async () => {
  const { error, step } = await stack.runAgent('unset', inOrder({}), { model: 'unset' });
  expect([error.message, step.totalSubsteps]).toEqual([expect.stringContaining('Set ANTHROPIC_API_KEY'), 1]);
});

test.concurrent('a model that steptrail.yaml lacks is refused by name', async () => {
  const outcome = stack.runAgent('missing', inOrder({}), { model: 'absent' });
  expect(await outcome.then(({ error }) => error.message, String)).toMatch(/model.*"absent"/);
});

test.concurrent('a placeholder key of one letter is not scrubbed out of the reply', async () => {
  expect((await stack.runAgent('dummy', inOrder({ text: 'six' }), { model: 'dummy' })).result).toBe('six');
});

test.concurrent('a server that is down is tried again, and the error points at baseUrl', async () => {
  const { error, step } = await stack.runAgent('down', inOrder({}), { model: 'down' });
  expect([error.message, step.totalSubsteps]).toEqual([expect.stringMatching(/ECONNREFUSED.*baseUrl/), 5]);
});

test.concurrent("an error that is not in the provider's shape is still quoted", async () => {
  const { error } = await stack.runAgent('odd', inOrder({ status: 422, body: { detail: 'tools are disabled' } }));
  expect(error.message).toContain('tools are disabled');
});

test.concurrent.each([
  ['cancel', 'CANCELED'],
  ['terminate', 'TERMINATED'],
])('%s ends an agent in mid-turn, and what it had used is still listed', async (mode, status) => {
  const { id, requests, billed } = await stack.startAgent(mode, ({ turn }) =>
    turn === 1 ? { calls: [weather('Oslo')] } : new Promise(() => undefined),
  );
  await until(() => requests.length === 2);
  await stack.mcp.call('workflow_execution_stop', { executionId: id, mode });
  await stack.mcp.finish(id);
  expect(await listed(id)).toMatchObject({ status, tokenUsage: billed });
});

test.concurrent('reasoning that a server leaves in the text is not taken for the answer', async () => {
  const script = inOrder({ text: '<think>Maybe ```{"count": 1}```?</think>\n{"count": 2}' });
  expect((await stack.runAgent('thinking', script, { schema: COUNT })).result).toEqual({ count: 2 });
});

test.each([
  ['https://api.openai.com/v1', { max_completion_tokens: 50 }],
  ['http://127.0.0.1:11434/v1', { max_tokens: 50 }],
])('the output limit is worded as %s wants it', (baseUrl, body) => {
  expect(withOutputLimitFor(baseUrl, { max_tokens: 50 })).toEqual(body);
});
