import { readFileSync } from 'node:fs';
import { costOf } from '../../../activities/model/cost.js';
import { usageOfReply } from '../../../activities/model/usage.js';
import { addUsage, readUsage } from '../../../core/usage.js';
import { UsageCounter } from '../../../mcp-adapter/operations/usage.js';
import { executionOfEvents, parseHistory } from '../../../mcp-adapter/temporal/parse/history-file.js';
import { parseSettings } from '../../../project/settings/index.js';

/** No request is made: the address only tells whose prices apply. */
function cost(model: object, body: any) {
  const { a } = parseSettings('steptrail.yaml', JSON.stringify({ models: { a: model } })).models;
  return costOf(a, usageOfReply(body.usage ?? body.usageMetadata), body);
}

const SONNET = { provider: 'anthropic', model: 'claude-sonnet-4-5' };
const GPT = { provider: 'openai', model: 'gpt-5.4' };
const GEMINI = { provider: 'google', model: 'gemini-3-pro-preview' };
const usage = { input_tokens: 1000, output_tokens: 100 };
const withCache = { ...usage, cache_read_input_tokens: 2000, cache_creation_input_tokens: 400 };
const thinking = { promptTokenCount: 1000, candidatesTokenCount: 40, thoughtsTokenCount: 60, totalTokenCount: 1100 };

// Each expected figure is in millionths of a dollar: tokens times the price of a million.
test.each([
  ['reading and writing the cache', SONNET, { usage: withCache }, 1000 * 3 + 2000 * 0.3 + 400 * 3.75 + 100 * 15],
  [
    'an hour-long cache',
    SONNET,
    { usage: { ...withCache, cache_creation: { ephemeral_1h_input_tokens: 400 } } },
    1000 * 3 + 2000 * 0.3 + 400 * 6 + 100 * 15,
  ],
  [
    'the model that the reply names',
    { ...GPT, model: 'alias' },
    { model: 'gpt-5.4', service_tier: 'default', usage },
    1000 * 2.5 + 100 * 15,
  ],
  ['the service tier', GPT, { service_tier: 'flex', usage }, 1000 * 1.25 + 100 * 7.5],
  ['thoughts as output', GEMINI, { usageMetadata: thinking }, 1000 * 2 + 100 * 12],
  [
    '`price` before the table',
    { ...SONNET, price: { input: 1, output: 2, cachedInput: 0.5 } },
    { usage: withCache },
    1400 + 2000 * 0.5 + 100 * 2,
  ],
])('a cost takes in %s', async (_, model, body, millionths) => {
  expect(await cost(model, body)).toBe(millionths / 1e6);
});

test.each([
  ['a model that the table lacks', { ...GPT, model: 'no-such-model' }, { usage }],
  ['a known model on another server', { ...GPT, baseUrl: 'http://127.0.0.1:1/v1' }, { usage }],
  ['a service tier that the table lacks', GEMINI, { usageMetadata: { ...thinking, serviceTier: 'priority' } }],
  ['a reply with no count of its output', { ...GPT, price: { input: 1, output: 1 } }, { usage: { input_tokens: 9 } }],
])('the cost of %s is null', async (_, model, body) => {
  expect(await cost(model, body)).toBeNull();
});

test('costs add up exactly, and one that is unknown makes the sum unknown', () => {
  const [a, b, unpriced] = [0.1, 0.2, undefined].map((costUsd) => readUsage({ ...usage, costUsd }));
  expect([addUsage(a, b)!.costUsd, addUsage(addUsage(a, unpriced), b)!.costUsd]).toEqual([0.3, null]);
});

test('a total whose child is past retention is unknown', async () => {
  const parent = executionOfEvents(
    parseHistory(readFileSync('test/fixtures/histories/containers.1.history.json', 'utf8')),
  );
  const counter = new UsageCounter({ loadChild: async () => undefined } as any);
  const unknown = { inputTokens: null, outputTokens: null, totalTokens: null, costUsd: null };
  expect([await counter.ofExecution(parent, undefined as any), counter.hasGaps]).toEqual([unknown, true]);
});
