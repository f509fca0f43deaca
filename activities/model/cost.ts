/** What one reply cost, by a model's `price` setting or by the price table. A cost that cannot be known is null. */
import { roundCost, type TokenUsage } from '../../core/usage.js';
import type { ModelSettings } from '../../project/settings/models.js';
import { valueAt } from '../../workflows/language/definition/problems.js';

/** Providers' names for the service tier that has their list prices. */
const STANDARD_TIERS = ['default', 'standard', 'on_demand'];

/** Cached and cache-writing tokens are parts of `input`. */
interface Billed {
  readonly input: number;
  readonly output: number;
  readonly cached: number;
  readonly cacheWrite: number;
  readonly hourLongCacheWrite: number;
}

/** The first value that a reply has at one of some dotted paths. */
function field(body: unknown, ...paths: string[]): unknown {
  return paths.map((path) => valueAt(body, path.split('.'))).find((value) => value !== undefined && value !== null);
}

function bySetting(price: NonNullable<ModelSettings['price']>, { input, output, cached, cacheWrite }: Billed): number {
  const perMillion =
    (input - cached - cacheWrite) * price.input +
    cached * (price.cachedInput ?? price.input) +
    cacheWrite * (price.cacheWrite ?? price.input) +
    output * price.output;
  return perMillion / 1_000_000;
}

/** The provider is identified by its address. The same model has another price on another server, or is free. */
async function byTable({ baseUrl, model }: ModelSettings, billed: Billed, body: unknown): Promise<number | null> {
  const { calcPrice } = await import('@pydantic/genai-prices');
  // The reply names the model behind an alias or a deployment.
  const named = field(body, 'model', 'modelVersion');
  const tier = field(body, 'service_tier', 'usage.service_tier', 'usageMetadata.serviceTier');
  const specialTier = typeof tier === 'string' && !STANDARD_TIERS.includes(tier.toLowerCase()) ? tier : undefined;
  const usage = {
    input_tokens: billed.input,
    output_tokens: billed.output,
    cache_read_tokens: billed.cached,
    cache_write_tokens: billed.cacheWrite,
    cache_write_1h_tokens: billed.hourLongCacheWrite,
  };
  try {
    const found = calcPrice(usage, typeof named === 'string' ? named : model, {
      providerApiUrl: baseUrl,
      priceContext: specialTier === undefined ? undefined : { service_tier: specialTier },
    });
    // For a tier that it does not have, the table gives the list price.
    const hasTier =
      specialTier === undefined || found?.model.price_variants?.some(({ when }) => when.service_tier === specialTier);
    return found && hasTier ? found.total_price : null;
  } catch {
    // It refuses counts that contradict each other. The reply is paid for, and must not be lost over its price.
    return null;
  }
}

/** @param body The provider's reply. */
export async function costOf(settings: ModelSettings, usage: TokenUsage, body: unknown): Promise<number | null> {
  const { inputTokens: input, outputTokens: output, cachedTokens: cached = 0 } = usage;
  if (input === null || output === null) return null;
  const cacheWrite = field(
    body,
    'usage.cache_creation_input_tokens',
    'usage.input_tokens_details.cache_write_tokens',
    'usage.prompt_tokens_details.cache_write_tokens',
  );
  const hourLongCacheWrite = field(body, 'usage.cache_creation.ephemeral_1h_input_tokens');
  const billed = {
    input,
    output,
    cached,
    cacheWrite: Number(cacheWrite ?? 0),
    hourLongCacheWrite: Number(hourLongCacheWrite ?? 0),
  };
  const cost = settings.price ? bySetting(settings.price, billed) : await byTable(settings, billed, body);
  return cost === null ? null : roundCost(cost);
}
