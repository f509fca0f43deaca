import { generateText, streamText, type StepResult, type ToolSet } from 'ai';
import type { ModelSettings } from '../../project/settings/models.js';

type Request = Parameters<typeof generateText<ToolSet>>[0] & Parameters<typeof streamText<ToolSet>>[0];

export type Reply = Pick<
  StepResult<ToolSet>,
  'text' | 'toolCalls' | 'finishReason' | 'rawFinishReason' | 'usage' | 'warnings' | 'response'
>;

/** A stream's last event may give null for a count that its first had, and the library lets that erase it in `raw`. */
function rawUsageOf({ raw, inputTokenDetails }: Reply['usage']): Reply['usage']['raw'] {
  return (
    raw && {
      ...raw,
      ...(raw.input_tokens === null && { input_tokens: inputTokenDetails.noCacheTokens }),
      ...(raw.cache_read_input_tokens === null && { cache_read_input_tokens: inputTokenDetails.cacheReadTokens }),
      ...(raw.cache_creation_input_tokens === null && {
        cache_creation_input_tokens: inputTokenDetails.cacheWriteTokens,
      }),
    }
  );
}

async function streamReply(request: Request): Promise<Reply> {
  // The library's default prints the error. The loop below throws it.
  const result = streamText({ ...request, onError: () => undefined });
  for await (const part of result.fullStream) if (part.type === 'error') throw part.error;
  const reply = (await result.steps)[0] as Reply;
  const { text, toolCalls, finishReason, rawFinishReason, warnings, response } = reply;
  const usage = { ...reply.usage, raw: rawUsageOf(reply.usage) };
  // A stream has no one body. These are the parts of it that the cost depends on.
  const body = { model: response.modelId, usage: usage.raw };
  return { text, toolCalls, finishReason, rawFinishReason, usage, warnings, response: { ...response, body } };
}

/**
 * Asks a model for one whole reply. Anthropic wants any that may take over 10 minutes to be streamed, and its SDKs refuse
 * to ask for more than 21,333 tokens otherwise. A model's default limit is far above that.
 */
export function requestReply({ provider }: ModelSettings, request: Request): Promise<Reply> {
  return provider === 'anthropic' ? streamReply(request) : generateText(request);
}
