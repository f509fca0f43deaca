import { isRecord } from '../../core/json.js';
import { readUsage, UNREPORTED_USAGE, type TokenUsage } from '../../core/usage.js';

/** Gemini's `usageMetadata`, under names that `readUsage` knows. It leaves out a count that is 0. */
function fromGemini(raw: Readonly<Record<string, unknown>>): unknown {
  const { promptTokenCount, candidatesTokenCount = 0, thoughtsTokenCount, totalTokenCount } = raw;
  return {
    inputTokens: promptTokenCount,
    outputTokens: Number(candidatesTokenCount) + Number(thoughtsTokenCount ?? 0),
    totalTokens: totalTokenCount,
    cachedTokens: raw.cachedContentTokenCount,
    reasoningTokens: thoughtsTokenCount,
  };
}

/** Over chat completions, Gemini and Grok count reasoning in the total and not in the output, though they bill it as output. */
function withReasoningInOutput(usage: TokenUsage): TokenUsage {
  const { inputTokens, outputTokens, totalTokens } = usage;
  if (inputTokens === null || outputTokens === null || totalTokens === null) return usage;
  const uncounted = totalTokens - inputTokens - outputTokens;
  if (uncounted <= 0) return usage;
  return { ...usage, outputTokens: outputTokens + uncounted, reasoningTokens: usage.reasoningTokens ?? uncounted };
}

/** @param raw The provider's own figures. The library's figures have 0 where the provider gave none. */
export function usageOfReply(raw: unknown): TokenUsage {
  const usage = readUsage(isRecord(raw) && 'promptTokenCount' in raw ? fromGemini(raw) : raw);
  return usage ? withReasoningInOutput(usage) : UNREPORTED_USAGE;
}
