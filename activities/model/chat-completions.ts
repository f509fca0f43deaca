/** Chat completions servers differ in which fields of an earlier reply they need back. Each gets what it sent. */
import type { AssistantContent, AssistantModelMessage, JSONValue, ToolCallPart } from 'ai';
import { isRecord } from '../../core/json.js';
import { valueAt } from '../../workflows/language/definition/problems.js';

type Parts = Exclude<AssistantContent, string>;

/**
 * DeepSeek demands its `reasoning_content` back. Groq and Cerebras refuse that field, and use `reasoning`.
 * OpenRouter and Gemini keep signatures in the other two.
 */
const REASONING_FIELDS = ['reasoning_content', 'reasoning', 'reasoning_details', 'extra_content'];

/**
 * A reply as history keeps it. The library would send all reasoning back as `reasoning_content`, so its reasoning part
 * is replaced by one that holds the server's own fields.
 */
export function keepReasoningFields(parts: Parts, responseBody: unknown): Parts {
  const message = valueAt(responseBody, ['choices', 0, 'message']);
  const fields = Object.entries(isRecord(message) ? message : {}).filter(
    ([name, value]) => REASONING_FIELDS.includes(name) && value !== null,
  );
  if (fields.length === 0) return parts;
  const openaiCompatible = Object.fromEntries(fields) as Record<string, JSONValue>;
  return [
    { type: 'reasoning', text: '', providerOptions: { openaiCompatible } },
    ...parts.filter(({ type }) => type !== 'reasoning'),
  ];
}

/** The library stores Gemini's thought signature under the provider's name, and sends it back only from `google`. */
function withSignature(call: ToolCallPart): ToolCallPart {
  const signed = Object.values(call.providerOptions ?? {}).find((options) => 'thoughtSignature' in options);
  return signed ? { ...call, providerOptions: { google: signed } } : call;
}

/** A stored reply as the library must be given it. It adds a message's `openaiCompatible` options to that message. */
export function toChatMessage(parts: Parts): AssistantModelMessage {
  return {
    role: 'assistant',
    content: parts.map((part) => (part.type === 'tool-call' ? withSignature(part) : part)),
    providerOptions: parts.find((part) => part.type === 'reasoning')?.providerOptions,
  };
}

/** OpenAI's reasoning models refuse `max_tokens`, and many compatible servers know nothing else. */
export function withOutputLimitFor(baseUrl: string, body: Record<string, unknown>): Record<string, unknown> {
  if (!/(^|\.)(api\.openai\.com|openai\.azure\.com)$/.test(new URL(baseUrl).hostname)) return body;
  const { max_tokens: limit, ...rest } = body;
  return { max_completion_tokens: limit, ...rest };
}
