/** Tokens as a provider reported them. A count that it left out is null or absent, never guessed. */
export interface TokenUsage {
  readonly inputTokens: number | null;
  readonly outputTokens: number | null;
  readonly totalTokens: number | null;
  /** The part of `inputTokens` that was read from the provider's cache. */
  readonly cachedTokens?: number;
  /** The part of `outputTokens` that was spent on reasoning. */
  readonly reasoningTokens?: number;
  /** Null when any part of the cost is unknown. Absent in usage that release 4ea85c4 stored. */
  readonly costUsd?: number | null;
}

/** Rounds away floating-point error, so that a sum does not depend on its order. */
export function roundCost(usd: number): number {
  return Number(usd.toFixed(10));
}

/** Stored usage as replies give it, which is always with `costUsd`. */
export function withCost(usage: TokenUsage | null | undefined): TokenUsage | null {
  return usage ? { ...usage, costUsd: usage.costUsd ?? null } : null;
}

function add(a: number | null | undefined, b: number | null | undefined): number | undefined {
  return typeof a === 'number' || typeof b === 'number' ? (a ?? 0) + (b ?? 0) : undefined;
}

/** Sums the counts that were reported. One that neither side has stays unknown, as does a cost that either lacks. */
export function addUsage(a: TokenUsage | null | undefined, b: TokenUsage | null | undefined): TokenUsage | null {
  if (!a || !b) return withCost(a ?? b);
  return tokenUsage({
    input: add(a.inputTokens, b.inputTokens),
    output: add(a.outputTokens, b.outputTokens),
    total: add(a.totalTokens, b.totalTokens),
    cached: add(a.cachedTokens, b.cachedTokens),
    reasoning: add(a.reasoningTokens, b.reasoningTokens),
    cost: typeof a.costUsd === 'number' && typeof b.costUsd === 'number' ? roundCost(a.costUsd + b.costUsd) : undefined,
  });
}

type Counts = Partial<Record<'input' | 'output' | 'total' | 'cached' | 'reasoning' | 'cost', number>>;

function tokenUsage({ input, output, total, cached, reasoning, cost }: Counts): TokenUsage {
  return {
    inputTokens: input ?? null,
    outputTokens: output ?? null,
    totalTokens: total ?? (input !== undefined && output !== undefined ? input + output : null),
    ...(cached !== undefined && { cachedTokens: cached }),
    ...(reasoning !== undefined && { reasoningTokens: reasoning }),
    costUsd: cost ?? null,
  };
}

export const UNREPORTED_USAGE = tokenUsage({});

/** Reads a `usage` object in the shape of OpenAI (chat and responses), Anthropic or the AI SDK. */
export function readUsage(usage: unknown): TokenUsage | null {
  const count = (...paths: string[]): number | undefined =>
    paths
      .map((path) =>
        path.split('.').reduce((at, key) => (at as Record<string, unknown> | null | undefined)?.[key], usage),
      )
      .find((value) => typeof value === 'number');

  // Anthropic counts cached input beside `input_tokens`; the others count it inside.
  const besideInput = (count('cache_read_input_tokens') ?? 0) + (count('cache_creation_input_tokens') ?? 0);
  const input = count('prompt_tokens', 'input_tokens', 'inputTokens', 'inputTokens.total', 'promptTokens');
  const output = count('completion_tokens', 'output_tokens', 'outputTokens', 'outputTokens.total', 'completionTokens');
  const total = count('total_tokens', 'totalTokens');
  if ((input ?? output ?? total) === undefined) return null;
  return tokenUsage({
    input: input === undefined ? undefined : input + besideInput,
    output,
    total,
    cached: count(
      'prompt_tokens_details.cached_tokens',
      'input_tokens_details.cached_tokens',
      'cache_read_input_tokens',
      'inputTokenDetails.cacheReadTokens',
      'inputTokens.cacheRead',
      'cachedInputTokens',
      'cachedTokens',
    ),
    reasoning: count(
      'completion_tokens_details.reasoning_tokens',
      'output_tokens_details.reasoning_tokens',
      'output_tokens_details.thinking_tokens',
      'outputTokenDetails.reasoningTokens',
      'outputTokens.reasoning',
      'reasoningTokens',
    ),
    cost: count('costUsd'),
  });
}
