/** An entry of `models` in steptrail.yaml. */
import { z } from 'zod';
import { isRecord } from '../../core/json.js';

export const httpUrl = z.url({ protocol: /^https?$/, error: 'must be an http or https URL.' });

const usdPerMillion = z.number().min(0);
const price = z.strictObject({
  input: usdPerMillion.describe('For input tokens.'),
  output: usdPerMillion.describe('For output tokens.'),
  cachedInput: usdPerMillion.optional().describe('For input that is read from the cache. Default `input`.'),
  cacheWrite: usdPerMillion.optional().describe('For input that is written to the cache. Default `input`.'),
});

const common = {
  model: z.string().describe("The provider's name for the model."),
  maxOutputTokens: z
    .int()
    .min(1)
    .optional()
    .describe("The most tokens in one reply. For `anthropic`, default the model's own limit."),
  temperature: z.number().min(0).optional().describe("Default: the provider's."),
  price: price.optional().describe('In dollars per million tokens. Default the list price, where that is known.'),
};
const variableName = z
  .string()
  .regex(/^[A-Za-z_]\w*$/, 'must be the name of an environment variable, not the key itself.');

/**
 * A provider with an address and a usual variable for its key. Both are filled in here, so that the AI SDK takes
 * neither from the environment, and the key is scrubbed like any other.
 * @param options By their names in the AI SDK, which would silently drop an unknown one. Options that make the provider
 * keep the conversation or run its tools are left out.
 */
function hosted<Name extends string, Options extends z.ZodRawShape>(
  name: Name,
  defaults: { readonly baseUrl: string; readonly apiKeyEnv: string },
  options: Options,
) {
  return z.strictObject({
    provider: z.literal(name),
    ...common,
    baseUrl: httpUrl.default(defaults.baseUrl),
    apiKeyEnv: variableName.default(defaults.apiKeyEnv),
    providerOptions: z.strictObject(options).partial().optional(),
  });
}

const anthropic = hosted(
  'anthropic',
  { baseUrl: 'https://api.anthropic.com/v1', apiKeyEnv: 'ANTHROPIC_API_KEY' },
  {
    thinking: z.strictObject({ type: z.string(), budgetTokens: z.int().optional(), display: z.string().optional() }),
    effort: z.string(),
    cacheControl: z.strictObject({ type: z.literal('ephemeral'), ttl: z.enum(['5m', '1h']).optional() }),
    disableParallelToolUse: z.boolean(),
    metadata: z.strictObject({ userId: z.string() }),
    anthropicBeta: z.array(z.string()),
  },
);

const openai = hosted(
  'openai',
  { baseUrl: 'https://api.openai.com/v1', apiKeyEnv: 'OPENAI_API_KEY' },
  {
    reasoningEffort: z.string(),
    reasoningSummary: z.string(),
    forceReasoning: z.boolean(),
    textVerbosity: z.string(),
    parallelToolCalls: z.boolean(),
    serviceTier: z.string(),
    store: z.boolean(),
    promptCacheKey: z.string(),
    promptCacheRetention: z.string(),
    safetyIdentifier: z.string(),
    metadata: z.record(z.string(), z.string()),
  },
);

const google = hosted(
  'google',
  { baseUrl: 'https://generativelanguage.googleapis.com/v1beta', apiKeyEnv: 'GEMINI_API_KEY' },
  {
    thinkingConfig: z
      .strictObject({ thinkingLevel: z.string(), thinkingBudget: z.int(), includeThoughts: z.boolean() })
      .partial(),
    safetySettings: z.array(z.strictObject({ category: z.string(), threshold: z.string() })),
    serviceTier: z.string(),
  },
);

const openaiCompatible = z.strictObject({
  provider: z.literal('openai-compatible').describe("The API that the model's server speaks."),
  ...common,
  baseUrl: httpUrl.describe('What comes before `/chat/completions`, `/responses`, `/messages` or `/models`.'),
  apiKeyEnv: variableName.optional().describe('The environment variable that holds the key.'),
  /** Each server has its own options, so these go into the request as they are. */
  providerOptions: z
    .record(z.string(), z.json())
    .optional()
    .describe('Options of that provider, by their names in the AI SDK.'),
});

export const modelSettings = z.discriminatedUnion('provider', [openaiCompatible, anthropic, openai, google], {
  error: ({ input }) => (isRecord(input) ? 'must be one of: openai-compatible, anthropic, openai, google.' : undefined),
});

export type ModelSettings = z.infer<typeof modelSettings>;
